"""The moves that vary sums, and the terms that they are offered."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from handful.arrays import Flags, Floats, Ints
from handful.search.candidate import Sums
from handful.search.conditions import Joint, Scan, Side
from handful.search.fitter import Fitted, Fitter, Residuals, by_cost
from handful.search.loss import Loss
from handful.search.screening import best_places, rough_gains
from handful.search.settings import TUNED
from handful.search.solver import Derivatives, gains
from handful.search.terms import Family, Floor, Term
from handful.search.vocabulary import Vocabulary

Move = Callable[[Fitted], Iterator[Fitted]]


class Offer(NamedTuple):
    """A term that some sums could take."""

    slot: int
    joins: Flags  # (sums,) those that it should join
    profit: float  # what the cost should fall by


class Proposer:
    """Keeps a pool of promising terms, and foretells what each would save."""

    def __init__(self, fitter: Fitter, vocabulary: Vocabulary) -> None:
        self.fitter, self.vocabulary = fitter, vocabulary
        self.basis, self.penalties = fitter.basis, fitter.penalties
        self.pool: dict[int, None] = {}  # slots, the most recently promising last

    def refresh(self, fitted: Fitted) -> None:
        """Screen columns against what these sums get wrong. No other step reads them all."""
        residuals = self.fitter.residuals(fitted)
        derivatives = open_part(self.fitter.loss, residuals.derivatives)
        promising = self.vocabulary.promising(derivatives, residuals.ridge)
        self._promote([*self.best_terms(fitted, promising, derivatives, residuals.ridge)])

    def best_terms(
        self, fitted: Fitted, choices: list[list[Term]], derivatives: Derivatives, ridge: float
    ) -> dict[int, float]:
        """The slot of the best term in each list, with roughly what it would save."""
        if self.penalties.is_cautious:
            choices = [self.vocabulary.graded(terms) for terms in choices]
        options = [[self.basis.slot(term) for term in terms] for terms in choices if terms]
        slots = np.array([slot for option in options for slot in option], np.int64)
        profits = self._rough_profits(fitted, slots, derivatives, ridge)
        merit = dict(zip(slots.tolist(), profits - self.fitter.choice_prices(slots), strict=True))
        return {
            slot: merit[slot] for slot in (max(option, key=merit.__getitem__) for option in options)
        }

    def _rough_profits(
        self, fitted: Fitted, slots: Ints, derivatives: Derivatives, ridge: float
    ) -> Floats:
        """(terms,) if each joined the sums where it pays, or else the best."""
        variances = self.basis.facts["variance"][slots]
        signs = self.fitter.signs(slots, fitted.sums.outputs[-len(derivatives.gradients) :])
        profits = rough_gains(self.basis.values[slots], variances, derivatives, ridge, signs).T
        self.fitter.count_work(profits.size / 2 + len(slots))
        profits -= self.fitter.term_prices(slots)
        return np.maximum(profits, 0).sum(axis=0) + np.minimum(profits.max(axis=0), 0)

    def wider(self, fitted: Fitted) -> list[Offer]:
        """Terms from the pool that read a new column, best first."""
        novel = [slot for slot in self.pool if not self.basis.features[slot] <= fitted.features]
        offers = self.offers(fitted, novel)
        self._promote([offer.slot for offer in offers[:3]])
        return offers

    def richer(self, fitted: Fitted) -> list[Offer]:
        """Terms that some of the sums lack, and other terms of their columns, best first."""
        sums, vocabulary, terms = fitted.sums, self.vocabulary, []
        columns = self.basis.columns_of(sums.slots)
        for x in vocabulary.generator.choices(columns, k=TUNED.reshaped if columns else 0):
            y = vocabulary.generator.choice(columns)
            terms.append(vocabulary.sibling(x))
            terms.append(vocabulary.any(Family.PAIR, x, y))
        open_sums = sums.used[self.fitter.loss.n_constant(len(sums.outputs)) :]
        lacking = sums.slots[~open_sums.all(axis=0)].tolist()
        return self.offers(fitted, list(dict.fromkeys([*lacking, *map(self.basis.slot, terms)])))

    def offers(self, fitted: Fitted, candidates: list[int]) -> list[Offer]:
        """Each term joins the sum that it helps most, and any others where it earns its price."""
        sums, loss, residuals = fitted.sums, self.fitter.loss, self.fitter.residuals(fitted)
        derivatives, packed, factors, ridge = residuals
        slots = self._shortlist(fitted, residuals, np.array(candidates, np.int64))
        profits = gains(self.basis.values, packed, *derivatives, factors, slots, ridge)
        self.fitter.count_work(len(slots) * (len(factors) + 4 * len(profits)))
        profits -= self.fitter.term_prices(slots)
        taken = sums.used @ (sums.slots[:, None] == slots)  # (sums, terms), like `profits`
        profits[taken] = -np.inf
        profits[: loss.n_constant(len(profits))] = -np.inf
        if (signs := self.fitter.signs(slots, sums.outputs)).any():
            slopes = derivatives.gradients @ self.basis.values[slots].T
            profits[~(slopes * signs <= 0)] = -np.inf
        places, joins = np.arange(len(slots)), profits > 0
        if loss.n_references:  # a term that every sum has is one too many
            joins[np.where(taken, np.inf, profits).argmin(axis=0), places] = False
        joins[profits.argmax(axis=0), places] = True
        totals = np.where(joins, profits, 0).sum(axis=0) - self._joining_prices(fitted, slots)
        return [Offer(int(slots[at]), joins[:, at], totals[at]) for at in best_places(totals)]

    def _shortlist(self, fitted: Fitted, residuals: Residuals, slots: Ints) -> Ints:
        slots = slots[self.basis.facts["scale"][slots] > 0]
        if len(slots) <= TUNED.shortlist:
            return slots
        derivatives = open_part(self.fitter.loss, residuals.derivatives)
        merit = self._rough_profits(fitted, slots, derivatives, residuals.ridge)
        return slots[best_places(merit - self._joining_prices(fitted, slots), TUNED.shortlist)]

    def _joining_prices(self, fitted: Fitted, slots: Ints) -> Floats:
        """What each term would cost once: for itself, and for the columns that it brings in."""
        n_new = [len(self.basis.features[slot] - fitted.features) for slot in slots.tolist()]
        absent = (slots[:, None] != fitted.sums.slots).all(axis=1)
        columns = self.penalties.column * np.array(n_new)
        return columns + self.fitter.choice_prices(slots) * absent

    def _promote(self, slots: list[int]) -> None:
        for slot in reversed(slots):
            self.pool.pop(slot, None)
            self.pool[slot] = None
        while len(self.pool) > TUNED.pool:
            del self.pool[next(iter(self.pool))]


def open_part(loss: Loss, derivatives: Derivatives) -> Derivatives:
    """Those of the sums that may take terms."""
    first = loss.n_constant(len(derivatives.gradients))
    return Derivatives(derivatives.gradients[first:], derivatives.hessians[first:])


class Moves:
    """Each move yields the children that it makes of a parent, which may be none."""

    def __init__(self, fitter: Fitter, vocabulary: Vocabulary) -> None:
        self.fitter, self.basis = fitter, fitter.basis
        self.vocabulary, self.generator = vocabulary, vocabulary.generator
        self.proposer = Proposer(fitter, vocabulary)
        self.has_thresholds = Floor in vocabulary.term_set.types
        has_rows = fitter.penalties.n_rows >= TUNED.rows_to_join
        self.may_join = vocabulary.thresholds.may_jump and has_rows
        # Conditions are dear to try, so a wide table must first show that it has a use for them.
        self.tries_conditions = (
            self.has_thresholds and self.basis.problem.n_columns <= TUNED.scanned
        )
        self._untried: dict[Fitted, list[Offer]] = {}  # by parent, in this generation

    def repertoire(self) -> list[Move]:
        """Moves are drawn evenly from this list. Columns matter most, and get more turns."""
        on_columns = [self.add_column, self.swap_column]
        on_terms = [self.add_term, self.drop_term, self.reshape_term]
        if self.tries_conditions:
            on_terms += [self.add_condition, self.recondition] * (2 if self.may_join else 1)
        return [*on_columns * 2, self.drop_column, *on_terms]

    def leap(self, parent: Fitted) -> Iterator[Fitted]:
        """A move that can gain too much to be left to chance. Each generation starts with it."""
        return iter(())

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
        if features := self._weakest_first(parent):
            place = int(len(features) * self.generator.random() ** 2)  # mostly an early one
            yield self.fitter.fit(self._without_features(parent, [features[place]]))

    def swap_column(self, parent: Fitted) -> Iterator[Fitted]:
        for smaller in self.drop_column(parent):
            yield smaller
            offers = self.proposer.wider(smaller)
            novel = [
                offer for offer in offers if not self.basis.features[offer.slot] <= parent.features
            ]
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

    def reshape_term(self, parent: Fitted, may_simplify: bool = True) -> Iterator[Fitted]:
        """Put another term of the same column in a term's place, or retune its thresholds."""
        sums = parent.sums
        if len(sums.slots) < 2:
            return
        place = self.generator.randrange(1, len(sums.slots))
        term = self.basis.terms[sums.slots[place]]
        column = self.generator.choice(term.columns)
        simple = [new for new in self.vocabulary.terms(Family.SIMPLE, column) if new != term]
        if simple and may_simplify and self.generator.getrandbits(1):
            term = self.generator.choice(simple)
        elif self.has_thresholds:
            thresholds = self.vocabulary.thresholds
            others = [side for side in thresholds.sides(term) if side.column != column]
            scan = self._scan(parent, sums.used[:, place], sums.slots[place])
            if sides := next(scan.grown(others, [column], []), []):
                term = thresholds.term(sides)
        slot = self.basis.slot(term)
        if slot not in sums.slots and self.basis.facts["scale"][slot]:
            slots = sums.slots.copy()
            slots[place] = slot
            yield self.fitter.pruned(sums._replace(slots=slots))

    def add_condition(self, parent: Fitted) -> Iterator[Fitted]:
        """Add a threshold, alone or within some of the conditions of a term."""
        term = self.basis.terms[self.generator.choice(parent.sums.slots.tolist())]
        sides = self.vocabulary.thresholds.sides(term) if self.may_join else []
        sides = self.generator.sample(sides, self.generator.randint(0, len(sides)))
        first = self._at_hand(parent)
        if first and self.generator.getrandbits(1):  # the best start need not lead furthest
            first = [self.generator.choice(first)]
        yield from self._conditioned(parent, parent.sums.used[:, 0], sides, first)

    def recondition(self, parent: Fitted) -> Iterator[Fitted]:
        """Take a term out, and put it back with a condition fewer, retuned or changed, or more."""
        sums = parent.sums
        if len(sums.slots) < 2 or len(sums.outputs) > self.fitter.loss.n_outputs:
            return
        place = self.generator.randrange(1, len(sums.slots))
        old = self.basis.terms[sums.slots[place]]
        sides, first = self.vocabulary.thresholds.sides(old), list(old.columns)
        if sides:
            first = [sides.pop(self.generator.randrange(len(sides))).column]
        if self.generator.getrandbits(1):
            first = self._at_hand(parent)
        yield (smaller := self.fitter.fit(sums.without(sums.slots == sums.slots[place])))
        yield from self._conditioned(smaller, sums.used[:, place], sides, first)

    def lengthen(self, parent: Fitted) -> Iterator[Fitted]:
        """A step of forward selection by length: the best column, term or further condition."""
        self.proposer.refresh(parent)
        for offer in self.proposer.wider(parent)[:1]:
            yield self.accept(parent, offer)
        yield from self._conditioned(parent, parent.sums.used[:, 0], [], self._at_hand(parent))
        for _ in parent.sums.slots[1 : 1 + TUNED.reworked] if self.tries_conditions else ():
            yield from self.recondition(parent)
            yield from self.reshape_term(parent, may_simplify=False)

    def _conditioned(
        self, parent: Fitted, rows: Flags, sides: list[Side], first: list[int]
    ) -> Iterator[Fitted]:
        """With a term of these sides, or of more, wherever it promises to pay."""
        if len(rows) > self.fitter.loss.n_outputs:  # several sums for a class already divide it
            return
        grown = self._scan(parent, rows).grown(sides, first, self._at_hand(parent))
        options = [sides, *islice(grown, None if self.may_join else 1)]
        terms = dict.fromkeys(self.vocabulary.thresholds.term(some) for some in options if some)
        for offer in self.proposer.offers(parent, list(map(self.basis.slot, terms))):
            if offer.profit > -self.fitter.penalties.symbol:
                yield self.accept(parent, offer)

    def _scan(self, fitted: Fitted, rows: Flags, replaced: int = -1) -> Scan:
        """For one of the flagged sums (sums,) that may take terms."""
        first = self.fitter.loss.n_constant(len(rows))
        row = first + self.generator.choice(np.flatnonzero(rows[first:]).tolist())
        return Scan(self.fitter, self.vocabulary.thresholds, fitted, row, replaced)

    def _at_hand(self, fitted: Fitted) -> list[int]:
        """Some of its columns and, with rows enough, the most promising of the others."""
        own = self.basis.columns_of(fitted.sums.slots)
        self.generator.shuffle(own)
        pool = reversed(self.proposer.pool) if self.may_join else ()
        others = (self.basis.terms[slot].column for slot in pool)
        columns = list(dict.fromkeys([*own[: TUNED.scanned // 2], *others]))
        if len(is_common := self.vocabulary.screen.is_common) > TUNED.pool:  # such as words
            columns = [column for column in columns if is_common[column]]
        return columns[: TUNED.scanned]

    def accept(self, parent: Fitted, offer: Offer) -> Fitted:
        return self.fitter.pruned(parent.sums.with_term(offer.slot, offer.joins))

    def narrowed(self, fitted: Fitted, width: int) -> Fitted:
        """Without its least useful columns, until it reads no more than so many."""
        while (excess := fitted.width - width) > 0:
            weakest = self._weakest_first(fitted)[: (excess + 1) // 2]
            fitted = self.fitter.fit(self._without_features(fitted, weakest))
        return fitted

    def end_generation(self, survivors: list[Fitted]) -> None:
        """Forget the terms that neither the pool nor these survivors hold."""
        self._untried.clear()
        self.fitter.last = None
        held = [slot for fitted in survivors for slot in fitted.sums.slots.tolist()]
        self.basis.keep_only([*self.proposer.pool, *held])
        best = min(survivors, key=by_cost)
        is_joint = [isinstance(self.basis.terms[slot], Joint) for slot in best.sums.slots]
        scale = self.fitter.loss.loss_scale(self.basis.sample, best.loss)
        self.tries_conditions |= bool(best.saliency[:, is_joint].sum() > TUNED.joined * scale)

    def _weakest_first(self, fitted: Fitted) -> list[int]:
        """Its features, by the saliency of the terms that read them."""
        worth = dict.fromkeys(sorted(fitted.features), 0.0)
        saved = fitted.saliency.sum(axis=0).tolist()
        for slot, saving in zip(fitted.sums.slots.tolist(), saved, strict=True):
            for feature in self.basis.features[slot]:
                worth[feature] += saving
        return sorted(worth, key=worth.__getitem__)

    def _without_features(self, fitted: Fitted, features: list[int]) -> Sums:
        slots = fitted.sums.slots.tolist()
        reads = [not self.basis.features[slot].isdisjoint(features) for slot in slots]
        return fitted.sums.without(np.array(reads))

    def _early(self, count: int) -> int:
        """A random place near the top of a ranked list."""
        return min(count - 1, int(self.generator.expovariate(TUNED.greed)))
