"""Validating a model of a number, and the methods that it is compared with."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import RidgeCV

from handful.arrays import Floats, Ints
from handful.measures.intervals import Estimate, with_interval
from handful.measures.numbers import COVERAGE, ERROR, R_SQUARED, RANKS, Regressed, r_squared
from handful.study.baselines import (
    BOOSTED,
    BOOSTED_EXPLAINED,
    POOL,
    Entry,
    Matrices,
    boosting,
    by_width,
    first_penalty,
    lasso_path,
    widths,
)
from handful.study.comparison import CurveComparison
from handful.study.rows import Rows, Split
from handful.study.task import FoldResult, Prediction, Said, TaskStudy, pooled_field
from handful.study.validation import Validation
from handful.targets.numbers import Numbers
from handful.wording import figure, percent

_RIDGE_PENALTIES = np.geomspace(1e-6, 10, 15)  # for each row
_COLLINEAR = 1e-10  # a column with less of its variance left is a sum of those already chosen

NUMBER_BASELINES = {
    "Lasso": "Least squares with an L1 penalty, which picks columns as it shrinks them.",
    "Ranked ridge": "Ridge regression on the columns that are best one at a time.",
    "Forward selection": "Least squares that adds, one by one, the column that helps most.",
    BOOSTED: BOOSTED_EXPLAINED,
}


def ranked_ridge(data: Matrices) -> Iterator[Entry]:
    """The penalty is chosen by leaving out one training row at a time."""
    data = data.logged()
    ranking = data.ranking_by(data.outcomes)
    for width in widths(data):
        part = data.standardised(data.best(ranking, width))
        ridge = RidgeCV(_RIDGE_PENALTIES * len(part.train)).fit(part.train, part.outcomes)
        yield Entry("Ranked ridge", width, data.count(part.columns), ridge.predict(part.held_out))


def lasso(data: Matrices) -> Iterator[Entry]:
    part = data.logged().pool(POOL, data.outcomes)
    mean = part.outcomes.mean()
    squares = partial(_squares, part.outcomes - mean)
    path = lasso_path(part.train, squares, first_penalty(part.train, squares))
    entries = (
        Entry("Lasso", 0, data.count(part.columns[it != 0]), mean + offset + part.held_out @ it)
        for it, offset in path
    )
    return by_width(entries, data)


def forward(data: Matrices) -> Iterator[Entry]:
    part = data.logged().pool(POOL, data.outcomes)
    mean = part.outcomes.mean()
    entries = (
        Entry("Forward selection", 0, data.count(part.columns[it != 0]), mean + part.held_out @ it)
        for it in _forward_path(part.train, part.outcomes - mean)
    )
    return by_width(entries, data)


def boosted(data: Matrices) -> Iterator[Entry]:
    from sklearn.ensemble import HistGradientBoostingRegressor  # only a comparison needs it

    part = data.logged().pool(POOL, data.outcomes)
    model = HistGradientBoostingRegressor(**boosting(len(part.train))).fit(
        part.train, part.outcomes
    )
    yield Entry(BOOSTED, POOL, data.count(part.columns), model.predict(part.held_out))


def _squares(outcomes: Floats, scores: Floats) -> tuple[Floats, Floats]:
    return scores - outcomes, np.ones(len(scores))


def _forward_path(cells: Floats, outcomes: Floats) -> Iterator[Floats]:
    """The weights after each step. Both are centred."""
    gram, products = cells.T @ cells, outcomes @ cells
    left, unexplained, chosen = gram.copy(), products.copy(), []  # net of the chosen columns
    while (is_free := left.diagonal() > _COLLINEAR * len(cells)).any():
        gains = np.abs(unexplained[is_free]) / np.sqrt(left.diagonal()[is_free])
        chosen.append(best := np.flatnonzero(is_free)[gains.argmax()])
        slopes = left[best] / left[best, best]
        unexplained -= slopes * unexplained[best]
        left -= np.outer(slopes, left[best])
        weights = np.zeros(len(gram))
        weights[chosen] = np.linalg.solve(gram[np.ix_(chosen, chosen)], products[chosen])
        yield weights


RIVALS = ranked_ridge, lasso, forward, boosted


class NumberComparison(CurveComparison):
    explained: ClassVar = NUMBER_BASELINES
    ceilings: ClassVar = (BOOSTED,)


class RegressionStudy(TaskStudy):
    target = Numbers()
    score_name = R_SQUARED
    rivals = RIVALS
    comparison_class = NumberComparison

    def predict(self, model: Any, split: Split, classes: NDArray[Any]) -> Prediction:
        model = split.aligned(model)
        predicted = model.predict(split.held_out.table, as_is=True)
        if model.interval is None:
            return Prediction(predicted, np.full((len(predicted), 2), np.nan))
        return Prediction(predicted, model.predict_interval(split.held_out.table, as_is=True))

    def score(self, rows: Rows, labels: Ints, predicted: Floats, folds: Ints) -> float:
        return r_squared(rows.classes[labels], predicted)

    def plain(self, rows: Rows, predicted: Floats, some: Any = slice(None)) -> Regressed:
        outcomes = rows.classes[rows.scored.labels[some]]
        return Regressed(outcomes, predicted, rows.design(some), folds=rows.folds()[some])

    def held_out(self, rows: Rows, said: Mapping[int, Said]) -> Regressed:
        plain = self.plain(rows, pooled_field(rows.folds(), said, "predicted"))
        return replace(plain, bounds=pooled_field(rows.folds(), said, "details"))

    def chance(self, rows: Rows) -> float:
        return 0.0

    def other_evidence(self, validation: Validation) -> str | None:
        """A few wild rows swamp R², but move ranks no more than any other rows do."""
        ranks = Estimate(*validation.measures.loc[RANKS, list(Estimate._fields)])
        if not ranks.low > 0:
            return None
        return (
            "It puts the rows in order better than chance, with a rank correlation of "
            f"{with_interval(ranks)}, but R² does not show that it is closer than the mean."
        )

    def tables(self, rows: Rows, outcomes: dict[int, FoldResult], held_out: Any) -> dict[str, Any]:
        low, high = held_out.bounds.T
        said = {"outcome": held_out.outcomes, "prediction": held_out.predicted}
        return {"predictions": rows.by_row(**said, low=low, high=high)}

    def in_brief(self, validation: Validation) -> str:
        scores = validation.measures["score"].dropna()
        sentence = f"Predictions are off by {figure(scores[ERROR])} on average"
        if COVERAGE in scores:
            inside = percent(scores[COVERAGE])
            sentence += f", and {inside} of the rows fell inside their 90% interval"
        return f"{sentence}."

    def outcomes(self, rows: Rows) -> str:
        low, median, high = np.quantile(rows.classes[rows.data.labels], [0, 0.5, 1])
        return f"outcome from {low:.4g} to {high:.4g}, median {median:.4g}"

    def decisions(self) -> list[str]:
        return ["Its 90% prediction interval came from the residuals of inner held-out rows."]

    def intervals(self, validation: Validation, allowing: str, in_folds: bool) -> list[str]:
        return [
            "Intervals for 1 - R² and for the error were Student's on the log scale, with "
            f"jackknife variances and Satterthwaite's degrees of freedom{allowing}.",
            f"The rank correlation was Somers' D{', within folds' * in_folds}.",
        ]
