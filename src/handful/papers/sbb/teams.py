"""Teams as lists of learners: the auction and crossover."""

from typing import NamedTuple

import numpy as np

from handful.arrays import Bits, Flags, Floats, Ints
from handful.engine.compile import kernel, lean_kernel
from handful.engine.evaluator import COLUMN
from handful.papers.sbb.bitsets import WORD, as_bit
from handful.papers.sbb.programs import Programs
from handful.papers.sbb.streams import uniform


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
def record_outcomes(winners: Ints, labels: Ints, outcomes: Bits) -> None:
    """Fill the (words,) set of the points that were labelled rightly."""
    for word in range(len(outcomes)):
        bits = np.uint64(0)
        won, wanted = winners[WORD * word :], labels[WORD * word :]
        for place in range(min(WORD, len(wanted))):
            bits |= as_bit(won[place] == wanted[place], place)
        outcomes[word] = bits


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
def same_members(one: Ints, other: Ints, marked: Flags) -> bool:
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


class ColumnLimit(NamedTuple):
    most: int
    sources: Ints  # (stored columns,) the input column that each counts as
    marked: Flags  # (input columns,) scratch, all False between uses


def new_limit(sources: Ints, most: int) -> ColumnLimit:
    return ColumnLimit(int(most), sources.astype(np.int64), np.zeros(sources.max() + 1, np.bool_))


@kernel
def excess_columns(limit: ColumnLimit, members: Ints, sizes: Ints, programs: Programs) -> Ints:
    """How many columns too many each team reads."""
    excess = np.zeros(len(sizes), np.int64)
    for team in range(len(sizes) if limit.most < len(limit.sources) else 0):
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
                source = limit.sources[programs.code[learner, line, 1]]
                changed += limit.marked[source] != mark
                limit.marked[source] = mark
    return changed
