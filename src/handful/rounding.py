"""Short numbers: the fewest digits that are close enough."""

import math
from collections.abc import Container

import numpy as np

from handful.arrays import Floats
from handful.formula.nodes import Constant, Formula, Node
from handful.formula.operators import LIMIT
from handful.formula.simplify import Simplifier


def significant(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def with_digits(formula: Formula, digits: int, kept: Container[Node] = ()) -> Formula:
    """With each constant rounded, but those that are `kept`."""
    builder = Simplifier()
    nodes = (
        Constant(significant(node.value, digits))
        if isinstance(node, Constant) and node not in kept
        else node
        for node in formula.nodes
    )
    return builder.formula(builder.include(Formula(tuple(nodes))))


def between(low: float, high: float) -> float:
    """A short number in the middle half of the gap."""
    return rounded((low + high) / 2, (high - low) / 4)


def rounded(value: float, tolerance: float) -> float:
    """The number with the fewest digits that lies within `tolerance` of `value`."""
    if not tolerance > 0:
        return float(value)
    digits = -math.floor(math.log10(tolerance))
    return next(
        short + 0.0
        for places in range(digits - 1, digits + 2)
        if abs((short := round(float(value), places)) - value) <= tolerance
    )


def roundest(low: float, high: float) -> float:
    """From low to high: 0, or else a multiple of the largest of ..., 10, 5, 1, 0.5, ... it can."""
    if low <= 0 <= high:
        return 0.0
    if not 1e-300 < high - low < 1e300:
        return low
    # Of a unit that is longer than the range, one multiple at most is in it: no rounder can differ.
    middle, places = float(low + high) / 2, -math.floor(math.log10(high - low)) - 1
    for parts, digits in ((1, places), (2, places), (1, places + 1)):
        if low <= (number := round(parts * middle, digits) / parts) <= high:
            return number
    return low


def short_share(share: float) -> float:
    """To three digits of itself or of the rest, so that it is never 0 or 1."""
    share = min(max(float(share), 1e-100), 1 - 1e-12)
    return round(share, 2 - math.floor(math.log10(min(share, 1 - share))))


def rounded_for_range(value: float, spread: float) -> float:
    """To two digits of itself or of the column's spread, whichever is finer."""
    scale = min(abs(value), spread or math.inf)
    digits = 1 - math.floor(math.log10(scale)) if scale else 0
    return min(max(round(float(value), digits), -LIMIT), LIMIT) + 0.0


def short_median(cells: Floats) -> float:
    """The lower median, to four digits of itself or of the column's range, whichever is finer."""
    known = cells[~np.isnan(cells)]
    if not len(known):
        return 0.0
    middle = (len(known) - 1) // 2
    median = float(np.partition(known, middle)[middle])
    if not (scale := min(abs(median), float(np.ptp(known)))):
        return median + 0.0
    return round(median, max(0, 3 - math.floor(math.log10(scale))))
