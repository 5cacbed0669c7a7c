"""The figures of a model's columns: their values by class, and how often each was chosen."""

from typing import Any

import numpy as np
import pandas as pd

from handful.formula.nodes import Column
from handful.model import story
from handful.model.effects import value_text
from handful.report.evidence import Evidence, Shown
from handful.report.figures import style
from handful.report.figures.style import ACCENT, PALE, Figure, Trace, axis, figure, named_axis
from handful.report.text import shortened
from handful.rounding import significant
from handful.wording import percent

_LINE = 22  # pixels for each column, and so the width of the largest dot
_MOST_NUMBERED = 8  # classes whose cells have room for a mean
_OTHERS = 8  # the most columns shown from outside the model
_SERIES = {
    "or_substitute": ("Other searches that chose it or a substitute", PALE),
    "chosen": ("Other searches that chose it", ACCENT),
}


def by_band(evidence: Evidence, model: Any) -> Figure | None:
    """A dot plot of counts, or else a heat map."""
    if not (leaves := story.leaves_in_order(model)[: story.MOST_DRAWN]):
        return None
    profiles, names = [evidence.profiles[leaf] for leaf in leaves], evidence.bands.names
    means, levels, shares = np.transpose(profiles, (1, 0, 2))
    down, across = np.nonzero(~np.isnan(means))
    texts = [_mean_text(model, leaves[y], means[y, x]) for y, x in zip(down, across, strict=True)]
    shades = {
        "color": levels[down, across].round(2).tolist(),
        "colorscale": [[0, story.LOW], [0.5, "#f0f0f0"], [1, story.HIGH]],
        "cmin": -story.FULL_SHADE,
        "cmax": story.FULL_SHADE,
    }
    if evidence.are_counts:
        shares = shares[down, across]
        sizes = {"size": ((_LINE - 3) * np.sqrt(shares)).round(1).tolist(), "opacity": 1}
        trace: Trace = {"x": across.tolist(), "y": down.tolist(), "mode": "markers"}
        trace["marker"] = shades | sizes | {"line": {"color": style.FAINT, "width": 0.5}}
        texts = [*map("Mean {}, and {} above 0".format, texts, map(percent, shares))]
    else:
        trace = style.tiles(across, down, shades, texts if len(names) <= _MOST_NUMBERED else [])
    trace |= {"hovertext": texts, "hoverinfo": "x+y+text" if evidence.are_counts else "y+text"}
    labels = _labels(evidence, leaves)
    return style.grid(trace, shortened(names, 30), labels, _LINE + 60 // len(leaves))


def _mean_text(model: Any, leaf: Column, mean: float) -> str:
    if story.is_yes_or_no(model, leaf) and model.schema[leaf.name].kind != "word":
        return percent(mean)
    is_long = abs(mean) >= 100 or model.schema[leaf.name].kind == "date"
    return value_text(model, leaf.name, round(mean) if is_long else significant(mean, 3))


def _labels(evidence: Evidence, leaves: list[Column]) -> list[str]:
    ends = (
        ": missing" * leaf.missing if leaf.level is None else f": {leaf.level}" for leaf in leaves
    )
    names = shortened([leaf.name + end for leaf, end in zip(leaves, ends, strict=True)], 28)
    marks = (evidence.doubts.get(leaf.name, "") for leaf in leaves)
    return [name + mark for name, mark in zip(names, marks, strict=True)]


def stability(evidence: Evidence, shown: Shown) -> Figure | None:
    if not (shown.stability and shown.stability.n_searches and len(shown.stability.columns)):
        return None
    shares = shown.stability.columns.fillna(0)
    is_own = shares.index.isin(shown.model.columns)
    own = shares[is_own][: story.MOST_DRAWN]
    shares = pd.concat([own, shares[~is_own][:_OTHERS]])
    names = shortened([*shares.index], 28)
    for at, name in enumerate(own.index):
        names[at] = f"<b>{names[at]}{evidence.doubts.get(name, '')}</b>"
    has_substitutes = (shares["or_substitute"] > shares["chosen"]).any()
    return figure(
        [
            _bars(shares[key], *_SERIES[key])
            for key in _SERIES
            if key == "chosen" or has_substitutes
        ],
        100 + len(names) * (22 if len(names) < 20 else 15),
        barmode="overlay",
        xaxis=axis(tickformat=".0%", range=[0, 1.06], fixedrange=True),
        yaxis=named_axis(names, down=True),
        **style.legend_above(**style.AT_THE_TOP),
    )


def _bars(shares: pd.Series, name: str, colour: str) -> Trace:
    look = {"type": "bar", "orientation": "h", "width": 0.66, "marker": {"color": colour}}
    return look | {"name": name, "x": shares.round(3).tolist(), "hoverinfo": "x+y"}
