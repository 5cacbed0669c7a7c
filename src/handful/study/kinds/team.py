"""A team labels each held-out row itself, and gives each class a probability."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import clone

from handful.estimators.classifier import TeamClassifier
from handful.formula.printing import printable
from handful.measures.classes import Classified
from handful.measures.intervals import Estimate, percent, with_interval
from handful.model.risks import Risks
from handful.study import team_rivals
from handful.study.comparison import TeamComparison
from handful.study.kinds.classes import ClassKind
from handful.study.predictions import Outcome, Prediction, Said, pooled_field
from handful.study.rivals import Entry
from handful.study.rows import Rows, Split
from handful.study.validation import Validation


class TeamKind(ClassKind):
    estimator_class = TeamClassifier
    rivals = team_rivals.RIVALS
    comparison_class = TeamComparison

    def predict(self, model: Any, split: Split, classes: NDArray[Any]) -> Prediction:
        table, model = split.held_out.table, split.aligned(model)
        predicted = np.searchsorted(classes, model.predict(table, as_is=True)).astype(np.int16)
        probabilities = np.zeros((table.n_rows, len(classes)))
        places = np.searchsorted(classes, model.classes)  # a fold may lack a class
        probabilities[:, places] = model.predict_proba(table, as_is=True)
        return Prediction(predicted, probabilities)

    def held_out(self, rows: Rows, said: Mapping[int, Said]) -> Classified:
        folds, own, scored = rows.folds(), self.estimator.model_.risks, rows.scored
        predicted = pooled_field(folds, said, "predicted")
        risks = pooled_field(folds, said, "details")
        prevalence = np.array(own.mix) if self.has_prevalence else None
        if prevalence is not None and rows.n_folds:  # a fold's risks are at the training mix
            risks *= prevalence / _training_mix(rows)
            risks /= risks.sum(axis=1, keepdims=True)
        return replace(
            self.plain(rows, predicted),
            risks=risks,
            folds=folds,
            positive=own.positive,
            prevalence=prevalence,
            weights=scored.table.rules.weights(rows.classes[scored.labels]),
        )

    def tables(self, rows: Rows, outcomes: dict[int, Outcome], held_out: Any) -> dict[str, Any]:
        tables = super().tables(rows, outcomes, held_out) | held_out.curves()
        probabilities = pooled_field(rows.folds(), outcomes, "details")
        labels, names = tables["predictions"], [f"p_{it}" for it in rows.classes]
        tables["predictions"] = labels.join(pd.DataFrame(probabilities, labels.index, names))
        if len(rows.classes) > 2:
            tables["class_measures"] = held_out.class_measures()
        return tables

    def other_evidence(self, validation: Validation) -> str | None:
        """A threshold can bring balanced accuracy down to chance, but does not move the AUC."""
        if validation.roc is None:
            return None
        auc = Estimate(*validation.measures.loc["AUC", list(Estimate._fields)])
        if not auc.low > 0.5:
            return None
        return (
            f"It ranks the rows better than chance, with an AUC of {with_interval(auc)}, but at "
            "this threshold balanced accuracy does not show it."
        )

    def in_brief(self, validation: Validation) -> str:
        scores, positive = validation.measures["score"].dropna(), self.estimator.model_.positive
        if not {"sensitivity", "specificity"} <= set(scores.index):
            return super().in_brief(validation)
        found, cleared = map(percent, scores[["sensitivity", "specificity"]])
        return (
            f"It finds {found} of the '{printable(str(positive))}' rows (sensitivity), and clears "
            f"{cleared} of the others (specificity)."
        )

    def rival_held_out(self, rows: Rows, entries: Mapping[int, Entry]) -> Classified:
        folds = rows.folds()
        plain = self.plain(rows, pooled_field(folds, entries, "predicted"))
        if len(rows.classes) > 2 or any(it.scores is None for it in entries.values()):
            return plain
        risks = expit(np.outer(pooled_field(folds, entries, "scores"), [-1.0, 1.0]))
        return replace(plain, risks=risks, folds=folds, positive=1)

    def compare(self, rows: Rows, own: Validation, rivals: dict[int, Any]) -> TeamComparison:
        """The others have balanced thresholds. Beside one that is not, only rankings compare."""
        found = super().compare(rows, own, rivals)
        return replace(found, measure="AUC") if self.estimator.model_.aim else found

    def search(self) -> str:
        if self.estimator.search == "classic":
            return "SBB, the genetic programming of Doucette, Lichodzijewski and Heywood (2009)"
        return super().search()

    def decisions(self) -> list[str]:
        model, sentences = self.estimator.model_, []
        if model.positive is not None:
            sentences.append(f"The positive class was {printable(str(model.positive))}.")
        for measure in ("sensitivity", "specificity"):
            if (target := getattr(self.estimator, measure)) is not None:
                sentences.append(
                    f"The threshold was set for a {measure} of {100 * target:g}% on inner "
                    "held-out rows."
                )
        if self.has_prevalence:
            mix = (f"{100 * share:.3g}% {label}" for label, share in model.prevalence.items())
            sentences.append(printable(f"Risks were adjusted to a mix of {', '.join(mix)}."))
        return sentences

    def for_folds(self, rows: Rows) -> Any:
        """The rarer class of one fold need not be that of all the rows."""
        place = _training_risks(rows).positive
        if place is None or self.estimator.positive is not None:
            return self.estimator
        return clone(self.estimator).set_params(positive=rows.classes.tolist()[place])

    def required_alone(self, model: Any, split: Split, classes: NDArray[Any]) -> Any:
        """A card coarsens a required column, and a mere echo of it would then seem to add."""
        if self.estimator.terms != "points":
            return super().required_alone(model, split, classes)
        alone = {"terms": "any", "only": self.estimator.require, "positive": model.positive}
        estimator, train = clone(self.estimator).set_params(**alone, verbose=False), split.train
        # A warning of this fit would be taken for one about the user's model.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return estimator.fit(train.table, classes[train.labels], groups=train.groups).model_

    def check_prevalence(self, prevalence: Any, rows: Rows) -> None:
        _training_risks(rows).at(prevalence, rows.classes)


def _training_mix(rows: Rows) -> NDArray[Any]:
    labels = rows.data.labels
    counts = np.bincount(labels, rows.data.table.rules.weights(rows.classes[labels]))
    return counts / counts.sum()


def _training_risks(rows: Rows) -> Risks:
    names = [str(it) for it in rows.classes]
    return Risks.of(_training_mix(rows).tolist(), [0.0] * len(names), names)
