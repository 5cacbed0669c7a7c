"""From a row's cells to the values that formulas read: the schema, as expressions."""

import sys
from functools import reduce
from operator import add

from handful.export.expression import Expr, apply, cases, constant, flag, step
from handful.export.guards import Arithmetic
from handful.export.spans import Span
from handful.export.subject import Subject
from handful.formula.formula import Column
from handful.formula.operators import Op
from handful.formula.printing import name_text
from handful.formula.schema import Input, Kind

# An export refuses a cell beyond this. With that much room below the limit on values, a weighted
# sum provably stays within the limit, and needs no guard on each term.
CELL_LIMIT = 1e120
MOST_SUMMED = 100  # columns of a row total that a target without loops adds up itself

_NUMBER = Span(-CELL_LIMIT, CELL_LIMIT, sys.float_info.min)
_COUNT = _NUMBER._replace(low=0.0)


class Reading:
    """`values` has each leaf's expression; `cells`, the columns that the user must supply."""

    def __init__(self, subject: Subject, arithmetic: Arithmetic) -> None:
        self.schema, self.arithmetic = subject.schema, arithmetic
        self.cells: dict[str, Kind] = {}
        self.notes = subject.schema.notes([it.name for it in subject.inputs])
        self._made: dict[tuple[str, str], Expr] = {}
        self._refusals: list[Expr] = []
        self._row_total: Expr | None = None
        self.values = {leaf: self._value(leaf) for leaf in subject.leaves}
        words = [name_text(it.name) for it in subject.inputs if it.kind == "word"]
        if words and "words" not in arithmetic.functions:
            self.notes.append(
                "This export does not read the text: give it a column of counts for each of "
                f"{', '.join(words)}. The Python and R exports count words themselves."
            )

    def unusable(self) -> Expr | None:
        """1 for a row that has a number beyond CELL_LIMIT or a negative count."""
        return flag(apply("or", *self._refusals), "unusable") if self._refusals else None

    def _value(self, leaf: Column) -> Expr:
        source = self.schema[leaf.name]
        if leaf.level is not None:
            test = apply("is", self._cell(leaf.name, "category"), Expr("text", value=leaf.level))
            return flag(test, f"{leaf.name}_is_{leaf.level}")
        if source.kind == "word":
            return self._word(source)
        if source.kind == "count":
            return self._normalized(source)
        value = apply(source.kind, self._cell(source.name, source.kind), source.fill)
        if source.kind == "number":
            self._refusals.append(apply("abs", value) > CELL_LIMIT)
        return step(value, _with(_NUMBER, source.fill), source.name)

    def _cell(self, name: str, kind: Kind) -> Expr:
        self.cells[name] = kind
        return Expr("cell", value=name)

    def _word(self, source: Input) -> Expr:
        if "words" not in self.arithmetic.functions:
            return step(self._count(source.name, source.name), _COUNT._replace(least=1.0))
        if (key := ("words", source.source)) not in self._made:
            words = apply("words", self._cell(source.source, "word"))
            self._made[key] = step(words, name=f"{source.source}_words")
        times = apply("times", self._made[key], Expr("text", value=source.word))
        return step(times, _COUNT._replace(least=1.0), source.name)

    def _count(self, column: str, name: str) -> Expr:
        if (key := ("count", column)) not in self._made:
            value = step(apply("count", self._cell(column, "count"), 0), _COUNT, name)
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
            gap = flag(apply("missing", self._cell(source.name, "count")), f"{source.name}_missing")
            value = cases([(gap > 0, source.fill)], value)
        return step(value, span, source.name)

    def _total(self) -> Expr:
        columns = self.schema.total
        if "total" in self.arithmetic.functions:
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


def _with(span: Span, fill: float) -> Span:
    least = min(span.least, constant(fill).span.least) if fill else span.least
    return Span(min(span.low, fill), max(span.high, fill), least)
