"""A fit of a number: whether its formula is a sum or exp of one, and its interval."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from random import Random

import numpy as np

from handful.engine.arrays import Floats
from handful.engine.job import Job
from handful.formula.formula import Constant, Formula
from handful.guided.basis import Points
from handful.guided.constants import TUNED
from handful.guided.fitter import Fitter
from handful.guided.losses.squares import SkewedLoss, SquaresLoss
from handful.guided.moves import Moves
from handful.guided.outcomes.fit import Finished, fit_formula
from handful.guided.outcomes.interval import (
    TAIL,
    errors_of,
    interval_of,
    missing_cells,
    noisy_subgroups,
)
from handful.guided.outcomes.shrinking import EFFORT, shrunk
from handful.guided.profiles import rounded
from handful.guided.rounding import FINE, to_formulas
from handful.guided.seeds import forward, simplest
from handful.guided.settings import GuidedFormulaSettings
from handful.guided.start import new_fitter
from handful.guided.styles import STYLES
from handful.guided.terms import Step
from handful.measures.numbers import r_squared
from handful.model.regression import Regression

_SKEWED = 2  # how many times further the upper tail reaches from the median than the lower
_TRIAL_COLUMNS = 10
_NEVER_WILD = 1e12


def fit_regression(job: Job, settings: GuidedFormulaSettings) -> tuple[Regression, int]:
    """The recommended model, and how many generations the main search ran."""
    loss = _better_loss(job, settings)
    return fit_formula(job, settings, loss, partial(_frozen, loss, job.terms == "any"))


def _better_loss(job: Job, settings: GuidedFormulaSettings) -> SquaresLoss:
    """A skewed amount is often a product of its causes. A short trial of each form tells."""
    outcomes = job.problem.outcomes
    plain = SquaresLoss(job.problem)
    low, middle, high = np.quantile(outcomes, [TAIL, 0.5, 1 - TAIL])
    if job.terms == "linear" or outcomes.min() < 0 or high - middle <= _SKEWED * (middle - low):
        return plain
    skewed = SkewedLoss(job.problem)
    points, plain_outputs, plain_price = _trial(job, settings, plain)
    _, outputs, price = _trial(job, settings, skewed)
    weights = points.weights * ~skewed.is_wild(points, outputs)

    def cost(predictions: Floats, price: float) -> float:
        """Both in the outcome's own units, where the user will judge them."""
        error = weights @ np.square((outcomes[points.rows] - predictions) / plain.unit)
        return weights.sum() / 2 * np.log1p(error) + price

    plain_cost = cost(plain.predictions(plain_outputs), plain_price)
    return skewed if cost(skewed.predictions(outputs), price) < plain_cost else plain


def _trial(
    job: Job, settings: GuidedFormulaSettings, loss: SquaresLoss
) -> tuple[Points, Floats, float]:
    """The points, and the outputs and the price of the best that forward selection finds."""
    rows = np.arange(len(job.problem.labels))
    fitter = new_fitter(job.problem, rows, loss, settings, job.seed)
    moves = Moves(fitter, STYLES[job.terms].vocabulary(fitter.basis, Random(job.seed)))
    start = simplest(fitter, moves.vocabulary)
    limit = min(job.max_columns or _TRIAL_COLUMNS, _TRIAL_COLUMNS)
    path = [start, *forward(moves, start, limit, job.control.should_stop)]
    best = min(path, key=lambda it: it.cost)
    return fitter.basis.points, fitter.outputs(best.sums)[0], best.cost - best.loss


def _frozen(
    loss: SquaresLoss, may_step: bool, fitter: Fitter, finished: Sequence[Finished]
) -> list[Regression]:
    problem, points, relative = loss.problem, fitter.basis.points, loss.is_relative
    outcomes, schema = problem.outcomes, problem.schema(found.formula for found in finished)
    missing, leeway = missing_cells(problem, schema), np.ptp(outcomes) / 50
    outcome_range = rounded(outcomes.min(), leeway), rounded(outcomes.max(), leeway)
    models = []
    for found in finished:
        formula, interval = loss.prediction(found.formula), None
        if found.held_out:
            scored, outputs = found.held_out
            errors = errors_of(outcomes[scored.rows], loss.predictions(outputs), relative)
            conditions = noisy_subgroups(formula, problem.cells([formula], scored.rows), errors)
            if conditions:
                formula = _at_subgroup_means(found, conditions, loss, fitter, may_step)
            interval = interval_of(
                formula, conditions, problem, schema, scored, errors, missing, relative
            )
        (predicted,) = problem.evaluate([formula], points.rows)
        score = r_squared(outcomes[points.rows], predicted, points.weights.astype(float))
        models.append(
            Regression(
                schema=schema,
                formula=formula,
                score=score,
                interval=interval,
                outcome_range=outcome_range,
            )
        )
    return models


def _at_subgroup_means(
    found: Finished, marks: Sequence[Formula], loss: SquaresLoss, fitter: Fitter, may_step: bool
) -> Formula:
    """Wild rows that a column marks are not outliers, and the formula should give their mean.

    It is fitted again to its own predictions, with theirs moved to that mean. Least squares on the
    outcomes would let their scatter blur the weights that all the other rows need.
    """
    problem, basis, sums = loss.problem, fitter.basis, found.sums
    points, outputs = basis.points, fitter.outputs(sums)[0]
    targets, is_wild = loss.predictions(outputs), loss.is_wild(points, outputs)
    errors = errors_of(problem.outcomes[points.rows], targets, loss.is_relative)
    rest, is_moved = np.ones(len(errors), bool), False
    for mark in reversed(marks):
        meets = problem.evaluate([mark], points.rows)[0] > 0
        rows, rest = rest & meets, rest & ~meets
        if is_wild[rows].sum() * loss.wild <= rows.sum():  # so few may well be outliers
            continue
        mean, is_moved = loss.usual_mean(errors[rows], points.weights[rows]), True
        targets[rows] = targets[rows] * mean if loss.is_relative else targets[rows] + mean
        column = problem._columns[mark.leaves[0]]
        if may_step and len(np.unique(basis.column(column))) > 2:  # a flag is its own step
            (knot,) = (node.value for node in mark.nodes if isinstance(node, Constant))
            sums = sums.with_term(basis.slot(Step(column, knot)), np.array([True]))
    if not is_moved:
        return loss.prediction(found.formula)
    outcomes, plain = np.zeros(len(problem.outcomes)), copy(loss)
    outcomes[points.rows] = targets
    plain.problem, plain.wild = replace(problem, outcomes=outcomes), _NEVER_WILD
    unshrunk = shrunk(Fitter(basis, plain, fitter.penalties), sums, min(TUNED.shrinkages))
    return loss.prediction(to_formulas(fitter, unshrunk.fit(sums, EFFORT).sums, FINE)[0])
