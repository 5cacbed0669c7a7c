"""What a model looks for, in words and in small figures, from its formulas and summaries alone.

The figures are plain HTML and SVG, which both a notebook and the report show.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from html import escape
from typing import Any

import numpy as np

from handful.arrays import Floats
from handful.formula.nodes import Column, evaluate
from handful.model.effects import Effect, made_up, usual_values, value_text
from handful.rounding import significant
from handful.wording import printable, series

Marks = dict[Column, str]  # such as "high", for each leaf that tells, from the strongest down
Naming = Callable[[str], str]  # from a column's name to its HTML

MOST_DRAWN, AT_A_GLANCE = 60, 12  # columns
_BACKGROUNDS = 32  # made-up rows, in which each column is moved
_MOSTLY = 0.8  # of a column's moves, that must go one way for it to have a direction
_STANDS_OUT = 0.5  # standard deviations
_OPPOSITES = {"high": "low", "middling": "extreme", "with": "without"}
_OPPOSITES |= {second: first for first, second in _OPPOSITES.items()}
_STEPS, _WIDTH, _HEIGHT, _LEFT = 49, 260, 130, 54  # of a curve: its points, and pixels
LOW, HIGH, FULL_SHADE = "#4393c3", "#de6e55", 1.5  # the colours at that many standard deviations


def plain(name: str) -> str:
    return escape(printable(name))


@lru_cache(maxsize=100)  # a page asks several times for each model of a front
def marks(model: Any) -> dict[int, Marks]:
    """What raises each class, by its place, or else the one result.

    A picture has no formula for a class, so there it is what the class's rows stand out by.
    """
    found: dict[int, Marks] = {place: {} for place in range(max(len(model.classes), 1))}
    if not model.effect_name:
        for name, levels in class_levels(model).items():
            for place in np.flatnonzero(np.abs(levels) >= _STANDS_OUT).tolist():
                found[place][Column(name)] = "high" if levels[place] > 0 else "low"
        return found
    for (place, leaf), moves in sorted(_moves(model).items(), key=lambda item: -item[1].std()):
        is_binary = is_yes_or_no(model, leaf)
        if word := _direction(moves[1:-1], is_binary) or _direction(moves, is_binary):
            found[place][leaf] = word
    if len(found) == 2:
        found[0] = {leaf: _OPPOSITES.get(word, word) for leaf, word in found[1].items()}
    return found


def leaves_in_order(model: Any) -> list[Column]:
    """Class by class, so that a figure of them has a diagonal."""
    told = (leaf for own in marks(model).values() for leaf in own)
    return [*dict.fromkeys([*told, *model.subject.leaves])]


def is_yes_or_no(model: Any, leaf: Column) -> bool:
    return model.schema[leaf.name].kind == "word" or set(_range_of(model, leaf)) == {0, 1}


def _range_of(model: Any, leaf: Column) -> Sequence[float]:
    """From the lowest value to the highest."""
    column = model.schema[leaf.name]
    if leaf.level is not None or leaf.missing:
        return [0, 1]
    known = column.summary.quantiles if column.summary else ()
    return known if len(set(known)) > 1 else usual_values(model, column)[:0:-1]


def _moves(model: Any) -> dict[tuple[int, Column], Floats]:
    """How a class's terms change along each leaf's range: shape (values, backgrounds)."""
    generator, moves = np.random.default_rng(0), defaultdict[Any, Any](float)
    ranges = {leaf: _range_of(model, leaf) for part in model.formulas for leaf in part.leaves}
    others = {leaf: generator.choice(values, _BACKGROUNDS) for leaf, values in ranges.items()}
    outputs = model.link(np.zeros((len(model.formulas), 1))).outputs
    for term in model.terms:
        place, weight = int(outputs[term.place]), term.weight
        if len(model.classes) == 2:  # whatever raises the first lowers the second
            place, weight = 1, weight if place else -weight
        for leaf in term.formula.leaves:
            cells = {each: np.tile(others[each], len(ranges[leaf])) for each in term.formula.leaves}
            cells[leaf] = np.repeat(np.array(ranges[leaf], float), _BACKGROUNDS)
            values = evaluate([term.formula], cells, len(cells[leaf])).reshape(-1, _BACKGROUNDS)
            moves[place, leaf] += weight * (values - values.mean(axis=0)).clip(-1e100, 1e100)
    return moves


def _direction(moves: Floats, is_binary: bool) -> str:
    steps = np.diff(moves, axis=0)
    if not (total := np.abs(steps).sum()):
        return ""
    if abs(steps.sum()) >= (2 * _MOSTLY - 1) * total:
        words = ("with", "without") if is_binary else ("high", "low")
        return words[int(steps.sum() < 0)]
    mean = moves.mean(axis=1)
    for word, curve in (("middling", mean), ("extreme", -mean)):
        if (2 * curve.max() - curve[0] - curve[-1]) * _BACKGROUNDS >= _MOSTLY * total:
            return word
    return "depending on"


def lines(model: Any, naming: Naming = plain) -> list[str]:
    """For each of `marks`, HTML such as "high TFR2 and HAMP; low ALB"."""
    found = []
    for own in marks(model).values():
        by_word = defaultdict(list)
        for leaf, word in own.items():
            level = "" if leaf.level is None else f" “{plain(leaf.level)}”"
            by_word[word].append(f"{naming(leaf.name)}{level}{' missing' * leaf.missing}")
        phrases = (
            f"{word} {series(names, 'or' if word == 'without' else 'and')}"
            for word, names in by_word.items()
        )
        nothing = "none of the others' signs" if model.effect_name else "no one column stands out"
        found.append("; ".join(phrases) or nothing)
    return found


def class_levels(model: Any) -> dict[str, Floats]:
    """For each column of numbers, the `standardised` mean of each class, or NaN."""
    found = {}
    for column in model.inputs:
        if column.summary and (known := {own.label: own[1:] for own in column.summary.classes}):
            figures = [known.get(str(label), (np.nan, np.nan)) for label in model.classes]
            found[column.name] = standardised(*np.transpose(figures))
    return found


def standardised(means: Floats, spreads: Floats) -> Floats:
    """How far each class lies from their average, in standard deviations of an even mix."""
    gaps = np.ma.masked_invalid(means).anom()
    spread = np.sqrt((gaps**2 + np.nan_to_num(spreads) ** 2).mean())
    return (gaps / (spread or 1)).filled(np.nan)


def curves(model: Any, naming: Naming = plain) -> list[str]:
    """A panel for each column's net effect, from the largest down, and all on one scale."""
    effects = sorted(model.effect_lines, key=lambda line: -abs(line.size))[:MOST_DRAWN]
    if not effects:
        return []
    grids = [_grid(model, line) for line in effects]
    rows = [
        line.at | {line.column: value}
        for line, grid in zip(effects, grids, strict=True)
        for value in (line.reference, *grid)
    ]
    link = model.link(evaluate(model.formulas, made_up(model, rows), len(rows)))
    scores = link.contrasts[effects[0].label] @ link.scores
    parts = np.split(scores, np.cumsum([len(grid) + 1 for grid in grids])[:-1])
    moves = [part[1:] - part[0] for part in parts]
    reach = np.concatenate([*moves, *(line.interval or [0] for line in effects)])
    return [
        '<div style="display: inline-block; vertical-align: bottom; margin: 0 12px 10px 0; '
        f'width: {_WIDTH}px; font-size: 12px; break-inside: avoid">{_title(model, line, naming)}'
        f'<svg width="{_WIDTH}" height="{_HEIGHT}" font-size="12" fill="currentColor" role="img">'
        f"{''.join(_panel(model, line, grid, move, [reach.min(), reach.max()]))}</svg></div>"
        for line, grid, move in zip(effects, grids, moves, strict=True)
    ]


