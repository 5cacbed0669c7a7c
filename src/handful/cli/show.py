"""`handful show`."""

from handful.cli import options
from handful.cli.results import load_model
from handful.cli.terminal import say


def show(model: options.ModelFile, columns: options.Columns = None) -> None:
    """Print a saved model, and the sizes of the others that were saved with it."""
    chosen = load_model(model, columns)
    say(chosen)
    if len(chosen.front) > 1:
        say(f"\nThe best model at each size; --columns picks one.\n\n{chosen.front}")
