"""The genome: several weighted sums over shared terms, and the edits that vary them."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from handful.engine.arrays import Flags, Floats, Ints
from handful.guided.basis import INTERCEPT


class Sums(NamedTuple):
    """A row for each sum and a column for each term. The first term is the intercept."""

    slots: Ints  # (terms,) in the Basis
    weights: Floats  # (sums, terms) 0 where unused
    used: Flags  # (sums, terms) a used place is an entry
    roles: Ints  # (sums,) ascending: the class that each bids for, or the axis that it is

    @classmethod
    def constants(cls, n_roles: int) -> Self:
        shape = n_roles, 1
        return cls(np.array([INTERCEPT]), np.zeros(shape), np.ones(shape, bool), np.arange(n_roles))

    def spread(self, entries: Floats) -> Floats:
        """A value for each entry, laid out like `weights`."""
        table = np.zeros(self.used.shape)
        table[self.used] = entries
        return table

    def with_term(self, slot: int, joins: Flags) -> "Sums":
        """With a term added to the flagged sums (sums,), at no weight."""
        grown = self.over([*self.slots.tolist(), slot])
        grown.used[:, grown.slots == slot] |= joins[:, None]
        return grown

    def without(self, dropped: Flags) -> "Sums":
        """Without some entries, or given one flag a term, without those terms altogether."""
        used = self.used & ~dropped
        kept = used.any(axis=0)
        weights = (self.weights * used).compress(kept, axis=1)
        return Sums(self.slots[kept], weights, used.compress(kept, axis=1), self.roles)

    def subset(self, rows: Ints) -> "Sums":
        """The sums of these rows, in the order of their roles, without terms that none uses."""
        rows = rows[np.argsort(self.roles[rows], kind="stable")]
        chosen = Sums(self.slots, self.weights[rows], self.used[rows], self.roles[rows])
        return chosen.without(np.zeros(len(self.slots), np.bool_))

    def over(self, slots: Sequence[int]) -> "Sums":
        """A copy of the same sums, laid out over more terms."""
        places = {slot: place for place, slot in enumerate(dict.fromkeys(slots))}
        own = [places[slot] for slot in self.slots.tolist()]
        weights = np.zeros((len(self.roles), len(places)))
        used = np.zeros(weights.shape, np.bool_)
        weights[:, own], used[:, own] = self.weights, self.used
        return Sums(np.array(list(places)), weights, used, self.roles)
