"""A whole guided fit of a team: the searches, the choice of width, and the front."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from handful.arrays import Floats, Ints
from handful.engine.problem import ClassProblem
from handful.engine.run import Job
from handful.errors import require_count
from handful.model.front import Front
from handful.papers.sbb.search import Member
from handful.sampling import stratified_sample
from handful.search.candidate import Sums
from handful.search.fitter import Fitted, Fitter, move_to_final_rows
from handful.search.folds import STYLES, InnerFold, Recipe, move_to_score, search_with_folds
from handful.search.loss import SoftmaxLoss
from handful.search.search import Paths, Search, paths_of, within
from handful.search.seeds import sure_sources
from handful.search.selection import WidthSelector, chosen, recommended
from handful.search.settings import TUNED, ValidatedSettings
from handful.search.shortening import thinned
from handful.tasks.classification.freezing import CALIBRATED_BIDS, fit_temperature, freeze_front
from handful.tasks.classification.model import Team
from handful.tasks.classification.moves import TeamMoves, anchored
from handful.tasks.classification.risks import Aim, class_bids, softmax
from handful.tasks.classification.thresholds import (
    Scored,
    ScoredFold,
    with_abstention,
    with_threshold,
)

_SPARSE = 0.1  # the share of cells that are not 0

_DOUBT = 1e-3  # bounds what one row can cost


@dataclass(frozen=True, kw_only=True)
class GuidedTeamSettings(ValidatedSettings):
    """The finer settings of `TeamClassifier`'s default search.

    Parameters
    ----------
    effort : float
        Scales how long the search may run.
    shrinkage : float
        Scales the pull of weights towards 0.
    parsimony : float
        Scales how much a term must improve the fit. Raise it for shorter formulas.
    points : int
        The most rows that the search works on. The last fit of the weights takes up to 40,000.
    brood : int
        The most changes that are tried in a generation.
    inner_folds : int or None
        How many folds choose the width. None is 5, or 3 from 500 rows up, and a tall table without
        groups then runs only one or two of them. With 0, the training rows alone choose.
    extra_bids : int
        The most formulas beyond one for each class.

    Examples
    --------
    >>> TeamClassifier(settings=GuidedTeamSettings(parsimony=3))
    """

    extra_bids: int = 22

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("extra_bids", self.extra_bids, 0)


def fit_guided(
    job: Job[ClassProblem], settings: GuidedTeamSettings, aim: Aim | None
) -> tuple[Team, int]:
    """The recommended team, and how many generations the main search ran."""
    style = STYLES[job.terms]
    moves = partial(TeamMoves, extra_bids=settings.extra_bids if style.splits_bids else 0)
    error_price = _error_price(job, aim)
    loss = partial(SoftmaxLoss, job.problem.n_classes, error_price)
    task = Recipe(loss, moves, style.steady, _scored)
    search, widths, folds = search_with_folds(job, settings, task)
    validation = None
    if folds:
        n_sure = 0 if style.votes else len(sure_sources(search.moves, search.elites[0]))
        backed = range(search.best.width + 1, n_sure + 1)
        validation = TeamSelector(widths, [it[0] for it in folds], error_price, backed)
    teams, width = chosen(paths_of(search), validation, widest=style.votes)
    temperatures = [validation.temperature(it.width) if validation else 1.0 for it in teams]
    front = finish(job, search.fitter, teams, temperatures)
    folds_at = partial(_folds_at, folds, validation) if validation else None
    if folds_at and aim:
        front = with_threshold(job.problem, front, aim, folds_at)
    return with_abstention(recommended(job, front, width), job.problem, folds_at), search.generation


def _error_price(job: Job[ClassProblem], aim: Aim | None) -> float:
    """What a wrong label costs beside the log-loss, where the two disagree.

    In a sparse table, such as one of words, many rows hold none of a short rule's columns.
    Log-loss is content to leave them at even odds, though half of them then get the wrong label.
    """
    problem, weights = job.problem, job.problem.weights
    is_plain_rule = problem.n_classes == 2 and not aim and job.terms in ("any", "linear")
    can_count = weights.sum() ** 2 / (weights @ weights) >= TUNED.held_out
    n_entries = problem.store.whole.size + len(problem.store.values)
    is_sparse = n_entries < _SPARSE * len(weights) * problem.n_columns
    return TUNED.error_price * (is_plain_rule and can_count and is_sparse)


class Bids(NamedTuple):
    """What a fold's teams say of some rows."""

    labels: Ints  # (rows,)
    weights: Floats  # (rows,)
    groups: Ints  # (rows,)
    highest: Floats  # (paths, widths, classes, rows) each class's highest bid


