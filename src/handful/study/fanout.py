"""Sending runs through joblib: to this process, to worker processes, or to a Dask cluster."""

import pickle
import signal
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits

from handful.errors import HandfulError
from handful.study.keeping import SignedShelf
from handful.study.rows import Rows

Run = Callable[[Rows, Any], Any]  # given the rows, and a shelf for its checkpoints or None

_WORTH_PROCESSES = 8.0  # seconds of work; a worker takes about two to start
_CONNECT_SECONDS = 10


class Crew(ExitStack):
    """Those who do the runs. Some start while this process fits the model of all the rows.

    Processes, not threads: the guided searches spend much of their time in Python.
    """

    def __init__(self, rows: Rows, shelf: SignedShelf | None, n_jobs: int) -> None:
        super().__init__()
        self.size, self._n_jobs, self.shelf = n_jobs, n_jobs, shelf
        self._rows: Any = rows
        self._is_cluster = False
        self._waiting: dict[str, Run] = {}
        self._early: Any = iter(())

    def connect(self, address: str) -> None:
        client = self.enter_context(_client(address))
        # Unlike scattered data, a task's result is remade if the workers that hold it die.
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of its size
            self._rows = client.submit(pickle.loads, pickle.dumps(self._rows, 5), pure=False)
        config = self.enter_context(parallel_config("dask", wait_for_workers_timeout=0))
        # Told of fewer than two workers, joblib would do the runs here.
        config["backend"].effective_n_jobs = lambda _: 2
        if not (threads := sum(client.nthreads().values())):
            warnings.warn(f"{address} has no workers yet. Waiting for some.", stacklevel=1)
        self.size, self._is_cluster = max(1, threads), True

    def start(self, runs: Mapping[str, Run]) -> int:
        """Start as many as leave this process a core, and return the threads that it may use."""
        self._waiting = dict(runs)
        early = list(runs)[: None if self._is_cluster else self.size - 1]
        if early:
            self._early = self._dispatch({name: runs[name] for name in early}, self.size)
        return self._n_jobs - (0 if self._is_cluster else len(early))

    def results(self, seconds_each: float) -> Iterator[tuple[str, Any]]:
        """Each run's name and result, in any order, given a guess at how long one takes."""
        size = self.size
        if not self._is_cluster and seconds_each * len(self._waiting) < _WORTH_PROCESSES:
            _abandon(self._early)
            size = 1
        for name, result in self._early:
            del self._waiting[name]
            yield name, result
        if self._waiting:
            yield from self._dispatch(self._waiting, size)

    def _dispatch(self, runs: Mapping[str, Run], size: int) -> Any:
        parallel = Parallel(size, return_as="generator_unordered", batch_size=1, pre_dispatch="all")
        calls = (delayed(_perform)(name, it, self._rows, self.shelf) for name, it in runs.items())
        # New workers inherit this, and leave Ctrl-C to the process that started them.
        with on_interrupt(signal.SIG_IGN):
            results = parallel(calls)
        self.callback(_abandon, results)
        return results


def keep(shelf: SignedShelf | None, name: str, result: Any) -> None:
    """Put a finished run in the place of its checkpoints."""
    if shelf and name not in shelf:
        shelf[name] = pickle.dumps(result)
        shelf.within(name).clear()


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


def _perform(name: str, run: Run, rows: Rows, shelf: SignedShelf | None) -> tuple[str, Any]:
    with threadpool_limits(1):  # one order of summing, wherever it runs
        result = run(rows, shelf and shelf.within(name))
    keep(shelf, name, result)
    return name, result


def _abandon(results: Any) -> None:
    with warnings.catch_warnings(action="ignore"):  # joblib remarks on the unused runs
        getattr(results, "close", bool)()


def _client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise HandfulError("--scheduler needs Dask. Run: pip install 'handful[dask]'") from None
    try:
        return Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise HandfulError(
            f"Cannot reach a Dask scheduler at {address} ({error}). Give the address that "
            "`dask scheduler` printed, as tcp://HOST:PORT."
        ) from None
