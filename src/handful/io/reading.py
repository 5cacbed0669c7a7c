"""`handful.read`: any supported file as a Dataset."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from handful.errors import HandfulError, check_options
from handful.formula.schema import Schema
from handful.io import assembly, genes, labels, screening
from handful.io.dataset import Dataset
from handful.io.formats.frames import from_frame
from handful.io.options import ReadOptions
from handful.io.raw import Raw, Request, Texts
from handful.io.sidecars import apply_names
from handful.io.source import Source, opened
from handful.model.base import Model
from handful.model.front import Front

BLOCK_CELLS = 500_000

_SUFFIXES = {
    "csv": ".csv .tsv .tab",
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
    "separator": ["csv"],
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
    schema, classes, levels = _expected(model)
    request = Request(options, schema, cells)
    whole = options.labels or options.row_names  # these are matched with all the rows at once
    for name, raw in _raws(data, replace(request, block_cells=None) if whole else request):
        if 0 in raw.matrix.shape[: 1 if schema else 2]:
            raise HandfulError(f"{name} has no rows or no columns. Give a table with some.")
        apply_names(raw, request)
        _attach_labels(raw, request)
        if schema:
            yield assembly.for_model(raw, request, name, classes, levels)
        else:
            yield assembly.for_fitting(raw, request, name)


def _expected(model: Any) -> tuple[Schema | None, Any, dict[str, list[Any]]]:
    """The inputs that a model, a front or a training set has; its classes; and its categories."""
    if model is None:
        return None, None, {}
    if isinstance(model, Dataset):
        return model.schema, None if model.y is None else np.unique(model.y), {}
    model = getattr(model, "model_", model)
    if not isinstance(model, Model | Front):
        raise HandfulError(
            f"model is a {type(model).__name__}, with no formulas. Give a fitted estimator, or "
            "what handful.load returns."
        )
    models, levels = list(model) if isinstance(model, Front) else [model], defaultdict(list)
    for leaf in (leaf for it in models for formula in it.formulas for leaf in formula.leaves):
        levels[leaf.name].append(leaf.level)
    inputs = tuple(it for it in models[0].schema.inputs if it.name in levels)
    return replace(models[0].schema, inputs=inputs), models[0].classes, levels


def _raws(data: Any, request: Request) -> Iterator[tuple[str, Raw]]:
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        raw = from_frame(data, request)
        yield "The frame", genes.transposed(raw, request) if request.options.transpose else raw
        return
    if not isinstance(data, str | PathLike):
        raise HandfulError(f"Cannot read a {type(data).__name__}. Give a path or a pandas frame.")
    with opened(data, request.options.encoding) as source:
        kind = request.options.format or _format(source)
        for option, kinds in _ONLY_FOR.items():
            if getattr(request.options, option) and kind not in kinds:
                raise HandfulError(f"--{option} does not apply to {kind} data. Leave it out.")
        reader = import_module(f"handful.io.formats.{_MODULES.get(kind, kind)}")
        for raw in reader.read(source, request):
            yield source.name, raw


def _format(source: Source) -> str:
    """By the file's name or, failing that, by how it begins."""
    if source.path.is_dir():
        return "mtx"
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


def _attach_labels(raw: Raw, request: Request) -> None:
    options = request.options
    if options.labels is None:
        return
    if options.target is None and not request.block_cells:
        labels.attach_list(raw, request)
        return
    ((name, sheet),) = _raws(options.labels, labels.sheet_request(request))
    labels.attach_sheet(raw, sheet, _ids(raw, request), name)


def _ids(raw: Raw, request: Request) -> Texts | None:
    """What to join a sample sheet by."""
    if request.options.id:
        return assembly.column(raw, request.options.id, "--id")[1]
    if raw.ids is not None or raw.names is None:
        return raw.ids
    reason = screening.idle_columns(raw.with_columns([0])).get(0)
    return raw.texts(0) if 0 in raw.lookups or reason else None
