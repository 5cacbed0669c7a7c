"""Whether new rows are measured as the training rows were.

Only plain differences refuse a table. Another mix of classes, an extreme patient or a later date
is new data as it should be, and gets at most a remark.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from handful.errors import HandfulError
from handful.formula.schema import Cells, Input
from handful.formula.tally import Tally

_FEWEST_ROWS = 3  # fewer odd rows may be odd patients
_FAR_SHARE = 0.25  # of a column's rows: as when a second batch is in other units
_MOST, _NEARLY_ALL = 0.75, 0.9
_ROWS_FOR_A_SHIFT = 8  # so many unusual rows together are no accident
_SHIFT_RATIO, _PLAIN_RATIO = 10, 100  # by which a column's values have shrunk
_CODED_SHARE = 0.02  # of a column's rows: fewer may really have that value
_HIGHEST_LOG = 30  # no count or intensity reaches 2^30
_COLUMNS_FOR_ONE_ROW = 5  # a row that is far off in so many, and in most, is no extreme patient
_COLUMNS_PER_ODD_ONE = 100  # among thousands of genes a few always differ; in a model none may
_COLUMNS_NAMED = 5

AS_IS = "To use it anyway, add --as-is (in Python, as_is=True)."


class Check:
    """The verdict on the rows that have been added so far. Inputs without a summary are skipped."""

    def __init__(self, inputs: Iterable[Input]) -> None:
        self._tallies = [Tally(it, it.summary) for it in inputs if it.summary is not None]
        self.rows = 0
        self.far_rows = 0  # with a value far outside its training range, or an unknown category

    def add(self, cells: Mapping[str, Cells], n_rows: int) -> "Check":
        is_far = np.zeros(n_rows, bool)
        for tally in self._tallies:
            is_far |= tally.add(cells[tally.input.name])
        self.rows += n_rows
        self.far_rows += int(is_far.sum())
        return self

    @property
    def problem(self) -> str | None:
        """Why the rows cannot be trusted, with the columns and both ranges; None if they can."""
        if faults := self._on_another_scale():
            return _message("is not measured as the training rows were", faults, "Convert")
        if faults := self._mostly_missing():
            return _message("is mostly missing", faults, "Fill in")
        return None

    def raise_if_refused(self) -> None:
        if problem := self.problem:
            raise HandfulError(f"{problem} {AS_IS}")

    @property
    def remarks(self) -> list[str]:
        """What is worth knowing about rows that are labelled all the same."""
        remarks = []
        if self.far_rows:
            names = _listed(it.input.name for it in self._tallies if it.far)
            remarks.append(
                f"Rows with a value unlike any in training: {self.far_rows:,} of {self.rows:,}, "
                f"in {names}. Their results are less sure."
            )
        if empty := [it.input.source for it in self._tallies if _is_mostly_missing(it)]:
            remarks.append(f"Mostly missing, unlike in training: {_listed(empty)}.")
        return remarks

    def _on_another_scale(self) -> list[str]:
        plain = [fault for it in self._tallies if (fault := _plain_fault(it))]
        if len(plain) > len(self._tallies) // _COLUMNS_PER_ODD_ONE:
            return plain
        # Weaker signs count only when most columns show them.
        measured = [it for it in self._tallies if _is_measured(it) and it.nonzero]
        shifted = [fault for it in measured if (fault := _shift(it))]
        if 2 * len(shifted) > len(measured):
            return shifted
        far = [_ranges(it) for it in measured if it.far == it.known]
        return far if len(far) >= max(_COLUMNS_FOR_ONE_ROW, _MOST * len(measured)) else []

    def _mostly_missing(self) -> list[str]:
        """One empty column among several is filled by the model's printed rule."""
        measured = [it for it in self._tallies if _is_measured(it)]
        for group in (self._tallies, measured):
            empty = [it for it in group if _is_mostly_missing(it)]
            if 2 * len(empty) > len(group):
                return list(dict.fromkeys(map(_gaps, empty)))
        return []


def _is_measured(tally: Tally) -> bool:
    return tally.input.kind in ("number", "count") and bool(tally.summary.quantiles)


def _is_mostly_missing(tally: Tally) -> bool:
    halfway = (1 + tally.summary.missing) / 2  # from the training share to all
    return tally.missing >= _FEWEST_ROWS and tally.missing > halfway * tally.rows


