"""A candidate: weighted sums over shared terms, its edits, and its layout for the kernels."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from handful.arrays import Flags, Floats, Ints
from handful.engine.compile import kernel, lean_kernel, summing_kernel
from handful.engine.maths import add_scaled, dot, fill
from handful.search.basis import INTERCEPT

_F = np.float32


class Sums(NamedTuple):
    """A row for each sum and a column for each term. The first term is the intercept."""

    slots: Ints  # (terms,) in the Basis
    weights: Floats  # (sums, terms) 0 where unused
    used: Flags  # (sums, terms) a used place is an entry
    outputs: Ints  # (sums,) ascending: the class that each speaks for, or the axis that it is

    @classmethod
    def constants(cls, n_outputs: int) -> Self:
        shape = n_outputs, 1
        return cls(
            np.array([INTERCEPT]), np.zeros(shape), np.ones(shape, bool), np.arange(n_outputs)
        )

    @classmethod
    def stacked(cls, parts: Sequence["Sums"]) -> Self:
        """The sums of all these parts."""
        slots = [slot for part in parts for slot in part.slots.tolist()]
        laid_out = [part.over(slots) for part in parts]
        _, *fields = zip(*laid_out, strict=True)
        return cls(laid_out[0].slots, *map(np.concatenate, fields))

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
        return Sums(self.slots[kept], weights, used.compress(kept, axis=1), self.outputs)

    def subset(self, rows: Ints) -> "Sums":
        """The sums of these rows, in the order of their outputs, without terms that none uses."""
        rows = rows[np.argsort(self.outputs[rows], kind="stable")]
        chosen = Sums(self.slots, self.weights[rows], self.used[rows], self.outputs[rows])
        return chosen.without(np.zeros(len(self.slots), np.bool_))

    def over(self, slots: Sequence[int]) -> "Sums":
        """A copy of the same sums, laid out over more terms."""
        places = {slot: place for place, slot in enumerate(dict.fromkeys(slots))}
        own = [places[slot] for slot in self.slots.tolist()]
        weights = np.zeros((len(self.outputs), len(places)))
        used = np.zeros(weights.shape, np.bool_)
        weights[:, own], used[:, own] = self.weights, self.used
        return Sums(np.array(list(places)), weights, used, self.outputs)


class Packed(NamedTuple):
    """An entry for each term of each sum."""

    starts: Ints  # (sums + 1,) where each sum's entries begin
    slots: Ints  # (entries,)
    weights: Floats  # (entries,)
    ridges: Floats  # (entries,) shrinkage adds ridge * weight^2 / 2 to the loss


@kernel
def pack(
    slots: Ints, weights: Floats, used: Flags, outputs: Ints, by_term: Floats
) -> tuple[Ints, Ints, Floats, Floats]:
    """The fields of Packed, from those of Sums and the ridge of each term."""
    starts, entry = np.zeros(len(used) + 1, np.int64), 0
    packed_slots = np.empty(used.size, np.int64)
    packed_weights, ridges = np.empty(used.size), np.empty(used.size)
    for row in range(len(used)):
        # The sums of one output share their shrinkage, so that splitting one costs none.
        sharers = 0
        for output in outputs:
            sharers += output == outputs[row]
        for place in range(len(slots)):
            if used[row, place]:
                packed_slots[entry], packed_weights[entry] = slots[place], weights[row, place]
                ridges[entry] = by_term[place] / sharers
                entry += 1
        starts[row + 1] = entry
    return starts, packed_slots[:entry], packed_weights[:entry], ridges[:entry]


@summing_kernel
def write_scores(values: Floats, sums: Packed, scores: Floats) -> None:
    for s in range(len(scores)):
        out, entry = scores[s], sums.starts[s]
        fill(out, 0.0)
        while entry + 4 <= sums.starts[s + 1]:  # four at once write `out` once
            slots, weights = sums.slots[entry:], sums.weights[entry:]
            a, b, c, d = values[slots[0]], values[slots[1]], values[slots[2]], values[slots[3]]
            of_a, of_b, of_c, of_d = _F(weights[0]), _F(weights[1]), _F(weights[2]), _F(weights[3])
            for i in range(len(out)):
                out[i] += of_a * a[i] + of_b * b[i] + of_c * c[i] + of_d * d[i]
            entry += 4
        for rest in range(entry, sums.starts[s + 1]):
            add_scaled(out, sums.weights[rest], values[sums.slots[rest]])


@summing_kernel
def dots(values: Floats, slots: Ints, other: Floats, out: Floats) -> None:
    """Write the product of each of these terms with `other`."""
    at = 0
    while at + 4 <= len(slots):  # four at once read `other` once
        four = slots[at:]
        a, b, c, d = values[four[0]], values[four[1]], values[four[2]], values[four[3]]
        with_a = with_b = with_c = with_d = _F(0)
        for i in range(len(other)):
            with_a += a[i] * other[i]
            with_b += b[i] * other[i]
            with_c += c[i] * other[i]
            with_d += d[i] * other[i]
        out[at], out[at + 1], out[at + 2], out[at + 3] = with_a, with_b, with_c, with_d
        at += 4
    for rest in range(at, len(slots)):
        out[rest] = dot(other, values[slots[rest]])


@lean_kernel
def chain(values: Floats, sums: Packed, loss: float, gradients: Floats, out: Floats) -> float:
    """Write the gradient by each weight (entries,), and return the loss. Both include shrinkage."""
    for s in range(len(gradients)):
        start, end = sums.starts[s], sums.starts[s + 1]
        dots(values, sums.slots[start:end], gradients[s], out[start:])
    for entry in range(len(out)):
        out[entry] += sums.ridges[entry] * sums.weights[entry]
        loss += 0.5 * sums.ridges[entry] * sums.weights[entry] ** 2
    return loss
