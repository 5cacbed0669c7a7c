"""The binary tree that CART and C4.5 both grow."""

from typing import NamedTuple, cast

import numpy as np

from handful.engine.arrays import Floats, Ints
from handful.engine.compile import kernel, lean_kernel
from handful.judges.presort import Indices

LEAF = -1
LEAST_LEAF = 2  # rows
# A plain 0 would have Numba compile each kernel that it is passed to twice.
ROOT = cast(int, np.int64(0))


class Tree(NamedTuple):
    """One entry a node. Children come after their parent."""

    column: Ints  # LEAF at a leaf
    threshold: Floats  # values up to this one go left
    left: Ints  # the right child is left + 1
    label: Ints  # the majority class
    size: Ints  # training rows
    errors: Ints  # training rows of another class
    start: Ints  # the node's distinct rows are start:stop of each row list
    stop: Ints


@kernel
def new_tree(n_distinct: int) -> Tree:
    """A root that holds all the rows, and room for every node that they could need."""
    room = max(2 * n_distinct, 1)
    ints = np.empty((7, room), np.int64)
    tree = Tree(ints[0], np.empty(room), ints[1], ints[2], ints[3], ints[4], ints[5], ints[6])
    tree.column[ROOT], tree.start[ROOT], tree.stop[ROOT] = LEAF, 0, n_distinct
    return tree


@lean_kernel
def count_classes(
    rows: Indices, labels: Indices, copies: Ints, counts: Ints
) -> tuple[int, int, int]:
    """Fill in the class counts of some rows, and return their label, size and errors."""
    for label in range(len(counts)):
        counts[label] = 0
    for row in rows:
        counts[labels[row]] += copies[row]
    majority = size = 0
    for label in range(len(counts)):
        size += counts[label]
        majority = label if counts[label] > counts[majority] else majority
    return majority, size, size - counts[majority]


@lean_kernel
def branch(tree: Tree, node: int, columns: Floats, by_column: Indices, spare: Indices) -> None:
    """Give a node whose test is set two leaves, and keep each side sorted by every column."""
    start, stop, left = tree.start[node], tree.stop[node], tree.left[node]
    values, middle = columns[tree.column[node]], start
    for column in range(len(columns)):
        if column != tree.column[node] or len(columns) == 1:  # else in two parts already
            rows = by_column[column][start:stop]
            middle = start + partition(rows, values, tree.threshold[node], spare)
    tree.column[left], tree.start[left], tree.stop[left] = LEAF, start, middle
    tree.column[left + 1], tree.start[left + 1], tree.stop[left + 1] = LEAF, middle, stop


@lean_kernel
def partition(rows: Indices, values: Floats, threshold: float, spare: Indices) -> int:
    """Move the rows that go left to the front, in order, and return their number."""
    n_left = np.uint64(0)
    for i in range(len(rows)):
        row = rows[i]
        rows[n_left] = spare[np.uint64(i) - n_left] = row  # writing both avoids a branch
        n_left += np.uint64(values[row] <= threshold)
    right = rows[n_left:]
    for i in range(len(right)):
        right[i] = spare[i]
    return len(rows) - len(right)


@lean_kernel
def midpoint(below: float, above: float) -> float:
    """Half way between two values, but never the upper one."""
    middle = (below + above) / 2
    return middle if middle < above else below


@lean_kernel
def child(tree: Tree, node: int, columns: Floats, row: int) -> int:
    return tree.left[node] + (columns[tree.column[node], row] > tree.threshold[node])


@kernel
def tree_predict(tree: Tree, columns: Floats, rows: Indices) -> Ints:
    predicted = np.empty(len(rows), np.int64)
    for i in range(len(rows)):
        node = ROOT
        while tree.column[node] != LEAF:
            node = child(tree, node, columns, rows[i])
        predicted[i] = tree.label[node]
    return predicted
