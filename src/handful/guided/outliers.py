"""Seeing past a few wild cells, such as slips or -9999 for "unknown", which swamp a column."""

import numpy as np

from handful.engine.arrays import Floats
from handful.engine.compile import lean_kernel, summing_kernel
from handful.guided.basis import standardise

_WILD = 3.0  # deviations
_SWAMPED = 0.05  # the share of the variance that the other cells are left with
_ROUNDS = 4  # the wildest cells hide those that are less so


@lean_kernel
def tame(cells: Floats, shares: Floats, term: Floats) -> bool:
    """Given the cells and their standardised `term`, pull in both any cells that swamp the rest."""
    tamed = False
    for _ in range(_ROUNDS):
        if _usual_variance(term, shares) > _SWAMPED:
            break
        low, high = np.inf, -np.inf
        for i in range(len(cells)):
            if abs(term[i]) <= _WILD:
                low, high = min(low, cells[i]), max(high, cells[i])
        if not low < high:
            break
        for i in range(len(cells)):
            cells[i] = min(max(cells[i], low), high)
        standardise(cells, shares, term)
        tamed = True
    return tamed


@summing_kernel
def _usual_variance(term: Floats, shares: Floats) -> float:
    mass = total = squares = 0.0
    for i in range(len(term)):
        share = shares[i] * (abs(term[i]) <= _WILD)
        mass += share
        total += share * term[i]
        squares += share * term[i] * term[i]
    return squares - total * total / mass
