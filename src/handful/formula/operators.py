"""The operator table: each operator's meaning, guard and spelling.

Every value lies within ±LIMIT, so no sum or product of two overflows, and none is ever NaN.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

LIMIT = 1e150
EXP_LIMIT = 346.0  # exp of this is just past LIMIT
# Past these, rounding has left too few digits for a remainder or an angle to mean anything.
QUOTIENT_LIMIT = 1e15
ANGLE_LIMIT = 1e12


class Op(IntEnum):
    """An operator, numbered for the kernels. The first eight are SBB's opcodes."""

    ADD = 0
    SUB = 1
    MUL = 2
    DIV = 3
    MOD = 4
    COS = 5
    EXP = 6
    LOG = 7
    MIN = 8
    MAX = 9
    POW = 10
    NEG = 11
    LOG1P = 12
    ABOVE = 13
    HAS = 14
    SQRT = 15
    ABS = 16
    SIN = 17
    TANH = 18
    AND = 19


class Binding(IntEnum):
    """How tightly an operator holds its operands."""

    AND = 0
    COMPARISON = 1
    SUM = 2
    PRODUCT = 3
    SIGN = 4
    POWER = 5
    ATOM = 6  # names, numbers and function calls


@dataclass(frozen=True)
class Operator:
    spelling: str
    arity: int
    binding: Binding
    meaning: Callable[..., Any]
    guard: str = ""  # what a reader could not guess, printed with a model that uses it
    size: int = 1

    @np.errstate(all="ignore")
    def __call__(self, *operands: Any) -> Any:
        return held(self.meaning(*operands))


def held(value: Any) -> Any:
    """Within ±LIMIT. An array must be new, as it is overwritten."""
    out = value if np.ndim(value) else None
    return np.maximum(np.minimum(value, LIMIT, out=out), -LIMIT, out=out)


def most(values: Any) -> float:
    """No less than the size of any of these, or NaN if one is. It is quicker than their maximum."""
    flat = np.ravel(values)
    # BLAS would start threads for a long array.
    return 1 + math.sqrt(
        np.vdot(flat, flat) if len(flat) < 10_000 else np.einsum("i,i", flat, flat)
    )


def _divide(a: Any, b: Any) -> Any:
    return np.where(b == 0, 0.0, np.divide(a, b))


def _remainder(a: Any, b: Any) -> Any:
    return np.where(np.abs(a) < QUOTIENT_LIMIT * np.abs(b), np.fmod(a, b), 0.0)


def _cos(a: Any) -> Any:
    return np.where(np.abs(a) < ANGLE_LIMIT, np.cos(a), 0.0)


def _sin(a: Any) -> Any:
    return np.where(np.abs(a) < ANGLE_LIMIT, np.sin(a), 0.0)


def _log(a: Any) -> Any:
    return np.where(a == 0, 0.0, np.log(np.abs(a)))


def _power(a: Any, b: Any) -> Any:
    return np.where((a == 0) & (b < 0), 0.0, np.power(np.abs(a), b))


OPERATORS: dict[Op, Operator] = {
    Op.ADD: Operator("+", 2, Binding.SUM, np.add, size=0),
    Op.SUB: Operator("-", 2, Binding.SUM, np.subtract, size=0),
    Op.MUL: Operator("*", 2, Binding.PRODUCT, np.multiply, size=0),
    Op.DIV: Operator("/", 2, Binding.PRODUCT, _divide, "a division by 0 gives 0"),
    Op.MOD: Operator(
        "%",
        2,
        Binding.PRODUCT,
        _remainder,
        "% is the remainder, with the sign of what is divided, or 0 if the quotient reaches 1e15",
    ),
    Op.COS: Operator("cos", 1, Binding.ATOM, _cos, "cos(...) is 0 if |...| >= 1e12"),
    Op.EXP: Operator("exp", 1, Binding.ATOM, np.exp, "every value is held within ±1e150"),
    Op.LOG: Operator("log", 1, Binding.ATOM, _log, "log(...) is ln|...|, and log(0) is 0"),
    Op.MIN: Operator("min", 2, Binding.ATOM, np.minimum),
    Op.MAX: Operator("max", 2, Binding.ATOM, np.maximum),
    Op.POW: Operator(
        "^",
        2,
        Binding.POWER,
        _power,
        "^ ignores the sign of its base, and 0 to a negative power is 0",
    ),
    Op.NEG: Operator("-", 1, Binding.SIGN, np.negative, size=0),
    Op.LOG1P: Operator(
        "log1p", 1, Binding.ATOM, lambda a: np.log1p(np.abs(a)), "log1p(...) is ln(1 + |...|)"
    ),
    Op.ABOVE: Operator(
        ">", 2, Binding.COMPARISON, lambda a, b: 1.0 * (a > b), "a comparison is 1 if true, else 0"
    ),
    Op.HAS: Operator(
        "has",
        1,
        Binding.ATOM,
        lambda a: 1.0 * (a != 0),
        "has(...) is 1 if that word occurs or that value is not 0, else 0",
    ),
    Op.SQRT: Operator(
        "sqrt", 1, Binding.ATOM, lambda a: np.sqrt(np.abs(a)), "sqrt(...) is the root of |...|"
    ),
    Op.ABS: Operator("abs", 1, Binding.ATOM, np.abs),
    Op.SIN: Operator("sin", 1, Binding.ATOM, _sin, "sin(...) is 0 if |...| >= 1e12"),
    Op.TANH: Operator("tanh", 1, Binding.ATOM, np.tanh),
    Op.AND: Operator(
        "and",
        2,
        Binding.AND,
        lambda a, b: 1.0 * ((a != 0) & (b != 0)),
        '"and" is 1 if neither side is 0, else 0',
    ),
}
