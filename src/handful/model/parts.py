"""What every frozen model is made of: formulas, and the schema that feeds them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.export.kinds import Kind, Label
from handful.export.subject import Subject
from handful.formula.checking import Check
from handful.formula.evaluate import evaluate
from handful.formula.formula import Formula, only_compared
from handful.formula.schema import Cells, Input, Schema
from handful.formula.table import Table
from handful.model.annotated import table_for
from handful.model.front import Front


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ModelParts(ABC):
    """The fields of a `Model`, what follows from them, and its formulas' values on rows."""

    export_kind: ClassVar[Kind]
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
    def subject(self) -> Subject:
        """The model as the exports take it."""
        return Subject(self.formulas, self.schema, self._labels(), self.export_kind)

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
