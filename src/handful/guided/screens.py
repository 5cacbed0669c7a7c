"""Quick looks at every column, and at pairs of them, for those that could lower the loss."""

import numpy as np

from handful.engine.arrays import Floats, Ints
from handful.engine.compile import kernel, lean_kernel
from handful.engine.store import Store, gather
from handful.guided.basis import Basis
from handful.guided.constants import TUNED
from handful.guided.hessians import rough_gain
from handful.guided.objective import Derivatives
from handful.guided.scaling import standardise, tame


def screen_columns(basis: Basis, derivatives: Derivatives, ridge: float) -> Floats:
    """For each sum and stored column, gradient^2 / (2 * Hessian): shape (sums, columns)."""
    store = basis.problem.store
    gains = np.zeros((len(derivatives.gradients), len(store.places)), np.float32)
    _screen_whole(store, basis.points.rows, basis.shares, derivatives, ridge, gains)
    # By row, so that a sparse column's entry finds all that it needs in one place.
    by_row = np.zeros((store.n_rows, 2 * len(gains)), np.float32)
    by_row[basis.points.rows] = np.concatenate([derivatives.gradients, derivatives.hessians]).T
    _screen_entries(store, by_row, derivatives.hessians.sum(axis=1), ridge, gains)
    return gains


@kernel
def _screen_whole(
    store: Store, rows: Ints, shares: Floats, derivatives: Derivatives, ridge: float, gains: Floats
) -> None:
    cells, term = np.empty(len(rows)), np.empty(len(rows), np.float32)
    for column in range(len(store.places)):
        if store.places[column] >= 0:
            gather(store, column, rows, cells)
            standardise(cells, shares, term)
            _raise_gains(term, derivatives, ridge, gains[:, column])
            if tame(cells, shares, term):
                _raise_gains(term, derivatives, ridge, gains[:, column])


@lean_kernel
def _raise_gains(term: Floats, derivatives: Derivatives, ridge: float, gains: Floats) -> None:
    for s in range(len(gains)):
        gains[s] = max(
            gains[s], rough_gain(term, derivatives.gradients[s], derivatives.hessians[s], ridge)
        )


@kernel
def _screen_entries(
    store: Store, by_row: Floats, totals: Floats, ridge: float, gains: Floats
) -> None:
    """Sparse columns are screened as has(x), which is twice as large once scaled."""
    n_sums = len(gains)
    sums = np.empty(2 * n_sums, np.float32)
    for column in range(len(store.places)):
        if store.starts[column + 1] > store.starts[column]:
            _sum_rows(by_row, store.rows[store.starts[column] : store.starts[column + 1]], sums)
            for s in range(n_sums):
                spread = sums[n_sums + s] * max(0.0, 1 - sums[n_sums + s] / (totals[s] + 1e-9))
                gains[s, column] = 4 * sums[s] ** 2 / (2 * (4 * spread + ridge))


@lean_kernel
def _sum_rows(table: Floats, rows: Ints, out: Floats) -> None:
    for j in range(0, len(out), 2):
        first = second = np.float32(0)
        for row in rows:
            first += table[np.uint32(row), j]
            second += table[np.uint32(row), j + 1]
        out[j], out[j + 1] = first, second


def screen_pairs(basis: Basis, derivatives: Derivatives, merit: Floats) -> list[tuple[int, int]]:
    """Pairs of dense columns whose product goes with the gradients by more than chance would.

    Columns are taken by merit, as many as the points can tell apart and the work allows.
    """
    store, n_points = basis.problem.store, len(basis.points.rows)
    count = min(int((TUNED.pair_work / n_points) ** 0.5), n_points // 2)
    columns = np.array(best_places(np.where(store.places >= 0, merit, -np.inf), count), np.int64)
    if len(columns) < 2:
        return []
    terms = np.clip(_standardised(store, columns, basis.points.rows, basis.shares), -2.5, 2.5)
    masses = np.square(derivatives.gradients).sum(axis=1) + 1e-9
    scores = np.max(
        [
            np.square((terms * derivatives.gradients[s]) @ terms.T) / masses[s]
            for s in best_places(masses, 3)
        ],
        axis=0,
    )
    # The product of two columns that go together varies more.
    scores /= 1 + np.square((terms * basis.shares.astype(np.float32)) @ terms.T)
    # Each score is a chi-square, so the best of many reaches twice the log of their number.
    beyond_chance = np.triu(scores) > 2 * np.log(len(columns) ** 2 / 2)
    best = best_places(np.where(beyond_chance, scores, -np.inf).ravel(), TUNED.pairs)
    return [(int(columns[at // len(columns)]), int(columns[at % len(columns)])) for at in best]


def best_places(scores: Floats, count: int | None = None) -> list[int]:
    """The places of the highest scores above minus infinity: highest first, then earliest."""
    floor = -np.inf
    if count is not None and count < len(scores):
        floor = np.partition(scores, -count)[-count]
    top = np.flatnonzero(scores >= floor if floor > -np.inf else scores > floor)
    return top[np.argsort(-scores[top], kind="stable")[:count]].tolist()


@kernel
def _standardised(store: Store, columns: Ints, rows: Ints, shares: Floats) -> Floats:
    cells, terms = np.empty(len(rows)), np.empty((len(columns), len(rows)), np.float32)
    for at in range(len(columns)):
        gather(store, columns[at], rows, cells)
        standardise(cells, shares, terms[at])
    return terms
