"""C4.5 on a sparse table: the judges' cuts and pruning, over a node's non-zero entries alone."""

from collections import deque
from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from handful.arrays import Floats, Ints
from handful.engine.compile import kernel, lean_kernel
from handful.papers.judges.c45 import SLACK, best_column, best_cut, confidence_at, prune
from handful.papers.judges.panel import as_codes
from handful.papers.judges.split import Cells, Indices
from handful.papers.judges.tree import LEAF, ROOT, Tree, new_tree, tree_predict


class _Entries(NamedTuple):
    """By column, and then by value."""

    rows: Ints
    columns: Ints
    values: Floats

    def where(self, chosen: Any) -> "_Entries":
        return _Entries(*(field[chosen] for field in self))


class Pruned(NamedTuple):
    columns: list[int]  # those that the tree tests
    predicted: Ints


def sweep(train: Any, labels: Ints, test: Any, confidences: Sequence[float]) -> Iterator[Pruned]:
    """Grow one tree, and prune it at each confidence. Both tables are (rows, columns)."""
    train, codes = sparse.csc_array(train, dtype=float), as_codes(labels)
    grown, tests, rows = _grow(train, codes)
    answers, test_answers = _answers(train, tests), _answers(sparse.csc_array(test), tests)
    table = Cells(answers, codes, int(codes.max()) + 1, rows[None], rows)
    for confidence in confidences:
        tree, copies = deepcopy(grown), np.ones(len(codes), np.int64)
        prune(table, copies, tree, 2 * len(tests) + 1, rows.copy(), confidence_at(confidence))
        predicted = tree_predict(tree, test_answers, np.arange(test.shape[0], dtype=np.uint32))
        yield Pruned(sorted({tests[number][0] for number in _tests_left(tree)}), predicted)


def _grow(matrix: Any, labels: Indices) -> tuple[Tree, list[tuple[int, float]], Indices]:
    """The tree, its tests as (column, threshold), and its row list.

    The tree reads the tests' answers, a byte a row, in place of the table's columns.
    """
    found, n_rows = matrix.tocoo(), len(labels)
    entries = _Entries(found.row.astype(np.int32), found.col.astype(np.int32), found.data)
    order = np.lexsort((found.data, found.col))
    pending = deque([(ROOT, entries.where(order[found.data[order] != 0]))])
    tree, rows, sizes = new_tree(n_rows), np.arange(n_rows, dtype=np.uint32), np.arange(n_rows + 1)
    bits, n_classes = sizes * np.log2(sizes.clip(1)), int(labels.max()) + 1
    tests: list[tuple[int, float]] = []
    while pending:
        node, entries = pending.popleft()
        inside = rows[tree.start[node] : tree.stop[node]]
        counts = np.bincount(labels[inside], minlength=n_classes)
        tree.column[node], tree.label[node] = LEAF, counts.argmax()
        tree.size[node], tree.errors[node] = len(inside), len(inside) - counts.max()
        column, cut = _best_test(entries, labels, counts, bits) if tree.errors[node] else (-1, 0.0)
        if column < 0:
            continue
        cells, left = _cells(matrix, column), 2 * len(tests) + 1
        tree.column[node], tree.threshold[node], tree.left[node] = len(tests), 0.5, left
        tests.append((column, cells[cells <= cut + SLACK].max() + SLACK))
        above = cells > tests[-1][1]
        inside[:] = inside[np.argsort(above[inside], kind="stable")]
        middle = tree.stop[node] - above[inside].sum()
        tree.start[left : left + 2] = tree.start[node], middle
        tree.stop[left : left + 2] = middle, tree.stop[node]
        right = above[entries.rows]
        sides = (entries.where(np.flatnonzero(side)) for side in (~right, right))
        pending += enumerate(sides, left)
    return tree, tests, rows


@kernel
def _best_test(entries: _Entries, labels: Indices, counts: Ints, bits: Floats) -> tuple[int, float]:
    """The column and the cut, or -1. A column's zeros are one row a class, with many copies."""
    room, most = len(bits) + len(counts), len(entries.rows)
    values, classes = np.empty(room), np.empty(room, np.uint32)
    copies, places = np.empty(room, np.int64), np.empty(room, np.uint32)
    for i in range(room):
        places[i] = i
    gains, ratios, cuts = np.empty(most), np.empty(most), np.empty(most)
    columns, spare = np.empty(most, np.int64), np.empty(len(counts), np.int64)
    start = n_columns = 0
    while start < most:
        stop = start
        while stop < most and entries.columns[stop] == entries.columns[start]:
            stop += 1
        n = _with_zeros(entries, start, stop, labels, counts, spare, values, classes, copies)
        gain, ratio, cut = best_cut(places[:n], values, classes, copies, counts, spare, bits)
        gains[n_columns], ratios[n_columns], cuts[n_columns] = gain, ratio, cut
        columns[n_columns] = entries.columns[start]
        start, n_columns = stop, n_columns + 1
    best = best_column(gains[:n_columns], ratios[:n_columns])
    return (columns[best], cuts[best]) if best >= 0 else (-1, 0.0)


@lean_kernel
def _with_zeros(
    entries: _Entries,
    start: int,
    stop: int,
    labels: Indices,
    counts: Ints,
    zeros: Ints,
    values: Floats,
    classes: Indices,
    copies: Ints,
) -> int:
    """Write one column's sorted values, with its zeros in their place. Returns how many."""
    for label in range(len(counts)):
        zeros[label] = counts[label]
    first_positive = start
    for i in range(start, stop):
        zeros[labels[entries.rows[i]]] -= 1
        first_positive += entries.values[i] < 0
    n = 0
    for i in range(start, stop + 1):
        if i == first_positive:
            for label in range(len(counts)):
                values[n], classes[n], copies[n] = 0.0, label, zeros[label]
                n += zeros[label] > 0
        if i < stop:
            values[n], classes[n], copies[n] = entries.values[i], labels[entries.rows[i]], 1
            n += 1
    return n


def _cells(matrix: Any, column: int) -> Floats:
    cells, entries = np.zeros(matrix.shape[0]), slice(*matrix.indptr[column : column + 2])
    cells[matrix.indices[entries]] = matrix.data[entries]
    return cells


def _answers(matrix: Any, tests: list[tuple[int, float]]) -> Any:
    answers = np.zeros((len(tests), matrix.shape[0]), np.uint8)
    for answer, (column, threshold) in zip(answers, tests, strict=True):
        answer[:] = _cells(matrix, column) > threshold
    return answers


def _tests_left(tree: Tree) -> Iterator[int]:
    pending = [ROOT]
    while pending:
        if tree.column[node := pending.pop()] != LEAF:
            yield tree.column[node]
            pending += tree.left[node], tree.left[node] + 1
