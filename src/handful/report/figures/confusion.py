"""The confusion table, with each class's recall beside it."""

import numpy as np

from handful.report.evidence import Evidence
from handful.report.figures import style
from handful.report.figures.style import ACCENT, Figure, Trace, axis, figure, hover, named_axis
from handful.report.text import inert, percent

_MOST_NUMBERED = 15  # classes whose cells have room for a number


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
        "marker": {"color": [style.colour(at) for at in range(len(names))]},
        "text": [
            f"{percent(it)} of {n:,}" if n else "" for it, n in zip(recall, totals, strict=True)
        ],
        "textposition": "auto",
        "textfont": {"size": 12},
        "constraintext": "none",
        "cliponaxis": False,
        "hoverinfo": "skip",
    }
    longest = min(30, max(map(len, evidence.classes)))
    is_slanted = longest * len(names) > 32
    shares = {"range": [0, 1.12], "tickvals": [0, 0.5, 1], "tickformat": ".0%", "fixedrange": True}
    return figure(
        [_cells(found.confusion.to_numpy(), totals, names), bars],
        90 + 5 * longest * is_slanted + len(names) * int(np.clip(300 // len(names), 16, 50)),
        xaxis=named_axis(
            names, "Labelled as", domain=[0, 0.56], tickangle=-35 if is_slanted else None
        ),
        xaxis2=axis("Found", domain=[0.6, 1], **shares),
        meta={"least_width": min(680, 7 * longest + 44 * len(names) + 150)},  # or it scrolls
        yaxis=named_axis(names, "True class", down=True),
    )


def _cells(counts: np.ndarray, totals: np.ndarray, names: list[str]) -> Trace:
    return {
        "type": "heatmap",
        "z": (counts / totals.clip(1)[:, None]).round(3).tolist(),
        "zmin": 0,
        "zmax": 1,
        "colorscale": [[0, "#f6f8fb"], [0.15, "#d5e5f5"], [1, ACCENT]],
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
        "text": [[f"{it:,}" if it else "" for it in row] for row in counts],
        "texttemplate": "%{text}" * (len(names) <= _MOST_NUMBERED),
        "textfont": {"size": 12},
        **hover(
            [
                f"{n:,} of {true}<br>labelled {name}" if n else ""
                for n, name in zip(row, names, strict=True)
            ]
            for row, true in zip(counts, names, strict=True)
        ),
    }
