"""Doing runs in this process and in joblib's workers; or sending them to a Dask cluster."""

import logging
import os
import pickle
import signal
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from multiprocessing import resource_tracker
from queue import SimpleQueue
from typing import Any

import psutil
from joblib.externals.loky import ProcessPoolExecutor, process_executor
from threadpoolctl import threadpool_limits

from handful.engine.run import clock
from handful.errors import HandfulError, missing_library
from handful.study.rows import Rows
from handful.study.run.checkpoints import SignedCheckpoints

Run = Callable[[Rows, Any], Any]  # given the rows, and its checkpoints or None

_WORTH_PROCESSES = 4.0  # seconds of work still to come; a worker takes about two to start
_LIMIT_FOR_PROCESSES = 7.0  # seconds. A shorter time limit cannot count on workers
_CONNECT_SECONDS = 10

_workers_rows: list[Rows] = []  # in a worker, those of its study


class Executor(ExitStack):
    """This process is one of the jobs. The others begin while it fits the model of all the rows.

    They are processes, not threads: the guided searches spend much time in Python.
    """

    def __init__(
        self, rows: Rows, checkpoints: SignedCheckpoints | None, n_jobs: int, max_time: float | None
    ) -> None:
        super().__init__()
        self.checkpoints, self._rows, self._is_timed = checkpoints, rows, max_time is not None
        self.size = 1 if max_time is not None and max_time < _LIMIT_FOR_PROCESSES else n_jobs
        self._waiting: Future[deque[tuple[str, Run]]] = Future()
        self._closed: Future[None] = Future()
        self._finished: SimpleQueue[Any] = SimpleQueue()  # the workers' results, or errors
        self._n_taken = 0

    def begin(self, runs: Mapping[str, Run], are_settled: bool) -> int:
        """Start workers, and give them the runs unless those may change. Returns how many."""
        self._start, self._n_runs = clock(), len(runs)
        if are_settled:
            self._waiting.set_result(deque(runs.items()))
        threads = [
            threading.Thread(target=self._feed) for _ in range(min(self.size - 1, len(runs)))
        ]
        for thread in threads:
            thread.start()
            self.callback(thread.join)
        self.callback(self._closed.set_result, None)
        return len(threads)

    def results(self, runs: Mapping[str, Run]) -> Iterator[tuple[str, Any]]:
        """Each run's name and result, in any order."""
        if not self._waiting.done():
            self._waiting.set_result(deque(runs.items()))
        for _ in runs:
            if self._finished.empty() and (taken := self._take()):
                yield perform(*taken, self.checkpoints, self._rows)
            elif isinstance(result := self._finished.get(), BrokenExecutor):
                raise HandfulError(
                    "A worker process died, perhaps for lack of memory. Give fewer --jobs, and "
                    "--resume to keep the finished runs."
                )
            elif isinstance(result, BaseException):
                raise result
            else:
                yield result

    def _take(self) -> tuple[str, Run] | None:
        with suppress(IndexError):
            taken = self._waiting.result().popleft()
            self._n_taken += 1
            return taken
        return None

    def _feed(self) -> None:
        """In a thread: once enough work is in sight, keep one worker busy."""
        # A time limit was shared out on the promise of `size` at once.
        while not self._is_timed and self._seconds_to_come() < _WORTH_PROCESSES:
            if wait([self._closed], 0.1).done:
                return
        try:
            with ExitStack() as stack:
                ignoring = signal.SIGINT, signal.SIG_IGN  # Ctrl-C is for this process to handle
                worker = ProcessPoolExecutor(1, initializer=signal.signal, initargs=ignoring)
                stack.callback(worker.shutdown, kill_workers=True)
                if os.name == "posix":  # it inherits the block, which covers it while it starts
                    resource_tracker.ensure_running()  # or that would start later, and unblock
                    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
                # A copy, as these may gain a cached property while they are being pickled.
                self._awaited(worker.submit(_work_for, os.getpid(), replace(self._rows)))
                self._awaited(self._waiting)
                while taken := self._take():
                    done = worker.submit(_perform_in_worker, *taken, self.checkpoints)
                    self._finished.put(self._awaited(done))
        except BaseException as error:
            self._finished.put(error)

    def _seconds_to_come(self) -> float:
        return (clock() - self._start) / (1 + self._n_taken) * (self._n_runs - self._n_taken)

    def _awaited(self, future: Future[Any]) -> Any:
        """Raises if the study ends first."""
        wait([future, self._closed], return_when=FIRST_COMPLETED)
        if self._closed.done():
            raise CancelledError
        return future.result()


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


def _work_for(parent: int, rows: Rows) -> None:
    _end_with(parent)
    _workers_rows.append(rows)
    # Or loky would take a growth of 300 MB for a leak, and start a new worker without the rows.
    process_executor._MAX_MEMORY_LEAK_SIZE = float("inf")


def _perform_in_worker(name: str, run: Run, checkpoints: Any) -> tuple[str, Any]:
    return perform(name, run, checkpoints, _workers_rows[0])


def _end_with(parent: int) -> None:
    """After kill -9, a worker would go on with its run, beside a resumed study."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


class DaskExecutor(Executor):
    """Sends every run to a cluster."""

    def __init__(self, rows: Rows, checkpoints: SignedCheckpoints | None, address: str) -> None:
        super().__init__(rows, checkpoints, 1, None)
        self._address = address
        self._client = self.enter_context(_connect(address))
        if not (threads := sum(self._client.nthreads().values())):
            warnings.warn(f"{address} has no workers yet. Waiting for some.", stacklevel=1)
        self.size = max(1, threads)

    def begin(self, runs: Mapping[str, Run], are_settled: bool) -> int:
        return 0

    def results(self, runs: Mapping[str, Run]) -> Iterator[tuple[str, Any]]:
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
