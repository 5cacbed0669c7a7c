"""What turns a user's table into the columns that formulas read."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError, did_you_mean
from handful.formula.nodes import Column
from handful.formula.operators import LIMIT
from handful.schema import sentences, summary
from handful.schema.cells import (
    WordRule,
    as_days,
    as_levels,
    as_numbers,
    code_value,
    count_words,
    is_gap,
    normalized,
    row_totals,
)
from handful.schema.summary import Summary
from handful.schema.table import Normalize, Table
from handful.wording import first_few

ColumnType = Literal["number", "count", "date", "category", "word"]

MISSING_IN = "missing in "  # before a column's name, the option of `reading` that has its codes
_NAMES_SHOWN = 10
_CODE = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")


@dataclass(frozen=True)
class Input:
    """A column of the user's table, or a word of a text column. A count is read normalised."""

    name: str
    position: int  # in the training table, for matrices without names
    kind: ColumnType = "number"
    fill: float = 0.0  # stands in for a missing number, after any normalising
    text: str | None = None  # for a word, the column in which it is counted
    word: str | None = None
    by_value: bool = False  # for a category, whether the codes 1, 1.0 and 01 are the same
    has_twin: bool = False  # whether another training column had this name but for letter case
    summary: Summary | None = None  # of its training cells
    required: bool = False  # in every model of its front, and outside the column budget

    @property
    def source(self) -> str:
        """The column that the user's table must have."""
        return self.name if self.text is None else self.text

    def key(self, level: str | None) -> float | str | None:
        """What this input's categories are compared by."""
        return code_value(level) if self.by_value else level

    def gives(self, leaf: Column) -> bool:
        """Whether a formula may read it so."""
        if leaf.missing:
            return self.kind != "word"
        return (self.kind == "category") == (leaf.level is not None)


class Cells(NamedTuple):
    """An input on some rows, before missing cells are filled."""

    values: NDArray[Any]  # numbers as formulas read them, or categories
    raw: NDArray[Any]  # the same before any normalising
    missing: NDArray[np.bool_]


