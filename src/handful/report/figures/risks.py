"""The calibration and decision curves of risks. There may be several, such as one for each time."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from handful.report.figures import style
from handful.report.figures.style import Figure, Trace, axis, figure, guide, hover, line
from handful.wording import fine_percent

SHARES = {"tickformat": ".1~%"}
_HEIGHT = 330


def calibration(curves: Mapping[str, pd.DataFrame]) -> Figure:
    traces, top = [], 0.0
    for place, (name, curve) in enumerate(curves.items()):
        curve, shade = curve.dropna(), _shade(place)
        top = min(1, max([top, *(1.1 * curve["risk"]), *(1.1 * curve["high"])]))
        bars = {
            "array": (curve["high"] - curve["observed"]).tolist(),
            "arrayminus": (curve["observed"] - curve["low"]).tolist(),
            "color": style.faded(shade, 0.3),
            "width": 0,
        }
        texts = (
            f"{row.rows:,} rows: risk {fine_percent(row.risk)}, "
            f"observed {fine_percent(row.observed)}"
            for row in curve.itertuples()
        )
        points = line(name, curve["risk"], curve["observed"], shade)
        traces.append(points | {"mode": "lines+markers", "error_y": bars, **hover(texts)})
    ends = {"range": [-0.02 * top, 1.02 * top], **SHARES}
    return panel(
        traces,
        guide("Ideal", [0, top], [0, top]),
        axis("Risk that it gave", **ends),
        axis("Share observed", **ends),
    )


def decision(curves: Mapping[str, pd.DataFrame]) -> Figure:
    traces = []
    for place, (name, curve) in enumerate(curves.items()):
        thresholds, shade = curve["threshold"], _shade(place)
        band = style.band(thresholds, curve["low"], curve["high"], shade)
        everyone = line("All", thresholds, curve["treat_all"], shade)
        everyone["showlegend"] = len(curves) == 1
        everyone["line"] |= {"width": 1, "dash": "6px,3px"}
        own = band, line(name, thresholds, curve["net_benefit"], shade), everyone
        traces += [trace | {"legendgroup": name} for trace in own]  # one click hides all three
    every = pd.concat(curves)
    top = every[["high", "treat_all"]].max(axis=None)
    return panel(
        traces,
        guide("None", [0, every["threshold"].max()], [0, 0]),
        axis("Risk at which you would act", **SHARES),
        axis("Net benefit", range=[-0.2 * top, 1.05 * top]),
    )


def panel(traces: list[Trace], dotted: Trace, x: Any, y: Any) -> Figure:
    margin = {"l": 10, "r": 24, "t": 24, "b": 10}  # room for the last tick
    return figure(
        [*traces, dotted], _HEIGHT, xaxis=x, yaxis=y, margin=margin, **style.legend_above()
    )


def _shade(place: int) -> str:
    return style.colour(place) if place else style.ACCENT
