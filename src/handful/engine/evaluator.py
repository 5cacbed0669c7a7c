"""The block evaluator: straight-line code run over a few rows at a time.

Code has a line (operator, a, b) for each value, where a and b are earlier lines. No line is
overwritten, so no loop reads what it writes, and every loop vectorises.
"""

import math
import struct
from collections.abc import Callable

import numpy as np

from handful.arrays import Floats, Ints
from handful.engine.compile import inline_kernel, lean_kernel
from handful.engine.maths import cos, exp, float_of, log, padded, remainder
from handful.engine.store import Store, gather
from handful.formula.nodes import Column, Formula
from handful.formula.operators import ANGLE_LIMIT, EXP_LIMIT, LIMIT, OPERATORS, QUOTIENT_LIMIT, Op
from handful.formula.simplify import Simplifier

COLUMN = -1  # a line that reads column a
CONSTANT = -2  # a line that is a number: a and b are the high and low halves of its bits
_BLOCK = 128  # rows at a time, so that the lines stay in the nearest cache

Line = tuple[int, int, int]


def constant_line(value: float) -> Line:
    high, low = struct.unpack(">ii", struct.pack(">d", value))
    return CONSTANT, high, low


def new_lines(n_lines: int, n_rows: int) -> Floats:
    """Room for values on so many rows, padded and aligned to the cache's lines."""
    length = padded(n_rows)
    room = np.zeros(n_lines * length + 8)
    start = -room.ctypes.data % 64 // 8
    return room[start : start + n_lines * length].reshape(n_lines, length)


def new_block(max_lines: int, max_rows: int) -> Floats:
    """Room for `run` to work in."""
    return new_lines(max_lines, min(max_rows, _BLOCK))


@lean_kernel
def run(code: Ints, store: Store, rows: Ints, block: Floats, out: Floats) -> None:
    """Write the last line's value on each row to `out`."""
    for start in range(0, len(rows), block.shape[1]):
        some = rows[start : start + block.shape[1]]
        _run_block(code, store, some, block)
        _copy(block[len(code) - 1], out[start:], len(some))


@inline_kernel
def _run_block(code: Ints, store: Store, rows: Ints, lines: Floats) -> None:
    length, consecutive = padded(len(rows)), True
    for i in range(len(rows)):
        consecutive &= rows[i] == rows[0] + i
    for at in range(len(code)):
        op, a, b = code[at, 0], code[at, 1], code[at, 2]
        if op == COLUMN and consecutive and store.places[a] >= 0:
            _copy(store.whole[store.places[a], rows[0] :], lines[at], len(rows))
        elif op == COLUMN:
            gather(store, a, rows, lines[at])
        elif op == CONSTANT:
            value = float_of(np.int64(a) << 32 | np.int64(np.uint32(b)))
            for i in range(length):
                lines[at, i] = value
        else:
            _apply(op, lines[a], lines[b], lines[at], length)


@inline_kernel
def _copy(source: Floats, target: Floats, count: int) -> None:
    for i in range(count):
        target[i] = source[i]


@inline_kernel
def _apply(op: int, a: Floats, b: Floats, out: Floats, length: int) -> None:
    if op == Op.ADD:
        for i in range(length):
            out[i] = _held(a[i] + b[i])
    elif op == Op.SUB:
        for i in range(length):
            out[i] = _held(a[i] - b[i])
    elif op == Op.MUL:
        for i in range(length):
            out[i] = _held(a[i] * b[i])
    elif op == Op.DIV:
        for i in range(length):
            out[i] = _held(a[i] / b[i]) if b[i] != 0 else 0.0
    elif op == Op.MOD:
        for i in range(length):
            rest = remainder(a[i], b[i])
            out[i] = rest if abs(a[i]) < QUOTIENT_LIMIT * abs(b[i]) else 0.0
    elif op == Op.COS:
        for i in range(length):
            value = cos(a[i])
            out[i] = value if abs(a[i]) < ANGLE_LIMIT else 0.0
    elif op == Op.EXP:
        for i in range(length):
            out[i] = _exp(a[i])
    elif op == Op.LOG:
        for i in range(length):
            out[i] = _log(a[i])
    elif op == Op.MIN:
        for i in range(length):
            out[i] = a[i] if a[i] < b[i] else b[i]
    elif op == Op.MAX:
        for i in range(length):
            out[i] = a[i] if a[i] > b[i] else b[i]
    elif op == Op.POW:
        for i in range(length):
            value = _exp(b[i] * _log(a[i]))
            out[i] = 0.0 if (a[i] == 0) & (b[i] != 0) else value
    else:
        for i in range(length):
            out[i] = _rarer(op, a[i], b[i])


@inline_kernel
def _rarer(op: int, a: float, b: float) -> float:
    """The operators that the papers lack. They share a loop, which compiles sooner."""
    if op == Op.NEG:
        return -a
    if op == Op.LOG1P:
        return math.log1p(abs(a))
    if op == Op.SQRT:
        return math.sqrt(abs(a))
    if op == Op.ABS:
        return abs(a)
    if op == Op.SIN:
        return math.sin(a) if abs(a) < ANGLE_LIMIT else 0.0
    if op == Op.TANH:
        return math.tanh(a)
    if op == Op.ABOVE:
        return 1.0 * (a > b)
    return 1.0 * (a != 0 and (op == Op.HAS or b != 0))  # HAS or AND


@inline_kernel
def _held(x: float) -> float:
    x = x if x < LIMIT else LIMIT
    return x if x > -LIMIT else -LIMIT


@inline_kernel
def _exp(x: float) -> float:
    return _held(exp(x if x < EXP_LIMIT else EXP_LIMIT))


@inline_kernel
def _log(x: float) -> float:
    return log(abs(x) if x != 0 else 1.0)


def to_formula(code: Ints, leaf: Callable[[int], Column]) -> Formula:
    """The simplified formula for the last line of the code."""
    builder = Simplifier()
    places: list[int] = []
    for op, *operands in code.tolist():
        if op == COLUMN:
            places.append(builder.add(leaf(operands[0])))
        elif op == CONSTANT:
            places.append(builder.constant(*struct.unpack(">d", struct.pack(">ii", *operands[:2]))))
        else:
            used = operands[: OPERATORS[Op(op)].arity]
            places.append(builder.call(Op(op), *(places[line] for line in used)))
    return builder.formula(places[-1])
