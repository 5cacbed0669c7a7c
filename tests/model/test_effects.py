"""Each column's effect, against the model's own predictions and plain fits of other libraries."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats
from sklearn.linear_model import LogisticRegression

import handful
from handful import FormulaRegressor, FormulaSurvival, HandfulError, TeamClassifier
from handful.estimators.effects import _reach
from handful.targets.times import SURVIVAL, Times

QUICK = {"max_generations": 1, "random_state": 0}


def table(n_rows=500):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(n_rows, 3)), columns=list("abc"))
    return X, random


def rows_of(line, X):
    """The two rows that a line of effects compares, with every other column at its median."""
    rows = pd.DataFrame([X.median(numeric_only=True)] * 2)
    for name, value in (part.split() for part in line["at"].split(", ") if part):
        rows[name] = float(value)
    return rows.assign(**{line["column"]: [line["value"], line["reference"]]})


@pytest.fixture(scope="module")
def fitted():
    X, random = table()
    X["dose"], X["site"] = np.exp(X.pop("c")), random.choice(list("xyz"), 500)
    y = np.log(X["dose"]) + X["a"] * X["b"] + 2 * (X["site"] == "y") + random.normal(size=500) / 4
    return FormulaRegressor(max_generations=5, random_state=0).fit(X, y).model_, X


def test_a_change_is_the_difference_of_two_predictions(fitted):
    model, X = fitted
    effects = model.effects.set_index("column", drop=False)
    assert list(effects.index) == ["a", "b", "dose", "site"]
    for _, line in effects[:3].iterrows():
        first, second = model.predict(rows_of(line, X).assign(site="x"), as_is=True)
        assert line["effect"] == pytest.approx(first - second, abs=0.01)
        assert line["low"] <= line["effect"] <= line["high"]
    assert abs(effects.loc["a", "effect"]) > 0.5  # though it is flat at b's median
    assert effects.loc["site", ["value", "reference"]].tolist() == ["y", "x or z"]
    assert effects.loc["site", "low"] < 2 < effects.loc["site", "high"]


def test_effects_are_saved_and_a_text_has_them_without_intervals(fitted, tmp_path):
    model = fitted[0]
    model.save(tmp_path / "model.json")
    pd.testing.assert_frame_equal(handful.load(tmp_path / "model.json").effects, model.effects)
    (tmp_path / "model.txt").write_text(model.to_text())
    edited = handful.load(tmp_path / "model.txt").effects.sort_values("column")
    assert edited["effect"].tolist() == pytest.approx(model.effects["effect"].tolist())
    assert edited["low"].isna().all()
    saved = json.loads((tmp_path / "model.json").read_text())
    saved["effects"][saved["chosen"]][0]["column"] = "other"
    (tmp_path / "model.json").write_text(json.dumps(saved))
    with pytest.raises(HandfulError, match="an effect does not fit"):
        handful.load(tmp_path / "model.json")


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("released/*/*.json")))
def test_released_models_have_effects(path):
    for model in handful.load(path), handful.load(path.with_suffix(".txt")):
        expected = [] if model.task == "projection" else model.columns
        assert model.effects["column"].tolist() == expected
        assert np.isfinite(model.effects["effect"].to_numpy(float)).all()


def test_required_columns_get_the_plain_interval_of_logistic_regression():
    X, random = table(2000)
    y = random.random(2000) < special.expit(X["a"] - X["b"] / 2 - 1)
    fit = TeamClassifier(require=["a", "b"], terms="linear", **QUICK).fit(X, y)
    model, plain = fit.front_.at_most(0), LogisticRegression(C=1e9).fit(X[["a", "b"]], y)
    risks, design = plain.predict_proba(X[["a", "b"]]), np.c_[X[["a", "b"]], np.ones(2000)]
    errors = np.sqrt(np.diag(np.linalg.inv(design.T * risks.prod(axis=1) @ design)))
    for at, line in model.effects.iterrows():
        ends = np.log([line["low"], line["high"]]) / (line["value"] - line["reference"])
        expected = plain.coef_[0, at] + np.array([-1.96, 1.96]) * errors[at]
        assert ends == pytest.approx(expected, abs=0.005)
        first, second = special.logit(model.predict_proba(rows_of(line, X), as_is=True)[:, 1])
        assert line["effect"] == pytest.approx(np.exp(first - second))


def test_of_three_classes_the_odds_are_of_the_one_that_moves_most():
    X, random = table()
    y = np.array(list("xyz"))[(2 * X.to_numpy() + random.gumbel(size=(500, 3))).argmax(axis=1)]
    model = TeamClassifier(terms="linear", **QUICK).fit(X, y).model_
    assert model.effects["class"].tolist() == list("xyz")
    for at, line in model.effects.iterrows():
        moves = -np.diff(np.log(model.predict_proba(rows_of(line, X), as_is=True)), axis=0)[0]
        assert np.log(line["effect"]) == pytest.approx(moves[at] - np.delete(moves, at).mean())
        assert line["low"] < np.exp(2 * (line["value"] - line["reference"])) < line["high"]


def test_coxs_derivatives_are_those_of_the_partial_likelihood():
    X, random = table(40)
    features, y = X.to_numpy().T, np.zeros(40, SURVIVAL)
    y["time"], y["event"] = random.integers(1, 12, 40), random.random(40) < 0.7

    def likelihood(weights):
        """With Efron's rule for ties, as in the search."""
        rates, total = np.exp(weights @ features), 0.0
        for time in set(y["time"][y["event"]]):
            tied = rates[y["event"] & (y["time"] == time)]
            at_risk = rates[y["time"] >= time].sum() - np.arange(len(tied)) * tied.mean()
            total += np.log(tied / at_risk).sum()
        return total

    def slopes(weights):
        return optimize.approx_fprime(weights, likelihood, 1e-5)

    weights = np.array([0.5, -1, 0])
    pulls, information = Times().derivatives(y, np.ones(40), weights[None] @ features, features, [])
    assert pulls.sum(axis=1) == pytest.approx(slopes(weights), abs=0.01)
    assert information == pytest.approx(-optimize.approx_fprime(weights, slopes, 1e-4), abs=0.01)


def test_coarse_times_do_not_pull_a_hazard_ratios_interval_towards_1():
    X, random = table(1000)
    times = random.exponential(np.exp(-X["a"]))
    y = pd.DataFrame({"event": times < 2, "time": np.ceil(4 * times.clip(max=2))})
    (line,) = FormulaSurvival(1, terms="linear", **QUICK).fit(X, y).model_.effects.itertuples()
    assert line.low < np.exp(line.value - line.reference) < line.high


def test_repeating_each_patients_row_does_not_narrow_a_hazard_ratios_interval():
    X, random = table(100)
    y = pd.DataFrame({"event": True, "time": random.exponential(np.exp(-X["a"]))})
    widths = []
    for rows in np.arange(100), np.arange(100).repeat(5):
        fit = FormulaSurvival(1, terms="linear", **QUICK)
        (line,) = fit.fit(X.iloc[rows], y.iloc[rows], groups=rows).model_.effects.itertuples()
        widths.append(np.log(line.high / line.low))
    assert widths[1] == pytest.approx(widths[0], rel=0.25)


@pytest.mark.parametrize("n_sets", [1, 10, 2000, 10**30])
def test_an_interval_excludes_no_effect_just_where_bonferronis_test_does(n_sets):
    z = stats.norm.isf(0.025 / n_sets)
    assert _reach(z, n_sets) == pytest.approx(z)
    assert _reach(z + 8, n_sets) == pytest.approx(1.96, abs=0.001)
