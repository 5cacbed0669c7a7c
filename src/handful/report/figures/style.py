"""What every figure shares. No text is under 12 pixels, which print as 9 points."""

from collections.abc import Sequence
from html import unescape
from math import ceil, floor, log10
from typing import Any

import numpy as np
import pandas as pd

from handful.arrays import Floats, Ints

Figure = dict[str, Any]
Trace = dict[str, Any]

INK, MUTED, FAINT, GRID = "#1c2430", "#5b6675", "#aab2bd", "#e9ecf0"
ACCENT, PALE = "#0b5cad", "#b9d3ec"
FONT = "Inter, Segoe UI, Helvetica Neue, Arial, Liberation Sans, sans-serif"

# Okabe and Ito's colours less their yellow, then three of Tol's. Ten colours and eleven shapes
# pair up differently for 110 classes.
_COLOURS = "0072b2 e69f00 009e73 cc79a7 56b4e9 d55e00 332288 999933 882255 555555".split()  # noqa: SIM905
_SHAPES = (
    *("circle", "square", "triangle-up", "diamond", "cross", "triangle-down", "x", "star"),
    *("triangle-left", "hourglass", "triangle-right"),
)
_SHAPES_3D = ("circle", "square", "diamond", "cross", "circle-open", "square-open", "diamond-open")
AT_THE_TOP = {"xref": "container", "yref": "container", "y": 1, "yanchor": "top"}  # for a legend
_FAR = 2.0  # spans of the bulk of the points; a view that reached further would squash them


def colour(place: int) -> str:
    return "#" + _COLOURS[place % len(_COLOURS)]


def faded(shade: str, opacity: float) -> str:
    return "rgba({}, {}, {}, {})".format(*bytes.fromhex(shade[1:]), opacity)


def marker(place: int, size: float, is_3d: bool = False) -> dict[str, Any]:
    """Sized so that each shape takes about as much ink."""
    shapes = _SHAPES_3D if is_3d else _SHAPES
    shape = shapes[place % len(shapes)]
    scale = {"triangle": 1.3, "hourglass": 1.1, "square": 0.9}.get(shape.partition("-")[0], 1)
    scale *= 0.6 if is_3d else 1  # a scene draws its markers larger
    return {"color": colour(place), "symbol": shape, "size": round(size * scale, 1)}


def figure(traces: list[Trace], height: int, **layout: Any) -> Figure:
    common = {
        "height": height,
        "font": {"family": FONT, "size": 12, "color": INK},
        "margin": {"l": 10, "r": 10, "t": 24, "b": 10},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": "white", "font": {"family": FONT, "color": INK}},
        "showlegend": False,
    }
    return {"data": traces, "layout": common | layout}


def axis(title: str = "", **more: Any) -> dict[str, Any]:
    return {
        "title": {"text": title, "standoff": 8, "font": {"size": 12}},
        "automargin": True,
        "showline": True,
        "linecolor": FAINT,
        "gridcolor": GRID,
        "zeroline": False,
        "ticks": "outside",
        "ticklen": 3,
        "tickcolor": FAINT,
        "tickfont": {"size": 12, "color": MUTED},
        "exponentformat": "power",
    } | more


def named_axis(names: Sequence[str], title: str = "", down: bool = False, **more: Any) -> Any:
    """Names at 0, 1, 2 and so on. As categories, Plotly would merge equal ones, or parse them."""
    ends = [-0.5, len(names) - 0.5]
    ticks = {"tickvals": list(range(len(names))), "ticktext": list(names), "ticks": ""}
    fixed = {"range": ends[::-1] if down else ends, "fixedrange": True, "showgrid": False}
    return axis(title, **ticks | fixed | {"tickfont": {"size": 12, "color": INK}} | more)


def tiles(across: Ints, down: Ints, shades: dict[str, Any], texts: list[str]) -> Trace:
    """A heat map as bars, since Plotly draws its own as a bitmap."""
    places = {"base": (across - 0.48).tolist(), "x": [0.96] * len(down), "y": down.tolist()}
    inside = {"textposition": "inside", "insidetextanchor": "middle", "constraintext": "none"}
    text = {"text": texts, "textangle": 0, "textfont": {"size": 12, "color": INK}}
    bars = {"type": "bar", "orientation": "h", "width": 0.94, "marker": shades}
    return bars | places | inside | text


