"""Finding rows that are more alike than chance allows.

Chance is judged by each row's own neighbours, so classes, clusters and correlated columns do not
make copies. What marks copies is a gap: they are far nearer to each other than to any other row.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import bdtr

from handful.engine.arrays import Floats, Ints
from handful.study.points import Points, batches, equal_rows, neighbours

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


def find_copies(points: Points, labels: Ints) -> Ints:
    """A number for each row, from 0 up, that copies and near copies share."""
    pattern = equal_rows(points)
    first = np.unique(pattern, return_index=True)[1]
    if len(first) < 2:
        return np.arange(len(pattern))
    distinct = points[first]
    nearest, rough = neighbours(distinct, min(_NEIGHBOURS, len(first) - 1))
    rows, partners = _near_copies(distinct, labels[first], nearest, rough)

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
    descending = np.sort(evidence)[::-1]
    needed = np.log(len(evidence) / (_FALSE_DISCOVERIES * np.arange(1, len(evidence) + 1)))
    return evidence >= descending[descending >= needed].min(initial=np.inf)


def _exact_copies(points: Points, pattern: Ints, nearest: Ints) -> NDArray[np.bool_]:
    """Which of the distinct rows were copied, given which one each row of the table equals.

    Where rows are equal by chance, others differ from them in only a cell or two. So a row's p
    is the chance that one as alike as its next would match in the other cells too, and at
    least the chance that any row would match in all.
    """
    repeated = np.flatnonzero(np.bincount(pattern) > 1)
    evidence, n_differing = np.zeros((2, points.shape[0]))
    if not len(repeated):
        return evidence > 0
    of_median, of_other = _surprise_of_a_tie(points, pattern)
    count = nearest.shape[1]
    for rows in batches(points, repeated, count):
        own = points[np.repeat(rows, count)]
        differs = own != points[nearest[rows].ravel()]
        missed = differs @ of_median + (differs * (own != 0)) @ (of_other - of_median)
        is_off_median = points[rows] != 0
        by_any = of_median.sum() + is_off_median @ (of_other - of_median) - np.log(len(pattern))
        by_next = missed.reshape(-1, count).min(axis=1)
        by_empty = is_off_median @ of_other  # empty rows are alike, but not copies
        evidence[rows] = np.min([by_any, by_next, by_empty], axis=0)
        n_differing[rows] = differs.sum(axis=1).reshape(-1, count).min(axis=1)
    # Many repeats with hardly a near miss are evidence together, even if none is alone.
    is_apart = (n_differing > _NEAR_MISS) & (evidence > 0)
    together = bdtr(len(repeated) - is_apart.sum(), len(repeated), 0.5) < _FALSE_DISCOVERIES**2
    return _discoveries(evidence) | (is_apart & together)


def _surprise_of_a_tie(points: Points, pattern: Ints) -> tuple[Floats, Floats]:
    """By column, -ln of the chance that another row has the same cell: the median, or another."""
    n_rows, generator = len(pattern), np.random.default_rng(0)
    these = next(batches(points, generator.integers(n_rows, size=_TIE_SAMPLE)))
    those = (these + generator.integers(1, n_rows, len(these))) % n_rows
    one, other = points[pattern[these]], points[pattern[those]]
    both = (one != 0) * (other != 0)
    n_both, n_unequal = both.sum(axis=0), (both * (one != other)).sum(axis=0)
    n_off_median = np.bincount(pattern) @ (points != 0)
    tie = (n_off_median + 1) / (n_rows + 1) * (n_both - n_unequal + 1) / (n_both + 1)
    return -np.log((n_rows - n_off_median + 1) / (n_rows + 1)), -np.log(tie)


def _near_copies(points: Points, labels: Ints, nearest: Ints, rough: Floats) -> tuple[Ints, Ints]:
    """Pairs of rows, among rows of which no two are equal."""
    n_rows, count = nearest.shape
    most = min(int(count * (1 - _BEYOND)), count - 2)  # partners
    sizes = np.arange(most) + 2  # of the set, if the gap comes after each
    if most < 1 or points.shape[1] < _LEAST_COLUMNS:
        return np.zeros(0, int), np.zeros(0, int)
    loosest = np.minimum(_REPLICATE, _TIGHTNESS / sizes)
    # The root leaves room for the error of rough distances.
    has_gap = rough[:, :most] <= np.sqrt(loosest) * rough[:, 1 : most + 1]
    rows = np.flatnonzero(has_gap.any(axis=1))
    if not len(rows):
        return rows, rows
    is_spread = (points != 0).sum(axis=0) > _SPREAD * n_rows
    parts = [_gaps(points, it, nearest[it], most, is_spread) for it in batches(points, rows, count)]
    partners, ratios, evidence = map(np.concatenate, zip(*parts, strict=True))

    # Rows that make up most of their class are alike because they are a class.
    of_class = 1 + np.cumsum(labels[partners[:, :most]] == labels[rows, None], axis=1)
    evidence[(of_class > 1) & (2 * of_class > np.bincount(labels)[labels[rows], None])] = 0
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
    points: Points, rows: Ints, nearest: Ints, most: int, is_spread: NDArray[np.bool_]
) -> tuple[Ints, Floats, Floats]:
    """The neighbours in their true order; and for a gap after each, its ratio and its -ln p.

    Among rows scattered in d dimensions, the kth is within a ratio r of the next with a chance
    of r ** (k * d).
    """
    count, ranks = nearest.shape[1], np.arange(1, nearest.shape[1])
    own = points[np.repeat(rows, count)]
    squares = (own - points[nearest.ravel()]) ** 2
    order = np.argsort(squares.sum(axis=1).reshape(-1, count), axis=1)

    def log_sums(cells: Points) -> Floats:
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
