"""Algebra that shortens a formula, and changes its values by no more than rounding."""

from collections.abc import Iterable
from decimal import Decimal

from handful.formula.additive import added
from handful.formula.nodes import Call, Formula, comparison_at
from handful.formula.operators import LIMIT, Op
from handful.formula.simplify import Simplifier

_Sum = dict[int, float]  # each term's weight, by its place. The constant's term is the number 1


def tidied(formula: Formula) -> Formula:
    """With like terms and constants collected, and brackets multiplied out where that is shorter.

    Terms keep their order. The constant comes last, unless it is positive and came first.
    """
    return _Tidier().rewrite(formula)


class _Tidier(Simplifier):
    """Each value stays an open sum until a function, a product or the end needs it as a node."""

    def __init__(self) -> None:
        super().__init__()
        self._one = self.constant(1)
        self._brackets: dict[int, _Sum] = {}  # the sums of several terms that became nodes

    def rewrite(self, formula: Formula) -> Formula:
        sums: list[_Sum] = []
        for at, node in enumerate(formula.nodes):
            if not isinstance(node, Call):
                sums.append(self._alone(self.add(node)))
                continue
            operands = [sums[operand] for operand in node.operands]
            total = None if comparison_at(formula.nodes, at) else self._linear(node.op, *operands)
            if total is None:
                total = self._alone(self.call(node.op, *map(self._closed, operands)))
            elif formula.uses[at] > 1 and len(total.keys() - {self._one}) > 1:
                total = self._alone(self._closed(total))  # a shared step is written once
            sums.append(total)
        return self.formula(self._closed(sums[-1]))

    def _linear(self, op: Op, *operands: _Sum) -> _Sum | None:
        """The result, if the operator lets weights pass through it."""
        a, b = operands[0], operands[-1]
        match op:
            case Op.ADD | Op.SUB:
                return _collected([(1 if op is Op.ADD else -1, b)], start=a)
            case Op.NEG:
                return _collected([(-1, a)])
            case Op.MUL:
                return self._product(self._bracketed(a), self._bracketed(b))
            case Op.DIV:
                ((top, weight),) = self._bracketed(a).items()
                return _collected([(weight, self._alone(self.call(op, top, self._closed(b))))])
        return None

    def _alone(self, term: int) -> _Sum:
        return {self._one: self.numbers[term]} if term in self.numbers else {term: 1.0}

    def _bracketed(self, total: _Sum) -> _Sum:
        """As a single term."""
        return total if len(total) == 1 else self._alone(self._closed(total))

    def _product(self, a: _Sum, b: _Sum) -> _Sum:
        return _collected((_multiplied(a[x], b[y]), self._pair(x, y)) for x in a for y in b)

    def _pair(self, x: int, y: int) -> _Sum:
        if x == self._one:
            return {y: 1.0}
        if x == y:
            return self._alone(self.call(Op.POW, x, self.constant(2)))
        match self.nodes[x]:
            case Call(Op.MUL, (rest, last)) if last == y:
                return self._product({rest: 1.0}, self._pair(y, y))
        is_known = Call(Op.MUL, (y, x)) in self._places  # so that x*y and y*x are like terms
        return self._alone(self.call(Op.MUL, y, x) if is_known else self.call(Op.MUL, x, y))

    def _closed(self, total: _Sum) -> int:
        if self._brackets:
            for term in list(total):
                total = self._multiplied_out(total, term)
        terms = list(total.items())
        if total.get(self._one, 0) < 0 or self._one != next(iter(total), None):
            terms.sort(key=lambda pair: pair[0] == self._one)
        place = self.constant(0)
        for at, (term, weight) in enumerate(terms):
            sign, weight = (Op.SUB, -weight) if at and weight < 0 else (Op.ADD, weight)
            place = self.call(sign, place, self._weighted(weight, term))
        if len(total) > 1:
            self._brackets[place] = total
        return place

    def _multiplied_out(self, total: _Sum, term: int) -> _Sum:
        """With one term's brackets opened, if columns are then named less often.

        A tie keeps them, since the weights beside a centred product are the easier to read. But
        2*(x + 1) is opened, for its constant to join the sum's.
        """
        match self.nodes[term]:
            case Call(Op.MUL, sides):
                pass
            case Call(Op.POW, (base, exponent)) if self.numbers.get(exponent) == 2:
                sides = base, base
            case _:
                sides = term, self._one
        if self._brackets.keys().isdisjoint(sides):
            return total
        opened = self._product(*(self._brackets.get(side, {side: 1.0}) for side in sides))
        trial = _collected((total[at], opened if at == term else {at: 1.0}) for at in total)
        if term in self._brackets and len(opened.keys() - {self._one}) == 1:
            return trial
        return min(total, trial, key=lambda terms: sum(self.formula(at).length for at in terms))

    def _weighted(self, weight: float, term: int) -> int:
        """As 2*x/y, which needs no brackets, and not 2*(x/y)."""
        node = self.nodes[term]
        if isinstance(node, Call) and node.op in (Op.MUL, Op.DIV):
            return self.call(node.op, self._weighted(weight, node.operands[0]), node.operands[1])
        return self.call(Op.MUL, self.constant(weight), term)


def _collected(parts: Iterable[tuple[float, _Sum]], start: _Sum | None = None) -> _Sum:
    """The total of any `start` and some multiples of sums, less the terms that cancel."""
    total = dict(start or {})
    for factor, part in parts:
        for term, weight in part.items():
            weight = _multiplied(factor, weight)
            total[term] = _held(added(total[term], weight)) if term in total else weight
    if all(total.values()):
        return total
    return {term: weight for term, weight in total.items() if weight}


def _multiplied(first: float, second: float) -> float:
    """In decimal, so that 3 times 0.1 is 0.3."""
    if abs(first) == 1 or abs(second) == 1:
        return first * second
    return _held(float(Decimal(repr(first)) * Decimal(repr(second))))


def _held(number: float) -> float:
    return max(-LIMIT, min(number, LIMIT))
