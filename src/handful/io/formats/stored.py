"""A matrix in an HDF5 file, of which all, a sample of rows, or a model's columns are loaded."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from handful.io.formats.matrices import as_matrix
from handful.io.options import require_handled
from handful.io.outcomes import read_outcomes
from handful.io.raw import Raw, Request, folded
from handful.io.source import blamed_on, check_shape, memory
from handful.sampling import stratified_sample

BLOCK_ENTRIES = 2_000_000
MOST_ENTRIES = 50_000_000  # that are loaded whole
_BYTES_AN_ENTRY = 80  # at the peak of a search
# A sample has both of these at least. It gives 200 cells to each of 50 types.
SAMPLE_ROWS = 10_000
SAMPLE_ENTRIES = 10_000_000
_BLOCK_ROWS = 10_000  # a model makes its own columns dense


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
        n_rows, n_columns = map(int, shape)
        check_shape(n_rows, n_columns, 0)
        return cls(node, (n_rows, n_columns), by_rows, np.arange(n_rows), np.arange(n_columns))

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
            check_shape(*self.shape, int(len(self.rows) * self.row_entries))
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
        if len(used):
            for block, places in self._blocks(self.columns[used]):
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
        data, indices = (self.node[key][starts[0] : starts[-1]] for key in ("data", "indices"))
        indptr = (starts - starts[0]).astype(np.int32)  # or SciPy would widen the indices too
        block = sparse.csr_array((_computable(data), indices, indptr), (len(starts) - 1, length))
        block.check_format(full_check=True)  # SciPy would follow a wild index out of its arrays
        return block


def _computable(values: NDArray[Any]) -> NDArray[Any]:
    """SciPy has no sparse matrices of half floats."""
    return values.astype(np.float32) if values.dtype == np.float16 else values


def loaded(raw: Raw, request: Request, name: str) -> Iterator[Raw]:
    """With a matrix in memory: in blocks of rows, if the request is for blocks."""
    matrix = raw.matrix
    with blamed_on(name):
        if not isinstance(matrix, Stored):
            yield raw
        elif request.block_cells:
            yield from _in_blocks(raw, _own_columns(raw, request))
        elif matrix.shape[0] * matrix.row_entries <= _most_entries():
            yield replace(raw, matrix=matrix.load())
        elif request.model and not request.model.train:
            yield replace(raw, matrix=matrix.load(_own_columns(raw, request)))
        else:
            yield _sampled(raw, request)


def _most_entries() -> int:
    """By the memory that the machine has, never by what is free, so that a run repeats."""
    return min(MOST_ENTRIES, memory() // _BYTES_AN_ENTRY)


def _in_blocks(raw: Raw, mixing: Any) -> Iterator[Raw]:
    n_rows, by_rows = raw.matrix.shape[0], raw.matrix.by_rows
    if not by_rows:  # each block of rows would take a pass over the whole file
        raw = replace(raw, matrix=raw.matrix.load(mixing))
    for start in range(0, n_rows, _BLOCK_ROWS):
        block = raw.with_rows(np.arange(start, min(start + _BLOCK_ROWS, n_rows)))
        yield replace(block, matrix=block.matrix.load(mixing)) if by_rows else block


def _own_columns(raw: Raw, request: Request) -> Any:
    """A matrix to multiply by, which empties the columns that the model does not read.

    Those that only add to a row's total are summed into the first of them, which keeps the total.
    """
    schema, names = request.schema, raw.all_names
    if schema is None or not schema.named:
        return None
    own = {folded(column.source) for column in schema.inputs}
    total = {name for name in schema.total if folded(name) not in own}
    summed = [at for at, name in enumerate(names) if name in total]
    wanted = (at for at, name in enumerate(names) if folded(name) in request.expected)
    kept = [at for at in wanted if names[at] not in total]
    moves = np.array([kept + summed, kept + summed[:1] * len(summed)], dtype=np.int32)
    return sparse.csr_array((np.ones(moves.shape[1]), tuple(moves)), (len(names), len(names)))


def _sampled(raw: Raw, request: Request) -> Raw:
    """The same number of rows from each class, or all of a class that has fewer.

    Numbers and times are sampled evenly, so that the sample needs no weights.
    """
    n_rows = raw.matrix.shape[0]
    rows, read = np.arange(n_rows), dict[str, Any]()
    if set(map(folded, request.options.outcome_columns)) <= set(map(folded, raw.extras)):
        rows, read = read_outcomes(raw, request)
    require_handled(outcome := read.get("outcome"), None, "classes", "number", "survival")
    labels = read["y"] if outcome == "classes" else np.zeros(len(rows))
    found, codes = np.unique(labels, return_inverse=True)
    size, as_sparse = _sample_size(raw.matrix)
    chosen, weights = stratified_sample(codes, np.ones(len(codes)), size, seed=0)
    sample = raw.with_rows(rows[chosen])
    stands_for = dict(zip(labels[chosen].tolist(), weights.tolist(), strict=True))
    counts = np.bincount(codes[chosen])
    note = f"The file is large, so these are a sample of its {n_rows:,} rows"
    if len(found) > 1:
        n_whole = np.count_nonzero(counts == np.bincount(codes))
        note += (
            f": up to {counts.max():,} of each class, which keeps {n_whole} of the {len(found)} "
            "classes whole. Risks are for the whole file's mix of classes"
        )
    return replace(
        sample,
        matrix=sample.matrix.load(as_sparse=as_sparse),
        outcome=outcome,
        stands_for=tuple(stands_for.items()) if len(found) > 1 else (),
        notes=[*raw.notes, f"{note}."],
    )


def _sample_size(matrix: Stored) -> tuple[int, bool]:
    """How many rows to take, and whether they are mostly 0."""
    entries, is_sparse = matrix.row_entries, not matrix.is_dense
    if matrix.is_dense:
        probe = matrix[:: max(1, matrix.shape[0] // 100)].load()
        if is_sparse := 2 * np.count_nonzero(probe) < probe.size:
            entries = max(1, np.count_nonzero(probe) / len(probe))
    size = max(SAMPLE_ROWS, SAMPLE_ENTRIES / entries)
    return int(min(size, _most_entries() / entries)), is_sparse
