"""What a score is, and the figures of scores against width, length and size."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from handful.model.front import LIMITS
from handful.report.evidence import Evidence
from handful.report.figures import style
from handful.report.figures.style import ACCENT, Figure, Trace, axis, figure, hover
from handful.report.text import sentence, size_of
from handful.study.comparison import HANDFUL
from handful.wording import counted

BASELINE_COLOURS = (1, 2, 3, 5, 7, 8)  # places in the palette, far from Handful's blue
_TICKS = [1, 2, 3, 4, 5, 10, 20, 50, 100, 200, 500, 1_000]
_FURTHEST = 3  # times the widest model's columns, past which other methods are not drawn


class Measure(NamedTuple):
    """A task's score, and how the page writes it."""

    name: str
    meaning: str
    chance: float  # what guessing scores
    written: Callable[[float], str] = "{:z.3f}".format
    ticks: str = ""  # their format, on an axis of scores

    @property
    def title(self) -> str:
        return sentence(self.name)

    def axis_for(self, rows: str, scores: Iterable[float], **more: Any) -> dict[str, Any]:
        """It spans these scores, but for any that are far below chance, as R² can be."""
        floor = self.chance - (1 - self.chance) / 2
        places = np.clip(np.nan_to_num(list(scores), nan=self.chance), floor, 1)
        room = max(0.06 * np.ptp(places), 0.02)
        ends = [float(places.min() - room), float(min(places.max() + room, 1.03))]
        return axis(f"{self.title}, {rows} rows", tickformat=self.ticks, range=ends, **more)


def against(
    evidence: Evidence, measure: Measure, limit: str, curves: pd.DataFrame | None = None
) -> Figure:
    """By one of the limits of `at_most`. `curves` are of other methods, by columns.

    A point's `customdata` is its place in the page's menu.
    """
    saved, cost, curve = evidence.model, LIMITS[limit], evidence.curve(limit)
    required = len(saved.required) if limit == "columns" else 0  # as the other methods count them
    best = (one for one in evidence.models if one.front.at_most(**{limit: cost(one)}) is one)
    models = {cost(model): model for model in [*best, saved] if model.columns}
    points = pd.DataFrame({"score": {most: model.score for most, model in models.items()}})
    if curve is not None:
        points = curve.reindex(points.index, method="ffill")
    points = points.sort_index().dropna(subset="score")
    drawn, xs = [models[most] for most in points.index], points.index + required
    own = style.line(HANDFUL, xs, points["score"]) | {
        "legendrank": 1,
        "customdata": [*map(evidence.models.index, drawn)],
        "mode": "lines+markers",
        "marker": {"color": ACCENT, "size": 7 if len(points) < 20 else 5, "opacity": 1},
        "selectedpoints": [at for at, model in enumerate(drawn) if model is saved],
        "selected": {"marker": {"size": 14, "color": style.INK}},
        "unselected": {"marker": {"opacity": 1}},
        **hover(map("{}: {}".format, map(size_of, drawn), map(measure.written, points["score"]))),
    }
    widest = max([2, *xs])
    baselines = [] if curves is None else _baselines(curves, measure, widest)
    widest = max([widest, *(x for trace in baselines for x in trace["x"])])
    band = [] if curve is None else [_interval(points.set_axis(xs).dropna())]
    traces = [*band, *baselines, style.guide("Chance", [1, widest], [measure.chance] * 2), own]
    title = f"{sentence(saved.width_unit)}s allowed" if limit == "columns" else "Length allowed"
    title += ", counting the required" if required else ""
    ticks = [tick for tick in _TICKS if widest < 20 or tick not in (3, 4)]
    heights = (y for trace in traces for y in trace["y"])
    return figure(
        traces,
        270 + 20 * len(baselines),
        xaxis=axis(title, type="log", tickvals=ticks, tickformat=","),
        yaxis=measure.axis_for("training" if curve is None else "held-out", heights),
        **(style.legend_above(**style.AT_THE_TOP) if limit == "columns" else {}),
    )


def front(evidence: Evidence, measure: Measure) -> Figure:
    models = evidence.model.front
    dots = style.dots([model.size for model in models], [model.score for model in models])
    return figure(
        [dots | hover(map(size_of, models))],
        300,
        xaxis=axis("Size of the formulas", rangemode="tozero"),
        yaxis=measure.axis_for("training", dots["y"]),
    )


def _interval(band: pd.DataFrame) -> Trace:
    if len(band) == 1:  # which would have no breadth
        band = pd.concat([band, band]).set_axis([band.index[0] / 1.04, band.index[0] * 1.04])
    return style.band(band.index, band["low"], band["high"])


def _baselines(curves: pd.DataFrame, measure: Measure, widest: int) -> list[Trace]:
    """Near the models' own widths. A method that has no model so narrow is a level line."""
    traces: list[Trace] = []
    curves = curves[curves["columns"] >= 1].sort_values(["method", "columns"])
    for place, (method, curve) in zip(BASELINE_COLOURS, curves.groupby("method"), strict=False):
        near = curve[curve["columns"] <= _FURTHEST * widest]
        x, y = near["columns"], near["score"]
        look = {"mode": "lines+markers", "marker": style.marker(place, 6)}
        if near.empty:
            method += f" ({counted(round(curve['columns'].iloc[0]), 'column')})"
            x, y, look = [1, widest], [curve["score"].iloc[0]] * 2, {"mode": "lines"}
        dash = "dash" if near.empty else "solid"
        look["line"] = {"color": style.colour(place), "width": 1.5, "dash": dash}
        texts = (f"{method}: {measure.written(score)}" for score in y)
        traces.append(style.line(method, x, y) | look | hover(texts))
    return traces
