"""A fit of a score card: a team's fit on questions, whose weights then become whole points."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from handful.arrays import Flags, Floats, Ints
from handful.engine.problem import ClassProblem
from handful.engine.run import Job
from handful.errors import HandfulError
from handful.formula.additive import ZERO
from handful.formula.nodes import Formula
from handful.search.basis import INTERCEPT, Basis, Sample
from handful.search.candidate import Sums
from handful.search.fitter import Fitter
from handful.search.folds import Style
from handful.tasks.classification.model import Team
from handful.tasks.classification.risks import Aim
from handful.tasks.classification.search import GuidedTeamSettings, TeamStyle, fit_guided
from handful.tasks.scorecard.conditions import MOST_POINTS, OPPOSITES, Condition, Scorecard
from handful.tasks.scorecard.model import Card
from handful.tasks.scorecard.terms import CardVocabulary

_MULTIPLIERS = 60  # that are tried
_SHORT = 12  # conditions; a longer card leaves few rows tied
_LUCK = 0.15  # over the root of the rows: about the standard error of such a change in the AUC
_CHOICES = [points for points in range(-MOST_POINTS, MOST_POINTS + 1) if points]


def fit_card(
    job: Job[ClassProblem], settings: GuidedTeamSettings, aim: Aim | None
) -> tuple[Team, int]:
    """The recommended card, and how many generations the main search ran."""
    if (count := job.problem.n_classes) > 2:
        raise HandfulError(
            f"A score card tells two classes apart, and there are {count}. Merge them into "
            'two, such as "severe" and "other", or choose other terms than "points".'
        )
    search = Style(CardVocabulary, effort=0.2)
    return fit_guided(job, settings, aim, TeamStyle(search, in_own_units=to_card, model=Card))


class _Quadratic(NamedTuple):
    """Near its least, the loss as a function of the weights on answers of 0 or 1."""

    weights: Floats  # (questions,) where it is least
    hessian: Floats  # (questions, questions) with the constant left free to follow
    means: Floats  # (questions,) of the answers, where rows count by their doubt
    mean_score: float

    def saved(self, points: Floats) -> Floats:
        """For each row of points, the root of twice the loss that it saves at its best worth."""
        pulls = points @ self.hessian
        return pulls @ self.weights / np.sqrt(np.sum(pulls * points, axis=-1))

    def worth(self, points: Ints) -> float:
        """The score that one point stands for."""
        pulls = points @ self.hessian
        return max(float(pulls @ self.weights / (pulls @ points)), 1e-9)


def to_card(fitter: Fitter, sums: Sums) -> tuple[list[Formula], float]:
    """Both classes' bids, and how many points make up one unit of the fitted score."""
    basis = fitter.basis
    slots = [slot for slot in sums.slots[1:].tolist() if basis.facts["scale"][slot]]
    if not slots:
        return [ZERO, Scorecard({}, -0.5).formula], 1.0
    points = _whole_points(_quadratic(fitter, sums, slots), _signs(fitter, slots))
    if len(slots) <= _SHORT:
        slots, points = _reranked(fitter, slots, points)
    points //= np.gcd.reduce(points)
    loss = _quadratic(fitter, sums, slots)
    worth = loss.worth(points)
    constant = loss.mean_score / worth - float(points @ loss.means)
    assert isinstance(basis.problem, ClassProblem)
    sign = 1 if basis.problem.positive else -1  # the fitted score is that of the second class
    score = _conditions(basis, slots, sign * points, sign * constant)
    return [ZERO, score.formula] if sign > 0 else [score.formula, ZERO], 1 / worth


def _signs(fitter: Fitter, slots: list[int]) -> Floats:
    """(questions,) the sign that each one's points must have, or 0."""
    return fitter.signs(np.array(slots), np.array([1]))[0]


def _answers(basis: Basis, slots: list[int]) -> Floats:
    """0 or 1, as float32: (questions, rows)."""
    return (basis.values[slots] > 0).astype(np.float32)


def _quadratic(fitter: Fitter, start: Sums, slots: list[int]) -> _Quadratic:
    """Of a fit to just these questions."""
    basis, sums = fitter.basis, start.without(~np.isin(start.slots, [INTERCEPT, *slots]))
    for slot in slots:
        sums = sums.with_term(slot, np.array([False, True]))
    fitted = fitter.fit(sums, effort=3)
    sums, scales = fitted.sums.over([INTERCEPT, *slots]), basis.facts["scale"][slots]
    scores = np.diff(fitter.scores(sums).astype(float), axis=0)[0]
    doubts = basis.sample.weights / (2 * np.cosh(np.clip(scores, -30, 30) / 2)) ** 2
    answers = _answers(basis, slots)
    means = np.average(answers, axis=1, weights=doubts)
    centred = answers - means[:, None]
    ridges = fitter.penalties.ridge(fitted.width) * basis.facts["shrunk"][slots] * scales**2
    weights = (sums.weights[1, 1:] - sums.weights[0, 1:]) / scales
    hessian = (centred * doubts) @ centred.T + np.diag(ridges)
    return _Quadratic(weights, hessian, means, float(np.average(scores, weights=doubts)))


