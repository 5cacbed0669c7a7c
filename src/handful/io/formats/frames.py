"""Parquet files, and data frames that are in memory already."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from handful.formula.cells import as_levels
from handful.formula.table import Table
from handful.io import genes, limits
from handful.io.raw import Raw, Request, coded, distinct, folded, texts
from handful.io.source import Source, extra


def read(source: Source, request: Request) -> Iterator[Raw]:
    with extra("pyarrow.parquet", "pyarrow").ParquetFile(source.path) as file:
        n_rows, width = file.metadata.num_rows, file.metadata.num_columns
        streamed = request.block_cells and n_rows and not request.options.transpose
        limits.check_shape(1 if streamed else n_rows, width)
        step = max(1, (request.block_cells or 0) // max(1, width))
        start = 0
        for part in file.iter_batches(step) if streamed else [file.read()]:
            raw = from_frame(part.to_pandas(), request)
            raw.lines = start + 1 + np.arange(part.num_rows)
            start += part.num_rows
            yield genes.transposed(raw, request) if request.options.transpose else raw


def from_frame(frame: Any, request: Request) -> Raw:
    """A pandas frame. An index that does more than count the rows gives their IDs."""
    raw = Raw(np.empty(frame.shape), distinct(frame.columns))
    types = frame.dtypes.tolist()
    plain = np.array([it.kind in "biuf" for it in types], dtype=bool)
    plain &= [folded(name) not in request.textual for name in raw.all_names]
    raw.matrix[:, plain] = frame.iloc[:, plain].to_numpy(dtype=float, na_value=np.nan)
    others = np.flatnonzero(~plain).tolist()
    for at, cells in zip(others, Table(frame).columns(others), strict=True):
        codes: dict[str, int] = {}
        if cells.dtype.kind == "M":
            cells = cells.astype("datetime64[s]")
        raw.matrix[:, at] = coded(as_levels(cells), codes)
        raw.lookups[at] = np.array(list(codes), dtype=object)
        if str(types[at]) == "category":
            raw.declared.add(raw.name(at))
    if type(frame.index).__name__ != "RangeIndex":
        raw.ids = texts(map(str, frame.index))
        if frame.index.name is not None:
            raw.extras[str(frame.index.name)] = raw.ids
    return raw
