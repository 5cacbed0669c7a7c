"""The layout of a printed model, and reading it back, though it may have been edited by hand."""

import re
import textwrap
from collections.abc import Sequence
from math import nan
from typing import Any, NamedTuple

from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.formula.nodes import Formula
from handful.formula.parsing import parse, unquoted
from handful.formula.printing import QUOTED_LEVEL, to_lines
from handful.model.notes import Notes
from handful.schema.schema import Schema
from handful.schema.sentences import Said, Sentence
from handful.wording import Listing, table_html, table_lines

_ROW = re.compile(rf"({QUOTED_LEVEL}|\S.*?)(?:  |\t| \t)(.*)")
_FIGURES = re.compile(r"(?:(?<=\s)[0-9]+\.[0-9]%\s*){1,2}$")
STEP = r"r[0-9]+[ \t]*=(?!=)"  # shared steps may come before a lone formula

_EQUATION_WIDTH = 80


class Page(NamedTuple):
    """What a model prints."""

    heading: str  # the title, and anything that a reader must not miss
    tables: Sequence[Listing]  # the formulas, and then any that only show what follows from them
    notes: list[str]
    essential: Sequence[str] = ()  # those of the notes that are not small print

    def brief(self) -> str:
        """Without the small print, and so not to be loaded again."""
        return self._replace(notes=list(self.essential)).text()

    def text(self) -> str:
        parts = [[self.heading], *(table_lines(*table) for table in self.tables), self.notes]
        return "\n\n".join(map("\n".join, parts)).rstrip()

    def html(self) -> str:
        """With one table, or two."""
        if len(self.tables) == 1:
            return table_html(self.heading, self.tables[0], self.notes)
        formulas, figures = self.tables
        return table_html(self.heading, formulas) + table_html("", figures, self.notes)


def equation(name: str, formula: Formula) -> Listing:
    """`name = ...`, after any shared steps, in place of a table."""
    lines = to_lines(formula, _EQUATION_WIDTH)
    last = max(at for at, line in enumerate(lines) if not line.startswith(" "))
    value = [f"{name} = {lines[last]}", *(f"      {line}" for line in lines[last + 1 :])]
    return Listing((), [["\n".join([*lines[:last], *value])]], "<")


class Row(NamedTuple):
    line: int
    name: str
    formula: Formula


class Printed(NamedTuple):
    """What a printed model of any task holds."""

    rows: list[Row]
    is_lone: bool  # whether it has a lone formula, such as `score = ...`, and no table
    schema: Schema
    classes: NDArray[Any] | None
    outcome_names: tuple[str, ...]
    in_order: Sequence[tuple[Sentence, dict[str, Any]]]  # its task's sentences, with their values

    @property
    def formulas(self) -> list[Formula]:
        return [row.formula for row in self.rows]

    @property
    def said(self) -> Said:
        """The values in each of its task's sentences. Of one that is repeated, the last."""
        return dict(self.in_order)

    @property
    def fields(self) -> dict[str, Any]:
        """Those that every model has."""
        return {"schema": self.schema, "score": nan, "outcome_names": self.outcome_names}


def find_line(text: str, pattern: str) -> int:
    """Where the first line that starts so does or, if none does, where the text ends."""
    found = re.search(rf"^[ \t]*(?:{pattern})", text, re.MULTILINE)
    return found.start() if found else len(text)


def read_printed(text: str, start: int, sentences: Sequence[Sentence], opening: str) -> Printed:
    """`opening` is the pattern that this task's table or lone formula starts with."""
    first = text.count("\n", 0, start) + 1
    lines = list(enumerate(textwrap.dedent(text[start:]).split("\n"), first))
    end = next((at for at, (_, line) in enumerate(lines) if not line.strip()), len(lines))
    is_lone = "=" in lines[0][1]
    rows = [_lone(lines[:end], opening)] if is_lone else _rows(lines[1:end])
    notes = _notes(lines[end:], sentences)
    for line in text[:start].splitlines():  # a title may hold a rule
        notes.read_own(line)
    schema = notes.schema_for([leaf for row in rows for leaf in row.formula.leaves])
    return Printed(rows, is_lone, schema, notes.classes, notes.outcome_names, notes.in_order)


def _lone(lines: list[tuple[int, str]], opening: str) -> Row:
    """It has a name if `opening` finds one."""
    name, parts = "", []
    for _, line in lines:
        if left := re.match(rf"\s*(?:{opening})", line):
            name, line = left.groupdict().get("name") or "", line[left.end() :]
        parts.append(re.sub(r"^\s*#.*", "", line))
    return _row(lines[0][0], name, parts)


def _row(number: int, name: str, parts: list[str]) -> Row:
    try:
        return Row(number, name, parse(" ".join(part.strip() for part in parts)))
    except HandfulError as error:
        raise HandfulError(f"line {number}: {error}") from None


def _rows(lines: list[tuple[int, str]]) -> list[Row]:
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
    return [_row(*row) for row in found]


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
