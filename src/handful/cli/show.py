"""`handful show`."""

from typing import Annotated

from typer import Option

from handful.cli import options
from handful.cli.terminal import say
from handful.cli.using import AlignTo, Prevalence, aligned_to_file, chosen_model
from handful.io.options import ReadOptions


@options.reads_data(fitting=False)
def show(
    model: options.ModelFile,
    *,
    columns: options.Columns = None,
    prevalence: Prevalence = None,
    align: AlignTo = None,
    full: Annotated[
        bool,
        Option("--full", help="For editing: add a row total's columns and the training summaries."),
    ] = False,
    reading: ReadOptions,
) -> None:
    """Print a saved model, and the sizes of the others that were saved with it."""
    chosen = aligned_to_file(chosen_model(model, columns, prevalence), align, reading)
    say(chosen.to_text().rstrip() if full else chosen)
    if len(chosen.front) > 1:
        say(f"\nThe best model at each size; --columns picks one.\n\n{chosen.front}")
