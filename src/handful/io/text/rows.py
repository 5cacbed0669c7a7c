"""Lines of text as the rows of a table, and the rows that --skip-rows leaves out."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.io.source import check_shape

_IS_ALPHANUMERIC = np.array([bytes([octet]).isalnum() for octet in range(256)])


class Dialect(NamedTuple):
    separator: str = ","
    quoting: Any = csv.QUOTE_MINIMAL

    @property
    def settings(self) -> dict[str, Any]:
        """For the csv module, which finds where rows end and splits the first and last few."""
        return {"delimiter": self.separator, "quoting": self.quoting, "skipinitialspace": True}

    def split(self, text: str) -> list[str]:
        return next(csv.reader([text], **self.settings)) or [""]


@dataclass
class Rows:
    """They share one buffer: a string for each would take longer to make than to parse."""

    data: bytes  # UTF-8, with a newline after each row
    sizes: NDArray[np.intp]  # in bytes
    numbers: NDArray[np.intp]  # of the line on which each begins
    n_cells: NDArray[np.intp]  # in cells

    def __post_init__(self) -> None:
        check_shape(1, int(self.n_cells.max(initial=0)))
        self.bounds = np.append(0, np.cumsum(self.sizes))

    @classmethod
    def of(cls, texts: Iterable[str], numbers: Any, n_cells: Any) -> "Rows":
        parts = [f"{text}\n".encode() for text in texts]
        sizes = np.array(list(map(len, parts)), np.intp)
        return cls(b"".join(parts), sizes, np.array(numbers, np.intp), np.array(n_cells, np.intp))

    @classmethod
    def of_lines(cls, text: str, first: int, separator: str) -> "Rows":
        """As if no cell were in quotes."""
        data = text.encode()
        octets = np.frombuffer(data, np.uint8)
        bounds = np.append(0, np.flatnonzero(octets == ord("\n")) + 1)
        n_cells = 1 + np.diff(np.flatnonzero(octets == ord(separator)).searchsorted(bounds))
        return cls(data, np.diff(bounds), first + np.arange(len(n_cells)), n_cells)

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        return cls(
            b"".join(part.data for part in parts),
            np.concatenate([part.sizes for part in parts]),
            np.concatenate([part.numbers for part in parts]),
            np.concatenate([part.n_cells for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, which: Any) -> "Rows":
        places = np.arange(len(self))[which]
        if len(places) == len(self):
            return self
        runs = filter(len, np.split(places, np.flatnonzero(np.diff(places) > 1) + 1))
        data = b"".join(self.data[self.bounds[run[0]] : self.bounds[run[-1] + 1]] for run in runs)
        return Rows(data, self.sizes[places], self.numbers[places], self.n_cells[places])

    def text(self, at: int) -> str:
        return self.data[self.bounds[at] : self.bounds[at + 1] - 1].decode()

    def texts(self) -> Iterator[str]:
        return map(self.text, range(len(self)))

    def filled(self, dialect: Dialect) -> NDArray[np.bool_]:
        """Which have something in a cell. Most show it by a letter or digit at their start."""
        octets, starts = np.frombuffer(self.data, np.uint8), self.bounds[:-1]
        filled = _IS_ALPHANUMERIC[octets[starts]]
        filled |= _IS_ALPHANUMERIC[octets[starts + (self.sizes > 1)]]
        for at in np.flatnonzero(~filled).tolist():
            filled[at] = bool(self.text(at).lstrip(f'{dialect.separator}" \t\u00a0'))
        return filled


def rows_of(blocks: Iterable[Rows], dialect: Dialect) -> Iterator[Rows]:
    """Lines as rows, with their true numbers of cells. pandas would fill a short row with gaps."""
    rest = None
    for lines in blocks:
        lines = Rows.joined([rest, lines]) if rest else lines
        rows, rest = (lines, None) if _is_plain(lines.data, dialect) else _regrouped(lines, dialect)
        yield rows
    if rest:
        raise _bad_quote(rest.numbers[0])


def _is_plain(data: bytes, dialect: Dialect) -> bool:
    """Whether every line end ends a row, every separator a cell, and quotes hold whole cells."""
    if dialect.separator == " " and b"  " in data:
        return False
    if dialect.quoting == csv.QUOTE_NONE or b'"' not in data:
        return True
    octets = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(octets == ord('"'))
    ends_cell = (octets == ord(dialect.separator)) | (octets == ord("\n"))
    cells = np.flatnonzero(ends_cell).searchsorted(quotes)
    is_outermost = ends_cell[quotes[::2] - 1].all() and ends_cell[quotes[1::2] + 1].all()
    return is_outermost and np.array_equal(cells[::2], cells[1::2])


def _regrouped(lines: Rows, dialect: Dialect) -> tuple[Rows, Rows]:
    """The whole rows, and the lines of one that goes on in the next block."""
    # The csv module takes a space after a closing quote for a fault.
    padded_quote = re.compile(f'" +(?={re.escape(dialect.separator)}|$)')
    texts = (padded_quote.sub('"', text) for text in lines.texts())
    reader = csv.reader(texts, strict=True, **dialect.settings)
    firsts, n_cells = [0], []
    try:
        for cells in reader:
            firsts.append(reader.line_num)
            n_cells.append(len(cells) or 1)
    except csv.Error as error:
        if "end of data" not in str(error):
            raise _bad_quote(lines.numbers[firsts[-1]]) from None
    bounds, numbers = lines.bounds[firsts], lines.numbers[firsts[:-1]]
    rows = Rows(lines.data[: bounds[-1]], np.diff(bounds), numbers, np.array(n_cells, np.intp))
    return rows, lines[firsts[-1] :]


def _bad_quote(number: int) -> HandfulError:
    return HandfulError(
        f"Row {number} has a quote that does not close at the end of its cell. "
        'Put the cell in quotes, and write each quote inside it as "".'
    )


def kept(numbers: NDArray[Any], skip_rows: str | None) -> NDArray[np.bool_]:
    """Which of these rows of the file are to be read."""
    keep = np.ones(len(numbers), dtype=bool)
    for first, last in _spans(skip_rows):
        keep &= (numbers < first) | (numbers > last)
    return keep


def advice(spans: Iterable[tuple[int, int]], skip_rows: str | None) -> str:
    """The option that leaves out these rows, each first to last, and those left out already."""
    merged: list[list[int]] = []
    for first, last in sorted([*spans, *_spans(skip_rows)]):
        if merged and first <= merged[-1][1] + 1:
            merged[-1][1] = max(merged[-1][1], last)
        else:
            merged.append([first, last])
    parts = (f"{first}-{last}" if last > first else str(first) for first, last in merged)
    return f"--skip-rows {','.join(parts)}"


def _spans(skip_rows: str | None) -> list[tuple[int, int]]:
    spans = []
    for part in [] if skip_rows is None else str(skip_rows).split(","):
        match = re.fullmatch(r" *([0-9]{1,15})(?: *- *([0-9]{1,15}))? *", part)
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
        if not 0 < first <= last:
            raise HandfulError(
                f"--skip-rows is {skip_rows!r}. Give rows of the file, counted from 1, "
                "such as 3 or 2-4,9."
            )
        spans.append((first, last))
    return spans
