"""Pareto selection with fitness sharing, for teams and for points.

Both take `outcomes` (teams, words), the set of points that each team labels rightly, and `order`,
a permutation that settles duplicates and ties. Both return a ranking whose first `keep` survive.
In between, individuals go by their places in `order`.
"""

import numpy as np

from handful.arrays import Bits, Flags, Floats, Ints
from handful.engine.compile import kernel, summing_kernel
from handful.engine.maths import copy_into, fill, padded
from handful.papers.sbb.bitsets import (
    WORD,
    as_bit,
    as_table,
    count_missing,
    family_of_rows,
    first_of_their_kind,
    sizes_of,
)
from handful.papers.sbb.streams import shuffle


@kernel
def shuffled(n: int, stream: Bits) -> Ints:
    order = np.arange(n)
    shuffle(stream, order)
    return order


@kernel
def rank_teams(outcomes: Bits, n_points: int, order: Ints, keep: int) -> Ints:
    """A team's vector is its outcomes. Each point's worth is shared among those that solve it."""
    solved_by_team = _family(outcomes, order)
    front = _undominated_teams(solved_by_team, len(order))
    contenders, sharers = _contest(front, keep)
    solved = as_table(solved_by_team, n_points)  # (points, teams and padding)
    scores = np.zeros(solved.shape[1])
    for point in range(len(solved)):
        n_sharing = 0
        for at in range(len(scores)):
            n_sharing += np.int32(solved[point, at]) & sharers[at]
        worth = 1 / (1.0 + n_sharing)
        for at in range(len(scores)):
            scores[at] += worth * solved[point, at]
    return _ranking(scores, contenders, front, order)


@kernel
def rank_points(outcomes: Bits, order: Ints, keep: int) -> Ints:
    """A point's vector is its distinctions: the ordered pairs of teams that it tells apart.

    Points that tell any pair apart never dominate one another, so the vectors need not be built.
    A point scores the worth of every pair whose first team solves it and whose second does not.
    """
    solved_by_team = _family(outcomes, np.arange(len(outcomes)))
    solved = as_table(solved_by_team, len(order))  # (points, teams and padding)
    front = _distinct_points(family_of_rows(solved, order), len(outcomes))
    contenders, sharers = _contest(front, keep)
    worth = _distinction_worth(_restricted(solved_by_team, order, sharers))
    contending = np.empty((len(contenders), solved.shape[1]), np.float32)
    for i, at in enumerate(contenders):
        copy_into(contending[i], solved[order[at]])
    earned = np.dot(contending, worth)  # (contenders, teams): against each team, should it fail
    scores = np.empty(len(order))
    for i, at in enumerate(contenders):
        scores[at] = _sum_where_failed(earned[i, : len(outcomes)], contending[i])
    return _ranking(scores, contenders, front, order)


@kernel
def _family(outcomes: Bits, teams: Ints) -> Bits:
    """The outcomes of these teams as a padded family of sets."""
    family = np.zeros((outcomes.shape[1], padded(len(teams))), np.uint64)
    for word in range(len(family)):
        for at in range(len(teams)):
            family[word, at] = outcomes[teams[at], word]
    return family


@kernel
def _contest(front: Flags, keep: int) -> tuple[Ints, Flags]:
    """Who competes for the open places, and flags, padded, for those among whom fitness is shared.

    A front that fills all the places is both. Otherwise the rest compete, and everyone shares.
    """
    n_front = 0
    for member in front:
        n_front += member
    is_full = n_front >= keep
    contenders, n_contenders = np.empty(len(front), np.int64), 0
    sharers = np.zeros(padded(len(front)), np.bool_)
    for at in range(len(front)):
        contenders[n_contenders] = at
        n_contenders += front[at] == is_full
        sharers[at] = front[at] or not is_full
    return contenders[:n_contenders], sharers


@kernel
def _ranking(scores: Floats, contenders: Ints, front: Flags, order: Ints) -> Ints:
    """The contenders by score. The others come first if on the front, and otherwise last."""
    merits = np.empty(len(order))
    for at in range(len(order)):
        merits[at] = np.inf if front[at] else -np.inf
    for at in contenders:
        merits[at] = scores[at]
    ranking = np.empty_like(order)
    rank(merits, ranking)
    for at in range(len(order)):
        ranking[at] = order[ranking[at]]
    return ranking


@kernel
def _undominated_teams(solved_by_team: Bits, n_teams: int) -> Flags:
    """A team is out if another solves all that it does, and either solves more or comes first."""
    sizes = sizes_of(solved_by_team)
    front, missing = np.empty(n_teams, np.bool_), np.empty_like(sizes)
    for at in range(n_teams):
        count_missing(solved_by_team, at, missing)
        n_better = 0
        for other in range(len(sizes)):
            n_better += (missing[other] == 0) & ((sizes[other] > sizes[at]) | (other < at))
        front[at] = n_better == 0
    return front


@kernel
def _distinct_points(solvers_by_point: Bits, n_teams: int) -> Flags:
    """The first of each kind among the points that some teams solve and others do not."""
    sizes = sizes_of(solvers_by_point)
    front, any_tells_apart = first_of_their_kind(solvers_by_point), False
    for at in range(len(front)):
        front[at] &= 0 < sizes[at] < n_teams
        any_tells_apart |= front[at]
    front[0] |= not any_tells_apart  # all the vectors are then 0, and so of one kind
    return front


@kernel
def _restricted(solved_by_team: Bits, points: Ints, chosen: Flags) -> Bits:
    """Each team's set, less the points that are not chosen."""
    wanted = np.zeros(len(solved_by_team), np.uint64)
    for at, point in enumerate(points):
        wanted[point // WORD] |= as_bit(chosen[at], point % WORD)
    family = np.empty_like(solved_by_team)
    for word in range(len(family)):
        for team in range(family.shape[1]):
            family[word, team] = solved_by_team[word, team] & wanted[word]
    return family


@kernel
def _distinction_worth(solved_by_team: Bits) -> Floats:
    """worth[i, j] = 1 / (1 + how many points team i solves and team j does not)."""
    n_teams = solved_by_team.shape[1]
    worth, missing = np.empty((n_teams, n_teams), np.float32), np.empty(n_teams, np.int32)
    for i in range(n_teams):
        count_missing(solved_by_team, i, missing)
        for j in range(n_teams):
            worth[i, j] = np.float32(1) / (np.float32(1) + np.float32(missing[j]))
    return worth


@summing_kernel
def _sum_where_failed(values: Floats, solved: Floats) -> float:
    total = np.float32(0)
    for team in range(len(values)):
        total += values[team] - values[team] * solved[team]
    return float(total)


@kernel
def rank(scores: Floats, order: Ints) -> None:
    """Fill `order` with the places of the scores, highest first, the earlier first among equals.

    It counts the higher scores, which vectorises, and so beats a sort on a few hundred. No NaN.
    """
    rivals = np.empty(padded(len(scores)))
    fill(rivals, -np.inf)
    copy_into(rivals, scores)
    n_equal = np.zeros(len(scores), np.int64)  # so far, by the number of higher scores
    for i in range(len(scores)):
        n_higher = 0
        for j in range(len(rivals)):
            n_higher += rivals[j] > scores[i]
        order[n_higher + n_equal[n_higher]] = i
        n_equal[n_higher] += 1
