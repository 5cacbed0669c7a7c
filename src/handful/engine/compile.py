"""How a function becomes a kernel. It uses private parts of Numba, whose version is bounded."""

import pickle
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher
from numba.core.serialize import dumps

F = TypeVar("F", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parents[1]


def kernel(function: F) -> F:
    """Compile on first call, with strict IEEE arithmetic and without the GIL."""
    return _compile(function)


def lean_kernel(function: F) -> F:
    """A kernel that creates and returns no array, and so need not count references to any.

    Counting costs more than the work in a small kernel that takes tuples of arrays.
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
    options = strict | options | {"nopython": True, "no_cfunc_wrapper": True}
    compiled = _Kernel(function, targetoptions=options)
    compiled.part = numba.jit(function, **options, pipeline_class=_AsPart)
    with suppress(RuntimeError):  # no writable cache folder: compile in every process instead
        compiled.enable_caching()
        compiled._cache._cache_file = _CheckedFiles(compiled._cache._cache_file)
    return compiled


class _Kernel(CPUDispatcher):
    """Python calls this, and other kernels call its `part`.

    Numba would optimise a callee and make machine code of it, and do both again within each caller,
    all the way up. A part waits for the kernel that Python calls, which halves the time.
    """

    part: Any

    @property
    def _numba_type_(self) -> Any:
        return self.part._numba_type_


class _AsPart(Compiler):
    def define_pipelines(self) -> Any:
        # Set late, or Numba would compile its own functions, such as np.zeros, for each setting.
        self.state.flags.no_cpython_wrapper = True
        self.state.library = _PartLibrary(self.state.targetctx.codegen(), "part")
        return super().define_pipelines()


class _PartLibrary(JITCodeLibrary):
    """LLVM code that is only ever linked into other code."""

    codegen = SimpleNamespace(set_env=lambda *_: None)  # it would write to the machine code

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@cache
def _fingerprint(module: str) -> int:
    """A checksum of a module's source and of all the source that it imports from Handful."""
    path = _PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py")
    if not path.is_file():
        return 0
    source = path.read_text(encoding="utf-8")
    imported = re.findall(r"^from (handful\S*) import", source, re.MULTILINE)
    return zlib.crc32(repr([source, *map(_fingerprint, imported)]).encode())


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
