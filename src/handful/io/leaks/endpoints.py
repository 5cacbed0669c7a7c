"""Columns that are known only once the outcome is, and so would give it away.

A column that is known at the start may foretell the event ever so well, but not who will be
censored, or when. That is what tells a leak from a strong predictor. Each `_by_` test gives its
verdict on one column: LATER, unclear, or nothing.
"""

import re
from collections.abc import Collection, Iterator
from itertools import permutations
from math import lgamma, log

import numpy as np
from scipy import sparse

from handful.errors import HandfulError
from handful.io import identifiers
from handful.io.dataset import Dataset
from handful.io.identifiers import PUBLISHED, hints_at_endpoint, names_half, says_no_more, words
from handful.io.leaks import copies, evidence
from handful.io.leaks.evidence import CHANCE, MANY_VALUES, Array, keeps_order, shortlist, z_needed
from handful.io.raw import Raw, dropping
from handful.targets.events import events_of, may_be_state, says_what_happened
from handful.targets.times import cumulative_hazard
from handful.wording import listed

COPY, LABEL_COPY = "a copy of the outcome", "a copy of the label"
LATER = "known only after follow-up, like the outcome"
OTHER_HALF = "known only after follow-up. For survival, give --time COL --event COL, not --target"
_UNCLEAR = "unclear"

_CLOCK = re.compile(r"(?<![A-Za-z])(?i:age|year|date)|(?<=[a-z])(Age|Year|Date)")
_CLOSING = {"last", "end", "exit", "stop", "final"}
_MOST_CLOCKS = 30
_MOST_ROWS = 1_000  # of the events, and of the censored
_FEW_STATES = 3
_Z_IF_NAMED = 2.0
_TRACKS, _MAY_TRACK = 0.75, 0.67  # concordance with both the events' and the censored times
_DECIDES, _MAY_DECIDE = 10, 3  # a level's ratio of hazards
_STRAYS = 0.02  # an impurity that typing errors could explain
_NEAR = 0.8  # of a row's time
_ROUNDING = 0.25  # of the spread of follow-up, which ages in whole years may be off by
_SHARE_EQUAL = 0.25  # of rows, in which another endpoint has the same time: the last visit's


def published(raw: Raw, data: Dataset) -> Iterator[tuple[int, str]]:
    """The endpoints that a standard defines, if the outcome is survival or half of it."""
    if data.outcome != "survival" and not _is_half(data):
        return
    names = {at: " ".join(words(name)) for at, name in _names(raw).items()}
    stems = {name.removesuffix(" months") for name in names.values() if name.endswith(" months")}
    stems &= {name.removesuffix(" status") for name in names.values() if name.endswith(" status")}
    pairs = {f"{stem} {half}" for stem in stems for half in ("months", "status")}  # cBioPortal's
    has_genes = raw.is_measured or len(names) > raw.matrix.shape[0]
    for at, name in names.items():
        is_paired = name in pairs and raw.name(at).isupper()
        if is_paired or (PUBLISHED.fullmatch(name) and not (has_genes and name == "efs")):
            yield at, LATER if data.outcome == "survival" else OTHER_HALF


def giveaways(raw: Raw, data: Dataset, roles: Collection[str | None]) -> dict[int, str]:
    """Why each column that the cells show to hold the outcome is left out, by position."""
    if data.y is None:
        return {}
    halves = dict.fromkeys(_other_half(raw, data) if _is_half(data) else (), OTHER_HALF)
    match data.outcome:
        case "classes":
            return halves | dict.fromkeys(copies.label_copies(raw, data.y), LABEL_COPY)
        case "number":
            of_number = copies.number_copies(raw, data.y, data.target or "")
            return halves | dict.fromkeys(of_number, COPY)
        case "survival":
            of_events = copies.label_copies(raw, data.y["event"])
            return _later(raw, data.y, roles) | dict.fromkeys(of_events, COPY)
    raise ValueError(f"There are no tests of leakage for the outcome {data.outcome!r}.")


def ask_if_unclear(left_out: dict[str, str]) -> None:
    if names := [name for name, why in left_out.items() if why == _UNCLEAR]:
        raise HandfulError(
            f"It is unclear whether {listed(names, len(names))} would be known when follow-up "
            "starts: the cells tell much about how it ended. For what was recorded later, add "
            f"{dropping(names)}. For what is known at the start, give --keep in place of --drop."
        )


def _names(raw: Raw) -> dict[int, str]:
    """In a bag of words, "time" is a word."""
    return {} if sparse.issparse(raw.matrix) else dict(enumerate(raw.names or ()))


def _is_half(data: Dataset) -> bool:
    """Whether the target is an event without its time, or a time without its event."""
    if data.y is None or data.outcome == "survival":
        return False
    name = data.target or ""
    is_named = bool(PUBLISHED.fullmatch(" ".join(words(name)))) or names_half(name)
    if data.outcome == "number":
        return is_named
    labels = np.unique(data.y).tolist()
    is_event = (is_named or hints_at_endpoint(name)) and any(map(may_be_state, labels))
    return len(labels) <= _FEW_STATES and (is_event or any(map(says_what_happened, labels)))


