"""The measures of a model that predicts the risk of an event. Outcomes are `SURVIVAL` arrays."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import stats

from handful.measures.intervals import Array, Design, Estimate, Mean, measure_table
from handful.measures.scores import C_INDEX
from handful.wording import Listing, figure

UNO = "Uno's C"
_MEANINGS = {
    C_INDEX.name: C_INDEX.meaning,
    UNO: "the same, weighted to make up for the rows that were censored",
}
_LEAST_P = 0.001  # that is printed


def concordance(
    outcomes: Array, risks: Array, weights: Array | None = None, folds: Array | None = None
) -> float:
    """Harrell's C, or NaN if no two rows can be compared.

    As in R and scikit-survival, tied risks count half, two events at one time are not compared,
    and a row censored at the time of an event outlived it. A pair weighs the product of its rows.
    """
    return harrell(outcomes["event"], outcomes["time"], risks, weights, folds).value


def kaplan_meier(outcomes: Array) -> pd.DataFrame:
    """The steps of the curve from time 0: time, at_risk, survival, and its 95% low and high.

    The interval is Greenwood's, on the log-log scale.
    """
    times = np.sort(outcomes["time"])
    curve = stats.ecdf(stats.CensoredData.right_censored(outcomes["time"], ~outcomes["event"])).sf
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        interval = curve.confidence_interval(method="log-log")  # NaN where survival is 0 or 1
    steps, survival = np.r_[0, curve.quantiles], np.r_[1, curve.probabilities]
    frame = pd.DataFrame({"time": steps, "at_risk": len(times) - times.searchsorted(steps)})
    frame["survival"] = survival
    for name, limit in (("low", interval.low), ("high", interval.high)):
        frame[name] = pd.Series(np.r_[1, limit.probabilities]).fillna(frame["survival"])
    return frame


def censoring_weights(outcomes: Array, until: float = np.inf) -> Array:
    """How many rows each stands for at that time, as those censored before it pass theirs on.

    It is 1 over the chance of being followed for so long, by Kaplan-Meier. A row censored at a
    time is known to have lasted through it.
    """
    events, ends = outcomes["event"], np.minimum(outcomes["time"], until)
    places = np.unique(ends, return_inverse=True)[1]
    lost, later = np.bincount(places, ~events), len(ends) - np.bincount(places).cumsum()
    followed = np.cumprod(np.r_[1, later[:-1] / (later + lost)[:-1]])
    return (events | (ends == until)) / followed[places]


def log_rank(outcomes: Array, groups: Array, inflation: float = 1.0) -> float:
    """The p of the log-rank test that all groups fare alike, or NaN if nothing can be compared.

    `inflation` is how many times the variance exceeds that of independent rows.
    """
    times, places = np.unique(outcomes["time"], return_inverse=True)
    names, codes = np.unique(groups, return_inverse=True)
    leaving, events = np.zeros((2, len(times), len(names)))
    np.add.at(leaving, (places, codes), 1)
    np.add.at(events, (places, codes), outcomes["event"])
    at_risk = leaving[::-1].cumsum(axis=0)[::-1]
    n, n_events = at_risk.sum(axis=1), events.sum(axis=1)
    shares = at_risk / n[:, None]
    excess = (events.sum(axis=0) - n_events @ shares)[1:]
    spread = n_events * (n - n_events) / (n - 1).clip(1)
    variance = (np.diag(spread @ shares) - (shares.T * spread) @ shares)[1:, 1:]
    if not variance.any():
        return np.nan
    statistic = excess @ np.linalg.pinv(variance) @ excess
    return float(stats.chi2.sf(statistic / inflation, np.linalg.matrix_rank(variance)))


class RiskGroups:
    """The risk groups that have rows, by name. `codes` are each row's place among the `names`."""

    def __init__(self, outcomes: Array, codes: Array, names: Sequence[str]) -> None:
        self.members = {names[code]: codes == code for code in np.unique(codes)}
        self.curves = {name: kaplan_meier(outcomes[rows]) for name, rows in self.members.items()}
        records = [
            (rows.sum(), outcomes["event"][rows].sum(), _median(self.curves[name]))
            for name, rows in self.members.items()
        ]
        index = pd.Index(self.members, name="risk_group")
        self.table = pd.DataFrame(records, index, ["rows", "events", "median"])


def group_listing(table: pd.DataFrame) -> Listing:
    """The `table` of `RiskGroups`, as cells to print."""
    rows = [
        [group, f"{n_rows:,}", f"{n_events:,}", "not reached" if np.isnan(time) else figure(time)]
        for group, n_rows, n_events, time in table.itertuples()
    ]
    return Listing(["risk group", "rows", "events", "median time"], rows, "<>>>")


def p_text(p: float) -> str:
    return f"p < {_LEAST_P}" if p < _LEAST_P else f"p = {p:.2g}"


def _median(curve: pd.DataFrame) -> float:
    """When half have had the event, or NaN if follow-up ends first."""
    return float(curve["time"][curve["survival"] <= 0.5 + 1e-9].min())


