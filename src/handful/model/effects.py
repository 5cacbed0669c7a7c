"""What each column does to a model's result, found by evaluating its formulas on made-up rows."""

from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from handful.arrays import Floats
from handful.formula.nodes import Columns, evaluate, only_compared
from handful.formula.operators import EXP_LIMIT, LIMIT
from handful.rounding import significant
from handful.schema.schema import Cells, Input
from handful.schema.summary import PERCENTILES, Number
from handful.wording import Listing, figure, printable, series

Value = Number | str | None  # a number as formulas read it, a level, or a missing cell
Row = Mapping[str, Value]  # a column that it does not name has its typical value

_RANGES = (25, 75), (5, 95), (0, 100)  # percentiles; the first in which a column has any effect
_MOST_SETTINGS = 81  # of the columns that share a term with the one that moves
_ENOUGH = 0.25  # of a column's largest effect. Where it has less, the others are moved
_MOST_NAMED = 3  # levels


class Link(NamedTuple):
    """The scale on which a model's effects add up, such as log odds, for some rows."""

    scores: Floats  # (outputs, rows)
    contrasts: Mapping[str | None, Floats]  # by class, the weights of the outputs in its effect
    outputs: Any  # the one that each formula feeds
    slopes: Floats  # (formulas, rows) how fast each formula's sum moves its output
    precisions: Floats | float = 1.0  # of the rows' outcomes, where the noise grows with them


