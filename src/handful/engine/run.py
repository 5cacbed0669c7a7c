"""A search's job, and the run loop, where progress, Ctrl-C, limits and checkpoints live."""

import math
import pickle
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from io import BytesIO
from typing import Any, Generic, Literal, NamedTuple, Protocol, TypeVar

import numpy as np
import pandas as pd
from numba.core import event
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from handful.engine.problem import Problem
from handful.errors import HandfulError

P = TypeVar("P", bound=Problem, covariant=True)
Terms = Literal["any", "linear", "pairs", "points", "markers"]
Cuts = dict[tuple[int, ...], int]  # by the place of a fit's part, the steps that it had time for
Callback = Callable[[pd.DataFrame], Any]  # given the history so far. True stops the search

_SLICE_SECONDS = 0.1
# What a search only borrows. A resumed one is handed these afresh.
_BORROWED = ("jury", "settings", "should_stop")


class Job(NamedTuple, Generic[P]):
    """All that an estimator hands to a fit."""

    problem: P
    max_columns: int | None  # besides the required
    max_generations: int | None
    seed: int
    control: "Control"
    threads: int
    terms: Terms = "any"
    max_length: int | None = None
    is_auto: bool = False  # then the guided search may pass `max_columns` with short formulas
    # By feature: +1 if the positive class's score, the number or the risk must rise with it, or -1.
    signs: Mapping[int, int] = {}

    @property
    def required(self) -> frozenset[int]:
        """The features, as in `Encoding.features`, that every model must read."""
        return self.problem.required


class Search(Protocol):
    generation: int  # how many are done
    history: list[dict[str, float]]  # `Watch` writes it. It is here to be in the checkpoints

    @property
    def stride(self) -> int:
        """The history gets a row at each multiple of this many generations."""

    def advance(self, generations: int) -> None:
        """Run this many more. The result must not depend on how a run is sliced."""

    def progress(self) -> float:
        """The share of its own default budget that the search has used."""

    def census(self) -> list[dict[str, Any]]:
        """Each member's figures, the best first. Its `columns` are a set of features."""


def run(search: Search, max_generations: int | None, control: "Control") -> None:
    """Advance a search, from its checkpoint if it has one, until it ends or is stopped."""
    if checkpoint := control.checkpoint:
        checkpoint.restore(search)
    saved, watch = time.monotonic(), control.watch if control.is_main else None
    if watch:
        watch.begin(search)
    for _ in _slices(search, max_generations, control):
        if watch and not search.generation % search.stride and watch.record(search):
            watch.stopped_at = search.generation
            break
        # A generation in which the run was stopped may not have run whole.
        if checkpoint and checkpoint.is_due(saved) and not control.is_stopped():
            checkpoint.save(search)
            saved = time.monotonic()
    if watch:
        watch.record(search)
    if checkpoint and checkpoint.seconds is None:
        checkpoint.save(search)


def _slices(search: Search, max_generations: int | None, control: "Control") -> Iterator[None]:
    length = 1
    while (done := _done(search, max_generations)) < 1:
        if search.generation and control.is_stopped():
            return
        if control.report:
            control.report(done)
        # A search that ends by its own rule is asked after every generation, or timing would count.
        length = 1 if max_generations is None else min(length, max_generations - search.generation)
        to_next_row = search.stride - search.generation % search.stride
        length, start = int(max(1, min(length, to_next_row, control.steps_left))), time.monotonic()
        search.advance(length)
        control.steps += length
        control.note_result()
        pace = _SLICE_SECONDS / max(time.monotonic() - start, 1e-6)
        length = max(1, int(length * min(pace, 2)))
        yield


def _done(search: Search, max_generations: int | None) -> float:
    return search.progress() if max_generations is None else search.generation / max_generations


