"""Finding rows that are more alike than chance allows."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import bdtr
from scipy.stats import false_discovery_control

from handful.arrays import Floats, Ints
from handful.engine.store import Store

RowVectors = Any  # (rows, columns) float32: an array, or CSR if most cells are 0

_DENSE_CELLS = 20_000_000  # beyond this, a sample of the dense columns stands for them all
_DENSE_COLUMNS = 32, 2_000  # the least and the most in that sample
_SKETCH_CELLS, _SKETCH_COLUMNS = 4_000_000, (32, 256)
_PAIRS = 2**25  # compared in one pass, unless the blocks would be below their least size
_LEAST_BLOCK = 128
_PASSES = 3
_CELLS_AT_ONCE = 2**21

_FALSE_DISCOVERIES = 0.01
_NEIGHBOURS = 32
_BEYOND = 0.25  # the share of those that must lie past a gap, to show what chance gives
# The distance to a copy, over that to the next row: at most half. Where most rows have such
# partners, the samples were measured more than once, and noisier replicates count too.
_NEAR, _REPLICATE = 0.5, 0.8
_TIGHTNESS = 3  # and at most this over the number of rows, or they are a cluster
_LEAST_COLUMNS = 3  # in fewer, any clump of values would pass
_WITNESSES = 3  # the most partners that add evidence: real rows lie in streaks, not at random
_NEAR_MISS = 2  # differing cells: one category is two
_SPREAD = 0.9  # in a column with this share off its median, a cell at it was probably missing
_TINY = 1e-30
_TIE_SAMPLE = 20_000  # pairs of rows


def as_vectors(stores: Sequence[Store]) -> RowVectors:
    """The rows of stores with the same columns, one below another.

    A column's median becomes 0, so that sparse columns stay sparse, and its usual distance from
    the median about 1. Outliers are drawn in.
    """
    n_rows, generator = sum(store.n_rows for store in stores), np.random.default_rng(0)
    is_dense = np.any([store.places >= 0 for store in stores], axis=0)
    most = int(np.clip(_DENSE_CELLS // n_rows, *_DENSE_COLUMNS))
    chosen = generator.permutation(np.flatnonzero(is_dense))[:most]
    dense = np.empty((len(chosen), n_rows), np.float32)
    for place, column in enumerate(chosen):
        cells = np.concatenate([store.column(column) for store in stores])
        cells -= np.partition(cells, n_rows // 2)[n_rows // 2]
        dense[place] = cells / (np.abs(cells).sum() / max(np.count_nonzero(cells), 1) or 1)
    np.arcsinh(dense, out=dense)

    # The sparse columns are thinned as the dense were, to keep the weight of each sort.
    share = len(chosen) / is_dense.sum() if is_dense.any() else 1
    kept = np.flatnonzero(~is_dense & (generator.random(len(is_dense)) < share))
    rest = sparse.vstack([_entries(store)[:, kept] for store in stores], format="csc")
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


def equal_rows(vectors: RowVectors) -> Ints:
    """A number for each row, from 0 up, that equal rows share."""
    factors = np.random.default_rng(0).integers(2**64, size=vectors.shape[1], dtype=np.uint64)
    sums = []
    for rows in batches(vectors, np.arange(vectors.shape[0])):
        part = vectors[rows]
        if sparse.issparse(part):
            bits = part.data.view(np.uint32).astype(np.uint64)
            part = sparse.csr_array((bits, part.indices, part.indptr), part.shape)
        else:
            part = (part + np.float32(0)).view(np.uint32)  # -0.0 becomes 0.0
        sums.append(part @ factors)
    return np.unique(np.concatenate(sums), return_inverse=True)[1]


def batches(vectors: RowVectors, rows: Ints, each: int = 1) -> Iterator[Ints]:
    """These rows in parts that take little memory, if each row brings so many others."""
    step = max(1, _CELLS_AT_ONCE * vectors.shape[0] // max(vectors.size * each, 1))
    return (rows[start : start + step] for start in range(0, len(rows), step))


def neighbours(vectors: RowVectors, count: int) -> tuple[Ints, Floats]:
    """Each row's nearest others, the nearest first, and their rough distances: (rows, count).

    A wide table is searched by a random sketch of its columns, and a tall one within blocks of
    similar rows, so the time grows about as the number of cells.
    """
    generator, n_rows = np.random.default_rng(0), vectors.shape[0]
    sketch = _sketch(vectors, generator)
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


def _sketch(vectors: RowVectors, generator: np.random.Generator) -> Floats:
    """Columns added up in a few buckets with random signs, which about keeps distances."""
    n_rows, n_columns = vectors.shape
    n_buckets = min(n_columns, int(np.clip(_SKETCH_CELLS // n_rows, *_SKETCH_COLUMNS)))
    signs = generator.choice(np.array([-1, 1], np.float32), n_columns)
    buckets = generator.permutation(n_columns) % n_buckets
    sketch = vectors @ sparse.csr_array((signs, (np.arange(n_columns), buckets)))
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


def find_copies(vectors: RowVectors, strata: Ints) -> Ints:
    """A number for each row, from 0 up, that copies and near copies share."""
    pattern = equal_rows(vectors)
    first = np.unique(pattern, return_index=True)[1]
    if len(first) < 2:
        return np.arange(len(pattern))
    distinct = vectors[first]
    nearest, rough = neighbours(distinct, min(_NEIGHBOURS, len(first) - 1))
    rows, partners = _near_copies(distinct, strata[first], nearest, rough)

    is_copied = _exact_copies(distinct, pattern, nearest)
    is_copied[rows] = is_copied[partners] = True
    own = np.arange(len(pattern))
    sets = linked(len(first), rows, partners)[pattern]
    return np.unique(np.where(is_copied[pattern], sets, -1 - own), return_inverse=True)[1]


def linked(count: int, these: Ints, those: Ints) -> Ints:
    """A number for each of so many things, that those joined by a chain of links share."""
    links = sparse.coo_array((np.ones(len(these), bool), (these, those)), shape=(count, count))
    return connected_components(links, directed=False)[1]


def _discoveries(evidence: Floats) -> NDArray[np.bool_]:
    """Benjamini and Hochberg's, given each row's -ln p."""
    return false_discovery_control(np.exp(-evidence.clip(0))) <= _FALSE_DISCOVERIES


def _exact_copies(vectors: RowVectors, pattern: Ints, nearest: Ints) -> NDArray[np.bool_]:
    """Which of the distinct rows were copied, given which one each row of the table equals.

    Where rows are equal by chance, others differ from them in only a cell or two. So a row's p
    is the chance that one as alike as its next would match in the other cells too, and at
    least the chance that any row would match in all.
    """
    repeated = np.flatnonzero(np.bincount(pattern) > 1)
    evidence, n_differing = np.zeros((2, vectors.shape[0]))
    if not len(repeated):
        return evidence > 0
    of_median, of_other = _surprise_of_a_tie(vectors, pattern)
    count = nearest.shape[1]
    for rows in batches(vectors, repeated, count):
        own = vectors[np.repeat(rows, count)]
        differs = own != vectors[nearest[rows].ravel()]
        missed = differs @ of_median + (differs * (own != 0)) @ (of_other - of_median)
        is_off_median = vectors[rows] != 0
        by_any = of_median.sum() + is_off_median @ (of_other - of_median) - np.log(len(pattern))
        by_next = missed.reshape(-1, count).min(axis=1)
        by_empty = is_off_median @ of_other  # empty rows are alike, but not copies
        evidence[rows] = np.min([by_any, by_next, by_empty], axis=0)
        n_differing[rows] = differs.sum(axis=1).reshape(-1, count).min(axis=1)
    # Many repeats with hardly a near miss are evidence together, even if none is alone.
    is_apart = (n_differing > _NEAR_MISS) & (evidence > 0)
    together = bdtr(len(repeated) - is_apart.sum(), len(repeated), 0.5) < _FALSE_DISCOVERIES**2
    return _discoveries(evidence) | (is_apart & together)


def _surprise_of_a_tie(vectors: RowVectors, pattern: Ints) -> tuple[Floats, Floats]:
    """By column, -ln of the chance that another row has the same cell: the median, or another."""
    n_rows, generator = len(pattern), np.random.default_rng(0)
    these = next(batches(vectors, generator.integers(n_rows, size=_TIE_SAMPLE)))
    those = (these + generator.integers(1, n_rows, len(these))) % n_rows
    one, other = vectors[pattern[these]], vectors[pattern[those]]
    both = (one != 0) * (other != 0)
    n_both, n_unequal = both.sum(axis=0), (both * (one != other)).sum(axis=0)
    n_off_median = np.bincount(pattern) @ (vectors != 0)
    tie = (n_off_median + 1) / (n_rows + 1) * (n_both - n_unequal + 1) / (n_both + 1)
    return -np.log((n_rows - n_off_median + 1) / (n_rows + 1)), -np.log(tie)


def _near_copies(
    vectors: RowVectors, strata: Ints, nearest: Ints, rough: Floats
) -> tuple[Ints, Ints]:
    """Pairs of rows, among rows of which no two are equal."""
    n_rows, count = nearest.shape
    most = min(int(count * (1 - _BEYOND)), count - 2)  # partners
    sizes = np.arange(most) + 2  # of the set, if the gap comes after each
    if most < 1 or vectors.shape[1] < _LEAST_COLUMNS:
        return np.zeros(0, int), np.zeros(0, int)
    loosest = np.minimum(_REPLICATE, _TIGHTNESS / sizes)
    # The root leaves room for the error of rough distances.
    has_gap = rough[:, :most] <= np.sqrt(loosest) * rough[:, 1 : most + 1]
    rows = np.flatnonzero(has_gap.any(axis=1))
    if not len(rows):
        return rows, rows
    is_spread = (vectors != 0).sum(axis=0) > _SPREAD * n_rows
    parts = [
        _gaps(vectors, batch, nearest[batch], most, is_spread)
        for batch in batches(vectors, rows, count)
    ]
    partners, ratios, evidence = map(np.concatenate, zip(*parts, strict=True))

    # Rows that make up most of their stratum, such as a class, are alike for that reason.
    of_stratum = 1 + np.cumsum(strata[partners[:, :most]] == strata[rows, None], axis=1)
    evidence[(of_stratum > 1) & (2 * of_stratum > np.bincount(strata)[strata[rows], None])] = 0
    for limit in (_REPLICATE, _NEAR):
        allowed = np.where(ratios <= np.minimum(limit, loosest), evidence, 0)
        best = np.zeros(n_rows)
        best[rows] = allowed.max(axis=1)
        is_copy = _discoveries(best)
        if is_copy.mean() > 0.5:
            break
    is_inside = is_copy[rows, None] & (np.arange(count) <= allowed.argmax(axis=1)[:, None])
    return rows[np.nonzero(is_inside)[0]], partners[is_inside]


def _gaps(
    vectors: RowVectors, rows: Ints, nearest: Ints, most: int, is_spread: NDArray[np.bool_]
) -> tuple[Ints, Floats, Floats]:
    """The neighbours in their true order; and for a gap after each, its ratio and its -ln p.

    Among rows scattered in d dimensions, the kth is within a ratio r of the next with a chance
    of r ** (k * d).
    """
    count, ranks = nearest.shape[1], np.arange(1, nearest.shape[1])
    own = vectors[np.repeat(rows, count)]
    squares = (own - vectors[nearest.ravel()]) ** 2
    order = np.argsort(squares.sum(axis=1).reshape(-1, count), axis=1)

    def log_sums(cells: RowVectors) -> Floats:
        """Of each neighbour's cells, the nearest neighbour first."""
        sums = cells.sum(axis=1).reshape(-1, count).astype(float)
        return np.log(np.take_along_axis(sums, order, axis=1) + _TINY)

    distances = log_sums(squares) / 2
    spacings = ranks * np.diff(distances)  # by chance, each has a mean of 1 / d
    later = np.cumsum(spacings[:, ::-1], axis=1)[:, ::-1] / ranks[::-1]
    # How many columns carry a distance: a gap that one or two make is no evidence.
    n_columns = np.exp(4 * distances - log_sums(squares**2))
    dimensions = np.minimum(1 / (later[:, 1 : most + 1] + _TINY), n_columns[:, 1 : most + 1])

    # Rows are not copies for being nearly empty, or for lacking the same cells.
    unrelated = log_sums(2 * own**2) / 2  # the distance to a row as full, with nothing in common
    known = distances if sparse.issparse(own) else log_sums(squares * ((own != 0) | ~is_spread)) / 2
    gaps = np.minimum(
        np.minimum(np.diff(distances), np.diff(known)), (unrelated - distances)[:, :-1]
    )
    gaps = gaps[:, :most].clip(0)
    evidence = ranks[:most].clip(max=_WITNESSES) * dimensions * gaps
    return np.take_along_axis(nearest, order, axis=1), np.exp(-gaps), evidence
