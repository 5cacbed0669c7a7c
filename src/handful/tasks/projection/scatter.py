"""One panel of points, by class. Held-out points are solid, and the training points then pale."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial.distance import pdist

from handful.arrays import Floats, Ints
from handful.report.figures import style
from handful.report.figures.style import Trace, axis, beyond_note, rounded, view
from handful.report.text import inert, shortened

_STEP, _WIDEST_SPIRAL = 0.009, 0.04  # as shares of the view: about half a marker, and its margin
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))  # which packs a spiral evenly
_TURNS = np.radians([corner + offset for corner in (0, 90, 180, 270) for offset in (30, 60)])
_TILT, _DISTANCE = np.radians(22), 2.2  # of the eye from a scene


class Cloud(NamedTuple):
    points: Floats  # (rows, axes)
    labels: Ints
    held_out: NDArray[np.bool_]
    ids: NDArray[np.object_]

    @property
    def is_3d(self) -> bool:
        return self.points.shape[1] == 3


def traces(cloud: Cloud, classes: list[str], size: float) -> list[Trace]:
    points = [rounded(values, view(values, cloud.labels)) for values in cloud.points.T]
    if len(points) == 1:  # a lone axis is spread upwards, to show its density
        points.append(np.random.default_rng(0).random(len(cloud.labels)).round(2))
    points[:2] = _spread(cloud, points)
    found = []
    has_held_out = bool(cloud.held_out.any())
    for is_held_out in (False, True):
        look = _look(size, is_held_out, has_held_out)
        # Large classes go first, so that they hide no small one.
        for label in np.argsort(-np.bincount(cloud.labels), kind="stable").tolist():
            rows = np.flatnonzero((cloud.labels == label) & (cloud.held_out == is_held_out))
            remark = inert(classes[label], 80) + ("<br>held out" if is_held_out else "")
            trace = _of_class(label, cloud.is_3d, look) | {"showlegend": False}
            trace |= zip("xyz", (values[rows].tolist() for values in points), strict=False)
            if has_held_out and not is_held_out:  # or it would answer for a point on top of it
                trace["hoverinfo"] = "skip"
            else:
                trace["text"] = [inert(name, 48) for name in cloud.ids[rows]]
                trace["hovertemplate"] = f"<b>%{{text}}</b><br>{remark}<extra></extra>"
            found.append(trace)
    return [trace for trace in found if trace["x"]]


def key(classes: list[str], is_3d: bool) -> list[Trace]:
    """Traces without points, so that the legend's marks are solid. A click hides the class."""
    nowhere = {name: [None] for name in ("xyz" if is_3d else "xy")}
    found: list[Trace] = []
    for label, name in enumerate(shortened(classes, 34)):
        found.append(_of_class(label, is_3d, {"size": 9}) | {"name": name} | nowhere)
        found[-1]["meta"]["name"] = inert(classes[label])
    return found


def axes(cloud: Cloud, titles: list[str]) -> list[dict[str, Any]]:
    found = [
        axis(
            title,
            mirror=not cloud.is_3d,
            showgrid=cloud.is_3d,
            nticks=6,
            range=view(values, cloud.labels),
        )
        for title, values in zip(titles, cloud.points.T, strict=False)
    ]
    if cloud.is_3d:
        for drawn in found:  # a scene's axes take neither
            del drawn["automargin"], drawn["title"]["standoff"]
    lone = axis(mirror=True, showgrid=False, showticklabels=False, ticks="", range=[-0.3, 1.3])
    return found if len(found) > 1 else [*found, lone]


def scene(cloud: Cloud, found: list[dict[str, Any]], **more: Any) -> dict[str, Any]:
    turn = _best_turn(cloud, np.array([np.ptp(drawn["range"]) for drawn in found]))
    eye = np.array([np.cos(turn), np.sin(turn), np.tan(_TILT)]) * _DISTANCE
    camera = {"eye": dict(zip("xyz", eye.round(3).tolist(), strict=True)), "center": {"z": -0.15}}
    named = dict(zip(("xaxis", "yaxis", "zaxis"), found, strict=True))
    return named | {"aspectmode": "cube", "camera": camera} | more


def _best_turn(cloud: Cloud, spans: Floats) -> float:
    """The angle from which the fewest classes hide behind each other."""
    x, y, z = (pd.DataFrame(cloud.points).groupby(cloud.labels).median() / spans).to_numpy().T

    def crowding(turn: float) -> float:
        across, forward = y * np.cos(turn) - x * np.sin(turn), x * np.cos(turn) + y * np.sin(turn)
        gaps = pdist(np.c_[across, z * np.cos(_TILT) - forward * np.sin(_TILT)])
        return float(np.sum(1 / (gaps + _STEP)))

    return float(min(_TURNS, key=crowding))


def beyond(cloud: Cloud, x: float) -> list[dict[str, Any]]:
    """A note on any points outside the first view."""
    low, high = np.array([view(values, cloud.labels) for values in cloud.points.T]).T
    return beyond_note(int(((cloud.points < low) | (cloud.points > high)).any(axis=1).sum()), x)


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
        numbers.sort_index().to_numpy()
        for numbers in (at_place.cumcount(), at_place["label"].transform("size"))
    )
    radius = np.sqrt(rank) * np.minimum(_STEP, _WIDEST_SPIRAL / np.sqrt(count))
    shifts = radius * np.cos(rank * _GOLDEN_ANGLE), radius * np.sin(rank * _GOLDEN_ANGLE)
    views = [view(values, cloud.labels) for values in points[:2]]
    return [
        rounded(values + shift * np.ptp(ends), ends)
        for values, shift, ends in zip(points, shifts, views, strict=False)
    ]


def _of_class(label: int, is_3d: bool, look: dict[str, Any]) -> Trace:
    """The page draws a scene flat, with the marker in `meta`."""
    return {
        "type": "scatter3d" if is_3d else "scatter",
        "mode": "markers",
        "legendgroup": str(label),
        "marker": look | style.marker(label, look["size"], is_3d),
        "meta": {"marker": look | style.marker(label, look["size"])},
    }


def _look(size: float, is_held_out: bool, has_held_out: bool) -> dict[str, Any]:
    if is_held_out:
        return {"size": size, "opacity": 1, "line": {"color": "#606670", "width": 0.6}}
    if has_held_out:
        return {"size": size * 0.75, "opacity": 0.25, "line": {"color": "white", "width": 0}}
    return {"size": size, "opacity": 0.85, "line": {"color": "white", "width": 0.4}}
