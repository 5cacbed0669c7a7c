"""Loops over rows that vectorise. Each works in the type of its first array, float32 or float64."""

from typing import Any

from handful.engine.arrays import Floats
from handful.engine.compile import inline_kernel, summing_kernel
from handful.engine.maths import softmax_exp

_LANES = 32


@inline_kernel
def padded(length: int) -> int:
    """The next length at which a vectorised loop has no slow tail of single steps."""
    return (length + _LANES - 1) // _LANES * _LANES


@summing_kernel
def total(a: Floats) -> float:
    result: Any = a.dtype.type(0)
    for i in range(len(a)):
        result += a[i]
    return result


@summing_kernel
def dot(a: Floats, b: Floats) -> float:
    """Over the length of `a`."""
    result: Any = a.dtype.type(0)
    for i in range(len(a)):
        result += a[i] * b[i]
    return result


@summing_kernel
def add_scaled(target: Floats, factor: float, source: Floats) -> None:
    """target += factor * source, over the length of `target`."""
    times = target.dtype.type(factor)
    for i in range(len(target)):
        target[i] += times * source[i]


@summing_kernel
def fill(target: Floats, value: float) -> None:
    for i in range(len(target)):
        target[i] = value


@summing_kernel
def copy_into(target: Floats, source: Floats) -> None:
    """Over the length of `source`."""
    for i in range(len(source)):
        target[i] = source[i]


@summing_kernel
def exponentiate(scores: Floats, highest: Floats, out: Floats) -> None:
    """A softmax before it is normalised: exp of how far each score lies below its row's highest.

    `scores` and `out` are (classes, rows), and may be one array. `highest` (rows,) is filled in.
    """
    for i in range(len(highest)):
        highest[i] = scores[0, i]
    for label in range(1, len(scores)):
        for i in range(len(highest)):
            highest[i] = scores[label, i] if scores[label, i] > highest[i] else highest[i]
    # Two loops, since one that read `scores` and wrote `out` would not vectorise in place.
    for label in range(len(scores)):
        row = out[label]
        for i in range(len(highest)):
            row[i] = scores[label, i] - highest[i]
        for i in range(len(highest)):
            row[i] = softmax_exp(row[i])
