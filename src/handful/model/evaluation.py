"""How a classifier does on labelled rows."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.formula.printing import printable
from handful.model.base import Model
from handful.model.layout import counted, table_lines

M = TypeVar("M", bound=Model)


@dataclass(frozen=True)
class Evaluation(Generic[M]):
    score: float  # balanced accuracy: the mean of `recall`
    accuracy: float
    recall: dict[Any, float]  # for each class among the labels
    rows: dict[Any, int]  # of each of those
    mean_risk: dict[Any, float]  # of each of those, over all rows: to set beside its share of them
    team: M  # the same team, with its score, rows won and precision measured on these rows

    @classmethod
    def of(
        cls, team: M, labels: list[Any], truth: Any, right: Any, risks: NDArray[np.float64]
    ) -> "Evaluation[M]":
        """`truth` is each row's place in `labels`, and `right` whether the team gave it that."""
        present = {labels[code]: code for code in np.unique(truth)}
        means = dict(enumerate(risks.mean(axis=0).tolist()))
        return cls(
            score=team.score,
            accuracy=float(right.mean()),
            recall={it: float(right[truth == code].mean()) for it, code in present.items()},
            rows={it: int(np.sum(truth == code)) for it, code in present.items()},
            mean_risk={it: means.get(code, 0.0) for it, code in present.items()},
            team=team,
        )

    def with_model(self) -> str:
        """What `handful score` prints."""
        return f"{self.team}\n\n{self}"

    def __str__(self) -> str:
        total = sum(self.rows.values())
        rows = []
        for label, count in self.rows.items():
            shares = self.recall[label], count / total, self.mean_risk[label]
            rows.append([printable(str(label)), f"{count:,}", *(f"{it:.1%}" for it in shares)])
        return "\n".join(
            [
                f"On {counted(total, 'row')}: {self.team.score_name} {self.score:.3f}, "
                f"accuracy {self.accuracy:.3f}.",
                "",
                *table_lines(["class", "rows", "recall", "share", "mean risk"], rows, "<>>>>"),
            ]
        )


def class_codes(y: Any, classes: NDArray[Any], n_rows: int) -> tuple[list[Any], NDArray[np.intp]]:
    """The classes, followed by any other labels of y; and each row's place among them."""
    import pandas as pd  # slow to import, and predicting does not need it

    labels = np.asarray(y)
    if labels.shape != (n_rows,) or not n_rows:
        raise HandfulError(
            f"There are {counted(n_rows, 'row')}, and the labels have shape {labels.shape}. "
            "Give some rows, and one label for each."
        )
    if (missing := np.flatnonzero(pd.isna(np.asarray(y, dtype=object)))).size:
        raise HandfulError(f"Row {missing[0] + 1} has no label. Drop the unlabelled rows.")
    found = dict.fromkeys([*classes.tolist(), *labels.tolist()])
    codes = {label: code for code, label in enumerate(found)}
    truth = np.array([codes[it] for it in labels.tolist()])
    if truth.min() >= len(classes):
        raise HandfulError(
            f"No label, such as {labels.tolist()[0]!r}, is one of the team's classes, such as "
            f"{classes.tolist()[0]!r}. Give the labels as they were in training."
        )
    return list(found), truth
