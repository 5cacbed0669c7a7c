"""Files that list a matrix's column names or row names, one to a line."""

from collections.abc import Sized

from handful.errors import HandfulError
from handful.io.naming import name_columns
from handful.io.options import FilePath
from handful.io.raw import Raw, Request, texts
from handful.io.source import opened


def read_lines(path: FilePath, request: Request) -> list[str]:
    with opened(path, request.options.encoding) as source:
        lines = [line.strip() for line in source.lines()]
    while lines and not lines[-1]:
        lines.pop()
    return lines


def read_names(path: FilePath, request: Request) -> list[str]:
    """Of lines with several tab-separated fields, the first."""
    return [line.partition("\t")[0] for line in read_lines(path, request)]


def apply_names(raw: Raw, request: Request) -> None:
    n_rows, width = raw.matrix.shape
    if path := request.options.names:
        names = read_names(path, request)
        check_count(names, width, str(path), "columns")
        name_columns(raw, [names], request)
    if path := request.options.row_names:
        raw.ids = texts(read_names(path, request))
        check_count(raw.ids, n_rows, str(path), "rows")


def check_count(entries: Sized, expected: int, where: str, what: str) -> None:
    if len(entries) != expected:
        raise HandfulError(
            f"{where} has {len(entries):,} entries, but the data has {expected:,} {what}. "
            "Give one for each, with no header; or --transpose if the matrix lies the other way."
        )
