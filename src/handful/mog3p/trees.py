"""The paper's genome: an expression tree for each axis.

A tree is its nodes in postfix order: a stored column as its number, a function as ~op.
"""

import numpy as np

from handful.engine.arrays import Floats, Ints
from handful.engine.evaluator import COLUMN, new_block, run, to_formula
from handful.engine.problem import Problem
from handful.formula.formula import Formula
from handful.formula.operators import OPERATORS

Tree = tuple[int, ...]
Trees = tuple[Tree, ...]

ARITY = {~int(op): operator.arity for op, operator in OPERATORS.items()}


def subtree(tree: Tree, root: int) -> slice:
    start, missing = root + 1, 1
    while missing:
        start -= 1
        missing += ARITY.get(tree[start], 0) - 1
    return slice(start, root + 1)


def depth(tree: Tree) -> int:
    depths: list[int] = []
    for node in tree:
        if node >= 0:
            depths.append(1)
        else:
            depths[-ARITY[node] :] = [1 + max(depths[-ARITY[node] :])]
    return depths[0]


def node_count(trees: Trees) -> int:
    return sum(map(len, trees))


def project(trees: Trees, problem: Problem, rows: Ints) -> Floats:
    """Where the trees place these rows: shape (rows, axes)."""
    axes = np.empty((len(trees), len(rows)))
    for code, axis in zip(map(to_code, trees), axes, strict=True):
        run(code, problem.store, rows, new_block(len(code), len(rows)), axis)
    return axes.T


def freeze(trees: Trees, problem: Problem) -> tuple[Formula, ...]:
    return tuple(to_formula(to_code(tree), problem.leaf) for tree in trees)


def to_code(tree: Tree) -> Ints:
    """Code for the block evaluator, with a line for each distinct subtree."""
    lines: dict[tuple[int, int, int], int] = {}
    stack: list[int] = []
    for node in tree:
        if node >= 0:
            line = COLUMN, node, 0
        else:
            last = stack.pop()
            line = ~node, stack.pop() if ARITY[node] == 2 else last, last
        stack.append(lines.setdefault(line, len(lines)))
    return np.array(list(lines), np.int32)
