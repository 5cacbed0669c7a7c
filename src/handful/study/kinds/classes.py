"""What the kinds of model that are scored on classes share."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from handful.engine.arrays import Ints
from handful.formula.printing import printable
from handful.measures.classes import Classified
from handful.measures.intervals import Design
from handful.model.auction import detection
from handful.model.evaluation import measure_lines
from handful.model.layout import table_lines
from handful.study.kinds.base import Kind
from handful.study.outcomes import Outcome
from handful.study.rows import Rows, Targets, encode_classes

_CLASSES_SHOWN = 12  # in a printed confusion table


class ClassKind(Kind):
    score_name = "Balanced accuracy"

    def encode(self, y: Any, n_rows: int, known: NDArray[Any] | None = None) -> Targets:
        return encode_classes(y, n_rows, known)

    def score(self, labels: Ints, predicted: Ints) -> float:
        return detection(labels, predicted)

    def plain(self, rows: Rows, predicted: Ints, some: Any = slice(None)) -> Classified:
        labels, groups = rows.scored.labels[some], rows.scored.groups
        design = Design.of(labels, None if groups is None else groups[some], bool(rows.n_folds))
        return Classified(rows.classes.tolist(), labels, predicted, design)

    def chance(self, rows: Rows) -> float:
        return 1 / len(np.unique(rows.scored.labels))

    def tables(self, rows: Rows, outcomes: dict[int, Outcome], held_out: Any) -> dict[str, Any]:
        labels, folds, predicted = rows.scored.labels, rows.folds(), held_out.predicted
        confusion = np.zeros((len(rows.classes), len(rows.classes) + 1), np.int64)
        np.add.at(confusion, (labels, predicted), 1)  # the last column is for a judge that failed
        counts, classes = confusion.sum(axis=1), pd.Index(rows.classes, name="class")
        recall = np.diag(confusion) / np.where(counts, counts, np.nan)
        predictions = pd.DataFrame({"fold": folds, "label": rows.classes[labels]})
        predictions["prediction"] = pd.Series(rows.classes[predicted]).where(predicted >= 0)
        return {
            "recall": pd.DataFrame({"rows": counts, "recall": recall}, classes),
            "confusion": pd.DataFrame(confusion[:, :-1], classes, classes.rename("prediction")),
            "predictions": predictions.set_axis(pd.Index(rows.scored_rows, name="row")),
        }

    def outcomes(self, rows: Rows) -> str:
        if len(rows.classes) > _CLASSES_SHOWN:
            return f"in {len(rows.classes):,} classes"
        counts = zip(rows.classes, np.bincount(rows.data.labels), strict=True)
        return printable(", ".join(f"{count:,} {label}" for label, count in counts))

    def describe(self, validation: Any) -> list[str]:
        others = validation.measures[1:]
        lines = measure_lines(others) if len(others) else []
        if validation.roc is not None:  # sensitivity and specificity say it all
            return lines
        return [*lines, *[""] * bool(lines), *self._recall_lines(validation)]

    def _recall_lines(self, validation: Any) -> list[str]:
        confusion = validation.confusion
        shown = confusion.columns if len(confusion) <= _CLASSES_SHOWN else []
        header = ["class", "rows", "recall", *(f"as {printable(str(it))}" for it in shown)]
        rows = [
            [printable(str(label)), f"{count:,}", f"{recall:.1%}" if count else ""]
            + [f"{it:,}" for it in called[: len(shown)]]
            for (label, count, recall), called in zip(
                validation.recall.itertuples(), confusion.to_numpy(), strict=True
            )
        ]
        return table_lines(header, rows, "<" + ">" * (len(header) - 1))
