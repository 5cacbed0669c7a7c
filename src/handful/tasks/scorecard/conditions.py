"""Yes/no conditions, and the formula that adds up whole points for them."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self, cast

from handful.errors import HandfulError
from handful.formula import nodes
from handful.formula.nodes import Builder, Call, Column, Comparison, Constant, Formula
from handful.formula.operators import Op
from handful.formula.parsing import parse
from handful.formula.printing import to_text
from handful.schema.schema import Schema

Sign = Literal[">", "<", ">=", "<=", "has", "=="]

MOST_POINTS = 5  # for one condition of a fitted card
OPPOSITES: dict[Sign, Sign] = {">": "<=", "<": ">=", "<=": ">", ">=": "<"}


class Condition(NamedTuple):
    """`age >= 65`, `has(fever)`, or with the sign ==, `sex == "male"` or `missing(age)`."""

    leaf: Column
    sign: Sign
    threshold: float = 0.0

    def __str__(self) -> str:
        return to_text(self.formula)

    def holds(self, cell: float) -> bool:
        """For a number, or for the fill of a missing cell, which equals no category."""
        limit = self.threshold
        answers = {">": cell > limit, "<": cell < limit, ">=": cell >= limit, "<=": cell <= limit}
        return (answers | {"has": cell != 0, "==": self.leaf.missing})[self.sign]

    def if_missing(self, schema: Schema) -> str:
        return "yes" if self.holds(schema[self.leaf.name].fill) else "no"

    @property
    def formula(self) -> Formula:
        builder = Builder()
        return builder.formula(self.add_to(builder))

    def add_to(self, builder: Builder) -> int:
        """As 1 or 0. The language's one comparison is `>`."""
        column = builder.add(self.leaf)
        match self.sign:
            case "==":
                return column
            case "has":
                return builder.call(Op.HAS, column)
            case ">":
                return builder.call(Op.ABOVE, column, builder.constant(self.threshold))
            case "<":
                return builder.call(Op.ABOVE, builder.constant(self.threshold), column)
        opposite = self._replace(sign=OPPOSITES[self.sign])
        return builder.call(Op.SUB, builder.constant(1), opposite.add_to(builder))

    @classmethod
    def read(cls, text: str) -> "Condition | None":
        """The inverse of `str`."""
        try:
            formula = parse(text)
        except HandfulError:
            return None
        return cls.at(formula, len(formula.nodes) - 1)

    @classmethod
    def at(cls, formula: Formula, place: int) -> "Condition | None":
        """The condition that a node is, if it is one."""
        match formula.nodes[place], nodes.comparison_at(formula.nodes, place):
            case Column(is_flag=True) as leaf, _:
                return cls(leaf, "==")
            case _, Comparison(name, sign, float(threshold)):
                return cls(Column(name), cast(Sign, sign), threshold)
            case Call(Op.HAS, (inner,)), _:
                if isinstance(column := formula.nodes[inner], Column) and not column.is_flag:
                    return cls(column, "has")
        return None


@dataclass(frozen=True)
class Scorecard:
    """A score that is the points of the conditions that hold, plus a constant."""

    by_condition: Mapping[Condition, int]
    constant: float

    @property
    def cutoff(self) -> int:
        """The least total whose score is above 0."""
        return math.floor(-self.constant) + 1

    @property
    def formula(self) -> Formula:
        builder = Builder()
        terms = [(points, test.add_to(builder)) for test, points in self.by_condition.items()]
        total = None
        for weight, place in [*terms, (self.constant, None)]:
            term = builder.constant(weight if total is None else abs(weight))
            term = term if place is None else builder.call(Op.MUL, term, place)
            sign = Op.SUB if weight < 0 else Op.ADD
            total = term if total is None else builder.call(sign, total, term)
        assert total is not None
        return builder.formula(total)

    @classmethod
    def of(cls, formula: Formula) -> Self:
        """Raises ValueError if the formula is not such a sum."""
        by_condition: dict[Condition, int] = {}
        constant = 0.0
        for sign, place in _summands(formula):
            weight = 1.0
            match formula.nodes[place]:
                case Constant(value):
                    constant += sign * value
                    continue
                case Call(Op.MUL, (left, right)):
                    if isinstance(factor := formula.nodes[left], Constant):
                        weight, place = factor.value, right
                case Call(Op.NEG, (inner,)):
                    weight, place = -1.0, inner
            condition = Condition.at(formula, place)
            if condition is None or weight % 1:
                raise ValueError("a card's score is not a sum of whole points for conditions")
            by_condition[condition] = by_condition.get(condition, 0) + int(sign * weight)
        return cls(by_condition, constant)

    def totals(self) -> list[int]:
        """Each total that a row can have, in order."""
        by_column = defaultdict(list)
        for condition in self.by_condition:
            by_column[condition.leaf.name, condition.leaf.missing].append(condition)
        totals = {0}
        for conditions in by_column.values():
            own = {sum(map(self.by_condition.__getitem__, held)) for held in _together(conditions)}
            totals = {total + more for total in totals for more in own}
        return sorted(totals)


def _together(conditions: list[Condition]) -> list[list[Condition]]:
    """The sets of one column's conditions that can hold at once."""
    if conditions[0].sign == "==":
        return [[], *([condition] for condition in conditions)]
    limits = [condition.threshold for condition in conditions]
    ends = -math.inf, math.inf
    cells = limits + [math.nextafter(limit, end) for limit in limits for end in ends]
    return [[condition for condition in conditions if condition.holds(cell)] for cell in cells]


def _summands(formula: Formula) -> list[tuple[int, int]]:
    """The sign and the place of each term of a sum, from left to right."""
    place, found = len(formula.nodes) - 1, []
    while isinstance(node := formula.nodes[place], Call) and node.op in (Op.ADD, Op.SUB):
        if Condition.at(formula, place):  # 1 - (x > 3) is one term
            break
        found.append((1 if node.op is Op.ADD else -1, node.operands[1]))
        place = node.operands[0]
    return [(1, place), *reversed(found)]
