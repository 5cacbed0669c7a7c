"""Rewriting formulas to read moved columns, with each move folded into their constants."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from handful.formula.evaluate import Columns, evaluate
from handful.formula.formula import Builder, Call, Column, Constant, Formula, Node
from handful.formula.operators import Op
from handful.formula.scales import Move
from handful.formula.simplify import Simplifier

_ROUNDING = 0.01  # of a formula's standard deviation on the cohort
_NEED_A_SIGN = {Op.LOG, Op.LOG1P, Op.DIV}


class _Line(NamedTuple):
    """weight*node + offset, kept open so that the next weight or constant can join it."""

    weight: float
    node: int
    offset: float


def substituted(formula: Formula, moves: Mapping[str, Move], lows: Mapping[str, float]) -> Formula:
    """`lows` has each column's lowest training value."""
    signed = _under(formula, _NEED_A_SIGN)
    floors = {name: lows[name] for name in signed & moves.keys() if lows[name] >= 0}
    return _Rewriter(moves, floors).rewrite(formula)


def shortened(formula: Formula, columns: Columns, n_rows: int, kept: Formula) -> Formula:
    """With as few digits as keep its values on these rows. The constants of `kept` stay."""
    (exact,) = evaluate([formula], columns, n_rows)
    for digits in range(3, 16):
        nodes = [
            Constant(float(f"{it.value:.{digits}g}"))
            if isinstance(it, Constant) and it not in kept.nodes
            else it
            for it in formula.nodes
        ]
        builder = Simplifier()
        short = builder.formula(builder.include(Formula(tuple(nodes))))
        if np.abs(evaluate([short], columns, n_rows) - exact).max() <= _ROUNDING * exact.std():
            return short
    return formula


def _under(formula: Formula, operators: set[Op]) -> set[str]:
    """The columns that any of these operators depends on."""
    builder = Builder()
    builder.include(formula)
    calls = (at for at, it in enumerate(builder.nodes) if getattr(it, "op", None) in operators)
    return {leaf.name for at in calls for leaf in builder.formula(at).leaves}


class _Rewriter(Simplifier):
    def __init__(self, moves: Mapping[str, Move], floors: Mapping[str, float]) -> None:
        super().__init__()
        self.moves, self.floors = moves, floors

    def rewrite(self, formula: Formula) -> Formula:
        results: list[int | _Line] = []
        for node in formula.nodes:
            result: int | _Line | None
            if isinstance(node, Call):
                result = self._at_a_knot(node.op, [formula.nodes[at] for at in node.operands])
                if result is None:
                    result = self._folded(node.op, [results[at] for at in node.operands])
            elif isinstance(node, Column) and node.name in self.moves:
                result = self._moved(node, self.add(node))
            else:
                result = self.add(node)
            results.append(result)
        return self.formula(self._closed(results[-1]))

    def _moved(self, column: Column, node: int) -> _Line:
        """The training value of `node`, which is on the cohort's scale of this column."""
        move = self.moves[column.name]
        if column.name in self.floors and move.offset < 0:
            node = self.call(Op.MAX, node, self.constant(move.back(self.floors[column.name])))
        if move.new.unit:
            node = self.call(Op.LOG1P, self._closed(_Line(1 / move.new.unit, node, 0)))
        line = _Line(move.slope, node, move.offset)
        if move.old.unit:
            return _Line(move.old.unit, self.call(Op.EXP, self._closed(line)), -move.old.unit)
        return line

    def _at_a_knot(self, op: Op, operands: Sequence[Node]) -> int | _Line | None:
        """Where a column meets a constant, it is the constant that moves."""
        match op, *operands:
            case Op.HAS, Column(name) as x if name in self.moves:
                if (knot := self.moves[name].present_above) is None:
                    return self.call(op, self.add(x))
                return self.call(Op.ABOVE, self.add(x), self.constant(knot))
            case Op.ABOVE, Constant(knot), Column(name) as x if name in self.moves:
                return self.call(op, self.constant(self.moves[name].back(knot)), self.add(x))
            case Op.ABOVE | Op.MAX | Op.MIN, Column(name) as x, Constant(knot) if (
                name in self.moves
            ):
                node = self.call(op, self.add(x), self.constant(self.moves[name].back(knot)))
                return node if op is Op.ABOVE else self._moved(x, node)
        return None

    def _folded(self, op: Op, operands: list[int | _Line]) -> int | _Line:
        if any(isinstance(it, _Line) for it in operands):
            a, b = self._opened(operands[0]), self._opened(operands[-1])
            if op is Op.NEG:
                return _times(a, -1)
            if op in (Op.ADD, Op.SUB):
                return self._sum(a, b if op is Op.ADD else _times(b, -1))
            if op is Op.MUL and not (a.weight and b.weight):  # one is a constant
                return _times(a, b.offset) if a.weight else _times(b, a.offset)
        return self.call(op, *map(self._closed, operands))

    def _sum(self, a: _Line, b: _Line) -> _Line:
        offset = a.offset + b.offset
        if not a.weight or not b.weight:
            return (a if a.weight else b)._replace(offset=offset)
        left = self._closed(_Line(a.weight, a.node, 0))
        right = self._closed(_Line(abs(b.weight), b.node, 0))
        return _Line(1, self.call(Op.ADD if b.weight > 0 else Op.SUB, left, right), offset)

    def _opened(self, value: int | _Line) -> _Line:
        if isinstance(value, _Line):
            return value
        number = self._number(value)
        return _Line(1, value, 0) if number is None else _Line(0, value, number)

    def _closed(self, value: int | _Line) -> int:
        if not isinstance(value, _Line):
            return value
        term = self.call(Op.MUL, self.constant(value.weight), value.node)
        return self.call(Op.ADD, term, self.constant(value.offset))


def _times(line: _Line, factor: float) -> _Line:
    return _Line(line.weight * factor, line.node, line.offset * factor)
