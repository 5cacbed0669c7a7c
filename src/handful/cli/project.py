"""`handful project`."""

from typing import Annotated

from typer import Option

from handful.cli import options
from handful.cli.fit import fit_and_save, read_labelled
from handful.cli.results import check_folder
from handful.io.options import ReadOptions


@options.reads_data(fitting=True)
def project(
    data: options.Data,
    *,
    out: options.Out,
    overwrite: options.Overwrite = False,
    axes: Annotated[int, Option(min=2, max=3, metavar="N", help="How many axes to draw.")] = 2,
    seed: options.Seed = options.DEFAULT_SEED,
    max_columns: options.MaxColumns = None,
    search: options.Search = None,
    generations: options.Generations = None,
    max_time: options.MaxTime = None,
    jobs: options.Jobs = None,
    reading: ReadOptions,
) -> None:
    """Search for formulas whose values draw the classes apart, and save them as DIR/model.json."""
    check_folder(out, overwrite)
    dataset = read_labelled(data, reading)

    from handful.estimators.projector import FormulaProjector

    fit_and_save(
        FormulaProjector(axes, random_state=seed),
        dataset,
        out,
        overwrite,
        "Classifiability",
        max_columns=max_columns,
        search=search,
        max_generations=generations,
        max_time=max_time,
        n_jobs=jobs,
    )
