"""A fit of a number: its two losses, the trial that chooses one, and the frozen model.

The formula is a sum, fitted by robust least squares, or exp of a sum, fitted by Tweedie deviance.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from random import Random
from typing import Self

import numpy as np

from handful.arrays import Flags, Floats, Ints
from handful.engine.compile import kernel, summing_kernel
from handful.engine.maths import exp, log
from handful.engine.problem import Problem
from handful.engine.run import Job
from handful.formula.nodes import Builder, Constant, Formula
from handful.formula.operators import LIMIT, OPERATORS, Op
from handful.measures.numbers import r_squared
from handful.rounding import rounded
from handful.search.basis import Sample
from handful.search.building.builder import Rebuilder, is_law, polished
from handful.search.constraints import constraints_of
from handful.search.fitter import Fitted, by_cost, new_fitter
from handful.search.folds import STYLES
from handful.search.loss import OutcomeLoss
from handful.search.moves import Moves
from handful.search.seeds import forward, simplest
from handful.search.settings import TUNED, GuidedFormulaSettings
from handful.search.shortening import FINE, to_formulas
from handful.search.single import EFFORT, Finished, fit_formula, shrunk
from handful.search.terms import Step
from handful.tasks.regression.interval import TAIL, errors_of, interval_of, noisy_subgroups
from handful.tasks.regression.model import Regression

_SKEWED = 2  # how many times further the upper tail reaches from the median than the lower
_TRIAL_COLUMNS, _TRIAL_WORK = 10, 0.3
_NEVER_WILD = 1e12
_WILD = 3.5**2  # in variances of the noise. Up to 1 row in 12 can then be wild
_PILE = 5  # rows at the highest value, and twice as many as at any of the next few
_LEAST_VARIANCE = 1e-8  # of the outcome's. Less is only the rounding of float32
_MOST_LOG, _FAR = 30.0, 1e30  # so that nothing overflows float32


@summing_kernel
def noise_variance(errors: Floats, weights: Floats, wild: float) -> float:
    """The mean error, if none counts for more than `wild` times that mean."""
    limit, wild_before = np.inf, -1.0
    while True:  # each round lowers the limit, until no more rows pass it
        total = usual = wild_weight = 0.0
        for i in range(len(errors)):
            total += weights[i]
            usual += weights[i] * errors[i] * (errors[i] <= limit)
            wild_weight += weights[i] * (errors[i] > limit)
        variance = (usual + total * _LEAST_VARIANCE) / (total - wild * wild_weight)
        if not wild_weight > wild_before:
            return variance
        limit, wild_before = wild * variance, wild_weight


@summing_kernel
def noise_loss(
    errors: Floats, weights: Floats, wild: float, slopes: Floats, curvatures: Floats
) -> float:
    """The normal likelihood at the best variance, with a wild error counting only by its log.

    `slopes` and `curvatures` leave as the derivatives of that loss.
    """
    variance = noise_variance(errors, weights, wild)
    limit, total, excess = wild * variance, 0.0, 0.0
    for i in range(len(errors)):
        trust = weights[i] * limit / max(errors[i], limit) / variance
        slopes[i] *= trust
        curvatures[i] *= trust
        total += weights[i]
    for i in range(len(errors)):
        if errors[i] > limit:
            excess += weights[i] * log(errors[i] / limit)
    return (total * log(variance) + wild * excess) / 2


@kernel
def plain_errors(targets: Floats, scores: Floats, slopes: Floats, curvatures: Floats) -> Floats:
    errors = np.empty(len(targets))
    for i in range(len(targets)):
        residual = min(max(scores[i] - targets[i], -_FAR), _FAR)
        errors[i], slopes[i], curvatures[i] = residual * residual, residual, 1.0
    return errors


class SquaresLoss(OutcomeLoss):
    """The outcome is `centre + unit * sum`, with noise of one size."""

    ridge_multiplier = 1e-4  # much may lie in small differences of like columns, as in spectra
    _errors, fits_noise = staticmethod(plain_errors), True

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        outcomes = self.problem.outcomes
        # Where nearly all rows share one value, the others are the signal, and not wild.
        unusual = np.mean(outcomes != np.median(outcomes))
        self.wild = max(_WILD, 2 / unusual) if unusual else _WILD
        self.centre, self.unit = self._scale(outcomes)

    def evaluate(
        self, sample: Sample, outputs: Ints, scores: Floats, gradients: Floats, hessians: Floats
    ) -> float:
        errors = self._errors(self._targets(sample), scores[0], gradients[0], hessians[0])
        loss = noise_loss(errors, sample.weights, self.wild, gradients[0], hessians[0])
        if self.fits_noise:
            return loss
        half = self.loss_scale(sample, loss)
        variance = np.exp(loss / half)  # undoing the likelihood's log leaves the sum of squares
        gradients *= variance
        hessians *= variance
        return half * variance

    def for_shrinkage(self) -> Self:
        """A close fit would make the likelihood steeper than any ridge."""
        plain = copy(self)
        plain.fits_noise = False
        return plain

    def loss_scale(self, sample: Sample, loss: float) -> float:
        return float(sample.weights.sum()) / 2  # so a share of it is that of the squared error

    def by_row(self, sample: Sample, scores: Floats) -> Floats:
        errors = np.array([self.errors(sample, model) for model in scores])
        errors /= noise_variance(errors[0], sample.weights, self.wild)
        # As in the fit, a wild error counts by its log: a column that marks such rows has merit.
        # What no model can explain of it is left out, lest it dwarf the other rows.
        excess = np.log(np.maximum(errors / self.wild, 1))
        return np.minimum(errors, self.wild) + self.wild * (excess - excess.min(axis=0))

    def errors(self, sample: Sample, scores: Floats) -> Floats:
        """Each row's squared error, or what stands for it."""
        return self._errors(self._targets(sample), scores, *np.empty((2, len(scores)), "f4"))

    def is_wild(self, sample: Sample, scores: Floats) -> Flags:
        errors = self.errors(sample, scores)
        return errors > self.wild * noise_variance(errors, sample.weights, self.wild)

    def usual_mean(self, values: Floats, weights: Floats) -> float:
        """The mean, with any values that are wild among these drawn in."""
        centre, unit = SquaresLoss._scale(self, values)
        reach = unit * self.wild**0.5
        return float(np.average(values.clip(centre - reach, centre + reach), weights=weights))

    def predictions(self, scores: Floats) -> Floats:
        """In the outcome's own units."""
        return self.centre + self.unit * scores.astype(float)

    def prediction(self, total: Formula) -> Formula:
        """The same, as a formula of the sum's."""
        return total

    def capped(self, amount: Formula) -> Formula:
        """Held to the top of the outcome's scale, if it has one."""
        return amount

    def _targets(self, sample: Sample) -> Floats:
        return (self.problem.outcomes[sample.rows] - self.centre) / self.unit

    def _scale(self, outcomes: Floats) -> tuple[float, float]:
        centre = float(np.median(outcomes))
        distances = np.abs(outcomes - centre)
        rough = float(np.median(distances[distances > 0])) if distances.any() else 1.0
        errors, each = np.square(distances / rough), np.ones(len(outcomes), np.float32)
        return centre, rough * noise_variance(errors, each, self.wild) ** 0.5


