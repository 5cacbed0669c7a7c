"""The frozen classifier."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isnan, nan
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.export import kinds
from handful.export.subject import TIE_RULE, Label
from handful.formula.formula import Formula
from handful.formula.printing import quoted, to_lines, to_text
from handful.formula.schema import Schema
from handful.formula.sentences import Sentence
from handful.model import auction, records, risks
from handful.model.base import Model, Output
from handful.model.evaluation import Evaluation, class_codes
from handful.model.front import Front
from handful.model.layout import Listing, counted
from handful.model.printed import Printed
from handful.model.risks import Risks

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_WIDTH = 56
_TIES = Sentence(TIE_RULE.removesuffix("."))


@dataclass(frozen=True)
class Bid:
    action: int  # the class, as its place in Team.classes
    formula: Formula
    share: float  # of the training rows, those that it won; NaN if read from printed text
    precision: float  # of the rows that it won, those of its class


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Team(Model):
    """Formulas that bid to label a row. The highest wins; the earlier class wins a tie.

    Its `score` is its balanced accuracy: the mean of each class's recall. Each method that takes
    rows refuses those that are plainly unlike the training rows, unless `as_is` is True.
    """

    record_type: ClassVar = records.TeamRecord
    header: ClassVar = ("class", "bid")
    sentences: ClassVar = (_TIES, *risks.SENTENCES)
    export_kind: ClassVar = kinds.TEAM
    score_name: ClassVar = "balanced accuracy"

    bids: tuple[Bid, ...]  # in the order of their classes
    temperature: float  # bids are divided by this to give probabilities
    risks: Risks | None = None  # None in format version 1, which kept no mix of classes

    @property
    def formulas(self) -> list[Formula]:
        return [bid.formula for bid in self.bids]

    def predict(self, X: Any, *, as_is: bool = False) -> NDArray[Any]:
        """The label of each row of an array, a sparse matrix or a data frame."""
        return self.classes[self._actions[self.winners(X, as_is=as_is)]]

    def predict_proba(self, X: Any, *, as_is: bool = False) -> NDArray[np.float64]:
        """Each class's risk at the mix of `prevalence`, in the order of `classes`.

        The largest need not be the label, which follows `rule`.
        """
        return self._probabilities(self._values(X, as_is))

    def winners(self, X: Any, *, as_is: bool = False) -> NDArray[np.intp]:
        """For each row, the place in `bids` of the bid that labels it."""
        return self._values(X, as_is).argmax(axis=0)

    def explain(self, X: Any, *, as_is: bool = False) -> "pd.DataFrame":
        """For each row: its `prediction`, the `winner` among the bids, and each bid's value."""
        import pandas as pd  # slow to import, and predicting does not need it

        values = self._values(X, as_is)
        winners, labels = values.argmax(axis=0), self.classes[self._actions]
        names = np.array([f"bid{at + 1} ({label})" for at, label in enumerate(labels)], object)
        table = {"prediction": labels[winners], "winner": names[winners]}
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(table | dict(zip(names, values, strict=True)), index=index)

    def outputs(self, X: Any, probabilities: bool, formula: bool) -> list[Output]:
        values = self._values(X, as_is=True)
        winners = values.argmax(axis=0)
        outputs = [Output("prediction", winners, list(self.classes[self._actions]))]
        if probabilities:
            by_class = zip(self._names, self._probabilities(values).T, strict=True)
            outputs += [Output(f"p_{name}", column) for name, column in by_class]
        if formula:
            outputs.append(Output("formula", winners, [to_text(it) for it in self.formulas]))
        return outputs

    def evaluate(self, X: Any, y: Any, *, as_is: bool = False) -> Evaluation[Self]:
        """How the team does on labelled rows. Print the result for a summary."""
        values = self._values(X, as_is)
        winners = values.argmax(axis=0)
        labels, truth = class_codes(y, self.classes, len(winners))
        right = self._actions[winners] == truth
        won, hits = (np.bincount(winners, weights, len(self.bids)) for weights in (None, right))
        bids = tuple(
            replace(bid, share=float(n / len(right)), precision=float(hit / max(n, 1)))
            for bid, n, hit in zip(self.bids, won, hits, strict=True)
        )
        team = replace(self, bids=bids, score=auction.detection(truth, self._actions[winners]))
        return Evaluation.of(team, labels, truth, right, self._probabilities(values))

    @property
    def prevalence(self) -> dict[Any, float] | None:
        """The share of each class that the risks assume. A version 1 model kept none."""
        if self.risks is None:
            return None
        return dict(zip(self.classes.tolist(), self.risks.mix, strict=True))

    def with_prevalence(self, prevalence: Any) -> Self:
        """The same team, and its front, with risks for another mix of classes. No label changes.

        Give a dict of shares by label or, for two classes, the share of the one that `rule` names.
        """
        if self.risks is None:
            warnings.warn(
                "This model does not say what mix of classes it was fitted on. It is taken to "
                "have weighed them equally, as a fit does by default.",
                stacklevel=2,
            )
        moved = (replace(it, risks=it._risks_at(prevalence)) for it in self.front)
        return Front(moved)[self.front.index(self)]

    @property
    def offsets(self) -> NDArray[np.float64]:
        """What the softmax adds to each class's highest bid / `temperature`."""
        return np.zeros(len(self.classes)) if self.risks is None else self.risks.offsets

    @property
    def rule(self) -> str | None:
        """A sentence on how the label follows from the risks, if it does."""
        return self.risks.rule(self._names) if self.risks and self._all_bid else None

    @property
    def risk_notes(self) -> list[str]:
        """Sentences on how the probabilities are found, and what they assume."""
        if self.risks is None:
            return [risks.SOFTMAX.write(temperature=self.temperature), risks.EQUAL_MIX.write()]
        notes = self.risks.notes(self._names, self.temperature)
        return notes if self._all_bid else [*notes, risks.SILENT.write()]

    @property
    def merit(self) -> tuple[float, ...]:
        return (len(self.columns),)  # a team joins a front only by beating every smaller one

    def to_record(self) -> records.TeamRecord:
        bids = [
            records.BidRecord(it.action, to_text(it.formula), it.share, it.precision)
            for it in self.bids
        ]
        record = records.RisksRecord(**vars(self.risks)) if self.risks else None
        return records.TeamRecord(self.score, self.temperature, bids, record)

    @classmethod
    def from_record(
        cls, record: Any, formulas: Sequence[Formula], schema: Schema, classes: NDArray[Any]
    ) -> Self:
        record.check(len(classes))
        bids = tuple(
            Bid(it.action, formula, records.figure(it.share), records.figure(it.precision))
            for it, formula in zip(record.bids, formulas, strict=True)
        )
        saved = record.risks
        return cls(
            schema=schema,
            classes=classes,
            bids=bids,
            score=records.figure(record.score),
            temperature=record.temperature,
            risks=Risks(saved.mix, saved.corrections, saved.positive) if saved else None,
        )

    @classmethod
    def from_printed(cls, printed: Printed) -> Self:
        classes, actions = printed.by_class()
        bids = (Bid(*pair, nan, nan) for pair in zip(actions, printed.formulas, strict=True))
        softmax = printed.said.get(risks.WEIGHTED_SOFTMAX) or printed.said.get(risks.SOFTMAX)
        temperature = softmax["temperature"] if softmax else 1.0
        if temperature <= 0:
            raise HandfulError("the divisor of the bids must lie between 1e-150 and 1e150")
        return cls(
            schema=printed.schema,
            classes=classes,
            bids=tuple(bids),
            score=nan,
            temperature=temperature,
            risks=Risks.from_printed(printed.said, [str(it) for it in classes]),
        )

    @property
    def _actions(self) -> NDArray[np.intp]:
        return np.array([bid.action for bid in self.bids])

    @property
    def _names(self) -> list[str]:
        return [str(it) for it in self.classes]

    @property
    def _all_bid(self) -> bool:
        return len(set(self._actions)) == len(self.classes)

    def _probabilities(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        highest = auction.class_bids(values, self._actions, len(self.classes))
        if self.risks is None:
            return auction.probabilities(highest, self.temperature)
        return auction.risks(highest, self.temperature, self.offsets)

    def _risks_at(self, prevalence: Any) -> Risks:
        return (self.risks or Risks.equal(self._names)).at(prevalence, self.classes)

    def _labels(self) -> list[Label]:
        classes = self.classes.astype(str) if self.classes.dtype.kind in "mM" else self.classes
        labels = (np.asarray(classes[bid.action]).item() for bid in self.bids)
        return [it if isinstance(it, Label) else str(it) for it in labels]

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
            return Listing(self.header, [row[:2] for row in rows], "<<")
        return Listing([*self.header, "rows won", "precision"], rows, "<<>>")

    def _notes(self, full: bool = False) -> list[str]:
        rule = [self.rule] if self.rule else []
        return [_TIES.write(), *rule, *super()._notes(full), *self.risk_notes]


def _label_text(label: str) -> str:
    """In quotes if it could be taken for another part of the table."""
    is_plain = label.isprintable() and re.fullmatch(r'[^\s"#]\S*( \S+)*', label)
    return label if is_plain else quoted(label, '"')
