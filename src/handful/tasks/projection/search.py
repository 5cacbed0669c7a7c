"""A whole fit of a picture: either search, and then the judges, who score the frozen front.

The guided search works on a smooth loss, and starts from the view of a classifier.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle
from random import Random
from typing import Any, NamedTuple

import numpy as np

from handful.engine.problem import ClassProblem
from handful.engine.run import Job, run
from handful.formula.nodes import Formula
from handful.formula.operators import LIMIT
from handful.model.front import Front
from handful.papers.judges.panel import Fitness
from handful.papers.mog3p.jury import Jury, Verdict
from handful.papers.mog3p.search import GENERATIONS, ClassicSearch, non_dominated
from handful.papers.mog3p.settings import ClassicProjectionSettings, OwnFitness, ProjectionSettings
from handful.rounding import significant
from handful.search.candidate import Sums
from handful.search.constraints import constraints_of
from handful.search.fitter import WIDTH, Fitted, Fitter, new_fitter
from handful.search.loss import SoftmaxLoss
from handful.search.moves import Move, Moves
from handful.search.search import Search
from handful.search.seeds import Stop, cautious_path, significant_features, simplest
from handful.search.settings import MOST_IN_A_FORMULA, TUNED, GuidedSettings
from handful.search.shortening import thinned, to_formulas
from handful.search.terms import SMOOTH, Family
from handful.search.vocabulary import Vocabulary
from handful.tasks.projection.loss import PictureLoss
from handful.tasks.projection.model import Projection


@dataclass(frozen=True, kw_only=True)
class GuidedProjectionSettings(ProjectionSettings, GuidedSettings):
    """The finer settings of `FormulaProjector`'s default search.

    Parameters
    ----------
    effort, shrinkage, parsimony, points, brood
        As in `GuidedTeamSettings`.
    judges : list of str and of scikit-learn classifiers
        The classifiers that score the best picture of each width. The default three read it as
        an eye does: by each class's cloud, by straight lines, and by the nearest point.
    fitness : "mean", "minimum", "maximum" or function
        How their scores become one. A function is given a dict of them, and returns 0 to 1.
    index : str or function
        The index of separation: "wilks", "trace", "davies_bouldin", "c_index", "dunn" or
        "inconsistency". Or a function of standardised points and class codes, to minimise.
    folds : int
        The folds in which the judges are tested.
    max_rows : int or None
        A taller table is judged on a sample. None uses every row.

    Examples
    --------
    >>> FormulaProjector(settings=GuidedProjectionSettings(judges=["logistic", "cart"]))
    """

    judges: Sequence[Any] = ("naive_bayes", "logistic", "nearest_neighbour")
    fitness: Fitness | OwnFitness = "mean"
    folds: int = 5
    max_rows: int | None = 1_000
    parsimony: float = 0.5

    def __post_init__(self) -> None:
        ProjectionSettings.__post_init__(self)
        GuidedSettings.__post_init__(self)


def fit_classic(
    job: Job[ClassProblem], settings: ClassicProjectionSettings, n_axes: int
) -> tuple[Projection, int, list[Projection]]:
    """The best projection, how many generations ran, and the archive if it is to be kept."""
    max_columns = job.max_columns or job.problem.n_columns
    (control,) = job.control.parts([1], [0.75])  # under a time limit, leave some for freezing
    jury = Jury(job.problem, settings, job.seed, control, job.threads)
    search = ClassicSearch(jury, settings, n_axes, max_columns, job.seed)
    run(search, job.max_generations or GENERATIONS, control)
    pictures = (job.problem.folded(axes, jury.rows) for axes in search.survivors())
    best = freeze_front(jury, pictures).at_most(max_columns)
    kept = search.archive.best_first() if settings.keep_population else []
    archive = (job.problem.folded(search.formulas(member.genome), jury.rows) for member in kept)
    return best, search.generation, [freeze_front(jury, [axes])[0] for axes in archive]


def fit_guided(
    job: Job[ClassProblem], settings: GuidedProjectionSettings, n_axes: int
) -> tuple[Projection, int]:
    """The recommended projection, and how many generations ran."""
    jury = Jury(job.problem, settings, job.seed, job.control, job.threads)
    searching, _ = job.control.parts([3, 1], [0.6, 1.0])  # the rest is for the judges
    search, favoured = _new_search(job, settings, n_axes)
    search.should_stop = searching.should_stop
    run(search, job.max_generations, searching)
    finalists = _finalists(search, favoured)
    pictures = [_finished(job, search.fitter, fitted.sums) for fitted in finalists]
    if not job.control.should_stop():
        pictures += _shorter(search.fitter, finalists[0])
    front = freeze_front(jury, pictures, every_width=True)
    return _recommended(front, finalists[0].width), search.generation


def _new_search(
    job: Job[ClassProblem], settings: GuidedProjectionSettings, n_axes: int
) -> tuple[Search, frozenset[int]]:
    """A search that starts from a classifier's view, and the columns that are significant alone."""
    problem, budget = job.problem, settings.budget(job)
    rows = np.arange(len(problem.labels))
    team_fitter = new_fitter(problem, rows, SoftmaxLoss(problem.n_classes), settings, job.seed)
    teams = Moves(team_fitter, Vocabulary(team_fitter.basis, Random(job.seed), SMOOTH))
    loss, row = PictureLoss(n_axes, problem.n_classes), team_fitter.penalties.row
    fitter = team_fitter.but(loss, row=row * _wideness(problem))
    fitter.constraints = constraints_of(job)
    moves, bare = PictureMoves(fitter, teams.vocabulary), simplest(team_fitter, teams.vocabulary)
    start = fitter.fit(first_axes(teams, bare, n_axes, budget.max_columns), effort=3)
    moves.proposer.pool = teams.proposer.pool
    # An axis left empty has no gradient to follow, so the narrowest sums come from wider ones.
    wider = replace(budget, max_columns=budget.max_columns + 1)
    search = Search(moves, wider, start, partial(_views, teams, bare))
    return search, significant_features(teams, bare)


