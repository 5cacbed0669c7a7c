"""What a fit asks of a search."""

from typing import Literal, NamedTuple

from handful.engine.problem import Problem
from handful.engine.run import Control
from handful.model.risks import Aim

Terms = Literal["any", "linear", "pairs", "points"]


class Job(NamedTuple):
    problem: Problem
    max_columns: int | None  # besides the required
    max_generations: int | None
    seed: int
    control: Control
    threads: int
    terms: Terms = "any"
    aim: Aim | None = None  # what the threshold of two classes is to be set for

    @property
    def required(self) -> frozenset[int]:
        """The sources, as in `Encoding.sources`, that every model must read."""
        return self.problem.required