class Watch:
    """Writes the history of a fit's main search, and shows it to the user's callback."""

    def __init__(self, callback: Callback | None = None) -> None:
        self.callback = callback
        self.history: list[dict[str, float]] = []
        self.stopped_at: int | None = None  # the generation at which the callback said to stop

    def begin(self, search: Search) -> None:
        self.history = search.history
        self._start = clock() - (self.history[-1]["seconds"] if self.history else 0)

    def record(self, search: Search) -> bool:
        """Add this generation's row, if it has none. Returns whether to stop."""
        if self.history and self.history[-1]["generation"] == search.generation:
            return False
        row = {"generation": search.generation, **_summary(search.census())}
        self.history.append(row | {"seconds": clock() - self._start})
        answer = self.callback and self.callback(pd.DataFrame(self.history))
        if isinstance(answer, pd.Series) and answer.dtype == bool:
            raise HandfulError("callback answered for every row. Ask of the last, with .iloc[-1].")
        return isinstance(answer, bool | np.bool_) and bool(answer)


def _summary(members: list[dict[str, Any]]) -> dict[str, float]:
    """Each figure of the best member, its mean over them all, and their diversity."""
    row: dict[str, float] = {}
    for name in members[0]:
        values = [len(member[name]) if name == "columns" else member[name] for member in members]
        row |= {name: values[0], f"mean_{name}": sum(values) / len(values)}
    readers = Counter(column for member in members for column in member["columns"])
    # Of the ways to take a member, one of its columns and another member, the share that lack it.
    ways = readers.total() * (len(members) - 1)
    lacking = sum(count * (len(members) - count) for count in readers.values())
    return row | {"diversity": lacking / max(ways, 1)}


@dataclass
class Control:
    """What all the runs of one fit share.

    Work is counted in steps: one for each generation, and one each time that `should_stop` says to
    go on. A fit that is `held_to` the `cuts` of another goes no further than that one did.
    """

    deadline: float = math.inf  # on `clock`
    report: Callable[[float], None] | None = None  # told the share of the work that is done
    interrupted: bool = False
    has_result: bool = False
    whole: "Control | None" = None  # the control that this is a part of
    checkpoint: "Checkpoint | None" = None
    held_to: Cuts = field(default_factory=dict)
    cuts: Cuts = field(default_factory=dict)
    place: tuple[int, ...] = ()  # among the parts of the whole
    steps: int = 0
    watch: Watch = field(default_factory=Watch)

    @property
    def is_main(self) -> bool:
        """The main search is the first of a fit's parts."""
        return not any(self.place)

    @property
    def steps_left(self) -> float:
        return self.held_to.get(self.place, math.inf) - self.steps

    def is_stopped(self) -> bool:
        if self.steps_left <= 0 or clock() > self.deadline:
            self.cuts.setdefault(self.place, self.steps)
        return self.place in self.cuts or (self.whole or self).interrupted

    def should_stop(self) -> bool:
        """Asked before each small piece of work."""
        if self.is_stopped():
            return True
        self.steps += 1
        return False

    def note_result(self) -> None:
        """From here on there is a model to keep."""
        self.has_result = True
        if self.whole is not None:
            self.whole.note_result()

    def parts(self, work: Sequence[float], time_shares: Sequence[float]) -> list["Control"]:
        """Controls for several runs, given the work of each and its share of the time."""
        done, now = [0.0] * len(work), clock()

        def report(part: int, share: float) -> None:
            done[part] = share * work[part] / sum(work)
            if self.report:
                self.report(sum(done))

        return [
            Control(
                now + (self.deadline - now) * share,
                partial(report, part),
                whole=self,
                checkpoint=self.checkpoint and self.checkpoint.part(part),
                held_to=self.held_to,
                cuts=self.cuts,
                place=(*self.place, part),
                watch=self.watch,
            )
            for part, share in enumerate(time_shares)
        ]

    @contextmanager
    def catching_interrupts(self) -> Iterator[None]:
        """Make Ctrl-C end the runs in good order. It raises if pressed twice, or too early."""

        def on_interrupt(*_: object) -> None:
            if self.interrupted or not self.has_result:
                self.interrupted = True
                raise KeyboardInterrupt
            self.interrupted = True

        ours = threading.current_thread() is threading.main_thread()
        if not ours or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            yield
            return
        signal.signal(signal.SIGINT, on_interrupt)
        try:
            with plain_interrupts():
                yield
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)


