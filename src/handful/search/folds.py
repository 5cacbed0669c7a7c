"""A whole fit: the main search, a cheap one in each inner fold, and the front that they give.

Rescoring finished models would leak the choice of columns, so each fold runs a search of its own.
"""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from random import Random
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from joblib import Parallel, delayed

from handful.arrays import Floats, Ints
from handful.engine.run import Control, Job, run
from handful.model.base import Model
from handful.model.front import Front
from handful.sampling import fold_numbers, stratified_sample
from handful.search.basis import Basis
from handful.search.candidate import Sums
from handful.search.constraints import Constraints, constraints_of
from handful.search.fitter import LENGTH, WIDTH, Fitted, Fitter, move_to_final_rows, new_fitter
from handful.search.loss import Loss
from handful.search.moves import Moves
from handful.search.pairs import PairVocabulary
from handful.search.search import Search
from handful.search.seeds import checked_sizes
from handful.search.selection import (
    Pick,
    Selector,
    by_place,
    ranked_by_training,
    undominated,
    within,
)
from handful.search.settings import MOST_IN_A_FORMULA, TUNED, ValidatedSettings
from handful.search.shortening import thinned
from handful.search.terms import ANY, LINEAR
from handful.search.vocabulary import Vocabulary

_THREADED_CELLS = 200_000  # below this, threads would only wait for Python's lock
_SEARCH_TIME = 0.75  # of a time limit. The rest is for freezing
_FEW_ROWS = 500  # under this there are five inner folds, and otherwise three
_LUCK = 5.0  # nats, which luck gains less than once in a hundred times
_ROWS_A_MENTION = 10  # with fewer, a close fit may be luck whatever it saves
_EVOLUTION = 0.4  # sums of plain terms are seeded near their best
_SCORED = 4000  # the most rows on which a fold's models are scored

T = TypeVar("T")
M = TypeVar("M", bound=Model)


class Style(NamedTuple):
    """Which terms a search may use, and how those are best searched."""

    vocabulary: Callable[[Basis, Random], Vocabulary]
    effort: float = 1.0  # scales how long evolution may run
    votes: bool = False  # if so, no evolution and the widest model: many even terms transfer best


# Those that suit any task, by the estimators' `terms`.
STYLES = {
    "any": Style(partial(Vocabulary, term_set=ANY), _EVOLUTION),
    "linear": Style(partial(Vocabulary, term_set=LINEAR), _EVOLUTION),
    "pairs": Style(PairVocabulary, votes=True),
}


class InnerFold(NamedTuple):
    training: Ints
    held_out: Ints


class Recipe(ABC, Generic[T, M]):
    """What a task hands to a fit. T is what a fold's models say of some rows, and M its model."""

    style: Style
    fold_share = TUNED.fold_share
    loss_floor = 1e-5  # below about this, a held-out loss is as good as none

    @abstractmethod
    def new_loss(self) -> Loss:
        """Each search has its own."""

    @abstractmethod
    def new_moves(self, fitter: Fitter, vocabulary: Vocabulary) -> Moves: ...

    @abstractmethod
    def scored(self, fitter: Fitter, fold: InnerFold, models: Sequence[Fitted]) -> T:
        """What these models say of the fold's rows. This may move the fitter to other rows."""

    @abstractmethod
    def judge(self, folds: Sequence[T]) -> tuple[Ints, Floats, Floats]:
        """The held-out rows, their weights, and each model's loss on each: (models, rows).

        It keeps whatever `frozen` will need of the folds.
        """

    @abstractmethod
    def frozen(self, fitter: Fitter, picks: Sequence[Pick]) -> list[M]:
        """Each fitted for the last time, rounded and frozen."""

    def constraints(self, job: Job, rows: Ints) -> Constraints:
        """For a search of these rows."""
        return constraints_of(job)


def fit(job: Job, settings: ValidatedSettings, recipe: Recipe[Any, M]) -> tuple[M, int]:
    """The recommended model, with its front, and how many generations the main search ran."""
    search, selector = _searched(job, settings, recipe)
    picks = selector.ranked(search.paths()) if selector else ranked_by_training(search.paths())
    # A fold's short search can miss a law, which is too close a fit to be luck.
    if law := search.builder.law(search.best):
        picks.append(Pick(law, selector.places(LENGTH, law.length)[1] if selector else 0))
    shortened = _shortened(search, [pick.fitted for pick in picks], job.control)
    picks = [
        Pick(fitted, pick.place, pick.fitted in search.turns)
        for fitted, pick in zip(shortened, picks, strict=True)
    ]
    picks = selector.promoted(picks, recipe.loss_floor) if selector else picks
    allowed = [pick for pick in picks if _may_recommend(job, search.fitter, pick.fitted)]
    if law or recipe.style.votes or not allowed:
        choice = picks[-1]
    elif selector:
        choice = selector.choice(allowed, recipe.loss_floor)
    else:
        choice = min(allowed, key=lambda pick: pick.fitted.cost)
    model = _frozen(job, recipe, search.fitter, picks, choice)
    for name in sorted(set(map(job.problem.encoding.name, job.required)) - set(model.columns)):
        warnings.warn(
            f"The required column {name!r} has one value in the rows that were searched, so it "
            "has no weight and the model does not read it.",
            stacklevel=5,
        )
    return model, search.generation


