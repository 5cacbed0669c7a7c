"""What SPEA2 minimises: the paper's three objectives, and the user's own."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from handful.arrays import Floats, Ints
from handful.errors import HandfulError
from handful.formula.nodes import Formula

OBJECTIVES = ("classifiability", "separation", "size")


class Picture(NamedTuple):
    """What an objective of the user's own is given."""

    points: Floats  # (rows, axes), standardised
    labels: Ints
    formulas: Sequence[Formula]

    @property
    def columns(self) -> list[str]:
        return sorted({leaf.name for axis in self.formulas for leaf in axis.leaves})

    @property
    def length(self) -> int:
        return max(axis.length for axis in self.formulas)


Objective = str | Callable[[Picture], float]


def own_number(value: Any, source: str) -> float:
    """What a function of the user's returned. One that is not finite counts as infinite."""
    try:
        number = float(value)
    except (TypeError, ValueError):
        raise HandfulError(
            f"{source} returned a {type(value).__name__}. Return one number."
        ) from None
    return number if math.isfinite(number) else math.inf
