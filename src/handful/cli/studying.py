"""What `fit`, `project` and `compare` all do: read, study, print and save.

The study and the report are imported late, so that a fault in a file is told at once.
"""

import re
import shlex
import tempfile
from collections.abc import Container, Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import joblib
import numpy as np
import typer

import handful
from handful.cli.options import ANY_READING, StudyOptions, read_prevalence, stated_mix
from handful.cli.output import METHODS, MODEL, REPORT, OutputFolder, open_output
from handful.cli.terminal import say, tell
from handful.errors import HandfulError, require_positive
from handful.io.dataset import Dataset
from handful.io.options import ReadOptions
from handful.io.panels import read_panel
from handful.io.raw import spelled
from handful.io.source import BYTES_A_CELL, memory
from handful.schema.table import Table
from handful.wording import listed

if TYPE_CHECKING:
    from handful.study.study import Study

# For each outcome, the name of its estimator in `handful`, and what that makes.
_ESTIMATORS = {
    "classes": ("TeamClassifier", "a model of classes"),
    "number": ("FormulaRegressor", "a model of a number"),
    "survival": ("FormulaSurvival", "a model of survival"),
}

INTERRUPTED = 130  # what a shell reports after Ctrl-C
_PLANNED = ("cv", "permutations", "as_is", "align", "scheduler", "resume")
_PASSED_ON = (
    *("max_columns", "max_length", "search", "terms"),
    *("positive", "sensitivity", "specificity"),
)
# Where an error names a parameter, and not a column in quotes.
_PARAMETERS = re.compile(
    r"(?<![^ ])(?:max_columns|max_length|monotonic_cst)\b(?!')|(?<=search cannot follow )\w+"
)
_UNREPEATED = ("overwrite", "resume", "scheduler", "jobs")  # they never change the result
_NOT_SETTINGS = (*_UNREPEATED, "out", "test", "test_labels", "as_is", "align", "mix", "only")
NEEDS_CLASSES = (
    "A picture draws classes apart, so give --target a column of classes; if its numbers are "
    "codes, add --outcome classes. To predict a number or survival, use handful fit."
)
_NEEDS_EVERY_COUNT = (
    "Counts are per million of each row's total, so predicting will need all {:,} count columns, "
    "or all that --only allows. With --normalize log1p it would not.\n"
)

_OTHER_SECONDS = 2.5  # of a time limit, towards starting and writing the report
_LEAST_EVENTS = 1_000  # in a sample of survival. They leave a C-index unsure by about 0.02
MOST_JOBS = 8  # enough for the six searches of a default study, and modest on a shared server
_PROCESS_BYTES = 700 * 2**20  # of a worker that compiles, before any data


def run_study(
    data: str,
    reading: ReadOptions,
    asked: StudyOptions,
    axes: int | None = None,
    with_baselines: bool = False,
) -> None:
    """Of the model that the outcome calls for or, given `axes`, of a projection."""
    if reading.event:  # --positive then says how to read the file
        reading, asked = replace(reading, positive=asked.positive), replace(asked, positive=None)
    name = "compare" if with_baselines else "fit" if axes is None else "project"
    with open_output(asked.out, asked.overwrite, asked.resume) as output, _naming_options(asked):
        train = _read_labelled(data, reading)
        if reading.normalize == "cpm" and asked.terms != "pairs":  # no total changes a comparison
            say(_NEEDS_EVERY_COUNT.format(len(train.X.rules.counts)))
        test = _read_test(train, reading, asked)
        estimator = _estimator(asked, reading, axes, train)
        columns = estimator.only, reading.require
        if not output.begin(*_checksums(train, test, asked, (name, axes, *columns))):
            say(f"The run in {asked.out} is finished, so there is nothing to resume.")
            return
        if asked.max_time and (test or asked.cv != 0):
            train = _sampled(train, estimator, asked.max_time)
        study = _study(estimator, train, test, asked, output, with_baselines)
        if study.summary:
            say(f"\n{study.summary}\n")
        words = [name, data, "--axes", str(axes)] if axes else [name, data]
        command = shlex.join(["handful", *words, *_flags(reading), *_flags(asked)])
        again = [str(output.path / MODEL), data, *_flags(reading, _predicting(reading))]
        _save_evidence(study, output, train, test, command=command, predict_arguments=again)


