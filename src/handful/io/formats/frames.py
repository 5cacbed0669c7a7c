"""Data frames: in memory, or from Parquet, SPSS, Stata, SAS and R, with their value labels."""

import re
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from handful.errors import HandfulError
from handful.io.formats import genes
from handful.io.naming import name_columns
from handful.io.raw import Raw, Request, Texts, coded, distinct, folded, texts
from handful.io.source import Source, check_shape, extra
from handful.schema.cells import as_levels
from handful.schema.spellings import MISSING
from handful.schema.table import Table

ValueLabels = dict[str, dict[Any, str]]  # by column, the label of each code


def from_frame(frame: Any, request: Request, start: int = 0) -> Raw:
    """A pandas frame, from row `start` of its file. An index that is no mere count gives IDs."""
    frame = _unpacked(frame, request)
    raw = Raw(np.empty(frame.shape), distinct(frame.columns))
    raw.lines = start + 1 + np.arange(len(frame))
    if not request.options.transpose:
        name_columns(raw, [frame.columns], request)
    types = frame.dtypes.tolist()
    plain = np.array([dtype.kind in "biuf" for dtype in types], dtype=bool)
    plain &= [not request.is_text(name) for name in raw.all_names]
    raw.matrix[:, plain] = frame.iloc[:, plain].to_numpy(dtype=float, na_value=np.nan)
    others = np.flatnonzero(~plain).tolist()
    for at, cells in zip(others, Table(frame).columns(others), strict=True):
        raw.matrix[:, at], raw.lookups[at] = factorized(cells)
        if str(types[at]) == "category":
            raw.declared.add(raw.name(at))
    if not _only_counts(frame.index):
        raw.ids = texts(map(str, frame.index))
        for level, name in enumerate(frame.index.names):
            if name is not None and str(name) not in raw.all_names:
                values = frame.index.get_level_values(level).to_numpy(object, na_value=None)
                raw.extras[str(name)] = texts(as_levels(values))
                if frame.index.nlevels == 1:
                    raw.ids = raw.extras[str(name)]
    return genes.oriented(raw, request)


def factorized(cells: Any) -> tuple[Any, Texts]:
    """`coded`, for a column of any type."""
    places, levels = pd.factorize(cells)
    if levels.dtype.kind == "M":
        levels = levels.astype("datetime64[s]")
    codes, lookup = coded(as_levels(levels))
    return np.append(codes, np.nan)[places], lookup


def _only_counts(index: Any) -> bool:
    """Since pandas 3, IDs such as 101 to 104 make a RangeIndex too."""
    is_range = isinstance(index, pd.RangeIndex)
    return is_range and index.name is None and (index.start, index.step) == (0, 1)


def _unpacked(frame: Any, request: Request) -> Any:
    """With a column of lists, such as an embedding `v`, as the columns `v_0`, `v_1` and so on."""
    parts, start = [], 0
    for at in [at for at, dtype in enumerate(frame.dtypes) if dtype.kind == "O"]:
        cells = frame.iloc[:, at]
        if pd.api.types.is_list_like(next(iter(cells.dropna()), None)):
            parts += [frame.iloc[:, start:at], _spread(cells, request)]
            start = at + 1
    return pd.concat([*parts, frame.iloc[:, start:]], axis=1) if parts else frame


def _spread(cells: Any, request: Request) -> Any:
    name = str(cells.name)
    is_unread = request.model and not any(read.startswith(name) for read in request.column_types)
    if is_unread or folded(name) in map(folded, request.options.drop):
        return pd.DataFrame({name: np.nan}, cells.index)
    lengths = {len(cell) if np.ndim(cell) == 1 else 0 for cell in cells.dropna()}
    if len(lengths) > 1 or not (length := lengths.pop()):
        raise HandfulError(
            f"Column {name!r} holds records, or lists of different lengths. Give each value a "
            "column of its own, or leave it out with --drop."
        )
    check_shape(len(cells), length)
    rows = [list(cell) if np.ndim(cell) else [None] * length for cell in cells]
    return pd.DataFrame(rows, cells.index).add_prefix(f"{name}_")


