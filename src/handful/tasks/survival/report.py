"""A report on a formula for the risk of an event."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from handful.export.spec import ExportSpec
from handful.formula.printing import number_text
from handful.measures.forecasts import by_time
from handful.measures.survival import group_listing, p_text
from handful.report.evidence import Bands
from handful.report.figures import risks, style
from handful.report.figures.style import Figure, Trace, axis, figure
from handful.report.tables import unbroken
from handful.report.task import LEVEL_COLOURS, FormulaReport
from handful.report.text import inert
from handful.study.study import Study
from handful.study.validation import Validation
from handful.tasks.survival.baseline_hazard import GROUPS, SurvivalRule
from handful.wording import Listing

_DASHES = {"low": "solid", "middle": "7px,3px", "high": "solid"}
_MOST_MARKED = 1_000  # rows, past which the marks of censoring would hide the curves
_MOST_STEPS = 500  # that are drawn of a curve
_BESIDE_COUNTS: dict[str, Any] = {"showline": False, "ticklabelstandoff": 8}


class SurvivalReport(FormulaReport):
    template = f"{__package__}/sections.html"
    scripts = (f"{__package__}/outcome.js",)
    held_out = ("survival", "calibration", "decision")
    rows_held = "Its survival curves show when events happened, but not to whom."
    baseline = "Cox regression"

    @staticmethod
    def bands(study: Study) -> Bands:
        predicted = study.model.predict(study.rows.data.table, as_is=True)
        present, codes = np.unique(study.model.group_codes(predicted), return_inverse=True)
        groups = [GROUPS[code] for code in present]
        colours = [*map(LEVEL_COLOURS.get, groups)]
        return Bands("risk group of the saved model", groups, colours, codes)

    @property
    def time(self) -> str:
        return self.name_of(0, "time", "time")

    @property
    def title(self) -> str:
        return f"A formula for the risk of “{self.name_of(1, 'target', 'the event')}”"

    def how_it_works(self, model: Any) -> str:
        return "Its value is a risk: the higher it is, the sooner the event tends to come."

    def risk_groups(self, found: Validation) -> Listing:
        return group_listing(found.risk_groups)

    def draw_survival(self, found: Validation) -> Figure:
        return _kaplan_meier(found, self.time)

    def by_time(self, found: Validation) -> Listing:
        return by_time(found.time_measures, unbroken)

    def draw_calibration(self, found: Validation) -> Figure | None:
        return _at_each_time(risks.calibration, found.calibration)

    def draw_decision(self, found: Validation) -> Figure | None:
        return _at_each_time(risks.decision, found.decision)

    def payload(self) -> dict[str, Any]:
        return {"curves": _for_typed_row(self.time)}

    @staticmethod
    def spec(model: Any) -> ExportSpec:
        """With survival where the baseline's hazard is 1, from which any time's follows."""
        return replace(model.subject, rule=SurvivalRule(model.cutoffs, [1], [1], notes=()))

    def details(self, model: Any) -> dict[str, Any]:
        return {
            "time": self.time,
            "times": model.times,
            "steps": model.baseline.times,
            "hazards": model.baseline.hazards,
            "range": model.risk_range,
            "question": f"Another time ({self.time})",
        }


def _at_each_time(draw: Callable[[Any], Figure], curves: pd.DataFrame | None) -> Figure | None:
    if curves is None:
        return None
    return draw({f"At {number_text(time)}": curve for time, curve in curves.groupby("time")})


def _kaplan_meier(found: Validation, time: str) -> Figure:
    """With the numbers at risk below it."""
    rows, groups = found.predictions, list(found.risk_groups.index)
    end = rows["time"].max() or 1.0
    ticks, traces = style.round_ticks(0, end, 6), []
    for at, group in enumerate(groups):
        curve = found.kaplan_meier[found.kaplan_meier["risk_group"] == group]
        members = rows[rows["risk_group"] == group]
        own = _curve(curve, group, LEVEL_COLOURS[group])
        if len(rows) <= _MOST_MARKED:
            own.append(_censored(curve, members, LEVEL_COLOURS[group]))
        traces += [trace | {"legendgroup": group} for trace in own]  # one click hides them all
        at_risk = {
            "text": [f"{(members['time'] >= tick).sum():,}" for tick in ticks],
            "mode": "text",
        }
        place = {"x": ticks, "y": [at] * len(ticks), "yaxis": "y2", "cliponaxis": False}
        traces.append(at_risk | place | {"hoverinfo": "skip", "showlegend": False})
    names = [
        f'<span style="color: {LEVEL_COLOURS[group]}">{group.capitalize()}</span>'
        for group in groups
    ]
    across = {"tickvals": ticks, "range": [-0.06 * end, 1.04 * end], "showgrid": False}
    notes = [style.note("<b>Number at risk</b>", 0, 0.155, xanchor="left")]
    if not np.isnan(p := found.log_rank_p):
        notes.append(style.note(f"Log-rank {inert(p_text(p))}", 1, 0.155, xanchor="right"))
    return figure(
        traces,
        450,
        xaxis=axis(inert(time, 40), **across),
        yaxis=_chances(domain=[0.32, 1]),
        yaxis2=style.named_axis(names, down=True, domain=[0, 0.15], **_BESIDE_COUNTS),
        annotations=notes,
        **style.legend_above(),
    )


def _for_typed_row(time: str) -> Figure:
    """The page gives its two curves their points."""
    traces = [style.line("This row", [], []), style.guide("A typical row", [], [])]
    for trace in traces:
        trace["line"]["shape"] = "hv"
    across = axis(inert(time, 40), rangemode="tozero")
    return figure(traces, 300, xaxis=across, yaxis=_chances(), **style.legend_above())


def _chances(**more: Any) -> dict[str, Any]:
    return axis("Still without the event", range=[0, 1.03], tickformat=".0%", **more)


def _curve(curve: pd.DataFrame, group: str, colour: str) -> list[Trace]:
    drawn = np.unique(np.linspace(0, len(curve) - 1, _MOST_STEPS).round().astype(int))
    curve = curve.iloc[drawn]
    low, high = (curve[end].to_numpy().repeat(2)[:-1] for end in ("low", "high"))
    steps = style.line(f"{group.capitalize()} risk", curve["time"], curve["survival"], colour)
    steps["line"] |= {"shape": "hv", "dash": _DASHES[group]}
    return [style.band(curve["time"].to_numpy().repeat(2)[1:], low, high, colour), steps]


def _censored(curve: pd.DataFrame, rows: pd.DataFrame, colour: str) -> Trace:
    times = rows["time"][~rows["event"]].unique()
    heights = curve["survival"].iloc[curve["time"].searchsorted(times, side="right") - 1]
    marks = {"symbol": "line-ns-open", "size": 6, "color": colour, "line": {"width": 1}}
    plain = {"mode": "markers", "marker": marks, "hoverinfo": "skip", "showlegend": False}
    return style.line("", times, heights) | plain
