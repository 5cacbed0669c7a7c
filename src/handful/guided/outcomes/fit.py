"""A whole guided fit of one formula: the searches, the choice of width, and the front."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import NamedTuple, TypeVar

from handful.engine.arrays import Floats
from handful.engine.job import Job
from handful.formula.formula import Formula
from handful.guided.basis import Points
from handful.guided.fitter import Fitter
from handful.guided.folds import Task, search_with_folds
from handful.guided.losses.base import OutcomeLoss
from handful.guided.outcomes.moves import FormulaMoves
from handful.guided.outcomes.shrinking import EFFORT, OutcomeValidation, held_out_outputs, shrunk
from handful.guided.paths import paths_of
from handful.guided.rounding import FINE, FINEST, to_formulas
from handful.guided.settings import GuidedFormulaSettings
from handful.guided.start import move_to_final_rows
from handful.guided.steady import forward_path
from handful.guided.styles import STYLES
from handful.guided.sums import Sums
from handful.guided.width import chosen, recommended
from handful.model.base import Model
from handful.model.front import Front

M = TypeVar("M", bound=Model)
_EXACT_EFFORT = 10_000
_FOLD_SHARE = 0.3  # one sum is cheap, and a short search misses the ratios that spectra need


class Finished(NamedTuple):
    """A formula, and what its like said of rows that they had not seen."""

    formula: Formula
    held_out: tuple[Points, Floats] | None
    sums: Sums  # before rounding


def fit_formula(
    job: Job,
    settings: GuidedFormulaSettings,
    loss: OutcomeLoss,
    freeze: Callable[[Fitter, Sequence[Finished]], list[M]],
) -> tuple[M, int]:
    """The recommended model, and how many generations the main search ran."""
    # Elimination shrinks less, and so fits noise where no column says much, as is usual here.
    task = Task(lambda: copy(loss), FormulaMoves, forward_path, held_out_outputs, _FOLD_SHARE)
    search, widths, folds = search_with_folds(job, settings, task)
    validation = OutcomeValidation(widths, folds, loss) if folds else None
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
