"""The decision tree that CART and C4.5 share, and CART with its cost-complexity pruning."""

import math
from typing import NamedTuple, cast

import numpy as np

from handful.arrays import Floats, Ints
from handful.engine.compile import inline_kernel, kernel, lean_kernel
from handful.papers.judges.split import (
    Cells,
    Indices,
    JudgeSplit,
    new_stream,
    shuffled,
    sorted_rows,
)

LEAF = -1
LEAST_LEAF = 2  # rows
# A plain 0 would have Numba compile each kernel that it is passed to twice.
ROOT = cast(int, np.int64(0))

_FOLDS = 5
_ROUNDING = 1 + 1e-12  # ratios closer than this are ties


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


@inline_kernel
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


@inline_kernel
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


@kernel
def cart(table: Cells, split: JudgeSplit) -> Tree:
    """The pruned tree of the training rows."""
    tree, n_nodes = _grow(table, split.copies)
    falls_at, alphas = _weakest_links(tree, n_nodes)
    # Each pruned tree stands for the geometric middle of the alphas at which it is best.
    for i in range(len(alphas)):
        alphas[i] = math.sqrt(alphas[i] * (alphas[i + 1] if i + 1 < len(alphas) else 1.0))
    error_rates = np.zeros(len(alphas))
    if len(alphas) > 1:
        dealt = _stratified(table.labels, split.train)
        copies, held_out = np.empty(len(table.twin), np.int64), np.empty(len(table.twin), np.int64)
        for fold in range(_FOLDS):
            for row in range(len(copies)):
                copies[row], held_out[row] = split.copies[row], 0
            copies[table.twin[dealt[-1]]] -= 1  # WEKA gives the last row to no fold
            for row in dealt[:-1][fold::_FOLDS]:
                copies[table.twin[row]] -= 1
                held_out[table.twin[row]] += 1
            trial, n_trial = _grow(table, copies)
            _add_error_rates(table, trial, n_trial, held_out, alphas, error_rates)
    best = 0
    for i in range(len(alphas)):
        if error_rates[i] <= error_rates[best] * _ROUNDING:
            best = i
    for node in range(n_nodes):
        if falls_at[node] <= alphas[best]:
            tree.column[node] = LEAF
    return tree


@kernel
def _stratified(labels: Indices, train: Indices) -> Indices:
    """Shuffled rows to deal out: all but the last stand with their class."""
    rows = shuffled(len(train), new_stream())
    for i in range(len(rows)):
        rows[i] = train[rows[i]]
    placed = 0
    while placed < len(rows) - 1:
        label = labels[rows[placed]]
        for i in range(placed, len(rows) - 1):
            if labels[rows[i]] == label:
                rows[placed], rows[i] = rows[i], rows[placed]
                placed += 1
    return rows


@kernel
def _grow(table: Cells, copies: Ints) -> tuple[Tree, int]:
    """The unpruned tree of so many copies of each distinct row, and its number of nodes."""
    by_column = sorted_rows(table.order, copies)
    tree, spare = new_tree(by_column.shape[1]), np.empty(by_column.shape[1], np.uint32)
    tallies = np.empty((2, table.n_classes), np.int64)
    return tree, _split_nodes(table, copies, tree, by_column, spare, tallies)


@lean_kernel
def _split_nodes(
    table: Cells, copies: Ints, tree: Tree, by_column: Indices, spare: Indices, tallies: Ints
) -> int:
    columns, labels, counts, seen = table.columns, table.labels, tallies[0], tallies[1]
    node, n_nodes = ROOT, ROOT + 1
    while node < n_nodes:
        start, stop = tree.start[node], tree.stop[node]
        label, size, errors = count_classes(by_column[0][start:stop], labels, copies, counts)
        tree.label[node], tree.size[node], tree.errors[node] = label, size, errors
        best, best_column, best_cut, smaller_side = 0.0, 0, 0, 0
        # A leaf has two rows, so no subtree corrects a lone error, and pruning would remove it.
        if errors > 1 and size >= 2 * LEAST_LEAF:
            for column in range(len(columns)):
                rows = by_column[column][start:stop]
                purity, cut, n_left = _best_cut(rows, columns[column], labels, copies, counts, seen)
                if cut > 0 and purity > best * _ROUNDING:
                    best, best_column, best_cut = purity, column, start + cut
                    smaller_side = min(n_left, size - n_left)
        if smaller_side >= LEAST_LEAF:
            below = columns[best_column, by_column[best_column, best_cut - 1]]
            above = columns[best_column, by_column[best_column, best_cut]]
            tree.column[node], tree.left[node] = best_column, n_nodes
            # A value exactly on the midpoint goes right.
            tree.threshold[node] = max(np.nextafter(midpoint(below, above), -np.inf), below)
            branch(tree, node, columns, by_column, spare)
            n_nodes += 2
        node += 1
    return n_nodes


