"""The columns that learners read, kept on the points alone.

Relatives read mostly the same few columns, and most points outlive a generation. So a cell is
fetched from the training table once, and not for each learner that reads it.
"""

from typing import NamedTuple

import numpy as np

from handful.engine.arrays import Ints
from handful.engine.compile import inline_kernel, lean_kernel
from handful.engine.evaluator import COLUMN, new_lines
from handful.engine.store import Store, gather
from handful.engine.vectors import copy_into

_CAPACITY = 1024  # columns; more than the longest program has lines


class PointColumns(NamedTuple):
    store: Store  # with a row for each point. It has only the columns that are held, all whole
    n_points: int
    slots: Ints  # (points and padding,) 0, 1, 2, ...: the rows of that store
    columns: Ints  # (capacity,) the column at each place of store.whole
    filled: Ints  # (capacity,) on how many of the first points it is up to date
    held: Ints  # (1,) how many places are in use


def new_point_columns(n_columns: int, n_points: int) -> PointColumns:
    places, whole = np.full(n_columns, -1, np.int32), new_lines(_CAPACITY, n_points)
    return PointColumns(
        store=Store(places, whole, np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0)),
        n_points=n_points,
        slots=np.arange(whole.shape[1], dtype=np.int32),
        columns=np.zeros(_CAPACITY, np.int64),
        filled=np.zeros(_CAPACITY, np.int64),
        held=np.zeros(1, np.int64),
    )


@inline_kernel
def fetch_columns(cache: PointColumns, code: Ints, training: Store, rows: Ints) -> None:
    """Bring the columns that this code reads up to date, given each point's training row."""
    places = cache.store.places
    if cache.held[0] + len(code) > len(cache.columns):
        for column in cache.columns[: cache.held[0]]:
            places[column] = -1
        cache.held[0] = 0
    for line in range(len(code)):
        if code[line, 0] != COLUMN:
            continue
        column = code[line, 1]
        if places[column] < 0:
            _hold(cache, column)
        place = places[column]
        first = cache.filled[place]
        if first < len(rows):
            gather(training, column, rows[first:], cache.store.whole[place, first:])
            cache.filled[place] = len(rows)


@inline_kernel
def _hold(cache: PointColumns, column: int) -> None:
    place = cache.held[0]
    cache.store.places[column], cache.columns[place], cache.filled[place] = place, column, 0
    cache.held[0] += 1


@lean_kernel
def move_columns(cache: PointColumns, moves: Ints, kept_points: int) -> None:
    """Follow the points that changed slots, and drop the columns that no learner has just read."""
    places, whole, n_held = cache.store.places, cache.store.whole, 0
    for place in range(cache.held[0]):
        column, cells = cache.columns[place], whole[place]
        if cache.filled[place] < cache.n_points:
            places[column] = -1
            continue
        for move in range(len(moves)):
            cells[moves[move, 1]] = cells[moves[move, 0]]
        if n_held < place:
            copy_into(whole[n_held], cells)
        places[column], cache.columns[n_held], cache.filled[n_held] = n_held, column, kept_points
        n_held += 1
    cache.held[0] = n_held
