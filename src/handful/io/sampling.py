"""A few rows that stand for many."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def stratified_sample(
    labels: NDArray[np.signedinteger[Any]], weights: NDArray[np.floating[Any]], size: int, seed: int
) -> tuple[NDArray[np.signedinteger[Any]], NDArray[np.floating[Any]]]:
    """About `size` ascending rows, rare classes whole, weighted to keep each class's total."""
    if len(labels) <= size:
        return np.arange(len(labels)), weights.copy()
    counts = np.bincount(labels)
    ascending = np.sort(counts)
    left_over = size - np.concatenate([[0], np.cumsum(ascending)[:-1]])
    quota = max(2, int(np.max(left_over / np.arange(len(counts), 0, -1))))
    generator = np.random.default_rng(seed)
    drawn = [
        generator.choice(np.flatnonzero(labels == label), min(count, quota), replace=False)
        for label, count in enumerate(counts)
    ]
    rows = np.sort(np.concatenate(drawn))
    kept = np.bincount(labels[rows], weights[rows], len(counts))
    return rows, weights[rows] * np.bincount(labels, weights)[labels[rows]] / kept[labels[rows]]
