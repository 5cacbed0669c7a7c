"""Classifiability: the judges' cross-validated accuracy on projected points."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from handful.arrays import Floats, Ints
from handful.engine.compile import kernel
from handful.errors import HandfulError
from handful.papers.judges.c45 import Confidence, c45, confidence_at
from handful.papers.judges.logistic import MOST_NEWTON_WEIGHTS, logistic
from handful.papers.judges.rbf import rbf_memberships
from handful.papers.judges.simple import naive_bayes, nearest_neighbour
from handful.papers.judges.split import (
    Cells,
    Indices,
    JudgeSplit,
    make_split,
    presort,
    sorted_rows,
    unit_scaled,
)
from handful.papers.judges.svm import svm
from handful.papers.judges.tree import cart, tree_predict

Fitness = Literal["minimum", "maximum", "mean"]

_ALL, _LOWEST, _HIGHEST = range(3)
# The cheap judges go first and set the bar that lets the dear ones stop early.
_BY_COST = ("naive_bayes", "nearest_neighbour", "logistic", "c45", "rbf", "svm", "cart")
_WEIGHT_UNITS = 2**32

JUDGES = ("naive_bayes", "logistic", "svm", "rbf", "nearest_neighbour", "cart", "c45")
_NAIVE_BAYES, _, _SVM, _RBF, _NEAREST_NEIGHBOUR, _CART, _C45 = range(len(JUDGES))

_LARGEST = 1e300  # so that the sum or difference of two values is finite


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
        table = _presorted(as_columns(points, len(self._labels)), self._labels)
        warm = [cold_start() for _ in self.judges]
        correct, seen = np.zeros(len(self.judges), np.int64), 0
        for fold in range(self._folds.max() + 1):
            split = make_split(table, self._folds, fold)
            weights = self._weights[split.test]
            for at, judge in enumerate(self._numbers):
                pause()
                predicted = _classify_alone(judge, table, split, self._confidence, warm[at])
                correct[at] += weights @ (predicted == self._labels[split.test])
            seen += weights.sum()
            if seen:
                yield correct / seen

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
        table = _presorted(as_columns(points, len(self._labels)), self._labels)
        rows = table, self._folds, self._weights
        return _cross_validate(*rows, judges, self._confidence, wanted) / self._total


def _whole_weights(weights: ArrayLike | None, n_rows: int) -> Ints:
    """Integer weights, whose sums are exact: so are the early exits, and ties between scores."""
    given = np.ones(n_rows) if weights is None else np.asarray(weights, np.float64)
    if given.shape != (n_rows,) or not (given.min() >= 0 and 0 < given.max() < np.inf):
        raise HandfulError("Give each row a finite weight of 0 or more, and some row more.")
    return np.rint(given / given.max() * _WEIGHT_UNITS).astype(np.int64)


@dataclass(frozen=True, eq=False)
class FittedJudge:
    """A judge and its training rows, from `fit_judge`. It learns anew in each `predict`."""

    name: str
    columns: Floats  # (columns, rows)
    labels: Indices
    confidence: Confidence

    def predict(self, points: ArrayLike) -> Ints:
        """The class code of each row, which does not depend on the other rows."""
        test = as_columns(points)
        if len(test) != len(self.columns):
            raise HandfulError(f"The judge knows {len(self.columns)} columns, not {len(test)}.")
        columns, labels = np.hstack([self.columns, test]), np.pad(self.labels, (0, test.shape[1]))
        table = _presorted(columns, labels)
        is_test = np.arange(len(labels)) >= len(self.labels)
        split = make_split(table, is_test.astype(np.int64), 1)
        return _classify_alone(judge_number(self.name), table, split, self.confidence, cold_start())


def fit_judge(
    name: str, points: ArrayLike, labels: ArrayLike, confidence: float = 0.25
) -> FittedJudge:
    """Train a judge on (rows, columns) points and class codes. `confidence` is for C4.5."""
    judge_number(name)
    codes = as_codes(labels)
    return FittedJudge(name, as_columns(points, len(codes)), codes, confidence_at(confidence))


def _presorted(columns: Floats, labels: Indices) -> Cells:
    return Cells(columns, labels, int(labels.max()) + 1, *presort(columns, labels))


def judge_number(name: str) -> int:
    if name not in JUDGES:
        raise HandfulError(f"There is no judge {name!r}. Choose from {', '.join(JUDGES)}.")
    return JUDGES.index(name)


def as_codes(labels: ArrayLike) -> Indices:
    codes = np.asarray(labels)
    if codes.ndim != 1 or codes.size == 0 or codes.dtype.kind not in "biu" or codes.min() < 0:
        raise HandfulError("Give the labels as class codes 0, 1, 2, ..., one for each row.")
    return codes.astype(np.uint32)


def as_columns(points: ArrayLike, n_rows: int | None = None) -> Floats:
    """A checked (columns, rows) copy of (rows, columns) points."""
    columns = np.array(np.transpose(points), np.float64, order="C")
    if columns.ndim != 2 or len(columns) == 0:
        raise HandfulError("Give the points as a table of rows, with at least one column.")
    if n_rows is not None and columns.shape[1] != n_rows:
        raise HandfulError(f"There are {n_rows} labels but {columns.shape[1]} rows of points.")
    if not np.abs(columns).max(initial=0) <= _LARGEST:
        raise HandfulError(f"The points must be finite, and no larger than {_LARGEST:g}.")
    return columns


@kernel
def _cross_validate(
    table: Cells, folds: Ints, weights: Ints, judges: Ints, confidence: Confidence, wanted: int
) -> Ints:
    """The weight that each judge gets correct, or has so far once it cannot be the one wanted."""
    n_folds = total = 0
    for row in range(len(folds)):
        n_folds, total = max(n_folds, folds[row] + 1), total + weights[row]
    # Twins get the same prediction, so one is tested, and carries the weight of all in its fold.
    worth = np.zeros((n_folds, len(folds)), np.int64)
    for row in range(len(folds)):
        worth[folds[row], table.twin[row]] += weights[row]
    splits = []
    for fold in range(n_folds):
        train, _, copies, by_class, edges, repeats = make_split(table, folds, fold)
        test = sorted_rows(table.order[:1], worth[fold])[0]
        splits.append(JudgeSplit(train, test, copies, by_class, edges, repeats))
    correct = np.zeros(len(judges), np.int64)
    lowest, highest = total, 0
    for j in range(len(judges)):
        warm, unseen = cold_start(), total
        for fold in range(n_folds):
            if wanted == _LOWEST and correct[j] >= lowest:
                break
            if wanted == _HIGHEST and correct[j] + unseen <= highest:
                break
            split = splits[fold]
            predicted = classify(judges[j], table, split, confidence, warm)
            for i in range(len(predicted)):
                row = split.test[i]
                correct[j] += worth[fold, row] if predicted[i] == table.labels[row] else 0
                unseen -= worth[fold, row]
        lowest, highest = min(lowest, correct[j]), max(highest, correct[j])
    return correct


@kernel
def classify(
    judge: int, table: Cells, split: JudgeSplit, confidence: Confidence, warm: Floats
) -> Ints:
    """Train JUDGES[judge] on the training rows, and return the class of each test row."""
    if judge == _NAIVE_BAYES:
        return naive_bayes(table, split)
    if judge == _NEAREST_NEIGHBOUR:
        return nearest_neighbour(table, split)
    if judge == _CART:
        return tree_predict(cart(table, split), table.columns, split.test)
    if judge == _C45:
        return tree_predict(c45(table, split, confidence), table.columns, split.test)
    train, test = unit_scaled(table, split, split.by_class), unit_scaled(table, split, split.test)
    if judge == _SVM:
        return svm(train, split.edges, test)
    if judge == _RBF:
        train, test = rbf_memberships(train, split.edges, test)
    return logistic(train, split.edges, split.repeats, test, warm)


# Run by Python, it compiles only the judges that are called.
_classify_alone = classify.py_func  # type: ignore[attr-defined]


@kernel
def cold_start() -> Floats:
    """Room for the logistic weights that a judge carries from fold to fold."""
    return np.zeros(MOST_NEWTON_WEIGHTS)
