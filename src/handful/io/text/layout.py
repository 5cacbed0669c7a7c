"""Finding a table's header, and which of the rows below it are data."""

import re
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass
from itertools import zip_longest
from statistics import multimode
from typing import NamedTuple

import numpy as np

from handful.errors import HandfulError
from handful.io.raw import Request, folded
from handful.io.text.parsing import GAPS, beyond_limit, looks_like_date, number
from handful.io.text.rows import Dialect, Rows, advice
from handful.wording import counted

Row = tuple[int, list[str]]  # its number in the file, and its cells

_HEAD_ROWS = 1000
_HEAD_CELLS = 100_000
_FEWEST_ROWS = 5  # of a wide table
_TITLE_ROWS = 50
_DESCRIBING_ROWS = 3  # QIIME has two, of which the first is the header
# What heads a column of genes' names, unlike the name of a gene.
_HEADING = re.compile(
    r"(?i)#.*|\D*(\bid|id\b|name|gene|symbol|probe|feature|prot|transcript|rna|sample|otu)\D*"
)
_ORANGE_TYPES = {"c", "d", "s", "t", "continuous", "discrete", "string", "time"}
_ORANGE_ROLES = {"", "c", "i", "m", "w", "class", "ignore", "meta", "weight"}
_ORANGE_IGNORED = _ORANGE_ROLES - {"", "c", "class"}
_LAST_ROWS = 20  # are held back, until it is known whether they end the file
_TOTALS = {"total", "totals", "grand total", "sum"}


class Layout(NamedTuple):
    names: list[str] | None  # as the header spells them, with "" above row names
    n_columns: int
    start: int  # the number of the first row that can hold data
    categories: Set[int] = frozenset()  # by their types, in a file from Orange
    ignored: Set[int] = frozenset()  # and by their roles


def _keeps_every_row(request: Request) -> bool:
    """Predictions must line up with the file's rows, whatever those hold."""
    options = request.options
    return request.schema is not None and not options.outcome_columns and not options.transpose


def head_of(blocks: Iterable[Rows], dialect: Dialect) -> list[Row]:
    """The first rows that are not blank: enough to judge the layout by."""
    head: list[Row] = []
    n_cells = 0
    for rows in blocks:
        rows = rows[rows.filled(dialect)]
        for line, text in zip(rows.numbers.tolist(), rows.texts(), strict=True):
            head.append((line, dialect.split(text)))
            n_cells += (used := _used(head[-1][1]))
            if len(head) >= _HEAD_ROWS or n_cells > max(_HEAD_CELLS, _FEWEST_ROWS * used):
                return head
    return head


def find_layout(head: list[Row], request: Request, notes: list[str]) -> Layout:
    if not head:
        raise HandfulError("The data is empty. Give a table with a header and some rows.")
    top = _first_full_row(head)
    if not request.options.header or _is_data(head[top][1], request):
        if top:
            skip = advice([(head[0][0], head[top - 1][0])], request.options.skip_rows)
            raise HandfulError(
                f"Row {head[0][0]} has fewer cells than row {head[top][0]}, which is no header. "
                f"Complete it, give --separator or, if it is a title, give {skip}"
            )
        if request.options.header and request.options.transpose:
            notes.append(
                f"Row {head[0][0]} is read as the gene {head[0][1][0]!r}. "
                "If it is a header, empty its first cell."
            )
        return Layout(None, max(_used(cells) for _, cells in head), head[0][0])
    at, end = _header_rows(head, top, request)
    line, header = head[at]
    start, body = head[end - 1][0] + 1, [cells for _, cells in head[end:]]
    if at:
        notes.append(f"Skipped what lies above the header in row {line}.")
    if end > at + 1:
        rows = f"row {start - 1}" if end == at + 2 else f"rows {line + 1} to {start - 1}"
        notes.append(f"Skipped {rows}, under the header: about the columns, not data.")
        start = head[end][0] if body else start
    if _lacks_corner(header, body):
        header = ["", *header]
    n_columns = min(len(header), max(map(_used, [header, *body])))
    marks = list(zip(*_orange_rows(head[at + 1 : at + 3]), strict=False))
    categories = {at for at, own in enumerate(marks) if own[0] in ("d", "discrete")}
    ignored = {at for at, own in enumerate(marks) if _ORANGE_IGNORED & set(own[1:])}
    return Layout(header[:n_columns], n_columns, start, categories, ignored)


def _words_among_numbers(cells: list[str], others: list[list[str]]) -> list[str]:
    """A row's cells that are no numbers, in columns where most of the other rows have one."""
    words = []
    for cell, *column in zip_longest(cells, *others, fillvalue=""):
        if cell.strip() not in GAPS and not is_value(cell):
            known = [other for other in column if other.strip() not in GAPS]
            if 2 * sum(map(is_value, known)) > len(known):
                words.append(cell)
    return words


