"""Which of the rows below a table's header are data."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from handful.errors import HandfulError
from handful.io import skipping
from handful.io.layout import Layout, is_value, keeps_every_row, words_among_numbers
from handful.io.raw import Request
from handful.io.rows import Dialect, Rows

_LAST_ROWS = 20  # are held back, until it is known whether they end the file
_TOTALS = {"total", "totals", "grand total", "sum"}


@dataclass
class Body:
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
        if keeps_every_row(self.request):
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
        n_filled = [sum(1 for cell in row if cell.strip()) for row in cells]
        for first in (gaps + 1).tolist():
            data, footer = cells[:first], cells[first:]
            is_thin = max(n_filled[first:]) < max(n_filled[:first])
            if is_thin and any(self._is_note(row, data) for row in footer):
                return len(footer)
        return 0

    def _is_note(self, cells: list[str], data: list[list[str]]) -> bool:
        is_remark = len(cells) < self.layout.width and not any(map(is_value, cells))
        return is_remark or bool(words_among_numbers(cells, data))

    def _evened(self, rows: Rows) -> Rows:
        """Without blank rows, and without empty cells past the table's edge."""
        width, filled = self.layout.width, rows.filled(self.dialect)
        # Empty cells are a row to predict. A blank line is that only in a table of one column.
        keep = filled | (((rows.widths > 1) | (width == 1)) & keeps_every_row(self.request))
        if not keep.all():
            self.notes.append("Skipped blank rows.")
            rows, filled = rows[keep], filled[keep]
        if (filled & (rows.widths == width)).all():
            return rows
        empty = self.dialect.separator * (width - 1)
        texts = (self._even_text(rows, at) if it else empty for at, it in enumerate(filled))
        return Rows.of(texts, rows.numbers, [width] * len(rows))

    def _even_text(self, rows: Rows, at: int) -> str:
        excess = rows.widths[at] - self.layout.width
        text, *past = rows.text(at).rsplit(self.dialect.separator, max(0, excess))
        if excess < 0 or "".join(past).replace('""', "").strip():
            raise self._uneven(rows, at)
        return text

    def _uneven(self, rows: Rows, at: int) -> HandfulError:
        line, text, width = int(rows.numbers[at]), rows.text(at), int(rows.widths[at])
        skip = skipping.advice([(line, line + text.count("\n"))], self.request.options.skip_rows)
        return HandfulError(
            f"Row {line} has {width:,} cell{'s' * (width != 1)} where the table has "
            f"{self.layout.width:,}; it begins {text[:40]!r}. Complete that row, put quotes around "
            f"cells that hold the separator, give --separator or, if it is not data, give {skip}"
        )


def _is_total(cells: list[str]) -> bool:
    first, *rest = [cell.strip() for cell in cells if cell.strip()] or [""]
    has_words = any(cell[0].isalpha() and cell != first for cell in rest)
    return first.lower().rstrip(":") in _TOTALS and not has_words
