"""The classic search, as the run loop sees it."""

from collections.abc import Iterator
from functools import partial
from random import Random

from handful.formula.formula import Formula
from handful.mog3p.archive import Archive, Individual
from handful.mog3p.jury import Jury
from handful.mog3p.settings import ClassicProjectionSettings
from handful.mog3p.trees import Trees, freeze, node_count, project
from handful.mog3p.variation import Variation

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
        self.generator = Random(seed)
        self.archive: Archive[Trees] = Archive(settings.archive)
        self.generation = 0

    def advance(self, generations: int) -> None:
        """A stopped run ends its generation with the individuals judged so far."""
        points = partial(project, problem=self.jury.problem, rows=self.jury.rows)
        for _ in range(generations):
            population = self.breed()
            verdicts = self.jury.verdicts(population, points)
            self.archive.select(
                Individual(trees, it.classifiability, it.separation, node_count(trees))
                for trees, it in zip(population, verdicts, strict=False)
            )
            self.generation += 1
            if self.jury.control.should_stop():
                return

    def progress(self) -> float:
        return self.generation / GENERATIONS

    def survivors(self) -> Iterator[tuple[Formula, ...]]:
        """The non-dominated archive as formulas, the most classifiable first."""
        return (freeze(trees, self.jury.problem) for trees in self.archive.front())

    def breed(self) -> list[Trees]:
        """A population whose members differ from each other and from the archive."""
        sources, size = self.jury.problem.encoding.sources, self.settings.population
        variation = Variation(self.settings, sources, self.max_columns, self.generator)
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
