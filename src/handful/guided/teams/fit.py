"""A whole guided fit: the search, cheap searches in inner folds, and the choice of a team."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from random import Random
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from handful.engine.arrays import Ints
from handful.engine.folds import fold_numbers
from handful.engine.job import Job
from handful.engine.run import Control, run
from handful.guided.constants import TUNED
from handful.guided.fitter import Fitted
from handful.guided.losses.auction import AuctionLoss
from handful.guided.paths import EVOLVED, Paths, paths_of, within
from handful.guided.search import Search
from handful.guided.settings import GuidedTeamSettings
from handful.guided.start import new_fitter
from handful.guided.teams.finishing import finish
from handful.guided.teams.moves import TeamMoves
from handful.guided.teams.styles import STYLES
from handful.guided.teams.width import Bids, Validation, bids_on, checked_widths
from handful.model.team import Team
from handful.sbb.abstaining import with_abstention
from handful.sbb.threshold import Fold, Scored, with_threshold

_THREADED_CELLS = 200_000  # below this, threads would only wait for Python's lock
_SEARCH_TIME = 0.75  # of a time limit. The rest is for freezing
_FEW_ROWS = 500  # under this there are five inner folds, and otherwise three


def fit_guided(job: Job, settings: GuidedTeamSettings) -> tuple[Team, int]:
    """The recommended team, and how many generations the main search ran."""
    search, validation, folds = _search_and_validate(job, settings)
    paths = paths_of(search)
    teams, width = paths[EVOLVED], min(paths[EVOLVED], key=lambda it: it.cost).width
    if validation:
        teams, width = _trusted(paths, validation), validation.best_width(proven=width)
    if STYLES[job.terms].votes:  # more hold up better elsewhere, though they add nothing here
        width = teams[-1].width
    temperatures = [validation.temperature(it.width) if validation else 1.0 for it in teams]
    front = finish(job, search.fitter, teams, temperatures)
    folds_at = partial(_folds_at, folds, validation) if validation else None
    if folds_at and job.aim:
        front = with_threshold(job.problem, front, job.aim, folds_at)
    # A model of no columns would be of no use, even where none could be shown to help.
    team = front.at_most(width if job.required else max(width, 1))
    _warn_of_unread(job, team)
    return with_abstention(team, job.problem, folds_at), search.generation


def _warn_of_unread(job: Job, team: Team) -> None:
    for name in sorted(set(map(job.problem.encoding.name, job.required)) - set(team.columns)):
        warnings.warn(
            f"The required column {name!r} has one value in the rows that were searched, so it "
            "has no weight and the model does not read it.",
            stacklevel=5,
        )


def _folds_at(folds: Sequence[list[Bids]], validation: Validation, width: int) -> list[Fold]:
    """What the folds' teams of this width said, on the path that is trusted there."""
    place = validation.place(width)
    return [
        Fold(*(Scored(it.labels, it.weights, it.highest[place]) for it in fold)) for fold in folds
    ]


def _trusted(paths: Paths, validation: Validation) -> list[Fitted]:
    """At each width, the team of the path that did better on held-out rows."""
    teams = [paths[EVOLVED][0]]
    for width in sorted({it.width for path in paths for it in path}):
        team = within(paths[validation.place(width)[0]], width)
        if team.width > teams[-1].width and not validation.harms(width):
            teams.append(team)
    return teams


def _search_and_validate(
    job: Job, settings: GuidedTeamSettings
) -> tuple[Search, Validation | None, list[list[Bids]]]:
    """There is no validation without inner folds, or if the run was stopped before their end."""
    problem, folds = job.problem, _inner_folds(job, settings)
    n_sources = problem.n_columns * STYLES[job.terms].sources_a_column
    widths = checked_widths(settings.budget(job.max_columns).max_columns, n_sources)
    seeds = np.random.SeedSequence(job.seed).generate_state(1 + len(folds)).tolist()
    work = [1.0] + [2 * TUNED.fold_share] * len(folds)  # twice, as seeding is not budgeted
    ends = _SEARCH_TIME * np.cumsum(work) / sum(work)
    main, *parts = job.control.parts(work, ends.tolist())
    tasks: list[partial[Any]] = [
        partial(_search, job, settings, np.arange(len(problem.labels)), 1.0, seeds[0], main)
    ]
    tasks += [
        partial(_fold, job, settings, fold, widths, seed, control)
        for fold, seed, control in zip(folds, seeds[1:], parts, strict=True)
    ]
    n_cells = problem.store.whole.size + len(problem.store.values)
    threads = job.threads if n_cells > _THREADED_CELLS else 1
    search, *checked = Parallel(threads, backend="threading")(delayed(it)() for it in tasks)
    is_complete = checked and all(it is not None for it in checked)
    return search, Validation(widths, [it[0] for it in checked]) if is_complete else None, checked


def _inner_folds(job: Job, settings: GuidedTeamSettings) -> list[tuple[Ints, Ints]]:
    """Each fold's training and held-out rows. A tall table holds out enough in one or two."""
    labels, weights = job.problem.labels, job.problem.weights
    count = needed = settings.inner_folds
    if count is None:
        count = 5 if len(labels) < _FEW_ROWS else 3
        effective_rows = weights.sum() ** 2 / (weights @ weights)
        needed = math.ceil(count * TUNED.held_out / effective_rows)
    if not count:
        return []
    numbers = fold_numbers(labels, job.problem.groups, count, job.seed)
    folds = [
        (np.flatnonzero(numbers != n), np.flatnonzero(numbers == n)) for n in np.unique(numbers)
    ]
    usable = [(inside, outside) for inside, outside in folds if len(np.unique(labels[inside])) > 1]
    return usable[:needed] if job.problem.groups is None else usable


def _search(
    job: Job, settings: GuidedTeamSettings, rows: Ints, share: float, seed: int, control: Control
) -> Search:
    style, loss = STYLES[job.terms], AuctionLoss(job.problem.n_classes)
    fitter = new_fitter(job.problem, rows, loss, settings, seed)
    vocabulary = style.vocabulary(fitter.basis, Random(seed))
    moves = TeamMoves(fitter, vocabulary, settings.extra_bids if style.splits_bids else 0)
    budget = settings.budget(job.max_columns, share * style.effort)
    search = Search(moves, replace(budget, evolves=not style.votes))
    search.should_stop = control.should_stop
    run(search, job.max_generations and max(1, round(job.max_generations * share)), control)
    return search


def _fold(
    job: Job,
    settings: GuidedTeamSettings,
    fold: tuple[Ints, Ints],
    widths: Sequence[int],
    seed: int,
    control: Control,
) -> list[Bids] | None:
    """Bids on its held-out rows and on its training rows.

    None if the search was stopped before it had even its seeds.
    """
    if control.should_stop():
        return None
    search = _search(job, settings, fold[0], TUNED.fold_share, seed, control)
    if not search.is_seeded:
        return None
    paths, (training, held_out) = paths_of(search), fold
    return [bids_on(rows, search.fitter, paths, widths) for rows in (held_out, training)]
