"""Several weighted sums over shared terms, and the edits that vary them."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from handful.engine.arrays import Flags, Floats, Ints
from handful.engine.compile import kernel
from handful.guided.basis import ONE
from handful.guided.curvature import Packed

AXIS = -1  # the action of a sum that is an axis of a picture
# Of the ridge: only enough to settle constants that could all shift together.
_CONSTANT_SHARE = 1e-4


class Sums(NamedTuple):
    """A row for each sum and a column for each term. The first term is the constant."""

    slots: Ints  # (terms,) in the Basis
    weights: Floats  # (sums, terms) 0 where unused
    used: Flags  # (sums, terms)
    actions: Ints  # (sums,) the class that each bids for, ascending

    @classmethod
    def constants(cls, actions: Ints) -> Self:
        shape = len(actions), 1
        return cls(np.array([ONE]), np.zeros(shape), np.ones(shape, np.bool_), actions)

    @property
    def bidding(self) -> bool:
        """Whether these are bids for classes, and not axes."""
        return bool(self.actions[0] != AXIS)

    def packed(self, ridge: float) -> Packed:
        return Packed(*_pack(self.slots, self.weights, self.used, self.actions, ridge))

    def spread(self, entries: Floats) -> Floats:
        """The inverse of packing: a value for each entry, laid out like `weights`."""
        table = np.zeros(self.used.shape)
        table[self.used] = entries
        return table

    def with_term(self, slot: int, rows: Flags) -> "Sums":
        """With a term added to some of the sums, at no weight."""
        grown = self.over([*self.slots.tolist(), slot])
        grown.used[:, grown.slots == slot] |= rows[:, None]
        return grown

    def without(self, dropped: Flags) -> "Sums":
        """Without some entries, or given one flag a term, without those terms altogether."""
        used = self.used & ~dropped
        kept = used.any(axis=0)
        weights = (self.weights * used).compress(kept, axis=1)
        return Sums(self.slots[kept], weights, used.compress(kept, axis=1), self.actions)

    def rows(self, rows: Ints) -> "Sums":
        """These sums, put in the order of their actions."""
        rows = rows[np.argsort(self.actions[rows], kind="stable")]
        chosen = Sums(self.slots, self.weights[rows], self.used[rows], self.actions[rows])
        return chosen.without(np.zeros(len(self.slots), np.bool_))

    def over(self, slots: Sequence[int]) -> "Sums":
        """A copy of the same sums, laid out over more terms."""
        places = {slot: place for place, slot in enumerate(dict.fromkeys(slots))}
        own = [places[slot] for slot in self.slots.tolist()]
        weights = np.zeros((len(self.actions), len(places)))
        used = np.zeros(weights.shape, np.bool_)
        weights[:, own], used[:, own] = self.weights, self.used
        return Sums(np.array(list(places)), weights, used, self.actions)


@kernel
def _pack(
    slots: Ints, weights: Floats, used: Flags, actions: Ints, ridge: float
) -> tuple[Ints, Ints, Floats, Floats]:
    starts, entry = np.zeros(len(used) + 1, np.int64), 0
    packed_slots = np.empty(used.size, np.int64)
    packed_weights, ridges = np.empty(used.size), np.empty(used.size)
    for row in range(len(used)):
        # The bids of one class share their shrinkage, so that splitting one costs none.
        sharers = 0
        for action in actions:
            sharers += action == actions[row] != AXIS
        for place in range(len(slots)):
            if used[row, place]:
                packed_slots[entry], packed_weights[entry] = slots[place], weights[row, place]
                ridges[entry] = ridge / max(sharers, 1) if place else ridge * _CONSTANT_SHARE
                entry += 1
        starts[row + 1] = entry
    return starts, packed_slots[:entry], packed_weights[:entry], ridges[:entry]
