"""`handful score`."""

from dataclasses import replace
from typing import Annotated

from typer import Option

from handful.cli import options
from handful.cli.results import load_model
from handful.cli.terminal import say, tell
from handful.cli.using import Align, AsIs, Prevalence, aligned, judge, read_prevalence
from handful.errors import HandfulError
from handful.io.options import ReadOptions


@options.reads_data(fitting=False)
def score(
    model: options.ModelFile,
    data: options.Data,
    *,
    target: Annotated[str | None, Option(metavar="COL", help="The column of class labels.")] = None,
    group: Annotated[
        str | None, Option(metavar="COL", help="Rows that share it count together in intervals.")
    ] = None,
    columns: options.Columns = None,
    prevalence: Prevalence = None,
    as_is: AsIs = False,
    align: Align = False,
    reading: ReadOptions,
) -> None:
    """Measure a team, saved or edited by hand, on labelled rows."""
    from handful.io.reading import read

    chosen = load_model(model, columns)
    dataset = read(data, model=chosen, **vars(replace(reading, target=target, group=group)))
    if dataset.y is None:
        raise HandfulError(
            f"Name the column of labels in {dataset.source} with --target, or give a file of "
            "them with --labels."
        )
    for note in dataset.notes:
        tell(note)
    if align:
        chosen = aligned(chosen, dataset.X)
    mix = read_prevalence(prevalence) if prevalence else None
    result = chosen.evaluate(
        dataset.X, dataset.y, as_is=True, groups=dataset.groups, prevalence=mix
    )
    judge(chosen.check(dataset.X), as_is)
    say(result.with_model())