@contextmanager
def _naming_options(asked: StudyOptions) -> Iterator[None]:
    """An estimator's errors name its parameters, and the user gave options."""
    try:
        yield
    except HandfulError as error:
        message = _PARAMETERS.sub(lambda found: _option(found[0], asked), str(error))
        raise HandfulError(message) from None


def _option(parameter: str, asked: StudyOptions) -> str:
    if parameter == "monotonic_cst":
        return " or ".join(f"--{way}" for way in ("increasing", "decreasing") if vars(asked)[way])
    return "--at" if parameter == "times" else f"--{parameter.replace('_', '-')}"


def _read_labelled(data: str, reading: ReadOptions, like: Dataset | None = None) -> Dataset:
    """Read a file, and say what was read."""
    dataset = handful.read(data, model=like, **vars(reading))
    if dataset.y is None:
        columns = f" Its columns include {listed(dataset.X.names, 12)}." if dataset.X.names else ""
        raise HandfulError(
            f"Name the column to predict in {dataset.source} with --target, or for survival give "
            f"--time and --event. If the outcomes are in another file, give that to "
            f"{'--test-labels' if like else '--labels'}.{columns}"
        )
    if like:
        heading = f"Test set: {len(dataset.y):,} rows of {dataset.source}."
        say("\n".join([heading, *dataset.notes, ""]))
    else:
        say(f"{dataset}\n")
    return dataset


def _read_test(train: Dataset, reading: ReadOptions, asked: StudyOptions) -> Dataset | None:
    if asked.test is None:
        if asked.test_labels:
            raise HandfulError("--test-labels needs a test set. Give it with --test.")
        return None
    # A sample sheet is joined by ID, and so may serve both files. A plain list cannot.
    labels = asked.test_labels or (reading.labels if reading.outcome_columns else None)
    test = _read_labelled(asked.test, replace(reading, labels=labels, row_names=None), train)
    test.check_apart(train)
    return test


def _estimator(asked: StudyOptions, reading: ReadOptions, axes: int | None, train: Dataset) -> Any:
    given = {
        **{name: getattr(asked, name) for name in _PASSED_ON},
        "only": asked.only and _panel(asked.only, train),
        "require": [spelled(name, train.X.names or ()) for name in reading.require] or None,
        "monotonic_cst": _directions(asked, train) or None,
        "times": asked.at,
        "max_generations": asked.generations,
        "n_jobs": default_jobs(train.X) if asked.jobs is None else asked.jobs,
        "random_state": asked.seed,
    }
    estimator, purpose = _blank_estimator(train.outcome, axes)
    given = {name: value for name, value in given.items() if value is not None}
    if given.get("search") == "guided":  # the default, and the only one for some outcomes
        del given["search"]
    unknown = sorted(given.keys() - estimator.get_params())
    if asked.prevalence and train.outcome != "classes":
        unknown.append("prevalence")
    if unknown:
        option = _option(unknown[0], asked)
        raise HandfulError(f"{option} does not apply to {purpose}. Leave it out.")
    return estimator.set_params(verbose=True, **given)


def _directions(asked: StudyOptions, train: Dataset) -> dict[str, int]:
    rising, falling = (
        {spelled(name, train.X.names or ()) for name in names or ()}
        for names in (asked.increasing, asked.decreasing)
    )
    if both := sorted(rising & falling):
        raise HandfulError(f"--increasing and --decreasing both name {listed(both)}. Keep one.")
    return dict.fromkeys(sorted(rising), 1) | dict.fromkeys(sorted(falling), -1)


def _blank_estimator(outcome: str | None, axes: int | None) -> tuple[Any, str]:
    """The estimator for this outcome, and what it is for."""
    if axes:
        if outcome != "classes":
            raise HandfulError(NEEDS_CLASSES)
        return handful.FormulaProjector(axes), "a picture"
    if outcome not in _ESTIMATORS:
        raise HandfulError(f"No command fits the outcome {outcome!r}. Fit it in Python.")
    name, purpose = _ESTIMATORS[outcome]
    return getattr(handful, name)(), purpose


