"""One panel of points, by class. Held-out points are solid, and the training points then pale."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from handful.engine.arrays import Floats, Ints
from handful.report.figures import style
from handful.report.figures.style import MUTED, Trace, axis
from handful.report.text import inert

_FAR = 2.0  # widths of the bulk of the points; a view that reached further would squash them
_STEP, _WIDEST_SPIRAL = 0.009, 0.04  # as shares of the view: about half a marker, and its margin
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))  # which packs a spiral evenly


class Cloud(NamedTuple):
    points: Floats  # (rows, axes)
    labels: Ints
    held_out: NDArray[np.bool_]
    ids: NDArray[np.object_]

    @property
    def is_3d(self) -> bool:
        return self.points.shape[1] == 3


def traces(cloud: Cloud, classes: list[str], size: float) -> list[Trace]:
    points = [_rounded(it, cloud.labels) for it in cloud.points.T]
    if len(points) == 1:  # a lone axis is spread upwards, to show its density
        points.append(np.random.default_rng(0).random(len(cloud.labels)).round(2))
    points[:2] = _spread(cloud, points)
    found = []
    has_held_out = bool(cloud.held_out.any())
    for is_held_out in (False, True):
        look = _look(size / (1.7 if cloud.is_3d else 1), is_held_out, has_held_out, cloud.is_3d)
        # Large classes go first, so that they hide no small one.
        for label in np.argsort(-np.bincount(cloud.labels), kind="stable").tolist():
            rows = np.flatnonzero((cloud.labels == label) & (cloud.held_out == is_held_out))
            remark = f"{inert(classes[label], 80)}{'<br>held out' * is_held_out}"
            found.append(
                {
                    **_of_class(label, cloud.is_3d, look),
                    **{name: it[rows].tolist() for name, it in zip("xyz", points, strict=False)},
                    "text": [inert(it, 48) for it in cloud.ids[rows]],
                    "hovertemplate": f"<b>%{{text}}</b><br>{remark}<extra></extra>",
                    "showlegend": False,
                }
            )
    return [it for it in found if it["x"]]


def key(classes: list[str], is_3d: bool) -> list[Trace]:
    """Traces without points, so that the legend's marks are solid. A click hides the class."""
    nowhere = {it: [None] for it in ("xyz" if is_3d else "xy")}
    return [
        _of_class(label, is_3d, {"size": 9}) | {"name": inert(name, 34)} | nowhere
        for label, name in enumerate(classes)
    ]


def axes(cloud: Cloud, titles: list[str]) -> list[dict[str, Any]]:
    found = [
        axis(
            title,
            mirror=not cloud.is_3d,
            showgrid=cloud.is_3d,
            nticks=6,
            range=_view(it, cloud.labels),
        )
        for title, it in zip(titles, cloud.points.T, strict=False)
    ]
    for it in found if cloud.is_3d else ():  # a scene's axes take neither
        del it["automargin"], it["title"]["standoff"]
    lone = axis(mirror=True, showgrid=False, showticklabels=False, ticks="", range=[-0.3, 1.3])
    return found if len(found) > 1 else [*found, lone]


def scene(found: list[dict[str, Any]], distance: float = 1.1, **more: Any) -> dict[str, Any]:
    eye = {"x": 1.45 * distance, "y": 1.45 * distance, "z": 0.8 * distance}
    camera = {"eye": eye, "center": {"z": -0.15}}
    named = dict(zip(("xaxis", "yaxis", "zaxis"), found, strict=True))
    return named | {"aspectmode": "cube", "camera": camera} | more


def beyond(cloud: Cloud, x: float) -> list[dict[str, Any]]:
    """A note on any points outside the first view."""
    low, high = np.array([_view(it, cloud.labels) for it in cloud.points.T]).T
    if not (count := np.count_nonzero(((cloud.points < low) | (cloud.points > high)).any(axis=1))):
        return []
    place = {"xanchor": "right", "yanchor": "top", "font": {"size": 12, "color": MUTED}}
    return [style.note(f"{count:,} beyond this view", x, 1, **place)]


def coincide(cloud: Cloud) -> bool:
    return cloud.points.shape[1] > 1 and len(np.unique(cloud.points, axis=0)) < len(cloud.points)


def _spread(cloud: Cloud, points: list[Floats]) -> list[Floats]:
    """The first two axes, with the rows at one place set out in a small spiral about it."""
    places = (
        pd.DataFrame(np.transpose(points))
        .assign(label=cloud.labels)
        .sort_values("label", kind="stable")
    )
    at_place = places.groupby(list(range(len(points))))
    rank, count = (
        it.sort_index().to_numpy()
        for it in (at_place.cumcount(), at_place["label"].transform("size"))
    )
    radius = np.sqrt(rank) * np.minimum(_STEP, _WIDEST_SPIRAL / np.sqrt(count))
    shifts = radius * np.cos(rank * _GOLDEN_ANGLE), radius * np.sin(rank * _GOLDEN_ANGLE)
    widths = [np.ptp(_view(it, cloud.labels)) for it in points[:2]]
    return [
        _rounded(it + shift * width, cloud.labels)
        for it, shift, width in zip(points, shifts, widths, strict=False)
    ]


def _of_class(label: int, is_3d: bool, look: dict[str, Any]) -> Trace:
    return {
        "type": "scatter3d" if is_3d else "scatter",
        "mode": "markers",
        "legendgroup": str(label),
        "marker": look | style.marker(label, look["size"], is_3d),
    }


def _look(size: float, is_held_out: bool, has_held_out: bool, is_3d: bool) -> dict[str, Any]:
    if is_held_out:
        return {"size": size, "line": {"color": "rgba(28, 36, 48, 0.7)", "width": 0.6}}
    if has_held_out:
        return {"size": size * 0.75, "opacity": 0.25}
    return {"size": size, "opacity": 0.85, "line": {"color": "white", "width": 0 if is_3d else 0.4}}


def _view(values: Floats, labels: Ints) -> list[float]:
    """It may leave out stray points, but never the middle of a class."""
    first, last = np.quantile(values, [0.01, 0.99], method="nearest")
    reach = _FAR * (last - first) or np.inf
    near = values[(values >= first - reach) & (values <= last + reach)]
    near = np.append(near, pd.Series(values).groupby(labels).median())
    room = 0.05 * np.ptp(near) or max(1.0, 0.05 * abs(first))
    return [float(near.min() - room), float(near.max() + room)]


def _rounded(values: Floats, labels: Ints) -> Floats:
    """To a ten-thousandth of the view or so, which keeps the page small."""
    low, high = _view(values, labels)
    digits = 4 - int(np.ceil(np.log10(max(high - low, 1e-300))))
    return np.array([round(it, digits) for it in values.tolist()])
