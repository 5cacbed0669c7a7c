"""Finding the table among the rows of a text file or a worksheet."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from handful.errors import HandfulError
from handful.io.raw import Request, folded
from handful.io.spelling import number

Row = tuple[int, list[str]]  # its number in the file, and its cells

_HEAD_ROWS = 1000
_HEAD_CELLS = 100_000
_FEWEST_ROWS = 3  # of a wide table
_TITLE_ROWS = 50
_TOTALS = {"total", "totals", "grand total", "sum"}


class Layout(NamedTuple):
    names: list[str] | None  # as the header spells them, with "" above row names
    width: int
    start: int  # the number of the first row that can hold data
    titles: int  # how many rows lie above the header


def head_of(rows: Iterable[Row]) -> list[Row]:
    """The first rows that are not blank: enough to judge the layout by."""
    head: list[Row] = []
    cells = 0
    for row in rows:
        if filled := _used(row[1]):
            head.append(row)
            cells += filled
        if len(head) >= _HEAD_ROWS or (cells > _HEAD_CELLS and cells > _FEWEST_ROWS * filled > 0):
            break
    return head


def find_layout(head: list[Row], request: Request) -> Layout:
    if not head:
        raise HandfulError("The data is empty. Give a table with a header and some rows.")
    at = _header_place(head, request)
    line, header = head[at]
    body = [cells for _, cells in head[at + 1 :]]
    if not request.options.header or _is_data(header, request):
        if at:
            raise _uneven(head[0], _used(header))
        return Layout(None, max(map(_used, [header, *body])), line, 0)
    if _lacks_corner(header, body):
        header = ["", *header]
    width = min(len(header), max(map(_used, [header, *body])))
    return Layout(header[:width], width, line + 1, at)


def data_rows(rows: Iterable[Row], layout: Layout, notes: list[str]) -> Iterator[Row]:
    """The rows below the header, each of the table's width, less blank ones and a last total."""
    last: Row | None = None
    blank = told = False
    for line, cells in rows:
        if line < layout.start or not (used := _used(cells)):
            blank = line >= layout.start
            continue
        if blank and not told:  # predictions would not line up with the file's rows
            notes.append(f"Skipped blank rows, the first just above row {line}.")
            told = True
        if used > layout.width or len(cells) < layout.width:
            raise _uneven((line, cells), layout.width)
        if last:
            yield last
        last = line, cells if len(cells) == layout.width else cells[: layout.width]
    if last and is_total(last[1]):
        notes.append(f"Skipped row {last[0]}, which holds totals.")
    elif last:
        yield last


def _header_place(head: list[Row], request: Request) -> int:
    """The row that names the columns which the user or a model expects, or the first full one."""
    filled = [sum(1 for cell in cells if cell.strip()) for _, cells in head[: 2 * _TITLE_ROWS]]
    usual = max(Counter(filled).items(), key=lambda it: (it[1], it[0]))[0]
    full = [at for at, count in enumerate(filled[:_TITLE_ROWS]) if 2 * count >= usual] or [0]

    def is_title(at: int) -> bool:
        line, cells = head[at]
        stands_apart = at + 1 < len(head) and head[at + 1][0] > line + 1
        return filled[at] == 1 < usual and (cells[0].startswith("#") or stands_apart)

    first = next((at for at in full if filled[at] >= usual - 1 and not is_title(at)), full[0])
    if not request.expected or not request.options.header or request.options.transpose:
        return first
    naming = (at for at in full if not request.expected.isdisjoint(map(folded, head[at][1])))
    if (at := next(naming, first)) <= first:
        return at
    # A row of data that happens to hold the name has numbers, or others like it below.
    has_numbers = any(cell.strip() and number(cell, None) is not None for cell in head[at][1])
    return first if has_numbers or next(naming, None) is not None else at


def _is_data(cells: list[str], request: Request) -> bool:
    """Whether a first row is all numbers, none of which is an expected name."""
    return (
        bool(cells[0].strip())
        and all(number(cell.strip(), None) is not None for cell in cells)
        and request.expected.isdisjoint(map(folded, cells))
        and not request.options.transpose
    )


def _lacks_corner(header: list[str], body: list[list[str]]) -> bool:
    """R's write.table gives the column of row names no cell in the header."""
    return (
        all(len(cells) == len(header) + 1 for cells in body)
        and any(cells[-1].strip() for cells in body)
        and len({cells[0] for cells in body}) == len(body)
    )


def is_total(cells: list[str]) -> bool:
    first, *rest = [cell.strip() for cell in cells if cell.strip()] or [""]
    return first.lower().rstrip(":") in _TOTALS and not any(cell[0].isalpha() for cell in rest)


def _used(cells: list[str]) -> int:
    """How many cells there are up to the last that is not blank."""
    used = len(cells)
    while used and not cells[used - 1].strip():
        used -= 1
    return used


def _uneven(row: Row, width: int) -> HandfulError:
    line, cells = row
    return HandfulError(
        f"Row {line} has {len(cells):,} cell{'s' * (len(cells) != 1)} where the table has "
        f"{width:,}; it begins {cells[0][:40]!r}. Complete or remove that row, put quotes around "
        "cells that hold the separator, or give --separator."
    )
