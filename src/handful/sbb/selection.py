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
    solved = np.empty((len(order), len(outcomes)), np.float32)
    for at in range(len(order)):
        _unpack(solvers[order[at]], solved[at])
    earned = np.dot(solved, _distinction_worth(outcomes, among))
    scores = np.empty(len(order))
    for at in range(len(order)):
        scores[at] = _sum_where_failed(earned[at], solved[at])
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


@kernel
def _distinction_worth(outcomes: Bits, among: Bits) -> Floats:
    """worth[i, j] = 1 / (1 + how many of these points team i solves and team j does not)."""
    n_teams, n_words = outcomes.shape
    worth, failed = np.ones((n_teams, n_teams), np.float32), np.empty(n_teams, np.uint64)
    for word in range(n_words):
        for j in range(n_teams):
            failed[j] = among[word] & ~outcomes[j, word]
        for i in range(n_teams):
            solved = outcomes[i, word]
            for j in range(n_teams):
                worth[i, j] += np.float32(np.int32(popcount(solved & failed[j])))
    pairs = worth.reshape(-1)
    for pair in range(len(pairs)):
        pairs[pair] = np.float32(1) / pairs[pair]
    return worth


@summing_kernel
def _sum_where_failed(values: Floats, solved: Floats) -> float:
    total = np.float32(0)
    for team in range(len(values)):
        total += values[team] - values[team] * solved[team]
    return float(total)


@lean_kernel
def _unpack(bits: Bits, out: Floats) -> None:
    for word in range(len(bits)):
        part, packed = out[64 * word :], bits[word]
        for bit in range(min(64, len(part))):
            part[bit] = np.int32(packed >> np.uint64(bit) & _ONE)


@kernel
def _transposed(outcomes: Bits, n_points: int) -> Bits:
    """A row of bits for each point, set for the teams that solve it."""
    solvers = np.empty((n_points, (len(outcomes) + 63) >> 6), np.uint64)
    block = np.empty(64, np.uint64)
    for word in range(outcomes.shape[1]):
        for group in range(solvers.shape[1]):
            for team in range(64):
                exists = 64 * group + team < len(outcomes)
                block[team] = outcomes[64 * group + team, word] if exists else np.uint64(0)
            for point in range(64 * word, min(64 * word + 64, n_points)):
                bits = np.uint64(0)
                for team in range(64):
                    bits |= (block[team] >> np.uint64(point & 63) & _ONE) << np.uint64(team)
                solvers[point, group] = bits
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
