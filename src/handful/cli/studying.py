"""What `fit`, `project` and `compare` all do: read, study, print and save."""

import shlex
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from handful.cli.options import StudyOptions
from handful.cli.results import UNFINISHED, check_folder, report_of, save_model, save_tables
from handful.cli.terminal import say, tell
from handful.errors import HandfulError
from handful.io.options import ReadOptions

if TYPE_CHECKING:
    from handful.io.dataset import Dataset
    from handful.study.study import Study

INTERRUPTED = 130  # what a shell reports after Ctrl-C
_PLANNED = ("cv", "permutations", "restarts", "max_time", "scheduler", "resume")
_UNREPEATED = ("overwrite", "resume", "scheduler", "jobs")  # they never change the result


def run_study(
    data: str,
    reading: ReadOptions,
    asked: StudyOptions,
    axes: int | None = None,
    with_rivals: bool = False,
) -> None:
    """Of a team, or given `axes`, of a projection."""
    overwrite = _may_overwrite(asked)
    check_folder(asked.out, overwrite)
    train = _read_labelled(data, reading)
    test = _read_test(train, reading, asked)
    estimator = _estimator(asked, axes, train)
    study, model = _execute(estimator, train, test, asked, overwrite, with_rivals)
    _save_evidence(study, test or train, model)
    name = "compare" if with_rivals else "fit" if axes is None else "project"
    command = _command([name, data, *["--axes", str(axes)] * bool(axes)], reading, asked)
    _save_report(study, model, data=train, test=test, command=command)
    if study.interrupted:
        if (asked.out / UNFINISHED).is_dir():
            tell("To finish, give the same command with --resume.")
        raise typer.Exit(INTERRUPTED)


def _may_overwrite(asked: StudyOptions) -> bool:
    """A run that was cut off may have saved its model, which resuming saves again."""
    if asked.resume and asked.overwrite:
        raise HandfulError("--resume goes on, and --overwrite starts again. Give only one.")
    return asked.overwrite or (asked.resume and (asked.out / UNFINISHED).is_dir())


def _execute(
    estimator: Any,
    train: "Dataset",
    test: "Dataset | None",
    asked: StudyOptions,
    overwrite: bool,
    with_rivals: bool,
) -> tuple["Study", Path]:
    """The study, and where its model was saved."""
    from handful.study.checkpoints import discard
    from handful.study.study import compare, validate

    unfinished = asked.out / UNFINISHED
    if asked.overwrite:
        discard(unfinished)
    saved: list[Path] = []
    study = (compare if with_rivals else validate)(
        estimator,
        train.X,
        train.y,
        groups=train.groups,
        test=test and (test.X, test.y, test.groups),
        on_model=lambda model: saved.append(_save_and_show(model, asked.out, overwrite)),
        folder=unfinished,
        **{name: getattr(asked, name) for name in _PLANNED},
    )
    with suppress(OSError):  # it is empty unless the study was cut short
        unfinished.rmdir()
    return study, saved[0]


def _estimator(asked: StudyOptions, axes: int | None, train: "Dataset") -> Any:
    from handful.cli.jobs import default_jobs
    from handful.estimators.classifier import TeamClassifier
    from handful.estimators.projector import FormulaProjector

    given = {
        "max_columns": asked.max_columns,
        "search": asked.search,
        "max_generations": asked.generations,
        "n_jobs": default_jobs(train.X) if asked.jobs is None else asked.jobs,
        "random_state": asked.seed,
    }
    estimator = TeamClassifier() if axes is None else FormulaProjector(axes)
    return estimator.set_params(
        verbose=True, **{k: it for k, it in given.items() if it is not None}
    )


def _save_and_show(model: Any, folder: Path, overwrite: bool) -> Path:
    path = save_model(model, folder, overwrite)
    score = "Class-wise detection" if hasattr(model, "predict") else "Classifiability"
    say(f"{model}\n")
    say(f"{score} on the training rows: {model.score:.3f}. Expect less on new rows.")
    say(f"Saved {path}")
    return path


def _save_evidence(study: "Study", held_out: "Dataset", model: Path) -> None:
    if not (tables := study.tables()):
        return
    say(f"\n{study}\n")
    if study.validation and held_out.ids is not None:
        tables["validation.predictions"] = study.validation.predictions.assign(id=held_out.ids)
    say(f"Saved the tables in {save_tables(tables, model)}")


def _save_report(study: "Study", model: Path, **about: Any) -> None:
    path = report_of(model)
    try:
        from handful.report import write

        write(study, path, **about)
    except KeyboardInterrupt:
        tell(f"Interrupted: the model is in {model}, but there is no report.")
        raise typer.Exit(INTERRUPTED) from None
    except Exception as error:  # whatever it is, the user must learn that the search was not lost
        reason = error if isinstance(error, HandfulError) else repr(error)
        raise HandfulError(f"The model is in {model}, but its report failed. {reason}") from None
    say(f"Saved {path}. Open it in a web browser.")


def _command(words: list[str], reading: ReadOptions, asked: StudyOptions) -> str:
    """One that repeats the run, with paths as the user gave them."""
    for options in (reading, asked):
        for field in fields(options):
            given, flag = getattr(options, field.name), field.name.replace("_", "-")
            if field.name in _UNREPEATED or (given == field.default and flag != "seed"):
                continue
            if isinstance(given, bool):
                words = [*words, f"--{flag}" if given else f"--no-{flag}"]
            else:
                values = given if isinstance(given, list | tuple) else [given]
                words = [*words, *(word for it in values for word in (f"--{flag}", str(it)))]
    return shlex.join(["handful", *words])


def _read_labelled(data: str, reading: ReadOptions, like: "Dataset | None" = None) -> "Dataset":
    """Read a file, and say what was read."""
    from handful.io.raw import listed
    from handful.io.reading import read

    dataset = read(data, model=like, **vars(reading))
    if dataset.y is None:
        columns = f" Its columns include {listed(dataset.X.names, 12)}." if dataset.X.names else ""
        raise HandfulError(
            f"Name the column of labels in {dataset.source} with --target, or give a file of "
            f"them with {'--test-labels' if like else '--labels'}.{columns}"
        )
    if like:
        say(
            "\n".join(
                [f"Test set: {len(dataset.y):,} rows of {dataset.source}.", *dataset.notes, ""]
            )
        )
    else:
        say(f"{dataset}\n")
    return dataset


def _read_test(train: "Dataset", reading: ReadOptions, asked: StudyOptions) -> "Dataset | None":
    if asked.test is None:
        if asked.test_labels:
            raise HandfulError("--test-labels needs a test set. Give it with --test.")
        return None
    # A sample sheet is joined by ID, and so may serve both files. A plain list cannot.
    labels = asked.test_labels or (reading.labels if reading.target else None)
    return _read_labelled(asked.test, replace(reading, labels=labels, row_names=None), train)
