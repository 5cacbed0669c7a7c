"""From a search's formulas to frozen teams: the rule, the temperature and the risks.

Every figure is taken from the frozen formulas, and none from the search.
"""

import math
from collections.abc import Sequence
from functools import cache
from itertools import repeat
from math import nan

import numpy as np

from handful.arrays import Floats, Ints
from handful.engine.problem import ClassProblem
from handful.formula.additive import ZERO, constant_of, negated, plus
from handful.formula.operators import LIMIT
from handful.model.front import Front
from handful.papers.sbb.search import Member
from handful.rounding import significant
from handful.sampling import stratified_sample
from handful.schema.schema import Schema
from handful.tasks.classification.model import Bid, Team
from handful.tasks.classification.risks import Risks, class_bids, class_risks

_CALIBRATED_ROWS = 20_000
_CALIBRATED_BIDS = 10_000  # the most that set a temperature
_NUDGE = 0.05  # the most that a score is moved so that no training row lies on 0
_BLUR = 1e-9

_TOLERANCE = 0.05  # of a class's share: a smaller miss is not worth a printed constant
# Where the search weighed the real mix, refitting also stops the largest risk being the label.
_TOLERANCE_AT_THE_REAL_MIX = 0.15
_STEPS = 30
_DIGITS = 3  # decimals of a shift, at a temperature near 1


def freeze_front(
    problem: ClassProblem,
    teams: Sequence[Sequence[Member]],
    temperatures: Sequence[float] | None,
    model_class: type[Team] = Team,
) -> Front[Team]:
    """Teams, each with its members in the order of their classes, from small to large.

    Formulas that are log odds already have no `temperatures`.
    """
    schema = problem.schema(member.formula for team in teams for member in team)
    each = temperatures or repeat(None)
    return Front(
        _freeze(problem, schema, _as_rule(problem, team), temperature, model_class)
        for team, temperature in zip(teams, each, strict=False)
    )


def _as_rule(problem: ClassProblem, team: Sequence[Member]) -> Sequence[Member]:
    """Two classes as "positive if score > 0", with the same labels for the training rows."""
    positive = problem.positive
    if positive is None or len({member.action for member in team}) < 2:
        return team
    against = [member.formula for member in team if member.action != positive]
    favour = [member.formula for member in team if member.action == positive]
    if len(team) == 2 and (level := constant_of(against[0])) is not None:
        against, favour = [ZERO], [plus(favour[0], -level)]
    elif len(team) == 2 and (level := constant_of(favour[0])) is not None:
        against, favour = [ZERO], [plus(negated(against[0]), level)]
    # Tied rows go to the class that won them in the search. A sum's ties are blurred by rounding.
    won_ties, is_sum = team[0].action == positive, against == [ZERO] and len(favour) == 1
    if won_ties or is_sum:
        gaps = np.abs(problem.evaluate(favour).max(axis=0) - problem.evaluate(against).max(axis=0))
        is_tied = gaps <= (_BLUR * min(gaps.max(), 1) if is_sum else 0)
        if is_tied.any():
            nudge = float(f"{gaps[~is_tied].min(initial=2 * _NUDGE) / 2:.0e}")
            favour = [plus(formula, nudge if won_ties else -nudge) for formula in favour]
    sides = (1 - positive, against), (positive, favour)
    return [Member(action, formula) for action, formulas in sides for formula in formulas]


def _freeze(
    problem: ClassProblem,
    schema: Schema,
    team: Sequence[Member],
    temperature: float | None,
    model_class: type[Team],
) -> Team:
    rows, weights = stratified_sample(
        problem.labels, problem.sample_weights, _CALIBRATED_ROWS, seed=0
    )
    bids = problem.evaluate([member.formula for member in team], rows)
    highest = class_bids(bids, [member.action for member in team], problem.n_classes)
    labels = problem.labels[rows]
    if temperature is None:
        temperature = 1.0
    else:  # the folds' models were not rounded, and this may be no surer than its own rows allow
        balanced = weights * problem.weights[rows] / problem.sample_weights[rows]
        temperature = max(temperature, temperature_of(highest, labels, balanced, temperature))
    frozen = model_class(
        schema=schema,
        classes=problem.classes,
        bids=tuple(Bid(*member, nan, nan) for member in team),
        temperature=temperature,
        risks=fit_risks(problem, highest, temperature, labels, weights),
        score=nan,
    )
    if len(rows) < problem.n_rows:
        return measured(problem, frozen)
    return frozen.with_figures(bids.argmax(axis=0), labels, weights)


