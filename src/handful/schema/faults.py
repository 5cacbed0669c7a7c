"""What is wrong with one new column. `check` weighs the columns together.

A `Tally` counts the cells that the training summary makes odd. From it come a `plain_fault`, which
is enough to refuse a table, and a `shift`, which counts only if most columns show one.
"""

from dataclasses import dataclass
from functools import lru_cache
from math import inf, log, log1p, log2, sqrt
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from handful.arrays import Flags
from handful.schema.schema import Cells, Input
from handful.schema.spellings import MISSING_CODES
from handful.schema.summary import FEWEST_ROWS, HIGHEST_LOG, PERCENTILES, Summary, skew
from handful.wording import listed

_BLOCK = 65_536  # rows at a time, which stay in the cache

# Which cells are odd.
_FAR_RATIO = 3  # a positive column cannot fall by a whole range, so a ratio serves below it
_NARROW_RATIO = 10  # of its extent to its low end: a wider column may well reach 0
_ROWS_FOR_HALF = 20  # so many, besides those at the ends, span about half a normal range
_ROWS_FOR_A_SIGN = 100  # so many rows, or many zeros, show that a column is never negative
_STRANGE_SPREADS = 3
_NEAR = 0.1  # no change of unit moves a value by so small a share, though later years do

# How many odd cells make a fault.
_FEWEST_ODD_ROWS = 3  # fewer odd rows may be odd patients
_FAR_SHARE = 0.25  # of a column's rows: as when a second batch is in other units
_NEARLY_ALL = 0.9
_ROWS_FOR_A_SHIFT = 8  # so many unusual rows together are no accident
_ROWS_FOR_A_LOST_SIGN = 40  # if a sixth are negative, so many have none once in 1,000 files
_SHIFT_RATIO, _PLAIN_RATIO = 10, 100  # by which a column's values have shrunk
_CODED_SHARE = 0.02  # of a column's rows: fewer may really have that value
_SKEWED = 1 / 3  # the upper half of a column is then twice as wide as the lower
_CHANCE = 0.001  # that a file of the lowest class alone seems to have lost its tail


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
        sizes = [max(abs(centre), spread) for _, centre, spread in self.summary.classes]
        _, _, lower, _, upper, _, _ = self.summary.quantiles
        if sizes and (lower or upper):  # a few wild cells inflate every class, but no quartile
            sizes.append(max(-lower, upper))
        return times * max(abs(self.lowest), abs(self.highest)) < min(sizes, default=0)

    def add(self, cells: Cells, is_far: Flags) -> None:
        """Count some rows, and mark in `is_far` those that are far from training."""
        self.rows += len(cells.missing)
        self.missing += _count(cells.missing)
        if self.input.kind == "category":
            self._mark(is_far, self._add_levels(cells.values))
        elif self.input.kind != "word" and self.summary.quantiles:
            ranges = _Ranges.of(self.summary)
            for start in range(0, len(is_far), _BLOCK):
                self._add_raw(cells.raw[start : start + _BLOCK])
                self._add_numbers(cells.values[start : start + _BLOCK], ranges)
            if ranges:
                self._add_far(cells.values, ranges, is_far)

    def _mark(self, is_far: Flags, far: Flags) -> None:
        self.far += _count(far)
        is_far |= far

    def _add_levels(self, levels: NDArray[Any]) -> Flags:
        seen = {None, *map(self.input.key, self.summary.levels)}
        unknown = {level for level in set(levels) if self.input.key(level) not in seen}
        self.unknown = self.unknown or min(unknown, default="")
        return np.array([level in unknown for level in levels], bool)

    def _add_raw(self, raw: NDArray[Any]) -> None:
        # Unless training had whole numbers, no verdict asks for more than these few.
        if self.summary.whole or not self.fractional or self.nonzero < _ROWS_FOR_A_SHIFT:
            self.highest_raw = np.fmax.reduce(raw, initial=self.highest_raw)
            self.nonzero += _count(_beyond(raw, 0, 0))
            self.fractional += _count(raw > np.floor(raw))

    def _add_numbers(self, values: NDArray[Any], ranges: "_Ranges | None") -> None:
        low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
        self.lowest, self.highest = min(self.lowest, low), max(self.highest, high)

        def n_beyond(start: float, end: float) -> int:
            below = _count(values < start) if low < start else 0
            return below + (_count(values > end) if high > end else 0)

        if ranges and low <= high:  # or else every cell is missing
            self.unusual += n_beyond(*ranges.usual)
            self.outside += n_beyond(*ranges.near)
            # The classes' ranges do not meet, so a value is beyond all of them, or all but one.
            self.strange += sum(n_beyond(*ends) for ends in ranges.classes)
            if len(ranges.classes) > 1:
                self.strange -= (len(ranges.classes) - 1) * _count(values == values)

    def _add_far(self, values: NDArray[Any], ranges: "_Ranges", is_far: Flags) -> None:
        (low, high), is_positive = ranges.within_reach, self.summary.quantiles[0] >= 0
        if self.lowest >= (max(low, 0) if is_positive else low) and self.highest <= high:
            return
        far = _beyond(values, low, high)
        suspects = values[far | (values < 0) if is_positive else far]
        # Only a training range can show that -1 is no measurement.
        if (codes := suspects[np.isin(suspects, (-1, *MISSING_CODES))]).size:
            self.coded, self.code = self.coded + codes.size, codes[0]
            far |= values == self.code
        self._mark(is_far, far)


