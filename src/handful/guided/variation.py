"""The moves that vary any sums: add, swap, drop or reshape a term."""

import random
from collections.abc import Iterator

import numpy as np

from handful.guided.proposals import Offer, Proposer
from handful.guided.sums import Sums
from handful.guided.workshop import Tuned, Workshop


class Variation:
    """Each move yields the children that it makes, which may be none."""

    def __init__(self, workshop: Workshop, generator: random.Random, smooth: bool) -> None:
        self.workshop, self.basis, self.generator = workshop, workshop.basis, generator
        self.proposer = Proposer(workshop, generator, smooth)
        self._wider: dict[Tuned, list[Offer]] = {}  # what is left to try, for this generation

    def keep_only(self, survivors: list[Tuned]) -> None:
        """Forget the terms that neither the pool nor these survivors hold."""
        self._wider.clear()
        held = [slot for tuned in survivors for slot in tuned.sums.slots.tolist()]
        self.basis.keep_only([*self.proposer.pool, *held])

    def accept(self, parent: Tuned, offer: Offer) -> Tuned:
        return self.workshop.pruned(parent.sums.with_term(offer.slot, offer.rows))

    def add_column(self, parent: Tuned) -> Iterator[Tuned]:
        if parent not in self._wider:
            self._wider[parent] = self.proposer.wider(parent)
        if offers := self._wider[parent]:
            yield self.accept(parent, offers.pop(self._early(len(offers))))

    def add_term(self, parent: Tuned) -> Iterator[Tuned]:
        for offer in self.proposer.richer(parent)[:2]:
            if offer.profit > -self.workshop.prices.mention / 2:
                yield self.accept(parent, offer)

    def drop_column(self, parent: Tuned) -> Iterator[Tuned]:
        if parent.sources:
            yield self.workshop.tune(self._without_source(parent, self._weak_source(parent)))

    def swap_column(self, parent: Tuned) -> Iterator[Tuned]:
        for smaller in self.drop_column(parent):
            yield smaller
            offers = self.proposer.wider(smaller)
            novel = [it for it in offers if not self.basis.sources[it.slot] <= parent.sources]
            for offer in novel[:2]:
                yield self.accept(smaller, offer)

    def drop_term(self, parent: Tuned) -> Iterator[Tuned]:
        sums = parent.sums
        surplus = np.where(
            sums.used, parent.saliency - self.workshop.entry_prices(sums.slots), np.inf
        )
        surplus[:, 0] = np.inf
        if (count := int(np.isfinite(surplus).sum())) > 0:
            dropped = np.zeros_like(sums.used)
            dropped.flat[np.argsort(surplus, axis=None)[self._early(count)]] = True
            yield self.workshop.tune(sums.without(dropped))

    def reshape_term(self, parent: Tuned) -> Iterator[Tuned]:
        """Put another shape of the same column in a term's place."""
        sums, shapes = parent.sums, self.proposer.shapes
        if len(sums.slots) < 2:
            return
        place = self.generator.randrange(1, len(sums.slots))
        old = self.basis.terms[sums.slots[place]]
        column = self.generator.choice(old.columns)
        others = [term for term in shapes.simple(column) if term != old]
        simple = others and self.generator.random() < 0.6
        slot = self.basis.slot(self.generator.choice(others) if simple else shapes.knotted(column))
        if slot not in sums.slots and self.basis.scales[slot]:
            slots = sums.slots.copy()
            slots[place] = slot
            yield self.workshop.pruned(sums._replace(slots=slots))

    def shrunk(self, tuned: Tuned, columns: int) -> Tuned:
        """Without its least useful columns, until it reads no more than so many."""
        while (excess := len(tuned.sources) - columns) > 0:
            weakest = self._sources_by_worth(tuned)[: (excess + 1) // 2]
            tuned = self.workshop.tune(self._without_source(tuned, *weakest))
        return tuned

    def _weak_source(self, tuned: Tuned) -> int:
        sources = self._sources_by_worth(tuned)
        return sources[int(len(sources) * self.generator.random() ** 2)]

    def _sources_by_worth(self, tuned: Tuned) -> list[int]:
        worth = {it: -self.workshop.prices.by_source[it] for it in sorted(tuned.sources)}
        saved = tuned.saliency.sum(axis=0).tolist()
        for slot, saving in zip(tuned.sums.slots.tolist(), saved, strict=True):
            for source in self.basis.sources[slot]:
                worth[source] += saving
        return sorted(worth, key=worth.__getitem__)

    def _without_source(self, tuned: Tuned, *sources: int) -> Sums:
        slots = tuned.sums.slots.tolist()
        reads = [not self.basis.sources[slot].isdisjoint(sources) for slot in slots]
        return tuned.sums.without(np.array(reads))

    def _early(self, count: int) -> int:
        """A place in a ranked list: the first half the time, the second a quarter, and so on."""
        return min(count - 1, int(self.generator.expovariate(0.7)))
