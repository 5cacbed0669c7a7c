"""Sending runs to a Dask cluster.

Not through joblib, whose Dask backend waits for ever on a run that the scheduler gave up.
"""

import logging
import pickle
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError
from functools import partial
from importlib.metadata import version
from typing import Any

from handful.errors import HandfulError, missing_library
from handful.study.checkpoints import SignedCheckpoints
from handful.study.executor import Executor, Run, perform
from handful.study.rows import Rows

_CONNECT_SECONDS = 10


class DaskExecutor(Executor):
    """Takes every run, and leaves this machine's cores to the model of all the rows."""

    def __init__(
        self, rows: Rows, checkpoints: SignedCheckpoints | None, n_jobs: int, address: str
    ) -> None:
        super().__init__(rows, checkpoints, n_jobs, None)
        self._address = address
        self._futures: list[Any] = []
        self._client = self.enter_context(_connect(address))
        if not (threads := sum(self._client.nthreads().values())):
            warnings.warn(f"{address} has no workers yet. Waiting for some.", stacklevel=1)
        self.size = max(1, threads)

    def start(self, runs: Mapping[str, Run]) -> int:
        if runs:
            from distributed.protocol.pickle import dumps

            self._check_versions()
            submit = partial(self._client.submit, pure=False)
            # Unlike scattered data, a task's result is remade if the workers that hold it die.
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # of its size
                rows = submit(bytes, pickle.dumps(self._rows, 5))
            guarded = _guarded(version("handful"))
            tasks = (partial(perform, name, run, self.checkpoints) for name, run in runs.items())
            self._futures = [
                submit(guarded, dumps(task), rows, priority=-place)
                for place, task in enumerate(tasks)
            ]
        return self._n_jobs

    def results(self, seconds_each: float) -> Iterator[tuple[str, Any]]:
        from distributed import KilledWorker, as_completed

        try:
            for future in as_completed(self._futures, loop=self._client.loop):
                yield future.result()
        except ImportError as error:
            if error.name != "handful":
                raise
            raise _other_version("A worker that joined late", error.args[0]) from None
        except KilledWorker:
            raise HandfulError(
                "Workers keep dying on one run, perhaps for lack of memory. Give them more, and "
                "--resume to keep the finished runs."
            ) from None
        except (CancelledError, OSError):
            _close_quietly(self._client)
            raise HandfulError(
                f"Lost the Dask scheduler at {self._address}. Add --resume to keep the finished "
                "runs, with or without --scheduler."
            ) from None

    def _check_versions(self) -> None:
        for worker, theirs in self._client.run(version, "handful", on_error="return").items():
            if theirs != version("handful"):
                raise _other_version(f"The worker at {worker}", theirs)


def _guarded(ours: str) -> Callable[..., Any]:
    """Runs a pickled task on pickled rows, but only on a worker of this version.

    Being nested, it is sent whole, and so works where Handful is another version or missing.
    """

    def run(task: bytes, rows: bytes) -> Any:
        from importlib.metadata import distributions

        theirs = next((it.version for it in distributions(name="handful")), None)
        if theirs != ours:
            raise ImportError(theirs, name="handful")
        return pickle.loads(task)(pickle.loads(rows))

    return run


def _other_version(worker: str, theirs: object) -> HandfulError:
    has = f"Handful {theirs}" if isinstance(theirs, str) else "no Handful"
    return HandfulError(
        f"{worker} has {has}. Install version {version('handful')} on the scheduler and every "
        "worker, and add --resume to keep any finished runs."
    )


def _close_quietly(client: Any) -> None:
    """Closed while it tries to reconnect, a client logs a long traceback."""
    log = logging.getLogger("distributed.client")
    earlier, log.disabled = log.disabled, True
    try:
        client.close()
    finally:
        log.disabled = earlier


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise missing_library("--scheduler", "dask[distributed]") from None
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise HandfulError(
            f"Cannot reach a Dask scheduler at {address} ({error}). Give the address that "
            "`dask scheduler` printed, as tcp://HOST:PORT."
        ) from None
