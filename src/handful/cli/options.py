"""The arguments and options that several commands take, each declared once."""

import inspect
import re
from collections.abc import Callable, Container
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, BadParameter, Option
from typer.core import TyperCommand

from handful.errors import HandfulError
from handful.io.options import DateOrder, Decimal, Format, Normalize, ReadOptions, TargetOutcome

Data = Annotated[str, Argument(metavar="DATA", help="A data file, or - for standard input.")]
ModelFile = Annotated[
    Path, Argument(metavar="MODEL", help="The folder that fit wrote, a model.json, or its text.")
]
Columns = Annotated[
    int | None, Option(min=0, metavar="K", help="Use the best saved model of up to K columns.")
]
Length = Annotated[
    int | None,
    Option(min=0, metavar="N", help="Use the best saved model of length N or less."),
]

OUTCOME = "What to predict"
RESULT = "The result"
MODEL = "The model"
CLASSES = "For classes"
VALIDATION = "Testing it on new rows"
SEARCH = "The search"
COLUMNS = "Columns"
FILES = "Files"
RARE = "Rarely needed; an error or the manual says when"
NOT_FOR_PICTURES = {
    *("time", "event", "at", "require", "terms", "increasing", "decreasing"),
    *("positive", "sensitivity", "specificity", "prevalence"),
}

_Names = list[str] | None
Command = Callable[..., None]

Prevalence = Annotated[
    list[str] | None,
    Option(
        metavar="SHARE", help="Give risks for this mix: 1%, or CLASS=0.01.", rich_help_panel=CLASSES
    ),
]
At = Annotated[
    list[float] | None, Option(metavar="TIME", help="A time at which to give survival. Repeatable.")
]
AsIs = Annotated[bool, Option("--as-is", help="Use even rows unlike the training rows.")]
Align = Annotated[bool, Option("--align", help="First move the model to this lab's scale.")]
AlignTo = Annotated[
    Path | None, Option(metavar="FILE", help="First move the model to this file's scale.")
]
Mix = Annotated[
    list[str] | None,
    Option(metavar="SHARE", help="For --align, that lab's mix: same, 20%, or CLASS=0.2."),
]

_SHARE = r"\s*([-+]?[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?)\s*(%?)\s*"
_GROUPS = (OUTCOME, RESULT, MODEL, CLASSES, VALIDATION, COLUMNS, FILES, SEARCH)


def _in(group: str) -> Callable[..., Any]:
    def option(text: str, metavar: str | None, *flags: str, **settings: Any) -> Any:
        return Option(*flags, help=text, metavar=metavar, rich_help_panel=group, **settings)

    return option


_outcome, _result, _model = _in(OUTCOME), _in(RESULT), _in(MODEL)
_classes, _study, _search = _in(CLASSES), _in(VALIDATION), _in(SEARCH)
_column, _file, _rare = _in(COLUMNS), _in(FILES), _in(RARE)

Generations = Annotated[int | None, _search("Search for just N rounds.", "N", min=1)]


def read_share(text: str) -> float:
    if not (found := re.fullmatch(_SHARE, text)):
        raise BadParameter("give a share such as 0.9 or 90%")
    return _share(*found.groups())