def grid(trace: Trace, across: list[str], down: list[str], line: int, title: str = "") -> Figure:
    """Classes along the top, and a line of so many pixels for each name down the side."""
    longest, side = (max(len(unescape(name)) for name in names) for names in (across, down))
    may_turn = longest * len(across) > 30  # where they would not fit side by side on a phone
    cell = 40 if trace.get("text") else 22
    return figure(
        [trace],
        70 + line * len(down) + (7 * longest if may_turn else 0),
        xaxis=named_axis(across, title, side="top", autotickangles=[0, -90]),
        yaxis=named_axis(down, down=True),
        meta={"least_width": min(680, 7 * side + cell * len(across))},  # or it scrolls
    )


def round_ticks(low: float, high: float, most: int) -> list[float]:
    """As many round values as may be, up to `most`."""
    power = 10.0 ** floor(log10((high - low) / most))
    step = next(
        digit * power for digit in (1, 2, 5, 10, 20) if (high - low) / (digit * power) < most
    )
    return [float(f"{at * step:.12g}") for at in range(ceil(low / step), floor(high / step) + 1)]


def view(values: Floats, labels: Ints, strays: float = 0.01) -> list[float]:
    """It may leave out this share of `strays` at each end, but never the middle of a class."""
    first, last = np.quantile(values, [strays, 1 - strays], method="nearest")
    reach = _FAR * (last - first) or np.inf
    near = values[(values >= first - reach) & (values <= last + reach)]
    near = np.append(near, pd.Series(values).groupby(labels).median())
    room = 0.05 * np.ptp(near) or max(1.0, 0.05 * abs(first))
    return [float(near.min() - room), float(near.max() + room)]


def rounded(values: Any, ends: Sequence[float]) -> Floats:
    """To a hundred-thousandth of the view or so, which keeps the page small."""
    digits = 5 - ceil(log10(max(ends[1] - ends[0], 1e-300)))
    return np.array([round(value, digits) for value in np.asarray(values).tolist()])


def beyond_note(count: int, x: float = 1) -> list[dict[str, Any]]:
    place = {"xanchor": "right", "yanchor": "top", "font": {"size": 12, "color": MUTED}}
    return [note(f"{count:,} beyond this view", x, 1, **place)] if count else []


def legend_above(**more: Any) -> dict[str, Any]:
    place = {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom", "maxheight": 1}
    return {"showlegend": True, "legend": place | {"tracegroupgap": 0} | more}


def note(text: str, x: float, y: float, **more: Any) -> dict[str, Any]:
    """Text at a place given as shares of the figure."""
    place = {"x": x, "y": y, "xref": "paper", "yref": "paper", "showarrow": False}
    return {"text": text, "xanchor": "center", "yanchor": "bottom"} | place | more


def hover(texts: Any) -> dict[str, Any]:
    return {"hovertext": list(texts), "hoverinfo": "text"}


def line(name: str, x: Any, y: Any, shade: str = ACCENT) -> Trace:
    x, y = ([float(f"{value:.12g}") for value in values] for values in (x, y))
    return {"name": name, "x": x, "y": y, "mode": "lines", "line": {"color": shade, "width": 2}}


def dots(x: list[float], y: list[float]) -> Trace:
    return {"x": x, "y": y, "mode": "markers", "marker": {"color": ACCENT, "opacity": 0.6}}


def guide(name: str, x: Any, y: Any) -> Trace:
    """A dotted line to judge the others by."""
    dots = {"color": MUTED, "width": 1, "dash": "dot"}
    return line(name, x, y) | {"line": dots, "hoverinfo": "skip"}


def band(x: Any, low: Any, high: Any, shade: str = ACCENT) -> Trace:
    """An interval about a line of scores or shares."""
    return {
        "x": [*x, *x[::-1]],
        "y": np.r_[high, low[::-1]].round(4).tolist(),
        "mode": "none",
        "fill": "toself",
        "fillcolor": faded(shade, 0.13),
        "hoverinfo": "skip",
        "showlegend": False,
    }


def domains(count: int, gap: float) -> list[list[float]]:
    """Equal parts of 0 to 1."""
    step = (1 + gap) / count
    return [[at * step, min(1, (at + 1) * step - gap)] for at in range(count)]


def suffix(place: int) -> str:
    """What Plotly adds to the names of a figure's later axes."""
    return str(place + 1) if place else ""
