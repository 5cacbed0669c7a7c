"""Centring and scaling a column. Cells, their shares of the weight, and results are (points,)."""

import numpy as np

from handful.engine.arrays import Floats, Ints
from handful.engine.compile import kernel, lean_kernel, summing_kernel
from handful.engine.store import Store, gather

_FAR = 1e6  # deviations; a new point further out would overflow float32 when squared
_WILD = 3.0  # deviations
_SWAMPED = 0.05  # the share of the variance that the other cells are left with
_ROUNDS = 4  # the wildest cells hide those that are less so


@lean_kernel
def standardise(cells: Floats, shares: Floats, out: Floats) -> tuple[float, float, float]:
    """Write the cells centred and scaled. Returns the centre, the scale and their new variance.

    The scale is the deviation that the cells would have if at most half were zero. By its own
    tiny deviation, a rare word's weight would escape all shrinkage.
    """
    centre, variance, zeros = _moments(cells, shares)
    scale = np.sqrt(variance / (4 * zeros * (1 - zeros)) if 0.5 < zeros < 1 else variance)
    if not 1e-140 + 1e-14 * abs(centre) < scale < np.inf:
        scale = 0.0
    rescale(cells, centre, scale, out)
    return centre, scale, variance / scale**2 if scale else 0.0


@lean_kernel
def rescale(cells: Floats, centre: float, scale: float, out: Floats) -> None:
    factor = 1 / scale if scale else 0.0
    for i in range(len(cells)):
        value = (cells[i] - centre) * factor
        value = value if value < _FAR else _FAR
        out[i] = value if value > -_FAR else -_FAR


@summing_kernel
def _moments(cells: Floats, shares: Floats) -> tuple[float, float, float]:
    """The mean, the variance and the share of zeros."""
    total = zeros = variance = drift = 0.0
    for i in range(len(cells)):
        total += shares[i] * cells[i]
        zeros += shares[i] * (cells[i] == 0)
    for i in range(len(cells)):
        drift += shares[i] * (cells[i] - total)
        variance += shares[i] * (cells[i] - total) ** 2
    return total, max(variance - drift**2, 0.0), zeros


@lean_kernel
def tame(cells: Floats, shares: Floats, term: Floats) -> bool:
    """Pull in any wild cells, such as -9999 for "unknown", in `cells` and their scaled `term`."""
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


@kernel
def scaled_columns(store: Store, columns: Ints, rows: Ints, shares: Floats) -> Floats:
    """These columns, scaled and tamed: float32 of shape (columns, points)."""
    cells, terms = np.empty(len(rows)), np.empty((len(columns), len(rows)), np.float32)
    for at in range(len(columns)):
        gather(store, columns[at], rows, cells)
        standardise(cells, shares, terms[at])
        tame(cells, shares, terms[at])
    return terms
