"""The loss of a risk: Cox's partial likelihood."""

from typing import Any

import numpy as np

from handful.engine.arrays import Floats, Ints
from handful.engine.problem import Problem
from handful.guided.basis import Points
from handful.guided.losses.base import OutcomeLoss
from handful.guided.losses.efron import Timeline, efron
from handful.guided.sums import Sums

_LEAST = 1e-12  # lest rows without events divide by 0


class CoxLoss(OutcomeLoss):
    """The sum is the log of a hazard ratio. Its constant changes nothing.

    Where a column all but orders the events, the likelihood rises without end as its weight grows.
    The prior, sqrt(1 + variance of the risks), stops that. For small risks it is worth one event,
    and on a large hazard ratio between two equal groups it pulls as Firth's correction does.
    """

    _sorted: tuple[Points, Timeline] | None = None

    def __init__(self, problem: Problem, has_prior: bool = False) -> None:
        super().__init__(problem)
        self.has_prior = has_prior

    def __getstate__(self) -> dict[str, Any]:
        """A checkpoint leaves out the copy of the outcomes."""
        return {"problem": self.problem, "has_prior": self.has_prior}

    def evaluate(
        self, points: Points, roles: Ints, outputs: Floats, gradients: Floats, hessians: Floats
    ) -> float:
        line = self._timeline(points)
        loss, expected, _ = efron(line, outputs[0].astype(float))
        # These are the Hessians of a Poisson model with the same hazard, which are a little larger.
        gradients[0], hessians[0] = expected - line.weights * line.events, expected + _LEAST
        if self.has_prior:
            shares = line.weights / line.weights.sum()
            centred = outputs[0] - shares @ outputs[0]
            penalty = float(np.sqrt(1 + shares @ centred**2))
            gradients[0] += shares * centred / penalty
            hessians[0] += shares / penalty
            loss += penalty - 1
        return loss

    def stake(self, points: Points, loss: float) -> float:
        line = self._timeline(points)
        return float(line.event_weights.sum()) + _LEAST

    def idle_shift(self, sums: Sums, constants: Floats) -> Floats:
        return sums.weights[:, 0]  # which leaves an average row with a risk of 0

    def by_row(self, points: Points, outputs: Floats) -> Floats:
        """Poisson losses, which add up to the partial likelihood but show each row's part in it."""
        line, losses = self._timeline(points), []
        for risks in outputs.astype(float):
            _, expected, hazards = efron(line, risks)
            jumps = np.diff(hazards, prepend=0)[line.places].clip(_LEAST)
            losses.append(expected / line.weights - line.events * (risks + np.log(jumps)))
        return np.array(losses) - losses[0] + line.events  # so that the first has the `stake`

    def _timeline(self, points: Points) -> Timeline:
        if self._sorted is None or self._sorted[0] is not points:
            outcomes = self.problem.outcomes
            self._sorted = points, Timeline.of(outcomes[points.rows], points.weights)
        return self._sorted[1]
