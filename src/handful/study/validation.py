"""The held-out results of a study, as data frames."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from handful.engine.arrays import Floats, Ints
from handful.formula.printing import printable
from handful.model.auction import detection
from handful.model.base import counted
from handful.model.layout import table_lines
from handful.study.rows import Rows
from handful.study.runs import Outcome, pooled
from handful.study.statistics import LEVEL, Estimate, estimate, permutation_p

_CLASSES_SHOWN = 12  # in a printed confusion table
_ENOUGH_SHUFFLES = round(1 / LEVEL) - 1  # with fewer, p cannot fall to the level


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Validation:
    """A `fold` counts from 1, and is 0 for a test set. A `row` is a place in X, or in the test set.

    A projection labels a row by the majority of its judges, which learn the training points.
    """

    score: float  # class-wise detection over all the held-out rows
    low: float  # its 95% interval
    high: float
    chance: float
    n_folds: int  # 0 for a test set
    n_groups: int | None
    shuffled_scores: Floats  # one for each permutation
    recall: pd.DataFrame  # by class: rows, recall
    confusion: pd.DataFrame  # rows by true class (down) and predicted class (across)
    sizes: pd.DataFrame  # by the most columns allowed: score, low, high
    folds: pd.DataFrame  # by fold: rows, columns, size, score
    predictions: pd.DataFrame  # by row: fold, label, prediction, and for teams p_CLASS
    models: dict[int, Any]  # each fold's chosen model, with its front
    judges: pd.DataFrame | None  # projections: fold, judge, detection, accuracy
    points: pd.DataFrame | None  # projections, each fold in its own axes: fold, row, held_out, ...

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
            f"Class-wise detection on held-out rows ({rows}, {how}):",
            f"{self.score:.3f}, with a 95% interval of {self.low:.3f} to {self.high:.3f}.",
            self.verdict,
            "",
            *self._class_lines(),
            "",
            *self._size_lines(),
        ]
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"<Validation: {self.score:.3f} ({self.low:.3f} to {self.high:.3f})>"

    def _class_lines(self) -> list[str]:
        shown = self.confusion.columns if len(self.confusion) <= _CLASSES_SHOWN else []
        header = ["class", "rows", "recall", *(f"as {printable(str(it))}" for it in shown)]
        rows = [
            [printable(str(label)), f"{count:,}", f"{recall:.1%}" if count else ""]
            + [f"{it:,}" for it in called[: len(shown)]]
            for (label, count, recall), called in zip(
                self.recall.itertuples(), self.confusion.to_numpy(), strict=True
            )
        ]
        return table_lines(header, rows, "<" + ">" * (len(header) - 1))

    def _size_lines(self) -> list[str]:
        widths = self.sizes.index
        shown = widths.isin([1, 2, 3, 5, 10, 20, 50, 100, widths.min() or 1, widths.max()])
        rows = [
            [str(width), f"{score:.3f}", f"{low:.3f} to {high:.3f}"]
            for width, score, low, high in self.sizes[shown].itertuples()
        ]
        return table_lines(["columns, at most", "held-out score", "interval"], rows, ">>>")


def summarise(rows: Rows, outcomes: dict[int, Outcome], shuffled_scores: Floats) -> Validation:
    labels, groups, folds = rows.scored.labels, rows.scored.groups, rows.folds()
    predicted = pooled(folds, {number: it.predicted for number, it in outcomes.items()})
    confusion = np.zeros((len(rows.classes), len(rows.classes) + 1), np.int64)
    np.add.at(confusion, (labels, predicted), 1)  # the last column is for a judge that failed
    counts, classes = confusion.sum(axis=1), pd.Index(rows.classes, name="class")
    recall = np.diag(confusion) / np.where(counts, counts, np.nan)
    pictures = {number: it.picture for number, it in outcomes.items() if it.picture}
    return Validation(
        **estimate(labels, predicted, groups, rows.n_folds)._asdict(),
        chance=1 / int(np.count_nonzero(counts)),
        n_folds=rows.n_folds,
        n_groups=None if groups is None else int(groups.max()) + 1,
        shuffled_scores=shuffled_scores,
        recall=pd.DataFrame({"rows": counts, "recall": recall}, classes),
        confusion=pd.DataFrame(confusion[:, :-1], classes, classes.rename("prediction")),
        sizes=_sizes(rows, outcomes),
        folds=_folds(labels, folds, outcomes),
        predictions=_predictions(rows, predicted, outcomes),
        models={number: it.model for number, it in outcomes.items()},
        judges=judge_scores(rows, pictures) if pictures else None,
        points=picture_points(rows, pictures) if pictures else None,
    )


def judge_scores(rows: Rows, pictures: dict[int, Any]) -> pd.DataFrame:
    labels, folds = rows.scored.labels, rows.folds()
    return stacked({n: it.scores(labels[folds == n]) for n, it in pictures.items()}, "fold")


def picture_points(rows: Rows, pictures: dict[int, Any]) -> pd.DataFrame:
    labels, known = rows.classes[rows.scored.labels], rows.classes[rows.data.labels]
    folds = rows.folds()
    frames = {
        number: it.points(np.flatnonzero(folds == number), labels[folds == number], known)
        for number, it in pictures.items()
    }
    return stacked(frames, "fold")


def stacked(frames: dict[Any, pd.DataFrame], key: str) -> pd.DataFrame:
    """One frame, whose first column says which each row came from."""
    return pd.concat(frames, names=[key]).reset_index(level=0).reset_index(drop=True)


def estimate_on(rows: Rows, some: Ints, predicted: Ints) -> Estimate:
    groups = None if rows.scored.groups is None else rows.scored.groups[some]
    return estimate(rows.scored.labels[some], predicted, groups, rows.n_folds)


def _sizes(rows: Rows, outcomes: dict[int, Outcome]) -> pd.DataFrame:
    """From the narrowest width at which every fold has a model, to the widest that any has."""
    curves = [it.by_width for it in outcomes.values()]
    widths = range(max(map(min, curves)), max(map(max, curves)) + 1)
    some = np.concatenate([it.curve_rows for it in outcomes.values()])
    predictions = (
        np.concatenate([curve[max(it for it in curve if it <= width)] for curve in curves])
        for width in widths
    )
    estimates = [estimate_on(rows, some, predicted) for predicted in predictions]
    return pd.DataFrame(estimates, pd.Index(widths, name="columns"))


def _folds(labels: Ints, folds: Ints, outcomes: dict[int, Outcome]) -> pd.DataFrame:
    records = [
        {
            "fold": number,
            "rows": len(it.predicted),
            "columns": len(it.model.columns),
            "size": it.model.size,
            "score": detection(labels[folds == number], it.predicted),
        }
        for number, it in outcomes.items()
    ]
    return pd.DataFrame(records).set_index("fold")


def _predictions(rows: Rows, predicted: Ints, outcomes: dict[int, Outcome]) -> pd.DataFrame:
    folds, classes = rows.folds(), rows.classes
    columns = {"fold": folds, "label": classes[rows.scored.labels]}
    columns["prediction"] = pd.Series(classes[predicted]).where(predicted >= 0)
    chances = {n: it.probabilities for n, it in outcomes.items() if it.probabilities is not None}
    if chances:
        columns |= zip((f"p_{it}" for it in classes), pooled(folds, chances).T, strict=True)
    return pd.DataFrame(columns).rename_axis("row")
