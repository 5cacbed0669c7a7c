"""What the tasks of classes share. Within them, a class is known by its code."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from handful.arrays import Ints
from handful.measures.classes import Classified
from handful.measures.intervals import Design
from handful.measures.scores import balanced_accuracy_of
from handful.model.aligning import completed, stated_shares
from handful.study.baselines import Matrices
from handful.study.rows import Rows, Split
from handful.study.task import FoldResult, TaskStudy
from handful.study.validation import Validation
from handful.targets.classes import positive_place
from handful.wording import percent, printable, table_lines

_CLASSES_SHOWN = 12  # in a printed confusion table
_RECALLS_SHOWN = 4  # in a sentence


class ClassStudy(TaskStudy):
    def __init__(self, estimator: Any, rows: Rows, has_prevalence: bool = False) -> None:
        super().__init__(estimator, rows, has_prevalence)
        self.classes = rows.strata.names  # of all the training rows: a fold may lack one
        self.score = balanced_accuracy_of(len(self.classes))

    def codes(self, y: NDArray[Any]) -> Ints:
        """Each label's place among the classes."""
        return pd.Index(self.classes).get_indexer(y)

    def coded(self, split: Split) -> Split:
        """With codes in place of the training rows' labels."""
        return split._replace(train=replace(split.train, y=self.codes(split.train.y)))

    def matrices(self, split: Split) -> Matrices:
        return super().matrices(self.coded(split))

    def aligned(self, rows: Rows, mix: Any) -> Rows:
        codes, place = rows.strata.codes, None
        shares = np.bincount(codes) / len(codes)
        if len(self.classes) == 2:
            place = positive_place(self.estimator.positive, self.classes, shares)
        if not (stated := stated_shares(mix, self.classes, place)):
            return replace(rows, align=True)
        names = [str(label) for label in self.classes]
        mix = completed(stated, dict(zip(names, shares.tolist(), strict=True)))
        weights = np.array([mix[name] for name in names]) / shares
        return replace(rows, align=True, mix=mix, weights=weights[codes])

    def measured(self, y: Any, predicted: Ints, design: Design, folds: Ints) -> Classified:
        return Classified(self.classes.tolist(), self.codes(y), predicted, design)

    def chance(self, rows: Rows) -> float:
        """A test set may lack some classes."""
        return balanced_accuracy_of(len(pd.unique(rows.scored.y))).chance

    def tables(self, rows: Rows, results: dict[int, FoldResult], held_out: Any) -> dict[str, Any]:
        predicted, classes = held_out.predicted, pd.Index(self.classes, name="class")
        confusion = np.zeros((len(classes), len(classes) + 1), np.int64)
        np.add.at(confusion, (held_out.labels, predicted), 1)  # a judge that failed says -1
        counts = confusion.sum(axis=1)
        recall = np.diag(confusion) / np.where(counts, counts, np.nan)
        called = pd.Series(self.classes[predicted]).where(predicted >= 0)
        return {
            "recall": pd.DataFrame({"rows": counts, "recall": recall}, classes),
            "confusion": pd.DataFrame(confusion[:, :-1], classes, classes.rename("prediction")),
            "predictions": rows.by_row(label=rows.scored.y, prediction=called),
        }

    def intervals(self, validation: Validation, allowing: str, in_folds: bool) -> list[str]:
        sentences = [
            "Intervals for shares were score intervals (Wilson 1927) on the effective number of "
            f"rows{allowing}."
        ]
        if "AUC" in validation.measures.index:
            sentences.append("The AUC's variance came from placement values (DeLong et al. 1988).")
            if in_folds:
                sentences.append("In cross-validation, the AUC was averaged over the folds.")
        if validation.decision is not None:
            sentences.append("Net benefit was found by decision curves (Vickers and Elkin 2006).")
        return sentences

    def in_brief(self, validation: Validation) -> str:
        recalls, opening = validation.recall["recall"].dropna(), "Rows labelled correctly"
        if len(recalls) > _RECALLS_SHOWN:
            recalls, opening = recalls.nsmallest(_RECALLS_SHOWN - 1), f"{opening}, at worst"
        shares = (
            f"{percent(share)} of {printable(str(label))}" for label, share in recalls.items()
        )
        return f"{opening}: {', '.join(shares)}."

    def describe(self, validation: Validation) -> list[str]:
        lines = super().describe(validation)
        if validation.roc is not None:  # sensitivity and specificity say it all
            return lines
        recalls = self._recall_lines(validation)
        return [*lines, "", *recalls] if lines else recalls

    def _recall_lines(self, validation: Validation) -> list[str]:
        confusion = validation.confusion
        shown = confusion.columns if len(confusion) <= _CLASSES_SHOWN else []
        header = ["class", "rows", "recall", *(f"as {printable(str(label))}" for label in shown)]
        rows = [
            [printable(str(label)), f"{count:,}", f"{recall:.1%}" if count else ""]
            + [f"{n_called:,}" for n_called in called[: len(shown)]]
            for (label, count, recall), called in zip(
                validation.recall.itertuples(), confusion.to_numpy(), strict=True
            )
        ]
        return table_lines(header, rows, "<" + ">" * (len(header) - 1))
