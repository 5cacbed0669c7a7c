"""Round numbers at which to split a column."""

import math

import numpy as np
from scipy.special import logit

from handful.engine.arrays import Floats


def round_thresholds(values: Floats, below: Floats, step: float) -> list[tuple[float, bool]]:
    """The roundest number in each stretch of a column, and whether it goes with the cells above.

    `values` are distinct and ascending, and `below` is the share of rows up to each but the last.
    A stretch is `step` wide in the log odds of that share, so the tails, where the sick are, get
    finer ones.
    """
    stretches = np.round(logit(np.clip(below, 1e-3, 1 - 1e-3)) / step)
    ends = values[[0, *(np.flatnonzero(np.diff(stretches)) + 1), -1]].tolist()
    numbers = map(roundest, ends, ends[1:])
    return [(it, it == high) for it, high in zip(numbers, ends[1:], strict=True)]


def roundest(low: float, high: float) -> float:
    """From low to high: 0, or else a multiple of the largest of ..., 10, 5, 1, 0.5, ... it can."""
    if low <= 0 <= high:
        return 0.0
    middle, largest = (low + high) / 2, math.floor(math.log10(max(-low, high)))
    for power in range(largest, max(largest - 16, -300), -1):
        for unit in (5, 1):
            number = float(f"{unit * round(middle / (unit * 10.0**power))}e{power}")
            if low <= number <= high:
                return number
    return low
