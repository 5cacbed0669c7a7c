"""What the baselines share: a split as matrices, and a model for each number of columns."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_selection import f_classif, r_regression
from sklearn.linear_model import Lasso
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from handful.arrays import Floats, Ints
from handful.engine.encoding import (
    encode_columns,
    fill_missing,
    indicators,
    normalize,
    plain_block,
    plain_numbers,
)
from handful.engine.problem import Encoding
from handful.engine.store import Store, new_store
from handful.errors import HandfulError
from handful.sampling import sample_rows
from handful.schema.cells import as_days, as_numbers, count_words
from handful.schema.table import Table
from handful.study.rows import Split
from handful.wording import listed

WIDTHS = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100)
POOL = 1_000  # the columns that a method gets, if it needs them dense
TRAINING_ROWS = 6_000  # the most for a baseline that is shown unasked
BOOSTED = "Boosted trees"
BOOSTED_EXPLAINED = (
    f"Hundreds of trees on up to {POOL:,} columns. No one can read them, so they are a ceiling, "
    "and take no part in the verdict."
)

# Given each row's score, the loss's first and second derivative in it.
Derivatives = Callable[[Floats], tuple[Floats, Floats]]

_PATH = np.geomspace(1 / 1.02, 1e-3, 40)  # shares of the penalty at which the first column enters
_BINS = 63
_MOST_STEPS = 10  # for each penalty
_SETTLED = 1e-3  # the change in the scores, as a share of their spread
_LEAST_CURVATURE = 1e-5

DENSE_CELLS = 20_000_000  # the most, for a method that needs them dense


class Entry(NamedTuple):
    """One model of one method, on one split."""

    method: str
    setting: float  # C4.5's confidence, or the columns asked for
    columns: int
    predicted: NDArray[Any]
    scores: Floats | None = None  # of two classes, the log-odds of the second


class Dense(NamedTuple):
    """Some stored columns, standardised by the training rows."""

    columns: Ints
    train: Floats
    y: NDArray[Any]
    held_out: Floats


@dataclass(frozen=True, eq=False)
class Matrices:
    train: Any  # CSC, (rows, stored columns)
    y: NDArray[Any]  # of the training rows; for classes, their codes
    held_out: Any
    features: Ints  # the user's column that each stored one counts as

    @property
    def is_dense(self) -> bool:
        return bool(2 * self.train.nnz > np.prod(self.train.shape))

    @property
    def n_columns(self) -> int:
        return self.count(slice(None))

    def count(self, columns: Any) -> int:
        return len(np.unique(self.features[columns]))

    def rows(self, rows: Ints) -> "Matrices":
        return replace(self, train=self.train[rows], y=self.y[rows])

    def dense(self, columns: Any) -> tuple[Floats, Floats]:
        return self.train[:, columns].toarray(), self.held_out[:, columns].toarray()

    def scaled(self, columns: Any) -> tuple[Floats, Floats]:
        """Dense, and standardised by the training rows."""
        train, held_out = self.dense(columns)
        scaler = StandardScaler().fit(train)
        return scaler.transform(train), scaler.transform(held_out)

    def logged(self) -> "Matrices":
        """With sparse counts as ln(1 + count), as a user of a linear model would give them."""
        if self.is_dense or self.train.data.min(initial=0) < 0:
            return self
        return replace(self, train=self.train.log1p(), held_out=self.held_out.maximum(0).log1p())

    def ranking(self) -> Ints:
        """The stored columns by ANOVA's F, the best first."""
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            merits = f_classif(self._centred(), self.y)[0]
        return np.argsort(-np.nan_to_num(merits, nan=-1), kind="stable")

    def ranking_by(self, values: Floats) -> Ints:
        """The stored columns by their correlation with these values, the best first."""
        with np.errstate(all="ignore"):
            merits = np.abs(r_regression(self._centred(), values - values.mean()))
        return np.argsort(-np.nan_to_num(merits), kind="stable")

    def standardised(self, columns: Ints) -> Dense:
        """With as many training rows, taken at random, as there is room for."""
        some = self.rows(sample_rows(np.zeros(len(self.y), int), DENSE_CELLS // len(columns)))
        train, held_out = some.scaled(columns)
        return Dense(columns, train, some.y, held_out)

    def pool(self, most: int, values: Floats) -> Dense:
        """The columns that correlate best with these values, in their own order."""
        return self.standardised(np.sort(self.ranking_by(values)[:most]))

    def best(self, ranking: Ints, width: int) -> Ints:
        """The stored columns of the first few of the user's columns in a ranking."""
        return np.flatnonzero(np.isin(self.features, pd.unique(self.features[ranking])[:width]))

    def _centred(self) -> Any:
        """If dense. scikit-learn's sums of squares lose all their digits to a large mean."""
        if not self.is_dense:
            return self.train.tocsr()
        cells = self.train.toarray()
        cells -= cells.mean(axis=0)
        return cells


Method = Callable[[Matrices], Iterator[Entry]]


def widths(data: Matrices) -> tuple[int, ...]:
    """One width past the table's own, where it is not among them, reads every column."""
    return WIDTHS[: np.searchsorted(WIDTHS, data.n_columns) + 1]


def by_width(path: Iterator[Entry], data: Matrices) -> Iterator[Entry]:
    """The last model of a path within each width."""
    found: dict[int, Entry] = {}
    allowed = widths(data)
    for entry in path:
        for width in allowed:
            if entry.columns <= width:
                found[width] = entry._replace(setting=width)
        if entry.columns > WIDTHS[-1]:
            break
    yield from found.values()


def linear_by_width(
    method: str, path: Iterator[tuple[Floats, float]], part: Dense, data: Matrices
) -> Iterator[Entry]:
    """The same, of a path of weights and intercepts on a part of the data."""
    entries = (
        Entry(method, 0, data.count(part.columns[weights != 0]), offset + part.held_out @ weights)
        for weights, offset in path
    )
    return by_width(entries, data)


@contextmanager
def unasked(method: str) -> Iterator[None]:
    """For a baseline that is shown without being asked for, whose failure costs only itself."""
    try:
        # One order of summing, so the same seed gives the same page.
        with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
            yield
    except (ValueError, RuntimeError, MemoryError) as error:
        warnings.warn(f"The report leaves out {method}, which failed: {error!r}", stacklevel=1)


def boosting(n_rows: int) -> dict[str, Any]:
    """The settings of scikit-learn's histogram gradient boosting."""
    return {
        "min_samples_leaf": int(np.clip(n_rows // 20, 1, 20)),
        "l2_regularization": 1.0,
        "max_features": 0.3,
        "max_bins": _BINS,
        "early_stopping": False,
        "random_state": 0,
    }


def binned(train: Floats, held_out: Floats) -> tuple[Floats, Floats]:
    """Each cell's bin, in place. Given weights, scikit-learn is very slow to find them."""
    levels = np.arange(1, _BINS) / _BINS
    for at, edges in enumerate(np.quantile(train, levels, axis=0, method="midpoint").T):
        if len(np.unique(train[:, at])) > _BINS:
            for cells in (train, held_out):
                cells[:, at] = edges.searchsorted(cells[:, at])
    return train, held_out


def first_penalty(cells: Floats, derivatives: Derivatives) -> float:
    """The least that keeps every weight at 0, for centred columns and a best intercept of 0."""
    return float(np.abs(derivatives(np.zeros(len(cells)))[0] @ cells).max())


def lasso_path(
    cells: Floats, derivatives: Derivatives, first: float
) -> Iterator[tuple[Floats, float]]:
    """The weights and intercept at each penalty, falling from the `first`."""
    weights, intercept, scores = np.zeros(cells.shape[1]), 0.0, np.zeros(len(cells))
    for penalty in first * _PATH:
        for _ in range(_MOST_STEPS):
            gradient, curvature = derivatives(scores)
            curvature = curvature.clip(_LEAST_CURVATURE)
            active = (weights != 0) | (np.abs(gradient @ cells) > penalty)
            if not active.any():
                break
            step = Lasso(penalty / curvature.sum(), warm_start=True, max_iter=200, tol=1e-7)
            step.coef_, some = weights[active], cells[:, active]
            step.fit(some, scores - gradient / curvature, sample_weight=curvature)
            weights[active], intercept = step.coef_, float(step.intercept_)
            before, scores = scores, some @ step.coef_ + intercept
            if np.std(scores - before) <= _SETTLED * np.std(scores):
                break
        yield weights.copy(), intercept


def encode(split: Split) -> Matrices:
    """Where Handful's model is aligned to a test set, the others get that set standardised."""
    store, encoding = encode_columns(split.choice.narrowed(split.train.table), split.choice.allowed)
    held_out = encode_like(split.held_out.table, store, encoding)
    data = Matrices(as_matrix(store), split.train.y, as_matrix(held_out), encoding.features)
    if split.cohort is None or not data.is_dense:
        return data
    ours, theirs = data.dense(slice(None))
    training = StandardScaler().fit(ours, sample_weight=split.weights)
    moved = training.inverse_transform(StandardScaler().fit_transform(theirs))
    return replace(data, held_out=sparse.csc_array(moved))


def encode_like(table: Table, store: Store, encoding: Encoding) -> Store:
    """New rows, by the words, categories and fills that `encode_columns` learned from others."""
    encoding, blocks = _found_in(table, encoding), []
    table = Table(table.data, table.names, table.lookups, encoding.rules)
    is_plain = np.isin(encoding.features, np.flatnonzero(plain_numbers(table)))
    is_plain[list(encoding.levels)] = False
    is_plain[np.isin(encoding.features, list(encoding.derived))] = False
    if is_plain.any():
        blocks.append(
            plain_block(table, np.isin(range(table.n_columns), encoding.features[is_plain]))
        )
    by_position = defaultdict(list)
    for column in np.flatnonzero(~is_plain).tolist():
        feature = int(encoding.features[column])
        derived = encoding.derived.get(feature)
        by_position[derived.position if derived else feature].append(column)
    order = np.flatnonzero(is_plain)[np.argsort(encoding.features[is_plain])].tolist()
    for columns, cells in zip(by_position.values(), table.columns(list(by_position)), strict=True):
        blocks.append(_known_block(cells, columns, encoding))
        order += columns
    new = new_store(blocks)
    if order != sorted(order):
        new = new_store([as_matrix(new)[:, np.argsort(order)]])
    with suppress(HandfulError):  # no counts, but another lab's logs: the model is to judge those
        normalize(new, table, encoding)
    fill_missing(new, table, encoding, store)
    return new


def as_matrix(store: Store) -> Any:
    """A store as a CSC matrix of rows by columns. The two may share their cells."""
    shape = store.n_rows, len(store.places)
    ends = np.append(0, np.cumsum(store.places >= 0) * store.n_rows)
    index = sparse.get_index_dtype(maxval=store.whole.size + len(store.values))
    rows = np.tile(np.arange(store.n_rows, dtype=index), len(store.whole))
    whole = sparse.csc_array((store.whole.ravel(), rows, ends.astype(index)), shape=shape)
    if not len(store.values):
        return whole
    return whole + sparse.csc_array((store.values, store.rows, store.starts.astype(index)), shape)


def _found_in(table: Table, encoding: Encoding) -> Encoding:
    """The same encoding, by the positions that its columns have in another table."""
    if encoding.names is None or table.names is None or table.names == encoding.names:
        if table.n_columns != encoding.n_table_columns:
            raise HandfulError(
                f"The test rows have {table.n_columns:,} columns. Give the "
                f"{encoding.n_table_columns:,} of the training rows."
            )
        return encoding
    names, rules = encoding.names, encoding.rules
    places = {name: at for at, name in enumerate(table.names)}
    own = encoding.features[encoding.features < encoding.n_table_columns].tolist()
    needed = sorted({*own, *rules.counts, *(made.position for made in encoding.derived.values())})
    if absent := [names[at] for at in needed if names[at] not in places]:
        raise HandfulError(
            f"The test rows lack {listed(absent)}. Add them, or let the search choose only among "
            "the test set's columns: --only FILE, or only= in Python."
        )
    moved = {at: places[names[at]] for at in needed}
    words = (word for word in encoding.derived if word >= encoding.n_table_columns)
    moved |= {word: word - encoding.n_table_columns + table.n_columns for word in words}
    return replace(
        encoding,
        names=table.names,
        n_table_columns=table.n_columns,
        features=np.array([moved[feature] for feature in encoding.features.tolist()]),
        derived={
            moved[feature]: replace(made, position=moved[made.position])
            for feature, made in encoding.derived.items()
        },
        rules=replace(rules, counts=tuple(moved[at] for at in rules.counts), text=()),
    )


def _known_block(cells: NDArray[Any], columns: list[int], encoding: Encoding) -> Any:
    """The stored columns that come from one column of the table."""
    features = encoding.features[columns].tolist()
    derived, name = encoding.derived.get(features[0]), encoding.name(features[0])
    if columns[0] in encoding.levels:
        return indicators(cells, [str(encoding.levels[column]) for column in columns])[0]
    if derived and derived.kind == "word":
        return count_words(cells, [str(encoding.derived[feature].word) for feature in features])
    return (as_days if derived else as_numbers)(cells, name)[:, None]
