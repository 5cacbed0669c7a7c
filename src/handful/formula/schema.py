"""What turns a user's table into the columns that formulas read."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError, did_you_mean
from handful.formula import words
from handful.formula.cells import as_days, as_levels, as_numbers
from handful.formula.counts import normalized, row_totals
from handful.formula.formula import Column
from handful.formula.printing import name_text, number_text
from handful.formula.table import Normalize, Table

Kind = Literal["number", "count", "date", "category", "word"]

_NAMES_SHOWN = 10


@dataclass(frozen=True)
class Input:
    """A column of the user's table, or a word of a text column. A count is read normalised."""

    name: str
    position: int  # in the training table, for matrices without names
    kind: Kind = "number"
    fill: float = 0.0  # stands in for a missing number, after any normalising
    text: str | None = None  # for a word, the column in which it is counted
    word: str | None = None

    @property
    def source(self) -> str:
        """The column that the user's table must have."""
        return self.name if self.text is None else self.text


@dataclass(frozen=True)
class Schema:
    inputs: tuple[Input, ...]
    width: int  # of the training table
    named: bool  # whether the training table had column names
    normalize: Normalize | None = None
    total: tuple[str, ...] = ()  # for "cpm", the columns that add up to a row's total
    first_index: int | None = None  # of the svmlight file that was the training table

    def __getitem__(self, name: str) -> Input:
        return self._by_name[name]

    def __contains__(self, name: str) -> bool:
        return name in self._by_name

    @cached_property
    def _by_name(self) -> dict[str, Input]:
        return {it.name: it for it in self.inputs}

    def read(self, table: Table, leaves: Iterable[Column]) -> dict[Column, NDArray[np.float64]]:
        """The values of these leaves. Only a row total touches any other column of the table."""
        leaves = list(dict.fromkeys(leaves))
        inputs = [self[name] for name in dict.fromkeys(leaf.name for leaf in leaves)]
        positions = self._positions(table, inputs)
        cells = dict(zip(positions, table.columns(list(positions.values())), strict=True))
        counts = [positions[it.name] for it in inputs if it.kind == "count"]
        totals = row_totals(table, self._summed(table) or counts) if counts else None
        values = _word_counts(inputs, cells) | {
            it.name: self._converted(it, cells[it.name], totals)
            for it in inputs
            if it.kind != "word"
        }
        return {
            leaf: values[leaf.name]
            if leaf.level is None
            else 1.0 * (values[leaf.name] == leaf.level)
            for leaf in leaves
        }

    def notes(self, names: Sequence[str]) -> list[str]:
        """How these inputs are read, and the rules for their missing cells, as sentences."""
        inputs = [self[name] for name in names]
        notes = []
        for text in dict.fromkeys(it.source for it in inputs if it.kind == "word"):
            counted = _listed(it for it in inputs if it.text == text)
            notes.append(f"Words counted in {name_text(text)}: {counted}. {words.RULE}")
        if counts := _listed(it for it in inputs if it.kind == "count"):
            per_million = (
                f"1e6 * count / row total, so the data needs all {len(self.total):,} columns "
                "that make up that total"
            )
            notes.append(f"{counts}: read as {per_million if self.total else 'ln(1 + count)'}.")
        if dates := _listed(it for it in inputs if it.kind == "date"):
            notes.append(f"{dates}: read as days since 1970-01-01.")
        numbers = [it for it in inputs if it.kind not in ("category", "word")]
        fills = [f"{name_text(it.name)} = {number_text(it.fill)}" for it in numbers if it.fill]
        if len(fills) < len(numbers):
            fills.append("0 elsewhere" if fills else "0")
        if fills:
            notes.append(f"A missing cell counts as {', '.join(fills)}.")
        if any(it.kind == "category" for it in inputs):
            notes.append("A missing or unknown category equals none of those named.")
        return notes

    def goes_by(self, names: Collection[str], sources: Collection[str]) -> bool:
        """Whether these sources are found by a table's names, and not by their positions.

        For an unnamed matrix they must be the model's own x0, x1, ..., and not R's x1, x2, ...
        """
        counts_from_one = f"x{self.width}" in names and "x0" not in names
        return self.named or (bool(sources) and set(sources) <= set(names) and not counts_from_one)

    def _positions(self, table: Table, inputs: list[Input]) -> dict[str, int]:
        """Where the table has each source of these inputs."""
        sources = {it.source: it.position for it in inputs}
        if table.names is not None and self.goes_by(table.names, sources):
            return dict(zip(sources, _located(list(sources), table.names), strict=True))
        if table.width != self.width:
            raise HandfulError(
                f"X has {table.width} features, but the model is expecting {self.width} features "
                "as input. Give the training columns in their order, or a data frame with names."
            )
        return sources

    def _summed(self, table: Table) -> list[int]:
        by_name = self.named and table.names is not None
        if not by_name and len(self.total) == table.width:
            return list(range(table.width))
        names = [table.name(at) for at in range(table.width)] if self.total else []
        return _located(self.total, names, "The model's row total adds up")

    def _converted(self, source: Input, cells: NDArray[Any], totals: Any) -> NDArray[Any]:
        if source.kind == "category":
            return as_levels(cells)
        numbers = (as_days if source.kind == "date" else as_numbers)(cells, source.name)
        if source.kind == "count" and self.normalize:
            numbers = normalized(numbers, self.normalize, totals)
        numbers[np.isnan(numbers)] = source.fill
        return numbers


def _word_counts(inputs: list[Input], cells: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    counts: dict[str, NDArray[Any]] = {}
    for text in {it.source for it in inputs if it.kind == "word"}:
        wanted = {it.name: str(it.word) for it in inputs if it.text == text}
        matrix = words.count_words(cells[text], list(wanted.values()))
        counts.update(zip(wanted, matrix.T.toarray(), strict=True))
    return counts


def _listed(inputs: Iterable[Input]) -> str:
    return ", ".join(name_text(it.name) for it in inputs)


def _located(needed: Sequence[str], names: list[str], who: str = "The model reads") -> list[int]:
    counts = Counter(names)
    if absent := [name for name in needed if name not in counts]:
        more = f" and {len(absent) - _NAMES_SHOWN:,} more" * (len(absent) > _NAMES_SHOWN)
        raise HandfulError(
            f"{who} {', '.join(map(repr, absent[:_NAMES_SHOWN]))}{more}, which the data lacks. "
            f"Add or rename {'that column' if len(absent) == 1 else 'those columns'}."
            + did_you_mean(absent[0], counts.keys() - set(needed))
        )
    if repeated := [name for name in needed if counts[name] > 1]:
        raise HandfulError(f"Several columns are named {repeated[0]!r}. Rename all but one.")
    places = {name: at for at, name in enumerate(names)}
    return [places[name] for name in needed]
