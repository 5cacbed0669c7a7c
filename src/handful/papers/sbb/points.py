"""The point population: the few training rows on which teams are judged."""

from typing import NamedTuple

import numpy as np

from handful.arrays import Bits, Flags, Floats, Ints
from handful.engine.compile import kernel, lean_kernel
from handful.papers.sbb.streams import uniform


class Points(NamedTuple):
    rows: Ints  # (points,) the training row in each slot
    labels: Ints  # (points,)
    taken: Flags  # (training rows,) whether each is a point now
    spare: Ints  # (classes,) how many rows of each are not points
    class_shares: Floats  # (classes,) of the total weight
    class_starts: Ints  # (classes + 1,) into the next two
    by_class: Ints  # the rows to draw from, ordered by class
    cumulative: Floats  # the running total of their weights, within each class


def new_points(size: int, labels: Ints, weights: Floats) -> Points:
    """Empty slots for points drawn from the training rows."""
    by_class, counts = np.argsort(labels, kind="stable"), np.bincount(labels)
    starts = np.concatenate([[0], np.cumsum(counts)])
    return Points(
        rows=np.zeros(size, np.int32),
        labels=np.zeros(size, np.int32),
        taken=np.zeros(len(labels), np.bool_),
        spare=counts,
        class_shares=np.bincount(labels, weights) / weights.sum(),
        class_starts=starts,
        by_class=by_class,
        cumulative=np.concatenate(
            [part.cumsum() for part in np.split(weights[by_class], starts[1:])]
        ),
    )


@lean_kernel
def sample_points(points: Points, first: int, stream: Bits) -> None:
    """Fill the slots from `first` on: a class by its weight, then one of its rows, none twice."""
    for slot in range(first, len(points.rows)):
        label = _draw_class(points, stream)
        row = _draw_row(points, label, stream)
        points.rows[slot], points.labels[slot] = row, label
        points.taken[row] = True
        points.spare[label] -= 1


@lean_kernel
def _draw_class(points: Points, stream: Bits) -> int:
    total = 0.0
    for label in range(len(points.spare)):
        if points.spare[label] > 0:
            total += points.class_shares[label]
    target, drawn = uniform(stream) * total, 0
    for label in range(len(points.spare)):
        if points.spare[label] > 0 and target >= 0:
            target -= points.class_shares[label]
            drawn = label
    return drawn


@lean_kernel
def _draw_row(points: Points, label: int, stream: Bits) -> int:
    start, end = points.class_starts[label], points.class_starts[label + 1]
    at = start
    for _ in range(16):
        at = start + _place_of(uniform(stream), points.cumulative[start:end])
        if not points.taken[points.by_class[at]]:
            break
    # Nearly all the class's weight is in the population already: take the next free row.
    while points.taken[points.by_class[at]]:
        at = at + 1 if at + 1 < end else start
    return points.by_class[at]


@lean_kernel
def _place_of(share: float, cumulative: Floats) -> int:
    """The place at which a running total of weights passes this share of the whole."""
    target, guess = share * cumulative[-1], int(share * len(cumulative))
    if cumulative[guess - 1] <= target < cumulative[guess]:  # as it is with equal weights
        return guess
    at, length = 0, len(cumulative)
    while length > 1:
        half = length // 2
        at += half if cumulative[at + half - 1] <= target else 0
        length -= half
    return at


@kernel
def balance_points(points: Points, ranking: Ints, keep: int) -> Ints:
    """The ranking, but with each class's best points first, up to its share of the places.

    Without this a class that every team gets right loses its points, and is then forgotten.
    """
    balanced, late = np.empty_like(ranking), np.empty_like(ranking)
    counts = np.zeros(len(points.spare), np.int64)
    n_early = n_late = 0
    for slot in ranking:
        label = points.labels[slot]
        counts[label] += 1
        if counts[label] <= keep * points.class_shares[label] + 1e-9:
            balanced[n_early], n_early = slot, n_early + 1
        else:
            late[n_late], n_late = slot, n_late + 1
    for at in range(n_late):
        balanced[n_early + at] = late[at]
    return balanced


@lean_kernel
def keep_points(points: Points, ranking: Ints, keep: int, moves: Ints) -> int:
    """Move the first `keep` of the ranking into the first slots, and release the others.

    Writes each move as (from, to) and returns how many there were.
    """
    n_moves, survivor = 0, 0
    for slot in ranking[keep:]:
        points.taken[points.rows[slot]] = False
        points.spare[points.labels[slot]] += 1
    for slot in ranking[keep:]:
        if slot < keep:
            while ranking[survivor] < keep:
                survivor += 1
            origin = ranking[survivor]
            points.rows[slot], points.labels[slot] = points.rows[origin], points.labels[origin]
            moves[n_moves, 0], moves[n_moves, 1] = origin, slot
            n_moves, survivor = n_moves + 1, survivor + 1
    return n_moves
