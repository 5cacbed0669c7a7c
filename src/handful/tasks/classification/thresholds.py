"""Limits that are set on held-out rows: the threshold of two classes, and when to abstain."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from handful.arrays import Floats, Ints
from handful.engine.problem import ClassProblem
from handful.model.front import Front
from handful.rounding import rounded
from handful.sampling import stratified_sample
from handful.tasks.classification.abstention import Abstention, margins
from handful.tasks.classification.freezing import measured
from handful.tasks.classification.model import Team
from handful.tasks.classification.risks import Aim, class_bids

_RANKED_ROWS = 20_000
_NEIGHBOURS = 2  # to each side, on the front
_ABSTENTION_ROWS = 1500  # enough to place a limit that one row in twenty passes


class Scored(NamedTuple):
    """What a model says of some rows."""

    labels: Ints  # (rows,)
    weights: Floats  # (rows,)
    highest: Floats  # (classes, rows) each class's highest bid


class ScoredFold(NamedTuple):
    held_out: Scored
    training: Scored


def with_threshold(
    problem: ClassProblem,
    front: Front[Team],
    aim: Aim,
    folds: Sequence[Sequence[ScoredFold]],
) -> Front[Team]:
    """Each team with its constant moved. `folds` has what each one's like said in the folds."""
    wanted = int(problem.positive == (aim.measure == "sensitivity"))  # the class to be found
    held_out = [np.hstack([_held_out_ranks(fold, wanted) for fold in own]) for own in folds]
    bounds = [_lower_bound(ranks, weights, 1 - aim.share) for ranks, weights in held_out]
    teams = []
    for at, (team, (ranks, weights)) in enumerate(zip(front, held_out, strict=True)):
        # A width that did well on these rows may owe that to luck, and is the one that gets chosen.
        # So its bound is lowered to its neighbours' mean, though by no more than one row.
        nearby = [n for n, other in enumerate(front) if abs(n - at) <= _NEIGHBOURS and other.width]
        usual = np.mean([bounds[n] for n in nearby or [at]])
        least = _lower_bound(ranks, weights, 1 - aim.share - 1 / (len(ranks) + 1))
        teams.append(_cut_at_rank(problem, team, aim, wanted, np.clip(usual, least, bounds[at])))
    return Front(teams)


def _cut_at_rank(problem: ClassProblem, team: Team, aim: Aim, wanted: int, rank: float) -> Team:
    rows, weights = stratified_sample(problem.labels, problem.weights, _RANKED_ROWS, seed=0)
    actions = [bid.action for bid in team.bids]
    highest = class_bids(problem.evaluate(team.formulas, rows), actions, 2)
    scores, below = _distribution(Scored(problem.labels[rows], weights, highest), wanted)
    # Rows of one score cannot be parted, so the cut goes below all of them.
    lowest = np.searchsorted(below[:-1], rank + 1e-12, side="right") - 1
    low, high = scores[lowest - 1] if lowest else scores[0] - 1, scores[lowest]
    cut = rounded((low + high) / 2, 0.4 * (high - low))
    moved = team.cut_at(cut if wanted == problem.positive else -cut)
    return measured(problem, replace(moved, aim=aim))


def _scores(rows: Scored, wanted: int) -> Floats:
    return rows.highest[wanted] - rows.highest[1 - wanted]


def _distribution(rows: Scored, wanted: int) -> tuple[Floats, Floats]:
    """The distinct scores, and the share of rows below each and then 1. Each class is a half."""
    scores, places = np.unique(_scores(rows, wanted), return_inverse=True)
    shares = rows.weights / np.bincount(rows.labels, rows.weights)[rows.labels] / 2
    return scores, np.append(0, np.bincount(places, shares).cumsum())


def _held_out_ranks(fold: ScoredFold, wanted: int) -> Floats:
    """The ranks and weights of the class's held-out rows: shape (2, rows)."""
    scores, below = _distribution(fold.training, wanted)
    is_wanted = fold.held_out.labels == wanted
    new = _scores(fold.held_out, wanted)[is_wanted]
    ranks = (below[scores.searchsorted(new, "left")] + below[scores.searchsorted(new, "right")]) / 2
    return np.array([ranks, fold.held_out.weights[is_wanted]])


def _lower_bound(ranks: Floats, weights: Floats, missed: float) -> float:
    """The rank that this share of new rows fall below.

    A new row is below the k-th lowest of n with chance k/(n + 1), however few they are.
    """
    order = np.argsort(ranks, kind="stable")
    new_row = np.average(weights, weights=weights) if len(weights) else 1.0
    chances = weights[order].cumsum() / (weights.sum() + new_row)
    return float(np.interp(missed, np.append(0, chances), np.append(0, ranks[order])))


def with_abstention(
    front: Front[Team], problem: ClassProblem, folds: Sequence[Sequence[ScoredFold]] | None = None
) -> Front[Team]:
    """`folds` has what each team's like said in the inner folds."""
    rows, _ = stratified_sample(problem.labels, problem.sample_weights, _ABSTENTION_ROWS, seed=0)
    table = problem.table if len(rows) == len(problem.labels) else problem.table.rows(rows)
    cells = front[0].schema.cells(table, front[0].schema.inputs)
    teams = []
    for at, team in enumerate(front):
        held_out = np.concatenate([*map(_margins, folds[at])]) if folds else None
        found = Abstention.fit(team.signs(cells, len(rows)), problem.n_classes, held_out)
        teams.append(replace(team, abstention=found))
    return Front(teams)


def _margins(fold: ScoredFold) -> Floats:
    """Each fold has a scale of its own, so they are in spreads from its mean in training."""
    held_out, training = (margins(rows.highest.astype(float)) for rows in fold)
    return (held_out - training.mean()) / (training.std() or np.inf)
