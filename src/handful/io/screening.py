"""Columns that would let a model cheat or that say nothing, and so are left out."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handful.formula.table import Table
from handful.io import identifiers
from handful.io.raw import Raw, Texts, folded
from handful.io.spelling import GAPS, number

ID = "an ID"
ROW_NUMBER = "a row number"
EMPTY = "empty"
PROSE = "free text, which --text reads as words"
COPY = "a copy of the label"

# In fewer rows, a measurement is too likely to look like one of these by chance.
MANY_VALUES = 10
_ROWS_TO_RISE = 20
_ROWS_SAMPLED = 20  # of each class, to rule out nearly every column at once
_CELLS_SAMPLED = 10_000
_ROWS_FOR_A_CODE = 10  # on average. A code with more is rather a category
_CHANCE = 1e-3  # that some measurement of a table passes for a row number


def known(cells: Texts) -> list[str]:
    """The IDs that are not missing."""
    return [it for it in cells if it and it not in GAPS]


def is_id(name: str, cells: Texts) -> bool:
    """Whether a column is named like an ID, and its cells bear that out."""
    if not identifiers.is_id(name) or len(counts := Counter(known(cells))) < 2:
        return False
    is_bare = identifiers.is_subject(name) and identifiers.is_bare(name)
    if identifiers.is_subject(name) and not is_bare and name.lower() != "id":
        return True
    numbers = [number(it, None) for it in counts]
    if None in numbers and is_bare:  # codes such as D1 or A, but not yes, tumour or Biology
        is_coded = all(re.search(r"\d", it) for it in counts)
        is_lettered = len(counts) > 2 and all(len(it) == 1 for it in counts)
        return is_coded or is_lettered or (len(counts) > MANY_VALUES and not _is_prose(counts))
    if None in numbers:
        return len(counts) > 2
    # Mostly 0, it is more likely the count of a word such as "id" or "patient".
    usual = max(counts.values()) if is_bare else counts["0"] + counts["0.0"]
    is_whole = all(it is not None and it.is_integer() for it in numbers)
    return is_whole and len(counts) > 2 and 2 * usual < counts.total()


def named_ids(raw: Raw) -> dict[int, str]:
    """The columns that their names show to be IDs. They are never read as numbers."""
    names = () if raw.is_measured else raw.names or ()
    named = [at for at, name in enumerate(names) if identifiers.is_id(name)]
    return {at: ID for at in named if is_id(raw.name(at), raw.texts(at))}


def key_columns(raw: Raw, namesakes: Collection[str]) -> list[str]:
    """The columns that a sample sheet may be joined by, given the folded names of its own."""
    if raw.is_measured:
        return []
    worded = [at for at in raw.lookups if is_worded(raw, at)]
    suspects = sorted({0, *worded}) if raw.names else worded
    reasons = idle_columns(raw.with_columns(suspects))
    found = {suspects[at] for at, why in reasons.items() if why in (ID, ROW_NUMBER)}
    found |= {at for at, name in enumerate(raw.all_names) if folded(name) in namesakes}
    found |= {0}.intersection(worded) | named_ids(raw).keys()
    return [raw.name(at) for at in sorted(found)]


def is_worded(raw: Raw, at: int) -> bool:
    """Whether most cells of a column are words. <LOD and TRUE are measurements."""
    counts = Counter(known(raw.texts(at)[:_CELLS_SAMPLED]))
    others = [it for it in counts if number(it, raw.decimal) is None]
    words = [it for it in others if it[0] not in "<>" and it.lower() not in ("true", "false")]
    return 2 * sum(counts[it] for it in words) > counts.total()


def idle_columns(raw: Raw) -> dict[int, str]:
    """Why each of the empty, ID and free-text columns is one, by position."""
    found = {}
    worded = [at for at, it in raw.lookups.items() if it.dtype.kind == "O"]
    for at, cells in zip(worded, Table(raw.matrix).columns(worded), strict=True):
        if reason := _worded_reason(raw.lookups[at], cells[~np.isnan(cells)]):
            found[at] = reason
    suspects = sorted(set(_suspects(raw.matrix)) - raw.lookups.keys())
    for at, cells in zip(suspects, raw.table.columns(suspects), strict=True):
        if np.isnan(cells).all():
            found[at] = EMPTY
        elif not raw.is_measured and _is_row_number(cells, raw.matrix.shape[1]):
            found[at] = ROW_NUMBER
    return found


def patient_codes(raw: Raw, labels: NDArray[Any], rows: NDArray[np.intp]) -> dict[int, str]:
    """Columns of many codes such as P01, each with a few rows that are all of one class."""
    found = {}
    for at in [at for at, it in raw.lookups.items() if it.dtype.kind == "O"]:
        if len(raw.lookups[at]) <= MANY_VALUES:
            continue
        pairs = {it for it in zip(raw.texts(at)[rows], labels.tolist(), strict=True) if it[0]}
        codes = {code for code, _ in pairs}
        is_many = len(codes) > MANY_VALUES and len(rows) <= _ROWS_FOR_A_CODE * len(codes)
        shapes = {re.sub(r"\d+", "0", code) for code in codes}
        if is_many and len(codes) == len(pairs) and len(shapes) == 1:
            found[at] = ID
    return found


def label_copies(raw: Raw, labels: NDArray[Any], rows: NDArray[np.intp]) -> dict[int, str]:
    """The columns that, on these rows, have one value for each class and no two the same."""
    _, firsts, codes = np.unique(labels, return_index=True, return_inverse=True)
    if len(firsts) < 2 or len(rows) < max(_ROWS_TO_RISE, 2 * len(firsts)):
        return {}
    members = [np.flatnonzero(codes == it)[:_ROWS_SAMPLED] for it in range(len(firsts))]
    sample = np.concatenate(members)
    own, first = (_marked(raw.matrix[rows[it]]) for it in (sample, firsts[codes[sample]]))
    steady = np.ravel((own != first).sum(axis=0)) == 0
    varied = np.ravel((raw.matrix[rows[firsts[:1]]] != raw.matrix[rows[firsts[1:2]]]).sum(axis=0))
    suspects = np.flatnonzero(steady & (varied > 0)).tolist()
    found = {}
    for at, cells in zip(suspects, Table(raw.matrix).columns(suspects), strict=True):
        values = _marked(cells[rows])
        if len(set(values[firsts])) == len(firsts) and (values == values[firsts][codes]).all():
            found[at] = COPY
    return found


def _marked(part: Any) -> Any:
    """With missing cells equal to each other."""
    values = part if isinstance(part, np.ndarray) else part.data
    values[np.isnan(values)] = np.inf
    return part


def _worded_reason(lookup: NDArray[Any], codes: NDArray[np.float64]) -> str | None:
    if not len(codes):
        return EMPTY
    levels = lookup[np.unique(codes).astype(np.intp)]
    if len(levels) > max(MANY_VALUES, len(codes) / 2):
        return PROSE if _is_prose(levels) else ID
    return ID if 2 < len(levels) == len(codes) else None


def _is_prose(levels: Iterable[str | None]) -> bool:
    return bool(np.mean([(it or "").count(" ") for it in islice(levels, 1000)]) >= 3)


def _suspects(matrix: Any) -> list[int]:
    """The number columns whose first rows are missing, or are distinct whole numbers."""
    head = matrix[:_ROWS_TO_RISE]
    columns = np.arange(matrix.shape[1])
    if not isinstance(head, np.ndarray):
        columns = np.flatnonzero(np.bincount(head.indices) >= max(1, head.shape[0] - 1))
        head = head[:, columns].toarray()
    with np.errstate(invalid="ignore"):
        is_whole = ((head % 1 == 0) | np.isnan(head)).all(axis=0)
        repeats = (np.diff(np.sort(head, axis=0), axis=0) == 0).any(axis=0)
    return columns[is_whole & ~repeats].tolist()


def _is_row_number(cells: NDArray[np.float64], width: int) -> bool:
    """Whole numbers that only rise or only fall, or that lie too close not to repeat by chance."""
    numbers = cells[~np.isnan(cells)]
    if not np.isfinite(numbers).all() or (numbers % 1).any():
        return False
    n_rows, steps = len(numbers), np.diff(numbers)
    if n_rows < MANY_VALUES or len(np.unique(numbers)) < n_rows:
        return False
    span = np.ptp(numbers) + 1
    chance = np.prod(1 - np.arange(n_rows) / span)  # the birthday problem
    rises = n_rows >= _ROWS_TO_RISE and ((steps > 0).all() or (steps < 0).all())
    return bool(rises or span == len(cells) == n_rows or chance * width < _CHANCE)