@dataclass(frozen=True, kw_only=True)
class StudyOptions:
    """The options that fit, project and compare share. None keeps the default of Python."""

    out: Annotated[Path, _result("The folder for the model and its report.", "DIR")]
    overwrite: Annotated[bool, _result("Replace an earlier result.", None, "--overwrite")] = False
    resume: Annotated[bool, _result("Go on with a run that was cut off.", None, "--resume")] = False
    positive: Annotated[
        str | None, _outcome("The class to find, or the value that is the event.", "VALUE")
    ] = None
    at: Annotated[
        list[float] | None, _outcome("A time at which to give survival. Repeatable.", "TIME")
    ] = None
    max_columns: Annotated[int | None, _model("Use at most N columns in all.", "N", min=1)] = None
    max_length: Annotated[
        int | None, _model("Name columns at most N times for a class or a formula.", "N", min=1)
    ] = None
    only: Annotated[Path | None, _model("Choose among the columns that it names.", "FILE")] = None
    terms: Annotated[
        Literal["any", "linear", "markers", "pairs", "points"] | None,
        _model("any, linear, markers, pairs (A > B) or points (a card).", "KIND"),
    ] = None
    increasing: Annotated[_Names, _model("The risk or number may only rise with it.", "COL")] = None
    decreasing: Annotated[_Names, _model("It may only fall with this one.", "COL")] = None
    sensitivity: Annotated[
        float | None,
        _classes("Find this share of the positive rows: 0.9 or 90%.", "SHARE", parser=read_share),
    ] = None
    specificity: Annotated[
        float | None, _classes("Or clear this share of the others.", "SHARE", parser=read_share)
    ] = None
    prevalence: Annotated[
        list[str] | None, _classes("Give risks for this mix: 1%, or CLASS=0.01.", "SHARE")
    ] = None
    seed: Annotated[
        int, _search("The same seed gives the same model. Default: 0.", "N", min=0, max=2**32 - 1)
    ] = 0
    search: Annotated[
        Literal["guided", "classic"] | None, _search("guided, or classic: the papers'.", "KIND")
    ] = None
    generations: Generations = None
    max_time: Annotated[float | None, _search("End in about this time.", "SECONDS")] = None
    jobs: Annotated[int | None, _search("Cores to use. Default: up to 8.", "N")] = None
    scheduler: Annotated[str | None, _search("Run on this Dask cluster.", "ADDRESS")] = None
    cv: Annotated[int | None, _study("Cross-validate in N folds: 5, or 0 to skip.", "N", min=0)] = (
        None
    )
    test: Annotated[str | None, _study("Test on this file instead, or with --cv too.", "FILE")] = (
        None
    )
    test_labels: Annotated[Path | None, _study("Its outcomes, as for --labels.", "FILE")] = None
    align: Annotated[
        bool, _study("First move the model to the test set's scale.", None, "--align")
    ] = False
    mix: Annotated[
        list[str] | None, _study("For --align, its mix: same, 20%, or CLASS=0.2.", "SHARE")
    ] = None
    as_is: Annotated[
        bool, _study("Test even on rows unlike the training rows.", None, "--as-is")
    ] = False
    permutations: Annotated[
        int, _study("A p-value from N shuffled outcomes: 19 or more.", "N", min=0)
    ] = 0
    trials: Annotated[
        int,
        _study("Search N more times, and keep each model.", "N", "--restarts", "--trials", min=0),
    ] = 0


_OUTCOME = {
    "target": Annotated[str | None, _outcome("The column of classes or numbers.", "COL")],
    "time": Annotated[str | None, _outcome("For survival: how long each row was followed.", "COL")],
    "event": Annotated[str | None, _outcome("For survival: whether the event happened.", "COL")],
    "group": Annotated[
        str | None, _column("Keep rows that share it together: a patient's ID.", "COL")
    ],
}

# What a model's schema settles once it is fitted.
_FITTING = _OUTCOME | {
    "outcome": Annotated[
        TargetOutcome | None, _outcome("classes or number, if --target is misjudged.", "KIND")
    ],
    "require": Annotated[_Names, _model("Always include it, and report the gain.", "COL")],
    "text": Annotated[_Names, _column("Read it as free text, word by word.", "COL")],
    "category": Annotated[_Names, _column("Read its numbers as codes.", "COL")],
    "keep": Annotated[_Names, _column("Use it, though it would be left out.", "COL")],
    "normalize": Annotated[Normalize | None, _column("For raw counts: log1p or cpm.", "RULE")],
}

ANY_READING = {
    "drop": Annotated[_Names, _column("Leave it out.", "COL")],
    "id": Annotated[str | None, _column("The column of row IDs.", "COL")],
    "labels": Annotated[Path | None, _file("A sample sheet, or one outcome a line.", "FILE")],
    "transpose": Annotated[bool, _file("Each column of DATA is a sample.", None, "--transpose")],
    "sheet": Annotated[str | None, _file("The sheet of a workbook.", "NAME")],
    "layer": Annotated[str | None, _file("The matrix of an .h5ad: X, raw or a layer.", "NAME")],
    "names": Annotated[Path | None, _rare("A matrix's column names, one a line.", "FILE")],
    "row_names": Annotated[Path | None, _rare("A matrix's row IDs, one a line.", "FILE")],
    "feature_type": Annotated[_Names, _rare("Of single cells: genes by default, or all.", "TYPE")],
    "header": Annotated[bool, _rare("The first row is data.", None, " /--no-header")],
    "skip_rows": Annotated[str | None, _rare("Rows of the file to leave out: 2-4,9.", "ROWS")],
    "format": Annotated[Format | None, _rare("If its name does not say: csv, mtx, ...", "NAME")],
    "separator": Annotated[str | None, _rare("One character, tab or space.", "CHAR")],
    "decimal": Annotated[Decimal | None, _rare("The decimal mark: point or comma.", "MARK")],
    "date_order": Annotated[DateOrder | None, _rare("For 01/02/2024: dmy or mdy.", "ORDER")],
    "encoding": Annotated[str | None, _rare("Of a text file, such as cp1250.", "NAME")],
}


