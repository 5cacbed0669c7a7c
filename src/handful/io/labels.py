"""Labels: joining a sample sheet to the data, and turning a column's text into classes."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.io.classes import check_column
from handful.io.raw import Raw, Request, Texts, listed, texts
from handful.io.sidecars import check_count, read_lines
from handful.io.spelling import is_padded, number

_ALIGNMENT = re.compile(r"^.*[/\\]|\.(bam|sam|cram)$")  # featureCounts names samples by their files


def attach_list(raw: Raw, request: Request) -> None:
    """A file of one label a line, in the order of the rows."""
    path = request.options.labels or ""
    cells = read_lines(path, request)
    if any(re.search(r"[\t,;]", it) for it in cells[:1]) or len(cells) == raw.matrix.shape[0] + 1:
        raise HandfulError(f"{path} looks like a table. Name its column of labels with --target.")
    check_count(cells, raw.matrix.shape[0], str(path), "rows")
    raw.extras["label"], raw.label = texts(cells), "label"


def attach_sheet(raw: Raw, sheet: Raw, ids: Texts | None, where: str) -> None:
    """Add a sample sheet's columns to the extras, joined by ID."""
    columns = {name: sheet.texts(at) for at, name in enumerate(sheet.all_names)}
    if ids is None or (len(columns) == 1 and sheet.ids is None):
        _check_sheet_length(sheet, raw.matrix.shape[0], where)
        rows = np.arange(raw.matrix.shape[0])
        raw.notes.append(f"There are no IDs to join by, so {where} is taken in row order.")
    else:
        keys = [*([] if sheet.ids is None else [sheet.ids]), *columns.values()]
        rows = _joined(ids, keys, where, raw.notes)
    raw.extras |= {name: np.append(it, np.array([None]))[rows] for name, it in columns.items()}
    raw.notes += [f"{where}: {note}" for note in sheet.notes]


def _check_sheet_length(sheet: Raw, n_rows: int, where: str) -> None:
    found, width = sheet.matrix.shape
    if width == 1 and sheet.names is not None and found + 1 == n_rows:
        raise HandfulError(
            f"{where} has a line for each of the {n_rows:,} rows, and so no header for --target "
            "to name. For a plain list of labels, leave out --target."
        )
    if found != n_rows:
        raise HandfulError(
            f"{where} has {found:,} rows under its header, but the data has {n_rows:,}. Give one "
            "for each, or IDs in both to join by; or --transpose if the data lies the other way."
        )


def sheet_request(request: Request) -> Request:
    options = request.options
    plain = type(options)(target=options.target, group=options.group, encoding=options.encoding)
    return replace(
        request, options=replace(plain, keep=options.keep), schema=None, block_cells=None
    )


def _joined(ids: Texts, keys: list[Texts], where: str, notes: list[str]) -> NDArray[np.intp]:
    """Each row's place in the sheet, or -1. The sheet's key is the column with most of the IDs."""
    spellings = [list(ids), [it and _ALIGNMENT.sub("", it) for it in ids]]
    pairs = ((mine, key) for mine in spellings for key in keys)
    mine, key = max(pairs, key=lambda pair: len(set(pair[0]) & set(pair[1]) - {None}))
    places = {name: at for at, name in enumerate(key) if name is not None}
    if not (shared := places.keys() & set(mine)):
        raise HandfulError(
            f"No column of {where} has the data's IDs, which are {listed(list(ids), 3)}. "
            "Add them to it, name the data's ID column with --id, or give --transpose if the "
            "samples are the data's columns."
        )
    if repeated := [name for name, count in Counter(key).items() if count > 1 and name in shared]:
        raise HandfulError(f"{where} has several rows for {listed(repeated)}. Keep one for each.")
    if absent := [name for name in mine if name not in places]:
        notes.append(f"In the data but not in {where}: {listed(absent, 10)}.")
    if unused := [name for name in places if name not in shared]:
        notes.append(f"In {where} but not in the data: {listed(unused, 10)}.")
    return np.array([places.get(name, -1) for name in mine], dtype=np.intp)


def read_labels(
    cells: Texts, name: str, decimal: str | None, classes: NDArray[Any] | None
) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The labels, and the rows that have one. They take the type of a model's `classes`."""
    spelled = list(dict.fromkeys(it for it in cells if it is not None))
    values: dict[Any, Any] = {it: it for it in spelled}
    kind = None if classes is None else classes.dtype.kind
    numbers = {it: number(it, decimal) for it in spelled}
    if kind == "b" and all(it.lower() in ("true", "false") for it in spelled):
        values = {it: it.lower() == "true" for it in spelled}
    elif kind in (None, "i", "u", "f") and None not in numbers.values() and not is_padded(spelled):
        known = {it: value for it, value in numbers.items() if value is not None and value == value}
        if all(value.is_integer() and abs(value) < 2**53 for value in known.values()):
            values = {it: int(value) for it, value in known.items()}
        elif len(set(known.values())) == len(known):  # 1.1 and 1.10 may be different classes
            values = known
    rows = np.flatnonzero([it in values for it in cells])
    if not len(rows):
        raise HandfulError(f"No row has a label in {name!r}. Give --target a column of classes.")
    labels = np.array([values[it] for it in cells[rows]])
    if classes is None:
        check_column(np.unique(labels), len(labels), repr(name))
    return labels, rows
