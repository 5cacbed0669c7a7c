"""What a team is compared with: the SBB paper's C4.5 and MaxEnt, and today's methods."""

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from handful.engine.arrays import Floats, Ints
from handful.engine.sampling import sample_rows
from handful.judges.sparse_c45 import sweep
from handful.study.matrices import Matrices, encode
from handful.study.rows import Split

CONFIDENCES = (0.5, 0.25, 0.1, 0.03, 1e-2, 1e-3, 1e-4, 1e-6, 1e-8, 1e-10, 1e-12)
WIDTHS = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100)
_WIDER = (200, 500, 1_000, 2_000, 5_000, 10_000, 20_000, 50_000, 100_000)
_TREE_ROWS = 50_000  # its memory is rows times nodes, and on noisy rows the nodes keep pace
_POOL, _DENSE_CELLS = 1_000, 20_000_000  # the columns and cells, for a method that needs them dense
_RIDGE_PENALTY, _RIDGE_KEEPS = 0.3, 0.9  # for each row; and the share of columns kept at each step
_LASSO_PATH = np.geomspace(1.02, 1_000, 40)  # multiples of the C at which the first column enters

CEILING = "Boosted trees"
EXPLAINED = {
    "Lasso": "Logistic regression with an L1 penalty, which picks columns as it shrinks them.",
    "Ridge elimination": "Ridge regression drops its weakest tenth of the columns, again and "
    "again. Logistic regression is fitted to those that are left.",
    "ANOVA + logistic": "Logistic regression on the columns that are best one at a time.",
    "C4.5": "A decision tree, pruned until it is small.",
    "MaxEnt": "Logistic regression on every column, with the small weights then dropped.",
    CEILING: f"Hundreds of trees on up to {_POOL:,} columns. No one can read them, so they are a "
    "ceiling, and take no part in the verdict.",
}


class Entry(NamedTuple):
    """One model of one method, on one split."""

    method: str
    setting: float  # C4.5's confidence, or the columns asked for
    columns: int
    predicted: Ints
    scores: Floats | None = None  # of two classes, the log-odds of the second

    @classmethod
    def of(cls, method: str, setting: float, columns: int, model: Any, rows: Any) -> "Entry":
        is_binary = len(model.classes_) == 2
        scores = model.decision_function(rows).astype(np.float32) if is_binary else None
        return cls(method, setting, columns, model.predict(rows), scores)


def run_rivals(split: Split) -> list[Entry]:
    data = encode(split)
    methods = lasso, ridge_elimination, anova, c45, maxent, boosted
    with warnings.catch_warnings(action="ignore"):  # of constant columns and slow convergence
        return [entry for method in methods for entry in method(data)]


def c45(data: Matrices) -> Iterator[Entry]:
    if len(data.labels) > _TREE_ROWS:
        data = data.rows(np.random.default_rng(0).choice(len(data.labels), _TREE_ROWS, False))
    trees = sweep(data.train, data.labels, data.held_out, CONFIDENCES)
    for confidence, tree in zip(CONFIDENCES, trees, strict=True):
        yield Entry("C4.5", confidence, data.count(tree.columns), tree.predicted)


def maxent(data: Matrices) -> Iterator[Entry]:
    """As in the paper: unscaled columns, and small weights ignored without fitting again."""
    train = data.train.toarray() if data.is_dense else data.train.tocsr()
    model = LogisticRegression(max_iter=1_000).fit(train, data.labels)
    weights = model.coef_
    largest = np.zeros(data.sources.max() + 1)
    np.maximum.at(largest, data.sources, np.abs(weights).max(axis=0))
    thresholds = np.sort(largest)[::-1]
    for width in (*(it for it in WIDTHS + _WIDER if it < data.width), np.inf):
        threshold = thresholds[int(width) - 1] if width <= len(thresholds) else 0.0
        model.coef_ = np.where(np.abs(weights) >= threshold, weights, 0)
        columns = data.count(model.coef_.any(axis=0))
        yield Entry.of("MaxEnt", width, columns, model, data.held_out)


