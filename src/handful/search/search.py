"""The search: grow greedy seeds, then evolve the least costly sums of each size.

A size is a width or a length, and the best of a size so far is its elite. A generation screens
the columns once, makes a brood of moves from random elites, and keeps the children that cost less.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from handful.search.building.builder import Rebuilder
from handful.search.fitter import LENGTH, WIDTH, Fitted, by_cost
from handful.search.interactions import together
from handful.search.moves import Moves
from handful.search.seeds import Grow, by_turns, cautious_path, forward, is_kept, simplest
from handful.search.settings import TUNED, Budget

_LEAST_OVERSHOOT = 5  # columns
_ROWS_A_WEIGHT = 10  # the usual rule of thumb. With fewer, wide sums would only evolve to fit noise
_IMPROVED = 0.01  # of its cost: an elite that gained less has nothing new to pass down

Path = list[Fitted]  # from small to large, starting with no column


class Paths(NamedTuple):
    """The two answers at each width, or at each length. Held-out rows say which to trust."""

    cautious: Path  # its columns were chosen under a heavy ridge
    bold: Path


class Search:
    """Give it to `engine.run.run`, then read its `paths`.

    Parameters
    ----------
    moves : Moves
        How to vary sums. They bring the fitter, with its loss, and the vocabulary of terms.
    budget : Budget
        How large the sums may grow, and when to stop.
    start : Fitted, optional
        What the seeds grow from. By default, a constant for each of the loss's outputs.
    grow : function
        What grows the cautious path.
    evolves : bool
        If not, the cautious path is all that there is.
    """

    def __init__(
        self,
        moves: Moves,
        budget: Budget,
        start: Fitted | None = None,
        grow: Grow = cautious_path,
        evolves: bool = True,
    ) -> None:
        self.moves, self.budget, self.grow, self.evolves = moves, budget, grow, evolves
        self.fitter, self.generator = moves.fitter, moves.generator
        self.start = start or simplest(self.fitter, moves.vocabulary)
        self.widest = budget.max_columns  # of the elites
        if (n_outputs := self.fitter.loss.n_outputs) > 1:  # a number says far more than a label
            supported = int(self.fitter.penalties.n_rows / n_outputs / _ROWS_A_WEIGHT)
            self.widest = min(self.widest, max(TUNED.usual_width, supported))
        self.builder = Rebuilder(moves, budget.work)
        self.generation, self.stride = 0, 1
        self.history: list[dict[str, float]] = []
        self.is_seeded = False  # seeding that is cut short starts again if the search goes on
        self.elites: tuple[dict[int, Fitted], ...] = {}, {}  # by WIDTH, and by LENGTH
        self.cautious: dict[int, Fitted] = {}  # by width: seeds that never evolve
        self.turns: Path = []  # by length, where each class has a formula of its own
        self.should_stop: Callable[[], bool] = lambda: False  # asked between moves
        self._gains: list[float] = []  # what each generation took off the elites' log cost
        self._seed_work = 0.0

    @property
    def best(self) -> Fitted:
        return min(self.elites[WIDTH].values(), key=by_cost)

    def advance(self, generations: int) -> None:
        for _ in range(generations):
            if not self.is_seeded:
                self._seed()
            elif self.evolves:
                self._evolve()
                self._build()
            seeds = [*self.cautious.values(), *self.turns, *self.builder.made]
            self.moves.end_generation([*self._population(), *seeds])
            self.generation += 1

    def progress(self) -> float:
        if not self.is_seeded:
            return 0.0
        if not self.evolves or (self.generation > 1 and self.builder.law(self.best)):
            return 1.0
        # Sums that share an output have many local optima, so where splitting pays, search longer.
        longer = min(len(self.best.sums.outputs) // self.fitter.loss.n_outputs, TUNED.longest)
        patience = self.budget.patience * longer
        if len(self._gains) >= patience and sum(self._gains[-patience:]) < TUNED.progress:
            return 1.0
        return (self.fitter.work - self._seed_work + 1) / (self.budget.evolution * longer + 1)

    def census(self) -> list[dict[str, Any]]:
        members = self._population() if self.evolves else [self.start, *self.cautious.values()]
        return [
            {"cost": fitted.cost, "columns": fitted.features, "length": fitted.length}
            for fitted in sorted(dict.fromkeys(members), key=by_cost)
        ]

    def paths(self) -> tuple[Paths, Paths]:
        """By WIDTH, and by LENGTH."""
        empty = self.elites[WIDTH][0]
        cautious = [empty, *self.cautious.values()]
        if not self.evolves:
            return Paths(cautious, cautious), Paths(cautious, cautious)
        # Past the widths that evolve, the cautious path's sums stand in.
        wider = {width: fitted for width, fitted in self.cautious.items() if width > self.widest}
        narrow = self._worthwhile(self.elites[WIDTH] | wider)
        by_width = Paths(cautious if self.is_seeded else narrow, narrow)
        if self.turns:
            return by_width, Paths([empty, *self.turns], [empty, *self.turns])
        short = self._worthwhile(self.elites[LENGTH]) if self.elites[LENGTH] else narrow
        return by_width, Paths(by_width.cautious, short)

    def _worthwhile(self, elites: dict[int, Fitted]) -> Path:
        """Those that, columns aside, cost less than the last does under the same ridge."""
        path, best = [elites[min(elites)]], min(elites.values(), key=by_cost)
        for size, elite in sorted(elites.items())[1:]:
            if is_kept(size, elite.sums) or size == max(elites) or elite is best:
                smaller = self.fitter.fit(path[-1].sums, width=min(elite.sizes))
                columns = self.fitter.penalties.column * max(0, elite.width - smaller.width)
                if elite.cost - columns < smaller.cost:
                    path.append(elite)
        return path

    def _seed(self) -> None:
        """Grow the cautious paths, and fill the elites from bold ones."""
        moves, should_stop = self.moves, self.should_stop
        self._admit(self.start)
        if self.evolves:
            self._select_forward()
            if self.fitter.loss.takes_turns and not should_stop():
                self.turns = by_turns(moves, self.start, self.budget.turns, should_stop)
        if not (self.evolves and should_stop()):
            self.cautious = self.grow(moves, self.start, self.budget.max_columns, should_stop)
        if self.evolves and moves.vocabulary.term_set.has_interactions:
            costs = self._costs()
            for child in together(moves, self.best, self.budget.work, should_stop):
                self._admit(child)
            self._pass_down(costs)
            self._build()
            if moves.may_join and self.elites[LENGTH]:
                self._select_by_length()
        self._seed_work, self.is_seeded = self.fitter.work, not should_stop()

    def _select_forward(self) -> None:
        best = self.start
        for fitted in forward(self.moves, self.start, self.widest, self.should_stop):
            self._admit(fitted)
            best = min(best, fitted, key=by_cost)
            if fitted.width > TUNED.overshoot * best.width + _LEAST_OVERSHOOT:
                break  # more columns have long stopped lowering the cost

    def _select_by_length(self) -> None:
        """Of a wide table, only the simplest sums and the best are lengthened."""
        elites = self.elites[LENGTH]
        for length in range(TUNED.short) if self.moves.tries_conditions else (0, self.best.length):
            if self.should_stop() or length > min(elites.values(), key=by_cost).length + 1:
                return
            for child in self.moves.lengthen(elites[length]) if length in elites else ():
                self._admit(child)

    def _build(self) -> None:
        while self.builder.is_due(self.best) and not self.should_stop():
            for child in self.builder.children(self.best, self.should_stop):
                self._admit(child)

    def _evolve(self) -> None:
        places = self._parents()
        attention = [1 / (size + 2) for _, size in places]  # a column matters most in small sums
        before = [self.elites[measure][size] for measure, size in places]
        costs = self._costs()

        def parent() -> Fitted:
            measure, size = self.generator.choices(places, attention)[0]
            return self.elites[measure][size]

        self.moves.proposer.refresh(parent())
        for child in self.moves.leap(self.best):
            self._admit(child)
        brood = min(self.budget.brood, TUNED.brood_a_width * len(places))
        enough = self.fitter.work + self.budget.evolution / 2  # moves are dear with many classes
        for move in self.generator.choices(self.moves.repertoire(), k=brood):
            if self.should_stop() or self.fitter.work > enough:
                break
            for child in move(parent()):
                self._admit(child)
        self._pass_down(costs)
        loss, sample, gains = self.fitter.loss, self.fitter.basis.sample, []
        least = 1 / TUNED.progress  # so that less than a nat is no progress, however small the cost
        for (measure, size), old in zip(places, before, strict=True):
            cost = self.elites[measure][size].cost
            gains.append(np.log1p((old.cost - cost) / max(loss.loss_scale(sample, cost), least)))
        self._gains.append(float(np.average(gains, weights=attention)))

    def _admit(self, child: Fitted) -> None:
        if child.width > self.widest or not self.fitter.basis.reads_required(child.sums.slots):
            return
        # A move changes one formula, so it can hardly shorten a model that has one for each class.
        for measure in (WIDTH, LENGTH) if self.fitter.loss.is_one_score else (WIDTH,):
            elites, size = self.elites[measure], child.sizes[measure]
            if size not in elites or child.cost < elites[size].cost:
                elites[size] = child

    def _costs(self) -> dict[int, float]:
        return {width: elite.cost for width, elite in self.elites[WIDTH].items()}

    def _population(self) -> list[Fitted]:
        return [elite for elites in self.elites for elite in elites.values()]

    def _parents(self) -> list[tuple[int, int]]:
        """The measures and sizes of the elites by width, and of short ones that differ."""
        places, least_cost = [(WIDTH, width) for width in sorted(self.elites[WIDTH])], np.inf
        for length, elite in sorted(self.elites[LENGTH].items()):
            is_new = elite is not self.elites[WIDTH][elite.width]
            if is_new and elite.cost <= least_cost and length <= TUNED.short:
                places.append((LENGTH, length))
            least_cost = min(least_cost, elite.cost)
        return places

    def _pass_down(self, before: dict[int, float]) -> None:
        """Try each improved elite without its weakest column, lest that column get the credit."""
        for width in range(max(self.elites[WIDTH]), 1, -1):
            if not (elite := self.elites[WIDTH].get(width)) or self.should_stop():
                continue
            scale = self.fitter.loss.loss_scale(self.fitter.basis.sample, elite.cost)
            if before.get(width, np.inf) - elite.cost > _IMPROVED * scale:
                self._admit(self.moves.narrowed(elite, width - 1))
