"""The commands that read, study, print and save: `fit`, `project` and `compare`."""

import shlex
import tempfile
from collections.abc import Container
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Annotated, Any

import joblib
import psutil
import typer
from typer import Option

import handful
from handful.cli import options
from handful.cli.options import ANY_READING, StudyOptions, read_prevalence, stated_mix
from handful.cli.output import OutputFolder, open_output
from handful.cli.terminal import METHODS, MODEL, REPORT, TABLES, save_tables, say, tell
from handful.errors import HandfulError
from handful.io.options import ReadOptions
from handful.io.source import BYTES_A_CELL, memory
from handful.schema.table import Table

if TYPE_CHECKING:
    from handful.io.dataset import Dataset
    from handful.study.study import Study

INTERRUPTED = 130  # what a shell reports after Ctrl-C
_PLANNED = ("cv", "permutations", "restarts", "as_is", "align", "max_time", "scheduler", "resume")
_PASSED_ON = ("max_columns", "search", "terms", "positive", "sensitivity", "specificity")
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

MOST = 8  # enough for the six searches of a default study, and modest on a shared server
_PROCESS_BYTES = 700 * 2**20  # of a worker that compiles, before any data


def run_study(
    data: str,
    reading: ReadOptions,
    asked: StudyOptions,
    axes: int | None = None,
    with_rivals: bool = False,
) -> None:
    """Of the model that the outcome calls for or, given `axes`, of a projection."""
    if reading.event:  # --positive then says how to read the file
        reading, asked = replace(reading, positive=asked.positive), replace(asked, positive=None)
    name = "compare" if with_rivals else "fit" if axes is None else "project"
    with open_output(asked.out, asked.overwrite, asked.resume) as output:
        train = _read_labelled(data, reading)
        if reading.normalize == "cpm" and asked.terms != "pairs":  # no total changes a comparison
            say(_NEEDS_EVERY_COUNT.format(len(train.X.rules.counts)))
        test = _read_test(train, reading, asked)
        estimator = _estimator(asked, reading, axes, train)
        columns = estimator.only, reading.require
        if not output.begin(*_checksums(train, test, asked, (name, axes, *columns))):
            say(f"The run in {asked.out} is finished, so there is nothing to resume.")
            return
        study = _study(estimator, train, test, asked, output, with_rivals)
        if study.summary:
            say(f"\n{study.summary}\n")
        words = [name, data, *["--axes", str(axes)] * bool(axes)]
        command = shlex.join(["handful", *words, *_flags(reading), *_flags(asked)])
        again = [str(output.path / MODEL), data, *_flags(reading, _predicting(reading))]
        _save_evidence(study, output, train, test, command=command, predict_arguments=again)


def _predicting(reading: ReadOptions) -> Container[str]:
    """The options that `predict` needs too. A sample sheet is one if it may hold inputs."""
    asked = reading.require or reading.keep or reading.category or reading.text
    return ANY_READING.keys() - (set() if reading.outcome_columns and asked else {"labels"})


def _checksums(
    train: "Dataset", test: "Dataset | None", asked: StudyOptions, command: object
) -> tuple[str, str]:
    """Of the data and of the settings: all that the result depends on, wherever the files are."""
    import joblib

    from handful.study.rows import table_checksum

    def texts(cells: Any) -> str:
        return "" if cells is None else repr(cells.tolist())

    data = [(table_checksum(it.X), texts(it.y), texts(it.groups)) for it in (train, test) if it]
    settings = {name: it for name, it in vars(asked).items() if name not in _NOT_SETTINGS}
    return joblib.hash(repr(data)), joblib.hash(repr((command, settings, handful.__version__)))


