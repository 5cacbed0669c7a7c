"""The arguments and options that several commands take, each declared once."""

import inspect
from collections.abc import Callable, Container
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from handful.cli.using import read_share
from handful.io.options import DateOrder, Decimal, Format, Normalize, ReadOptions

Data = Annotated[str, Argument(metavar="DATA", help="A data file, or - for standard input.")]
ModelFile = Annotated[
    Path, Argument(metavar="MODEL", help="A model.json, its folder, or a printed model.")
]
Columns = Annotated[
    int | None,
    Option(min=0, metavar="K", help="Use the best saved model of K columns or fewer."),
]


def _search(text: str, metavar: str | None = "N", **settings: Any) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="Search", **settings)


def _model(text: str, metavar: str | None, **settings: Any) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="Model", **settings)


def _study(text: str, metavar: str | None, *flags: str, **settings: Any) -> Any:
    return Option(*flags, help=text, metavar=metavar, rich_help_panel="Validation", **settings)


Generations = Annotated[int | None, _search("Run this many, not the search's own budget.", min=1)]


@dataclass(frozen=True, kw_only=True)
class StudyOptions:
    """The options that fit, project and compare share. None keeps the default of Python."""

    out: Annotated[Path, Option(metavar="DIR", help="The folder for the result.")]
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an earlier result.")] = False
    resume: Annotated[bool, Option("--resume", help="Go on with a run that was cut off.")] = False
    seed: Annotated[int, _search("The same seed gives the same model.", min=0, max=2**32 - 1)] = 0
    max_columns: Annotated[
        int | None, _model("The most that it may read: 50, or 12 for a projection.", "N", min=1)
    ] = None
    only: Annotated[
        Path | None, _model("Choose among a panel, or the columns of another file.", "FILE")
    ] = None
    terms: Annotated[
        Literal["any", "linear", "pairs", "points"] | None,
        _model("any, linear, pairs (A > B, for other labs) or points (a score card).", "KIND"),
    ] = None
    positive: Annotated[str | None, _model("Of two classes, the one to find.", "CLASS")] = None
    sensitivity: Annotated[
        float | None,
        _model(
            "Set the threshold to find this share of it: 0.9 or 90%.", "SHARE", parser=read_share
        ),
    ] = None
    specificity: Annotated[
        float | None,
        _model("Or to clear this share of the other class.", "SHARE", parser=read_share),
    ] = None
    prevalence: Annotated[
        list[str] | None, _model("Give risks for this share: 0.01, 1%, or CLASS=0.01.", "SHARE")
    ] = None
    search: Annotated[
        Literal["guided", "classic"] | None, _search("Handful's own search, or the paper's.", None)
    ] = None
    generations: Generations = None
    max_time: Annotated[float | None, _search("Shared among all the searches.", "SECONDS")] = None
    jobs: Annotated[
        int | None, _search("Cores: by default, up to 8 idle ones. The result is the same.")
    ] = None
    scheduler: Annotated[str | None, _search("Send runs to a Dask cluster.", "ADDRESS")] = None
    cv: Annotated[
        int | None, _study("Repeat the search in N folds: 5 by default, 0 to skip.", "N", min=0)
    ] = None
    test: Annotated[
        str | None, _study("A test set, in place of the folds or with --cv.", "FILE")
    ] = None
    test_labels: Annotated[Path | None, _study("Its labels, laid out as for --labels.", "FILE")] = (
        None
    )
    as_is: Annotated[
        bool, _study("Score a test set that is unlike the training rows.", None, "--as-is")
    ] = False
    align: Annotated[
        bool, _study("Move the model to the test set's scale, to score it.", None, "--align")
    ] = False
    permutations: Annotated[
        int, _study("Validate N label shuffles too, for a p-value. Give 19 or more.", "N", min=0)
    ] = 0
    restarts: Annotated[
        int, _study("Search from N more seeds, to see which columns recur.", "N", min=0)
    ] = 0


