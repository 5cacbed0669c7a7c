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
from handful.search.settings import TUNED

_F = np.float32
_DOUBT = _F(1e-3)  # the chance that a label is wrong, which bounds what one row can cost


class Loss(ABC):
    """How badly the scores of some sums fit a sample, in nats."""

    n_outputs = 1  # the classes or axes, each of which needs a sum
    n_references = 0  # 1 if only the differences between sums matter
    ridge_multiplier = 1.0
    centre, unit = 0.0, 1.0  # a formula is centre + unit * its sum
    is_relative = False  # whether the outcome is exp of that, so that an error is a ratio
    fits_noise = False  # whether the size of the noise is fitted too, so that a fit can be exact

    @property
    def is_one_score(self) -> bool:
        """Whether a model reads as one formula, as a number's or a rule of two classes does."""
        return self.n_outputs - self.n_references == 1

    @property
    def takes_turns(self) -> bool:
        """Whether each output has a formula to itself, as three or more classes do."""
        return self.n_references > 0 and not self.is_one_score

    @abstractmethod
    def evaluate(
        self, sample: Sample, outputs: Ints, scores: Floats, gradients: Floats, hessians: Floats
    ) -> float:
        """Return the loss, and fill in its derivatives by each score.

        `outputs` is (sums,), and the other arrays are float32 of shape (sums, rows). `hessians`
        is the diagonal, or any estimate of it that is not negative.
        """

    def nonsmooth_penalty(self, sample: Sample, outputs: Ints, scores: Floats) -> float:
        """Any loss that has no gradient. It counts only when sums are compared."""
        return 0.0

    def loss_scale(self, sample: Sample, loss: float) -> float:
        """What a change in this loss is a share of. Some losses have no natural zero."""
        return loss

    def for_shrinkage(self) -> Self:
        """The same loss, in the form that suits heavy shrinkage."""
        return self

    def n_constant(self, n_sums: int) -> int:
        """How many sums take no terms: the reference, where one other sum can say it all."""
        return self.n_references if n_sums == 2 else 0

    def idle_shift(self, sums: Sums, constants: Floats) -> Floats:
        """(sums,) what to take off the constants to shorten the formulas, at no loss."""
        return np.zeros_like(constants)


class OutcomeLoss(Loss):
    """The loss of one sum, against the problem's `outcomes`."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    @abstractmethod
    def by_row(self, sample: Sample, scores: Floats) -> Floats:
        """Each held-out row's loss under each model: (models, rows). The first has no columns."""


class PointwiseLoss(OutcomeLoss):
    """A loss that adds up over rows, as that of a generalised linear model does."""

    @abstractmethod
    def pointwise(self, outcomes: Floats, scores: Floats) -> tuple[Floats, Floats, Floats]:
        """Each row's loss, which is 0 for a perfect fit, and its first and second derivatives."""

    def evaluate(
        self, sample: Sample, outputs: Ints, scores: Floats, gradients: Floats, hessians: Floats
    ) -> float:
        outcomes = self.problem.outcomes[sample.rows]
        losses, slopes, curvatures = self.pointwise(outcomes, scores[0].astype(float))
        gradients[0], hessians[0] = sample.weights * slopes, sample.weights * curvatures
        return float(sample.weights @ losses)

    def by_row(self, sample: Sample, scores: Floats) -> Floats:
        outcomes = self.problem.outcomes[sample.rows]
        return np.array([self.pointwise(outcomes, model)[0] for model in scores.astype(float)])


class SoftmaxLoss(Loss):
    """The log-loss of a softmax over all bids, in which a class has the shares of its own.

    With one bid for each class, that is multinomial logistic regression.
    """

    n_references = 1

    def __init__(self, n_classes: int, error_price: float = 0.0) -> None:
        self.n_outputs, self.error_price = n_classes, error_price

    def evaluate(
        self, sample: Sample, outputs: Ints, scores: Floats, gradients: Floats, hessians: Floats
    ) -> float:
        return softmax_loss(sample, outputs, scores, gradients, hessians)

    def nonsmooth_penalty(self, sample: Sample, outputs: Ints, scores: Floats) -> float:
        """Wrong labels."""
        if not self.error_price:
            return 0.0
        is_wrong = outputs[scores.argmax(axis=0)] != sample.strata
        return self.error_price * float(sample.weights @ is_wrong)

    def for_shrinkage(self) -> Self:
        return type(self)(self.n_outputs)

    def idle_shift(self, sums: Sums, constants: Floats) -> Floats:
        return np.full_like(constants, constants[sums.used.sum(axis=1).argmin()])


class OneAgainstRest(Loss):
    """The same loss as a function of one class's bid, with the others held as they are."""

    def __init__(self, sample: Sample, output: int, rest: Floats) -> None:
        """`rest` (rows,) is the log of the sum of exp of the other bids."""
        is_own = (sample.strata == output).astype(sample.strata.dtype)
        self._sample = sample._replace(strata=is_own)
        # A class that left it all to the others' formulas would not read alone.
        self._bids, self._gradients, self._hessians = np.empty((3, 2, len(rest)), np.float32)
        self._bids[0] = rest + TUNED.alone * (rest.mean() - rest)

    def evaluate(
        self, sample: Sample, outputs: Ints, scores: Floats, gradients: Floats, hessians: Floats
    ) -> float:
        self._bids[1] = scores[0]
        loss = softmax_loss(self._sample, np.arange(2), self._bids, self._gradients, self._hessians)
        gradients[0], hessians[0] = self._gradients[1], self._hessians[1]
        return loss


@kernel
def softmax_loss(
    sample: Sample, classes: Ints, bids: Floats, gradients: Floats, hessians: Floats
) -> float:
    scratch = np.zeros((3, bids.shape[1]), np.float32)
    exponentiate(bids, scratch[2], hessians)
    return _log_loss(sample, classes, hessians, gradients, scratch)


@summing_kernel
def _log_loss(
    sample: Sample, classes: Ints, shares: Floats, gradients: Floats, scratch: Floats
) -> float:
    """`shares` (bids, rows) comes as an unnormalised softmax, and leaves as the Hessians."""
    labels, weights = sample.strata, sample.weights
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
        total[i], right[i] = _F(1) / total[i], _F(1) / right[i]
    for bid in range(len(shares)):
        own = np.int32(classes[bid])
        for i in range(len(labels)):
            due = right[i] if labels[i] == own else _F(0)
            gradients[bid, i] = pull[i] * shares[bid, i] * (total[i] - due)
        for i in range(len(labels)):
            share = shares[bid, i] * total[i]
            shares[bid, i] = weights[i] * share * max(_F(1) - share, _F(0))
    return loss
