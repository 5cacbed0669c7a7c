"""Writing a file so that it is either whole or untouched."""

import os
import secrets
from os import PathLike
from pathlib import Path

from handful.errors import HandfulError


def write_atomically(path: str | PathLike[str], content: bytes) -> None:
    target = Path(path).resolve()  # through any link, so that the link survives
    partial = target.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        try:
            with partial.open("xb") as file:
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
