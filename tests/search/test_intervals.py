"""A regression claims no more than its rows support. The truth is that of the simulation."""

import numpy as np
import pandas as pd
import pytest

from handful import FormulaRegressor, load

QUICK = {"max_generations": 2, "random_state": 0}


def coverage(model, X, y):
    low, high = model.predict_interval(X, as_is=True).T
    return np.mean((low <= y) & (y <= high))


@pytest.mark.parametrize("noise", [1e-4, 1e-2, 1])
def test_the_interval_holds_for_the_rounded_formula(noise):
    draw = np.random.default_rng(0)
    X = draw.normal(size=(3400, 4))
    y = X @ [1.23456, -0.65432, 0, 0] + 3.14159 + noise * draw.normal(size=3400)
    model = FormulaRegressor(**QUICK).fit(X[:400], y[:400]).model_
    assert coverage(model, X[400:], y[400:]) == pytest.approx(0.9, abs=0.05)
    assert np.std(y[400:] - model.predict(X[400:])) < 1.05 * noise


@pytest.mark.parametrize("levels", [(0, 1), (1, 0), ("ward", "intensive")])
def test_a_subgroup_that_a_column_marks_is_not_outliers(levels):
    draw, n = np.random.default_rng(0), 1000
    is_marked = np.arange(6000) % 25 == 0
    X = pd.DataFrame({"age": draw.normal(60, 15, 6000), "unit": np.take(levels, is_marked)})
    y = 1000 + 10 * X["age"] + 100 * draw.normal(size=6000)
    y += is_marked * 2500 * draw.lognormal(sigma=0.7, size=6000)
    model = FormulaRegressor(**QUICK).fit(X[:n], y[:n]).model_
    least_squares = y[:n][is_marked[:n]].mean()
    assert model.predict(X)[is_marked].mean() == pytest.approx(least_squares, rel=0.1)
    for rows in is_marked[n:], ~is_marked[n:]:
        assert coverage(model, X[n:][rows], y[n:][rows]) == pytest.approx(0.9, abs=0.07)
    assert model.interval.high < 200  # the others keep their own


def test_a_subgroup_past_a_threshold_gets_its_mean():
    draw = np.random.default_rng(0)
    X = draw.normal(size=(600, 2))
    is_marked = X[:, 1] > 1.75
    y = 170 * X[:, 0] + 100 * draw.normal(size=600)
    y += is_marked * 2500 * draw.lognormal(sigma=0.8, size=600)
    predicted = FormulaRegressor(**QUICK).fit(X, y).predict(X)
    assert predicted[is_marked].mean() == pytest.approx(y[is_marked].mean(), rel=0.15)


def test_a_missing_cell_widens_the_interval_though_the_weights_cancel():
    draw = np.random.default_rng(0)
    baseline, fat = draw.normal(3, 0.5, 1200), draw.uniform(0, 50, 1200)
    X = pd.DataFrame({"peak": baseline + fat / 300, "beside": baseline})
    y = fat + draw.normal(size=1200) / 2
    model = FormulaRegressor(terms="linear", **QUICK).fit(X[:200], y[:200]).model_
    assert coverage(model, X[200:], y[200:]) == pytest.approx(0.9, abs=0.05)
    for name in X:
        gapped = X[200:].assign(**{name: np.nan})
        assert coverage(model, gapped, y[200:]) == pytest.approx(0.9, abs=0.05)


def test_gaps_in_training_widen_only_the_rows_that_have_them():
    draw = np.random.default_rng(0)
    X = draw.normal(size=(3400, 2))
    y = X @ [3, 2] + draw.normal(size=3400) / 4
    lacks = draw.random(3400) < 0.2
    X[lacks, 1] = np.nan
    model = FormulaRegressor(terms="linear", **QUICK).fit(X[:400], y[:400]).model_
    for rows in lacks, ~lacks:
        assert coverage(model, X[rows], y[rows]) == pytest.approx(0.9, abs=0.05)


def growth(ceiling=np.inf):
    draw = np.random.default_rng(0)
    X = pd.DataFrame({"dose": draw.uniform(0, 3, 200)})
    y = np.exp(1.5 * X["dose"] + draw.normal(size=200) / 20)
    return FormulaRegressor(**QUICK).fit(X, y.clip(upper=ceiling)).model_


def test_exp_has_no_cap_and_a_far_prediction_gets_a_remark(tmp_path):
    model, doses = growth(), pd.DataFrame({"dose": [1, 3.1, 3.6, 4]})
    assert model.predict(doses) == pytest.approx(np.exp(1.5 * doses["dose"]), rel=0.1)
    model.save(tmp_path / "model.json")
    (tmp_path / "model.txt").write_text(model.to_text(), encoding="utf-8")
    for again in model, load(tmp_path / "model.json"), load(tmp_path / "model.txt"):
        (remark,) = again.check(doses).remarks
        assert "far outside the training outcomes" in remark
        assert "2 of 4" in remark
    assert not model.check(doses[:2]).remarks


def test_a_scale_whose_top_many_rows_reach_keeps_that_ceiling():
    model = growth(ceiling=60)
    assert model.predict(pd.DataFrame({"dose": [4]})).tolist() == [60]
    assert "= min(exp(" in str(model)
    assert "exp" not in model.terms[0].name
