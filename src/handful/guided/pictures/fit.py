"""A whole fit of a picture: the search on a smooth loss, then the judges on its finalists."""

from dataclasses import replace
from random import Random

import numpy as np

from handful.engine.job import Job
from handful.engine.run import run
from handful.guided.constants import TUNED
from handful.guided.fitter import Fitted, Fitter
from handful.guided.losses.auction import AuctionLoss
from handful.guided.losses.picture import PictureLoss
from handful.guided.moves import Moves
from handful.guided.pictures.moves import PictureMoves, first_axes
from handful.guided.rounding import to_formulas
from handful.guided.search import Search
from handful.guided.settings import GuidedProjectionSettings
from handful.guided.start import new_fitter
from handful.guided.terms import SMOOTH
from handful.guided.vocabulary import Vocabulary
from handful.model.front import Front
from handful.model.projection import Projection
from handful.mog3p.freezing import freeze_front
from handful.mog3p.jury import Jury


def fit_guided(job: Job, settings: GuidedProjectionSettings, n_axes: int) -> tuple[Projection, int]:
    """The recommended projection, and how many generations ran."""
    jury = Jury(job.problem, settings, job.seed, job.control, job.threads)
    searching, _ = job.control.parts([3, 1], [0.6, 1.0])  # the rest is for the judges
    search = new_search(job, settings, n_axes)
    search.should_stop = searching.should_stop
    run(search, job.max_generations, searching)
    fitter, finalists = search.fitter, _finalists(search)
    pictures = [tuple(to_formulas(fitter, fitter.fit(it.sums, 4).sums)) for it in finalists]
    front = freeze_front(jury, pictures, every_width=True)
    return _recommended(front, finalists[0].width), search.generation


def new_search(job: Job, settings: GuidedProjectionSettings, n_axes: int) -> Search:
    """A team's view of the columns prices them, fills the pool and gives the first axes."""
    problem, budget = job.problem, settings.budget(job.max_columns)
    rows = np.arange(len(problem.labels))
    wideness = problem.n_columns / len(rows)
    shrinkage = settings.shrinkage * min(wideness, TUNED.picture_ridge_most)
    settings = replace(settings, shrinkage=shrinkage)
    team_fitter = new_fitter(problem, rows, AuctionLoss(problem.n_classes), settings, job.seed)
    teams = Moves(team_fitter, Vocabulary(team_fitter.basis, Random(job.seed), SMOOTH))
    axes = first_axes(teams, n_axes, budget.max_columns)
    fitter = Fitter(teams.basis, PictureLoss(n_axes, problem.n_classes), team_fitter.penalties)
    moves = PictureMoves(fitter, teams.vocabulary)
    moves.proposer.pool = teams.proposer.pool
    # An axis left empty has no gradient to follow, so the narrowest sums come from wider ones.
    budget = replace(budget, max_columns=budget.max_columns + 1, steady=False)
    return Search(moves, budget, fitter.fit(axes, effort=3))


def _finalists(search: Search) -> list[Fitted]:
    """The elites within the user's limit that have a term on every axis, the least costly first."""
    fitting = [it for it in search.elites.values() if it.width < search.budget.max_columns]
    whole = [it for it in fitting if it.sums.used[:, 1:].any(axis=1).all()]
    return sorted(whole or fitting, key=lambda it: it.cost)


def _recommended(front: Front[Projection], width: int) -> Projection:
    """The widest of the good ones, since few columns of few values pile their points on lines."""
    worthy = [it for it in front if len(it.columns) <= width] or [front[0]]
    best = max(it.score for it in worthy)
    return [it for it in worthy if it.score >= best - TUNED.close][-1]