def _panel(path: Path, train: Dataset) -> list[str]:
    """Another file's labels and IDs are not columns that this one lacks."""
    roles = {*train.outcome_names, train.id_name, train.subject_name, *train.left_out}
    return [name for name in read_panel(path, train) if name not in roles]


def default_jobs(table: Table) -> int:
    """The cores that this process may use, as far as half of the memory allows."""
    try:
        tempfile.gettempdir()
    except OSError:  # joblib's workers need one
        return 1
    if table.rules.stands_for:  # a sampled file is meant to need little memory
        return 1
    cells = table.data.nnz if table.is_sparse else table.n_rows * table.n_columns
    each = _PROCESS_BYTES + cells * BYTES_A_CELL
    return max(1, min(MOST_JOBS, joblib.cpu_count(), memory() // 2 // each))


def _sampled(train: Dataset, estimator: Any, seconds: float) -> Dataset:
    """Each search would take a sample anyway, and to check and score every row takes too long."""
    from handful.estimators.base import affordable_rows
    from handful.sampling import stratified_sample
    from handful.study.rows import DEFAULT_FOLDS

    require_positive("max_time", seconds)
    X, y = train.X, np.asarray(train.y)
    size = affordable_rows(X, seconds / DEFAULT_FOLDS) or len(y)
    if train.outcome == "survival":  # whose measures take no weights, so the sample must be even
        size = max(size, len(y) * _LEAST_EVENTS // max(int(y["event"].sum()), 1))
    if len(y) <= size:
        return train
    has_classes = train.outcome == "classes"
    codes = estimator.target.stratify(y).codes if has_classes else np.zeros(len(y), int)
    rows, weights = stratified_sample(codes, X.rules.weights(y), size, seed=0)
    stands_for = dict(zip(y[rows].tolist(), weights.tolist(), strict=True)) if has_classes else {}
    rules = replace(X.rules, stands_for=tuple(stands_for.items()), is_sample=True)
    note = (
        f"To keep to the time limit, {len(rows):,} of the {len(y):,} rows are studied. In the "
        "tables, 'row' counts only those, and 'id' says which they are."
    )
    say(f"{note}\n")
    ids = np.arange(1, len(y) + 1).astype(object) if train.ids is None else train.ids
    by_row: Any = {"y": y, "ids": ids, "groups": train.groups, "subjects": train.subjects}
    return replace(
        train,
        X=Table(X.rows(rows).data, X.names, X.lookups, rules),
        notes=[*train.notes, note],
        **{name: cells[rows] for name, cells in by_row.items() if cells is not None},
    )


def _checksums(
    train: Dataset, test: Dataset | None, asked: StudyOptions, command: object
) -> tuple[str, str]:
    """Of the data and of the settings: all that the result depends on, wherever the files are."""
    from handful.study.rows import table_checksum

    def texts(cells: Any) -> str:
        return "" if cells is None else repr(cells.tolist())

    sets = [train, test] if test else [train]
    data = [(table_checksum(rows.X), texts(rows.y), texts(rows.groups)) for rows in sets]
    settings = {name: value for name, value in vars(asked).items() if name not in _NOT_SETTINGS}
    return joblib.hash(repr(data)), joblib.hash(repr((command, settings, handful.__version__)))


def _study(
    estimator: Any,
    train: Dataset,
    test: Dataset | None,
    asked: StudyOptions,
    output: OutputFolder,
    with_baselines: bool,
) -> "Study":
    from handful.study.study import compare, validate

    def save_and_show(model: Any) -> None:
        model = model.named(*train.outcome_names)
        say(f"{model.page().brief()}\n")
        if asked.cv == 0 and not test:  # or else the held-out score is the one to quote
            score = model.score_name[0].upper() + model.score_name[1:]
            say(f"{score} on the training rows: {model.score:.3f}. Expect less on new rows.")
        output.save_model(model)
        later = f", to replace {output.path / MODEL} at the end" if output.has_earlier else ""
        say(f"Saved {output.model}{later}")

    study = (compare if with_baselines else validate)(
        estimator,
        train.X,
        train.y,
        groups=train.groups,
        test=test and (test.X, test.y, test.groups),
        on_model=save_and_show,
        prevalence=read_prevalence(asked.prevalence) if asked.prevalence else None,
        mix=stated_mix(asked.align, asked.mix, None),
        restarts=asked.trials,
        max_time=_searching_time(asked.max_time),
        folder=output.unfinished,
        **{name: getattr(asked, name) for name in _PLANNED},
    )
    study.estimator.model_ = study.model.named(*train.outcome_names)
    return study


def _searching_time(limit: float | None) -> float | None:
    """One that is not above 0 is left for the study to refuse."""
    return max(limit - _OTHER_SECONDS, limit / 2) if limit and limit > 0 else limit


def _save_evidence(
    study: "Study", output: OutputFolder, train: Dataset, test: Dataset | None, **about: Any
) -> None:
    """Write the tables and the report, and put the result in its place."""
    try:
        from handful.report.page import write

        output.stage(METHODS, f"{study.methods}\n")
        output.save_tables(_tables(study, train, test))
        if study.trials:
            output.save_trials([model.named(*train.outcome_names) for model in study.trials.models])
        write(study, output.staged / REPORT, data=train, test=test, **about)
    except KeyboardInterrupt:
        _leave_unfinished(output)
    except Exception as error:  # whatever it is, the user must learn that the search was not lost
        output.publish_unfinished()
        reason = error if isinstance(error, HandfulError) else repr(error)
        raise HandfulError(
            f"The model is in {output.model}, but its report failed. {reason}"
        ) from None
    if study.interrupted:
        _leave_unfinished(output)
    if study.checks.problem:
        output.publish_unfinished()
        remedy = "--as-is in place of --align and --mix" if study.plan.align else "--as-is"
        if not study.plan.align and "--align" in study.checks.problem:
            remedy = "either --align with --mix, or --as-is"
        raise HandfulError(
            f"The model is in {output.model}. To score it on that test set, give the same command "
            f"with --resume and {remedy}, and without --overwrite."
        )
    output.finish()
    say(f"Saved {output.path / REPORT}. Open it in a web browser for the rest.")
    say(f"For the model's small print, and others: handful show {shlex.quote(str(output.path))}")


def _leave_unfinished(output: OutputFolder) -> None:
    report = "" if (output.staged / REPORT).exists() else ", but there is no report"
    earlier = f" What {output.path} held is still there." if output.has_earlier else ""
    output.publish_unfinished()
    tell(f"Interrupted: the model is in {output.model}{report}.{earlier}")
    tell("To finish, give the same command with --resume, and without --overwrite.")
    raise typer.Exit(INTERRUPTED)


def _tables(study: "Study", train: Dataset, test: Dataset | None) -> dict[str, Any]:
    tables = study.tables()
    for part, rows in (("validation", test or train), ("cross_validation", train)):
        name = f"{part}.predictions"
        if name in tables and rows.ids is not None:
            tables[name] = tables[name].assign(id=rows.ids[tables[name].index])
    return tables


def _predicting(reading: ReadOptions) -> Container[str]:
    """The options that `predict` needs too. A sample sheet is one if it may hold inputs."""
    asked = reading.require or reading.keep or reading.category or reading.text
    return ANY_READING.keys() - (set() if reading.outcome_columns and asked else {"labels"})


def _flags(options: ReadOptions | StudyOptions, only: Container[str] | None = None) -> list[str]:
    """The words that give these options again, with paths as the user gave them."""
    words = []
    for field in fields(options):
        if only is not None and field.name not in only:
            continue
        given, flag = getattr(options, field.name), field.name.replace("_", "-")
        if field.name in _UNREPEATED or (given == field.default and flag != "seed"):
            continue
        if isinstance(given, bool):
            words.append(f"--{flag}" if given else f"--no-{flag}")
        else:
            values = given if isinstance(given, list | tuple) else [given]
            words += [word for value in values for word in (f"--{flag}", str(value))]
    return words
