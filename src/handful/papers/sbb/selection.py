"""Pareto selection with fitness sharing, for teams and for points.

Both take `outcomes` (teams, words), the set of points that each team labels correctly, and `order`,
a permutation that settles duplicates and ties. Both return a ranking whose first `keep` survive.
In between, individuals go by their places in `order`.

A set is held as bits: member m is bit m % 64 of word m // 64. A family of sets is a (words, sets)
array, so that a loop over its sets vectorises. For that reason too it may end with empty sets.
"""

import numpy as np

from handful.arrays import Bits, Flags, Floats, Ints
from handful.engine.compile import inline_kernel, kernel, lean_kernel, summing_kernel
from handful.engine.maths import copy_into, fill, padded, popcount

_WORD = 64  # bits
_HASHES = 2**32
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio


@kernel
def rank_teams(outcomes: Bits, n_points: int, order: Ints, keep: int) -> Ints:
    """A team's vector is its outcomes. Each point's worth is shared among those that solve it."""
    solved_by_team = _family(outcomes, order)
    front = _undominated_teams(solved_by_team, len(order))
    contenders, sharers = _contest(front, keep)
    solved = _as_table(solved_by_team, n_points)  # (points, teams and padding)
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
    solved = _as_table(solved_by_team, len(order))  # (points, teams and padding)
    front = _distinct_points(_family_of_rows(solved, order), len(outcomes))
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
    sizes = _sizes_of(solved_by_team)
    front, missing = np.empty(n_teams, np.bool_), np.empty_like(sizes)
    for at in range(n_teams):
        _count_missing(solved_by_team, at, missing)
        n_better = 0
        for other in range(len(sizes)):
            n_better += (missing[other] == 0) & ((sizes[other] > sizes[at]) | (other < at))
        front[at] = n_better == 0
    return front


@kernel
def _distinct_points(solvers_by_point: Bits, n_teams: int) -> Flags:
    """The points that some teams solve and others do not, less those that repeat another."""
    sizes = _sizes_of(solvers_by_point)
    front, any_tells_apart = _first_of_equals(solvers_by_point), False
    for at in range(len(front)):
        front[at] &= 0 < sizes[at] < n_teams
        any_tells_apart |= front[at]
    front[0] |= not any_tells_apart  # all the vectors are then 0, and so equal
    return front


@kernel
def _restricted(solved_by_team: Bits, points: Ints, chosen: Flags) -> Bits:
    """Each team's set, less the points that are not chosen."""
    wanted = np.zeros(len(solved_by_team), np.uint64)
    for at, point in enumerate(points):
        wanted[point // _WORD] |= _as_bit(chosen[at], point % _WORD)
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
        _count_missing(solved_by_team, i, missing)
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
    others = np.empty(padded(len(scores)))
    fill(others, -np.inf)
    copy_into(others, scores)
    n_equal = np.zeros(len(scores), np.int64)  # so far, by the number of higher scores
    for i in range(len(scores)):
        n_higher = 0
        for j in range(len(others)):
            n_higher += others[j] > scores[i]
        order[n_higher + n_equal[n_higher]] = i
        n_equal[n_higher] += 1


@lean_kernel
def record_outcomes(winners: Ints, labels: Ints, outcomes: Bits) -> None:
    """Fill the (words,) set of the points that were labelled correctly."""
    for word in range(len(outcomes)):
        bits = np.uint64(0)
        won, wanted = winners[_WORD * word :], labels[_WORD * word :]
        for place in range(min(_WORD, len(wanted))):
            bits |= _as_bit(won[place] == wanted[place], place)
        outcomes[word] = bits


@inline_kernel
def n_words(n_members: int) -> int:
    return (n_members + _WORD - 1) // _WORD


@inline_kernel
def _as_bit(is_member: bool, place: int) -> np.uint64:
    """A word with at most the bit at this place set."""
    return np.uint64(is_member) << np.uint64(place)


@kernel
def _as_table(family: Bits, n_members: int) -> Floats:
    """table[member, set] is 1 if the set has the member, and otherwise 0."""
    table = np.empty((n_members, family.shape[1]), np.float32)
    for member in range(n_members):
        words, place = family[member // _WORD], member % _WORD
        for at in range(len(words)):
            table[member, at] = (words[at] & _as_bit(True, place)) != 0
    return table


@kernel
def _family_of_rows(table: Floats, rows: Ints) -> Bits:
    """For each of these rows of a table, the set of the columns in which it is not 0."""
    family = np.empty((n_words(table.shape[1]), len(rows)), np.uint64)
    for word in range(len(family)):
        for at in range(len(rows)):
            cells, bits = table[rows[at], _WORD * word :], np.uint64(0)
            for place in range(min(_WORD, len(cells))):
                bits |= _as_bit(cells[place] != 0, place)
            family[word, at] = bits
    return family


@kernel
def _sizes_of(family: Bits) -> Ints:
    sizes = np.zeros(family.shape[1], np.int64)
    for word in range(len(family)):
        for at in range(len(sizes)):
            sizes[at] += popcount(family[word, at])
    return sizes


@inline_kernel
def _count_missing(family: Bits, one: int, missing: Ints) -> None:
    """Fill in how many members of set `one` are missing from each set."""
    for word in range(len(family)):
        members = family[word, one]
        for other in range(len(missing)):
            so_far = missing[other] if word else 0
            missing[other] = so_far + popcount(members & ~family[word, other])


@kernel
def _first_of_equals(family: Bits) -> Flags:
    """Whether each set differs from all those before it."""
    is_first = np.empty(family.shape[1], np.bool_)
    seen = np.empty(2 * len(is_first), np.int64)  # a hash table of sets, with linear probing
    for entry in range(len(seen)):
        seen[entry] = -1
    for one in range(len(is_first)):
        place = _hash(family, one) * len(seen) // _HASHES
        while seen[place] >= 0 and not _equal(family, one, seen[place]):
            place = (place + 1) % len(seen)
        is_first[one], seen[place] = seen[place] < 0, one
    return is_first


@inline_kernel
def _hash(family: Bits, one: int) -> np.int64:
    """Fibonacci hashing, to a number below _HASHES."""
    mixed = np.uint64(0)
    for word in range(len(family)):
        mixed = (mixed + family[word, one]) * _GOLDEN
    return np.int64(mixed // np.uint64(_HASHES))


@inline_kernel
def _equal(family: Bits, one: int, other: int) -> bool:
    equal = True
    for word in range(len(family)):
        equal &= family[word, one] == family[word, other]
    return equal
