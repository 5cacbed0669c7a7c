"""The loss of a number: least squares, but for wild rows, with the size of the noise fitted too."""

from copy import copy
from typing import Self

import numpy as np

from handful.engine.arrays import Flags, Floats, Ints
from handful.engine.problem import Problem
from handful.formula.formula import Builder, Formula
from handful.formula.operators import LIMIT, OPERATORS, Op
from handful.guided.basis import Points
from handful.guided.losses.base import OutcomeLoss
from handful.guided.losses.noise import log_link_errors, noise_loss, noise_variance, plain_errors

_WILD = 3.5**2  # in variances of the noise. Up to 1 row in 12 can then be wild
_PILE = 5  # rows at the highest value, and twice as many as at any of the next few


class SquaresLoss(OutcomeLoss):
    """The outcome is `centre + unit * sum`, with noise of one size."""

    firmness = 1e-4  # much may lie in small differences of like columns, as in spectra
    is_relative = False  # whether an error is a ratio, and not a difference
    _errors, _fits_noise = staticmethod(plain_errors), True

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        outcomes = self.problem.outcomes
        # Where nearly all rows share one value, the others are the signal, and not wild.
        unusual = np.mean(outcomes != np.median(outcomes))
        self.wild = max(_WILD, 2 / unusual) if unusual else _WILD
        self.centre, self.unit = self._scale(outcomes)

    def evaluate(
        self, points: Points, roles: Ints, outputs: Floats, gradients: Floats, hessians: Floats
    ) -> float:
        errors = self._errors(self._targets(points), outputs[0], gradients[0], hessians[0])
        loss = noise_loss(errors, points.weights, self.wild, gradients[0], hessians[0])
        if self._fits_noise:
            return loss
        half = self.stake(points, loss)
        variance = np.exp(loss / half)  # undoing the likelihood's log leaves the sum of squares
        gradients *= variance
        hessians *= variance
        return half * variance

    def for_shrinkage(self) -> Self:
        """A close fit would make the likelihood steeper than any ridge."""
        plain = copy(self)
        plain._fits_noise = False
        return plain

    def stake(self, points: Points, loss: float) -> float:
        return float(points.weights.sum()) / 2  # so a share of it is that of the squared error

    def by_row(self, points: Points, outputs: Floats) -> Floats:
        errors = np.array([self.errors(points, it) for it in outputs])
        errors /= noise_variance(errors[0], points.weights, self.wild)
        # As in the fit, a wild error counts by its log: a column that marks such rows has merit.
        # What no model can explain of it is left out, lest it dwarf the other rows.
        excess = np.log(np.maximum(errors / self.wild, 1))
        return np.minimum(errors, self.wild) + self.wild * (excess - excess.min(axis=0))

    def errors(self, points: Points, outputs: Floats) -> Floats:
        """Each point's squared error, or what stands for it."""
        return self._errors(self._targets(points), outputs, *np.empty((2, len(outputs)), "f4"))

    def is_wild(self, points: Points, outputs: Floats) -> Flags:
        errors = self.errors(points, outputs)
        return errors > self.wild * noise_variance(errors, points.weights, self.wild)

    def usual_mean(self, values: Floats, weights: Floats) -> float:
        """The mean, with any values that are wild among these drawn in."""
        centre, unit = SquaresLoss._scale(self, values)
        reach = unit * self.wild**0.5
        return float(np.average(values.clip(centre - reach, centre + reach), weights=weights))

    def predictions(self, outputs: Floats) -> Floats:
        """In the outcome's own units."""
        return self.centre + self.unit * outputs.astype(float)

    def prediction(self, total: Formula) -> Formula:
        """The same, as a formula of the sum's."""
        return total

    def _targets(self, points: Points) -> Floats:
        return (self.problem.outcomes[points.rows] - self.centre) / self.unit

    def _scale(self, outcomes: Floats) -> tuple[float, float]:
        centre = float(np.median(outcomes))
        distances = np.abs(outcomes - centre)
        rough = float(np.median(distances[distances > 0])) if distances.any() else 1.0
        errors, each = np.square(distances / rough), np.ones(len(outcomes), np.float32)
        return centre, rough * noise_variance(errors, each, self.wild) ** 0.5


class SkewedLoss(SquaresLoss):
    """The outcome is `exp(centre + sum)`, with noise that grows with it.

    The errors are Tweedie deviances of power 1.5. Unlike squares of logs, they allow zeros, and
    they are least at the mean.
    """

    is_relative, _errors = True, staticmethod(log_link_errors)

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        # Rows that pile up at the highest value show the top of a scale, which no row can pass.
        values, counts = np.unique(problem.outcomes, return_counts=True)
        is_piled = counts[-1] >= max(_PILE, 2 * counts[-_PILE:-1].max(initial=0))
        self._ceiling = float(values[-1]) if is_piled else LIMIT

    def predictions(self, outputs: Floats) -> Floats:
        return np.minimum(OPERATORS[Op.EXP](super().predictions(outputs)), self._ceiling)

    def prediction(self, total: Formula) -> Formula:
        builder = Builder()
        amount = builder.call(Op.EXP, builder.include(total))
        if self._ceiling < LIMIT:
            amount = builder.call(Op.MIN, amount, builder.constant(self._ceiling))
        return builder.formula(amount)

    def _targets(self, points: Points) -> Floats:
        return self.problem.outcomes[points.rows] / np.exp(self.centre)

    def _scale(self, outcomes: Floats) -> tuple[float, float]:
        usual = np.minimum(outcomes, np.quantile(outcomes[outcomes > 0], 1 - 1 / self.wild))
        return float(np.log(usual.mean())), 1.0
