"""A whole classic fit."""

from handful.engine.job import Job
from handful.engine.run import run
from handful.model.team import Team
from handful.sbb.abstaining import with_abstention
from handful.sbb.champion import champion_front
from handful.sbb.search import GENERATIONS, ClassicSearch
from handful.sbb.settings import ClassicTeamSettings


def fit_classic(job: Job, settings: ClassicTeamSettings) -> tuple[Team, int]:
    """The champion, and how many generations ran."""
    max_columns = job.max_columns or job.problem.n_columns
    search = ClassicSearch(job.problem, settings, max_columns, job.seed)
    (searching,) = job.control.parts([1], [0.75])  # under a time limit, leave some for the champion
    run(search, job.max_generations or GENERATIONS, searching)
    front = champion_front(job.problem, search.survivors(), max_columns, job.seed)
    return with_abstention(front[-1], job.problem), search.generation
