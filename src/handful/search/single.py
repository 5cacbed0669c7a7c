"""A whole fit of one formula: the searches, the ridge, the choice of width, and the front.

A task brings only a loss, and a function that freezes a formula into its model.
"""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from handful.arrays import Floats, Ints
from handful.engine.problem import Problem
from handful.engine.run import Job
from handful.formula.nodes import Formula
from handful.model.base import Model
from handful.schema.schema import Schema
from handful.search.basis import Sample
from handful.search.candidate import Sums
from handful.search.fitter import Fitted, Fitter, move_to_final_rows
from handful.search.folds import STYLES, InnerFold, Recipe, move_to_score, search_with_folds
from handful.search.loss import OutcomeLoss
from handful.search.moves import FormulaMoves
from handful.search.search import Search, paths_of, within
from handful.search.seeds import forward_path
from handful.search.selection import WidthSelector, chosen, front_of, recommended
from handful.search.settings import TUNED, GuidedFormulaSettings
from handful.search.shortening import FINE, FINEST, to_formulas

M = TypeVar("M", bound=Model)

EFFORT = 10  # two shrinkages can differ by less than the search would notice
_EXACT_EFFORT = 10_000
_FOLD_SHARE = 0.3  # one sum is cheap, and a short search misses the ratios that spectra need


class Finished(NamedTuple):
    """A rounded formula, with all that a task may need to freeze it."""

    formula: Formula
    schema: Schema  # of the whole front
    held_out: tuple[Sample, Floats] | None  # what its like said of rows that they had not seen
    sums: Sums  # before rounding
    fitter: Fitter

    @property
    def problem(self) -> Problem:
        return self.fitter.basis.problem

    @property
    def sample(self) -> Sample:
        """The rows of its last fit."""
        return self.fitter.basis.sample


class HeldOut(NamedTuple):
    """What a fold's formulas say of its held-out rows."""

    rows: Ints
    weights: Floats  # (rows,)
    values: Floats  # (paths, widths, shrinkages, rows)


class FormulaSelector(WidthSelector):
    """Formulas are compared by their loss, each at the shrinkage that suits it."""

    def __init__(self, widths: Sequence[int], folds: Sequence[HeldOut], loss: OutcomeLoss) -> None:
        rows, weights, values = (
            np.concatenate(field, axis=-1) for field in zip(*folds, strict=True)
        )
        problem = loss.problem
        self.sample = Sample(rows, problem.strata[rows], weights.astype(np.float32))
        losses = loss.by_row(self.sample, values.reshape(-1, len(rows))).reshape(values.shape)
        # The strongest within a nat of the best, as a weak one can fail badly on other rows.
        totals = losses @ weights
        least = totals.min(axis=2, keepdims=True)
        is_close = totals <= least + np.abs(least) * 2 / len(rows)  # Cox's may be negative
        self._best, self._values = is_close.argmax(axis=2), values
        best = np.take_along_axis(losses, self._best[..., None, None], axis=2)[:, :, 0]
        groups = rows if problem.groups is None else problem.groups[rows]
        super().__init__(widths, best, weights, groups)

    def shrinkage(self, width: int) -> float:
        return TUNED.shrinkages[self._best[self.place(width)]]

    def scores(self, width: int) -> Floats:
        """On the held-out `sample`, of the folds' formulas of this width."""
        place = self.place(width)
        return self._values[place][self._best[place]]


def fit_formula(
    job: Job,
    settings: GuidedFormulaSettings,
    loss: OutcomeLoss,
    freeze: Callable[[Finished], M],
) -> tuple[M, int]:
    """The recommended model, and how many generations the main search ran."""
    style = STYLES[job.terms]
    # Elimination shrinks less, and so fits noise where no column says much, as is usual here.
    recipe = Recipe(style, lambda: copy(loss), FormulaMoves, forward_path, _held_out, _FOLD_SHARE)
    search, widths, folds = search_with_folds(job, settings, recipe)
    selector = FormulaSelector(widths, folds, loss) if folds else None
    models, width = chosen(paths_of(search), selector, widest=style.votes)
    move_to_final_rows(job, search.fitter, models)
    finished = _finished(search.fitter, models, selector, settings.is_exact)
    return recommended(job, front_of(map(freeze, finished)), width), search.generation


def _held_out(search: Search, fold: InnerFold, widths: Sequence[int]) -> HeldOut:
    fitter = search.fitter
    models = [[within(path, width) for width in widths] for path in paths_of(search)]
    distinct = {model for path in models for model in path}
    refits = {model: _refits(fitter, model.sums) for model in distinct}
    rows, weights = move_to_score(fitter, fold.held_out, [model.sums for model in distinct])
    scores = {model: [fitter.scores(sums)[0] for sums in refits[model]] for model in distinct}
    return HeldOut(rows, weights, np.array([[scores[model] for model in path] for path in models]))


def _refits(fitter: Fitter, sums: Sums) -> list[Sums]:
    """The same terms under each shrinkage, from strong to weak.

    Each starts afresh: coming from a stronger one, it would stop short where the noise is small.
    """
    return [shrunk(fitter, sums, share).fit(sums, EFFORT).sums for share in TUNED.shrinkages]


def shrunk(fitter: Fitter, sums: Sums, share: float) -> Fitter:
    """A fitter that holds these sums as firmly as this share of the rows would."""
    old = fitter.penalties
    factor = share * old.n_rows * old.row / old.ridge(len(fitter.basis.features_of(sums.slots)))
    penalties = replace(old, ridge_multiplier=old.ridge_multiplier * factor)
    return Fitter(fitter.basis, fitter.loss.for_shrinkage(), penalties)


def _finished(
    fitter: Fitter, models: Sequence[Fitted], selector: FormulaSelector | None, is_exact: bool
) -> list[Finished]:
    """Each fitted for the last time, under the ridge that the folds chose, and rounded."""
    # The weights are read as effects, so they keep more digits than a classifier's.
    effort, tolerance = (_EXACT_EFFORT, FINEST) if is_exact else (EFFORT, FINE)
    formulas, rests = [], []
    for model in models:
        last, held_out = fitter, None
        if selector:
            last = shrunk(fitter, model.sums, selector.shrinkage(model.width))
            held_out = selector.sample, selector.scores(model.width)
        sums = last.fit(model.sums, effort).sums
        # The search's own loss judges the rounding, as only it knows how small the noise is.
        formulas += to_formulas(fitter, sums, tolerance)
        rests.append((held_out, sums))
    schema = fitter.basis.problem.schema(formulas)
    return [
        Finished(formula, schema, held_out, sums, fitter)
        for formula, (held_out, sums) in zip(formulas, rests, strict=True)
    ]
