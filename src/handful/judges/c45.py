"""Growing a C4.5 tree on numeric columns by gain ratio (WEKA's J48).

Each node keeps its rows sorted by every column. `best_cut` sees one column at a time, as sorted
rows with a number of copies each, and pruning reads only the columns that the tree tests.
"""

import math

import numpy as np

from handful.engine.arrays import Floats, Ints
from handful.engine.compile import kernel, lean_kernel
from handful.judges.c45_pruning import Confidence, prune
from handful.judges.presort import Indices, sorted_rows
from handful.judges.split import Split, Table
from handful.judges.tree import LEAST_LEAF, ROOT, Tree, branch, count_classes, midpoint, new_tree

_LEAST_GAP = 1e-5  # between the values on either side of a cut
SLACK = 1e-6  # gains, ratios and values closer than this are equal


@kernel
def c45(table: Table, split: Split, confidence: Confidence) -> Tree:
    """The pruned tree of the training rows."""
    columns, labels, n_classes, order, _ = table
    by_column = sorted_rows(order, split.copies)
    n_columns, n_distinct = by_column.shape
    tree, spare = new_tree(n_distinct), np.empty(n_distinct, np.uint32)
    counts, seen = np.empty(n_classes, np.int64), np.empty(n_classes, np.int64)
    gains, ratios, cuts = np.empty(n_columns), np.empty(n_columns), np.empty(n_columns)
    bits = np.zeros(len(split.train) + 1)
    for n in range(1, len(bits)):
        bits[n] = n * math.log2(n)
    node, n_nodes = ROOT, ROOT + 1
    while node < n_nodes:
        start, stop = tree.start[node], tree.stop[node]
        label, size, errors = count_classes(by_column[0][start:stop], labels, split.copies, counts)
        tree.label[node], tree.size[node], tree.errors[node] = label, size, errors
        if errors > 0:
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
