"""`handful score`."""

from dataclasses import replace
from typing import Annotated

from typer import Option

from handful.cli import options
from handful.cli.results import load_model
from handful.cli.terminal import say, tell
from handful.errors import HandfulError
from handful.io.options import ReadOptions


@options.reads_data(fitting=False)
def score(
    model: options.ModelFile,
    data: options.Data,
    *,
    target: Annotated[str | None, Option(metavar="COL", help="The column of class labels.")] = None,
    columns: options.Columns = None,
    reading: ReadOptions,
) -> None:
    """Measure a team, saved or edited by hand, on labelled rows."""
    from handful.io.reading import read

    team = load_model(model, columns)
    if not hasattr(team, "evaluate"):
        raise HandfulError("A projection labels no rows. Give a team, or use `handful predict`.")
    dataset = read(data, model=team, **vars(replace(reading, target=target)))
    if dataset.y is None:
        raise HandfulError(
            f"Name the column of labels in {dataset.source} with --target, or give a file of "
            "them with --labels."
        )
    for note in dataset.notes:
        tell(note)
    result = team.evaluate(dataset.X, dataset.y)
    say(f"{result.team}\n\n{result}")
