"""The commands. Each imports what is heavy only when it runs, so that help is quick."""

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import handful
from handful.cli import options
from handful.cli.options import read_prevalence, stated_mix
from handful.cli.output import MODEL
from handful.cli.terminal import as_fields, csv_lines, harmless, number_fields, say, tell
from handful.errors import HandfulError
from handful.export import Language
from handful.files import write_atomically
from handful.io.options import ReadOptions

# No row is written until so many have been checked. A taller file is judged again at its end.
HELD_ROWS = 50_000


def _classes(flag: str, text: str) -> Any:
    return Option(flag, help=text, rich_help_panel=options.CLASSES)


@options.runs_study()
def fit(data: options.Data, *, asked: options.StudyOptions, reading: ReadOptions) -> None:
    """Find a formula, test it on held-out rows, and write a report.

    Give --target COL, or --time COL --event COL. Repeat an option such as --drop to name several
    columns.
    """
    from handful.cli.studying import run_study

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
    from handful.cli.studying import NEEDS_CLASSES, run_study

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
    from handful.cli.studying import run_study

    run_study(data, reading, asked, axes, with_baselines=True)


@options.reads_data()
def predict(
    model: options.ModelFile,
    data: options.Data,
    *,
    columns: options.Columns = None,
    length: options.Length = None,
    at: options.At = None,
    probabilities: Annotated[bool, _classes("--probabilities", "Add each class's risk.")] = False,
    formula: Annotated[bool, _classes("--formula", "Add the formula that gave the label.")] = False,
    abstain: Annotated[bool, _classes("--abstain", "Write unknown for doubtful rows.")] = False,
    prevalence: options.Prevalence = None,
    align: options.Align = False,
    mix: options.Mix = None,
    as_is: options.AsIs = False,
    reading: ReadOptions,
) -> None:
    """Print a model's prediction for each row, as CSV."""
    from handful.io.reading import read_blocks

    chosen = _load(model, columns, length, prevalence, at)
    stated = stated_mix(align, mix, prevalence)
    told: set[str] = set()
    if align:  # every row has a say before the first is labelled
        whole = handful.read(data, model=chosen, **vars(reading))
        _tell_new(whole.notes, told)
        chosen = _aligned(chosen, whole.X, stated)
    check, streaming = None, False
    held: list[str] = []  # the lines of each block that is not yet written
    for block in [whole] if align else read_blocks(data, chosen, reading):
        rows = chosen._read(block.X)
        outputs = chosen.outputs(rows, probabilities, formula, abstain)
        if check is None:
            id_name = [] if block.ids is None else [block.id_name or "id"]
            names = as_fields([*id_name, *(output.name for output in outputs)])
            held.append(csv_lines([name] for name in names))
        held.append(_lines(block.ids, outputs))
        _tell_new(block.notes, told)
        check = chosen.check(rows, check)
        if not streaming and check.rows >= HELD_ROWS:
            if not as_is:
                check.raise_if_refused()
            streaming = True
        if streaming:
            _write(held)
    _judge(check, as_is)
    _write(held)


def _tell_new(notes: list[str], told: set[str]) -> None:
    for note in notes:
        if note not in told:
            told.add(note)
            tell(note)


def _lines(ids: Any, outputs: list[Any]) -> str:
    columns = [] if ids is None else [as_fields(ids)]
    for _, values, texts in outputs:
        if texts is None:
            columns.append(number_fields(values))
        else:
            columns.append(list(map(as_fields(texts).__getitem__, values.tolist())))
    return csv_lines(columns)


def _write(held: list[str]) -> None:
    sys.stdout.writelines(held)
    held.clear()


@options.reads_data(with_outcome=True)
def score(
    model: options.ModelFile,
    data: options.Data,
    *,
    columns: options.Columns = None,
    length: options.Length = None,
    prevalence: options.Prevalence = None,
    as_is: options.AsIs = False,
    align: options.Align = False,
    mix: options.Mix = None,
    reading: ReadOptions,
) -> None:
    """Measure a model on rows whose outcome is known."""
    chosen = _load(model, columns, length)
    stated = stated_mix(align, mix, prevalence)
    asked = {"prevalence": read_prevalence(prevalence)} if prevalence else {}
    if asked:
        chosen.with_prevalence(**asked)  # refused by a model that has no classes
    dataset = handful.read(data, model=chosen, **vars(_with_outcome_of(chosen, reading)))
    if dataset.y is None:
        raise HandfulError(
            f"Name the outcome in {dataset.source} with --target, or with --time and --event; or "
            "give a file of outcomes with --labels."
        )
    for note in dataset.notes:
        tell(note)
    if align:
        chosen = _aligned(chosen, dataset.X, stated)
    result = chosen.evaluate(dataset.X, dataset.y, as_is=True, groups=dataset.groups, **asked)
    _judge(chosen.check(dataset.X), as_is)
    say(result.with_model())


