"""The search: grow greedy seeds, then evolve the least costly sums of each width.

A width is a number of columns, and the best of a width so far is its elite. A generation screens
the columns once, makes a brood of moves from random elites, and keeps the children that cost less.
"""

from collections.abc import Callable

import numpy as np

from handful.search.fitter import Fitted, by_cost
from handful.search.moves import Moves
from handful.search.seeds import Grow, backward, forward, is_kept, simplest, stepwise_path
from handful.search.settings import TUNED, Budget

_LEAST_OVERSHOOT = 5  # columns
_ROWS_A_WEIGHT = 10  # the usual rule of thumb. With fewer, wide sums would only evolve to fit noise
_IMPROVED = 0.01  # of its cost: an elite that gained less has nothing new to pass down

Path = list[Fitted]  # each starts with no column
Paths = tuple[Path, Path]
EVOLVED, STEPWISE = 0, 1  # their places


class Search:
    """Give it to `engine.run.run`, then read `elites`.

    Parameters
    ----------
    moves : Moves
        How to vary sums. They bring the fitter, with its loss, and the vocabulary of terms.
    budget : Budget
        How wide the sums may grow, and when to stop.
    start : Fitted, optional
        What the seeds grow from. By default, a constant for each of the loss's outputs.
    grow : function
        What grows the stepwise path.
    evolves : bool
        If not, the stepwise path is all that there is.
    """

    def __init__(
        self,
        moves: Moves,
        budget: Budget,
        start: Fitted | None = None,
        grow: Grow = stepwise_path,
        evolves: bool = True,
    ) -> None:
        self.moves, self.budget, self.grow, self.evolves = moves, budget, grow, evolves
        self.fitter, self.generator = moves.fitter, moves.generator
        self.start = start or simplest(self.fitter, moves.vocabulary)
        self.widest = budget.max_columns  # of the elites
        if (n_outputs := self.fitter.loss.n_outputs) > 1:  # a number says far more than a label
            supported = int(self.fitter.penalties.n_rows / n_outputs / _ROWS_A_WEIGHT)
            self.widest = min(self.widest, max(TUNED.usual_width, supported))
        self.generation = 0
        self.is_seeded = False  # seeding that is cut short starts again if the search goes on
        self.elites: dict[int, Fitted] = {}  # by width
        self.stepwise: dict[int, Fitted] = {}  # by width: seeds that never evolve
        self.should_stop: Callable[[], bool] = lambda: False  # asked between moves
        self._gains: list[float] = []  # what each generation took off the elites' log cost
        self._seed_work = 0.0

    @property
    def best(self) -> Fitted:
        return min(self.elites.values(), key=by_cost)

    def advance(self, generations: int) -> None:
        for _ in range(generations):
            if not self.is_seeded:
                self._seed()
            elif self.evolves:
                self._evolve()
            self.moves.end_generation([*self.elites.values(), *self.stepwise.values()])
            self.generation += 1

    def progress(self) -> float:
        if not self.is_seeded:
            return 0.0
        if not self.evolves:
            return 1.0
        # Sums that share an output have many local optima, so where splitting pays, search longer.
        longer = min(len(self.best.sums.outputs) // self.fitter.loss.n_outputs, TUNED.longest)
        patience = self.budget.patience * longer
        if len(self._gains) >= patience and sum(self._gains[-patience:]) < TUNED.progress:
            return 1.0
        return (self.fitter.work - self._seed_work + 1) / (self.budget.work * longer + 1)

    def _seed(self) -> None:
        """Grow the stepwise path, and fill the elites by forward selection and by elimination."""
        self._admit(self.start)
        if self.evolves:
            self._select_forward()
        if not (self.evolves and self.should_stop()):
            limit = self.budget.max_columns
            self.stepwise = self.grow(self.moves, self.start, limit, self.should_stop)
        if self.evolves and self.stepwise:
            self._eliminate_backward()
        self._seed_work, self.is_seeded = self.fitter.work, not self.should_stop()

    def _select_forward(self) -> None:
        best = self.start
        for fitted in forward(self.moves, self.start, self.widest, self.should_stop):
            self._admit(fitted)
            best = min(best, fitted, key=by_cost)
            if fitted.width > TUNED.overshoot * best.width + _LEAST_OVERSHOOT:
                break  # more columns have long stopped lowering the cost

    def _eliminate_backward(self) -> None:
        nearest = min(self.stepwise, key=lambda width: abs(width - 2 * max(self.elites)))
        for fitted in backward(self.moves, self.stepwise[nearest], self.should_stop):
            if fitted.width in self.elites:
                self._admit(self.fitter.pruned(fitted.sums))

    def _evolve(self) -> None:
        widths, attention = self._attention()
        before = {width: elite.cost for width, elite in self.elites.items()}

        def parent() -> Fitted:
            return self.elites[self.generator.choices(widths, attention)[0]]

        self.moves.proposer.refresh(parent(), pairs=self.generation % TUNED.pairs_every == 1)
        brood = min(self.budget.brood, TUNED.brood_a_width * len(widths))
        enough = self.fitter.work + self.budget.work / 2  # moves are dear with many classes
        for move in self.generator.choices(self.moves.repertoire(), k=brood):
            if self.should_stop() or self.fitter.work > enough:
                break
            for child in move(parent()):
                self._admit(child)
        self._pass_down(before)
        loss, sample, gains = self.fitter.loss, self.fitter.basis.sample, []
        least = 1 / TUNED.progress  # so that less than a nat is no progress, however small the cost
        for width in widths:
            cost = self.elites[width].cost
            gains.append(
                np.log1p((before[width] - cost) / max(loss.loss_scale(sample, cost), least))
            )
        self._gains.append(float(np.average(gains, weights=attention)))

    def _admit(self, child: Fitted) -> None:
        elite = self.elites.get(child.width)
        is_allowed = child.width <= self.widest
        is_better = elite is None or child.cost < elite.cost
        if is_allowed and is_better and self.fitter.basis.reads_required(child.sums.slots):
            self.elites[child.width] = child

    def _attention(self) -> tuple[list[int], list[float]]:
        """The widths, and the odds that each one's elite is drawn as a parent."""
        widths, odds, least_cost = sorted(self.elites), [], np.inf
        for width in widths:
            cost = self.elites[width].cost
            least_cost = min(least_cost, cost)
            # Highest at 3 columns and then falling, since a column matters most in narrow sums.
            rise = min(width + 0.5, 3)
            odds.append((1 if cost <= least_cost else TUNED.unworthy) * rise / (width + 2))
        return widths, odds

    def _pass_down(self, before: dict[int, float]) -> None:
        """Try each improved elite without its weakest column, lest that column get the credit."""
        for width in range(max(self.elites), 1, -1):
            if not (elite := self.elites.get(width)) or self.should_stop():
                continue
            scale = self.fitter.loss.loss_scale(self.fitter.basis.sample, elite.cost)
            if before.get(width, np.inf) - elite.cost > _IMPROVED * scale:
                self._admit(self.moves.narrowed(elite, width - 1))


def paths_of(search: Search) -> Paths:
    stepwise = [search.elites[0], *search.stepwise.values()]
    if not search.evolves:
        return stepwise, stepwise
    evolved = _evolved(search)
    return (
        evolved,
        stepwise if search.is_seeded else evolved,
    )  # an early stop leaves no stepwise path


def within(path: Path, width: int) -> Fitted:
    """The widest that reads no more than so many columns."""
    return [fitted for fitted in path if fitted.width <= width][-1]


def _evolved(search: Search) -> Path:
    """The elites that, columns aside, cost less than the last does under the same shrinkage.

    Past the widths that evolve, the stepwise path's sums stand in.
    """
    fitter, penalties = search.fitter, search.fitter.penalties
    path = [search.elites[0]]
    wider = {width: fitted for width, fitted in search.stepwise.items() if width > search.widest}
    elites = search.elites | wider
    for width, elite in sorted(elites.items())[1:]:
        if is_kept(width, elite.sums) or width == max(elites):
            narrower = fitter.fit(path[-1].sums, width=width)
            if elite.cost - penalties.column * (width - narrower.width) < narrower.cost:
                path.append(elite)
    return path
