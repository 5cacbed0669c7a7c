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
# Cells times runs, below which the work may well be less. Then the first search is timed first.
_SURELY_WORTH_PROCESSES = 1_000_000

_CONNECT_SECONDS = 10


class Executor(ExitStack):
    """Does the runs. On a large table, some start while the model of all the rows is fitted.

    Processes, not threads: the guided searches spend much of their time in Python.
    """

    def __init__(
        self, rows: Rows, checkpoints: SignedCheckpoints | None, n_jobs: int, max_time: float | None
    ) -> None:
        super().__init__()
        self.checkpoints, self._rows, self._n_jobs = checkpoints, rows, n_jobs
        self._is_timed = max_time is not None
        self.size = 1 if max_time is not None and max_time < _WORTH_PROCESSES else n_jobs
        self._waiting: dict[str, Run] = {}
        self._early: Any = iter(())

    def start(self, runs: Mapping[str, Run]) -> int:
        """Start as many as leave this process a core, and return the threads that it may use."""
        self._waiting = dict(runs)
        table = self._rows.data.table
        cells = table.data.nnz if table.is_sparse else table.n_rows * table.width
        if self._is_timed:
            return self._n_jobs  # the model of all the rows goes first, and then all start together
        if cells * (1 + len(runs)) < _SURELY_WORTH_PROCESSES:
            return 1  # on so few cells, threads only wait for each other
        early, later = list(runs)[: self.size - 1], list(runs)[self.size - 1 :]
        if early:
            self.enter_context(_quiet_shutdown())
            calls = [self._call(name) for name in early]
            calls += [delayed(_warm_up)(runs[name]) for name in later[:1]]
            self._early = self._dispatch(calls, self.size)
        return self._n_jobs - len(early)

    def results(self, seconds_each: float) -> Iterator[tuple[str, Any]]:
        """Each run's name and result, in any order, given a guess at how long one takes."""
        size = self.size
        # A time limit was shared out on the promise of this many at once.
        if not self._is_timed and seconds_each * len(self._waiting) < _WORTH_PROCESSES:
            _abandon(self._early)
            size = 1
        try:
            for name, result in filter(None, self._early):
                del self._waiting[name]
                yield name, result
            if self._waiting:
                yield from self._dispatch([self._call(name) for name in self._waiting], size)
        except BrokenExecutor:
            raise HandfulError(
                "A worker process died, perhaps for lack of memory. Give fewer --jobs, and "
                "--resume to keep the finished runs."
            ) from None

    def _call(self, name: str) -> Any:
        return delayed(_perform_for)(
            os.getpid(), name, self._waiting[name], self.checkpoints, self._rows
        )

    def _dispatch(self, calls: list[Any], size: int) -> Any:
        parallel = Parallel(size, return_as="generator_unordered", batch_size=1, pre_dispatch="all")
        # New workers inherit this, and leave Ctrl-C to the process that started them.
        with on_interrupt(signal.SIG_IGN):
            results = parallel(calls)
        self.callback(_abandon, results)
        return results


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


def _warm_up(run: Run) -> None:
    """To receive a run, the spare worker imports all that it will need, while the others work."""


@contextmanager
def _quiet_shutdown() -> Iterator[None]:
    """After Ctrl-C, joblib's manager thread may look for a run that it has just cancelled."""
    earlier = threading.excepthook

    def hook(failure: Any) -> None:
        if failure.exc_type is not KeyError or failure.thread.name != "ExecutorManagerThread":
            earlier(failure)

    threading.excepthook = hook
    try:
        yield
    finally:
        threading.excepthook = earlier


def _abandon(results: Any) -> None:
    with warnings.catch_warnings(action="ignore"):  # joblib remarks on the unused runs
        getattr(results, "close", bool)()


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
