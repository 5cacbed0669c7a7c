"""The immutable Formula, the Builder that makes one, and its value on rows in float64."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from handful.formula.operators import LIMIT, OPERATORS, Op, held, most

_BLOCK = 32_768  # rows at a time, so that the steps of a long formula stay in cache
_UNBOUNDED = {Op.DIV, Op.EXP, Op.POW}


class Column(Struct, frozen=True):
    """An input's number, or a flag: 1 where it is the category `level`, or is `missing`."""

    name: str
    level: str | None = None
    missing: bool = False

    @property
    def is_flag(self) -> bool:
        return self.missing or self.level is not None


class Constant(Struct, frozen=True):
    value: float


class Call(Struct, frozen=True):
    op: Op
    operands: tuple[int, ...]  # places of earlier nodes


Node = Column | Constant | Call

_OPPOSITES = {">": "<=", "<": ">=", "==": "!="}


class Comparison(NamedTuple):
    """A column against a number or a category, as it is read aloud: `age >= 65`."""

    name: str
    sign: str
    other: float | str


def comparison_at(nodes: Sequence[Node], at: int) -> Comparison | None:
    """The one operator is `>`. So `x < 3` is held as `3 > x`, and `x <= 3` as `1 - (x > 3)`."""
    node = nodes[at]
    if isinstance(node, Column) and node.level is not None:
        return Comparison(node.name, "==", node.level)
    if not isinstance(node, Call) or node.op not in (Op.ABOVE, Op.SUB):
        return None
    match node.op, nodes[node.operands[0]], nodes[node.operands[1]]:
        case Op.ABOVE, Column(name, None, False), Constant(value):
            return Comparison(name, ">", value)
        case Op.ABOVE, Constant(value), Column(name, None, False):
            return Comparison(name, "<", value)
        case Op.SUB, Constant(1), Column() | Call(Op.ABOVE):
            inner = comparison_at(nodes, node.operands[1])
            return inner and inner._replace(sign=_OPPOSITES[inner.sign])
    return None


def is_condition(nodes: Sequence[Node], at: int) -> bool:
    """A comparison or `has(x)`, which is written out wherever it is read, and never named."""
    match nodes[at]:
        case Call(Op.HAS, (operand,)):
            return isinstance(nodes[operand], Column)
    return comparison_at(nodes, at) is not None


@dataclass(frozen=True)
class Formula:
    """A graph of distinct nodes, each after its operands. The last is the formula's value."""

    nodes: tuple[Node, ...]

    @cached_property
    def leaves(self) -> tuple[Column, ...]:
        return tuple(node for node in self.nodes if isinstance(node, Column))

    @cached_property
    def operators(self) -> frozenset[Op]:
        return frozenset(node.op for node in self.nodes if isinstance(node, Call))

    @cached_property
    def uses(self) -> Counter[int]:
        """How many times each node is read."""
        uses = Counter(at for node in self.nodes if isinstance(node, Call) for at in node.operands)
        uses[len(self.nodes) - 1] += 1
        return uses

    @cached_property
    def last_read(self) -> list[list[int]]:
        """For each node, the earlier ones that no later node reads."""
        readers = {
            at: n for n, node in enumerate(self.nodes) for at in getattr(node, "operands", ())
        }
        places: list[list[int]] = [[] for _ in self.nodes]
        for at, reader in readers.items():
            places[reader].append(at)
        return places

    @cached_property
    def length(self) -> int:
        """How many times it names a column, as printed."""
        length = 0
        for at, node in enumerate(self.nodes):
            if isinstance(node, Column):
                length += self.uses[at]
            elif is_condition(self.nodes, at):
                length += self.uses[at] - 1
        return length

    @cached_property
    def size(self) -> int:
        """Column mentions + constants + operators other than + - *. A shared step counts once."""
        size = 0
        for at, node in enumerate(self.nodes):
            if isinstance(node, Call):
                size += OPERATORS[node.op].size
            elif isinstance(node, Column) and node.is_flag:  # missing(x), or x == "level"
                size += (2 if node.missing else 3) * self.uses[at]
            else:
                size += self.uses[at]
        return size


