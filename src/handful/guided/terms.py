"""The small terms that sums are made of."""

import math
from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple

from handful.formula.operators import Op


class Shape(IntEnum):
    ONE = 0  # the constant term
    PLAIN = 1  # x
    HAS = 2  # has(x)
    LOG = 3  # log1p(a*x)
    STEP = 4  # x > a
    FLOOR = 5  # max(x, a)
    CAP = 6  # min(x, a)
    PRODUCT = 7  # (x - a)*(y - b)
    RATIO = 8  # x/y


class Term(NamedTuple):
    shape: Shape
    x: int = -1  # stored columns
    y: int = -1
    a: float = 0.0
    b: float = 0.0

    @property
    def columns(self) -> tuple[int, ...]:
        return tuple({self.x, self.y} - {-1})

    def express(
        self,
        column: Callable[[int], Any],
        number: Callable[[float], Any],
        call: Callable[..., Any],
        weight: Any = None,
    ) -> Any:
        """Build the term, times any weight, from parts that may be arrays or a formula's nodes."""

        def weighted(value: Any) -> Any:
            return value if weight is None else call(Op.MUL, weight, value)

        def centred(value: Any, centre: float) -> Any:
            return call(Op.SUB, value, number(centre))

        x = column(self.x)
        match self.shape:
            case Shape.HAS:
                return weighted(call(Op.HAS, x))
            case Shape.LOG:
                return weighted(call(Op.LOG1P, call(Op.MUL, number(self.a), x)))
            case Shape.STEP | Shape.FLOOR | Shape.CAP:
                return weighted(call(_KNOTTED[self.shape], x, number(self.a)))
            case Shape.RATIO:
                return call(Op.DIV, weighted(x), column(self.y))
            case Shape.PRODUCT if self.x == self.y:
                return weighted(call(Op.POW, centred(x, self.a), number(2.0)))
            case Shape.PRODUCT:
                return call(Op.MUL, weighted(centred(x, self.a)), centred(column(self.y), self.b))
        return weighted(x)


_KNOTTED = {Shape.STEP: Op.ABOVE, Shape.FLOOR: Op.MAX, Shape.CAP: Op.MIN}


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