@kernel
def log_link_errors(targets: Floats, scores: Floats, slopes: Floats, curvatures: Floats) -> Floats:
    errors = np.empty(len(targets))
    for i in range(len(targets)):
        root = exp(min(max(np.float64(scores[i]), -_MOST_LOG), _MOST_LOG) / 2)  # of the prediction
        target = min(targets[i], _FAR)
        errors[i] = 4 * (np.sqrt(target) - root) ** 2 / root
        slopes[i], curvatures[i] = root - target / root, root
    return errors


class SkewedLoss(SquaresLoss):
    """The outcome is `exp(centre + sum)`, with noise that grows with it.

    The errors are Tweedie deviances of power 1.5. Unlike squares of logs, they allow zeros, and
    they are least at the mean.
    """

    is_relative, _errors = True, staticmethod(log_link_errors)

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        # Rows that pile up at the highest value show the top of a scale, which no row can pass.
        values, counts = np.unique(problem.outcomes, return_counts=True)
        is_piled = counts[-1] >= max(_PILE, 2 * counts[-_PILE:-1].max(initial=0))
        self._ceiling = float(values[-1]) if is_piled else LIMIT

    def predictions(self, scores: Floats) -> Floats:
        return np.minimum(OPERATORS[Op.EXP](super().predictions(scores)), self._ceiling)

    def prediction(self, total: Formula) -> Formula:
        builder = Builder()
        return self.capped(builder.formula(builder.call(Op.EXP, builder.include(total))))

    def capped(self, amount: Formula) -> Formula:
        if self._ceiling == LIMIT:
            return amount
        builder = Builder()
        least = builder.call(Op.MIN, builder.include(amount), builder.constant(self._ceiling))
        return builder.formula(least)

    def _targets(self, sample: Sample) -> Floats:
        return self.problem.outcomes[sample.rows] / np.exp(self.centre)

    def _scale(self, outcomes: Floats) -> tuple[float, float]:
        usual = np.minimum(outcomes, np.quantile(outcomes[outcomes > 0], 1 - 1 / self.wild))
        return float(np.log(usual.mean())), 1.0


