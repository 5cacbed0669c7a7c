"""Survival curves: of the held-out risk groups, and of a row that is typed in."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from handful.report.figures import style
from handful.report.figures.style import Figure, Trace, axis, figure
from handful.report.text import inert
from handful.study.validation import Validation

_DASHES = {"low": "solid", "middle": "7px,3px", "high": "solid"}
_MOST_MARKED = 1_000  # rows, past which the marks of censoring would hide the curves
_MOST_STEPS = 500  # that are drawn of a curve
_LEAST_P = 0.001
_BESIDE_COUNTS: dict[str, Any] = {"showline": False, "ticklabelstandoff": 8}


def kaplan_meier(found: Validation | None, time: str, colours: Mapping[str, str]) -> Figure | None:
    """With the numbers at risk below it."""
    if found is None:
        return None
    rows, groups = found.predictions, list(found.risk_groups.index)
    end = rows["time"].max() or 1.0
    ticks, traces = style.round_ticks(0, end, 6), []
    for at, group in enumerate(groups):
        curve = found.kaplan_meier[found.kaplan_meier["risk_group"] == group]
        members = rows[rows["risk_group"] == group]
        traces += _curve(curve, group, colours[group])
        if len(rows) <= _MOST_MARKED:
            traces.append(_censored(curve, members, colours[group]))
        at_risk = {"text": [f"{(members['time'] >= it).sum():,}" for it in ticks], "mode": "text"}
        place = {"x": ticks, "y": [at] * len(ticks), "yaxis": "y2", "cliponaxis": False}
        traces.append(at_risk | place | {"hoverinfo": "skip", "showlegend": False})
    names = [f'<span style="color: {colours[it]}">{it.capitalize()}</span>' for it in groups]
    across = {"tickvals": ticks, "range": [-0.06 * end, 1.04 * end], "showgrid": False}
    notes = [style.note("<b>Number at risk</b>", 0, 0.155, xanchor="left")]
    if not np.isnan(p := found.log_rank_p):
        said = f"< {_LEAST_P}" if p < _LEAST_P else f"= {p:.2g}"
        notes.append(style.note(f"Log-rank p {inert(said)}", 1, 0.155, xanchor="right"))
    return figure(
        traces,
        450,
        xaxis=axis(inert(time, 40), **across),
        yaxis=_chances(domain=[0.32, 1]),
        yaxis2=style.named_axis(names, down=True, domain=[0, 0.15], **_BESIDE_COUNTS),
        annotations=notes,
        **style.legend_above(),
    )


def for_typed_row(time: str) -> Figure:
    """The page gives its two curves their points."""
    traces = [style.line("This row", [], []), style.guide("A typical row", [], [])]
    for it in traces:
        it["line"]["shape"] = "hv"
    across = axis(inert(time, 40), rangemode="tozero")
    return figure(traces, 300, xaxis=across, yaxis=_chances(), **style.legend_above())


def _chances(**more: Any) -> dict[str, Any]:
    return axis("Still without the event", range=[0, 1.03], tickformat=".0%", **more)


def _curve(curve: pd.DataFrame, group: str, colour: str) -> list[Trace]:
    drawn = np.unique(np.linspace(0, len(curve) - 1, _MOST_STEPS).round().astype(int))
    curve = curve.iloc[drawn].round({"low": 4, "high": 4})
    low, high = (curve[it].to_numpy().repeat(2)[:-1] for it in ("low", "high"))
    steps = style.line(f"{group.capitalize()} risk", curve["time"], curve["survival"], colour)
    steps["line"] |= {"shape": "hv", "dash": _DASHES[group]}
    return [style.band(curve["time"].to_numpy().repeat(2)[1:], low, high, colour), steps]


def _censored(curve: pd.DataFrame, rows: pd.DataFrame, colour: str) -> Trace:
    times = rows["time"][~rows["event"]].unique()
    heights = curve["survival"].iloc[curve["time"].searchsorted(times, side="right") - 1]
    marks = {"symbol": "line-ns-open", "size": 6, "color": colour, "line": {"width": 1}}
    plain = {"mode": "markers", "marker": marks, "hoverinfo": "skip", "showlegend": False}
    return style.line("", times, heights) | plain
