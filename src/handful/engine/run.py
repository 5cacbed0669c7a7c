"""The run loop, where progress, Ctrl-C, time limits and checkpoints live."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

from numba.core import event

from handful.engine.checkpoint import Checkpoint

_SLICE_SECONDS = 0.1

Cuts = dict[tuple[int, ...], int]  # by the place of a fit's part, the steps that it had time for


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


class Search(Protocol):
    generation: int  # how many are done

    def advance(self, generations: int) -> None:
        """Run this many more. The result must not depend on how a run is sliced."""

    def progress(self) -> float:
        """The share of its own default budget that the search has used."""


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
    checkpoint: Checkpoint | None = None
    held_to: Cuts = field(default_factory=dict)
    cuts: Cuts = field(default_factory=dict)
    place: tuple[int, ...] = ()  # among the parts of the whole
    steps: int = 0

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


def run(search: Search, max_generations: int | None, control: Control) -> None:
    """Advance a search, from its checkpoint if it has one, until it ends or is stopped."""
    if checkpoint := control.checkpoint:
        checkpoint.restore(search)
    saved = time.monotonic()
    for _ in _slices(search, max_generations, control):
        # A generation in which the run was stopped may not have run whole.
        if checkpoint and checkpoint.is_due(saved) and not control.is_stopped():
            checkpoint.save(search)
            saved = time.monotonic()
    if checkpoint and checkpoint.seconds is None:
        checkpoint.save(search)


def _slices(search: Search, max_generations: int | None, control: Control) -> Iterator[None]:
    length = 1
    while (done := _done(search, max_generations)) < 1:
        if search.generation and control.is_stopped():
            return
        if control.report:
            control.report(done)
        # A search that ends by its own rule is asked after every generation, or timing would count.
        length = 1 if max_generations is None else min(length, max_generations - search.generation)
        length, start = int(max(1, min(length, control.steps_left))), time.monotonic()
        search.advance(length)
        control.steps += length
        control.note_result()
        pace = _SLICE_SECONDS / max(time.monotonic() - start, 1e-6)
        length = max(1, int(length * min(pace, 2)))
        yield


def _done(search: Search, max_generations: int | None) -> float:
    return search.progress() if max_generations is None else search.generation / max_generations
