"""The frozen classifier."""

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import isnan, nan
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from handful.arrays import Floats, Ints
from handful.errors import HandfulError
from handful.export.expression import Label
from handful.export.spec import TEAM, ExportSpec
from handful.formula.additive import ZERO, plus
from handful.formula.nodes import Formula, only_compared
from handful.formula.operators import LIMIT
from handful.formula.printing import quoted, to_lines, to_text
from handful.io.annotated import by_row, table_for
from handful.measures.classes import detection
from handful.model.base import Model, Output
from handful.model.file import Count, Figure, Record, or_nan, require
from handful.model.front import Front
from handful.model.notes import classes_note
from handful.model.printed import Printed, equation
from handful.rounding import short_share
from handful.schema.schema import Cells, Schema
from handful.schema.sentences import Sentence
from handful.targets.classes import positive_class
from handful.tasks.classification.abstention import UNKNOWN, Abstention, Signs, with_unknown
from handful.tasks.classification.evaluation import Evaluation, class_codes
from handful.tasks.classification.export import RiskRule
from handful.tasks.classification.risks import (
    Aim,
    AimRecord,
    Risks,
    RisksRecord,
    class_bids,
    class_risks,
    softmax,
)
from handful.tasks.classification.text import (
    ABSTENTION_SENTENCES,
    AIM,
    DIFFERENCE,
    HIGHEST,
    RULE,
    SENTENCES,
    SILENT,
    START,
    THRESHOLD,
    abstention_notes,
    read_abstention,
    read_aim,
    read_members,
    read_risks,
    read_temperature,
    risk_notes,
)
from handful.wording import Listing, counted

_HEADER = "class", "formula"
_FORMULA_WIDTH = 56


@dataclass(frozen=True)
class Bid:
    action: int  # the class, as its place in Team.classes
    formula: Formula
    share: float  # of the training rows, those that it won; NaN if read from printed text
    precision: float  # of the rows that it won, those of its class


class BidRecord(Record):
    action: Count
    formula: str
    share: Figure
    precision: Figure


