"""The losses of numbers and of survival, and their fits, against least squares and R."""

import numpy as np
import pandas as pd
import pytest
from export.runners import program, run
from search.parts import normal
from sklearn.metrics import r2_score

from handful import FormulaRegressor, FormulaSurvival, GuidedFormulaSettings
from handful.schema.table import Table
from handful.search.basis import Sample
from handful.targets.times import SURVIVAL
from handful.tasks.regression.search import SkewedLoss, SquaresLoss
from handful.tasks.survival.search import CoxLoss

EXACT = {"terms": "linear", "settings": GuidedFormulaSettings(shrinkage=0), "max_generations": 1}
QUICK = {"max_generations": 3, "random_state": 0}


def followed(risks, seed=0):
    """Times in whole units, so that many are tied."""
    generator = np.random.default_rng(seed)
    times = np.ceil(8 * generator.exponential(size=len(risks)) / np.exp(risks))
    ends = generator.integers(0, 25, len(risks))
    return np.array(list(zip(times <= ends, np.minimum(times, ends), strict=True)), SURVIVAL)


def weights_of(model, n_columns):
    """Of a linear model: the constant, then each column's weight."""
    values = model.predict(np.eye(n_columns + 1, n_columns, -1), as_is=True)
    return np.r_[values[0], values[1:] - values[0]]


@pytest.mark.parametrize(
    "new_loss",
    [SquaresLoss, lambda problem: SquaresLoss(problem).for_shrinkage(), SkewedLoss, CoxLoss],
)
def test_gradients_are_the_slopes_of_the_loss(new_loss):
    amounts = np.exp(normal(40)) * np.r_[0, 1000, np.ones(38)]  # a zero, and a wild row
    estimator, y = FormulaRegressor(), amounts
    if new_loss is CoxLoss:
        estimator, y = FormulaSurvival(), followed(normal(40))
    problem = estimator._problem(Table(normal(40, 2)), y, None, None)
    loss, weights = new_loss(problem), np.linspace(0.5, 2, 40, dtype="f4")
    sample = Sample(np.arange(40, dtype="i4"), problem.strata, weights)

    def at(scores):
        derivatives = np.empty((2, 1, 40), "f4")
        return loss.evaluate(sample, np.array([0]), scores.astype("f4"), *derivatives), derivatives

    scores = normal(1, 40, seed=1) / 2
    slopes = [(at(scores + step)[0] - at(scores - step)[0]) / 2e-3 for step in 1e-3 * np.eye(40)]
    assert at(scores)[1][0, 0] == pytest.approx(slopes, rel=2e-3, abs=2e-4)


def test_without_shrinkage_the_weights_are_those_of_least_squares():
    X, counts = normal(120, 3) * [1, 50, 0.01] + [0, 200, 1], 1 + np.arange(120) % 3
    y = X @ [2, 0.03, -90] + normal(120, seed=1) + 1000
    model = FormulaRegressor(require=[0, 1, 2], **EXACT).fit(X, y, counts).model_
    roots = np.sqrt(counts)
    expected = np.linalg.lstsq(np.c_[np.ones(120), X] * roots[:, None], y * roots)[0]
    assert weights_of(model, 3) == pytest.approx(expected, rel=1e-4)


def test_without_shrinkage_weights_and_survival_are_those_of_coxph(tmp_path):
    X, counts = normal(150, 3) * [1, 10, 1] + [0, 60, 0], 1 + np.arange(150) % 2
    y = followed(X @ [0.7, 0.04, 0] - 2.4)
    pd.DataFrame(y).assign(a=X[:, 0], b=X[:, 1], c=X[:, 2], w=counts).to_csv(tmp_path / "d.csv")
    (tmp_path / "d.R").write_text(
        "library(survival); d <- read.csv('d.csv')\n"
        "fit <- coxph(Surv(time, event == 'True') ~ a + b + c, d, weights = w, ties = 'efron')\n"
        "cat(coef(fit), summary(survfit(fit, d[1:2, ]), times = c(1, 4.5, 12))$surv)"
    )
    said = np.array(run(program("Rscript"), "d.R", cwd=tmp_path).split(), float)
    model = FormulaSurvival(require=[0, 1, 2], **EXACT).fit(X, y, counts).model_
    assert weights_of(model, 3)[1:] == pytest.approx(said[:3], abs=2e-4)
    assert model.predict_survival(X[:2], [1, 4.5, 12]).ravel() == pytest.approx(said[3:], abs=2e-4)


def test_an_exact_rule_is_found_as_written():
    X = pd.DataFrame(normal(80, 6), columns=list("abcdef"))
    model = FormulaRegressor(**QUICK).fit(X, (3 * X.b - 0.5 * X.e + 20).rename("size")).model_
    assert "predicted size = 3*b - 0.5*e + 20\n" in str(model)


