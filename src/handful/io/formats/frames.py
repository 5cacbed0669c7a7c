"""Parquet files, and data frames that are in memory already."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from handful.errors import HandfulError
from handful.io.naming import name_columns
from handful.io.raw import Raw, Request, Texts, coded, distinct, folded, texts
from handful.io.samples import genes
from handful.io.source import Source, check_shape, extra
from handful.schema.cells import as_levels
from handful.schema.table import Table


def read(source: Source, request: Request) -> Iterator[Raw]:
    start = 0
    for frame in _folder(source, request) if source.path.is_dir() else _blocks(source, request):
        yield from_frame(frame, request, start)
        start += len(frame)


def _blocks(source: Source, request: Request) -> Iterator[Any]:
    with extra("pyarrow.parquet", "pyarrow").ParquetFile(source.path) as file:
        n_rows, width = file.metadata.num_rows, file.metadata.num_columns
        streamed = request.block_cells and n_rows and not request.options.transpose
        check_shape(1 if streamed else n_rows, width)
        if not streamed:
            yield file.read().to_pandas()
            return
        index, start = _range_index(file.schema_arrow, n_rows), 0
        for part in file.iter_batches(max(1, (request.block_cells or 0) // max(1, width))):
            frame = part.to_pandas()
            if index is not None:
                frame.index = index[start : start + len(frame)]
            start += len(frame)
            yield frame


def _range_index(schema: Any, n_rows: int) -> Any:
    """IDs such as 101 to 104 are stored as a range, which pyarrow applies only to a whole file."""
    for it in (schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(it, dict):
            index = pd.RangeIndex(it["start"], it["stop"], it["step"], name=it["name"])
            if len(index) == n_rows and not _only_counts(index):
                return index
    return None


def _folder(source: Source, request: Request) -> Iterator[Any]:
    """As Spark and `partition_cols` write: folders such as `site=a` give a column."""
    dataset = extra("pyarrow.dataset", "pyarrow").dataset(source.path, partitioning="hive")
    if request.names_only:
        yield dataset.schema.empty_table().to_pandas()
        return
    check_shape(dataset.count_rows(), len(dataset.schema))
    # Part 10 comes after part 9, and each part may have a range of IDs of its own.
    parts = sorted(dataset.get_fragments(), key=lambda it: _in_number_order(it.path))
    frames = [
        it.to_table(dataset.schema).replace_schema_metadata(it.physical_schema.metadata).to_pandas()
        for it in parts
    ]
    if not frames:
        raise HandfulError(f"{source.name} holds no Parquet files. Give a folder that does.")
    yield pd.concat(frames, ignore_index=all(_only_counts(it.index) for it in frames))


def _in_number_order(path: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path)


def from_frame(frame: Any, request: Request, start: int = 0) -> Raw:
    """A pandas frame, from row `start` of its file. An index that is no mere count gives IDs."""
    frame = _unpacked(frame, request)
    raw = Raw(np.empty(frame.shape), distinct(frame.columns))
    raw.lines = start + 1 + np.arange(len(frame))
    if not request.options.transpose:
        name_columns(raw, [frame.columns], request)
    types = frame.dtypes.tolist()
    plain = np.array([it.kind in "biuf" for it in types], dtype=bool)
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
                cells = texts(
                    as_levels(frame.index.get_level_values(level).to_numpy(object, na_value=None))
                )
                raw.extras[str(name)] = cells
                raw.ids = cells if frame.index.nlevels == 1 else raw.ids
    return genes.transposed(raw, request) if request.options.transpose else raw


def factorized(cells: Any) -> tuple[Any, Texts]:
    """`coded`, for a column of any type."""
    places, levels = pd.factorize(cells)
    if levels.dtype.kind == "M":
        levels = levels.astype("datetime64[s]")
    codes, lookup = coded(as_levels(levels))
    return np.append(codes, np.nan)[places], lookup


def _only_counts(index: Any) -> bool:
    """Since pandas 3, IDs such as 101 to 104 make a RangeIndex too."""
    is_range = type(index).__name__ == "RangeIndex"
    return is_range and index.name is None and (index.start, index.step) == (0, 1)


def _unpacked(frame: Any, request: Request) -> Any:
    """With a column of lists, such as an embedding `v`, as the columns `v_0`, `v_1` and so on."""
    parts, start = [], 0
    for at in [at for at, it in enumerate(frame.dtypes) if it.kind == "O"]:
        cells = frame.iloc[:, at]
        if pd.api.types.is_list_like(next(iter(cells.dropna()), None)):
            parts += [frame.iloc[:, start:at], _spread(cells, request)]
            start = at + 1
    return pd.concat([*parts, frame.iloc[:, start:]], axis=1) if parts else frame


def _spread(cells: Any, request: Request) -> Any:
    name = str(cells.name)
    is_unread = request.schema and not any(it.startswith(name) for it in request.column_types)
    if is_unread or folded(name) in map(folded, request.options.drop):
        return pd.DataFrame({name: np.nan}, cells.index)
    lengths = {len(it) if np.ndim(it) == 1 else 0 for it in cells.dropna()}
    if len(lengths) > 1 or not (length := lengths.pop()):
        raise HandfulError(
            f"Column {name!r} holds records, or lists of different lengths. Give each value a "
            "column of its own, or leave it out with --drop."
        )
    check_shape(len(cells), length)
    rows = [list(it) if np.ndim(it) else [None] * length for it in cells]
    return pd.DataFrame(rows, cells.index).add_prefix(f"{name}_")
