"""The frozen model of a number, and its prediction interval."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

import numpy as np
from msgspec import Meta, Struct, structs
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.export.expression import Arithmetic, Expr, Result, constant, step
from handful.export.reading import missing_flag
from handful.export.spec import ExportSpec, Naming, Rule
from handful.formula.nodes import Builder, Call, Column, Constant, Formula
from handful.formula.operators import LIMIT, OPERATORS, Op
from handful.formula.parsing import parse
from handful.formula.printing import name_text, to_text
from handful.io.annotated import by_row
from handful.measures.scores import R_SQUARED
from handful.model.base import Output, SingleFormula
from handful.model.effects import Link
from handful.model.evaluation import Evaluation
from handful.model.file import FormulaRecord
from handful.model.notes import shared_notes, target_notes
from handful.model.printed import Page, Printed, equation
from handful.schema.schema import Schema
from handful.schema.sentences import NAME, NUMBER, SIGNED, Sentence, Slot, list_of, paired
from handful.schema.summary import Number
from handful.wording import counted

if TYPE_CHECKING:
    from handful.measures.intervals import Design

_NAMING = Naming("A Handful model that predicts a number.")

_WITHIN = "The 90% interval, which should hold the true value of 9 in 10 new rows, is prediction "
_WHERE, _CONDITION = "Where {condition}, it is prediction ", Slot(".+", str, str)
_ADDED, _TIMES = "{low} to prediction {high}", "* {low} to prediction * {high}"
# Each by whether the interval is relative.
_INTERVAL = {
    False: Sentence(_WITHIN + _ADDED, low=SIGNED, high=SIGNED),
    True: Sentence(_WITHIN + _TIMES, low=NUMBER, high=NUMBER),
}
_SUBGROUP = {
    False: Sentence(_WHERE + _ADDED, condition=_CONDITION, low=SIGNED, high=SIGNED),
    True: Sentence(_WHERE + _TIMES, condition=_CONDITION, low=NUMBER, high=NUMBER),
}
_WIDENS, _REACHES = "A missing cell widens it, as it may move ", list_of(paired(NAME, NUMBER, "±"))
_GAPS = {
    False: Sentence(_WIDENS + "the prediction: {gaps}", gaps=_REACHES),
    True: Sentence(_WIDENS + "the prediction's logarithm: {gaps}", gaps=_REACHES),
}
_RANGE = Sentence("The training outcomes ran from about {low} to {high}", low=NUMBER, high=NUMBER)
_IF_EDITED = "# If you change the formula, delete the interval below, or test it: `handful score`."


class Subgroup(Struct, frozen=True, forbid_unknown_fields=True):
    """Rows whose errors are larger than the others', and the ends of their interval."""

    condition: str  # a formula, such as `icu > 0.5`
    low: float
    high: float