def _first_full_row(head: list[Row]) -> int:
    """The first row that has about as many cells as most, and so is no title."""
    filled = [_n_filled(cells) for _, cells in head[: 2 * _TITLE_ROWS]]
    usual = max(multimode(filled))
    full = [at for at, count in enumerate(filled[:_TITLE_ROWS]) if 2 * count >= usual] or [0]

    def is_title(at: int) -> bool:
        line, cells = head[at]
        stands_apart = at + 1 < len(head) and head[at + 1][0] > line + 1
        return filled[at] == 1 < usual and (cells[0].startswith("#") or stands_apart)

    return next((at for at in full if filled[at] >= usual - 1 and not is_title(at)), full[0])


def _header_rows(head: list[Row], top: int, request: Request) -> tuple[int, int]:
    """The places of the row that names the columns, and of the first row of data."""
    rows = [cells for _, cells in head[: 2 * _TITLE_ROWS]]
    expected = set() if request.options.transpose else request.expected
    # cBioPortal describes the columns in rows that begin with #, above the one that names them.
    plain = next((at for at in range(top, len(rows)) if not rows[at][0].startswith("#")), top)
    if plain - top >= _DESCRIBING_ROWS and not any(map(is_value, rows[plain])):
        top = plain
    if expected and expected.isdisjoint(map(folded, rows[top])):
        top = _naming_row(rows, top, expected)
    end = top + 1
    if marks := _orange_rows(head[end : end + 2]):
        return top, end + len(marks)
    while end < len(rows) and _describes(rows[end], rows[end + 1 :], request):
        end += 1

    def merit(at: int) -> tuple[int, int]:
        """Headings of groups repeat, and units do."""
        return len(expected.intersection(map(folded, rows[at]))), len({"", *rows[at][1:]})

    return (max(range(top, end), key=merit) if end > top + 1 else top), end


def _naming_row(rows: list[list[str]], top: int, expected: set[str]) -> int:
    """The row that has the names which the user or a model expects, or else `top`."""
    full = (at for at, cells in enumerate(rows) if 2 * _n_filled(cells) >= _n_filled(rows[top]))
    naming = (at for at in full if not expected.isdisjoint(map(folded, rows[at])))
    at = next(naming, top)
    # A row of data that happens to hold the name has numbers, or others like it below.
    is_data = at > top and (any(map(is_value, rows[at])) or next(naming, None) is not None)
    return top if is_data else at


def _describes(cells: list[str], below: list[list[str]], request: Request) -> bool:
    """Whether a row holds units, types or other names: words alone, over columns of numbers."""
    if any(map(is_value, cells)):
        return False
    if request.options.transpose and (
        request.is_text(cells[0]) or folded(cells[0]) in request.expected
    ):
        return False
    data = [row for row in below if any(map(is_value, row))]
    words = _words_among_numbers(cells, data)
    others = [at for at, cell in enumerate(cells) if cell.strip() not in GAPS and cell not in words]
    # A sample that failed has the same word throughout, or an ID or a label like the others'.
    if any(_shape(row[at]) == _shape(cells[at]) for at in others for row in data if at < len(row)):
        return False
    fewest = 2 if _keeps_every_row(request) else 1  # one word may be a stray
    return len(words) >= fewest and (len(set(words)) > 1 or not others)


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell.strip())


def _orange_rows(rows: list[Row]) -> list[list[str]]:
    """Orange has a row of types and a row of roles, which may be blank."""
    if len(rows) < 2:
        return []
    (line, types), (next_line, roles) = rows
    if next_line > line + 1:
        return [types] if _ORANGE_TYPES.issuperset(types) else []
    has_roles = _ORANGE_ROLES.issuperset(roles) and ("" in roles or "class" in roles)
    return [types, roles] if has_roles and _ORANGE_TYPES.intersection(types) else []


def _is_data(cells: list[str], request: Request) -> bool:
    """Whether the first row is no header."""
    first, *rest = (cell.strip() for cell in cells[: _used(cells)])
    if request.options.transpose:
        if not first or not rest or _HEADING.fullmatch(first) or not all(map(is_value, rest)):
            return False
        # Samples may have numbers for names, but no two the same, and a sheet needs names.
        has_sheet = request.options.labels and request.options.outcome_columns
        return len(set(rest)) < len(rest) or not has_sheet
    if request.schema and all(re.fullmatch(r"x\d+", name) for name in request.column_types):
        is_data = any(map(is_value, cells))  # the model's training file had no header
    else:
        is_data = bool(first) and all(number(cell, None) is not None for cell in [first, *rest])
    return is_data and request.expected.isdisjoint(map(folded, cells))


def is_value(cell: str) -> bool:
    """Whether it holds a number or a date, and not a word or a gap."""
    cell = cell.strip()
    if cell in GAPS:
        return False
    readings = (read(cell, mark) for read in (number, beyond_limit) for mark in ("point", "comma"))
    return any(value is not None for value in readings) or looks_like_date(cell)


def _lacks_corner(header: list[str], body: list[list[str]]) -> bool:
    """R's write.table gives the column of row names no cell in the header."""
    return (
        all(len(cells) == len(header) + 1 for cells in body)
        and any(cells[-1].strip() for cells in body)
        and len({cells[0] for cells in body}) == len(body)
    )