def anova(data: Matrices) -> Iterator[Entry]:
    """The best columns by ANOVA's F, then logistic regression that weighs the classes alike."""
    data = data.logged()
    ranking = data.ranking()
    for width in _widths(data):
        yield _logistic("ANOVA + logistic", width, data, data.best(ranking, width))


def ridge_elimination(data: Matrices) -> Iterator[Entry]:
    data = data.logged()
    most = max(_POOL, _DENSE_CELLS // len(data.labels)) if data.is_dense else _POOL
    sample, kept = _pooled(data, most)
    pool, cells = kept.copy(), StandardScaler().fit_transform(sample.train[:, kept].toarray())
    ridge = RidgeClassifier(_RIDGE_PENALTY * len(cells), class_weight="balanced")
    for width in reversed(_widths(data)):
        while (count := data.count(kept)) > width:
            weights = ridge.fit(cells[:, pool.searchsorted(kept)], sample.labels).coef_
            ranking = kept[np.argsort(-np.linalg.norm(np.atleast_2d(weights), axis=0))]
            kept = np.intersect1d(kept, data.best(ranking, max(width, int(count * _RIDGE_KEEPS))))
        yield _logistic("Ridge elimination", width, data, kept)


def lasso(data: Matrices) -> Iterator[Entry]:
    """The last model on its path within each width. Many classes go one against the rest."""
    sample, pool = _pooled(data.logged(), _POOL)
    train, held_out = sample.dense(pool)
    scaler = StandardScaler().fit(train)
    train, held_out = scaler.transform(train), scaler.transform(held_out)
    # With balanced classes, a column's gradient at zero is rows / 4 times the gap between means.
    sides = (sample.labels == it for it in np.unique(sample.labels))
    gap = max(np.abs(train[it].mean(axis=0) - train[~it].mean(axis=0)).max() for it in sides)
    by_width: dict[int, Entry] = {}
    for strength in _LASSO_PATH * 4 / (len(train) * (gap or 1)):
        one = LogisticRegression(
            C=strength,
            l1_ratio=1,
            solver="liblinear",
            class_weight="balanced",
            intercept_scaling=10,  # liblinear penalises the intercept, and this makes it cheap
            random_state=0,
        )
        model = OneVsRestClassifier(one).fit(train, sample.labels)
        count = data.count(pool[np.any([it.coef_[0] for it in model.estimators_], axis=0)])
        entry = Entry.of("Lasso", 0, count, model, held_out)
        by_width |= {it: entry._replace(setting=it) for it in _widths(data) if count <= it}
        if count >= min(WIDTHS[-1], data.width):
            break
    yield from by_width.values()


def boosted(data: Matrices) -> Iterator[Entry]:
    """A ceiling: what can be had from up to a thousand columns, with no care for reading it."""
    from sklearn.ensemble import HistGradientBoostingClassifier  # only a comparison needs it

    sample, columns = _pooled(data.logged(), _POOL)
    train, held_out = sample.dense(columns)
    model = HistGradientBoostingClassifier(
        min_samples_leaf=int(np.clip(len(train) // 20, 1, 20)),
        l2_regularization=1.0,
        max_features=0.3,
        max_bins=63,
        class_weight="balanced",
        early_stopping=False,
        random_state=0,
    )
    yield Entry.of(CEILING, _POOL, data.count(columns), model.fit(train, sample.labels), held_out)


def _widths(data: Matrices) -> tuple[int, ...]:
    """One width past the table's own, where it is not among them, reads every column."""
    return WIDTHS[: np.searchsorted(WIDTHS, data.width) + 1]


def _pooled(data: Matrices, most: int) -> tuple[Matrices, Ints]:
    """The best columns by F, in their own order, and as many rows as there is room for."""
    columns = np.sort(data.ranking()[:most])
    return data.rows(sample_rows(data.labels, _DENSE_CELLS // len(columns))), columns


def _logistic(method: str, width: int, data: Matrices, columns: Ints) -> Entry:
    train, held_out = data.dense(columns)
    regression = LogisticRegression(class_weight="balanced", max_iter=300)
    model = make_pipeline(StandardScaler(), regression).fit(train, data.labels)
    return Entry.of(method, width, data.count(columns), model, held_out)