class TeamRecord(Record, tag="team", tag_field="kind"):
    score: Figure
    temperature: Annotated[float, Meta(gt=0)]
    bids: Annotated[list[BidRecord], Meta(min_length=1)]
    risks: RisksRecord | None = None
    aim: AimRecord | None = None
    abstention: Abstention | None = None

    @property
    def formulas(self) -> list[str]:
        return [bid.formula for bid in self.bids]

    def check(self, n_classes: int) -> None:
        actions = [bid.action for bid in self.bids]
        require(n_classes > 1, "it has fewer than two classes")
        require(max(actions) < n_classes, "a formula is for a class that does not exist")
        in_order = actions == sorted(actions, reverse=n_classes == 2 and actions[0] == 1)
        require(in_order, "the formulas are not in the order of their classes")
        if doubt := self.abstention:
            fits = len(doubt.bids) == len(doubt.distances) == n_classes
            require(fits, "the limits for abstaining do not fit the classes")
        if it := self.risks:
            fits = len(it.mix) == len(it.shifts) == n_classes
            require(
                fits and (it.positive is None) == (n_classes > 2),
                "the risks do not fit the classes",
            )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TeamParts(Model):
    """The fields of a `Team`, and what follows from them without any rows."""

    task: ClassVar = "team"
    outcome: ClassVar = "classes"
    record_type: ClassVar = TeamRecord
    score_name: ClassVar = "balanced accuracy"

    bids: tuple[Bid, ...]  # class by class; of two classes, the positive one's come last
    temperature: float  # bids are divided by this to give probabilities
    risks: Risks | None = None  # None in format version 1, which kept no mix of classes
    aim: Aim | None = None  # the sensitivity or specificity that the threshold was set for
    abstention: Abstention | None = None  # None in format version 1, and in a short text

    @property
    def formulas(self) -> list[Formula]:
        """The formula of each of `bids`."""
        return [bid.formula for bid in self.bids]

    @property
    def positive(self) -> Any:
        """Of two classes, the one that the score and the risk are of. Otherwise None."""
        return self.classes.tolist()[self._positive] if len(self.classes) == 2 else None

    @property
    def prevalence(self) -> dict[Any, float] | None:
        """The share of each class that the risks assume. A version 1 model kept none."""
        if self.risks is None:
            return None
        return dict(zip(self.classes.tolist(), self.risks.mix, strict=True))

    @property
    def offsets(self) -> NDArray[np.float64]:
        """What the softmax adds to each class's highest bid / `temperature`."""
        return self.risks.offsets(self.temperature) if self.risks else np.zeros(len(self.classes))

    def to_record(self) -> TeamRecord:
        bids = [
            BidRecord(it.action, to_text(it.formula), it.share, it.precision) for it in self.bids
        ]
        record = RisksRecord(**vars(self.risks)) if self.risks else None
        aim = AimRecord(**vars(self.aim)) if self.aim else None
        return TeamRecord(self.score, self.temperature, bids, record, aim, self.abstention)

    @classmethod
    def from_record(
        cls, record: Any, formulas: Sequence[Formula], schema: Schema, classes: NDArray[Any]
    ) -> Self:
        record.check(len(classes))
        bids = tuple(
            Bid(it.action, formula, or_nan(it.share), or_nan(it.precision))
            for it, formula in zip(record.bids, formulas, strict=True)
        )
        saved = record.risks
        return cls(
            schema=schema,
            classes=classes,
            bids=bids,
            score=or_nan(record.score),
            temperature=record.temperature,
            risks=Risks(saved.mix, saved.shifts, saved.positive) if saved else None,
            aim=Aim(record.aim.measure, record.aim.share) if record.aim else None,
            abstention=record.abstention,
        )

    @property
    def _actions(self) -> NDArray[np.intp]:
        return np.array([bid.action for bid in self.bids])

    @property
    def _names(self) -> list[str]:
        return [str(it) for it in self.classes]

    @property
    def _positive(self) -> int:
        stated = self.risks.positive if self.risks else None
        return positive_class(self._names, [1, 1]) if stated is None else stated

    @property
    def _all_bid(self) -> bool:
        return len(set(self._actions)) == len(self.classes)

    @property
    def _is_rule(self) -> bool:
        """Whether it reads as "positive if score > 0", in which a tie is negative."""
        is_last = self.risks is not None and self.risks.positive == self.bids[-1].action
        return is_last and self._all_bid

    @property
    def _has_one_score(self) -> bool:
        return self._is_rule and self.formulas[:-1] == [ZERO]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TeamDisplay(TeamParts):
    """The title, table and notes of a `Team`, from the sentences of `team_text`."""

    start: ClassVar = START
    sentences: ClassVar[Sequence[Sentence]] = (*SENTENCES, *ABSTENTION_SENTENCES)
    export_kind: ClassVar = TEAM

    @property
    def subject(self) -> ExportSpec:
        subject = super().subject
        if self.risks is None:
            return subject
        rule = RiskRule(
            classes=self._class_labels(),
            actions=self._actions.tolist(),
            temperature=max(self.temperature, 1 / LIMIT),
            offsets=self.offsets.tolist(),
            positive=self.risks.positive,
            notes=self.risk_notes,
        )
        kind = subject.kind
        if self._is_rule:
            kind = kind._replace(
                summary=RULE.write(title="A Handful model: ", cut=0, **self._sides)
            )
        return replace(subject, rule=rule, kind=kind)

    @property
    def rule(self) -> str | None:
        """Of two classes, a sentence that gives the risk above which the label is positive."""
        if self.risks is None or self.risks.positive is None or not self._all_bid:
            return None
        weights = np.exp(self.offsets - self.offsets.max())
        risk = short_share(weights[self._positive] / weights.sum())
        return THRESHOLD.write(label=self._names[self._positive], risk=risk)

    @property
    def risk_notes(self) -> list[str]:
        """Sentences on how the risks are found, what they assume, and where the threshold lies."""
        notes = risk_notes(self.risks, self._names, self.temperature, self._is_rule)
        if self.risks and not self._all_bid:
            notes.append(SILENT.write())
        if self.rule:
            notes.append(self.rule)
        if self.aim:
            notes.append(AIM.write(**vars(self.aim)))
        return notes

    @property
    def one_label_note(self) -> str | None:
        """A sentence, if the rows behind `score` all got the same label."""
        given = {self._names[bid.action] for bid in self.bids if bid.share > 0}
        if len(given) != 1:
            return None
        label = quoted(given.pop(), '"')
        return f"It gave {label} to every row that it was scored on, so it told no classes apart."

    @property
    def _sides(self) -> dict[str, str]:
        return {
            "positive": self._names[self._positive],
            "negative": self._names[1 - self._positive],
        }

    def _labels(self) -> list[Label]:
        labels = self._class_labels()
        return [labels[bid.action] for bid in self.bids]

    def _class_labels(self) -> list[Label]:
        classes = self.classes.astype(str) if self.classes.dtype.kind in "mM" else self.classes
        labels = (np.asarray(it).item() for it in classes)
        return [it if isinstance(it, Label) else str(it) for it in labels]

    def _title(self) -> str:
        extent = f"on {counted(len(self.columns), 'column')}"
        if self._is_rule:
            return RULE.write(title=f"A rule {extent}: ", cut=0, **self._sides)
        return f"{counted(len(self.bids), 'formula')} {extent}."

    def _heading(self) -> str:
        return "\n".join(filter(None, [self._title(), self.one_label_note]))

    def _listing(self) -> Listing:
        if self._has_one_score:
            return Listing((), [[equation("score", self.formulas[-1])]], "<")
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
            return Listing(_HEADER, [row[:2] for row in rows], "<<")
        return Listing([*_HEADER, "rows", "correct"], rows, "<<>>")

    def _notes(self, full: bool = False) -> list[str]:
        notes = super()._notes(full)
        if not self._is_rule:
            return [HIGHEST.write(), *self.risk_notes, *notes]
        plain = classes_note(np.array(sorted(self._names)))  # which the rule says already
        difference = [] if self._has_one_score else [DIFFERENCE.write(**self._sides)]
        return [*difference, *self.risk_notes, *(it for it in notes if it != plain)]

    def _training_notes(self) -> list[str]:
        notes = super()._training_notes()
        if self.abstention:
            notes += abstention_notes(self.abstention, self._names)
        return notes


