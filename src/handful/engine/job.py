"""What a fit asks of a search."""

from typing import NamedTuple

from handful.engine.problem import Problem
from handful.engine.run import Control


class Job(NamedTuple):
    problem: Problem
    max_columns: int | None
    max_generations: int | None
    seed: int
    control: Control
    threads: int
