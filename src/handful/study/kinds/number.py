"""A regression gives each held-out row a number, and an interval around it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handful.engine.arrays import Floats, Ints
from handful.estimators.regressor import FormulaRegressor
from handful.measures.intervals import Estimate, figure, percent, with_interval
from handful.measures.numbers import COVERAGE, ERROR, R_SQUARED, RANKS, Regressed, r_squared
from handful.study import number_rivals
from handful.study.comparison import NumberComparison
from handful.study.kinds.base import Kind
from handful.study.predictions import Outcome, Prediction, Said, pooled_field
from handful.study.rows import Rows, Split
from handful.study.targets import Numbers
from handful.study.validation import Validation


class NumberKind(Kind):
    estimator_class = FormulaRegressor
    target = Numbers()
    score_name = R_SQUARED
    rivals = number_rivals.RIVALS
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

    def tables(self, rows: Rows, outcomes: dict[int, Outcome], held_out: Any) -> dict[str, Any]:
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
