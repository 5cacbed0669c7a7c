"""`handful score`."""

from dataclasses import replace
from typing import Annotated

from typer import Option

from handful.cli import options
from handful.cli.terminal import say, tell
from handful.cli.using import AsIs, Prevalence, chosen_model, judge
from handful.errors import HandfulError
from handful.io.options import ReadOptions


@options.reads_data(fitting=False)
def score(
    model: options.ModelFile,
    data: options.Data,
    *,
    target: Annotated[str | None, Option(metavar="COL", help="The column of class labels.")] = None,
    columns: options.Columns = None,
    prevalence: Prevalence = None,
    as_is: AsIs = False,
    reading: ReadOptions,
) -> None:
    """Measure a team, saved or edited by hand, on labelled rows."""
    from handful.io.reading import read

    chosen = chosen_model(model, columns, prevalence)
    dataset = read(data, model=chosen, **vars(replace(reading, target=target)))
    if dataset.y is None:
        raise HandfulError(
            f"Name the column of labels in {dataset.source} with --target, or give a file of "
            "them with --labels."
        )
    for note in dataset.notes:
        tell(note)
    result = chosen.evaluate(dataset.X, dataset.y, as_is=True)
    judge(chosen.check(dataset.X), as_is)
    say(result.with_model())
