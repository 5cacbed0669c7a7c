"""Whether a survival model's chances are true: its measures and curves at each of some times."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import chdtrc, logit

from handful.formula.printing import number_text
from handful.measures.binary import Binary, auc, binned, brier, decision_curve
from handful.measures.intervals import UNKNOWN, Array, Estimate, Mean, with_interval
from handful.measures.survival import Ranked, censoring_weights
from handful.targets.times import RiskSets
from handful.wording import Listing, counted, table_lines

_FEWEST = 5  # events by a time, and rows that last until it
_FARTHEST, _MOST_EXPONENT = 30.0, 300.0  # of a risk from the median; and of a slope times that
_PLAIN_P, _PLAIN_CHANGE = 0.01, 0.5  # the latter is over all follow-up, as a share of the slope


class CoxLine(NamedTuple):
    """Cox's regression on the risk alone, at one slope, with Efron's rule for ties."""

    slope: float
    schoenfeld: Array  # for each event: how far its risk lies above what was expected
    variances: Array  # of each of those
    residuals: Array  # for each row: its part in the sum of those


def cox_line(outcomes: Array, risks: Array) -> CoxLine | None:
    """The best one. There is none if the risks never differ, or put the events wholly in order."""
    events, x = outcomes["event"], (risks - np.median(risks)).clip(-_FARTHEST, _FARTHEST)
    sets = RiskSets(outcomes)

    def excess(slope: float) -> float:
        rates = np.exp(slope * x)
        return float(np.sum(x[events] - sets.at_risk(rates * x) / sets.at_risk(rates)))

    most = _MOST_EXPONENT / max(np.abs(x).max(), 1e-6)
    if not (excess(-most) > 1e-9 and excess(most) < -1e-9):
        return None
    slope = brentq(excess, -most, most)
    rates = np.exp(slope * x)
    totals = sets.at_risk(rates)
    means = sets.at_risk(rates * x) / totals
    residuals = rates * (sets.exposed(means / totals) - x * sets.exposed(1 / totals))
    schoenfeld = x[events] - sets.tied_mean(means)
    residuals[events] += schoenfeld
    return CoxLine(slope, schoenfeld, sets.at_risk(rates * x * x) / totals - means**2, residuals)


@dataclass(frozen=True, eq=False)
class AtTime:
    """Held-out rows, each of which had the event by one time, lasted until it, or was censored."""

    ranked: Ranked
    time: float
    chances: Array  # of the event by then

    @cached_property
    def truth(self) -> Array:
        return self.ranked.outcomes["event"] & (self.ranked.outcomes["time"] <= self.time)

    @cached_property
    def lasted(self) -> Array:
        return ~self.truth & (self.ranked.outcomes["time"] >= self.time)

    @cached_property
    def weights(self) -> Array:
        return censoring_weights(self.ranked.outcomes, self.time)

    @property
    def lack(self) -> str | None:
        """Why these rows cannot judge the chances, if they cannot."""
        if (n_events := self.truth.sum()) < _FEWEST:
            return f"there had been {counted(n_events, 'event')} by then, and it takes {_FEWEST}"
        if (n_lasted := self.lasted.sum()) < _FEWEST:
            return f"{counted(n_lasted, 'row')} lasted that long, and it takes {_FEWEST}"
        return "follow-up ended sooner in some folds" if np.isnan(self.chances).any() else None

    @cached_property
    def known(self) -> Binary:
        """The rows that were not censored, as two classes."""
        rows, design, folds = self.weights > 0, self.ranked.own_design, self.ranked.folds
        return Binary(
            truth=self.truth[rows],
            called=self.chances[rows] > 0.5,
            log_odds=logit(self.chances[rows]),
            folds=np.zeros(rows.sum(), int) if folds is None else folds[rows],
            design=replace(design, groups=design.groups[rows], units=design.units[rows]),
            counts=self.weights[rows],
            weights=self.weights[rows],
        )

    def measures(self) -> pd.DataFrame:
        """By measure: score, low and high."""
        known, design = self.known, self.ranked.own_design
        observed = Mean.of(self.truth, self.weights)
        expected = Mean.of(self.chances, np.ones(len(self.chances)))
        # By the risks, which keep their order where chances round to 0 or 1.
        order = auc(known.truth, self.ranked.predicted[self.weights > 0], known.folds, known.counts)
        found = {
            "observed risk": design.share(observed),
            "expected risk": Estimate(*np.clip(design.normal(expected), 0, 1)),
            "observed/expected": self._ratio(observed, expected),
            "calibration slope": self._slope(),
            "AUC": known.design.share(order),
            "Brier score": brier(np.square(known.risks - known.truth), known.weights, known.design),
        }
        return pd.DataFrame(found.values(), pd.Index(found, name="measure")).reset_index()

    def calibration(self) -> pd.DataFrame:
        return binned(self.chances, np.ones(len(self.chances)), self._observed, self.truth.sum())

    def decision(self) -> pd.DataFrame:
        return decision_curve(self.known)

    def _observed(self, inside: Array) -> Estimate:
        """Kaplan-Meier's estimate among these rows alone, unless their follow-up ends too soon."""
        weights = np.zeros(len(inside))
        weights[inside] = censoring_weights(self.ranked.outcomes[inside], self.time)
        if not np.isclose(weights.sum(), inside.sum(), rtol=1e-9):
            return UNKNOWN
        return self.ranked.own_design.share(Mean.of(self.truth, weights))

    def _ratio(self, observed: Mean, expected: Mean) -> Estimate:
        if expected.value < np.finfo(float).eps:
            return UNKNOWN
        ratio = observed.value / expected.value
        influences = (observed.influences - ratio * expected.influences) / expected.value
        return self.ranked.own_design.positive(Mean(ratio, observed.weights, influences))

    def _slope(self) -> Estimate:
        """On the risk, which is log(-log survival) but for a constant, and cannot be infinite."""
        so_far = self.ranked.outcomes.copy()
        so_far["event"] = self.truth
        if (line := cox_line(so_far, self.ranked.predicted)) is None:
            return UNKNOWN
        influences = line.residuals / line.variances.sum()
        return self.ranked.own_design.normal(Mean(line.slope, np.ones(len(so_far)), influences))


