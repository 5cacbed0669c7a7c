"""Sorting for kernels, where NumPy's costs seconds to compile."""

import numpy as np

from handful.engine.arrays import Floats, Ints
from handful.engine.compile import kernel
from handful.engine.vectors import copy_into, fill, padded


@kernel
def rank(scores: Floats, order: Ints) -> None:
    """Fill `order` with the places of the scores, highest first, the earlier first among equals.

    It counts the higher scores, which vectorises, and so beats a sort on a few hundred. No NaN.
    """
    rivals = np.empty(padded(len(scores)))
    fill(rivals, -np.inf)
    copy_into(rivals, scores)
    n_equal = np.zeros(len(scores), np.int64)  # so far, by the number of higher scores
    for i in range(len(scores)):
        n_higher = 0
        for j in range(len(rivals)):
            n_higher += rivals[j] > scores[i]
        order[n_higher + n_equal[n_higher]] = i
        n_equal[n_higher] += 1
