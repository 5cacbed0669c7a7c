"""Columns that are the outcome again, in other words, in other units or on another scale."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from handful.io.identifiers import words
from handful.io.leaks.evidence import (
    MANY_VALUES,
    Array,
    keeps_order,
    rank_correlation,
    shortlist,
    spread_out,
)
from handful.io.raw import Raw, coded
from handful.schema.cells import as_days, as_levels, as_numbers
from handful.schema.schema import Input
from handful.schema.table import Table

COPY = "a copy of the outcome"
LABEL_COPY = "a copy of the label"

_ALIKE = 0.99  # a correlation that leaves room for rounding, and for a few typing errors
_LEAST_ROWS, _MOST_ROWS = 20, 20_000
_TEMPERATURES = (1.8, 32), (1, 273.15), (1.8, -459.67)  # the only units whose zeros differ


def label_copies(raw: Raw, labels: Array, rows: Array) -> dict[int, str]:
    """The columns that, on these rows, have one value for each class and no two the same."""
    _, firsts, codes = np.unique(labels, return_index=True, return_inverse=True)
    if len(firsts) < 2 or len(rows) < max(_LEAST_ROWS, 2 * len(firsts)):
        return {}
    # A few rows of each class rule out nearly every column of a wide table.
    members = [np.flatnonzero(codes == code)[:_LEAST_ROWS] for code in range(len(firsts))]
    sample = np.concatenate(members)
    own, first = (_marked(raw.matrix[rows[some]]) for some in (sample, firsts[codes[sample]]))
    steady = np.ravel((own != first).sum(axis=0)) == 0
    varied = np.ravel((raw.matrix[rows[firsts[:1]]] != raw.matrix[rows[firsts[1:2]]]).sum(axis=0))
    suspects = np.flatnonzero(steady & (varied > 0)).tolist()
    found = {}
    for at, cells in zip(suspects, Table(raw.matrix).columns(suspects), strict=True):
        values = _marked(cells[rows])
        if len(set(values[firsts])) == len(firsts) and (values == values[firsts][codes]).all():
            found[at] = LABEL_COPY
    return found


def _marked(part: Any) -> Any:
    """With missing cells equal to each other."""
    values = part if isinstance(part, np.ndarray) else part.data
    values[np.isnan(values)] = np.inf
    return part


def number_copies(raw: Raw, y: Array, rows: Array, name: str) -> dict[int, str]:
    """The columns that are the number `name` in other units, or on another scale."""
    some = spread_out(np.arange(len(rows)), _MOST_ROWS)
    suspects = sorted(shortlist(raw, rows, y) - raw.lookups.keys())
    columns = zip(suspects, Table(raw.matrix).columns(suspects), strict=True)
    return {
        at: COPY
        for at, cells in columns
        if _is_restated(cells[rows[some]], y[some], set(words(raw.name(at))), set(words(name)))
    }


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
        return is_temperature or (is_namesake and np.corrcoef(x, y)[0, 1] >= _ALIKE)


def copy_warnings(
    inputs: Sequence[Input], table: Table, quantities: Mapping[str, Array]
) -> Iterator[str]:
    """A sentence on each of a model's inputs that puts the rows in the order of a quantity."""
    some = spread_out(np.arange(table.n_rows), _MOST_ROWS)
    inputs = [column for column in inputs if column.kind != "word"]
    columns = table.rows(some).columns([column.position for column in inputs])
    for column, cells in zip(inputs, columns, strict=True):
        if column.kind == "category":  # any order shows whether its two levels are the event's
            x = coded(as_levels(cells))[0]
        else:
            x = (as_days if column.kind == "date" else as_numbers)(cells, column.name)
        for name, values in quantities.items():
            alike = rank_correlation(x, values[some])
            if abs(alike) >= _ALIKE and np.isfinite(x).sum() >= _LEAST_ROWS:
                yield (
                    f"{column.name!r} may be the {name} again: their rank correlation is "
                    f"{alike:.3f}. The model reads it. If it would not be known in time to "
                    "predict, the score flatters: leave the column out with --drop."
                )
