"""A whole guided fit of a team: the searches, the choice of width, and the front."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from handful.arrays import Floats, Ints
from handful.engine.problem import ClassProblem
from handful.engine.run import Job
from handful.errors import require_count
from handful.formula.nodes import Formula
from handful.model.front import Front
from handful.papers.sbb.search import Member
from handful.rounding import significant
from handful.sampling import stratified_sample
from handful.search.candidate import Sums
from handful.search.fitter import Fitted, Fitter, move_to_final_rows
from handful.search.folds import STYLES, InnerFold, Recipe, Style, move_to_score, search_with_folds
from handful.search.loss import SoftmaxLoss
from handful.search.search import Paths, Search, paths_of, within
from handful.search.seeds import Grow, forward_path, significant_features, stepwise_path
from handful.search.selection import WidthSelector, chosen, front_of, recommended
from handful.search.settings import TUNED, ValidatedSettings
from handful.search.shortening import thinned, to_formulas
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


def _in_the_same_units(fitter: Fitter, sums: Sums) -> tuple[list[Formula], float]:
    return to_formulas(fitter, sums), 1.0


class TeamStyle(NamedTuple):
    """A style of search, and what follows from it for a team."""

    search: Style
    grow: Grow = forward_path
    splits_bids: bool = False  # whether a class may have several
    prices_errors: bool = False  # whether a wrong label may cost more than its log-loss
    # The formulas, and how many of their units make one of the sums'.
    rounded: Callable[[Fitter, Sums], tuple[list[Formula], float]] = _in_the_same_units
    model: type[Team] = Team


TEAM_STYLES = {
    "any": TeamStyle(STYLES["any"], stepwise_path, splits_bids=True, prices_errors=True),
    "linear": TeamStyle(STYLES["linear"], stepwise_path, prices_errors=True),
    "pairs": TeamStyle(STYLES["pairs"]),
}


def fit_guided(
    job: Job[ClassProblem],
    settings: GuidedTeamSettings,
    aim: Aim | None,
    style: TeamStyle | None = None,
) -> tuple[Team, int]:
    """The recommended team, and how many generations the main search ran.

    The style is by default the one that the job's `terms` name.
    """
    style, problem = style or TEAM_STYLES[job.terms], job.problem
    moves = partial(TeamMoves, extra_bids=settings.extra_bids if style.splits_bids else 0)
    error_price = _error_price(problem) if style.prices_errors and not aim else 0.0
    loss = partial(SoftmaxLoss, problem.n_classes, error_price)
    recipe = Recipe(style.search, loss, moves, style.grow, _scored)
    search, widths, folds = search_with_folds(job, settings, recipe)
    selector, votes = None, style.search.votes
    if folds:
        n_significant = 0 if votes else len(significant_features(search.moves, search.elites[0]))
        backed = range(search.best.width + 1, n_significant + 1)
        selector = TeamSelector(widths, [held_out for held_out, _ in folds], error_price, backed)
    teams, width = chosen(paths_of(search), selector, widest=votes)
    temperatures = [selector.temperature(team.width) if selector else 1.0 for team in teams]
    front = _finished(job, style, search.fitter, teams, temperatures)
    folds_at = partial(_folds_at, folds, selector) if selector else None
    if folds_at and aim:
        front = with_threshold(problem, front, aim, folds_at)
    return with_abstention(recommended(job, front, width), problem, folds_at), search.generation


def _error_price(problem: ClassProblem) -> float:
    """What a wrong label costs beside the log-loss, where the two disagree.

    In a sparse table, such as one of words, many rows hold none of a short rule's columns.
    Log-loss is content to leave them at even odds, though half of them then get the wrong label.
    """
    weights = problem.weights
    can_count = weights.sum() ** 2 / (weights @ weights) >= TUNED.held_out
    n_entries = problem.store.whole.size + len(problem.store.values)
    is_sparse = n_entries < _SPARSE * len(weights) * problem.n_columns
    return TUNED.error_price if problem.n_classes == 2 and can_count and is_sparse else 0.0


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


def bids_on(rows: Ints, fitter: Fitter, paths: Paths, widths: Sequence[int]) -> Bids:
    """Of each path's team at each width. This moves the fitter to a sample of those rows."""
    problem = fitter.basis.problem
    teams = [[within(path, width).sums for width in widths] for path in paths]
    rows, weights = move_to_score(fitter, rows, [sums for path in teams for sums in path])
    highest = [
        [class_bids(fitter.scores(sums), sums.outputs, fitter.loss.n_outputs) for sums in path]
        for path in teams
    ]
    groups = rows if problem.groups is None else problem.groups[rows]
    return Bids(problem.strata[rows], weights, groups, np.array(highest))


class TeamSelector(WidthSelector):
    """Teams are compared by log-loss, each at its best temperature, and by wrong labels."""

    def __init__(
        self,
        widths: Sequence[int],
        folds: Sequence[Bids],
        error_price: float = 0.0,
        backed: range = range(0),
    ) -> None:
        joined = (np.concatenate(field, axis=-1) for field in zip(*folds, strict=True))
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
        nonsmooth_penalty = error_price * is_short * (highest.argmax(axis=2) != labels)
        super().__init__(
            widths, losses, weights, groups, highest.shape[2], nonsmooth_penalty, backed
        )

    def temperature(self, width: int) -> float:
        return float(self._temperatures[self.place(max(width, 1))])


def _folds_at(folds: Sequence[list[Bids]], selector: TeamSelector, width: int) -> list[ScoredFold]:
    """What the folds' teams of this width said, on the path that is trusted there."""
    place = selector.place(width)
    return [
        ScoredFold(*(Scored(bids.labels, bids.weights, bids.highest[place]) for bids in fold))
        for fold in folds
    ]


def _finished(
    job: Job[ClassProblem],
    style: TeamStyle,
    fitter: Fitter,
    teams: Sequence[Fitted],
    temperatures: Sequence[float],
) -> Front[Team]:
    """These teams, from small to large, shortened, fitted for the last time, rounded and frozen."""
    should_stop = job.control.should_stop
    if not style.search.votes:
        teams = [team if should_stop() else thinned(fitter, team) for team in teams]
    has_more_rows, rounded, scaled = move_to_final_rows(job, fitter, teams), [], []
    for team, temperature in zip(teams, temperatures, strict=True):
        sums = team.sums
        if not should_stop():
            sums = _without_idle_bids(fitter, fitter.fit(sums, 2).sums if has_more_rows else sums)
        formulas, scale = style.rounded(fitter, sums)
        rounded.append(list(map(Member, sums.outputs.tolist(), formulas)))
        scaled.append(significant(temperature * scale, 3))
    return front_of(freeze_front(job.problem, rounded, scaled, style.model))


def _without_idle_bids(fitter: Fitter, sums: Sums) -> Sums:
    """Each class keeps one bid, for its probability, and any others only if they win a row."""
    outputs, bids = sums.outputs, fitter.scores(sums)
    won = np.bincount(bids.argmax(axis=0), minlength=len(outputs)) > 0
    for output in set(outputs.tolist()) - set(outputs[won].tolist()):
        won[np.argmax(np.where(outputs == output, bids.mean(axis=1), -np.inf))] = True
    rest = sums.subset(np.flatnonzero(won))
    if won.all() or not fitter.basis.reads_required(rest.slots):
        return sums
    return fitter.fit(anchored(rest, fitter.loss)).sums
