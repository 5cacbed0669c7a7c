"""The expressions that exports are written from, with the range of values that each can take."""

import math
import operator
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from handful.formula.operators import ANGLE_LIMIT, EXP_LIMIT, LIMIT, OPERATORS, QUOTIENT_LIMIT, Op

SMALLEST = math.ulp(0.0)
_SLACK = 1.001  # for the last digit of a maths library

_FOLDED: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "<": operator.lt,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "abs": abs,
    "ln": math.log,
    "sign": lambda a: float((a > 0) - (a < 0)),
}

_LN_SMALLEST = -745.0  # exp of less than this is about to round to 0
_LN_NORMAL = -708.0  # and of less than this, to lose digits
_SPLITTER = 2.0**27 + 1

Label = bool | int | float | str


class Span(NamedTuple):
    """The values that an expression can take. A guard that they cannot reach is left out."""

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
        low, high = (max(-LIMIT, min(end, LIMIT)) for end in (self.low, self.high))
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
            low, high = (math.exp(min(end, EXP_LIMIT)) for end in (a.low, a.high))
            return Span(low / 2, high * _SLACK, low / 2)
        case Op.LOG:
            return Span(-746.0, EXP_LIMIT, 1e-17)
        case Op.LOG1P:
            return Span(0.0, math.log1p(a.top) * _SLACK, math.log1p(a.least) / 2)
        case Op.SIN | Op.TANH:
            return Span(-1.0, 1.0, min(a.least / 2, 1e-30))
        case Op.ABS:
            return Span(max(a.low, -a.high, 0.0), a.top, a.least)
        case Op.SQRT:
            return _power_span(a, 0.5)
        case Op.POW:
            return _power_span(a, b.low) if b.low == b.high > 0 else Span(0.0, math.inf, 0.0)
        case Op.ABOVE | Op.HAS | Op.AND:
            return FLAG


def meets_guard(op: Op, a: Span, b: Span = FLAG) -> bool:
    """Whether operands like these can give a value that only the operator's guard explains."""
    match op:
        case Op.DIV:
            return b.has_zero
        case Op.LOG:
            return a.low <= 0
        case Op.SQRT:
            return a.low < 0
        case Op.COS | Op.SIN:
            return a.top >= ANGLE_LIMIT
        case Op.EXP:
            return a.high > math.log(LIMIT)
        case Op.POW:
            is_even = b.low == b.high and b.low % 2 == 0
            return (a.low < 0 and not is_even) or (a.has_zero and b.low < 0)
        case Op.AND:
            return not a == b == FLAG
    return bool(OPERATORS[op].guard)


def _power_span(a: Span, exponent: float) -> Span:
    logs = (exponent * math.log(max(end, SMALLEST)) for end in (a.least, a.top))
    least, top = (math.exp(min(log, EXP_LIMIT)) for log in logs)
    return Span(0.0 if a.has_zero else least / 2, top * _SLACK, least / 2)


def _sum(a: Span, b: Span) -> Span:
    cancelled = max(a.least, b.least) * 2.0**-54
    alone = [one.least for one, other in ((a, b), (b, a)) if other.has_zero]
    return Span(a.low + b.low, a.high + b.high, max(min([cancelled, *alone]), SMALLEST))


def _infix(sign: str) -> Callable[["Expr", "Expr | float"], "Expr"]:
    return lambda left, right: apply(sign, left, right)


@dataclass(eq=False, repr=False)
class Expr:
    kind: str  # "constant", "text", "cell", "cases", an infix sign, or a function's name
    args: tuple["Expr", ...] = ()
    value: Any = None  # of a constant (a number, or a test's known result), a text or a cell
    span: Span = field(default_factory=Span)
    is_step: bool = False  # safe on every row, so it may be worked out ahead of any test
    name: str | None = None  # if it is to be a step whatever its uses

    __add__, __sub__, __mul__, __truediv__ = _infix("+"), _infix("-"), _infix("*"), _infix("/")
    __lt__, __gt__, __ge__ = _infix("<"), _infix(">"), _infix(">=")

    def __rmul__(self, other: float) -> "Expr":
        return apply("*", other, self)

    def __abs__(self) -> "Expr":
        return self if self.span.low >= 0 else apply("abs", self)


def constant(value: float) -> Expr:
    return Expr("constant", value=value, span=Span(value, value, abs(value) or math.inf).held())


def apply(kind: str, *operands: Expr | float) -> Expr:
    args = tuple(arg if isinstance(arg, Expr) else constant(float(arg)) for arg in operands)
    if kind in _FOLDED and all(arg.kind == "constant" for arg in args):
        return constant(_FOLDED[kind](*(arg.value for arg in args)))
    return Expr(kind, args)


def step(expr: Expr, span: Span | None = None, name: str | None = None) -> Expr:
    if expr.kind != "constant":
        expr.is_step, expr.span, expr.name = True, span or expr.span, name or expr.name
    return expr


def flag(test: Expr, name: str | None = None) -> Expr:
    """1 if the test holds, and otherwise 0."""
    return step(apply("flag", test), FLAG, name)


def plus(value: Expr, number: float) -> Expr:
    return value - -number if number < 0 else value + number