def _with_outcome_of(model: Any, reading: ReadOptions) -> ReadOptions:
    """A number, or a time and an event, has its name in training unless another is given."""
    if reading.outcome_columns or model.outcome == "classes":
        return reading
    return replace(reading, **dict(zip(model.outcome_parts, model.outcome_names, strict=False)))


@options.reads_data()
def show(
    model: options.ModelFile,
    *,
    columns: options.Columns = None,
    length: options.Length = None,
    at: options.At = None,
    prevalence: options.Prevalence = None,
    align: options.AlignTo = None,
    mix: options.Mix = None,
    full: Annotated[
        bool, Option("--full", help="Print all of it, to edit and load again.")
    ] = False,
    reading: ReadOptions,
) -> None:
    """Print a saved model with all its rules, and list its alternatives."""
    chosen = _load(model, columns, length, prevalence, at)
    chosen = _aligned_to_file(chosen, align, reading, stated_mix(align, mix, prevalence))
    say(chosen.to_text().rstrip() if full else chosen)
    if len(chosen.front) > 1:
        say("\nThe best model for each width and length. --columns K and --length N pick one.\n")
        say(chosen.front)


@options.reads_data()
def export(
    model: options.ModelFile,
    *,
    to: Annotated[Language, Option(metavar="KIND", help="python, r, sql, c, latex or excel.")],
    columns: options.Columns = None,
    length: options.Length = None,
    at: options.At = None,
    prevalence: options.Prevalence = None,
    align: options.AlignTo = None,
    mix: options.Mix = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write here, not on standard output.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing FILE.")] = False,
    reading: ReadOptions,
) -> None:
    """Write a model as code or a workbook that needs no Handful."""
    if to == "excel" and (out is None or out.suffix.lower() != ".xlsx"):
        raise HandfulError("A workbook needs a file that ends in .xlsx. Add --out model.xlsx.")
    if out is not None and os.path.exists(out):
        if not os.path.isfile(out):
            raise HandfulError(f"{out} is not a file. Give --out a file's name.")
        if not overwrite:
            raise HandfulError(f"{out} exists. Give another --out, or add --overwrite.")
    chosen = _load(model, columns, length, prevalence, at)
    chosen = _aligned_to_file(chosen, align, reading, stated_mix(align, mix, prevalence))
    content = chosen.export(to)
    if out is not None:
        write_atomically(out, content if isinstance(content, bytes) else content.encode())
        tell(f"Saved {out}")
    else:  # SQL has no escapes, so a name's control characters must reach a file unchanged
        sys.stdout.write(harmless(content) if sys.stdout.isatty() else content)


def _load(
    path: Path,
    columns: int | None,
    length: int | None,
    prevalence: list[str] | None = None,
    at: list[float] | None = None,
) -> Any:
    """The chosen model of a file or a folder, or the best within these limits."""
    model = handful.load(path / MODEL if os.path.isdir(path) else path)
    if columns is not None or length is not None:
        model = model.front.at_most(columns, length=length)
    if at:
        if model.outcome != "survival":
            raise HandfulError("--at applies only to a model of survival. Leave it out.")
        model = model.at_times(at)
    return model.with_prevalence(read_prevalence(prevalence)) if prevalence else model


def _aligned(model: Any, X: Any, mix: Any) -> Any:
    moved = model.aligned_to(X, mix)
    if moved.formulas == model.formulas:
        tell("The model suits the scale of this data already, so aligning changed nothing.")
        return moved
    if mix == "same":
        assumed = "their outcomes to be spread as in training"
    else:
        shares = mix if isinstance(mix, dict) else {model.classes[model.risks.positive]: mix}
        assumed = ", ".join(f'{100 * share:g}% to be "{label}"' for label, share in shares.items())
    tell(f"Aligned to these {len(X):,} rows, taking {assumed}.")
    return moved


def _aligned_to_file(model: Any, path: Path | None, reading: ReadOptions, mix: Any) -> Any:
    if path is None:
        if reading != ReadOptions():
            raise HandfulError("Options on reading a file need one. Add --align FILE.")
        return model
    dataset = handful.read(path, model=model, **vars(reading))
    for note in dataset.notes:
        tell(note)
    return _aligned(model, dataset.X, mix)


def _judge(check: Any, as_is: bool) -> None:
    """Refuse the rows of a check, or remark on them."""
    if not as_is:
        check.raise_if_refused()
    for remark in check.remarks:
        tell(remark)
