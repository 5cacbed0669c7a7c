"""Rows that are not independent: a subject's repeats or intervals, and series in time."""

import re
import shlex
from collections.abc import Collection
from dataclasses import replace

import numpy as np
from scipy import sparse

from handful.errors import HandfulError
from handful.io import identifiers
from handful.io.dataset import Dataset
from handful.io.exclusions import MANY_VALUES, ROW_NUMBER, is_crowded
from handful.io.leaks.evidence import (
    Array,
    keeps_order,
    rank_correlation,
    rank_z,
    ranks,
    spread_out,
    words,
    z_needed,
)
from handful.io.raw import Raw, coded
from handful.io.text.spelling import number
from handful.schema.cells import as_days
from handful.schema.table import decoded
from handful.wording import listed

_MOST_COLUMNS = 1_000  # a wider table is of samples, each with measurements of its own

_CLOCK = re.compile(r"t|time(stamp)?|date|year|yr|quarter|month|week|day|hour|period|step")
# One for each fold, so that few hidden rows have a neighbour in training.
_BLOCKS = [f"block {number}" for number in range(1, 6)]
_LEAST_TIMES = 20
_COLUMNS_SAMPLED = 50
_Z_OF_STEPS = 2.0
_DEPENDS = 0.3  # the correlation of one time with the next
_WANDERS = 0.8  # the same, where nothing but the cells says that the rows are in order of time

_EDGE = 30  # columns at each end of a wide table, which is where it has its IDs
_MOST_ROWS = 5_000
_ROWS_FOR_A_CODE = 10  # on average. Text with more is rather a category
_FIXED = 0.05  # the share of a code's rows whose outcome may differ from the last one's
_ALIKE = 0.8  # squared distance within a code, as a share of that to the next code
_SMOOTH = 0.7  # the share of what a measurement says that its trend says too


def refuse_intervals(raw: Raw, data: Dataset, rows: Array) -> None:
    """Start-stop rows, of which each begins at the time when the last one ended."""
    if data.y is None or data.outcome != "survival" or sparse.issparse(raw.matrix):
        return
    order = np.arange(len(rows))
    if data.groups is not None:
        order = np.lexsort((data.y["time"], coded(data.groups)[0]))
    stops = data.y["time"][order]
    for at in np.flatnonzero(
        (raw.matrix[rows[order[:50]]] < stops[:50, None]).all(axis=0)
    ).tolist():
        starts = raw.stored(at)[rows[order]]
        goes_on = (starts[1:] == stops[:-1]) & (starts[1:] > 0)
        could = (starts[1:] > 0) & (stops[1:] > stops[:-1])
        is_chained = goes_on.sum() > max(MANY_VALUES, could.sum() / 2)
        if is_chained and at not in raw.lookups and (starts < stops).all():
            raise HandfulError(
                f"These are start-stop rows: {raw.name(at)!r} is the {data.time!r} of the row "
                "before. Handful takes each row for a whole follow-up. Give one row for each "
                "patient, with the last time and event, and the inputs as they were at the start."
            )


def counted_once(
    raw: Raw, data: Dataset, rows: Array, kept: Collection[str]
) -> tuple[Dataset, Array]:
    """With one row for each patient, where the rest only repeat it. `raw` has just the inputs."""
    if data.y is None or data.outcome != "survival" or data.groups is None:
        return data, rows
    _, firsts, patients = np.unique(coded(data.groups)[0], return_index=True, return_inverse=True)
    first, width = firsts[patients], raw.matrix.shape[1]
    if len(firsts) == len(rows) or width > _MOST_COLUMNS or (data.y != data.y[first]).any():
        return data, rows
    columns = {raw.name(at): raw.stored(at)[rows] for at in range(width)}
    varied = [
        name for name, x in columns.items() if not np.array_equal(x, x[first], equal_nan=True)
    ]
    if len(varied) > width / 2 or (varied and set(varied) <= set(kept)):
        return data, rows
    if varied:
        raise HandfulError(
            f"{len(rows):,} rows repeat the outcomes of {len(firsts):,} in {data.group_name!r}, "
            f"and differ only in {listed(varied)}. Those with more rows would count for more. To "
            f"count each once, add {' '.join(f'--drop {shlex.quote(name)}' for name in varied)}. "
            "To count every row, give --keep in place of --drop."
        )
    firsts.sort()
    note = f"Each {data.group_name!r} counts once. Repeats skipped: {len(rows) - len(firsts):,}."
    by_row = {name: getattr(data, name) for name in ("y", "subjects", "ids")}
    once = {name: cells[firsts] for name, cells in by_row.items() if cells is not None}
    return replace(data, **once, groups=None, notes=[*data.notes, note]), rows[firsts]


