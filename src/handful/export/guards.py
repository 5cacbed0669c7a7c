"""Each operator of the table as plain arithmetic, with only those guards that its operands need."""

from collections.abc import Container
from dataclasses import dataclass
from typing import Literal

import numpy as np

from handful.export.expression import Expr, apply, cases, constant, flag, is_zero, step
from handful.export.spans import span_of
from handful.formula.operators import (
    ANGLE_LIMIT,
    EXP_LIMIT,
    LIMIT,
    OPERATORS,
    QUOTIENT_LIMIT,
    Op,
)

_LN_SMALLEST = -745.0  # exp of less than this is about to round to 0
_LN_NORMAL = -708.0  # and of less than this, to lose digits
_SPLITTER = 2.0**27 + 1

Branches = list[tuple[Expr, Expr | float]]


@dataclass(frozen=True)
class Arithmetic:
    """How a target calculates."""

    functions: Container[str]  # any of held, min, max, log1p and fmod that it lacks is made up
    overflow: Literal["infinite", "error", "never"] = "infinite"
    underflow_is_error: bool = False

    def call(self, op: Op, *operands: Expr) -> Expr:
        if all(it.kind == "constant" for it in operands):
            return constant(float(OPERATORS[op](*np.array([it.value for it in operands]))))
        span = span_of(op, *(it.span for it in operands))
        big = span.top > LIMIT and self.overflow != "never"
        tiny = span.least == 0 and self.underflow_is_error
        if op is Op.DIV:
            return step(self._quotient(*operands, big=big, tiny=tiny), span.held())
        value = self._unheld(op, operands[0], operands[-1], big, tiny)
        return step(self._held(value) if big else value, span.held())

    def _unheld(self, op: Op, a: Expr, b: Expr, big: bool, tiny: bool) -> Expr:
        match op:
            case Op.MUL if tiny:
                lost = _ln(a) + _ln(b) < _LN_SMALLEST
                return cases([(is_zero(a), 0), (is_zero(b), 0), (lost, 0)], a * b)
            case Op.NEG:
                return apply("neg", a)
            case Op.MOD:
                return self._remainder(a, b)
            case Op.COS:
                wild: Branches = [(abs(a) >= ANGLE_LIMIT, 0)] if a.span.top >= ANGLE_LIMIT else []
                return cases(wild, apply("cos", a))
            case Op.EXP:
                over: Branches = [(a > EXP_LIMIT, LIMIT)] * big
                return cases(over + [(a < _LN_SMALLEST, 0)] * tiny, apply("exp", a))
            case Op.LOG:
                return cases([(is_zero(a), 0)], _ln(a))
            case Op.LOG1P:
                return self._log1p(a)
            case Op.POW:
                return self._power(a, b, big)
            case Op.MIN | Op.MAX if OPERATORS[op].spelling not in self.functions:
                return cases([(a < b if op is Op.MIN else a > b, a)], b)
            case Op.ABOVE:
                return flag(a > b)
            case Op.HAS:
                return flag(a > 0 if a.span.low >= 0 else apply("!=", a, 0))
        return apply(OPERATORS[op].spelling, a, b)

    def _held(self, value: Expr) -> Expr:
        if "held" in self.functions:
            return apply("held", value)
        step(value)
        return cases([(value > LIMIT, LIMIT), (value < -LIMIT, -LIMIT)], value)

    def _quotient(self, a: Expr, b: Expr, *, big: bool, tiny: bool) -> Expr:
        branches: Branches = [(is_zero(b), 0)]
        if big and self.overflow == "infinite":
            return cases(branches, self._held(a / b))
        if big:
            branches += [(abs(a) > LIMIT * abs(b), LIMIT * apply("sign", a) * apply("sign", b))]
        if tiny:
            branches += [(is_zero(a), 0), (_ln(a) - _ln(b) < _LN_SMALLEST, 0)]
        return cases(branches, a / b)

    def _power(self, a: Expr, b: Expr, big: bool) -> Expr:
        exponent = self.call(Op.MUL, b, self.call(Op.LOG, a))
        branches: Branches = [(is_zero(a), cases([(is_zero(b), 1)], 0))]
        if big:
            branches += [(exponent > EXP_LIMIT, LIMIT)]
        if self.overflow == "error":  # LibreOffice's POWER fails even for a subnormal result
            branches += [(exponent < (_LN_SMALLEST if self.underflow_is_error else _LN_NORMAL), 0)]
        return cases(branches, apply("pow", abs(a), b))

    def _log1p(self, a: Expr) -> Expr:
        if "log1p" in self.functions:
            return apply("log1p", abs(a))
        # 1 + a would lose a small a's digits.
        small: Branches = [(abs(a) < 1e-5, 2 * abs(a) / (abs(a) + 2))] * (a.span.least < 1e-5)
        return cases(small, apply("ln", abs(a) + 1))

    def _remainder(self, a: Expr, b: Expr) -> Expr:
        wild = abs(a) >= QUOTIENT_LIMIT * abs(b)
        if "fmod" in self.functions:
            return cases([(wild, 0)], apply("fmod", a, b))
        # Dekker's exact product makes |a| - times*|b| exact. `times` may be one too many.
        times = step(cases([(wild, 0), (abs(a) < abs(b), 0)], apply("floor", abs(a) / abs(b))))
        (t, t_low), (d, d_low) = _halves(times), _halves(abs(b))
        product = step(times * abs(b))
        rest = step(abs(a) - product - (t * d - product + t * d_low + t_low * d + t_low * d_low))
        sign = apply("sign", a)
        return cases([(wild, 0), (rest < 0, sign * (rest + abs(b)))], sign * rest)


def _ln(a: Expr) -> Expr:
    return apply("ln", abs(a))


def _halves(a: Expr) -> tuple[Expr, Expr]:
    """Two numbers of 26 bits that add up to a."""
    high = step(_SPLITTER * a - (_SPLITTER * a - a))
    return high, a - high