def read_parquet(source: Source, request: Request) -> Iterator[Raw]:
    if source.path.is_dir():
        yield from_frame(_parquet_folder(source, request), request)
        return
    with extra("pyarrow.parquet", "pyarrow").ParquetFile(source.path) as file:
        n_rows, n_columns = file.metadata.num_rows, file.metadata.num_columns
        if not request.block_cells or not n_rows or request.options.transpose:
            check_shape(n_rows, n_columns)
            yield from_frame(file.read().to_pandas(), request)
            return
        check_shape(1, n_columns)
        index, start = _range_index(file.schema_arrow, n_rows), 0
        for part in file.iter_batches(max(1, request.block_cells // max(1, n_columns))):
            frame = part.to_pandas()
            if index is not None:
                frame.index = index[start : start + len(frame)]
            yield from_frame(frame, request, start)
            start += len(frame)


def _range_index(schema: Any, n_rows: int) -> Any:
    """IDs such as 101 to 104 are stored as a range, which pyarrow applies only to a whole file."""
    for span in (schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(span, dict):
            index = pd.RangeIndex(span["start"], span["stop"], span["step"], name=span["name"])
            if len(index) == n_rows and not _only_counts(index):
                return index
    return None


def _parquet_folder(source: Source, request: Request) -> Any:
    """As Spark and `partition_cols` write: folders such as `site=a` give a column."""
    dataset = extra("pyarrow.dataset", "pyarrow").dataset(source.path, partitioning="hive")
    if request.names_only:
        return dataset.schema.empty_table().to_pandas()
    check_shape(dataset.count_rows(), len(dataset.schema))
    frames = []
    for part in sorted(dataset.get_fragments(), key=_in_number_order):
        metadata = part.physical_schema.metadata  # each part may have a range of IDs of its own
        frames.append(part.to_table(dataset.schema).replace_schema_metadata(metadata).to_pandas())
    if not frames:
        raise HandfulError(f"{source.name} holds no Parquet files. Give a folder that does.")
    return pd.concat(frames, ignore_index=all(_only_counts(frame.index) for frame in frames))


def _in_number_order(part: Any) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), part.path)


def read_spss(source: Source, request: Request) -> Iterator[Raw]:
    frame, about = extra("pyreadstat", "pyreadstat").read_sav(source.path)
    yield _with_labels(frame, about.variable_value_labels, request)


def read_stata(source: Source, request: Request) -> Iterator[Raw]:
    frame, about = extra("pyreadstat", "pyreadstat").read_dta(source.path)
    yield _with_labels(frame, about.variable_value_labels, request)


def read_sas(source: Source, request: Request) -> Iterator[Raw]:
    pyreadstat, path = extra("pyreadstat", "pyreadstat"), source.path
    read = pyreadstat.read_xport if path.suffix.lower() == ".xpt" else pyreadstat.read_sas7bdat
    frame, about = read(path)
    # SAS keeps its labels in a catalog, which it calls formats unless told otherwise.
    for catalog in (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")):
        if catalog.exists():
            _, formats = pyreadstat.read_sas7bcat(catalog)
            _, about = pyreadstat.set_catalog_to_sas(frame, about, formats)
            break
    yield _with_labels(frame, about.variable_value_labels, request)


def _with_labels(frame: Any, value_labels: ValueLabels, request: Request) -> Raw:
    check_shape(*frame.shape)
    types = {folded(name): column_type for name, column_type in request.column_types.items()}
    for name, labels in value_labels.items():
        frame[name] = _labelled(frame[name], labels, types.get(folded(name)))
    return from_frame(frame, request)


def _labelled(cells: Any, labels: dict[Any, str], column_type: str | None) -> Any:
    """Categories, if every value has a label. An age with only 999 labelled is still a number."""
    unknown = [code for code, label in labels.items() if label.lower() in MISSING]
    known = cells.mask(cells.isin(unknown))
    if column_type == "category" or (column_type is None and known.dropna().isin(labels).all()):
        return cells.map(lambda code: labels.get(code, code)).astype("category")
    return known


def _from_haven(codes: Any, attributes: Any) -> Any:
    """A column that R's package haven has brought from another program: its codes and labels."""
    named = attributes.get("labels")
    if not hasattr(named, "to_series"):  # rdata drops the names of codes that are text
        return codes
    return codes, {code: label for label, code in named.to_series().items()}


def read_rds(source: Source, request: Request) -> Iterator[Raw]:
    rdata, labels = extra("rdata", "rdata"), {}
    usual = rdata.conversion.DEFAULT_CLASS_MAP

    def data_frame(columns: dict[str, Any], attributes: Any) -> Any:
        for name, column in columns.items():
            if isinstance(column, tuple):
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
    yield _with_labels(frame.rename_axis(index=None), labels, request)
