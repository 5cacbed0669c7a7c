"""The quick way through a regular text file: a library parses a whole block of numbers at once."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from handful.io.layout import Layout, is_total


class Block(NamedTuple):
    lines: list[int]  # each row's number in the file
    numbers: NDArray[np.float64]  # (rows, number columns)
    texts: Any  # for each text column, its cells


class Irregular(Exception):
    """The file has something that only the careful way can read, or can name in an error."""


class Bulk(NamedTuple):
    lines: Callable[[], Iterable[str]]
    separator: str

    def blocks(
        self,
        layout: Layout,
        numeric: list[int],
        textual: list[int],
        decimal: str | None,
        cells: int,
    ) -> Iterator[Block]:
        blank = f" \t\n{self.separator}"
        mark = re.escape(self.separator)
        whole_cell = re.compile(f'"(?<![^{mark}]")[^"{mark}]*"(?![^{mark}\n])')  # quoted simply
        numbered = islice(enumerate(self.lines(), start=1), layout.start - 1, None)
        rows = (row for row in numbered if row[1].lstrip(blank))
        while block := list(islice(rows, max(1, cells // layout.width))):
            lines = [line for _, line in block]
            if any(line.count(self.separator) != layout.width - 1 for line in lines):
                raise Irregular
            if any('"' in line and '"' in whole_cell.sub("", line) for line in lines):
                raise Irregular
            if is_total([cell.strip('"\n') for cell in lines[-1].split(self.separator, 20)]):
                raise Irregular
            try:
                numbers = self._numbers(lines, numeric, layout.width, decimal)
                texts = self._texts(lines, textual, layout.width)
            except ValueError:
                raise Irregular from None
            yield Block([number for number, _ in block], numbers, texts)

    def _numbers(
        self, lines: list[str], columns: list[int], width: int, decimal: str | None
    ) -> Any:
        if decimal == "comma":
            if self.separator == "," or any("." in line for line in lines):
                raise Irregular
            lines = [line.replace(",", ".") for line in lines]
        if columns[-1] - columns[0] + 1 == len(columns):
            with suppress(msgspec.DecodeError, ValueError):  # JSON has no `.5`, `+1` or `007`
                return self._as_json(lines, columns[0], width - 1 - columns[-1], len(columns))
        return self._load([self._without_gaps(it, "nan") for it in lines], columns, float)

    def _as_json(self, lines: list[str], before: int, after: int, count: int) -> Any:
        """Adjacent columns. msgspec's numbers are as exact as NumPy's, at four times the speed."""
        mark = self.separator
        parts = [line.rstrip("\n").split(mark, before)[-1].rsplit(mark, after)[0] for line in lines]
        text = self._without_gaps(mark.join(parts), "null").replace(mark, ",")
        numbers = msgspec.json.decode(f"[{text}]", type=list[float | None])
        return np.fromiter(numbers, float, len(numbers)).reshape(len(lines), count)

    def _texts(self, lines: list[str], columns: list[int], width: int) -> Any:
        if not any('"' in line for line in lines) and set(columns) <= {0, width - 1}:
            edges = {  # the usual places of IDs and labels need no second pass
                0: lambda line: line[: line.find(self.separator)],
                width - 1: lambda line: line[line.rfind(self.separator) + 1 :],
            }
            return [list(map(edges[at], lines)) for at in columns]
        return self._load(lines, columns, object).T.tolist() if columns else []

    def _without_gaps(self, line: str, word: str) -> str:
        mark = self.separator
        line = mark + line.rstrip("\n") + mark
        for gap in ("NA", "?", ""):
            cell = mark + gap + mark
            # Looking for one character is far quicker than looking for three.
            if gap[:1] in line and (filled := line.replace(cell, f"{mark}{word}{mark}")) != line:
                line = filled.replace(cell, f"{mark}{word}{mark}")  # neighbouring gaps overlap
        return line[1:-1]

    def _load(self, lines: list[str], columns: list[int], dtype: type) -> Any:
        layout: Any = {"delimiter": self.separator, "quotechar": '"', "comments": None}
        return np.loadtxt(lines, dtype, usecols=columns, ndmin=2, **layout)
