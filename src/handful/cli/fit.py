"""`handful fit`."""

from typing import TYPE_CHECKING

import typer

from handful.cli import options
from handful.cli.results import check_folder, save_model
from handful.cli.terminal import say
from handful.errors import HandfulError
from handful.io.options import ReadOptions

if TYPE_CHECKING:
    from handful.io.dataset import Dataset

INTERRUPTED = 130  # what a shell reports after Ctrl-C


@options.reads_data(fitting=True)
def fit(
    data: options.Data,
    *,
    out: options.Out,
    overwrite: options.Overwrite = False,
    seed: options.Seed = options.DEFAULT_SEED,
    max_columns: options.MaxColumns = None,
    search: options.Search = None,
    generations: options.Generations = None,
    max_time: options.MaxTime = None,
    jobs: options.Jobs = None,
    reading: ReadOptions,
) -> None:
    """Search for a team of formulas that labels the rows, and save it as DIR/model.json."""
    check_folder(out, overwrite)
    dataset = read_labelled(data, reading)

    from handful.estimators.classifier import TeamClassifier

    settings = {
        "max_columns": max_columns,
        "search": search,
        "max_generations": generations,
        "max_time": max_time,
        "n_jobs": jobs,
    }
    classifier = TeamClassifier(random_state=seed, verbose=True)
    classifier.set_params(**{name: it for name, it in settings.items() if it is not None})
    team = classifier.fit(dataset.X, dataset.y, groups=dataset.groups).model_
    path = save_model(team, out, overwrite)
    say(f"{team}\n")
    say(f"Class-wise detection on the training rows: {team.score:.3f}. Expect less on new rows.")
    say(f"Saved {path}")
    if classifier.interrupted_:
        raise typer.Exit(INTERRUPTED)


def read_labelled(data: str, reading: ReadOptions) -> "Dataset":
    """Read the training data, and say what was read."""
    from handful.io.raw import listed
    from handful.io.reading import read

    dataset = read(data, **vars(reading))
    if dataset.y is None:
        columns = f" Its columns include {listed(dataset.X.names, 12)}." if dataset.X.names else ""
        raise HandfulError(
            f"Name the column of labels in {dataset.source} with --target, or give a file of "
            f"them with --labels.{columns}"
        )
    say(f"{dataset}\n")
    return dataset
