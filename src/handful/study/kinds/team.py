"""A team labels each held-out row itself, and gives each class a probability."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from handful.estimators.classifier import TeamClassifier
from handful.model.risks import Risks
from handful.study import team_rivals
from handful.study.comparison import TeamComparison, compare_teams
from handful.study.kinds.classes import ClassKind
from handful.study.outcomes import Outcome, Prediction, pooled
from handful.study.rows import Rows, Split
from handful.study.validation import Validation


class TeamKind(ClassKind):
    estimator_class = TeamClassifier

    def predict(self, model: Any, split: Split, classes: NDArray[Any]) -> Prediction:
        table = split.held_out.table
        predicted = np.searchsorted(classes, model.predict(table, as_is=True)).astype(np.int16)
        probabilities = np.zeros((table.n_rows, len(classes)))
        places = np.searchsorted(classes, model.classes)  # a fold may lack a class
        probabilities[:, places] = model.predict_proba(table, as_is=True)
        return Prediction(predicted, probabilities)

    def tables(self, rows: Rows, outcomes: dict[int, Outcome]) -> dict[str, Any]:
        tables = super().tables(rows, outcomes)
        probabilities = pooled(rows.folds(), {n: it.details for n, it in outcomes.items()})
        labels, names = tables["predictions"], [f"p_{it}" for it in rows.classes]
        return tables | {
            "predictions": labels.join(pd.DataFrame(probabilities, labels.index, names))
        }

    def run_rivals(self, rows: Rows, checkpoints: Any, number: int) -> Any:
        return team_rivals.run_rivals(rows.split(number))

    def compare(self, rows: Rows, own: Validation, rivals: dict[int, Any]) -> TeamComparison:
        return compare_teams(rows, own, rivals)

    def check_prevalence(self, prevalence: Any, rows: Rows) -> None:
        shares, names = np.bincount(rows.data.labels) / len(rows.data.labels), rows.classes
        risks = Risks.of(shares.tolist(), [1.0] * len(names), [str(it) for it in names])
        risks.at(prevalence, names)