def _other_half(raw: Raw, data: Dataset) -> Iterator[int]:
    """The event beside a time; or beside an event, its time and what spells it out."""
    assert data.y is not None
    named = [at for at, name in _names(raw).items() if names_half(name)]
    flags = [at for at in named if len(np.unique(raw.stored(at))) <= _FEW_STATES]
    if data.outcome == "number":
        yield from named if flags else ()
        return
    try:
        events, is_plain = events_of(data.y, data.target or "", None, False), True
    except HandfulError:
        events, is_plain = data.y == data.y[0], False
    for at in set(named) - set(flags) - raw.lookups.keys():
        z = evidence.rank_z(raw.stored(at), events)
        shorter = -z if is_plain else abs(z)  # an event cuts follow-up short
        bar = _Z_IF_NAMED if words(raw.name(at)) == ["duration"] else -_Z_IF_NAMED
        if shorter > bar or hints_at_endpoint(raw.name(at)):
            yield from [at, *flags]
    if hints_at_endpoint(data.target or "") or any(map(says_what_happened, set(data.y))):
        yield from (at for at in raw.lookups if _impurity(raw.stored(at), events) <= _STRAYS)


def _later(raw: Raw, y: Array, roles: Collection[str | None]) -> dict[int, str]:
    """Beside survival, the columns that only follow-up shows, or may."""
    found = dict.fromkeys(_last_dates(raw, y["time"]), LATER)
    suspects = shortlist(raw, y["time"]) | shortlist(raw, y["event"]) | {*raw.lookups}
    suspects |= {at for at, name in _names(raw).items() if hints_at_endpoint(name)}
    sample = np.sort(evidence.from_both_sides(y["event"], _MOST_ROWS))
    part, y = raw.with_rows(sample), y[sample]
    columns = {at: part.stored(at) for at in sorted(suspects) if raw.name(at) not in roles}
    hazards = [cumulative_hazard(y["time"], ended) for ended in (y["event"], ~y["event"])]
    n_columns, other_times = raw.matrix.shape[1], []
    for at, x in columns.items():
        name, is_number = raw.name(at), at not in raw.lookups
        if is_number and _is_other_time(x, y["time"], name):
            found[at] = COPY if keeps_order(x, y["time"]) else LATER
            other_times.append(x)
            continue
        verdicts = {_by_order(x[y["event"]], y["time"][y["event"]], n_columns)}
        if is_number and len(np.unique(x)) > _FEW_STATES:
            verdicts.add(_by_tracking(x, y, name, n_columns))
            verdicts.add(_by_level(np.isnan(x) | (x == 0), y, hazards, "", n_columns))
        else:
            verdicts.add(_by_level(x, y, hazards, name, n_columns))
        if LATER in verdicts:
            found[at] = LATER
        elif _UNCLEAR in verdicts:
            found.setdefault(at, _UNCLEAR)
    for at, x in columns.items():
        if any(_is_flag_of(x, other < y["time"], len(columns)) for other in other_times):
            found[at] = LATER
    return found


def _is_other_time(x: Array, times: Array, name: str) -> bool:
    """It often equals the time. Or it never passes it, as a transplant's cannot, by no luck."""
    shared = times[x == times]
    if len(shared) >= _SHARE_EQUAL * np.isfinite(x).sum() and len(np.unique(shared)) > MANY_VALUES:
        return True
    by_chance = np.searchsorted(np.sort(times), x[~np.isnan(x)]).sum() / len(x)
    # A strong predictor may lie below every time too, but would not crowd against them.
    crowds = len(np.unique(x[x > _NEAR * times])) > MANY_VALUES
    is_named = bool(identifiers.TIMED.search(name))
    return by_chance > MANY_VALUES and not (x > times).any() and (crowds or is_named)


def _by_order(x: Array, times: Array, n_columns: int) -> str:
    """A predictor may put a few events in just their order. "Dead within a year" puts them all."""
    x, times = x[np.isfinite(x)], times[np.isfinite(x)]
    ties = sum(lgamma(count + 1) for count in np.unique(x, return_counts=True)[1])
    log_chance = ties - lgamma(len(x) + 1) + log(n_columns)
    if log_chance > log(CHANCE**2) or len(set(times)) <= MANY_VALUES or not keeps_order(x, times):
        return ""
    return LATER if log_chance < log(CHANCE**4) else _UNCLEAR


