"""A survival model says no more than its rows support, and says it the right way round."""

import numpy as np
import pandas as pd
import pytest
from export import models

from handful import FormulaSurvival, HandfulError, load, validate
from handful.measures.survival import kaplan_meier
from handful.schema.schema import Input
from handful.schema.summary import Summary
from handful.targets.times import survival_of


def fitted(X, y, **options):
    return FormulaSurvival(max_generations=3, random_state=0, **options).fit(X, y)


@pytest.fixture(scope="module")
def separated():
    """Of 40 rows, the 20 with the marker have the event, and the others outlive them all."""
    X = pd.DataFrame({"marker": np.repeat([1.0, 0.0], 20)})
    y = pd.DataFrame({"event": X["marker"] == 1, "time": np.arange(1.0, 41)})
    return X, y, fitted(X, y)


def test_a_column_that_separates_gets_about_firths_hazard_ratio(separated):
    X, _, estimator = separated
    weights, marked = np.linspace(0, 15, 1501)[:, None], np.arange(20, 0, -1)
    shares = marked * np.exp(weights) / (marked * np.exp(weights) + 20)
    firth = np.log(shares).sum(axis=1) + np.log((shares * (1 - shares)).sum(axis=1)) / 2
    weight = estimator.model_.hazard_ratios["weight"].item()
    assert weight == pytest.approx(weights[firth.argmax(), 0], abs=0.5)
    survival = estimator.predict_survival(X, [1, 10, 40])
    assert 0.001 < survival.min() < survival.max() < 0.9999


def test_a_curve_ends_with_follow_up(separated):
    X, _, estimator = separated
    for curve in estimator.predict_survival_function(X[:1]):
        assert (curve.domain, curve(0), curve(40)) == ((0, 40), 1, curve.y[-1])
        for time in (40.5, -1, np.nan, [1, np.inf]):
            with pytest.raises(ValueError, match=r"Give (the )?times"):
                curve(time)
    with pytest.raises(HandfulError, match="Follow-up ended at 40"):
        estimator.predict_cumulative_hazard_function(X[:1])[0](41)


def test_a_risk_far_outside_those_of_training_is_given_with_a_remark(separated, tmp_path):
    X, _, estimator = separated
    estimator.model_.save(tmp_path / "model.json")
    model, new = load(tmp_path / "model.json"), pd.concat([X, X[:1] * 3])
    assert not model.check(X).remarks
    assert any("risk far outside" in remark for remark in model.check(new).remarks)
    with pytest.warns(UserWarning, match="risk far outside"):
        model.predict(new)
    low, high, far = np.unique(model.predict(new, as_is=True))
    assert far - low == pytest.approx(3 * (high - low))


def test_positive_false_reverses_a_structured_array_once(separated):
    X, y, estimator = separated
    censored = np.asarray(y.assign(event=~y["event"]).to_records(index=False))
    censored = censored.astype([("event", bool), ("time", float)])
    told = FormulaSurvival(max_generations=3, random_state=0, positive=False)
    study = validate(told, X, censored, cv=2)
    assert study.validation.predictions["event"].tolist() == y["event"].tolist()
    assert study.model.hazard_ratios["weight"].item() > 0
    model = told.fit(X, censored).model_
    assert model.formula == estimator.model_.formula
    assert model.evaluate(X, censored).outcomes["event"].tolist() == y["event"].tolist()


def test_the_median_of_a_long_curve_is_exact():
    times = np.random.default_rng(0).exponential(size=5001)
    curve = kaplan_meier(survival_of(pd.DataFrame({"event": True, "time": times})))
    assert curve["time"][curve["survival"] <= 0.5].min() == np.median(times)


@pytest.mark.parametrize(
    ("formula", "levels", "expected"),
    [
        ('0.5*(x == "no")', ("no", "yes"), ["no against yes"]),
        ('(x == "II") + 2*(x == "III")', ("I", "II", "III"), ["II against I", "III against I"]),
        ('0.5*(x == "a")', tuple("abcde"), ["a against the rest"]),
        ("(a > b) + has(c)", (), ["true against false", "present against absent"]),
    ],
)
def test_a_hazard_ratio_names_what_it_compares(formula, levels, expected):
    column = Input("x", 9, "category", summary=Summary(levels=levels))
    assert models.survival(formula, [column]).hazard_ratios["compares"].tolist() == expected


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_column_of_zeros_and_blanks_raises_no_warning():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"x": random.normal(size=40), "none": np.tile([0, 0, 0, np.nan], 10)})
    y = pd.DataFrame({"event": True, "time": random.exponential(np.exp(X["x"]))})
    study = validate(FormulaSurvival(max_generations=3, random_state=0), X, y, cv=0)
    assert study.model.columns == ["x"]
