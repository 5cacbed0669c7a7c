"""Conditions joined by "and", and columns that act only together. Every truth is planted."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2, chi2_contingency
from search.parts import normal, team_moves, two_bids

from handful import FormulaRegressor, FormulaSurvival, GuidedTeamSettings, TeamClassifier
from handful.formula.printing import to_text
from handful.search import interactions
from handful.search.conditions import Form, Scan, Side, side_gains
from handful.search.interactions import chi_squares, contrasts_of, interacting
from handful.search.terms import on_arrays

QUICK = {"max_generations": 3, "random_state": 0}


def customers(n_rows):
    draw = np.random.default_rng(0)
    columns = {"calls": draw.poisson(3, n_rows), "minutes": draw.integers(10, 30, n_rows) * 10 - 5}
    columns |= {"plan": draw.choice(["basic", "plus", "gold"], n_rows)}
    return pd.DataFrame(columns | {f"junk{at}": draw.normal(size=n_rows) for at in range(5)})


def genotypes(n_rows, n_columns, seed=0):
    return np.random.default_rng(seed).binomial(2, 0.5, (n_rows, n_columns)).astype(float)


def parity(X, columns, seed=1):
    """Whether an odd number are heterozygous, with a tenth of the labels wrong."""
    flipped = np.random.default_rng(seed).random(len(X)) < 0.1
    return ((X[:, columns] == 1).sum(axis=1) + flipped) % 2


def contrasts(X):
    return contrasts_of(((X - X.mean(axis=0)) / X.std(axis=0)).T)


def test_a_rule_is_printed_as_it_was_planted():
    X = customers(800)
    y = 5 * ((X.calls > 3) & (X.minutes < 160)) + 0.3 * normal(800)
    model = FormulaRegressor(**QUICK).fit(X, y).model_
    assert "*(calls > 3 and minutes < 160)" in to_text(model.formula)
    assert model.length == 2


def test_a_rule_of_three_conditions_may_name_a_level():
    X = customers(1500)
    y = (X.calls > 2) & (X.minutes > 140) & (X.plan != "gold")
    model = TeamClassifier(**QUICK).fit(X[:1000], y[:1000]).front_.at_most(length=3)
    assert (model.predict(X[1000:]) == y[1000:]).all()


def test_a_risk_has_rules_too():
    X, draw = customers(800), np.random.default_rng(1)
    times = draw.exponential(np.where((X.calls > 2) & (X.minutes < 200), 0.1, 1))
    y = np.rec.fromarrays([times < 2, np.minimum(times, 2)], names="event,time")
    model = FormulaSurvival(**QUICK).fit(X, y).model_
    assert "calls > 2 and minutes < 200" in to_text(model.formula)


def test_one_hinge_is_one_term():
    X = 10 * np.random.default_rng(0).random((150, 3))
    y = 2 * np.maximum(X[:, 1], 6) - 15 + 0.1 * normal(150)
    model = FormulaRegressor(**QUICK).fit(X, y).model_
    assert model.length == 1
    assert "max(x1, 6)" in to_text(model.formula)


def test_a_condition_that_two_terms_share_is_written_and_counted_twice():
    X = genotypes(600, 3)
    y = 3 * (X[:, 0] > 0) * ((X[:, 1] > 0) - 2.0 * (X[:, 2] > 0)) + 0.1 * normal(600)
    model = FormulaRegressor(**QUICK).fit(X, y).model_
    assert to_text(model.formula).count("has(x0)") == 2
    assert model.length == 4


@pytest.mark.parametrize("is_ramp", [False, True])
def test_a_scan_foretells_what_newtons_step_would_save(is_ramp):
    X = np.random.default_rng(0).integers(-3, 5, (300, 3)).astype(float)
    moves = team_moves(X, X[:, 0] + np.abs(X[:, 1]) > 3 * normal(300))
    fitted = moves.fitter.fit(two_bids(moves.fitter, 0, 1), effort=100)
    (gradients, hessians), packed, _, _ = moves.fitter.residuals(fitted)
    scan = Scan(moves.fitter, moves.vocabulary.thresholds, fitted, 1)
    bins, base = moves.vocabulary.thresholds.bins(1), 1.0 * (X[:, 2] > 0)
    found = side_gains(*bins[:3], np.flatnonzero(base), base, scan._table, hessians[1], 0.0)
    terms = moves.basis.values[fitted.sums.slots].astype(float)
    curvature = (terms * hessians[1]) @ terms.T + np.diag(packed.ridges[1:])
    for at, knot in enumerate(bins.knots):
        for side in bins.side(1, False, at), bins.side(1, True, at):
            shape = Side(1, side.is_above, knot, Form.RAMP) if is_ramp else side
            new = base * shape.express(on_arrays(lambda column: X[:, column]))
            shared = terms @ (hessians[1] * new)
            novel = hessians[1] @ new**2 - shared @ np.linalg.solve(curvature, shared)
            expected = (gradients[1] @ new) ** 2 / (2 * novel) if new.any() else 0
            assert found[int(is_ramp), int(side.is_above), at] == pytest.approx(
                expected, 0.01, 1e-3
            )


def test_a_pairs_statistic_is_the_chi_square_of_its_table():
    X = genotypes(3000, 2)
    y = parity(X, [0, 1])
    table = pd.crosstab(3 * X[:, 0] + X[:, 1], y)
    found = chi_squares(contrasts(X), y - y.mean(), np.array([[0, 1]]))
    assert found[0] == pytest.approx(chi2_contingency(table).statistic, rel=0.02)


def test_by_chance_a_pairs_statistic_has_four_degrees_of_freedom():
    X = genotypes(500, 60)
    X[:, 1::2] = np.where(genotypes(500, 30, seed=1) == 0, X[:, 1::2], X[:, ::2])  # linked
    found = chi_squares(contrasts(X), normal(500), np.array([*combinations(range(60), 2)]))
    assert np.mean(found > chi2.isf(0.05, 4)) == pytest.approx(0.05, abs=0.02)


@pytest.mark.parametrize("planted", [(3, 5), (2, 29), (28, 29), (1, 17, 29)])
def test_a_scan_in_blocks_ranks_the_planted_group_first(planted, monkeypatch):
    monkeypatch.setattr(interactions, "_BLOCK", 8)
    X = genotypes(400, 30)
    found = interacting(contrasts(X), 1.0 * parity(X, planted), len(planted), lambda: False)
    assert found[0] == planted


def test_a_pair_that_the_folds_have_no_time_to_scan_for_is_not_vetoed():
    X = genotypes(1000, 1000)
    y = parity(X, [123, 789])
    settings = GuidedTeamSettings(effort=0.004)  # too little for a fold to scan all pairs
    fitted = TeamClassifier(settings=settings, **QUICK).fit(X[:600], y[:600])
    assert set(fitted.model_.columns) == set(fitted.front_.at_most(50).columns) == {"x123", "x789"}
    assert fitted.predict_proba(X[600:])[np.arange(400), y[600:]].mean() > 0.7


def test_noise_gets_no_rule():
    X, y = genotypes(600, 200), normal(600) > 0
    assert TeamClassifier(**QUICK).fit(X, y).model_.length == 1