def fit_regression(job: Job, settings: GuidedFormulaSettings) -> tuple[Regression, int]:
    """The recommended model, and how many generations the main search ran."""
    loss = _better_loss(job, settings)
    return fit_formula(job, settings, loss, partial(_frozen, loss, job, settings))


def _better_loss(job: Job, settings: GuidedFormulaSettings) -> SquaresLoss:
    """A skewed amount is often a product of its causes. A short trial of each form tells."""
    outcomes = job.problem.outcomes
    plain = SquaresLoss(job.problem)
    low, middle, high = np.quantile(outcomes, [TAIL, 0.5, 1 - TAIL])
    if job.terms == "linear" or outcomes.min() < 0 or high - middle <= _SKEWED * (middle - low):
        return plain
    skewed = SkewedLoss(job.problem)
    trials = {loss: _trial(job, settings, loss) for loss in (plain, skewed)}
    moves, best = trials[skewed]
    sample = moves.basis.sample
    weights = sample.weights * ~skewed.is_wild(sample, moves.fitter.scores(best.sums)[0])

    def cost(loss: SquaresLoss) -> float:
        """Both in the outcome's own units, where the user will judge them."""
        moves, best = trials[loss]
        predictions = loss.predictions(moves.fitter.scores(best.sums)[0])
        error = weights @ np.square((outcomes[sample.rows] - predictions) / plain.unit)
        return weights.sum() / 2 * np.log1p(error) + best.cost - best.loss

    # Either form can hold a law, and then it is the noise that tells them apart.
    better, builder = (
        min(trials, key=cost),
        Rebuilder(moves, settings.budget(job, _TRIAL_WORK).work),
    )
    if builder.is_due(best):
        best = min([best, *builder.children(best, job.control.should_stop)], key=by_cost)
    if not is_law(moves.fitter, best.sums):
        return better
    amounts = skewed.predictions(moves.fitter.scores(best.sums)[0])
    errors, growth = np.square(outcomes[sample.rows] - amounts), amounts**1.5
    growth /= np.exp(np.log(growth).mean())
    return skewed if np.mean(errors / growth) < np.mean(errors) else plain