def _whole_points(loss: _Quadratic, signs: Floats) -> Ints:
    """Round each multiple of the weights, then move one point at a time while that helps."""
    weights = loss.weights

    def allowed(points: Floats) -> Floats:
        return np.where(weights + signs < 0, -1, 1) * np.clip(np.abs(points), 1, MOST_POINTS)

    multipliers = np.linspace(1, MOST_POINTS + 2, _MULTIPLIERS) / max(np.abs(weights).max(), 1e-9)
    steps = np.vstack([np.zeros(len(weights)), np.eye(len(weights)), -np.eye(len(weights))])
    found = []
    for points in np.unique(allowed(np.round(multipliers[:, None] * weights)), axis=0):
        while True:
            moved = allowed(points + steps)
            if not (best := loss.saved(moved).round(9).argmax()):  # the first step stays put
                break
            points = moved[best]
        found.append(points)
    return found[loss.saved(np.array(found)).argmax()].astype(int)


def _reranked(fitter: Fitter, slots: list[int], points: Ints) -> tuple[list[int], Ints]:
    """The questions of the search's other cards are the ones that may come in."""
    basis = fitter.basis
    known = [slot for slot in basis.slots if slot != INTERCEPT and basis.facts["scale"][slot]]
    is_free = np.array([bool(basis.features[slot]) for slot in known])
    card = dict(zip(map(known.index, slots), points.tolist(), strict=True))
    card = better_ranking(
        basis.sample, _answers(basis, known), is_free, card, _signs(fitter, known)
    )
    return [known[at] for at in card], np.array([*card.values()])


def better_ranking(
    sample: Sample, answers: Floats, is_free: Flags, card: dict[int, int], signs: Floats
) -> dict[int, int]:
    """Make the change that adds most to the AUC, for as long as that is more than luck.

    `answers` is 0 or 1 for (questions, rows), and `card` has the points of some of its questions.
    Only those that are free may take each other's place.
    """
    margin = _LUCK / np.sqrt(sample.weights.sum())
    while True:
        totals = (np.array([*card.values()]) @ answers[[*card]]).astype(int)
        best, gain = card, margin
        for old, points in card.items():
            aucs = _aucs(sample, answers, totals - points * answers[old].astype(int))
            gains = aucs - aucs[old, _CHOICES.index(points)]
            may_enter = is_free & is_free[old]
            may_enter[[*card]] = False
            may_enter[old] = True
            gains[~may_enter[:, None] | (np.outer(signs, _CHOICES) < 0)] = 0
            if gains.max() > gain:
                new, choice = divmod(int(gains.argmax()), len(_CHOICES))
                best = {kept: card[kept] for kept in card if kept != old} | {new: _CHOICES[choice]}
                gain = gains.max()
        if best is card:
            return card
        card = best


def _aucs(sample: Sample, answers: Floats, totals: Ints) -> Floats:
    """With each question added to these totals, at each choice of points: (questions, choices)."""
    places = totals - totals.min() + MOST_POINTS
    n_totals = places.max() + MOST_POINTS + 1
    cells = np.arange(len(places)), sample.strata * n_totals + places
    counted = sparse.csr_array(
        (sample.weights, cells), shape=(len(places), 2 * n_totals), dtype=float
    )
    yes = (answers @ counted).reshape(-1, 2, n_totals)
    no = counted.sum(axis=0).reshape(2, n_totals) - yes
    counts = np.stack([no + np.roll(yes, points, axis=-1) for points in _CHOICES], axis=1)
    shares = counts / counts.sum(axis=-1, keepdims=True)
    negatives, positives = shares[:, :, 0], shares[:, :, 1]
    return np.sum(positives * (negatives.cumsum(axis=-1) - negatives / 2), axis=-1)


def _conditions(basis: Basis, slots: list[int], points: Ints, constant: float) -> Scorecard:
    by_condition = {}
    card = zip(slots, points.tolist(), strict=True)
    for slot, whole in sorted(card, key=lambda line: -abs(line[1])):
        term: Any = basis.terms[slot]
        condition = Condition(basis.problem.leaf(term.column), term.sign, term.threshold)
        if term.asks_lower:
            constant, whole = constant + whole, -whole
        if whole < 0 and term.threshold:  # "under 90: 2 points" is easier than taking points off
            condition = condition._replace(sign=OPPOSITES[term.sign])
            constant, whole = constant + whole, -whole
        by_condition[condition] = whole
    return Scorecard(by_condition, math.ceil(constant) - 0.5)  # between totals, so that none ties
