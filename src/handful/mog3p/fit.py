"""A whole classic fit."""

from handful.engine.job import Job
from handful.engine.run import run
from handful.model.projection import Projection
from handful.mog3p.freezing import freeze_front
from handful.mog3p.jury import Jury
from handful.mog3p.search import GENERATIONS, ClassicSearch
from handful.mog3p.settings import ClassicProjectionSettings


def fit_classic(
    job: Job, settings: ClassicProjectionSettings, n_axes: int
) -> tuple[Projection, int]:
    """The most classifiable projection, and how many generations ran."""
    max_columns = job.max_columns or job.problem.n_columns
    (control,) = job.control.parts([1], [0.75])  # under a time limit, leave some for freezing
    jury = Jury(job.problem, settings, job.seed, control, job.threads)
    search = ClassicSearch(jury, settings, n_axes, max_columns, job.seed)
    run(search, job.max_generations or GENERATIONS, control)
    return freeze_front(jury, search.survivors()).at_most(max_columns), search.generation
