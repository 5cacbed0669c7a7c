"""Rewrites that shorten a formula and leave its value the same on every row, to the last bit."""

import numpy as np

from handful.formula.nodes import Builder, Call, Constant, Node
from handful.formula.operators import OPERATORS, Op

_IGNORE_SIGN = {Op.COS, Op.LOG, Op.LOG1P, Op.HAS, Op.SQRT, Op.ABS}
_SUMS = {Op.ADD, Op.SUB}
_SPECIAL = {0, 1, -1}  # the operands that can make an operator idle


class Simplifier(Builder):
    """A Builder that simplifies each call as it is added."""

    def __init__(self) -> None:
        super().__init__()
        self.numbers: dict[int, float] = {}  # the value of each constant, by its place

    def add(self, node: Node) -> int:
        place = super().add(node)
        if isinstance(node, Constant):
            self.numbers[place] = node.value
        return place

    def call(self, op: Op, *operands: int) -> int:
        if operands[0] in self.numbers and operands[-1] in self.numbers:
            return self.constant(OPERATORS[op](*np.array([self.numbers[at] for at in operands])))
        shorter = self._unary(op, *operands) if len(operands) == 1 else self._binary(op, *operands)
        return Builder.add(self, Call(op, operands)) if shorter is None else shorter

    def _unary(self, op: Op, a: int) -> int | None:
        inner = self._negated(a)
        if inner is None:
            return None
        if op is Op.NEG:
            return inner
        return self.call(op, inner) if op in _IGNORE_SIGN else None

    def _binary(self, op: Op, a: int, b: int) -> int | None:
        if a == b:
            return self._with_itself(op, a)
        left, right = self.numbers.get(a), self.numbers.get(b)
        if op in _SUMS and left != 0 and (inner := self._negated(b)) is not None:
            return self.call(Op.SUB if op is Op.ADD else Op.ADD, a, inner)
        if left not in _SPECIAL and right not in _SPECIAL:
            return None
        match op, left, right:
            case (Op.ADD | Op.SUB, _, 0) | (Op.MUL | Op.DIV, _, 1):
                return a
            case (Op.ADD, 0, _) | (Op.MUL, 1, _):
                return b
            case (Op.MUL | Op.DIV | Op.MOD, 0, _) | (Op.MUL | Op.DIV | Op.MOD, _, 0):
                return self.constant(0)
            case (Op.SUB, 0, _) | (Op.MUL, -1, _):
                return self.call(Op.NEG, b)
            case (Op.POW, _, 0) | (Op.POW, 1, _):
                return self.constant(1)
        return None

    def _with_itself(self, op: Op, a: int) -> int | None:
        match op:
            case Op.ADD:
                return self.call(Op.MUL, self.constant(2), a)
            case Op.SUB | Op.MOD | Op.ABOVE:
                return self.constant(0)
            case Op.DIV:
                return self.call(Op.HAS, a)
            case Op.MIN | Op.MAX:
                return a
        return None

    def _negated(self, at: int) -> int | None:
        """The place of x, if this node is -x or a negative number."""
        node = self.nodes[at]
        if isinstance(node, Call) and node.op is Op.NEG:
            return node.operands[0]
        return self.constant(-self.numbers[at]) if self.numbers.get(at, 0) < 0 else None
