"""The main search, and beside it a cheap one in each inner fold."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from random import Random
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from joblib import Parallel, delayed

from handful.arrays import Floats, Ints
from handful.engine.run import Control, Job, run
from handful.formula.nodes import Formula
from handful.sampling import fold_numbers, stratified_sample
from handful.search.basis import Basis
from handful.search.candidate import Sums
from handful.search.fitter import Fitter, new_fitter
from handful.search.loss import Loss
from handful.search.moves import Moves
from handful.search.pairs import PairVocabulary
from handful.search.search import Search
from handful.search.seeds import SteadyPath, forward_path, steady_path
from handful.search.selection import checked_widths
from handful.search.settings import TUNED, ValidatedSettings
from handful.search.shortening import to_formulas
from handful.search.terms import ANY, Plain
from handful.search.vocabulary import Vocabulary
from handful.tasks.classification.model import Team
from handful.tasks.scorecard.model import Card
from handful.tasks.scorecard.search import to_card
from handful.tasks.scorecard.terms import CardVocabulary

_THREADED_CELLS = 200_000  # below this, threads would only wait for Python's lock
_SEARCH_TIME = 0.75  # of a time limit. The rest is for freezing
_FEW_ROWS = 500  # under this there are five inner folds, and otherwise three
_SCORED = 4000  # the most rows on which a fold's models are scored

T = TypeVar("T")


def _in_the_same_units(fitter: Fitter, sums: Sums) -> tuple[list[Formula], float]:
    return to_formulas(fitter, sums), 1.0


class Style(NamedTuple):
    vocabulary: Callable[[Basis, Random], Vocabulary]
    steady: SteadyPath = steady_path  # for a team
    splits_bids: bool = False  # whether a class may have several
    effort: float = 1.0  # scales how long the search may run
    votes: bool = False  # if so, no evolution and the widest model: many even terms transfer best
    sources_a_column: int = 1  # how many times one column can count against the limit
    # The formulas, and how many of their units make one of the sums'.
    rounded: Callable[[Fitter, Sums], tuple[list[Formula], float]] = _in_the_same_units
    model: type[Team] = Team


STYLES = {
    "any": Style(partial(Vocabulary, kinds=ANY), splits_bids=True),
    "linear": Style(partial(Vocabulary, kinds=(Plain,))),
    "points": Style(
        CardVocabulary, forward_path, effort=0.2, sources_a_column=10, rounded=to_card, model=Card
    ),
    "pairs": Style(PairVocabulary, forward_path, votes=True),
}


class InnerFold(NamedTuple):
    training: Ints
    held_out: Ints


class Recipe(NamedTuple, Generic[T]):
    """What differs from one outcome to another."""

    loss: Callable[[], Loss]  # each search has its own
    moves: Callable[[Fitter, Vocabulary], Moves]
    steady: SteadyPath
    scored: Callable[
        [Search, InnerFold, Sequence[int]], T
    ]  # what a fold's models say, at these widths
    fold_share: float = TUNED.fold_share


def search_with_folds(
    job: Job, settings: ValidatedSettings, task: Recipe[T]
) -> tuple[Search, list[int], list[T]]:
    """The main search, the widths that were checked, and each fold's scores.

    There are no scores without inner folds, or if the run was stopped before their end.
    """
    problem, folds = job.problem, _inner_folds(job, settings)
    n_sources = problem.n_columns * STYLES[job.terms].sources_a_column
    widths = checked_widths(settings.budget(job.max_columns).max_columns, n_sources)
    seeds = np.random.SeedSequence(job.seed).generate_state(1 + len(folds)).tolist()
    work = [1.0] + [2 * task.fold_share] * len(folds)  # twice, as seeding is not budgeted
    ends = _SEARCH_TIME * np.cumsum(work) / sum(work)
    main, *parts = job.control.parts(work, ends.tolist())
    search_on = partial(_search, job, settings, task)

    def score(fold: InnerFold, seed: int, control: Control) -> T | None:
        if control.should_stop():
            return None
        search = search_on(fold.training, task.fold_share, seed, control)
        if not search.is_seeded:
            control.cuts[control.place] = 0  # its steps came to nothing
            return None
        return task.scored(search, fold, widths)

    runs: list[partial[Any]] = [
        partial(search_on, np.arange(problem.n_rows), 1.0, seeds[0], main),
        *(partial(score, *it) for it in zip(folds, seeds[1:], parts, strict=True)),
    ]
    n_cells = problem.store.whole.size + len(problem.store.values)
    threads = job.threads if n_cells > _THREADED_CELLS else 1
    search, *scores = Parallel(threads, backend="threading")(delayed(it)() for it in runs)
    return search, widths, scores if all(it is not None for it in scores) else []


def move_to_score(fitter: Fitter, rows: Ints, models: Sequence[Sums]) -> tuple[Ints, Floats]:
    """Move the fitter to a sample of these rows, for these models alone. Also gives its weights."""
    basis, problem = fitter.basis, fitter.basis.problem
    part, weights = stratified_sample(problem.strata[rows], problem.weights[rows], _SCORED, 0)
    basis.keep_only(slot for sums in models for slot in sums.slots.tolist())
    basis.move_to(rows[part], weights)
    return rows[part], weights


def _inner_folds(job: Job, settings: ValidatedSettings) -> list[InnerFold]:
    """A tall table holds out enough rows in one fold or two."""
    labels, weights = job.problem.strata, job.problem.weights
    count = needed = settings.inner_folds
    if count is None:
        count = 5 if len(labels) < _FEW_ROWS else 3
        effective_rows = weights.sum() ** 2 / (weights @ weights)
        needed = math.ceil(count * TUNED.held_out / effective_rows)
    if not count:
        return []
    numbers = fold_numbers(labels, job.problem.groups, count, job.seed)
    folds = [
        InnerFold(np.flatnonzero(numbers != n), np.flatnonzero(numbers == n))
        for n in np.unique(numbers)
    ]
    usable = [it for it in folds if len(np.unique(labels[it.training])) > 1]
    return usable[:needed] if job.problem.groups is None else usable


def _search(
    job: Job,
    settings: ValidatedSettings,
    task: Recipe[Any],
    rows: Ints,
    share: float,
    seed: int,
    control: Control,
) -> Search:
    style, fitter = STYLES[job.terms], new_fitter(job.problem, rows, task.loss(), settings, seed)
    moves = task.moves(fitter, style.vocabulary(fitter.basis, Random(seed)))
    budget = settings.budget(job.max_columns, share * style.effort)
    search = Search(moves, budget, grow=task.steady, evolves=not style.votes)
    search.should_stop = control.should_stop
    run(search, job.max_generations and max(1, round(job.max_generations * share)), control)
    return search
