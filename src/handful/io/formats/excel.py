"""Excel and OpenDocument workbooks."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

from handful.io.formats.genes import oriented
from handful.io.raw import Raw, Request, find
from handful.io.source import Source, check_archive, check_shape, extra
from handful.io.text.grid import Grid, read_grid
from handful.io.text.rows import Dialect, Rows, kept
from handful.wording import listed

_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="(?:\w+:)?([A-Z]{1,3})([0-9]{1,9})"')
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"

Range = tuple[tuple[int, int], tuple[int, int]]  # the row and column of two corners, from 0


def read(source: Source, request: Request) -> Iterator[Raw]:
    for raw in read_grid(grid_of(source, request), replace(request, block_cells=None)):
        yield oriented(raw, request)


def grid_of(source: Source, request: Request) -> Grid:
    calamine = extra("python_calamine", "python-calamine")
    content = _inspected(source) if is_zipfile(source.path) else None
    with source.path.open("rb") as file:
        book = calamine.CalamineWorkbook.from_filelike(file)
    remembered = request.remembered.get("sheet")
    wanted = request.options.sheet or (remembered if remembered in book.sheet_names else None)
    name, cells = _sheet(book, wanted, content)
    notes = []
    if others := [other for other in book.sheet_names if other != name]:
        notes.append(f"Read sheet {name!r}; --sheet can choose {listed(others)}.")
    # Cells that are numbers already must not be judged by a text cell's decimal comma.
    has_fractions = any(isinstance(cell, float) and cell % 1 for row in cells for cell in row)
    decimal = request.options.decimal or ("point" if has_fractions else None)
    lines = [",".join(_text(cell, decimal) for cell in row) or '""' for row in cells]
    rows = Rows.of(lines, range(1, len(lines) + 1), list(map(len, cells)))
    keep = kept(rows.numbers, request.options.skip_rows)
    return Grid(lambda: [rows[keep]], Dialect(), len(rows), notes, decimal)


def _inspected(source: Source) -> bytes | None:
    """Refuse a workbook that is too large, and give the XML of one that is OpenDocument.

    Calamine allocates the whole rectangle out to a sheet's furthest cell.
    """
    check_archive(source.path)
    with ZipFile(source.path) as archive:
        for name in archive.namelist():
            with archive.open(name) as member:
                if "worksheets/" in name and (corner := _DIMENSION.search(member.read(4096))):
                    letters = enumerate(corner[1][::-1])
                    check_shape(int(corner[2]), sum((code - 64) * 26**at for at, code in letters))
        return archive.read("content.xml") if "content.xml" in archive.namelist() else None


def _sheet(book: Any, wanted: str | None, content: bytes | None) -> tuple[str, list[list[Any]]]:
    """The named sheet, or else the first that holds a table rather than a note."""
    names = [find(wanted, book.sheet_names, "--sheet", "sheet")] if wanted else book.sheet_names
    for name in [*names, names[0]]:  # if none holds a table, the first
        sheet = book.get_sheet_by_name(name, load_merged_cells=content is None)
        if sheet.height > 1 and sheet.width > 1:
            break
    cells = sheet.to_python(skip_empty_area=False)
    merged = sheet.merged_cell_ranges if content is None else _merged_ranges(content, name)
    for (top, left), (bottom, right) in merged:
        if top >= len(cells) or left >= len(cells[top]):
            continue
        is_title = right > left and len(cells[top]) - cells[top].count("") == 1
        if not is_title:
            for row in cells[top : bottom + 1]:
                row[left : right + 1] = [cells[top][left]] * len(row[left : right + 1])
    first_column = sheet.start[1] if sheet.start else 0
    return name, [row[first_column:] for row in cells]


def _text(cell: Any, decimal: str | None) -> str:
    """The cell as a CSV file has it."""
    text = str(cell)
    if isinstance(cell, float):
        text = text.removesuffix(".0").replace(".", "," if decimal == "comma" else ".")
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _merged_ranges(content: bytes, sheet: str) -> Iterator[Range]:
    """The merged cells of an OpenDocument sheet, which calamine does not read."""
    if b"-spanned" not in content:
        return
    tables = ElementTree.fromstring(content).iter(f"{_TABLE}table")
    table = next(element for element in tables if element.get(f"{_TABLE}name") == sheet)
    top = 0
    for row in table.iter(f"{_TABLE}table-row"):
        left = 0
        for cell in row:
            down, across = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
            if down * across > 1:
                yield (top, left), (top + down - 1, left + across - 1)
            left += _count(cell, "columns-repeated")
        top += _count(row, "rows-repeated")


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
