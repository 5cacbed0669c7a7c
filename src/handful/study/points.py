"""Rows as points in which every column counts about alike, and each point's nearest others."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from handful.engine.arrays import Floats, Ints
from handful.engine.store import Store

Points = Any  # (rows, columns) float32: an array, or CSR if most cells are 0

_DENSE_CELLS = 20_000_000  # beyond this, a sample of the dense columns stands for them all
_DENSE_COLUMNS = 32, 2_000  # the least and the most in that sample
_SKETCH_CELLS, _SKETCH_COLUMNS = 4_000_000, (32, 256)
_PAIRS = 2**25  # compared in one pass, unless the blocks would be below their least size
_LEAST_BLOCK = 128
_PASSES = 3
_CELLS_AT_ONCE = 2**21


def as_points(stores: Sequence[Store]) -> Points:
    """The rows of stores with the same columns, one below another.

    A column's median becomes 0, so that sparse columns stay sparse, and its usual distance from
    the median about 1. Wild values are drawn in.
    """
    n_rows, generator = sum(it.n_rows for it in stores), np.random.default_rng(0)
    is_dense = np.any([it.places >= 0 for it in stores], axis=0)
    most = int(np.clip(_DENSE_CELLS // n_rows, *_DENSE_COLUMNS))
    chosen = generator.permutation(np.flatnonzero(is_dense))[:most]
    dense = np.empty((len(chosen), n_rows), np.float32)
    for place, column in enumerate(chosen):
        cells = np.concatenate([it.column(column) for it in stores])
        cells -= np.partition(cells, n_rows // 2)[n_rows // 2]
        dense[place] = cells / (np.abs(cells).sum() / max(np.count_nonzero(cells), 1) or 1)
    np.arcsinh(dense, out=dense)

    # The sparse columns are thinned as the dense were, to keep the weight of each kind.
    share = len(chosen) / is_dense.sum() if is_dense.any() else 1
    kept = np.flatnonzero(~is_dense & (generator.random(len(is_dense)) < share))
    rest = sparse.vstack([_entries(it)[:, kept] for it in stores], format="csc")
    rest.eliminate_zeros()  # a cell that was filled in may be a stored 0
    counts = np.diff(rest.indptr)
    rest.data = np.arcsinh(rest.data / np.repeat(abs(rest).sum(axis=0) / counts.clip(1), counts))
    rest = rest.astype(np.float32)
    if 2 * (dense.size + rest.nnz) >= n_rows * (len(chosen) + len(kept)):
        return np.ascontiguousarray(np.hstack([dense.T, rest.toarray()]))
    return sparse.hstack([sparse.csr_array(dense.T), rest.tocsr()], format="csr")


def _entries(store: Store) -> Any:
    shape = store.n_rows, len(store.places)
    # With wider starts, SciPy would widen the rows too.
    starts = store.starts.astype(sparse.get_index_dtype(maxval=len(store.rows)))
    return sparse.csc_array((store.values, store.rows, starts), shape=shape)


def equal_rows(points: Points) -> Ints:
    """A number for each row, from 0 up, that equal rows share."""
    factors = np.random.default_rng(0).integers(2**64, size=points.shape[1], dtype=np.uint64)
    sums = []
    for rows in batches(points, np.arange(points.shape[0])):
        part = points[rows]
        if sparse.issparse(part):
            bits = part.data.view(np.uint32).astype(np.uint64)
            part = sparse.csr_array((bits, part.indices, part.indptr), part.shape)
        else:
            part = (part + np.float32(0)).view(np.uint32)  # -0.0 becomes 0.0
        sums.append(part @ factors)
    return np.unique(np.concatenate(sums), return_inverse=True)[1]


def batches(points: Points, rows: Ints, each: int = 1) -> Iterator[Ints]:
    """These rows in parts that take little memory, if each row brings so many others."""
    step = max(1, _CELLS_AT_ONCE * points.shape[0] // max(points.size * each, 1))
    return (rows[start : start + step] for start in range(0, len(rows), step))


def neighbours(points: Points, count: int) -> tuple[Ints, Floats]:
    """Each row's nearest others, the nearest first, and their rough distances: (rows, count).

    A wide table is searched by a random sketch of its columns, and a tall one within blocks of
    similar rows, so the time grows about as the number of cells.
    """
    generator, n_rows = np.random.default_rng(0), points.shape[0]
    sketch = _sketch(points, generator)
    size = max(_PAIRS // n_rows, _LEAST_BLOCK)
    found = np.full((n_rows, count), -1, np.int32)
    squares = np.full((n_rows, count), np.inf, np.float32)
    for _ in range(1 if n_rows <= size else _PASSES):
        block_of = np.full(n_rows + 1, -1)  # the last place is for "no neighbour yet"
        for number, block in enumerate(_blocks(sketch, np.arange(n_rows), size, generator)):
            block_of[block] = number
            others, new = _nearest_within(sketch[block], count)
            earlier = np.where(block_of[found[block]] == number, np.inf, squares[block])
            both, rows = np.hstack([new, earlier]), np.hstack([block[others], found[block]])
            best = np.argsort(both, axis=1)[:, :count]
            squares[block] = np.take_along_axis(both, best, axis=1)
            found[block] = np.take_along_axis(rows, best, axis=1)
    return found, np.sqrt(squares)


def _sketch(points: Points, generator: np.random.Generator) -> Floats:
    """Columns added up in a few buckets with random signs, which about keeps distances."""
    n_rows, width = points.shape
    n_buckets = min(width, int(np.clip(_SKETCH_CELLS // n_rows, *_SKETCH_COLUMNS)))
    signs = generator.choice(np.array([-1, 1], np.float32), width)
    buckets = generator.permutation(width) % n_buckets
    sketch = points @ sparse.csr_array((signs, (np.arange(width), buckets)))
    return sketch.toarray() if sparse.issparse(sketch) else np.ascontiguousarray(sketch)


def _blocks(sketch: Floats, rows: Ints, size: int, generator: Any) -> Iterator[Ints]:
    """The leaves of a random projection tree."""
    if len(rows) <= size:
        yield rows
        return
    one, other = sketch[generator.choice(rows, 2, replace=False)]
    middle = len(rows) // 2
    order = np.argpartition(sketch[rows] @ (one - other), middle)
    yield from _blocks(sketch, rows[order[:middle]], size, generator)
    yield from _blocks(sketch, rows[order[middle:]], size, generator)


def _nearest_within(block: Floats, count: int) -> tuple[Ints, Floats]:
    """The places of each row's nearest others, and their squared distances."""
    block = block - block.mean(axis=0)
    lengths, places, squares = np.einsum("ij,ij->i", block, block), [], []
    step = max(1, _CELLS_AT_ONCE // len(block))
    for start in range(0, len(block), step):
        part = slice(start, start + step)
        every = (-2 * block[part]) @ block.T
        every += lengths
        np.fill_diagonal(every[:, start:], np.inf)
        places.append(np.argpartition(every, count - 1, axis=1)[:, :count].copy())
        squares.append(np.take_along_axis(every, places[-1], axis=1) + lengths[part, None])
    return np.vstack(places), np.vstack(squares).clip(0)
