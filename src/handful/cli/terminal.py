"""Writing text that neither a terminal nor a spreadsheet will act on."""

import csv
import os
import re
import sys
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any, TextIO

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# What a spreadsheet would run. A signed number, or signs alone, it would not.
_FORMULA = re.compile(r"\s*(?:[=@]|[-+](?![-+]*$|[0-9.]+(?:[eE][-+]?[0-9]+)?$))")


def say(text: object = "") -> None:
    """Part of the result."""
    _write(text, sys.stdout)


def tell(text: object) -> None:
    """A remark or an error, kept out of a redirected result."""
    _write(text, sys.stderr)


def _write(text: object, stream: TextIO) -> None:
    try:
        print(harmless(str(text)), file=stream, flush=True)
    except BrokenPipeError:  # the reader, such as `head`, has left; the files are still wanted
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def harmless(text: str) -> str:
    """With terminal controls written as escapes. Tabs and line breaks stay."""
    return _CONTROLS.sub(lambda match: f"\\u{{{ord(match[0]):x}}}", text)


def as_text(cells: Iterable[Any]) -> list[str]:
    """Cells that neither a spreadsheet nor a terminal will act on."""
    texts = ("" if cell is None else harmless(str(cell)) for cell in cells)
    return ["'" + text if _FORMULA.match(text) else text for text in texts]


def as_fields(cells: Iterable[Any]) -> list[str]:
    """The same, each quoted as a line of CSV needs."""
    line_of = csv.writer(SimpleNamespace(write=str), lineterminator="\n").writerow
    texts = ["" if cell is None else str(cell) for cell in cells]
    fields = {text: line_of([*as_text([text]), ""])[:-2] for text in set(texts)}
    return [fields[text] for text in texts]


def number_fields(numbers: Any) -> list[str]:
    """An array's, in the fewest digits that are exact. A NaN is empty."""
    import numpy as np  # which `handful --help` does without
    from msgspec import json  # ten times as quick as repr

    fields = json.encode(numbers.tolist()).decode()[1:-1].split(",") if len(numbers) else []
    for at in np.flatnonzero(~np.isfinite(numbers)):
        fields[at] = "" if np.isnan(numbers[at]) else str(numbers[at])
    return fields


def csv_lines(columns: Iterable[list[str]]) -> str:
    lines = map(",".join, zip(*columns, strict=True))
    return "".join([(line or '""') + "\n" for line in lines])  # a blank line would be no row
