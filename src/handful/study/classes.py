"""What the kinds of model that are scored on classes share."""

from typing import Any

import numpy as np
import pandas as pd

from handful.arrays import Ints
from handful.measures.classes import Classified, detection
from handful.study.rows import Rows
from handful.study.task import FoldResult, TaskStudy
from handful.targets.classes import CLASSES
from handful.wording import percent, printable, table_lines

_CLASSES_SHOWN = 12  # in a printed confusion table
_RECALLS_SHOWN = 4  # in a sentence


class ClassStudy(TaskStudy):
    target = CLASSES
    score_name = "Balanced accuracy"

    def score(self, rows: Rows, labels: Ints, predicted: Ints, folds: Ints) -> float:
        return detection(labels, predicted)

    def plain(self, rows: Rows, predicted: Ints, some: Any = slice(None)) -> Classified:
        labels = rows.scored.labels[some]
        return Classified(rows.classes.tolist(), labels, predicted, rows.design(some))

    def chance(self, rows: Rows) -> float:
        return 1 / len(np.unique(rows.scored.labels))

    def tables(self, rows: Rows, outcomes: dict[int, FoldResult], held_out: Any) -> dict[str, Any]:
        labels, predicted = rows.scored.labels, held_out.predicted
        confusion = np.zeros((len(rows.classes), len(rows.classes) + 1), np.int64)
        np.add.at(confusion, (labels, predicted), 1)  # the last column is for a judge that failed
        counts, classes = confusion.sum(axis=1), pd.Index(rows.classes, name="class")
        recall = np.diag(confusion) / np.where(counts, counts, np.nan)
        called = pd.Series(rows.classes[predicted]).where(predicted >= 0)
        return {
            "recall": pd.DataFrame({"rows": counts, "recall": recall}, classes),
            "confusion": pd.DataFrame(confusion[:, :-1], classes, classes.rename("prediction")),
            "predictions": rows.by_row(label=rows.classes[labels], prediction=called),
        }

    def outcomes(self, rows: Rows) -> str:
        if len(rows.classes) > _CLASSES_SHOWN:
            return f"in {len(rows.classes):,} classes"
        counts = zip(rows.classes, np.bincount(rows.data.labels), strict=True)
        return printable(", ".join(f"{count:,} {label}" for label, count in counts))

    def intervals(self, validation: Any, allowing: str, in_folds: bool) -> list[str]:
        sentences = [
            "Intervals for shares were score intervals (Wilson 1927) on the effective number of "
            f"rows{allowing}."
        ]
        if "AUC" in validation.measures.index:
            sentences.append("The AUC's variance came from placement values (DeLong et al. 1988).")
            sentences += ["In cross-validation, the AUC was averaged over the folds."] * in_folds
        if validation.decision is not None:
            sentences.append("Net benefit was found by decision curves (Vickers and Elkin 2006).")
        return sentences

    def in_brief(self, validation: Any) -> str:
        recalls, opening = validation.recall["recall"].dropna(), "Rows labelled rightly"
        if len(recalls) > _RECALLS_SHOWN:
            recalls, opening = recalls.nsmallest(_RECALLS_SHOWN - 1), f"{opening}, at worst"
        shares = (f"{percent(it)} of {printable(str(label))}" for label, it in recalls.items())
        return f"{opening}: {', '.join(shares)}."

    def describe(self, validation: Any) -> list[str]:
        lines = super().describe(validation)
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
