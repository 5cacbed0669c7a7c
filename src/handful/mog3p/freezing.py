"""From a search's formulas to frozen projections, with every figure taken from those formulas."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from handful.formula.formula import Formula
from handful.formula.operators import LIMIT
from handful.model.front import Front
from handful.model.projection import Projection
from handful.mog3p.jury import Jury, Verdict
from handful.mog3p.spea2 import non_dominated


class _Judged(NamedTuple):
    axes: tuple[Formula, ...]
    verdict: Verdict

    @property
    def n_columns(self) -> int:
        return len({leaf.name for axis in self.axes for leaf in axis.leaves})

    @property
    def objectives(self) -> tuple[float, float, int]:
        # Rounded, since a picture and its mirror image differ in the last digits.
        separation = float(f"{self.verdict.separation:.10g}")
        return -self.verdict.classifiability, separation, sum(axis.size for axis in self.axes)


def freeze_front(
    jury: Jury, candidates: Iterable[tuple[Formula, ...]], every_width: bool = False
) -> Front[Projection]:
    """The candidates that none dominates once frozen, from small to large.

    Give the most promising first: a stopped run may not reach the last. With `every_width`, no
    candidate loses its place to one that reads more columns.
    """
    problem, finalists = jury.problem, list(candidates)
    verdicts = jury.verdicts(
        finalists, lambda axes: problem.evaluate(axes, jury.rows).T, in_full=True
    )
    judged = [_Judged(*pair) for pair in zip(finalists, verdicts, strict=False)]
    front = _front(
        [it for it in judged if it.verdict.classifiability > 0] or judged[:1], every_width
    )
    schema = problem.schema(axis for it in front for axis in it.axes)
    return Front(
        Projection(
            schema=schema,
            classes=problem.classes,
            axes=it.axes,
            score=it.verdict.classifiability,
            separation=min(it.verdict.separation, LIMIT),  # JSON has no infinity
            judges=dict(it.verdict.judges),
        )
        for it in front
    )


def _front(judged: list[_Judged], every_width: bool) -> list[_Judged]:
    """Of those with equal objectives, the one with fewest columns stays."""
    distinct: dict[tuple[float, float, int], _Judged] = {}
    for it in sorted(judged, key=lambda it: (it.n_columns, it.objectives[::-1])):
        distinct.setdefault(it.objectives, it)
    ordered = list(distinct.values())
    objectives = [(*it.objectives, it.n_columns * every_width) for it in ordered]
    return [ordered[at] for at in non_dominated(np.array(objectives))]
