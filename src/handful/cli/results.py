"""The output folder, and reading a model back from it."""

import os
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from handful.cli.terminal import tell
from handful.errors import HandfulError

MODEL = "model.json"


def check_folder(folder: Path, overwrite: bool) -> None:
    """Refuse, before any work and leaving no trace, a folder that cannot take the result."""
    try:
        if (folder / MODEL).is_dir():
            raise HandfulError(f"{folder / MODEL} is a folder. Give another --out.")
        if (folder / MODEL).exists() and not overwrite:
            raise HandfulError(
                f"{folder} holds an earlier result. Give another --out, or add --overwrite."
            )
        whole = folder.absolute()
        TemporaryFile(dir=next(it for it in (whole, *whole.parents) if os.path.lexists(it))).close()
    except OSError as error:
        raise _unwritable(folder, error) from None


def save_model(model: Any, folder: Path, overwrite: bool) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise _unwritable(folder, error) from None
    path = folder / MODEL
    if path.exists() and not overwrite:
        path = next(it for n in count(2) if not (it := folder / f"model-{n}.json").exists())
        tell(f"Another run wrote {folder / MODEL} meanwhile, so this one is {path.name}.")
    model.save(path)
    return path


def load_model(path: Path, columns: int | None) -> Any:
    """The chosen model of a file or a folder, or the best that reads this many columns."""
    from handful.model.file import load

    model = load(path / MODEL if os.path.isdir(path) else path)
    return model if columns is None else model.front.at_most(columns)


def _unwritable(folder: Path, error: OSError) -> HandfulError:
    return HandfulError(
        f"Cannot write to {folder}: {error.strerror}. Give --out a folder that you can write."
    )