@contextmanager
def plain_interrupts() -> Iterator[None]:
    """Numba wraps a Ctrl-C that lands while a kernel returns its arrays in SystemErrors."""
    try:
        yield
    except SystemError as error:
        cause: BaseException | None = error
        while isinstance(cause, SystemError):
            cause = cause.__cause__
        if isinstance(cause, KeyboardInterrupt):
            raise cause from None
        raise


class Checkpoints(Protocol):
    """Where states are put. They are pickles, so it must return only what it was given."""

    def get(self, name: str, /) -> bytes | None: ...

    def __setitem__(self, name: str, content: bytes, /) -> None: ...


@dataclass(frozen=True)
class Checkpoint:
    checkpoints: Checkpoints
    problem: Problem
    seconds: float | None  # between saves. None saves only at the end, however the run ended
    name: str = "search"

    def part(self, number: int) -> "Checkpoint":
        return replace(self, name=f"{self.name}-{number}")

    def is_due(self, last_saved: float) -> bool:
        """Whether to save during the run, given the time.monotonic of the last save."""
        return self.seconds is not None and time.monotonic() >= last_saved + self.seconds

    def save(self, search: Any) -> None:
        names = {id(held): name for name, held in self._outside(search).items()}

        class Pickler(pickle.Pickler):
            def persistent_id(self, held: Any) -> str | None:
                return names.get(id(held))

        Pickler(content := BytesIO(), protocol=5).dump(vars(search))
        self.checkpoints[self.name] = content.getvalue()

    def restore(self, search: Any) -> None:
        """Bring a new search to the saved state, if there is one."""
        if content := self.checkpoints.get(self.name):
            unpickler = _Unpickler(BytesIO(content))
            unpickler.outside = self._outside(search)
            vars(search).update(unpickler.load())

    def _outside(self, search: Any) -> dict[str, Any]:
        borrowed = {name: getattr(search, name) for name in _BORROWED if hasattr(search, name)}
        return borrowed | {"search": search, "problem": self.problem, "store": self.problem.store}


class _Unpickler(pickle.Unpickler):
    outside: dict[str, Any]  # not in a closure: only the garbage collector frees a class

    def persistent_load(self, name: str) -> Any:
        return self.outside[name]


class _Clock(event.Listener):
    """Seconds that stand still while Numba compiles or loads a kernel, which is no search."""

    def __init__(self) -> None:
        self._lock, self._depth, self._paused_at, self._lost = threading.RLock(), 0, 0.0, 0.0

    def __call__(self) -> float:
        with self._lock:
            return self._paused_at if self._depth else time.monotonic() - self._lost

    def on_start(self, _: event.Event) -> None:
        with self._lock:
            self._paused_at, self._depth = self(), self._depth + 1

    def on_end(self, _: event.Event) -> None:
        with self._lock:
            self._lost, self._depth = time.monotonic() - self._paused_at, self._depth - 1


clock = _Clock()
event.register("numba:compiler_lock", clock)


@contextmanager
def progress_bar(shown: bool, title: str = "Searching") -> Iterator[Callable[[float], None] | None]:
    """Yields a function to call with the share of the work that is done, or None if not shown."""
    if not shown:
        yield None
        return
    console = Console(stderr=True)
    columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn()
    live = console.is_terminal or console.is_jupyter
    bar = Progress(*columns, TimeElapsedColumn(), console=console, transient=True, disable=not live)
    task = bar.add_task(title, total=1)
    with bar, event.install_listener("numba:compile", _CompilingNotice(console)):
        yield lambda done: bar.update(task, completed=done)


class _CompilingNotice(event.Listener):
    """Says once why nothing seems to happen."""

    def __init__(self, console: Console) -> None:
        self._console, self._told = console, False

    def on_start(self, _: event.Event) -> None:
        if not self._told:
            self._console.print(
                "Compiling the search (only the first run does) ...", highlight=False
            )
        self._told = True

    def on_end(self, _: event.Event) -> None:
        pass
