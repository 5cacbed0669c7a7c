"""Writing to the terminal and to the files of a result, and reading a model back."""

import csv
import os
import re
import sys
from collections.abc import Iterable, Mapping
from io import StringIO
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, TextIO

from handful.errors import HandfulError

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# What a spreadsheet would run. A signed number, or signs alone, it would not.
_FORMULA = re.compile(r"\s*(?:[=@]|[-+](?![-+]*$|[0-9.]+(?:[eE][-+]?[0-9]+)?$))")

MODEL = "model.json"
REPORT = "report.html"
METHODS = "methods-paragraph.txt"
TABLES = "tables"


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


def check_writable(folder: Path) -> None:
    """Refuse, before any work and leaving no trace, a folder that cannot take the result."""
    try:
        for path in (folder / MODEL, folder / REPORT, folder / METHODS):
            if path.is_dir():
                raise HandfulError(f"{path} is a folder. Give another --out.")
        whole = folder.absolute()
        TemporaryFile(dir=next(it for it in (whole, *whole.parents) if os.path.lexists(it))).close()
    except OSError as error:
        raise unwritable(folder, error) from None


def save_tables(tables: Mapping[str, Any], folder: Path) -> None:
    """Write data frames as CSV files."""
    from handful.files import write_atomically

    folder.mkdir(exist_ok=True)
    for name, table in tables.items():
        index = [table.index.to_series()] if table.index.name else []
        columns = [*index, *(cells for _, cells in table.items())]
        writer = csv.writer(text := StringIO(), lineterminator="\n")
        writer.writerow(as_text(it.name for it in columns))
        writer.writerows(zip(*map(_cells, columns), strict=True))
        write_atomically(folder / f"{name}.csv", text.getvalue().encode())


def _cells(column: Any) -> list[Any]:
    cells = column.astype(object).where(column.notna(), None).tolist()
    return cells if column.dtype.kind in "biuf" else as_text(cells)


def load_model(path: Path, columns: int | None) -> Any:
    """The chosen model of a file or a folder, or the best that reads this many columns."""
    from handful import load

    model = load(path / MODEL if os.path.isdir(path) else path)
    return model if columns is None else model.front.at_most(columns)


def unwritable(folder: Path, error: OSError) -> HandfulError:
    return HandfulError(
        f"Cannot write to {folder}: {error.strerror}. Give --out a folder that you can write."
    )
