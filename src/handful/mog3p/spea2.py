"""SPEA2 (Zitzler, Laumanns and Thiele, 2001) on (individuals, objectives), all minimised."""

from math import isqrt

import numpy as np
from scipy.spatial.distance import cdist

from handful.engine.arrays import Flags, Floats, Ints


def dominance(objectives: Floats) -> Flags:
    """[i, j] is whether i dominates j."""
    no_worse = np.logical_and.reduce([values[:, None] <= values for values in objectives.T])
    return no_worse & ~no_worse.T


def non_dominated(objectives: Floats) -> Ints:
    return np.flatnonzero(~dominance(objectives).any(axis=0))


def select(objectives: Floats, size: int) -> tuple[Ints, Floats]:
    """The places of the next archive, ascending, and each member's fitness: lower is better."""
    dominates, distances = dominance(objectives), _distances(objectives)
    strength = dominates.sum(axis=1)
    raw_fitness = strength @ dominates
    k = isqrt(len(objectives))
    fitness = raw_fitness + 1 / (np.partition(distances, k - 1, axis=1)[:, k - 1] + 2)
    front = np.flatnonzero(raw_fitness == 0)
    if len(front) > size:
        archive = front[_truncate(distances[np.ix_(front, front)], size)]
    else:
        archive = np.sort(np.argsort(fitness, kind="stable")[:size])
    return archive, fitness[archive]


def _distances(objectives: Floats) -> Floats:
    """With each objective scaled to [0, 1], where infinity counts as 1. None is near itself."""
    scaled = np.ones(objectives.shape)
    for values, out in zip(objectives.T, scaled.T, strict=True):
        if (finite := np.isfinite(values)).any():
            out[finite] = (values[finite] - values[finite].min()) / (np.ptp(values[finite]) or 1)
    distances = cdist(scaled, scaled)
    np.fill_diagonal(distances, np.inf)
    return distances


def _truncate(distances: Floats, size: int) -> Ints:
    """Delete the most crowded member until `size` remain. Of equals, the newer goes."""
    kept = np.arange(len(distances))
    neighbours = np.argsort(distances, axis=1)
    while len(kept) > size:
        nearest = distances[kept, neighbours[:, 0]]
        tied = np.flatnonzero(nearest == nearest.min())[::-1]
        ascending = distances[kept[tied, None], neighbours[tied]].tolist()
        crowded = tied[ascending.index(min(ascending))]
        others = np.delete(neighbours, crowded, axis=0)
        neighbours = others[others != kept[crowded]].reshape(len(others), -1)
        kept = np.delete(kept, crowded)
    return kept
