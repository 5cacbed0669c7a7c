"""The run loop, where progress, Ctrl-C and time limits live."""

import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Protocol

_SLICE_SECONDS = 0.1


class Search(Protocol):
    generation: int  # how many are done

    def advance(self, generations: int) -> None:
        """Run this many more. The result must not depend on how a run is sliced."""

    def progress(self) -> float:
        """The share of its own default budget that the search has used."""


@dataclass
class Control:
    """What all the runs of one fit share."""

    deadline: float = float("inf")  # on the clock of time.monotonic
    report: Callable[[float], None] | None = None  # told the share of the work that is done
    interrupted: bool = False
    has_result: bool = False
    whole: "Control | None" = None  # the control that this is a part of

    def should_stop(self) -> bool:
        late = time.monotonic() > self.deadline
        return late or self.interrupted or (self.whole is not None and self.whole.should_stop())

    def parts(self, work: Sequence[float], time_shares: Sequence[float]) -> list["Control"]:
        """Controls for several runs, given the work of each and the share of the time it may use."""
        done, now = [0.0] * len(work), time.monotonic()

        def report(part: int, share: float) -> None:
            done[part] = share * work[part] / sum(work)
            self.has_result |= share > 0
            if self.report:
                self.report(sum(done))

        return [
            Control(now + (self.deadline - now) * share, partial(report, part), whole=self)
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
            yield
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)


def run(search: Search, max_generations: int | None, control: Control) -> None:
    """Advance a search in short slices until its budget ends or it is stopped."""
    length = 1
    while (done := _done(search, max_generations)) < 1:
        if search.generation and control.should_stop():
            return
        if control.report:
            control.report(done)
        # A search that ends by its own rule is asked after every generation, or timing would count.
        length = 1 if max_generations is None else min(length, max_generations - search.generation)
        start = time.monotonic()
        search.advance(length)
        control.has_result = True
        pace = _SLICE_SECONDS / max(time.monotonic() - start, 1e-6)
        length = max(1, int(length * min(pace, 2)))


def _done(search: Search, max_generations: int | None) -> float:
    return search.progress() if max_generations is None else search.generation / max_generations
