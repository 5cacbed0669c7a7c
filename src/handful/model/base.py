"""What every frozen model has: formulas, and the schema that feeds them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, Self, overload

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.export.subject import Label, Subject
from handful.export.targets import export
from handful.formula.evaluate import evaluate
from handful.formula.formula import Formula
from handful.formula.notes import GUARDS
from handful.formula.printing import guard_notes
from handful.formula.schema import Schema
from handful.formula.table import Table
from handful.model.layout import Listing, table_html, table_lines
from handful.model.notes import classes_note, layout_notes

if TYPE_CHECKING:
    from handful.model.front import Front


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model(ABC):
    schema: Schema
    classes: NDArray[Any]
    score: float  # on the training rows; NaN for a model read from printed text
    front: "Front[Self]" = field(init=False)  # the models of other sizes from the same search

    def __post_init__(self) -> None:
        from handful.model.front import Front

        Front([self])

    @property
    @abstractmethod
    def formulas(self) -> list[Formula]: ...

    @property
    def columns(self) -> list[str]:
        """The names of the columns that the model reads, in the training table's order."""
        return list(self._columns)

    @cached_property
    def _columns(self) -> list[str]:
        return [it.name for it in self.subject.inputs]

    @property
    def subject(self) -> Subject:
        """The model as the exports take it."""
        return Subject(self.formulas, self.schema, self._labels())

    @property
    @abstractmethod
    def merit(self) -> tuple[float, ...]:
        """Of two models on one front, the better has more."""

    @property
    def size(self) -> int:
        """Column mentions + constants + operators other than + - *. A shared step counts once."""
        return sum(formula.size for formula in self.formulas)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model, with the rest of its front, as JSON that `handful.load` reads."""
        from handful.model.file import save

        save(self, path)

    @overload
    def export(self, to: Literal["excel"]) -> bytes: ...

    @overload
    def export(self, to: Literal["python", "sql", "r", "c", "latex"]) -> str: ...

    def export(self, to: str) -> str | bytes:
        """The model as "python", "sql", "r", "c" or "latex" text, or an "excel" file's bytes."""
        return export(self.subject, to)

    def to_sympy(self) -> list[Any]:
        """A SymPy expression for each of `formulas`, over real symbols named as the columns."""
        from handful.export.symbolic import to_sympy

        return to_sympy(self.subject)

    def to_text(self) -> str:
        """What `print` shows, with no list cut short. Edited or not, `handful.load` reads it."""
        return self._text(full=True) + "\n"

    def _labels(self) -> list[Label]:
        """The class of each formula, if formulas have classes."""
        return []

    @abstractmethod
    def _title(self) -> str: ...

    @abstractmethod
    def _listing(self) -> Listing: ...

    def _values(self, X: Any) -> NDArray[np.float64]:
        """Each formula on each row: shape (formulas, rows)."""
        table = Table.of(X)
        if table.names is None and not self.schema.width and self._columns:
            raise HandfulError(
                "A model read from printed text finds its columns by name. Give a data frame."
            )
        leaves = (leaf for formula in self.formulas for leaf in formula.leaves)
        return evaluate(self.formulas, self.schema.read(table, leaves), table.n_rows)

    def _notes(self, full: bool = False) -> list[str]:
        guards = guard_notes(self.formulas)
        return [
            *[GUARDS.write(remark="; ".join(guards))] * bool(guards),
            *self.schema.notes(self.columns),
            *layout_notes(self.schema, self.columns, full),
            *[classes_note(self.classes)] * bool(len(self.classes)),
        ]

    def _text(self, full: bool) -> str:
        lines = [self._title(), "", *table_lines(*self._listing()), "", *self._notes(full)]
        return "\n".join(lines).rstrip()

    def __str__(self) -> str:
        return self._text(full=False)

    def _repr_html_(self) -> str:
        return table_html(self._title(), self._listing(), self._notes())

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {counted(len(self.columns), 'column')}, size {self.size}>"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
