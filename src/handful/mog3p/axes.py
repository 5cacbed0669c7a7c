"""The axes of a projection, freed of their units. Points have the shape (rows, axes)."""

from typing import NamedTuple

import numpy as np

from handful.engine.arrays import Floats
from handful.formula.operators import LIMIT

_ROUNDING = 1e-13  # a spread this small beside the values is rounding error
_COLLINEAR = 1e-8  # the least variance of standardised points in any direction
_GRID = 2.0**30  # steps to a standard deviation


class Scale(NamedTuple):
    """What standardises each axis. Called on points, it standardises them."""

    centre: Floats
    spread: Floats  # infinite for a constant axis, which then becomes 0

    @classmethod
    def of(cls, points: Floats) -> "Scale":
        # One layout gives one order of summing, and so the same bits for the same values.
        axes = np.ascontiguousarray(points.T)
        largest = np.maximum(np.abs(axes).max(axis=1), np.finfo(float).tiny)
        unit = axes / largest[:, None]  # whose squares neither overflow nor vanish
        centre = unit.sum(axis=1) / len(points)
        unit -= centre[:, None]
        spread = np.sqrt((unit * unit).sum(axis=1) / len(points))
        return cls(centre * largest, np.where(spread > _ROUNDING, spread * largest, np.inf))

    def __call__(self, points: Floats) -> Floats:
        with np.errstate(over="ignore"):  # a new row can lie any number of spreads away
            return ((np.asfortranarray(points) - self.centre) / self.spread).clip(-LIMIT, LIMIT)


def standardised(points: Floats) -> Floats | None:
    """Or None if an axis is constant, or is a linear function of the others.

    Rounded, so that one picture gets one verdict in any units, and however it was computed.
    """
    scaled = np.rint(Scale.of(points)(points) * _GRID) / _GRID + 0.0  # no -0.0
    return scaled if np.linalg.eigvalsh(scaled.T @ scaled)[0] > _COLLINEAR * len(points) else None