@pytest.mark.parametrize("wild", [99_999, -1e12])
def test_a_few_wild_rows_change_little(wild):
    X = normal(150, 30)
    y = 2 * X[:, 3] - X[:, 7] + 10 + normal(150, seed=1) / 2
    y[:6] = wild
    model = FormulaRegressor(**QUICK).fit(X, y).model_
    assert weights_of(model, 30)[[0, 4, 8]] == pytest.approx([10, 2, -1], abs=0.15)
    assert model.columns == ["x3", "x7"]


def test_a_skewed_amount_gets_exp_of_a_sum_and_an_interval_that_grows():
    X = normal(2300, 20)
    truth = 50 * np.exp(X[:, 0] + X[:, 1] / 2)
    y = truth * np.exp(normal(2300, seed=1) / 2 - 1 / 8)
    model = FormulaRegressor(**QUICK).fit(X[:300], y[:300]).model_
    assert np.median(np.abs(model.predict(X[300:]) / truth[300:] - 1)) < 0.08
    low, high = model.predict_interval(X[300:]).T
    is_inside, is_large = (low < y[300:]) & (y[300:] < high), truth[300:] > 50
    assert [is_inside[is_large].mean(), is_inside[~is_large].mean()] == pytest.approx(
        [0.9, 0.9], abs=0.05
    )


def test_a_sum_of_skewed_columns_stays_a_sum():
    X = np.exp(normal(200, 10))
    y = 3 * X[:, 0] + X[:, 1] + np.abs(normal(200, seed=1))
    assert "exp" not in str(FormulaRegressor(**QUICK).fit(X, y).model_)


def test_the_few_rows_that_are_not_zero_are_not_taken_as_wild():
    X = normal(1000, 5)
    y = 10.0 * (X[:, 2] > 1.75)
    assert FormulaRegressor(**QUICK).fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.3


def test_many_columns_on_few_rows_are_shrunk_and_not_fitted_exactly():
    factor = normal(540, 1, seed=1)
    X, y = factor + 2 * normal(540, 300), factor[:, 0] + normal(540, seed=2) / 2
    model = FormulaRegressor(**QUICK).fit(X[:40], y[:40]).front_.at_most(50)
    assert r2_score(y[40:], model.predict(X[40:], as_is=True)) > 0.6


def test_a_u_shape_is_found_among_many_columns():
    X = normal(200, 2000)
    y = X[:, 1500] ** 2 + normal(200, seed=1) / 2
    assert FormulaRegressor(**QUICK).fit(X, y).model_.columns == ["x1500"]


def test_two_columns_that_matter_only_when_both_are_past_a_threshold():
    X = np.random.default_rng(0).random((900, 4))
    y = 40 * np.maximum(X[:, 0] - 0.5, 0) * np.maximum(0.5 - X[:, 1], 0) + normal(900) / 10
    estimator = FormulaRegressor(max_generations=10, random_state=0).fit(X[:400], y[:400])
    assert estimator.score(X[400:], y[400:]) > 0.97


def test_a_planted_risk_is_found_and_parts_the_rows_in_thirds():
    X = normal(300, 100)
    y = followed(X[:, 10] - X[:, 20])
    model = FormulaSurvival(**QUICK).fit(X, y).front_.at_most(2)
    assert weights_of(model, 100)[[11, 21]] == pytest.approx([1, -1], abs=0.25)
    assert abs(model.predict(X).mean()) < 0.02
    assert np.unique(model.risk_groups(X), return_counts=True)[1].tolist() == [100, 100, 100]


def test_a_tall_table_keeps_a_short_baseline_that_is_close_to_the_truth():
    X, generator = normal(10_000, 2), np.random.default_rng(1)
    times = generator.exponential(size=10_000) / np.exp(X[:, 0])
    y = pd.DataFrame({"died": times < 2, "years": np.minimum(times, 2)})
    model = FormulaSurvival(max_generations=1, random_state=0).fit(X, y).model_
    truth = np.exp(-np.outer(np.exp(X[:50, 0]), [0.13, 0.77, 2]))
    assert model.predict_survival(X[:50], [0.13, 0.77, 2]) == pytest.approx(truth, abs=0.02)
    assert len(model.baseline.times) < 210
    assert model.outcome_names == ("years", "died")


def test_few_rows_do_not_get_a_column_each():
    X = normal(20, 60, seed=23)
    y = X[:, :3].sum(axis=1) + normal(20, seed=1)
    assert FormulaRegressor(random_state=0).fit(X, y).model_.width <= 10


def test_terms_cancel_only_where_nothing_else_will_do():
    start, span = 1e3 * normal(300), 10 * normal(300, seed=1)
    dates = np.column_stack([start, start + span])
    settings = {"terms": "linear", "random_state": 0}
    assert FormulaRegressor(**settings).fit(dates, span).score(dates, span) > 0.99
    gauge = span + normal(300, seed=2)
    model = FormulaRegressor(**settings).fit(np.column_stack([dates, gauge]), span).model_
    assert model.columns == ["x2"]
