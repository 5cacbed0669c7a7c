"""Columns that would let a model cheat or that say nothing, and so are left out."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handful.formula.table import Table
from handful.io.raw import Raw

ID = "an ID"
ROW_NUMBER = "a row number"
EMPTY = "empty"
PROSE = "free text, which --text reads as words"
COPY = "a copy of the label"

# Not ID1 or ID2, which are genes.
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid)|id[\W_].*|index|row([\W_]?(names?|num|number|no))?|unnamed: 0)"
    r"|.*[a-z]I[Dd]"
)
# In fewer rows, a measurement is too likely to look like one of these by chance.
_ROWS_TO_COUNT = 10
_ROWS_TO_RISE = 20
_ROWS_SAMPLED = 20  # of each class, to rule out nearly every column at once


def idle_columns(raw: Raw) -> dict[int, str]:
    """Why each of the empty, ID and free-text columns is one, by position."""
    table, found = raw.table, {}
    worded = [at for at, it in raw.lookups.items() if it.dtype.kind == "O"]
    for at, cells in zip(worded, Table(raw.matrix).columns(worded), strict=True):
        if reason := _worded_reason(raw.name(at), raw.lookups[at], cells[~np.isnan(cells)]):
            found[at] = reason
    named = [at for at, name in enumerate(raw.names or ()) if _ID_NAME.fullmatch(name)]
    suspects = sorted({*named, *_suspects(raw.matrix)} - raw.lookups.keys())
    for at, cells in zip(suspects, table.columns(suspects), strict=True):
        if reason := _number_reason(cells, at in named):
            found[at] = reason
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


def _worded_reason(name: str, lookup: NDArray[Any], codes: NDArray[np.float64]) -> str | None:
    if not len(codes):
        return EMPTY
    levels = lookup[np.unique(codes).astype(np.intp)]
    if len(levels) > max(_ROWS_TO_COUNT, len(codes) / 2):
        return PROSE if np.mean([(it or "").count(" ") for it in levels[:1000]]) >= 3 else ID
    is_id = len(levels) > 2 and (len(levels) == len(codes) or _ID_NAME.fullmatch(name))
    return ID if is_id else None


def _suspects(matrix: Any) -> list[int]:
    """The number columns whose first rows are missing, or are distinct whole numbers."""
    head = matrix[:_ROWS_TO_RISE]
    columns = np.arange(matrix.shape[1])
    if not isinstance(head, np.ndarray):
        columns = np.flatnonzero(np.bincount(head.indices) >= max(1, head.shape[0] - 1))
        head = head[:, columns].toarray()
    ordered = np.sort(head, axis=0)
    with np.errstate(invalid="ignore"):
        apart = (np.diff(ordered, axis=0) > 0).all(axis=0) & (head % 1 == 0).all(axis=0)
        sorted_already = (ordered == head).all(axis=0) | (ordered == head[::-1]).all(axis=0)
        counting = apart & (sorted_already | (np.ptp(head, axis=0) < matrix.shape[0]))
    return columns[counting | np.isnan(head).all(axis=0)].tolist()


def _number_reason(cells: NDArray[np.float64], is_named_as_id: bool) -> str | None:
    known = cells[~np.isnan(cells)]
    if not len(known):
        return EMPTY
    if not np.isfinite(known).all() or (known % 1).any():
        return None
    n_distinct, steps = len(np.unique(known)), np.diff(known)
    # Mostly 0, it is more likely the count of a word such as "id" or "row".
    if is_named_as_id and n_distinct > 2 and 2 * np.count_nonzero(known) > len(known):
        return ID
    counts = len(cells) >= _ROWS_TO_COUNT and n_distinct == len(cells) == np.ptp(known) + 1
    rises = len(known) >= _ROWS_TO_RISE and ((steps > 0).all() or (steps < 0).all())
    return ROW_NUMBER if counts or rises else None
