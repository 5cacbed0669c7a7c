"""The frozen classifier."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import isnan, nan
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from handful.arrays import Floats, Ints
from handful.errors import HandfulError
from handful.export.expression import Label
from handful.export.spec import ExportSpec
from handful.formula.additive import ZERO, plus
from handful.formula.nodes import Formula
from handful.formula.operators import LIMIT
from handful.formula.printing import to_text
from handful.io.annotated import by_row
from handful.measures.scores import BALANCED_ACCURACY
from handful.model.aligning import stated_shares
from handful.model.base import Model, Output
from handful.model.effects import Link
from handful.model.file import Count, Figure, ModelRecord, Record, or_nan, require
from handful.model.front import Front
from handful.model.notes import classes_note, shared_notes, target_notes
from handful.model.printed import Page, Printed, equation
from handful.rounding import short_share
from handful.schema.schema import Cells
from handful.schema.sentences import Sentence
from handful.targets.classes import positive_class
from handful.tasks.classification import text
from handful.tasks.classification.abstention import UNKNOWN, Abstention, Signs, with_unknown
from handful.tasks.classification.evaluation import TeamEvaluation, class_codes
from handful.tasks.classification.export import TEAM, RiskRule
from handful.tasks.classification.risks import (
    Aim,
    Risks,
    class_bids,
    class_risks,
    first_highest,
    softmax,
)
from handful.tasks.classification.risks import Bid as Bid
from handful.wording import counted


class BidRecord(Record):
    """A `Bid` with its formula as text, and None for NaN."""

    action: Count
    formula: str
    share: Figure
    precision: Figure


class TeamRecord(ModelRecord):
    temperature: Annotated[float, Meta(gt=0)]
    bids: Annotated[list[BidRecord], Meta(min_length=1)]
    risks: Risks | None = None
    aim: Aim | None = None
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
        if risks := self.risks:
            fits = len(risks.mix) == len(risks.shifts) == n_classes
            has_sides = risks.positive is not None
            require(fits and has_sides == (n_classes == 2), "the risks do not fit the classes")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Team(Model):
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
        What the formulas are divided by to give risks. It is 1 where they are log odds, as the
        guided search's are.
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
        The models of other widths and lengths, from the same search.
    rank : int
        Higher for a model that did better than others of its front on the search's held-out rows.
    fitted_effects : tuple
        What `effects` is made from, with the intervals that the training rows gave.

    Examples
    --------
    >>> model = classifier.model_
    >>> print(model)
    >>> model.predict(new_rows), model.scores(new_rows)
    """

    task: ClassVar = "team"
    outcome: ClassVar = "classes"
    record_type: ClassVar = TeamRecord
    sentences: ClassVar[Sequence[Sentence]] = text.SENTENCES
    score_name: ClassVar = BALANCED_ACCURACY.name
    effect_name: ClassVar = "odds ratio"
    effect_is_ratio: ClassVar = True

    classes: NDArray[Any] = field()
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
    def length(self) -> int:
        """The most times that one class's formulas name a column. Two classes count as one."""
        by_class = np.bincount(self._actions, [formula.length for formula in self.formulas])
        return int(by_class.sum() if len(self.classes) == 2 else by_class.max())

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

    @property
    def rule(self) -> str | None:
        """Of two classes, a sentence that gives the risk above which the label is positive."""
        if self.risks is None or self.risks.positive is None or not self._all_bid:
            return None
        weights = np.exp(self.offsets - self.offsets.max())
        risk = short_share(weights[self._positive] / weights.sum())
        return text.THRESHOLD.write(label=self._names[self._positive], risk=risk)

    @property
    def risk_notes(self) -> list[str]:
        """Sentences on how the risks are found, what they assume, and where the threshold lies."""
        notes = text.risk_notes(self.risks, self._names, self.temperature, self._is_rule)
        if self.risks and not self._all_bid:
            notes.append(text.SILENT.write())
        if self.rule:
            notes.append(self.rule)
        return notes + self._aim_notes

    @property
    def one_label_note(self) -> str | None:
        """A sentence, if the rows behind `score` all got the same label."""
        return text.one_label_note(self.bids, self._names)

    @property
    def has_one_score(self) -> bool:
        """Whether it is a rule whose score is the last formula alone."""
        return self._is_rule and self.formulas[:-1] == [ZERO]

    @property
    def sides(self) -> dict[str, str]:
        """Of two classes, the names of the "positive" and the "negative"."""
        names = self._names
        return {"positive": names[self._positive], "negative": names[1 - self._positive]}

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
        read = self._read(X)
        labels = self.classes[self._actions].take(self.winners(read, as_is=as_is))
        return with_unknown(labels, self._is_unknown(read)) if abstain else labels

    def predict_proba(self, X: Any, *, as_is: bool = False) -> NDArray[np.float64]:
        """Each row's risk of each class, where classes are as common as `prevalence` says.

        The largest risk need not be the label, which follows `rule`.

        Parameters
        ----------
        X, as_is
            As in `predict`.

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
        X, as_is
            As in `predict`.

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
        X, as_is
            As in `predict`.

        Returns
        -------
        array of shape (rows,) or (rows, classes)
            With more than two classes, each class's highest formula.
        """
        scores = self.scores(X, as_is=as_is)
        if len(self.classes) > 2:
            return scores
        scores = scores if self._positive else -scores
        tie = 1 / LIMIT if self.bids[0].action else 0.0  # the earlier formula wins it
        return np.where(scores == 0, tie, scores)

    def winners(self, X: Any, *, as_is: bool = False) -> NDArray[np.intp]:
        """Which of `formulas` labels each row."""
        return first_highest(self._values(X, as_is))

    def link(self, values: Floats) -> Link:
        """Log odds, of a class against the average of the others."""
        n_classes, temperature = len(self.classes), max(self.temperature, 1 / LIMIT)
        highest = class_bids(values, self._actions, n_classes)
        scores = np.nan_to_num(highest, neginf=0) / temperature + self.offsets[:, None]
        against = (n_classes * np.eye(n_classes) - 1) / (n_classes - 1)
        places = [self._positive] if n_classes == 2 else range(n_classes)
        slopes = (values == highest[self._actions]) / temperature
        return Link(scores, {self._names[at]: against[at] for at in places}, self._actions, slopes)

    def outputs(self, X: Any, probabilities: bool, formula: bool, abstain: bool) -> list[Output]:
        values = self._values(X, as_is=True)
        winners = first_highest(values)
        places = np.where(self._is_unknown(X), -1, winners) if abstain else winners
        outputs = [Output("prediction", places, [*self.classes[self._actions], UNKNOWN])]
        if probabilities:
            by_class = zip(self._names, self._probabilities(values).T, strict=True)
            outputs += [Output(f"p_{name}", column) for name, column in by_class]
        if formula:
            outputs.append(Output("formula", winners, list(map(to_text, self.formulas))))
        return outputs

    def evaluate(
        self, X: Any, y: Any, *, as_is: bool = False, groups: Any = None, prevalence: Any = None
    ) -> TeamEvaluation:
        """How the model does on labelled rows. Print the result for a summary.

        Parameters
        ----------
        X, as_is
            As in `predict`.
        y : array
            The true labels. With an AnnData, `y` and `groups` may name columns of its `obs`.
        groups : array, optional
            Each row's patient or site, if rows share one. The intervals allow for it.
        prevalence : float or dict, optional
            The mix of classes at which to judge the risks, as in `with_prevalence`.

        Returns
        -------
        TeamEvaluation
            Its `score` is balanced accuracy. It also has `accuracy`, `recall`, `mean_risk`, and
            with 95% intervals `measures` and `class_measures`; and for two classes, `curves`.

        Examples
        --------
        >>> print(model.evaluate(X, y))
        """
        y, groups = by_row(X, y), by_row(X, groups)
        values = self._values(X, as_is)
        winners = first_highest(values)
        labels, truth = class_codes(y, self.classes, len(winners))
        team, mix = self.with_figures(winners, truth), None
        if prevalence is not None:
            team = team.with_prevalence(prevalence)
            mix = team.risks.mix if team.risks else None
        return TeamEvaluation(
            model=team,
            outcomes=truth,
            predicted=self._actions[winners],
            groups=groups,
            labels=labels,
            risks=team._probabilities(values),
            positive=self._positive if len(self.classes) == 2 else None,
            prevalence=mix,
        )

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
        moved = (replace(team, risks=team._risks_at(prevalence)) for team in self.front)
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
            Bid(
                bid.action, plus(bid.formula, -cut if bid.action == self._positive else 0), nan, nan
            )
            for bid in self.bids
        )
        risks = self.risks.shifted(self._positive, cut)
        return replace(self, bids=bids, risks=risks, score=nan, aim=None)

    def with_figures(self, winners: Ints, truth: Ints, weights: Floats | None = None) -> Self:
        """With its score, and each formula's share and precision, from the rows' winners."""
        from handful.measures.classes import detection  # which loads pandas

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
        values = self._evaluate(cells, n_rows, self.formulas)
        highest = class_bids(values, self._actions, len(self.classes))
        scaled = [column for column in self.inputs if column.name not in self._any_scale]
        return Signs.of(highest, self._names, scaled, cells)

    @property
    def subject(self) -> ExportSpec:
        classes = _plain_labels(self.classes)
        labels = [classes[bid.action] for bid in self.bids]
        if self.risks is None:
            return ExportSpec(self.formulas, self.schema, labels, TEAM)
        rule = RiskRule(
            classes=classes,
            actions=self._actions.tolist(),
            temperature=max(self.temperature, 1 / LIMIT),
            offsets=self.offsets.tolist(),
            positive=self.risks.positive,
            notes=self.risk_notes,
        )
        spec = ExportSpec(self.formulas, self.schema, labels, TEAM, rule)
        if not self._is_rule:
            return spec
        return spec.with_summary(text.RULE.write(title="A Handful model: ", cut=0, **self.sides))

    def page(self, full: bool = False) -> Page:
        heading = self._title()
        if warning := self.one_label_note:
            heading += f"\n{warning}"
        if self.has_one_score:
            table, notes = equation("score", self.formulas[-1]), []
        else:
            table = text.formula_table(self.bids, self._names, with_figures=not isnan(self.score))
            notes = [text.DIFFERENCE.write(**self.sides) if self._is_rule else text.HIGHEST.write()]
        essential = notes + self._aim_notes
        notes += self.risk_notes + target_notes(self.outcome_names)
        notes += shared_notes(self.formulas, self.schema, self.columns, full)
        classes = classes_note(self.classes)
        # A rule names its classes already, which is enough if they are text, and in order.
        if not self._is_rule or classes != classes_note(np.array(sorted(self._names))):
            notes.append(classes)
        return Page(heading, [table], notes, essential)

    def to_record(self) -> TeamRecord:
        bids = [
            BidRecord(bid.action, to_text(bid.formula), bid.share, bid.precision)
            for bid in self.bids
        ]
        return TeamRecord(
            self.task, self.score, self.temperature, bids, self.risks, self.aim, self.abstention
        )

    @classmethod
    def from_record(cls, record: Any, formulas: Sequence[Formula], **shared: Any) -> Self:
        record.check(len(shared["classes"]))
        bids = tuple(
            Bid(bid.action, formula, or_nan(bid.share), or_nan(bid.precision))
            for bid, formula in zip(record.bids, formulas, strict=True)
        )
        return cls(
            bids=bids,
            score=or_nan(record.score),
            temperature=record.temperature,
            risks=record.risks,
            aim=record.aim,
            abstention=record.abstention,
            **shared,
        )

    @classmethod
    def opening(cls) -> str:
        return text.START

    @classmethod
    def from_printed(cls, printed: Printed) -> Self:
        said = printed.said
        classes, members = text.read_members(printed)
        names = [str(label) for label in classes]
        team = cls(
            classes=classes,
            bids=tuple(Bid(action, formula, nan, nan) for action, formula in members),
            temperature=text.read_temperature(said),
            risks=text.read_risks(said, names),
            aim=Aim(**said[text.AIM]) if text.AIM in said else None,
            abstention=text.read_abstention(said, names),
            **printed.fields,
        )
        threshold = said.get(text.THRESHOLD)
        if threshold and text.THRESHOLD.write(**threshold) != team.rule:
            raise HandfulError(
                f"its other lines give this rule: {team.rule} Delete the line that says otherwise. "
                'To change the labels, change the 0 of "score > 0"'
            )
        cut = said.get(text.RULE, {}).get("cut")
        return team.cut_at(cut) if cut else team

    @cached_property
    def _actions(self) -> NDArray[np.intp]:
        return np.array([bid.action for bid in self.bids])

    @cached_property
    def _names(self) -> list[str]:
        return [str(label) for label in self.classes]

    @property
    def _positive(self) -> int:
        stated = self.risks.positive if self.risks else None
        return positive_class(self._names, [1, 1]) if stated is None else stated

    @property
    def _aim_notes(self) -> list[str]:
        return [text.AIM.write(measure=self.aim.measure, share=self.aim.share)] if self.aim else []

    @property
    def _all_bid(self) -> bool:
        return len(set(self._actions)) == len(self.classes)

    @property
    def _is_rule(self) -> bool:
        """Whether it reads as "positive if score > 0", in which a tie is negative."""
        is_last = self.risks is not None and self.risks.positive == self.bids[-1].action
        return is_last and self._all_bid

    def _title(self) -> str:
        extent = f"on {counted(len(self.columns), 'column')}"
        if self._is_rule:
            return text.RULE.write(title=f"A rule {extent}: ", cut=0, **self.sides)
        return f"{counted(len(self.bids), 'formula')} {extent}."

    def _training_notes(self) -> list[str]:
        notes = super()._training_notes()
        if self.abstention:
            notes += text.abstention_notes(self.abstention, self._names)
        return notes

    def _stated_shares(self, mix: Any) -> dict[str, float]:
        return stated_shares(mix, self.classes, self.risks.positive if self.risks else None)

    def _results(self, values: NDArray[np.float64]) -> dict[str, Any]:
        winners, labels = first_highest(values), self.classes[self._actions]
        names = np.array([f"bid{at + 1} ({label})" for at, label in enumerate(labels)], object)
        table = {"prediction": labels[winners], "winner": names[winners]}
        return table | dict(zip(names, values, strict=True))

    def _is_unknown(self, X: Any) -> NDArray[np.bool_]:
        if self.abstention is None:
            raise HandfulError(
                "This model does not say what its training rows were like, which abstaining needs. "
                "Use the model.json of a fit by this version of Handful."
            )
        return self.abstention.is_unknown(self.signs(*self._read(X)[:2]))

    def _probabilities(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        highest = class_bids(values, self._actions, len(self.classes))
        if self.risks is None:
            return softmax(highest, self.temperature)
        return class_risks(highest, self.temperature, self.offsets)

    def _risks_at(self, prevalence: Any) -> Risks:
        return (self.risks or Risks.equal(self._names)).at(prevalence, self.classes)


def _plain_labels(classes: NDArray[Any]) -> list[Label]:
    """As values that every language has."""
    if classes.dtype.kind in "mM":
        classes = classes.astype(str)
    labels = (np.asarray(label).item() for label in classes)
    return [label if isinstance(label, Label) else str(label) for label in labels]
