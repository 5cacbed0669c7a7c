"""The held-out results of a study, as data frames."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from handful.engine.arrays import Floats, Ints
from handful.model.layout import counted, table_lines
from handful.study.kinds.base import Kind
from handful.study.outcomes import Outcome, pooled
from handful.study.rows import Rows
from handful.study.statistics import LEVEL, permutation_p

_ENOUGH_SHUFFLES = round(1 / LEVEL) - 1  # with fewer, p cannot fall to the level


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Validation:
    """A `fold` counts from 1, and is 0 for a test set. A `row` is a place in X, or in the test set.

    A projection labels a row by the majority of its judges, which learn the training points.
    """

    kind: Kind
    score: float  # over all the held-out rows
    low: float  # its 95% interval
    high: float
    chance: float
    n_folds: int  # 0 for a test set
    n_groups: int | None
    shuffled_scores: Floats  # one for each permutation
    sizes: pd.DataFrame  # by the most columns allowed: score, low, high
    folds: pd.DataFrame  # by fold: rows, columns, size, score
    predictions: pd.DataFrame  # by row: fold, label, prediction, and for teams p_CLASS
    models: dict[int, Any]  # each fold's chosen model, with its front
    # The rest are None where the kind of model has no such table.
    recall: pd.DataFrame = None  # by class: rows, recall
    confusion: pd.DataFrame = None  # rows by true class (down) and predicted class (across)
    judges: pd.DataFrame = None  # projections: fold, judge, detection, accuracy
    points: pd.DataFrame = None  # projections, each fold in its own axes: fold, row, held_out, ...

    @property
    def p_value(self) -> float | None:
        if not len(self.shuffled_scores):
            return None
        return permutation_p(self.score, self.shuffled_scores)

    @property
    def better_than_chance(self) -> bool:
        """By the permutations, if there are enough to reach 0.05; and otherwise by the interval."""
        if self.p_value is not None and len(self.shuffled_scores) >= _ENOUGH_SHUFFLES:
            return self.p_value <= LEVEL
        return self.low > self.chance

    @property
    def verdict(self) -> str:
        evidence = f"{self.chance:.3f}"
        if self.p_value is not None:
            shuffles = counted(len(self.shuffled_scores), "shuffle")
            evidence += f"; p = {self.p_value:.3g} by {shuffles} of the labels"
            if len(self.shuffled_scores) < _ENOUGH_SHUFFLES:
                evidence += f", but it takes {_ENOUGH_SHUFFLES} to decide, so the interval does"
        if self.better_than_chance:
            return f"That is better than chance ({evidence})."
        return f"That is no better than chance ({evidence}): nothing was found that holds up."

    def __str__(self) -> str:
        rows = counted(len(self.predictions), "row")
        rows += "" if self.n_groups is None else f" in {counted(self.n_groups, 'group')}"
        how = f"the whole search repeated in {self.n_folds} folds" if self.n_folds else "test set"
        lines = [
            f"{self.kind.score_name} on held-out rows ({rows}, {how}):",
            f"{self.score:.3f}, with a 95% interval of {self.low:.3f} to {self.high:.3f}.",
            self.verdict,
            "",
            *self.kind.describe(self),
            "",
            *self._size_lines(),
        ]
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"<Validation: {self.score:.3f} ({self.low:.3f} to {self.high:.3f})>"

    def _size_lines(self) -> list[str]:
        widths = self.sizes.index
        shown = widths.isin([1, 2, 3, 5, 10, 20, 50, 100, widths.min() or 1, widths.max()])
        rows = [
            [str(width), f"{score:.3f}", f"{low:.3f} to {high:.3f}"]
            for width, score, low, high in self.sizes[shown].itertuples()
        ]
        return table_lines(["columns, at most", "held-out score", "interval"], rows, ">>>")


def summarise(
    kind: Kind, rows: Rows, outcomes: dict[int, Outcome], shuffled_scores: Floats
) -> Validation:
    groups, folds = rows.scored.groups, rows.folds()
    predicted = pooled(folds, {number: it.predicted for number, it in outcomes.items()})
    return Validation(
        kind=kind,
        **kind.estimate(rows, np.arange(len(folds)), predicted)._asdict(),
        chance=kind.chance(rows),
        n_folds=rows.n_folds,
        n_groups=None if groups is None else len(np.unique(groups)),
        shuffled_scores=shuffled_scores,
        sizes=_sizes(kind, rows, outcomes),
        folds=_folds(kind, rows.scored.labels, folds, outcomes),
        models={number: it.model for number, it in outcomes.items()},
        **kind.tables(rows, outcomes),
    )


def _sizes(kind: Kind, rows: Rows, outcomes: dict[int, Outcome]) -> pd.DataFrame:
    """From the narrowest width at which every fold has a model, to the widest that any has."""
    curves = [it.by_width for it in outcomes.values()]
    cut_short = [
        max(it.by_width)
        for it in outcomes.values()
        if any(len(model.columns) > max(it.by_width) for model in it.model.front)
    ]
    narrowest = max(map(min, curves))
    widest = max(narrowest, min(cut_short, default=max(map(max, curves))))
    widths = range(narrowest, widest + 1)
    some = np.concatenate([it.curve_rows for it in outcomes.values()])
    predictions = (
        np.concatenate([curve[max(it for it in curve if it <= width)] for curve in curves])
        for width in widths
    )
    estimates = [kind.estimate(rows, some, predicted) for predicted in predictions]
    return pd.DataFrame(estimates, pd.Index(widths, name="columns"))


def _folds(kind: Kind, labels: Ints, folds: Ints, outcomes: dict[int, Outcome]) -> pd.DataFrame:
    records = [
        {
            "fold": number,
            "rows": len(it.predicted),
            "columns": len(it.model.columns),
            "size": it.model.size,
            "score": kind.score(labels[folds == number], it.predicted),
        }
        for number, it in outcomes.items()
    ]
    return pd.DataFrame(records).set_index("fold")