def _scored(search: Search, fold: InnerFold, widths: Sequence[int]) -> list[Bids]:
    """Bids on the fold's held-out rows, and on its training rows."""
    paths = paths_of(search)
    return [bids_on(rows, search.fitter, paths, widths) for rows in (fold.held_out, fold.training)]


class TeamSelector(WidthSelector):
    """Teams are compared by log-loss, each at its best temperature, and by wrong labels."""

    def __init__(
        self,
        widths: Sequence[int],
        folds: Sequence[Bids],
        error_price: float = 0.0,
        backed: range = range(0),
    ) -> None:
        joined = (np.concatenate(it, axis=-1) for it in zip(*folds, strict=True))
        labels, weights, groups, highest = joined
        # A class of a row or two is all but missing from its fold's training rows: discount it.
        weights = weights * (1 - 1 / (np.bincount(labels)[labels] + 0.1)) ** 2
        some, shares = stratified_sample(labels, weights, CALIBRATED_BIDS // highest.shape[2], 0)
        self._temperatures = np.empty(highest.shape[:2])
        losses = np.empty((*highest.shape[:2], len(labels)))
        for at in np.ndindex(highest.shape[:2]):
            self._temperatures[at] = fit_temperature(
                highest[at][:, some], labels[some], shares, 1.0
            )
            chances = softmax(highest[at], float(self._temperatures[at]))
            losses[at] = -np.log(chances[np.arange(len(labels)), labels] + _DOUBT)
        is_short = np.array(widths)[:, None] <= TUNED.usual_width
        flaws = error_price * is_short * (highest.argmax(axis=2) != labels)
        super().__init__(widths, losses, weights, groups, highest.shape[2], flaws, backed)

    def temperature(self, width: int) -> float:
        return float(self._temperatures[self.place(max(width, 1))])


def _folds_at(
    folds: Sequence[list[Bids]], validation: TeamSelector, width: int
) -> list[ScoredFold]:
    """What the folds' teams of this width said, on the path that is trusted there."""
    place = validation.place(width)
    return [
        ScoredFold(*(Scored(it.labels, it.weights, it.highest[place]) for it in fold))
        for fold in folds
    ]


def bids_on(rows: Ints, fitter: Fitter, paths: Paths, widths: Sequence[int]) -> Bids:
    """Of each path's team at each width. This moves the fitter to a sample of those rows."""
    problem = fitter.basis.problem
    teams = [[within(path, width).sums for width in widths] for path in paths]
    rows, weights = move_to_score(fitter, rows, [it for path in teams for it in path])
    highest = [
        [class_bids(fitter.outputs(it), it.roles, fitter.loss.n_roles) for it in path]
        for path in teams
    ]
    groups = rows if problem.groups is None else problem.groups[rows]
    return Bids(problem.strata[rows], weights, groups, np.array(highest))


def finish(
    job: Job[ClassProblem], fitter: Fitter, teams: Sequence[Fitted], temperatures: Sequence[float]
) -> Front[Team]:
    """These teams, from small to large, shortened, fitted for the last time, rounded and frozen."""
    problem, style, should_stop = job.problem, STYLES[job.terms], job.control.should_stop
    if not style.votes:
        teams = [it if should_stop() else thinned(fitter, it) for it in teams]
    has_more_rows, rounded, scaled = move_to_final_rows(job, fitter, teams), [], []
    for team, temperature in zip(teams, temperatures, strict=True):
        sums = team.sums
        if not should_stop():
            sums = _without_idle_bids(fitter, fitter.fit(sums, 2).sums if has_more_rows else sums)
        formulas, scale = style.rounded(fitter, sums)
        rounded.append(list(map(Member, sums.roles.tolist(), formulas)))
        scaled.append(float(f"{temperature * scale:.3g}"))
    by_width = {it.width: it for it in freeze_front(problem, rounded, scaled, style.model)}
    return Front(by_width[width] for width in sorted(by_width))


def _without_idle_bids(fitter: Fitter, sums: Sums) -> Sums:
    """Each class keeps one bid, for its probability, and any others only if they win a point."""
    roles, bids = sums.roles, fitter.outputs(sums)
    won = np.bincount(bids.argmax(axis=0), minlength=len(roles)) > 0
    for role in set(roles.tolist()) - set(roles[won].tolist()):
        won[np.argmax(np.where(roles == role, bids.mean(axis=1), -np.inf))] = True
    rest = sums.subset(np.flatnonzero(won))
    if won.all() or not fitter.basis.reads_required(rest.slots):
        return sums
    return fitter.fit(anchored(rest)).sums
