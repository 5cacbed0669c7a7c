"""The frozen model of the time to an event."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.export.spec import ExportSpec, Naming
from handful.formula.nodes import Formula
from handful.formula.printing import to_text
from handful.measures.scores import C_INDEX
from handful.model.base import Output, SingleFormula
from handful.model.effects import effect_table
from handful.model.evaluation import Evaluation
from handful.model.file import Figure, FormulaRecord
from handful.model.notes import shared_notes
from handful.model.printed import Page, Printed, equation
from handful.schema.summary import Number
from handful.tasks.survival import text
from handful.tasks.survival.baseline_hazard import (
    GROUPS,
    Baseline,
    SurvivalRule,
    as_times,
    survival_chances,
    survival_column,
)
from handful.wording import counted

if TYPE_CHECKING:
    import pandas as pd

_NAMING = Naming("A Handful survival model. A higher risk means an earlier event.")


class SurvivalRecord(FormulaRecord):
    score: Figure
    cutoffs: tuple[Number, Number]
    times: tuple[Number, ...]
    baseline: Baseline
    span: tuple[Number, Number] | None = None  # of the training rows' risks


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Survival(SingleFormula):
    """One formula that gives a risk, from `FormulaSurvival.model_` or `handful.load`.

    This is a Cox model, and the risk is the logarithm of a hazard ratio: a row whose risk is
    higher by 0.7 has its event at twice the rate.

    Methods take rows `X` as an array, a sparse matrix, a data frame or an AnnData. They refuse
    rows that are plainly unlike the training rows, unless `as_is` is True.

    Attributes
    ----------
    formula : Formula
        The risk.
    baseline : Baseline
        The cumulative hazard over time of a row whose risk is 0.
    cutoffs : pair of float
        A risk below the first is low, and one above the second is high.
    times : tuple of float
        When survival is printed, predicted and exported. `at_times` changes them.
    risk_range : pair of float, or None
        The lowest and highest risk of the training rows. Risks far outside get a remark.
    outcome_names : tuple of str
        The names of the time and of the event, if they are known.
    score : float
        Harrell's C-index on the training rows.
    columns, required, schema, front, rank, fitted_effects
        As in `Team`.

    Examples
    --------
    >>> print(survival)
    >>> survival.risk_groups(new_rows), survival.predict_survival(new_rows)
    """

    task: ClassVar = "survival"
    outcome: ClassVar = "survival"
    record_type: ClassVar = SurvivalRecord
    result: ClassVar = "risk"
    sentences: ClassVar = text.SENTENCES
    score_name: ClassVar = C_INDEX.name
    effect_name: ClassVar = "hazard ratio"
    effect_is_ratio: ClassVar = True
    outcome_parts: ClassVar = "time", "event"

    baseline: Baseline
    cutoffs: tuple[float, float]
    times: tuple[float, ...]
    risk_range: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        low, high = map(float, self.cutoffs)
        if not low <= high:
            raise HandfulError("the cut-off for low risk must not be above that for high risk")
        self.baseline.at(self.times)  # refuses any that it does not reach
        object.__setattr__(self, "cutoffs", (low, high))
        object.__setattr__(self, "times", tuple(np.unique(as_times(self.times)).tolist()))

    def predict_survival(
        self, X: Any, times: Any = None, *, as_is: bool = False
    ) -> NDArray[np.float64]:
        """Each row's chance of having had no event by each time.

        Parameters
        ----------
        X, as_is
            As in `predict`.
        times : list of float, optional
            In the units of the training times, up to the end of follow-up. By default, `times`.

        Returns
        -------
        array of shape (rows, times)
            From 0 to 1.

        Examples
        --------
        >>> sooner, later = survival.predict_survival(new_rows, [1, 2]).T
        """
        return self._survival(self.predict(X, as_is=as_is), self.times if times is None else times)

    def risk_groups(self, X: Any, *, as_is: bool = False) -> NDArray[np.str_]:
        """Each row's risk group, by `cutoffs`, which part the training rows into thirds.

        Parameters
        ----------
        X, as_is
            As in `predict`.

        Returns
        -------
        array of shape (rows,)
            "low", "middle" or "high".
        """
        return np.array(GROUPS)[self.group_codes(self.predict(X, as_is=as_is))]

    def group_codes(self, risks: NDArray[np.float64]) -> NDArray[np.intp]:
        """The place in `GROUPS` of each of these risks."""
        return (risks >= self.cutoffs[0]).astype(np.intp) + (risks > self.cutoffs[1])

    @property
    def hazard_ratios(self) -> "pd.DataFrame":
        """What each term of the formula does to the rate of events, with the others held still.

        `effects` has one for each column, with an interval.

        Returns
        -------
        data frame
            By term: its `weight`, the hazard ratio `per_unit`, and the hazard ratio `over_range`
            as the term goes from `low` to `high`. Those are its values as its column moves over
            the middle half of the training values, with any second column held at its upper
            quartile. `compares` puts that in words.

        Examples
        --------
        >>> survival.hazard_ratios["over_range"]
        """
        import pandas as pd  # slow to import, and predicting does not need it

        rows = text.hazard_ratios(self.formula, self.schema)
        return pd.DataFrame(rows, columns=text.HazardRatio._fields).set_index("term")

    def at_times(self, times: Any) -> Self:
        """The same model, and its front, giving survival at other times.

        Parameters
        ----------
        times : list of float
            In the units of the training times, up to the end of follow-up.

        Returns
        -------
        Survival
            An ordinary model, which prints, predicts and exports survival at these times.

        Examples
        --------
        >>> survival.at_times([1, 2]).export("sql")
        """
        return self._with_front(times=times)

    @property
    def subject(self) -> ExportSpec:
        hazards = self.baseline.at(self.times).tolist()
        notes = text.outcome_notes(self.outcome_names)
        notes += text.result_notes(self.cutoffs, self.baseline, self.times)
        rule = SurvivalRule(self.cutoffs, self.times, hazards, notes)
        return ExportSpec(self.formulas, self.schema, [], _NAMING, rule)

    def page(self, full: bool = False) -> Page:
        columns = counted(len(self.columns), "column")
        title = f"A survival model of {columns}. A higher risk means an earlier event."
        tables, notes = [equation(self.result, self.formula)], []
        if self.columns:
            tables.append(effect_table(self))
            notes.append(text.RATIO_NOTE)
        if full:
            notes.append(text.IF_EDITED)
        notes += text.result_notes(self.cutoffs, self.baseline, self.times)
        if full and self.baseline.complete:
            notes.append(text.steps_note(self.baseline))
        notes += text.outcome_notes(self.outcome_names)
        notes += shared_notes(self.formulas, self.schema, self.columns, full)
        return Page(title, tables, notes)

    def to_record(self) -> SurvivalRecord:
        return SurvivalRecord(
            kind=self.task,
            score=float(self.score),
            formula=to_text(self.formula),
            cutoffs=self.cutoffs,
            times=self.times,
            baseline=self.baseline,
            span=self.risk_range,
        )

    @classmethod
    def from_record(cls, record: Any, formulas: Sequence[Formula], **shared: Any) -> Self:
        return super().from_record(
            record,
            formulas,
            baseline=record.baseline,
            cutoffs=record.cutoffs,
            times=record.times,
            risk_range=record.span,
            **shared,
        )

    @classmethod
    def read_text(cls, content: str, start: int) -> Printed:
        return super().read_text(text.without_hazard_table(content), start)

    @classmethod
    def from_printed(cls, printed: Printed) -> Self:
        baseline, times = text.read_baseline(printed.said)
        if names := printed.said.get(text.OUTCOME):
            printed = printed._replace(outcome_names=(names["time"], names["event"]))
        return cls(
            formula=printed.formulas[0],
            baseline=baseline,
            cutoffs=text.read_cutoffs(printed.said),
            times=times,
            **printed.fields,
        )

    def _survival(self, risks: NDArray[np.float64], times: Any) -> NDArray[np.float64]:
        return survival_chances(self.baseline.cumulative_hazard(risks, times))

    def _evaluation(
        self, X: Any, y: Any, predicted: NDArray[np.float64], groups: Any
    ) -> Evaluation:
        # These load pandas, which predicting does not need.
        from handful.targets.times import survival_of
        from handful.tasks.survival.evaluation import SurvivalEvaluation

        outcomes = survival_of(y, needs_events=False, reading=self.schema.reading)
        return SurvivalEvaluation(self, outcomes, predicted, groups)

    def _further_outputs(self, X: Any, predicted: NDArray[np.float64]) -> list[Output]:
        names = [survival_column(time) for time in self.times]
        chances = map(Output, names, self._survival(predicted, self.times).T)
        return [Output("risk_group", self.group_codes(predicted), GROUPS), *chances]

    def _doubts(self, values: NDArray[np.float64]) -> dict[str, int]:
        return self._far(values, self.risk_range, "a risk far outside those of training")
