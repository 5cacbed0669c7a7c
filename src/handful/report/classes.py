"""What the reports on classes share: the measure, the weak classes and the confusion figure."""

import numpy as np

from handful.report.evidence import Bands, Evidence
from handful.report.figures import style
from handful.report.figures.scores import Measure
from handful.report.figures.style import Figure, Trace, axis, figure, hover, named_axis
from handful.report.task import TaskReport
from handful.report.text import inert
from handful.study.study import Study
from handful.study.validation import Validation
from handful.wording import fine_percent, printable, series

_WEAK = 0.5  # a recall worth a warning

_MOST_NUMBERED = 15  # classes whose cells have room for a number
_SHADES = np.array([[246, 248, 251], [213, 229, 245], [11, 92, 173]])  # red, green and blue
_DARK = 0.75  # the share from which white figures are easier to read
_PLAIN_TEXT = {"textangle": 0, "constraintext": "none"}


class ClassReport(TaskReport):
    @staticmethod
    def bands(study: Study) -> Bands:
        classes, codes = study.rows.strata
        names = [printable(str(label)) for label in classes]
        return Bands("class", names, [*map(style.colour, range(len(names)))], codes)

    @property
    def measure(self) -> Measure:
        meaning = "the share of a class's rows labelled correctly, averaged over the classes"
        return super().measure._replace(meaning=meaning, written=fine_percent, ticks=".1~%")

    def draw_confusion(self) -> Figure | None:
        return confusion(self.evidence)

    def weaknesses(self, found: Validation) -> list[str]:
        recall = found.recall["recall"].sort_values(kind="stable")
        names = {label: f"“{printable(str(label))}”" for label in recall.index}
        never = [names[label] for label, share in recall.items() if share == 0]
        seldom = [
            f"{fine_percent(share)} of {names[label]}"
            for label, share in recall.items()
            if 0 < share < _WEAK
        ]
        sentences = []
        if never:
            sentences.append(f"It never finds {series(never, 'or')}.")
        if seldom:
            sentences.append(f"It finds only {series(seldom, 'and')}.")
        return sentences


def confusion(evidence: Evidence) -> Figure | None:
    if (found := evidence.study.validation) is None:
        return None
    names = [inert(name, 30) for name in evidence.classes]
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
        "text": [fine_percent(share) if n else "" for share, n in zip(recall, totals, strict=True)],
        "textposition": ["inside" if share > 0.6 else "outside" for share in recall],
        **_PLAIN_TEXT,
        **hover(f"of {total:,} rows" for total in totals),
    }
    longest = min(30, max(map(len, evidence.classes)))
    is_slanted = longest * len(names) > 32
    shares = {"range": [0, 1.12], "tickvals": [0, 1], "showticklabels": False, "fixedrange": True}
    height = 90 + len(names) * int(np.clip(300 // len(names), 16, 50))
    return figure(
        [_cells(found.confusion.to_numpy(), totals, names), bars],
        height + 5 * longest if is_slanted else height,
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
    channels = [np.interp(shares, [0, 0.15, 1], channel) for channel in _SHADES.T]
    shades = np.transpose(channels).astype("u1")
    return {
        "type": "bar",
        "orientation": "h",
        "base": (given - 0.48).tolist(),
        "x": [0.96] * len(rows),
        "y": true.tolist(),
        "width": 0.94,
        "marker": {"color": [f"#{bytes(shade).hex()}" for shade in shades]},
        "text": [f"{count:,}" if count and len(names) <= _MOST_NUMBERED else "" for count in rows],
        "textfont": {"size": 12, "color": np.where(shares > _DARK, "white", style.INK).tolist()},
        "textposition": "inside",
        "insidetextanchor": "middle",
        **_PLAIN_TEXT,
        **hover(
            f"{n:,} of {names[down]}<br>labelled {names[across]}"
            for n, down, across in zip(rows, true, given, strict=True)
        ),
    }
