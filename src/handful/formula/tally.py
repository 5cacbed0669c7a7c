"""Counting the cells of a new column that its training summary makes odd."""

from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handful.formula.schema import Cells, Input
from handful.formula.spellings import MISSING_CODES
from handful.formula.summary import FEWEST_ROWS, Summary

_FAR_RATIO = 3  # a positive column cannot fall by a whole range, so a ratio serves below it
_NARROW_RATIO = 10  # of its width to its low end: a wider column may well reach 0
_ROWS_FOR_HALF = (
    20  # so many, besides those at the ends, span about half the range of a normal column
)
_ROWS_FOR_A_SIGN = 100  # so many rows, or many zeros, show that a column is never negative
_STRANGE_SPREADS = 3
_NEAR = 0.1  # no change of unit moves a value by so small a share, though later years do


@dataclass
class Tally:
    """Counts add up, so blocks of a file give the tally of the whole."""

    input: Input
    summary: Summary
    rows: int = 0
    missing: int = 0
    unusual: int = 0  # outside the range that held nearly all of every class
    strange: int = 0  # several spreads from the centre of every class
    outside: int = 0  # clear of the training range, by a quarter of it
    far: int = 0  # clear of it by a whole range; or of an unknown category
    coded: int = 0  # such as -9 among positive numbers
    code: float = 0.0
    nonzero: int = 0
    fractional: int = 0  # before any normalising
    highest_raw: float = -inf
    lowest: float = inf
    highest: float = -inf
    unknown: str = ""  # one such category

    @property
    def known(self) -> int:
        return self.rows - self.missing

    def is_smaller(self, times: float) -> bool:
        """Whether every value is so many times smaller than is usual in any class."""
        sizes = [max(abs(it.centre), it.spread) for it in self.summary.classes]
        _, _, lower, _, upper, _, _ = self.summary.quantiles
        if sizes and (lower or upper):  # a few wild cells inflate every class, but no quartile
            sizes.append(max(-lower, upper))
        return times * max(abs(self.lowest), abs(self.highest)) < min(sizes, default=0)

    def add(self, cells: Cells) -> NDArray[np.bool_]:
        """Count some rows, and return which are far from training."""
        self.rows += len(cells.missing)
        self.missing += _count(cells.missing)
        if self.input.kind == "category":
            far = self._add_levels(cells.values)
        elif self.input.kind != "word" and self.summary.quantiles:
            far = self._add_numbers(cells.values, cells.raw)
        else:
            far = np.zeros(len(cells.missing), bool)
        self.far += _count(far)
        return far

    def _add_levels(self, levels: NDArray[Any]) -> NDArray[np.bool_]:
        seen = {None, *map(self.input.key, self.summary.levels)}
        unknown = {level for level in set(levels) if self.input.key(level) not in seen}
        self.unknown = self.unknown or min(unknown, default="")
        return np.array([level in unknown for level in levels], bool)

    def _add_numbers(self, values: NDArray[Any], raw: NDArray[Any]) -> NDArray[np.bool_]:
        self.lowest = np.fmin.reduce(values, initial=self.lowest)
        self.highest = np.fmax.reduce(values, initial=self.highest)
        self.highest_raw = np.fmax.reduce(raw, initial=self.highest_raw)
        self.nonzero += _count(np.abs(raw) > 0)
        self.fractional += _count(raw > np.floor(raw))
        lowest, *_, highest = self.summary.quantiles
        if lowest == highest:  # constant but for a row or two: it has no scale to speak of
            return np.zeros(len(values), bool)
        self.unusual += _count(_beyond(values, *self._usual_range()))
        self.strange += _count(self._is_strange(values))
        self.outside += _count(_beyond(values, *self._widened_range(0.25)))
        is_far = _beyond(values, *self._widened_range(1))
        is_impossible = is_far | ((values < 0) & (lowest >= 0))
        suspects = values[is_impossible]
        # Only a training range can show that -1 is no measurement.
        if (codes := suspects[np.isin(suspects, (-1, *MISSING_CODES))]).size:
            self.coded, self.code = self.coded + codes.size, codes[0]
            is_far |= values == self.code
        return is_far

    def _is_strange(self, values: NDArray[Any]) -> NDArray[np.bool_]:
        """Unlike every class, which a value between two narrow classes can be too."""
        classes = self.summary.classes
        is_strange = np.full(len(values), bool(classes))
        usual = sum(it.spread for it in classes) / max(len(classes), 1)
        for _, centre, spread in classes:
            reach = max(_STRANGE_SPREADS * max(spread, usual), _NEAR * abs(centre))
            is_strange &= _beyond(values, centre - reach, centre + reach)
        return is_strange

    def _usual_range(self) -> tuple[float, float]:
        lowest, low, *_, high, highest = self.summary.quantiles
        for _, centre, spread in self.summary.classes:
            low, high = min(low, centre - spread), max(high, centre + spread)
        low, high = max(low, lowest), min(high, highest)
        return low - _NEAR * abs(low), high + _NEAR * abs(high)

    def _widened_range(self, share: float) -> tuple[float, float]:
        """The training range, with this share of its width added at each end."""
        low, _, quartile, *_, high = self.summary.quantiles
        # Few rows show only part of a column's range, above all of a long upper tail.
        unseen = _ROWS_FOR_HALF / max(self.summary.rows - 2 * FEWEST_ROWS, 1)
        width = (high - low) * (1 + unseen)
        below = low - max(share * width, _NEAR * abs(low))
        above = high + max(share * width, _NEAR * abs(high))
        if low >= 0:
            ratio = high / max(low, high / _NARROW_RATIO)
            above *= ratio ** (share * unseen)
        if width < _NARROW_RATIO * low:
            below = max(below, low / _FAR_RATIO ** (1 + unseen))
        elif low == quartile == 0 or (low >= 0 and self.summary.rows >= _ROWS_FOR_A_SIGN):
            below = max(below, 0)
        return below, above


def _beyond(values: NDArray[Any], low: float, high: float) -> NDArray[np.bool_]:
    return (values < low) | (values > high)


def _count(marks: NDArray[np.bool_]) -> int:
    return int(np.count_nonzero(marks))
