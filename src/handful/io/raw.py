"""What a format's reader is asked for, and what it hands back."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError, did_you_mean
from handful.io import identifiers
from handful.io.dataset import Expected
from handful.io.options import Outcome, ReadOptions
from handful.schema.cells import as_levels
from handful.schema.schema import ColumnType, Schema
from handful.schema.table import Table, decoded
from handful.wording import listed

Texts = NDArray[np.object_]  # str, with None for a missing cell


@dataclass(frozen=True)
class Request:
    options: ReadOptions
    model: Expected | None = None  # of the model that is to read the data; None in training
    block_cells: int | None = None  # a reader that can, yields about this many cells at a time
    all_text: bool = False  # for a sample sheet, any column of which may hold the IDs
    names_only: bool = False  # a reader that can, leaves out the cells

    @property
    def schema(self) -> Schema | None:
        return self.model.schema if self.model else None

    @cached_property
    def is_for_version_1(self) -> bool:
        """Such a model knows nothing of its file: it reads repeats, and all features, in order."""
        if not self.model or self.model.train or self.remembered:
            return False
        return not any(column.summary for column in self.model.schema.inputs)

    @cached_property
    def remembered(self) -> dict[str, str]:
        """How the model's training file was read."""
        return dict(self.schema.reading if self.schema else ())

    def lowest(self, name: str | None = None) -> float:
        """The model's lowest training value in this column, or in any; 0 if that is unknown."""
        if self.schema is None or (name is not None and name not in self.schema):
            return 0
        inputs = self.schema.inputs if name is None else [self.schema[name]]
        summaries = [column.summary for column in inputs if column.kind == "number"]
        lows = [summary.quantiles[0] for summary in summaries if summary and summary.quantiles]
        return min(lows, default=0)

    def is_text(self, name: str) -> bool:
        """Whether a column's cells are to be handed over as text, even if they are all numbers."""
        return self.all_text or folded(name) in self.textual or identifiers.is_id(clean(name))

    def wants(self, name: str) -> bool:
        """Whether a column is of use in reading for a model. Any may be the key to a sheet."""
        return bool(self.options.labels) or folded(name) in self.expected or self.is_text(name)

    @cached_property
    def column_types(self) -> dict[str, ColumnType]:
        """The columns whose type is settled before any is read."""
        if self.schema is not None:
            total: dict[str, ColumnType] = dict.fromkeys(self.schema.total, "count")
            return total | {column.source: column.kind for column in self.schema.inputs}
        given: dict[str, ColumnType] = dict.fromkeys(self.options.category, "category")
        return given | dict.fromkeys(self.options.text, "word")

    @cached_property
    def roles(self) -> set[str]:
        """The folded names of the outcome, the groups and the IDs."""
        names = *self.options.outcome_columns, self.options.group_column, self.options.id
        return {folded(name) for name in names if name}

    @cached_property
    def kept(self) -> set[str]:
        """The folded names of what is an input even if it would be left out."""
        return set(map(folded, [*self.options.keep, *self.options.require, *self.column_types]))

    @cached_property
    def expected(self) -> set[str]:
        """The folded names that a header should have."""
        return self.roles.union(map(folded, self.column_types))

    @cached_property
    def textual(self) -> set[str]:
        """The folded names of columns that stay text even if they look like numbers."""
        types = self.column_types
        names = [name for name in types if types[name] in ("category", "word")]
        if self.model and (train := self.model.train):  # a test set may have its IDs too
            names += filter(None, [train.id_name, train.subject_name])
        return self.roles.union(map(folded, names))