class _Ranges(NamedTuple):
    """Past these a value is `unusual`, `outside`, `far`; and past all the last, `strange`."""

    usual: tuple[float, float]
    near: tuple[float, float]
    within_reach: tuple[float, float]
    classes: list[tuple[float, float]]  # joined where they overlap

    @staticmethod
    @lru_cache(10_000)
    def of(summary: Summary) -> "_Ranges | None":
        lowest, low, *_, high, highest = summary.quantiles
        if lowest == highest:  # constant but for a row or two: it has no scale to speak of
            return None
        typical = sum(spread for _, _, spread in summary.classes) / max(len(summary.classes), 1)
        by_class = []
        for _, centre, spread in summary.classes:
            low, high = min(low, centre - spread), max(high, centre + spread)
            reach = max(_STRANGE_SPREADS * max(spread, typical), _NEAR * abs(centre))
            by_class.append((centre - reach, centre + reach))
        joined: list[tuple[float, float]] = []
        for start, end in sorted(by_class):
            if joined and start <= joined[-1][1]:
                start, end = joined[-1][0], max(end, joined.pop()[1])
            joined.append((start, end))
        low, high = max(low, lowest), min(high, highest)
        usual = low - _NEAR * abs(low), high + _NEAR * abs(high)
        return _Ranges(usual, _widened(summary, 0.25), _widened(summary, 1), joined)


def _widened(summary: Summary, share: float) -> tuple[float, float]:
    """The training range, with this share of its extent added at each end."""
    low, _, quartile, *_, high = summary.quantiles
    # Few rows show only part of a column's range, above all of a long upper tail.
    unseen = _ROWS_FOR_HALF / max(summary.rows - 2 * FEWEST_ROWS, 1)
    extent = (high - low) * (1 + unseen)
    below = low - max(share * extent, _NEAR * abs(low))
    above = high + max(share * extent, _NEAR * abs(high))
    if low >= 0:
        ratio = high / max(low, high / _NARROW_RATIO)
        above *= ratio ** (share * unseen)
    if extent < _NARROW_RATIO * low:
        below = max(below, low / _FAR_RATIO ** (1 + unseen))
    elif low == quartile == 0 or (low >= 0 and summary.rows >= _ROWS_FOR_A_SIGN):
        below = max(below, 0)
    return below, above


def _beyond(values: NDArray[Any], low: float, high: float) -> Flags:
    return (values < low) | (values > high)


def _count(marks: Flags) -> int:
    return int(np.count_nonzero(marks))


def is_measured(tally: Tally) -> bool:
    return tally.input.kind in ("number", "count") and bool(tally.summary.quantiles)


def is_mostly_missing(tally: Tally) -> bool:
    halfway = (1 + tally.summary.missing) / 2  # from the training share to all
    return tally.missing >= _FEWEST_ODD_ROWS and tally.missing > halfway * tally.rows


def plain_fault(tally: Tally) -> str | None:
    """What is wrong with a column, where that alone is enough to refuse the table."""

    def is_enough(count: int, share: float) -> bool:
        return count >= max(_FEWEST_ODD_ROWS, share * tally.known)

    summary = tally.summary
    if tally.input.kind == "category":
        if summary.other < 1 - _NEARLY_ALL and is_enough(tally.far, _NEARLY_ALL):
            return (
                f"{tally.input.name!r} has unknown categories, such as {tally.unknown!r}, "
                f"and in training had {listed(summary.levels)}"
            )
    elif is_measured(tally):
        # Rows can really be -1 or 99. But two of -9, and little else so odd, are no chance.
        is_spike = tally.code <= -9 and tally.coded >= max(2, tally.far / 2)
        if is_spike or is_enough(tally.coded, _CODED_SHARE):
            return f"{ranges(tally)}. If {tally.code:g} means missing, leave those cells empty"
        if is_enough(tally.far, _FAR_SHARE) or _has_moved(tally, tally.outside, _PLAIN_RATIO):
            return ranges(tally)
        if _has_lost_its_tail(tally):
            return f"{ranges(tally)}. It looks like logs, having lost its long tail"
    return None