def _grid(model: Any, line: Effect) -> list[Any]:
    """A few levels, or numbers from the 5th percentile to the 95th and over those compared."""
    column = model.schema[line.column]
    values = usual_values(model, column, (5, 95))
    if column.kind == "category":
        return [*dict.fromkeys([*values, line.value])]
    ends: set[Any] = {*values, line.value, line.reference}
    if None in ends or ends == {0, 1}:
        return [line.reference, line.value]
    grid = np.linspace(min(ends), max(ends), _STEPS)
    is_whole = column.summary and column.summary.whole and not model.schema.normalize
    return sorted({*ends, *(grid.round().clip(min(ends), max(ends)) if is_whole else grid)})


def _title(model: Any, line: Effect, naming: Naming) -> str:
    at = (f"{naming(name)} = {plain(value_text(model, name, line.at[name]))}" for name in line.at)
    return (
        f"<p><strong>{naming(line.column)}</strong>{' at ' if line.at else ''}{', '.join(at)}</p>"
    )


def _panel(model: Any, line: Effect, grid: list[Any], moves: Floats, ends: Any) -> Iterator[str]:
    """The band is the curve, stretched to each end of the effect's interval."""
    stretches = np.divide(line.interval, line.size) if line.interval and line.size else [1, 1]
    is_curve = len(grid) > 2 and model.schema[line.column].kind != "category"
    places = grid if is_curve else np.arange(len(grid))
    margin = 4 if is_curve else 60 / len(grid)
    x: Any = np.interp(places, [places[0], places[-1]], [_LEFT + margin, _WIDTH - margin])
    y, near, far = np.interp(np.outer([1, *stretches], moves), ends, [_HEIGHT - 24, 8])
    taken: list[float] = []
    decades = np.trunc(np.divide(ends, np.log(10))).clip(-4, 5) * model.effect_is_ratio
    for level in (0.0, *np.where(np.abs(decades) > 1, decades * np.log(10), ends)):
        height = np.interp(level, ends, [_HEIGHT - 24, 8])
        if all(abs(height - other) > 12 for other in taken):
            tick = significant(np.exp(level) if model.effect_is_ratio else level, 2)
            text = f"{tick:,g}" if len(f"{tick:,g}") < 8 else f"{tick:.0e}"
            yield _text(text, _LEFT - 4, height + 4, "end")
            yield _path([_LEFT, _WIDTH], [height] * 2, f'stroke="#888{"4" if taken else "f"}"')
            taken.append(height)
    if is_curve:
        slopes = np.diff([y, near, far]) / np.diff(x).clip(1e-9)
        bends = np.flatnonzero([1, *(np.abs(np.diff(slopes)).max(axis=0) > 1e-6), 1])
        around = np.r_[bends, bends[::-1]]
        yield _path(x[around], np.r_[near[bends], far[bends[::-1]]], 'fill="#2b7fd433"')
        yield _path(x[bends], y[bends], 'fill="none" stroke="#2b7fd4" stroke-width="2"')
    compared = map(grid.index, (line.reference, line.value))
    for at in compared if is_curve else range(len(grid)):
        yield _path([x[at]] * 2, [near[at], far[at]], 'stroke="#2b7fd4"')
        yield f'<circle cx="{x[at]:.1f}" cy="{y[at]:.1f}" r="3"/>'
    anchors = {0: "start", -1: "end"} if is_curve else dict.fromkeys(range(len(grid)), "middle")
    n_lines = 1 if len(anchors) < 4 else 2  # many levels take turns
    room = n_lines * (_WIDTH - _LEFT) // (7 * len(anchors))  # characters
    for at, anchor in anchors.items():
        text = value_text(model, line.column, grid[at])
        text = text if len(text) <= room else f"{text[: room - 1]}…"
        yield _text(text, x[at], _HEIGHT - 3 - 11 * (at % n_lines), anchor)


