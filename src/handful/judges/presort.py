"""The work that all folds and judges share: sorting the columns and merging repeated rows."""

import numpy as np
from numpy.typing import NDArray

from handful.engine.arrays import Floats, Ints
from handful.engine.compile import kernel, lean_kernel

# Unsigned, so that indexing with them needs no test for a negative index.
Indices = NDArray[np.uint32]


@kernel
def presort(columns: Floats, labels: Indices, n_classes: int) -> tuple[Indices, Indices]:
    """The distinct rows in ascending order of each column, and each row's twin among them.

    Twins have the same values and label. Formulas over a few coarse columns make many.
    """
    n_columns, n_rows = columns.shape
    order = np.empty((n_columns, n_rows), np.uint32)
    twin, first = np.empty(n_rows, np.uint32), np.zeros(n_classes, np.int64)
    for row in range(n_rows - 1, -1, -1):
        first[labels[row]] = row
    for row in range(n_rows):
        twin[row] = first[labels[row]]
    for column in range(n_columns):
        _merge_sort(columns[column], order[column], np.empty(n_rows, np.uint32))
        _part_twins(columns[column], order[column], twin, np.zeros(n_rows, np.int64))
    is_distinct = np.zeros(n_rows, np.int64)
    for row in range(n_rows):
        is_distinct[twin[row]] = 1
    return sorted_rows(order, is_distinct), twin


@kernel
def sorted_rows(order: Indices, copies: Ints) -> Indices:
    """The rows that have copies, in ascending order of each column, without sorting again."""
    n_chosen = 0
    for row in order[0]:
        n_chosen += copies[row] > 0
    rows = np.empty((len(order), n_chosen), np.uint32)
    for column in range(len(order)):
        source, target = order[column], rows[column]
        i = filled = 0
        while filled < n_chosen:
            row = source[i]
            is_chosen = copies[row] > 0
            target[filled] = row
            i, filled = i + 1, filled + is_chosen
    return rows


@lean_kernel
def _merge_sort(values: Floats, rows: Indices, runs: Indices) -> None:
    for row in range(len(rows)):
        rows[row] = row
    width = 1
    while width < len(rows):
        for i in range(len(rows)):
            runs[i] = rows[i]
        for start in range(0, len(rows) - width, 2 * width):
            i, j = start, start + width
            middle, stop = j, min(j + width, len(rows))
            # Once the left run is used up, the rest of the right one is in place already.
            while i < middle:
                from_right = j < stop and values[runs[j]] < values[runs[i]]
                rows[i + j - middle] = runs[j if from_right else i]
                i, j = i + 1 - from_right, j + from_right
        width *= 2


@lean_kernel
def _part_twins(values: Floats, rows: Indices, twin: Indices, latest: Ints) -> None:
    """Keep as twins only the rows that are equal in this column too."""
    run_start = 0
    for i in range(len(rows)):
        if values[rows[i]] != values[rows[run_start]]:
            run_start = i
        group = twin[rows[i]]
        if latest[group] <= run_start:  # one more than where the group's newest part began
            latest[group] = i + 1
        twin[rows[i]] = rows[latest[group] - 1]