def _trial(job: Job, settings: GuidedFormulaSettings, loss: SquaresLoss) -> tuple[Moves, Fitted]:
    """The best that forward selection finds."""
    rows = np.arange(job.problem.n_rows)
    fitter = new_fitter(job.problem, rows, loss, settings, job.seed, constraints_of(job))
    moves = Moves(fitter, STYLES[job.terms].vocabulary(fitter.basis, Random(job.seed)))
    start = simplest(fitter, moves.vocabulary)
    limit = min(job.max_columns or _TRIAL_COLUMNS, _TRIAL_COLUMNS)
    path = [start, *forward(moves, start, limit, job.control.should_stop)]
    return moves, min(path, key=by_cost)


def _frozen(
    loss: SquaresLoss, job: Job, settings: GuidedFormulaSettings, found: Finished
) -> Regression:
    problem, sample, relative = found.problem, found.sample, loss.is_relative
    outcomes, formula, interval = problem.outcomes, loss.prediction(found.formula), None
    may_polish = not (settings.is_exact or job.signs) and is_law(found.fitter, found.sums)
    if may_polish and (law := polished(found.fitter, found.sums)):
        formula = loss.capped(law)
    if found.held_out:
        scored, scores = found.held_out
        errors = errors_of(outcomes[scored.rows], loss.predictions(scores), relative)
        conditions = noisy_subgroups(formula, problem.cells([formula], scored.rows), errors)
        if conditions:
            formula = _at_subgroup_means(found, conditions, loss, job.terms == "any") or formula
        interval = interval_of(formula, conditions, problem, found.schema, scored, errors, relative)
    (predicted,), leeway = problem.evaluate([formula], sample.rows), np.ptp(outcomes) / 50
    return Regression(
        schema=found.schema,
        formula=formula,
        score=r_squared(outcomes[sample.rows], predicted, sample.weights.astype(float)),
        interval=interval,
        outcome_range=(rounded(outcomes.min(), leeway), rounded(outcomes.max(), leeway)),
    )


def _at_subgroup_means(
    found: Finished, marks: Sequence[Formula], loss: SquaresLoss, may_step: bool
) -> Formula | None:
    """Extreme rows that a column marks are no outliers, and the formula should give their mean.

    It is fitted again to its own predictions, with theirs moved to that mean. Least squares on the
    outcomes would let their scatter blur the weights that all the other rows need.
    """
    problem, fitter, basis, sums = found.problem, found.fitter, found.fitter.basis, found.sums
    sample, scores = basis.sample, fitter.scores(sums)[0]
    targets, is_wild = loss.predictions(scores), loss.is_wild(sample, scores)
    errors = errors_of(problem.outcomes[sample.rows], targets, loss.is_relative)
    rest, is_moved = np.ones(len(errors), bool), False
    for mark in reversed(marks):
        meets = problem.evaluate([mark], sample.rows)[0] > 0
        rows, rest = rest & meets, rest & ~meets
        if is_wild[rows].sum() * loss.wild <= rows.sum():  # so few may well be outliers
            continue
        mean, is_moved = loss.usual_mean(errors[rows], sample.weights[rows]), True
        targets[rows] = targets[rows] * mean if loss.is_relative else targets[rows] + mean
        column = problem.column_of(mark.leaves[0])
        if may_step and len(np.unique(basis.column(column))) > 2:  # a flag is its own step
            (knot,) = (node.value for node in mark.nodes if isinstance(node, Constant))
            sums = sums.with_term(basis.slot(Step(column, knot)), np.array([True]))
    if not is_moved:
        return None
    outcomes, plain = np.zeros(len(problem.outcomes)), copy(loss)
    outcomes[sample.rows] = targets
    plain.problem, plain.wild = replace(problem, outcomes=outcomes), _NEVER_WILD
    unshrunk = shrunk(fitter.but(plain), sums, min(TUNED.shrinkages))
    return loss.prediction(to_formulas(fitter, unshrunk.fit(sums, EFFORT).sums, FINE)[0])
