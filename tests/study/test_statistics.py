from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from handful.measures.classes import Classified
from handful.measures.intervals import Design
from handful.sampling import fold_numbers
from handful.study.validation import permutation_p
from handful.tasks.projection.study import paired_p


def estimate(labels, predicted, groups, n_folds, trained=1.0):
    design = replace(Design.of(labels, groups, n_folds > 0), trained=trained)
    return Classified([0, 1], labels, predicted, design).estimate()


def test_a_test_set_of_even_classes_gets_wilsons_interval():
    labels = np.arange(2_000) % 2
    predicted = np.where(np.arange(2_000) < 300, 1 - labels, labels)
    expected = stats.binomtest(1_700, 2_000).proportion_ci(method="wilson")
    assert estimate(labels, predicted, None, 0) == pytest.approx((0.85, *expected), abs=1e-4)


def test_copies_of_a_row_in_its_group_add_no_evidence():
    labels = np.arange(20) % 2
    for predicted in (labels, np.r_[1 - labels[:5], labels[5:]]):
        copies = np.repeat(np.arange(20), 50)
        once = estimate(labels, predicted, None, 5)
        assert estimate(labels[copies], predicted[copies], copies, 5) == pytest.approx(once)


def test_errors_that_cluster_in_mixed_groups_widen_the_interval():
    labels, groups = np.arange(1_000) % 2, np.arange(1_000) // 100
    clustered = estimate(labels, np.where(groups < 2, 1 - labels, labels), groups, 0)
    scattered = estimate(labels, np.where(np.arange(1_000) % 10 < 2, 1 - labels, labels), groups, 0)
    assert clustered.low < 0.5 < 0.75 < scattered.low


def test_the_interval_allows_for_overlapping_folds():
    """The nearest class mean, on noise: its folds' errors go together."""
    generator, labels = np.random.default_rng(0), np.arange(100) % 2
    folds, misses = fold_numbers(labels, None, 5, 0), []
    for _ in range(400):
        X, predicted = generator.normal(size=(100, 50)), np.empty((5, 100), int)
        for fold, held_out in enumerate(folds == np.arange(5)[:, None]):
            means = np.array([X[~held_out & (labels == it)].mean(axis=0) for it in (0, 1)])
            predicted[fold] = np.square(X[:, None] - means).sum(axis=2).argmin(axis=1)
        trained = (predicted == labels)[folds != np.arange(5)[:, None]].mean()
        unseen = predicted[folds, np.arange(100)]
        found = (estimate(labels, unseen, None, n_folds, trained) for n_folds in (5, 0))
        misses.append([not it.low <= 0.5 <= it.high for it in found])
    corrected, plain = np.mean(misses, axis=0)
    assert corrected <= 0.05 < plain


def test_folds_widen_the_interval_only_as_far_as_their_models_overfit():
    labels = np.arange(50_000) % 2
    predicted = np.where(np.arange(50_000) < 12_500, 1 - labels, labels)
    alone = np.ptp(estimate(labels, predicted, None, 0))
    widths = [np.ptp(estimate(labels, predicted, None, 5, trained)) for trained in (0.75, 1, 0.5)]
    assert np.square(widths / alone) == pytest.approx([1, 1.5, 2], abs=0.02)


def test_paired_tests():
    differences = np.random.default_rng(0).normal(0.3, size=30)
    plain, corrected = paired_p(differences, 10)
    t = stats.ttest_1samp(differences, 0)
    assert plain == pytest.approx(t.pvalue)
    assert corrected == pytest.approx(2 * stats.t.sf(abs(t.statistic) / (1 + 30 / 9) ** 0.5, 29))
    assert paired_p(np.zeros(5), 5) == (1, 1)


def test_a_permutation_p_counts_ties_and_the_real_labels():
    assert permutation_p(0.7, np.array([0.5, 0.7, 0.9, 0.6])) == 3 / 5
