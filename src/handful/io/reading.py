"""`handful.read`: any supported file as a Dataset."""

import re
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

from handful.errors import HandfulError, check_options
from handful.io import assembly, genes, sheets
from handful.io.dataset import Dataset
from handful.io.expected import Expected
from handful.io.options import ReadOptions
from handful.io.raw import Raw, Request
from handful.io.sidecars import apply_names
from handful.io.source import Source, opened
from handful.model.base import Model

BLOCK_CELLS = 500_000

_SUFFIXES = {
    "csv": ".csv .tsv .tab .gct",
    "excel": ".xlsx .xlsm .xlsb .xls .ods",
    "parquet": ".parquet .pq",
    "h5ad": ".h5ad",
    "mtx": ".mtx .mm",
    "svmlight": ".svm .svmlight .libsvm",
    "npz": ".npz",
    "arff": ".arff",
}
_SIGNATURES = {b"PAR1": "parquet", b"\x89HDF": "h5ad", b"PK\x03\x04": "excel", b"%%Ma": "mtx"}
_MODULES = {"csv": "delimited", "parquet": "frames", "mtx": "market"}
_ONLY_FOR = {
    "sheet": ["excel"],
    "layer": ["h5ad"],
    "feature_type": ["h5ad", "mtx"],
    "separator": ["csv"],
    "skip_rows": ["csv", "excel"],
    "transpose": ["csv", "excel", "parquet", "mtx", "npz"],
}


def read(data: Any, *, model: Any = None, **options: Any) -> Dataset:
    """Read a file, "-" for standard input, or a pandas frame.

    `options` are those of the command line: `target="class"`, `text=["message"]` and so on.
    Given a `model`, a front or a fitted estimator, the columns are read as it read them in
    training; so a second labelled file is `read(path, model=team, target="class")`. Given the
    training Dataset as `model`, they are read as any model of it would read them.
    """
    check_options("read", options, ["model", *ReadOptions.__annotations__])
    (dataset,) = _datasets(data, ReadOptions(**options), model, None)
    return dataset


def read_blocks(data: Any, model: Model, options: ReadOptions) -> Iterator[Dataset]:
    """The rows to predict, in order. Tall text and Parquet files come a block at a time."""
    return _datasets(data, options, model, BLOCK_CELLS)


def _datasets(data: Any, options: ReadOptions, model: Any, cells: int | None) -> Iterator[Dataset]:
    expected = None if model is None else Expected.by(model)
    request = Request(options, block_cells=cells)
    if expected:
        request = Request(options, expected.schema, cells, expected.id_names, expected.is_version_1)
    whole = options.labels or options.row_names  # these are matched with all the rows at once
    for name, raw in _raws(data, replace(request, block_cells=None) if whole else request):
        if 0 in raw.matrix.shape[: 1 if expected else 2]:
            raise HandfulError(f"{name} has no rows or no columns. Give a table with some.")
        apply_names(raw, request)
        raw = _with_labels(raw, request)
        if expected:
            yield assembly.for_model(raw, request, name, expected)
        else:
            yield assembly.for_fitting(raw, request, name)


def _raws(data: Any, request: Request) -> Iterator[tuple[str, Raw]]:
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        from handful.io.formats.frames import from_frame  # only it needs pandas

        raw = from_frame(data, request)
        yield "The frame", genes.transposed(raw, request) if request.options.transpose else raw
        return
    if not isinstance(data, str | PathLike):
        raise HandfulError(f"Cannot read a {type(data).__name__}. Give a path or a pandas frame.")
    with opened(data, request.options.encoding) as source:
        kind = request.options.format or _format(source)
        _check_options_apply(kind, request)
        if source.plain_name.endswith(".gct"):
            request = replace(request, options=replace(request.options, transpose=True))
        reader = import_module(f"handful.io.formats.{_MODULES.get(kind, kind)}")
        for raw in reader.read(source, request):
            yield source.name, raw


def _check_options_apply(kind: str, request: Request) -> None:
    """A test set is given the training file's options, whatever its own format."""
    for option, kinds in _ONLY_FOR.items():
        given = getattr(request.options, option)
        is_inherited = request.schema and option in ("sheet", "layer", "feature_type")
        if given and kind not in kinds and not is_inherited:
            flag = option.replace("_", "-")
            raise HandfulError(f"--{flag} does not apply to {kind} data. Leave it out.")


def _format(source: Source) -> str:
    """By the file's name or, failing that, by how it begins."""
    if source.path.is_dir():
        is_10x = any(source.path.glob("*matrix.mtx*"))
        parts = source.path.rglob("*.parquet")
        return (
            "parquet" if not is_10x and (source.path.suffix == ".parquet" or any(parts)) else "mtx"
        )
    if source.plain_name.startswith("docword"):
        return "docword"
    for kind, suffixes in _SUFFIXES.items():
        if Path(source.plain_name).suffix in suffixes.split():
            return kind
    with source.open() as file:
        if signed := _SIGNATURES.get(file.read(4)):
            return signed
    lines = (it.strip() for it in source.lines() if it.strip()[:1] not in "#%")
    head = [line[:200] for line in islice(lines, 10)]
    if head and head[0].lower().startswith("@relation"):
        return "arff"
    entry = r"[^\s,;]+\s+(qid|[0-9]+):"
    is_svmlight = any(re.match(entry, it) for it in head) and all(
        re.match(entry + r"|[-+.0-9]+$", it) for it in head
    )
    return "svmlight" if is_svmlight else "csv"


def _with_labels(raw: Raw, request: Request) -> Raw:
    path = request.options.labels
    if path is not None and not sheets.is_list(raw, request):
        ((name, sheet),) = _raws(path, sheets.sheet_request(request))
        raw = sheets.attach_sheet(raw, sheet, request, name)
        genes.check_samples(raw)
        return raw
    genes.check_samples(raw)
    if path is not None:
        sheets.attach_list(raw, request)
    return raw
