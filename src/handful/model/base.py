"""What every frozen model is made of, and what can be done with one.

A task subclasses `Model`, or `SingleFormula`, and names that class in `registry.TASKS`.
"""

import operator
import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self, overload

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.export.expression import Arithmetic, Expr, Result
from handful.export.languages import export
from handful.export.spec import ExportSpec, Naming, Rule
from handful.files import write_atomically
from handful.formula.additive import Term, named_terms
from handful.formula.nodes import Formula, evaluate, only_compared
from handful.formula.printing import to_text
from handful.io.annotated import by_row, row_names, table_for
from handful.io.dataset import Expected
from handful.model.aligning import aligned, stated_shares
from handful.model.effects import Effect, Link, effect_records, effects_of
from handful.model.evaluation import Evaluation
from handful.model.file import FormulaRecord, or_nan, shared_fields, to_bytes
from handful.model.front import Front
from handful.model.notes import (
    shared_notes,
    summary_notes,
    target_notes,
)
from handful.model.printed import Page, Printed, equation, read_printed
from handful.model.story import notebook_html
from handful.schema.check import Check
from handful.schema.schema import Cells, Input, Schema
from handful.schema.sentences import Sentence
from handful.wording import counted

if TYPE_CHECKING:
    import pandas as pd

KEEPING_NAMES = 'For names, give a data frame; in a pipeline, use set_output(transform="pandas").'


class Output(NamedTuple):
    """A column of what `handful predict` writes."""

    name: str
    values: NDArray[Any]  # numbers, or places in `texts`
    texts: Sequence[Any] | None = None


