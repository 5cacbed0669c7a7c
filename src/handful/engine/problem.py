"""What a search is given: encoded columns, outcomes and weights."""

from collections import Counter
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handful.arrays import Floats, Ints
from handful.engine.store import Store
from handful.formula.algebra import tidied
from handful.formula.nodes import Column, Formula, evaluate
from handful.formula.operators import LIMIT
from handful.rounding import short_median, with_digits
from handful.schema.schema import Input, Schema
from handful.schema.table import Rules, Table

_DIGITS = 6, 17  # of a folded constant: few if that will do, or else all
_NEAR = 1e-5  # how far folding may move a value, as a share of it or of a usual one


@dataclass(frozen=True)
class Encoding:
    """Where each column of a Store came from."""

    names: Sequence[str] | None  # of the table's columns
    n_table_columns: int
    # For each stored column, the feature that counts against max_columns: its position in the
    # table or, for a word of a text column, a number of its own from `n_table_columns` up.
    features: Ints
    levels: dict[int, str | None]  # for each stored flag, the category it marks; None for a gap
    derived: dict[int, Input] = field(default_factory=dict)  # the words and dates, by feature
    rules: Rules = field(default_factory=Rules)
    coded: frozenset[int] = frozenset()  # the features whose categories match by value
    compared: Set[str] = frozenset()  # the columns that are only compared with one another
    gaps: dict[int, Ints] = field(default_factory=dict)  # by feature, the rows that lack it
    _fills: dict[int, float] = field(default_factory=dict)

    def fill(self, training: Store, column: int) -> float:
        """What stands in for a missing cell. It is kept, since filling the gaps could move it."""
        if self.name(int(self.features[column])) in self.compared:
            return -LIMIT  # the only fill that no change of scale moves past another cell
        if column not in self._fills:
            self._fills[column] = short_median(training.column(column))
        return self._fills[column]

    def name(self, feature: int) -> str:
        if feature in self.derived:
            return self.derived[feature].name
        return f"x{feature}" if self.names is None else self.names[feature]


@dataclass(frozen=True)
class Problem:
    store: Store
    encoding: Encoding
    outcomes: NDArray[Any]  # (rows,) each one's class, number, or event and time
    strata: Ints  # (rows,) sets of like outcomes, which folds and samples keep in proportion
    stratum_names: NDArray[Any]
    sample_weights: Floats  # (rows,) the user's own, all positive
    weights: Floats  # (rows,) those times the class weights, with a mean of 1
    groups: Ints | None  # (rows,) rows of one group stay together in any split
    table: Table  # the same rows as the user gave them
    required: frozenset[int] = frozenset()  # the features that every model must read
    _columns: dict[Column, int] = field(default_factory=dict)

    @property
    def n_rows(self) -> int:
        return len(self.strata)

    @property
    def n_columns(self) -> int:
        return len(self.store.places)

    @property
    def n_choices(self) -> int:
        """How many columns, or words, a search can choose among."""
        return len(set(self.encoding.features.tolist()) - self.required)

    def leaf(self, column: int) -> Column:
        """How a formula refers to a stored column."""
        name = self.encoding.name(int(self.encoding.features[column]))
        leaf = Column(name, self.encoding.levels.get(column), self.marks_gaps(column))
        self._columns[leaf] = column
        return leaf

    def marks_gaps(self, column: int) -> bool:
        return self.encoding.levels.get(column, "") is None

    def column_of(self, leaf: Column) -> int:
        """The stored column that `leaf` gave this for."""
        return self._columns[leaf]

    def evaluate(self, formulas: Sequence[Formula], rows: Ints | None = None) -> Floats:
        """The formulas on the training rows, exactly as a frozen model computes them."""
        part = slice(None) if rows is None else rows
        return evaluate(formulas, self.cells(formulas, part), len(self.strata[part]))

    def folded(self, formulas: Sequence[Formula], rows: Ints | None = None) -> tuple[Formula, ...]:
        """Evolved formulas, tidied so that the same one stays the highest on each of these rows.

        One that leans on a rounding error, or that would grow longer, stays as it is.
        """
        exact = self.evaluate(formulas, rows)
        leeway = _NEAR * (np.abs(exact) + np.median(np.abs(exact), axis=1, keepdims=True))
        for digits in _DIGITS:
            short = [with_digits(tidied(formula), digits) for formula in formulas]
            values = self.evaluate(short, rows)
            for at, formula in enumerate(formulas):
                moves = np.abs(values[at] - exact[at]) > leeway[at]
                if moves.any() or short[at].length > formula.length:
                    short[at], values[at] = formula, exact[at]
            if np.array_equal(values.argmax(axis=0), exact.argmax(axis=0)):
                return tuple(short)
        return tuple(formulas)

    def cells(self, formulas: Sequence[Formula], rows: Ints | slice) -> dict[Column, Any]:
        """What the formulas read on these training rows."""
        return {leaf: self.store.column(self._columns[leaf])[rows] for leaf in _leaves(formulas)}

    def schema(self, formulas: Iterable[Formula]) -> Schema:
        encoding, rules = self.encoding, self.encoding.rules
        inputs, counts = {}, set(rules.counts)
        spellings = Counter(map(str.lower, encoding.names or ()))
        for leaf in _leaves(formulas):
            feature = int(encoding.features[self._columns[leaf]])
            column = int(np.argmax(encoding.features == feature))  # its own, and not its gaps'
            plain = Input(leaf.name, feature, "count" if feature in counts else "number")
            found = encoding.derived.get(feature, plain)
            if column in encoding.levels:
                found = replace(found, kind="category", by_value=feature in encoding.coded)
            elif found.kind != "word":
                found = replace(found, fill=encoding.fill(self.store, column))
            has_twin = spellings[found.source.lower()] > 1
            inputs[feature] = replace(found, has_twin=has_twin, required=feature in self.required)
        schema = Schema.of((inputs[feature] for feature in sorted(inputs)), self.table)
        return schema.summarised(self.table, self.strata, self.stratum_names)


@dataclass(frozen=True)
class ClassProblem(Problem):
    """Where the outcome is a class, each class is a stratum."""

    positive: int | None = None  # of two classes, the place of the one that the score is of

    @property
    def classes(self) -> NDArray[Any]:
        return self.stratum_names

    @property
    def labels(self) -> Ints:
        """(rows,) places in `classes`."""
        return self.strata

    @property
    def n_classes(self) -> int:
        return len(self.classes)


def _leaves(formulas: Iterable[Formula]) -> set[Column]:
    return {leaf for formula in formulas for leaf in formula.leaves}
