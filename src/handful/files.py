"""Writing a file so that it is either whole or untouched."""

import os
import secrets
import shutil
from os import PathLike
from pathlib import Path

from handful.errors import HandfulError


def write_atomically(path: str | PathLike[str], content: bytes) -> None:
    target = Path(path).resolve()  # through any link, so that the link survives
    if os.path.exists(target) and not target.is_file():  # a rename would replace a device or pipe
        raise HandfulError(f"Cannot write {path}: it is not a plain file. Give a file's name.")
    partial = target.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        try:
            with partial.open("xb") as file:
                if target.exists():  # a private file stays private
                    shutil.copymode(target, partial)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise HandfulError(
            f"Cannot write {path}: {error.strerror}. Choose a file in a folder that you can write."
        ) from None
