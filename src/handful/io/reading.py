"""`handful.read`: any supported file as a Dataset."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from handful.errors import HandfulError, check_options
from handful.io import assembly, genes, loading, sheets
from handful.io.dataset import Dataset
from handful.io.expected import Expected
from handful.io.formats.choice import raws
from handful.io.options import ReadOptions
from handful.io.raw import Raw, Request
from handful.io.sidecars import apply_names
from handful.io.source import blamed_on
from handful.io.stored import Stored
from handful.model.base import Model

BLOCK_CELLS = 500_000


def read(data: Any, *, model: Any = None, **options: Any) -> Dataset:
    """Read a file, "-" for standard input, a pandas frame or an AnnData.

    `options` are those of the command line: `target="class"`, `text=["message"]` and so on.
    Given a `model`, a front or a fitted estimator, the columns are read as it read them in
    training; so a second labelled file is `read(path, model=team, target="class")`. Given the
    training Dataset as `model`, they are read as any model of it would read them.

    A large .h5ad file gives a sample of its rows or, for a model, all its rows with only the
    model's columns filled.
    """
    check_options("read", options, ["model", *ReadOptions.__annotations__])
    (dataset,) = _datasets(data, ReadOptions(**options), model, None)
    return dataset


def read_blocks(data: Any, model: Model, options: ReadOptions) -> Iterator[Dataset]:
    """The rows to predict, in order. Tall text, Parquet and HDF5 files come a block at a time."""
    return _datasets(data, options, model, BLOCK_CELLS)


def _datasets(data: Any, options: ReadOptions, model: Any, cells: int | None) -> Iterator[Dataset]:
    expected = None if model is None else Expected.by(model)
    request = Request(options, block_cells=cells)
    if expected:
        request = Request(options, expected.schema, cells, expected.id_names, expected.is_version_1)
    whole = options.labels or options.row_names  # these are matched with all the rows at once
    for name, raw in raws(data, replace(request, block_cells=None) if whole else request):
        if 0 in raw.matrix.shape[: 1 if expected else 2]:
            raise HandfulError(f"{name} has no rows or no columns. Give a table with some.")
        apply_names(raw, request)
        raw = _with_labels(raw, request)
        for part in _in_memory(raw, name, request, expected):
            if expected:
                yield assembly.for_model(part, request, name, expected)
            else:
                yield assembly.for_fitting(part, request, name)


def _in_memory(raw: Raw, name: str, request: Request, expected: Expected | None) -> Iterator[Raw]:
    with blamed_on(name):
        is_stored = isinstance(raw.matrix, Stored)
        yield from loading.loaded(raw, request, expected) if is_stored else [raw]


def _with_labels(raw: Raw, request: Request) -> Raw:
    path = request.options.labels
    if path is not None and not sheets.is_list(raw, request):
        ((name, sheet),) = raws(path, sheets.sheet_request(request))
        raw = sheets.attach_sheet(raw, sheet, request, name)
        genes.check_samples(raw)
        return raw
    genes.check_samples(raw)
    if path is not None:
        sheets.attach_list(raw, request)
    return raw
