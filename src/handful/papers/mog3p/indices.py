"""Separation indices: how well a picture parts the classes. Lower is better.

Each takes standardised (rows, axes) points, class codes, and the rows' weights.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist, pdist

from handful.arrays import Flags, Floats, Ints
from handful.errors import HandfulError, did_you_mean
from handful.sampling import sample_rows

OwnIndex = Callable[[Floats, Ints], float]

_PAIRED_ROWS = 1_000


def wilks_lambda(points: Floats, labels: Ints, weights: Floats) -> float:
    """det W / det(W + B), of the scatter within and between classes."""
    within, total = np.linalg.det(_scatters(points, labels, weights))
    return max(within / total, 0.0) if total > 0 else 1.0


def trace_ratio(points: Floats, labels: Ints, weights: Floats) -> float:
    """tr W / tr(W + B)."""
    within, total = _scatters(points, labels, weights)
    return np.trace(within) / np.trace(total)


def davies_bouldin(points: Floats, labels: Ints, weights: Floats) -> float:
    """The mean, over classes, of the worst ratio of two classes' radii to their distance."""
    centroids = _centroids(points, labels, weights)
    offsets = np.linalg.norm(points - centroids[labels], axis=1)
    radii = np.bincount(labels, weights * offsets) / np.bincount(labels, weights)
    distances = cdist(centroids, centroids)
    np.fill_diagonal(distances, np.inf)
    if not distances.all():
        return math.inf
    return ((radii[:, None] + radii) / distances).max(axis=1).mean()


def c_index(points: Floats, labels: Ints, weights: Floats) -> float:
    """Where the sum of distances within classes lies, from the least possible to the most."""
    distances, same_class = _pairs(points, labels)
    ascending, count = np.sort(distances), same_class.sum()
    least, most = ascending[:count].sum(), ascending[len(ascending) - count :].sum()
    return (distances[same_class].sum() - least) / (most - least) if most > least else 1.0


def negated_dunn(points: Floats, labels: Ints, weights: Floats) -> float:
    """Minus the least distance between classes over the greatest within one."""
    distances, same_class = _pairs(points, labels)
    return -distances[~same_class].min() / distances[same_class].max(initial=1e-12)


def class_inconsistency(points: Floats, labels: Ints, weights: Floats) -> float:
    """The share of points that lie nearest to another class's centroid."""
    nearest = cdist(points, _centroids(points, labels, weights)).argmin(axis=1)
    return weights[nearest != labels].sum() / weights.sum()


class Index(NamedTuple):
    measure: Callable[[Floats, Ints, Floats], float]
    worst: float

    def __call__(self, points: Floats, labels: Ints, weights: Floats) -> float:
        value = float(self.measure(points, labels, weights))
        return value if -math.inf < value < self.worst else self.worst


INDICES = {
    "wilks": Index(wilks_lambda, 1.0),
    "trace": Index(trace_ratio, 1.0),
    "davies_bouldin": Index(davies_bouldin, math.inf),
    "c_index": Index(c_index, 1.0),
    "dunn": Index(negated_dunn, 0.0),
    "inconsistency": Index(class_inconsistency, 1.0),
}


def index_of(choice: str | OwnIndex) -> Index:
    if callable(choice):
        return Index(lambda xs, labels, _: own_number(choice, xs.copy(), labels.copy()), math.inf)
    if not isinstance(choice, str) or choice not in INDICES:
        raise HandfulError(
            f"index is {choice!r}. Give one of {', '.join(INDICES)}, or a function of points "
            f"and labels.{did_you_mean(str(choice), INDICES)}"
        )
    return INDICES[choice]


def own_number(function: Callable[..., Any], *arguments: Any) -> float:
    """What a function of the user's returns. A number that is not finite counts as infinite."""
    value = function(*arguments)
    try:
        return float(value) if math.isfinite(value) else math.inf
    except (TypeError, ValueError):
        name = getattr(function, "__name__", function)
        raise HandfulError(
            f"{name} returned a {type(value).__name__}. Return one number."
        ) from None


def _centroids(points: Floats, labels: Ints, weights: Floats) -> Floats:
    sums = np.array([np.bincount(labels, weights * axis) for axis in points.T])
    return (sums / np.bincount(labels, weights)).T


def _scatters(points: Floats, labels: Ints, weights: Floats) -> Floats:
    """W, and W + B."""
    within = points - _centroids(points, labels, weights).take(labels, axis=0)
    total = points - weights @ points / weights.sum()
    return np.array([(offsets.T * weights) @ offsets for offsets in (within, total)])


def _pairs(points: Floats, labels: Ints) -> tuple[Floats, Flags]:
    """Each pair's distance, and whether it lies within a class. Every pair counts alike."""
    rows = sample_rows(labels, _PAIRED_ROWS)
    return pdist(points[rows]), pdist(labels[rows, None]) == 0
