"""From bids to labels, probabilities and scores."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from handful.formula.operators import LIMIT


def class_bids(bids: NDArray[Any], actions: Any, n_classes: int) -> NDArray[np.float64]:
    """Each class's highest bid, shape (classes, rows); -inf for a class that makes none."""
    highest = np.full((n_classes, bids.shape[1]), -np.inf)
    for action, bid in zip(actions, bids, strict=True):
        np.maximum(highest[action], bid, out=highest[action])
    return highest


def probabilities(highest: NDArray[Any], temperature: float) -> NDArray[np.float64]:
    """The softmax of each class's highest bid: shape (rows, classes)."""
    shares = np.exp((highest - highest.max(axis=0)) / max(temperature, 1 / LIMIT)).T
    shares /= shares.sum(axis=1, keepdims=True)
    # Rounding can level two bids that differ, and the larger share must name the winner.
    winners = highest.argmax(axis=0)
    levelled = np.flatnonzero(shares.argmax(axis=1) != winners)
    shares[levelled, winners[levelled]] = np.nextafter(shares[levelled].max(axis=1), 1)
    return shares


def risks(highest: NDArray[Any], temperature: float, offsets: Any) -> NDArray[np.float64]:
    """That softmax with an offset for each class. One with no bid ties with the highest."""
    highest = np.where(np.isinf(highest), highest.max(axis=0), highest)
    behind = (highest - highest.max(axis=0)) / max(temperature, 1 / LIMIT)
    return probabilities(behind + (offsets - offsets.max())[:, None], 1.0)


def detection(labels: NDArray[Any], predicted: NDArray[Any], weights: Any = None) -> float:
    """Class-wise detection: the mean, over the class codes in `labels`, of each one's recall."""
    weights = np.ones(len(labels)) if weights is None else weights
    totals = np.bincount(labels, weights)
    found = np.bincount(labels, weights * (labels == predicted))
    return float(np.mean(found[totals > 0] / totals[totals > 0]))
