"""`handful compare`."""

from typing import Annotated

from typer import Option

from handful.cli import options
from handful.cli.studying import run_study
from handful.io.options import ReadOptions


@options.runs_study()
def compare(
    data: options.Data,
    *,
    axes: Annotated[
        int | None,
        Option(min=2, max=3, metavar="N", help="Compare a projection on N axes, not a team."),
    ] = None,
    asked: options.StudyOptions,
    reading: ReadOptions,
) -> None:
    """Fit and validate beside other methods, on the same splits, and say who is ahead."""
    run_study(data, reading, asked, axes, with_rivals=True)
