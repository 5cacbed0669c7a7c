"""Loops over rows that vectorise."""

import math

import numpy as np

from handful.engine.arrays import Floats
from handful.engine.compile import kernel, summing_kernel

_TAYLOR = tuple(1 / math.factorial(power) for power in range(11, -1, -1))
_NEGLIGIBLE = -64.0  # the log of a probability that counts as zero
_CONSTANT = 1e-12  # a deviation that is only rounding, in values of about unit size


@summing_kernel
def total(a: Floats) -> float:
    result = 0.0
    for i in range(len(a)):
        result += a[i]
    return result


@summing_kernel
def dot(a: Floats, b: Floats) -> float:
    result = 0.0
    for i in range(len(a)):
        result += a[i] * b[i]
    return result


@summing_kernel
def add_scaled(target: Floats, factor: float, source: Floats) -> None:
    for i in range(len(target)):
        target[i] += factor * source[i]


@summing_kernel
def copy_into(target: Floats, source: Floats) -> None:
    for i in range(len(source)):
        target[i] = source[i]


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
    return _softmax(scores, np.empty(scores.shape[1]), np.zeros(scores.shape[1]))


@summing_kernel
def _softmax(scores: Floats, highest: Floats, sums: Floats) -> float:
    copy_into(highest, scores[0])
    for label in range(1, len(scores)):
        for i in range(len(sums)):
            highest[i] = scores[label, i] if scores[label, i] > highest[i] else highest[i]
    for label in range(len(scores)):
        for i in range(len(sums)):
            scores[label, i] = _exp(scores[label, i] - highest[i])
            sums[i] += scores[label, i]
    for label in range(len(scores)):
        for i in range(len(sums)):
            scores[label, i] /= sums[i]
    # One log serves 64 rows: each sum is between 1 and the number of classes.
    result = total(highest)
    for start in range(0, len(sums), 64):
        block, product = sums[start : start + 64], 1.0
        for i in range(len(block)):
            product *= block[i]
        result += math.log(product)
    return result


@summing_kernel
def _exp(x: float) -> float:
    """exp(x) for x <= 0, to 13 digits. Unlike the library's, it vectorises."""
    root = 0.0
    for coefficient in _TAYLOR:
        root = root * (x / 256) + coefficient
    for _ in range(8):
        root *= root
    return root if x > _NEGLIGIBLE else 0.0
