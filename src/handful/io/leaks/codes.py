"""Whole numbers and codes: which of them name a patient or a row, and which measure something."""

import re
from collections.abc import Collection

import numpy as np
from scipy import sparse

from handful.io import identifiers, screening
from handful.io.dataset import Dataset
from handful.io.leaks.evidence import (
    Array,
    keeps_order,
    rank_correlation,
    rank_z,
    ranks,
    spread_out,
    z_needed,
)
from handful.io.leaks.series import is_clock
from handful.io.raw import Raw, coded
from handful.io.screening import MANY_VALUES
from handful.io.spelling import number

_EDGE = 30  # columns at each end of a wide table, which is where it has its IDs
_MOST_ROWS = 5_000
_ROWS_FOR_A_CODE = 10  # on average. Text with more is rather a category
_FIXED = 0.05  # the share of a code's rows whose outcome may differ from the last one's
_ALIKE = 0.8  # squared distance within a code, as a share of that to the next code
_SMOOTH = 0.7  # the share of what a measurement says that its trend says too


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
        if why != screening.ROW_NUMBER or _counts_rows(raw, at, data, rows)
    }


def _counts_rows(raw: Raw, at: int, data: Dataset, rows: Array) -> bool:
    if is_clock(raw.name(at)):
        return False
    if data.y is None or np.isnan(x := raw.stored(at)[rows]).all():
        return True
    x, y = x[~np.isnan(x)], _ordered(data)[~np.isnan(x)]
    is_crowded = screening.is_crowded(x, raw.matrix.shape[1]) or bool(np.ptp(x) < 2 * len(x))
    if data.outcome == "classes":  # in a file sorted by class, anything that rises gives it away
        n_changes = int(np.count_nonzero(np.diff(y[np.argsort(x)])))
        return is_crowded or n_changes < 2 * len(np.unique(y))
    has_trend = abs(rank_correlation(x, y)) > 1 / 2 and x.min() > 1 and not keeps_order(x, y)
    return is_crowded and not has_trend


def _ordered(data: Dataset) -> Array:
    assert data.y is not None
    y = data.y["time"] if data.outcome == "survival" else data.y
    return np.unique(y, return_inverse=True)[1]
