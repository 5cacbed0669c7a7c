"""A local search on a card's questions and points, for totals that rank the rows better.

The log-loss likes rare questions with sure answers, though a few of those leave most rows tied.
"""

import numpy as np
from scipy import sparse

from handful.engine.arrays import Flags, Floats, Ints
from handful.formula.conditions import MOST_POINTS
from handful.guided.basis import Points

_LUCK = 0.15  # over the root of the rows: about the standard error of such a change in the AUC
_CHOICES = [it for it in range(-MOST_POINTS, MOST_POINTS + 1) if it]


def better_ranking(
    rows: Points, answers: Floats, is_free: Flags, card: dict[int, int]
) -> dict[int, int]:
    """Make the change that adds most to the AUC, for as long as that is more than luck.

    `answers` is 0 or 1 for (questions, rows), and `card` has the points of some of its questions.
    Only those that are free may take each other's place.
    """
    margin = _LUCK / np.sqrt(rows.weights.sum())
    while True:
        totals = (np.array([*card.values()]) @ answers[[*card]]).astype(int)
        best, gain = card, margin
        for old, points in card.items():
            aucs = _aucs(rows, answers, totals - points * answers[old].astype(int))
            gains = aucs - aucs[old, _CHOICES.index(points)]
            may_enter = is_free & is_free[old]
            may_enter[[*card]] = False
            may_enter[old] = True
            gains[~may_enter] = 0
            if gains.max() > gain:
                new, choice = divmod(int(gains.argmax()), len(_CHOICES))
                best = {it: card[it] for it in card if it != old} | {new: _CHOICES[choice]}
                gain = gains.max()
        if best is card:
            return card
        card = best


def _aucs(rows: Points, answers: Floats, totals: Ints) -> Floats:
    """With each question added to these totals, at each choice of points: (questions, choices)."""
    places = totals - totals.min() + MOST_POINTS
    width = places.max() + MOST_POINTS + 1
    cells = np.arange(len(places)), rows.labels * width + places
    counted = sparse.csr_array((rows.weights, cells), shape=(len(places), 2 * width), dtype=float)
    yes = (answers @ counted).reshape(-1, 2, width)
    no = counted.sum(axis=0).reshape(2, width) - yes
    counts = np.stack([no + np.roll(yes, it, axis=-1) for it in _CHOICES], axis=1)
    shares = counts / counts.sum(axis=-1, keepdims=True)
    negatives, positives = shares[:, :, 0], shares[:, :, 1]
    return np.sum(positives * (negatives.cumsum(axis=-1) - negatives / 2), axis=-1)
