"""The user's limit on columns, which the paper does not have."""

from typing import NamedTuple

import numpy as np

from handful.engine.arrays import Flags, Ints
from handful.engine.compile import kernel, lean_kernel
from handful.engine.evaluator import COLUMN
from handful.sbb.programs import Programs


class ColumnLimit(NamedTuple):
    most: int
    sources: Ints  # (stored columns,) the input column that each counts as
    marked: Flags  # (input columns,) scratch, all False between uses


def new_limit(sources: Ints, most: int) -> ColumnLimit:
    return ColumnLimit(int(most), sources.astype(np.int64), np.zeros(sources.max() + 1, np.bool_))


@kernel
def excess_columns(limit: ColumnLimit, members: Ints, sizes: Ints, programs: Programs) -> Ints:
    """How many columns too many each team reads."""
    excess = np.zeros(len(sizes), np.int64)
    for team in range(len(sizes) if limit.most < len(limit.sources) else 0):
        learners, n_lines = members[team, : sizes[team]], 0
        for learner in learners:
            n_lines += programs.code_lengths[learner]
        if n_lines // 2 > limit.most:  # a column takes a line to read and another to use
            excess[team] = max(0, _mark(limit, learners, programs, np.True_) - limit.most)
            _mark(limit, learners, programs, np.False_)
    return excess


@lean_kernel
def _mark(limit: ColumnLimit, learners: Ints, programs: Programs, mark: np.bool_) -> int:
    """Mark the columns that these learners read, and count the marks that changed."""
    changed = 0
    for learner in learners:
        for line in range(programs.code_lengths[learner]):
            if programs.code[learner, line, 0] == COLUMN:
                source = limit.sources[programs.code[learner, line, 1]]
                changed += limit.marked[source] != mark
                limit.marked[source] = mark
    return changed
