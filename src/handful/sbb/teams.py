"""Teams as lists of learners, whatever their genome: the auction and crossover."""

import numpy as np

from handful.engine.arrays import Bits, Floats, Ints
from handful.engine.compile import lean_kernel
from handful.engine.streams import uniform


@lean_kernel
def auction(members: Ints, bids: Floats, actions: Ints, highest: Floats, winners: Ints) -> None:
    """Find the action that wins each point, given bids[learner, point]."""
    for point in range(len(winners)):
        highest[point] = -np.inf
    for learner in members:
        action, offers = actions[learner], bids[learner]
        for point in range(len(winners)):
            bid, best, winner = offers[point], highest[point], winners[point]
            tied = min(action, winner) if bid == best else winner
            highest[point] = bid if bid > best else best
            winners[point] = action if bid > best else tied


@lean_kernel
def record_outcomes(winners: Ints, labels: Ints, outcomes: Bits) -> None:
    """Set a bit for each point that was labelled rightly."""
    for word in range(len(outcomes)):
        bits = np.uint64(0)
        won, wanted = winners[64 * word :], labels[64 * word :]
        for bit in range(min(64, len(wanted))):
            bits |= np.uint64(won[bit] == wanted[bit]) << np.uint64(bit)
        outcomes[word] = bits


@lean_kernel
def crossover(mother: Ints, father: Ints, children: Ints, sizes: Ints, stream: Bits) -> None:
    """Fill two children. Both get the learners that the parents share; the rest are dealt out."""
    sizes[0] = sizes[1] = 0
    for learner in mother:
        if has_member(father, learner):
            _join(children, sizes, 0, learner)
            _join(children, sizes, 1, learner)
    shared = children[0, : sizes[0]]
    for parent in (mother, father):
        for learner in parent:
            if not has_member(shared, learner):
                child = int(uniform(stream) < 0.5)
                if sizes[child] == children.shape[1] or sizes[child] >= 2 > sizes[1 - child]:
                    child = 1 - child
                _join(children, sizes, child, learner)


@lean_kernel
def _join(children: Ints, sizes: Ints, child: int, learner: int) -> None:
    children[child, sizes[child]] = learner
    sizes[child] += 1


@lean_kernel
def has_member(team: Ints, learner: int) -> bool:
    found = np.int32(0)
    for at in range(len(team)):
        found |= np.int32(team[at] == learner)
    return bool(found)


@lean_kernel
def same_members(one: Ints, other: Ints) -> bool:
    if len(one) != len(other):
        return False
    at = 0
    while at < len(one) and has_member(other, one[at]):
        at += 1
    return at == len(one)
