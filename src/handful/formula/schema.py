"""What turns a user's table into the columns that formulas read."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError, did_you_mean
from handful.formula.cells import as_levels, as_numbers
from handful.formula.formula import Column
from handful.formula.printing import name_text, number_text
from handful.formula.table import Table


@dataclass(frozen=True)
class Input:
    """One column of the user's table."""

    name: str
    position: int  # in the training table, for matrices without names
    kind: Literal["number", "category"] = "number"
    fill: float = 0.0  # stands in for a missing number


@dataclass(frozen=True)
class Schema:
    inputs: tuple[Input, ...]
    width: int  # of the training table
    named: bool  # whether the training table had column names

    def __getitem__(self, name: str) -> Input:
        return self._by_name[name]

    def __contains__(self, name: str) -> bool:
        return name in self._by_name

    @cached_property
    def _by_name(self) -> dict[str, Input]:
        return {it.name: it for it in self.inputs}

    def read(self, table: Table, leaves: Iterable[Column]) -> dict[Column, NDArray[np.float64]]:
        """The values of these leaves. No other column of the table is touched."""
        leaves = list(dict.fromkeys(leaves))
        names = list(dict.fromkeys(leaf.name for leaf in leaves))
        cells = table.columns(self._positions(table, names))
        values = {name: _converted(self[name], it) for name, it in zip(names, cells, strict=True)}
        return {
            leaf: values[leaf.name]
            if leaf.level is None
            else 1.0 * (values[leaf.name] == leaf.level)
            for leaf in leaves
        }

    def notes(self, names: Sequence[str]) -> list[str]:
        """The rules for missing cells in these inputs, as sentences."""
        numbers = [self[name] for name in names if self[name].kind == "number"]
        fills = [f"{name_text(it.name)} = {number_text(it.fill)}" for it in numbers if it.fill]
        if len(fills) < len(numbers):
            fills.append("0 elsewhere" if fills else "0")
        notes = [f"A missing cell counts as {', '.join(fills)}."] if fills else []
        if len(numbers) < len(names):
            notes.append("A missing or unknown category equals none of those named.")
        return notes

    def _positions(self, table: Table, names: list[str]) -> list[int]:
        if table.names is not None:
            counts = Counter(table.names)
            if self.named or (names and all(name in counts for name in names)):
                _check_names(names, counts)
                return [table.names.index(name) for name in names]
        if table.width != self.width:
            raise HandfulError(
                f"X has {table.width} features, but the model is expecting {self.width} features "
                "as input. Give the training columns in their order, or a data frame with names."
            )
        return [self[name].position for name in names]


def _converted(source: Input, cells: NDArray[Any]) -> NDArray[Any]:
    if source.kind == "category":
        return as_levels(cells)
    numbers = as_numbers(cells, source.name)
    numbers[np.isnan(numbers)] = source.fill
    return numbers


def _check_names(needed: list[str], counts: Counter[str]) -> None:
    if absent := [name for name in needed if name not in counts]:
        raise HandfulError(
            f"The model reads {', '.join(map(repr, absent))}, which the data lacks. "
            f"Add or rename {'that column' if len(absent) == 1 else 'those columns'}."
            + did_you_mean(absent[0], counts.keys() - set(needed))
        )
    if repeated := [name for name in needed if counts[name] > 1]:
        raise HandfulError(f"Several columns are named {repeated[0]!r}. Rename all but one.")