def _may_recommend(job: Job, fitter: Fitter, fitted: Fitted) -> bool:
    """A model of no columns is of no use, nor by default is a long formula for each class."""
    if fitter.loss.fits_noise and fitted.width > max(1, job.problem.n_rows / 2):
        return False  # so many columns would fit any numbers
    if not fitted.length or not fitter.loss.takes_turns or job.max_length or not job.is_auto:
        return fitted.length > 0
    slots, used = fitted.sums.slots, fitted.sums.used
    return all(len(fitter.basis.features_of(slots[row])) <= MOST_IN_A_FORMULA for row in used)


def _frozen(job: Job, recipe: Recipe[Any, M], fitter: Fitter, picks: list[Pick], choice: Pick) -> M:
    """The chosen model, on a front of the others that are worth keeping."""
    chosen = picks.index(choice)
    kept = undominated([pick.fitted.sizes for pick in picks], chosen)
    picks, chosen = [picks[at] for at in kept], kept.index(chosen)
    if move_to_final_rows(job, fitter, [pick.fitted for pick in picks]):
        picks = [pick._replace(fitted=fitter.fit(pick.fitted.sums, effort=2)) for pick in picks]
    models = recipe.frozen(fitter, picks)
    kept = undominated([(model.width, model.length) for model in models], chosen)  # as printed
    ranked = {at: replace(models[at], rank=at) for at in kept}
    Front(sorted(ranked.values(), key=lambda model: (model.width, model.length)))
    return ranked[chosen]


def _searched(
    job: Job, settings: ValidatedSettings, recipe: Recipe[T, Any]
) -> tuple[Search, Selector | None]:
    """The main search, and what the folds say. They say nothing if they were stopped early."""
    problem, folds = job.problem, _inner_folds(job, settings, recipe.new_loss())
    budget = settings.budget(job)
    sizes = checked_sizes(max(budget.max_columns, job.max_length or MOST_IN_A_FORMULA))
    seeds = np.random.SeedSequence(job.seed).generate_state(1 + len(folds)).tolist()
    work = [1.0] + [2 * recipe.fold_share] * len(folds)  # twice, as seeding is not budgeted
    ends = _SEARCH_TIME * np.cumsum(work) / sum(work)
    main, *parts = job.control.parts(work, ends.tolist())
    search_on = partial(_search, job, settings, recipe)

    def score(fold: InnerFold, seed: int, control: Control) -> tuple[T, list[Fitted]] | None:
        if control.should_stop():
            return None
        search = search_on(fold.training, recipe.fold_share, seed, control)
        if not search.is_seeded:
            control.cuts[control.place] = 0  # its steps came to nothing
            return None
        models = by_place(search.paths(), sizes)
        return recipe.scored(search.fitter, fold, models), models

    runs: list[partial[Any]] = [
        partial(search_on, np.arange(problem.n_rows), 1.0, seeds[0], main),
        *(partial(score, *given) for given in zip(folds, seeds[1:], parts, strict=True)),
    ]
    n_cells = problem.store.whole.size + len(problem.store.values)
    threads = job.threads if n_cells > _THREADED_CELLS else 1
    if job.control.watch.callback:  # it may stop the main search, and so shorten the others
        threads = 1
    search, *scores = Parallel(threads, backend="threading")(delayed(call)() for call in runs)
    if not scores or any(fold is None for fold in scores):
        return search, None
    said = []
    for fold, seed, (own, models) in zip(folds, seeds[1:], scores, strict=True):
        constraints = recipe.constraints(job, fold.training)
        fitter = new_fitter(problem, fold.training, recipe.new_loss(), settings, seed, constraints)
        missed = _missed(search, fitter, models, sizes)
        said.append(recipe.scored(fitter, fold, missed) if missed else own)
    rows, weights, losses = recipe.judge(said)
    groups = rows if problem.groups is None else problem.groups[rows]
    return search, Selector(sizes, losses, weights, groups)


