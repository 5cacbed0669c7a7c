"""What a column's values say about the terms that suit it, so that its units do not matter."""

import math
from random import Random
from typing import NamedTuple

import numpy as np

from handful.engine.arrays import Floats
from handful.guided.constants import TUNED


class Profile(NamedTuple):
    column: int
    centre: float  # a short number near its mean
    knots: list[float]  # short numbers between its values; none if it has only two
    zeros: float = 0.0  # their share of the cells
    positive: bool = False
    log_scale: float = 0.0  # 1 / a typical small value, if it starts at 0 and has a long tail


def profile(column: int, cells: Floats, shares: Floats, generator: Random) -> Profile:
    """`cells` and their `shares` of the weight are (points,)."""
    order = np.argsort(cells)
    cells, shares = cells[order], shares[order]
    gaps = np.flatnonzero(cells[1:] > cells[:-1])
    if len(gaps) < 2:
        return Profile(column, 0.0 if 0 in (cells[0], cells[-1]) else float(cells[0]), [])
    # Evenly by weight, so that rare classes get their share of thresholds.
    quantiles = (np.arange(TUNED.knots) + generator.random()) / TUNED.knots
    wanted = np.searchsorted(np.cumsum(shares)[gaps], quantiles)
    chosen = np.unique(gaps[np.minimum(wanted, len(gaps) - 1)])
    sides = zip(cells[chosen].tolist(), cells[chosen + 1].tolist(), strict=True)
    mean = float(cells @ shares)
    return Profile(
        column,
        centre=rounded(mean, float(np.abs(cells - mean) @ shares) / 4),
        knots=[rounded((low + high) / 2, (high - low) / 4) for low, high in sides],
        zeros=float(np.mean(cells == 0)),
        positive=bool(cells[0] > 0),
        log_scale=_log_scale(cells),
    )


def _log_scale(ascending: Floats) -> float:
    if ascending[0] < 0:
        return 0.0
    positive = ascending[ascending > 0]
    unit = positive[len(positive) // 10]
    return rounded(1 / unit, 0.4 / unit) if positive[-1] > TUNED.long_tail * unit > 1e-140 else 0.0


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
