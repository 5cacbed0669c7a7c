"""Reading a model back from its printed text, which may have been edited by hand."""

import re
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError, did_you_mean
from handful.formula.nodes import Formula
from handful.formula.parsing import parse, unquoted
from handful.formula.printing import QUOTED_LEVEL, to_lines
from handful.model.notes import Notes
from handful.schema.schema import Schema
from handful.schema.sentences import Sentence

_ROW = re.compile(rf"({QUOTED_LEVEL}|\S.*?)(?:  |\t| \t)(.*)")
_FIGURES = re.compile(r"(?:(?<=\s)[0-9]+\.[0-9]%\s*){1,2}$")
STEP = r"r[0-9]+[ \t]*=(?!=)"  # shared steps may come before a lone formula
# A table that only shows what follows from the formula, down to the next blank line.
_SHOWN = re.compile(r"^[ \t]*term[ \t]+hazard ratio\b.*(?:\n.*\S.*)*", re.MULTILINE)

_EQUATION_WIDTH = 80


class _Row(NamedTuple):
    line: int
    name: str
    formula: Formula


class Printed(NamedTuple):
    """What a printed model of any kind holds."""

    rows: list[_Row]
    schema: Schema
    classes: NDArray[Any] | None
    said: dict[Sentence, dict[str, Any]]  # the values in the sentences of its own kind
    outcome_names: tuple[str, ...]
    is_score: bool = False  # whether it has a lone formula, such as `score = ...`, and no table
    in_order: Sequence[tuple[Sentence, dict[str, Any]]] = ()  # `said`, for sentences that repeat

    @property
    def formulas(self) -> list[Formula]:
        return [row.formula for row in self.rows]

    def by_class(self) -> tuple[NDArray[Any], list[int]]:
        """Where rows are named by class: the classes, and each row's place among them."""
        return _by_class(self.rows, self.classes)


def find_line(text: str, pattern: str) -> int | None:
    """Where the first line that starts so does."""
    found = re.search(rf"^[ \t]*(?:{pattern})", text, re.MULTILINE)
    return found.start() if found else None


def read_printed(text: str, start: int, sentences: Sequence[Sentence], opening: str) -> Printed:
    """`opening` is the pattern that this kind's table or lone formula starts with."""
    text = _SHOWN.sub(lambda table: "\n" * table[0].count("\n"), text)
    first = text.count("\n", 0, start) + 1
    lines = list(enumerate(textwrap.dedent(text[start:]).split("\n"), first))
    end = next((at for at, (_, line) in enumerate(lines) if not line.strip()), len(lines))
    is_score = "=" in lines[0][1]
    rows = [_lone(lines[:end], opening)] if is_score else _rows(lines[1:end])
    notes = _notes(lines[end:], sentences)
    for line in text[:start].splitlines():  # a title may hold a rule
        notes.read_own(line)
    schema = notes.schema_for([leaf for row in rows for leaf in row.formula.leaves])
    names = notes.outcome_names
    return Printed(rows, schema, notes.classes, notes.said, names, is_score, notes.in_order)


def _lone(lines: list[tuple[int, str]], opening: str) -> _Row:
    """It has a name if `opening` finds one."""
    name, parts = "", []
    for _, line in lines:
        if left := re.match(rf"\s*(?:{opening})", line):
            name, line = left.groupdict().get("name") or "", line[left.end() :]
        parts.append(re.sub(r"^\s*#.*", "", line))
    return _row(lines[0][0], name, parts)


def _row(number: int, name: str, parts: list[str]) -> _Row:
    try:
        return _Row(number, name, parse(" ".join(it.strip() for it in parts)))
    except HandfulError as error:
        raise HandfulError(f"line {number}: {error}") from None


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
    return [_row(*it) for it in found]


def _notes(lines: list[tuple[int, str]], sentences: Sequence[Sentence]) -> Notes:
    """Skipping a mistyped sentence would change predictions, so only figures are skipped."""
    notes = Notes(sentences)
    for number, line in lines:
        if re.match(r"The best (model|with) |On [0-9,]+ rows?: ", line):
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


def _by_class(rows: list[_Row], classes: NDArray[Any] | None) -> tuple[NDArray[Any], list[int]]:
    """The classes take the table's order, so that the upper formula still wins a tie."""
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
            raise HandfulError(f"line {row.line}: move this formula up to the others for its class")
    if len(names) < 2:
        raise HandfulError("a model needs two classes or more. Add a formula for another")
    order, listed = list(range(len(names))), [names.index(it) for it in bidding]
    for place, code in zip(sorted(listed), listed, strict=True):
        order[place] = code
    actions = {names[code]: place for place, code in enumerate(order)}
    return classes[order], [actions[it.name] for it in rows]


def equation(name: str, formula: Formula) -> str:
    """`name = ...`, after any shared steps."""
    lines = to_lines(formula, _EQUATION_WIDTH)
    last = max(at for at, line in enumerate(lines) if not line.startswith(" "))
    value = [f"{name} = {lines[last]}", *(f"      {line}" for line in lines[last + 1 :])]
    return "\n".join([*lines[:last], *value])
