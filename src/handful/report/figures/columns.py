"""The figures of a model's columns: their values, and how often each was chosen."""

from math import ceil
from textwrap import wrap
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from handful.formula.nodes import Column
from handful.report.evidence import Evidence
from handful.report.figures import style
from handful.report.figures.style import (
    ACCENT,
    INK,
    MUTED,
    PALE,
    Figure,
    Trace,
    axis,
    figure,
    hover,
    named_axis,
)
from handful.report.text import inert
from handful.wording import fine_percent

MOST_PANELS = 60
_SHORT_NAME = 12  # characters of a class's name that leave room for two panels on a phone
_QUANTILES = [0.05, 0.25, 0.5, 0.75, 0.95]
_DATE = "date"
_MOSTLY_ZERO = 0.6  # past this share of zeros, most boxes would be empty
_ABOVE, _BELOW = 38, 42  # pixels around a panel, for its name and its axis

_OWN, _OTHERS = 60, 8  # the most columns shown from inside the model, and from outside it
_SERIES = {
    "or_substitute": "Other searches that chose it or a substitute",
    "chosen": "Other searches that chose it",
    "front": "This search's pictures that read it",
}


class Spread(NamedTuple):
    leaf: Column
    unit: str
    values: np.ndarray  # by class: one share of rows, or the five quantiles


def spreads(evidence: Evidence) -> list[Spread]:
    """Those that tell of the same class are together, in the order of the classes."""
    leaves, labels = evidence.model.subject.leaves, evidence.summarised.y
    cells = evidence.cells(leaves)
    found = [_spread(evidence, leaf, values, labels) for leaf, values in cells.items()]
    return sorted(
        found, key=lambda spread: np.nan_to_num(spread.values.mean(axis=1), nan=-np.inf).argmax()
    )


def panels(evidence: Evidence, shown: list[Spread]) -> dict[str, Figure | None]:
    """Small figures, which wrap on a narrow screen and break across printed pages."""
    across = 2 if max(map(len, evidence.bands.names)) <= _SHORT_NAME else 1
    return {
        f"columns-{at // across + 1}": distributions(evidence, shown[at : at + across], across)
        for at in range(0, min(len(shown), MOST_PANELS), across)
    }


def distributions(evidence: Evidence, shown: list[Spread], n_across: int = 4) -> Figure | None:
    if not shown:
        return None
    names = [inert(name, 24) for name in evidence.bands.names]
    n_lines, line = ceil(len(shown) / n_across), max(70, 15 * len(names)) + _ABOVE + _BELOW
    height = n_lines * line
    lefts = style.domains(n_across, 0.26 / n_across)
    tops = style.domains(n_lines, (_ABOVE + _BELOW) / (height - _ABOVE - _BELOW))[::-1]
    traces: list[Trace] = []
    layout: dict[str, Any] = {
        "annotations": [],
        "margin": {"l": 10, "r": 16, "t": _ABOVE, "b": _BELOW},
    }
    for at, spread in enumerate(shown):
        (down, across), n = divmod(at, n_across), style.suffix(at)
        is_share = spread.values.shape[1] == 1
        drawn = _shares(spread, names) if is_share else _boxes(spread, names)
        drawn[0]["marker"] = {"color": evidence.bands.colours}
        traces += [trace | {"xaxis": f"x{n}", "yaxis": f"y{n}"} for trace in drawn]
        scale = _scale(spread, is_share)
        layout[f"xaxis{n}"] = scale | {"domain": lefts[across], "anchor": f"y{n}"}
        layout[f"yaxis{n}"] = named_axis(
            names, down=True, domain=tops[down], anchor=f"x{n}", showticklabels=not across
        )
        title = _title(spread.leaf, 16 if n_across > 1 else 22)
        whole = {"hovertext": inert(_name(spread.leaf), 200)}
        layout["annotations"].append(
            style.note(title, sum(lefts[across]) / 2, tops[down][1], **whole)
        )
    return figure(traces, height, **layout)


def _spread(evidence: Evidence, leaf: Column, cells: np.ndarray, labels: np.ndarray) -> Spread:
    column_type, known = evidence.model.schema[leaf.name].kind, pd.Series(cells).dropna()

    def shares(unit: str, holds: np.ndarray) -> Spread:
        found = pd.Series(1.0 * holds).where(~np.isnan(cells)).groupby(labels).mean()
        return Spread(leaf, unit, found.to_numpy()[:, None])

    if leaf.missing:
        return shares("rows that lack it", cells != 0)
    if column_type in ("category", "word"):
        return shares("rows that have it", cells != 0)
    if column_type == "number" and known.nunique() == 2:
        return shares(f"rows that are {known.max():.6g}", cells == known.max())
    if known.isin([0, 1]).all() or (known == 0).mean() > _MOSTLY_ZERO:
        return shares("rows other than 0", cells != 0)
    quantiles = pd.Series(cells).groupby(labels).quantile(_QUANTILES).unstack().to_numpy()
    rule = {"log1p": "ln(1 + count)", "cpm": "per million"}.get(evidence.model.schema.normalize, "")
    if column_type == "date":
        return Spread(leaf, _DATE, quantiles * 864e5)  # Plotly counts milliseconds
    return Spread(leaf, rule if column_type == "count" else "", quantiles)


def _name(leaf: Column) -> str:
    return leaf.name if leaf.level is None else f"{leaf.name}: {leaf.level}"


