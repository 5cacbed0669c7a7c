"""Which terms to try next: a pool of promising columns, and the best offers for given sums."""

import random
from typing import NamedTuple

import numpy as np

from handful.engine.arrays import Flags, Floats, Ints
from handful.guided.curvature import gains, rough_gains
from handful.guided.screens import best_places, screen_columns, screen_pairs
from handful.guided.shapes import Shapes
from handful.guided.state import State
from handful.guided.sums import Sums
from handful.guided.workshop import Tuned, Workshop

_POOL = 300
_FRESH = 60  # columns that one screen adds to the pool
_SHORTLIST = 12  # terms that get the exact test
_RESHAPED = 4  # of a parent's columns, those tried in other shapes


class Offer(NamedTuple):
    slot: int
    rows: Flags  # the sums that it should join
    profit: float  # what the cost should fall by


class Proposer:
    def __init__(self, workshop: Workshop, generator: random.Random, smooth: bool) -> None:
        self.workshop, self.generator = workshop, generator
        self.basis, self.prices = workshop.basis, workshop.prices
        self.shapes = Shapes(self.basis, generator, smooth)
        self.pool: list[int] = []  # slots, the most recently promising last

    def refresh(self, tuned: Tuned, pairs: bool = False) -> None:
        """Screen columns against what these sums get wrong. No other step reads them all."""
        ridge = self.workshop.ridge(tuned)
        state = _open_part(tuned.sums, self.workshop.measure(tuned.sums, ridge)[1])
        by_sum = screen_columns(self.basis, state, ridge)
        if not self.pool:
            self.prices.rank_columns(by_sum)
        total = by_sum.sum(axis=0)
        prices = np.where(total > 0, self.prices.by_source[self.prices.sources], np.inf)
        columns = best_places(total - prices, _FRESH)
        for row in by_sum if len(by_sum) > 1 else ():
            columns += best_places(row - prices, max(2, _FRESH // len(by_sum)))
        terms = [self.shapes.first(column) for column in dict.fromkeys(columns)]
        terms += [it for column in dict.fromkeys(columns) for it in self.shapes.tamed(column)]
        for x, y in screen_pairs(self.basis, state, total) if pairs else ():
            terms += [self.shapes.product(x, y), self.shapes.first(x), self.shapes.first(y)]
        self._promote([self.basis.slot(term) for term in terms])

    def wider(self, tuned: Tuned) -> list[Offer]:
        """Terms from the pool that read a new column, best first."""
        sources = self.basis.sources
        offers = self._offers(tuned, [it for it in self.pool if not sources[it] <= tuned.sources])
        self._promote([offer.slot for offer in offers[:3]])
        return offers

    def richer(self, tuned: Tuned) -> list[Offer]:
        """Terms that some of the sums lack, and other shapes of their columns, best first."""
        sums, terms = tuned.sums, []
        columns = self.basis.columns_of(sums.slots)
        for x in self.generator.choices(columns, k=_RESHAPED) if columns else ():
            y = self.generator.choice(columns)
            terms += [self.shapes.sibling(x), self.shapes.knotted(x), self.shapes.paired(x, y)]
        lacking = sums.slots[~sums.used[_n_closed(sums) :].all(axis=0)].tolist()
        return self._offers(tuned, list(dict.fromkeys([*lacking, *map(self.basis.slot, terms)])))

    def _offers(self, tuned: Tuned, candidates: list[int]) -> list[Offer]:
        """Each term joins the sum that it helps most, and any others where it earns its price."""
        sums, ridge = tuned.sums, self.workshop.ridge(tuned)
        _, state, factors = self.workshop.measure(sums, ridge)
        slots = self._shortlist(tuned, state, np.array(candidates, np.int64))
        profits = gains(self.basis.values, sums.packed(ridge), state, factors, slots, ridge)
        self.workshop.charge(len(slots) * (len(factors) + 4 * len(profits)))
        profits -= self.workshop.entry_prices(slots)
        taken = sums.used @ (sums.slots[:, None] == slots)
        profits[taken] = -np.inf
        profits[: _n_closed(sums)] = -np.inf
        places, joins = np.arange(len(slots)), profits > 0
        if sums.bidding:  # a term that every bid has is one too many
            joins[np.where(taken, np.inf, profits).argmin(axis=0), places] = False
        joins[profits.argmax(axis=0), places] = True
        totals = np.where(joins, profits, 0).sum(axis=0) - self._column_prices(tuned, slots)
        return [Offer(int(slots[at]), joins[:, at], totals[at]) for at in best_places(totals)]

    def _shortlist(self, tuned: Tuned, state: State, slots: Ints) -> Ints:
        slots = slots[self.basis.scales[slots] > 0]
        if len(slots) <= _SHORTLIST:
            return slots
        state = _open_part(tuned.sums, state)
        profits = rough_gains(self.basis.values, state, slots, self.workshop.ridge(tuned))
        self.workshop.charge(3 * profits.size)
        profits -= self.workshop.entry_prices(slots)
        merit = np.maximum(profits, 0).sum(axis=0) + np.minimum(profits.max(axis=0), 0)
        return slots[best_places(merit - self._column_prices(tuned, slots), _SHORTLIST)]

    def _column_prices(self, tuned: Tuned, slots: Ints) -> Floats:
        """What the columns that each term would bring in cost, less their first mention."""
        sources = self.basis.source_pairs[slots]
        held = np.fromiter((-1, *tuned.sources), np.int64)
        new = (sources[:, :, None] != held).all(axis=2)
        return ((self.prices.by_source[sources] - self.prices.mention) * new).sum(axis=1)

    def _promote(self, slots: list[int]) -> None:
        fresh = dict.fromkeys(reversed(slots))
        self.pool = [*(slot for slot in self.pool if slot not in fresh), *fresh][-_POOL:]


def _n_closed(sums: Sums) -> int:
    """Of two bids only the difference matters, so the first stays a constant."""
    return int(sums.bidding and len(sums.actions) == 2)


def _open_part(sums: Sums, state: State) -> State:
    first = _n_closed(sums)
    return State(
        state.outputs[first:], state.slopes[first:], state.curvatures[first:], state.scratch
    )
