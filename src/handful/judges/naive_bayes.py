"""Gaussian naive Bayes on values rounded to each column's precision (WEKA's NaiveBayes)."""

import math

import numpy as np

from handful.engine.arrays import Floats, Ints
from handful.engine.compile import kernel, lean_kernel
from handful.judges.split import Split, Table, winners

_LEAST_DEVIATION = 1 / 6  # in units of the precision
_LEAST_MASS = 1e-75


@kernel
def naive_bayes(table: Table, split: Split) -> Ints:
    """The class of each test row."""
    counts = np.zeros(table.n_classes)
    for row in table.order[0]:
        counts[table.labels[row]] += split.copies[row]
    scores = np.empty((table.n_classes, len(split.test)))
    for label in range(table.n_classes):
        log_prior = math.log(counts[label] + 1) if counts[label] else -np.inf
        for i in range(len(split.test)):
            scores[label, i] = log_prior
    for column in range(len(table.columns)):
        _add_log_likelihood(table, split, column, counts, scores)
    return winners(scores)


@kernel
def _add_log_likelihood(
    table: Table, split: Split, column: int, counts: Floats, scores: Floats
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
def _grid(table: Table, split: Split, column: int) -> tuple[float, float]:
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
