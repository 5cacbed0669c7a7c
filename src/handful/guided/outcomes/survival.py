"""A fit of the time to an event: each risk formula's baseline, risk groups and times."""

from collections.abc import Sequence
from functools import partial
from math import ceil, floor
from typing import Any

import numpy as np

from handful.engine.arrays import Floats
from handful.engine.job import Job
from handful.guided.fitter import Fitter
from handful.guided.losses.cox import CoxLoss
from handful.guided.losses.efron import Timeline, efron
from handful.guided.outcomes.fit import Finished, fit_formula
from handful.guided.profiles import between, rounded
from handful.guided.settings import GuidedFormulaSettings
from handful.measures.survival import concordance
from handful.model.baseline import Baseline
from handful.model.survival import Survival

_STEPS = 200  # of a baseline, so that each holds half a percent of the events
_SCORED = 5000  # rows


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
    return sorted({max(rounded(it, min(it / 4, end - it)), times.min()) for it in quartiles})


def _frozen(
    times: tuple[float, ...], is_exact: bool, fitter: Fitter, finished: Sequence[Finished]
) -> list[Survival]:
    problem, points = fitter.basis.problem, fitter.basis.points
    everyone = problem.outcomes
    outcomes, weights = everyone[points.rows], points.weights.astype(float)
    line, formulas = Timeline.of(outcomes, weights), [it.formula for it in finished]
    steps = np.union1d(_event_times(line, is_exact), [*times, everyone["time"].max()])
    places = np.searchsorted(line.times, steps, side="right")
    schema, some = problem.schema(formulas), slice(None, None, 1 + len(outcomes) // _SCORED)
    models = []
    for formula, risks in zip(formulas, problem.evaluate(formulas, points.rows), strict=True):
        hazards = np.r_[0, efron(line, risks)[2]][places]
        model = Survival(
            schema=schema,
            formula=formula,
            score=concordance(outcomes[some], risks[some], weights[some]),
            baseline=Baseline(steps.tolist(), [float(f"{it:.6g}") for it in hazards]),
            cutoffs=_thirds(risks, weights),
            times=times,
            # Rounded outwards, so that it holds every row and gives none away.
            risk_range=(floor(10 * risks.min()) / 10, ceil(10 * risks.max()) / 10),
        )
        models.append(model)
    return models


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
    low, high = (gaps[np.abs(below[gaps] - it).argmin()] for it in (1 / 3, 2 / 3))
    return between(risks[low], risks[low + 1]), between(risks[high], risks[high + 1])
