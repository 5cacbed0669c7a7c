"""Which terms to try next: a pool of promising columns, and the best offers for given sums."""

from typing import NamedTuple

import numpy as np

from handful.engine.arrays import Flags, Floats, Ints
from handful.guided.constants import TUNED
from handful.guided.fitter import Fitted, Fitter, Residuals
from handful.guided.hessians import gains, rough_gains
from handful.guided.losses.base import Loss
from handful.guided.objective import Derivatives
from handful.guided.screens import best_places, screen_columns, screen_pairs
from handful.guided.terms import Family
from handful.guided.vocabulary import Vocabulary


class Offer(NamedTuple):
    slot: int
    rows: Flags  # (sums,) those that it should join
    profit: float  # what the cost should fall by


class Proposer:
    def __init__(self, fitter: Fitter, vocabulary: Vocabulary) -> None:
        self.fitter, self.vocabulary = fitter, vocabulary
        self.basis, self.penalties = fitter.basis, fitter.penalties
        self.pool: list[int] = []  # slots, the most recently promising last

    def refresh(self, fitted: Fitted, pairs: bool = False) -> None:
        """Screen columns against what these sums get wrong. No other step reads them all."""
        residuals, vocabulary = self.fitter.residuals(fitted), self.vocabulary
        derivatives = open_part(self.fitter.loss, residuals.derivatives)
        by_sum = screen_columns(self.basis, derivatives, residuals.ridge)
        total, sources = by_sum.sum(axis=0), self.basis.problem.encoding.sources
        prices = np.where(total > 0, self.penalties.by_source[sources], np.inf)
        columns = best_places(total - prices, TUNED.fresh)
        for row in by_sum if len(by_sum) > 1 else ():
            columns += best_places(row - prices, max(2, TUNED.fresh // len(by_sum)))
        terms = [vocabulary.first(column) for column in dict.fromkeys(columns)]
        terms += [it for column in dict.fromkeys(columns) for it in vocabulary.tamed(column)]
        for x, y in screen_pairs(self.basis, derivatives, total) if pairs else ():
            terms += [vocabulary.product(x, y), vocabulary.first(x), vocabulary.first(y)]
        self._promote([self.basis.slot(term) for term in terms])

    def wider(self, fitted: Fitted) -> list[Offer]:
        """Terms from the pool that read a new column, best first."""
        novel = [it for it in self.pool if not self.basis.sources[it] <= fitted.sources]
        offers = self._offers(fitted, novel)
        self._promote([offer.slot for offer in offers[:3]])
        return offers

    def richer(self, fitted: Fitted) -> list[Offer]:
        """Terms that some of the sums lack, and other terms of their columns, best first."""
        sums, vocabulary, terms = fitted.sums, self.vocabulary, []
        columns = self.basis.columns_of(sums.slots)
        for x in vocabulary.generator.choices(columns, k=TUNED.reshaped) if columns else ():
            y = vocabulary.generator.choice(columns)
            terms.append(vocabulary.sibling(x))
            terms.append(vocabulary.any(Family.THRESHOLD, x))
            terms.append(vocabulary.any(Family.PAIR, x, y))
        open_sums = sums.used[_n_constant(self.fitter.loss, len(sums.roles)) :]
        lacking = sums.slots[~open_sums.all(axis=0)].tolist()
        return self._offers(fitted, list(dict.fromkeys([*lacking, *map(self.basis.slot, terms)])))

    def _offers(self, fitted: Fitted, candidates: list[int]) -> list[Offer]:
        """Each term joins the sum that it helps most, and any others where it earns its price."""
        sums, loss, residuals = fitted.sums, self.fitter.loss, self.fitter.residuals(fitted)
        derivatives, packed, factors, ridge = residuals
        slots = self._shortlist(fitted, residuals, np.array(candidates, np.int64))
        profits = gains(self.basis.values, packed, *derivatives, factors, slots, ridge)
        self.fitter.charge(len(slots) * (len(factors) + 4 * len(profits)))
        profits -= self.fitter.term_prices(slots)
        taken = sums.used @ (sums.slots[:, None] == slots)
        profits[taken] = -np.inf
        profits[: _n_constant(loss, len(profits))] = -np.inf
        places, joins = np.arange(len(slots)), profits > 0
        if loss.freedom(len(profits)) < len(profits):  # a term that every sum has is one too many
            joins[np.where(taken, np.inf, profits).argmin(axis=0), places] = False
        joins[profits.argmax(axis=0), places] = True
        totals = np.where(joins, profits, 0).sum(axis=0) - self._column_prices(fitted, slots)
        return [Offer(int(slots[at]), joins[:, at], totals[at]) for at in best_places(totals)]

    def _shortlist(self, fitted: Fitted, residuals: Residuals, slots: Ints) -> Ints:
        slots = slots[self.basis.scales[slots] > 0]
        if len(slots) <= TUNED.shortlist:
            return slots
        derivatives = open_part(self.fitter.loss, residuals.derivatives)
        profits = rough_gains(self.basis.values, *derivatives, slots, residuals.ridge)
        self.fitter.charge(3 * profits.size)
        profits -= self.fitter.term_prices(slots)
        merit = np.maximum(profits, 0).sum(axis=0) + np.minimum(profits.max(axis=0), 0)
        return slots[best_places(merit - self._column_prices(fitted, slots), TUNED.shortlist)]

    def _column_prices(self, fitted: Fitted, slots: Ints) -> Floats:
        """What the columns that each term would bring in cost, less their first mention."""
        sources = self.basis.source_pairs[slots]
        held = np.fromiter((-1, *fitted.sources), np.int64)
        new = (sources[:, :, None] != held).all(axis=2)
        return ((self.penalties.by_source[sources] - self.penalties.mention) * new).sum(axis=1)

    def _promote(self, slots: list[int]) -> None:
        fresh = dict.fromkeys(reversed(slots))
        self.pool = [*(slot for slot in self.pool if slot not in fresh), *fresh][-TUNED.pool :]


def open_part(loss: Loss, derivatives: Derivatives) -> Derivatives:
    """Those of the sums that may take terms."""
    first = _n_constant(loss, len(derivatives.gradients))
    return Derivatives(derivatives.gradients[first:], derivatives.hessians[first:])


def _n_constant(loss: Loss, n_sums: int) -> int:
    """Where one sum can say it all, as with two classes, those before it stay constants."""
    return n_sums - 1 if loss.freedom(n_sums) == 1 else 0
