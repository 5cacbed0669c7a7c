"""Fitting and pricing sums: a ridge penalty, and a price on each part, against overfitting."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from handful.arrays import Flags, Floats, Ints
from handful.engine.problem import Problem
from handful.engine.run import Job
from handful.sampling import stratified_sample
from handful.search.basis import Basis, Sample
from handful.search.candidate import Packed, Sums, pack, write_scores
from handful.search.constraints import UNCONSTRAINED, Constraints
from handful.search.loss import Loss
from handful.search.settings import TUNED, GuidedSettings
from handful.search.solver import Derivatives, Objective, minimise, saliencies

_LOSS_WORK = 20  # multiply-adds for one score's share of the loss

_CELL_ERROR = 0.01  # in deviations: few things are measured more exactly
_NO_SHRINKAGE = 1e-12  # only enough that columns which say the same have some weights
_HOLDING = 1e15  # a ridge that no rows overcome
_FINAL_ROWS = 40_000  # the most rows on which weights get their last fit

WIDTH, LENGTH = 0, 1  # the two measures of a model's size


@dataclass(frozen=True)
class Penalties:
    """In nats of loss. They are settled before the search starts, from its training rows alone."""

    row: float  # the ridge that holds a weight at 0 as firmly as one row would
    n_rows: float
    nat: float  # the least loss that matters
    parsimony: float  # scales the price of a symbol
    column: float  # of reading a column: the log of how many there were to choose from
    ridge_multiplier: float = 1.0  # scales the ridge, unless that is fixed
    is_cautious: bool = False  # in cautious forward selection, where entries are free
    fixed_ridge: float = 0.0  # if set, the ridge whatever the size

    @property
    def symbol(self) -> float:
        """The price of a symbol in a formula."""
        return 0.0 if self.is_cautious else self.nat * TUNED.symbol * self.parsimony

    def ridge(self, n_columns: int) -> float:
        if self.fixed_ridge:
            return self.fixed_ridge
        fewness = (100 / self.n_rows) ** TUNED.ridge_by_rows
        # Past a usual width, more and more of the columns are there by luck.
        width = max(n_columns, 2, n_columns**2 / TUNED.usual_width)
        return self.ridge_multiplier * self.row * TUNED.rows_a_column * width * fewness


@dataclass(eq=False, slots=True)
class Fitted:
    sums: Sums
    loss: float  # with shrinkage
    cost: float  # with prices too
    features: frozenset[int]  # those that it reads, but the required
    saliency: Floats  # (sums, terms) how much the loss would rise without each entry
    length: int

    @property
    def sizes(self) -> tuple[int, int]:
        return self.width, self.length

    @property
    def width(self) -> int:
        return len(self.features)

    @property
    def spare(self) -> Flags:
        """(sums, terms) all entries but the intercepts and each term's best, which reads it."""
        spare = self.sums.used.copy()
        spare[np.where(spare, self.saliency, -1).argmax(axis=0), np.arange(spare.shape[1])] = False
        spare[:, 0] = False
        return spare


by_cost = attrgetter("cost")


class Residuals(NamedTuple):
    """What fitted sums still get wrong, and all that is needed to foretell a new term's gain."""

    derivatives: Derivatives
    packed: Packed
    factors: Floats  # as `solver.factorise` gives them
    ridge: float


