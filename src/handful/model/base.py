"""What every frozen model is made of, and what can be done with one."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self, overload

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.export.expression import Label
from handful.export.languages import export
from handful.export.spec import ExportSpec, Naming
from handful.files import write_atomically
from handful.formula.additive import Term, named_terms
from handful.formula.nodes import Formula, evaluate, only_compared
from handful.formula.printing import guard_notes
from handful.io.annotated import row_names, table_for
from handful.model.aligning import aligned, stated_shares
from handful.model.file import to_bytes
from handful.model.front import Front
from handful.model.notes import classes_note, layout_notes, outcome_notes, summary_notes
from handful.model.printed import Printed
from handful.schema.check import Check
from handful.schema.schema import Cells, Input, Schema
from handful.schema.sentences import GUARDS, Sentence
from handful.schema.table import Table
from handful.wording import Listing, counted, table_html, table_lines

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ModelParts(ABC):
    """The fields of a `Model`, what follows from them, and its formulas' values on rows."""

    task: ClassVar[str]  # its tag in `registry.TASKS`, and in a model file
    outcome: ClassVar[str]  # what its `y` is: "classes", "number" or "survival"
    export_kind: ClassVar[Naming]
    score_name: ClassVar[str]
    outcome_parts: ClassVar[tuple[str, ...]] = ("target",)  # what `outcome_names` are of

    schema: Schema
    classes: NDArray[Any]
    score: float  # on the training rows; NaN for a model read from printed text
    outcome_names: tuple[str, ...] = ()  # empty if unknown
    front: Front[Self] = field(init=False)  # the models of other sizes from the same search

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
    def columns(self) -> list[str]:
        """The names of the columns that the model reads, in the training table's order."""
        return [it.name for it in self._inputs]

    @property
    def required(self) -> list[str]:
        """Those of `columns` that the fit was told to include."""
        return [it.name for it in self._inputs if it.required]

    @property
    def width(self) -> int:
        """How many columns count against `max_columns`: all but the required."""
        return len(self.columns) - len(self.required)

    @cached_property
    def _inputs(self) -> list[Input]:
        return self.subject.inputs

    @property
    def subject(self) -> ExportSpec:
        """The model as the exports take it."""
        return ExportSpec(self.formulas, self.schema, self._labels(), self.export_kind)

    @property
    def merit(self) -> tuple[float, ...]:
        """Of two models on one front, the better has more."""
        return (self.width,)  # a model joins a front only by beating every smaller one

    @property
    def size(self) -> int:
        """Column mentions + constants + operators other than + - *. A shared step counts once."""
        return sum(formula.size for formula in self.formulas)

    @property
    def figures(self) -> dict[str, str]:
        """Its row in the table of its front."""
        return {"columns": str(self.width), "training score": f"{self.score:z.3f}"}

    def is_like(self, other: Any) -> bool:
        """Whether the two can share a front."""
        same_classes = self.classes.tolist() == other.classes.tolist()
        return type(self) is type(other) and self.schema == other.schema and same_classes

    def _with_front(self, **changes: Any) -> Self:
        models: list[Any] = [replace(it, **changes) for it in self.front]
        return Front(models)[self.front.index(self)]

    def _labels(self) -> list[Label]:
        """The class of each formula, if formulas have classes."""
        return []

    def _new_check(self) -> Check:
        return Check(self._inputs, any_scale=only_compared(self.formulas))

    def _doubts(self, cells: Mapping[str, Cells], n_rows: int) -> dict[str, int]:
        """For the check's remarks: how many rows have a doubtful result, by "Rows with ..."."""
        return {}

    def _cells(self, table: Table) -> dict[str, Cells]:
        if table.names is None and not self.schema.width and self._inputs:
            raise HandfulError(
                "A model read from printed text finds its columns by name. Give a data frame."
            )
        return self.schema.cells(table, self._inputs)

    def _values(self, X: Any, as_is: bool, more: Sequence[Formula] = ()) -> NDArray[np.float64]:
        """Each formula, and any `more` of the same columns, on each row: shape (formulas, rows)."""
        table = table_for(X, self)
        cells = self._cells(table)
        if not as_is:
            self._new_check().add(cells, table.n_rows).raise_if_refused()
        return self._evaluate(cells, table.n_rows, more)

    def _evaluate(
        self, cells: Mapping[str, Cells], n_rows: int, more: Sequence[Formula] = ()
    ) -> NDArray[np.float64]:
        leaves = (leaf for formula in self.formulas for leaf in formula.leaves)
        return evaluate([*self.formulas, *more], self.schema.filled(cells, leaves), n_rows)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ModelDisplay(ModelParts):
    """A `Model` as text, and in a notebook."""

    def to_text(self) -> str:
        """The whole model as text: what `print` shows, and all that it leaves out for brevity.

        Returns
        -------
        str
            Edited or not, `handful.load` reads it from a file.

        Examples
        --------
        >>> print(model.to_text())
        """
        return "\n".join([self._text(full=True), *self._training_notes()]) + "\n"

    @abstractmethod
    def _title(self) -> str: ...

    @abstractmethod
    def _listing(self) -> Listing: ...

    def _figures(self) -> Listing | None:
        """A table that only shows what follows from the rest."""
        return None

    def _heading(self) -> str:
        """The title, and anything that a reader must not miss."""
        return self._title()

    def _notes(self, full: bool = False) -> list[str]:
        guards = guard_notes(self.formulas)
        return [
            *self._outcome_notes(),
            *[GUARDS.write(remark="; ".join(guards))] * bool(guards),
            *self.schema.notes(self.columns),
            *layout_notes(self.schema, self.columns, full),
            *[classes_note(self.classes)] * bool(len(self.classes)),
        ]

    def _training_notes(self) -> list[str]:
        """What the training rows were like, which ends the full text."""
        return summary_notes(self._inputs)

    def _outcome_notes(self) -> list[str]:
        return outcome_notes(self.outcome_names)

    def _text(self, full: bool) -> str:
        tables = [table_lines(*it) for it in (self._listing(), self._figures()) if it]
        parts = [[self._heading()], *tables, self._notes(full)]
        return "\n\n".join(map("\n".join, parts)).rstrip()

    def __str__(self) -> str:
        return self._text(full=False)

    def _repr_html_(self) -> str:
        if figures := self._figures():
            first = table_html(self._heading(), self._listing())
            return first + table_html("", figures, self._notes())
        return table_html(self._heading(), self._listing(), self._notes())

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {counted(len(self.columns), 'column')}>"


