"""What the inner folds say of each model: which to keep, in what order, and which to recommend."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from handful.arrays import Floats, Ints
from handful.search.fitter import Fitted
from handful.search.search import Path, Paths
from handful.search.settings import TUNED

_CLEARLY = 2  # standard errors


class Pick(NamedTuple):
    """A model of the main search, and the place of its like among each fold's models."""

    fitted: Fitted
    place: int
    reads_alone: bool = False  # whether each class chose its own terms


def within(path: Path, measure: int, size: int) -> Fitted:
    """The last that is no larger. Required columns can make even the first too long."""
    return [path[0], *(fitted for fitted in path if fitted.sizes[measure] <= size)][-1]


def by_place(paths: Sequence[Paths], sizes: Sequence[int]) -> list[Fitted]:
    """A search's model at each place: by measure, then by path, then by size."""
    return [
        within(path, measure, size)
        for measure, both in enumerate(paths)
        for path in both
        for size in sizes
    ]


class Selector:
    """The folds' held-out rows together. `losses` is (places, rows)."""

    def __init__(self, sizes: Sequence[int], losses: Floats, weights: Floats, groups: Ints) -> None:
        self._sizes, self._losses, self._weights = sizes, losses, weights / weights.sum()
        self._groups = np.unique(groups, return_inverse=True)[1]
        self._means = losses @ self._weights

    def ranked(self, paths: Sequence[Paths]) -> list[Pick]:
        """The models worth keeping, from worst to best.

        Along a path, a larger model is taken to be no worse than a smaller, unless it clearly is.
        """
        scored: list[tuple[float, Pick]] = []
        for measure, both in enumerate(paths):
            empty, *picks = self._trusted(measure, both)
            scored.append((np.inf, empty))
            best = picks[0].place if picks else 0
            for pick in picks:
                if self._excess(pick.place, best, -_CLEARLY) <= 0:
                    best = min(best, pick.place, key=self._means.__getitem__)
                    scored.append((self._means[best], pick))
        scored.sort(key=lambda pair: (-pair[0], pair[1].fitted.length, pair[1].fitted.width))
        return [pick for _, pick in scored]

    def promoted(self, picks: Sequence[Pick], floor: float) -> list[Pick]:
        """With each model that reads alone above all that are as short and not much better."""

        def rank(at: int) -> tuple[int, int]:
            own, loss = picks[at], self._means[picks[at].place]
            bar = loss - TUNED.reads_alone * (loss + floor)
            passed = [
                other
                for other, (fitted, place, _) in enumerate(picks)
                if own.reads_alone and fitted.length <= own.fitted.length
                if self._means[place] > bar
            ]
            return max([at, *passed]), own.reads_alone * own.fitted.length

        return [picks[at] for at in sorted(range(len(picks)), key=rank)]

    def choice(self, picks: Sequence[Pick], floor: float) -> Pick:
        """The one of least held-out loss, once it has paid for each doubling of its length.

        Prices are shares of the least loss or of what that saves, whichever is less, plus `floor`.
        If even that saving may be luck, the choice is the shortest.
        """
        losses = self._means[[pick.place for pick in picks]]
        if self._excess(0, picks[losses.argmin()].place, -TUNED.significant) <= 0:
            return min(picks, key=lambda pick: (pick.fitted.length, pick.fitted.width))
        prices = TUNED.doubling * np.log2([pick.fitted.length for pick in picks])
        prices -= TUNED.reads_alone * np.array([pick.reads_alone for pick in picks])
        scale = min(abs(losses.min()), self._means[0] - losses.min()) + floor
        return picks[int(np.argmin(losses + prices * scale))]

    def places(self, measure: int, size: int) -> list[int]:
        """Of the folds' cautious and bold models of this size."""
        at = min(int(np.searchsorted(self._sizes, size)), len(self._sizes) - 1)
        return [(2 * measure + path) * len(self._sizes) + at for path in (0, 1)]

    def _trusted(self, measure: int, paths: Paths) -> list[Pick]:
        """At each size, the cautious model, unless the bold one is a standard error better."""
        picks: list[Pick] = []
        for size in sorted({fitted.sizes[measure] for path in paths for fitted in path}):
            cautious, bold = self.places(measure, size)
            if self._excess(cautious, bold, -1) > 0:
                pick = Pick(within(paths.bold, measure, size), bold)
            else:
                pick = Pick(within(paths.cautious, measure, size), cautious)
            if not picks or pick.fitted.sizes[measure] > picks[-1].fitted.sizes[measure]:
                picks.append(pick)
        return picks

    def _excess(self, place: int, other: int, errors: float) -> float:
        """How much higher one's mean loss is than the other's, plus so many standard errors."""
        mean = self._means[place] - self._means[other]
        deviations = (self._losses[place] - self._losses[other] - mean) * self._weights
        return float(mean + errors * np.linalg.norm(np.bincount(self._groups, deviations)))


def ranked_by_training(paths: Sequence[Paths]) -> list[Pick]:
    """Without held-out rows: the bold paths' models, from worst to best by their own loss."""
    scored: list[tuple[float, Fitted]] = []
    for both in paths:
        losses = np.minimum.accumulate([fitted.loss for fitted in both.bold])
        scored += zip(losses, both.bold, strict=True)
    scored.sort(key=lambda pair: (pair[1].width > 0, -pair[0], pair[1].length, pair[1].width))
    return [Pick(fitted, 0) for _, fitted in scored]


def undominated(sizes: Sequence[tuple[int, int]], chosen: int) -> list[int]:
    """Given widths and lengths from worst model to best, those that no better one fits within.

    The chosen one stays, and no other of its size.
    """
    return [
        at
        for at, (width, length) in enumerate(sizes)
        if at == chosen
        or not (
            (width, length) == sizes[chosen]
            or any(other[0] <= width and other[1] <= length for other in sizes[at + 1 :])
        )
    ]
