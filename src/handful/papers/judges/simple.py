"""Naive Bayes and the nearest neighbour."""

import math

import numpy as np

from handful.arrays import Floats, Ints
from handful.engine.compile import kernel, lean_kernel
from handful.engine.maths import fill
from handful.papers.judges.split import (
    Cells,
    Indices,
    JudgeSplit,
    sorted_rows,
    unit_scaled,
    winners,
)

_LEAST_DEVIATION = 1 / 6  # in units of the precision
_LEAST_MASS = 1e-75


@kernel
def naive_bayes(table: Cells, split: JudgeSplit) -> Ints:
    """The class of each test row."""
    counts = np.zeros(table.n_classes)
    for row in table.order[0]:
        counts[table.labels[row]] += split.copies[row]
    scores = np.empty((table.n_classes, len(split.test)))
    for label in range(table.n_classes):
        fill(scores[label], math.log(counts[label] + 1) if counts[label] else -np.inf)
    for column in range(len(table.columns)):
        _add_log_likelihood(table, split, column, counts, scores)
    return winners(scores)


@kernel
def _add_log_likelihood(
    table: Cells, split: JudgeSplit, column: int, counts: Floats, scores: Floats
) -> None:
    values = table.columns[column]
    lowest, precision = _grid(table, split, column)
    if precision == 0:  # a constant column favours no class
        return
    # Whole steps from the lowest value: small integers, whose sums are exact at any magnitude.
    origin = np.rint(lowest / precision)
    sums, squares = np.zeros(len(counts)), np.zeros(len(counts))
    for row in table.order[column]:
        if split.copies[row]:
            steps = np.rint(values[row] / precision) - origin
            sums[table.labels[row]] += split.copies[row] * steps
            squares[table.labels[row]] += split.copies[row] * steps * steps
    for label in range(len(counts)):
        if counts[label] == 0:
            continue
        mean = sums[label] / counts[label]
        variance = squares[label] / counts[label] - mean * mean
        scale = 1 / math.sqrt(2 * max(variance, _LEAST_DEVIATION**2))
        for i in range(len(split.test)):
            gap = mean - (np.rint(values[split.test[i]] / precision) - origin)
            mass = (math.erfc((gap - 0.5) * scale) - math.erfc((gap + 0.5) * scale)) / 2
            scores[label, i] += math.log(max(mass, _LEAST_MASS))


@lean_kernel
def _grid(table: Cells, split: JudgeSplit, column: int) -> tuple[float, float]:
    """The lowest training value, and the mean gap between distinct ones (0 if there is none)."""
    values = table.columns[column]
    lowest = highest = -np.inf
    n_distinct = 0
    for row in table.order[column]:
        if split.copies[row]:
            if n_distinct == 0:
                lowest = values[row]
            n_distinct += values[row] > highest
            highest = values[row]
    return lowest, (highest - lowest) / max(n_distinct - 1, 1)


@kernel
def nearest_neighbour(table: Cells, split: JudgeSplit) -> Ints:
    """The class of each test row."""
    by_column = sorted_rows(table.order, split.copies)
    axis = _widest(table.columns, by_column)
    rows = by_column[axis]
    train, test = unit_scaled(table, split, rows), unit_scaled(table, split, split.test)
    votes = np.zeros((table.n_classes, len(split.test)))
    point, shrink = np.empty(len(train)), np.empty(len(train))
    nearest = np.empty(len(rows), np.uint32)
    for i in range(len(split.test)):
        for column in range(len(train)):
            point[column] = test[column, i]
            # A row outside the training range widens that range, for itself alone.
            shrink[column] = 1 / (max(point[column], 1.0) - min(point[column], 0.0))
        for k in range(_find_nearest(train, axis, point, shrink, nearest)):
            row = rows[nearest[k]]
            votes[table.labels[row], i] += split.copies[row]
    return winners(votes)


@lean_kernel
def _widest(columns: Floats, by_column: Indices) -> int:
    """The column whose middle half fills most of its range: a sweep along it ends soonest."""
    widest, best_share = 0, 0.0
    for column in range(len(columns)):
        values, rows = columns[column], by_column[column]
        quarter = len(rows) // 4
        middle = values[rows[-1 - quarter]] - values[rows[quarter]]
        whole = values[rows[-1]] - values[rows[0]]
        if middle > best_share * whole:
            widest, best_share = column, middle / whole
    return widest


@lean_kernel
def _find_nearest(train: Floats, axis: int, point: Floats, shrink: Floats, nearest: Indices) -> int:
    """Sweep both ways along the sorted `axis`, list the closest rows, and return their number."""
    along = train[axis]
    low, high = 0, len(along)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if along[middle] < point[axis] else (low, middle)
    least, n_nearest = np.inf, 0
    for step in range(1, -2, -2):
        i = low if step > 0 else low - 1
        while 0 <= i < len(along) and ((along[i] - point[axis]) * shrink[axis]) ** 2 <= least:
            distance = 0.0
            for column in range(len(point)):
                distance += ((train[column, i] - point[column]) * shrink[column]) ** 2
            if distance < least:
                least, n_nearest = distance, 0
            if distance == least:
                nearest[n_nearest] = i
                n_nearest += 1
            i += step
    return n_nearest
