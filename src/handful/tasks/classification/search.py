"""A whole guided fit of a team: its styles, and how its inner folds are judged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from hashlib import sha1
from typing import NamedTuple

import numpy as np

from handful.arrays import Floats, Ints
from handful.engine.problem import ClassProblem
from handful.engine.run import Job
from handful.errors import require_count
from handful.formula.nodes import Formula
from handful.papers.sbb.search import Member
from handful.rounding import significant
from handful.search.candidate import Sums
from handful.search.constraints import Constraints, constraints_of, sign_of_sum
from handful.search.fitter import Fitted, Fitter
from handful.search.folds import STYLES, InnerFold, Recipe, Style, fit, move_to_score
from handful.search.loss import SoftmaxLoss
from handful.search.selection import Pick
from handful.search.settings import TUNED, ValidatedSettings
from handful.search.shortening import to_formulas
from handful.search.vocabulary import Vocabulary
from handful.tasks.classification.freezing import freeze_front, temperature_of
from handful.tasks.classification.markers import MARKERS, marker_directions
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
        How many folds choose the model. None is 5, or 3 from 500 rows up, and a table of many rows
        or classes, without groups, then runs only some. With 0, the training rows alone choose.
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


class TeamStyle(NamedTuple):
    """A style of search, and what follows from it for a team."""

    search: Style
    splits_bids: bool = False  # whether a class may have several
    # Formulas in units of their own, and how many of those make one of the sums'. Or None for
    # weights that are log odds.
    in_own_units: Callable[[Fitter, Sums], tuple[list[Formula], float]] | None = None
    model: type[Team] = Team


TEAM_STYLES = {
    "any": TeamStyle(STYLES["any"], splits_bids=True),
    "linear": TeamStyle(STYLES["linear"]),
    "markers": TeamStyle(MARKERS),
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
    return fit(job, settings, TeamRecipe(job, settings, aim, style or TEAM_STYLES[job.terms]))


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

    rows: Ints
    weights: Floats  # (rows,)
    highest: Floats  # (teams, classes, rows) each class's highest bid


class TeamRecipe(Recipe[list[Bids], Team]):
    """Teams are compared by log-loss, each at its best temperature, and by wrong labels."""

    loss_floor = 0.5

    def __init__(
        self,
        job: Job[ClassProblem],
        settings: GuidedTeamSettings,
        aim: Aim | None,
        style: TeamStyle,
    ) -> None:
        self._job, self._aim, self._style = job, aim, style
        self.style = style.search
        self._extra_bids = settings.extra_bids if style.splits_bids else 0
        self._folds: Sequence[list[Bids]] = ()

    def new_loss(self) -> SoftmaxLoss:
        problem = self._job.problem
        is_plain = not (self.style.votes or self._style.in_own_units or self._aim)
        return SoftmaxLoss(problem.n_classes, _error_price(problem) if is_plain else 0.0)

    def new_moves(self, fitter: Fitter, vocabulary: Vocabulary) -> TeamMoves:
        return TeamMoves(fitter, vocabulary, self._extra_bids)

    def constraints(self, job: Job[ClassProblem], rows: Ints) -> Constraints:
        problem, constraints = job.problem, constraints_of(job)
        directions = constraints.directions
        if job.terms == "markers":
            markers = marker_directions(problem, rows)
            directions = markers if directions is None else sign_of_sum(markers, directions)
        if directions is not None and problem.positive is not None:
            # The score is the positive class's highest bid, less the other's.
            directions = np.vstack([-directions, directions]) * (1 if problem.positive else -1)
        return replace(constraints, directions=directions)

    def scored(self, fitter: Fitter, fold: InnerFold, models: Sequence[Fitted]) -> list[Bids]:
        """Bids on the fold's held-out rows, and on its training rows."""
        found = []
        for part in (fold.held_out, fold.training):
            rows, weights = move_to_score(fitter, part, [model.sums for model in models])
            highest = {model: _highest(fitter, model.sums) for model in set(models)}
            found.append(Bids(rows, weights, np.array([highest[model] for model in models], "f4")))
        return found

    def judge(self, folds: Sequence[list[Bids]]) -> tuple[Ints, Floats, Floats]:
        held_out = zip(*(bids for bids, _ in folds), strict=True)
        rows, weights, highest = (np.concatenate(part, axis=-1) for part in held_out)
        labels = self._job.problem.labels[rows]
        # A class of a row or two is all but missing from its fold's training rows: discount it.
        weights = weights * (1 - 1 / (np.bincount(labels)[labels] + 0.1)) ** 2
        self._folds = folds
        self._temperatures: list[float] = []
        losses = []
        known: dict[bytes, tuple[float, Floats]] = {}  # many places hold the same teams
        for bids in highest:
            if (key := sha1(bids).digest()) not in known:
                temperature = temperature_of(bids, labels, weights, 1.0)
                chances = softmax(bids, temperature)[np.arange(len(rows)), labels]
                # Log-loss is content to leave rows at even odds, but users count wrong labels.
                wrong = np.log(len(bids)) * (bids.argmax(axis=0) != labels)
                known[key] = temperature, wrong - np.log(chances + _DOUBT)
            self._temperatures.append(known[key][0])
            losses.append(known[key][1])
        return rows, weights, np.array(losses)

    def frozen(self, fitter: Fitter, picks: Sequence[Pick]) -> list[Team]:
        problem, sample, teams, temperatures = self._job.problem, fitter.basis.sample, [], []
        for model, place, _ in picks:
            sums = model.sums
            if not self._job.control.should_stop():
                sums = _without_idle_bids(fitter, sums)
            temperature = self._temperatures[place] if self._folds and model.width else 1.0
            if self._style.in_own_units:
                formulas, scale = self._style.in_own_units(fitter, sums)
                temperatures.append(significant(temperature * scale, 3))
            else:
                # It may be no surer than its own rows allow, whatever the folds' models were.
                own = temperature_of(
                    _highest(fitter, sums), sample.strata, sample.weights, temperature
                )
                odds = sums._replace(weights=sums.weights / max(temperature, own))
                formulas = to_formulas(fitter, odds)
            teams.append(list(map(Member, sums.outputs.tolist(), formulas)))
        front = freeze_front(problem, teams, temperatures or None, self._style.model)
        folds = [self._folds_at(pick.place) for pick in picks] if self._folds else None
        if folds and self._aim:
            front = with_threshold(problem, front, self._aim, folds)
        return list(with_abstention(front, problem, folds))

    def _folds_at(self, place: int) -> list[ScoredFold]:
        """What the folds' teams said."""
        labels = self._job.problem.labels
        return [
            ScoredFold(
                *(Scored(labels[bids.rows], bids.weights, bids.highest[place]) for bids in fold)
            )
            for fold in self._folds
        ]


def _highest(fitter: Fitter, sums: Sums) -> Floats:
    return class_bids(fitter.scores(sums), sums.outputs, fitter.loss.n_outputs)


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
