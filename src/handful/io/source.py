"""A file or standard input, as bytes or lines, and the limits on its size."""

import io
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZipFile

import chardet
import numpy as np
import psutil
from xopen import xopen

from handful.errors import HandfulError, missing_library
from handful.io.options import FilePath

_COMPRESSED = (".gz", ".bz2", ".xz")
_CHUNK = 2**20  # bytes
_BLOCK = 2**18  # characters
# What Windows and spreadsheets save. With every encoding on offer, one accent is guessed wrongly.
_ENCODINGS = "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1252 cp1251 cp932 gb18030 cp949"
_WORD = re.compile(rb"[\x40-\xff]+")

MAX_COLUMNS = 5_000_000
MAX_ROWS = 100_000_000
MAX_LINE = 2**27  # characters
MAX_EXPANSION = 500  # times its own size, for a file that unpacks to over FREE_EXPANSION bytes
FREE_EXPANSION = 2**26
BYTES_A_CELL = 24  # a float64 as it is read, as it is handed on, and in the search's own copy

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


@dataclass
class Source:
    path: Path
    name: str  # what messages call it
    given_encoding: str | None = None

    @property
    def suffix(self) -> str:
        """In lower case, and before that of any compression."""
        name = Path(self.path.name.lower())
        return Path(name.stem).suffix if name.suffix in _COMPRESSED else name.suffix

    def open(self) -> Any:
        """The bytes, unpacked if they are compressed."""
        return xopen(self.path, "rb", threads=0)

    def chunks(self) -> Iterator[bytes]:
        packed, unpacked = self.path.stat().st_size, 0
        with self.open() as file:
            while chunk := file.read(_CHUNK):
                unpacked += len(chunk)
                check_expansion(packed, unpacked)
                yield chunk

    @cached_property
    def encoding(self) -> str:
        if self.given_encoding:
            return self.given_encoding
        # ASCII says nothing of an encoding, and the first accent may lie far down.
        sample = next((part for part in self.chunks() if not part.isascii() or b"\0" in part), b"")
        if b"\0" not in sample:  # the detector knows prose, so it gets the words, each once
            sample = b" ".join(dict.fromkeys(_WORD.findall(sample)))
        guess = chardet.detect(sample, max_bytes=_CHUNK, include_encodings=_ENCODINGS.split())
        if not guess["encoding"]:
            raise HandfulError(f"{self.name} is not text. Name its --format, or save it as CSV.")
        return guess["encoding"]

    @cached_property
    def n_lines(self) -> int:
        """Counted ahead, so that a file past the limits is refused before it is parsed."""
        chunks = (np.frombuffer(chunk, np.uint8) for chunk in self.chunks())
        ends = (np.count_nonzero(part == 10) or np.count_nonzero(part == 13) for part in chunks)
        return 1 + int(sum(ends))

    def lines(self) -> Iterator[str]:
        """The text, with every kind of line end as a newline."""
        return chain.from_iterable(map(io.StringIO, self.blocks()))

    def blocks(self) -> Iterator[str]:
        """Many whole lines at a time."""
        _ = self.n_lines  # which refuses a file that unpacks past the limit
        try:
            with io.TextIOWrapper(self.open(), self.encoding) as file:
                while text := file.read(_BLOCK) + file.readline(MAX_LINE):
                    if len(text) - text.rfind("\n", 0, -1) >= MAX_LINE:
                        raise HandfulError(
                            f"{self.name} has a line past the limit of {MAX_LINE:,} "
                            "characters. Check that it is a table, or give a sparse format."
                        )
                    text = text.removeprefix("\ufeff").replace("\0", " ")  # pandas stops at a NUL
                    yield text if text.endswith("\n") else f"{text}\n"
        except (UnicodeError, LookupError) as error:
            raise HandfulError(
                f"{self.name} cannot be read as {self.encoding} text ({error}). "
                "Save it as UTF-8, or name its --encoding, such as cp1252."
            ) from None

    def notes(self) -> list[str]:
        """What the user should know of a guessed encoding."""
        if self.given_encoding or self.encoding.lower().startswith("utf"):
            return []
        return [f"Its encoding looks like {self.encoding}; if letters are wrong, give --encoding."]


@contextmanager
def opened(path: FilePath, encoding: str | None) -> Iterator[Source]:
    """A Source for a path, or for "-". Whatever fails while it is read names the file."""
    is_stdin = str(path) == "-"
    name = "standard input" if is_stdin else str(path)
    with blamed_on(name):
        if not is_stdin and (Path(path).is_file() or Path(path).is_dir()):
            yield Source(Path(path), name, encoding)
            return
        # A pipe can be read only once, and the readers look ahead.
        with TemporaryDirectory() as folder:
            spool = Path(folder, "data")
            with (
                nullcontext(sys.stdin.buffer) if is_stdin else Path(path).open("rb") as pipe,
                spool.open("wb") as copy,
            ):
                shutil.copyfileobj(pipe, copy)
            yield Source(spool, name, encoding)


@contextmanager
def blamed_on(name: str) -> Iterator[None]:
    """Turn any error into one that names the file."""
    try:
        yield
    except HandfulError:
        raise
    except MemoryError:
        raise HandfulError(f"{name} does not fit in memory. Give fewer rows or columns.") from None
    except (FileNotFoundError, PermissionError, NotADirectoryError) as error:
        raise HandfulError(f"Cannot open {name}: {error.strerror}. Check the path.") from None
    except Exception as error:  # each library has errors of its own for a damaged file
        raise HandfulError(
            f"Cannot read {name}: {str(error).rstrip('.') or type(error).__name__}. "
            "Check that it is whole and in the format that its name says, or give --format."
        ) from error


def extra(module: str, requirement: str) -> Any:
    """Import a library that Handful does not install by default."""
    try:
        return import_module(module)
    except ImportError:
        raise missing_library("Reading this format", requirement) from None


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
