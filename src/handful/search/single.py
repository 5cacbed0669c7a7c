"""A whole fit of one formula: its ridge is chosen in the inner folds too.

A task brings only a loss, and a function that freezes a formula into its model.
"""

from collections.abc import Callable, Sequence
from copy import copy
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
from handful.search.fitter import Fitted, Fitter
from handful.search.folds import STYLES, InnerFold, Recipe, Style, fit, move_to_score
from handful.search.loss import OutcomeLoss
from handful.search.moves import Moves
from handful.search.selection import Pick
from handful.search.settings import TUNED, GuidedFormulaSettings
from handful.search.shortening import FINE, FINEST, to_formulas
from handful.search.vocabulary import Vocabulary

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
    scores: Floats  # (models, shrinkages, rows)
    blurs: Floats  # (models, shrinkages, 1) as `Fitter.blur` gives them


class FormulaRecipe(Recipe[HeldOut, M]):
    """Formulas are compared by their loss, each under the ridge that suits it."""

    fold_share = _FOLD_SHARE

    def __init__(
        self, style: Style, loss: OutcomeLoss, freeze: Callable[[Finished], M], is_exact: bool
    ) -> None:
        self.style, self._loss, self._freeze, self._is_exact = style, loss, freeze, is_exact
        self._held_out: Sample | None = None

    def new_loss(self) -> OutcomeLoss:
        return copy(self._loss)

    def new_moves(self, fitter: Fitter, vocabulary: Vocabulary) -> Moves:
        return Moves(fitter, vocabulary)

    def scored(self, fitter: Fitter, fold: InnerFold, models: Sequence[Fitted]) -> HeldOut:
        refits = {model: _refits(fitter, model.sums) for model in dict.fromkeys(models)}
        rows, weights = move_to_score(fitter, fold.held_out, [model.sums for model in refits])
        scores = {model: [fitter.scores(sums)[0] for sums in refits[model]] for model in refits}
        blurs = {model: [*map(fitter.blur, refits[model], scores[model])] for model in refits}
        by_place = (np.array([found[model] for model in models]) for found in (scores, blurs))
        return HeldOut(rows, weights, *map(np.atleast_3d, by_place))

    def judge(self, folds: Sequence[HeldOut]) -> tuple[Ints, Floats, Floats]:
        parts = (np.concatenate(part, axis=-1) for part in zip(*folds, strict=True))
        rows, weights, scores, blurs = parts
        sample = Sample(rows, self._loss.problem.strata[rows], weights.astype(np.float32))
        losses = self._loss.by_row(sample, scores.reshape(-1, len(rows))).reshape(scores.shape)
        losses += blurs.mean(axis=-1, keepdims=True)
        # The strongest within a nat of the best, as a weak one can fail badly on other rows.
        totals = losses @ weights
        least = totals.min(axis=1, keepdims=True)
        is_close = totals <= least + np.abs(least) * 2 / len(rows)  # Cox's may be negative
        self._shrinkages = is_close.argmax(axis=1)
        chosen = np.arange(len(scores)), self._shrinkages
        self._held_out, self._scores = sample, scores[chosen]
        return rows, weights, losses[chosen]

    def frozen(self, fitter: Fitter, picks: Sequence[Pick]) -> list[M]:
        # The weights are read as effects, so they keep more digits than a classifier's.
        effort, tolerance = (_EXACT_EFFORT, FINEST) if self._is_exact else (EFFORT, FINE)
        formulas, rests = [], []
        for model, place, _ in picks:
            last, held_out = fitter, None
            if self._held_out:
                last = shrunk(fitter, model.sums, TUNED.shrinkages[self._shrinkages[place]])
                held_out = self._held_out, self._scores[place]
            sums = last.fit(model.sums, effort).sums
            # The search's own loss judges the rounding, as only it knows how small the noise is.
            formulas += to_formulas(fitter, sums, tolerance)
            rests.append((held_out, sums))
        schema = fitter.basis.problem.schema(formulas)
        return [
            self._freeze(Finished(formula, schema, held_out, sums, fitter))
            for formula, (held_out, sums) in zip(formulas, rests, strict=True)
        ]


def fit_formula(
    job: Job,
    settings: GuidedFormulaSettings,
    loss: OutcomeLoss,
    freeze: Callable[[Finished], M],
) -> tuple[M, int]:
    """The recommended model, and how many generations the main search ran."""
    return fit(job, settings, FormulaRecipe(STYLES[job.terms], loss, freeze, settings.is_exact))


def _refits(fitter: Fitter, sums: Sums) -> list[Sums]:
    """The same terms under each shrinkage, from strong to weak.

    Each starts afresh: coming from a stronger one, it would stop short where the noise is small.
    """
    return [shrunk(fitter, sums, share).fit(sums, EFFORT).sums for share in TUNED.shrinkages]


def shrunk(fitter: Fitter, sums: Sums, share: float) -> Fitter:
    """A fitter that holds these sums as firmly as this share of the rows would."""
    old = fitter.penalties
    factor = share * old.n_rows * old.row / old.ridge(len(fitter.basis.features_of(sums.slots)))
    return fitter.but(fitter.loss.for_shrinkage(), ridge_multiplier=old.ridge_multiplier * factor)
