"""What the search asks of a loss, and the softmax loss that classes and pictures share."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from handful.arrays import Floats, Ints
from handful.engine.compile import kernel, summing_kernel
from handful.engine.maths import exponentiate, log
from handful.engine.problem import Problem
from handful.search.basis import Sample
from handful.search.candidate import Sums

_F = np.float32
_DOUBT = _F(1e-3)  # the chance that a label is wrong, which bounds what one row can cost


class Loss(ABC):
    """How badly the outputs of some sums fit the points, in nats."""

    n_roles = 1  # the classes or axes, each of which needs a sum
    firmness = 1.0  # scales the usual shrinkage
    centre, unit = 0.0, 1.0  # a formula is centre + unit * its sum

    @abstractmethod
    def evaluate(
        self, points: Sample, roles: Ints, outputs: Floats, gradients: Floats, hessians: Floats
    ) -> float:
        """Return the loss, and fill in its derivatives by each output.

        `roles` is (sums,), and the other arrays are float32 of shape (sums, points). `hessians`
        is the diagonal, or any estimate of it that is not negative.
        """

    def flaws(self, points: Sample, roles: Ints, outputs: Floats) -> float:
        """Any loss that has no gradient. It counts only when sums are compared."""
        return 0.0

    def stake(self, points: Sample, loss: float) -> float:
        """What a change in this loss is a share of. Some losses have no natural zero."""
        return loss

    def for_shrinkage(self) -> Self:
        """The same loss, in the form that suits heavy shrinkage."""
        return self

    def freedom(self, n_sums: int) -> int:
        """How many of so many sums can change the loss independently."""
        return n_sums

    def idle_shift(self, sums: Sums, constants: Floats) -> Floats:
        """(sums,) what to take off the constants to shorten the formulas, at no loss."""
        return np.zeros_like(constants)


class OutcomeLoss(Loss):
    """The loss of one sum, against the problem's `outcomes`."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    @abstractmethod
    def by_row(self, points: Sample, outputs: Floats) -> Floats:
        """Each held-out row's loss under each model: (models, points). The first has no columns."""


class SoftmaxLoss(Loss):
    """The log-loss of a softmax over all bids, in which a class has the shares of its own.

    With one bid for each class, that is multinomial logistic regression.
    """

    def __init__(self, n_classes: int, error_price: float = 0.0) -> None:
        self.n_roles, self.error_price = n_classes, error_price

    def evaluate(
        self, points: Sample, roles: Ints, outputs: Floats, gradients: Floats, hessians: Floats
    ) -> float:
        return softmax_loss(points, roles, outputs, gradients, hessians)

    def flaws(self, points: Sample, roles: Ints, outputs: Floats) -> float:
        """Wrong labels."""
        if not self.error_price:
            return 0.0
        is_wrong = roles[outputs.argmax(axis=0)] != points.labels
        return self.error_price * float(points.weights @ is_wrong)

    def for_shrinkage(self) -> Self:
        return type(self)(self.n_roles)

    def freedom(self, n_sums: int) -> int:
        return n_sums - 1  # only the differences between bids matter

    def idle_shift(self, sums: Sums, constants: Floats) -> Floats:
        return np.full_like(constants, constants[sums.used.sum(axis=1).argmin()])


@kernel
def softmax_loss(
    points: Sample, classes: Ints, bids: Floats, gradients: Floats, hessians: Floats
) -> float:
    scratch = np.zeros((3, bids.shape[1]), np.float32)
    exponentiate(bids, scratch[2], hessians)
    return _log_loss(points, classes, hessians, gradients, scratch)


@summing_kernel
def _log_loss(
    points: Sample, classes: Ints, shares: Floats, gradients: Floats, scratch: Floats
) -> float:
    """`shares` (bids, points) comes as an unnormalised softmax, and leaves as the Hessians."""
    labels, weights = points.labels, points.weights
    total, right, pull = scratch[0], scratch[1], scratch[2]
    for bid in range(len(shares)):
        own = np.int32(classes[bid])
        for i in range(len(labels)):
            total[i] += shares[bid, i]
            right[i] += shares[bid, i] * _F(labels[i] == own)
    loss = 0.0
    for i in range(len(labels)):
        chance = right[i] / total[i]
        loss -= weights[i] * log(np.float64((chance + _DOUBT) / (_F(1) + _DOUBT)))
        pull[i] = weights[i] * chance / (chance + _DOUBT)
    for bid in range(len(shares)):
        own = np.int32(classes[bid])
        for i in range(len(labels)):
            due = shares[bid, i] / right[i] * _F(labels[i] == own)
            gradients[bid, i] = pull[i] * (shares[bid, i] / total[i] - due)
        for i in range(len(labels)):
            share = shares[bid, i] / total[i]
            shares[bid, i] = weights[i] * share * (_F(1) - share)
    return loss
