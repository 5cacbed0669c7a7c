"""The learner population: immutable programs with an action each, and their bids on the points."""

from typing import NamedTuple

import numpy as np

from handful.arrays import Bits, Flags, Floats, Ints
from handful.engine.compile import inline_kernel, lean_kernel
from handful.engine.evaluator import COLUMN, new_lines
from handful.engine.maths import copy_into, padded
from handful.engine.store import Store, gather
from handful.papers.sbb.programs import (
    Programs,
    bid,
    bids_alike,
    copy_program,
    create,
    draw_mutations,
    new_programs,
    translate,
    vary,
)
from handful.papers.sbb.settings import ClassicTeamSettings
from handful.papers.sbb.streams import below, uniform

MAX_TRIES = 100  # at making a change, which rates of 0 would make endless

_CAPACITY = 1024  # columns; more than any program reads


class PointColumns(NamedTuple):
    """A cache of the columns that learners read, on the rows that are points now."""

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


class Learners(NamedTuple):
    programs: Programs
    columns: PointColumns
    actions: Ints  # (capacity,)
    bids: Floats  # (capacity, points and padding)
    numbers: Ints  # (capacity,) those of the living learners, then the free ones
    living: Ints  # (1,) how many there are
    n_classes: int
    p_change_action: float


def new_learners(
    n_points: int, n_columns: int, n_classes: int, settings: ClassicTeamSettings
) -> Learners:
    capacity = (settings.teams + 1) * settings.max_team_size
    return Learners(
        programs=new_programs(capacity, n_columns, settings),
        columns=new_point_columns(n_columns, n_points),
        actions=np.zeros(capacity, np.int64),
        bids=new_lines(capacity, n_points),
        numbers=np.arange(capacity, dtype=np.int32),
        living=np.zeros(1, np.int64),
        n_classes=n_classes,
        p_change_action=float(settings.p_change_action),
    )


@lean_kernel
def create_learner(learners: Learners, action: int, stream: Bits) -> int:
    """A random learner, which has yet to bid."""
    learner = learners.numbers[learners.living[0]]
    learners.living[0] += 1
    learners.actions[learner] = action
    create(learners.programs, learner, stream)
    return learner


@inline_kernel
def vary_learner(learners: Learners, parent: int, store: Store, rows: Ints, stream: Bits) -> int:
    """A changed copy of a learner, with its bids on these rows; or -1 if no mutation fired.

    Most mutations strike introns, so more follow until the copy can behave differently.
    """
    programs, child = learners.programs, learners.numbers[learners.living[0]]
    action = learners.actions[parent]
    if uniform(stream) < learners.p_change_action:
        action = below(stream, learners.n_classes)
    mutations = draw_mutations(programs.rates, stream)
    if not mutations and action == learners.actions[parent]:
        return -1
    copy_program(programs, parent, child)
    is_alike = True
    for _ in range(MAX_TRIES):
        if mutations and vary(programs, child, mutations, stream):
            translate(programs, child)
            is_alike = bids_alike(programs, parent, child)
        if not is_alike or action != learners.actions[parent]:
            break
        mutations = draw_mutations(programs.rates, stream)
    learners.living[0] += 1
    learners.actions[child] = action
    if is_alike:
        copy_into(learners.bids[child], learners.bids[parent])
    else:
        _bid_on_last(learners, child, store, rows, len(rows))
    return child


@lean_kernel
def bid_on_new_points(learners: Learners, store: Store, rows: Ints, first: int) -> None:
    for learner in learners.numbers[: learners.living[0]]:
        _bid_on_last(learners, learner, store, rows, len(rows) - first)


@inline_kernel
def _bid_on_last(learners: Learners, learner: int, store: Store, rows: Ints, n: int) -> None:
    """Bid on the last n points, given each point's training row."""
    programs, cache, first = learners.programs, learners.columns, len(rows) - n
    _fetch_columns(cache, programs.code[learner, : programs.code_lengths[learner]], store, rows)
    slots = cache.slots[first : first + padded(n)]
    bid(programs, learner, cache.store, slots, learners.bids[learner, first:])


@lean_kernel
def move_bids(learners: Learners, moves: Ints) -> None:
    """Follow the points that changed slots."""
    for learner in learners.numbers[: learners.living[0]]:
        bids = learners.bids[learner]
        for move in range(len(moves)):
            bids[moves[move, 1]] = bids[moves[move, 0]]


@lean_kernel
def delete_unreferenced(learners: Learners, members: Ints, sizes: Ints, marked: Flags) -> None:
    for team in range(len(sizes)):
        for learner in members[team, : sizes[team]]:
            marked[learner] = True
    numbers, kept = learners.numbers, 0
    for at in range(learners.living[0]):
        learner = numbers[at]
        if marked[learner]:
            marked[learner] = False
            numbers[at], numbers[kept] = numbers[kept], learner
            kept += 1
    learners.living[0] = kept


@inline_kernel
def _fetch_columns(cache: PointColumns, code: Ints, training: Store, rows: Ints) -> None:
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
            place = cache.held[0]
            places[column], cache.columns[place], cache.filled[place] = place, column, 0
            cache.held[0] += 1
        place = places[column]
        first = cache.filled[place]
        if first < len(rows):
            gather(training, column, rows[first:], cache.store.whole[place, first:])
            cache.filled[place] = len(rows)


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
