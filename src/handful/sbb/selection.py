"""Pareto selection with fitness sharing, for teams and for points.

Both work on outcomes: a row of bits for each team, set where it labels a point rightly. Both
return a ranking whose first `keep` survive. `order` is a shuffle that settles duplicates and ties.
"""

import numpy as np

from handful.engine.arrays import Bits, Flags, Floats, Ints
from handful.engine.compile import kernel, lean_kernel, summing_kernel
from handful.engine.intrinsics import lowest_bit, popcount
from handful.engine.ranking import rank
from handful.engine.streams import shuffle

_ONE = np.uint64(1)


@kernel
def shuffled(n: int, stream: Bits) -> Ints:
    order = np.arange(n)
    shuffle(stream, order)
    return order


@kernel
def rank_teams(outcomes: Bits, order: Ints, keep: int) -> Ints:
    """A team's vector is its outcomes."""
    front = np.empty(len(order), np.bool_)
    for at in range(len(order)):
        front[at] = not _is_covered(outcomes, order, at)
    contenders, reference = _contest(front, keep)
    worth = np.ones(64 * outcomes.shape[1])
    for at in range(len(order)):
        if reference[at]:
            _count_bits(outcomes[order[at]], worth)
    for point in range(len(worth)):
        worth[point] = 1 / worth[point]
    scores = np.empty(len(order))
    for at in range(len(order)):
        if contenders[at]:
            scores[at] = _sum_at_bits(outcomes[order[at]], worth)
    return _ranking(scores, contenders, front, order)


@kernel
def rank_points(outcomes: Bits, order: Ints, keep: int) -> Ints:
    """A point's vector is its distinctions: the ordered pairs of teams that it tells apart.

    Points that tell any pair apart never dominate one another, so the vectors need not be built.
    """
    solvers = _transposed(outcomes, len(order))
    front = _distinct_points(solvers, order, len(outcomes))
    contenders, reference = _contest(front, keep)
    among = np.zeros(outcomes.shape[1], np.uint64)
    for at in range(len(order)):
        among[order[at] >> 6] |= np.uint64(reference[at]) << np.uint64(order[at] & 63)
    worth = np.empty((len(outcomes), len(outcomes)))
    _distinction_worth(outcomes, among, worth)
    scores, failed = np.empty(len(order)), np.empty(len(outcomes))
    for at in range(len(order)):
        if contenders[at]:
            scores[at] = _distinction_score(solvers[order[at]], worth, failed)
    return _ranking(scores, contenders, front, order)


@kernel
def _contest(front: Flags, keep: int) -> tuple[Flags, Flags]:
    """Who competes for the open places, and among whom fitness is shared."""
    n_front = 0
    for member in front:
        n_front += member
    contenders, reference = np.empty_like(front), np.empty_like(front)
    for at in range(len(front)):
        contenders[at] = front[at] == (n_front >= keep)
        reference[at] = front[at] or n_front < keep
    return contenders, reference


@kernel
def _ranking(scores: Floats, contenders: Flags, front: Flags, order: Ints) -> Ints:
    for at in range(len(order)):
        if not contenders[at]:
            scores[at] = np.inf if front[at] else -np.inf
    ranking = np.empty_like(order)
    rank(scores, ranking)
    for at in range(len(order)):
        ranking[at] = order[ranking[at]]
    return ranking


@lean_kernel
def _is_covered(outcomes: Bits, order: Ints, at: int) -> bool:
    """Whether another team solves all that this one does, and either more or comes first."""
    mine = outcomes[order[at]]
    for other in range(len(order)):
        theirs, word = outcomes[order[other]], 0
        while word < len(mine) and not mine[word] & ~theirs[word]:
            word += 1
        if word == len(mine) and (other < at or not _equal(mine, theirs)):
            return True
    return False


@kernel
def _distinct_points(solvers: Bits, order: Ints, n_teams: int) -> Flags:
    """The first of each kind among the points that some teams solve and others do not."""
    front = np.zeros(len(order), np.bool_)
    kinds, n_kinds = np.empty_like(order), 0
    for at in range(len(order)):
        point, n_solvers, kind = order[at], 0, 0
        for word in solvers[point]:
            n_solvers += popcount(word)
        if 0 < n_solvers < n_teams:
            while kind < n_kinds and not _equal(solvers[point], solvers[kinds[kind]]):
                kind += 1
            if kind == n_kinds:
                front[at], kinds[kind] = True, point
                n_kinds += 1
    front[0] |= n_kinds == 0
    return front


@lean_kernel
def _distinction_worth(outcomes: Bits, among: Bits, worth: Floats) -> None:
    """worth[i, j] = 1 / (1 + how many of these points team i solves and team j does not)."""
    for i in range(len(outcomes)):
        for j in range(len(outcomes)):
            worth[i, j] = 1.0
        for word in range(len(among)):
            solved = outcomes[i, word] & among[word]
            for j in range(len(outcomes)):
                worth[i, j] += popcount(solved & ~outcomes[j, word])
        for j in range(len(outcomes)):
            worth[i, j] = 1 / worth[i, j]


@summing_kernel
def _distinction_score(solvers: Bits, worth: Floats, failed: Floats) -> float:
    for j in range(len(failed)):
        failed[j] = 1.0 - (solvers[j >> 6] >> np.uint64(j & 63) & _ONE)
    score = 0.0
    for word in range(len(solvers)):
        bits = solvers[word]
        while bits:
            pairs = worth[64 * word + lowest_bit(bits)]
            for j in range(len(failed)):
                score += pairs[j] * failed[j]
            bits &= bits - _ONE
    return score


@kernel
def _transposed(outcomes: Bits, n_points: int) -> Bits:
    solvers = np.zeros((n_points, (len(outcomes) + 63) >> 6), np.uint64)
    for team in range(len(outcomes)):
        for point in range(n_points):
            bit = outcomes[team, point >> 6] >> np.uint64(point & 63) & _ONE
            solvers[point, team >> 6] |= bit << np.uint64(team & 63)
    return solvers


@lean_kernel
def _equal(one: Bits, other: Bits) -> bool:
    word = 0
    while word < len(one) and one[word] == other[word]:
        word += 1
    return word == len(one)


@lean_kernel
def _count_bits(bits: Bits, counts: Floats) -> None:
    for word in range(len(bits)):
        for bit in range(64):
            counts[64 * word + bit] += bits[word] >> np.uint64(bit) & _ONE


@lean_kernel
def _sum_at_bits(bits: Bits, values: Floats) -> float:
    total = 0.0
    for word in range(len(bits)):
        rest = bits[word]
        while rest:
            total += values[64 * word + lowest_bit(rest)]
            rest &= rest - _ONE
    return total