def _text(text: str, x: float, y: float, anchor: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{plain(text)}</text>'


def _path(x: Any, y: Any, look: str) -> str:
    points = " ".join(f"{across:.1f},{down:.1f}" for across, down in zip(x, y, strict=True))
    return f'<path d="M{points}" {look}/>'


def has_curves(model: Any) -> bool:
    """Whether it has one result: a rule, a number or a risk."""
    return bool(model.effect_name) and len(model.classes) <= 2


def notebook_html(model: Any) -> str:
    """The lines, and then the curves or a heat map of the classes' means."""
    names = [plain(str(label)) for label in model.classes] or [f"Higher {model.result}"]
    told = "<br>".join(map("<strong>{}:</strong> {}".format, names, lines(model)))
    if has_curves(model):
        drawn = "".join(curves(model)[:AT_A_GLANCE])
        drawn = drawn and f"<p>The largest net effects ({model.effect_name}):</p>{drawn}"
    else:
        levels = class_levels(model)
        shown = dict.fromkeys(leaf.name for leaf in leaves_in_order(model) if leaf.name in levels)
        rows = (f"<th>{plain(name)}</th>{''.join(map(_cell, levels[name]))}" for name in shown)
        caption = "<p>Each class's mean, in standard deviations from the average class:</p>"
        table = f"<table><tr><th></th><th>{'<th>'.join(names)}<tr>{'<tr>'.join(rows)}</table>"
        drawn = caption + table if shown else ""
    return f'<div class="tex2jax_ignore mathjax_ignore"><p>{told}</p>{drawn}</div>'


def _cell(level: float) -> str:
    if np.isnan(level):
        return "<td></td>"
    opacity = round(255 * min(abs(level) / FULL_SHADE, 1))
    return f'<td style="background: {HIGH if level > 0 else LOW}{opacity:02x}">{level:+z.1f}</td>'
