"""95% intervals that respect groups of rows, and folds that share their training rows.

A measure says how far each row pulls it: the row's influence. Summed within groups, influences
give the cluster-robust variance of any measure, and of the difference between two.
"""

from dataclasses import dataclass, replace
from math import hypot, nan, sqrt
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtrit

from handful.wording import figure

Array = NDArray[Any]

LEVEL = 0.05
FEWEST_ROWS = 10  # fewer say next to nothing of how large an error can be
_WIDEST = 30.0  # the log of the most by which a limit may differ from its estimate


class Estimate(NamedTuple):
    score: float
    low: float
    high: float


UNKNOWN = Estimate(nan, nan, nan)


def with_interval(found: Estimate, sign: str = "") -> str:
    """Such as "0.812 (0.700 to 0.890)". A `sign` of "+" marks a difference."""
    if np.isnan(found.score):
        return ""
    if np.isnan(found.low):
        return f"{printed(found, sign)[0]} (too few rows to say)"
    return "{} ({} to {})".format(*printed(found, sign))


def printed(found: Estimate, sign: str = "") -> list[str]:
    """Each to three decimals, unless those would hide an error in small units, or pad a large."""
    if not sign and ((found.score > 0 and np.nanmax(found) < 0.01) or found.score >= 10):
        return list(map(figure, found))
    return [f"{value:{sign}z.3f}" for value in found]


def measure_table(found: dict[str, Estimate], meanings: dict[str, str]) -> pd.DataFrame:
    """By measure: score, low, high and meaning."""
    rows = [(*estimate, meanings[name]) for name, estimate in found.items()]
    return pd.DataFrame(rows, pd.Index(found, name="measure"), [*Estimate._fields, "meaning"])


class Mean(NamedTuple):
    """A measure that is a weighted mean over rows. Its value is NaN if no row counts."""

    value: float
    weights: Array  # they add up to 1
    influences: Array

    @classmethod
    def of(cls, values: Array, weights: Array) -> Self:
        if not (total := weights.sum()):
            return cls(nan, weights, weights)
        value = float(np.sum(values * weights) / total)
        return cls(value, weights / total, weights / total * (values - value))


