"""Which reader a file, a frame or an AnnData goes to."""

import re
from collections.abc import Iterator
from importlib import import_module
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

from handful.errors import HandfulError
from handful.io.raw import Raw, Request
from handful.io.source import Source, opened

_SUFFIXES = {
    "csv": ".csv .tsv .tab .gct",
    "excel": ".xlsx .xlsm .xlsb .xls .ods",
    "parquet": ".parquet .pq",
    "spss": ".sav .zsav",
    "stata": ".dta",
    "sas": ".sas7bdat .xpt",
    "rds": ".rds",
    "h5ad": ".h5ad",
    "mtx": ".mtx .mm",
    "svmlight": ".svm .svmlight .libsvm",
    "npz": ".npz",
    "arff": ".arff",
}
_SIGNATURES = {b"PAR1": "parquet", b"\x89HDF": "h5ad", b"PK\x03\x04": "excel", b"%%Ma": "mtx"}
_MODULES = {
    "csv": "delimited",
    "parquet": "frames",
    "mtx": "matrices",
    "npz": "matrices",
    "docword": "matrices",
} | dict.fromkeys(["spss", "stata", "sas", "rds"], "statistics")
_FUNCTIONS = {"mtx": "read_market", "npz": "read_npz", "docword": "read_docword"}
_ONLY_FOR = {
    "sheet": ["excel"],
    "layer": ["h5ad"],
    "feature_type": ["h5ad", "mtx"],
    "separator": ["csv"],
    "skip_rows": ["csv", "excel"],
    "transpose": ["csv", "excel", "parquet", "rds", "mtx", "npz"],
}


def raws(data: Any, request: Request) -> Iterator[tuple[str, Raw]]:
    """The data's name, with its table or with each block of it."""
    if hasattr(data, "obs") and hasattr(data, "layers"):
        _check_options_apply("h5ad", request)
        yield "The AnnData", reader("h5ad").from_anndata(data, "The AnnData", request)
    elif hasattr(data, "iloc") and hasattr(data, "columns"):
        yield "The frame", reader("parquet").from_frame(data, request)
    elif isinstance(data, str | PathLike):
        with opened(data, request.options.encoding) as source:
            kind = request.options.format or format_of(source)
            _check_options_apply(kind, request)
            for raw in read_as(kind, source, request):
                yield source.name, raw
    else:
        raise HandfulError(
            f"Cannot read a {type(data).__name__}. Give a path, a pandas frame or an AnnData."
        )


def read_as(kind: str, source: Source, request: Request) -> Iterator[Raw]:
    return getattr(reader(kind), _FUNCTIONS.get(kind, "read"))(source, request)


def reader(kind: str) -> Any:
    """A format's module. It is imported only now, as some need libraries that load slowly."""
    return import_module(f"handful.io.formats.{_MODULES.get(kind, kind)}")


def _check_options_apply(kind: str, request: Request) -> None:
    """A test set is given the training file's options, whatever its own format."""
    for option, kinds in _ONLY_FOR.items():
        given = getattr(request.options, option)
        is_inherited = request.schema and option in ("sheet", "layer", "feature_type")
        if given and kind not in kinds and not is_inherited:
            flag = option.replace("_", "-")
            raise HandfulError(f"--{flag} does not apply to {kind} data. Leave it out.")


def format_of(source: Source) -> str:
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
