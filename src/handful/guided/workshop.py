"""Tuning, pricing and pruning sums on one set of points.

A search minimises a cost in nats: the loss, shrinkage of the weights, and prices for size.
"""

from dataclasses import dataclass

import numpy as np

from handful.engine.arrays import Floats, Ints
from handful.guided.basis import Basis
from handful.guided.curvature import saliencies
from handful.guided.losses import loss_of
from handful.guided.prices import Prices
from handful.guided.state import AuctionTarget, PictureTarget, State, Target
from handful.guided.sums import Sums
from handful.guided.terms import Shape
from handful.guided.tuning import evaluate_sums, tune

_STEPS = 15
_TOLERANCE = 0.02  # nats
_STEP_WORK = 2e6  # what a step costs in Python, as multiply-adds


@dataclass(eq=False, slots=True)
class Tuned:
    sums: Sums
    loss: float  # with shrinkage
    cost: float  # with prices too
    sources: frozenset[int]  # the input columns that it reads
    saliency: Floats  # (sums, terms) what each entry saves


class Workshop:
    def __init__(self, basis: Basis, prices: Prices) -> None:
        self.basis, self.prices = basis, prices
        self.work = 0.0  # counted, not timed, so that budgets are the same on every machine
        self._room = np.empty((4, 0, 0), np.float32)

    def state(self, n_sums: int) -> State:
        """Room for sums on the points. It holds the last that were tuned or measured."""
        n_points = len(self.basis.rows)
        if n_sums > self._room.shape[1] or n_points != self._room.shape[2]:
            self._room = np.empty((4, 2 * n_sums + 8, n_points), np.float32)
        outputs, slopes, curvatures = self._room[:3, :n_sums]
        return State(outputs, slopes, curvatures, self._room[3])

    def target(self, sums: Sums) -> Target:
        if sums.bidding:
            return AuctionTarget(self.basis.labels, self.basis.weights, sums.actions)
        return PictureTarget(self.basis.labels, self.basis.weights, self.basis.problem.n_classes)

    def outputs(self, sums: Sums) -> Floats:
        outputs = self.state(len(sums.actions)).outputs
        evaluate_sums(self.basis.values, sums.packed(0.0), outputs)
        return outputs

    def measure(self, sums: Sums, ridge: float) -> tuple[float, State, Floats]:
        """The loss of sums as they are, their state on the points, and their curvature."""
        state = self.state(len(sums.actions))
        loss, factors, _ = tune(
            self.basis.values, sums.packed(ridge), self.target(sums), state, 0, 0.0
        )
        self.charge(factors.size / 2 + 2 * len(factors) + 20 * len(sums.actions))
        return loss, state, factors

    def loss(self, sums: Sums) -> float:
        """The loss of sums as they are, without shrinkage."""
        self.outputs(sums)
        return loss_of(self.target(sums), self.state(len(sums.actions)))

    def ridge(self, tuned: Tuned) -> float:
        return self.prices.ridge(len(tuned.sources))

    def tune(self, sums: Sums, effort: int = 1, ridge: float | None = None) -> Tuned:
        sources = self.basis.sources_of(sums.slots)
        packed = sums.packed(ridge or self.prices.ridge(len(sources)))
        loss, factors, passes = tune(
            self.basis.values,
            packed,
            self.target(sums),
            self.state(len(sums.actions)),
            _STEPS * effort,
            _TOLERANCE * self.prices.nat / effort,
        )
        self.charge(passes * (2 * len(factors) + 20 * len(sums.actions)) + factors.size / 2)
        sums = sums._replace(weights=sums.spread(packed.weights))
        price = self.entry_prices(sums.slots) @ sums.used.sum(axis=0)
        price -= self.prices.by_shape[Shape.ONE] * (
            len(set(sums.actions.tolist())) if sums.bidding else len(sums.actions)
        )
        price += self.prices.columns(sources) - self.prices.mention * len(sources)
        return Tuned(sums, loss, loss + price, sources, sums.spread(saliencies(packed, factors)))

    def pruned(self, sums: Sums, effort: int = 1) -> Tuned:
        """Tuned, and without the entries that do not earn their price."""
        tuned = self.tune(sums, effort)
        if effort > 1:  # saliency comes from the curvature where tuning began, now far away
            tuned = self.tune(tuned.sums)
        used, saliency = tuned.sums.used, tuned.saliency
        idle = used & (saliency < self.entry_prices(tuned.sums.slots))
        idle[:, 0] = False
        # A term's best entry goes only by a move of its own, as it may be all that reads a column.
        idle[np.where(used, saliency, -1).argmax(axis=0), np.arange(idle.shape[1])] = False
        if not idle.any():
            return tuned
        return min(tuned, self.tune(tuned.sums.without(idle), effort), key=lambda it: it.cost)

    def entry_prices(self, slots: Ints) -> Floats:
        return self.prices.by_shape[self.basis.shapes[slots]]

    def charge(self, passes_over_points: float) -> None:
        self.work += passes_over_points * len(self.basis.rows) + _STEP_WORK
