"""The panel against plain cross-validation, and on wild input."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from judges.samples import blobs, wild_axis

from handful.errors import HandfulError
from handful.papers.judges.panel import JUDGES, Panel, fit_judge

FOLDS = np.arange(120) % 10


@pytest.mark.parametrize("spread", [1.0, 8.0])
@pytest.mark.parametrize("seed", range(4))
def test_scores_equal_fitting_each_fold_afresh(seed, spread):
    points, labels, _ = blobs(seed, 120, 2 + seed % 2, 2 + seed // 2, spread, coarse=seed == 0)
    weights = np.random.default_rng(seed).random(len(labels))
    right = np.empty((len(JUDGES), len(labels)))
    for row, name in zip(right, JUDGES, strict=True):
        for test in np.equal.outer(range(10), FOLDS):
            predicted = fit_judge(name, points[~test], labels[~test]).predict(points[test])
            row[test] = predicted == labels[test]
    assert Panel(labels, FOLDS).scores(points).tolist() == right.mean(axis=1).tolist()
    weighted = Panel(labels, FOLDS, weights).scores(points)
    np.testing.assert_allclose(weighted, np.average(right, axis=1, weights=weights), atol=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_early_exits_are_exact(seed):
    rng = np.random.default_rng(seed)
    points, labels, _ = blobs(seed, spread=rng.choice([0.5, 2, 30]))
    judges = rng.permutation(JUDGES)[: rng.integers(1, 8)]
    panel = Panel(labels, FOLDS, 1 / np.bincount(labels)[labels], judges)
    scores = panel.scores(points)
    assert panel.classifiability(points, "minimum") == scores.min()
    assert panel.classifiability(points, "maximum") == scores.max()
    assert panel.classifiability(points, "mean") == scores.mean()


def test_scores_follow_the_order_of_the_judges():
    points, labels, _ = blobs(0)
    backwards = Panel(labels, FOLDS, judges=JUDGES[::-1]).scores(points)
    assert backwards[::-1].tolist() == Panel(labels, FOLDS).scores(points).tolist()


@pytest.mark.parametrize("seed", range(80))
def test_wild_axes_give_repeatable_scores(seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(rng.integers(1, 6) if seed < 60 else 30, size=rng.choice([2, 5, 12, 80]))
    first, second = wild_axis(rng, labels), wild_axis(rng, labels)
    points = np.column_stack([first, second, -0.5 * first][: rng.integers(1, 4)])
    panel = Panel(labels, np.arange(len(labels)) % 10)
    scores = panel.scores(points)
    assert ((scores >= 0) & (scores <= 1)).all()
    assert panel.scores(points).tolist() == scores.tolist()


@pytest.mark.parametrize("size", [1.0, 1e149])
def test_an_axis_that_separates_the_classes_is_perfect_at_any_magnitude(size):
    labels = np.arange(120) // 40
    points = np.column_stack([np.full(120, size), labels * size, (labels == 1) * -size])
    assert Panel(labels, FOLDS).classifiability(points) == 1


def test_constant_axes_score_the_majority():
    labels = np.repeat([0, 1], [30, 90])
    assert Panel(labels, FOLDS).scores(np.ones((120, 2))).tolist() == [0.75] * len(JUDGES)


def test_warm_starts_remember_nothing_of_the_test_rows():
    rng = np.random.default_rng(0)
    panel = Panel(np.arange(20) // 10, FOLDS[:20], judges=["logistic", "rbf"])
    # So many columns separate any labels, so a fit that had seen a row would get it right.
    assert np.mean([panel.scores(rng.normal(size=(20, 15))) for _ in range(30)]) < 0.6


def test_fifty_classes_of_two_rows():
    labels = np.arange(100) // 2
    points = np.column_stack([labels % 7, labels // 7]) * 1.0
    scores = dict(zip(JUDGES, Panel(labels, np.arange(100) % 2).scores(points), strict=True))
    assert scores["nearest_neighbour"] == scores["naive_bayes"] == scores["rbf"] == 1


def test_threads_can_share_a_panel():
    panel = Panel(blobs(0)[1], FOLDS)
    individuals = [blobs(seed)[0] for seed in range(8)]
    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(panel.classifiability, individuals))
    assert together == list(map(panel.classifiability, individuals))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Panel([0, 1], [3, 3]), "two folds"),
        (lambda: Panel([0, 1], [0, 1, 2]), "each row a fold"),
        (lambda: Panel([0, 1], [0, 1], weights=[1, -1]), "weight"),
        (lambda: Panel([0, 1], [0, 1], judges=[]), "at least one judge"),
        (lambda: Panel([0, 1], [0, 1]).scores([[1.0], [np.inf]]), "finite"),
        (lambda: Panel([0, 1], [0, 1]).classifiability([[1.0], [2.0]], "median"), "fitness"),
    ],
)
def test_bad_input_is_refused(attempt, message):
    with pytest.raises(HandfulError, match=message):
        attempt()
