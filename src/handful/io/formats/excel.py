"""Excel and OpenDocument workbooks."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

from handful.io.raw import Raw, Request, find
from handful.io.source import Source, check_archive, check_shape, extra
from handful.io.text.grid import Grid, read_grid
from handful.io.text.rows import Dialect, Rows, kept
from handful.wording import listed

_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="(?:\w+:)?([A-Z]{1,3})([0-9]{1,9})"')
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')

Range = tuple[tuple[int, int], tuple[int, int]]  # the row and column of two corners, from 0

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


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
    keep = kept(rows.numbers, request.options.skip_rows)
    return Grid(lambda: [rows[keep]], Dialect(), len(rows), notes, decimal)


def _sheet(book: Any, wanted: str | None, source: Source) -> tuple[str, list[list[Any]]]:
    """The named sheet, or else the first that holds a table rather than a note."""
    names = [find(wanted, book.sheet_names, "--sheet", "sheet")] if wanted else book.sheet_names
    is_ods = is_open_document(source.path)  # calamine does not read their merged cells
    load = partial(book.get_sheet_by_name, load_merged_cells=not is_ods)
    sheets = ((name, load(name)) for name in names)
    tables = ((name, it) for name, it in sheets if it.height > 1 and it.width > 1)
    name, sheet = next(tables, None) or (names[0], load(names[0]))
    cells = sheet.to_python(skip_empty_area=False)
    fill(cells, ranges_in(source.path, name) if is_ods else sheet.merged_cell_ranges)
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
    check_archive(source.path)
    with ZipFile(source.path) as archive:
        for name in archive.namelist():
            with archive.open(name) as member:
                if "worksheets/" in name and (corner := _DIMENSION.search(member.read(4096))):
                    columns = sum((it - 64) * 26**at for at, it in enumerate(corner[1][::-1]))
                    check_shape(int(corner[2]), columns)


def fill(cells: list[list[Any]], ranges: Iterable[Range]) -> None:
    for (top, left), (bottom, right) in ranges:
        if top >= len(cells) or left >= len(cells[top]):
            continue
        is_title = right > left and len(cells[top]) - cells[top].count("") == 1
        for row in [] if is_title else cells[top : bottom + 1]:
            row[left : right + 1] = [cells[top][left]] * len(row[left : right + 1])


def is_open_document(path: Path) -> bool:
    if not is_zipfile(path):
        return False
    with ZipFile(path) as archive:
        return "content.xml" in archive.namelist()


def ranges_in(path: Path, sheet: str) -> Iterator[Range]:
    """The merged cells of an OpenDocument sheet."""
    with ZipFile(path) as archive:
        content = archive.read("content.xml")
    if b"-spanned" not in content:
        return
    tables = ElementTree.fromstring(content).iter(f"{_TABLE}table")
    table = next(it for it in tables if it.get(f"{_TABLE}name") == sheet)
    top = 0
    for row in table.iter(f"{_TABLE}table-row"):
        left = 0
        for cell in row:
            height, width = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
            if height * width > 1:
                yield (top, left), (top + height - 1, left + width - 1)
            left += _count(cell, "columns-repeated")
        top += _count(row, "rows-repeated")


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
