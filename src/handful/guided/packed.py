"""Sums laid end to end for the kernels, with their outputs and their gradient.

`values` is the Basis's (slots, points), and `outputs` and `gradients` are (sums, points).
"""

from typing import NamedTuple

import numpy as np

from handful.engine.arrays import Flags, Floats, Ints
from handful.engine.compile import kernel, lean_kernel, summing_kernel
from handful.engine.vectors import add_scaled, dot, fill


class Packed(NamedTuple):
    """An entry for each term of each sum."""

    starts: Ints  # (sums + 1,) where each sum's entries begin
    slots: Ints  # (entries,)
    weights: Floats  # (entries,)
    ridges: Floats  # (entries,) shrinkage adds ridge * weight^2 / 2 to the loss


@kernel
def pack(
    slots: Ints, weights: Floats, used: Flags, roles: Ints, by_term: Floats
) -> tuple[Ints, Ints, Floats, Floats]:
    """The fields of Packed, from those of Sums and the ridge of each term."""
    starts, entry = np.zeros(len(used) + 1, np.int64), 0
    packed_slots = np.empty(used.size, np.int64)
    packed_weights, ridges = np.empty(used.size), np.empty(used.size)
    for row in range(len(used)):
        # The sums of one role share their shrinkage, so that splitting one costs none.
        sharers = 0
        for role in roles:
            sharers += role == roles[row]
        for place in range(len(slots)):
            if used[row, place]:
                packed_slots[entry], packed_weights[entry] = slots[place], weights[row, place]
                ridges[entry] = by_term[place] / sharers
                entry += 1
        starts[row + 1] = entry
    return starts, packed_slots[:entry], packed_weights[:entry], ridges[:entry]


@summing_kernel
def write_outputs(values: Floats, sums: Packed, outputs: Floats) -> None:
    for s in range(len(outputs)):
        fill(outputs[s], 0.0)
        for entry in range(sums.starts[s], sums.starts[s + 1]):
            add_scaled(outputs[s], sums.weights[entry], values[sums.slots[entry]])


@lean_kernel
def chain(values: Floats, sums: Packed, loss: float, gradients: Floats, out: Floats) -> float:
    """Write the gradient by each weight (entries,), and return the loss. Both include shrinkage."""
    for s in range(len(gradients)):
        for entry in range(sums.starts[s], sums.starts[s + 1]):
            shrinkage = sums.ridges[entry] * sums.weights[entry]
            out[entry] = dot(values[sums.slots[entry]], gradients[s]) + shrinkage
            loss += 0.5 * shrinkage * sums.weights[entry]
    return loss
