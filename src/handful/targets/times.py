"""The time to an event as an outcome."""

import re
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handful.arrays import Floats, Ints
from handful.errors import HandfulError
from handful.targets.base import Strata, Target, check_length, require_y, told_apart
from handful.targets.events import competing, events_of, names_false, noted, recalled
from handful.targets.numbers import numbers_of
from handful.wording import counted

SURVIVAL = np.dtype([("event", np.bool_), ("time", np.float64)])  # as in scikit-survival
# The same type, marked so that events that were read by `positive=False` are not reversed again.
_REVERSED = np.dtype(SURVIVAL, metadata={"reversed": True})

_TIME = re.compile(r"(?i)time|day|week|month|year|duration")
_FEW_STATES = 3
_WIDEST_RISK = 100.0  # so that no rate vanishes


class Times(Target):
    too_little = "no event that another row outlived"
    enough = "more {} with an event"

    def __init__(self, positive: Any = None) -> None:
        self._positive = positive  # what marks an event

    def check(self, y: Any, n_rows: int) -> NDArray[Any]:
        outcomes = survival_of(y, self._positive)
        check_length("y", outcomes, n_rows)
        return outcomes

    def check_enough(self, y: NDArray[Any]) -> None:
        if not y["event"].any():
            raise HandfulError("Every row with an event has a weight of 0. Give some a weight.")
        super().check_enough(y)

    def stratify(self, y: NDArray[Any]) -> Strata:
        events, times = y["event"], y["time"]
        is_late = times > np.median(times[events] if events.any() else times)
        bands = np.where(events, 1 + is_late, 0)
        return Strata.of_bands(["censored", "early event", "late event"], bands)

    def vary(self, y: NDArray[Any]) -> bool:
        events, times = y["event"], y["time"]
        first = times[events].min(initial=np.inf)
        return bool(np.any(np.where(events, times > first, times >= first)))

    def quantities(self, y: NDArray[Any]) -> dict[str, NDArray[Any]]:
        return {"follow-up time": y["time"], "event": y["event"]}

    def residuals(self, y: NDArray[Any]) -> Floats:
        """The log-rank test's: each row's event, less the hazard that it lived through."""
        return (y["event"] - cumulative_hazard(y["time"], y["event"]))[None]

    def derivatives(
        self, y: NDArray[Any], weights: Floats, scores: Floats, features: Floats, outputs: Ints
    ) -> tuple[Floats, Floats]:
        """Of Cox's partial likelihood."""
        sets, events = RiskSets(y), y["event"]
        rates = weights * np.exp((scores[0] - scores.max()).clip(-_WIDEST_RISK))
        totals, deaths = sets.at_risk(rates), sets.tied_mean(weights[events])
        means = np.array([sets.at_risk(rates * feature) for feature in features]) / totals
        expected = rates * sets.exposed(deaths / totals)
        pulls = rates * [sets.exposed(mean * deaths / totals) for mean in means]
        pulls -= expected * features
        pulls[:, events] += weights[events] * (features[:, events] - [*map(sets.tied_mean, means)])
        return pulls, features * expected @ features.T - means * deaths @ means.T

    def describe(self, y: NDArray[Any], column: str | None) -> str:
        low, high = told_apart(y["time"].min(), y["time"].max())
        return (
            f"Survival: {self.in_brief(y)}, and {counted(int((~y['event']).sum()), 'row')} "
            f"censored, over times of {low} to {high} in {column!r}."
        )

    def in_brief(self, y: NDArray[Any]) -> str:
        return counted(int(y["event"].sum()), "event")


class RiskSets:
    """Sums by Efron's rule for ties: before each tied event, a share of all the tied has gone."""

    def __init__(self, y: NDArray[Any]) -> None:
        self._events, self._places = y["event"], np.unique(y["time"], return_inverse=True)[1]
        self._own, self._ties = self._places[self._events], np.bincount(self._places, self._events)
        ranks = self._own.argsort(kind="stable").argsort()
        self._gone = (ranks - (self._ties.cumsum() - self._ties)[self._own]) / self._ties[self._own]

    def at_risk(self, values: Floats) -> Floats:
        """For each event, the sum over the rows that could have had it."""
        tied = np.bincount(self._places, values * self._events)
        return _at_risk(self._places, values)[self._own] - self._gone * tied[self._own]

    def exposed(self, values: Floats) -> Floats:
        """For each row, the sum over the events that it could have had."""
        every, missed = (
            np.bincount(self._own, each, len(self._ties)) for each in (values, self._gone * values)
        )
        return every.cumsum()[self._places] - self._events * missed[self._places]

    def tied_mean(self, values: Floats) -> Floats:
        """For each event, the mean over the events at its time."""
        return np.bincount(self._own, values)[self._own] / self._ties[self._own]


