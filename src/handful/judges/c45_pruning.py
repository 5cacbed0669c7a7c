"""C4.5's error-based pruning, with subtree raising."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from handful.engine.arrays import Ints
from handful.engine.compile import kernel, lean_kernel
from handful.errors import HandfulError
from handful.judges.presort import Indices
from handful.judges.split import Table
from handful.judges.tree import LEAF, Tree, count_classes, partition

_ALLOWANCE = 0.1 + 1e-6  # the estimated errors that a simpler tree may add


class Confidence(NamedTuple):
    """The pruning confidence (lower prunes more), and the normal deviate with that upper tail."""

    level: float
    z: float


def confidence_at(level: float = 0.25) -> Confidence:
    if not 0 < level <= 0.5:
        raise HandfulError(f"The pruning confidence is {level}. Give one above 0, up to 0.5.")
    return Confidence(float(level), -NormalDist().inv_cdf(level))


@kernel
def prune(
    table: Table, copies: Ints, tree: Tree, n_nodes: int, rows: Indices, confidence: Confidence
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
    table: Table, copies: Ints, tree: Tree, top: int, rows: Indices, confidence: Confidence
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