def _n_filled(cells: list[str]) -> int:
    return sum(map(bool, map(str.strip, cells)))


def _used(cells: list[str]) -> int:
    """How many cells there are up to the last that is not blank."""
    used = len(cells)
    while used and not cells[used - 1].strip():
        used -= 1
    return used


@dataclass
class Body:
    """The rows below the header, less those that are blank, totals or notes."""

    layout: Layout
    dialect: Dialect
    request: Request
    notes: list[str]

    def blocks(self, blocks: Iterable[Rows], length: int) -> Iterator[Rows]:
        """The rows of data, each as wide as the table, up to `length` at a time."""
        held, n_held = [Rows.of([], [], [])], 0
        for rows in blocks:
            held.append(rows[rows.numbers >= self.layout.start])
            n_held += len(held[-1])
            if n_held >= length + _LAST_ROWS and rows[-_LAST_ROWS:].filled(self.dialect).any():
                rows = Rows.joined(held)
                n_safe = max(0, len(rows) - 2 * _LAST_ROWS) // length * length
                yield from self._in_parts(rows, n_safe, length)
                held, n_held = [rows[n_safe:]], n_held - n_safe
        rows = self._without_footer(Rows.joined(held))
        yield from self._in_parts(rows, len(rows), length)

    def _in_parts(self, rows: Rows, end: int, length: int) -> Iterator[Rows]:
        parts = (rows[start : start + length] for start in range(0, end, length))
        return filter(len, map(self._evened, parts))

    def _without_footer(self, rows: Rows) -> Rows:
        places = np.flatnonzero(rows.filled(self.dialect))[-_LAST_ROWS:]
        if length := self._footer_length(rows[places]):
            first = rows.numbers[places[-length]]
            self.notes.append(f"Skipped row {first} and all below it: notes, not data.")
            places = places[:-length]
            rows = rows[: places[-1] + 1]
        if _keeps_every_row(self.request):
            places = np.flatnonzero(rows.sizes > 1)
        elif len(places) and _is_total(self.dialect.split(rows.text(places[-1]))):
            self.notes.append(f"Skipped row {rows.numbers[places[-1]]}, which holds totals.")
            places = places[:-1]
        return rows[: places.max(initial=-1) + 1]

    def _footer_length(self, last: Rows) -> int:
        """Notes stand below a blank row, have fewer cells than data, and do not all fit it."""
        ends = last.numbers + [text.count("\n") for text in last.texts()]
        gaps = np.flatnonzero(last.numbers[1:] > ends[:-1] + 1)
        cells = list(map(self.dialect.split, last.texts())) if len(gaps) else []
        n_filled = list(map(_n_filled, cells))
        for first in (gaps + 1).tolist():
            data, footer = cells[:first], cells[first:]
            is_thin = max(n_filled[first:]) < max(n_filled[:first])
            if is_thin and any(self._is_note(row, data) for row in footer):
                return len(footer)
        return 0

    def _is_note(self, cells: list[str], data: list[list[str]]) -> bool:
        is_remark = len(cells) < self.layout.n_columns and not any(map(is_value, cells))
        return is_remark or bool(_words_among_numbers(cells, data))

    def _evened(self, rows: Rows) -> Rows:
        """Without blank rows, and without empty cells past the table's edge."""
        n_columns, filled = self.layout.n_columns, rows.filled(self.dialect)
        # Empty cells are a row to predict. A blank line is that only in a table of one column.
        keep = filled | (((rows.n_cells > 1) | (n_columns == 1)) & _keeps_every_row(self.request))
        if not keep.all():
            self.notes.append("Skipped blank rows.")
            rows, filled = rows[keep], filled[keep]
        if (filled & (rows.n_cells == n_columns)).all():
            return rows
        empty = self.dialect.separator * (n_columns - 1)
        texts = (self._even_text(rows, at) if filled[at] else empty for at in range(len(rows)))
        return Rows.of(texts, rows.numbers, [n_columns] * len(rows))

    def _even_text(self, rows: Rows, at: int) -> str:
        text, n_cells = rows.text(at), int(rows.n_cells[at])
        excess = n_cells - self.layout.n_columns
        within, *past = text.rsplit(self.dialect.separator, max(0, excess))
        if excess >= 0 and not "".join(past).replace('""', "").strip():
            return within
        line = int(rows.numbers[at])
        skip = advice([(line, line + text.count("\n"))], self.request.options.skip_rows)
        raise HandfulError(
            f"Row {line} has {counted(n_cells, 'cell')} where the table has "
            f"{self.layout.n_columns:,}; it begins {text[:40]!r}. Complete that row, put quotes "
            "around cells that hold the separator, give --separator or, if it is not data, "
            f"give {skip}"
        )


def _is_total(cells: list[str]) -> bool:
    first, *rest = [cell.strip() for cell in cells if cell.strip()] or [""]
    has_words = any(cell[0].isalpha() and cell != first for cell in rest)
    return first.lower().rstrip(":") in _TOTALS and not has_words
