"""The moves that only teams have: on whole bids, and between two teams."""

import random
from collections.abc import Iterator

import numpy as np
from scipy.linalg import eigh

from handful.engine.arrays import Floats
from handful.guided.sums import Sums
from handful.guided.variation import Variation
from handful.guided.workshop import Tuned, Workshop

_EFFORT = 3  # a change of bids moves every weight, so tuning takes longer
_SPLIT_COLUMNS = 8


class TeamVariation(Variation):
    def __init__(self, workshop: Workshop, generator: random.Random, max_bids: int) -> None:
        super().__init__(workshop, generator, smooth=False)
        self.max_bids = max_bids

    def split_bid(self, parent: Tuned) -> Iterator[Tuned]:
        """Put two bids in place of one, each for its own part of a class, while that pays."""
        while parent.sources and len(parent.sums.actions) < self.max_bids:
            slots = self._first_forms(parent.sums)
            row, direction = self._fault_line(parent, slots)
            child = self.workshop.pruned(
                _split(parent.sums, [row], slots, direction[None]), _EFFORT
            )
            yield child
            if child.cost > parent.cost:
                return
            parent = child

    def split_many(self, parent: Tuned) -> Iterator[Tuned]:
        """Where splitting has paid, split several bids at random to leave a local optimum."""
        sums, n_classes = parent.sums, self.basis.problem.n_classes
        n_bids = len(sums.actions)
        if (count := min(n_bids - n_classes, self.max_bids - n_bids, 8)) < 2 or not parent.sources:
            return
        slots, rows = self._first_forms(sums), self.generator.sample(range(n_bids), count)
        directions = np.array([[self.generator.gauss(0, 0.5) for _ in slots] for _ in rows])
        child = self.workshop.pruned(_split(sums, rows, slots, directions), 2 * _EFFORT)
        yield child
        while (smaller := next(self.drop_bid(child), None)) and smaller.cost < child.cost:
            yield (child := smaller)

    def drop_bid(self, parent: Tuned) -> Iterator[Tuned]:
        """Drop one of the bids that win least, of a class that has others."""
        actions = parent.sums.actions
        if (spare := np.flatnonzero(np.bincount(actions)[actions] > 1)).size:
            won = np.bincount(self.workshop.outputs(parent.sums).argmax(axis=0), None, len(actions))
            row = spare[np.argsort(won[spare], kind="stable")[self._early(len(spare))]]
            rest = parent.sums.rows(np.delete(np.arange(len(actions)), row))
            yield self.workshop.pruned(anchored(rest), _EFFORT)

    def _first_forms(self, sums: Sums) -> list[int]:
        columns = self.basis.columns_of(sums.slots)
        columns = self.generator.sample(columns, min(len(columns), _SPLIT_COLUMNS))
        return [self.basis.slot(self.proposer.shapes.first(column)) for column in columns]

    def _fault_line(self, tuned: Tuned, slots: list[int]) -> tuple[int, Floats]:
        """A bid, and a direction along which the rows that it lacks lie to both sides."""
        slopes = self.workshop.measure(tuned.sums, self.workshop.ridge(tuned))[1].slopes
        errors = np.abs(slopes).sum(axis=1) + 1e-9
        row = self.generator.choices(range(len(slopes)), errors.tolist())[0]
        terms = self.basis.values[slots].astype(float)
        pull, spread = (terms * -slopes[row]) @ terms.T, (terms * np.abs(slopes[row])) @ terms.T
        spread += np.eye(len(slots)) * (0.02 * np.trace(spread) / len(slots) + 1e-3 * errors[row])
        direction = eigh(pull, spread)[1][:, -1 - self._early(len(slots))]
        return row, 0.7 * np.sqrt(errors[row]) * direction


def _split(sums: Sums, rows: list[int], slots: list[int], directions: Floats) -> Sums:
    """Each of these bids as two, pushed opposite ways over the given terms."""
    wide = sums.over([*sums.slots.tolist(), *slots])
    places = [wide.slots.tolist().index(slot) for slot in slots]
    both = [*range(len(sums.actions)), *rows]
    split = Sums(wide.slots, wide.weights[both], wide.used[both], wide.actions[both])
    for halves, sign in ((rows, 1), (range(len(sums.actions), len(both)), -1)):
        split.used[np.ix_(halves, places)] = True
        split.weights[np.ix_(halves, places)] += sign * directions
        split.weights[halves, 0] -= np.log(2)
    return split.rows(np.arange(len(both)))


def anchored(sums: Sums) -> Sums:
    """Of two bids only the difference matters, so the first becomes a constant."""
    if len(sums.actions) != 2:
        return sums
    used = np.array([sums.slots == sums.slots[0], sums.used.any(axis=0)])
    return sums._replace(weights=sums.weights - sums.weights[0], used=used)
