"""`handful fit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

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

    fit_and_save(
        TeamClassifier(random_state=seed),
        dataset,
        out,
        overwrite,
        "Class-wise detection",
        max_columns=max_columns,
        search=search,
        max_generations=generations,
        max_time=max_time,
        n_jobs=jobs,
    )


def fit_and_save(
    estimator: Any, dataset: "Dataset", out: Path, overwrite: bool, score: str, **given: Any
) -> None:
    """`score` names the model's score. A parameter given as None keeps the estimator's default."""
    estimator.set_params(verbose=True, **{name: it for name, it in given.items() if it is not None})
    model = estimator.fit(dataset.X, dataset.y, groups=dataset.groups).model_
    path = save_model(model, out, overwrite)
    say(f"{model}\n")
    say(f"{score} on the training rows: {model.score:.3f}. Expect less on new rows.")
    say(f"Saved {path}")
    if estimator.interrupted_:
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