class Output(NamedTuple):
    """A column of what `handful predict` writes."""

    name: str
    values: NDArray[Any]  # numbers, or places in `texts`
    texts: Sequence[Any] | None = None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model(ModelDisplay):
    """What every kind of model has."""

    # A new kind subclasses this, has a record, and joins `loading.KINDS`.
    record_type: ClassVar[type]  # its layout in a model file
    start: ClassVar[str]  # a pattern for how its printed table, or its lone formula, starts
    sentences: ClassVar[Sequence[Sentence]] = ()  # those that this kind alone prints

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
        table = table_for(X, self)
        cells = self._cells(table)
        check = (earlier or self._new_check()).add(cells, table.n_rows)
        check.doubts.update(self._doubts(cells, table.n_rows))
        return check

    @abstractmethod
    def outputs(self, X: Any, probabilities: bool, formula: bool, abstain: bool) -> list[Output]:
        """What `handful predict` writes for these rows, which are not checked."""

    @abstractmethod
    def evaluate(self, X: Any, y: Any, *, as_is: bool = False) -> Any:
        """How it does on rows whose outcome is known."""

    @cached_property
    def terms(self) -> list[Term]:
        """What its formulas add up: each term's `name`, its `weight` and its `formula`."""
        names = list(self._results(np.empty((len(self.formulas), 0))))[-len(self.formulas) :]
        return named_terms(self._sums(), names, self._term_texts())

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

        values = self._values(X, as_is, more=[it.formula for it in self.terms])
        results, parts = np.split(values, [len(self.formulas)])
        added = {
            it.name: it.weight * part + 0.0 for it, part in zip(self.terms, parts, strict=True)
        }
        return pd.DataFrame(self._results(results) | added, index=row_names(X))

    def named(self, *names: str) -> Self:
        """The same model, and its front, with the outcome called by these names.

        Parameters
        ----------
        *names : str
            The target's name or, for survival, the time's and then the event's.

        Returns
        -------
        model
            It prints and saves those names, as its `outcome_names`, and predicts the same.

        Examples
        --------
        >>> print(regression.named("blood pressure"))
        """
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
        risks = getattr(self, "risks", None)  # only a classifier has a positive class
        stated = stated_shares(mix, self.classes, risks and risks.positive)
        table = table_for(X, self)
        formulas, schema = aligned(self.subject, table, self.classes, stated)
        model = self.from_record(self.to_record(), formulas, schema, self.classes)
        model.check(table).raise_if_refused()  # for what no scale explains, such as empty columns
        return model.named(*self.outcome_names)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model, with the rest of its front, as JSON that `handful.load` reads.

        Parameters
        ----------
        path : str or path
            A file that is there already is replaced.

        Examples
        --------
        >>> model.save("model.json")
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

    @abstractmethod
    def to_record(self) -> Any:
        """Its part of a model file."""

    @classmethod
    @abstractmethod
    def from_record(
        cls, record: Any, formulas: Sequence[Formula], schema: Schema, classes: NDArray[Any]
    ) -> Self: ...

    @classmethod
    @abstractmethod
    def from_printed(cls, printed: Printed) -> Self: ...

    @abstractmethod
    def _results(self, values: NDArray[np.float64]) -> dict[str, Any]:
        """The columns that `explain` starts with. They end with each formula's values."""

    def _sums(self) -> list[Formula]:
        """For each formula, the part of it that adds up terms."""
        return self.formulas

    def _term_texts(self) -> dict[Formula, str]:
        """For terms that print in a way of their own."""
        return {}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SingleFormula(Model):
    """A model whose one formula gives each row's result."""

    classes: NDArray[Any] = field(default_factory=lambda: np.array([], dtype=str))
    formula: Formula

    @property
    def formulas(self) -> list[Formula]:
        """Its one formula, in a list."""
        return [self.formula]

    def _results(self, values: NDArray[np.float64]) -> dict[str, Any]:
        return {self.subject.results[0]: values[0]}

    def _refuse_options(self, probabilities: bool, formula: bool, abstain: bool) -> None:
        options = {"--probabilities": probabilities, "--formula": formula, "--abstain": abstain}
        if given := [name for name, is_given in options.items() if is_given]:
            raise HandfulError(
                f"This model has one formula and no classes. Leave out {' and '.join(given)}."
            )
