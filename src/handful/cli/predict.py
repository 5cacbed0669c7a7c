"""`handful predict`."""

import csv
import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Annotated, Any

from typer import Option

from handful.cli import options
from handful.cli.help import CLASSES
from handful.cli.terminal import as_text, tell
from handful.cli.using import (
    Align,
    AsIs,
    At,
    Mix,
    Prevalence,
    aligned,
    chosen_model,
    judge,
    stated_mix,
)
from handful.io.options import ReadOptions

# No row is written until so many have been checked. A taller file is judged again at its end.
HELD_ROWS = 50_000


def _classes(flag: str, text: str) -> Any:
    return Option(flag, help=text, rich_help_panel=CLASSES)


@options.reads_data()
def predict(
    model: options.ModelFile,
    data: options.Data,
    *,
    columns: options.Columns = None,
    at: At = None,
    probabilities: Annotated[bool, _classes("--probabilities", "Add each class's risk.")] = False,
    formula: Annotated[bool, _classes("--formula", "Add the formula that gave the label.")] = False,
    abstain: Annotated[bool, _classes("--abstain", "Write unknown for doubtful rows.")] = False,
    prevalence: Prevalence = None,
    align: Align = False,
    mix: Mix = None,
    as_is: AsIs = False,
    reading: ReadOptions,
) -> None:
    """Print a model's prediction for each row, as CSV."""
    from handful.io.reading import read, read_blocks

    chosen = chosen_model(model, columns, prevalence, at)
    stated = stated_mix(align, mix, prevalence)
    told: set[str] = set()
    if align:  # every row has a say before the first is labelled
        whole = read(data, model=chosen, **vars(reading))
        _tell_new(whole.notes, told)
        chosen = aligned(chosen, whole.X, stated)
    check, streaming = None, False
    held: list[Iterable[Any]] = []  # the lines of each block that is not yet written
    for block in [whole] if align else read_blocks(data, chosen, reading):
        outputs = chosen.outputs(block.X, probabilities, formula, abstain)
        if check is None:
            id_name = [] if block.ids is None else [block.id_name or "id"]
            held.append([as_text([*id_name, *(it.name for it in outputs)])])
        held.append(_lines(block.ids, outputs))
        _tell_new(block.notes, told)
        check = chosen.check(block.X, check)
        if not streaming and check.rows >= HELD_ROWS:
            if not as_is:
                check.raise_if_refused()
            streaming = True
        if streaming:
            _write(held)
    judge(check, as_is)
    _write(held)


def _tell_new(notes: list[str], told: set[str]) -> None:
    for note in notes:
        if note not in told:
            told.add(note)
            tell(note)


def _lines(ids: Any, outputs: list[Any]) -> Iterator[tuple[Any, ...]]:
    columns = [] if ids is None else [as_text(ids)]
    for output in outputs:
        cells = output.values.tolist()
        if output.texts is not None:
            texts = as_text(output.texts)
            cells = [texts[at] for at in cells]
        columns.append(cells)
    yield from zip(*columns, strict=True)


def _write(held: list[Iterable[Any]]) -> None:
    csv.writer(sys.stdout, lineterminator="\n").writerows(chain.from_iterable(held))
    held.clear()
