"""Classifiability: the judges' cross-validated accuracy on projected points."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from handful.engine.arrays import Floats, Ints
from handful.engine.compile import kernel
from handful.errors import HandfulError
from handful.judges.c45_pruning import Confidence, confidence_at
from handful.judges.classify import JUDGES, as_codes, as_columns, classify, cold_start, judge_number
from handful.judges.presort import Indices, presort
from handful.judges.split import Table, make_split

Fitness = Literal["minimum", "maximum", "mean"]

_ALL, _LOWEST, _HIGHEST = range(3)
# The cheap judges go first and set the bar that lets the dear ones stop early.
_BY_COST = ("naive_bayes", "nearest_neighbour", "logistic", "c45", "rbf", "svm", "cart")
_WEIGHT_UNITS = 2**32


class Panel:
    """Judges, and the rows' class codes, fold numbers and scoring weights (default: equal).

    Weights affect the score, never the training. One panel can serve many threads at once.
    """

    def __init__(
        self,
        labels: ArrayLike,
        folds: ArrayLike,
        weights: ArrayLike | None = None,
        judges: Sequence[str] = JUDGES,
    ) -> None:
        self.judges = tuple(judges)
        self._numbers = np.array([judge_number(name) for name in self.judges], np.int64)
        if not self.judges:
            raise HandfulError("A panel needs at least one judge.")
        self._by_cost = self._numbers[np.argsort([_BY_COST.index(name) for name in self.judges])]
        self._labels = as_codes(labels)
        self._n_classes = int(self._labels.max()) + 1
        self._folds = np.unique(np.asarray(folds), return_inverse=True)[1].astype(np.int64)
        if self._folds.shape != self._labels.shape or self._folds.max() == 0:
            raise HandfulError("Give each row a fold number, and use at least two folds.")
        self._weights = _whole_weights(weights, len(self._labels))
        self._total = int(self._weights.sum())
        self._confidence = confidence_at()

    def scores(self, points: ArrayLike) -> Floats:
        """Each judge's weighted accuracy on (rows, axes) points, in the order of `judges`."""
        return self._run(points, self._numbers, _ALL)

    def running_scores(self, points: ArrayLike, pause: Callable[[], None]) -> Iterator[Floats]:
        """The scores on the rows held out so far, after each fold. The last equal `scores`.

        It is back in Python before each fit, where `pause` may raise.
        """
        columns, labels = as_columns(points, len(self._labels)), self._labels
        table = Table(columns, labels, self._n_classes, *presort(columns, labels, self._n_classes))
        warm = [cold_start() for _ in self.judges]
        right, seen = np.zeros(len(self.judges), np.int64), 0
        for fold in range(self._folds.max() + 1):
            split = make_split(table.twin, self._folds, fold)
            weights = self._weights[split.test]
            for at, judge in enumerate(self._numbers):
                pause()
                predicted = classify(judge, table, split, self._confidence, warm[at])
                right[at] += weights @ (predicted == labels[split.test])
            seen += weights.sum()
            if seen:
                yield right / seen

    def classifiability(self, points: ArrayLike, fitness: Fitness = "minimum") -> float:
        """Exactly the minimum, maximum or mean of `scores`, skipping folds that cannot move it."""
        if fitness == "minimum":
            return float(self._run(points, self._by_cost, _LOWEST).min())
        if fitness == "maximum":
            return float(self._run(points, self._by_cost, _HIGHEST).max())
        if fitness == "mean":
            return float(self.scores(points).mean())
        raise HandfulError(f"The fitness is {fitness!r}. Give 'minimum', 'maximum' or 'mean'.")

    def _run(self, points: ArrayLike, judges: Ints, wanted: int) -> Floats:
        columns = as_columns(points, len(self._labels))
        rows = (self._labels, self._n_classes, self._folds, self._weights)
        return _cross_validate(columns, *rows, judges, self._confidence, wanted) / self._total


def _whole_weights(weights: ArrayLike | None, n_rows: int) -> Ints:
    """Integer weights, whose sums are exact: so are the early exits, and ties between scores."""
    given = np.ones(n_rows) if weights is None else np.asarray(weights, np.float64)
    if given.shape != (n_rows,) or not (given.min() >= 0 and 0 < given.max() < np.inf):
        raise HandfulError("Give each row a finite weight of 0 or more, and some row more.")
    return np.rint(given / given.max() * _WEIGHT_UNITS).astype(np.int64)


@kernel
def _cross_validate(
    columns: Floats,
    labels: Indices,
    n_classes: int,
    folds: Ints,
    weights: Ints,
    judges: Ints,
    confidence: Confidence,
    wanted: int,
) -> Ints:
    """The weight that each judge gets right, or has so far once it cannot be the one wanted."""
    order, twin = presort(columns, labels, n_classes)
    table = Table(columns, labels, n_classes, order, twin)
    n_folds = total = 0
    for row in range(len(folds)):
        n_folds, total = max(n_folds, folds[row] + 1), total + weights[row]
    right = np.zeros(len(judges), np.int64)
    lowest, highest = total, 0
    for j in range(len(judges)):
        warm, unseen = cold_start(), total
        for fold in range(n_folds):
            if wanted == _LOWEST and right[j] >= lowest:
                break
            if wanted == _HIGHEST and right[j] + unseen <= highest:
                break
            split = make_split(twin, folds, fold)
            predicted = classify(judges[j], table, split, confidence, warm)
            for i in range(len(predicted)):
                row = split.test[i]
                right[j] += weights[row] * (predicted[i] == labels[row])
                unseen -= weights[row]
        lowest, highest = min(lowest, right[j]), max(highest, right[j])
    return right
