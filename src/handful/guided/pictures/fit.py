"""A whole guided fit: the search on a smooth score, then the full panel on its finalists."""

from handful.engine.job import Job
from handful.engine.run import run
from handful.guided.pictures.search import GuidedSearch
from handful.guided.rounding import to_formulas
from handful.guided.settings import GuidedProjectionSettings
from handful.model.front import Front
from handful.model.projection import Projection
from handful.mog3p.freezing import freeze_front
from handful.mog3p.jury import Jury

_CLOSE = 0.02  # in classifiability, which a few rows decide


def fit_guided(job: Job, settings: GuidedProjectionSettings, n_axes: int) -> tuple[Projection, int]:
    """The recommended projection, and how many generations ran."""
    jury = Jury(job.problem, settings, job.seed, job.control, job.threads)
    searching, _ = job.control.parts([3, 1], [0.6, 1.0])  # the rest is for the panel
    search = GuidedSearch(job.problem, settings, settings.budget(job.max_columns), n_axes, job.seed)
    search.should_stop = searching.should_stop
    run(search, job.max_generations, searching)
    workshop = search.workshop
    finalists = [
        tuple(to_formulas(workshop, workshop.tune(it.sums, 4))) for it in search.finalists()
    ]
    jury.verdicts(finalists, lambda axes: job.problem.evaluate(axes, jury.rows).T, in_full=True)
    front = freeze_front(jury, finalists)
    return _recommended(front, search.worthy_width()), search.generation


def _recommended(front: Front[Projection], width: int) -> Projection:
    """The widest of the good ones, since few columns of few values pile their points on lines."""
    worthy = [it for it in front if len(it.columns) <= width] or [front[0]]
    best = max(it.score for it in worthy)
    return [it for it in worthy if it.score >= best - _CLOSE][-1]
