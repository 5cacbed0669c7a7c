"""Reading a model back from its printed text, which may have been edited by hand."""

import re
import textwrap
from math import nan
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError, did_you_mean
from handful.formula.formula import Formula
from handful.formula.parsing import parse, unquoted
from handful.formula.printing import QUOTED_LEVEL
from handful.model.notes import Notes
from handful.model.projection import Projection
from handful.model.team import SOFTMAX, TIES, Bid, Team

HEADER = re.compile(r"^[ \t]*(?:(class)[ \t]+bid|axis[ \t]+formula)\b.*$", re.MULTILINE)
_ROW = re.compile(rf"({QUOTED_LEVEL}|\S.*?)(?:  |\t| \t)(.*)")
_FIGURES = re.compile(r"(?:(?<=\s)[0-9]+\.[0-9]%\s*){1,2}$")


class _Row(NamedTuple):
    line: int
    name: str
    formula: Formula


def from_text(text: str) -> Team | Projection:
    """Its scores are unknown, as an edit would have made the printed ones wrong."""
    header = HEADER.search(text)
    assert header is not None
    first = text.count("\n", 0, header.start()) + 1
    lines = list(enumerate(textwrap.dedent(text[header.start() :]).split("\n"), first))[1:]
    end = next((at for at, (_, line) in enumerate(lines) if not line.strip()), len(lines))
    rows, notes = _rows(lines[:end]), _notes(lines[end:])
    schema = notes.schema_for([leaf for row in rows for leaf in row.formula.leaves])
    if header[1]:
        classes, bids = _bids(rows, notes.classes)
        temperature = notes.said.get(SOFTMAX, {}).get("temperature", 1.0)
        if temperature <= 0:
            raise HandfulError("The divisor of the bids must lie between 1e-150 and 1e150")
        return Team(schema=schema, classes=classes, bids=bids, score=nan, temperature=temperature)
    if len(rows) > 3:
        raise HandfulError(f"line {rows[3].line}: a projection has three axes at most")
    return Projection(
        schema=schema,
        classes=np.array([], dtype=str) if notes.classes is None else notes.classes,
        axes=tuple(row.formula for row in rows),
        score=nan,
        separation=nan,
        judges={},
    )


def _rows(lines: list[tuple[int, str]]) -> list[_Row]:
    """A row starts at the margin, and its formula goes on over any indented lines."""
    found: list[tuple[int, str, list[str]]] = []
    for number, line in lines:
        if re.fullmatch(r"[-\s]+|\s*#.*", line):
            continue
        if found and line[0].isspace():
            found[-1][2].append(_FIGURES.sub("", line.rstrip()))
        elif row := _ROW.fullmatch(line.rstrip()):
            name = unquoted(row[1]) if re.fullmatch(QUOTED_LEVEL, row[1]) else row[1]
            found.append((number, name, [_FIGURES.sub("", row[2])]))
        else:
            raise HandfulError(f"line {number}: expected a name, two spaces and a formula")
    if not found:
        raise HandfulError("its table has no rows. Write them right under the header")
    rows = []
    for number, name, parts in found:
        try:
            rows.append(_Row(number, name, parse(" ".join(it.strip() for it in parts))))
        except HandfulError as error:
            raise HandfulError(f"line {number}: {error}") from None
    return rows


def _notes(lines: list[tuple[int, str]]) -> Notes:
    """Skipping a mistyped sentence would change predictions, so only figures are skipped."""
    notes = Notes((TIES, SOFTMAX))
    for number, line in lines:
        if re.match(r"The best model at each size|On [0-9,]+ rows?: ", line):
            break
        try:
            if line.strip()[:1] not in "#" and not notes.read(line):
                raise HandfulError(
                    f"{line.strip()[:60]!r} is not a sentence that Handful prints. Correct it, "
                    "start it with # if it is a remark, or remove any blank line inside the table"
                )
        except HandfulError as error:
            raise HandfulError(f"line {number}: {error}") from None
    return notes


def _bids(rows: list[_Row], classes: NDArray[Any] | None) -> tuple[NDArray[Any], tuple[Bid, ...]]:
    """The classes take the table's order, so that the upper bid still wins a tie."""
    bidding = list(dict.fromkeys(row.name for row in rows))
    classes = np.array(bidding) if classes is None else classes
    names = [str(it) for it in classes]
    for above, row in zip([None, *rows], rows, strict=False):
        if row.name not in names:
            raise HandfulError(
                f"line {row.line}: {row.name!r} is not on the line of classes. Add it there, or "
                f"correct it.{did_you_mean(row.name, names)}"
            )
        if above and bidding.index(row.name) < bidding.index(above.name):
            raise HandfulError(f"line {row.line}: move this bid up to the others for its class")
    if len(names) < 2:
        raise HandfulError("a team needs two classes or more. Add a bid for another")
    order, listed = list(range(len(names))), [names.index(it) for it in bidding]
    for place, code in zip(sorted(listed), listed, strict=True):
        order[place] = code
    actions = {names[code]: place for place, code in enumerate(order)}
    return classes[order], tuple(Bid(actions[it.name], it.formula, nan, nan) for it in rows)