def _missed(search: Search, fitter: Fitter, own: list[Fitted], sizes: list[int]) -> list[Fitted]:
    """By place, the main search's models up to its best, on a fold's rows, if the fold missed that.

    A fold's short search can miss a pair or a law, and must not veto it. It has missed a model
    that saves far more on the fold's training rows than its `own` models do, and than luck could.
    """

    def refitted(model: Fitted) -> Fitted:
        terms = (search.fitter.basis.terms[slot] for slot in model.sums.slots)
        return fitter.fit(model.sums._replace(slots=np.array([*map(fitter.basis.slot, terms)])), 3)

    # What it takes over has seen the held-out rows, so it takes nothing that luck could have added.
    sure = (
        model for model in search.elites[WIDTH].values() if model.cost < search.best.cost + _LUCK
    )
    empty, best = own[0], min(sure, key=lambda model: model.width)
    rival = min([empty.cost, *(model.cost for model in own if model.length <= best.length)])
    bar = _LUCK + fitter.penalties.column * best.width / 2 + TUNED.missed * (empty.cost - rival)
    has_rows = fitter.penalties.n_rows >= max(_ROWS_A_MENTION * best.length, TUNED.rows_to_join)
    if not (search.evolves and fitter.loss.is_one_score and has_rows):
        return []
    if rival - refitted(best).cost < bar:
        return []
    models = []
    for measure, (_, bold) in enumerate(search.paths()):
        path = [refitted(model) for model in bold if model.sizes[measure] <= best.sizes[measure]]
        reached = sizes[: np.searchsorted(sizes, best.sizes[measure]) + 1]
        # The fold vouches for no cautious model, and for no larger one.
        models += [path[0]] * len(sizes) + [within(path, measure, size) for size in reached]
        models += [path[0]] * (len(sizes) - len(reached))
    return models


def _shortened(search: Search, models: Sequence[Fitted], control: Control) -> list[Fitted]:
    """As they would ship. Votes are kept whole, and so is all that there is no time for."""
    done = {}
    for model in dict.fromkeys(models):
        is_kept_whole = not search.evolves or control.should_stop()
        done[model] = model if is_kept_whole else thinned(search.fitter, model)
    return [done[model] for model in models]


def move_to_score(fitter: Fitter, rows: Ints, models: Sequence[Sums]) -> tuple[Ints, Floats]:
    """Move the fitter to a sample of these rows, for these models alone. Also gives its weights."""
    basis, problem = fitter.basis, fitter.basis.problem
    part, weights = stratified_sample(problem.strata[rows], problem.weights[rows], _SCORED, 0)
    basis.keep_only(slot for sums in models for slot in sums.slots.tolist())
    basis.move_to(rows[part], weights)
    return rows[part], weights


def _inner_folds(job: Job, settings: ValidatedSettings, loss: Loss) -> list[InnerFold]:
    """A tall table holds out enough rows in one fold or two. With more classes, a row says more."""
    strata, weights, groups = job.problem.strata, job.problem.weights, job.problem.groups
    if groups is not None:  # the rows of a group may say no more than one does
        weights = np.bincount(np.unique(groups, return_inverse=True)[1], weights)
    count = needed = settings.inner_folds
    if count is None:
        count = 5 if len(strata) < _FEW_ROWS else 3
        effective_rows = weights.sum() ** 2 / (weights @ weights)
        bits = effective_rows * math.log2(max(loss.n_outputs, 2))
        needed = math.ceil(count * TUNED.held_out / bits)
    if not count:
        return []
    numbers = fold_numbers(strata, groups, count, job.seed)
    folds = [
        InnerFold(np.flatnonzero(numbers != n), np.flatnonzero(numbers == n))
        for n in np.unique(numbers)
    ]
    usable = [fold for fold in folds if len(np.unique(strata[fold.training])) > 1]
    return usable[:needed]


def _search(
    job: Job,
    settings: ValidatedSettings,
    recipe: Recipe[Any, Any],
    rows: Ints,
    share: float,
    seed: int,
    control: Control,
) -> Search:
    style, loss = recipe.style, recipe.new_loss()
    fitter = new_fitter(job.problem, rows, loss, settings, seed, recipe.constraints(job, rows))
    moves = recipe.new_moves(fitter, style.vocabulary(fitter.basis, Random(seed)))
    moves.vocabulary.screen.directions = fitter.constraints.directions
    budget = settings.budget(job, share, style.effort)
    search = Search(moves, budget, evolves=not style.votes)
    if loss.fits_noise:  # whose builds are dear. `_missed` makes up for a law that a fold lacks
        search.builder.work *= share
    search.should_stop = control.should_stop
    generations = control.watch.stopped_at or job.max_generations
    run(search, generations and max(1, round(generations * share)), control)
    return search
