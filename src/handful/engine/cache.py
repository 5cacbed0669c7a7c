"""Numba's cache on disk, made to treat a damaged file as a missing one."""

import pickle
import zlib
from contextlib import suppress
from typing import Any

from numba.core.serialize import dumps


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