def _is_true(a: Expr) -> Expr:
    """The test that a value is not 0."""
    if a.kind == "flag" and a.name is None:
        return a.args[0]
    return a > 0 if a.span.low >= 0 and a.kind != "constant" else apply("!=", a, 0)


def is_zero(a: Expr) -> Expr:
    return apply("==", a, 0) if a.span.has_zero else constant(False)


def cases(branches: Sequence[tuple[Expr, Expr | float]], otherwise: Expr | float) -> Expr:
    """The value beside the first test that holds. Later tests and other values are not tried."""
    args: list[Expr | float] = []
    for test, value in branches:
        if test.kind != "constant":
            args += [test, value]
        elif test.value:
            otherwise = value
            break
    whole = apply("cases", *args, otherwise)
    return whole if args else whole.args[0]


def in_order(roots: Sequence[Expr]) -> list[Expr]:
    """All that the roots need, each once and after its operands."""
    done: dict[Expr, None] = {}
    stack = list(reversed(roots))
    while stack:
        if stack[-1] not in done and (waiting := [a for a in stack[-1].args if a not in done]):
            stack += reversed(waiting)
        else:
            done[stack.pop()] = None
    return list(done)


Branches = list[tuple[Expr, Expr | float]]


@dataclass(frozen=True)
class Arithmetic:
    """How a language calculates."""

    functions: Container[str]  # any of held, min, max, log1p and fmod that it lacks is made up
    overflow: Literal["infinite", "error", "never"] = "infinite"
    underflow_is_error: bool = False

    def call(self, op: Op, *operands: Expr) -> Expr:
        if all(arg.kind == "constant" for arg in operands):
            return constant(float(OPERATORS[op](*np.array([arg.value for arg in operands]))))
        span = span_of(op, *(arg.span for arg in operands))
        big = span.top > LIMIT and self.overflow != "never"
        tiny = span.least == 0 and self.underflow_is_error
        if op is Op.POW and operands[1].kind == "constant" and operands[1].value == 2:
            return step(self.call(Op.MUL, operands[0], operands[0]), span.held())
        if op is Op.DIV:
            return step(self._quotient(*operands, big=big, tiny=tiny), span.held())
        value = self._unheld(op, operands, big, tiny)
        return step(self._held(value) if big else value, span.held())

    def _unheld(self, op: Op, operands: Sequence[Expr], big: bool, tiny: bool) -> Expr:
        a, b = operands[0], operands[-1]
        match op:
            case Op.MUL if tiny:
                lost = _ln(a) + _ln(b) < _LN_SMALLEST
                return cases([(is_zero(a), 0), (is_zero(b), 0), (lost, 0)], a * b)
            case Op.NEG:
                return apply("neg", a)
            case Op.MOD:
                return self._remainder(a, b)
            case Op.COS | Op.SIN:
                wild: Branches = [(abs(a) >= ANGLE_LIMIT, 0)] if a.span.top >= ANGLE_LIMIT else []
                return cases(wild, apply(OPERATORS[op].spelling, a))
            case Op.ABS:
                return abs(a)
            case Op.SQRT:
                return apply("sqrt", abs(a))
            case Op.EXP:
                over: Branches = [(a > EXP_LIMIT, LIMIT)] if big else []
                under: Branches = [(a < _LN_SMALLEST, 0)] if tiny else []
                return cases(over + under, apply("exp", a))
            case Op.LOG:
                return cases([(is_zero(a), 0)], _ln(a))
            case Op.LOG1P:
                return self._log1p(a)
            case Op.POW:
                return self._power(a, b, big)
            case Op.MIN | Op.MAX if OPERATORS[op].spelling not in self.functions:
                return cases([(a < b if op is Op.MIN else a > b, a)], b)
            case Op.ABOVE:
                return flag(b < a if a.kind == "constant" else a > b)
            case Op.HAS:
                return flag(_is_true(a))
            case Op.AND:
                return flag(apply("both", _is_true(a), _is_true(b)))
        return apply(OPERATORS[op].spelling, *operands)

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
        branches: Branches = [] if b.span.low > 0 else [(is_zero(a), cases([(is_zero(b), 1)], 0))]
        if big and b.kind == "constant" and b.value > 0:
            branches += [(abs(a) > math.exp(EXP_LIMIT / b.value), LIMIT)]
        elif big:
            branches += [(exponent > EXP_LIMIT, LIMIT)]
        if self.overflow == "error":  # LibreOffice's POWER fails even for a subnormal result
            branches += [(exponent < (_LN_SMALLEST if self.underflow_is_error else _LN_NORMAL), 0)]
        return cases(branches, apply("pow", abs(a), b))

    def _log1p(self, a: Expr) -> Expr:
        if "log1p" in self.functions:
            return apply("log1p", abs(a))
        plain = apply("ln", abs(a) + 1)
        if a.span.least >= 1e-5:
            return plain
        # 1 + a would lose a small a's digits.
        return cases([(abs(a) < 1e-5, 2 * abs(a) / (abs(a) + 2))], plain)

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


class Result(NamedTuple):
    """A function of the formulas' values, which every language offers."""

    name: str
    about: str
    columns: Sequence[str]  # a name for each value, in a table
    values: Sequence[Expr]
    keys: Sequence[Label] = ()  # what each value is for, unless it is a lone one
    is_text: bool = False
