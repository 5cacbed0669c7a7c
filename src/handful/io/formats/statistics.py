"""The files of SPSS, Stata, SAS and R, with their value labels."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from handful.errors import HandfulError
from handful.io.formats.choice import format_of
from handful.io.formats.frames import from_frame
from handful.io.raw import Raw, Request, folded
from handful.io.source import Source, check_shape, extra
from handful.schema.spellings import MISSING

ValueLabels = dict[str, dict[Any, str]]  # by column, the label of each code

_READERS = {"spss": "read_sav", "stata": "read_dta", "sas": "read_sas7bdat"}


def read(source: Source, request: Request) -> Iterator[Raw]:
    kind = request.options.format or format_of(source)
    frame, labels = _read_rds(source) if kind == "rds" else _read_stat(source.path, kind)
    check_shape(*frame.shape)
    kinds = {folded(name): kind for name, kind in request.column_types.items()}
    for name, by_code in labels.items():
        frame[name] = _labelled(frame[name], by_code, kinds.get(folded(name)))
    yield from_frame(frame, request)


def _labelled(cells: Any, labels: dict[Any, str], kind: str | None) -> Any:
    """Categories, if every value has a label. An age with only 999 labelled is still a number."""
    unknown = [code for code, label in labels.items() if label.lower() in MISSING]
    known = cells.mask(cells.isin(unknown))
    if kind == "category" or (kind is None and known.dropna().isin(labels).all()):
        return cells.map(lambda code: labels.get(code, code)).astype("category")
    return known


def _read_stat(path: Path, kind: str) -> tuple[Any, ValueLabels]:
    pyreadstat = extra("pyreadstat", "pyreadstat")
    reader = "read_xport" if path.suffix.lower() == ".xpt" else _READERS[kind]
    frame, about = getattr(pyreadstat, reader)(path)
    # SAS keeps its labels in a catalog, which it calls formats unless told otherwise.
    for catalog in (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")):
        if kind == "sas" and catalog.exists():
            _, formats = pyreadstat.read_sas7bcat(catalog)
            _, about = pyreadstat.set_catalog_to_sas(frame, about, formats)
            break
    return frame, about.variable_value_labels


class _Labelled(NamedTuple):
    """A column that R's package haven has brought from one of the other programs."""

    codes: Any
    labels: dict[Any, str]


def _from_haven(codes: Any, attributes: Any) -> Any:
    named = attributes.get("labels")
    if not hasattr(named, "to_series"):  # rdata drops the names of codes that are text
        return codes
    return _Labelled(codes, {code: label for label, code in named.to_series().items()})


def _read_rds(source: Source) -> tuple[Any, ValueLabels]:
    rdata, labels = extra("rdata", "rdata"), {}
    usual = rdata.conversion.DEFAULT_CLASS_MAP

    def data_frame(columns: dict[str, Any], attributes: Any) -> Any:
        for name, column in columns.items():
            if isinstance(column, _Labelled):
                columns[name], labels[name] = column
        return usual["data.frame"](columns, attributes)

    constructors = usual | {
        "data.frame": data_frame,
        "haven_labelled": _from_haven,
        "Date": lambda days, _: pd.to_datetime(np.ma.filled(days * 1.0, np.nan), unit="D"),
        "POSIXct": lambda seconds, _: pd.to_datetime(np.ma.filled(seconds * 1.0, np.nan), unit="s"),
    }
    for _ in source.chunks():  # which refuses a file that unpacks past the limit
        pass
    with warnings.catch_warnings(action="ignore"):  # that it reads a tibble as a data frame
        table = rdata.read_rds(source.path, constructor_dict=constructors)
    if getattr(table, "ndim", 0) != 2:
        raise HandfulError(f"{source.name} holds no data frame or matrix. Save one with saveRDS.")
    frame = table.to_pandas() if hasattr(table, "to_pandas") else pd.DataFrame(table)
    if frame.index.dtype.kind == "i":  # R's own row numbers
        frame = frame.reset_index(drop=True)
    return frame.rename_axis(index=None), labels
