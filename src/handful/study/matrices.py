"""A split as plain matrices, for other people's methods. Only the training rows teach it."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_selection import f_classif
from sklearn.preprocessing import StandardScaler

from handful.engine.arrays import Floats, Ints
from handful.estimators.columns import encode_columns
from handful.study.new_rows import as_matrix, encode_like
from handful.study.rows import Split


@dataclass(frozen=True, eq=False)
class Matrices:
    train: Any  # CSC, (rows, stored columns)
    labels: Ints
    held_out: Any
    sources: Ints  # the user's column that each stored one counts as
    width: int  # how many of those there are

    @property
    def is_dense(self) -> bool:
        return bool(2 * self.train.nnz > np.prod(self.train.shape))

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
            merits = f_classif(self.train.tocsr(), self.labels)[0]
        return np.argsort(-np.nan_to_num(merits, nan=-1), kind="stable")

    def best(self, ranking: Ints, width: int) -> Ints:
        """The stored columns of the first few of the user's columns in a ranking."""
        return np.flatnonzero(np.isin(self.sources, pd.unique(self.sources[ranking])[:width]))


def encode(split: Split) -> Matrices:
    """Where Handful's model is aligned to a test set, the others get that set standardised."""
    store, encoding = encode_columns(split.choice.narrowed(split.train.table), split.choice.allowed)
    train, held_out = (
        as_matrix(store),
        as_matrix(encode_like(split.held_out.table, store, encoding)),
    )
    width = len(np.unique(encoding.sources))
    data = Matrices(train, split.train.labels, held_out, encoding.sources, width)
    if split.cohort is None or not data.is_dense:
        return data
    ours, theirs = data.dense(slice(None))
    moved = StandardScaler().fit(ours).inverse_transform(StandardScaler().fit_transform(theirs))
    return replace(data, held_out=sparse.csc_array(moved))
