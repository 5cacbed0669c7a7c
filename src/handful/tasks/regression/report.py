"""A report on a formula that predicts a number."""

from typing import Any

import numpy as np
import pandas as pd

from handful.report.evidence import Bands
from handful.report.figures import style
from handful.report.figures.scores import Measure
from handful.report.figures.style import ACCENT, INK, Figure, Trace, axis, figure
from handful.report.task import LEVEL_COLOURS, FormulaReport
from handful.report.text import inert
from handful.sampling import sample_rows
from handful.study.study import Study
from handful.study.validation import Validation

_POINTS, _HEIGHT = 2_000, 390
_OTHERS_POINTS = 10_000  # shared among the models that were not saved
_BINS, _BIN_ROWS = 8, 20  # of the running median: at most so many bins, of at least so many rows


class RegressionReport(FormulaReport):
    template = f"{__package__}/sections.html"
    scripts = (f"{__package__}/outcome.js",)
    held_out = ("predictions", "residuals")
    rows_held = "It also holds the outcome and the prediction of each row that is drawn, unnamed."
    baseline = "ridge regression"
    guess = "Always guessing the mean"

    @staticmethod
    def bands(study: Study) -> Bands:
        levels, codes = study.rows.strata
        return Bands("level of the outcome", list(levels), [*map(LEVEL_COLOURS.get, levels)], codes)

    @property
    def measure(self) -> Measure:
        meaning = "the share of the outcome's variance that it accounts for, and 1 is perfect"
        return super().measure._replace(meaning=meaning)

    @property
    def target(self) -> str:
        return self.name_of(0, "target", "outcome")

    @property
    def title(self) -> str:
        return f"A formula that predicts “{self.target}”"

    def how_it_works(self, model: Any) -> str:
        return f"Its value is the predicted “{self.target}”, in your own units."

    def details(self, model: Any) -> dict[str, Any]:
        sums_logs = model.sums != model.formulas
        return {"target": self.target, "sumsLogs": sums_logs, "range": model.outcome_range}

    def draw_predictions(self, found: Validation) -> Figure:
        return _against_truth(*self._drawn(found))

    def draw_residuals(self, found: Validation) -> Figure:
        return _residuals(*self._drawn(found))

    def _drawn(self, found: Validation) -> tuple[pd.DataFrame, str, bool]:
        is_saved = found is self.evidence.study.validation
        most = _POINTS if is_saved else min(_POINTS, _OTHERS_POINTS // len(self.evidence.models))
        rows = found.predictions.iloc[sample_rows(np.zeros(len(found.predictions), int), most)]
        interval = self.evidence.model.interval
        # A skewed outcome's errors grow with it, and are even only on a log scale.
        are_positive = bool((rows[["outcome", "prediction"]].to_numpy() > 0).all())
        is_log = are_positive and interval is not None and interval.relative
        return rows, inert(self.target, 36), is_log


def _against_truth(rows: pd.DataFrame, name: str, is_log: bool) -> Figure:
    x, y = rows["prediction"], rows["outcome"]
    scale = _scale(pd.concat([x, y]), is_log)
    gaps = np.full(len(rows), np.nan)
    intervals = {
        "name": "90% interval",
        "x": _short(np.c_[x, x, gaps].ravel()),
        "y": _short(np.c_[rows["low"], rows["high"], gaps].ravel()),
        "mode": "lines",
        "line": {"color": "#d5e5f5", "width": 2},
        "hoverinfo": "skip",
    }
    ends = _ends(scale)
    traces = [intervals, style.guide("Perfect", ends, ends), *_points(rows, y)]
    return _figure(traces, x, y, axis(f"Predicted {name}", **scale), axis(f"True {name}", **scale))


def _residuals(rows: pd.DataFrame, name: str, is_log: bool) -> Figure:
    x = rows["prediction"]
    errors = rows["outcome"] / x if is_log else rows["outcome"] - x
    across = _scale(x, is_log)
    perfect = style.guide("Perfect", _ends(across), [1, 1] if is_log else [0, 0])
    traces = [perfect, *_points(rows, errors)]
    if (n_bins := min(_BINS, len(rows) // _BIN_ROWS)) > 2:
        bins = pd.qcut(x.rank(method="first"), n_bins, labels=False)
        middles, medians = (values.groupby(bins).median() for values in (x, errors))
        traces.append(style.line("Median", middles, medians, INK))
    title = "True ÷ predicted" if is_log else "True \N{MINUS SIGN} predicted"
    up = axis(title, **_scale(errors, is_log))
    return _figure(traces, x, errors, axis(f"Predicted {name}", **across), up)


def _points(rows: pd.DataFrame, y: pd.Series) -> list[Trace]:
    is_outside = (rows["outcome"] < rows["low"]) | (rows["outcome"] > rows["high"])
    size = 6 if len(rows) < 600 else 4
    looks = {
        "Inside its interval": (~is_outside, {"color": ACCENT, "size": size, "opacity": 0.6}),
        "Outside": (is_outside, style.marker(5, size)),
    }
    return [
        {
            "name": name,
            "x": _short(rows["prediction"][some]),
            "y": _short(y[some]),
            "mode": "markers",
            "marker": marker,
            "hoverinfo": "x+y",
        }
        for name, (some, marker) in looks.items()
    ]


def _scale(values: pd.Series, is_log: bool) -> dict[str, Any]:
    """An axis that a few outliers do not stretch."""
    places = (np.log10(values) if is_log else values).to_numpy()
    ends = style.view(places, np.zeros(len(places), int), strays=0.05)
    logs = {"type": "log", "minorloglabels": "complete", "tickformat": ",~g", "nticks": 4}
    return {"range": ends} | (logs if is_log else {"type": "linear"})


def _ends(scale: dict[str, Any]) -> list[float]:
    return [10**end if scale["type"] == "log" else end for end in scale["range"]]


def _figure(traces: list[Trace], x: pd.Series, y: pd.Series, across: Any, up: Any) -> Figure:
    notes = style.beyond_note(int((~(x.between(*_ends(across)) & y.between(*_ends(up)))).sum()))
    return figure(
        traces, _HEIGHT, xaxis=across, yaxis=up, annotations=notes, **style.legend_above()
    )


def _short(values: Any) -> list[float | None]:
    values = style.rounded(values, pd.Series(values).quantile([0.25, 0.75]).fillna(0).tolist())
    return [None if np.isnan(value) else value for value in values.tolist()]
