"""Rewrites that shorten a formula and leave its value the same on every row, to the last bit."""

import numpy as np

from handful.formula.nodes import Builder, Call, Constant
from handful.formula.operators import OPERATORS, Op

_IGNORE_SIGN = {Op.COS, Op.LOG, Op.LOG1P, Op.HAS, Op.SQRT, Op.ABS}


class Simplifier(Builder):
    """A Builder that simplifies each call as it is added."""

    def call(self, op: Op, *operands: int) -> int:
        known = [self._number(at) for at in operands]
        if None not in known:
            return self.constant(OPERATORS[op](*np.array(known)))
        shorter = self._unary(op, *operands) if len(operands) == 1 else self._binary(op, *operands)
        return super().call(op, *operands) if shorter is None else shorter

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
        match op, self._number(a), self._number(b):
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
            case Op.ADD | Op.SUB, _, _ if (inner := self._negated(b)) is not None:
                return self.call(Op.SUB if op is Op.ADD else Op.ADD, a, inner)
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

    def _number(self, at: int) -> float | None:
        node = self.nodes[at]
        return node.value if isinstance(node, Constant) else None

    def _negated(self, at: int) -> int | None:
        """The place of x, if this node is -x or a negative number."""
        match self.nodes[at]:
            case Call(Op.NEG, (inner,)):
                return inner
            case Constant(value) if value < 0:
                return self.constant(-value)
        return None
