"""The measures of a classifier on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import add
from typing import Any, Self

import numpy as np
import pandas as pd

from handful.measures.binary import CURVES, MEANINGS, Binary, auc, brier
from handful.measures.intervals import Array, Design, Estimate, Mean, measure_table
from handful.measures.scores import BALANCED_ACCURACY
from handful.wording import printable

_MEANINGS = MEANINGS | {
    BALANCED_ACCURACY.name: BALANCED_ACCURACY.meaning,
    "AUC": "how well each class is ranked above the rest, averaged",
}
_TINY = np.finfo(float).tiny


def balanced_accuracy(labels: Array, predicted: Array) -> Mean:
    counts, right = np.bincount(labels), predicted == labels
    weights = 1 / (counts[labels] * np.count_nonzero(counts))
    recalls = np.bincount(labels, right) / counts.clip(1)
    return Mean(float(recalls[counts > 0].mean()), weights, weights * (right - recalls[labels]))


@dataclass(frozen=True, eq=False)
class Classified:
    """Rows that a model never saw, and what it said of them. Classes are places in `classes`."""

    classes: Sequence[Any]
    labels: Array
    predicted: Array
    design: Design
    risks: Array | None = None  # (rows, classes)
    folds: Array | None = None  # where several models share the rows
    positive: int | None = None  # of two classes
    prevalence: Array | None = None  # of each class, where the risks assume a mix that was given
    weights: Array | None = None  # how many rows each stands for, in a sample by class

    @cached_property
    def means(self) -> dict[str, Mean]:
        """The measures by which two models are compared."""
        means = {BALANCED_ACCURACY.name: balanced_accuracy(self.labels, self.predicted)}
        if self.risks is not None and len(self._present) > 1:
            places = self._present if self.positive is None else [self.positive]
            total: Any = Mean(0.0, *np.zeros((2, len(self.labels))))
            for rows in map(self.binary, places):
                total = Mean(*map(add, total, auc(rows.truth, rows.log_odds, rows.folds)))
            means["AUC"] = Mean(*(part / len(places) for part in total))
        return means

    def estimate(self, measure: str = BALANCED_ACCURACY.name) -> Estimate:
        return self._design.share(self.means[measure])

    def measures(self) -> pd.DataFrame:
        """By measure: score, low, high and meaning. Those that these rows cannot give are NaN."""
        found, meanings = {name: self.estimate(name) for name in self.means}, _MEANINGS
        if self.risks is not None and (place := self.positive) is not None:
            found |= self._against_the_rest(place)
            label = f"'{printable(str(self.classes[place]))}'"
            share = None if self.prevalence is None else f"{100 * self.prevalence[place]:.3g}%"
            meanings = meanings | {key: text.format(label, share) for key, text in MEANINGS.items()}
        elif self.risks is not None:
            own = self.risks[np.arange(len(self.labels)), self.labels]
            errors = (np.einsum("ij,ij->i", self.risks, self.risks) - 2 * own + 1).clip(0)
            found["Brier score"] = brier(errors, self._weights, self._design)
        return measure_table(found, meanings)

    def class_measures(self) -> pd.DataFrame:
        """Of each class against the rest: class, measure, score, low, high."""
        records = [
            (self.classes[place], name, *estimate)
            for place in self._present
            for name, estimate in self._against_the_rest(place).items()
        ]
        return pd.DataFrame(records, columns=["class", "measure", *Estimate._fields])

    def curves(self) -> dict[str, pd.DataFrame]:
        """Those of the positive class, if there is one, and rows both of it and not."""
        if self.positive not in self._present or len(self._present) < 2:
            return {}
        rows = self.binary(self.positive)
        return {name: curve(rows) for name, curve in CURVES.items()}

    def within(self, rows: Array) -> Self:
        """The rows of one group, taken as a test set."""
        labels, risks = self.labels[rows], None if self.risks is None else self.risks[rows]
        design, predicted = Design.of(labels, None, in_folds=False), self.predicted[rows]
        own: Any = {"labels": labels, "predicted": predicted, "design": design, "risks": risks}
        return replace(self, folds=None, weights=None, **own)

    def binary(self, place: Any) -> Binary:
        assert self.risks is not None
        risks = self.risks[:, place]
        rest, is_sure = 1 - risks, risks > 0.999  # there, subtracting would lose digits
        rest[is_sure] = np.delete(self.risks[is_sure], place, axis=1).sum(axis=1)
        return Binary(
            truth=self.labels == place,
            called=self.predicted == place,
            log_odds=np.log(risks.clip(_TINY)) - np.log(rest.clip(_TINY)),
            folds=np.zeros(len(risks), int) if self.folds is None else self.folds,
            design=self._design,
            weights=self._weights,
            counts=np.ones(len(risks)) if self.weights is None else self.weights,
        )

    def _against_the_rest(self, place: int) -> dict[str, Estimate]:
        return self.binary(place).measures(at_prevalence=self.prevalence is not None)

    @cached_property
    def _design(self) -> Design:
        score = balanced_accuracy(self.labels, self.predicted)
        return self.design.having_learned(score, chance=1 / max(len(self._present), 2))

    @cached_property
    def _present(self) -> list[int]:
        return np.unique(self.labels).tolist()

    @cached_property
    def _weights(self) -> Array:
        if self.prevalence is None:
            return np.ones(len(self.labels)) if self.weights is None else self.weights
        return self.prevalence[self.labels] / np.bincount(self.labels)[self.labels]


def detection(labels: Array, predicted: Array, weights: Any = None) -> float:
    """Class-wise detection: the mean, over the class codes in `labels`, of each one's recall."""
    weights = np.ones(len(labels)) if weights is None else weights
    totals, found = (np.bincount(labels, weights * hit) for hit in (1, labels == predicted))
    return float(np.mean(found[totals > 0] / totals[totals > 0]))
