"""Fitting, pricing and pruning sums on one set of points.

A search minimises a cost in nats: the loss, shrinkage of the weights, and prices for size.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from handful.engine.arrays import Floats, Ints
from handful.guided.basis import Basis
from handful.guided.constants import TUNED
from handful.guided.hessians import saliencies
from handful.guided.lbfgs import minimise
from handful.guided.losses.base import Loss
from handful.guided.objective import Derivatives, Objective
from handful.guided.packed import Packed, pack, write_outputs
from handful.guided.penalties import Penalties
from handful.guided.sums import Sums
from handful.guided.terms import Intercept

_LOSS_WORK = 20  # multiply-adds for one output's share of the loss


@dataclass(eq=False, slots=True)
class Fitted:
    sums: Sums
    loss: float  # with shrinkage
    cost: float  # with prices too
    sources: frozenset[int]  # the input columns that it reads
    saliency: Floats  # (sums, terms) what each entry saves

    @property
    def width(self) -> int:
        return len(self.sources)


class Residuals(NamedTuple):
    """What fitted sums still get wrong, and all that is needed to foretell a new term's gain."""

    derivatives: Derivatives
    packed: Packed
    factors: Floats
    ridge: float


class Fitter:
    def __init__(self, basis: Basis, loss: Loss, penalties: Penalties) -> None:
        self.basis, self.loss, self.penalties = basis, loss, penalties
        self.work = 0.0  # counted, not timed, so that budgets are the same on every machine

    def fit(self, sums: Sums, effort: int = 1, ridge: float | None = None) -> Fitted:
        """The same entries with better weights. `effort` scales the steps and the precision."""
        penalties, sources = self.penalties, self.basis.sources_of(sums.slots)
        objective = Objective(self.basis, self.loss, sums, ridge or penalties.ridge(len(sources)))
        tolerance = TUNED.fit_tolerance * penalties.nat / effort
        loss, factors = minimise(objective, TUNED.fit_steps * effort, tolerance)
        self._charge_for(objective, factors)
        sums = sums._replace(weights=sums.spread(objective.packed.weights))
        price = self.term_prices(sums.slots) @ sums.used.sum(axis=0)
        # Each role's first sum is free, and a column's price covers its first mention.
        price -= penalties.term(Intercept) * self.loss.n_roles
        price += penalties.columns(sources) - penalties.mention * len(sources)
        saliency = sums.spread(saliencies(objective.packed, factors))
        return Fitted(sums, loss, loss + price, sources, saliency)

    def pruned(self, sums: Sums, effort: int = 1) -> Fitted:
        """Fitted, and without the entries that do not earn their price."""
        fitted = self.fit(sums, effort)
        if effort > 1:  # saliency comes from the Hessian where fitting began, now far away
            fitted = self.fit(fitted.sums)
        used, saliency = fitted.sums.used, fitted.saliency
        idle = used & (saliency < self.term_prices(fitted.sums.slots))
        idle[:, 0] = False
        # A term's best entry goes only by a move of its own, as it may be all that reads a column.
        idle[np.where(used, saliency, -1).argmax(axis=0), np.arange(idle.shape[1])] = False
        if not idle.any():
            return fitted
        return min(fitted, self.fit(fitted.sums.without(idle), effort), key=lambda it: it.cost)

    def residuals(self, fitted: Fitted) -> Residuals:
        ridge = self.penalties.ridge(fitted.width)
        objective = Objective(self.basis, self.loss, fitted.sums, ridge)
        objective.evaluate()
        factors = objective.factorise()
        self._charge_for(objective, factors)
        return Residuals(objective.derivatives, objective.packed, factors, ridge)

    def outputs(self, sums: Sums) -> Floats:
        """Each sum on each point: (sums, points)."""
        outputs = np.empty((len(sums.roles), len(self.basis.points.rows)), np.float32)
        write_outputs(self.basis.values, Packed(*pack(*sums, 0.0)), outputs)
        return outputs

    def plain_loss(self, sums: Sums) -> float:
        """The loss of sums as they are, without shrinkage."""
        return Objective(self.basis, self.loss, sums, 0.0).evaluate()[0]

    def term_prices(self, slots: Ints) -> Floats:
        """(terms,) what one weight on each costs."""
        terms, price = self.basis.terms, self.penalties.term
        return np.array([price(type(terms[slot])) for slot in slots.tolist()])

    def charge(self, passes_over_points: float) -> None:
        self.work += passes_over_points * len(self.basis.points.rows) + TUNED.step_work

    def _charge_for(self, objective: Objective, factors: Floats) -> None:
        each = 2 * len(factors) + _LOSS_WORK * len(objective.outputs)
        self.charge(objective.evaluations * each + factors.size / 2)