@dataclass(frozen=True, eq=False)
class Ranked:
    """Rows that a model never saw, and the risks that it gave them."""

    outcomes: Array
    predicted: Array
    design: Design
    folds: Array | None = None  # where several models share the rows

    @cached_property
    def means(self) -> dict[str, Mean]:
        """The measures by which two models are compared."""
        events, times = self.outcomes["event"], self.outcomes["time"]
        return {C_INDEX.name: harrell(events, times, self.predicted, None, self.folds)}

    def estimate(self, measure: str = C_INDEX.name) -> Estimate:
        """By the infinitesimal jackknife, as in R."""
        return self._with_interval(self.means[measure])

    @property
    def inflation(self) -> float:
        """For the log-rank test of groups that are made from these risks."""
        return self.own_design.inflation(self.means[C_INDEX.name])

    def measures(self) -> pd.DataFrame:
        """By measure: score, low, high and meaning."""
        events, times = self.outcomes["event"], self.outcomes["time"]
        stand_for = censoring_weights(self.outcomes) ** 2  # both rows of a pair must be followed
        mean = harrell(events, times, self.predicted, None, self.folds, stand_for)
        found = {C_INDEX.name: self.estimate(), UNO: self._with_interval(mean)}
        return measure_table(found, _MEANINGS)

    def within(self, rows: Array) -> Self:
        """The rows of one group, taken as a test set."""
        design = Design.of(self.outcomes[rows], None, in_folds=False)
        return type(self)(self.outcomes[rows], self.predicted[rows], design)

    @cached_property
    def own_design(self) -> Design:
        """For this model's measures, rather than for its lead over another."""
        return self.design.having_learned(self.means[C_INDEX.name], C_INDEX.chance)

    def _with_interval(self, mean: Mean) -> Estimate:
        # Half an event more is taken to go wrong, lest a few that are all in order seem sure.
        least_variance = (0.5 / max(self.outcomes["event"].sum(), 1)) ** 2
        found = self.own_design.normal(mean, least_variance)
        return Estimate(*np.clip(found, 0, 1).tolist())


def harrell(
    events: Array, times: Array, risks: Array, weights: Any, folds: Any, as_first: Any = None
) -> Mean:
    """The share of comparable pairs in which the higher risk has the earlier event.

    Each fold's model has a scale of its own, so rows are paired only within a fold. Only if
    no fold has a pair are they pooled. `as_first` weighs a pair by its earlier row, as Uno does.
    """
    weights, folds, as_first = (
        np.ones(len(risks)) if given is None else given for given in (weights, folds, as_first)
    )
    columns = events, times, risks, weights, as_first
    agreeing, pairs = np.zeros((2, len(times)))
    for fold in np.unique(folds):
        rows = np.flatnonzero(folds == fold)
        agreeing[rows], pairs[rows] = _pairs(*(column[rows] for column in columns))
    if not pairs.any():
        agreeing, pairs = _pairs(*columns)
    shares = np.divide(agreeing, pairs, out=np.zeros(len(pairs)), where=pairs > 0)
    mean = Mean.of(shares, weights * pairs)
    return mean._replace(influences=2 * mean.influences)  # each pair has two rows


def _pairs(
    events: Array, times: Array, risks: Array, weights: Array, as_first: Array
) -> tuple[Array, Array]:
    """For each row, the weight of the partners that it is ranked correctly against, and of all."""
    # A row that is censored at the time of an event outlived it.
    ends = 2 * np.unique(times, return_inverse=True)[1] + ~events
    order = np.argsort(ends)
    ends, weights, died = ends[order], weights[order], np.flatnonzero(events[order])
    ranks, as_first = np.unique(risks, return_inverse=True)[1][order], as_first[order][died]

    n_earlier = ends[died].searchsorted(ends, "left")
    lower, pairs = _weight_below(ranks[died], weights[died] * as_first, ranks, n_earlier)
    agreeing = pairs - lower

    n_later = len(ends) - ends.searchsorted(ends[died], "right")
    lower, later = _weight_below(ranks[::-1], weights[::-1], ranks[died], n_later)
    agreeing[died] += lower * as_first
    pairs[died] += later * as_first

    places = np.argsort(order)
    return agreeing[places], pairs[places]


def _weight_below(ranks: Array, weights: Array, limits: Array, stops: Array) -> tuple[Array, Array]:
    """Among the first `stops[i]` rows, the weight of those ranked below `limits[i]`, and of all.

    A tie counts half. This is a wavelet matrix: the rows are parted by each bit of their rank in
    turn, and each query follows the run of rows that match its own bits so far.
    """
    below, total = np.zeros(len(limits)), _running(weights)[stops]
    starts = np.zeros_like(stops)
    for bit in reversed(range(int(max(ranks.max(initial=0), limits.max(initial=0))).bit_length())):
        is_low, goes_high = ranks & (1 << bit) == 0, limits & (1 << bit) != 0
        low_weight, n_low = _running(weights * is_low), _running(is_low)
        below += goes_high * (low_weight[stops] - low_weight[starts])
        moved = np.r_[n_low, n_low[-1] + np.arange(len(n_low)) - n_low]  # if low, and if high
        half = goes_high * len(n_low)
        starts, stops = moved[starts + half], moved[stops + half]
        parted = np.argsort(~is_low, kind="stable")
        ranks, weights = ranks[parted], weights[parted]
    tied = _running(weights)
    return below + (tied[stops] - tied[starts]) / 2, total


def _running(values: Array) -> Array:
    return np.r_[0, np.cumsum(values)]
