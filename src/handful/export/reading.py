"""From a row's cells to the values that formulas read: the schema, as expressions."""

import re
import sys
from collections import Counter
from collections.abc import Collection
from functools import partial, reduce
from operator import add

from handful.errors import HandfulError
from handful.export.expression import Arithmetic, Expr, Span, apply, cases, constant, flag, step
from handful.export.spec import ExportSpec
from handful.formula.nodes import Column
from handful.formula.operators import Op
from handful.formula.printing import name_text
from handful.schema.cells import code_value
from handful.schema.schema import ColumnType, Input
from handful.schema.spellings import LOOSE_TRUTHS, TRUTHS

# An export refuses a cell beyond this. With that much room below the limit on values, a weighted
# sum provably stays within the limit, and needs no guard on each term.
CELL_LIMIT = 1e120
MOST_SUMMED = 100  # columns of a row total that a target without loops adds up itself

_NUMBER = Span(-CELL_LIMIT, CELL_LIMIT, sys.float_info.min)
_COUNT = _NUMBER._replace(low=0.0)

_WHOLE = re.compile(r"0|-?[1-9]\d{0,14}")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# Numbers, dates, times, percentages and prices, in any spelling.
_RETYPED = re.compile(
    rf"(?i)(?=.*\d)(?:{_MONTH}|[-+$€£(.])*[-\s\d](?:{_MONTH}|[-+\d\s.,:/%)$€£etz]|[ap]m)*(?<!\+)"
    r"|[-+]?(?:nan|inf|infinity)|0x[\da-f]+"
)


class Reading:
    """`values` has each leaf's expression; `cells`, the columns that the user must supply.

    A step that only some targets need is made if the target has a function of that name.
    """

    def __init__(self, subject: ExportSpec, arithmetic: Arithmetic) -> None:
        self.schema, self.arithmetic = subject.schema, arithmetic
        self.cells: dict[str, ColumnType] = {}
        self.notes = subject.schema.notes([it.name for it in subject.inputs])
        rules = dict(subject.schema.reading)
        self.has_decimal_comma = rules.get("decimal") == "comma"
        self.as_text = [it.name for it in subject.inputs if _needs_text(subject, it)]
        # With a decimal comma, these may have been written as 3.750.
        self.thousands = [it.name for it in subject.inputs if _may_reach_thousands(it)]
        self._made: dict[tuple[str, str], Expr] = {}
        self._refusals: list[Expr] = []
        self._row_total: Expr | None = None
        self.values = {leaf: self._value(leaf) for leaf in subject.leaves}
        words = [name_text(it.name) for it in subject.inputs if it.kind == "word"]
        if words and not self._has("words"):
            self.notes.append(
                "This export does not read the text: give it a column of counts for each of "
                f"{', '.join(words)}. The Python and R exports count words themselves."
            )

    def unusable(self) -> Expr | None:
        """1 for a row that has a cell that cannot be read, is too large or is a negative count."""
        return flag(apply("or", *self._refusals), "unusable") if self._refusals else None

    def _has(self, function: str) -> bool:
        return function in self.arithmetic.functions

    def _value(self, leaf: Column) -> Expr:
        source = self.schema[leaf.name]
        if leaf.level is not None:
            return flag(self._is_level(source, leaf.level), f"{leaf.name}_is_{leaf.level}")
        if source.kind == "word":
            return self._word(source)
        if source.kind == "count":
            return self._normalized(source)
        value = self._parsed(source.name, source.kind, source.fill)
        if source.kind == "number":
            # The limit is on cells. A fill that stands for "lower than any number" lies beyond it.
            is_fill = apply("==", value, source.fill)
            exempt = [(is_fill, 0.0)] if abs(source.fill) > CELL_LIMIT else []
            self._refusals.append(cases(exempt, apply("abs", value)) > CELL_LIMIT)
        if codes := self.schema.missing_codes(source.name):
            value = step(value, _with(_NUMBER, source.fill), f"{source.name}_given")
            value = cases([(apply("==", value, code), source.fill) for code in codes], value)
        return step(value, _with(_NUMBER, source.fill), source.name)

    def _cell(self, name: str, kind: ColumnType) -> Expr:
        self.cells[name] = kind
        return Expr("cell", value=name)

    def _step(self, function: str, column: str, operand: Expr, suffix: str) -> Expr:
        """The function of an operand, worked out once for a column."""
        if (key := (function, column)) not in self._made:
            self._made[key] = step(apply(function, operand), name=f"{column}_{suffix}")
        return self._made[key]

    def _operands(self, name: str, kind: ColumnType) -> list[Expr]:
        """A number's or a date's cell. A target with no functions of its own gets its text too."""
        cell = self._cell(name, kind)
        if not self._has("spelling"):
            return [cell]
        text = self._step("only_" * (name in self.as_text) + "spelling", name, cell, "text")
        return [text if kind == "date" else self._step("copy", name, cell, "cell"), text]

    def _parsed(self, name: str, kind: ColumnType, fill: float) -> Expr:
        cell, *text = self._operands(name, kind)
        value = apply(kind, cell, fill, *text)
        if self._has("unread"):
            self._refusals.append(apply("unread", value))
        return value

    def _is_level(self, source: Input, level: str) -> Expr:
        name, text = source.name, self._cell(source.name, "category")
        reader = "only_text" if name in self.as_text else "level"
        if self._has(reader):  # which trims the cell
            text, level = self._step(reader, name, text, "text"), level.strip()
        if isinstance(code := source.key(level), float):
            return apply("is_code", self._step("code", name, text, "code"), code)
        if not level.isascii() and self._has("garbled"):
            misread = level.encode(errors="replace").decode("cp1252", "replace")
            self._refusals.append(apply("garbled", text, Expr("text", value=misread)))
        spellings = level_spellings(source, level, reader == "level" and self._has(reader))
        tests = (apply("is", text, Expr("text", value=it)) for it in spellings)
        return reduce(partial(apply, "either"), tests)

    def _word(self, source: Input) -> Expr:
        if not self._has("words"):
            return step(self._count(source.name, source.name), _COUNT._replace(least=1.0))
        words = self._step("words", source.source, self._cell(source.source, "word"), "words")
        times = apply("times", words, Expr("text", value=source.word))
        return step(times, _COUNT._replace(least=1.0), source.name)

    def _count(self, column: str, name: str) -> Expr:
        if (key := ("count", column)) not in self._made:
            value = step(self._parsed(column, "count", 0), _COUNT, name)
            self._refusals += [value < 0, value > CELL_LIMIT]
            self._made[key] = value
        return self._made[key]

    def _normalized(self, source: Input) -> Expr:
        count, call = self._count(source.name, f"{source.name}_count"), self.arithmetic.call
        if self.schema.normalize == "log1p":
            value = call(Op.LOG1P, count)
        else:  # a count is part of its total, so their quotient cannot overflow
            self._row_total = self._row_total or self._total()
            share = 1e6 * count / self._row_total
            value = step(cases([(self._row_total > 0, share)], 0), Span(0.0, 2e6, 1e-300))
        span = _with(value.span, source.fill)
        if source.fill:
            cell = self._operands(source.name, "count")[-1]
            gap = flag(apply("missing", cell), f"{source.name}_missing")
            value = cases([(gap > 0, source.fill)], value)
        return step(value, span, source.name)

    def _total(self) -> Expr:
        columns = self.schema.total
        if self._has("total"):
            return step(apply("total"), name="row_total")
        if len(columns) <= MOST_SUMMED:
            counts = (self._count(it, f"{it}_count") for it in columns)
            return step(reduce(add, counts), name="row_total")
        name = "row_total"
        while name in self.schema:
            name += "_"
        self.notes.append(
            f"That is too many to add up here: give this export their sum, as the column {name}."
        )
        return self._count(name, name)


