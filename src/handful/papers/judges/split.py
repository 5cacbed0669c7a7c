"""A judge's rows: sorted, shuffled, split and scaled."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from handful.arrays import Floats, Ints
from handful.engine.compile import inline_kernel, kernel
from handful.engine.maths import bits_of

# Unsigned, so that indexing with them needs no test for a negative index.
Indices = NDArray[np.uint32]

# Java's generator, with WEKA's seed: the judges must shuffle rows as WEKA does.
_SEED = 1
_MULTIPLIER = 0x5DEECE66D
_INCREMENT = 11
_STATES = 2**48
_DRAWS = 2**31

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # for Fibonacci hashing

# A test row may lie any number of training ranges away. This many still squares safely.
_FARTHEST = 1e30


class Cells(NamedTuple):
    """Labelled rows, and what `presort` found."""

    columns: Floats  # (columns, rows)
    labels: Indices  # (rows,)
    n_classes: int
    order: Indices  # (columns, distinct rows), by ascending value
    twin: Indices  # (rows,): the distinct row that stands for each row


class JudgeSplit(NamedTuple):
    """One division of a table's rows. There is at least one training row."""

    train: Indices
    test: Indices
    copies: Ints  # (rows,): how many training rows each distinct row stands for
    by_class: Indices  # the training rows, grouped by class, and otherwise in their own order
    edges: Ints  # (classes + 1,): of those groups
    repeats: Ints  # along `by_class`: the first of some twins has their number, and the others 0


def presort(columns: Floats, labels: Indices) -> tuple[Indices, Indices]:
    """The distinct rows in ascending order of each column, and each row's twin among them.

    Twins have the same values and label. Formulas over a few coarse columns make many.
    """
    twin = _twins(columns, labels)
    distinct = np.flatnonzero(twin == np.arange(len(twin))).astype(np.uint32)
    return distinct[columns.take(distinct, axis=1).argsort()], twin


@kernel
def _twins(columns: Floats, labels: Indices) -> Indices:
    """The first row that equals each, by a hash table with linear probing."""
    twin, seen = np.empty(len(labels), np.uint32), np.full(4 * len(labels), -1, np.int32)
    for row in range(len(labels)):
        mixed = np.uint64(labels[row])
        for column in range(len(columns)):
            bits = np.uint64(bits_of(columns[column, row] + 0.0))  # the same for -0.0 as for 0.0
            mixed = (mixed ^ bits ^ (bits >> np.uint64(32))) * _GOLDEN
        place = np.int64(mixed >> np.uint64(33)) * len(seen) >> 31
        while seen[place] >= 0 and not _are_twins(columns, labels, row, seen[place]):
            place = (place + 1) % len(seen)
        if seen[place] < 0:
            seen[place] = row
        twin[row] = seen[place]
    return twin


@inline_kernel
def _are_twins(columns: Floats, labels: Indices, one: int, other: int) -> bool:
    equal = labels[one] == labels[other]
    for column in range(len(columns)):
        equal &= columns[column, one] == columns[column, other]
    return equal


@kernel
def sorted_rows(order: Indices, copies: Ints) -> Indices:
    """The rows that have copies, in ascending order of each column, without sorting again."""
    n_chosen = 0
    for row in order[0]:
        n_chosen += copies[row] > 0
    rows = np.empty((len(order), n_chosen), np.uint32)
    for column in range(len(order)):
        source, target = order[column], rows[column]
        i = filled = 0
        while filled < n_chosen:
            row = source[i]
            is_chosen = copies[row] > 0
            target[filled] = row
            i, filled = i + 1, filled + is_chosen
    return rows


@kernel
def make_split(table: Cells, folds: Ints, fold: int) -> JudgeSplit:
    """Hold out the rows whose entry in `folds` is `fold`."""
    train, test = np.empty(len(folds), np.uint32), np.empty(len(folds), np.uint32)
    copies, n_train = np.zeros(len(folds), np.int64), 0
    for row in range(len(folds)):
        if folds[row] == fold:
            test[row - n_train] = row
        else:
            train[n_train] = row
            copies[table.twin[row]] += 1
            n_train += 1
    train, test = train[:n_train], test[: len(folds) - n_train]
    by_class, edges = _by_class(table, train)
    repeats, uncounted = np.empty(n_train, np.int64), copies.copy()
    for i in range(n_train):
        twin = table.twin[by_class[i]]
        repeats[i], uncounted[twin] = uncounted[twin], 0
    return JudgeSplit(train, test, copies, by_class, edges, repeats)


@kernel
def unit_scaled(table: Cells, split: JudgeSplit, rows: Indices) -> Floats:
    """The (columns, rows) values, scaled so that the training rows span [0, 1] or are all 0."""
    scaled = np.empty((len(table.columns), len(rows)), np.float64)
    for column in range(len(scaled)):
        values, order, target = table.columns[column], table.order[column], scaled[column]
        first, last = 0, len(order) - 1
        while split.copies[order[first]] == 0:
            first += 1
        while split.copies[order[last]] == 0:
            last -= 1
        low, high = values[order[first]], values[order[last]]
        span = high - low if high > low else np.inf
        for i in range(len(rows)):
            target[i] = values[rows[i]]
        for i in range(len(rows)):
            target[i] = min(max((target[i] - low) / span, -_FARTHEST), _FARTHEST)
    return scaled


@kernel
def _by_class(table: Cells, train: Indices) -> tuple[Indices, Ints]:
    edges = np.zeros(table.n_classes + 2, np.int64)
    for row in train:
        edges[table.labels[row] + 2] += 1
    for i in range(2, len(edges)):
        edges[i] += edges[i - 1]
    rows = np.empty(len(train), np.uint32)
    for row in train:
        rows[edges[table.labels[row] + 1]] = row
        edges[table.labels[row] + 1] += 1
    return rows, edges[:-1]


@kernel
def winners(scores: Floats) -> Ints:
    """The best class of each row, from (classes, rows) scores. The earlier class wins a tie."""
    best = np.zeros(scores.shape[1], np.int64)
    for label in range(1, len(scores)):
        for i in range(len(best)):
            if scores[label, i] > scores[best[i], i]:
                best[i] = label
    return best


@kernel
def new_stream() -> Ints:
    stream = np.empty(1, np.int64)
    stream[0] = _SEED ^ _MULTIPLIER
    return stream


@kernel
def shuffled(n: int, stream: Ints) -> Indices:
    """A permutation of range(n), filled from the last place to the first."""
    result = np.empty(n, np.uint32)
    for i in range(n):
        result[i] = i
    state, bound = stream[0], n
    while bound > 1:
        state = (state * _MULTIPLIER + _INCREMENT) & (_STATES - 1)
        draw = state >> 17
        is_power_of_two = bound & (bound - 1) == 0
        pick = draw * bound >> 31 if is_power_of_two else draw % bound
        if is_power_of_two or draw - pick + bound <= _DRAWS:  # else biased: draw again
            bound -= 1
            result[bound], result[pick] = result[pick], result[bound]
    stream[0] = state
    return result
