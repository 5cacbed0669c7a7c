"""The limits on input, each checked before the memory is taken."""

from pathlib import Path
from zipfile import ZipFile

import psutil

from handful.errors import HandfulError

MAX_COLUMNS = 5_000_000
MAX_CLASSES = 200
MAX_ROWS = 100_000_000
MAX_LINE = 2**27  # characters
MAX_EXPANSION = 500  # times its own size, for a file that unpacks to over FREE_EXPANSION bytes
FREE_EXPANSION = 2**26
BYTES_A_CELL = 24  # a float64 as it is read, as it is handed on, and in the search's own copy

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def memory() -> int:
    """The most bytes that this process may use."""
    limits = [psutil.virtual_memory().total]
    if hasattr(psutil, "RLIMIT_AS"):
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    if _CONTAINER_LIMIT.exists() and (text := _CONTAINER_LIMIT.read_text().strip()).isdigit():
        limits.append(int(text))
    return min(limit for limit in limits if limit > 0)


def check_shape(rows: int, columns: int, entries: int | None = None) -> None:
    """Refuse a table that is too large. A sparse one gives its number of `entries`."""
    for count, limit, what in ((columns, MAX_COLUMNS, "columns"), (rows, MAX_ROWS, "rows")):
        if count > limit:
            raise HandfulError(
                f"The data claims {count:,} {what}, and the limit is {limit:,}. "
                f"Check that the file is sound, or give fewer {what}."
            )
    cells = rows * columns if entries is None else entries + rows + columns
    if (needed := cells * BYTES_A_CELL) > 2**24 and needed > memory():
        raise HandfulError(
            f"The data has {cells:,} cells, which need {needed / 2**30:,.1f} GB of the "
            f"{memory() / 2**30:,.1f} GB of memory here. Give fewer rows or columns or, "
            "if most cells are 0, a sparse format."
        )


def check_expansion(packed: int, unpacked: int) -> None:
    if unpacked > max(FREE_EXPANSION, MAX_EXPANSION * packed):
        raise HandfulError(
            f"The file unpacks to over {MAX_EXPANSION} times its size, which is the limit. "
            "If you trust it, give it uncompressed."
        )


def check_archive(path: Path) -> None:
    """Refuse a zip archive (a workbook or .npz) by the sizes in its directory."""
    with ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    check_expansion(path.stat().st_size, unpacked)
    if unpacked > memory():
        raise HandfulError(
            f"The file unpacks to {unpacked / 2**30:,.1f} GB, more than the memory here. "
            "Give fewer rows or columns."
        )
