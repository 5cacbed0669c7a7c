"""The output folder, which holds one run at any moment.

A run locks it, makes its files in `unfinished/`, and moves them into place at the end.
"""

import os
import shutil
import signal
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from handful.cli.terminal import as_fields, csv_lines, number_fields
from handful.errors import HandfulError
from handful.files import write_atomically

MODEL = "model.json"
REPORT = "report.html"
METHODS = "methods-paragraph.txt"
TABLES = "tables"
TRIALS = "trials"
UNFINISHED = "unfinished"
_LOCK = ".handful.lock"
_TABLE_PARTS = ("validation", "cross_validation", "stability", "comparison", "checks")
# The end of a finished run's report, by which --resume knows it. Then come two checksums.
_FINISHED = "\n<!-- finished "


class OutputFolder:
    def __init__(self, path: Path, overwrite: bool, resume: bool) -> None:
        self.path, self.unfinished = path, path / UNFINISHED
        self.staged = self.unfinished / "result"
        self._overwrite, self._resume = overwrite, resume
        self.has_earlier = (path / MODEL).exists() or (path / REPORT).exists()
        self._has_unfinished = any(self.unfinished.glob("*"))
        self._run = ""
        if self.has_earlier and not (overwrite or resume):
            raise self._taken()

    @property
    def model(self) -> Path:
        """Where this run's model is. It displaces an earlier result only once it is finished."""
        return (self.staged if self.has_earlier else self.path) / MODEL

    def begin(self, data: str, settings: str) -> bool:
        """Given the run's checksums, whether there is anything left to do."""
        self._run = f"{data} {settings}"
        if self._overwrite:
            self._discard_unfinished()
        elif (self.staged / "run").exists():
            if not self._resume:
                raise self._taken()
            self._check_same((self.staged / "run").read_text())
        elif self.has_earlier and not self._has_unfinished:
            self._check_same(self._finished_run())
            return False
        return True

    def save_model(self, model: Any) -> None:
        shutil.rmtree(self.staged, ignore_errors=True)
        self.stage("run", self._run)
        model.save(self.staged / MODEL)
        self.publish_unfinished()

    def save_tables(self, tables: Mapping[str, Any]) -> None:
        """Data frames, as CSV files."""
        for name, table in tables.items():
            index = [table.index.to_series()] if table.index.name else []
            columns = [*index, *(cells for _, cells in table.items())]
            self.stage(f"{TABLES}/{name}.csv", csv_lines(map(_fields, columns)))

    def save_trials(self, models: list[Any]) -> None:
        (self.staged / TRIALS).mkdir(exist_ok=True)
        for number, model in enumerate(models, start=1):
            model.save(self.staged / TRIALS / f"trial-{number}.json")

    def stage(self, name: str, text: str) -> None:
        (self.staged / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(self.staged / name, text.encode())

    def publish_unfinished(self) -> None:
        """Show what a run that is not finished has made, unless an earlier result is there."""
        if not self.has_earlier:
            self._publish()

    def finish(self) -> None:
        with (self.staged / REPORT).open("a") as report:
            report.write(f"{_FINISHED}{self._run} -->\n")
        self._publish()
        self.has_earlier = False
        self._discard_unfinished()

    def _publish(self) -> None:
        """The earlier files step aside first, so that not even a kill can mix two runs."""
        from handful.study.run.executor import on_interrupt

        aside = self.staged / "earlier"
        try:
            with on_interrupt(signal.SIG_IGN), ExitStack() as undo:
                for name in _evidence(self.staged):
                    (self.path / name).parent.mkdir(exist_ok=True)
                for name in _evidence(self.path):
                    (aside / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.move(self.path / name, aside / name)
                    undo.callback(shutil.move, aside / name, self.path / name)
                write_atomically(self.path / MODEL, (self.staged / MODEL).read_bytes())
                undo.pop_all()
                for name in _evidence(self.staged):
                    shutil.move(self.staged / name, self.path / name)
        except (OSError, HandfulError) as error:
            reason = _unwritable(self.path, error) if isinstance(error, OSError) else error
            raise HandfulError(f"{reason} This run's files are in {self.staged}.") from None

    def _finished_run(self) -> str:
        with suppress(OSError):
            _, mark, end = (self.path / REPORT).read_bytes().rpartition(_FINISHED.encode())
            if mark and (self.path / MODEL).exists():
                return " ".join(end.decode(errors="replace").split()[:2])
        raise self._taken()

    def _check_same(self, earlier: str) -> None:
        if earlier != self._run:
            same_data = earlier.split()[:1] == self._run.split()[:1]
            raise HandfulError(
                f"The run in {self.path} was begun with other "
                f"{'settings, or another version' if same_data else 'data'}. Give the same, give "
                "another --out, or start again with --overwrite in place of --resume."
            )

    def _discard_unfinished(self) -> None:
        from handful.study.run.checkpoints import discard

        shutil.rmtree(self.staged, ignore_errors=True)
        discard(self.unfinished)

    def _taken(self) -> HandfulError:
        if self._has_unfinished:
            return HandfulError(
                f"{self.path} holds an unfinished run. Add --resume to finish it, or --overwrite "
                "to discard it and start again."
            )
        return HandfulError(
            f"{self.path} holds an earlier result. Give another --out, or add --overwrite."
        )


@contextmanager
def open_output(path: Path, overwrite: bool, resume: bool) -> Iterator[OutputFolder]:
    """The folder, for this run alone. A run that is refused leaves no trace."""
    if resume and overwrite:
        raise HandfulError("--resume goes on, and --overwrite starts again. Give only one.")
    check_writable(path)
    made = [folder for folder in (path.absolute(), *path.absolute().parents) if not folder.exists()]
    path.mkdir(parents=True, exist_ok=True)
    try:
        with _locked(path):
            yield OutputFolder(path, overwrite, resume)
    finally:
        with suppress(OSError):  # only empty folders go
            for folder in made:
                folder.rmdir()


def check_writable(folder: Path) -> None:
    """Refuse, before any work and leaving no trace, a folder that cannot take the result."""
    try:
        for path in (folder / MODEL, folder / REPORT, folder / METHODS):
            if path.is_dir():
                raise HandfulError(f"{path} is a folder. Give another --out.")
        whole = folder.absolute()
        TemporaryFile(dir=next(filter(os.path.lexists, (whole, *whole.parents)))).close()
    except OSError as error:
        raise _unwritable(folder, error) from None


def _unwritable(folder: Path, error: OSError) -> HandfulError:
    return HandfulError(
        f"Cannot write to {folder}: {error.strerror}. Give --out a folder that you can write."
    )


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The system frees the lock when the process ends, however it does."""
    from filelock import FileLock, Timeout

    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(folder / _LOCK, blocking=False))
        except Timeout:
            raise HandfulError(
                f"Another run is writing to {folder}. Wait for it to end, or give another --out."
            ) from None
        except OSError:  # some network file systems have no locks
            pass
        try:
            yield
        finally:
            with suppress(OSError):  # Windows keeps an open file, and filelock then removes it
                (folder / _LOCK).unlink()


def _evidence(folder: Path) -> list[Path]:
    """The files that speak of the folder's model, relative to it. The user's own are left alone."""
    files = [table for part in _TABLE_PARTS for table in (folder / TABLES).glob(f"{part}.*.csv")]
    files += [
        folder / TABLES / f"{name}.csv" for name in ("findings", "effects", "history", "trials")
    ]
    files += (folder / TRIALS).glob("trial-*.json")
    files += [folder / METHODS, folder / REPORT]
    return [file.relative_to(folder) for file in files if file.exists()]


def _fields(column: Any) -> list[str]:
    """Its name, and then its cells."""
    if column.to_numpy().dtype.kind in "iuf":
        return as_fields([column.name]) + number_fields(column.to_numpy())
    return as_fields([column.name, *column.astype(object).where(column.notna(), None)])
