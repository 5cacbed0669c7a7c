"""Merged cells, whose value a workbook keeps in the first of them alone."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

Range = tuple[tuple[int, int], tuple[int, int]]  # the row and column of two corners, from 0

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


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
