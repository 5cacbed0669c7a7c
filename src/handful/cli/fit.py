"""`handful fit`."""

from handful.cli import options
from handful.cli.studying import run_study
from handful.io.options import ReadOptions


@options.runs_study()
def fit(data: options.Data, *, asked: options.StudyOptions, reading: ReadOptions) -> None:
    """Search for a team of formulas that labels the rows, save it in DIR, and validate it."""
    run_study(data, reading, asked)