def shift(tally: Tally) -> str | None:
    """A sign of another scale whose range overlaps the training one."""
    if _is_logs_for_counts(tally):
        return f"{ranges(tally)}. It looks like logs, and was whole numbers"
    if _is_counts_for_logs(tally):
        return f"{ranges(tally)}. It is whole numbers, and looked like logs"
    if _has_lost_its_sign(tally) or _has_moved(tally, tally.unusual, _SHIFT_RATIO):
        return ranges(tally)
    if tally.strange >= max(_ROWS_FOR_A_SHIFT, _FAR_SHARE * tally.known):
        return f"{ranges(tally)}. Many of its values are unlike those of any class"
    return None


def is_rescaled(tally: Tally) -> bool:
    """Whether it is more than the training range carried further, as in extrapolation."""
    is_logged = (
        _is_logs_for_counts(tally) or _is_counts_for_logs(tally) or _has_lost_its_tail(tally)
    )
    return is_logged or tally.far == tally.known or tally.is_smaller(_SHIFT_RATIO)


def _has_moved(tally: Tally, odd_rows: int, ratio: float) -> bool:
    """Whether nearly all rows are odd, or all have shrunk, which keeps them in a range about 0."""
    has_shrunk = tally.nonzero >= _ROWS_FOR_A_SHIFT and tally.is_smaller(ratio)
    return has_shrunk or odd_rows >= max(_ROWS_FOR_A_SHIFT, _NEARLY_ALL * tally.known)


def _is_logs_for_counts(tally: Tally) -> bool:
    lowest, *_, highest = tally.summary.quantiles
    is_count = tally.input.kind == "count"
    # Small whole numbers with few zeros are grades, which may well be averaged.
    like_counts = is_count or _is_sparse(tally) or (lowest >= 0 and highest > HIGHEST_LOG)
    enough = max(1 if is_count else _FEWEST_ODD_ROWS, tally.nonzero / 2)
    like_logs = tally.fractional >= enough and tally.highest_raw < HIGHEST_LOG
    return tally.summary.whole and like_counts and like_logs


def _is_counts_for_logs(tally: Tally) -> bool:
    summary = tally.summary
    if tally.input.kind == "count" or summary.whole or summary.quantiles[-1] >= HIGHEST_LOG:
        return False
    is_whole = tally.nonzero >= _ROWS_FOR_A_SHIFT and not tally.fractional
    return is_whole and (_is_sparse(tally) or tally.far >= _FEWEST_ODD_ROWS)  # or else just rounded


def _is_sparse(tally: Tally) -> bool:
    lowest, _, quartile, *_, highest = tally.summary.quantiles
    return lowest == quartile == 0 and highest > 1


def _has_lost_its_sign(tally: Tally) -> bool:
    """As when log ratios, often negative in every class, give way to amounts."""
    _, _, quartile, *_ = tally.summary.quantiles
    was_signed = quartile < 0 and all(
        centre < spread for _, centre, spread in tally.summary.classes
    )
    return was_signed and tally.lowest >= 0 and tally.known >= _ROWS_FOR_A_LOST_SIGN


def _has_lost_its_tail(tally: Tally) -> bool:
    """As when an amount is given as its log, which can lie wholly within the training range."""
    if tally.known < _ROWS_FOR_A_SHIFT:
        return False
    quantiles, top = np.array(tally.summary.quantiles), tally.highest
    has_tail = quantiles[0] >= 0 and quantiles[2] > 0 and skew(quantiles) > _SKEWED
    if not (has_tail and tally.fractional and 0 < top < log2(1 + 2 * quantiles[-1])):
        return False
    # The share of rows that stay below the top: in training, and in each class if log-normal.
    shares = [float(np.interp(top, quantiles, PERCENTILES)) / 100]
    for _, centre, spread in tally.summary.classes:
        if centre <= 0 or spread <= 0:
            return False
        variance = log1p((spread / centre) ** 2)
        shares.append(NormalDist(log(centre) - variance / 2, sqrt(variance)).cdf(log(top)))
    # New rows can be no surer a sign than the training rows of a class are a guide.
    rows = min(tally.known, tally.summary.rows / max(len(tally.summary.classes), 1))
    return bool(max(shares) ** rows < _CHANCE)


def ranges(tally: Tally) -> str:
    low, *_, high = tally.summary.quantiles
    name = repr(tally.input.name) + (", once normalised," if tally.input.kind == "count" else "")
    return (
        f"{name} runs from {_short(tally.lowest)} to {_short(tally.highest)}, "
        f"and in training from about {_short(low)} to {_short(high)}"
    )


def gaps(tally: Tally) -> str:
    text = (
        f"{tally.input.source!r} is missing in {tally.missing / tally.rows:.0%} of the rows, "
        f"and in training in at most {tally.summary.missing:.0%}"
    )
    if is_measured(tally):
        low, *_, high = tally.summary.quantiles
        text += f", where it ran from about {_short(low)} to {_short(high)}"
    return text


def _short(value: float) -> str:
    return f"{value:.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:.3g}"
