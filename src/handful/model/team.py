"""The frozen classifier."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handful.formula.formula import Formula
from handful.formula.printing import printable, to_lines
from handful.model.auction import class_bids, probabilities
from handful.model.base import Model, counted
from handful.model.layout import table_lines

_FORMULA_WIDTH = 56


@dataclass(frozen=True)
class Bid:
    action: int  # the class, as its place in Team.classes
    formula: Formula
    share: float  # of the training rows, those that it won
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

    def _merit(self) -> tuple[float, ...]:
        return (len(self.columns),)  # a team joins a front only by beating every smaller one

    def _class_bids(self, X: Any) -> NDArray[np.float64]:
        return class_bids(self._values(X), [bid.action for bid in self.bids], len(self.classes))

    def __str__(self) -> str:
        rows = [
            [
                printable(str(self.classes[bid.action])),
                "\n".join(to_lines(bid.formula, _FORMULA_WIDTH)),
                f"{bid.share:.1%}",
                f"{bid.precision:.1%}" if bid.share else "",
            ]
            for bid in self.bids
        ]
        title = (
            f"A team of {counted(len(self.bids), 'bid')} on "
            f"{counted(len(self.columns), 'column')}, size {self.size}."
        )
        rule = "The highest bid labels the row, and the upper one wins a tie."
        table = table_lines(["class", "bid", "rows won", "precision"], rows, "<<>>")
        return "\n".join([title, "", *table, "", rule, *self._notes()])
