"""C4.5 with its pruning, as in WEKA's J48."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from handful.arrays import Floats, Ints
from handful.engine.compile import kernel, lean_kernel
from handful.engine.maths import log
from handful.errors import HandfulError
from handful.papers.judges.split import Cells, Indices, JudgeSplit, sorted_rows
from handful.papers.judges.tree import (
    LEAF,
    LEAST_LEAF,
    ROOT,
    Tree,
    branch,
    count_classes,
    midpoint,
    new_tree,
    partition,
)

_ALLOWANCE = 0.1 + 1e-6  # the estimated errors that a simpler tree may add
_LEAST_GAP = 1e-5  # between the values on either side of a cut
SLACK = 1e-6  # gains, ratios and values closer than this are equal


class Confidence(NamedTuple):
    """The pruning confidence (lower prunes more), and the normal deviate with that upper tail."""

    level: float
    z: float


def confidence_at(level: float = 0.25) -> Confidence:
    if not 0 < level <= 0.5:
        raise HandfulError(f"The pruning confidence is {level}. Give one above 0, up to 0.5.")
    return Confidence(float(level), -NormalDist().inv_cdf(level))


@kernel
def c45(table: Cells, split: JudgeSplit, confidence: Confidence) -> Tree:
    """The pruned tree of the training rows."""
    columns, labels, n_classes, order, _ = table
    by_column = sorted_rows(order, split.copies)
    n_columns, n_distinct = by_column.shape
    tree, spare = new_tree(n_distinct), np.empty(n_distinct, np.uint32)
    counts, seen = np.empty(n_classes, np.int64), np.empty(n_classes, np.int64)
    gains, ratios, cuts = np.empty(n_columns), np.empty(n_columns), np.empty(n_columns)
    bits = np.zeros(len(split.train) + 1)
    for n in range(1, len(bits)):
        bits[n] = n * log(float(n)) * (1 / math.log(2))
    node, n_nodes = ROOT, ROOT + 1
    while node < n_nodes:
        start, stop = tree.start[node], tree.stop[node]
        label, size, errors = count_classes(by_column[0][start:stop], labels, split.copies, counts)
        tree.label[node], tree.size[node], tree.errors[node] = label, size, errors
        if errors > 1:  # a leaf has two rows, so no subtree corrects a lone error
            for column in range(n_columns):
                rows = by_column[column][start:stop]
                gains[column], ratios[column], cuts[column] = best_cut(
                    rows, columns[column], labels, split.copies, counts, seen, bits
                )
            best = best_column(gains, ratios)
            if best >= 0:
                below = _training_value_below(columns[best], order[best], split.copies, cuts[best])
                tree.column[node], tree.threshold[node] = best, below + SLACK
                tree.left[node] = n_nodes
                branch(tree, node, columns, by_column, spare)
                n_nodes += 2
        node += 1
    prune(table, split.copies, tree, n_nodes, by_column[0], confidence)
    return tree


@lean_kernel
def best_cut(
    rows: Indices,
    values: Floats,
    labels: Indices,
    copies: Ints,
    counts: Ints,
    seen: Ints,
    bits: Floats,
) -> tuple[float, float, float]:
    """Gain, gain ratio and midpoint of the best cut of the sorted rows; zeros if none pays.

    `bits[n]` is n log2 n, so a side's summed entropy is bits[size] less the bits of its counts.
    """
    size, class_bits = 0, 0.0
    for label in range(len(counts)):
        seen[label] = 0
        size, class_bits = size + counts[label], class_bits + bits[counts[label]]
    least_side = min(max(0.1 * size / len(counts), float(LEAST_LEAF)), 25.0) - SLACK
    entropy = bits[size] - class_bits
    best, cut, split_entropy, n_candidates, n_left = 0.0, 0, 0.0, 0, 0
    for i in range(1, len(rows)):
        label, n = labels[rows[i - 1]], copies[rows[i - 1]]
        left, right = seen[label], counts[label] - seen[label]
        class_bits += (bits[left + n] - bits[left]) + (bits[right - n] - bits[right])
        seen[label] += n
        n_left += n
        is_gap = values[rows[i - 1]] + _LEAST_GAP < values[rows[i]]
        if is_gap and min(n_left, size - n_left) >= least_side:
            n_candidates += 1
            side_bits = bits[n_left] + bits[size - n_left]
            saved = entropy - (side_bits - class_bits)
            if saved > best + SLACK * size:
                best, cut, split_entropy = saved, i, bits[size] - side_bits
    saved = best - bits[n_candidates] / max(n_candidates, 1)  # the cost of naming the cut
    if saved < SLACK * size:
        return 0.0, 0.0, 0.0
    return saved / size, saved / split_entropy, midpoint(values[rows[cut - 1]], values[rows[cut]])


@lean_kernel
def best_column(gains: Floats, ratios: Floats) -> int:
    """The best ratio among the columns of at least average gain, or -1."""
    summed, n_usable = 0.0, 0
    for gain in gains:
        summed += gain
        n_usable += gain > 0
    best, best_ratio = -1, 0.0
    for column in range(len(gains)):
        if ratios[column] > best_ratio + SLACK and gains[column] >= summed / n_usable - 1e-3:
            best, best_ratio = column, ratios[column]
    return best


@lean_kernel
def _training_value_below(values: Floats, order: Indices, copies: Ints, cut: float) -> float:
    """The largest value in all the training rows that is not above the cut."""
    low, high = 0, len(order)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if values[order[middle]] <= cut + SLACK else (low, middle)
    while copies[order[low]] == 0:
        low -= 1
    return values[order[low]]


@kernel
def prune(
    table: Cells, copies: Ints, tree: Tree, n_nodes: int, rows: Indices, confidence: Confidence
) -> None:
    """Prune in place, children before their parent. `rows` is a row list of the tree."""
    _collapse(tree, np.empty(n_nodes, np.int64))
    pending, n_pending = np.zeros(n_nodes + 1, np.int64), 1  # ~node once its children are queued
    while n_pending:
        n_pending -= 1
        node = pending[n_pending]
        if node >= 0:
            if tree.column[node] != LEAF:
                pending[n_pending] = ~node
                pending[n_pending + 1] = tree.left[node]
                pending[n_pending + 2] = tree.left[node] + 1
                n_pending += 3
            continue
        node = ~node
        left = tree.left[node]
        largest = left if tree.size[left] > tree.size[left + 1] else left + 1
        tree.start[largest], tree.stop[largest] = tree.start[node], tree.stop[node]
        as_branch = _distribute(table, copies, tree, largest, rows, confidence)
        as_tree = _distribute(table, copies, tree, node, rows, confidence)  # undoes the trial, too
        as_leaf = _estimated_errors(tree.size[node], tree.errors[node], confidence)
        if as_leaf <= min(as_tree, as_branch) + _ALLOWANCE:
            tree.column[node] = LEAF
        elif as_branch <= as_tree + _ALLOWANCE:
            tree.column[node], tree.left[node] = tree.column[largest], tree.left[largest]
            tree.threshold[node] = tree.threshold[largest]
            _distribute(table, copies, tree, node, rows, confidence)
            pending[n_pending] = node
            n_pending += 1


@lean_kernel
def _collapse(tree: Tree, errors: Ints) -> None:
    """Make a leaf of every subtree that corrects no training row."""
    for node in range(len(errors) - 1, -1, -1):
        errors[node] = tree.errors[node]
        if tree.column[node] != LEAF:
            errors[node] = errors[tree.left[node]] + errors[tree.left[node] + 1]
            if errors[node] >= tree.errors[node]:
                tree.column[node] = LEAF


@kernel
def _distribute(
    table: Cells, copies: Ints, tree: Tree, top: int, rows: Indices, confidence: Confidence
) -> float:
    """Send a node's rows down to its leaves, relabel those, and sum their estimated errors."""
    n_rows = tree.stop[top] - tree.start[top]
    spare, counts = np.empty(n_rows, np.uint32), np.empty(table.n_classes, np.int64)
    pending, n_pending = np.empty(n_rows + 1, np.int64), 1
    pending[0], estimate = top, 0.0
    while n_pending:
        n_pending -= 1
        node = pending[n_pending]
        start, stop, left = tree.start[node], tree.stop[node], tree.left[node]
        label, size, errors = count_classes(rows[start:stop], table.labels, copies, counts)
        tree.label[node], tree.size[node], tree.errors[node] = label, size, errors
        if tree.column[node] == LEAF:
            estimate += _estimated_errors(size, errors, confidence)
            continue
        values = table.columns[tree.column[node]]
        middle = start + partition(rows[start:stop], values, tree.threshold[node], spare)
        tree.start[left], tree.stop[left] = start, middle
        tree.start[left + 1], tree.stop[left + 1] = middle, stop
        pending[n_pending], pending[n_pending + 1] = left, left + 1
        n_pending += 2
    return estimate


@lean_kernel
def _estimated_errors(n: int, errors: int, confidence: Confidence) -> float:
    """The upper confidence limit on the errors of a leaf with n rows."""
    if errors == 0:
        return n * (1 - confidence.level ** (1 / n))
    z, rate = confidence.z, (errors + 0.5) / n
    spread = z * math.sqrt(rate * (1 - rate) / n + z * z / (4 * n * n))
    return n * (rate + z * z / (2 * n) + spread) / (1 + z * z / n)
