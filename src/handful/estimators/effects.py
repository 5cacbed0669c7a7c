"""The intervals of a fit's effects, which allow for shrinkage and for the choice of columns.

Newton's method takes the frozen weights towards those of the plain likelihood. The interval round
that estimate then reaches further towards no effect, as far as the column may be there by luck.
"""

import math
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
from scipy import optimize, special

from handful.arrays import Floats
from handful.engine.problem import Problem
from handful.formula.nodes import Columns, evaluate
from handful.measures.intervals import LEVEL, Design, Mean
from handful.model.effects import Effect, held, made_up, stored
from handful.model.front import Front
from handful.sampling import stratified_sample
from handful.targets.base import Target

MOST_ROWS = 20_000
_WIDEST_OTHER = 10  # columns, of the front's other models that get intervals
_STEPS = 2  # more would run away where a column parts the classes
_REACH = float(special.ndtri(1 - LEVEL / 2))  # of a plain interval, in standard errors


def with_intervals(model: Any, problem: Problem, target: Target) -> Any:
    """The same model, on a front whose effects have intervals."""
    rows, weights = stratified_sample(problem.strata, problem.sample_weights, MOST_ROWS, seed=0)
    table = problem.table.rows(rows) if len(rows) < problem.n_rows else problem.table
    y, groups = problem.outcomes[rows], None if problem.groups is None else problem.groups[rows]
    design, weights = Design.of(y, groups, in_folds=False), weights / weights.mean()
    members = [other for other in model.front if other is model or other.width <= _WIDEST_OTHER]
    leaves = (leaf for member in members for part in member.formulas for leaf in part.leaves)
    columns, done = model.schema.read(table, leaves), {}
    for member in members:
        if member.effect_lines:
            refit = _refit(member, columns, target, y, weights)
            n_rivals = problem.n_choices - (len(member.columns) - len(member.required))
            lines = _lines(member, design, n_rivals, *refit) if refit else ()
            done[member] = replace(member, fitted_effects=lines)
    Front([done.get(member, member) for member in model.front])
    return done.get(model, model)


def _refit(
    model: Any, columns: Columns, target: Target, y: Any, weights: Floats
) -> tuple[Floats, Floats, Floats] | None:
    """For each effect: how far it moves, its variance by the likelihood, and each row's pull."""
    ends = made_up(model, [row for line in model.effect_lines for row in line.rows])
    columns = {leaf: np.r_[columns[leaf], cells] for leaf, cells in ends.items()}
    link, features, outputs = _linearised(model, columns)
    if len(features) >= (n_rows := len(y)):
        return None
    contrasts = np.array([link.contrasts[line.label][outputs] for line in model.effect_lines])
    contrasts *= (features[:, n_rows::2] - features[:, n_rows + 1 :: 2]).T
    weights = weights * np.broadcast_to(link.precisions, features.shape[1])[:n_rows]
    scores, features, total = link.scores[:, :n_rows].copy(), features[:, :n_rows], 0.0
    for _ in range(_STEPS):
        if not (found := target.derivatives(y, weights, scores, features, outputs)):
            return None
        pulls, information = found
        covariance = np.linalg.pinv(information, rcond=1e-12, hermitian=True)
        step = covariance @ pulls.sum(axis=1)
        scores += (np.eye(len(scores))[outputs].T * step) @ features
        total += step
    variances = np.sum(contrasts @ covariance * contrasts, axis=1)
    return contrasts @ total, variances, contrasts @ covariance @ pulls


def _linearised(model: Any, columns: Columns) -> tuple[Any, Floats, Any]:
    """The link, how its scores move with each weight that is refitted, and which score that is.

    A term of several columns comes again with each held still. So a column's interval rests on
    its own part in the term, and not on its partner's.
    """
    n_rows, typical = len(next(iter(columns.values()))), made_up(model, [{}])
    link = model.link(evaluate(model.formulas, columns, n_rows))
    features, places = [*link.slopes], [*range(len(model.formulas))]  # the constants
    for term in model.terms:
        names = sorted({leaf.name for leaf in term.formula.leaves})
        without = (held(columns, typical, {name}) for name in names if len(names) > 1)
        for cells in (columns, *without):
            (values,) = evaluate([term.formula], cells, n_rows)
            if spread := np.ptp(values):
                features.append((values - values.mean()) / spread * link.slopes[term.place])
                places.append(term.place)
    return link, np.array(features) / np.abs(link.slopes).max(), np.array(link.outputs)[places]


def _lines(
    model: Any, design: Design, n_rivals: int, moves: Floats, variances: Floats, pulls: Floats
) -> tuple[Effect, ...]:
    lines, terms = [], [{leaf.name for leaf in term.formula.leaves} for term in model.terms]
    for line, move, variance, pull in zip(model.effect_lines, moves, variances, pulls, strict=True):
        robust = design.normal(Mean(0.0, np.full(len(pull), 1 / len(pull)), pull - pull.mean()))
        error = max(robust.high / _REACH, math.sqrt(abs(variance)))
        if 0 < error < math.inf:
            # A column that has no term to itself was chosen as one of a pair, or of more.
            size = min(len(names) for names in terms if line.column in names)
            n_sets = 1 if line.column in model.required else math.comb(n_rivals + size, size)
            estimate = line.size + move
            near = estimate - math.copysign(error * _reach(abs(estimate) / error, n_sets), estimate)
            # Shrinkage may have left the formula's own effect outside.
            ends = near, estimate + math.copysign(error * _REACH, estimate), line.size
            line = msgspec.structs.replace(line, interval=(stored(min(ends)), stored(max(ends))))
        lines.append(line)
    return tuple(lines)


def _reach(z: float, n_sets: int) -> float:
    """How many standard errors short of z the truth may lie, given that z beat the luckiest set.

    That is the limit for a normal estimate that is seen only beyond a threshold. It excludes 0 just
    where Bonferroni's test does, and far beyond the threshold it is the plain one.
    """
    threshold = -special.ndtri_exp(-math.log(2 * n_sets))
    beyond = float(np.clip(z, threshold, threshold + 10))

    def excess(reach: float) -> float:
        seen = np.logaddexp(*special.log_ndtr(np.array([1, -1]) * (beyond - reach) - threshold))
        return float(special.log_ndtr(-reach) - seen - math.log(LEVEL / 2))

    return max(_REACH, optimize.brentq(excess, 0, beyond + 2) - max(beyond - z, 0))
