"""How a function becomes a kernel."""

import re
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba

from handful.engine.cache import enable_cache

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
