"""What can be done with every frozen model."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self, overload

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.export.targets import export
from handful.formula.checking import Check
from handful.formula.formula import Formula
from handful.formula.schema import Schema
from handful.formula.sentences import Sentence
from handful.model.aligning import aligned, stated_shares
from handful.model.annotated import row_names, table_for
from handful.model.atomic import write_atomically
from handful.model.display import ModelDisplay
from handful.model.file import to_bytes
from handful.model.printed import Printed
from handful.model.terms import Term, named_terms

if TYPE_CHECKING:
    import pandas as pd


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
