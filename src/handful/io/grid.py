"""Rows of text cells, from a text file or a worksheet, as a Raw table."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np

from handful.errors import HandfulError
from handful.io import limits
from handful.io.layout import Layout, Row, data_rows, find_layout
from handful.io.raw import Raw, Request, coded, distinct, folded, texts
from handful.io.spelling import decimal_mark, is_padded, plain_numbers

_BLOCK_CELLS = 100_000


@dataclass
class Grid:
    rows: Callable[[], Iterable[Row]]  # from the top, each time that it is called
    head: list[Row]
    n_rows: int  # at most
    decimal: str | None
    point_is_usual: bool = True


def read_grid(grid: Grid, request: Request, notes: list[str]) -> Iterator[Raw]:
    layout = find_layout(grid.head, request)
    limits.check_shape(1 if request.block_cells else grid.n_rows, layout.width)
    reader = _Reader(grid, layout, request)
    if layout.titles:
        notes.append(f"Skipped what lies above the header in row {layout.start - 1}.")
    if reader.decimal == "comma":
        notes.append("Its numbers have a decimal comma.")
    if request.block_cells:
        rows = data_rows(grid.rows(), layout, notes)
        raws: Iterable[Raw] = (
            reader.read(block.copy, notes)
            for block in _blocks(rows, request.block_cells // layout.width)
        )
    else:
        raws = [reader.read(lambda: data_rows(grid.rows(), layout, notes), notes)]
    n_rows = 0
    for raw in raws:
        if len(raw.matrix):
            n_rows += len(raw.matrix)
            yield raw
    if not n_rows:
        raise HandfulError("The data has a header but no rows. Give a table with some rows.")


class _Reader:
    """Converts numbers a block at a time, and keeps as text the columns that hold anything else."""

    def __init__(self, grid: Grid, layout: Layout, request: Request) -> None:
        self.has_ids = layout.names is not None and not layout.names[0].strip()
        names = layout.names and distinct(layout.names[self.has_ids :])
        self.picked = list(range(self.has_ids, layout.width))
        if names and request.schema and request.schema.named and not request.options.transpose:
            # The first column may be the IDs by which a sample sheet is joined.
            wanted = [at for at, it in enumerate(names) if not at or folded(it) in request.expected]
            if len(wanted) > 1 or folded(names[0]) in request.expected:
                names, self.picked = [names[at] for at in wanted], [self.picked[i] for i in wanted]
        self.names, self.layout = names, layout
        self.textual = {
            at
            for at in range(len(self.picked))
            if (folded(names[at]) if names else f"x{at}") in request.textual
        }
        if names and request.options.transpose and not self.has_ids:
            self.textual.add(0)
        head = [cells for _, cells in data_rows(grid.head, layout, [])]
        open_columns = [self.picked[at] for at in self._numeric()]
        self.decimal = grid.decimal or decimal_mark(
            [cells[at] for cells in head for at in open_columns], grid.point_is_usual
        )
        if head:
            self._find_text(head)

    def read(self, rows: Callable[[], Iterable[Row]], notes: list[str]) -> Raw:
        while True:
            before = len(self.textual)
            raw = self._attempt(rows(), notes)
            if len(self.textual) == before:  # or else the top of a column was read as numbers
                return raw

    def _attempt(self, rows: Iterable[Row], notes: list[str]) -> Raw:
        codes: dict[int, dict[str, int]] = {}
        parts, lines, ids = [np.empty((0, len(self.picked)))], [], []
        for block in _blocks(rows, _BLOCK_CELLS // self.layout.width):
            cells = [cells for _, cells in block]
            part = np.empty((len(block), len(self.picked)))
            if (numbers := self._numbers(cells)) is None:
                self._find_text(cells)
                numbers = self._numbers(cells)
            part[:, self._numeric()] = numbers
            for at in self.textual:
                column = (row[self.picked[at]] for row in cells)
                part[:, at] = coded(column, codes.setdefault(at, {}))
            parts.append(part)
            lines += [line for line, _ in block]
            ids += [row[0] for row in cells] if self.has_ids else []
        return Raw(
            np.concatenate(parts),
            self.names and list(self.names),
            {at: np.array(list(codes[at]), dtype=object) for at in sorted(codes)},
            ids=texts(ids) if self.has_ids else None,
            lines=np.array(lines),
            decimal=self.decimal,
            notes=list(dict.fromkeys(notes)),
        )

    def _numeric(self) -> Any:
        return np.delete(np.arange(len(self.picked)), list(self.textual))

    def _numbers(self, rows: list[list[str]]) -> Any:
        columns = np.array(self.picked)[self._numeric()]
        runs = np.split(columns, np.flatnonzero(np.diff(columns) > 1) + 1)
        slices = [slice(int(run[0]), int(run[-1]) + 1) for run in runs if len(run)]
        cells = list(chain.from_iterable(row[run] for row in rows for run in slices))
        numbers = plain_numbers(cells, self.decimal)
        return None if numbers is None else numbers.reshape(len(rows), len(columns))

    def _find_text(self, rows: list[list[str]]) -> None:
        columns = list(zip(*rows, strict=True))
        for at in self._numeric().tolist():
            cells = columns[self.picked[at]]
            if plain_numbers(cells, self.decimal) is None or is_padded(cells):
                self.textual.add(at)


def _blocks(rows: Iterable[Row], length: int) -> Iterator[list[Row]]:
    rows = iter(rows)
    while block := list(islice(rows, max(1, length))):
        yield block
