"""The operators once more, a number at a time and from their documented meaning alone."""

import math

from hypothesis import strategies as st

from handful.formula.nodes import Builder, Column
from handful.formula.operators import Op

ODD_NAMES = ["HLA-DRB1", "1", "a b", 'a"b', "exp", "r0", "select", "=1+1", "</script>", "β"]
EDGES = [0.0, 1.0, -1.0, 2.0, -2.0, 0.5, 7.0, -3.25, 1e-100, -1e-100, 1e100, -1e100, 1000.0, 1e150]


def _or_infinity(function, *operands):
    try:
        return function(*operands)
    except OverflowError:
        return math.inf


MEANINGS = {
    Op.ADD: lambda a, b: a + b,
    Op.SUB: lambda a, b: a - b,
    Op.MUL: lambda a, b: a * b,
    Op.DIV: lambda a, b: a / b if b else 0.0,
    Op.MOD: lambda a, b: math.fmod(a, b) if abs(a) < 1e15 * abs(b) else 0.0,
    Op.COS: lambda a: math.cos(a) if abs(a) < 1e12 else 0.0,
    Op.EXP: lambda a: _or_infinity(math.exp, a),
    Op.LOG: lambda a: math.log(abs(a)) if a else 0.0,
    Op.MIN: min,
    Op.MAX: max,
    Op.POW: lambda a, b: 0.0 if a == 0 and b < 0 else _or_infinity(math.pow, abs(a), b),
    Op.NEG: lambda a: -a,
    Op.LOG1P: lambda a: math.log1p(abs(a)),
    Op.ABOVE: lambda a, b: float(a > b),
    Op.HAS: lambda a: float(a != 0),
    Op.SQRT: lambda a: math.sqrt(abs(a)),
    Op.ABS: abs,
    Op.SIN: lambda a: math.sin(a) if abs(a) < 1e12 else 0.0,
    Op.TANH: math.tanh,
    Op.AND: lambda a, b: float(bool(a and b)),
}
UNARY = {Op.COS, Op.EXP, Op.LOG, Op.NEG, Op.LOG1P, Op.HAS, Op.SQRT, Op.ABS, Op.SIN, Op.TANH}


def apply(op, a, b):
    value = MEANINGS[op](a) if op in UNARY else MEANINGS[op](a, b)
    return max(-1e150, min(1e150, value))


@st.composite
def formulas(draw, leaves=None):
    """Graphs in which later nodes reuse earlier ones."""
    builder = Builder()
    places = [
        builder.add(draw(st.sampled_from([Column("a"), Column("b")]) if leaves is None else leaves))
    ]
    for _ in range(draw(st.integers(0, 14))):
        kind = draw(st.sampled_from(["leaf", "number", "call", "call", "call"]))
        if kind == "leaf":
            places.append(builder.add(draw(st.just(Column("b")) if leaves is None else leaves)))
        elif kind == "number":
            places.append(builder.constant(draw(st.sampled_from(EDGES) | st.floats(-1e9, 1e9))))
        else:
            op = draw(st.sampled_from(list(Op)))
            operands = [draw(st.sampled_from(places[-4:])) for _ in range(1 + (op not in UNARY))]
            places.append(builder.call(op, *operands))
    return builder.formula(places[-1])
