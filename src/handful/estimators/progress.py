"""The progress bar of a verbose fit."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

_COMPILING = "Compiling the search (only the first run does)"


class _OnCompile(event.Listener):
    def __init__(self, tell: Callable[[], None]) -> None:
        self.tell = tell

    def on_start(self, _: object) -> None:
        self.tell()

    def on_end(self, _: object) -> None:
        pass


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
    told = False

    def tell() -> None:
        nonlocal told
        if not told:
            console.print(f"{_COMPILING} ...", highlight=False)
        told = True

    with bar, event.install_listener("numba:compile", _OnCompile(tell)):
        yield lambda done: bar.update(task, completed=done)