class Fitter:
    """Fits the weights of sums by L-BFGS, and prices them. What it returns is the caller's own."""

    def __init__(
        self,
        basis: Basis,
        loss: Loss,
        penalties: Penalties,
        constraints: Constraints = UNCONSTRAINED,
    ) -> None:
        self.basis, self.loss = basis, loss
        self.penalties, self.constraints = penalties, constraints
        self.work = 0.0  # counted, not timed, so that budgets are the same on every machine
        self.last: tuple[Fitted, Sample, Residuals] | None = None

    def but(self, loss: Loss | None = None, **penalties: Any) -> "Fitter":
        """A fitter on the same rows, with another loss or other penalties."""
        changed = replace(self.penalties, **penalties)
        return Fitter(self.basis, loss or self.loss, changed, self.constraints)

    def fit(self, sums: Sums, effort: int = 1, width: int | None = None) -> Fitted:
        """The same entries with better weights, less any that the constraints do not allow.

        `effort` scales the steps and the precision. Given `width`, they are shrunk as that many
        columns would be.
        """
        penalties, features = self.penalties, self.basis.features_of(sums.slots)
        mentions = sums.used @ self.basis.facts["mentions"][sums.slots]
        readers = np.zeros(len(mentions), int) if self.loss.is_one_score else sums.outputs
        length = int(max(np.bincount(readers, mentions).tolist()))
        ridge = self.ridge(sums, width or min(len(features), length))
        objective = Objective(self.basis, self.loss, sums, ridge)
        signs = (
            None if self.constraints.directions is None else self.signs(sums.slots, sums.outputs)
        )
        loss, factors = self._minimise(
            objective, None if signs is None else signs[sums.used], effort
        )
        self._count_fit(objective, factors)
        sums = Sums(sums.slots, sums.spread(objective.packed.weights), sums.used, sums.outputs)
        if signs is not None and (held := self._held(sums, signs)).any():
            return self.fit(sums.without(held), effort, width)
        price = self.term_prices(objective.packed.slots).sum()
        price += self.choice_prices(sums.slots).sum()
        price += TUNED.bid_price * penalties.nat * self._n_splits(sums)
        price += TUNED.repeat_price * penalties.nat * self._n_repeats(sums.slots, features)
        price += penalties.column * len(features)
        if not penalties.is_cautious and (blur := self.blur(sums, objective.scores)):
            precision = float(objective.derivatives.hessians.sum()) / penalties.n_rows
            price += penalties.n_rows / 2 * math.log1p(blur * precision)
        loss += self.loss.nonsmooth_penalty(self.basis.sample, sums.outputs, objective.scores)
        saliency = sums.spread(saliencies(objective.packed, factors))
        if length > self.constraints.max_length:
            is_required = [not self.basis.features[slot] for slot in sums.slots.tolist()]
            by_entry = sums.used * self.basis.facts["mentions"][sums.slots]
            worth = np.where(is_required, np.inf, saliency)
            excess = self.constraints.excess(by_entry, readers, worth)
            if excess.any():
                return self.fit(sums.without(excess), effort, width)
        return Fitted(sums, loss, loss + price, features, saliency, length)

    def pruned(self, sums: Sums, effort: int = 1) -> Fitted:
        """Fitted, and without the entries that do not earn their price."""
        fitted = self.fit(sums, effort)
        if self.penalties.is_cautious:
            return fitted
        if effort > 1:  # saliency comes from the Hessian where fitting began, now far away
            fitted = self.fit(fitted.sums)
        idle = fitted.spare & (fitted.saliency < self.term_prices(fitted.sums.slots))
        if not idle.any():
            return fitted
        return min(fitted, self.fit(fitted.sums.without(idle), effort), key=by_cost)

    def residuals(self, fitted: Fitted) -> Residuals:
        """The last are kept, as a move asks for them several times. Do not write to them."""
        if self.last and self.last[0] is fitted and self.last[1] is self.basis.sample:
            return self.last[2]
        ridge = self.ridge(fitted.sums, min(fitted.sizes))
        objective = Objective(self.basis, self.loss, fitted.sums, ridge)
        objective.evaluate()
        factors = objective.factorise()
        self._count_fit(objective, factors)
        residuals = Residuals(objective.derivatives, objective.packed, factors, ridge)
        self.last = fitted, self.basis.sample, residuals
        return residuals

    def scores(self, sums: Sums) -> Floats:
        """Each sum on each row: (sums, rows)."""
        scores = np.empty((len(sums.outputs), len(self.basis.sample.rows)), np.float32)
        write_scores(self.basis.values, Packed(*pack(*sums, np.zeros(len(sums.slots)))), scores)
        return scores

    def plain_loss(self, sums: Sums) -> float:
        """The loss of sums as they are, without shrinkage."""
        return Objective(self.basis, self.loss, sums, 0.0).evaluate()[0]

    def ridge(self, sums: Sums, width: int) -> float:
        """Scaled by the share of free sums, or one more would be added only to share weights."""
        n_sums = len(sums.outputs)
        return self.penalties.ridge(width) * (n_sums - self.loss.n_references) / n_sums

    def signs(self, slots: Ints, outputs: Ints) -> Floats:
        """(sums, terms) as the constraints give them."""
        return self.constraints.signs(self.basis, slots, outputs)

    def term_prices(self, slots: Ints) -> Floats:
        """(terms,) what one weight on each costs."""
        return self.penalties.symbol * self.basis.facts["size"][slots]

    def choice_prices(self, slots: Ints) -> Floats:
        """(terms,) what each costs once, however many sums use it."""
        facts, penalties = self.basis.facts, self.penalties
        prices = penalties.nat * facts["surcharge"][slots] + facts["heterogeneity"][slots]
        return prices + penalties.column * facts["is_pair"][slots]

    def blur(self, sums: Sums, scores: Floats) -> float:
        """The variance that small errors in its terms would add to a formula whose terms cancel.

        It levels off, since some columns are exact: a span of time is one date less another.
        """
        if len(sums.outputs) > 1:
            return 0.0
        parts = np.square(sums.weights[0, 1:]) @ self.basis.facts["variance"][sums.slots[1:]]
        centred = scores.ravel() - scores.sum() / scores.size
        whole = float(centred @ centred) / scores.size
        blur = _CELL_ERROR**2 * (parts - TUNED.cancelling * whole)
        return blur * whole / (whole + blur / TUNED.most_blur) if blur > 0 else 0.0

    def count_work(self, passes_over_sample: float) -> None:
        self.work += passes_over_sample * len(self.basis.sample.rows) + TUNED.step_work

    def _minimise(
        self, objective: Objective, signs: Floats | None, effort: int
    ) -> tuple[float, Floats]:
        """Any weight that takes the wrong sign is held at 0, and the others are fitted again."""
        steps, tolerance = (
            TUNED.fit_steps * effort,
            TUNED.fit_tolerance * self.penalties.nat / effort,
        )
        if signs is None:
            return minimise(objective, steps, tolerance)
        weights, ridges, held = objective.packed.weights, objective.packed.ridges, np.isnan(signs)
        while True:
            weights[held], ridges[held] = 0, _HOLDING
            loss, factors = minimise(objective, steps, tolerance)
            weights[held] = 0
            if not (wrong := weights * signs < 0).any():
                return loss, factors
            held |= wrong

    def _held(self, sums: Sums, signs: Floats) -> Flags:
        """(sums, terms) the entries that were held at 0, but any that a required column needs."""
        held = sums.used & (signs != 0) & (sums.weights == 0)
        if held.any() and not self.basis.reads_required(sums.without(held).slots):
            held &= np.isnan(signs) | [bool(self.basis.features[slot]) for slot in sums.slots]
        return held

    def _n_splits(self, sums: Sums) -> float:
        """Sums beyond one for each output. Once several have paid, the next is less likely luck."""
        count = len(sums.outputs) - self.loss.n_outputs
        first = min(count, 2 * self.loss.n_outputs)
        return first + (count - first) / 3

    def _n_repeats(self, slots: Ints, features: frozenset[int]) -> int:
        """How many terms there are beyond one for each column, which a reader must add up."""
        n_terms = sum(1 for slot in slots.tolist() if self.basis.features[slot])
        return max(0, n_terms - len(features))

    def _count_fit(self, objective: Objective, factors: Floats) -> None:
        each = 2 * len(factors) + _LOSS_WORK * len(objective.scores)
        self.count_work(objective.evaluations * each + factors.size / 2)