@dataclass(frozen=True, eq=False)
class Design:
    """How the held-out rows depend on each other."""

    groups: Array  # each row's, from 0 up
    units: Array  # each row's piece of evidence: its group if that has one outcome, else itself
    in_folds: bool
    trained: float = 1.0  # the models' mean score on their own training rows; perfect, if unknown
    luck: float = 1.0  # the share of a variance that is due to the luck of training
    has_tails: bool = False  # whether a few rows may make most of a variance

    @classmethod
    def of(cls, y: Array, groups: Array | None, in_folds: bool) -> Self:
        """Rows that are all of one group, such as one outside study, speak for that group."""
        own = np.arange(len(y))
        if groups is None or not (groups := np.unique(groups, return_inverse=True)[1]).any():
            return cls(own, own, in_folds)
        is_pure = pure_groups(y, groups)
        return cls(groups, np.where(is_pure[groups], groups, len(is_pure) + own), in_folds)

    def having_learned(self, score: Mean, chance: float) -> Self:
        """For one model's measures: luck is the share of its training lead that new rows lose.

        That is Efron and Tibshirani's relative overfitting rate. It is taken at the score's lower
        limit, since lucky folds would otherwise vouch for themselves. So at chance, all is luck.
        """
        if not self.in_folds or not self.trained > chance:
            return self
        reach, luck = replace(self, luck=0).normal(score).high - score.value, 1.0
        for _ in range(3):  # the limit depends on the luck in turn, but they settle at once
            low = score.value - reach * np.sqrt(1 + luck)
            luck = float(np.clip((self.trained - low) / (self.trained - chance), 0, 1))
        return replace(self, luck=luck)

    def share(self, mean: Mean) -> Estimate:
        """Wilson's interval, on the number of independent rows that these are worth."""
        if np.isnan(share := mean.value):
            return UNKNOWN
        worth = self._worth(mean.weights)
        variance, t = self._variance(mean.influences, mean.weights)
        if variance > 1e-24:  # errors that come in clusters are worth less than scattered ones
            worth = min(worth, share * (1 - share) / variance)
        n = worth / self._overlap
        centre, scale = share + t * t / (2 * n), 1 + t * t / n
        reach = t * np.sqrt(share * (1 - share) / n + t * t / (4 * n * n))
        low, high = (centre - reach) / scale, (centre + reach) / scale
        return Estimate(share, float(np.clip(low, 0, share)), float(np.clip(high, share, 1)))

    def normal(self, mean: Mean, least_variance: float = 0.0) -> Estimate:
        """Student's interval, for a measure that has no bounds."""
        if np.isnan(mean.value):
            return UNKNOWN
        unit = float(np.abs(mean.influences).max()) or 1  # of the squares, lest they overflow
        variance, t = self._variance(mean.influences / unit, mean.weights)
        # A few groups may agree by luck, but they are never worth more than their rows.
        variance = max(variance, np.square(np.bincount(self.units, mean.influences / unit)).sum())
        reach = t * hypot(unit * sqrt(variance), sqrt(least_variance)) * sqrt(self._overlap)
        return Estimate(mean.value, mean.value - reach, mean.value + reach)

    def positive(self, mean: Mean) -> Estimate:
        """The same on the log scale, for an error, of which a few bad misses make the most."""
        if len(self.groups) < FEWEST_ROWS:
            return Estimate(mean.value, nan, nan)
        found = self.normal(mean)
        factor = float(np.exp(min((found.high - found.score) / (found.score or 1), _WIDEST)))
        return Estimate(found.score, found.score / factor, found.score * factor)

    def difference(self, own: Mean, other: Mean) -> Estimate:
        """Of two shares on the same rows. One more row is taken to differ, lest a few decide."""
        if np.isnan(lead := own.value - other.value):
            return UNKNOWN
        paired = Mean(lead, own.weights, own.influences - other.influences)
        return self.normal(paired, least_variance=self._worth(own.weights) ** -2)

    def inflation(self, mean: Mean) -> float:
        """How many times its variance exceeds that of independent rows, held out of one model."""
        clustered = np.square(np.bincount(self.groups, mean.influences)).sum()
        return float(self._overlap * max(1, clustered / (np.square(mean.influences).sum() or 1)))

    def _worth(self, weights: Array) -> float:
        """Kish's effective number of rows."""
        return float(1 / np.square(np.bincount(self.units, weights)).sum())

    def _variance(self, influences: Array, weights: Array) -> tuple[float, float]:
        """With the quantile of Student's t that goes with it."""
        n_groups = np.count_nonzero(np.bincount(self.groups, weights))
        freedom: Any = max(n_groups - 1, 1)
        squares = np.square(np.bincount(self.groups, influences))
        variance = squares.sum() * n_groups / freedom
        if self.has_tails and variance:  # Satterthwaite's degrees of freedom
            unevenness = np.square(squares / squares.sum()).sum() - 1 / n_groups
            freedom = min(freedom, 2 / max(unevenness, 1 / n_groups))
        return float(variance), float(stdtrit(freedom, 1 - LEVEL / 2))

    @property
    def _overlap(self) -> float:
        """In folds, each of two rows trains the model that the other scores: luck counts twice."""
        return 1 + self.luck if self.in_folds else 1


def pure_groups(y: Array, groups: Array) -> NDArray[np.bool_]:
    """For each group number, whether it has rows, and all of one outcome."""
    sizes = np.bincount(groups)
    any_outcome = np.zeros(len(sizes), y.dtype)
    any_outcome[groups] = y
    return (sizes > 0) & (np.bincount(groups, y != any_outcome[groups]) == 0)


def least_ratio(top: Estimate, bottom: Estimate) -> float:
    """The lower limit of a ratio of independent shares, from their own limits (MOVER-R)."""
    product, near = top.score * bottom.score, top.low * (2 * top.score - top.low)
    far = bottom.high * (2 * bottom.score - bottom.high)
    return near and near / (product + np.sqrt(max(product**2 - near * far, 0)))
