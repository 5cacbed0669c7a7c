"""Excel and OpenDocument workbooks."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any
from zipfile import ZipFile, is_zipfile

from handful.io import limits, skipping
from handful.io.formats import merged
from handful.io.grid import Grid, read_grid
from handful.io.raw import Raw, Request, find, listed
from handful.io.rows import Dialect, Rows
from handful.io.source import Source, extra

_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="(?:\w+:)?([A-Z]{1,3})([0-9]{1,9})"')
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')


def read(source: Source, request: Request) -> Iterator[Raw]:
    return read_grid(grid_of(source, request), replace(request, block_cells=None))


def grid_of(source: Source, request: Request) -> Grid:
    calamine = extra("python_calamine", "python-calamine")
    if is_zipfile(source.path):
        _check_size(source)
    with source.path.open("rb") as file:
        book = calamine.CalamineWorkbook.from_filelike(file)
    remembered = request.remembered.get("sheet")
    wanted = request.options.sheet or (remembered if remembered in book.sheet_names else None)
    name, cells = _sheet(book, wanted, source)
    notes = []
    if others := [it for it in book.sheet_names if it != name]:
        notes.append(f"Read sheet {name!r}; --sheet can choose {listed(others)}.")
    # Cells that are numbers already must not be judged by a text cell's decimal comma.
    has_fractions = any(isinstance(it, float) and it % 1 for row in cells for it in row)
    decimal = request.options.decimal or ("point" if has_fractions else None)
    lines = [",".join(_text(cell, decimal) for cell in row) for row in cells]
    rows = Rows.of([it or '""' for it in lines], range(1, len(lines) + 1), list(map(len, cells)))
    keep = skipping.kept(rows.numbers, request.options.skip_rows)
    return Grid(lambda: [rows[keep]], Dialect(), len(rows), notes, decimal)


def _sheet(book: Any, wanted: str | None, source: Source) -> tuple[str, list[list[Any]]]:
    """The named sheet, or else the first that holds a table rather than a note."""
    names = [find(wanted, book.sheet_names, "--sheet", "sheet")] if wanted else book.sheet_names
    is_ods = merged.is_open_document(source.path)  # calamine does not read their merged cells
    load = partial(book.get_sheet_by_name, load_merged_cells=not is_ods)
    sheets = ((name, load(name)) for name in names)
    tables = ((name, it) for name, it in sheets if it.height > 1 and it.width > 1)
    name, sheet = next(tables, None) or (names[0], load(names[0]))
    cells = sheet.to_python(skip_empty_area=False)
    merged.fill(cells, merged.ranges_in(source.path, name) if is_ods else sheet.merged_cell_ranges)
    first_column = sheet.start[1] if sheet.start else 0
    return name, [row[first_column:] for row in cells]


def _text(cell: Any, decimal: str | None) -> str:
    """The cell as a CSV file has it."""
    text = str(cell)
    if isinstance(cell, float):
        text = text.removesuffix(".0").replace(".", "," if decimal == "comma" else ".")
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _check_size(source: Source) -> None:
    """Calamine allocates the whole rectangle out to a sheet's furthest cell."""
    limits.check_archive(source.path)
    with ZipFile(source.path) as archive:
        for name in archive.namelist():
            with archive.open(name) as member:
                if "worksheets/" in name and (corner := _DIMENSION.search(member.read(4096))):
                    columns = sum((it - 64) * 26**at for at, it in enumerate(corner[1][::-1]))
                    limits.check_shape(int(corner[2]), columns)