TEAM_ONLY = ("require", "terms", "positive", "sensitivity", "specificity", "prevalence")


def _column(text: str, metavar: str | None = "COL") -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="Columns")


def _file(text: str, metavar: str | None, *flags: str) -> Any:
    return Option(*flags, help=text, metavar=metavar, rich_help_panel="Files", show_default=False)


_Names = list[str] | None
# What a model's schema settles once it is fitted.
_FITTING = {
    "require": Annotated[
        _Names, _model("Always include it, and report the gain. Repeatable.", "COL")
    ],
    "target": Annotated[str | None, _column("The column of class labels.")],
    "group": Annotated[
        str | None, _column("Never part rows that share it: by default a patient's ID. Or none.")
    ],
    "text": Annotated[_Names, _column("Read free text as word counts. Repeatable.")],
    "category": Annotated[_Names, _column("Read as categories, not numbers. Repeatable.")],
    "keep": Annotated[_Names, _column("Use, though it would be left out. Repeatable.")],
    "normalize": Annotated[Normalize | None, _column("For raw counts; the model keeps it.", None)],
}
ANY_READING = {
    "id": Annotated[str | None, _column("The column of row IDs.")],
    "drop": Annotated[_Names, _column("Leave out. Repeatable.")],
    "labels": Annotated[Path | None, _file("A sample sheet, or one label a line.", "FILE")],
    "transpose": Annotated[
        bool, _file("The file has a sample in each column.", None, "--transpose")
    ],
    "names": Annotated[Path | None, _file("A matrix's column names, one a line.", "FILE")],
    "row_names": Annotated[Path | None, _file("A matrix's row IDs, one a line.", "FILE")],
    "sheet": Annotated[str | None, _file("The sheet of a workbook.", "NAME")],
    "layer": Annotated[str | None, _file("The matrix of an .h5ad: X, raw or a layer.", "NAME")],
    "feature_type": Annotated[
        _Names, _file("Of single cells: genes by default, or all. Repeatable.", "TYPE")
    ],
    "header": Annotated[bool, _file("The first row is data.", None, " /--no-header")],
    "skip_rows": Annotated[str | None, _file("Rows of the file to leave out: 2-4,9.", "ROWS")],
    "format": Annotated[Format | None, _file("If its name does not say: csv, mtx, ...", "NAME")],
    "separator": Annotated[str | None, _file("One character, tab or space.", "CHAR")],
    "decimal": Annotated[Decimal | None, _file("The decimal mark.", None)],
    "date_order": Annotated[DateOrder | None, _file("For dates like 01/02/2024.", None)],
    "encoding": Annotated[str | None, _file("Of a text file, such as cp1250.", "NAME")],
}

Command = Callable[..., None]


def reads_data(*, fitting: bool) -> Callable[[Command], Command]:
    """Give a command the data-reading options, which it receives together as `reading`."""
    return _together("reading", ReadOptions, (_FITTING if fitting else {}) | ANY_READING)


def runs_study(*, without: Container[str] = ()) -> Callable[[Command], Command]:
    """Give a command those, and the StudyOptions as `asked`."""
    asked, reading = (
        {name: it for name, it in declared.items() if name not in without}
        for declared in (StudyOptions.__annotations__, _FITTING | ANY_READING)
    )
    with_asked = _together("asked", StudyOptions, asked)
    return lambda command: _together("reading", ReadOptions, reading)(with_asked(command))


def _together(argument: str, kind: type, declared: dict[str, Any]) -> Callable[[Command], Command]:
    defaults = {name: getattr(kind, name, inspect.Parameter.empty) for name in declared}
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
            given = {name: it for name in declared if (it := values.pop(name)) is not None}
            command(**values, **{argument: kind(**given)})

        own = [it for it in inspect.signature(command).parameters.values() if it.name != argument]
        run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        run.__annotations__ = {it.name: it.annotation for it in [*own, *added]}
        return run

    return decorate
