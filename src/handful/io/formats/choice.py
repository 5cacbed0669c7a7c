"""Which reader a file, a frame or an AnnData goes to."""

import re
from collections.abc import Iterator
from itertools import islice
from os import PathLike
from pkgutil import resolve_name
from typing import Any, NamedTuple

from handful.errors import HandfulError
from handful.io.raw import Raw, Request
from handful.io.source import Source, opened


class FileFormat(NamedTuple):
    suffixes: str
    reader: str  # as module:function, since some need libraries that load slowly
    options: str = ""  # those of _OPTIONS that apply
    signature: bytes | None = None  # a file's first four bytes

    def read(self, source: Source, request: Request) -> Iterator[Raw]:
        return resolve_name(f"handful.io.formats.{self.reader}")(source, request)


FORMATS = {
    "csv": FileFormat(".csv .tsv .tab .gct", "delimited:read", "separator skip_rows transpose"),
    "excel": FileFormat(
        ".xlsx .xlsm .xlsb .xls .ods", "excel:read", "sheet skip_rows transpose", b"PK\x03\x04"
    ),
    "parquet": FileFormat(".parquet .pq", "frames:read_parquet", "transpose", b"PAR1"),
    "spss": FileFormat(".sav .zsav", "frames:read_spss"),
    "stata": FileFormat(".dta", "frames:read_stata"),
    "sas": FileFormat(".sas7bdat .xpt", "frames:read_sas"),
    "rds": FileFormat(".rds", "frames:read_rds", "transpose"),
    "h5ad": FileFormat(".h5ad", "h5ad:read", "layer feature_type", b"\x89HDF"),
    "mtx": FileFormat(".mtx .mm", "matrices:read_market", "feature_type transpose", b"%%Ma"),
    "svmlight": FileFormat(".svm .svmlight .libsvm", "svmlight:read"),
    "npz": FileFormat(".npz", "matrices:read_npz", "transpose"),
    "arff": FileFormat(".arff", "arff:read"),
    "docword": FileFormat("", "matrices:read_docword"),
}
_INHERITED = ("sheet", "layer", "feature_type")  # a test set gets these, whatever its own format
_OPTIONS = (*_INHERITED, "separator", "skip_rows", "transpose")


def raws(data: Any, request: Request) -> Iterator[tuple[str, Raw]]:
    """The data's name, with its table or with each block of it."""
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        from handful.io.formats.frames import from_frame

        yield "The frame", from_frame(data, request)
    elif hasattr(data, "obs") and hasattr(data, "layers"):
        from handful.io.formats.h5ad import from_anndata

        _check_options_apply("h5ad", request)
        yield "The AnnData", from_anndata(data, request)
    elif isinstance(data, str | PathLike):
        with opened(data, request.options.encoding) as source:
            file_format = request.options.format or format_of(source)
            _check_options_apply(file_format, request)
            for raw in FORMATS[file_format].read(source, request):
                yield source.name, raw
    else:
        raise HandfulError(
            f"Cannot read a {type(data).__name__}. Give a path, a pandas frame or an AnnData."
        )


def _check_options_apply(file_format: str, request: Request) -> None:
    allowed = [*FORMATS[file_format].options.split(), *(_INHERITED if request.schema else ())]
    for option in _OPTIONS:
        if getattr(request.options, option) and option not in allowed:
            flag = option.replace("_", "-")
            raise HandfulError(f"--{flag} does not apply to {file_format} data. Leave it out.")


def format_of(source: Source) -> str:
    """By the file's name or, failing that, by how it begins."""
    if source.path.is_dir():
        is_10x = any(source.path.glob("*matrix.mtx*"))
        has_parts = source.path.suffix == ".parquet" or any(source.path.rglob("*.parquet"))
        return "parquet" if has_parts and not is_10x else "mtx"
    if source.path.name.lower().startswith("docword"):
        return "docword"
    for name, file_format in FORMATS.items():
        if source.suffix in file_format.suffixes.split():
            return name
    with source.open() as file:
        start = file.read(4)
    for name, file_format in FORMATS.items():
        if start == file_format.signature:
            return name
    lines = (line.strip()[:200] for line in source.lines())
    head = list(islice((line for line in lines if line[:1] not in "#%"), 10))
    if head and head[0].lower().startswith("@relation"):
        return "arff"
    entries = [line for line in head if not re.fullmatch(r"[-+.0-9]+", line)]  # not a bare label
    is_svmlight = entries and all(re.match(r"[^\s,;]+\s+(qid|[0-9]+):", line) for line in entries)
    return "svmlight" if is_svmlight else "csv"