def _label_text(label: str) -> str:
    """In quotes if it could be taken for another part of the table."""
    is_plain = label.isprintable() and re.fullmatch(r'[^\s"#]\S*( \S+)*', label)
    return label if is_plain else quoted(label, '"')


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Team(TeamDisplay):
    """A model of classes, from `TeamClassifier.model_` or `handful.load`.

    Each class has formulas, and the highest labels the row; the earlier wins a tie. Two classes
    read as one rule: the positive class if the score is above 0.

    Methods that take rows refuse those that are plainly unlike the training rows, unless `as_is`
    is True. Using a model loads neither Numba nor scikit-learn.

    Attributes
    ----------
    classes : array
        The labels, in the order of `predict_proba`.
    columns, required : list of str
        The columns that it reads, and those of them that `require` named.
    bids : tuple of Bid
        Each `formula`, with its class as a place in `classes` (`action`), the `share` of the
        training rows that it labels, and its `precision` on those.
    score : float
        Its balanced accuracy on the training rows, which is higher than new rows will give. For
        each row's score, see `scores`.
    temperature : float
        What the formulas are divided by to give risks.
    risks : Risks or None
        The mix of classes that its risks assume. See `prevalence`.
    aim : Aim or None
        The `measure` (sensitivity or specificity) and the `share` that its threshold was set for.
    abstention : Abstention or None
        The limits past which `predict(X, abstain=True)` says "unknown".
    outcome_names : tuple of str
        The target's name, if it is known.
    schema : Schema
        How it reads its columns, and what they held in training.
    front : Front
        The models with other numbers of columns, from the same search.

    Examples
    --------
    >>> model = classifier.model_
    >>> print(model)
    >>> model.predict(new_rows), model.scores(new_rows)
    """

    def predict(self, X: Any, *, as_is: bool = False, abstain: bool = False) -> NDArray[Any]:
        """The label of each row.

        Parameters
        ----------
        X : array, sparse matrix, data frame or AnnData
            With the model's `columns`, by name. Without names, the training columns in order.
        as_is : bool
            Whether to skip the check that the rows resemble the training rows.
        abstain : bool
            Whether to give "unknown" for rows that are uncertain or unlike every class, as about 5%
            of the rows of known classes are.

        Returns
        -------
        array of shape (rows,)
            Each is one of `classes`.

        Examples
        --------
        >>> model.predict(new_rows, abstain=True)
        """
        labels = self.classes[self._actions[self.winners(X, as_is=as_is)]]
        return with_unknown(labels, self._is_unknown(X)) if abstain else labels

    def predict_proba(self, X: Any, *, as_is: bool = False) -> NDArray[np.float64]:
        """Each row's risk of each class, where classes are as common as `prevalence` says.

        The largest risk need not be the label, which follows `rule`.

        Parameters
        ----------
        X : array, sparse matrix, data frame or AnnData
            With the model's `columns`, by name. Without names, the training columns in order.
        as_is : bool
            Whether to skip the check that the rows resemble the training rows.

        Returns
        -------
        array of shape (rows, classes)
            In the order of `classes`. Each row adds up to 1.

        Examples
        --------
        >>> pd.DataFrame(model.predict_proba(new_rows), columns=model.classes)
        """
        return self._probabilities(self._values(X, as_is))

    def scores(self, X: Any, *, as_is: bool = False) -> NDArray[np.float64]:
        """Each row's printed score, which is above 0 where the label is `positive`.

        Parameters
        ----------
        X : array, sparse matrix, data frame or AnnData
            With the model's `columns`, by name. Without names, the training columns in order.
        as_is : bool
            Whether to skip the check that the rows resemble the training rows.

        Returns
        -------
        array of shape (rows,) or (rows, classes)
            With more than two classes, each class's highest formula.

        Examples
        --------
        >>> new_rows[model.scores(new_rows) > 1]
        """
        highest = class_bids(self._values(X, as_is), self._actions, len(self.classes))
        if len(self.classes) > 2:
            return highest.T.clip(-LIMIT, LIMIT)
        return (highest[self._positive] - highest[1 - self._positive]).clip(-LIMIT, LIMIT)

    def decision_function(self, X: Any, *, as_is: bool = False) -> NDArray[np.float64]:
        """The same as `scores`, with scikit-learn's sign: above 0 means `classes[1]`.

        Parameters
        ----------
        X : array, sparse matrix, data frame or AnnData
            With the model's `columns`, by name. Without names, the training columns in order.
        as_is : bool
            Whether to skip the check that the rows resemble the training rows.

        Returns
        -------
        array of shape (rows,) or (rows, classes)
            With more than two classes, each class's highest formula.

        Examples
        --------
        >>> model.decision_function(new_rows)
        """
        scores = self.scores(X, as_is=as_is)
        if len(self.classes) > 2:
            return scores
        scores = scores if self._positive else -scores
        tie = 1 / LIMIT if self.bids[0].action else 0.0  # the earlier formula wins it
        return np.where(scores == 0, tie, scores)

    def winners(self, X: Any, *, as_is: bool = False) -> NDArray[np.intp]:
        """Which formula labels each row.

        Parameters
        ----------
        X : array, sparse matrix, data frame or AnnData
            With the model's `columns`, by name. Without names, the training columns in order.
        as_is : bool
            Whether to skip the check that the rows resemble the training rows.

        Returns
        -------
        array of shape (rows,)
            Places in `formulas`.

        Examples
        --------
        >>> np.bincount(model.winners(new_rows))
        """
        return self._values(X, as_is).argmax(axis=0)

    def outputs(self, X: Any, probabilities: bool, formula: bool, abstain: bool) -> list[Output]:
        values = self._values(X, as_is=True)
        winners = values.argmax(axis=0)
        places = np.where(self._is_unknown(X), -1, winners) if abstain else winners
        outputs = [Output("prediction", places, [*self.classes[self._actions], UNKNOWN])]
        if probabilities:
            by_class = zip(self._names, self._probabilities(values).T, strict=True)
            outputs += [Output(f"p_{name}", column) for name, column in by_class]
        if formula:
            outputs.append(Output("formula", winners, [to_text(it) for it in self.formulas]))
        return outputs

    def evaluate(
        self, X: Any, y: Any, *, as_is: bool = False, groups: Any = None, prevalence: Any = None
    ) -> Evaluation[Self]:
        """How the model does on labelled rows. Print the result for a summary.

        Parameters
        ----------
        X : array, sparse matrix, data frame or AnnData
            With the model's `columns`, by name. Without names, the training columns in order.
        y : array
            The true labels. With an AnnData, `y` and `groups` may name columns of its `obs`.
        as_is : bool
            Whether to skip the check that the rows resemble the training rows.
        groups : array, optional
            Each row's patient or site, if rows share one. The intervals allow for it.
        prevalence : float or dict, optional
            The mix of classes at which to judge the risks, as in `with_prevalence`.

        Returns
        -------
        Evaluation
            Its `score` is balanced accuracy. It also has `accuracy`, `recall`, `mean_risk`, and
            with 95% intervals `measures` and `class_measures`; and for two classes, `curves`.

        Examples
        --------
        >>> print(model.evaluate(X, y))
        """
        y, groups = by_row(X, y), by_row(X, groups)
        values = self._values(X, as_is)
        winners = values.argmax(axis=0)
        labels, truth = class_codes(y, self.classes, len(winners))
        right = self._actions[winners] == truth
        won, hits = (np.bincount(winners, weights, len(self.bids)) for weights in (None, right))
        bids = tuple(
            replace(bid, share=float(n / len(right)), precision=float(hit / max(n, 1)))
            for bid, n, hit in zip(self.bids, won, hits, strict=True)
        )
        team = replace(self, bids=bids, score=detection(truth, self._actions[winners]))
        mix = None
        if prevalence is not None:
            team = team.with_prevalence(prevalence)
            mix = team.risks.mix if team.risks else None
        positive = self._positive if len(self.classes) == 2 else None
        said = self._actions[winners], team._probabilities(values)
        return Evaluation(team, labels, truth, *said, positive, groups, mix)

    def with_prevalence(self, prevalence: Any) -> Self:
        """The same model, and its front, with risks for another mix of classes.

        Parameters
        ----------
        prevalence : float or dict
            Each class's share, by label; or of two classes, the share of the positive one.

        Returns
        -------
        Team
            It gives the same labels.

        Examples
        --------
        >>> model.with_prevalence(0.01).predict_proba(new_rows)
        """
        if self.risks is None:
            warnings.warn(
                "This model does not say what mix of classes it was fitted on. It is taken to "
                "have weighed them equally, as a fit does by default.",
                stacklevel=2,
            )
        moved = (replace(it, risks=it._risks_at(prevalence)) for it in self.front)
        return Front(moved)[self.front.index(self)]

    def cut_at(self, cut: float) -> Self:
        """Of two classes, the model that is positive where this one's score is above `cut`.

        Parameters
        ----------
        cut : float
            A score. Below 0 finds more positive rows, and above 0 raises fewer false alarms.

        Returns
        -------
        Team
            Its constant has moved, so that its own rule is "score > 0". It gives the same risks.

        Examples
        --------
        >>> model.cut_at(-1.5).save("screening.json")
        """
        if not self.risks or not self._is_rule:
            raise HandfulError('Only a model that prints as "score > 0" has a threshold to move.')
        bids = tuple(
            Bid(it.action, plus(it.formula, -cut * (it.action == self._positive)), nan, nan)
            for it in self.bids
        )
        risks = self.risks.shifted(self._positive, cut)
        return replace(self, bids=bids, risks=risks, score=nan, aim=None)

    @classmethod
    def from_printed(cls, printed: Printed) -> Self:
        said = printed.said
        classes, members = read_members(printed)
        names = [str(it) for it in classes]
        team = cls(
            schema=printed.schema,
            classes=classes,
            bids=tuple(Bid(*it, nan, nan) for it in members),
            score=nan,
            temperature=read_temperature(said),
            risks=read_risks(said, names),
            aim=read_aim(said),
            abstention=read_abstention(said, names),
            outcome_names=printed.outcome_names,
        )
        threshold = said.get(THRESHOLD)
        if threshold and THRESHOLD.write(**threshold) != team.rule:
            raise HandfulError(
                f"its other lines give this rule: {team.rule} Delete the line that says otherwise. "
                'To change the labels, change the 0 of "score > 0"'
            )
        cut = said.get(RULE, {}).get("cut")
        return team.cut_at(cut) if cut else team

    def with_figures(self, winners: Ints, truth: Ints, weights: Floats | None = None) -> Self:
        """With its score, and each formula's share and precision, from the rows' winners."""
        predicted = self._actions[winners]
        is_right = predicted == truth
        won = np.bincount(winners, weights, len(self.bids))
        right = np.bincount(winners, is_right if weights is None else weights * is_right, len(won))
        shares, precisions = won / won.sum(), right / np.where(won > 0, won, 1)
        bids = tuple(
            replace(bid, share=float(share), precision=float(precision))
            for bid, share, precision in zip(self.bids, shares, precisions, strict=True)
        )
        return replace(self, bids=bids, score=detection(truth, predicted, weights))

    def signs(self, cells: Mapping[str, Cells], n_rows: int) -> Signs:
        """What abstaining goes by, from the `cells` that the schema read."""
        highest = class_bids(self._evaluate(cells, n_rows), self._actions, len(self.classes))
        compared = only_compared(self.formulas)
        scaled = [it for it in self._inputs if it.name not in compared]
        return Signs.of(highest, self._names, scaled, cells)

    def _results(self, values: NDArray[np.float64]) -> dict[str, Any]:
        winners, labels = values.argmax(axis=0), self.classes[self._actions]
        names = np.array([f"bid{at + 1} ({label})" for at, label in enumerate(labels)], object)
        table = {"prediction": labels[winners], "winner": names[winners]}
        return table | dict(zip(names, values, strict=True))

    def _is_unknown(self, X: Any) -> NDArray[np.bool_]:
        if self.abstention is None:
            raise HandfulError(
                "This model does not say what its training rows were like, which abstaining needs. "
                "Use the model.json of a fit by this version of Handful."
            )
        table = table_for(X, self)
        return self.abstention.is_unknown(self.signs(self._cells(table), table.n_rows))

    def _probabilities(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        highest = class_bids(values, self._actions, len(self.classes))
        if self.risks is None:
            return softmax(highest, self.temperature)
        return class_risks(highest, self.temperature, self.offsets)

    def _risks_at(self, prevalence: Any) -> Risks:
        return (self.risks or Risks.equal(self._names)).at(prevalence, self.classes)
