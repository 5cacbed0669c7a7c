"""A survival model's baseline, which turns a risk into a chance of having had no event."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import force_setattr
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.export.expression import Arithmetic, Expr, Result, apply, cases, step
from handful.export.spec import Rule
from handful.formula.operators import EXP_LIMIT, LIMIT
from handful.formula.printing import number_text

GROUPS = "low", "middle", "high"
# Past these cumulative hazards, survival is 1 to the last digit, or about to underflow.
_LEAST_HAZARD, _MOST_HAZARD = math.exp(-40), 700.0


class Baseline(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The cumulative hazard of a row whose risk is 0.

    Attributes
    ----------
    times, hazards : tuple of float
        At each time it steps up to that hazard. It is 0 before the first time, and unknown after
        the last, which is the end of follow-up.
    complete : bool
        False if it is known at those times alone, as in a printed model that lists no steps.
    """

    times: Sequence[float]
    hazards: Sequence[float]
    complete: bool = True

    def __post_init__(self) -> None:
        times, hazards = np.asarray(self.times, float), np.asarray(self.hazards, float)
        if not len(times) or len(times) != len(hazards):
            raise HandfulError("a baseline needs some times, and one hazard for each")
        if not (times[0] >= 0 and np.all(np.diff(times) > 0) and times[-1] <= LIMIT):
            raise HandfulError("the baseline's times must rise, from 0 or more")
        if not (hazards[0] >= 0 and np.all(np.diff(hazards) >= 0) and hazards[-1] <= LIMIT):
            raise HandfulError("the baseline's hazard H must be 0 or more, and never fall")
        force_setattr(self, "times", tuple(times.tolist()))
        force_setattr(self, "hazards", tuple(hazards.tolist()))

    def at(self, times: Any) -> NDArray[np.float64]:
        """The cumulative hazard at each of these times."""
        times = as_times(times)
        if not self.complete and not np.isin(times, self.times).all():
            raise HandfulError(
                f"This model knows survival only at {', '.join(map(number_text, self.times))}. "
                "For other times use its model.json, or the text of `handful show --full`."
            )
        check_followed(times, self.times[-1])
        return np.array([0.0, *self.hazards])[np.searchsorted(self.times, times, side="right")]

    def cumulative_hazard(self, risks: NDArray[np.float64], times: Any) -> NDArray[np.float64]:
        """For rows with these risks: shape (rows, times)."""
        with np.errstate(divide="ignore"):  # before the first step
            logs = np.add.outer(risks, np.log(self.at(times)))
        return np.exp(np.minimum(logs, EXP_LIMIT))


def survival_chances(hazards: Any) -> NDArray[np.float64]:
    """From cumulative hazards. None is 0, which would be certainty, and has no logarithm."""
    return np.exp(-np.minimum(hazards, _MOST_HAZARD))


def check_followed(times: NDArray[np.float64], end: float) -> None:
    if times.max() > end:
        raise HandfulError(
            f"Follow-up ended at {number_text(end)}, so survival at {number_text(times.max())} is "
            f"unknown. Give times up to {number_text(end)}, in the units of the training times."
        )


def as_times(times: Any) -> NDArray[np.float64]:
    try:
        numbers = np.atleast_1d(np.asarray(times, float))
    except (TypeError, ValueError):
        numbers = np.array([])
    if numbers.ndim > 1 or not numbers.size or not np.all(numbers >= 0):
        raise HandfulError("Give the times as a list of numbers, each 0 or more, such as [12, 60].")
    return numbers + 0.0


@dataclass(frozen=True)
class SurvivalRule(Rule):
    cutoffs: tuple[float, float]
    times: Sequence[float]
    hazards: Sequence[float]  # the baseline's, at each time
    notes: Sequence[str]

    def results(self, outputs: Sequence[Expr], arithmetic: Arithmetic) -> list[Result]:
        (risk,) = outputs
        low, middle, high = (Expr("text", value=name) for name in GROUPS)
        group = cases([(risk < self.cutoffs[0], low), (risk > self.cutoffs[1], high)], middle)
        names = [survival_column(time) for time in self.times]
        chances = [
            step(_survival(risk, hazard), name=name)
            for name, hazard in zip(names, self.hazards, strict=True)
        ]
        times = [int(time) if time % 1 == 0 and time < 1e15 else time for time in self.times]
        about = f"chance of no event by each time: {', '.join(map(number_text, times))}"
        return [
            Result("predict", "risk", ["risk"], [risk]),
            Result("risk_group", "risk group", ["risk_group"], [group], is_text=True),
            Result("survival", about, names, chances, keys=times),
        ]


def survival_column(time: float) -> str:
    return f"survival_{number_text(time)}"


def _survival(risk: Expr, hazard: float) -> Expr:
    if not hazard:
        return 0 * risk + 1  # not a bare 1, so that R gives one for each row
    limits = _LEAST_HAZARD, _MOST_HAZARD
    least, most = (round(math.log(limit) - math.log(hazard), 2) for limit in limits)
    chance = apply("exp", -hazard * apply("exp", risk))
    return cases([(risk < least, 1), (risk > most, 1e-304)], chance)