def _study(
    estimator: Any,
    train: "Dataset",
    test: "Dataset | None",
    asked: StudyOptions,
    output: OutputFolder,
    with_rivals: bool,
) -> "Study":
    from handful.study.study import compare, validate

    def save_and_show(model: Any) -> None:
        model = model.named(*train.outcome_names)
        say(f"{model}\n")
        if asked.cv == 0 and not test:  # or else the held-out score is the one to quote
            score = model.score_name[0].upper() + model.score_name[1:]
            say(f"{score} on the training rows: {model.score:.3f}. Expect less on new rows.")
        output.save_model(model)
        later = f", to replace {output.path / MODEL} at the end" * output.has_earlier
        say(f"Saved {output.model}{later}")

    study = (compare if with_rivals else validate)(
        estimator,
        train.X,
        train.y,
        groups=train.groups,
        test=test and (test.X, test.y, test.groups),
        on_model=save_and_show,
        prevalence=read_prevalence(asked.prevalence) if asked.prevalence else None,
        mix=stated_mix(asked.align, asked.mix, None),
        folder=output.unfinished,
        **{name: getattr(asked, name) for name in _PLANNED},
    )
    study.estimator.model_ = study.model.named(*train.outcome_names)
    return study


def _estimator(
    asked: StudyOptions, reading: ReadOptions, axes: int | None, train: "Dataset"
) -> Any:
    from handful.io.raw import spelled

    given = {
        **{name: getattr(asked, name) for name in _PASSED_ON},
        "only": asked.only and _panel(asked.only, train),
        "require": [spelled(it, train.X.names or ()) for it in reading.require] or None,
        "times": asked.at,
        "max_generations": asked.generations,
        "n_jobs": default_jobs(train.X) if asked.jobs is None else asked.jobs,
        "random_state": asked.seed,
    }
    estimator, purpose = _blank_estimator(train, axes)
    given = {name: it for name, it in given.items() if it is not None}
    if given.get("search") == "guided":  # the default, and the only one for some outcomes
        del given["search"]
    unknown = sorted(given.keys() - estimator.get_params())
    if unknown := unknown + ["prevalence"] * bool(asked.prevalence and train.outcome != "classes"):
        option = "at" if unknown[0] == "times" else unknown[0]
        raise HandfulError(f"--{option} does not apply to {purpose}. Leave it out.")
    return estimator.set_params(verbose=True, **given)


def _blank_estimator(train: "Dataset", axes: int | None) -> tuple[Any, str]:
    """The estimator for this outcome, and what it is for."""
    if train.outcome == "classes":
        if axes:
            return handful.FormulaProjector(axes), "a picture"
        return handful.TeamClassifier(), "a model of classes"
    if axes:
        raise HandfulError(NEEDS_CLASSES)
    if train.outcome == "number":
        return handful.FormulaRegressor(), "a model of a number"
    return handful.FormulaSurvival(), "a model of survival"


def _panel(path: Any, train: "Dataset") -> list[str]:
    """Another file's labels and IDs are not columns that this one lacks."""
    from handful.io.panels import read_panel

    roles = {*train.outcome_names, train.id_name, train.subject_name, *train.left_out}
    return [it for it in read_panel(path, train) if it not in roles]


def _save_evidence(
    study: "Study", output: OutputFolder, train: "Dataset", test: "Dataset | None", **about: Any
) -> None:
    """Write the tables and the report, and put the result in its place."""
    try:
        from handful.files import write_atomically
        from handful.report.page import write

        write_atomically(output.staged / METHODS, f"{study.methods}\n".encode())
        if tables := _tables(study, train, test):
            save_tables(tables, output.staged / TABLES)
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


def _leave_unfinished(output: OutputFolder) -> None:
    report = "" if (output.staged / REPORT).exists() else ", but there is no report"
    earlier = f" What {output.path} held is still there." * output.has_earlier
    output.publish_unfinished()
    tell(f"Interrupted: the model is in {output.model}{report}.{earlier}")
    tell("To finish, give the same command with --resume, and without --overwrite.")
    raise typer.Exit(INTERRUPTED)


