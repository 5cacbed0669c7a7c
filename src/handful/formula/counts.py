"""Normalising raw counts, by the same rule in training and after."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.formula.cells import as_numbers
from handful.formula.operators import LIMIT
from handful.formula.table import Normalize, Table, widened


def normalized(counts: NDArray[Any], rule: Normalize, totals: Any) -> NDArray[np.float64]:
    """Both rules keep 0 as 0, so sparse data stays sparse."""
    if rule == "log1p":
        return np.log1p(counts)
    return 1e6 * counts / np.where(totals > 0, totals, 1.0)


def row_totals(table: Table, positions: Sequence[int]) -> NDArray[np.float64]:
    """Each row's sum over these columns, less missing cells. Refuses what cannot be a count."""
    if table.is_sparse and not table.lookups.keys() & set(positions):
        part = widened(table.compressed()[:, list(positions)]).tocoo()
        if (odd := np.flatnonzero((part.data < 0) | (part.data > LIMIT))).size:
            at = odd[0]
            raise _not_a_count(table.name(positions[part.col[at]]), part.row[at], part.data[at])
        return np.bincount(part.row, np.nan_to_num(part.data), table.n_rows).astype(float)
    totals = np.zeros(table.n_rows)
    for position, cells in zip(positions, table.columns(positions), strict=True):
        counts = as_numbers(cells, table.name(position))
        if (odd := np.flatnonzero(counts < 0)).size:
            raise _not_a_count(table.name(position), odd[0], counts[odd[0]])
        np.add(totals, counts, out=totals, where=counts > 0)
    return totals


def _not_a_count(name: str, row: int, value: float) -> HandfulError:
    return HandfulError(
        f"Column {name!r} has {value:g} in row {row + 1}, which cannot be a raw count. "
        "Normalise only raw counts. To give another lab's logs to a model of counts, add --align "
        "and --mix (in Python, model.aligned_to(X, mix))."
    )
