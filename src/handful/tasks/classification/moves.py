"""The moves that only teams have, on whole bids."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import eigh

from handful.arrays import Floats
from handful.search.candidate import Sums
from handful.search.fitter import Fitted, Fitter
from handful.search.loss import Loss
from handful.search.moves import Move, Moves
from handful.search.settings import TUNED
from handful.search.vocabulary import Vocabulary

_EFFORT = 3  # a change of bids moves every weight, so fitting takes longer
_MOST_SPLITS = 8  # in one move
_PUSH, _RANDOM_PUSH = 0.7, 0.5  # how far apart two halves start: enough that fitting parts them


class TeamMoves(Moves):
    def __init__(self, fitter: Fitter, vocabulary: Vocabulary, extra_bids: int) -> None:
        super().__init__(fitter, vocabulary)
        self.max_bids = fitter.loss.n_outputs + extra_bids

    def repertoire(self) -> list[Move]:
        return [*super().repertoire(), self.split_bid, self.split_many, self.drop_bid]

    def leap(self, parent: Fitted) -> Iterator[Fitted]:
        return self.split_bid(parent) if self.fitter.loss.is_one_score else iter(())

    def split_bid(self, parent: Fitted) -> Iterator[Fitted]:
        """Put two bids in place of one, each for its own part of a class, while that pays."""
        while parent.features and len(parent.sums.outputs) < self.max_bids:
            slots = self._first_terms(parent.sums)
            row, direction = self._split_direction(parent, slots)
            child = self.fitter.pruned(_split(parent.sums, [row], slots, direction[None]), _EFFORT)
            yield child
            if child.cost > parent.cost:
                return
            parent = child

    def split_many(self, parent: Fitted) -> Iterator[Fitted]:
        """Where splitting has paid, split several bids at random to leave a local optimum."""
        n_bids = len(parent.sums.outputs)
        count = min(n_bids - self.fitter.loss.n_outputs, self.max_bids - n_bids, _MOST_SPLITS)
        if count < 2 or not parent.features:
            return
        slots, rows = self._first_terms(parent.sums), self.generator.sample(range(n_bids), count)
        directions = np.array(
            [[self.generator.gauss(0, _RANDOM_PUSH) for _ in slots] for _ in rows]
        )
        child = self.fitter.pruned(_split(parent.sums, rows, slots, directions), 2 * _EFFORT)
        yield child
        while (smaller := next(self.drop_bid(child), None)) and smaller.cost < child.cost:
            child = smaller
            yield child

    def drop_bid(self, parent: Fitted) -> Iterator[Fitted]:
        """Drop one of the bids that win least, of a class that has others."""
        classes = parent.sums.outputs
        if (spare := np.flatnonzero(np.bincount(classes)[classes] > 1)).size:
            winners = self.fitter.scores(parent.sums).argmax(axis=0)
            won = np.bincount(winners, minlength=len(classes))
            row = spare[np.argsort(won[spare], kind="stable")[self._early(len(spare))]]
            rest = parent.sums.subset(np.delete(np.arange(len(classes)), row))
            yield self.fitter.pruned(anchored(rest, self.fitter.loss), _EFFORT)

    def _first_terms(self, sums: Sums) -> list[int]:
        columns = self.basis.columns_of(sums.slots)
        columns = self.generator.sample(columns, min(len(columns), TUNED.split_columns))
        return [self.basis.slot(self.vocabulary.first(column)) for column in columns]

    def _split_direction(self, fitted: Fitted, slots: list[int]) -> tuple[int, Floats]:
        """A bid, and a direction (terms,) along which the rows that it lacks lie to both sides."""
        gradients = self.fitter.residuals(fitted).derivatives.gradients
        errors = np.abs(gradients).sum(axis=1) + 1e-9
        row = self.generator.choices(range(len(gradients)), errors.tolist())[0]
        terms, gradient = self.basis.values[slots].astype(float), gradients[row]
        pull, spread = (terms * -gradient) @ terms.T, (terms * np.abs(gradient)) @ terms.T
        # The leading generalised eigenvectors, with a small ridge so that they exist.
        spread += np.eye(len(slots)) * (0.02 * np.trace(spread) / len(slots) + 1e-3 * errors[row])
        direction = eigh(pull, spread)[1][:, -1 - self._early(len(slots))]
        return row, _PUSH * np.sqrt(errors[row]) * direction


def _split(sums: Sums, rows: list[int], slots: list[int], directions: Floats) -> Sums:
    """Each of these bids as two, pushed opposite ways (rows, terms) over the given terms."""
    wide = sums.over([*sums.slots.tolist(), *slots])
    places = [wide.slots.tolist().index(slot) for slot in slots]
    both = [*range(len(sums.outputs)), *rows]
    split = Sums(wide.slots, wide.weights[both], wide.used[both], wide.outputs[both])
    for halves, sign in ((rows, 1), (range(len(sums.outputs), len(both)), -1)):
        split.used[np.ix_(halves, places)] = True
        split.weights[np.ix_(halves, places)] += sign * directions
        split.weights[halves, 0] -= np.log(2)  # so that together they have the old bid's share
    return split.subset(np.arange(len(both)))


def anchored(sums: Sums, loss: Loss) -> Sums:
    """Of two bids only the difference matters, so the first becomes a constant."""
    if not loss.n_constant(len(sums.outputs)):
        return sums
    used = np.array([sums.slots == sums.slots[0], sums.used.any(axis=0)])
    return sums._replace(weights=sums.weights - sums.weights[0], used=used)
