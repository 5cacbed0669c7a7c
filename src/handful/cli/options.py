"""The arguments and options that several commands take, each declared once."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from handful.io.options import DateOrder, Decimal, Format, Normalize, ReadOptions

DEFAULT_SEED = 0

Data = Annotated[str, Argument(metavar="DATA", help="A data file, or - for standard input.")]
ModelFile = Annotated[
    Path, Argument(metavar="MODEL", help="A model.json, its folder, or a printed model.")
]
Columns = Annotated[
    int | None,
    Option(min=0, metavar="K", help="Use the best saved model of K columns or fewer."),
]
Out = Annotated[Path, Option(metavar="DIR", help="The folder for the result.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier result in DIR.")]


def _search(text: str, metavar: str | None = "N", **settings: Any) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="Search", **settings)


Seed = Annotated[int, _search("The same seed gives the same model.", min=0, max=2**32 - 1)]
MaxColumns = Annotated[int | None, _search("The most columns that a model may read.", min=1)]
Search = Annotated[
    Literal["guided", "classic"] | None, _search("Handful's own search, or the paper's.", None)
]
Generations = Annotated[int | None, _search("Run this many, not the search's own budget.", min=1)]
MaxTime = Annotated[float | None, _search("Stop by then, with the best so far.", "SECONDS")]
Jobs = Annotated[int | None, _search("Threads; -1 for all cores. The result is the same.")]


def _column(text: str, metavar: str | None = "COL") -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="Columns")


def _file(text: str, metavar: str | None, *flags: str) -> Any:
    return Option(*flags, help=text, metavar=metavar, rich_help_panel="Files", show_default=False)


_Names = list[str] | None
# What a model's schema settles once it is fitted.
_FITTING = {
    "target": Annotated[str | None, _column("The column of class labels.")],
    "text": Annotated[_Names, _column("Read free text as word counts. Repeatable.")],
    "category": Annotated[_Names, _column("Read as categories, not numbers. Repeatable.")],
    "drop": Annotated[_Names, _column("Leave out. Repeatable.")],
    "keep": Annotated[_Names, _column("Use, though it would be left out. Repeatable.")],
    "normalize": Annotated[Normalize | None, _column("For raw counts; the model keeps it.", None)],
}
_ANY_READING = {
    "id": Annotated[str | None, _column("The column of row IDs.")],
    "labels": Annotated[Path | None, _file("A sample sheet, or one label a line.", "FILE")],
    "transpose": Annotated[
        bool, _file("The file has a sample in each column.", None, "--transpose")
    ],
    "names": Annotated[Path | None, _file("A matrix's column names, one a line.", "FILE")],
    "row_names": Annotated[Path | None, _file("A matrix's row IDs, one a line.", "FILE")],
    "sheet": Annotated[str | None, _file("The sheet of a workbook.", "NAME")],
    "layer": Annotated[str | None, _file("The matrix of an .h5ad: X, raw or a layer.", "NAME")],
    "header": Annotated[bool, _file("The first row is data.", None, " /--no-header")],
    "format": Annotated[Format | None, _file("If its name does not say: csv, mtx, ...", "NAME")],
    "separator": Annotated[str | None, _file("One character, tab or space.", "CHAR")],
    "decimal": Annotated[Decimal | None, _file("The decimal mark.", None)],
    "date_order": Annotated[DateOrder | None, _file("For dates like 01/02/2024.", None)],
    "encoding": Annotated[str | None, _file("Of a text file, such as cp1250.", "NAME")],
}

Command = Callable[..., None]


def reads_data(*, fitting: bool) -> Callable[[Command], Command]:
    """Give a command the data-reading options, which it receives together as `reading`."""
    declared = (_FITTING if fitting else {}) | _ANY_READING
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None if (default := getattr(ReadOptions, name)) == () else default,
            annotation=annotation,
        )
        for name, annotation in declared.items()
    ]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**values: Any) -> None:
            given = {name: it for name in declared if (it := values.pop(name)) is not None}
            command(**values, reading=ReadOptions(**given))

        own = [it for it in inspect.signature(command).parameters.values() if it.name != "reading"]
        run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        run.__annotations__ = {it.name: it.annotation for it in [*own, *added]}
        return run

    return decorate
