"""A whole fit of one formula: the searches, the shrinkage, the choice of width, and the front."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from handful.arrays import Floats, Ints
from handful.engine.run import Job
from handful.formula.nodes import Formula
from handful.model.base import Model
from handful.model.front import Front
from handful.search.basis import Sample
from handful.search.candidate import Sums
from handful.search.fitter import Fitted, Fitter, move_to_final_rows
from handful.search.folds import STYLES, InnerFold, Recipe, move_to_score, search_with_folds
from handful.search.loss import OutcomeLoss
from handful.search.moves import FormulaMoves
from handful.search.search import Search, paths_of, within
from handful.search.seeds import forward_path
from handful.search.selection import WidthSelector, chosen, recommended
from handful.search.settings import TUNED, GuidedFormulaSettings
from handful.search.shortening import FINE, FINEST, to_formulas

EFFORT = 10  # two shrinkages can differ by less than the search would notice

M = TypeVar("M", bound=Model)
_EXACT_EFFORT = 10_000
_FOLD_SHARE = 0.3  # one sum is cheap, and a short search misses the ratios that spectra need


class Outputs(NamedTuple):
    """What a fold's formulas say of its held-out rows."""

    rows: Ints
    weights: Floats  # (rows,)
    values: Floats  # (paths, widths, shrinkages, rows)


def shrunk(fitter: Fitter, sums: Sums, share: float) -> Fitter:
    """A fitter that holds these sums as firmly as this share of the rows would."""
    old = fitter.penalties
    factor = share * old.n_rows * old.row / old.ridge(len(fitter.basis.sources_of(sums.slots)))
    penalties = replace(old, firmness=old.firmness * factor)
    return Fitter(fitter.basis, fitter.loss.for_shrinkage(), penalties)


def held_out_outputs(search: Search, fold: InnerFold, widths: Sequence[int]) -> Outputs:
    fitter = search.fitter
    models = [[within(path, width) for width in widths] for path in paths_of(search)]
    refits = {it: _refits(fitter, it) for it in {it for path in models for it in path}}
    rows, weights = move_to_score(fitter, fold.held_out, [it.sums for it in refits])
    outputs = {it: [fitter.outputs(sums)[0] for sums in refits[it]] for it in refits}
    return Outputs(rows, weights, np.array([[outputs[it] for it in path] for path in models]))


def _refits(fitter: Fitter, fitted: Fitted) -> list[Sums]:
    """The same terms under each shrinkage, from firm to slack.

    Each starts afresh: coming from a firmer one, it would stop short where the noise is small.
    """
    fitters = (shrunk(fitter, fitted.sums, share) for share in TUNED.shrinkages)
    return [firm.fit(fitted.sums, EFFORT).sums for firm in fitters]


class FormulaSelector(WidthSelector):
    """Formulas are compared by their loss, each at the shrinkage that suits it."""

    def __init__(self, widths: Sequence[int], folds: Sequence[Outputs], loss: OutcomeLoss) -> None:
        rows, weights, values = (np.concatenate(it, axis=-1) for it in zip(*folds, strict=True))
        problem = loss.problem
        self.points = Sample(rows, problem.strata[rows], weights.astype(np.float32))
        losses = loss.by_row(self.points, values.reshape(-1, len(rows))).reshape(values.shape)
        # The firmest within a nat of the best, as a slack one can fail badly on other rows.
        totals = losses @ weights
        least = totals.min(axis=2, keepdims=True)
        is_close = totals <= least + np.abs(least) * 2 / len(rows)  # Cox's may be negative
        self._best, self._values = is_close.argmax(axis=2), values
        best = np.take_along_axis(losses, self._best[..., None, None], axis=2)[:, :, 0]
        groups = rows if problem.groups is None else problem.groups[rows]
        super().__init__(widths, best, weights, groups)

    def shrinkage(self, width: int) -> float:
        return TUNED.shrinkages[self._best[self.place(width)]]

    def outputs(self, width: int) -> Floats:
        """On the held-out `points`, of the folds' formulas of this width."""
        place = self.place(width)
        return self._values[place][self._best[place]]


class Finished(NamedTuple):
    """A formula, and what its like said of rows that they had not seen."""

    formula: Formula
    held_out: tuple[Sample, Floats] | None
    sums: Sums  # before rounding


def fit_formula(
    job: Job,
    settings: GuidedFormulaSettings,
    loss: OutcomeLoss,
    freeze: Callable[[Fitter, Sequence[Finished]], list[M]],
) -> tuple[M, int]:
    """The recommended model, and how many generations the main search ran."""
    # Elimination shrinks less, and so fits noise where no column says much, as is usual here.
    task = Recipe(lambda: copy(loss), FormulaMoves, forward_path, held_out_outputs, _FOLD_SHARE)
    search, widths, folds = search_with_folds(job, settings, task)
    validation = FormulaSelector(widths, folds, loss) if folds else None
    models, width = chosen(paths_of(search), validation, widest=STYLES[job.terms].votes)
    move_to_final_rows(job, search.fitter, models)
    # The weights are read as effects, so they keep more digits than a team's.
    effort, tolerance = (_EXACT_EFFORT, FINEST) if settings.is_exact else (EFFORT, FINE)

    finished = []
    for model in models:
        fitter, held_out = search.fitter, None
        if validation:
            fitter = shrunk(fitter, model.sums, validation.shrinkage(model.width))
            held_out = validation.points, validation.outputs(model.width)
        sums = fitter.fit(model.sums, effort).sums
        # The search's own loss judges the rounding, as only it knows how small the noise is.
        finished.append(Finished(to_formulas(search.fitter, sums, tolerance)[0], held_out, sums))
    by_width = {it.width: it for it in freeze(search.fitter, finished)}
    front = Front(by_width[it] for it in sorted(by_width))
    return recommended(job, front, width), search.generation
