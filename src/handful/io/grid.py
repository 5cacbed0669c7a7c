"""Rows of text cells, from a text file or a worksheet, as a Raw table."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np

from handful.errors import HandfulError
from handful.io import limits
from handful.io.bulk import Block, Bulk, Irregular
from handful.io.layout import Layout, Row, data_rows, find_layout
from handful.io.raw import Raw, Request, coded, distinct, folded, texts
from handful.io.spelling import decimal_mark, has_padding, is_padded, plain_numbers

_BLOCK_CELLS = 100_000
_QUICK_CELLS = 1_000_000


@dataclass
class Grid:
    rows: Callable[[], Iterable[Row]]  # from the top, each time that it is called
    head: list[Row]
    n_rows: int  # at most
    decimal: str | None
    point_is_usual: bool = True
    bulk: Bulk | None = None


def read_grid(grid: Grid, request: Request, notes: list[str]) -> Iterator[Raw]:
    layout = find_layout(grid.head, request)
    limits.check_shape(1 if request.block_cells else grid.n_rows, layout.width)
    reader = _Reader(grid, layout, request)
    if layout.titles:
        notes.append(f"Skipped what lies above the header in row {layout.start - 1}.")
    if reader.has_ids and not request.options.transpose:
        notes.append("Its first column has no name, and so gives the rows' IDs.")
    if reader.decimal == "comma":
        notes.append("Its numbers have a decimal comma.")
    if request.block_cells:
        raws: Iterable[Raw] = reader.stream(grid, request.block_cells, notes)
    else:
        quick = reader.read_quickly(grid.bulk, notes)
        raws = [quick or reader.read(lambda: data_rows(grid.rows(), layout, notes), notes)]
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
        self.picked = np.arange(int(self.has_ids), layout.width)
        if names and request.schema and request.schema.named and not request.options.transpose:
            # The first column may be the IDs by which a sample sheet is joined.
            wanted = [at for at, it in enumerate(names) if not at or folded(it) in request.expected]
            if len(wanted) > 1 or folded(names[0]) in request.expected:
                names, self.picked = [names[at] for at in wanted], self.picked[wanted]
        self.names, self.layout = names, layout
        self.textual = {
            at
            for at in range(len(self.picked))
            if (folded(names[at]) if names else f"x{at}") in request.textual
        }
        if names and request.options.transpose and not self.has_ids:
            self.textual.add(0)
        head = [cells for _, cells in data_rows(grid.head, layout, [])]
        runs = _runs(self.picked[self._numeric()])
        self.decimal = grid.decimal or decimal_mark(
            [cell for cells in head for run in runs for cell in cells[run]], grid.point_is_usual
        )
        if head:
            self._find_text(head)

    def stream(self, grid: Grid, cells: int, notes: list[str]) -> Iterator[Raw]:
        """The quick way for as long as it works, and the careful way from there on."""
        start = self.layout.start
        with suppress(Irregular):
            for block in self._quick_blocks(grid.bulk, cells):
                if block.lines[-1] - start >= len(block.lines):
                    raise Irregular  # the careful way tells of the blank rows
                yield self._joined([block], notes)
                start = block.lines[-1] + 1
            return
        rows = data_rows(grid.rows(), self.layout._replace(start=start), notes)
        for part in _blocks(rows, cells // self.layout.width):
            yield self.read(part.copy, notes)

    def read_quickly(self, bulk: Bulk | None, notes: list[str]) -> Raw | None:
        try:
            return self._joined(self._quick_blocks(bulk, _QUICK_CELLS), notes)
        except Irregular:
            return None

    def _quick_blocks(self, bulk: Bulk | None, cells: int) -> Iterator[Block]:
        if bulk is None or not (numeric := self.picked[self._numeric()].tolist()):
            raise Irregular
        return bulk.blocks(self.layout, numeric, self._text_cells(), self.decimal, cells)

    def read(self, rows: Callable[[], Iterable[Row]], notes: list[str]) -> Raw:
        length = _BLOCK_CELLS // self.layout.width
        while True:
            before = len(self.textual)
            raw = self._joined(map(self._converted, _blocks(rows(), length)), notes)
            if len(self.textual) == before:  # or else the top of a column was read as numbers
                return raw

    def _joined(self, blocks: Iterable[Block], notes: list[str]) -> Raw:
        codes: dict[int, dict[str, int]] = {}
        parts, lines = [np.empty((0, len(self.picked)))], []
        ids: list[str] = []
        for block in blocks:
            part, done = np.empty((len(block.lines), len(self.picked))), 0
            for run in _runs(self._numeric()):
                part[:, run] = block.numbers[:, done:][:, : run.stop - run.start]
                done += run.stop - run.start
            for at, cells in zip(sorted(self.textual), block.texts[self.has_ids :], strict=True):
                part[:, at] = coded(cells, codes.setdefault(at, {}))
            parts.append(part)
            lines += block.lines
            ids += block.texts[0] if self.has_ids else []
        return Raw(
            np.concatenate(parts),
            self.names and list(self.names),
            {at: np.array(list(codes[at]), dtype=object) for at in sorted(codes)},
            ids=texts(ids) if self.has_ids else None,
            lines=np.array(lines),
            decimal=self.decimal,
            notes=list(dict.fromkeys(notes)),
        )

    def _converted(self, block: list[Row]) -> Block:
        rows = [cells for _, cells in block]
        if (numbers := self._numbers(rows)) is None:
            self._find_text(rows)
            numbers = self._numbers(rows)
        columns = [[row[at] for row in rows] for at in self._text_cells()]
        return Block([line for line, _ in block], numbers, columns)

    def _text_cells(self) -> list[int]:
        """The places in a row of its name, if it has one, and of its text."""
        return [0] * self.has_ids + self.picked[sorted(self.textual)].tolist()

    def _numeric(self) -> Any:
        return np.delete(np.arange(len(self.picked)), list(self.textual))

    def _numbers(self, rows: list[list[str]]) -> Any:
        runs = _runs(columns := self.picked[self._numeric()])
        cells = list(chain.from_iterable(row[run] for row in rows for run in runs))
        numbers = plain_numbers(cells, self.decimal)
        return None if numbers is None else numbers.reshape(len(rows), len(columns))

    def _find_text(self, rows: list[list[str]]) -> None:
        """Halves the number columns until each part is all numbers, or is one column of text."""
        columns, places = list(zip(*rows, strict=True)), self.picked.tolist()
        parts = [self._numeric().tolist()]
        while parts:
            part = parts.pop()
            cells = [cell for at in part for cell in columns[places[at]]]
            if plain_numbers(cells, self.decimal) is not None and not has_padding(cells):
                continue
            if len(part) > 1:
                parts += part[: len(part) // 2], part[len(part) // 2 :]
            elif plain_numbers(cells, self.decimal) is None or is_padded(cells):
                self.textual.update(part)


def _runs(places: Any) -> list[slice]:
    """Ascending places, as few slices."""
    runs = np.split(places, np.flatnonzero(np.diff(places) > 1) + 1)
    return [slice(int(run[0]), int(run[-1]) + 1) for run in runs if len(run)]


def _blocks(rows: Iterable[Row], length: int) -> Iterator[list[Row]]:
    rows = iter(rows)
    while block := list(islice(rows, max(1, length))):
        yield block