def _title(leaf: Column, room: int) -> str:
    """On one line, or two."""
    name = _name(leaf)
    first = wrap(name.replace("_", " "), room)[0] if name.strip("_ ") else name
    lines = name[: len(first)], name[len(first) :].strip()
    return "<br>".join(f"<b>{inert(line, room)}</b>" for line in lines if line)


def _scale(spread: Spread, is_share: bool) -> dict[str, Any]:
    title = {"text": spread.unit, "standoff": 2, "font": {"size": 12, "color": MUTED}}
    ticks: dict[str, Any] = {"exponentformat": "SI"}
    ends = pd.Series(spread.values.ravel())
    if is_share:
        ticks = {"tickformat": ".1~%", "rangemode": "tozero"}
    elif spread.unit == _DATE:
        ticks = {"type": "date"}
    elif ends.max() - ends.min() > 1e-300:  # Plotly may give a lone tick, which is no scale
        values = style.round_ticks(ends.min(), ends.max(), 5)
        ticks["tickvals"] = [values[0], values[-1]]  # a panel has room for no more
    return axis(nticks=3, tickangle=0, fixedrange=True, **ticks) | {"title": title}


def _bars(lengths: np.ndarray, texts: Any) -> Trace:
    return {
        "type": "bar",
        "orientation": "h",
        "x": lengths.tolist(),
        "y": list(range(len(lengths))),
        "width": 0.66,
        **hover(texts),
    }


def _shares(spread: Spread, names: list[str]) -> list[Trace]:
    shares = spread.values[:, 0]
    texts = (
        f"{name}: {fine_percent(share)}"
        for name, share in zip(names, np.nan_to_num(shares), strict=True)
    )
    return [_bars(shares.round(4), texts)]


def _boxes(spread: Spread, names: list[str]) -> list[Trace]:
    """Bars and error bars: a box trace can have only one colour."""
    low, first, median, third, high = spread.values.T
    shown = (
        pd.to_datetime(median, unit="ms", errors="coerce").date
        if spread.unit == _DATE
        else map("{:.4g}".format, median)
    )
    texts = [f"{name}: median {value}" for name, value in zip(names, shown, strict=True)]
    whiskers = {"array": (high - median).tolist(), "arrayminus": (median - low).tolist()}
    medians = {
        "x": median.tolist(),
        "y": list(range(len(names))),
        "mode": "markers",
        "marker": {"color": "white", "size": 5, "line": {"color": INK, "width": 1}},
        "error_x": whiskers | {"symmetric": False, "color": INK, "thickness": 0.8, "width": 0},
        **hover(texts),
    }
    return [_bars(third - first, []) | {"base": first.tolist(), "hoverinfo": "skip"}, medians]


def stability(evidence: Evidence, on_front: pd.Series | None = None) -> Figure | None:
    """`on_front` is the share of the front's models that read each column."""
    shares = _search_shares(evidence, on_front)
    if shares.empty:
        return None
    shares = shares.sort_values(list(shares), ascending=False, kind="stable")
    is_own = shares.index.isin(evidence.model.columns)
    own, others = shares[is_own][:_OWN], shares[~is_own][:_OTHERS]
    shown = pd.concat([own, others])
    if "chosen" in shown and not (shown["or_substitute"] > shown["chosen"]).any():
        del shown["or_substitute"]
    names = [f"<b>{inert(name, 28)}</b>" for name in own.index]
    names += [inert(name, 28) for name in others.index]
    traces = [
        _series(shown[key], name, shown.shape[1] == 1)
        for key, name in _SERIES.items()
        if key in shown
    ]
    legend = style.legend_above()
    legend["legend"] |= {"xref": "container", "yref": "container", "y": 1, "yanchor": "top"}
    return figure(
        traces,
        100 + len(names) * (22 if len(names) < 20 else 15),
        barmode="overlay",
        xaxis=axis(tickformat=".0%", range=[0, 1.06], fixedrange=True),
        yaxis=style.named_axis(names, down=True),
        **legend,
    )


def substitutes(evidence: Evidence) -> dict[str, list[tuple[str, float]]]:
    """For each of the model's columns that has any: their names and correlations."""
    if (found := evidence.study.stability) is None:
        return {}
    return {
        column: list(zip(rows["substitute"], rows["correlation"], strict=True))
        for column, rows in found.substitutes.groupby("column")
    }


def _search_shares(evidence: Evidence, on_front: pd.Series | None) -> pd.DataFrame:
    parts, found = {}, evidence.study.stability
    if found and found.n_searches:
        parts = {key: found.columns[key] for key in ("chosen", "or_substitute")}
    if on_front is not None:
        parts["front"] = on_front
    return pd.DataFrame(parts, dtype=float).fillna(0)


def _series(shares: pd.Series, name: str, is_alone: bool) -> Trace:
    texts = (
        f"{inert(column, 200)}<br>{name}: {fine_percent(share)}" for column, share in shares.items()
    )
    trace = {"name": name, "x": shares.tolist(), "y": list(range(len(shares))), **hover(texts)}
    if shares.name == "front" and not is_alone:
        diamond = {"symbol": "diamond", "size": 9, "line": {"color": "white", "width": 1}}
        return trace | {"mode": "markers", "marker": diamond | {"color": style.colour(1)}}
    colour = PALE if shares.name == "or_substitute" else ACCENT
    return trace | {"type": "bar", "orientation": "h", "width": 0.66, "marker": {"color": colour}}