def _needs_text(subject: ExportSpec, source: Input) -> bool:
    """Whether a loader that gives this column a type might change its meaning."""
    if source.kind == "date":  # 01/02/2024 could have been taken either way
        return "date_order" in dict(subject.schema.reading)
    named = [it.level for it in subject.leaves if it.name == source.name and it.level is not None]
    return needs_text(source, [it.strip() for it in named])


def _may_reach_thousands(source: Input) -> bool:
    """With room to spare, as a summary leaves out the two most extreme rows."""
    seen = [source.fill, *(source.summary.quantiles if source.summary else ())]
    return source.kind == "count" or (source.kind == "number" and max(map(abs, seen)) >= 500)


def _with(span: Span, fill: float) -> Span:
    least = min(span.least, constant(fill).span.least) if fill else span.least
    return Span(min(span.low, fill), max(span.high, fill), least)


def level_spellings(source: Input, level: str, is_retyped: bool) -> list[str]:
    """The texts that are this level; `is_retyped` adds what a loader's type makes of it."""
    found = [level]
    if source.by_value and level.lower() in TRUTHS:
        found += [level.lower(), level.title(), level.upper()]
    if is_retyped and _WHOLE.fullmatch(level):
        found.append(f"{level}.0")
    if is_retyped and level.lower() in LOOSE_TRUTHS:
        found.append(LOOSE_TRUTHS[level.lower()])
    return list(dict.fromkeys(found))


def check_spaces(subject: ExportSpec) -> None:
    """Exports ignore the spaces around a cell, but a model of a data frame may not have."""
    for leaf in (it for it in subject.leaves if it.level is not None):
        summary, level = subject.schema[leaf.name].summary, str(leaf.level)
        for other in summary.levels if summary else ():
            if other != level and other.strip() == level.strip():
                raise HandfulError(
                    f"Column {leaf.name!r} had both {level!r} and {other!r}, which an export "
                    "cannot tell apart. Remove the spaces around its cells, and fit again."
                )


def needs_text(source: Input, named: Collection[str]) -> bool:
    """Whether retyping would lose one of the levels that the formulas name."""
    known = source.summary.levels if source.summary else ()
    values = Counter(_typed_value(it) for it in {source.key(it.strip()) for it in (*named, *known)})
    return any(values[_typed_value(it)] > 1 or _is_lost(source, it) for it in named)


def _typed_value(level: float | str | None) -> float | str | None:
    if not isinstance(level, str):
        return level
    return LOOSE_TRUTHS.get(level.lower()) or code_value(level)


def _is_lost(source: Input, level: str) -> bool:
    if isinstance(source.key(level), float):
        return False
    # Codes match as text if two were the same number; or in version 1, which has no summary.
    is_old_code = source.summary is None and _WHOLE.fullmatch(level)
    return not is_old_code and bool(_RETYPED.fullmatch(level))
