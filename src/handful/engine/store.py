"""The training columns, dense and sparse, behind one gather."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from handful.arrays import Floats, Ints
from handful.engine.compile import lean_kernel
from handful.engine.maths import choose
from handful.schema.table import widened


class Store(NamedTuple):
    """A column is kept whole if over half its cells are not zero, and as its entries otherwise.

    That depends on the values alone, so every container of the same data gives the same store.
    """

    places: Ints  # (columns,) each column's row of `whole`, or -1
    whole: Floats  # (whole columns, rows)
    starts: Ints  # (columns + 1,) where each column's entries begin
    rows: Ints  # (entries,) ascending within a column
    values: Floats  # (entries,)

    @property
    def n_rows(self) -> int:
        return self.whole.shape[1]

    def column(self, column: int) -> Floats:
        """A column on every row. Not to be written to."""
        if self.places[column] >= 0:
            return self.whole[self.places[column]]
        entries = slice(self.starts[column], self.starts[column + 1])
        cells = np.zeros(self.n_rows)
        cells[self.rows[entries]] = self.values[entries]
        return cells


def new_store(blocks: Sequence[Any]) -> Store:
    """Copy arrays and sparse matrices of the same height, side by side."""
    is_whole, whole, entries = zip(*map(_split, blocks), strict=True)
    kept_whole = np.concatenate(is_whole)
    rest = entries[0] if len(blocks) == 1 else sparse.hstack(entries, format="csc")
    counts = np.zeros(len(kept_whole) + 1, np.int64)
    counts[1:][~kept_whole] = np.diff(rest.indptr)
    return Store(
        places=np.where(kept_whole, np.cumsum(kept_whole) - 1, -1).astype(np.int32),
        whole=whole[0] if len(blocks) == 1 else np.concatenate(whole),
        starts=np.cumsum(counts),
        rows=rest.indices.astype(np.int32, copy=False),
        values=rest.data,
    )


def _split(block: Any) -> tuple[Any, Floats, Any]:
    """Which columns to keep whole; those, transposed; and the others in CSC form."""
    if not sparse.issparse(block):
        is_whole = 2 * np.count_nonzero(block, axis=0) > len(block)
        whole = np.empty((is_whole.sum(), len(block)))
        step = max(64, 2**18 // max(1, block.shape[1]))  # rows that transpose within the cache
        for start in range(0, len(block), step):
            whole[:, start : start + step] = block[start : start + step, is_whole].T
        return is_whole, whole, sparse.csc_array(block[:, ~is_whole].astype(float, copy=False))
    matrix = _canonical(block)
    is_whole = 2 * np.diff(matrix.indptr) > matrix.shape[0]
    whole = np.ascontiguousarray(matrix[:, is_whole].T.toarray())
    return is_whole, whole, matrix[:, ~is_whole] if is_whole.any() else matrix


def _canonical(matrix: Any) -> Any:
    """A float64 CSC copy with sorted, distinct, non-zero entries."""
    copy = sparse.csc_array(widened(matrix), copy=matrix.format == "csc")
    copy.sum_duplicates()
    copy.eliminate_zeros()
    return copy


@lean_kernel
def gather(store: Store, column: int, rows: Ints, out: Floats) -> None:
    """A column's values on the given rows."""
    place = store.places[column]
    if place >= 0:
        for i in range(len(rows)):
            out[i] = store.whole[place, np.uint32(rows[i])]
        return
    start = store.starts[column]
    length = store.starts[column + 1] - start
    for i in range(len(rows)):
        out[i] = _entry(store, start, length, rows[i]) if length else 0.0


@lean_kernel
def _entry(store: Store, at: int, length: int, row: int) -> float:
    """Binary search with no branch on the data, so that successive searches overlap."""
    while length > 1:
        half = length >> 1
        at = choose(store.rows[np.uint64(at + half)] <= row, at + half, at)
        length -= half
    return store.values[np.uint64(at)] if store.rows[np.uint64(at)] == row else 0.0