def is_clock(name: str) -> bool:
    return bool(_CLOCK.fullmatch((words(name) or [""])[-1]))


def with_blocks(raw: Raw, data: Dataset, rows: Array, inputs: list[int]) -> Dataset:
    """Survival is left alone, as late entry shortens follow-up whatever the outcome."""
    if data.y is None or data.outcome == "survival" or sparse.issparse(raw.matrix):
        return data
    _, y, counts = np.unique(data.y, return_inverse=True, return_counts=True)
    series = y == counts.argmax() if data.outcome == "classes" else y
    sample = [at for at in spread_out(np.array(inputs), _COLUMNS_SAMPLED) if at not in raw.lookups]
    for at, name in enumerate(() if raw.is_measured else raw.names or ()):
        is_date = at in raw.lookups and raw.lookups[at].dtype.kind == "M"
        if not is_date and (at in raw.lookups or name == data.target or not is_clock(name)):
            continue
        times = raw.stored(at)[rows]
        times = as_days(decoded(times, raw.lookups[at]), name) if is_date else times
        if _autocorrelation(series, times) < _DEPENDS or _is_sorted(y, times, data):
            continue
        # A curve over a number of days may be the very law that is sought.
        others = (raw.stored(other)[rows] for other in sample if other != at)
        if is_date or any(_autocorrelation(x, times) >= _DEPENDS for x in others):
            return _blocked(data, times, repr(name))
    if data.outcome == "number" and _wanders(y) and not _is_sorted(y, rows, data):
        n_wandering = sum(_wanders(raw.stored(at)[rows]) for at in sample)
        if n_wandering > max(1, len(sample) / 2):
            return _blocked(data, rows, "the file")
    return data


def _wanders(x: Array) -> bool:
    """In small steps from row to row. A setting of an experiment stays put for many rows."""
    moves = 2 * np.count_nonzero(x[1:] != x[:-1]) > len(x)
    return bool(moves) and _autocorrelation(x, np.arange(len(x))) >= _WANDERS


def _autocorrelation(values: Array, times: Array) -> float:
    """Of ranks at one time with those at the next, about any steady trend; 0 if it may be luck."""
    _, steps, counts = np.unique(times, return_inverse=True, return_counts=True)
    if len(counts) < _LEAST_TIMES or not np.ptp(values := ranks(values)):
        return 0.0
    errors = values - np.polyval(np.polyfit(steps, values, 1), steps)
    means = np.bincount(steps, errors) / counts
    shared = means[1:] @ means[:-1]
    if errors.var() < 1e-9 or shared * np.sqrt(len(means)) <= z_needed(1) * (means @ means):
        return 0.0
    return float(shared / len(means) / errors.var())


def _is_sorted(y: Array, times: Array, data: Dataset) -> bool:
    """Whether the rows are merely in the order of their outcomes, perhaps in a few batches."""
    steps = np.diff(y[np.argsort(times, kind="stable")])
    if data.outcome == "classes":
        return bool(np.count_nonzero(steps) <= y.max())
    return bool(min(np.sum(steps > 0), np.sum(steps < 0)) <= 0.05 * np.count_nonzero(steps))


