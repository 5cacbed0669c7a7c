"""What a team is compared with: the SBB paper's C4.5 and MaxEnt, and two of today's methods."""

import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from handful.engine.arrays import Ints
from handful.engine.sampling import sample_rows
from handful.judges.sparse_c45 import sweep
from handful.study.matrices import Matrices, encode
from handful.study.rows import Split

CONFIDENCES = (0.5, 0.25, 0.1, 0.03, 1e-2, 1e-3, 1e-4, 1e-6, 1e-8, 1e-10, 1e-12)
WIDTHS = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100)
_WIDER = (200, 500, 1_000, 2_000, 5_000, 10_000, 20_000, 50_000, 100_000)
_TREE_ROWS = 50_000  # its memory is rows times nodes, and on noisy rows the nodes keep pace
_BOOSTED_COLUMNS, _BOOSTED_CELLS = 1_000, 20_000_000  # it needs them dense


class Entry(NamedTuple):
    """One model of one method, on one split."""

    method: str
    setting: float  # C4.5's confidence, or the columns asked for
    columns: int
    predicted: Ints


def run_rivals(split: Split) -> list[Entry]:
    data = encode(split.train.table, split.train.labels, split.held_out.table)
    with warnings.catch_warnings(action="ignore"):  # of constant columns and slow convergence
        return [entry for method in (c45, maxent, anova, boosted) for entry in method(data)]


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
        yield Entry("MaxEnt", width, columns, model.predict(data.held_out))


def anova(data: Matrices) -> Iterator[Entry]:
    """The best columns by ANOVA's F, then logistic regression that weighs the classes alike."""
    data = data.logged()
    ranking = data.ranking()
    # One width past the table's own, where it is not among them, reads every column.
    for width in WIDTHS[: np.searchsorted(WIDTHS, data.width) + 1]:
        columns = data.best(ranking, width)
        train, held_out = data.dense(columns)
        model = make_pipeline(
            StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=300)
        )
        predicted = model.fit(train, data.labels).predict(held_out)
        yield Entry("ANOVA + logistic", width, data.count(columns), predicted)


def boosted(data: Matrices) -> Iterator[Entry]:
    """A ceiling: what can be had from up to a thousand columns, with no care for reading it."""
    from sklearn.ensemble import HistGradientBoostingClassifier  # only a comparison needs it

    columns = np.sort(data.logged().ranking()[:_BOOSTED_COLUMNS])
    rows = sample_rows(data.labels, _BOOSTED_CELLS // len(columns))
    train, held_out = data.rows(rows).dense(columns)
    model = HistGradientBoostingClassifier(
        min_samples_leaf=int(np.clip(len(rows) // 20, 1, 20)),
        l2_regularization=1.0,
        max_features=0.3,
        max_bins=63,
        class_weight="balanced",
        early_stopping=False,
        random_state=0,
    )
    predicted = model.fit(train, data.labels[rows]).predict(held_out)
    yield Entry("Boosted trees", _BOOSTED_COLUMNS, data.count(columns), predicted)
