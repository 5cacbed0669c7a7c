"""The generations of the classic projection search, and its archive, which is SPEA2's."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from math import isqrt
from random import Random
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from handful.arrays import Flags, Floats, Ints
from handful.formula.nodes import Formula
from handful.papers.mog3p.jury import Jury, Verdict
from handful.papers.mog3p.settings import ClassicProjectionSettings
from handful.papers.mog3p.trees import Trees, Variation, by_node, formulas_of, node_count, project

GENERATIONS = 100
_TRIES = 10  # for each place in the population; a tiny table may not have enough distinct trees


class ClassicSearch:
    def __init__(
        self,
        jury: Jury,
        settings: ClassicProjectionSettings,
        n_axes: int,
        max_columns: int,
        seed: int,
    ) -> None:
        self.jury, self.settings = jury, settings
        self.n_axes, self.max_columns = n_axes, max_columns
        self.functions, self.generator = by_node(settings.functions), Random(seed)
        self.archive = Archive(settings.archive)
        self.generation, self.stride = 0, 1
        self.history: list[dict[str, float]] = []

    def advance(self, generations: int) -> None:
        """A stopped run ends its generation with the individuals judged so far."""
        for _ in range(generations):
            population = self.breed()
            verdicts = self.jury.verdicts(population, self.points, formulas=self.formulas)
            self.archive.select(
                Individual(trees, verdict, self.jury.to_minimise(verdict, node_count(trees)))
                for trees, verdict in zip(population, verdicts, strict=False)
            )
            self.generation += 1
            if self.jury.control.should_stop():
                return

    def progress(self) -> float:
        return self.generation / GENERATIONS

    def points(self, trees: Trees) -> Floats:
        return project(trees, self.jury.problem, self.jury.rows, self.functions)

    def formulas(self, trees: Trees) -> tuple[Formula, ...]:
        return formulas_of(trees, self.jury.problem, self.functions)

    def census(self) -> list[dict[str, Any]]:
        features = self.jury.problem.encoding.features
        own = [at for at, objective in enumerate(self.jury.objectives) if callable(objective)]
        return [
            {
                "score": member.verdict.classifiability,
                "columns": {features[node] for tree in member.genome for node in tree if node >= 0},
                "size": node_count(member.genome),
                "separation": member.verdict.separation,
                **{f"objective{at + 1}": member.objectives[at] for at in own},
            }
            for member in self.archive.best_first()
        ]

    def survivors(self) -> Iterator[tuple[Formula, ...]]:
        """The non-dominated archive as formulas, the best first."""
        return map(self.formulas, self.archive.front())

    def breed(self) -> list[Trees]:
        """A population whose members differ from each other and from the archive."""
        features, size = self.jury.problem.encoding.features, self.settings.population
        variation = Variation(self.settings, features, self.max_columns, self.generator)
        seen = {member.genome for member in self.archive.members}
        population: list[Trees] = []
        for _ in range(_TRIES * size):
            for child in self._children(variation):
                if child not in seen:
                    seen.add(child)
                    population.append(child)
            if len(population) >= size:
                break
        return population[:size]

    def _children(self, variation: Variation) -> list[Trees]:
        if not self.generation:
            return [variation.create(self.n_axes)]
        parent = partial(self.archive.tournament, self.settings.tournament, self.generator)
        if self.generator.random() < self.settings.p_crossover:
            return variation.cross(parent(), parent())
        return variation.mutate(parent())


@dataclass(frozen=True)
class Individual:
    genome: Trees
    verdict: Verdict
    objectives: tuple[float, ...]


class Archive:
    def __init__(self, size: int) -> None:
        self.size = size
        self.members: list[Individual] = []
        self._fitness: list[float] = []

    def select(self, population: Iterable[Individual]) -> None:
        """Keep the best of the members and a new population."""
        pool = [*self.members, *population]
        kept, fitness = select(objectives(pool), self.size)
        self.members, self._fitness = [pool[at] for at in kept], fitness.tolist()

    def tournament(self, entrants: int, generator: Random) -> Trees:
        drawn = generator.choices(range(len(self.members)), k=entrants)
        return self.members[min(drawn, key=self._fitness.__getitem__)].genome

    def best_first(self) -> list[Individual]:
        """By the first objective. Ties go to the smaller, and then to the better separated."""
        return sorted(
            self.members,
            key=lambda one: (one.objectives[0], node_count(one.genome), one.verdict.separation),
        )

    def front(self) -> list[Trees]:
        """The non-dominated members, the best first."""
        members = self.best_first()
        return [members[at].genome for at in non_dominated(objectives(members))]


def objectives(individuals: Iterable[Individual]) -> Floats:
    return np.array([one.objectives for one in individuals])


def dominance(objectives: Floats) -> Flags:
    """[i, j] is whether i dominates j."""
    no_worse = np.logical_and.reduce([values[:, None] <= values for values in objectives.T])
    return no_worse & ~no_worse.T


def non_dominated(objectives: Floats) -> Ints:
    return np.flatnonzero(~dominance(objectives).any(axis=0))


def select(objectives: Floats, size: int) -> tuple[Ints, Floats]:
    """The places of the next archive, ascending, and each member's fitness: lower is better."""
    dominates, distances = dominance(objectives), _distances(objectives)
    strength = dominates.sum(axis=1)
    raw_fitness = strength @ dominates
    k = isqrt(len(objectives))
    fitness = raw_fitness + 1 / (np.partition(distances, k - 1, axis=1)[:, k - 1] + 2)
    front = np.flatnonzero(raw_fitness == 0)
    if len(front) > size:
        archive = front[_truncate(distances[np.ix_(front, front)], size)]
    else:
        archive = np.sort(np.argsort(fitness, kind="stable")[:size])
    return archive, fitness[archive]


def _distances(objectives: Floats) -> Floats:
    """With each objective scaled to [0, 1], where infinity counts as 1. None is near itself."""
    scaled = np.ones(objectives.shape)
    for values, out in zip(objectives.T, scaled.T, strict=True):
        if (finite := np.isfinite(values)).any():
            out[finite] = (values[finite] - values[finite].min()) / (np.ptp(values[finite]) or 1)
    distances = cdist(scaled, scaled)
    np.fill_diagonal(distances, np.inf)
    return distances


def _truncate(distances: Floats, size: int) -> Ints:
    """Delete the most crowded member until `size` remain. Of equals, the newer goes."""
    kept = np.arange(len(distances))
    neighbours = np.argsort(distances, axis=1)
    while len(kept) > size:
        nearest = distances[kept, neighbours[:, 0]]
        tied = np.flatnonzero(nearest == nearest.min())[::-1]
        ascending = distances[kept[tied, None], neighbours[tied]].tolist()
        crowded = tied[ascending.index(min(ascending))]
        others = np.delete(neighbours, crowded, axis=0)
        neighbours = others[others != kept[crowded]].reshape(len(others), -1)
        kept = np.delete(kept, crowded)
    return kept