def cumulative_hazard(times: Floats, ended: NDArray[np.bool_]) -> Floats:
    """Nelson and Aalen's, at each row's time: how many such ends the row could expect."""
    places = np.unique(times, return_inverse=True)[1]
    return np.cumsum(np.bincount(places, ended) / _at_risk(places, np.ones(len(times))))[places]


def _at_risk(places: Ints, values: Floats) -> NDArray[Any]:
    """At each time, the total of the rows that are still followed."""
    return np.cumsum(np.bincount(places, values)[::-1])[::-1]


def survival_of(
    y: Any, positive: Any = None, *, needs_events: bool = True, reading: Any = ()
) -> NDArray[np.void]:
    """As `SURVIVAL`, from a structured array or a frame of (event, time) or (time, event).

    `positive` is the value, or a list of the values, that means the event; a model's `reading`
    may remember it. Rows that are only scored, such as one fold's, need no event among them.
    """
    events, times = _events_and_times(require_y(y))
    name = str(events.name)
    if positive is None:
        positive = recalled(dict(reading), name)
    if _is_read(y, positive):
        name, positive = "event", None
    numbers = numbers_of(times, "time")
    if (negative := np.flatnonzero(numbers < 0)).size:
        raise HandfulError(
            f"Row {negative[0] + 1} has the time {numbers[negative[0]]:g}, but a time is "
            "how long a row was followed: 0 or more. Correct such rows, or drop them."
        )
    is_reversed = _is_marked(y) or names_false(positive)
    return survival_array(events_of(events, name, positive, needs_events), numbers, is_reversed)


def survival_array(events: Any, times: Any, is_reversed: bool) -> NDArray[np.void]:
    """`is_reversed` says that the events were written as false or 0."""
    outcomes = np.empty(len(times), _REVERSED if is_reversed else SURVIVAL)
    outcomes["event"], outcomes["time"] = events, times
    return outcomes


def event_reading(y: Any, positive: Any) -> dict[str, str]:
    """What a model is to remember of how these events were read."""
    if positive is None or _is_read(y, positive):
        return {}
    return {"event": noted(str(_events_and_times(require_y(y))[0].name), positive)}


def warn_of_competing(y: Any, positive: Any) -> None:
    if positive is None or _is_read(y, positive):  # several sorts of event are refused unless named
        return
    cells = _events_and_times(require_y(y))[0]
    if doubt := competing(cells, survival_of(y, positive)["event"], str(cells.name)):
        warnings.warn(f"The {doubt}", stacklevel=2)


def _is_read(y: Any, positive: Any) -> bool:
    """Whether true in the first field is the event, whatever its name, as in scikit-survival."""
    if not (isinstance(y, np.ndarray) and y.dtype.names and y.dtype[0].kind == "b"):
        return False
    return positive is None or _is_marked(y) or (y.dtype == SURVIVAL and not names_false(positive))


def _is_marked(y: Any) -> bool:
    return isinstance(y, np.ndarray) and y.dtype.metadata == _REVERSED.metadata


def survival_names(y: Any) -> tuple[str, ...]:
    """What a frame or a structured array calls the time and the event, if it has its own names."""
    names = tuple(column.name for column in reversed(_events_and_times(y)))
    are_text = all(isinstance(name, str) for name in names)
    return names if are_text and names != ("time", "event") else ()


def _events_and_times(y: Any) -> list[Any]:
    import pandas as pd

    frame = pd.DataFrame(y if hasattr(y, "iloc") else _as_array(y))
    if frame.shape[1] != 2:
        raise HandfulError(
            f"y has shape {frame.shape}, but survival needs two columns: whether each row had the "
            "event, and its time. Give them as in table[['event', 'time']]."
        )
    return sorted((column for _, column in frame.items()), key=_likeness_to_time)


def _as_array(y: Any) -> Any:
    """A list keeps each cell's own type, and another library's frame its column names."""
    if hasattr(y, "columns"):
        return {name: np.asarray(y[name]) for name in y.columns}
    return y if isinstance(y, np.ndarray | dict | list) else np.atleast_1d(np.asarray(y))


def _likeness_to_time(column: Any) -> tuple[bool, bool, bool]:
    """A time is not true or false, has many values, or is named so. In a tie, it is the second."""
    is_varied = column.nunique() > _FEW_STATES
    return column.dtype.kind != "b", is_varied, bool(_TIME.search(str(column.name)))
