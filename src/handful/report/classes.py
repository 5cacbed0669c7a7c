"""What the reports on classes share: the measure, the weak classes and the confusion figure."""

import numpy as np

from handful.report.evidence import Evidence
from handful.report.figures import style
from handful.report.figures.scores import Measure
from handful.report.figures.style import Figure, Trace, axis, figure, hover, named_axis
from handful.report.task import TaskReport
from handful.report.text import inert, percent, series
from handful.study.validation import Validation
from handful.wording import printable

_WEAK = 0.5  # a recall worth a warning

_MOST_NUMBERED = 15  # classes whose cells have room for a number
_SHADES = np.array([[246, 248, 251], [213, 229, 245], [11, 92, 173]])  # red, green and blue
_DARK = 0.75  # the share from which white figures are easier to read
_PLAIN_TEXT = {"textangle": 0, "constraintext": "none"}


class ClassReport(TaskReport):
    @property
    def measure(self) -> Measure:
        found = self.evidence.study.validation
        return Measure(
            name="balanced accuracy",
            meaning="the share of a class's rows labelled correctly, averaged over the classes",
            chance=found.chance if found else 1 / len(self.evidence.classes),
            written=percent,
            ticks=".1~%",
        )

    def figures(self) -> dict[str, Figure | None]:
        return super().figures() | {"confusion": confusion(self.evidence)}

    def weaknesses(self, found: Validation) -> list[str]:
        recall = found.recall["recall"].sort_values(kind="stable")
        names = {label: f"“{printable(str(label))}”" for label in recall.index}
        never = [names[label] for label, it in recall.items() if it == 0]
        seldom = [
            f"{percent(it)} of {names[label]}" for label, it in recall.items() if 0 < it < _WEAK
        ]
        return [
            *[f"It never finds {series(never, 'or')}."] * bool(never),
            *[f"It finds only {series(seldom, 'and')}."] * bool(seldom),
        ]


def confusion(evidence: Evidence) -> Figure | None:
    if (found := evidence.study.validation) is None:
        return None
    names = [inert(it, 30) for it in evidence.classes]
    totals, recall = found.recall["rows"].to_numpy(), found.recall["recall"].tolist()
    bars = {
        "type": "bar",
        "orientation": "h",
        "xaxis": "x2",
        "x": recall,
        "y": list(range(len(names))),
        "width": 0.62,
        "marker": {"color": style.PALE},
        "textfont": {"size": 12, "color": style.INK},
        "text": [percent(it) if n else "" for it, n in zip(recall, totals, strict=True)],
        "textposition": ["inside" if it > 0.6 else "outside" for it in recall],
        **_PLAIN_TEXT,
        **hover(f"of {it:,} rows" for it in totals),
    }
    longest = min(30, max(map(len, evidence.classes)))
    is_slanted = longest * len(names) > 32
    shares = {"range": [0, 1.12], "tickvals": [0, 1], "showticklabels": False, "fixedrange": True}
    return figure(
        [_cells(found.confusion.to_numpy(), totals, names), bars],
        90 + 5 * longest * is_slanted + len(names) * int(np.clip(300 // len(names), 16, 50)),
        xaxis=named_axis(
            names, "Labelled as", domain=[0, 0.56], tickangle=-35 if is_slanted else None
        ),
        xaxis2=axis("Found", domain=[0.6, 1], **shares),
        barmode="overlay",
        meta={"least_width": min(680, 7 * longest + 40 * len(names) + 100)},  # or it scrolls
        yaxis=named_axis(names, "True class", down=True),
    )


def _cells(counts: np.ndarray, totals: np.ndarray, names: list[str]) -> Trace:
    """As bars, since Plotly draws a heatmap as a bitmap."""
    true, given = np.nonzero(counts + (len(names) <= _MOST_NUMBERED))
    rows = counts[true, given]
    shares = rows / totals.clip(1)[true]
    shades = np.transpose([np.interp(shares, [0, 0.15, 1], it) for it in _SHADES.T]).astype("u1")
    return {
        "type": "bar",
        "orientation": "h",
        "base": (given - 0.48).tolist(),
        "x": [0.96] * len(rows),
        "y": true.tolist(),
        "width": 0.94,
        "marker": {"color": [f"#{bytes(it).hex()}" for it in shades]},
        "text": [f"{it:,}" if it and len(names) <= _MOST_NUMBERED else "" for it in rows],
        "textfont": {"size": 12, "color": np.where(shares > _DARK, "white", style.INK).tolist()},
        "textposition": "inside",
        "insidetextanchor": "middle",
        **_PLAIN_TEXT,
        **hover(
            f"{n:,} of {names[down]}<br>labelled {names[across]}"
            for n, down, across in zip(rows, true, given, strict=True)
        ),
    }