def _tables(study: "Study", train: "Dataset", test: "Dataset | None") -> dict[str, Any]:
    tables = study.tables()
    for part, rows in (("validation", test or train), ("cross_validation", train)):
        if (
            found := tables.get(name := f"{part}.predictions")
        ) is not None and rows.ids is not None:
            tables[name] = found.assign(id=rows.ids[found.index])
    return tables


def _flags(options: ReadOptions | StudyOptions, only: Container[str] | None = None) -> list[str]:
    """The words that give these options again, with paths as the user gave them."""
    words = []
    for field in (it for it in fields(options) if only is None or it.name in only):
        given, flag = getattr(options, field.name), field.name.replace("_", "-")
        if field.name in _UNREPEATED or (given == field.default and flag != "seed"):
            continue
        if isinstance(given, bool):
            words.append(f"--{flag}" if given else f"--no-{flag}")
        else:
            values = given if isinstance(given, list | tuple) else [given]
            words += [word for it in values for word in (f"--{flag}", str(it))]
    return words


def _read_labelled(data: str, reading: ReadOptions, like: "Dataset | None" = None) -> "Dataset":
    """Read a file, and say what was read."""
    from handful.io.reading import read
    from handful.wording import listed

    dataset = read(data, model=like, **vars(reading))
    if dataset.y is None:
        columns = f" Its columns include {listed(dataset.X.names, 12)}." if dataset.X.names else ""
        raise HandfulError(
            f"Name the column to predict in {dataset.source} with --target, or for survival give "
            f"--time and --event. If the outcomes are in another file, give that to "
            f"{'--test-labels' if like else '--labels'}.{columns}"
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
    labels = asked.test_labels or (reading.labels if reading.outcome_columns else None)
    test = _read_labelled(asked.test, replace(reading, labels=labels, row_names=None), train)
    test.check_apart(train)
    return test


def default_jobs(table: Table) -> int:
    """The idle cores, as far as half of the memory allows."""
    try:
        tempfile.gettempdir()
    except OSError:  # joblib's workers need one
        return 1
    cells = table.data.nnz if table.is_sparse else table.n_rows * table.width
    each = _PROCESS_BYTES + cells * BYTES_A_CELL
    most = 1 if table.rules.stands_for else MOST  # a sampled file is meant to need little memory
    return max(1, min(_idle_cores(), most, memory() // 2 // each))


def _idle_cores() -> int:
    """Starting a worker takes seconds of CPU, which on a busy core slows a small study down."""
    idle = sum(1 - busy / 100 for busy in psutil.cpu_percent(interval=0.1, percpu=True))
    return min(round(idle), joblib.cpu_count())  # which knows a container's limit


@options.runs_study()
def fit(data: options.Data, *, asked: options.StudyOptions, reading: ReadOptions) -> None:
    """Find a formula, test it on held-out rows, and write a report.

    Give --target COL, or --time COL --event COL. Repeat an option such as --drop to name several
    columns.
    """
    run_study(data, reading, asked)


@options.runs_study(without=options.NOT_FOR_PICTURES)
def project(
    data: options.Data,
    *,
    axes: Annotated[int, Option(min=2, max=3, metavar="N", help="2 axes, or 3.")] = 2,
    survival: Annotated[str | None, Option("--time", "--event", hidden=True)] = None,
    asked: options.StudyOptions,
    reading: ReadOptions,
) -> None:
    """Find two or three formulas that draw the classes apart."""
    if survival:
        raise HandfulError(NEEDS_CLASSES)
    run_study(data, reading, asked, axes)


@options.runs_study()
def compare(
    data: options.Data,
    *,
    axes: Annotated[
        int | None,
        Option(min=2, max=3, metavar="N", help="Compare pictures with N axes, as project draws."),
    ] = None,
    asked: options.StudyOptions,
    reading: ReadOptions,
) -> None:
    """As fit, beside other methods, and say which is ahead."""
    run_study(data, reading, asked, axes, with_rivals=True)
