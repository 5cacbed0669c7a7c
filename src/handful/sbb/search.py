"""The classic search, as the run loop sees it."""

import numpy as np

from handful.engine.problem import Problem
from handful.sbb.freezing import Member
from handful.sbb.generation import Population, Teams, evolve
from handful.sbb.learners import new_learners
from handful.sbb.limit import new_limit
from handful.sbb.points import new_points
from handful.sbb.programs import freeze
from handful.sbb.settings import ClassicTeamSettings, survivors
from handful.sbb.streams import new_stream

GENERATIONS = 30_000


class ClassicSearch:
    def __init__(
        self, problem: Problem, settings: ClassicTeamSettings, max_columns: int, seed: int
    ) -> None:
        self.problem = problem
        self.generation = 0
        rows = np.arange(len(problem.labels))
        n_points = min(settings.points, len(rows))
        learners = new_learners(n_points, problem.n_columns, problem.n_classes, settings)
        self.population = Population(
            points=new_points(n_points, rows, problem.labels, problem.weights),
            kept_points=survivors(n_points, settings.point_gap),
            teams=Teams(
                members=np.zeros((settings.teams + 1, settings.max_team_size), np.int32),
                sizes=np.zeros(settings.teams + 1, np.int64),
                kept=survivors(int(settings.teams), settings.team_gap),
                p_remove=float(settings.p_remove_learner),
                p_add=float(settings.p_add_learner),
                scratch=np.zeros(settings.max_team_size, np.int32),
                marked=np.zeros(len(learners.actions), np.bool_),
            ),
            learners=learners,
            limit=new_limit(problem.encoding.sources, max_columns),
            stream=new_stream(seed),
        )

    def advance(self, generations: int) -> None:
        evolve(self.population, self.problem.store, self.generation, generations)
        self.generation += generations

    def progress(self) -> float:
        return self.generation / GENERATIONS

    def survivors(self) -> list[list[Member]]:
        """The surviving teams, as formulas."""
        teams, learners = self.population.teams, self.population.learners
        frozen = {
            learner: Member(
                int(learners.actions[learner]),
                freeze(learners.programs, learner, self.problem.leaf),
            )
            for learner in learners.numbers[: learners.living[0]].tolist()
        }
        return [
            [frozen[learner] for learner in teams.members[team, : teams.sizes[team]].tolist()]
            for team in range(teams.kept)
        ]
