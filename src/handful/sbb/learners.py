"""The learner population: immutable programs with an action each, and their bids on the points."""

from typing import NamedTuple

import numpy as np

from handful.engine.arrays import Bits, Flags, Floats, Ints
from handful.engine.compile import inline_kernel, lean_kernel
from handful.engine.evaluator import new_lines
from handful.engine.store import Store
from handful.engine.vectors import copy_into, padded
from handful.sbb.columns import PointColumns, fetch_columns, new_point_columns
from handful.sbb.programs import (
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
from handful.sbb.settings import ClassicTeamSettings
from handful.sbb.streams import below, uniform

MAX_TRIES = 100  # at making a change, which rates of 0 would make endless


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
    fetch_columns(cache, programs.code[learner, : programs.code_lengths[learner]], store, rows)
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
