"""The rows of a text file or a worksheet, as a Raw table."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from handful.errors import HandfulError
from handful.io import naming
from handful.io.raw import Codes, Raw, Request, distinct, folded
from handful.io.source import check_shape
from handful.io.text import parsing
from handful.io.text.layout import Body, Layout, Row, find_layout, head_of
from handful.io.text.parsing import GAPS, NO_LABEL, has_padding, number
from handful.io.text.rows import Dialect, Rows
from handful.schema.table import decoded

_BLOCK_CELLS = 500_000
# pandas takes as long over a column as over 100 cells, so blocks of a wide table need more.
_WIDE_BLOCK_CELLS = 2**24
_MANY_ROWS = 500
_READS_EVERY_DIGIT = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
_AS_ZEROS = {mark: bytes.maketrans(f"{mark}123456789E".encode(), b"0" * 10 + b"e") for mark in ".,"}
_FAR_EXPONENT = re.compile(rb"e(?<=[0-9.,]e)[-+]?0*(?:[89]|[1-9][0-9])")


@dataclass
class Grid:
    rows: Callable[[], Iterable[Rows]]  # from the top, each time that it is called
    dialect: Dialect
    n_rows: int  # at most
    notes: list[str]
    decimal: str | None = None  # if the format settles it

    @cached_property
    def head(self) -> list[Row]:
        return head_of(self.rows(), self.dialect)


def read_grid(grid: Grid, request: Request) -> Iterator[Raw]:
    layout = find_layout(grid.head, request, grid.notes)
    block_cells = None if request.options.transpose else request.block_cells
    check_shape(1 if block_cells else grid.n_rows, layout.n_columns)
    reader = _Reader(grid, layout, request)
    wide_length = min(layout.n_columns, _WIDE_BLOCK_CELLS // layout.n_columns)
    length = max(1, (block_cells or _BLOCK_CELLS) // layout.n_columns, wide_length)

    def blocks() -> Iterator[Rows]:
        return Body(layout, grid.dialect, request, grid.notes).blocks(grid.rows(), length)

    tables: Iterable[Callable[[], Iterable[Rows]]] = [blocks]
    if block_cells:  # each block is a table of its own, since the model gives the columns' types
        tables = (partial(list, [rows]) for rows in blocks())
    raw = None
    for table in tables:
        if raw := reader.read(table):
            yield raw
    if raw is None:
        raise HandfulError("The data has a header but no rows. Give a table with some rows.")


class _Reader:
    """Reads columns as numbers, and as text those that hold anything else."""

    def __init__(self, grid: Grid, layout: Layout, request: Request) -> None:
        self.dialect, self.notes = grid.dialect, grid.notes
        self.layout, self.request = layout, request
        options, header = request.options, layout.names
        self.has_ids = header is not None and not header[0].strip()
        self.names = self._names()
        self.textual = {at for at, name in self.names.items() if request.is_text(name)}
        self.textual |= layout.categories & self.names.keys()
        if header and (self.has_ids or options.transpose or options.labels):
            self.textual.add(0)  # it may name the rows
        self.columns = [0, *self.names] if self.has_ids else list(self.names)
        head = [cells[: layout.n_columns] for line, cells in grid.head if line >= layout.start]
        if options.transpose and any(request.is_text(row[0]) for row in head):
            self.textual.update(self.columns)  # one of the rows holds labels or IDs
        self.decimal = options.decimal or grid.decimal or self._decimal(head)
        self._foresee_text(head)
        # Looking for gaps takes a sixth of the time. One that comes unexpected costs a block's
        # parsing twice, and a wide table is one block.
        self.expects_gaps = len(head) < _MANY_ROWS or not all(map(GAPS.keys().isdisjoint, head))
        if self.has_ids and not options.transpose:
            self.notes.append("Its first column has no name, and so gives the rows' IDs.")
        if self.decimal == "comma":
            self.notes.append("Its numbers have a decimal comma.")

    def _names(self) -> dict[int, str]:
        """The columns to read, by their places in a row."""
        request, header = self.request, self.layout.names
        if header is None:
            return {at: f"x{at}" for at in range(self.layout.n_columns)}
        given = header[self.has_ids :]
        if request.options.transpose:
            return dict(enumerate(distinct(given), start=self.has_ids))
        names = dict(enumerate(naming.column_names(given, request), start=self.has_ids))
        is_by_name = request.schema is not None and request.schema.named
        if is_by_name and not request.expected.isdisjoint(map(folded, names.values())):
            return {
                at: name for at, name in names.items() if at == self.has_ids or request.wants(name)
            }
        return names

    def _decimal(self, head: list[list[str]]) -> str | None:
        """By the columns that may hold numbers: IDs such as 1.10 and free text show nothing."""
        numeric = [at for at in self.columns if at not in self.textual] or self.columns
        return parsing.decimal_mark(
            [[row[at] for at in numeric if at < len(row)] for row in head],
            point_is_usual=self.dialect.separator != ";",
            in_doubt=self.request.remembered.get("decimal"),
        )

    def _foresee_text(self, head: list[list[str]]) -> None:
        """Codes such as 001 would pass for numbers. A word in the first row saves a second pass."""
        found: set[int] = set()
        for row in filter(has_padding, head):
            found.update(at for at, cell in enumerate(row) if has_padding([cell]))
        for row in head[:1]:
            numbers = (number(cell.strip(), self.decimal) for cell in row)
            found.update(at for at, value in enumerate(numbers) if value is None)
        self.textual.update(found.intersection(self.columns))

    def read(self, blocks: Callable[[], Iterable[Rows]]) -> Raw | None:
        """The table that these blocks make up, or None if there are none."""
        codes = {at: Codes() for at in self.textual}
        parts, lines = [], []
        for rows in blocks():
            numbers = self._numbers(rows, codes)
            if len(codes) == len(self.textual):
                parts.append(numbers)
                lines.append(rows.numbers)
                self._drop_missing_labels(numbers, rows, codes)
        if len(codes) < len(self.textual):  # read again, now that all the text is found
            return self.read(blocks)
        if not parts:
            return None
        matrix = np.concatenate(parts) if len(parts) > 1 else parts[0]
        return self._raw(matrix, np.concatenate(lines), codes)

    def _numbers(self, rows: Rows, codes: dict[int, Codes]) -> Any:
        """The cells as a matrix; or None, if more columns turn out to hold text."""
        mark = "," if self.decimal == "comma" else "."
        frame = pd.read_csv(
            io.BytesIO(rows.data),
            engine="c",
            header=None,
            names=range(self.layout.n_columns),
            usecols=self.columns if len(self.columns) < self.layout.n_columns else None,
            converters={at: coder.__getitem__ for at, coder in codes.items()},
            decimal=mark,
            na_filter=self.expects_gaps,
            na_values=list(GAPS),
            keep_default_na=False,
            skip_blank_lines=False,
            low_memory=False,
            delimiter=self.dialect.separator,
            quoting=self.dialect.quoting,
            skipinitialspace=b" " in rows.data,  # which slows pandas even where there is none
            **_precision(rows.data, mark),
        )
        if (matrix := frame.to_numpy()).dtype.kind in "iuf":
            return np.require(matrix, float, "W")
        if not self.expects_gaps:
            self.expects_gaps = True
            return self._numbers(rows, codes)
        dtypes = zip(self.columns, frame.dtypes, strict=True)
        self.textual.update(at for at, dtype in dtypes if dtype.kind not in "iuf")
        return None

    def _drop_missing_labels(self, matrix: Any, rows: Rows, codes: dict[int, Codes]) -> None:
        """A bare NA is no label, and "NA" in quotes is a class. pandas does not tell them apart."""
        if not (target := self.request.options.target):
            return
        wanted, which = folded(target), np.arange(len(rows))
        if self.request.options.transpose:
            first = codes[0].levels if 0 in codes else {}
            named = [code for gene, code in first.items() if folded(gene) == wanted]
            columns, which = list(codes), np.flatnonzero(np.isin(matrix[:, 0], named))
        else:
            columns = [at for at in codes if folded(self.names.get(at, "")) == wanted]
        if not len(which):
            return
        for at in columns:
            place = np.searchsorted(self.columns, at)
            for word in NO_LABEL & codes[at].levels.keys():
                for row in which[matrix[which, place] == codes[at].levels[word]]:
                    if self.dialect.split(rows.text(row).replace(f'"{word}"', '""'))[at].strip():
                        matrix[row, place] = np.nan

    def _raw(self, matrix: Any, lines: Any, codes: dict[int, Codes]) -> Raw:
        places = {at: place for place, at in enumerate(self.names)}
        levels = {at: codes[at].lookup for at in sorted(codes)}
        header, transposed = self.layout.names, self.request.options.transpose
        names = levels.get(0, ()) if transposed else header or ()
        raw = Raw(
            matrix[:, self.has_ids :],
            header and list(self.names.values()),
            {places[at]: lookup for at, lookup in levels.items() if at in places},
            declared={self.names[at] for at in self.layout.categories & self.names.keys()},
            ignored={self.names[at] for at in self.layout.ignored & self.names.keys()},
            lines=lines,
            can_skip=not self.request.all_text,
            decimal=self.decimal,
            reading={} if transposed else naming.order_of((header or [])[self.has_ids :]),
            notes=[*dict.fromkeys(self.notes), *parsing.genes_as_dates(names)],
        )
        if self.has_ids:
            raw.ids = decoded(matrix[:, 0], levels[0])
        return raw


def _precision(data: bytes, mark: str) -> dict[str, str]:
    """Before 3.1, pandas misreads the last digits of long numbers, unless it takes a slower way.

    Up to 15 digits and an exponent of 7, both digits and power of ten are exact in a float.
    """
    if _READS_EVERY_DIGIT:
        return {}
    shapes = data.translate(_AS_ZEROS[mark])
    is_long = b"0" * 17 in shapes
    is_far = not is_long and b"e" in shapes and _FAR_EXPONENT.search(data.lower())
    return {"float_precision": "round_trip"} if is_long or is_far else {}
