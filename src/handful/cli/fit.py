"""`handful fit`."""

from handful.cli import options
from handful.cli.studying import run_study
from handful.io.options import ReadOptions


@options.runs_study()
def fit(data: options.Data, *, asked: options.StudyOptions, reading: ReadOptions) -> None:
    """Search for short formulas that label the rows, save them in DIR, and validate them."""
    run_study(data, reading, asked)
