"""Risks and verdicts that claim as much as the rows show, and a study that cleans up."""

import gc
import weakref

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit

from handful import TeamClassifier, validate
from handful.engine.run import Checkpoint
from handful.engine.store import new_store
from handful.study.baselines import as_matrix
from handful.tasks.classification.freezing import fit_temperature


def shifted(n_rows, gap, seed):
    y = np.arange(n_rows) % 2
    X = np.random.default_rng(seed).normal(size=(n_rows, 6))
    X[:, 0] += gap * y
    return X, y


@pytest.mark.parametrize("n_rows", [10, 60, 2000])
@pytest.mark.parametrize("gap", [0.1, 3, 40])
def test_rows_without_an_error_give_the_rule_of_succession(n_rows, gap):
    labels = np.arange(n_rows) % 2
    temperature = fit_temperature(gap * np.eye(2)[:, labels], labels, np.ones(n_rows), 1.0)
    log_odds = brentq(lambda x: expit(x) - (n_rows + 1) / (n_rows + 2), 0, 20)
    assert gap / temperature == pytest.approx(log_odds, rel=0.08)


def test_a_wild_bid_does_not_move_the_temperature():
    X, labels = shifted(200, 3, seed=0)
    highest = np.array([np.zeros(200), X[:, 0] - 1.5])
    tame = fit_temperature(highest, labels, np.ones(200))
    highest[1, 1] = 1e30
    assert fit_temperature(highest, labels, np.ones(200)) == pytest.approx(tame, rel=0.1)


def test_labels_given_as_all_but_certain_are_seldom_wrong():
    wrong = []
    for seed in range(8):
        X, y = shifted(3040, 4.5, seed)
        risks = TeamClassifier(random_state=seed).fit(X[:40], y[:40]).predict_proba(X[40:])
        wrong.extend((risks.argmax(axis=1) != y[40:])[risks.max(axis=1) >= 0.999])
    assert len(wrong) > 1000
    assert np.mean(wrong) <= 0.002


@pytest.mark.parametrize(("gap", "is_found"), [(1.0, True), (0, False)])
def test_the_verdict_does_not_depend_on_the_threshold(gap, is_found):
    X, y = shifted(140, gap, seed=1)
    for sensitivity in (None, 0.985):
        estimator = TeamClassifier(2, sensitivity=sensitivity, max_generations=1, random_state=0)
        found = validate(estimator, X, y, cv=3).validation
        assert found.better_than_chance is is_found
    assert not found.score_beats_chance
    assert ("with an AUC of" in found.verdict) is is_found


def test_a_baseline_that_fails_is_named(monkeypatch):
    def fail(*_):
        raise MemoryError("no room")

    study = validate(TeamClassifier(2, max_generations=1, random_state=0), *shifted(40, 3, 0), cv=2)
    monkeypatch.setattr("handful.study.task.encode", fail)
    with pytest.warns(UserWarning, match="The report leaves out .*no room"):
        assert study.baselines.empty


def test_a_checkpoint_does_not_keep_its_search_for_the_garbage_collector():
    class Holder:
        store = None

    search = Holder()
    checkpoint, alive = Checkpoint({}, Holder(), None), weakref.ref(search)
    gc.disable()
    try:
        checkpoint.save(search)
        checkpoint.restore(search)
        del search
        assert alive() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("zeros", [[0.1, 0.1, 0.1], [0.9, 0.1, 0.9], [0.9, 1, 0.9], [0.1, 1, 0.1]])
def test_a_store_as_a_matrix_has_its_cells(zeros):
    cells = np.random.default_rng(0).random((40, 3))
    cells *= cells > zeros
    assert (as_matrix(new_store([cells])).toarray() == cells).all()
