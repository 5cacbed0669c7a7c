"""The frozen classifier."""

import re
from dataclasses import dataclass
from math import isnan
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from handful.export.subject import TIE_RULE, Label
from handful.formula.formula import Formula
from handful.formula.printing import quoted, to_lines
from handful.formula.sentences import NUMBER, Sentence
from handful.model.auction import class_bids, probabilities
from handful.model.base import Model, counted
from handful.model.evaluation import Evaluation, evaluate
from handful.model.layout import Listing

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_WIDTH = 56

TIES = Sentence(TIE_RULE.removesuffix("."))
SOFTMAX = Sentence(
    "Probabilities are the softmax of each class's highest bid / {temperature}", temperature=NUMBER
)


@dataclass(frozen=True)
class Bid:
    action: int  # the class, as its place in Team.classes
    formula: Formula
    share: float  # of the training rows, those that it won; NaN if read from printed text
    precision: float  # of the rows that it won, those of its class


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Team(Model):
    """Formulas that bid to label a row. The highest wins; the earlier class wins a tie.

    Its `score` is its class-wise detection: the mean of each class's recall.
    """

    bids: tuple[Bid, ...]  # in the order of their classes
    temperature: float  # bids are divided by this to give probabilities

    @property
    def formulas(self) -> list[Formula]:
        return [bid.formula for bid in self.bids]

    def predict(self, X: Any) -> NDArray[Any]:
        """The label of each row of an array, a sparse matrix or a data frame."""
        return self.classes[self._class_bids(X).argmax(axis=0)]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Each class's probability, in the order of `classes`. The largest is `predict`'s label."""
        return probabilities(self._class_bids(X), self.temperature)

    def winners(self, X: Any) -> NDArray[np.intp]:
        """For each row, the place in `bids` of the bid that labels it."""
        return self._values(X).argmax(axis=0)

    def explain(self, X: Any) -> "pd.DataFrame":
        """For each row: its `prediction`, the `winner` among the bids, and each bid's value."""
        import pandas as pd  # slow to import, and predicting does not need it

        values = self._values(X)
        winners, labels = values.argmax(axis=0), self.classes[[it.action for it in self.bids]]
        names = np.array([f"bid{at + 1} ({label})" for at, label in enumerate(labels)], object)
        table = {"prediction": labels[winners], "winner": names[winners]}
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(table | dict(zip(names, values, strict=True)), index=index)

    def evaluate(self, X: Any, y: Any) -> Evaluation:
        """How the team does on labelled rows. Print the result for a summary."""
        return evaluate(self, X, y)

    def _labels(self) -> list[Label]:
        classes = self.classes.astype(str) if self.classes.dtype.kind in "mM" else self.classes
        labels = (np.asarray(classes[bid.action]).item() for bid in self.bids)
        return [it if isinstance(it, Label) else str(it) for it in labels]

    @property
    def merit(self) -> tuple[float, ...]:
        return (len(self.columns),)  # a team joins a front only by beating every smaller one

    def _class_bids(self, X: Any) -> NDArray[np.float64]:
        return class_bids(self._values(X), [bid.action for bid in self.bids], len(self.classes))

    def _title(self) -> str:
        return (
            f"A team of {counted(len(self.bids), 'bid')} on "
            f"{counted(len(self.columns), 'column')}, size {self.size}."
        )

    def _listing(self) -> Listing:
        rows = [
            [
                _label_text(str(self.classes[bid.action])),
                "\n".join(to_lines(bid.formula, _FORMULA_WIDTH)),
                f"{bid.share:.1%}",
                f"{bid.precision:.1%}" if bid.share else "",
            ]
            for bid in self.bids
        ]
        if isnan(self.score):
            return Listing(["class", "bid"], [row[:2] for row in rows], "<<")
        return Listing(["class", "bid", "rows won", "precision"], rows, "<<>>")

    def _notes(self, full: bool = False) -> list[str]:
        return [TIE_RULE, *super()._notes(full), SOFTMAX.write(temperature=self.temperature)]


def _label_text(label: str) -> str:
    """In quotes if it could be taken for another part of the table."""
    is_plain = label.isprintable() and re.fullmatch(r'[^\s"#]\S*( \S+)*', label)
    return label if is_plain else quoted(label, '"')