def _wideness(problem: ClassProblem) -> float:
    """Scales the shrinkage, which a wide table needs.

    A narrow table's picture often lies in small differences between like columns, which shrinkage
    would hide from the search.
    """
    return min(problem.n_columns / len(problem.labels), TUNED.picture_ridge_most)


def first_axes(teams: Moves, team: Fitted, n_axes: int, max_columns: int) -> Sums:
    """Each axis starts as one column that joins this bare team: an empty axis has no gradient."""
    fitter, vocabulary, terms = teams.fitter, teams.vocabulary, []
    teams.proposer.refresh(team)
    for _ in range(min(n_axes, max_columns)):
        if offers := teams.proposer.wider(team):
            team = teams.accept(team, offers[0])
            terms.append(fitter.basis.terms[offers[0].slot])
    # With fewer columns than axes, other terms of the same ones must do.
    column = terms[0].column if terms else 0
    terms += [vocabulary.product(column, column), vocabulary.any(Family.THRESHOLD, column)]
    sums = Sums.constants(n_axes)
    for axis, term in zip(np.eye(n_axes, dtype=bool), cycle(terms)):
        sums = sums.with_term(fitter.basis.slot(term), axis)
    sums.weights[:, 1:] = sums.used[:, 1:]
    return sums


def _views(
    teams: Moves, bare: Fitted, moves: Moves, start: Fitted, limit: int, should_stop: Stop
) -> dict[int, Fitted]:
    """A picture's cautious path: the main axes of the classifiers on theirs."""
    n_axes = len(start.sums.outputs)
    return {
        width: moves.fitter.pruned(main_axes(team.sums, n_axes), effort=3)
        for width, team in cautious_path(teams, bare, limit - 1, should_stop).items()
        if width >= n_axes and not should_stop()
    }


def main_axes(team: Sums, n_axes: int) -> Sums:
    """The directions in which a team's bids differ most, as axes over all its terms."""
    bids = team.weights[:, 1:] - team.weights[:, 1:].mean(axis=0)
    weights = np.pad(np.linalg.svd(bids)[2][:n_axes], ((0, 0), (1, 0)))
    return Sums(team.slots, weights, np.ones(weights.shape, bool), np.arange(n_axes))


class PictureMoves(Moves):
    def repertoire(self) -> list[Move]:
        return [*super().repertoire(), self.rearrange, self.move_term]

    def rearrange(self, parent: Fitted) -> Iterator[Fitted]:
        """Shake every term onto every axis, so that classes can pass each other; then prune."""
        sums, size = parent.sums, self.generator.choice((0.1, 0.5, 2.0))
        shake = np.array([self.generator.gauss(0, size) for _ in range(sums.weights.size)])
        weights = sums.weights + shake.reshape(sums.weights.shape)
        yield self.fitter.pruned(sums._replace(weights=weights, used=np.ones_like(sums.used)), 4)

    def move_term(self, parent: Fitted) -> Iterator[Fitted]:
        """Hand a term over from one axis to another."""
        sums = parent.sums
        if len(sums.slots) > 1:
            place = self.generator.randrange(1, len(sums.slots))
            used, weights = sums.used.copy(), sums.weights.copy()
            shift = self.generator.randrange(1, max(2, len(sums.outputs)))
            used[:, place] = np.roll(used[:, place], shift)
            weights[:, place] = 0.1 * used[:, place]
            yield self.fitter.pruned(sums._replace(weights=weights, used=used), 2)


