"""The `handful` program: its commands, and how an error reaches the user."""

import atexit
import gc
import io
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

import handful
from handful.cli.commands import compare, export, fit, predict, project, score, show
from handful.cli.demo import demo
from handful.cli.options import GroupedCommand
from handful.cli.terminal import say, tell
from handful.errors import HandfulError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (demo, fit, predict, score, show, export, compare, project):
    app.command(cls=GroupedCommand)(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        say(f"handful {handful.__version__}")
        raise typer.Exit


@app.callback()
def _handful(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Find a short formula, over a handful of columns, that predicts an outcome.

    The outcome may be a class, a number or survival. Start with: handful demo
    """


def _collect_garbage_seldom() -> None:
    """The libraries make many objects, and to walk them again and again takes a second."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None:  # the process is ours
        _collect_garbage_seldom()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a redirected result is the same in any locale
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: tell(str(message))
        try:
            app(arguments, prog_name="handful")
        except (HandfulError, OSError) as error:  # OSError: a full disk under a redirected result
            tell(f"Error: {error}")
            sys.exit(1)
        except MemoryError:
            tell("Error: Out of memory. Give fewer rows or columns, or fewer --jobs.")
            sys.exit(1)
