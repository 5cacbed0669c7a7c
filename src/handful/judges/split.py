"""What every judge is given: a presorted table, split into training and test rows."""

from typing import NamedTuple

import numpy as np

from handful.engine.arrays import Floats, Ints
from handful.engine.compile import kernel
from handful.judges.presort import Indices

# A test row may lie any number of training ranges away. This many still squares safely.
_FARTHEST = 1e30


class Table(NamedTuple):
    """Labelled rows, and what `presort` found."""

    columns: Floats  # (columns, rows)
    labels: Indices  # (rows,)
    n_classes: int
    order: Indices  # (columns, distinct rows), by ascending value
    twin: Indices  # (rows,): the distinct row that stands for each row


class Split(NamedTuple):
    """One division of a table's rows. There is at least one training row."""

    train: Indices
    test: Indices
    copies: Ints  # (rows,): how many training rows each distinct row stands for


@kernel
def make_split(twin: Indices, folds: Ints, fold: int) -> Split:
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
    return Split(train[:n_train], test[: len(folds) - n_train], copies)


@kernel
def unit_scaled(table: Table, split: Split, rows: Indices) -> Floats:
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
        width = high - low if high > low else np.inf
        for i in range(len(rows)):
            target[i] = values[rows[i]]
        for i in range(len(rows)):
            target[i] = min(max((target[i] - low) / width, -_FARTHEST), _FARTHEST)
    return scaled


@kernel
def rows_by_class(table: Table, split: Split) -> tuple[Indices, Ints]:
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