@dataclass
class Raw:
    """A file's table, before its columns are given types and roles."""

    matrix: Any  # float64, dense, CSR or Stored; in a column that has a lookup, codes
    names: list[str] | None
    lookups: dict[int, NDArray[Any]] = field(default_factory=dict)
    declared: set[str] = field(default_factory=set)  # categories by the file's own types
    ignored: set[str] = field(default_factory=set)  # no inputs, by the file's own marks
    ids: Texts | None = None  # the file's own row names
    extras: dict[str, Texts] = field(default_factory=dict)  # about the rows, but not inputs
    label: str | None = None  # the extra that the format keeps its labels in
    outcome: Outcome | None = None  # as the whole file showed, if these rows are a sample
    lines: NDArray[Any] | None = None  # each row's number in the file, if that differs
    can_skip: bool = False  # whether --skip-rows takes those numbers
    decimal: str | None = None
    first_index: int | None = None
    is_measured: bool = False  # every column is a gene or a word, and so none is an ID
    is_transposed: bool = False
    about: list[str] = field(default_factory=list)  # what was left out in transposing
    faults: dict[str, str] = field(default_factory=dict)  # by row ID: the error, if it is a sample
    reading: dict[str, str] = field(default_factory=dict)  # for a model to remember
    stands_for: tuple[tuple[Any, float], ...] = ()  # as in Rules, if these rows are a sample
    notes: list[str] = field(default_factory=list)

    @property
    def table(self) -> Table:
        return Table(self.matrix, None, self.lookups)

    @property
    def all_names(self) -> list[str]:
        return self.names or [f"x{at}" for at in range(self.matrix.shape[1])]

    @property
    def known_names(self) -> list[str]:
        """Of the extras and the columns."""
        return list(dict.fromkeys([*self.extras, *self.all_names]))

    def name(self, position: int) -> str:
        return f"x{position}" if self.names is None else self.names[position]

    def row_name(self, row: int) -> str:
        return f"row {row + 1 if self.lines is None else self.lines[row]}"

    def stored(self, position: int) -> NDArray[np.float64]:
        """A column's numbers or codes."""
        return next(Table(self.matrix).columns([position]))

    def texts(self, position: int) -> Texts:
        if position not in self.lookups:
            return as_levels(self.stored(position))
        lookup = self.lookups[position]
        levels = as_levels(lookup.astype("datetime64[s]") if lookup.dtype.kind == "M" else lookup)
        return decoded(self.stored(position), levels)

    def cells(self, name: str) -> Texts:
        """Of an extra, or else of a column."""
        return self.extras[name] if name in self.extras else self.texts(self.all_names.index(name))

    def with_rows(self, rows: NDArray[np.intp]) -> "Raw":
        if len(rows) == self.matrix.shape[0]:
            return self
        return replace(
            self,
            lookups=dict(self.lookups),
            matrix=self.matrix[rows],
            ids=None if self.ids is None else self.ids[rows],
            extras={name: cells[rows] for name, cells in self.extras.items()},
            lines=rows + 1 if self.lines is None else self.lines[rows],
        )

    def with_columns(self, positions: Sequence[int]) -> "Raw":
        if len(positions) == self.matrix.shape[1]:
            return self
        places: Any = np.array(positions, dtype=np.intp)
        if len(places) and places[-1] - places[0] == len(places) - 1:
            places = slice(places[0], places[-1] + 1)  # a view, when only the ends are cut off
        names = [self.name(at) for at in positions]
        lookups = {new: self.lookups[at] for new, at in enumerate(positions) if at in self.lookups}
        return replace(self, matrix=self.matrix[:, places], names=names, lookups=lookups)


class Codes(dict[str | None, float]):
    """Gives each cell of a text column a code, as it is met; NaN for an empty one."""

    def __init__(self) -> None:
        self.levels: dict[str, float] = {}

    def __missing__(self, cell: str | None) -> float:
        level = clean(cell or "")
        self[cell] = self.levels.setdefault(level, float(len(self.levels))) if level else np.nan
        return self[cell]

    @property
    def lookup(self) -> Texts:
        return np.array(list(self.levels), dtype=object)


def coded(cells: Iterable[str | None]) -> tuple[NDArray[np.float64], Texts]:
    """Each cell's code, and the cell that each code stands for."""
    codes = Codes()
    return np.fromiter(map(codes.__getitem__, cells), float), codes.lookup


def texts(cells: Iterable[str | None]) -> Texts:
    return np.array([(cell and clean(cell)) or None for cell in cells], dtype=object)


def clean(text: str) -> str:
    """Without stray spaces or padding, and with accents in one form."""
    return normalize("NFC", text.strip().strip("\0"))


def folded(name: str) -> str:
    return clean(name).casefold()


def dropping(names: Iterable[str]) -> str:
    """The options that leave out these columns."""
    return " ".join(f"--drop {shlex.quote(name)}" for name in names)


def distinct(names: Iterable[Any]) -> list[str]:
    """Blank names become `column1` and so on, by place. Repeats become `name.1`, `name.2`."""
    given = [clean(str(name)) or f"column{at + 1}" for at, name in enumerate(names)]
    taken = set(given)
    if len(taken) == len(given):
        return given
    repeats: dict[str, int] = {}
    for at, name in enumerate(given):
        if name not in repeats:
            repeats[name] = 0
            continue
        while given[at] in taken:
            repeats[name] += 1
            given[at] = f"{name}.{repeats[name]}"
        taken.add(given[at])
    return given


def spelled(name: str, names: Sequence[str]) -> str:
    """The one of `names` that differs from it only in letter case, or else the name itself."""
    alike = _alike(name, names)
    return alike[0] if len(alike) == 1 else name


def _alike(name: str, names: Sequence[str]) -> list[str]:
    wanted = folded(name)
    return [name] if name in names else [other for other in names if folded(other) == wanted]


def find(name: str, names: Sequence[str], option: str, what: str = "column") -> str:
    """The one of `names` that the user means, whatever its letter case."""
    if len(alike := _alike(name, names)) == 1:
        return alike[0]
    hint = f" Did you mean {listed(alike)}?" if alike else did_you_mean(name, names[-100_000:])
    raise HandfulError(
        f"{option} is {name!r}, but the data has no such {what}."
        + (hint or f" Give one of {listed(names, 12)}.")
    )
