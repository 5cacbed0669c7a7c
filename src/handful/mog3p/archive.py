"""The archive of a search, whatever its genome."""

from collections.abc import Iterable
from dataclasses import dataclass
from random import Random
from typing import Generic, TypeVar

import numpy as np

from handful.engine.arrays import Floats
from handful.mog3p import spea2

G = TypeVar("G")


@dataclass(frozen=True)
class Individual(Generic[G]):
    genome: G
    classifiability: float
    separation: float
    size: int


def objectives(individuals: Iterable[Individual[G]]) -> Floats:
    return np.array([(-it.classifiability, it.separation, it.size) for it in individuals])


class Archive(Generic[G]):
    def __init__(self, size: int) -> None:
        self.size = size
        self.members: list[Individual[G]] = []
        self._fitness: list[float] = []

    def select(self, population: Iterable[Individual[G]]) -> None:
        """Keep the best of the members and a new population."""
        pool = [*self.members, *population]
        kept, fitness = spea2.select(objectives(pool), self.size)
        self.members, self._fitness = [pool[at] for at in kept], fitness.tolist()

    def tournament(self, entrants: int, generator: Random) -> G:
        drawn = generator.choices(range(len(self.members)), k=entrants)
        return self.members[min(drawn, key=self._fitness.__getitem__)].genome

    def front(self) -> list[G]:
        """The non-dominated members, the most classifiable first."""
        front = [self.members[at] for at in spea2.non_dominated(objectives(self.members))]
        front.sort(key=lambda it: (-it.classifiability, it.size, it.separation))
        return [it.genome for it in front]
