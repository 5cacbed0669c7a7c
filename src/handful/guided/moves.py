"""The moves that vary any sums: add, swap, drop or reshape a term."""

from collections.abc import Callable, Iterator

import numpy as np

from handful.guided.constants import TUNED
from handful.guided.fitter import Fitted, Fitter
from handful.guided.proposals import Offer, Proposer
from handful.guided.sums import Sums
from handful.guided.terms import Family
from handful.guided.vocabulary import Vocabulary

Move = Callable[[Fitted], Iterator[Fitted]]


class Moves:
    """Each move yields the children that it makes of a parent, which may be none."""

    def __init__(self, fitter: Fitter, vocabulary: Vocabulary) -> None:
        self.fitter, self.basis = fitter, fitter.basis
        self.vocabulary, self.generator = vocabulary, vocabulary.generator
        self.proposer = Proposer(fitter, vocabulary)
        self._untried: dict[Fitted, list[Offer]] = {}  # by parent, in this generation

    def repertoire(self) -> list[Move]:
        """Moves are drawn evenly from this list. Columns matter most, and get more turns."""
        on_columns = [self.add_column, self.swap_column]
        return [*on_columns * 2, self.drop_column, self.add_term, self.drop_term, self.reshape_term]

    def add_column(self, parent: Fitted) -> Iterator[Fitted]:
        if parent not in self._untried:
            self._untried[parent] = self.proposer.wider(parent)
        if offers := self._untried[parent]:
            yield self.accept(parent, offers.pop(self._early(len(offers))))

    def add_term(self, parent: Fitted) -> Iterator[Fitted]:
        for offer in self.proposer.richer(parent)[:2]:
            if offer.profit > -self.fitter.penalties.symbol:
                yield self.accept(parent, offer)

    def drop_column(self, parent: Fitted) -> Iterator[Fitted]:
        if sources := self._weakest_first(parent):
            weak = sources[int(len(sources) * self.generator.random() ** 2)]  # mostly an early one
            yield self.fitter.fit(self._without_sources(parent, [weak]))

    def swap_column(self, parent: Fitted) -> Iterator[Fitted]:
        for smaller in self.drop_column(parent):
            yield smaller
            offers = self.proposer.wider(smaller)
            novel = [it for it in offers if not self.basis.sources[it.slot] <= parent.sources]
            for offer in novel[:2]:
                yield self.accept(smaller, offer)

    def drop_term(self, parent: Fitted) -> Iterator[Fitted]:
        """Drop one of the entries that save least beyond their price."""
        sums = parent.sums
        surplus = np.where(sums.used, parent.saliency - self.fitter.term_prices(sums.slots), np.inf)
        surplus -= self.fitter.choice_prices(sums.slots) * (sums.used.sum(axis=0) == 1)
        surplus[:, 0] = np.inf  # the intercepts stay
        if (count := int(np.isfinite(surplus).sum())) > 0:
            dropped = np.zeros_like(sums.used)
            dropped.flat[np.argsort(surplus, axis=None)[self._early(count)]] = True
            yield self.fitter.fit(sums.without(dropped))

    def reshape_term(self, parent: Fitted) -> Iterator[Fitted]:
        """Put another term of the same column in a term's place."""
        sums = parent.sums
        if len(sums.slots) < 2:
            return
        place = self.generator.randrange(1, len(sums.slots))
        old = self.basis.terms[sums.slots[place]]
        column = self.generator.choice(old.columns)
        simple = [term for term in self.vocabulary.terms(Family.SIMPLE, column) if term != old]
        if simple and self.generator.getrandbits(1):
            slot = self.basis.slot(self.generator.choice(simple))
        else:
            slot = self.basis.slot(self.vocabulary.any(Family.THRESHOLD, column))
        if slot not in sums.slots and self.basis.facts["scale"][slot]:
            slots = sums.slots.copy()
            slots[place] = slot
            yield self.fitter.pruned(sums._replace(slots=slots))

    def accept(self, parent: Fitted, offer: Offer) -> Fitted:
        return self.fitter.pruned(parent.sums.with_term(offer.slot, offer.joins))

    def narrowed(self, fitted: Fitted, width: int) -> Fitted:
        """Without its least useful columns, until it reads no more than so many."""
        while (excess := fitted.width - width) > 0:
            weakest = self._weakest_first(fitted)[: (excess + 1) // 2]
            fitted = self.fitter.fit(self._without_sources(fitted, weakest))
        return fitted

    def end_generation(self, survivors: list[Fitted]) -> None:
        """Forget the terms that neither the pool nor these survivors hold."""
        self._untried.clear()
        held = [slot for fitted in survivors for slot in fitted.sums.slots.tolist()]
        self.basis.keep_only([*self.proposer.pool, *held])

    def _weakest_first(self, fitted: Fitted) -> list[int]:
        """Its sources, by the saliency of the terms that read them."""
        worth = dict.fromkeys(sorted(fitted.sources), 0.0)
        saved = fitted.saliency.sum(axis=0).tolist()
        for slot, saving in zip(fitted.sums.slots.tolist(), saved, strict=True):
            for source in self.basis.sources[slot]:
                worth[source] += saving
        return sorted(worth, key=worth.__getitem__)

    def _without_sources(self, fitted: Fitted, sources: list[int]) -> Sums:
        slots = fitted.sums.slots.tolist()
        reads = [not self.basis.sources[slot].isdisjoint(sources) for slot in slots]
        return fitted.sums.without(np.array(reads))

    def _early(self, count: int) -> int:
        """A random place near the top of a ranked list."""
        return min(count - 1, int(self.generator.expovariate(TUNED.greed)))
