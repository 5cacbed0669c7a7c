"""A search's state between two generations, put by without the data and taken up again."""

import pickle
import time
from dataclasses import dataclass, replace
from io import BytesIO
from typing import Any, Protocol

from handful.engine.problem import Problem

# What a search only borrows. A resumed one is handed these afresh.
_BORROWED = ("jury", "settings", "should_stop")


class Checkpoints(Protocol):
    """Where states are put. They are pickles, so it must return only what it was given."""

    def get(self, name: str, /) -> bytes | None: ...

    def __setitem__(self, name: str, content: bytes, /) -> None: ...


class _Unpickler(pickle.Unpickler):
    outside: dict[str, Any]  # not in a closure: only the garbage collector frees a class

    def persistent_load(self, name: str) -> Any:
        return self.outside[name]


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
        names = {id(it): name for name, it in self._outside(search).items()}

        class Pickler(pickle.Pickler):
            def persistent_id(self, it: Any) -> str | None:
                return names.get(id(it))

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
