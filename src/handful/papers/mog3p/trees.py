"""The paper's genome: an expression tree for each axis.

A tree is its nodes in postfix order: a stored column as its number, a function as ~number.
"""

from collections.abc import Sequence
from random import Random

import numpy as np

from handful.arrays import Floats, Ints
from handful.engine.evaluator import COLUMN, CONSTANT, Line, new_block, run, to_formula
from handful.engine.problem import ClassProblem
from handful.formula.nodes import Formula
from handful.papers.functions import Function, read_functions
from handful.papers.mog3p.settings import ClassicProjectionSettings

Tree = tuple[int, ...]
Trees = tuple[Tree, ...]
Functions = dict[int, Function]  # by their nodes

# Fixed, since an even draw among functions and columns would grow no tree on a wide table.
_P_COLUMN = 0.5


def by_node(texts: Sequence[str]) -> Functions:
    return {~function.number: function for function in read_functions(texts)}


def subtree(tree: Tree, root: int, functions: Functions) -> slice:
    start, missing = root + 1, 1
    while missing:
        start -= 1
        missing += -1 if tree[start] >= 0 else functions[tree[start]].arity - 1
    return slice(start, root + 1)


def depth(tree: Tree, functions: Functions) -> int:
    depths: list[int] = []
    for node in tree:
        if node >= 0:
            depths.append(1)
        else:
            arity = functions[node].arity
            depths[-arity:] = [1 + max(depths[-arity:])]
    return depths[0]


def node_count(trees: Trees) -> int:
    return sum(map(len, trees))


def project(trees: Trees, problem: ClassProblem, rows: Ints, functions: Functions) -> Floats:
    """Where the trees place these rows: shape (rows, axes)."""
    axes = np.empty((len(trees), len(rows)))
    codes = [to_code(tree, functions) for tree in trees]
    block = new_block(max(map(len, codes)), len(rows))
    for code, axis in zip(codes, axes, strict=True):
        run(code, problem.store, rows, block, axis)
    return axes.T


def formulas_of(trees: Trees, problem: ClassProblem, functions: Functions) -> tuple[Formula, ...]:
    return tuple(to_formula(to_code(tree, functions), problem.leaf) for tree in trees)


def to_code(tree: Tree, functions: Functions) -> Ints:
    """Code for the block evaluator, with a line for each distinct subtree."""
    lines: dict[Line, int] = {}
    stack: list[int] = []
    for node in tree:
        if node >= 0:
            stack.append(lines.setdefault((COLUMN, node, 0), len(lines)))
            continue
        function = functions[node]
        places = stack[-function.arity :]
        for op, a, b in function.lines:
            line = (op, a, b) if op == CONSTANT else (op, places[a], places[b])
            places.append(lines.setdefault(line, len(lines)))
        stack[-function.arity :] = places[-1:]
    return np.array(list(lines), np.int32)


class Variation:
    """An individual's trees are kept sorted, so that mirror images count as duplicates."""

    def __init__(
        self,
        settings: ClassicProjectionSettings,
        features: Ints,
        max_columns: int,
        generator: Random,
    ) -> None:
        self.settings, self.generator = settings, generator
        self.features, self.max_columns = features, max_columns
        self.functions = by_node(settings.functions)
        self.choices = read_functions(settings.functions)  # one listed twice is drawn more often

    def create(self, n_axes: int) -> Trees:
        read: dict[int, int] = {}
        depths = self.settings.min_initial_depth, self.settings.max_initial_depth
        trees = []
        for _ in range(n_axes):
            most = self.generator.randint(*depths)
            is_full = self.generator.random() < 0.5
            trees.append(self._grow(most if is_full else min(2, depths[0]), most, read))
        return tuple(sorted(trees))

    def cross(self, mother: Trees, father: Trees) -> list[Trees]:
        """Those of the two children that are within the limits."""
        (axis, cut), (other_axis, other_cut) = self._cut(mother), self._cut(father)
        return [
            *self._graft(mother, axis, cut, father[other_axis][other_cut]),
            *self._graft(father, other_axis, other_cut, mother[axis][cut]),
        ]

    def mutate(self, parent: Trees) -> list[Trees]:
        """The child, if it is within the limits."""
        axis, cut = self._cut(parent)
        rest = self._read(_replaced(parent, axis, cut, ()))
        return self._graft(parent, axis, cut, self._grow(1, self.settings.mutation_depth, rest))

    def _cut(self, trees: Trees) -> tuple[int, slice]:
        axis = self.generator.randrange(len(trees))
        internal = self.generator.random() < self.settings.p_internal
        roots = [at for at, node in enumerate(trees[axis]) if (node < 0) == internal]
        return axis, subtree(trees[axis], self.generator.choice(roots or [0]), self.functions)

    def _graft(self, trees: Trees, axis: int, cut: slice, branch: Tree) -> list[Trees]:
        child = _replaced(trees, axis, cut, branch)
        fits = depth(child[axis], self.functions) <= self.settings.max_depth
        return [tuple(sorted(child))] if fits and len(self._read(child)) <= self.max_columns else []

    def _grow(self, least: int, most: int, read: dict[int, int]) -> Tree:
        """A tree whose leaves lie between these depths. Its columns are added to `read`."""
        if most == 1 or (least <= 1 and self.generator.random() < _P_COLUMN):
            return (self._column(read),)
        function = self.generator.choice(self.choices)
        operands = [self._grow(least - 1, most - 1, read) for _ in range(function.arity)]
        return (*sum(operands, ()), ~function.number)

    def _column(self, read: dict[int, int]) -> int:
        """Any column or, once the individual reads all that it may, one of those."""
        column = self.generator.randrange(len(self.features))
        feature = self.features.item(column)
        if feature not in read and len(read) >= self.max_columns:
            return self.generator.choice(list(read.values()))
        read[feature] = column
        return column

    def _read(self, trees: Trees) -> dict[int, int]:
        """A stored column for each of the table's columns that the trees read."""
        return {self.features.item(node): node for tree in trees for node in tree if node >= 0}


def _replaced(trees: Trees, axis: int, cut: slice, branch: Tree) -> Trees:
    tree = trees[axis][: cut.start] + branch + trees[axis][cut.stop :]
    return (*trees[:axis], tree, *trees[axis + 1 :])
