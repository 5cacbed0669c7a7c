"""A split as plain matrices, for other people's methods. Only the training rows teach it."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_selection import f_classif, r_regression
from sklearn.preprocessing import StandardScaler

from handful.engine.arrays import Floats, Ints
from handful.engine.sampling import sample_rows
from handful.estimators.columns import encode_columns
from handful.study.new_rows import as_matrix, encode_like
from handful.study.rows import Split

DENSE_CELLS = 20_000_000  # the most, for a method that needs them dense


class Dense(NamedTuple):
    """Some stored columns, standardised by the training rows."""

    columns: Ints
    train: Floats
    outcomes: NDArray[Any]
    held_out: Floats


@dataclass(frozen=True, eq=False)
class Matrices:
    train: Any  # CSC, (rows, stored columns)
    labels: Ints
    held_out: Any
    sources: Ints  # the user's column that each stored one counts as
    width: int  # how many of those there are
    classes: Any = None  # the outcomes among which `labels` are places

    @property
    def is_dense(self) -> bool:
        return bool(2 * self.train.nnz > np.prod(self.train.shape))

    @property
    def outcomes(self) -> NDArray[Any]:
        return self.classes[self.labels]

    def count(self, columns: Any) -> int:
        return len(np.unique(self.sources[columns]))

    def rows(self, rows: Ints) -> "Matrices":
        return replace(self, train=self.train[rows], labels=self.labels[rows])

    def dense(self, columns: Any) -> tuple[Floats, Floats]:
        return self.train[:, columns].toarray(), self.held_out[:, columns].toarray()

    def logged(self) -> "Matrices":
        """With sparse counts as ln(1 + count), as a user of a linear model would give them."""
        if self.is_dense or self.train.data.min(initial=0) < 0:
            return self
        return replace(self, train=self.train.log1p(), held_out=self.held_out.maximum(0).log1p())

    def ranking(self) -> Ints:
        """The stored columns by ANOVA's F, the best first."""
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            merits = f_classif(self._centred(), self.labels)[0]
        return np.argsort(-np.nan_to_num(merits, nan=-1), kind="stable")

    def ranking_by(self, values: Floats) -> Ints:
        """The stored columns by their correlation with these values, the best first."""
        with np.errstate(all="ignore"):
            merits = np.abs(r_regression(self._centred(), values - values.mean()))
        return np.argsort(-np.nan_to_num(merits), kind="stable")

    def standardised(self, columns: Ints) -> Dense:
        """With as many training rows, taken at random, as there is room for."""
        some = self.rows(sample_rows(np.zeros_like(self.labels), DENSE_CELLS // len(columns)))
        train, held_out = some.dense(columns)
        scaler = StandardScaler().fit(train)
        return Dense(columns, scaler.transform(train), some.outcomes, scaler.transform(held_out))

    def pool(self, most: int, values: Floats) -> Dense:
        """The columns that correlate best with these values, in their own order."""
        return self.standardised(np.sort(self.ranking_by(values)[:most]))

    def best(self, ranking: Ints, width: int) -> Ints:
        """The stored columns of the first few of the user's columns in a ranking."""
        return np.flatnonzero(np.isin(self.sources, pd.unique(self.sources[ranking])[:width]))

    def _centred(self) -> Any:
        """If dense. scikit-learn's sums of squares lose all their digits to a large mean."""
        if not self.is_dense:
            return self.train.tocsr()
        cells = self.train.toarray()
        cells -= cells.mean(axis=0)
        return cells


def encode(split: Split, classes: Any = None) -> Matrices:
    """Where Handful's model is aligned to a test set, the others get that set standardised."""
    store, encoding = encode_columns(split.choice.narrowed(split.train.table), split.choice.allowed)
    train, held_out = (
        as_matrix(store),
        as_matrix(encode_like(split.held_out.table, store, encoding)),
    )
    width = len(np.unique(encoding.sources))
    data = Matrices(train, split.train.labels, held_out, encoding.sources, width, classes)
    if split.cohort is None or not data.is_dense:
        return data
    ours, theirs = data.dense(slice(None))
    training = StandardScaler().fit(ours, sample_weight=split.weights)
    moved = training.inverse_transform(StandardScaler().fit_transform(theirs))
    return replace(data, held_out=sparse.csc_array(moved))
