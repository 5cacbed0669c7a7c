"""Sorting for kernels, where NumPy's costs seconds to compile."""

from handful.engine.arrays import Floats, Ints
from handful.engine.compile import lean_kernel


@lean_kernel
def rank(scores: Floats, order: Ints) -> None:
    """Fill `order` with the places of the scores, highest first, the earlier first among equals."""
    for i in range(len(order)):
        order[i] = i
    gap = len(order)
    while gap > 1:  # Shell sort
        gap = max(1, gap * 4 // 11)
        for i in range(gap, len(order)):
            item, at = order[i], i
            while at >= gap and _before(scores, item, order[at - gap]):
                order[at] = order[at - gap]
                at -= gap
            order[at] = item


@lean_kernel
def _before(scores: Floats, i: int, j: int) -> bool:
    return (scores[i] > scores[j]) | ((scores[i] == scores[j]) & (i < j))
