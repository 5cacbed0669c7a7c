"""The team population: breeding, the auction, and the limit on columns."""

from typing import NamedTuple

import numpy as np

from handful.arrays import Bits, Flags, Floats, Ints
from handful.engine.compile import inline_kernel, kernel, lean_kernel
from handful.engine.evaluator import COLUMN
from handful.engine.store import Store
from handful.papers.sbb.learners import MAX_TRIES, Learners, create_learner, vary_learner
from handful.papers.sbb.programs import Programs
from handful.papers.sbb.settings import ClassicTeamSettings, survivors
from handful.papers.sbb.streams import below, other_than, shuffle, uniform


class Teams(NamedTuple):
    members: Ints  # (teams + 1, max size) the spare row takes the odd child of a pair
    sizes: Ints  # (teams + 1,)
    kept: int  # the first this many are the survivors
    p_remove: float
    p_add: float
    scratch: Ints  # (max size,)
    marked: Flags  # (learners,) scratch, all False between uses


def new_teams(n_learners: int, settings: ClassicTeamSettings) -> Teams:
    return Teams(
        members=np.zeros((settings.teams + 1, settings.max_team_size), np.int32),
        sizes=np.zeros(settings.teams + 1, np.int64),
        kept=survivors(int(settings.teams), settings.team_gap),
        p_remove=float(settings.p_remove_learner),
        p_add=float(settings.p_add_learner),
        scratch=np.zeros(settings.max_team_size, np.int32),
        marked=np.zeros(n_learners, np.bool_),
    )


@lean_kernel
def create_teams(teams: Teams, learners: Learners, stream: Bits) -> None:
    for team in range(teams.kept):
        action = below(stream, learners.n_classes)
        other_action = other_than(stream, learners.n_classes, action)
        teams.members[team, 0] = create_learner(learners, action, stream)
        teams.members[team, 1] = create_learner(learners, other_action, stream)
        teams.sizes[team] = 2


@lean_kernel
def breed(teams: Teams, learners: Learners, store: Store, rows: Ints, stream: Bits) -> None:
    members, sizes, marked = teams.members, teams.sizes, teams.marked
    for first in range(teams.kept, len(sizes) - 1, 2):
        one = below(stream, teams.kept)
        other = other_than(stream, teams.kept, one)
        mother, father = members[one, : sizes[one]], members[other, : sizes[other]]
        pair = slice(first, first + 2)
        crossover(mother, father, members[pair], sizes[pair], marked, stream)
        for child in range(first, first + 2):
            team = members[child, : sizes[child]]
            is_copy = _same_members(team, mother, marked) or _same_members(team, father, marked)
            for _ in range(MAX_TRIES if is_copy else 1):
                if _mutate(teams, child, learners, store, rows, stream):
                    break


@inline_kernel
def _mutate(
    teams: Teams, team: int, learners: Learners, store: Store, rows: Ints, stream: Bits
) -> bool:
    """Remove some members, then add changed copies of some, removed or not. True if any did."""
    members, before = teams.members[team], teams.scratch[: teams.sizes[team]]
    for at in range(len(before)):
        before[at] = members[at]
    shuffle(stream, before)
    size = removed = 0
    for learner in before:
        if len(before) - removed > 2 and uniform(stream) < teams.p_remove:
            removed += 1
        else:
            members[size] = learner
            size += 1
    for learner in before:
        if size < len(members) and uniform(stream) < teams.p_add:
            members[size] = vary_learner(learners, learner, store, rows, stream)
            size += members[size] >= 0
    teams.sizes[team] = size
    return removed > 0 or size > len(before)