class Effect(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A line of `Model.effects`. Where that has a ratio, this has its logarithm."""

    column: str
    value: Value
    reference: Value
    size: Number
    at: dict[str, Value] = {}  # the columns that share a term with it
    label: str | None = None  # the class that it is of
    interval: tuple[Number, Number] | None = None

    @property
    def rows(self) -> list[Row]:
        return [self.at | {self.column: value} for value in (self.value, self.reference)]

    def fits(self, model: Any) -> bool:
        """Whether it names the model's columns, and gives levels only to categories."""
        return all(
            name in model.columns
            and (value is None or isinstance(value, str) == (model.schema[name].kind == "category"))
            for row in self.rows
            for name, value in row.items()
        )


def effects_of(model: Any, names: Sequence[str]) -> list[Effect]:
    """Between each one's most telling pair of values, with the others as typical as will do."""
    ways = {name: _comparisons(model, name, sorted(partners(model, name))) for name in names}
    found: dict[str, Effect] = {}
    # Each round tries the next comparison of every column that has yet to show an effect.
    while tried := {name: way for name in ways if (way := next(ways[name], None))}:
        rows = [
            at | {name: value}
            for name, (settings, pairs) in tried.items()
            for at, pair in product(settings, pairs)
            for value in pair
        ]
        link = model.link(evaluate(model.formulas, made_up(model, rows), len(rows)))
        moves = np.array([*link.contrasts.values()]) @ (link.scores[:, ::2] - link.scores[:, 1::2])
        ends = np.cumsum([len(settings) * len(pairs) for settings, pairs in tried.values()])
        for (name, way), sizes in zip(tried.items(), np.split(moves.T, ends), strict=False):
            found[name] = _largest(name, *way, [*link.contrasts], sizes.reshape(len(way[0]), -1))
            if sizes.any():
                del ways[name]
    return [found[name] for name in names]


def _largest(
    name: str, settings: list[Any], pairs: list[Any], labels: list[Any], sizes: Floats
) -> Effect:
    """`sizes` has a row for each setting, and a column for each pair and label."""
    largest = np.abs(sizes).max(axis=1)
    setting = int(np.argmax(largest >= _ENOUGH * largest.max()))
    best = int(np.abs(sizes[setting]).argmax())
    (value, reference), label = pairs[best // len(labels)], labels[best % len(labels)]
    is_alike = len(settings) > 1 and np.allclose(sizes, sizes[0], atol=0)  # as in log(x*y)
    at = {} if is_alike else settings[setting]
    return Effect(name, value, reference, stored(sizes[setting, best]), at, label)


def stored(number: float) -> float:
    return significant(float(np.clip(number, -LIMIT, LIMIT)), 8)


def partners(model: Any, name: str) -> set[str]:
    """The other columns of the terms that read this one."""
    terms = ({leaf.name for leaf in term.formula.leaves} for term in model.terms)
    return set().union(*(names for names in terms if name in names)) - {name}


def made_up(model: Any, rows: Sequence[Row]) -> Columns:
    """What the formulas read of these rows."""
    given = {column.name: [usual_values(model, column)[0]] * len(rows) for column in model.inputs}
    for at, row in enumerate(rows):
        for name in row.keys() & given.keys():
            given[name][at] = row[name]
    cells = {}
    for column in model.inputs:
        values = np.array(given[column.name], object if column.kind == "category" else float)
        is_missing = np.array([cell is None for cell in given[column.name]])
        cells[column.name] = Cells(values, values, is_missing)
    return model.schema.filled(cells, (leaf for part in model.formulas for leaf in part.leaves))


def held(columns: Columns, typical: Columns, names: Set[str]) -> Columns:
    """The same rows, but with these columns at the value of the one `typical` row."""
    return {
        leaf: np.broadcast_to(typical[leaf], cells.shape) if leaf.name in names else cells
        for leaf, cells in columns.items()
    }


def _comparisons(model: Any, name: str, others: list[str]) -> Iterator[tuple[list[Any], list[Any]]]:
    """Settings of the others, and pairs of its own values, from the usual to the extreme."""
    column = model.schema[name]
    for ends in _RANGES:
        choices = (
            dict.fromkeys(usual_values(model, model.schema[other], ends)) for other in others
        )
        combinations = islice(product(*choices), _MOST_SETTINGS)
        settings = [dict(zip(others, values, strict=True)) for values in combinations]
        typical, *rest = usual_values(model, column, ends)
        if column.kind == "category":
            yield settings, [(level, typical) for level in [*rest, None]]
        else:
            high, low = rest
            yield settings, [(high, low), (high, typical), (typical, low)]
    if others and {name, *others} <= only_compared(model.formulas):  # their ranges hardly meet
        yield [dict.fromkeys(others, typical)], [(high, low)]
    if column.kind != "category":  # perhaps only a missing cell matters
        yield settings, [(high, low), (None, typical)]


def usual_values(model: Any, column: Input, ends: tuple[int, int] = _RANGES[0]) -> list[Any]:
    """The typical value, then a high and a low; or a level to compare with, then the others."""
    summary = column.summary
    if column.kind == "category":
        leaves = (leaf for formula in model.formulas for leaf in formula.leaves)
        named = sorted({leaf.level for leaf in leaves if leaf.name == column.name} - {None})
        keys, levels = set(map(column.key, named)), summary.levels if summary else ()
        rest = [level for level in levels if column.key(level) not in keys]
        if not levels or len(rest) > _MOST_NAMED or (summary and summary.other):
            return ["the rest", *named]
        return [series(rest, "or"), *named] if rest else named
    if summary and len(set(summary.quantiles)) > 1:
        typical, high, low = (summary.quantiles[PERCENTILES.index(at)] for at in (50, *ends[::-1]))
        is_rare = summary.whole and column.kind != "count" and low == high < summary.quantiles[-1]
        return [typical, high + 1 if is_rare else high, low]  # a word occurs once, or not at all
    typical = 0.0 if column.fill == -LIMIT else column.fill
    return [typical, typical + 1, typical]  # its spread is unknown


def effect_records(model: Any) -> list[tuple[Any, ...]]:
    """The rows of `Model.effects`."""
    records = []
    for line in model.effect_lines:
        figures = np.array([line.size, *(line.interval or (np.nan, np.nan))])
        if model.effect_is_ratio:
            figures = np.exp(figures.clip(-EXP_LIMIT, EXP_LIMIT))
        pair = (_shown(model.schema[line.column], row[line.column]) for row in line.rows)
        at = (f"{name} {value_text(model, name, line.at[name])}" for name in line.at)
        records.append((line.column, *pair, ", ".join(at), line.label, *figures.tolist()))
    return records


def effect_table(model: Any) -> Listing:
    written = _ratio_text if model.effect_is_ratio else figure
    rows = []
    for column, value, reference, at, label, size, low, high in effect_records(model):
        compared = f"{_text(value)} with {_text(reference)}" + (f", at {at}" if at else "")
        if len(model.classes) > 2:
            compared += f", for {label}"
        interval = "" if np.isnan(low) else f"{written(low)} to {written(high)}"
        rows.append([printable(column), printable(compared), written(size), interval])
    shown = 4 if any(row[-1] for row in rows) else 3
    header = ["column", "comparing", model.effect_name, "95% interval"]
    return Listing(header[:shown], [row[:shown] for row in rows], "<<>>"[:shown])


def value_text(model: Any, name: str, value: Value) -> str:
    return _text(_shown(model.schema[name], value))


def _shown(column: Input, value: Any) -> float | str:
    if value is None:
        return "missing"
    if column.kind == "date" and value % 1 == 0 and abs(value) < 1e6:
        return str(np.datetime64(int(value), "D"))
    return value


def _text(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:.10g}"


def _ratio_text(ratio: float) -> str:
    """With enough digits to tell it from 1."""
    zeros = -np.log10(abs(ratio - 1) or 1)
    if 0.1 <= ratio < 100:
        return f"{ratio:.{int(np.clip(zeros + 2, 2, 9))}f}"
    return f"{significant(ratio, 2):,g}"
