"""`handful show`."""

from typing import Annotated

from typer import Option

from handful.cli import options
from handful.cli.terminal import say
from handful.cli.using import (
    AlignTo,
    At,
    Mix,
    Prevalence,
    aligned_to_file,
    chosen_model,
    stated_mix,
)
from handful.io.options import ReadOptions


@options.reads_data()
def show(
    model: options.ModelFile,
    *,
    columns: options.Columns = None,
    at: At = None,
    prevalence: Prevalence = None,
    align: AlignTo = None,
    mix: Mix = None,
    full: Annotated[
        bool,
        Option("--full", help="Print all of it, to edit and load again."),
    ] = False,
    reading: ReadOptions,
) -> None:
    """Print a saved model, and list its smaller alternatives."""
    chosen = chosen_model(model, columns, prevalence, at)
    chosen = aligned_to_file(chosen, align, reading, stated_mix(align, mix, prevalence))
    say(chosen.to_text().rstrip() if full else chosen)
    if len(chosen.front) > 1:
        say("\nThe best model for each number of columns. --columns K picks one.\n")
        say(chosen.front)
