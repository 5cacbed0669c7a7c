"""The shuffle behind CART's pruning folds, the RBF network's first centres and SMO's row order.

It draws from the generator that `java.util.Random` specifies, with WEKA's default seed, so that
these judges make the random choices that WEKA makes.
"""

import numpy as np

from handful.engine.arrays import Ints
from handful.engine.compile import kernel
from handful.judges.presort import Indices

_SEED = 1
_MULTIPLIER = 0x5DEECE66D
_INCREMENT = 11
_STATES = 2**48
_DRAWS = 2**31


@kernel
def new_stream() -> Ints:
    stream = np.empty(1, np.int64)
    stream[0] = _SEED ^ _MULTIPLIER
    return stream


@kernel
def shuffled(n: int, stream: Ints) -> Indices:
    """A permutation of range(n), filled from the last place to the first."""
    result = np.empty(n, np.uint32)
    for i in range(n):
        result[i] = i
    state, bound = stream[0], n
    while bound > 1:
        state = (state * _MULTIPLIER + _INCREMENT) & (_STATES - 1)
        draw = state >> 17
        is_power_of_two = bound & (bound - 1) == 0
        pick = draw * bound >> 31 if is_power_of_two else draw % bound
        if is_power_of_two or draw - pick + bound <= _DRAWS:  # else biased: draw again
            bound -= 1
            result[bound], result[pick] = result[pick], result[bound]
    stream[0] = state
    return result