@inline_kernel
def _best_cut(
    rows: Indices, values: Floats, labels: Indices, copies: Ints, counts: Ints, seen: Ints
) -> tuple[float, int, int]:
    """The purity, place (0 if none gains) and left size of the best cut of the sorted rows.

    A side's purity is its sum of squared class counts over its size: the size less the Gini cost.
    """
    left = right = size = 0
    for label in range(len(counts)):
        seen[label] = 0
        size += counts[label]
        right += counts[label] * counts[label]
    best, cut, best_n_left = right / size * _ROUNDING, 0, 0
    n_left, previous = 0, np.inf
    for i in range(len(rows)):
        value, label, n = values[rows[i]], labels[rows[i]], copies[rows[i]]
        n_right = size - n_left
        purity = (float(left) * n_right + float(right) * n_left) / (n_left * n_right)
        if (purity > best) & (value > previous):
            best, cut, best_n_left = purity * _ROUNDING, i, n_left
        left += n * (2 * seen[label] + n)
        right -= n * (2 * (counts[label] - seen[label]) - n)
        seen[label] += n
        n_left, previous = n_left + n, value
    return best, cut, best_n_left


@kernel
def _weakest_links(tree: Tree, n_nodes: int) -> tuple[Floats, Floats]:
    """The alpha from which each node is a leaf or gone, and those alphas in ascending order."""
    falls_at, alphas = np.empty(n_nodes), np.empty(n_nodes)
    errors, leaves, worth = np.empty(n_nodes), np.empty(n_nodes), np.empty(n_nodes)
    standing, n_standing = np.empty(n_nodes, np.uint32), 0
    for node in range(n_nodes):
        falls_at[node] = 0.0 if tree.column[node] == LEAF else np.inf
        errors[node], leaves[node] = tree.errors[node], 1.0
        standing[n_standing] = node
        n_standing += tree.column[node] != LEAF
    alpha, n_alphas = 0.0, 0
    while alpha < np.inf:
        alphas[n_alphas] = alpha
        n_alphas += 1
        for i in range(n_standing - 1, -1, -1):
            node, left = standing[i], tree.left[standing[i]]
            errors[node] = errors[left] + errors[left + 1]
            leaves[node] = leaves[left] + leaves[left + 1]
            worth[node] = (tree.errors[node] - errors[node]) / (
                (leaves[node] - 1) * tree.size[ROOT]
            )
            if worth[node] <= alpha:
                falls_at[node], errors[node], leaves[node] = alpha, tree.errors[node], 1.0
        alpha, before, n_standing = np.inf, standing[:n_standing], 0
        for node in before:
            if falls_at[node] == np.inf:
                alpha = min(alpha, worth[node])
                standing[n_standing] = node
                n_standing += 1
            else:
                for below in range(tree.left[node], tree.left[node] + 2):
                    falls_at[below] = min(falls_at[below], falls_at[node])
    return falls_at, alphas[:n_alphas]


@kernel
def _add_error_rates(
    table: Cells, tree: Tree, n_nodes: int, held_out: Ints, alphas: Floats, rates: Floats
) -> None:
    """Add the tree's error rate as pruned at each alpha, on so many copies of each row."""
    falls_at, _ = _weakest_links(tree, n_nodes)
    mistakes, n_held_out = np.zeros(n_nodes), 0  # a node's mistakes if it were a leaf
    for row in sorted_rows(table.order[:1], held_out)[0]:
        node, label, n = ROOT, table.labels[row], held_out[row]
        n_held_out += n
        mistakes[ROOT] += n * (tree.label[ROOT] != label)
        while falls_at[node] > 0:
            node = child(tree, node, table.columns, row)
            mistakes[node] += n * (tree.label[node] != label)
    for i in range(len(alphas)):
        errors = mistakes[ROOT]
        for node in range(n_nodes):
            if falls_at[node] > alphas[i]:
                left = tree.left[node]
                errors += mistakes[left] + mistakes[left + 1] - mistakes[node]
        rates[i] += errors / max(n_held_out, 1)
