"""`handful show`."""

from typing import Annotated

from typer import Option

from handful.cli import options
from handful.cli.results import load_model
from handful.cli.terminal import say


def show(
    model: options.ModelFile,
    columns: options.Columns = None,
    full: Annotated[
        bool, Option("--full", help="List every column of a row total, for editing.")
    ] = False,
) -> None:
    """Print a saved model, and the sizes of the others that were saved with it."""
    chosen = load_model(model, columns)
    say(chosen.to_text().rstrip() if full else chosen)
    if len(chosen.front) > 1:
        say(f"\nThe best model at each size; --columns picks one.\n\n{chosen.front}")
