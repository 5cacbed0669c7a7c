"""The folder of an unfinished study: its finished runs and its checkpoints.

Both are pickles, and loading a pickle runs code. So each file is signed with a secret that stays
in the user's own state folder, and a file with any other signature is never loaded.
"""

import hmac
import os
import re
import secrets
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from tempfile import NamedTemporaryFile

from handful.errors import HandfulError
from handful.files import write_atomically

# A folder's name: checksums of the data and the settings, and after 0.2.0 the release.
_STUDY = re.compile(r"[0-9a-f]{16}-[0-9a-f]{16}(?:-([0-9][\w.+!]*))?")
_SIGNATURE = 32  # bytes
_START_AGAIN = "or start again with --overwrite (in Python, with an empty folder)"


@dataclass(frozen=True)
class SignedCheckpoints:
    """On a worker that does not share the folder, it holds nothing and takes nothing."""

    folder: Path
    key: bytes = field(repr=False)  # of this study alone, so that workers may be given it
    prefix: str = ""

    def within(self, name: str) -> "SignedCheckpoints":
        return replace(self, prefix=f"{self.prefix}{name}.")

    def __contains__(self, name: str) -> bool:
        return (self.folder / (self.prefix + name)).exists()

    def get(self, name: str) -> bytes | None:
        if name not in self:
            return None
        path = self.folder / (self.prefix + name)
        signed = path.read_bytes()
        signature, content = signed[:_SIGNATURE], signed[_SIGNATURE:]
        if not hmac.compare_digest(signature, self._signature(name, content)):
            raise HandfulError(
                f"{path} is damaged, or was not written by this user, so it is not safe to open. "
                f"Resume as the user who began, {_START_AGAIN}."
            )
        return content

    def __setitem__(self, name: str, content: bytes) -> None:
        if self.folder.is_dir():
            signed = self._signature(name, content) + content
            try:
                write_atomically(self.folder / (self.prefix + name), signed)
            except HandfulError as error:  # a full disk should not cost the search itself
                warnings.warn(f"Going on without a checkpoint. {error}", stacklevel=1)

    def clear(self) -> None:
        for path in self.folder.glob(f"{self.prefix}*"):
            path.unlink(missing_ok=True)

    def _signature(self, name: str, content: bytes) -> bytes:
        return hmac.digest(self.key, f"{self.prefix}{name}\0".encode() + content, "sha256")


def studies(folder: Path) -> list[Path]:
    """The unfinished studies in a folder."""
    return [path for path in folder.glob("*") if _STUDY.fullmatch(path.name)]


def discard(folder: Path) -> None:
    for study in studies(folder):
        shutil.rmtree(study, ignore_errors=True)
    with suppress(OSError):
        folder.rmdir()


@contextmanager
def open_checkpoints(
    folder: Path, data: str, settings: str, resume: bool
) -> Iterator[SignedCheckpoints | None]:
    """Those of the study with these checksums. If it fails at once, it leaves no trace."""
    own = folder.absolute() / f"{data[:16]}-{settings[:16]}-{version('handful')}"
    _check_earlier(folder, own.name, resume)
    if (secret := _secret(resume)) is None:
        yield None
        return
    made = [path for path in (own, *own.parents) if not path.exists()]
    try:
        own.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise HandfulError(
            f"Cannot write to {folder}: {error.strerror}. Give a folder that you can write."
        ) from None
    try:
        yield SignedCheckpoints(own, hmac.digest(secret, f"{data}-{settings}".encode(), "sha256"))
    except BaseException:
        with suppress(OSError):
            for path in made:
                path.rmdir()
        raise


def _check_earlier(folder: Path, name: str, resume: bool) -> None:
    earlier = [study.name for study in studies(folder) if resume or any(study.iterdir())]
    ours = version("handful")
    if others := {_STUDY.sub(r"\1", study) for study in earlier} - {ours}:
        raise HandfulError(
            f"The run in {folder} was begun with Handful {min(others) or '0.2.0 or earlier'}, and "
            f"this is {ours}, which cannot read its checkpoints. Install that release and add "
            f"--resume, {_START_AGAIN}."
        )
    if earlier and not resume:
        raise HandfulError(f"{folder} holds an unfinished run. Add --resume, {_START_AGAIN}.")
    if earlier and name not in earlier:
        changed = "settings" if earlier[0][:16] == name[:16] else "data"
        raise HandfulError(
            f"The run in {folder} was begun with other {changed}. Give the same, {_START_AGAIN}."
        )


def _secret(needed: bool) -> bytes | None:
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    path = Path(state, "handful", "checkpoint-key")
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            # Only its owner can read it, and another process sees either all of it or none.
            with NamedTemporaryFile(dir=path.parent) as file, suppress(FileExistsError):
                file.write(secrets.token_bytes(32))
                file.flush()
                os.link(file.name, path)
        return path.read_bytes()
    except OSError as error:
        problem = (
            f"Runs cannot be resumed, as the key that signs them cannot be kept in {path.parent}: "
            f"{error.strerror}. Set XDG_STATE_HOME to a folder of your own."
        )
    if needed:
        raise HandfulError(problem)
    warnings.warn(problem, stacklevel=1)
    return None
