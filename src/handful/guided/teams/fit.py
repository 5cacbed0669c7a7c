"""A whole guided fit: the search, cheap searches in inner folds, and the choice of a team."""

from collections.abc import Sequence
from functools import partial
from random import Random
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from handful.engine.arrays import Ints
from handful.engine.folds import fold_numbers
from handful.engine.job import Job
from handful.engine.run import Control, run
from handful.engine.sampling import stratified_sample
from handful.guided.constants import TUNED
from handful.guided.fitter import Fitted
from handful.guided.losses.auction import AuctionLoss
from handful.guided.rounding import to_formulas
from handful.guided.search import Search
from handful.guided.settings import GuidedTeamSettings
from handful.guided.start import new_fitter
from handful.guided.teams.moves import TeamMoves, anchored
from handful.guided.teams.path import path_of
from handful.guided.teams.width import HeldOut, Validation, checked_widths, held_out
from handful.guided.terms import ANY
from handful.guided.vocabulary import Vocabulary
from handful.model.team import Team
from handful.sbb.freezing import Member, count_columns, freeze_front

_FINAL_ROWS = 40_000  # the most rows on which constants get their last fit


def fit_guided(job: Job, settings: GuidedTeamSettings) -> tuple[Team, int]:
    """The recommended team, and how many generations the main search ran."""
    folds = _inner_folds(job, settings)
    widths = checked_widths(
        min(settings.budget(job.max_columns).max_columns, job.problem.n_columns)
    )
    seeds = np.random.SeedSequence(job.seed).generate_state(1 + len(folds)).tolist()
    work = [1.0] + [TUNED.fold_share * 1.5] * len(folds)
    ends = 0.75 * np.cumsum(work) / sum(work)  # under a time limit, leave some for freezing
    main, *parts = job.control.parts(work, ends.tolist())
    tasks: list[partial[Any]] = [
        partial(_search, job, settings, np.arange(len(job.problem.labels)), 1.0, seeds[0], main)
    ]
    tasks += [
        partial(_fold, job, settings, fold, widths, seed, control)
        for fold, seed, control in zip(folds, seeds[1:], parts, strict=True)
    ]
    results: list[Any] = Parallel(job.threads, backend="threading")(delayed(it)() for it in tasks)
    search, *checked = results
    complete = checked and all(it is not None for it in checked)
    return _choose(
        job, search, Validation(widths, checked) if complete else None
    ), search.generation


def _inner_folds(job: Job, settings: GuidedTeamSettings) -> list[tuple[Ints, Ints]]:
    """Each fold's training and held-out rows."""
    labels = job.problem.labels
    count = (
        (5 if len(labels) < 500 else 3) if settings.inner_folds is None else settings.inner_folds
    )
    if not count:
        return []
    numbers = fold_numbers(labels, job.problem.groups, count, job.seed)
    folds = [
        (np.flatnonzero(numbers != n), np.flatnonzero(numbers == n)) for n in np.unique(numbers)
    ]
    return [(inside, outside) for inside, outside in folds if len(np.unique(labels[inside])) > 1]


def _search(
    job: Job, settings: GuidedTeamSettings, rows: Ints, share: float, seed: int, control: Control
) -> Search:
    fitter = new_fitter(job.problem, rows, AuctionLoss(job.problem.n_classes), settings, seed)
    moves = TeamMoves(fitter, Vocabulary(fitter.basis, ANY, Random(seed)), settings.extra_bids)
    search = Search(moves, settings.budget(job.max_columns, share))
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
) -> HeldOut | None:
    """None if the search was stopped before it had even its seeds."""
    if control.should_stop():
        return None
    search = _search(job, settings, fold[0], TUNED.fold_share, seed, control)
    cut_short = search.generation == 1 and control.should_stop()
    return None if cut_short else held_out(search, fold[1], widths)


def _choose(job: Job, search: Search, validation: Validation | None) -> Team:
    path, chosen = path_of(search)
    widest = path[-1].width
    if validation:
        widest = max(validation.widest(), min(chosen, TUNED.dozen))
        chosen = max(validation.narrowest(), min(chosen, TUNED.dozen, validation.widest()))
    teams = _finished(job, search, [it for it in path if it.width <= max(widest, chosen, 1)])
    widths = [count_columns(team) for team in teams]
    temperatures = [validation.temperature(width) if validation else 1.0 for width in widths]
    return freeze_front(job.problem, teams, temperatures).at_most(max(chosen, 1))


def _finished(job: Job, search: Search, path: list[Fitted]) -> list[list[Member]]:
    """Teams fitted for the last time and rounded, one for each number of columns."""
    problem, fitter, basis = job.problem, search.fitter, search.fitter.basis
    basis.keep_only(slot for team in path for slot in team.sums.slots.tolist())
    hurried = job.control.should_stop() or job.control.deadline < np.inf
    if len(basis.points.rows) < len(problem.labels) and not hurried:
        rows, weights = stratified_sample(problem.labels, problem.weights, _FINAL_ROWS, job.seed)
        basis.move_to(rows, weights * basis.points.weights.sum(dtype=float) / weights.sum())
    by_width: dict[int, list[Member]] = {}
    for team in path:
        team = team if hurried else _without_idle_bids(search, fitter.fit(team.sums, effort=2))
        members = list(map(Member, team.sums.roles.tolist(), to_formulas(fitter, team.sums)))
        by_width[count_columns(members)] = members
    return [by_width[width] for width in sorted(by_width)]


def _without_idle_bids(search: Search, team: Fitted) -> Fitted:
    """Each class keeps one bid, for its probability, and any others only if they win a point."""
    roles, bids = team.sums.roles, search.fitter.outputs(team.sums)
    won = np.bincount(bids.argmax(axis=0), minlength=len(roles)) > 0
    for action in set(roles.tolist()) - set(roles[won].tolist()):
        won[np.argmax(np.where(roles == action, bids.mean(axis=1), -np.inf))] = True
    return team if won.all() else search.fitter.fit(anchored(team.sums.rows(np.flatnonzero(won))))