def new_fitter(
    problem: Problem,
    rows: Ints,
    loss: Loss,
    settings: GuidedSettings,
    seed: int,
    constraints: Constraints = UNCONSTRAINED,
) -> Fitter:
    """A fitter on a sample of these rows."""
    part, weights = stratified_sample(
        problem.strata[rows], problem.weights[rows], settings.points, seed
    )
    weights = _as_evidence(weights)
    basis, n_rows = Basis(problem, rows[part], weights), float(weights.sum())
    nat, column = max(1.0, n_rows * TUNED.noticeable), float(np.log(problem.n_columns))
    penalties = Penalties(1.0, n_rows, nat, settings.parsimony, column)
    # Shrinkage is counted in rows, by the Hessian of a row where nothing is known.
    bare = Fitter(basis, loss, penalties, constraints)
    hessians = bare.residuals(bare.fit(Sums.constants(loss.n_outputs))).derivatives.hessians
    row = (settings.shrinkage or _NO_SHRINKAGE) * float(hessians.sum(axis=1).mean()) / n_rows
    return bare.but(row=row, ridge_multiplier=loss.ridge_multiplier)


def move_to_final_rows(job: Job, fitter: Fitter, models: Sequence[Fitted]) -> bool:
    """Move the fitter to more rows, for these models alone. False without more rows or time."""
    problem, basis = job.problem, fitter.basis
    basis.keep_only(slot for model in models for slot in model.sums.slots.tolist())
    if len(basis.sample.rows) == problem.n_rows or job.control.should_stop():
        return False
    rows, weights = stratified_sample(problem.strata, problem.weights, _FINAL_ROWS, job.seed)
    basis.move_to(rows, weights * basis.sample.weights.sum(dtype=float) / weights.sum())
    return True


def _as_evidence(weights: Floats) -> Floats:
    """Weights that add up to what their rows are worth."""
    weights = weights / weights.mean()
    return weights / np.mean(weights**2) ** TUNED.uneven_weights
