"""What the tests on cells share: ranks, bars against luck, and the columns worth testing."""

from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from handful.io.raw import Raw
from handful.schema.cells import as_days
from handful.schema.table import decoded

Array = NDArray[Any]

CHANCE = 1e-3  # that a test blames some innocent column of a table
MANY_VALUES = 10  # with fewer, a measurement may look like anything by chance
_SHORTLIST = 100
_ROWS_SAMPLED = 200
_COLUMNS_AT_ONCE = 2_000


def z_needed(n_tests: int) -> float:
    """Bonferroni's bar, in standard errors."""
    return -NormalDist().inv_cdf(CHANCE / n_tests)


def ranks(values: Array) -> Array:
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray(np.cumsum(counts) - counts / 2)[codes]


def rank_correlation(x: Array, y: Array) -> float:
    """Spearman's, over the rows where x is known; 0 if either is constant."""
    is_known = ~np.isnan(x)
    x, y = ranks(x[is_known]), ranks(y[is_known])
    return float(np.corrcoef(x, y)[0, 1]) if len(x) and np.ptp(x) and np.ptp(y) else 0.0


def rank_z(x: Array, y: Array) -> float:
    """The same, in standard errors."""
    return float(rank_correlation(x, y) * np.sqrt(np.count_nonzero(~np.isnan(x))))


def keeps_order(x: Array, y: Array) -> bool:
    """Whether x only rises, or only falls, as y rises. Either may have been rounded."""
    in_order = (signed[np.lexsort((signed, y))] for signed in (x, -x))
    return any((values[1:] >= values[:-1]).all() for values in in_order)


def spread_out(positions: Array, most: int) -> Array:
    return positions[:: 1 + len(positions) // most]


def is_date(raw: Raw, at: int) -> bool:
    return at in raw.lookups and raw.lookups[at].dtype.kind == "M"


def clock_readings(raw: Raw, at: int) -> Array:
    """A column's numbers, or its dates as days."""
    cells = raw.stored(at)
    return as_days(decoded(cells, raw.lookups[at]), raw.name(at)) if is_date(raw, at) else cells


def from_both_sides(flags: Array, most: int) -> Array:
    """Some rows with the flag and some without, since either may be rare."""
    return np.concatenate([spread_out(np.flatnonzero(side), most) for side in (~flags, flags)])


def shortlist(raw: Raw, outcome: Array) -> set[int]:
    """The columns whose values, or whose gaps, go most closely with a part of the outcome."""
    if raw.matrix.shape[1] <= _SHORTLIST:
        return set(range(raw.matrix.shape[1]))
    sample = np.unique(outcome, return_index=True)[1]
    if len(sample) == 2:
        sample = from_both_sides(outcome == outcome.max(), _ROWS_SAMPLED // 2)
    sample = spread_out(sample, _ROWS_SAMPLED)
    head, columns = raw.matrix[sample], np.arange(raw.matrix.shape[1])
    if sparse.issparse(head):
        columns = np.unique(head.indices)
        head = head.tocsc()[:, columns]
    centred, closeness = ranks(outcome[sample]) - len(sample) / 2, np.zeros(len(columns))
    for start in range(0, len(columns), _COLUMNS_AT_ONCE):
        some = slice(start, start + _COLUMNS_AT_ONCE)
        cells = head[:, some].toarray() if sparse.issparse(head) else head[:, some]
        with np.errstate(all="ignore"):
            is_known = np.isfinite(cells)
            filled = np.where(is_known, cells, np.nansum(cells, axis=0) / is_known.sum(axis=0))
            values, gaps = (abs(centred @ part) / part.std(axis=0) for part in (filled, is_known))
        closeness[some] = np.nan_to_num([values, gaps], posinf=0).max(axis=0)
    return set(columns[np.argsort(-closeness)[:_SHORTLIST]].tolist())
