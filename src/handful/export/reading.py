"""From a row's cells to the values that formulas read: the schema, as expressions."""

import re
import sys
from collections import Counter
from functools import partial, reduce
from operator import add

from handful.errors import HandfulError
from handful.export.expression import Arithmetic, Expr, Span, apply, cases, constant, flag, step
from handful.export.spec import ExportSpec
from handful.formula.nodes import Column
from handful.formula.operators import Op
from handful.formula.printing import name_text
from handful.schema.cells import code_value
from handful.schema.schema import ColumnType, Input, Schema
from handful.schema.spellings import LOOSE_TRUTHS, TRUTHS

# An export refuses a cell beyond this. With that much room below the limit on values, a weighted
# sum provably stays within the limit, and needs no guard on each term.
CELL_LIMIT = 1e120
MOST_SUMMED = 100  # columns of a row total that a language without loops adds up itself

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

    A step that only some languages need is made if the language has a function of that name.
    """

    def __init__(self, spec: ExportSpec, arithmetic: Arithmetic) -> None:
        self.schema, self.arithmetic = spec.schema, arithmetic
        self.cells: dict[str, ColumnType] = {}
        self.notes = spec.schema.notes([feature.name for feature in spec.inputs])
        self.has_decimal_comma = dict(spec.schema.reading).get("decimal") == "comma"
        self.as_text = [feature.name for feature in spec.inputs if _needs_text(spec, feature)]
        # With a decimal comma, these may have been written as 3.750.
        self.thousands = [feature.name for feature in spec.inputs if _may_reach_thousands(feature)]
        self._made: dict[tuple[str, str], Expr] = {}
        self._refusals: list[Expr] = []
        self._row_total: Expr | None = None
        self.values = {leaf: self._value(leaf) for leaf in spec.leaves}
        words = [name_text(feature.name) for feature in spec.inputs if feature.kind == "word"]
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
        feature = self.schema[leaf.name]
        if leaf.missing:
            self._cell(feature.name, feature.kind)
            return missing_flag(feature.name, self.schema, self.arithmetic)
        if leaf.level is not None:
            return flag(self._is_level(feature, leaf.level), f"{leaf.name}_is_{leaf.level}")
        if feature.kind == "word":
            return self._word(feature)
        if feature.kind == "count":
            return self._normalized(feature)
        value = self._parsed(feature.name, feature.kind, feature.fill)
        if feature.kind == "number":
            # The limit is on cells. A fill that stands for "lower than any number" lies beyond it.
            is_fill = apply("==", value, feature.fill)
            exempt = [(is_fill, 0.0)] if abs(feature.fill) > CELL_LIMIT else []
            self._refusals.append(cases(exempt, apply("abs", value)) > CELL_LIMIT)
        if codes := self.schema.missing_codes(feature.name):
            value = step(value, _with(_NUMBER, feature.fill), f"{feature.name}_given")
            value = cases([(apply("==", value, code), feature.fill) for code in codes], value)
        return step(value, _with(_NUMBER, feature.fill), feature.name)

    def _cell(self, name: str, column_type: ColumnType) -> Expr:
        self.cells[name] = column_type
        return Expr("cell", value=name)

    def _step(self, function: str, column: str, operand: Expr, suffix: str) -> Expr:
        """The function of an operand, worked out once for a column."""
        if (key := (function, column)) not in self._made:
            self._made[key] = step(apply(function, operand), name=f"{column}_{suffix}")
        return self._made[key]

    def _operands(self, name: str, column_type: ColumnType) -> list[Expr]:
        """A number's or a date's cell. A language with no helpers gets its text too."""
        cell = self._cell(name, column_type)
        if not self._has("spelling"):
            return [cell]
        reader = "only_spelling" if name in self.as_text else "spelling"
        text = self._step(reader, name, cell, "text")
        return [text if column_type == "date" else self._step("copy", name, cell, "cell"), text]

    def _parsed(self, name: str, column_type: ColumnType, fill: float) -> Expr:
        cell, *text = self._operands(name, column_type)
        value = apply(column_type, cell, fill, *text)
        if self._has("unread"):
            self._refusals.append(apply("unread", value))
        return value

    def _is_level(self, feature: Input, level: str) -> Expr:
        name, text = feature.name, self._cell(feature.name, "category")
        reader = "only_text" if name in self.as_text else "level"
        if self._has(reader):  # which trims the cell
            text, level = self._step(reader, name, text, "text"), level.strip()
        if isinstance(code := feature.key(level), float):
            return apply("is_code", self._step("code", name, text, "code"), code)
        if not level.isascii() and self._has("garbled"):
            misread = level.encode(errors="replace").decode("cp1252", "replace")
            self._refusals.append(apply("garbled", text, Expr("text", value=misread)))
        spellings = _level_spellings(feature, level, reader == "level" and self._has(reader))
        tests = (apply("is", text, Expr("text", value=spelling)) for spelling in spellings)
        return reduce(partial(apply, "either"), tests)

    def _word(self, feature: Input) -> Expr:
        if not self._has("words"):
            return step(self._count(feature.name, feature.name), _COUNT._replace(least=1.0))
        words = self._step("words", feature.source, self._cell(feature.source, "word"), "words")
        times = apply("times", words, Expr("text", value=feature.word))
        return step(times, _COUNT._replace(least=1.0), feature.name)

    def _count(self, column: str, name: str) -> Expr:
        if (key := ("count", column)) not in self._made:
            value = step(self._parsed(column, "count", 0), _COUNT, name)
            self._refusals += [value < 0, value > CELL_LIMIT]
            self._made[key] = value
        return self._made[key]

    def _normalized(self, feature: Input) -> Expr:
        count, call = self._count(feature.name, f"{feature.name}_count"), self.arithmetic.call
        if self.schema.normalize == "log1p":
            value = call(Op.LOG1P, count)
        else:  # a count is part of its total, so their quotient cannot overflow
            self._row_total = self._row_total or self._total()
            share = 1e6 * count / self._row_total
            value = step(cases([(self._row_total > 0, share)], 0), Span(0.0, 2e6, 1e-300))
        span = _with(value.span, feature.fill)
        if feature.fill:
            cell = self._operands(feature.name, "count")[-1]
            gap = flag(apply("missing", cell), f"{feature.name}_missing")
            value = cases([(gap > 0, feature.fill)], value)
        return step(value, span, feature.name)

    def _total(self) -> Expr:
        columns = self.schema.total
        if self._has("total"):
            return step(apply("total"), name="row_total")
        if len(columns) <= MOST_SUMMED:
            counts = (self._count(name, f"{name}_count") for name in columns)
            return step(reduce(add, counts), name="row_total")
        name = "row_total"
        while name in self.schema:
            name += "_"
        self.notes.append(
            f"That is too many to add up here: give this export their sum, as the column {name}."
        )
        return self._count(name, name)


def missing_flag(column: str, schema: Schema, arithmetic: Arithmetic) -> Expr:
    operands = [Expr("cell", value=column)]
    if "spelling" in arithmetic.functions:
        operands.append(apply("spelling", operands[0]))
    gap = flag(apply("missing", operands[-1]), f"{column}_missing")
    if codes := schema.missing_codes(column):  # such as -999
        value = step(apply("number", operands[0], 0, *operands[1:]), name=f"{column}_number")
        gap = step(cases([(apply("==", value, code), 1) for code in codes], gap), gap.span)
    return gap


def _needs_text(spec: ExportSpec, feature: Input) -> bool:
    """Whether a loader that gives this column a type might change its meaning."""
    if feature.kind == "date":  # 01/02/2024 could have been taken either way
        return "date_order" in dict(spec.schema.reading)
    leaves = (leaf for leaf in spec.leaves if leaf.name == feature.name)
    named = [leaf.level.strip() for leaf in leaves if leaf.level is not None]
    known = feature.summary.levels if feature.summary else ()
    keys = {feature.key(level.strip()) for level in (*named, *known)}
    retyped = Counter(map(_typed_value, keys))
    return any(retyped[_typed_value(level)] > 1 or _is_lost(feature, level) for level in named)


def _typed_value(level: float | str | None) -> float | str | None:
    if not isinstance(level, str):
        return level
    return LOOSE_TRUTHS.get(level.lower()) or code_value(level)


def _is_lost(feature: Input, level: str) -> bool:
    if isinstance(feature.key(level), float):
        return False
    # Codes match as text if two were the same number; or in version 1, which has no summary.
    is_old_code = feature.summary is None and _WHOLE.fullmatch(level)
    return not is_old_code and bool(_RETYPED.fullmatch(level))


def _may_reach_thousands(feature: Input) -> bool:
    """With room to spare, as a summary leaves out the two most extreme rows."""
    seen = [feature.fill, *(feature.summary.quantiles if feature.summary else ())]
    return feature.kind == "count" or (feature.kind == "number" and max(map(abs, seen)) >= 500)


def _with(span: Span, fill: float) -> Span:
    least = min(span.least, constant(fill).span.least) if fill else span.least
    return Span(min(span.low, fill), max(span.high, fill), least)


def _level_spellings(feature: Input, level: str, is_retyped: bool) -> list[str]:
    """The texts that are this level; `is_retyped` adds what a loader's type makes of it."""
    found = [level]
    if feature.by_value and level.lower() in TRUTHS:
        found += [level.lower(), level.title(), level.upper()]
    if is_retyped and _WHOLE.fullmatch(level):
        found.append(f"{level}.0")
    if is_retyped and level.lower() in LOOSE_TRUTHS:
        found.append(LOOSE_TRUTHS[level.lower()])
    return list(dict.fromkeys(found))


def writable(text: str) -> str:
    if re.search(r"[\x00\ud800-\udfff]", text):
        raise HandfulError(
            f"Cannot export {text!r}: other languages cannot hold one of its characters. "
            "Rename it in the printed model, and export that."
        )
    return text


def check_spaces(spec: ExportSpec) -> None:
    """Exports ignore the spaces around a cell, but a model of a data frame may not have."""
    for leaf in spec.leaves:
        summary, level = spec.schema[leaf.name].summary, str(leaf.level)
        for other in summary.levels if summary and leaf.level is not None else ():
            if other != level and other.strip() == level.strip():
                raise HandfulError(
                    f"Column {leaf.name!r} had both {level!r} and {other!r}, which an export "
                    "cannot tell apart. Remove the spaces around its cells, and fit again."
                )
