"""Whether new rows are measured as the training rows were.

Only plain differences refuse a table. Another mix of classes, an extreme patient or a later date
is new data as it should be, and gets at most a remark.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping

import numpy as np

from handful.errors import HandfulError
from handful.schema.faults import (
    Tally,
    gaps,
    is_measured,
    is_mostly_missing,
    is_rescaled,
    plain_fault,
    ranges,
    shift,
)
from handful.schema.schema import Cells, Input
from handful.schema.summary import Summary
from handful.wording import listed

_MOST = 0.75
_COLUMNS_FOR_ONE_ROW = 5  # a row that is far off in so many, and in most, is no extreme patient
_COLUMNS_PER_ODD_ONE = 100  # among thousands of genes a few always differ; in a model none may
_COLUMNS_NAMED = 5
_COLUMNS_OF_A_PLATFORM = 5  # so many seldom all leave their range but for a change of scale

_ACROSS = (
    "If another lab or platform measured it, add --align and --mix (in Python, "
    'model.aligned_to(X, mix)), or fit with --terms pairs (terms="pairs").'
)
_BEYOND = "If the values are right, the model must extrapolate to these rows, and may be far off."
AS_IS = "To use it anyway, add --as-is (in Python, as_is=True)."


class Check:
    """The verdict on the rows that have been added so far. Inputs without a summary are skipped."""

    def __init__(self, inputs: Iterable[Input], any_scale: Collection[str] = ()) -> None:
        """The numbers named in `any_scale` are checked for missing cells alone."""
        self._tallies = [
            Tally(
                feature,
                Summary(summary.missing)
                if feature.name in any_scale and not summary.levels
                else summary,
            )
            for feature in inputs
            if (summary := feature.summary) is not None
        ]
        self.rows = 0
        self.far_rows = 0  # with a value far outside its training range, or an unknown category
        self.doubts: Counter[str] = Counter()  # rows, by what the model finds doubtful in them

    def add(self, cells: Mapping[str, Cells], n_rows: int) -> "Check":
        is_far = np.zeros(n_rows, bool)
        for tally in self._tallies:
            tally.add(cells[tally.input.name], is_far)
        self.rows += n_rows
        self.far_rows += int(np.count_nonzero(is_far))
        return self

    @property
    def problem(self) -> str | None:
        """Why the rows cannot be trusted, with the columns and both ranges; None if they can."""
        if faults := self._on_another_scale():
            message = _message(
                "is not measured as the training rows were", [*faults.values()], "Convert"
            )
            return "\n".join([message, *self._advice(faults)])
        if empty := self._mostly_missing():
            return _message("is mostly missing", empty, "Fill in")
        return None

    def raise_if_refused(self) -> None:
        if problem := self.problem:
            raise HandfulError(f"{problem} {AS_IS}")

    @property
    def remarks(self) -> list[str]:
        """What is worth knowing about rows that are labelled all the same."""
        remarks = []
        if self.far_rows:
            names = listed(tally.input.name for tally in self._tallies if tally.far)
            remarks.append(
                f"Rows with a value unlike any in training: {self.far_rows:,} of {self.rows:,}, "
                f"in {names}. Their results are less sure."
            )
        remarks += self.doubtful
        if empty := [tally.input.source for tally in self._tallies if is_mostly_missing(tally)]:
            remarks.append(f"Mostly missing, unlike in training: {listed(dict.fromkeys(empty))}.")
        return remarks

    @property
    def doubtful(self) -> list[str]:
        """Those of the remarks that are on the results, and not on the columns."""
        counts = ((doubt, count) for doubt, count in self.doubts.items() if count)
        return [
            f"{doubt}: {n:,} of {self.rows:,}. Their results are less sure." for doubt, n in counts
        ]

    def _on_another_scale(self) -> dict[str, str]:
        """The faults, by column."""
        plain = _found(plain_fault, self._tallies)
        if len(plain) > len(self._tallies) // _COLUMNS_PER_ODD_ONE:
            return plain
        # Weaker signs count only when most columns show them.
        measured = [tally for tally in self._tallies if is_measured(tally) and tally.nonzero]
        shifted = _found(shift, measured)
        if 2 * len(shifted) > len(measured):
            return shifted
        far = {tally.input.name: ranges(tally) for tally in measured if tally.far == tally.known}
        return far if len(far) >= max(_COLUMNS_FOR_ONE_ROW, _MOST * len(measured)) else {}

    def _advice(self, faulty: Collection[str]) -> list[str]:
        """Aligning erases real differences, so it is advised only on signs of another platform."""
        measured = [tally for tally in self._tallies if is_measured(tally)]
        odd = [tally for tally in measured if tally.input.name in faulty and not tally.coded]
        moved = [
            tally
            for tally in measured
            if tally.nonzero and not tally.coded and (tally.input.name in faulty or shift(tally))
        ]
        is_plain = len(moved) >= _COLUMNS_OF_A_PLATFORM or any(map(is_rescaled, moved))
        if is_plain and len(moved) > max(1, len(measured) / 2):
            return [_ACROSS]
        return [_BEYOND] if any(tally.outside for tally in odd) else []

    def _mostly_missing(self) -> list[str]:
        """One empty column among several is filled by the model's printed rule."""
        measured = [tally for tally in self._tallies if is_measured(tally)]
        for group in (self._tallies, measured):
            empty = [tally for tally in group if is_mostly_missing(tally)]
            if 2 * len(empty) > len(group):
                return list(dict.fromkeys(map(gaps, empty)))
        return []


def _found(find: Callable[[Tally], str | None], tallies: list[Tally]) -> dict[str, str]:
    return {tally.input.name: fault for tally in tallies if (fault := find(tally))}


def _message(cause: str, faults: list[str], remedy: str) -> str:
    lines = [f"  {fault}." for fault in faults[:_COLUMNS_NAMED]]
    if len(faults) > len(lines):
        lines.append(f"  And {len(faults) - len(lines):,} more.")
    those = "that column" if len(faults) == 1 else "those columns"
    return "\n".join([f"The data {cause}:", *lines, f"{remedy} {those}, or fit on data like this."])
