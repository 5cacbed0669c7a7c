"""A fit of the time to an event: Cox's loss, and each formula's baseline and risk groups."""

from collections.abc import Sequence
from functools import partial
from math import ceil, floor
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from handful.arrays import Flags, Floats, Ints
from handful.engine.compile import kernel
from handful.engine.maths import exp, log
from handful.engine.problem import Problem
from handful.engine.run import Job
from handful.measures.survival import concordance
from handful.rounding import between, rounded, significant
from handful.search.basis import Sample
from handful.search.candidate import Sums
from handful.search.loss import OutcomeLoss
from handful.search.settings import GuidedFormulaSettings
from handful.search.single import Finished, fit_formula
from handful.tasks.survival.baseline_hazard import Baseline
from handful.tasks.survival.model import Survival

_MOST_RISK = 50.0  # so that no rate overflows or vanishes
_LEAST = 1e-12  # lest rows without events divide by 0
_STEPS = 200  # of a baseline, so that each holds half a percent of the events
_SCORED = 5000  # rows


class Timeline(NamedTuple):
    """Some rows, sorted into the distinct times at which they leave."""

    times: Floats  # (times,) rising
    places: Ints  # (rows,) in `times`
    events: Flags  # (rows,)
    weights: Floats  # (rows,)
    ties: Ints  # (times,) how many events
    event_weights: Floats  # (times,) their total weight

    @classmethod
    def of(cls, outcomes: NDArray[np.void], weights: Floats) -> "Timeline":
        times, places = np.unique(outcomes["time"], return_inverse=True)
        events, weights = outcomes["event"].copy(), weights.astype(float)
        ties = np.bincount(places[events], minlength=len(times))
        event_weights = np.bincount(places, weights * events).astype(float)
        return cls(times, places, events, weights, ties, event_weights)


@kernel
def efron(line: Timeline, risks: Floats) -> tuple[float, Floats, Floats]:
    """Minus the log-likelihood, the events expected of each row, and the cumulative hazard."""
    rates, leaving, dying = np.empty(len(risks)), np.zeros(len(line.ties)), np.zeros(len(line.ties))
    loss = 0.0
    for i in range(len(risks)):
        risk = min(max(risks[i], -_MOST_RISK), _MOST_RISK)
        rates[i] = line.weights[i] * exp(risk)
        leaving[line.places[i]] += rates[i]
        dying[line.places[i]] += rates[i] * line.events[i]
        loss -= line.weights[i] * risk * line.events[i]
    hazards, spared, at_risk = np.zeros(len(leaving)), np.zeros(len(leaving)), 0.0
    for t in range(len(leaving) - 1, -1, -1):
        at_risk += leaving[t]
        for k in range(line.ties[t]):  # before each tied event, a share of all the tied has gone
            gone, weight = k / line.ties[t], line.event_weights[t] / line.ties[t]
            rest = at_risk - gone * dying[t]
            loss += weight * log(rest)
            hazards[t] += weight / rest
            spared[t] += gone * weight / rest
    for t in range(1, len(hazards)):
        hazards[t] += hazards[t - 1]
    for i in range(len(rates)):
        rates[i] *= hazards[line.places[i]] - spared[line.places[i]] * line.events[i]
    return loss, rates, hazards