def _plain_fault(tally: Tally) -> str | None:
    """What is wrong with a column, where that alone is enough to refuse the table."""

    def is_enough(count: int, share: float) -> bool:
        return count >= max(_FEWEST_ROWS, share * tally.known)

    summary = tally.summary
    if tally.input.kind == "category":
        if summary.other < 1 - _NEARLY_ALL and is_enough(tally.far, _NEARLY_ALL):
            return (
                f"{tally.input.name!r} has unknown categories, such as {tally.unknown!r}, "
                f"and in training had {_listed(summary.levels)}"
            )
    elif _is_measured(tally):
        # Rows can really be -1 or 99. But two of -9, and little else so odd, are no chance.
        is_spike = tally.code <= -9 and tally.coded >= max(2, tally.far / 2)
        if is_spike or is_enough(tally.coded, _CODED_SHARE):
            return f"{_ranges(tally)}. If {tally.code:g} means missing, leave those cells empty"
        if is_enough(tally.far, _FAR_SHARE) or _has_moved(tally, tally.outside, _PLAIN_RATIO):
            return _ranges(tally)
    return None


def _shift(tally: Tally) -> str | None:
    """A sign of another scale whose range overlaps the training one."""
    summary, is_count = tally.summary, tally.input.kind == "count"
    lowest, _, quartile, *_, highest = summary.quantiles
    is_sparse = lowest == quartile == 0 and highest > 1
    if summary.whole and lowest >= 0 and (is_count or is_sparse or highest > _HIGHEST_LOG):
        enough = 1 if is_count else _FEWEST_ROWS
        is_fractional = tally.fractional >= max(enough, tally.nonzero / 2)
        if is_fractional and tally.highest_raw < _HIGHEST_LOG:
            return f"{_ranges(tally)}. It looks like logs, and was whole numbers"
    was_logs = not summary.whole and not is_count and highest < _HIGHEST_LOG
    is_whole = tally.nonzero >= _ROWS_FOR_A_SHIFT and not tally.fractional
    if was_logs and is_whole and (is_sparse or tally.far >= _FEWEST_ROWS):
        return f"{_ranges(tally)}. It is whole numbers, and looked like logs"
    return _ranges(tally) if _has_moved(tally, tally.unusual, _SHIFT_RATIO) else None


def _has_moved(tally: Tally, odd_rows: int, ratio: float) -> bool:
    """Whether nearly all rows are odd, or all have shrunk, which keeps them in a range about 0."""
    has_shrunk = tally.nonzero >= _ROWS_FOR_A_SHIFT and tally.is_smaller(ratio)
    return has_shrunk or odd_rows >= max(_ROWS_FOR_A_SHIFT, _NEARLY_ALL * tally.known)


def _ranges(tally: Tally) -> str:
    low, *_, high = tally.summary.quantiles
    name = repr(tally.input.name) + (", once normalised," if tally.input.kind == "count" else "")
    return (
        f"{name} runs from {_short(tally.lowest)} to {_short(tally.highest)}, "
        f"and in training from about {_short(low)} to {_short(high)}"
    )


def _gaps(tally: Tally) -> str:
    text = (
        f"{tally.input.source!r} is missing in {tally.missing / tally.rows:.0%} of the rows, "
        f"and in training in at most {tally.summary.missing:.0%}"
    )
    if _is_measured(tally):
        low, *_, high = tally.summary.quantiles
        text += f", where it ran from about {_short(low)} to {_short(high)}"
    return text


def _short(value: float) -> str:
    return f"{value:.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:.3g}"


def _message(cause: str, faults: list[str], remedy: str) -> str:
    lines = [f"  {fault}." for fault in faults[:_COLUMNS_NAMED]]
    if len(faults) > len(lines):
        lines.append(f"  And {len(faults) - len(lines):,} more.")
    those = "that column" if len(faults) == 1 else "those columns"
    return "\n".join([f"The data {cause}:", *lines, f"{remedy} {those}, or fit on data like this."])


def _listed(names: Iterable[Any]) -> str:
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - _COLUMNS_NAMED:,} more" * (len(distinct) > _COLUMNS_NAMED)
    return ", ".join(map(repr, distinct[:_COLUMNS_NAMED])) + more