class Interval(Struct, frozen=True, forbid_unknown_fields=True):
    """A 90% prediction interval.

    Attributes
    ----------
    low, high : float
        What is added to a prediction to give each end.
    relative : bool
        Whether the prediction is multiplied by them instead, as for a skewed target.
    subgroups : tuple
        Each has a `condition`, and a `low` and `high` for the rows that meet it. The last one wins.
    gaps : tuple of pairs
        A column, and how far a missing cell in it may move the prediction or, if `relative`, its
        logarithm.

    Examples
    --------
    >>> Interval(-2, 3).around(np.array([10.0]))
    array([[ 8., 13.]])
    """

    low: float
    high: float
    relative: bool = False
    subgroups: tuple[Subgroup, ...] = ()
    gaps: tuple[tuple[str, float], ...] = ()

    def __post_init__(self) -> None:
        least = 0 if self.relative else -LIMIT
        ends = [(self.low, self.high), *((rows.low, rows.high) for rows in self.subgroups)]
        if not all(least <= low <= high <= LIMIT for low, high in ends):
            raise HandfulError("an interval runs from low to high, with no factor below 0")
        if not all(0 < reach <= LIMIT for _, reach in self.gaps):
            raise HandfulError("a missing cell moves a prediction by more than 0")
        for name, plain in ("low", float), ("high", float), ("relative", bool):
            structs.force_setattr(self, name, plain(getattr(self, name)))  # JSON has no NumPy types

    @property
    def half(self) -> float:
        """Its half-width, in the units of `gaps`. A low factor may be 0, which has no logarithm."""
        return math.log(max(self.high, 1)) if self.relative else (self.high - self.low) / 2

    def around(
        self, predicted: NDArray[np.float64], meets: Any = (), missing: Mapping[str, Any] = {}
    ) -> NDArray[np.float64]:
        """The two ends for each prediction: shape (rows, 2).

        `meets` has each subgroup's flags, and `missing` each column's.
        """

        def unheld(op: Op, *operands: Any) -> Any:
            return OPERATORS[op].meaning(*operands)

        ends = self._ends(unheld, np.float64, predicted, meets, missing)
        return np.sort(np.column_stack(ends), axis=1)

    def _ends(
        self,
        call: Callable[..., Any],
        number: Callable[[float], Any],
        value: Any,
        meets: Sequence[Any],
        missing: Mapping[str, Any],
    ) -> list[Any]:
        """In the formulas' own operators, so that arrays and exports share the arithmetic."""
        add, minus, times = (partial(call, op) for op in (Op.ADD, Op.SUB, Op.MUL))
        low, high = number(self.low), number(self.high)
        for subgroup, inside in zip(self.subgroups, meets, strict=False):
            outside = minus(number(1), inside)
            low = add(times(outside, low), times(inside, number(subgroup.low)))
            high = add(times(outside, high), times(inside, number(subgroup.high)))
        if gaps := [(missing[name], reach) for name, reach in self.gaps if name in missing]:
            # Columns may move together, so their reaches add up. The noise is independent of them.
            unit = max(self.half, *(reach for _, reach in gaps))  # lest squares overflow
            half = self.half / unit
            moved = reduce(add, (times(number(reach / unit), gap) for gap, reach in gaps))
            whole = call(Op.POW, add(number(half * half), times(moved, moved)), number(0.5))
            extra = times(number(unit), minus(whole, number(half)))
            if self.relative:
                factor = call(Op.EXP, extra)
                low, high = call(Op.DIV, low, factor), times(high, factor)
            else:
                low, high = minus(low, extra), add(high, extra)
        return [(times if self.relative else add)(value, end) for end in (low, high)]


@dataclass(frozen=True)
class NumberRule(Rule):
    """What an export makes of the formula's value, and of the subgroups' conditions."""

    interval: Interval | None
    notes: Sequence[str]
    schema: Schema

    def results(self, outputs: Sequence[Expr], arithmetic: Arithmetic) -> list[Result]:
        value, *meets = outputs
        results = [Result("predict", "prediction", ["prediction"], [value])]
        if self.interval is None:
            return results
        missing = {}
        if "missing" in arithmetic.functions:  # a symbol is never missing
            missing = {
                name: missing_flag(name, self.schema, arithmetic) for name, _ in self.interval.gaps
            }
        unheld = replace(arithmetic, overflow="never")  # every operand is within 1e150
        ends = self.interval._ends(unheld.call, constant, value, meets, missing)
        if self.interval.relative and value.span.low < 0:
            ends = [arithmetic.call(op, *ends) for op in (Op.MIN, Op.MAX)]
        for name, end in zip(("low", "high"), ends, strict=True):
            about = f"{name} end of the 90% interval"
            results.append(Result(name, about, [name], [step(end, name=name)]))
        return results


