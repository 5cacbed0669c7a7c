"""The judges by name: fit one on some rows, and predict others."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from handful.engine.arrays import Floats, Ints
from handful.engine.compile import kernel
from handful.errors import HandfulError
from handful.judges.c45 import c45
from handful.judges.c45_pruning import Confidence, confidence_at
from handful.judges.cart import cart
from handful.judges.logistic import MOST_NEWTON_WEIGHTS, logistic
from handful.judges.naive_bayes import naive_bayes
from handful.judges.nearest_neighbour import nearest_neighbour
from handful.judges.presort import Indices, presort
from handful.judges.rbf import rbf_memberships
from handful.judges.split import Split, Table, make_split, rows_by_class, unit_scaled
from handful.judges.svm import svm
from handful.judges.tree import tree_predict

JUDGES = ("naive_bayes", "logistic", "svm", "rbf", "nearest_neighbour", "cart", "c45")
_NAIVE_BAYES, _LOGISTIC, _SVM, _RBF, _NEAREST_NEIGHBOUR, _CART, _C45 = range(len(JUDGES))

_LARGEST = 1e300  # so that the sum or difference of two values is finite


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
        table, split = join(self.columns, self.labels, test)
        return classify(judge_number(self.name), table, split, self.confidence, cold_start())


def fit_judge(
    name: str, points: ArrayLike, labels: ArrayLike, confidence: float = 0.25
) -> FittedJudge:
    """Train a judge on (rows, columns) points and class codes. `confidence` is for C4.5."""
    judge_number(name)
    codes = as_codes(labels)
    return FittedJudge(name, as_columns(points, len(codes)), codes, confidence_at(confidence))


def join(train: Floats, labels: Indices, test: Floats) -> tuple[Table, Split]:
    """Training and test rows, both (columns, rows), in the form that the kernels take."""
    columns, labels = np.hstack([train, test]), np.pad(labels, (0, test.shape[1]))
    n_classes = int(labels.max()) + 1
    table = Table(columns, labels, n_classes, *presort(columns, labels, n_classes))
    is_test = np.arange(len(labels)) >= train.shape[1]
    return table, make_split(table.twin, is_test.astype(np.int64), 1)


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
def cold_start() -> Floats:
    """Room for the logistic weights that a judge carries from fold to fold."""
    return np.zeros(MOST_NEWTON_WEIGHTS)


@kernel
def classify(judge: int, table: Table, split: Split, confidence: Confidence, warm: Floats) -> Ints:
    """Train JUDGES[judge] on the training rows, and return the class of each test row."""
    if judge == _NAIVE_BAYES:
        return naive_bayes(table, split)
    if judge == _NEAREST_NEIGHBOUR:
        return nearest_neighbour(table, split)
    if judge == _CART:
        return tree_predict(cart(table, split), table.columns, split.test)
    if judge == _C45:
        return tree_predict(c45(table, split, confidence), table.columns, split.test)
    rows, edges = rows_by_class(table, split)
    train, test = unit_scaled(table, split, rows), unit_scaled(table, split, split.test)
    if judge == _SVM:
        return svm(train, edges, test)
    if judge == _RBF:
        train, test = rbf_memberships(train, edges, test)
    return logistic(train, edges, test, warm)