def _blocked(data: Dataset, times: Array, by: str) -> Dataset:
    blocks = (ranks(times) * len(_BLOCKS) // len(times)).astype(int)
    return replace(data, groups=np.array(_BLOCKS, dtype=object)[blocks], blocked_by=by)


def only_drifts(outcomes: Array, predicted: Array, groups: Array) -> bool:
    """Granger and Newbold's spurious regression, in blocks of time.

    Two series that happen to drift the same way score well even on a hidden block. But then the
    errors wander too, and the steps of one series say nothing of the other's.
    """
    if not set(groups) <= set(_BLOCKS):
        return False
    is_inside = groups[1:] == groups[:-1]
    z = rank_z(np.diff(outcomes)[is_inside], np.diff(predicted)[is_inside])
    errors = outcomes - predicted
    for block in set(groups):
        errors[groups == block] -= errors[groups == block].mean()
    return z < _Z_OF_STEPS and _autocorrelation(errors, np.arange(len(errors))) > 1 / 2


def patient_code(raw: Raw, data: Dataset, rows: Array, skipped: Collection[object]) -> str | None:
    """A column of repeated codes, within which the outcome is fixed and the rows are alike."""
    if data.y is None:
        return None
    width, outcomes = raw.matrix.shape[1], np.unique(data.y, return_inverse=True)[1]
    edges = [at for at in range(width) if min(at, width - 1 - at) < _EDGE]
    is_table = not (raw.is_measured or sparse.issparse(raw.matrix))
    columns = {name: coded(cells) for name, cells in raw.extras.items()} | {
        raw.name(at): (raw.stored(at), raw.lookups.get(at))
        for at in sorted({*raw.lookups, *(edges if is_table else ())})
    }
    found = {}
    for name, (cells, lookup) in columns.items():
        x = cells[rows]
        if (
            name in skipped
            or np.any(x > np.floor(x))
            or (lookup is not None and lookup.dtype != object)
        ):
            continue
        order = np.argsort(x)[: min(np.isfinite(x).sum(), _MOST_ROWS)]
        is_same = np.diff(x[order]) == 0
        n_codes, changes = np.sum(~is_same) + 1, np.diff(outcomes[order]) != 0
        if min(n_codes, is_same.sum()) <= MANY_VALUES or changes[is_same].mean() > _FIXED:
            continue
        # Where nearly all rows have one outcome, any column would seem to fix it.
        by_chance = 1 - np.sum(np.square(np.bincount(outcomes[order]) / len(order)))
        if changes[is_same].sum() + 1 > 0.2 * by_chance * is_same.sum():
            continue
        if lookup is not None and n_codes * _ROWS_FOR_A_CODE < len(order):
            continue
        forms = {re.sub(r"\d+", "0", code or "") for code in (() if lookup is None else lookup)}
        is_serial = len(forms) == 1  # such as P01 and P02
        if is_serial or _are_alike(raw, rows[order], is_same, {name, *skipped}):
            found[name] = n_codes
    return max(found, key=found.__getitem__, default=None)


def _are_alike(raw: Raw, rows: Array, is_same: Array, skipped: Collection[object]) -> bool:
    """Rows of one age are no more alike than rows a year apart. Those of one patient are."""
    others = [at for at, name in enumerate(raw.all_names) if name not in skipped]
    cells = raw.matrix[:, spread_out(np.array(others, np.intp), 200)][rows]
    cells = cells.toarray() if sparse.issparse(cells) else cells
    scaled = [ranks(column) / len(rows) for column in cells.T]
    if not (scaled := [column / column.std() for column in scaled if np.ptp(column)]):
        return False
    steps = np.square(np.diff(scaled)).mean(axis=0) / 2  # 1 between unrelated rows
    within, between = steps[is_same].mean(), steps[~is_same].mean()
    return bool(within < _ALIKE * between > 1 / 2 and rank_z(steps, ~is_same) > z_needed(_EDGE))


def is_measurement(raw: Raw, at: int, data: Dataset, rows: Array) -> bool:
    """Whether a column that is loosely named like an ID has a trend, as a patient's would not."""
    name = raw.name(at)
    is_prefixed = name.lower().startswith("id_") and not identifiers.is_subject(name)
    if data.y is None or not (is_prefixed or identifiers.is_bare(name)):
        return False
    x = np.array([number(cell or "", None) for cell in raw.texts(at)[rows]], dtype=float)
    x, y = x[~np.isnan(x)], ranks(_ordered(data)[~np.isnan(x)])
    _, levels, counts = np.unique(x, return_inverse=True, return_counts=True)
    if len(x) - len(counts) < MANY_VALUES or abs(rank_z(x, y)) < z_needed(1):
        return False
    errors = y - (np.bincount(levels, y) / counts)[levels]
    left = errors @ errors / (len(x) - len(counts)) / y.var()
    return bool(errors.any() and rank_correlation(x, y) ** 2 >= _SMOOTH * (1 - left))


def without_measurements(
    raw: Raw, reasons: dict[int, str], data: Dataset, rows: Array
) -> dict[int, str]:
    """Years, and a measurement that the file is sorted by, only look like row numbers."""
    return {
        at: why
        for at, why in reasons.items()
        if why != ROW_NUMBER or _counts_rows(raw, at, data, rows)
    }


def _counts_rows(raw: Raw, at: int, data: Dataset, rows: Array) -> bool:
    if is_clock(raw.name(at)):
        return False
    if data.y is None or np.isnan(x := raw.stored(at)[rows]).all():
        return True
    x, y = x[~np.isnan(x)], _ordered(data)[~np.isnan(x)]
    is_dense = is_crowded(x, raw.matrix.shape[1]) or bool(np.ptp(x) < 2 * len(x))
    if data.outcome == "classes":  # in a file sorted by class, anything that rises gives it away
        n_changes = int(np.count_nonzero(np.diff(y[np.argsort(x)])))
        return is_dense or n_changes < 2 * len(np.unique(y))
    has_trend = abs(rank_correlation(x, y)) > 1 / 2 and x.min() > 1 and not keeps_order(x, y)
    return is_dense and not has_trend


def _ordered(data: Dataset) -> Array:
    assert data.y is not None
    y = data.y["time"] if data.outcome == "survival" else data.y
    return np.unique(y, return_inverse=True)[1]
