"""A formula as a plain sum: its terms, moving its constant, and turning its sign."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from handful.formula.nodes import Builder, Call, Constant, Formula
from handful.formula.operators import Op
from handful.formula.printing import number_text, to_text

ZERO = Formula((Constant(0.0),))
_ONE = Formula((Constant(1.0),))


def constant_of(formula: Formula) -> float | None:
    """Its value, if it is a bare number."""
    root = formula.nodes[-1]
    return root.value if isinstance(root, Constant) else None


def terms_of(formula: Formula) -> tuple[list[tuple[float, Formula]], float]:
    """Each distinct term with its weight, in printed order; and the constant."""
    builder, weights, constant = Builder(), dict[int, float](), 0.0
    stack = [(1.0, builder.include(formula))]
    while stack:
        weight, at = stack.pop()
        match builder.nodes[at]:
            case Constant(value):
                constant += weight * value
            case Call(Op.ADD | Op.SUB as op, (left, right)):
                for sign, side in (1 if op is Op.ADD else -1, right), (1, left):
                    if formula.uses[side] > 1 and isinstance(builder.nodes[side], Call):
                        weights[side] = weights.get(side, 0.0) + sign * weight  # a shared step
                    else:
                        stack.append((sign * weight, side))
            case _:
                factor, rest = _weighted(builder, at)
                weights[rest] = weights.get(rest, 0.0) + weight * factor
    return [(weight, builder.formula(at)) for at, weight in weights.items()], constant


def _weighted(builder: Builder, at: int) -> tuple[float, int]:
    """The number that a product starts or ends with, and the rest of it."""
    match builder.nodes[at]:
        case Call(Op.NEG, (inner,)):
            factor, rest = _weighted(builder, inner)
            return -factor, rest
        case Call(Op.MUL | Op.DIV as op, (left, right)):
            if isinstance(first := builder.nodes[left], Constant):
                rest = right if op is Op.MUL else builder.call(op, builder.constant(1), right)
                return first.value, rest
            factor, rest = _weighted(builder, left)
            if isinstance(last := builder.nodes[right], Constant) and op is Op.MUL:
                return factor * last.value, rest
            return factor, builder.call(op, rest, right)
    return 1.0, at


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


class Term(NamedTuple):
    """A part of a sum, which adds its `weight` times its `formula`."""

    name: str  # its column in what `explain` gives
    place: int  # of the model's formula that it is a part of
    weight: float
    formula: Formula  # 1 for the constant


def named_terms(
    sums: Sequence[Formula], names: Sequence[str], texts: Mapping[Formula, str]
) -> list[Term]:
    """If several sums have terms, each takes its sum's name. Some have `texts` of their own."""
    found = []
    for place, formula in enumerate(sums):
        parts, constant = terms_of(formula)
        for weight, term in parts:
            found.append(Term(_text(weight, term, texts), place, weight, term))
        if constant:
            found.append(Term("constant", place, constant, _ONE))
    if len({term.place for term in found}) == 1:
        return found
    return [term._replace(name=f"{names[term.place]}: {term.name}") for term in found]


def _text(weight: float, term: Formula, texts: Mapping[Formula, str]) -> str:
    if term in texts:
        return f"{number_text(weight)}*({texts[term]})"
    builder = Builder()
    product = builder.call(Op.MUL, builder.constant(weight), builder.include(term))
    return to_text(builder.formula(product))
