"""What the baseline methods share: each gives a model for each number of columns."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import f_classif, r_regression
from sklearn.linear_model import Lasso
from sklearn.preprocessing import StandardScaler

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
BOOSTED = "Boosted trees"
BOOSTED_EXPLAINED = (
    f"Hundreds of trees on up to {POOL:,} columns. No one can read them, so they are a ceiling, "
    "and take no part in the verdict."
)

# Given each row's score, the loss's first and second derivative in it.
Derivatives = Callable[[Floats], tuple[Floats, Floats]]

_PATH = np.geomspace(1 / 1.02, 1e-3, 40)  # shares of the penalty at which the first column enters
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


Method = Callable[[Matrices], Iterator[Entry]]


def run_methods(methods: tuple[Method, ...], data: Matrices) -> list[Entry]:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return [entry for method in methods for entry in method(data)]


def widths(data: Matrices) -> tuple[int, ...]:
    """One width past the table's own, where it is not among them, reads every column."""
    return WIDTHS[: np.searchsorted(WIDTHS, data.width) + 1]


def by_width(path: Iterator[Entry], data: Matrices) -> Iterator[Entry]:
    """The last model of a path within each width."""
    found: dict[int, Entry] = {}
    for entry in path:
        found |= {it: entry._replace(setting=it) for it in widths(data) if entry.columns <= it}
        if entry.columns > WIDTHS[-1]:
            break
    yield from found.values()


def boosting(n_rows: int) -> dict[str, Any]:
    """The settings of scikit-learn's histogram gradient boosting."""
    return {
        "min_samples_leaf": int(np.clip(n_rows // 20, 1, 20)),
        "l2_regularization": 1.0,
        "max_features": 0.3,
        "max_bins": 63,
        "early_stopping": False,
        "random_state": 0,
    }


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


def encode_like(table: Table, store: Store, encoding: Encoding) -> Store:
    """New rows, by the words, categories and fills that `encode_columns` learned from others."""
    encoding, blocks = _found_in(table, encoding), []
    table = Table(table.data, table.names, table.lookups, encoding.rules)
    is_plain = np.isin(encoding.sources, np.flatnonzero(plain_numbers(table)))
    is_plain[list(encoding.levels)] = False
    is_plain[np.isin(encoding.sources, list(encoding.derived))] = False
    if is_plain.any():
        blocks.append(plain_block(table, np.isin(range(table.width), encoding.sources[is_plain])))
    by_position = defaultdict(list)
    for column in np.flatnonzero(~is_plain).tolist():
        source = int(encoding.sources[column])
        derived = encoding.derived.get(source)
        by_position[derived.position if derived else source].append(column)
    order = np.flatnonzero(is_plain)[np.argsort(encoding.sources[is_plain])].tolist()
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
        if table.width != encoding.width:
            raise HandfulError(
                f"The test rows have {table.width:,} columns. Give the {encoding.width:,} of the "
                "training rows."
            )
        return encoding
    names, rules = encoding.names, encoding.rules
    places = {name: at for at, name in enumerate(table.names)}
    own = encoding.sources[encoding.sources < encoding.width].tolist()
    needed = sorted({*own, *rules.counts, *(it.position for it in encoding.derived.values())})
    if absent := [names[at] for at in needed if names[at] not in places]:
        raise HandfulError(
            f"The test rows lack {listed(absent)}. Add them, or let the search choose only among "
            "the test set's columns: --only FILE, or only= in Python."
        )
    moved = {at: places[names[at]] for at in needed}
    words = (it for it in encoding.derived if it >= encoding.width)
    moved |= {it: it - encoding.width + table.width for it in words}
    return replace(
        encoding,
        names=table.names,
        width=table.width,
        sources=np.array([moved[it] for it in encoding.sources.tolist()]),
        derived={
            moved[source]: replace(it, position=moved[it.position])
            for source, it in encoding.derived.items()
        },
        rules=replace(rules, counts=tuple(moved[at] for at in rules.counts), text=()),
    )


def _known_block(cells: NDArray[Any], columns: list[int], encoding: Encoding) -> Any:
    """The stored columns that come from one column of the table."""
    sources = encoding.sources[columns].tolist()
    derived, name = encoding.derived.get(sources[0]), encoding.name(sources[0])
    if columns[0] in encoding.levels:
        return indicators(cells, [encoding.levels[it] for it in columns])[0]
    if derived and derived.kind == "word":
        return count_words(cells, [str(encoding.derived[it].word) for it in sources])
    return (as_days if derived else as_numbers)(cells, name)[:, None]
