"""What stands between a search and overfitting: shrinkage, and a price on each part of a sum."""

from collections.abc import Iterable

import numpy as np
from scipy.special import erfc

from handful.engine.arrays import Floats
from handful.engine.problem import Problem
from handful.guided.terms import Shape


class Prices:
    """In nats of loss. They follow from the table's shape and the training rows alone."""

    def __init__(self, problem: Problem, n_rows: float, shrinkage: float, parsimony: float) -> None:
        self.sources = problem.encoding.sources
        self.shrinkage = shrinkage * 2.0 * (100 / n_rows) ** 0.25
        # With many rows a nat is too little for a reader to care about.
        self.nat = max(1.0, n_rows * 0.0005)
        self.mention = self.nat * parsimony
        # A shape that offers more ways to fit noise, or is harder to read, must earn more.
        pair = 5.5 * self.mention + np.log(problem.n_columns) * parsimony
        extras = dict.fromkeys((Shape.STEP, Shape.FLOOR, Shape.CAP), 4.0 * self.mention)
        extras |= dict.fromkeys((Shape.PRODUCT, Shape.RATIO), pair)
        extras |= {Shape.ONE: 6.5 * self.mention, Shape.LOG: 0.3 * self.mention}
        self.by_shape = np.array([self.mention + extras.get(shape, 0.0) for shape in Shape])
        self.by_source = np.zeros(self.sources.max() + 1)
        self.doubts = np.ones(len(self.by_source))  # that a column looks good alone only by luck

    def rank_columns(self, gains: Floats) -> None:
        """Price each column by how it does alone, given gains of shape (sums, columns).

        With few rows, some column always seems to mend the last errors. So a column that is
        surely of use alone costs the log of its rank, and any other the log of all there are.
        """
        blind = self.by_source[:] = np.log(len(self.sources))
        for row in gains:
            useful = np.flatnonzero(row)
            order = useful[np.argsort(-row[useful], kind="stable")]
            ranks = np.arange(1, len(order) + 1)
            # Twice a gain is a chi-square. This is the false discovery rate of the best so many.
            by_luck = np.minimum(gains.size * erfc(np.sqrt(row[order])) / ranks, 1)
            prices = by_luck * blind + (1 - by_luck) * np.log(ranks)
            np.minimum.at(self.by_source, self.sources[order], prices)
            np.minimum.at(self.doubts, self.sources[order], by_luck)

    def columns(self, sources: Iterable[int]) -> float:
        return float(sum(self.by_source[source] for source in sorted(sources)))

    def ridge(self, n_columns: int) -> float:
        """The same signal spread over more columns means smaller weights, so more shrinkage."""
        return self.shrinkage * (max(n_columns, 2) / 10) ** 1.4