def _finalists(search: Search, favoured: frozenset[int]) -> list[Fitted]:
    """A picture of each width that has a term on every axis, the best first."""
    penalties, best = search.fitter.penalties, dict(search.cautious)
    for width, elite in search.elites[WIDTH].items():
        cautious = best.get(width, elite)
        # Evolution can pick a column by luck, so each of its own must earn its price again.
        luck = penalties.column * len(elite.features - cautious.features)
        if width < search.budget.max_columns and elite.cost + luck <= cautious.cost:
            best[width] = elite
    whole = [fitted for fitted in best.values() if fitted.sums.used[:, 1:].any(axis=1).all()]
    # On a few rows, a significant column steadies the picture even when the loss is already small.
    favour = penalties.column + TUNED.favour * penalties.nat

    def cost(fitted: Fitted) -> float:
        return fitted.cost - favour * len(fitted.features & favoured)

    return sorted(whole or best.values(), key=cost)


def _finished(job: Job[ClassProblem], fitter: Fitter, sums: Sums) -> tuple[Formula, ...]:
    """A column that one axis has paid for may steady the others, at no price in columns."""
    if not job.control.should_stop():
        ridge_multiplier = max(1.0, TUNED.picture_ridge_last / _wideness(job.problem))
        fitter = fitter.but(ridge_multiplier=ridge_multiplier)
        dense = fitter.fit(sums._replace(used=np.ones_like(sums.used)), 6)
        sums = thinned(fitter, fitter.fit(dense.sums)).sums  # the second fit renews the saliency
    return tuple(to_formulas(fitter, sums))


def _shorter(fitter: Fitter, best: Fitted) -> Iterator[tuple[Formula, ...]]:
    """The best picture at each short length, by dropping its weakest terms."""
    fitter = fitter.but()
    for length in reversed(range(1, min(best.length, MOST_IN_A_FORMULA))):
        fitter.constraints = replace(fitter.constraints, max_length=length)
        best = fitter.fit(best.sums, effort=3)
        yield tuple(to_formulas(fitter, best.sums))


def _recommended(front: Front[Projection], width: int) -> Projection:
    """The widest of the good ones, since few columns of few values pile their points on lines."""
    worthy = [model for model in front if len(model.columns) <= width] or [front[0]]
    best = max(model.score for model in worthy)
    return [model for model in worthy if model.score >= best - TUNED.close][-1]


class _Judged(NamedTuple):
    axes: tuple[Formula, ...]
    verdict: Verdict
    objectives: tuple[float, ...]

    @classmethod
    def of(cls, jury: Jury, axes: tuple[Formula, ...], verdict: Verdict) -> "_Judged":
        # Rounded, since a picture and its mirror image differ in the last digits.
        rounded = verdict._replace(separation=significant(verdict.separation, 10))
        return cls(axes, verdict, jury.to_minimise(rounded, sum(axis.size for axis in axes)))

    @property
    def n_columns(self) -> int:
        return len({leaf.name for axis in self.axes for leaf in axis.leaves})


def freeze_front(
    jury: Jury, candidates: Iterable[tuple[Formula, ...]], every_width: bool = False
) -> Front[Projection]:
    """The candidates that none dominates once frozen, from small to large.

    Give the most promising first: a stopped run may not reach the last. With `every_width`, no
    candidate loses its place to one that reads more columns.
    """
    problem, finalists = jury.problem, list(candidates)
    verdicts = jury.verdicts(
        finalists, lambda axes: problem.evaluate(axes, jury.rows).T, in_full=True
    )
    judged = [_Judged.of(jury, *pair) for pair in zip(finalists, verdicts, strict=False)]
    useful = [picture for picture in judged if picture.verdict.classifiability > 0]
    front = _front(useful or judged[:1], every_width)
    schema = problem.schema(axis for picture in front for axis in picture.axes)
    # Without ranks, the most classifiable picture is the best.
    firsts = [] if jury.objectives[0] == "classifiability" else [p.objectives[0] for p in front]
    return Front(
        Projection(
            schema=schema,
            classes=problem.classes,
            axes=picture.axes,
            score=picture.verdict.classifiability,
            separation=min(picture.verdict.separation, LIMIT),  # JSON has no infinity
            judges=dict(picture.verdict.judges),
            rank=sum(first > picture.objectives[0] for first in firsts),
        )
        for picture in front
    )


def _front(judged: list[_Judged], every_width: bool) -> list[_Judged]:
    """Of those with equal objectives, the one with fewest columns stays."""
    distinct: dict[tuple[float, ...], _Judged] = {}
    for picture in sorted(
        judged, key=lambda picture: (picture.n_columns, picture.objectives[::-1])
    ):
        distinct.setdefault(picture.objectives, picture)
    ordered = list(distinct.values())
    objectives = np.array([(*picture.objectives, picture.n_columns) for picture in ordered])
    if not every_width:
        objectives[:, -1] = 0
    return [ordered[at] for at in non_dominated(objectives)]
