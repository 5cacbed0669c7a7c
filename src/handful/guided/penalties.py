"""What stands between a search and overfitting: shrinkage, and a price on each part of a sum."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import erfc

from handful.engine.arrays import Floats, Ints
from handful.guided.constants import TUNED
from handful.guided.terms import Family, Term


@dataclass(frozen=True)
class Penalties:
    """In nats of loss. They are settled before the search starts, from its training rows alone."""

    shrinkage: float
    nat: float  # the least loss that matters
    mention: float  # the price of a weight on a plain column
    pairing: float  # of choosing a term's second column
    by_source: Floats  # (input columns,) of reading each
    doubts: Floats  # (input columns,) the chance that each looks good alone only by luck

    @classmethod
    def blind(cls, sources: Ints, n_rows: float, shrinkage: float, parsimony: float) -> Self:
        """With every column at the same price. `sources` is the input of each stored column."""
        nat, choice = max(1.0, n_rows * TUNED.noticeable), np.log(len(sources))
        return cls(
            shrinkage=shrinkage * TUNED.ridge * (100 / n_rows) ** TUNED.ridge_by_rows,
            nat=nat,
            mention=nat * parsimony,
            pairing=choice * parsimony,
            by_source=np.full(sources.max() + 1, choice),
            doubts=np.ones(sources.max() + 1),
        )

    def ranked(self, sources: Ints, gains: Floats) -> Self:
        """With each column priced by how it does alone, given gains of shape (sums, columns).

        With few rows, some column always seems to mend the last errors. So a column that is
        surely of use alone costs the log of its rank, and any other the log of all there are.
        """
        by_source, doubts, blind = self.by_source.copy(), self.doubts.copy(), np.log(len(sources))
        for row in gains:
            useful = np.flatnonzero(row)
            order = useful[np.argsort(-row[useful], kind="stable")]
            ranks = np.arange(1, len(order) + 1)
            # Twice a gain is a chi-square. This is the false discovery rate of the best so many.
            by_luck = np.minimum(gains.size * erfc(np.sqrt(row[order])) / ranks, 1)
            prices = by_luck * blind + (1 - by_luck) * np.log(ranks)
            np.minimum.at(by_source, sources[order], prices)
            np.minimum.at(doubts, sources[order], by_luck)
        return replace(self, by_source=by_source, doubts=doubts)

    def term(self, kind: type[Term]) -> float:
        """The price of one weight on a term of this kind."""
        pairing = self.pairing if kind.family is Family.PAIR else 0.0
        return self.mention + (kind.surcharge * self.mention + pairing)

    def columns(self, sources: Iterable[int]) -> float:
        return float(sum(self.by_source[source] for source in sorted(sources)))

    def ridge(self, n_columns: int) -> float:
        return self.shrinkage * (max(n_columns, 2) / 10) ** TUNED.ridge_by_columns
