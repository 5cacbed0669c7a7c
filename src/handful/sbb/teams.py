"""Teams as lists of learners: the auction and crossover."""

import numpy as np

from handful.engine.arrays import Bits, Flags, Floats, Ints
from handful.engine.compile import lean_kernel
from handful.sbb.bitsets import WORD, as_bit
from handful.sbb.streams import uniform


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
