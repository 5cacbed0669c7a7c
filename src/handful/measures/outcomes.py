"""Outcomes that are not classes: a number for each row, or an event and its time."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.measures.events import events_of, names_false, noted, recalled

SURVIVAL = np.dtype([("event", np.bool_), ("time", np.float64)])  # as in scikit-survival
# The same type, marked so that events that were read by `positive=False` are not reversed again.
_REVERSED = np.dtype(SURVIVAL, metadata={"reversed": True})
DATES_AS_TIMES = (
    "holds dates, but a time is how long a row was followed. Subtract the date on which "
    "follow-up began, and give that number of days."
)

_TIME = re.compile(r"(?i)time|day|week|month|year|duration")
_FEW_STATES = 3


def numbers_of(y: Any, what: str = "outcome") -> NDArray[np.float64]:
    """One finite number for each row. scikit-learn's checks look for these errors' words."""
    import pandas as pd  # slow to import, and predicting may not need it

    values = np.asarray(_given(y))
    if values.shape[1:] == (1,):
        values = values[:, 0]
    if values.dtype.names:
        raise HandfulError("y has events and times, not one number a row. Use FormulaSurvival.")
    if values.ndim != 1:
        raise HandfulError(
            f"y should be a 1d array, not {values.shape}. Give one {what} a row or, for events and "
            "their times, use FormulaSurvival."
        )
    kind = pd.api.types.infer_dtype(values)
    if kind == "complex":
        raise HandfulError(f"Complex data not supported: give a real number as each {what}.")
    if kind.startswith("date"):
        raise HandfulError(f"The {what} {DATES_AS_TIMES}")
    if kind.startswith("timedelta"):
        raise HandfulError(f"The {what} is a duration. Give it as a number, as with .dt.days.")
    try:
        numbers = np.where(pd.isna(values), np.nan, values) if values.dtype == object else values
        numbers = numbers.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise HandfulError(f"Unknown label type: each {what} must be a number ({error}).") from None
    if (unknown := np.flatnonzero(~np.isfinite(numbers))).size:
        raise HandfulError(f"Row {unknown[0] + 1} has no {what} (NaN or infinity). Drop such rows.")
    return numbers


def survival_of(
    y: Any, positive: Any = None, *, needs_events: bool = True, reading: Any = ()
) -> NDArray[np.void]:
    """As `SURVIVAL`, from a structured array or a frame of (event, time) or (time, event).

    `positive` is the value, or a list of the values, that means the event; a model's `reading`
    may remember it. Rows that are only scored, such as one fold's, need no event among them.
    """
    events, times = _events_and_times(_given(y))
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
    return {"event": noted(str(_events_and_times(_given(y))[0].name), positive)}


def _is_read(y: Any, positive: Any) -> bool:
    """Whether true in the first field is the event, whatever its name, as in scikit-survival."""
    if not (isinstance(y, np.ndarray) and y.dtype.names and y.dtype[0].kind == "b"):
        return False
    return positive is None or _is_marked(y) or (y.dtype == SURVIVAL and not names_false(positive))


def _is_marked(y: Any) -> bool:
    return isinstance(y, np.ndarray) and y.dtype.metadata == _REVERSED.metadata


def survival_names(y: Any) -> tuple[str, ...]:
    """What a frame or a structured array calls the time and the event, if it has its own names."""
    names = tuple(it.name for it in reversed(_events_and_times(y)))
    return names if all(isinstance(it, str) for it in names) and names != ("time", "event") else ()


def _events_and_times(y: Any) -> list[Any]:
    import pandas as pd

    frame = pd.DataFrame(y if hasattr(y, "iloc") else _as_array(y))
    if frame.shape[1] != 2:
        raise HandfulError(
            f"y has shape {frame.shape}, but survival needs two columns: whether each row had the "
            "event, and its time. Give them as in table[['event', 'time']]."
        )
    return sorted((column for _, column in frame.items()), key=_likeness_to_time)


def strata_of(outcomes: NDArray[Any]) -> tuple[NDArray[np.str_], NDArray[np.int32]]:
    """A few bands of like rows, and each row's band. Folds and samples treat them as classes."""
    if outcomes.dtype == SURVIVAL:
        events, times = outcomes["event"], outcomes["time"]
        names = ["censored", "early event", "late event"]
        bands = events * (1 + (times > np.median(times[events] if events.any() else times)))
    else:
        names = ["low", "middle", "high"]
        low, high = np.quantile(outcomes, [1 / 3, 2 / 3])
        bands = (outcomes >= low) * 1 + (outcomes > high)
    present, codes = np.unique(bands, return_inverse=True)
    return np.array(names)[present], codes.astype(np.int32)


def _given(y: Any) -> Any:
    if y is None:
        raise HandfulError("Fitting requires y to be passed, but the target y is None.")
    return y


def _as_array(y: Any) -> Any:
    """A list keeps each cell's own type, and another library's frame its column names."""
    if hasattr(y, "columns"):
        return {name: np.asarray(y[name]) for name in y.columns}
    return y if isinstance(y, np.ndarray | dict | list) else np.atleast_1d(np.asarray(y))


def _likeness_to_time(column: Any) -> tuple[bool, bool, bool]:
    """A time is not true or false, has many values, or is named so. In a tie, it is the second."""
    is_varied = column.nunique() > _FEW_STATES
    return column.dtype.kind != "b", is_varied, bool(_TIME.search(str(column.name)))
