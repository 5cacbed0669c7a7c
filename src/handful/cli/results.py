"""The output folder, and reading a model back from it."""

import csv
import os
from collections.abc import Mapping
from io import StringIO
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from handful.cli.terminal import as_text, tell
from handful.errors import HandfulError

MODEL = "model.json"
REPORT = "report.html"
TABLES = "tables"
UNFINISHED = "unfinished"


def check_folder(folder: Path, overwrite: bool) -> None:
    """Refuse, before any work and leaving no trace, a folder that cannot take the result."""
    try:
        for path in (folder / MODEL, folder / REPORT):
            if path.is_dir():
                raise HandfulError(f"{path} is a folder. Give another --out.")
        if _is_taken(folder / MODEL) and not overwrite:
            if (folder / UNFINISHED).is_dir():
                raise HandfulError(
                    f"{folder} holds an unfinished run. Add --resume to finish it, or "
                    "--overwrite to discard it and start again."
                )
            raise HandfulError(
                f"{folder} holds an earlier result. Give another --out, or add --overwrite."
            )
        whole = folder.absolute()
        TemporaryFile(dir=next(it for it in (whole, *whole.parents) if os.path.lexists(it))).close()
    except OSError as error:
        raise _unwritable(folder, error) from None


def save_model(model: Any, folder: Path, overwrite: bool) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise _unwritable(folder, error) from None
    path = folder / MODEL
    if _is_taken(path) and not overwrite:
        path = next(it for n in count(2) if not _is_taken(it := folder / f"model-{n}.json"))
        tell(f"Another run wrote {folder / MODEL} meanwhile, so this one is {path.name}.")
    report_of(path).unlink(missing_ok=True)  # it and the tables were about another model
    for part in ("validation", "stability", "comparison"):
        for stale in _tables_of(path).glob(f"{part}.*.csv"):
            stale.unlink()
    model.save(path)
    return path


def save_tables(tables: Mapping[str, Any], model: Path) -> Path:
    """Write data frames as CSV files beside a model, and return their folder."""
    from handful.model.atomic import write_atomically

    folder = _tables_of(model)
    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise _unwritable(folder, error) from None
    for name, table in tables.items():
        index = [table.index.to_series()] if table.index.name else []
        columns = [*index, *(cells for _, cells in table.items())]
        writer = csv.writer(text := StringIO(), lineterminator="\n")
        writer.writerow(as_text(it.name for it in columns))
        writer.writerows(zip(*map(_cells, columns), strict=True))
        write_atomically(folder / f"{name}.csv", text.getvalue().encode())
    return folder


def _cells(column: Any) -> list[Any]:
    cells = column.astype(object).where(column.notna(), None).tolist()
    return cells if column.dtype.kind in "biuf" else as_text(cells)


def report_of(model: Path) -> Path:
    return model.with_name(model.stem.replace(Path(MODEL).stem, Path(REPORT).stem) + ".html")


def _is_taken(model: Path) -> bool:
    return model.exists() or report_of(model).exists()


def _tables_of(model: Path) -> Path:
    return model.with_name(model.stem.replace("model", TABLES))


def load_model(path: Path, columns: int | None) -> Any:
    """The chosen model of a file or a folder, or the best that reads this many columns."""
    from handful import load

    model = load(path / MODEL if os.path.isdir(path) else path)
    return model if columns is None else model.front.at_most(columns)


def _unwritable(folder: Path, error: OSError) -> HandfulError:
    return HandfulError(
        f"Cannot write to {folder}: {error.strerror}. Give --out a folder that you can write."
    )
