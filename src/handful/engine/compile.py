"""How a function becomes a kernel."""

import pickle
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core.serialize import dumps

F = TypeVar("F", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parents[1]


def kernel(function: F) -> F:
    """Compile on first call, with strict IEEE arithmetic and without the GIL."""
    return _compile(function)


def lean_kernel(function: F) -> F:
    """A kernel that creates and returns no array, and so need not count references to any.

    Counting costs more than the work in a small kernel that takes tuples of arrays.
    `_nrt` is private to Numba, so its version is bounded and a test checks what the option does.
    """
    return _compile(function, _nrt=False)


def inline_kernel(function: F) -> F:
    """A lean kernel that is merged into its caller, for the innermost loops."""
    return _compile(function, _nrt=False, forceinline=True)


def summing_kernel(function: F) -> F:
    """A lean kernel that may reorder sums, so that they vectorise. NaN and infinity still work."""
    return _compile(function, _nrt=False, fastmath={"reassoc", "contract"})


def _compile(function: Any, **options: Any) -> Any:
    # Numba's cache is keyed by name and misses edits to a callee in another file.
    function.__qualname__ += f"_{_fingerprint(function.__module__):08x}"
    # Spelled out, because a callee inherits from its caller every option left unset.
    strict = {"fastmath": False, "_nrt": True, "nogil": True, "error_model": "numpy"}
    compiled = numba.njit(**(strict | options))(function)
    enable_cache(compiled)
    return compiled


@cache
def _fingerprint(module: str) -> int:
    """A checksum of a module's source and of all the source that it imports from Handful."""
    path = _PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py")
    if not path.is_file():
        return 0
    source = path.read_text(encoding="utf-8")
    imported = re.findall(r"^from (handful\S*) import", source, re.MULTILINE)
    return zlib.crc32(repr([source, *map(_fingerprint, imported)]).encode())


def enable_cache(compiled: Any) -> None:
    """Numba has no public hook for this, which is one reason why its version is bounded."""
    with suppress(RuntimeError):  # no writable cache folder: compile in every process instead
        compiled.enable_caching()
        compiled._cache._cache_file = _CheckedFiles(compiled._cache._cache_file)


class _CheckedFiles:
    """A kernel's index and data files. Damaged machine code would load, and so has a checksum."""

    def __init__(self, files: Any) -> None:
        self._files, self.flush = files, files.flush

    def save(self, key: Any, data: Any) -> None:
        content = dumps((key, data))
        with suppress(Exception):  # such as a full disk: the kernel works all the same
            self._files.save(key, (zlib.crc32(content), content))

    def load(self, key: Any) -> Any:
        """None has the kernel compiled again."""
        try:
            checksum, content = self._files.load(key) or (None, b"")
        except Exception:  # a damaged pickle can raise nearly anything
            with suppress(OSError):
                self.flush()
            return None
        if checksum != zlib.crc32(content):
            return None
        saved_key, data = pickle.loads(content)
        return data if saved_key == key else None  # two processes can claim one file name
