"""The measures of a model that predicts a number."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from handful.measures.intervals import Array, Design, Estimate, Mean, measure_table
from handful.measures.scores import R_SQUARED
from handful.measures.survival import harrell

RANKS = "rank correlation"
ERROR, COVERAGE = "mean absolute error", "interval coverage"
_MOST_SHARE = 0.9  # of a sum of squares that one row is taken to make
_MEANINGS = {
    R_SQUARED.name: R_SQUARED.meaning,
    ERROR: "how far off a prediction is on average, in the outcome's units",
    COVERAGE: "rows inside their 90% prediction interval",
    RANKS: "Somers' D: 1 if the rows are all put in order, and 0 by chance",
}


def r_squared(y: Array, predicted: Array, weights: Array | None = None) -> float:
    """1 for no error, and 0 for as much as always saying the mean. NaN if `y` never varies."""
    if not (unit := np.ptp(y)):  # squares are taken in this unit, lest they overflow
        return np.nan
    errors = np.square((y - predicted) / unit)
    spread = np.square((y - np.average(y, weights=weights)) / unit)
    return float(1 - np.average(errors, weights=weights) / np.average(spread, weights=weights))


def _explained(y: Array, predicted: Array) -> Mean:
    """R², with each row's influence by the jackknife, as one row may be much of either sum."""
    score, n_rows = r_squared(y, predicted), len(y)
    if not score < 1:
        return Mean(score, np.full(n_rows, 1 / n_rows), np.zeros(n_rows))
    errors, spread = (np.square((y - guess) / np.ptp(y)) for guess in (predicted, y.mean()))
    shares = errors / errors.sum(), spread / spread.sum() * n_rows / (n_rows - 1)
    of_errors, of_spread = np.log1p(-np.clip(shares, 0, _MOST_SHARE))
    changes = (1 - score) * (of_errors - of_spread)
    return Mean(score, np.full(n_rows, 1 / n_rows), changes - changes.mean())


@dataclass(frozen=True, eq=False)
class Regressed:
    """Rows that a model never saw, and the numbers that it gave them."""

    outcomes: Array
    predicted: Array
    design: Design
    bounds: Array | None = None  # (rows, 2): each row's prediction interval
    folds: Array | None = None  # where several models share the rows

    @cached_property
    def means(self) -> dict[str, Mean]:
        """The measures by which two models are compared."""
        return {R_SQUARED.name: _explained(self.outcomes, self.predicted)}

    def estimate(self, measure: str = R_SQUARED.name) -> Estimate:
        """The interval is that of the share left unexplained, which cannot fall below 0."""
        mean = self.means[measure]
        left = self._design.positive(mean._replace(value=1 - mean.value))
        return Estimate(mean.value, 1 - left.high, 1 - left.low)

    def measures(self) -> pd.DataFrame:
        """By measure: score, low, high and meaning."""
        each = np.ones(len(self.outcomes))
        errors = Mean.of(np.abs(self.outcomes - self.predicted), each)
        found = {R_SQUARED.name: self.estimate(), ERROR: self._design.positive(errors)}
        if self.bounds is not None and not np.isnan(self.bounds).any():
            is_inside = (self.bounds[:, 0] <= self.outcomes) & (self.outcomes <= self.bounds[:, 1])
            found[COVERAGE] = self._design.share(Mean.of(is_inside, each))
        found[RANKS] = self._rank_correlation()
        return measure_table(found, _MEANINGS)

    def within(self, rows: Array) -> Self:
        """The rows of one group, taken as a test set."""
        design = Design.of(self.outcomes[rows], None, in_folds=False)
        return type(self)(self.outcomes[rows], self.predicted[rows], design)

    def _rank_correlation(self) -> Estimate:
        """Somers' D: the share of pairs that are put in order, less the share that are not."""
        each = np.ones(len(self.outcomes), bool)
        mean = harrell(each, self.outcomes, -self.predicted, None, self.folds)
        found = replace(self._design, has_tails=False).normal(mean, len(each) ** -2)
        return Estimate(*(2 * np.clip(found, 0, 1) - 1).tolist())

    @cached_property
    def _design(self) -> Design:
        design = self.design.having_learned(self.means[R_SQUARED.name], R_SQUARED.chance)
        return replace(design, has_tails=True)