def measured(problem: ClassProblem, team: Team) -> Team:
    """With its figures on the training rows."""
    winners = problem.evaluate(team.formulas).argmax(axis=0)
    return team.with_figures(winners, problem.labels, problem.sample_weights)


def temperature_of(highest: Floats, labels: Ints, weights: Floats, guess: float) -> float:
    """`fit_temperature` on enough of these rows."""
    some, shares = stratified_sample(labels, weights, _CALIBRATED_BIDS // len(highest), seed=0)
    return fit_temperature(highest[:, some].astype(float), labels[some], shares, guess)


def fit_temperature(
    highest: Floats, labels: Ints, weights: Floats, guess: float | None = None, errors: int = 1
) -> float:
    """The temperature, to two digits, with the least log-loss given each class's highest bid.

    Rows that are all labelled correctly would drive it to 0. So, as in Platt's smoothed targets,
    about so many `errors` are added: each by the median gap, which no outlier can move.
    It is sought near `guess`, or for bids of unknown scale, near that gap.
    """
    behind = highest - highest.max(axis=0)
    gaps = -behind[np.isfinite(behind) & (behind < -1e-100)]
    if not gaps.size:  # the bids are all level, so any temperature will do
        return guess or 1.0
    gap, weights = np.median(gaps), weights / weights.sum()
    own = behind[labels, np.arange(len(labels))]
    doubt = errors / (1 / (weights @ weights) + 2)  # by the effective number of rows

    @cache
    def log_loss(power: float) -> float:
        # The floor keeps a few outliers from flattening every probability.
        totals = np.exp(np.maximum(behind / 10.0**power, -12)).sum(axis=0)
        losses = np.log(totals) - np.maximum(own / 10.0**power, -12)
        return float(weights @ losses + doubt * gap / 10.0**power)

    power = np.log10(guess or gap)
    for step in (1.0, 0.2, 0.04):
        for _ in range(3):
            power = min((power, power - step, power + step), key=lambda p: log_loss(round(p, 9)))
    return significant(10.0**power, 2)


def fit_risks(
    problem: ClassProblem, highest: Floats, temperature: float, labels: Ints, weights: Floats
) -> Risks:
    """From each class's highest bid on some training rows, shape (classes, rows).

    Bayes' rule moves the probabilities from the mix that the search weighed to the real one. That
    is exact only if they were calibrated, so where the mean risk then misses a class's share, the
    weights are refitted.
    """
    shares = _shares(problem, problem.sample_weights)
    offsets = np.log(shares / _shares(problem, problem.weights))
    weights = weights * len(problem.labels) / weights.sum()
    counts = np.bincount(labels, weights, problem.n_classes).astype(float)
    missed = np.abs(weights @ class_risks(highest, temperature, offsets) - counts)
    tolerance = _TOLERANCE_AT_THE_REAL_MIX if np.allclose(offsets, 0) else _TOLERANCE
    # Among classes that are alike in share and weight, the largest risk must be the label.
    is_even = np.allclose(offsets, 0) and np.allclose(shares, shares[0])
    if not is_even and (missed > np.maximum(tolerance * counts, 1)).any():
        offsets = _refitted(offsets, highest, temperature, weights, counts)
    # One class needs no shift: the negative one, or else the commonest.
    unshifted = shares.argmax() if problem.positive is None else 1 - problem.positive
    shifts = temperature * (offsets - np.log(shares))
    shifts = (shifts - shifts[unshifted]).clip(-LIMIT, LIMIT)
    digits = _DIGITS - math.floor(math.log10(temperature) + 0.5)
    names = [str(label) for label in problem.classes]
    short = [round(shift, digits) + 0.0 for shift in shifts.tolist()]
    return Risks.of(shares.tolist(), short, names, problem.positive)


def _shares(problem: ClassProblem, weights: Floats) -> Floats:
    return np.bincount(problem.labels, weights) / weights.sum()


def _refitted(
    start: Floats, highest: Floats, temperature: float, weights: Floats, counts: Floats
) -> Floats:
    """The intercepts of a logistic regression on the bids, by Newton's method.

    A standard normal prior holds them near the start where the rows say little, as when the team
    labels all of them correctly.
    """
    offsets = start.copy()
    for _ in range(_STEPS):
        found = class_risks(highest, temperature, offsets)
        expected = weights @ found
        gradient = expected - counts + offsets - start
        hessian = np.diag(expected + 1) - found.T @ (weights[:, None] * found)
        step = np.linalg.solve(hessian, gradient)
        offsets -= step / max(1, np.abs(step).max())  # a longer step can overshoot
        if np.abs(step).max() < 1e-3:
            break
    return offsets