@dataclass(frozen=True)
class Schema:
    inputs: tuple[Input, ...]
    width: int  # the training table's `n_columns`, under its name in model files
    named: bool  # whether the training table had column names
    normalize: Normalize | None = None
    total: tuple[str, ...] = ()  # for "cpm", the columns that add up to a row's total
    first_index: int | None = None  # of the svmlight file that was the training table
    reading: tuple[tuple[str, str], ...] = ()  # options to read new files with: ("layer", "raw")
    word_rule: WordRule = "pairs"

    @classmethod
    def of(cls, inputs: Iterable[Input], training: Table) -> Self:
        rules, inputs = training.rules, tuple(inputs)
        own = {MISSING_IN + feature.name for feature in inputs}
        reading = [
            (option, value)
            for option, value in rules.reading
            if option in own or not option.startswith(MISSING_IN)
        ]
        return cls(
            inputs=inputs,
            width=training.n_columns,
            named=training.names is not None,
            normalize=rules.normalize,
            total=tuple(map(training.name, rules.counts)) if rules.normalize == "cpm" else (),
            first_index=rules.first_index,
            reading=tuple(reading),
        )

    def summarised(self, training: Table, labels: NDArray[Any], classes: NDArray[Any]) -> Self:
        """With a summary of each input. `labels` are each row's place in `classes`."""
        if training.n_rows > summary.MOST_ROWS:
            rows = summary.sample(labels)
            training, labels = training.rows(rows), labels[rows]
        cells, names = self.cells(training, self.inputs), list(map(str, classes))
        inputs = []
        for feature in self.inputs:
            values, raw, is_missing = cells[feature.name]
            missing = summary.missing_share(is_missing, labels)
            if feature.kind == "category":
                found = summary.of_levels(values, missing)
            else:
                found = summary.of_numbers(values, raw, missing, labels, names)
            inputs.append(replace(feature, summary=found))
        return replace(self, inputs=tuple(inputs))

    def __getitem__(self, name: str) -> Input:
        return self._by_name[name]

    def __contains__(self, name: str) -> bool:
        return name in self._by_name

    @cached_property
    def _by_name(self) -> dict[str, Input]:
        return {feature.name: feature for feature in self.inputs}

    def missing_codes(self, name: str) -> list[float]:
        """The numbers, such as -999, that stood for a missing cell of this column in training."""
        codes = dict(self.reading).get(MISSING_IN + name, "")
        return list(map(float, _CODE.findall(codes)))

    def read(self, table: Table, leaves: Iterable[Column]) -> dict[Column, NDArray[np.float64]]:
        """The values of these leaves. Only a row total touches any other column of the table."""
        leaves = list(leaves)
        inputs = [self[name] for name in dict.fromkeys(leaf.name for leaf in leaves)]
        return self.filled(self.cells(table, inputs), leaves)

    def cells(self, table: Table, inputs: Sequence[Input]) -> dict[str, Cells]:
        positions = self._positions(table, inputs)
        stored = dict(zip(positions, table.columns(list(positions.values())), strict=True))
        counts = [positions[feature.name] for feature in inputs if feature.kind == "count"]
        totals = row_totals(table, self._summed(table) or counts) if counts else None
        return _word_counts(inputs, stored, self.word_rule) | {
            feature.name: self._converted(feature, stored[feature.name], totals)
            for feature in inputs
            if feature.kind != "word"
        }

    def filled(
        self, cells: Mapping[str, Cells], leaves: Iterable[Column]
    ) -> dict[Column, NDArray[np.float64]]:
        """The leaves as formulas read them."""
        columns = {}
        for leaf in dict.fromkeys(leaves):
            feature, (values, _, missing) = self[leaf.name], cells[leaf.name]
            if leaf.missing:
                values = 1.0 * (is_gap(values.tolist()) if feature.kind == "category" else missing)
            elif leaf.level is not None:
                same = {
                    level for level in set(values) if feature.key(level) == feature.key(leaf.level)
                }
                values = np.array([level in same for level in values], dtype=float)
            elif feature.kind != "word" and missing.any():
                values = np.where(missing, feature.fill, values)
            columns[leaf] = values
        return columns

    def notes(self, names: Sequence[str]) -> list[str]:
        """How these inputs are read, and the rules for their missing cells, as sentences."""
        inputs = [self[name] for name in names]
        lines = []
        for text in dict.fromkeys(feature.source for feature in inputs if feature.kind == "word"):
            counted = [feature.name for feature in inputs if feature.text == text]
            lines.append(sentences.WORDS.write(text=text, names=counted, rule=self.word_rule))
        counts = [feature.name for feature in inputs if feature.kind == "count"]
        if counts and self.total:
            needs = f", so the data needs all {len(self.total):,} columns that make up that total"
            lines.append(sentences.CPM.write(names=counts, remark=needs))
        elif counts:
            lines.append(sentences.LOG1P.write(names=counts))
        if dates := [feature.name for feature in inputs if feature.kind == "date"]:
            lines.append(sentences.DATES.write(names=dates))
        numbers = [feature for feature in inputs if feature.kind not in ("category", "word")]
        if lowest := [feature.name for feature in numbers if feature.fill == -LIMIT]:
            lines.append(sentences.LOWEST.write(names=lowest))
            numbers = [feature for feature in numbers if feature.fill != -LIMIT]
        if fills := [(feature.name, feature.fill) for feature in numbers if feature.fill]:
            lines.append(sentences.FILLS.write(fills=fills, rest=len(fills) < len(numbers)))
        elif numbers:
            lines.append(sentences.ZERO_FILLS.write(elsewhere=False))
        if codes := [feature.name for feature in inputs if feature.by_value]:
            lines.append(sentences.CODES.write(names=codes))
        if any(feature.kind == "category" for feature in inputs):
            lines.append(sentences.UNKNOWN_CATEGORY.write(remark="equals none of those named"))
        return lines

    def goes_by(self, names: Collection[str], sources: Collection[str]) -> bool:
        """Whether these sources are found by a table's names, and not by their positions.

        For an unnamed matrix they must be the model's own x0, x1, ..., and not R's x1, x2, ...
        """
        counts_from_one = f"x{self.width}" in names and "x0" not in names
        return self.named or (bool(sources) and set(sources) <= set(names) and not counts_from_one)

    def _positions(self, table: Table, inputs: Sequence[Input]) -> dict[str, int]:
        """Where the table has each source of these inputs."""
        sources = {feature.source: feature.position for feature in inputs}
        if table.names is not None and self.goes_by(table.names, sources):
            return dict(zip(sources, _located(list(sources), table.names), strict=True))
        if table.n_columns != self.width:
            raise HandfulError(
                f"X has {table.n_columns} features, but the model is expecting {self.width} "
                "features as input. Give the training columns in their order, or a data frame "
                "with names."
            )
        return sources

    def _summed(self, table: Table) -> list[int]:
        by_name = self.named and table.names is not None
        if not by_name and len(self.total) == table.n_columns:
            return list(range(table.n_columns))
        names = [table.name(at) for at in range(table.n_columns)] if self.total else []
        return _located(self.total, names, "The model's row total adds up")

    def _converted(self, feature: Input, stored: NDArray[Any], totals: Any) -> Cells:
        if feature.kind == "category":
            levels = as_levels(stored)
            return Cells(levels, levels, np.array([level is None for level in levels], bool))
        raw = (as_days if feature.kind == "date" else as_numbers)(stored, feature.name)
        if codes := self.missing_codes(feature.name):
            raw = np.where(np.isin(raw, codes), np.nan, raw)
        if feature.kind == "count" and self.normalize:
            return Cells(normalized(raw, self.normalize, totals), raw, np.isnan(raw))
        return Cells(raw, raw, np.isnan(raw))


def _word_counts(
    inputs: Sequence[Input], stored: dict[str, NDArray[Any]], rule: WordRule
) -> dict[str, Cells]:
    cells = {}
    for text in {feature.source for feature in inputs if feature.kind == "word"}:
        wanted = {feature.name: str(feature.word) for feature in inputs if feature.text == text}
        matrix = count_words(stored[text], list(wanted.values()), rule)
        missing = np.array([not cell for cell in as_levels(stored[text])], bool)
        for name, counts in zip(wanted, matrix.T.toarray(), strict=True):
            cells[name] = Cells(counts, counts, missing)
    return cells


def _located(needed: Sequence[str], names: list[str], who: str = "The model reads") -> list[int]:
    wanted = set(needed)
    found = [(name, at) for at, name in enumerate(names) if name in wanted]
    places, counts = dict(found), Counter(name for name, _ in found)
    if absent := [name for name in needed if name not in places]:
        raise HandfulError(
            f"{who} {first_few(list(map(repr, absent)), _NAMES_SHOWN)}, which the data lacks. "
            f"Add or rename {'that column' if len(absent) == 1 else 'those columns'}, give a "
            "sample sheet's columns with --labels SHEET, or fit again among this data's columns "
            "with --only FILE (in Python, only=)." + did_you_mean(absent[0], set(names) - wanted)
        )
    if repeated := [name for name in needed if counts[name] > 1]:
        raise HandfulError(f"Several columns are named {repeated[0]!r}. Rename all but one.")
    return [places[name] for name in needed]
