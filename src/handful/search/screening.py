"""Quick looks at every column, for those that could lower the loss."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from handful.arrays import Flags, Floats, Ints
from handful.engine.problem import Problem
from handful.search.basis import scaled_columns
from handful.search.settings import TUNED
from handful.search.solver import Derivatives

_FULL = 2 / 3  # a column with a smaller share of non-zero cells is screened by those alone
_DENSE = 0.2  # the share of entries from which a dense product is the quicker
_LEVEL_LUCK = 0.5  # nats: a column's levels are its second chance, and luck gains this from one
_FOLDED_VARIANCE = 1 - 2 / np.pi  # of the size of a standard normal value
_CHUNK = 200_000  # cells that are copied at once


class _Block(NamedTuple):
    """One form of some stored columns, scaled."""

    columns: Ints
    values: Any  # float32 (columns, rows), dense or sparse
    variances: Floats  # (columns,)
    luck: float = 0.0  # nats to take off each gain


class Screen:
    """A score test of each stored column, on one sample."""

    def __init__(self, problem: Problem, rows: Ints, shares: Floats) -> None:
        self.problem, self.rows, self.shares = problem, rows, shares
        self.directions: Floats | None = None  # as in `Constraints`

    def __getstate__(self) -> dict[str, Any]:
        """A checkpoint leaves out the copies of the data."""
        return {name: vars(self)[name] for name in ("problem", "rows", "shares", "directions")}

    def gains(self, derivatives: Derivatives, ridge: float) -> Floats:
        """How much the loss might fall if each column joined each sum: (sums, columns)."""
        n_sums, directions = len(derivatives.gradients), self.directions
        gains = np.zeros((self.problem.n_columns, n_sums), np.float32)
        for columns, values, variances, luck in self._blocks:
            signs = None
            if directions is not None and n_sums <= len(directions):  # else a class has several
                signs = directions[-n_sums:, columns]
            rough = rough_gains(values, variances, derivatives, ridge, signs)
            gains[columns] += np.maximum(rough - luck, 0)
        return np.ascontiguousarray(gains.T)

    @cached_property
    def is_common(self) -> Flags:
        """(columns,) whether each has enough non-zero cells to show a pattern with another."""
        store = self.problem.store
        return (store.places >= 0) | (np.diff(store.starts) > TUNED.zeros * store.n_rows)

    def bent(self, gradients: Floats) -> list[int]:
        """The full columns whose two ends differ from their middle, which a slope cannot show."""
        full, centred = self._blocks[0], gradients - gradients.mean()
        parts = np.array_split(full.values, 1 + full.values.size // _CHUNK)
        slopes = np.concatenate([np.abs(part) @ centred for part in parts])
        chance = 2 * np.log(len(slopes) + 1) * _FOLDED_VARIANCE * (centred @ centred)
        return full.columns[best_places(np.where(slopes**2 > chance, slopes**2, -np.inf))].tolist()

    @cached_property
    def _blocks(self) -> tuple[_Block, _Block, _Block]:
        """The full columns; and the others, by presence and by level."""
        store = self.problem.store
        whole = np.flatnonzero(store.places >= 0)
        is_full = np.count_nonzero(store.whole, axis=1) > _FULL * store.n_rows
        is_full |= store.whole.min(axis=1, initial=0) < 0  # 0 is then a level like any other
        values = scaled_columns(store, whole[is_full], self.rows, self.shares)
        shape = len(store.places), store.n_rows
        starts = store.starts.astype(sparse.get_index_dtype(maxval=len(store.rows)))  # as the rows
        cells = sparse.csr_array((store.values, store.rows, starts), shape)[:, self.rows]
        cells.eliminate_zeros()  # a cell that was filled in may be a stored 0
        cells = sparse.vstack([cells, sparse.csr_array(store.whole[np.ix_(~is_full, self.rows)])])
        columns = np.concatenate([np.arange(shape[0]), whole[~is_full]])  # of the rows of `cells`
        kept = np.flatnonzero(np.diff(cells.indptr))
        cells = cells[kept]
        full = _Block(whole[is_full], values, np.ones(len(values)))
        return full, *self._sparse_blocks(columns[kept], cells)

    def _sparse_blocks(self, columns: Ints, cells: Any) -> tuple[_Block, _Block]:
        """Columns with many zeros, as CSR rows: by presence, and by their level where present."""
        counts, starts = np.diff(cells.indptr), cells.indptr[:-1]

        def means(values: Floats) -> Floats:
            return np.add.reduceat(values, starts) / counts if len(values) else values

        def like(values: Floats) -> Any:
            layout = values.astype(np.float32), cells.indices, cells.indptr
            return sparse.csr_array(layout, cells.shape)

        # Like a log for large values, so that a long tail does not hide the others.
        levels = np.arcsinh(2 * cells.data / np.repeat(means(np.abs(cells.data)), counts))
        levels -= np.repeat(means(levels), counts)
        spreads = np.sqrt(means(levels**2))
        varied = np.flatnonzero((spreads > 1e-9) & (counts >= TUNED.least_levels))
        scaled = like(levels / np.repeat(np.maximum(spreads, 1e-9), counts))[varied]
        shares = like(np.ones(cells.nnz)) @ self.shares
        # has(x) is twice as large once scaled.
        present, variances = like(np.full(cells.nnz, 2)), scaled.power(2) @ self.shares
        if cells.nnz > _DENSE * len(columns) * len(self.rows):
            present, scaled = present.toarray(), scaled.toarray()
        return (
            _Block(columns, present, 4 * shares * (1 - shares)),
            _Block(columns[varied], scaled, variances, _LEVEL_LUCK),
        )


def rough_gains(
    terms: Any, variances: Floats, derivatives: Derivatives, ridge: float, signs: Floats | None
) -> Floats:
    """Each term's gain in each sum (terms, sums), as if every row had the mean Hessian.

    `terms` is (terms, rows), dense or sparse. Overlap with the terms in the sums is ignored.
    A term gains nothing where its weight would go against `signs` (sums, terms).
    """
    curvatures = variances.astype(np.float32)[:, None] * (2 * derivatives.hessians.sum(axis=1))
    curvatures += np.float32(2 * ridge)
    slopes = terms @ derivatives.gradients.T
    if signs is not None:
        slopes *= slopes * signs.T <= 0
    return np.divide(np.square(slopes, out=slopes), curvatures, out=slopes)


def best_places(scores: Floats, count: int | None = None) -> list[int]:
    """The places of the highest scores above minus infinity: highest first, then earliest."""
    least = np.partition(scores, -count)[-count] if count and count < len(scores) else -np.inf
    top = np.flatnonzero(scores >= least if least > -np.inf else scores > -np.inf)
    return top[np.argsort(-scores[top], kind="stable")[:count]].tolist()
