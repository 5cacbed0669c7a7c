"""Bounds on a value, which prove that a guard is not needed.

Rounding is monotone, so bounds worked out in float64 hold for float64.
"""

import math
from typing import NamedTuple

from handful.formula.operators import EXP_LIMIT, LIMIT, Op

SMALLEST = math.ulp(0.0)
_SLACK = 1.001  # for the last digit of a maths library


class Span(NamedTuple):
    low: float = -LIMIT
    high: float = LIMIT
    least: float = SMALLEST  # magnitude, 0 apart. It is 0 if the value can underflow

    @property
    def top(self) -> float:
        return max(-self.low, self.high)

    @property
    def has_zero(self) -> bool:
        return self.low <= 0 <= self.high

    def held(self) -> "Span":
        low, high = (max(-LIMIT, min(it, LIMIT)) for it in (self.low, self.high))
        return Span(low, high, min(max(self.least, low, -high, SMALLEST), LIMIT))


FLAG = Span(0.0, 1.0, 1.0)


def span_of(op: Op, a: Span, b: Span = FLAG) -> Span:
    """Of an operator's result, before that is held within ±LIMIT."""
    match op:
        case Op.ADD:
            return _sum(a, b)
        case Op.SUB:
            return _sum(a, span_of(Op.NEG, b))
        case Op.NEG:
            return Span(-a.high, -a.low, a.least)
        case Op.MUL:
            corners = [x * y for x in a[:2] for y in b[:2]]
            return Span(min(corners), max(corners), a.least * b.least)
        case Op.DIV:
            return Span(-a.top / b.least, a.top / b.least, a.least / max(b.top, SMALLEST))
        case Op.MOD:
            return Span(-min(a.top, b.top), min(a.top, b.top))
        case Op.MIN | Op.MAX:
            pick = min if op is Op.MIN else max
            return Span(pick(a.low, b.low), pick(a.high, b.high), min(a.least, b.least))
        case Op.COS:
            return Span(-1.0, 1.0, 1e-30)  # no float64 is that near an odd multiple of π/2
        case Op.EXP:
            low, high = (math.exp(min(it, EXP_LIMIT)) for it in (a.low, a.high))
            return Span(low / 2, high * _SLACK, low / 2)
        case Op.LOG:
            return Span(-746.0, EXP_LIMIT, 1e-17)
        case Op.LOG1P:
            return Span(0.0, math.log1p(a.top) * _SLACK, math.log1p(a.least) / 2)
        case Op.POW:
            return Span(0.0, math.inf, 0.0)
        case Op.ABOVE | Op.HAS:
            return FLAG


def _sum(a: Span, b: Span) -> Span:
    cancelled = max(a.least, b.least) * 2.0**-54
    alone = [one.least for one, other in ((a, b), (b, a)) if other.has_zero]
    return Span(a.low + b.low, a.high + b.high, max(min([cancelled, *alone]), SMALLEST))
