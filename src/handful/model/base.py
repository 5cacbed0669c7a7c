"""What every frozen model has: formulas, and the schema that feeds them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from handful.formula.evaluate import evaluate
from handful.formula.formula import Formula
from handful.formula.printing import guard_notes
from handful.formula.schema import Schema
from handful.formula.table import Table

if TYPE_CHECKING:
    from handful.model.front import Front


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model(ABC):
    schema: Schema
    classes: NDArray[Any]
    score: float  # on the training rows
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
        names = {leaf.name for formula in self.formulas for leaf in formula.leaves}
        return sorted(names, key=lambda name: (self.schema[name].position, name))

    @property
    def size(self) -> int:
        """Column mentions + constants + operators other than + - *. A shared step counts once."""
        return sum(formula.size for formula in self.formulas)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model, with the rest of its front, as JSON that `handful.load` reads."""
        from handful.model.file import save

        save(self, path)

    @abstractmethod
    def _merit(self) -> tuple[float, ...]:
        """Which of two models on one front is the better."""

    def _values(self, X: Any) -> NDArray[np.float64]:
        """Each formula on each row: shape (formulas, rows)."""
        table = Table.of(X)
        leaves = [leaf for formula in self.formulas for leaf in formula.leaves]
        return evaluate(self.formulas, self.schema.read(table, leaves), table.n_rows)

    def _notes(self) -> list[str]:
        guards = guard_notes(self.formulas)
        return [f"Here {'; '.join(guards)}."] * bool(guards) + self.schema.notes(self.columns)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {counted(len(self.columns), 'column')}, size {self.size}>"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