class CoxLoss(OutcomeLoss):
    """The sum is the log of a hazard ratio. Its constant changes nothing.

    Where a column all but orders the events, the likelihood rises without end as its weight grows.
    The prior, sqrt(1 + variance of the risks), stops that. For small risks it is worth one event,
    and on a large hazard ratio between two equal groups it pulls as Firth's correction does.
    """

    _sorted: tuple[Sample, Timeline] | None = None

    def __init__(self, problem: Problem, has_prior: bool = False) -> None:
        super().__init__(problem)
        self.has_prior = has_prior

    def __getstate__(self) -> dict[str, Any]:
        """A checkpoint leaves out the copy of the outcomes."""
        return {"problem": self.problem, "has_prior": self.has_prior}

    def evaluate(
        self, sample: Sample, outputs: Ints, scores: Floats, gradients: Floats, hessians: Floats
    ) -> float:
        line = self._timeline(sample)
        loss, expected, _ = efron(line, scores[0].astype(float))
        # These are the Hessians of a Poisson model with the same hazard, which are a little larger.
        gradients[0], hessians[0] = expected - line.weights * line.events, expected + _LEAST
        if self.has_prior:
            shares = line.weights / line.weights.sum()
            centred = scores[0] - shares @ scores[0]
            penalty = float(np.sqrt(1 + shares @ centred**2))
            gradients[0] += shares * centred / penalty
            hessians[0] += shares / penalty
            loss += penalty - 1
        return loss

    def loss_scale(self, sample: Sample, loss: float) -> float:
        line = self._timeline(sample)
        return float(line.event_weights.sum()) + _LEAST

    def idle_shift(self, sums: Sums, constants: Floats) -> Floats:
        return sums.weights[:, 0]  # which leaves an average row with a risk of 0

    def by_row(self, sample: Sample, scores: Floats) -> Floats:
        """Poisson losses, which add up to the partial likelihood but show each row's part in it."""
        line, losses = self._timeline(sample), []
        for risks in scores.astype(float):
            _, expected, hazards = efron(line, risks)
            jumps = np.diff(hazards, prepend=0)[line.places].clip(_LEAST)
            losses.append(expected / line.weights - line.events * (risks + np.log(jumps)))
        return (
            np.array(losses) - losses[0] + line.events
        )  # so that the first adds up to `loss_scale`

    def _timeline(self, sample: Sample) -> Timeline:
        if self._sorted is None or self._sorted[0] is not sample:
            outcomes = self.problem.outcomes
            self._sorted = sample, Timeline.of(outcomes[sample.rows], sample.weights)
        return self._sorted[1]


def fit_survival(
    job: Job, settings: GuidedFormulaSettings, times: Sequence[float] | None
) -> tuple[Survival, int]:
    """The recommended model, and how many generations the main search ran."""
    outcomes = job.problem.outcomes
    freeze = partial(_frozen, tuple(times or _usual_times(outcomes)), settings.is_exact)
    return fit_formula(job, settings, CoxLoss(job.problem, not settings.is_exact), freeze)


def _usual_times(outcomes: Any) -> list[float]:
    """Round times by which about a quarter, a half and three quarters of the events have come."""
    times, end = outcomes["time"][outcomes["event"]], outcomes["time"].max()
    quartiles = np.quantile(times, [0.25, 0.5, 0.75])
    # Before the first event, everyone's survival would be exactly 1.
    return sorted(
        {max(rounded(time, min(time / 4, end - time)), times.min()) for time in quartiles}
    )


def _frozen(times: tuple[float, ...], is_exact: bool, found: Finished) -> Survival:
    problem, sample = found.problem, found.sample
    outcomes, weights = problem.outcomes[sample.rows], sample.weights.astype(float)
    line, (risks,) = Timeline.of(outcomes, weights), problem.evaluate([found.formula], sample.rows)
    steps = np.union1d(_event_times(line, is_exact), [*times, problem.outcomes["time"].max()])
    hazards = np.r_[0, efron(line, risks)[2]][np.searchsorted(line.times, steps, side="right")]
    some = slice(None, None, 1 + len(outcomes) // _SCORED)
    return Survival(
        schema=found.schema,
        formula=found.formula,
        score=concordance(outcomes[some], risks[some], weights[some]),
        baseline=Baseline(steps.tolist(), [significant(hazard, 6) for hazard in hazards]),
        cutoffs=_thirds(risks, weights),
        times=times,
        # Rounded outwards, so that it holds every row and gives none away.
        risk_range=(floor(10 * risks.min()) / 10, ceil(10 * risks.max()) / 10),
    )


def _event_times(line: Timeline, is_exact: bool) -> Floats:
    times, events = line.times[line.ties > 0], np.cumsum(line.event_weights[line.ties > 0])
    if is_exact or len(times) <= _STEPS:
        return times
    return times[np.searchsorted(events, np.linspace(events[0], events[-1], _STEPS))]


def _thirds(risks: Floats, weights: Floats) -> tuple[float, float]:
    """Short numbers that part the rows most nearly in three, with no row on either."""
    order = np.argsort(risks)
    risks, below = risks[order], np.cumsum(weights[order]) / weights.sum()
    if not (gaps := np.flatnonzero(np.diff(risks) > 1e-9)).size:
        return float(risks[0]), float(risks[0])
    low, high = (gaps[np.abs(below[gaps] - share).argmin()] for share in (1 / 3, 2 / 3))
    return between(risks[low], risks[low + 1]), between(risks[high], risks[high + 1])
