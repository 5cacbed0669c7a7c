"""The rivals that are written here, beside scikit-learn, R and the conditions of an optimum."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from export.runners import program, run
from scipy import sparse
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LinearRegression

from handful.study.baselines import _PATH, Matrices, first_penalty, lasso_path
from handful.targets.times import survival_of
from handful.tasks.classification.study import _balanced_logistic
from handful.tasks.regression.study import _squares, forward
from handful.tasks.survival.study import Cox, ridge_weights

GENERATOR = np.random.default_rng(0)
CELLS = GENERATOR.normal(size=(100, 5)) + GENERATOR.normal(size=(100, 1))
CELLS -= CELLS.mean(axis=0)
NUMBERS = CELLS @ [1, -0.8, 0.4, 0, 0] + GENERATOR.normal(size=100)
TIMES = np.ceil(4 * GENERATOR.exponential(np.exp(-NUMBERS / 2)))
FOLLOWED = survival_of({"event": GENERATOR.random(100) < 0.7, "time": TIMES})


@pytest.mark.parametrize(
    "derivatives",
    [
        partial(_squares, NUMBERS - NUMBERS.mean()),
        partial(_balanced_logistic, NUMBERS > 1),
        Cox(FOLLOWED).derivatives,
    ],
)
def test_each_model_of_a_lasso_path_is_an_optimum(derivatives):
    first = first_penalty(CELLS, derivatives)
    path = list(lasso_path(CELLS, derivatives, first))
    assert [np.count_nonzero(path[it][0]) for it in (0, -1)] == [1, 5]
    for (weights, intercept), share in zip(path, _PATH, strict=True):
        slopes = derivatives(CELLS @ weights + intercept)[0] @ CELLS / first
        expected = np.where(weights, -share * np.sign(weights), slopes.clip(-share, share))
        assert slopes == pytest.approx(expected, abs=0.005)


def test_forward_selection_agrees_with_scikit_learn():
    cells, every = sparse.csc_array(CELLS), np.arange(100)
    data = Matrices(cells, NUMBERS, cells, np.arange(5))
    entry = next(it for it in forward(data) if it.setting == 3)
    oracle = SequentialFeatureSelector(
        LinearRegression(), n_features_to_select=3, cv=[(every, every)]
    )
    chosen = oracle.fit_transform(CELLS, NUMBERS)
    assert entry.predicted == pytest.approx(LinearRegression().fit(chosen, NUMBERS).predict(chosen))


def test_a_large_mean_does_not_change_the_ranking_of_columns():
    cells, truth = sparse.csc_array(CELLS + 1e9), 1 * (NUMBERS > 0)
    data = Matrices(cells, truth, cells, np.arange(5))
    for ranking, values in (data.ranking(), truth), (data.ranking_by(NUMBERS), NUMBERS):
        assert (ranking == np.argsort(-np.abs(np.corrcoef(values, CELLS.T)[0, 1:]))).all()


def test_the_cox_rival_agrees_with_r(tmp_path):
    pd.DataFrame(CELLS).assign(time=TIMES, event=1 * FOLLOWED["event"]).to_csv(tmp_path / "d.csv")
    script = """library(survival); d <- read.csv("d.csv"); x <- as.matrix(d[2:6])
    fit <- coxph(Surv(d$time, d$event) ~ ridge(x, theta = 5, scale = FALSE), ties = "breslow")
    cat(coef(fit))"""
    (tmp_path / "d.R").write_text(script)
    said = np.array(run(program("Rscript"), "d.R", cwd=tmp_path).split(), float)
    assert ridge_weights(CELLS, FOLLOWED, 5) == pytest.approx(said, abs=1e-4)
