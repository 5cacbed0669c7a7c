"""How a classifier does on labelled rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.model.evaluation import Evaluation, measure_lines
from handful.wording import counted, printable, table_lines

if TYPE_CHECKING:
    import pandas as pd

    from handful.measures.intervals import Design


@dataclass(frozen=True, eq=False, kw_only=True)
class TeamEvaluation(Evaluation):
    """What `Team.evaluate` gives. Print it for a summary.

    Attributes
    ----------
    score, accuracy : float
        Balanced accuracy, and the share of rows that got the right label.
    recall : dict
        For each class, the share of its rows that got the right label.
    measures, class_measures : data frame
        These and other measures with 95% intervals: overall, and for each class.
    curves : dict of data frames
        For two classes, the "roc", "calibration" and "decision" curves.
    team : Team
        The same model, with each formula's figures measured on these rows.
    """

    labels: list[Any] = field(repr=False)  # what `outcomes` and `predicted` are places in
    risks: NDArray[np.float64] = field(repr=False)
    positive: int | None
    prevalence: Sequence[float] | None

    @property
    def team(self) -> Any:
        return self.model

    @property
    def score(self) -> float:
        return self.model.score

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.outcomes == self.predicted))

    @property
    def rows(self) -> dict[Any, int]:
        """For each class among the labels, as are `recall` and `mean_risk`."""
        return self._by_class(np.bincount(self.outcomes))

    @property
    def recall(self) -> dict[Any, float]:
        found = np.bincount(self.outcomes, self.outcomes == self.predicted)
        return self._by_class(found / np.bincount(self.outcomes).clip(1))

    @property
    def mean_risk(self) -> dict[Any, float]:
        """Over all the rows: to set beside the class's share of them."""
        return self._by_class(self._every_risk.mean(axis=0))

    @cached_property
    def class_measures(self) -> "pd.DataFrame":
        """Of each class against the rest."""
        return self._measured.class_measures()

    @cached_property
    def curves(self) -> dict[str, "pd.DataFrame"]:
        """For two classes: "roc", "calibration" and "decision"."""
        return self._measured.curves()

    def _score_text(self) -> str:
        return f"{super()._score_text()}, accuracy {self.accuracy:.3f}"

    def _tables(self) -> list[list[str]]:
        total, recall, mean_risk, rows = len(self.outcomes), self.recall, self.mean_risk, []
        for label, count in self.rows.items():
            shares = recall[label], count / total, mean_risk[label]
            percents = (f"{share:.1%}" for share in shares)
            rows.append([printable(str(label)), f"{count:,}", *percents])
        header = ["class", "rows", "recall", "share", "mean risk"]
        return [measure_lines(self.measures), table_lines(header, rows, "<>>>>")]

    def _by_class(self, figures: NDArray[Any]) -> dict[Any, Any]:
        return {self.labels[code]: figures[code].item() for code in np.unique(self.outcomes)}

    @property
    def _every_risk(self) -> NDArray[np.float64]:
        """With 0 for a class that the team does not know."""
        return np.pad(self.risks, [(0, 0), (0, len(self.labels) - self.risks.shape[1])])

    def _measure(self, design: "Design") -> Any:
        from handful.measures.classes import Classified

        mix = None
        if self.prevalence is not None:
            mix = np.pad(self.prevalence, (0, len(self.labels) - len(self.prevalence)))
        said = self.predicted, design, self._every_risk
        return Classified(self.labels, self.outcomes, *said, positive=self.positive, prevalence=mix)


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
    truth = np.array([codes[label] for label in labels.tolist()])
    if truth.min() >= len(classes):
        raise HandfulError(
            f"No label, such as {labels.tolist()[0]!r}, is one of the model's classes, such as "
            f"{classes.tolist()[0]!r}. Give the labels as they were in training."
        )
    return list(found), truth
