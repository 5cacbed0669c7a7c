"""The loss of some sums, with shrinkage, as a function of their weights."""

from typing import NamedTuple

import numpy as np

from handful.engine.arrays import Floats
from handful.guided.basis import Basis
from handful.guided.hessians import factorise
from handful.guided.losses.base import Loss
from handful.guided.packed import Packed, chain, pack, write_outputs
from handful.guided.sums import Sums


class Derivatives(NamedTuple):
    """Of the loss, by each output: float32 of shape (sums, points)."""

    gradients: Floats
    hessians: Floats


class Objective:
    """Owns a copy of the weights. Each `evaluate` overwrites `outputs` and `derivatives`."""

    def __init__(self, basis: Basis, loss: Loss, sums: Sums, ridge: float) -> None:
        self._basis, self._loss, self._roles = basis, loss, sums.roles
        self.packed = Packed(*pack(*sums, ridge * basis.facts["shrunk"][sums.slots]))
        room = np.empty((3, len(sums.roles), len(basis.points.rows)), np.float32)
        self.outputs, self.derivatives = room[0], Derivatives(room[1], room[2])
        self.evaluations = 0

    def evaluate(self) -> tuple[float, Floats]:
        """The value at `packed.weights`, and its gradient by them: (entries,)."""
        self.evaluations += 1
        basis, gradient = self._basis, np.empty(len(self.packed.weights))
        write_outputs(basis.values, self.packed, self.outputs)
        loss = self._loss.evaluate(basis.points, self._roles, self.outputs, *self.derivatives)
        value = chain(basis.values, self.packed, loss, self.derivatives.gradients, gradient)
        return value, gradient

    def factorise(self) -> Floats:
        """The Cholesky factors of the Hessian, where it was last evaluated."""
        return factorise(self._basis.values, self.packed, self.derivatives.hessians)
