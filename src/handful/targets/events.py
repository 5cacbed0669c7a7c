"""Which rows had the event, however people write that."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.wording import listed

# The words for what happened, in lower case. Labels, cells and columns' names all use these.
_DEATH_WORD = "dead|died|deaths?|deceased|expired"
EVENT_WORD = re.compile(
    f"{_DEATH_WORD}|events?|relapsed?|recur(red|rence)?|progress(ed|ion)|fail(ed|ure)|metastasis"
)
NO_EVENT_WORD = re.compile("alive|living|surviv(ed|ors?|ing)|cens(or|ored|oring)?|cnsr|remission")

_NEGATED = rf"(no[nt]?|never|without)[-_ ]?({EVENT_WORD.pattern})"
# These answer the column's name, and so may mean the opposite under "censored" or "event_free".
_YES = re.compile(r"1|true|t|yes|y")
_NO = re.compile(r"0|false|f|no|n")
_DOUBTFUL_NAME = re.compile(
    rf"{NO_EVENT_WORD.pattern}|{_NEGATED}|^(?!.*(event|status|death|dead)).*surviv"
    r"|free(.?(of|from)|(?!.*event|.*surviv.*status))"
)
# These say what happened. cBioPortal puts 1: or 0: before them. A death "of other causes" may or
# may not be the event, and so matches neither.
_DEATH = re.compile(rf"({_DEATH_WORD})(\W+(.+free\)?|with.+|of disease))?")
_EVENT = re.compile(rf"1 ?:.+|{_DEATH.pattern}|{EVENT_WORD.pattern}|recurred/progressed")
_NO_EVENT = re.compile(
    rf"0 ?:.+|({NO_EVENT_WORD.pattern}|surviv|lost).*|none|{_NEGATED}"
    rf"|(?!.*({_DEATH_WORD})).*free|death.?free"
)
_SHOWN = 6


def events_of(cells: Any, name: str, positive: Any, needs_events: bool) -> NDArray[np.bool_]:
    """Whether each row had the event. `positive` names the value, or the values, that mean it."""
    import pandas as pd  # slow to import, and predicting may not need it

    codes, distinct = pd.factorize(cells)
    if (unknown := np.flatnonzero(codes < 0)).size:
        raise HandfulError(
            f"Row {unknown[0] + 1} does not say if it had the event. Drop such rows."
        )
    values = [_plain(value) for value in distinct]
    if positive is None:
        meant = _plain_events(set(values), name)
    else:
        meant = _named_events(positive, set(values), name, needs_events)
    events = np.array([value in meant for value in values], dtype=bool)[codes]
    if needs_events and not events.any():
        raise HandfulError(
            f"No row had the event: {name!r} has only {_listed(set(values))}. There is nothing to "
            "learn without events, so check that this is the column of events."
        )
    return events


def competing(cells: Any, events: NDArray[np.bool_], name: str) -> str | None:
    """A warning, if the rows that count as censored may include some with another event."""
    censored = {_plain(value) for value in set(np.asarray(cells, object)[~events])}
    others = {value for value in censored if _means_event(value) is not False}
    if not others or (len(censored) == 1 and not says_what_happened(*others)):
        return None
    return (
        f"rows with {_listed(others)} in {name!r} count as censored. If that marks a competing "
        "event, the model's chances are as if it never came first, and overstate the risk."
    )


def names_false(positive: Any) -> bool:
    return any(_plain(value) in ("false", "0") for value in np.ravel(positive))


def noted(name: str, positive: Any) -> str:
    """How a model remembers what marks the event, for a column of this name."""
    return f"{name}={','.join(map(str, np.atleast_1d(positive)))}"


def recalled(reading: Mapping[str, str], name: str) -> str | None:
    """The `positive` that a model's `reading` has noted for a column of this name, if any."""
    note, start = reading.get("event", ""), f"{name}="
    return note[len(start) :] if note.casefold().startswith(start.casefold()) else None


def says_what_happened(value: Any) -> bool:
    """Whether it is a word such as dead or relapse, which marks a table of survival."""
    return bool(_EVENT.fullmatch(_plain(value)))


def may_be_state(value: Any) -> bool:
    """Whether a column of events may hold it: as a word, or as a code such as 2 or D."""
    return _means_event(value) is not None or len(_plain(value)) == 1


def _means_event(value: Any) -> bool | None:
    """What a value says by itself; None if that is unclear."""
    plain = _plain(value)
    if _NO.fullmatch(plain) or _NO_EVENT.fullmatch(plain):
        return False
    return True if _YES.fullmatch(plain) or _EVENT.fullmatch(plain) else None


def _plain_events(values: set[str], name: str) -> set[str]:
    events = {value for value in values if _means_event(value)}
    meanings = {
        "death" if _YES.fullmatch(value) or _DEATH.search(value) else value for value in events
    }
    is_reversed = _DOUBTFUL_NAME.search(name.lower())
    is_answer = any(_YES.fullmatch(value) or _NO.fullmatch(value) for value in values)
    if None in map(_means_event, values) or len(meanings) > 1 or (is_reversed and is_answer):
        several = " Put commas between several; in Python, give a list." if len(values) > 2 else ""
        raise HandfulError(
            f"{name!r} has {_listed(values)}, and it is unclear which means that the event "
            f"happened. Name it with --positive VALUE (in Python, positive=).{several} Every other "
            "row counts as censored: followed until its time, with no event."
        )
    return events


def _named_events(positive: Any, values: set[str], name: str, needs_events: bool) -> set[str]:
    if isinstance(positive, str) and _plain(positive) not in values:
        positive = positive.split(",")
    named = {_plain(value) for value in (positive if np.ndim(positive) else [positive])}
    # Rows that are only scored may lack one of several events, or be all censored.
    is_absent = named - values if needs_events else named.isdisjoint(values) and len(values) > 1
    if is_absent:
        raise HandfulError(
            f"--positive is {_listed(named - values)}, but {name!r} has {_listed(values)}. "
            "Name the one that means that the event happened."
        )
    return named


def _plain(value: Any) -> str:
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", str(value).strip().casefold())


def _listed(values: set[str]) -> str:
    return listed(sorted(values), _SHOWN)
