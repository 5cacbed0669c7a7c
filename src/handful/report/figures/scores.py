"""What a score is, and the figures of scores against columns and against size."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from handful.report.evidence import Evidence
from handful.report.figures import style
from handful.report.figures.style import ACCENT, Figure, Trace, axis, figure, hover
from handful.report.text import sentence, width_of
from handful.study.comparison import HANDFUL
from handful.wording import counted

BASELINE_COLOURS = (1, 2, 3, 5, 7, 8)  # places in the palette, far from Handful's blue
_TICKS = [1, 2, 5, 10, 20, 50, 100, 1_000, 10_000, 100_000, 1_000_000]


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


def against_columns(
    evidence: Evidence, measure: Measure, curves: pd.DataFrame | None = None, height: int = 330
) -> Figure:
    """`curves` are of other methods. A point's `customdata` is its place in the page's menu."""
    found = evidence.study.validation
    required = len(evidence.model.required)  # which count against the other methods too
    best = [model for model in evidence.models if model.front.at_most(model.width) is model]
    models = {model.width + required: model for model in [*best, evidence.model] if model.columns}
    points = []
    for x, model in sorted(models.items()):
        score = evidence.held_out_score(model.width) if found else model.score
        if score is not None:
            points.append((model, x, score))
    baselines = [] if curves is None else _baselines(curves, measure)
    widest = max([2, *models, *(x for trace in baselines for x in trace["x"])])
    chance = style.guide("Chance", [1, widest], [measure.chance] * 2)
    band = _interval(evidence, [model.width for model, _, _ in points], required)
    traces = [*band, *baselines, chance, _clickable(evidence, measure, points, "lines+markers")]
    heights = (y for trace in traces for y in trace["y"])
    ticks = [tick for tick in _TICKS if widest <= 300 or str(tick)[0] == "1"]
    if widest < 20:
        ticks += [3, 4]
    title = "Columns allowed, counting the required" if required else "Columns allowed"
    return figure(
        traces,
        height + 10 * len(baselines),
        xaxis=axis(title, type="log", tickvals=sorted(ticks), tickformat=","),
        yaxis=measure.axis_for("unseen" if found else "training", heights),
        **style.legend_above(),
    )


def front(evidence: Evidence, measure: Measure) -> Figure:
    """Models that are not in the page's menu are pale."""
    others = [model for model in evidence.model.front if model not in evidence.models]
    pale = {
        "x": [model.size for model in others],
        "y": [model.score for model in others],
        "mode": "markers",
        "marker": {"color": style.PALE, "size": 6},
        "hoverinfo": "skip",
    }
    points = [(model, model.size, model.score) for model in evidence.models]
    scores = [model.score for model in evidence.model.front]
    own = _clickable(evidence, measure, points, "markers")
    return figure(
        [pale, own] if others else [own],
        230,
        xaxis=axis("Size of the formulas", rangemode="tozero"),
        yaxis=measure.axis_for("training", scores),
    )


def _clickable(
    evidence: Evidence, measure: Measure, points: list[tuple[Any, int, float]], mode: str
) -> Trace:
    texts = (
        f"{width_of(model)}: {measure.written(score)}"
        + ("<br>The saved model" if model is evidence.model else "")
        for model, _, score in points
    )
    return {
        "name": HANDFUL,
        "legendrank": 1,
        "x": [x for _, x, _ in points],
        "y": [y for _, _, y in points],
        "customdata": [evidence.models.index(model) for model, _, _ in points],
        "mode": mode,
        "line": {"color": ACCENT, "width": 2},
        "marker": {"color": ACCENT, "size": 7 if len(points) < 20 else 5, "opacity": 1},
        "selectedpoints": [at for at, point in enumerate(points) if point[0] is evidence.model],
        "selected": {"marker": {"size": 14, "color": style.INK}},
        "unselected": {"marker": {"opacity": 1}},
        **hover(texts),
    }


def _interval(evidence: Evidence, widths: list[int], required: int) -> list[Trace]:
    if evidence.study.validation is None:
        return []
    sizes = evidence.study.validation.sizes
    band = sizes.reindex(widths, method="ffill").dropna().rename(lambda width: width + required)
    if len(band) == 1:  # which would have no breadth
        band = pd.concat([band, band]).set_axis([band.index[0] / 1.04, band.index[0] * 1.04])
    return [style.band(band.index, band["low"], band["high"])]


def _baselines(curves: pd.DataFrame, measure: Measure) -> list[Trace]:
    traces: list[Trace] = []
    curves = curves[curves["columns"] >= 1].sort_values(["method", "columns"])
    for place, (method, curve) in zip(BASELINE_COLOURS, curves.groupby("method"), strict=False):
        pairs = zip(curve["columns"], curve["score"], strict=True)
        traces.append(
            {
                "name": method,
                "x": curve["columns"].tolist(),
                "y": curve["score"].tolist(),
                "mode": "lines+markers",
                "line": {"color": style.colour(place), "width": 1.5},
                "marker": style.marker(place, 6),
                **hover(
                    f"{method}, {counted(round(x), 'column')}: {measure.written(y)}"
                    for x, y in pairs
                ),
            }
        )
    return traces
