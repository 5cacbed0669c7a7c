"""Sending runs through joblib, to this process or to workers; or to a Dask cluster."""

import logging
import os
import pickle
import signal
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from importlib.metadata import version
from typing import Any

import psutil
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from handful.errors import HandfulError, missing_library
from handful.study.rows import Rows
from handful.study.run.checkpoints import SignedCheckpoints

Run = Callable[[Rows, Any], Any]  # given the rows, and its checkpoints or None

_WORTH_PROCESSES = 10.0  # seconds of work; a worker takes about two to start
_CONNECT_SECONDS = 10


class Executor(ExitStack):
    """Does the runs in processes, not threads: the guided searches spend much time in Python."""

    def __init__(
        self, rows: Rows, checkpoints: SignedCheckpoints | None, n_jobs: int, max_time: float | None
    ) -> None:
        super().__init__()
        self.checkpoints, self._rows, self._is_timed = checkpoints, rows, max_time is not None
        self.size = 1 if max_time is not None and max_time < _WORTH_PROCESSES else n_jobs

    def results(self, runs: Mapping[str, Run], seconds_each: float) -> Iterator[tuple[str, Any]]:
        """Each run's name and result, in any order, given how long the main fit took."""
        # A time limit was shared out on the promise of `size` at once.
        is_worth = self._is_timed or seconds_each * len(runs) >= _WORTH_PROCESSES
        # No run waits in the pool: if one does at Ctrl-C, joblib's thread prints a traceback.
        parallel = Parallel(
            self.size if is_worth else 1,
            return_as="generator_unordered",
            batch_size=1,
            pre_dispatch="n_jobs",
        )
        call = partial(delayed(_perform_for), os.getpid())
        calls = [call(name, run, self.checkpoints, self._rows) for name, run in runs.items()]
        try:
            # New workers inherit this, and leave Ctrl-C to the process that started them.
            with on_interrupt(signal.SIG_IGN):
                results = parallel(calls)
            self.callback(_abandon, results)
            for finished in results:  # noqa: UP028, as `yield from` would close it with a warning
                yield finished
        except BrokenExecutor:
            raise HandfulError(
                "A worker process died, perhaps for lack of memory. Give fewer --jobs, and "
                "--resume to keep the finished runs."
            ) from None


def perform(
    name: str, run: Run, checkpoints: SignedCheckpoints | None, rows: Rows
) -> tuple[str, Any]:
    with threadpool_limits(1):  # one order of summing, wherever it runs
        result = run(rows, checkpoints and checkpoints.within(name))
    save_result(checkpoints, name, result)
    return name, result


def save_result(checkpoints: SignedCheckpoints | None, name: str, result: Any) -> None:
    """Put a finished run in the place of its checkpoints."""
    if checkpoints and name not in checkpoints:
        checkpoints[name] = pickle.dumps(result)
        checkpoints.within(name).clear()


@contextmanager
def on_interrupt(handler: Any) -> Iterator[None]:
    ours = threading.current_thread() is threading.main_thread()
    if not ours or signal.getsignal(signal.SIGINT) in (None, signal.SIG_IGN):
        yield
        return
    earlier = signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, earlier)


def _perform_for(parent: int, *arguments: Any) -> tuple[str, Any]:
    if os.getppid() == parent:
        _end_with(parent)
    return perform(*arguments)


@cache
def _end_with(parent: int) -> None:
    """After kill -9, joblib's workers would go on through their queue, beside a resumed study."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _abandon(results: Any) -> None:
    with warnings.catch_warnings(action="ignore"):  # joblib remarks on the unused runs
        results.close()


class DaskExecutor(Executor):
    """Sends every run to a cluster."""

    def __init__(self, rows: Rows, checkpoints: SignedCheckpoints | None, address: str) -> None:
        super().__init__(rows, checkpoints, 1, None)
        self._address = address
        self._client = self.enter_context(_connect(address))
        if not (threads := sum(self._client.nthreads().values())):
            warnings.warn(f"{address} has no workers yet. Waiting for some.", stacklevel=1)
        self.size = max(1, threads)

    def results(self, runs: Mapping[str, Run], seconds_each: float) -> Iterator[tuple[str, Any]]:
        from distributed import KilledWorker, as_completed

        try:
            self._check_versions()
            for future in as_completed(self._submit(runs), loop=self._client.loop):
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

    def _submit(self, runs: Mapping[str, Run]) -> list[Any]:
        from distributed.protocol.pickle import dumps

        submit = partial(self._client.submit, pure=False)
        # Unlike scattered data, a task's result is remade if the workers that hold it die.
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of its size
            rows = submit(bytes, pickle.dumps(self._rows, 5))
        guarded = _guarded(version("handful"))
        calls = (partial(perform, name, run, self.checkpoints) for name, run in runs.items())
        return [submit(guarded, dumps(call), rows, priority=-n) for n, call in enumerate(calls)]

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

        theirs = next((found.version for found in distributions(name="handful")), None)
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