class Read(NamedTuple):
    """Rows as a model has read them. Its methods take this for `X`, so none reads them again."""

    cells: dict[str, Cells]  # of each input
    n_rows: int
    values: NDArray[np.float64]  # of each formula: shape (formulas, rows)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model(ABC):
    """Some formulas, the schema of their columns, and a task's rule for reading them."""

    task: ClassVar[str]  # its tag in `registry.TASKS`, and in a model file
    outcome: ClassVar[str]  # what its `y` is: "classes", "number" or "survival"
    outcome_parts: ClassVar[tuple[str, ...]] = ("target",)  # what `outcome_names` are of
    score_name: ClassVar[str]
    width_unit: ClassVar[str] = "column"  # what `width` counts
    effect_name: ClassVar[str] = ""  # what its `link` gives. Without one it has no effects
    effect_is_ratio: ClassVar[bool] = False
    record_type: ClassVar[type]  # its layout in a model file
    sentences: ClassVar[Sequence[Sentence]] = ()  # those that this task alone prints

    schema: Schema
    score: float  # on the training rows; NaN for a model read from printed text
    outcome_names: tuple[str, ...] = ()  # empty if unknown
    rank: int = 0  # its place on its front by held-out evidence; higher is better
    fitted_effects: tuple[Effect, ...] = ()  # with the intervals that its training rows gave
    front: Front[Self] = field(init=False)  # the models of other sizes from the same search

    classes = np.array([], dtype=str)  # a model of classes makes this a field

    def __post_init__(self) -> None:
        if len(self.outcome_names) not in (0, len(self.outcome_parts)):
            parts = " and of the ".join(self.outcome_parts)
            raise HandfulError(f"This model takes the name of the {parts}, and no other.")
        Front([self])

    @property
    @abstractmethod
    def formulas(self) -> list[Formula]:
        """Its formulas, in the order in which they are printed."""

    @property
    @abstractmethod
    def subject(self) -> ExportSpec:
        """The model as the exports take it."""

    @abstractmethod
    def page(self, full: bool = False) -> Page:
        """What it prints. With `full`, also what `print` leaves out for brevity."""

    @abstractmethod
    def outputs(self, X: Any, probabilities: bool, formula: bool, abstain: bool) -> list[Output]:
        """What `handful predict` writes for these rows, which are not checked."""

    @abstractmethod
    def to_record(self) -> Any:
        """Its part of a model file."""

    @classmethod
    @abstractmethod
    def from_record(cls, record: Any, formulas: Sequence[Formula], **shared: Any) -> Self:
        """`shared` has the fields that a file holds once for the whole front, such as `schema`."""

    @classmethod
    @abstractmethod
    def opening(cls) -> str:
        """A pattern for how its printed table, or its lone formula, starts."""

    @classmethod
    @abstractmethod
    def from_printed(cls, printed: Printed) -> Self:
        """Its score is unknown, as an edit would have made the printed one wrong."""

    @abstractmethod
    def _results(self, values: NDArray[np.float64]) -> dict[str, Any]:
        """The columns that `explain` starts with. They end with each formula's values."""

    @classmethod
    def read_text(cls, content: str, start: int) -> Printed:
        """What a printed model holds, given the place of its `opening`."""
        return read_printed(content, start, cls.sentences, cls.opening())

    @cached_property
    def inputs(self) -> list[Input]:
        """How it reads each of `columns`."""
        names = {leaf.name for formula in self.formulas for leaf in formula.leaves}
        inputs = (self.schema[name] for name in names)
        return sorted(inputs, key=lambda column: (column.position, column.name))

    @property
    def columns(self) -> list[str]:
        """The names of the columns that the model reads, in the training table's order."""
        return [column.name for column in self.inputs]

    @property
    def required(self) -> list[str]:
        """Those of `columns` that the fit was told to include."""
        return [column.name for column in self.inputs if column.required]

    @property
    def width(self) -> int:
        """How many columns count against `max_columns`: all but the required."""
        return len(self.columns) - len(self.required)

    @property
    def length(self) -> int:
        """The most times that any one class or axis names a column. `x/y` is 2."""
        return max(formula.length for formula in self.formulas)

    @property
    def size(self) -> int:
        """Column mentions + constants + operators other than + - *. A shared step counts once."""
        return sum(formula.size for formula in self.formulas)

    @property
    def sums(self) -> list[Formula]:
        """For each formula, the part of it that adds up terms."""
        return self.formulas

    @cached_property
    def terms(self) -> list[Term]:
        """What its formulas add up: each term's `name`, its `weight` and its `formula`."""
        names = list(self._results(np.empty((len(self.formulas), 0))))[-len(self.formulas) :]
        return named_terms(self.sums, names, self._term_texts())

    @property
    def effects(self) -> "pd.DataFrame":
        """What each column does to the result, in its own units and across all its terms.

        Returns
        -------
        data frame
            For each `column`, the `effect` of its having this `value` and not the `reference`,
            which are usually its quartiles, or two levels. Any columns that share a term with it
            are `at` stated values, and the rest at their medians. The `measure` is an odds ratio
            for one `class`, a hazard ratio, or a change in the number. `low` and `high` are a 95%
            interval that allows for the choice of columns, or NaN. A picture has no effects.

        Examples
        --------
        >>> model.effects[["column", "value", "reference", "effect", "low", "high"]]
        """
        import pandas as pd  # slow to import, and predicting does not need it

        names = ["column", "value", "reference", "at", "class", "effect", "low", "high"]
        frame = pd.DataFrame(effect_records(self), columns=names).assign(measure=self.effect_name)
        return frame if len(self.classes) else frame.drop(columns="class")

    @cached_property
    def effect_lines(self) -> Sequence[Effect]:
        """What `effects` is made of. Without the training rows, there are no intervals."""
        return self.fitted_effects or effects_of(self, self.columns if self.effect_name else [])

    def link(self, values: NDArray[np.float64]) -> Link:
        """The scale of its effects, given each formula's values: shape (formulas, rows)."""
        return Link(values, {None: np.ones(1)}, [0], np.ones_like(values))

    @property
    def merit(self) -> tuple[float, ...]:
        """Of two models on one front, the better has more."""
        return self.rank, self.width  # without ranks, each model beats every narrower one

    @property
    def figures(self) -> dict[str, str]:
        """Its row in the table of its front."""
        costs = {"columns": str(self.width), "length": str(self.length)}
        return costs | {"training score": f"{self.score:z.3f}"}

    def expected(self) -> Expected:
        """What it asks of a new file."""
        return Expected.of(self.schema, self.formulas, self.outcome, self.classes)

    def check(self, X: Any, earlier: Check | None = None) -> Check:
        """Compare new rows with the training rows, as `predict` does before it predicts.

        Parameters
        ----------
        X : array, sparse matrix, data frame or AnnData
            With the model's `columns`, by name. Without names, the training columns in order.
        earlier : Check, optional
            The check of earlier rows of the same file, to which these are added.

        Returns
        -------
        Check
            Its `problem` says why the rows would be refused, or is None. Its `remarks` list smaller
            differences.

        Examples
        --------
        >>> model.check(new_rows).problem
        """
        cells, n_rows, values = self._read(X)
        check = (earlier or Check(self.inputs, self._any_scale)).add(cells, n_rows)
        check.doubts.update(self._doubts(values))
        return check

    def explain(self, X: Any, *, as_is: bool = False) -> "pd.DataFrame":
        """Why each row got its result: what each term of a formula adds.

        A formula's terms and its constant add up to its value. Where a regression is
        `exp(...)`, they add up to the logarithm of the prediction, before any cap.

        Parameters
        ----------
        X : array, sparse matrix, data frame or AnnData
            With the model's `columns`. The result keeps the names of its rows.
        as_is : bool
            Whether to skip the check that the rows resemble the training rows.

        Returns
        -------
        data frame
            First the `prediction`, the `risk` or the axes. A classifier adds the `winner` among
            its formulas, and the value of each. Then comes a column for each of `terms`.

        Examples
        --------
        >>> model.explain(new_rows).iloc[0]
        """
        import pandas as pd  # slow to import, and predicting does not need it

        values = self._values(X, as_is, more=[term.formula for term in self.terms])
        results, parts = np.split(values, [len(self.formulas)])
        added = {
            term.name: term.weight * part + 0.0
            for term, part in zip(self.terms, parts, strict=True)
        }
        return pd.DataFrame(self._results(results) | added, index=row_names(X))

    def named(self, *names: str) -> Self:
        """The same model, and its front, with these as its `outcome_names`."""
        return self._with_front(outcome_names=tuple(map(str, names)))

    def with_prevalence(self, prevalence: Any) -> Self:
        """Refused: only a model of classes has risks that depend on their mix.

        Parameters
        ----------
        prevalence : float or dict
            See `Team.with_prevalence`.
        """
        raise HandfulError("This model gives no risks of classes. Leave out the prevalence.")

    def aligned_to(self, X: Any, mix: Any = None) -> Self:
        """The same model, with its constants moved to the scale of a cohort from another lab.

        Each column gets the mean and spread that a cohort of this mix had in training. So every
        other difference is put down to measurement, even one that is real.

        Parameters
        ----------
        X : array, sparse matrix, data frame or AnnData
            The new cohort, of 8 rows or more.
        mix : "same", float or dict
            What the cohort holds, which must be stated. "same" is outcomes as in training. For
            classes it may be the positive class's share, from 0 to 1, or shares by label. Classes
            that are left out divide the rest as in training. Risks keep their prevalence.

        Returns
        -------
        model
            An ordinary model, alone on its front, for these rows and for single samples that are
            measured as they were.

        Examples
        --------
        >>> model.aligned_to(X, mix="same").predict(new_rows)
        """
        stated, table = self._stated_shares(mix), table_for(X, self)
        formulas, schema = aligned(self.subject, table, self.classes, stated)
        shared = shared_fields(type(self), schema, self.classes, self.outcome_names)
        model = self.from_record(self.to_record(), formulas, **shared)
        model.check(table).raise_if_refused()  # for what no scale explains, such as empty columns
        return model

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model, with the rest of its front, as JSON that `handful.load` reads.

        Parameters
        ----------
        path : str or path
            A file that is there already is replaced.
        """
        write_atomically(path, to_bytes(self))

    @overload
    def export(self, to: Literal["excel"]) -> bytes: ...

    @overload
    def export(self, to: Literal["python", "sql", "r", "c", "latex"]) -> str: ...

    def export(self, to: str) -> str | bytes:
        """The model as code, or as a workbook, that runs without Handful.

        Parameters
        ----------
        to : {"python", "sql", "r", "c", "latex", "excel"}
            The language. The first lines of each export say how to run it.

        Returns
        -------
        str or bytes
            Text or, for "excel", the bytes of an .xlsx file.

        Examples
        --------
        >>> query = model.export("sql")
        """
        return export(self.subject, to)

    def to_sympy(self) -> list[Any]:
        """The model as SymPy expressions, over real symbols that are named as the columns.

        Returns
        -------
        list
            One for each of `formulas`. A regression adds the low and high ends of its interval. A
            survival model adds the risk group, and survival at each of its `times`.

        Examples
        --------
        >>> regression.to_sympy()[0]
        """
        from handful.export.symbolic import to_sympy

        return to_sympy(self.subject)

    def to_text(self) -> str:
        """The whole model as text: what `print` shows, and all that it leaves out for brevity.

        Returns
        -------
        str
            Edited or not, `handful.load` reads it from a file.
        """
        return "\n".join([self.page(full=True).text(), *self._training_notes()]) + "\n"

    def __str__(self) -> str:
        is_unnamed = not self.schema.named and self.schema.first_index is None
        return self.page().text() + (f"\n# {KEEPING_NAMES}" if is_unnamed else "")

    def _repr_html_(self) -> str:
        return self.page().html() + notebook_html(self)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {counted(len(self.columns), 'column')}>"

    def __reduce__(self) -> tuple[Any, ...]:
        # As a place on its front, which a pickle holds once however many of its models are there.
        return operator.getitem, (self.front, self.front.index(self))

    def _with_front(self, **changes: Any) -> Self:
        models: list[Any] = [replace(model, **changes) for model in self.front]
        return Front(models)[self.front.index(self)]

    def _values(self, X: Any, as_is: bool, more: Sequence[Formula] = ()) -> NDArray[np.float64]:
        """Each formula, and any `more` of the same columns, on each row: shape (formulas, rows)."""
        read = self._read(X)
        if not as_is:
            check = self.check(read)
            check.raise_if_refused()
            for remark in check.doubtful:
                warnings.warn(remark, stacklevel=3)
        if not more:
            return read.values
        return np.vstack([read.values, self._evaluate(read.cells, read.n_rows, more)])

    def _read(self, X: Any) -> Read:
        if isinstance(X, Read):
            return X
        table = table_for(X, self)
        if table.names is None and not self.schema.width and self.inputs:
            raise HandfulError(
                "A model read from printed text finds its columns by name. Give a data frame."
            )
        cells = self.schema.cells(table, self.inputs)
        return Read(cells, table.n_rows, self._evaluate(cells, table.n_rows, self.formulas))

    def _evaluate(
        self, cells: Mapping[str, Cells], n_rows: int, formulas: Sequence[Formula]
    ) -> NDArray[np.float64]:
        leaves = (leaf for formula in formulas for leaf in formula.leaves)
        return evaluate(formulas, self.schema.filled(cells, leaves), n_rows)

    @cached_property
    def _any_scale(self) -> set[str]:
        return only_compared(self.formulas)

    def _doubts(self, values: NDArray[np.float64]) -> dict[str, int]:
        """For the check's remarks: how many rows have a doubtful result, by "Rows with ..."."""
        return {}

    def _stated_shares(self, mix: Any) -> dict[str, float]:
        return stated_shares(mix, self.classes, positive=None)

    def _term_texts(self) -> dict[Formula, str]:
        """For terms that print in a way of their own."""
        return {}

    def _training_notes(self) -> list[str]:
        """What the training rows were like, which ends the full text."""
        return summary_notes(self.inputs)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SingleFormula(Model):
    """A model whose one formula gives each row's result.

    A subclass that adds no field is printed, saved, loaded and exported by what is here.
    """

    result: ClassVar[str]  # the name of what the formula gives, by which a printed model is known
    record_type: ClassVar[type] = FormulaRecord
    effect_name: ClassVar[str] = "change"

    formula: Formula

    @property
    def formulas(self) -> list[Formula]:
        """Its one formula, in a list."""
        return [self.formula]

    def predict(self, X: Any, *, as_is: bool = False) -> NDArray[np.float64]:
        """The formula's value for each row.

        Parameters
        ----------
        X : array, sparse matrix, data frame or AnnData
            With the model's `columns`, by name. Without names, the training columns in order.
        as_is : bool
            Whether to skip the check that the rows resemble the training rows.

        Returns
        -------
        array of shape (rows,)
            A regression's is in the target's own units. A survival model's is the risk: the
            logarithm of the row's hazard ratio against the baseline.
        """
        return self._values(X, as_is)[0]

    def evaluate(
        self, X: Any, y: Any, *, as_is: bool = False, groups: Any = None, prevalence: None = None
    ) -> Any:
        """How the model does on rows whose outcome is known. Print the result for a summary.

        Parameters
        ----------
        X, as_is
            As in `predict`.
        y : array or data frame
            The true values or, for survival, whether each row had the event, and its time. With
            an AnnData, `groups` and a regression's `y` may name columns of its `obs`.
        groups : array, optional
            Each row's patient or site, if rows share one. The intervals allow for it.
        prevalence : None
            Only for models of classes.

        Returns
        -------
        RegressionEvaluation or SurvivalEvaluation
            A regression's `score` is R², and its `measures` add the mean error and the interval's
            coverage. A survival model's `score` is the C-index, and its `curves` are the risk
            groups' Kaplan-Meier curves.

        Examples
        --------
        >>> print(regression.evaluate(X, amounts))
        >>> print(survival.evaluate(X, outcomes))
        """
        if prevalence is not None:
            self.with_prevalence(prevalence)
        return self._evaluation(X, y, self.predict(X, as_is=as_is), by_row(X, groups))

    def outputs(self, X: Any, probabilities: bool, formula: bool, abstain: bool) -> list[Output]:
        options = {"--probabilities": probabilities, "--formula": formula, "--abstain": abstain}
        if given := [name for name, is_given in options.items() if is_given]:
            raise HandfulError(
                f"This model has one formula and no classes. Leave out {' and '.join(given)}."
            )
        predicted = self.predict(X, as_is=True)
        return [Output(self.result, predicted), *self._further_outputs(X, predicted)]

    @property
    def subject(self) -> ExportSpec:
        rule = _ValueRule(self.result, target_notes(self.outcome_names))
        return ExportSpec(self.formulas, self.schema, [], Naming("A Handful model."), rule)

    def page(self, full: bool = False) -> Page:
        title = f"A formula on {counted(len(self.columns), 'column')}."
        notes = target_notes(self.outcome_names)
        notes += shared_notes(self.formulas, self.schema, self.columns, full)
        return Page(title, [equation(self.result, self.formula)], notes)

    def to_record(self) -> FormulaRecord:
        return FormulaRecord(self.task, float(self.score), to_text(self.formula))

    @classmethod
    def from_record(cls, record: Any, formulas: Sequence[Formula], **shared: Any) -> Self:
        return cls(score=or_nan(record.score), formula=formulas[0], **shared)

    @classmethod
    def opening(cls) -> str:
        return rf"{cls.result}[ \t]*=(?!=)"

    @classmethod
    def from_printed(cls, printed: Printed) -> Self:
        return cls(formula=printed.formulas[0], **printed.fields)

    def _results(self, values: NDArray[np.float64]) -> dict[str, Any]:
        return {self.result: values[0]}

    def _evaluation(
        self, X: Any, y: Any, predicted: NDArray[np.float64], groups: Any
    ) -> Evaluation:
        raise HandfulError("This model has no measures of its own. Use `handful.validate`.")

    def _further_outputs(self, X: Any, predicted: NDArray[np.float64]) -> list[Output]:
        """What `handful predict` writes beside the formula's value."""
        return []

    @staticmethod
    def _far(values: NDArray[np.float64], ends: Any, what: str) -> dict[str, int]:
        """The `_doubts` of rows outside a known range by more than half its length."""
        if ends is None:
            return {}
        low, high = ends
        n_far = np.count_nonzero(np.abs(values - (low + high) / 2) > high - low)
        return {f"Rows with {what} ({low:g} to {high:g})": int(n_far)}


@dataclass(frozen=True)
class _ValueRule(Rule):
    """An export gives the formula's value as it is."""

    name: str
    notes: Sequence[str]

    def results(self, outputs: Sequence[Expr], arithmetic: Arithmetic) -> list[Result]:
        return [Result("predict", self.name, [self.name], outputs)]
