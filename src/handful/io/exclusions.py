"""Columns that are no measurements: IDs, row numbers, free text and empty ones.

A column is judged by its own cells first. In training, how it goes with the outcome may clear it.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handful.io import identifiers
from handful.io.dataset import Dataset
from handful.io.leaks import evidence
from handful.io.leaks.evidence import CHANCE, MANY_VALUES, Array, keeps_order, rank_correlation
from handful.io.options import require_handled
from handful.io.raw import Raw, Texts, folded
from handful.io.text.parsing import GAPS, number
from handful.schema.spellings import TRUTHS
from handful.schema.table import Table

ID = "an ID"
ROW_NUMBER = "a row number"
EMPTY = "empty"
PROSE = "free text, which --text reads as words"
IGNORED = "marked as no input under the header"

_ROWS_TO_RISE = 20
_CELLS_SAMPLED = 10_000
_SMOOTH = 0.7  # the share of what a measurement says that its trend says too


def tally(cells: Texts) -> Counter[str]:
    """How often each ID occurs, leaving out the missing ones."""
    counts = Counter(cells.tolist())
    for gap in (None, *GAPS):
        del counts[gap]
    return counts


def is_id(name: str, cells: Texts) -> bool:
    """Whether a column is named like an ID, and its cells bear that out."""
    if not identifiers.is_id(name) or len(counts := tally(cells)) < 2:
        return False
    if 2 * (counts["0"] + counts["0.0"]) >= counts.total() and "_" not in name:
        return False  # the counts of a word, such as "id" or "patient"
    is_subject = identifiers.is_subject(name) and name.lower() != "id"
    if is_subject and not identifiers.is_bare(name):
        return True
    numbers = [number(cell, None) for cell in islice(counts, _CELLS_SAMPLED)]
    if None in numbers:
        return _are_codes(counts) if is_subject else len(counts) > 2
    is_whole = all(value is not None and value.is_integer() for value in numbers)
    is_spread = 2 * max(counts.values()) < counts.total()
    return is_whole and len(counts) > 2 and (is_spread or not is_subject)


def _are_codes(values: Collection[str]) -> bool:
    """Such as D1 and D2, A to C, or many names; but not yes and no, or tumour and blood."""
    is_numbered = all(re.search(r"\d", value) for value in values)
    is_lettered = len(values) > 2 and all(len(value) == 1 for value in values)
    return is_numbered or is_lettered or (len(values) > MANY_VALUES and not _is_prose(values))


def named_ids(raw: Raw) -> list[int]:
    """The columns that their names show to be IDs. They are never read as numbers."""
    names = () if raw.is_measured else raw.names or ()
    named = [at for at, name in enumerate(names) if identifiers.is_id(name)]
    return [at for at in named if is_id(raw.name(at), raw.texts(at))]


def key_columns(raw: Raw, namesakes: Collection[str]) -> list[str]:
    """The columns that a sample sheet may be joined by, given the folded names of its own."""
    if raw.is_measured:
        return []
    worded = {at for at in raw.lookups if is_worded(raw, at)}
    found = {
        at
        for at, why in idle_columns(raw).items()
        if (why == ROW_NUMBER and raw.names) or (why == ID and (at in worded or at == 0))
    }
    found |= {at for at, name in enumerate(raw.all_names) if folded(name) in namesakes}
    found |= (worded & {0}) | set(named_ids(raw))
    return [raw.name(at) for at in sorted(found)]


def is_worded(raw: Raw, at: int) -> bool:
    """Whether most cells of a column are words. <LOD and TRUE are measurements."""
    counts = tally(raw.texts(at)[:_CELLS_SAMPLED])
    others = [cell for cell in counts if number(cell, raw.decimal) is None]
    words = [cell for cell in others if cell[0] not in "<>" and cell.lower() not in TRUTHS]
    return 2 * sum(counts[word] for word in words) > counts.total()


def idle_columns(raw: Raw) -> dict[int, str]:
    """Why each of the empty, ID and free-text columns is one, by position."""
    found = {}
    worded = [at for at, lookup in raw.lookups.items() if lookup.dtype.kind == "O"]
    for at, cells in zip(worded, Table(raw.matrix).columns(worded), strict=True):
        if reason := _worded_reason(raw.lookups[at], cells[~np.isnan(cells)]):
            found[at] = reason
    suspects = sorted(set(_suspects(raw.matrix)) - raw.lookups.keys())
    for at, cells in zip(suspects, raw.table.columns(suspects), strict=True):
        if np.isnan(cells).all():
            found[at] = EMPTY
        elif not raw.is_measured and is_row_number(cells, raw.matrix.shape[1]):
            found[at] = ROW_NUMBER
    return found


def _worded_reason(lookup: Array, codes: NDArray[np.float64]) -> str | None:
    if not len(codes):
        return EMPTY
    levels = lookup[np.unique(codes).astype(np.intp)]
    if len(levels) > max(MANY_VALUES, len(codes) / 2):
        return PROSE if _is_prose(levels) else ID
    return ID if 2 < len(levels) == len(codes) else None


def _is_prose(levels: Iterable[str | None]) -> bool:
    return bool(np.mean([(level or "").count(" ") for level in islice(levels, 1000)]) >= 3)


def _suspects(matrix: Any) -> list[int]:
    """The number columns whose first rows are missing, or could begin a row number."""
    if 0 in matrix.shape:
        return []
    head = matrix[:_ROWS_TO_RISE]
    columns = np.arange(matrix.shape[1])
    if not isinstance(head, np.ndarray):
        columns = np.flatnonzero(np.bincount(head.indices) >= max(1, head.shape[0] - 1))
        head = head[:, columns].toarray()
    with np.errstate(invalid="ignore"):
        is_whole = ((np.floor(head) == head) | np.isnan(head)).all(axis=0)
        head, columns = head[:, is_whole], columns[is_whole]
        repeats = (np.diff(np.sort(head, axis=0), axis=0) == 0).any(axis=0)
        steps = np.diff(head, axis=0)
        turns = (steps > 0).any(axis=0) & (steps < 0).any(axis=0)
        span, n_rows = np.fmax.reduce(head) - np.fmin.reduce(head), matrix.shape[0]
    # Spread any wider, a column could well have no repeats by chance.
    is_wide = span > n_rows + n_rows**2 / (2 * np.log(matrix.shape[1] / CHANCE))
    return columns[~repeats & ~(turns & is_wide)].tolist()


def is_row_number(cells: NDArray[np.float64], n_columns: int) -> bool:
    """Whole numbers that only rise or only fall, or that lie too close not to repeat by chance."""
    numbers = cells[~np.isnan(cells)]
    if not np.isfinite(numbers).all() or (numbers % 1).any():
        return False
    n_rows, steps = len(numbers), np.diff(numbers)
    if n_rows < MANY_VALUES or len(np.unique(numbers)) < n_rows:
        return False
    rises = n_rows >= _ROWS_TO_RISE and ((steps > 0).all() or (steps < 0).all())
    is_shuffled = np.ptp(numbers) + 1 == len(cells) == n_rows
    return bool(rises or is_shuffled or _is_crowded(numbers, n_columns))


def _is_crowded(numbers: NDArray[np.float64], n_columns: int) -> bool:
    """Whether so many whole measurements in this range would repeat: the birthday problem."""
    return bool(np.prod(1 - np.arange(len(numbers)) / (np.ptp(numbers) + 1)) * n_columns < CHANCE)


def id_inputs(raw: Raw, data: Dataset, rows: Array) -> dict[int, str]:
    """The `named_ids` that the outcome does not clear."""
    return {at: ID for at in named_ids(raw) if not _is_measurement(raw, at, data, rows)}


def idle_inputs(raw: Raw, data: Dataset, rows: Array) -> dict[int, str]:
    """The `idle_columns` that the outcome does not clear."""
    idle = idle_columns(raw).items()
    return {at: why for at, why in idle if why != ROW_NUMBER or _counts_rows(raw, at, data, rows)}


def _is_measurement(raw: Raw, at: int, data: Dataset, rows: Array) -> bool:
    """Whether a column that is loosely named like an ID has a trend, as a patient's would not."""
    name = raw.name(at)
    is_prefixed = name.lower().startswith("id_") and not identifiers.is_subject(name)
    if data.y is None or not (is_prefixed or identifiers.is_bare(name)):
        return False
    x = np.array([number(cell or "", None) for cell in raw.texts(at)[rows]], dtype=float)
    x, y = x[~np.isnan(x)], evidence.ranks(_ordered(data)[~np.isnan(x)])
    _, levels, counts = np.unique(x, return_inverse=True, return_counts=True)
    if len(x) - len(counts) < MANY_VALUES or abs(evidence.rank_z(x, y)) < evidence.z_needed(1):
        return False
    errors = y - (np.bincount(levels, y) / counts)[levels]
    left = errors @ errors / (len(x) - len(counts)) / y.var()
    return bool(errors.any() and rank_correlation(x, y) ** 2 >= _SMOOTH * (1 - left))


def _counts_rows(raw: Raw, at: int, data: Dataset, rows: Array) -> bool:
    """Years, and a measurement that the file is sorted by, only look like row numbers."""
    if identifiers.is_clock(raw.name(at)):
        return False
    if data.y is None or np.isnan(x := raw.stored(at)[rows]).all():
        return True
    x, y = x[~np.isnan(x)], _ordered(data)[~np.isnan(x)]
    is_dense = _is_crowded(x, raw.matrix.shape[1]) or bool(np.ptp(x) < 2 * len(x))
    if data.outcome == "classes":  # in a file sorted by class, anything that rises gives it away
        n_changes = int(np.count_nonzero(np.diff(y[np.argsort(x)])))
        return is_dense or n_changes < 2 * len(np.unique(y))
    has_trend = abs(rank_correlation(x, y)) > 1 / 2 and x.min() > 1 and not keeps_order(x, y)
    return is_dense and not has_trend


def _ordered(data: Dataset) -> Array:
    assert data.y is not None
    require_handled(data.outcome, "classes", "number", "survival")
    y = data.y["time"] if data.outcome == "survival" else data.y
    return np.unique(y, return_inverse=True)[1]