class RegressionRecord(FormulaRecord):
    score: Annotated[float, Meta(le=1)] | None
    interval: Interval | None = None
    outcome_range: tuple[Number, Number] | None = None

    @property
    def formulas(self) -> list[str]:
        subgroups = self.interval.subgroups if self.interval else ()
        return [self.formula, *(subgroup.condition for subgroup in subgroups)]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Regression(SingleFormula):
    """One formula that gives a number, from `FormulaRegressor.model_` or `handful.load`.

    Methods take rows `X` as an array, a sparse matrix, a data frame or an AnnData. They refuse
    rows that are plainly unlike the training rows, unless `as_is` is True.

    Attributes
    ----------
    formula : Formula
        In the target's own units.
    interval : Interval or None
        The 90% interval is the prediction plus its `low` and `high` or, if `relative`, times them.
        It is wider in a noisy subgroup, and for a row with a missing cell.
    outcome_range : pair of floats, or None
        About the lowest and the highest training outcome.
    score : float
        Its R² on the training rows.
    columns, required, outcome_names, schema, front, rank, fitted_effects
        As in `Team`.

    Examples
    --------
    >>> regression = regressor.model_
    >>> print(regression)
    >>> regression.predict(new_rows), regression.predict_interval(new_rows)
    """

    task: ClassVar = "regression"
    outcome: ClassVar = "number"
    record_type: ClassVar = RegressionRecord
    result: ClassVar = "prediction"
    sentences: ClassVar = (*_INTERVAL.values(), *_SUBGROUP.values(), *_GAPS.values(), _RANGE)
    score_name: ClassVar = R_SQUARED.name

    interval: Interval | None = None
    outcome_range: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        for condition in self._conditions:
            if not _is_test(condition) or not set(condition.leaves) <= set(self.formula.leaves):
                raise HandfulError(
                    f"{to_text(condition)} is no test of the formula's columns. Delete that "
                    "subgroup's interval"
                )
        if self.interval:  # a column may have been edited out
            names = {leaf.name for leaf in self.formula.leaves}
            gaps = tuple(gap for gap in self.interval.gaps if gap[0] in names)
            object.__setattr__(self, "interval", structs.replace(self.interval, gaps=gaps))
        super().__post_init__()

    @cached_property
    def _conditions(self) -> list[Formula]:
        subgroups = self.interval.subgroups if self.interval else ()
        return [parse(subgroup.condition) for subgroup in subgroups]

    def predict_interval(self, X: Any, *, as_is: bool = False) -> NDArray[np.float64]:
        """For each row, a range that should hold the true value 9 times in 10.

        Parameters
        ----------
        X, as_is
            As in `predict`.

        Returns
        -------
        array of shape (rows, 2)
            The low end, and the high end.
        """
        if self.interval is None:
            raise HandfulError("This model states no interval. Use the model.json of its fit.")
        read = self._read(X)
        predicted, *meets = self._values(read, as_is, more=self._conditions)
        missing = {name: column.missing.astype(float) for name, column in read.cells.items()}
        return self.interval.around(predicted, meets, missing)

    @property
    def sums(self) -> list[Formula]:
        """A skewed target's formula is exp(sum). A ceiling may lie round it, or round its sum."""
        builder = Builder()

        def without_ceiling(place: int) -> int:
            match builder.nodes[place]:
                case Call(Op.MIN, (inner, top)) if isinstance(builder.nodes[top], Constant):
                    return inner
            return place

        match builder.nodes[without_ceiling(builder.include(self.formula))]:
            case Call(Op.EXP, (inner,)):
                return [builder.formula(without_ceiling(inner))]
        return self.formulas

    def link(self, values: NDArray[np.float64]) -> Link:
        """The number itself. Where that is exp(sum), its noise is taken to grow with it."""
        link = super().link(values)
        if self.sums == self.formulas:
            return link
        return link._replace(slopes=values, precisions=values[0].clip(1 / LIMIT) ** -1.5)

    @property
    def interval_notes(self) -> list[str]:
        """The sentences that state its interval."""
        return _interval_notes(self.interval) if self.interval else []

    @property
    def subject(self) -> ExportSpec:
        notes = target_notes(self.outcome_names) + self.interval_notes
        rule = NumberRule(self.interval, notes, self.schema)
        return ExportSpec([self.formula, *self._conditions], self.schema, [], _NAMING, rule)

    def page(self, full: bool = False) -> Page:
        target, result = "a number", self.result
        if self.outcome_names:
            target = name_text(self.outcome_names[0])
            result = f"predicted {target}"
        title = f"A formula that predicts {target} from {counted(len(self.columns), 'column')}."
        notes = [_IF_EDITED] if full and self.interval else []
        notes += self.interval_notes + shared_notes(self.formulas, self.schema, self.columns, full)
        return Page(title, [equation(result, self.formula)], notes)

    def to_record(self) -> RegressionRecord:
        score, formula = float(self.score), to_text(self.formula)
        return RegressionRecord(self.task, score, formula, self.interval, self.outcome_range)

    @classmethod
    def from_record(cls, record: Any, formulas: Sequence[Formula], **shared: Any) -> Self:
        if interval := record.interval:  # aligning moves the conditions too
            subgroups = tuple(
                structs.replace(subgroup, condition=to_text(condition))
                for subgroup, condition in zip(interval.subgroups, formulas[1:], strict=True)
            )
            interval = structs.replace(interval, subgroups=subgroups)
        return super().from_record(
            record, formulas, interval=interval, outcome_range=record.outcome_range, **shared
        )

    @classmethod
    def opening(cls) -> str:
        return rf"(?:prediction|predicted[ \t]+(?P<name>{NAME.pattern}))[ \t]*=(?!=)"

    @classmethod
    def from_printed(cls, printed: Printed) -> Self:
        ends = printed.said.get(_RANGE)
        (row,) = printed.rows
        if row.name:
            printed = printed._replace(outcome_names=(NAME.read(row.name),))
        return cls(
            formula=row.formula,
            interval=_stated_interval(printed),
            outcome_range=(ends["low"], ends["high"]) if ends else None,
            **printed.fields,
        )

    def _evaluation(
        self, X: Any, y: Any, predicted: NDArray[np.float64], groups: Any
    ) -> Evaluation:
        from handful.targets.numbers import numbers_of  # which loads pandas

        bounds = self.predict_interval(X, as_is=True) if self.interval else None
        return RegressionEvaluation(self, numbers_of(by_row(X, y)), predicted, groups, bounds)

    def _further_outputs(self, X: Any, predicted: NDArray[np.float64]) -> list[Output]:
        ends = self.predict_interval(X, as_is=True).T if self.interval else ()
        return list(map(Output, ("low", "high"), ends))

    def _doubts(self, values: NDArray[np.float64]) -> dict[str, int]:
        return self._far(
            values, self.outcome_range, "a prediction far outside the training outcomes"
        )

    def _training_notes(self) -> list[str]:
        if self.outcome_range is None:
            return super()._training_notes()
        low, high = self.outcome_range
        return [_RANGE.write(low=low, high=high), *super()._training_notes()]


