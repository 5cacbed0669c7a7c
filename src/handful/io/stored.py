"""A matrix in an HDF5 file, which is read a block at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from handful.io import limits
from handful.io.formats.matrices import as_matrix

BLOCK_ENTRIES = 2_000_000


@dataclass(frozen=True)
class Stored:
    """Choosing rows, as `matrix[rows]`, or columns, as `matrix[:, columns]`, reads nothing."""

    node: Any  # a dense dataset, or a group with `data`, `indices` and `indptr`
    whole_shape: tuple[int, int]
    by_rows: bool  # unless it is CSC
    rows: NDArray[np.intp]  # those chosen, ascending
    columns: NDArray[np.intp]

    @classmethod
    def of(cls, node: Any, shape: Any, by_rows: bool = True) -> "Stored":
        n_rows, width = map(int, shape)
        limits.check_shape(n_rows, width, 0)
        return cls(node, (n_rows, width), by_rows, np.arange(n_rows), np.arange(width))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    def __getitem__(self, which: Any) -> "Stored":
        if isinstance(which, tuple):
            return replace(self, columns=self.columns[which[1]])
        return replace(self, rows=self.rows[which])

    @property
    def is_dense(self) -> bool:
        return hasattr(self.node, "shape")

    @property
    def row_entries(self) -> float:
        """How many values the file holds for a row, on average."""
        n_entries = (self.node if self.is_dense else self.node["data"]).size
        return max(1.0, n_entries / max(1, self.whole_shape[0]))

    def load(self, mixing: Any = None, as_sparse: bool = False) -> Any:
        """The chosen cells or, given a sparse matrix `mixing`, their product with it."""
        if mixing is None and not as_sparse:
            limits.check_shape(*self.shape, int(len(self.rows) * self.row_entries))
        if not self.by_rows:
            return self._load_columns(mixing)
        parts = []
        for block, _ in self._blocks(self.rows):
            block = block[:, self.columns] if len(self.columns) < block.shape[1] else block
            block = sparse.csr_array(block) if as_sparse or mixing is not None else block
            parts.append(block if mixing is None else block @ mixing)
        return as_matrix(sparse.vstack(parts) if sparse.issparse(parts[0]) else np.vstack(parts))

    def _load_columns(self, mixing: Any) -> Any:
        if mixing is None:
            parts = [block[:, self.rows] for block, _ in self._blocks(self.columns)]
            return as_matrix(sparse.vstack(parts).T)
        used = np.flatnonzero(np.diff(mixing.indptr))
        total = sparse.csr_array((len(self.rows), mixing.shape[1]))
        for block, places in self._blocks(self.columns[used]) if len(used) else ():
            total += block[:, self.rows].T @ mixing[used[places]]
        return as_matrix(total)

    def _blocks(self, wanted: NDArray[np.intp]) -> Iterator[tuple[Any, NDArray[np.intp]]]:
        """These rows (of CSC, columns as rows) a few at a time, with their places in `wanted`."""
        length = self.whole_shape[self.by_rows]
        if self.is_dense:
            starts = np.arange(wanted[-1] + 2) * length
        else:
            starts = self.node["indptr"][: wanted[-1] + 2].astype(np.int64)
        block_of = (starts[wanted] - starts[wanted[0]]) // BLOCK_ENTRIES
        for places in np.split(np.arange(len(wanted)), np.flatnonzero(np.diff(block_of)) + 1):
            first, end = wanted[places[0]], wanted[places[-1]] + 1
            if self.is_dense:
                block = _computable(self.node[first:end])
            else:
                block = self._sparse_block(starts[first : end + 1], length)
            yield block if len(places) == end - first else block[wanted[places] - first], places

    def _sparse_block(self, starts: NDArray[np.int64], length: int) -> Any:
        data, indices = (self.node[it][starts[0] : starts[-1]] for it in ("data", "indices"))
        indptr = (starts - starts[0]).astype(np.int32)  # or SciPy would widen the indices too
        block = sparse.csr_array((_computable(data), indices, indptr), (len(starts) - 1, length))
        block.check_format(full_check=True)  # SciPy would follow a wild index out of its arrays
        return block


def _computable(values: NDArray[Any]) -> NDArray[Any]:
    """SciPy has no sparse matrices of half floats."""
    return values.astype(np.float32) if values.dtype == np.float16 else values
