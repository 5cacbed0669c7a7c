"""Scores: against columns, against size, and by classifier."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from handful.report.evidence import Evidence
from handful.report.figures import style
from handful.report.figures.style import ACCENT, Figure, Trace, axis, figure, hover
from handful.report.text import inert, sentence, width_of
from handful.study.comparison import HANDFUL
from handful.wording import counted

_JUDGES = {
    "naive_bayes": "Naive Bayes",
    "logistic": "Logistic",
    "svm": "SVM",
    "rbf": "RBF network",
    "nearest_neighbour": "Nearest neighbour",
    "cart": "CART",
    "c45": "C4.5",
    "mean": "<b>Mean</b>",
}
_RIVALS = (1, 2, 3, 5, 7, 8)  # places in the palette, far from Handful's blue
_TICKS = [1, 2, 5, 10, 20, 50, 100, 1_000, 10_000, 100_000, 1_000_000]


class Measure(NamedTuple):
    """What a kind of model is scored by."""

    name: str
    meaning: str
    chance: float  # what guessing scores
    guess: str = "Guessing"  # the way to score no more than chance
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
    models = {it.width + required: it for it in [*evidence.models, evidence.model] if it.columns}
    scores = {
        x: evidence.held_out_score(it.width) if found else it.score for x, it in models.items()
    }
    points = [(models[x], x, it) for x, it in scores.items() if it is not None]
    rivals = [] if curves is None else _rivals(curves, measure)
    widest = max([2, *models, *(it for trace in rivals for it in trace["x"])])
    chance = style.guide("Chance", [1, widest], [measure.chance] * 2)
    traces = [*_interval(evidence, [it.width for it, _, _ in points], required), *rivals, chance]
    traces.append(_clickable(evidence, measure, points, "lines+markers"))
    heights = (it for trace in traces for it in trace["y"])
    ticks = [it for it in _TICKS if widest <= 300 or str(it)[0] == "1"] + [3, 4] * (widest < 20)
    title = "Columns allowed" + ", counting the required" * bool(required)
    return figure(
        traces,
        height + 10 * len(rivals),
        xaxis=axis(title, type="log", tickvals=sorted(ticks), tickformat=","),
        yaxis=measure.axis_for("unseen" if found else "training", heights),
        **style.legend_above(),
    )


def front(evidence: Evidence, measure: Measure) -> Figure:
    """Models that are not in the page's menu are pale."""
    others = [it for it in evidence.model.front if it not in evidence.models]
    pale = {
        "x": [it.size for it in others],
        "y": [it.score for it in others],
        "mode": "markers",
        "marker": {"color": style.PALE, "size": 6},
        "hoverinfo": "skip",
    }
    points = [(it, it.size, it.score) for it in evidence.models]
    scores = [it.score for it in evidence.model.front]
    return figure(
        [*[pale] * bool(others), _clickable(evidence, measure, points, "markers")],
        230,
        xaxis=axis("Length of the formulas", rangemode="tozero"),
        yaxis=measure.axis_for("training", scores),
    )


def classifiers(evidence: Evidence, measure: Measure) -> Figure:
    table, rows = evidence.rivals.table, "unseen"
    if table is None:
        table, rows = pd.DataFrame({HANDFUL: dict(evidence.model.judges)}), "training"
    names = [_JUDGES.get(it) or inert(it, 30) for it in table.index]
    traces = [
        {
            "name": method,
            "x": scores.tolist(),
            "y": list(range(len(names))),
            "mode": "markers",
            "marker": style.marker(_RIVALS[at - 1], 9) if at else style.marker(0, 12),
            **hover(f"{method}: {measure.written(it)}" for it in scores),
        }
        for at, (method, scores) in enumerate(table.items())
    ]
    return figure(
        [*traces, style.guide("Chance", [measure.chance] * 2, [-0.5, len(names) - 0.5])],
        100 + 26 * len(names),
        xaxis=measure.axis_for(rows, [measure.chance, *table.to_numpy().ravel()], showgrid=False),
        yaxis=style.named_axis(names, down=True, showgrid=True),
        **style.legend_above(),
    )


def _clickable(
    evidence: Evidence, measure: Measure, points: list[tuple[Any, int, float]], mode: str
) -> Trace:
    texts = (
        f"{width_of(it)}: {measure.written(score)}" + "<br>The saved model" * (it is evidence.model)
        for it, _, score in points
    )
    return {
        "name": HANDFUL,
        "legendrank": 1,
        "x": [x for _, x, _ in points],
        "y": [y for _, _, y in points],
        "customdata": [evidence.models.index(it) for it, _, _ in points],
        "mode": mode,
        "line": {"color": ACCENT, "width": 2},
        "marker": {"color": ACCENT, "size": 7 if len(points) < 20 else 5, "opacity": 1},
        "selectedpoints": [at for at, it in enumerate(points) if it[0] is evidence.model],
        "selected": {"marker": {"size": 14, "color": style.INK}},
        "unselected": {"marker": {"opacity": 1}},
        **hover(texts),
    }


def _interval(evidence: Evidence, widths: list[int], required: int) -> list[Trace]:
    if evidence.study.validation is None:
        return []
    sizes = evidence.study.validation.sizes
    band = sizes.reindex(widths, method="ffill").dropna().rename(lambda it: it + required)
    if len(band) == 1:  # which would have no breadth
        band = pd.concat([band, band]).set_axis([band.index[0] / 1.04, band.index[0] * 1.04])
    return [style.band(band.index, band["low"], band["high"])]


def _rivals(curves: pd.DataFrame, measure: Measure) -> list[Trace]:
    traces: list[Trace] = []
    curves = curves[curves["columns"] >= 1].sort_values(["method", "columns"])
    for place, (method, curve) in zip(_RIVALS, curves.groupby("method"), strict=False):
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
