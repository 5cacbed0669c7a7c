"""A judge's rows: sorted, shuffled, split and scaled."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from handful.arrays import Floats, Ints
from handful.engine.compile import kernel, lean_kernel

# Unsigned, so that indexing with them needs no test for a negative index.
Indices = NDArray[np.uint32]

# Java's generator, with WEKA's seed: the judges must shuffle rows as WEKA does.
_SEED = 1
_MULTIPLIER = 0x5DEECE66D
_INCREMENT = 11
_STATES = 2**48
_DRAWS = 2**31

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


@kernel
def presort(columns: Floats, labels: Indices, n_classes: int) -> tuple[Indices, Indices]:
    """The distinct rows in ascending order of each column, and each row's twin among them.

    Twins have the same values and label. Formulas over a few coarse columns make many.
    """
    n_columns, n_rows = columns.shape
    order = np.empty((n_columns, n_rows), np.uint32)
    twin, first = np.empty(n_rows, np.uint32), np.zeros(n_classes, np.int64)
    for row in range(n_rows - 1, -1, -1):
        first[labels[row]] = row
    for row in range(n_rows):
        twin[row] = first[labels[row]]
    for column in range(n_columns):
        _merge_sort(columns[column], order[column], np.empty(n_rows, np.uint32))
        _part_twins(columns[column], order[column], twin, np.zeros(n_rows, np.int64))
    is_distinct = np.zeros(n_rows, np.int64)
    for row in range(n_rows):
        is_distinct[twin[row]] = 1
    return sorted_rows(order, is_distinct), twin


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


@lean_kernel
def _merge_sort(values: Floats, rows: Indices, runs: Indices) -> None:
    for row in range(len(rows)):
        rows[row] = row
    length = 1
    while length < len(rows):
        for i in range(len(rows)):
            runs[i] = rows[i]
        for start in range(0, len(rows) - length, 2 * length):
            i, j = start, start + length
            middle, stop = j, min(j + length, len(rows))
            # Once the left run is used up, the rest of the right one is in place already.
            while i < middle:
                from_right = j < stop and values[runs[j]] < values[runs[i]]
                rows[i + j - middle] = runs[j if from_right else i]
                i, j = i + 1 - from_right, j + from_right
        length *= 2


@lean_kernel
def _part_twins(values: Floats, rows: Indices, twin: Indices, latest: Ints) -> None:
    """Keep as twins only the rows that are equal in this column too."""
    run_start = 0
    for i in range(len(rows)):
        if values[rows[i]] != values[rows[run_start]]:
            run_start = i
        group = twin[rows[i]]
        if latest[group] <= run_start:  # one more than where the group's newest part began
            latest[group] = i + 1
        twin[rows[i]] = rows[latest[group] - 1]


@kernel
def make_split(twin: Indices, folds: Ints, fold: int) -> JudgeSplit:
    """Hold out the rows whose entry in `folds` is `fold`."""
    train, test = np.empty(len(folds), np.uint32), np.empty(len(folds), np.uint32)
    copies, n_train = np.zeros(len(folds), np.int64), 0
    for row in range(len(folds)):
        if folds[row] == fold:
            test[row - n_train] = row
        else:
            train[n_train] = row
            copies[twin[row]] += 1
            n_train += 1
    return JudgeSplit(train[:n_train], test[: len(folds) - n_train], copies)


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
def rows_by_class(table: Cells, split: JudgeSplit) -> tuple[Indices, Ints]:
    """The training rows grouped by class, in their own order, and the edges of the groups."""
    edges = np.zeros(table.n_classes + 2, np.int64)
    for row in split.train:
        edges[table.labels[row] + 2] += 1
    for i in range(2, len(edges)):
        edges[i] += edges[i - 1]
    rows = np.empty(len(split.train), np.uint32)
    for row in split.train:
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
