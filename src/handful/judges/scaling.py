"""Putting columns on one scale, and scores on the scale of probabilities."""

import math

import numpy as np

from handful.engine.arrays import Floats
from handful.engine.compile import kernel, summing_kernel
from handful.engine.vectors import add_scaled, dot, exponentiate, total

_CONSTANT = 1e-12  # a deviation that is only rounding, in values of about unit size


@summing_kernel
def standardise(train: Floats, test: Floats) -> None:
    """Give each training column mean 0 and sample deviation 1, and move the test rows alike."""
    for column in range(len(train)):
        values, others = train[column], test[column]
        mean = total(values) / len(values)
        for i in range(len(values)):
            values[i] -= mean
        deviation = math.sqrt(dot(values, values) / max(len(values) - 1, 1))
        scale = 1 / deviation if deviation > _CONSTANT else 0.0
        for i in range(len(values)):
            values[i] *= scale
        for i in range(len(others)):
            others[i] = (others[i] - mean) * scale


@kernel
def softmax(scores: Floats) -> float:
    """Turn (classes, rows) scores into probabilities. Returns the sum of the log normalisers."""
    highest, sums = np.empty(scores.shape[1], scores.dtype), np.zeros(scores.shape[1], scores.dtype)
    exponentiate(scores, highest, scores)
    for label in range(len(scores)):
        add_scaled(sums, 1.0, scores[label])
    return _normalise(scores, highest, sums)


@summing_kernel
def _normalise(scores: Floats, highest: Floats, sums: Floats) -> float:
    """Divide each row's scores by their sum. Returns what `softmax` does."""
    result = 0.0
    for i in range(len(highest)):
        result += highest[i]
    # One log serves 64 rows: each sum is between 1 and the number of classes.
    for start in range(0, len(sums), 64):
        block, product = sums[start : start + 64], 1.0
        for i in range(len(block)):
            product *= block[i]
        result += math.log(product)
    for i in range(len(sums)):
        sums[i] = 1 / sums[i]
    for label in range(len(scores)):
        for i in range(len(sums)):
            scores[label, i] *= sums[i]
    return result