@lean_kernel
def crossover(
    mother: Ints, father: Ints, children: Ints, sizes: Ints, marked: Flags, stream: Bits
) -> None:
    """Fill two children. Both get the learners that the parents share; the rest are dealt out.

    `children` is (2, max size), `sizes` is (2,), and `marked` (learners,) is left all False.
    """
    n_shared = 0
    _mark(father, marked, np.True_)
    for learner in mother:
        children[0, n_shared] = children[1, n_shared] = learner  # it stays only if it is counted
        n_shared += marked[learner]
        marked[learner] = not marked[learner]
    sizes[0] = sizes[1] = n_shared
    # The marked learners are now those of one parent alone.
    for parent in (mother, father):
        for learner in parent:
            if marked[learner]:
                marked[learner] = False
                child = int(uniform(stream) < 0.5)
                if sizes[child] == children.shape[1] or sizes[child] >= 2 > sizes[1 - child]:
                    child = 1 - child
                children[child, sizes[child]] = learner
                sizes[child] += 1


@lean_kernel
def _same_members(one: Ints, other: Ints, marked: Flags) -> bool:
    if len(one) != len(other):
        return False
    _mark(one, marked, np.True_)
    n_shared = 0
    for learner in other:
        n_shared += marked[learner]
    _mark(one, marked, np.False_)
    return n_shared == len(one)


@lean_kernel
def _mark(team: Ints, marked: Flags, mark: np.bool_) -> None:
    for learner in team:
        marked[learner] = mark


@lean_kernel
def auction(members: Ints, bids: Floats, actions: Ints, highest: Floats, winners: Ints) -> None:
    """Find the action that wins each point, given bids[learner, point]. Ties go to the earlier.

    `highest` and `winners` are (points,), and are filled in.
    """
    for point in range(len(winners)):
        highest[point] = -np.inf
    # Two members at a time, since storing the winners is most of the work. The last may come twice.
    for at in range(0, len(members), 2):
        one, other = members[at], members[min(at + 1, len(members) - 1)]
        if actions[one] > actions[other]:
            one, other = other, one
        early_action, early_bids = actions[one], bids[one]
        late_action, late_bids = actions[other], bids[other]
        for point in range(len(winners)):
            early, late = early_bids[point], late_bids[point]
            bid = late if late > early else early
            action = late_action if late > early else early_action
            best, winner = highest[point], winners[point]
            tied = min(action, winner) if bid == best else winner
            highest[point] = bid if bid > best else best
            winners[point] = action if bid > best else tied


@lean_kernel
def keep_teams(teams: Teams, ranking: Ints) -> None:
    """Move each surviving child into the row of a parent that did not survive."""
    survivor = 0
    for row in ranking[teams.kept :]:
        if row < teams.kept:
            while ranking[survivor] < teams.kept:
                survivor += 1
            child = ranking[survivor]
            teams.sizes[row] = teams.sizes[child]
            for at in range(teams.sizes[child]):
                teams.members[row, at] = teams.members[child, at]
            survivor += 1


class ColumnLimit(NamedTuple):
    most: int
    features: Ints  # (stored columns,) the input column that each counts as
    marked: Flags  # (input columns,) scratch, all False between uses


def new_limit(features: Ints, most: int) -> ColumnLimit:
    return ColumnLimit(int(most), features.astype(np.int64), np.zeros(features.max() + 1, np.bool_))


@kernel
def excess_columns(limit: ColumnLimit, members: Ints, sizes: Ints, programs: Programs) -> Ints:
    """How many columns too many each team reads."""
    excess = np.zeros(len(sizes), np.int64)
    if limit.most >= len(limit.features):
        return excess
    for team in range(len(sizes)):
        learners, n_lines = members[team, : sizes[team]], 0
        for learner in learners:
            n_lines += programs.code_lengths[learner]
        if n_lines // 2 > limit.most:  # a column takes a line to read and another to use
            excess[team] = max(0, _mark_columns(limit, learners, programs, np.True_) - limit.most)
            _mark_columns(limit, learners, programs, np.False_)
    return excess


@lean_kernel
def _mark_columns(limit: ColumnLimit, learners: Ints, programs: Programs, mark: np.bool_) -> int:
    """Mark the columns that these learners read, and count the marks that changed."""
    changed = 0
    for learner in learners:
        for line in range(programs.code_lengths[learner]):
            if programs.code[learner, line, 0] == COLUMN:
                feature = limit.features[programs.code[learner, line, 1]]
                changed += limit.marked[feature] != mark
                limit.marked[feature] = mark
    return changed
