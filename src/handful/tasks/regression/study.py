"""Validating a model of a number, and the methods that it is compared with."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import RidgeCV

from handful.arrays import Floats, Ints
from handful.io.leaks.series import only_drifts
from handful.measures.intervals import Design, Estimate, with_interval
from handful.measures.numbers import COVERAGE, ERROR, RANKS, Regressed
from handful.measures.scores import R_SQUARED
from handful.study.baselines import (
    BOOSTED,
    BOOSTED_EXPLAINED,
    POOL,
    Entry,
    Matrices,
    boosting,
    first_penalty,
    lasso_path,
    linear_by_width,
    widths,
)
from handful.study.rows import Rows, Split
from handful.study.task import FoldResult, Prediction, TaskStudy
from handful.study.validation import Validation
from handful.wording import figure, percent

_RIDGE_PENALTIES = np.geomspace(1e-6, 10, 15)  # for each row
_COLLINEAR = 1e-10  # a column with less of its variance left is a sum of those already chosen

_EXPLAINED = {
    "Lasso": "Least squares with an L1 penalty, which picks columns as it shrinks them.",
    "Ranked ridge": "Ridge regression on the columns that are best one at a time.",
    "Forward selection": "Least squares that adds, one by one, the column that helps most.",
    BOOSTED: BOOSTED_EXPLAINED,
}


def ranked_ridge(data: Matrices) -> Iterator[Entry]:
    """The penalty is chosen by leaving out one training row at a time."""
    data = data.logged()
    ranking = data.ranking_by(data.y)
    for width in widths(data):
        part = data.standardised(data.best(ranking, width))
        ridge = RidgeCV(_RIDGE_PENALTIES * len(part.train)).fit(part.train, part.y)
        yield Entry("Ranked ridge", width, data.count(part.columns), ridge.predict(part.held_out))


def lasso(data: Matrices) -> Iterator[Entry]:
    part = data.logged().pool(POOL, data.y)
    mean = part.y.mean()
    squares = partial(_squares, part.y - mean)
    path = lasso_path(part.train, squares, first_penalty(part.train, squares))
    path = ((weights, mean + offset) for weights, offset in path)
    return linear_by_width("Lasso", path, part, data)


def forward(data: Matrices) -> Iterator[Entry]:
    part = data.logged().pool(POOL, data.y)
    mean = part.y.mean()
    path = ((weights, mean) for weights in _forward_path(part.train, part.y - mean))
    return linear_by_width("Forward selection", path, part, data)


def boosted(data: Matrices) -> Iterator[Entry]:
    from sklearn.ensemble import HistGradientBoostingRegressor  # only a comparison needs it

    part = data.logged().pool(POOL, data.y)
    model = HistGradientBoostingRegressor(**boosting(len(part.train))).fit(part.train, part.y)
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


class RegressionStudy(TaskStudy):
    score = R_SQUARED
    baselines = ranked_ridge, lasso, forward, boosted
    explained = _EXPLAINED
    ceilings = (BOOSTED,)

    def predict(self, model: Any, split: Split) -> Prediction:
        model = split.aligned(model)
        rows = model._read(split.held_out.table)
        predicted = model.predict(rows, as_is=True)
        if model.interval is None:
            return Prediction(predicted, np.full((len(predicted), 2), np.nan))
        return Prediction(predicted, model.predict_interval(rows, as_is=True))

    def measured(self, y: Floats, predicted: Floats, design: Design, folds: Ints) -> Regressed:
        return Regressed(y, predicted, design, folds=folds)

    def held_out(self, rows: Rows, said: Mapping[int, Any]) -> Regressed:
        return replace(self.plain(rows, said), bounds=rows.pooled(said, "details"))

    def only_drifts(self, held_out: Regressed, groups: NDArray[Any]) -> bool:
        return only_drifts(held_out.outcomes, held_out.predicted, groups)

    def other_evidence(self, validation: Validation) -> str | None:
        """A few outliers swamp R², but move ranks no more than any other rows do."""
        ranks = Estimate(*validation.measures.loc[RANKS, list(Estimate._fields)])
        if not ranks.low > 0:
            return None
        return (
            "It puts the rows in order better than chance, with a rank correlation of "
            f"{with_interval(ranks)}, but R² does not show that it is closer than the mean."
        )

    def tables(self, rows: Rows, results: dict[int, FoldResult], held_out: Any) -> dict[str, Any]:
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

    def decisions(self) -> list[str]:
        return ["Its 90% prediction interval came from the residuals of inner held-out rows."]

    def intervals(self, validation: Validation, allowing: str, in_folds: bool) -> list[str]:
        return [
            "Intervals for 1 - R² and for the error were Student's on the log scale, with "
            f"jackknife variances and Satterthwaite's degrees of freedom{allowing}.",
            f"The rank correlation was Somers' D{', within folds' if in_folds else ''}.",
        ]
