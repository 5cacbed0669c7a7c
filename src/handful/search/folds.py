"""A fit's searches: the main one, and beside it a cheap one in each inner fold."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from random import Random
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from joblib import Parallel, delayed

from handful.arrays import Floats, Ints
from handful.engine.run import Control, Job, run
from handful.sampling import fold_numbers, stratified_sample
from handful.search.basis import Basis
from handful.search.candidate import Sums
from handful.search.fitter import Fitter, new_fitter
from handful.search.loss import Loss
from handful.search.moves import Moves
from handful.search.pairs import PairVocabulary
from handful.search.search import Search
from handful.search.seeds import Grow
from handful.search.selection import checked_widths
from handful.search.settings import TUNED, ValidatedSettings
from handful.search.terms import ANY, LINEAR
from handful.search.vocabulary import Vocabulary

_THREADED_CELLS = 200_000  # below this, threads would only wait for Python's lock
_SEARCH_TIME = 0.75  # of a time limit. The rest is for freezing
_FEW_ROWS = 500  # under this there are five inner folds, and otherwise three
_SCORED = 4000  # the most rows on which a fold's models are scored

T = TypeVar("T")


class Style(NamedTuple):
    """Which terms a search may use, and how those are best searched."""

    vocabulary: Callable[[Basis, Random], Vocabulary]
    effort: float = 1.0  # scales how long the search may run
    votes: bool = False  # if so, no evolution and the widest model: many even terms transfer best
    features_a_column: int = 1  # how many times one column can count against the limit


# Those that suit any task, by the estimators' `terms`.
STYLES = {
    "any": Style(partial(Vocabulary, term_set=ANY)),
    "linear": Style(partial(Vocabulary, term_set=LINEAR)),
    "pairs": Style(PairVocabulary, votes=True),
}


class InnerFold(NamedTuple):
    training: Ints
    held_out: Ints


class Recipe(NamedTuple, Generic[T]):
    """What a task hands to its searches."""

    style: Style
    loss: Callable[[], Loss]  # each search has its own
    moves: Callable[[Fitter, Vocabulary], Moves]
    grow: Grow
    # What a fold's models say, at these widths.
    scored: Callable[[Search, InnerFold, Sequence[int]], T]
    fold_share: float = TUNED.fold_share


def search_with_folds(
    job: Job, settings: ValidatedSettings, recipe: Recipe[T]
) -> tuple[Search, list[int], list[T]]:
    """The main search, the widths that were checked, and each fold's scores.

    There are no scores without inner folds, or if the run was stopped before their end.
    """
    problem, folds = job.problem, _inner_folds(job, settings)
    n_features = problem.n_columns * recipe.style.features_a_column
    widths = checked_widths(settings.budget(job.max_columns).max_columns, n_features)
    seeds = np.random.SeedSequence(job.seed).generate_state(1 + len(folds)).tolist()
    work = [1.0] + [2 * recipe.fold_share] * len(folds)  # twice, as seeding is not budgeted
    ends = _SEARCH_TIME * np.cumsum(work) / sum(work)
    main, *parts = job.control.parts(work, ends.tolist())
    search_on = partial(_search, job, settings, recipe)

    def score(fold: InnerFold, seed: int, control: Control) -> T | None:
        if control.should_stop():
            return None
        search = search_on(fold.training, recipe.fold_share, seed, control)
        if not search.is_seeded:
            control.cuts[control.place] = 0  # its steps came to nothing
            return None
        return recipe.scored(search, fold, widths)

    runs: list[partial[Any]] = [
        partial(search_on, np.arange(problem.n_rows), 1.0, seeds[0], main),
        *(partial(score, *given) for given in zip(folds, seeds[1:], parts, strict=True)),
    ]
    n_cells = problem.store.whole.size + len(problem.store.values)
    threads = job.threads if n_cells > _THREADED_CELLS else 1
    search, *scores = Parallel(threads, backend="threading")(delayed(call)() for call in runs)
    return search, widths, scores if all(fold is not None for fold in scores) else []


def move_to_score(fitter: Fitter, rows: Ints, models: Sequence[Sums]) -> tuple[Ints, Floats]:
    """Move the fitter to a sample of these rows, for these models alone. Also gives its weights."""
    basis, problem = fitter.basis, fitter.basis.problem
    part, weights = stratified_sample(problem.strata[rows], problem.weights[rows], _SCORED, 0)
    basis.keep_only(slot for sums in models for slot in sums.slots.tolist())
    basis.move_to(rows[part], weights)
    return rows[part], weights


def _inner_folds(job: Job, settings: ValidatedSettings) -> list[InnerFold]:
    """A tall table holds out enough rows in one fold or two."""
    strata, weights = job.problem.strata, job.problem.weights
    count = needed = settings.inner_folds
    if count is None:
        count = 5 if len(strata) < _FEW_ROWS else 3
        effective_rows = weights.sum() ** 2 / (weights @ weights)
        needed = math.ceil(count * TUNED.held_out / effective_rows)
    if not count:
        return []
    numbers = fold_numbers(strata, job.problem.groups, count, job.seed)
    folds = [
        InnerFold(np.flatnonzero(numbers != n), np.flatnonzero(numbers == n))
        for n in np.unique(numbers)
    ]
    usable = [fold for fold in folds if len(np.unique(strata[fold.training])) > 1]
    return usable[:needed] if job.problem.groups is None else usable


def _search(
    job: Job,
    settings: ValidatedSettings,
    recipe: Recipe[Any],
    rows: Ints,
    share: float,
    seed: int,
    control: Control,
) -> Search:
    style, fitter = recipe.style, new_fitter(job.problem, rows, recipe.loss(), settings, seed)
    moves = recipe.moves(fitter, style.vocabulary(fitter.basis, Random(seed)))
    budget = settings.budget(job.max_columns, share * style.effort)
    search = Search(moves, budget, grow=recipe.grow, evolves=not style.votes)
    search.should_stop = control.should_stop
    run(search, job.max_generations and max(1, round(job.max_generations * share)), control)
    return search
