"""What both guided searches do: grow greedy seeds, then evolve the best sums of each width."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from handful.guided.sums import Sums
from handful.guided.variation import Variation
from handful.guided.workshop import Tuned

Move = Callable[[Tuned], Iterator[Tuned]]


@dataclass(frozen=True)
class Budget:
    max_columns: int
    brood: int  # moves in a generation
    patience: int  # generations without progress that end the search
    work: float  # multiply-adds that end it in any case


class Evolution:
    """The first generation is the seeds. A subclass may add moves and keep more survivors."""

    def __init__(self, variation: Variation, budget: Budget) -> None:
        self.variation, self.budget = variation, budget
        self.workshop, self.generator = variation.workshop, variation.generator
        self.generation = 0
        self.elites: dict[int, Tuned] = {}  # the least cost at each number of columns
        self.should_stop: Callable[[], bool] = bool  # asked between moves
        self._gains: list[float] = []  # what each generation took off the elites' log cost
        self._focus: tuple[list[int], list[float]] = [], []
        self._seed_work = 0.0

    def advance(self, generations: int) -> None:
        for _ in range(generations):
            if self.generation:
                self._evolve()
            else:
                self._seed()
            self.variation.keep_only(list(self.elites.values()))
            self.generation += 1

    def progress(self) -> float:
        if not self.generation:
            return 0.0
        recent = self._gains[-self.budget.patience :]
        if len(recent) == self.budget.patience and sum(recent) < 0.004:
            return 1.0
        return (self.workshop.work - self._seed_work + 1) / (self.budget.work + 1)

    def first(self) -> Tuned:
        """The sums from which the seeds grow: a constant bid for each class."""
        return self.workshop.tune(Sums.constants(np.arange(self.workshop.basis.problem.n_classes)))

    def moves(self) -> dict[Move, float]:
        """Each move, and how often to make it."""
        return {
            self.variation.add_column: 2,
            self.variation.add_term: 1.5,
            self.variation.swap_column: 3,
            self.variation.drop_column: 1,
            self.variation.drop_term: 0.5,
            self.variation.reshape_term: 1.5,
        }

    def admit(self, child: Tuned) -> None:
        width = len(child.sources)
        if width > self.budget.max_columns:
            return
        if width not in self.elites or child.cost < self.elites[width].cost:
            self.elites[width] = child

    def parent(self) -> Tuned:
        return self.elites[self.generator.choices(*self._focus)[0]]

    def _attention(self) -> tuple[list[int], list[float]]:
        """Most goes to narrow sums, where a column matters most, and to those worth their price."""
        widths = sorted(self.elites)
        costs = [self.elites[width].cost for width in widths]
        worthy = [cost <= least for cost, least in zip(costs, accumulate(costs, min), strict=True)]
        return widths, [
            (1 if is_worthy else 0.25) * min(width + 0.5, 3) / (width + 2)
            for width, is_worthy in zip(widths, worthy, strict=True)
        ]

    def _seed(self) -> None:
        proposer, sources = self.variation.proposer, self.workshop.basis.sources
        tuned, due, limit = self.first(), 0, self.budget.max_columns
        self.admit(tuned)
        for step in range(limit):
            if step and self.should_stop():
                break
            if step >= due:
                proposer.refresh(tuned, pairs=step == 0)
                due = step + 1 + step // 2
            fitting = (
                it for it in proposer.wider(tuned) if len(tuned.sources | sources[it.slot]) <= limit
            )
            if (offer := next(fitting, None)) is None:
                break
            tuned = self.variation.accept(tuned, offer)
            self.admit(tuned)
        self._seed_work = self.workshop.work

    def _evolve(self) -> None:
        self._focus = self._attention()
        before = {width: elite.cost for width, elite in self.elites.items()}
        self.variation.proposer.refresh(self.parent(), pairs=self.generation % 8 == 1)
        moves = self.moves()
        for move in self.generator.choices(list(moves), list(moves.values()), k=self.budget.brood):
            if self.should_stop():
                break
            for child in move(self.parent()):
                self.admit(child)
        self._pass_down(before)
        widths, attention = self._focus
        gains = [np.log(before[it] / self.elites[it].cost) for it in widths]
        self._gains.append(float(np.average(gains, weights=attention)))

    def _pass_down(self, before: dict[int, float]) -> None:
        """Try each improved elite without its weakest column, lest that column get the credit."""
        for width in range(max(self.elites), 1, -1):
            elite = self.elites.get(width)
            if elite and elite.cost < 0.99 * before.get(width, np.inf) and not self.should_stop():
                self.admit(self.variation.shrunk(elite, width - 1))