def _interval_notes(interval: Interval) -> list[str]:
    relative = interval.relative
    lines = [_INTERVAL[relative].write(low=interval.low, high=interval.high)]
    lines += [_SUBGROUP[relative].write(**structs.asdict(rows)) for rows in interval.subgroups]
    return [*lines, _GAPS[relative].write(gaps=interval.gaps)] if interval.gaps else lines


def _is_test(formula: Formula) -> bool:
    match formula.nodes[-1]:
        case Call(Op.ABOVE) | Column(is_flag=True):
            return True
    return False


def _stated_interval(printed: Printed) -> Interval | None:
    said = printed.said
    forms = {form for of in (_INTERVAL, _SUBGROUP, _GAPS) for form in of if of[form] in said}
    if len(forms) > 1:
        raise HandfulError("it states two intervals. Keep one")
    relative = True in forms
    if _INTERVAL[relative] not in said:
        return None
    subgroups = (ends for sentence, ends in printed.in_order if sentence is _SUBGROUP[relative])
    return Interval(
        **said[_INTERVAL[relative]],
        relative=relative,
        subgroups=tuple(Subgroup(**ends) for ends in subgroups),
        gaps=said.get(_GAPS[relative], {}).get("gaps", ()),
    )


@dataclass(frozen=True, eq=False)
class RegressionEvaluation(Evaluation):
    """What `Regression.evaluate` gives. Print it for a summary.

    Attributes
    ----------
    score : float
        R².
    measures : data frame
        R², the mean absolute error, how many rows the 90% interval held, and the rank
        correlation, each with its 95% interval.
    outcomes, predicted : array
        Each row's true value, and its prediction.
    bounds : array or None
        Each row's 90% interval.
    """

    bounds: NDArray[np.float64] | None = field(default=None, repr=False)

    def _measure(self, design: "Design") -> Any:
        from handful.measures.numbers import Regressed

        return Regressed(self.outcomes, self.predicted, design, self.bounds)
