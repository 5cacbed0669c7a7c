"""Columns that are the outcome again, in other words, in other units or on another scale."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from handful.io.identifiers import words
from handful.io.leaks.evidence import MANY_VALUES, Array, keeps_order, shortlist, spread_out
from handful.io.raw import Raw
from handful.schema.table import Table

ALIKE = 0.99  # a correlation that leaves room for rounding, and for a few typing errors
LEAST_ROWS, MOST_ROWS = 20, 20_000
_TEMPERATURES = (1.8, 32), (1, 273.15), (1.8, -459.67)  # the only units whose zeros differ


def label_copies(raw: Raw, labels: Array) -> Iterator[int]:
    """The columns that have one value for each class, and no two the same."""
    _, firsts, codes = np.unique(labels, return_index=True, return_inverse=True)
    if len(firsts) < 2 or len(labels) < max(LEAST_ROWS, 2 * len(firsts)):
        return
    # A few rows of each class rule out nearly every column of a wide table.
    members = [np.flatnonzero(codes == code)[:LEAST_ROWS] for code in range(len(firsts))]
    sample = np.concatenate(members)
    own, first = (_marked(raw.matrix[some]) for some in (sample, firsts[codes[sample]]))
    steady = np.ravel((own != first).sum(axis=0)) == 0
    varied = np.ravel((raw.matrix[firsts[:1]] != raw.matrix[firsts[1:2]]).sum(axis=0))
    suspects = np.flatnonzero(steady & (varied > 0)).tolist()
    for at, cells in zip(suspects, Table(raw.matrix).columns(suspects), strict=True):
        values = _marked(cells.copy())
        if len(set(values[firsts])) == len(firsts) and (values == values[firsts][codes]).all():
            yield at


def _marked(part: Any) -> Any:
    """With missing cells equal to each other."""
    values = part if isinstance(part, np.ndarray) else part.data
    values[np.isnan(values)] = np.inf
    return part


def number_copies(raw: Raw, y: Array, name: str) -> Iterator[int]:
    """The columns that are the number `name` in other units, or on another scale."""
    some = spread_out(np.arange(len(y)), MOST_ROWS)
    suspects = sorted(shortlist(raw, y) - raw.lookups.keys())
    for at, x in zip(suspects, Table(raw.matrix).columns(suspects), strict=True):
        if _is_restated(x[some], y[some], set(words(raw.name(at))), set(words(name))):
            yield at


def _is_restated(x: Array, y: Array, own_words: set[str], outcome_words: set[str]) -> bool:
    """A law may give a number exactly too, so a curve counts only if it bears the number's name."""
    x, y = x[np.isfinite(x)], y[np.isfinite(x)]
    if len(np.unique(y)) <= MANY_VALUES or not np.ptp(x) or not keeps_order(x, y):
        return False
    if outcome_words and outcome_words <= own_words:
        return True  # log_price, or price_band
    if len(np.unique(x)) <= MANY_VALUES:
        return False
    with np.errstate(all="ignore"):
        if np.allclose(x * y.sum(), y * x.sum(), rtol=0.01):
            return True
        is_temperature = any(
            np.allclose(high - slope * low, zero, atol=1.5)
            for high, low in ((x, y), (y, x))
            for slope, zero in _TEMPERATURES
        )
        is_namesake = any(len(word) > 2 for word in own_words & outcome_words)
        return is_temperature or (is_namesake and np.corrcoef(x, y)[0, 1] >= ALIKE)
