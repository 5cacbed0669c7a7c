"""Moving a formula's constant and turning its sign, so that it still reads as a plain sum."""

from decimal import Decimal

from handful.formula.formula import Builder, Call, Constant, Formula
from handful.formula.operators import Op

ZERO = Formula((Constant(0.0),))


def constant_of(formula: Formula) -> float | None:
    """Its value, if it is a bare number."""
    root = formula.nodes[-1]
    return root.value if isinstance(root, Constant) else None


def added(first: float, second: float) -> float:
    """In decimal, so that 0.1 and 0.2 make 0.3."""
    return float(Decimal(repr(float(first))) + Decimal(repr(float(second))))


def plus(formula: Formula, amount: float) -> Formula:
    if not amount:
        return formula
    builder = Builder()
    rest = builder.include(formula)
    match builder.nodes[rest]:
        case Constant(value):
            return builder.formula(builder.constant(added(value, amount)))
        case Call(Op.ADD | Op.SUB as op, (left, right)):
            if isinstance(last := builder.nodes[right], Constant):
                rest, amount = left, added(last.value if op is Op.ADD else -last.value, amount)
    if amount:
        rest = builder.call(Op.ADD if amount > 0 else Op.SUB, rest, builder.constant(abs(amount)))
    return builder.formula(rest)


def negated(formula: Formula) -> Formula:
    """With each term's sign turned, which is exact."""
    builder, later = Builder(), []
    first = builder.include(formula)
    while isinstance(node := builder.nodes[first], Call) and node.op in (Op.ADD, Op.SUB):
        first, term = node.operands
        later.append((Op.SUB if node.op is Op.ADD else Op.ADD, term))
    total = _negated_term(builder, first)
    for op, term in reversed(later):
        total = builder.call(op, total, term)
    return builder.formula(total)


def _negated_term(builder: Builder, at: int) -> int:
    match builder.nodes[at]:
        case Constant(value):
            return builder.constant(-value)
        case Call(Op.NEG, (inner,)):
            return inner
        case Call(Op.MUL | Op.DIV as op, (left, right)):
            return builder.call(op, _negated_term(builder, left), right)
    return builder.call(Op.NEG, at)