def reads_data(*, with_outcome: bool = False) -> Callable[[Command], Command]:
    """Give a command the data-reading options, which it receives together as `reading`."""
    positive = Annotated[str | None, _outcome("The value of --event that is the event.", "VALUE")]
    declared = _OUTCOME | {"positive": positive} if with_outcome else {}
    return _together("reading", ReadOptions, declared | ANY_READING)


def runs_study(*, without: Container[str] = ()) -> Callable[[Command], Command]:
    """Give a command those, and the StudyOptions as `asked`."""
    asked, reading = (
        {name: annotation for name, annotation in declared.items() if name not in without}
        for declared in (StudyOptions.__annotations__, _FITTING | ANY_READING)
    )
    with_asked = _together("asked", StudyOptions, asked)
    return lambda command: with_asked(_together("reading", ReadOptions, reading)(command))


def _together(
    argument: str, holder: type, declared: dict[str, Any]
) -> Callable[[Command], Command]:
    """Show Typer each declared option in place of `argument`, which gets them all in a `holder`."""
    defaults = {name: getattr(holder, name, inspect.Parameter.empty) for name in declared}
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None if defaults[name] == () else defaults[name],
            annotation=annotation,
        )
        for name, annotation in declared.items()
    ]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**values: Any) -> None:
            given = {name: value for name in declared if (value := values.pop(name)) is not None}
            command(**values, **{argument: holder(**given)})

        own = inspect.signature(command).parameters
        shown = [own[name] for name in own if name != argument] + added
        run.__signature__ = inspect.Signature(shown)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in shown}
        return run

    return decorate


def stated_mix(align: object, mix: list[str] | None, prevalence: list[str] | None) -> Any:
    """As `aligned_to` takes it. --prevalence serves where there is no --mix."""
    if not mix:
        return read_prevalence(prevalence) if prevalence else None
    if not align:
        raise HandfulError("--mix describes a cohort to align to. Add --align, or leave it out.")
    return "same" if mix == ["same"] else read_prevalence(mix, "--mix", "same, a share")


def read_prevalence(
    options: list[str], flag: str = "--prevalence", wanted: str = "a share"
) -> float | dict[str, float]:
    """The values of --prevalence, as `with_prevalence` takes them."""
    text = ",".join(options)
    if alone := re.fullmatch(_SHARE, text):
        return _share(*alone.groups())
    named = rf"(.+?)={_SHARE}(?:,\s*|$)"
    if re.sub(named, "", text) or not text:
        raise HandfulError(f"{flag} is {text!r}. Give {wanted} such as 0.01 or 1%, or CLASS=0.01.")
    return {label: _share(number, sign) for label, number, sign in re.findall(named, text)}


def _share(number: str, percent_sign: str) -> float:
    return float(f"{float(number) / 100:.12g}") if percent_sign else float(number)


class GroupedCommand(TyperCommand):
    """Its help lists the options under headings, and only names the rare ones."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        shown: list[Any] = [each for each in self.params if not getattr(each, "hidden", False)]
        arguments = [argument for argument in shown if argument.param_type_name == "argument"]
        options = [option for option in shown if option not in arguments]
        needed = [argument.metavar for argument in arguments]
        needed += [_usage(option) for option in options if option.required]
        formatter.write_usage(ctx.command_path, " ".join([*needed, "[OPTIONS]"]))
        formatter.write_paragraph()
        formatter.write_text(self.help or "")
        if arguments:
            formatter.write_paragraph()
            formatter.write_dl([(f"  {argument.metavar}", argument.help) for argument in arguments])
        for group in _GROUPS:
            if members := [
                option for option in options if (option.rich_help_panel or RESULT) == group
            ]:
                with formatter.section(group):
                    formatter.write_dl(
                        [(_usage(option).ljust(19), option.help) for option in members]
                    )
        if rare := [_flag(option) for option in options if option.rich_help_panel == RARE]:
            with formatter.section(RARE):
                for start in range(0, len(rare), 5):
                    formatter.write_text("  ".join(rare[start : start + 5]))


def _flag(option: Any) -> str:
    return str([*option.opts, *option.secondary_opts][-1])


def _usage(option: Any) -> str:
    return _flag(option) if option.is_flag else f"{_flag(option)} {option.metavar}"
