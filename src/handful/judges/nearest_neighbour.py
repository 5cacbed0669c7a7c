"""One nearest neighbour on range-scaled columns; equidistant ones all vote (WEKA's IBk)."""

import numpy as np

from handful.engine.arrays import Floats, Ints
from handful.engine.compile import kernel, lean_kernel
from handful.judges.presort import Indices, sorted_rows
from handful.judges.split import Split, Table, unit_scaled, winners


@kernel
def nearest_neighbour(table: Table, split: Split) -> Ints:
    """The class of each test row."""
    by_column = sorted_rows(table.order, split.copies)
    axis = _widest(table.columns, by_column)
    rows = by_column[axis]
    train, test = unit_scaled(table, split, rows), unit_scaled(table, split, split.test)
    votes = np.zeros((table.n_classes, len(split.test)))
    point, shrink = np.empty(len(train)), np.empty(len(train))
    nearest = np.empty(len(rows), np.uint32)
    for i in range(len(split.test)):
        for column in range(len(train)):
            point[column] = test[column, i]
            # A row outside the training range widens that range, for itself alone.
            shrink[column] = 1 / (max(point[column], 1.0) - min(point[column], 0.0))
        for k in range(_find_nearest(train, axis, point, shrink, nearest)):
            row = rows[nearest[k]]
            votes[table.labels[row], i] += split.copies[row]
    return winners(votes)


@lean_kernel
def _widest(columns: Floats, by_column: Indices) -> int:
    """The column whose middle half fills most of its range: a sweep along it ends soonest."""
    widest, best_share = 0, 0.0
    for column in range(len(columns)):
        values, rows = columns[column], by_column[column]
        quarter = len(rows) // 4
        middle = values[rows[-1 - quarter]] - values[rows[quarter]]
        whole = values[rows[-1]] - values[rows[0]]
        if middle > best_share * whole:
            widest, best_share = column, middle / whole
    return widest


@lean_kernel
def _find_nearest(train: Floats, axis: int, point: Floats, shrink: Floats, nearest: Indices) -> int:
    """Sweep both ways along the sorted `axis`, list the closest rows, and return their number."""
    along = train[axis]
    low, high = 0, len(along)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if along[middle] < point[axis] else (low, middle)
    least, n_nearest = np.inf, 0
    for step in range(1, -2, -2):
        i = low if step > 0 else low - 1
        while 0 <= i < len(along) and ((along[i] - point[axis]) * shrink[axis]) ** 2 <= least:
            distance = 0.0
            for column in range(len(point)):
                distance += ((train[column, i] - point[column]) * shrink[column]) ** 2
            if distance < least:
                least, n_nearest = distance, 0
            if distance == least:
                nearest[n_nearest] = i
                n_nearest += 1
            i += step
    return n_nearest