def only_compared(formulas: Iterable[Formula]) -> set[str]:
    """The columns that are only compared with others or tested for gaps, so no scale matters."""
    compared, others = set[str](), set[str]()
    for formula in formulas:
        calls = [node for node in formula.nodes if isinstance(node, Call)]
        for op, places in [*((call.op, call.operands) for call in calls), (None, (-1,))]:
            leaves = [node for at in places if isinstance(node := formula.nodes[at], Column)]
            names = [leaf.name for leaf in leaves if not leaf.missing]
            (compared if op is Op.ABOVE and len(names) == 2 else others).update(names)
            compared.update(leaf.name for leaf in leaves if leaf.missing)
    return compared - others


class Builder:
    """Collects nodes, giving each distinct one a place by which later nodes refer to it."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._places: dict[Node, int] = {}

    def add(self, node: Node) -> int:
        place = self._places.setdefault(node, len(self.nodes))
        if place == len(self.nodes):
            self.nodes.append(node)
        return place

    def constant(self, value: float) -> int:
        return self.add(Constant(float(value) + 0.0))  # adding 0.0 turns -0.0 into 0.0

    def call(self, op: Op, *operands: int) -> int:
        return self.add(Call(op, operands))

    def include(self, formula: Formula) -> int:
        places: list[int] = []
        for node in formula.nodes:
            if isinstance(node, Call):
                places.append(self.call(node.op, *map(places.__getitem__, node.operands)))
            else:
                places.append(self.add(node))
        return places[-1]

    def formula(self, root: int) -> Formula:
        """The nodes that `root` needs, in reading order, so that equal formulas compare equal."""
        moved: dict[int, int] = {}
        nodes: list[Node] = []
        stack = [root]
        while stack:
            node = self.nodes[stack[-1]]
            if isinstance(node, Call):
                if waiting := [at for at in node.operands if at not in moved]:
                    stack.append(waiting[0])
                    continue
                node = Call(node.op, tuple(map(moved.__getitem__, node.operands)))
            moved[stack.pop()] = len(nodes)
            nodes.append(node)
        return Formula(tuple(nodes))


Columns = Mapping[Column, NDArray[np.float64]]


@np.errstate(all="ignore")
def evaluate(formulas: Sequence[Formula], columns: Columns, n_rows: int) -> NDArray[np.float64]:
    """Each formula on each row: shape (formulas, rows)."""
    result = np.empty((len(formulas), n_rows))
    for start in range(0, n_rows, _BLOCK):
        block = slice(start, start + _BLOCK)
        for formula, out in zip(formulas, result, strict=True):
            out[block] = _evaluate_block(formula, columns, block)
    return result


def _evaluate_block(formula: Formula, columns: Columns, block: slice) -> Any:
    """A bound on each value's size shows that nearly all need no holding within the limit."""
    values: list[Any] = []
    bounds: list[float] = []
    for node, spent in zip(formula.nodes, formula.last_read, strict=True):
        if isinstance(node, Call):
            value = OPERATORS[node.op].meaning(*[values[at] for at in node.operands])
            bound = _bound(node.op, bounds[node.operands[0]], bounds[node.operands[-1]])
            if not (bound < LIMIT / 2 or (bound := most(value)) < LIMIT / 2):
                value, bound = held(value), LIMIT
        elif isinstance(node, Column):
            bound = most(value := columns[node][block])
        else:
            value, bound = np.float64(node.value), abs(node.value)
        values.append(value)
        bounds.append(bound)
        for at in spent:  # its memory is still in the cache for the next step
            values[at] = None
    return values[-1]


def _bound(op: Op, a: float, b: float) -> float:
    if op is Op.MUL:
        return a * b
    if op in _UNBOUNDED:
        return math.inf
    return a + b + 1e3  # no logarithm of a float reaches 1e3
