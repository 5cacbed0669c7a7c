"""`handful show`."""

from typing import Annotated

from typer import Option

from handful.cli import options
from handful.cli.terminal import say
from handful.cli.using import Prevalence, chosen_model


def show(
    model: options.ModelFile,
    columns: options.Columns = None,
    prevalence: Prevalence = None,
    full: Annotated[
        bool,
        Option("--full", help="For editing: add a row total's columns and the training summaries."),
    ] = False,
) -> None:
    """Print a saved model, and the sizes of the others that were saved with it."""
    chosen = chosen_model(model, columns, prevalence)
    say(chosen.to_text().rstrip() if full else chosen)
    if len(chosen.front) > 1:
        say(f"\nThe best model at each size; --columns picks one.\n\n{chosen.front}")