def _by_tracking(x: Array, y: Array, name: str, n_columns: int) -> str:
    """A running total grows with the follow-up of censored rows, as with that of the others."""
    x, y = x[np.isfinite(x)], y[np.isfinite(x)]
    leads = []  # for each row, by what share the rows that outlast it are higher rather than lower
    for ended in (y["event"], ~y["event"]):
        outlasts = y["time"] > y["time"][ended, None]
        signs = (outlasts & (x > x[ended, None])).sum(1) - (outlasts & (x < x[ended, None])).sum(1)
        counts = outlasts.sum(axis=1)
        if np.count_nonzero(counts) < MANY_VALUES:
            return ""
        leads.append((signs.sum() / counts.sum(), signs.sum() / np.sqrt(counts @ counts / 3)))
    (of_events, _), (of_censored, z) = leads
    concordance = 0.5 + min(abs(of_events), abs(of_censored)) / 2
    is_named = hints_at_endpoint(name) or says_no_more(name)
    if of_events * of_censored <= 0 or abs(z) < (z_needed(1 if is_named else n_columns)):
        return ""
    if concordance >= _TRACKS or (is_named and z > 0):
        return LATER
    return _UNCLEAR if concordance >= _MAY_TRACK and z > 0 else ""


def _by_level(x: Array, y: Array, hazards: list[Array], name: str, n_columns: int) -> str:
    """A level that is set by the event has many events, and is spared from censoring too."""
    if (impurity := _impurity(x, y["event"])) == 0:
        return LATER
    levels = np.unique(x, return_inverse=True)[1]
    if not levels.any() or y["event"].all():
        return ""
    _, event_z, event_ratio = _log_rank(levels, y["event"], hazards[0])
    censored, censored_z, censored_ratio = _log_rank(levels, ~y["event"], hazards[1])
    bar = z_needed(n_columns * len(censored))
    is_spared = (censored_z < -bar) & (censored_ratio < 1 / 2) & (event_z > 0)
    # Where one level holds the censored rows, the rest may be many small ones.
    is_haven = (censored_z > bar) & (censored_ratio > 2) & (2 * censored > censored.sum())
    ratio = max(event_ratio[is_spared].max(initial=0), 1 / event_ratio[is_haven].min(initial=1))
    if ratio >= _DECIDES or (is_spared & (censored == 0)).any():
        return LATER
    if hints_at_endpoint(name) and abs(event_z).max() > _Z_IF_NAMED:
        is_plain = says_no_more(name) or censored_z[event_z.argmax()] < -_Z_IF_NAMED
        return LATER if is_plain else _UNCLEAR
    return _UNCLEAR if ratio >= _MAY_DECIDE or impurity <= _STRAYS else ""


def _log_rank(levels: Array, ended: Array, hazard: Array) -> tuple[Array, Array, Array]:
    """For each level against the rest: its ends, their excess as a z, and the ratio of hazards."""
    seen, expected, total = np.bincount(levels, ended), np.bincount(levels, hazard), ended.sum()
    z = (seen - expected) / np.sqrt(np.maximum(expected * (1 - expected / total), 1))
    ratio = (seen + 0.5) / (expected + 0.5) * (total - expected + 0.5) / (total - seen + 0.5)
    return seen, z, ratio


def _impurity(x: Array, events: Array) -> float:
    """0 if each level is all events or all censored, as with a cause of death. 1 says nothing."""
    _, levels, counts = np.unique(x, return_inverse=True, return_counts=True)
    seen, rarer = np.bincount(levels, events), min(events.sum(), (~events).sum())
    if rarer < MANY_VALUES or len(counts) > len(x) / MANY_VALUES:
        return 1.0
    return float(np.minimum(seen, counts - seen).sum() / rarer)


def _is_flag_of(x: Array, is_earlier: Array, n_columns: int) -> bool:
    """Another endpoint that ends before follow-up does was reached, so its flag is always set."""
    known, earlier = x[~np.isnan(x)], x[is_earlier & ~np.isnan(x)]
    if len(np.unique(earlier)) != 1 or len(np.unique(x)) > _FEW_STATES:
        return False
    return bool(np.mean(known == earlier[0]) ** len(earlier) * n_columns < CHANCE)


def _last_dates(raw: Raw, times: Array) -> Iterator[int]:
    """The date or the age at the end of follow-up: by name, or as another plus the time."""
    clocks = {}
    for at, name in enumerate(raw.names or ()):
        if evidence.is_date(raw, at):
            clocks[at] = evidence.clock_readings(raw, at)
            if _CLOSING.intersection(words(name)) or hints_at_endpoint(name):
                yield at
        elif at not in raw.lookups and len(clocks) < _MOST_CLOCKS and _CLOCK.search(name):
            clocks[at] = raw.stored(at)
    for start, end in permutations(list(clocks)[:_MOST_CLOCKS], 2):
        spans = clocks[end] - clocks[start]
        is_known = np.isfinite(spans) & (times > 0)
        spans, own = spans[is_known], times[is_known]
        if len(spans) > MANY_VALUES and (unit := np.median(spans / own)) > 0:
            misfit, spread = (np.median(abs(spans - fit)) for fit in (unit * own, np.median(spans)))
            if misfit < _ROUNDING * spread:
                yield end
