"""A whole guided fit: the search, cheap searches in inner folds, and the choice of a team."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from handful.engine.arrays import Ints
from handful.engine.folds import fold_numbers
from handful.engine.job import Job
from handful.engine.run import Control, run
from handful.engine.sampling import stratified_sample
from handful.guided.rounding import to_formulas
from handful.guided.settings import GuidedTeamSettings
from handful.guided.teams.breeding import anchored
from handful.guided.teams.search import GuidedSearch
from handful.guided.teams.validation import HeldOut, Validation, checked_widths, held_out
from handful.guided.workshop import Tuned
from handful.model.team import Team
from handful.sbb.freezing import Member, count_columns, freeze_front

_FOLD_SHARE = 0.2  # of the main search's budget
_FINAL_ROWS = 40_000  # the most rows on which constants get their last tuning
# A few rows cannot tell small teams apart, and any team of a dozen columns is easy to read.
# So up to that width, columns that earn their price on the training rows are kept, unless the
# inner folds show that they do harm.
_DOZEN = 12


def fit_guided(job: Job, settings: GuidedTeamSettings) -> tuple[Team, int]:
    """The recommended team, and how many generations the main search ran."""
    folds = _inner_folds(job, settings)
    widths = checked_widths(
        min(settings.budget(job.max_columns).max_columns, job.problem.n_columns)
    )
    seeds = np.random.SeedSequence(job.seed).generate_state(1 + len(folds)).tolist()
    work = [1.0] + [_FOLD_SHARE * 1.5] * len(folds)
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
) -> GuidedSearch:
    budget = settings.budget(job.max_columns, share)
    search = GuidedSearch(job.problem, rows, settings, budget, seed)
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
    search = _search(job, settings, fold[0], _FOLD_SHARE, seed, control)
    cut_short = search.generation == 1 and control.should_stop()
    return None if cut_short else held_out(search, fold[1], widths)


def _choose(job: Job, search: GuidedSearch, validation: Validation | None) -> Team:
    ladder, chosen = search.ladder()
    widest = len(ladder[-1].sources)
    if validation:
        widest = max(validation.widest(), min(chosen, _DOZEN))
        chosen = max(validation.narrowest(), min(chosen, _DOZEN, validation.widest()))
    teams = _finished(
        job, search, [it for it in ladder if len(it.sources) <= max(widest, chosen, 1)]
    )
    widths = [count_columns(team) for team in teams]
    temperatures = [validation.temperature(width) if validation else 1.0 for width in widths]
    return freeze_front(job.problem, teams, temperatures).at_most(max(chosen, 1))


def _finished(job: Job, search: GuidedSearch, ladder: list[Tuned]) -> list[list[Member]]:
    """Teams tuned for the last time and rounded, one for each number of columns."""
    problem, workshop, basis = job.problem, search.workshop, search.workshop.basis
    basis.keep_only(slot for team in ladder for slot in team.sums.slots.tolist())
    hurried = job.control.should_stop() or job.control.deadline < np.inf
    if len(basis.rows) < len(problem.labels) and not hurried:
        rows, weights = stratified_sample(problem.labels, problem.weights, _FINAL_ROWS, job.seed)
        basis.move_to(rows, weights * basis.weights.sum(dtype=float) / weights.sum())
    by_width: dict[int, list[Member]] = {}
    for team in ladder:
        team = team if hurried else _without_idle_bids(search, workshop.tune(team.sums, effort=2))
        members = list(map(Member, team.sums.actions.tolist(), to_formulas(workshop, team)))
        by_width[count_columns(members)] = members
    return [by_width[width] for width in sorted(by_width)]


def _without_idle_bids(search: GuidedSearch, team: Tuned) -> Tuned:
    """Each class keeps one bid, for its probability, and any others only if they win a point."""
    actions, bids = team.sums.actions, search.workshop.outputs(team.sums)
    won = np.bincount(bids.argmax(axis=0), minlength=len(actions)) > 0
    for action in set(actions.tolist()) - set(actions[won].tolist()):
        won[np.argmax(np.where(actions == action, bids.mean(axis=1), -np.inf))] = True
    return (
        team if won.all() else search.workshop.tune(anchored(team.sums.rows(np.flatnonzero(won))))
    )
