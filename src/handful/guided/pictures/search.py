"""The guided search for pictures."""

import random
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle

import numpy as np

from handful.engine.problem import Problem
from handful.guided.evolution import Budget, Evolution, Move
from handful.guided.settings import GuidedProjectionSettings
from handful.guided.start import new_workshop
from handful.guided.sums import AXIS, Sums
from handful.guided.variation import Variation
from handful.guided.workshop import Tuned

_FAVOUR = 3  # nats


class GuidedSearch(Evolution):
    def __init__(
        self,
        problem: Problem,
        settings: GuidedProjectionSettings,
        budget: Budget,
        n_axes: int,
        seed: int,
    ) -> None:
        # A narrow table's picture often lies in small differences between like columns, which
        # shrinkage would hide. A wide table's needs all the steadying that it can get.
        wideness = min((problem.n_columns / len(problem.labels)) ** 0.25, 3)
        settings = replace(settings, shrinkage=settings.shrinkage * wideness)
        workshop = new_workshop(problem, np.arange(len(problem.labels)), settings, seed)
        variation = Variation(workshop, random.Random(seed), smooth=True)
        # An axis left empty has no slope to follow, so the narrowest sums come from wider ones.
        super().__init__(variation, replace(budget, max_columns=budget.max_columns + 1))
        self.n_axes, self.max_columns = n_axes, budget.max_columns

    def first(self) -> Tuned:
        """Each axis starts as one column, taken from a greedy team."""
        team, terms = super().first(), []
        proposer, basis = self.variation.proposer, self.workshop.basis
        proposer.refresh(team)
        for _ in range(min(self.n_axes, self.max_columns)):
            if offers := proposer.wider(team):
                team = self.variation.accept(team, offers[0])
                terms.append(basis.terms[offers[0].slot])
        # With fewer columns than axes, other shapes of the same ones must do.
        x = terms[0].x if terms else 0
        terms += [proposer.shapes.product(x, x), proposer.shapes.knotted(x)]
        sums = Sums.constants(np.full(self.n_axes, AXIS))
        for axis, term in zip(np.eye(self.n_axes, dtype=bool), cycle(terms)):
            sums = sums.with_term(basis.slot(term), axis)
        sums.weights[:, 1:] = sums.used[:, 1:]
        return self.workshop.tune(sums, effort=3)

    def moves(self) -> dict[Move, float]:
        return super().moves() | {self.rearrange: 1.0, self.move_term: 1.0}

    def rearrange(self, parent: Tuned) -> Iterator[Tuned]:
        """Shake every term onto every axis, so that classes can pass each other; then prune."""
        sums, size = parent.sums, self.generator.choice((0.1, 0.5, 2.0))
        shake = np.array([self.generator.gauss(0, size) for _ in range(sums.weights.size)])
        weights = sums.weights + shake.reshape(sums.weights.shape)
        yield self.workshop.pruned(sums._replace(weights=weights, used=np.ones_like(sums.used)), 4)

    def move_term(self, parent: Tuned) -> Iterator[Tuned]:
        """Hand a term over from one axis to another."""
        sums = parent.sums
        if len(sums.slots) > 1:
            place = self.generator.randrange(1, len(sums.slots))
            used, weights = sums.used.copy(), sums.weights.copy()
            shift = self.generator.randrange(1, max(2, self.n_axes))
            used[:, place] = np.roll(used[:, place], shift)
            weights[:, place] = 0.1 * used[:, place]
            yield self.workshop.pruned(sums._replace(weights=weights, used=used), 2)

    def finalists(self) -> list[Tuned]:
        """The elites that have a term on every axis, the least costly first."""
        fitting = [it for width, it in self.elites.items() if width <= self.max_columns]
        whole = [it for it in fitting if it.sums.used[:, 1:].any(axis=1).all()]
        return sorted(whole or fitting, key=lambda it: it.cost)

    def worthy_width(self) -> int:
        """The width of least cost, once sure columns are favoured and doubtful ones charged more.

        On a few rows, a sure column steadies the picture even when the loss is already small.
        """
        prices = self.workshop.prices
        by_source = prices.doubts * np.log(len(prices.sources)) / 2
        by_source -= (1 - prices.doubts) * _FAVOUR * prices.nat
        best = min(self.finalists(), key=lambda it: it.cost + by_source[sorted(it.sources)].sum())
        return len(best.sources)