@dataclass(frozen=True, eq=False)
class Forecast:
    """Held-out rows, with their chances of the event by each time. Those may be NaN."""

    ranked: Ranked
    chances: Mapping[float, Array]

    def table(self, part: Callable[[AtTime], pd.DataFrame]) -> pd.DataFrame | None:
        """Such as `AtTime.measures`, under each time that can be judged."""
        frames = {at.time: part(at) for at in self._times if not at.lack}
        if not frames:
            return None
        return pd.concat(frames, names=["time"]).reset_index(level=0).reset_index(drop=True)

    @property
    def remarks(self) -> list[str]:
        lacking = [
            f"Its chances at {number_text(at.time)} cannot be judged: {at.lack}."
            for at in self._times
            if at.lack
        ]
        return [*lacking, self.warning] if self.warning else lacking

    @property
    def warning(self) -> str:
        """Only if the change is large, since many rows would show the least of them."""
        p, change = self.trend
        if not (p < _PLAIN_P and abs(change) > _PLAIN_CHANGE):
            return ""
        return (
            f"Hazards are not proportional: the risk matters {'more' if change > 0 else 'less'} "
            "as time goes on, so hazard ratios are only averages."
        )

    @cached_property
    def trend(self) -> tuple[float, float]:
        """Grambsch and Therneau's p that the risk's effect is steady, and its relative change."""
        outcomes, events = self.ranked.outcomes, self.ranked.outcomes["event"]
        times, places = np.unique(outcomes["time"][events], return_inverse=True)
        if len(times) < 2 or (line := cox_line(outcomes, self.ranked.predicted)) is None:
            return np.nan, np.nan
        steps = np.bincount(places, censoring_weights(outcomes)[events])
        clock = (steps.cumsum() - steps)[places] / len(events)  # Kaplan-Meier's share gone before
        clock -= np.average(clock, weights=line.variances)
        if not (variance := clock**2 @ line.variances) > 1e-12:
            return np.nan, np.nan
        pulls = np.zeros(len(events))
        pulls[events] = clock * line.schoenfeld
        inflation = replace(self.ranked.design, in_folds=False).inflation(Mean(0, pulls, pulls))
        change = pulls.sum() / variance * np.ptp(clock) / max(abs(line.slope), 1e-12)
        return float(chdtrc(1, pulls.sum() ** 2 / variance / inflation)), float(change)

    @cached_property
    def _times(self) -> list[AtTime]:
        return [AtTime(self.ranked, time, chances) for time, chances in self.chances.items()]


def by_time(measures: pd.DataFrame, cell: Callable[[Estimate], str] = with_interval) -> Listing:
    """The table of `AtTime.measures`, with a column for each time."""
    rows = [
        [name, *(cell(Estimate(row.score, row.low, row.high)) for row in own.itertuples())]
        for name, own in measures.groupby("measure", sort=False)
    ]
    times = [f"at {number_text(time)}" for time in measures["time"].unique()]
    return Listing(["measure", *times], rows, "<" + ">" * len(times))


def time_paragraphs(measures: pd.DataFrame | None, remarks: list[str]) -> list[list[str]]:
    """That table and the remarks, as lines to print."""
    table = [] if measures is None else table_lines(*by_time(measures))
    return [lines for lines in (table, remarks) if lines]
