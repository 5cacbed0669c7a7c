"""Terms that compare two columns of a row, and the screen that finds those likely to transfer.

Another platform moves each gene up or down a little among the others. So a pair is judged not by
its comparison but by the chance that this survives such a move, which grows with the gap between
the two ranks. No column is in two pairs, so one that fails costs a single vote.
"""

import math
from functools import cached_property
from random import Random
from typing import Any

import numpy as np
from scipy import sparse

from handful.arrays import Floats, Ints
from handful.formula.operators import Op
from handful.search.basis import Basis
from handful.search.screening import best_places
from handful.search.solver import Derivatives
from handful.search.terms import Algebra, Family, Pair, Plain, Term, TermSet
from handful.search.vocabulary import Vocabulary

_SAFE_GAP = 0.3  # of a row's columns: two platforms seldom differ more about a gap in rank
_WORK = 6e6  # cells of pairs that one screen reads
_GROWTH = 1 / 6  # new pairs in a screen, for each paired column: few, so that the screen decides
_FEW_CLASSES = 5  # so many can each have pairs of their own, which transfer better than shared
_FEWEST_SIDES, _MOST_SIDES = 20, 200  # the columns tried on each side of a pair, for each sum


class Above(Pair):
    """x > y"""

    family, size, surcharge, jumps = Family.SIMPLE, 2, 0.0, True
    spread = 0.5  # a fair coin's: any vote may fail elsewhere, however seldom it turns here

    def express(self, algebra: Algebra) -> Any:
        return algebra.call(Op.ABOVE, algebra.column(self.column), algebra.column(self.other))


class PairVocabulary(Vocabulary):
    def __init__(self, basis: Basis, generator: Random) -> None:
        super().__init__(basis, generator, TermSet(()))
        self._pairs: dict[int, Above] = {}  # by each of their columns
        self._rows = basis.sample.rows
        self._is_free = ~np.isin(basis.problem.encoding.features, [*basis.required])

    def __getstate__(self) -> dict[str, Any]:
        """A checkpoint leaves out the copy of the data."""
        return {name: value for name, value in vars(self).items() if name != "_ranks"}

    def promising(self, derivatives: Derivatives, ridge: float) -> list[list[Term]]:
        """Pair up a few more columns. Where cells tie, it matters which is on the left."""
        studies, n_sums = self.basis.studies, len(derivatives.gradients)
        gradients = studies.split(derivatives.gradients)
        count = math.ceil(max(2, len(self._pairs) * _GROWTH) / n_sums)
        work = _WORK / derivatives.gradients.size
        sides = int(np.clip(math.sqrt(work), _FEWEST_SIDES, _MOST_SIDES))
        slopes = np.array([study @ self._ranks for study in gradients])
        for at, trends in enumerate(studies.agreed(slopes)):
            if self._is_free.sum() > 1:
                rising, falling = (
                    np.array(best_places(np.where(self._is_free, merits, -np.inf), sides))
                    for merits in (-trends, trends)
                )
                judges = gradients[:, [at]] if n_sums <= _FEW_CLASSES else gradients
                self._pair_up(rising, falling, self._gains(rising, falling, judges), count)
        found = reversed(dict.fromkeys(self._pairs.values()))
        return [[pair, Above(pair.other, pair.column)] for pair in found]

    def first(self, column: int) -> Term:
        return self._pairs.get(column) or Plain(column)

    def _gains(self, left: Ints, right: Ints, gradients: Floats) -> Floats:
        """How well each pair's chance of holding goes with the gradients: (left, right)."""
        lefts, rights = (self._ranks[:, side].toarray() / _SAFE_GAP for side in (left, right))
        slopes = [gradients @ np.clip(ranks[:, None] - rights, -1, 1) for ranks in lefts.T]
        return np.square(self.basis.studies.agreed(np.stack(slopes, axis=2))).sum(axis=0)

    def _pair_up(self, left: Ints, right: Ints, gains: Floats, count: int) -> None:
        for _ in range(count):
            gains = gains * np.outer(self._is_free[left], self._is_free[right])
            if not gains.any():
                return
            row, place = np.unravel_index(gains.argmax(), gains.shape)
            pair = Above(int(left[row]), int(right[place]))
            self._pairs[pair.column] = self._pairs[pair.other] = pair
            self._is_free[list(pair.columns)] = False

    @cached_property
    def _ranks(self) -> Any:
        """Each cell's rank among its row's non-zero cells, as a share: sparse (rows, columns).

        Ranks are counted from 0, downwards for negative cells, so that zeros stay zeros.
        """
        store = self.basis.problem.store
        shape = len(store.places), store.n_rows
        entries = sparse.csr_array((store.values, store.rows, store.starts), shape)[:, self._rows]
        whole = sparse.csr_array(store.whole[:, self._rows])
        places = np.where(store.places >= 0, shape[0] + store.places, np.arange(shape[0]))
        cells = sparse.vstack([entries, whole], format="csr")[places].T.tocsr()
        for row in np.split(cells.data, cells.indptr[1:-1]):
            values, at, counts = np.unique(row, return_inverse=True, return_counts=True)
            ranks = np.cumsum(counts) - counts / 2 - counts[values < 0].sum()
            row[:] = ranks[at] / max(len(row), 1)
        return cells.astype(np.float32).tocsc()
