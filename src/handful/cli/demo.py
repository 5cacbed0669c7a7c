"""`handful demo`."""

import shlex
from collections.abc import Sequence
from contextlib import nullcontext, redirect_stdout
from io import StringIO
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from handful.cli import options
from handful.cli.output import MODEL, check_writable
from handful.cli.terminal import say
from handful.errors import HandfulError
from handful.files import write_atomically

_HELD_OUT = 4  # every fourth row


def demo(
    context: typer.Context,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder; handful-demo by default.")
    ] = None,
    generations: options.Generations = None,
) -> None:
    """Try it on real breast cancer data, and see the commands."""
    folder = out or _free_folder()
    check_writable(folder)
    if folder.exists() and any(folder.iterdir()):
        raise HandfulError(f"{folder} is not empty. Give --out a new folder.")
    train, test, model = folder / "train.csv", folder / "test.csv", folder / MODEL
    truth = _write_data(train, test)
    say(f"The Wisconsin diagnostic breast cancer data is now in {train} and {test}.")
    budget = [] if generations is None else ["--generations", generations]
    _run(context, ["fit", train, "--target", "diagnosis", "--out", folder, *budget])
    predicted = _run(context, ["predict", model, test], captured=True).splitlines()
    say("\n".join([*predicted[:4], "..."]))
    right = sum(mine == true for mine, true in zip(predicted[1:], truth, strict=True))
    say(f"\n{right} of the {len(truth)} rows that the search never saw are labelled correctly.")


def _free_folder() -> Path:
    folder, numbers = Path("handful-demo"), count(2)
    while folder.exists():
        folder = Path(f"handful-demo-{next(numbers)}")
    return folder


def _write_data(train: Path, test: Path) -> list[str]:
    """Returns the labels of the test rows."""
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer(as_frame=True)
    table = data.data.rename(columns=lambda name: name.replace(" ", "_"))
    table["diagnosis"] = data.target_names[data.target]
    is_held_out = table.index % _HELD_OUT == 0
    train.parent.mkdir(parents=True, exist_ok=True)
    for path, rows in ((train, table[~is_held_out]), (test, table[is_held_out])):
        write_atomically(path, rows.to_csv(index=False, lineterminator="\n").encode())
    return list(table["diagnosis"][is_held_out])


def _run(context: typer.Context, arguments: Sequence[object], captured: bool = False) -> str:
    """Print a command and run it, through the same parser as one that is typed."""
    words = list(map(str, arguments))
    say(f"\n$ handful {shlex.join(words)}")
    output = StringIO()
    with redirect_stdout(output) if captured else nullcontext():
        status = context.find_root().command.main(words, "handful", standalone_mode=False)
    if status:
        raise typer.Exit(status)
    return output.getvalue()
