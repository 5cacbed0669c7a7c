"""What users would pick instead, when a model may name a column only so many times for each class.

A peer takes training rows and lengths, and returns for each length a function from rows to class
scores. All but the tree choose entries (column, class), and then fit weights only there.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.class_weight import compute_sample_weight

_CANDIDATES = 2000  # columns that the lasso is given
_STEPS = 30  # of its path


class Rows:
    """Standardised columns, after log1p if the table is sparse, and balanced classes."""

    def __init__(self, X, y):
        self.usual = None if sparse.issparse(X) else np.nanmedian(X, axis=0)
        self.X = self._prepared(X)
        self.means = np.asarray(self.X.mean(axis=0))
        self.scales = np.sqrt(np.maximum(np.asarray((self.X**2).mean(axis=0)) - self.means**2, 0))
        self.scales[self.scales < 1e-9] = np.inf
        self.truth = 1.0 * (y[:, None] == np.unique(y))
        self.weights = compute_sample_weight("balanced", y)[:, None]

    def _prepared(self, X):
        return X.log1p().tocsc() if sparse.issparse(X) else np.where(np.isnan(X), self.usual, X)

    def columns(self, columns, X=None):
        part = (self.X if X is None else self._prepared(X))[:, columns]
        part = part.toarray() if sparse.issparse(part) else part
        return (part - self.means[columns]) / self.scales[columns]

    def slopes(self, residuals):
        """(columns, classes)"""
        return (self.X.T @ (residuals - residuals.mean(axis=0))) / self.scales[:, None]

    def fit(self, entries, ridge=1.0):
        """A multinomial logistic regression with weights only where `entries` is true."""
        columns = np.flatnonzero(entries.any(axis=1))
        is_free = np.vstack([entries[columns], np.ones(entries.shape[1], bool)])

        def design(X=None):
            part = self.columns(columns, X)
            return np.column_stack([part, np.ones(len(part))])

        def objective(free):
            table[is_free] = free
            logs = log_softmax(cells @ table, axis=1)
            gradient = cells.T @ (self.weights * (np.exp(logs) - self.truth))
            gradient[:-1] += ridge * table[:-1]
            loss = ridge * np.sum(table[:-1] ** 2) / 2 - np.sum(self.weights * self.truth * logs)
            return loss, gradient[is_free]

        cells, table = design(), np.zeros(is_free.shape)
        start = np.zeros(is_free.sum())
        table[is_free] = minimize(objective, start, jac=True, method="L-BFGS-B", tol=1e-6).x
        return lambda X=None: softmax(design(X) @ table, axis=1)


def marker_list(X, y, lengths):
    """Each class's columns of the largest gap in means from the rest."""
    rows = Rows(X, y)
    sizes = rows.truth.sum(axis=0)
    gaps = rows.slopes(rows.truth / sizes - (1 - rows.truth) / (len(y) - sizes))
    ranks = np.argsort(np.argsort(-gaps, axis=0), axis=0)
    return [rows.fit(ranks < length) for length in lengths]


def by_turns(X, y, lengths):
    """Each class in turn adds the column of the best score test on its own residual."""
    rows, models = Rows(X, y), {}
    n_classes = rows.truth.shape[1]
    entries = np.zeros((X.shape[1], n_classes), bool)
    for length in range(1, max(lengths) + 1):
        for classes in np.array_split(np.arange(n_classes), min(n_classes, 5)):
            residuals = rows.weights * (rows.truth - rows.fit(entries, ridge=5)())
            merits = np.where(entries[:, classes], -1, np.abs(rows.slopes(residuals[:, classes])))
            entries[merits.argmax(axis=0), classes] = True
        models[length] = rows.fit(entries)
    return [models[length] for length in lengths]


def lasso(X, y, lengths):
    """The largest weights on an ungrouped multinomial lasso path, by accelerated gradient steps."""
    rows = Rows(X, y)
    n_classes = rows.truth.shape[1]
    pulls = np.abs(rows.slopes(rows.weights * (rows.truth - 1 / n_classes))).max(axis=1)
    columns = np.argsort(-pulls)[:_CANDIDATES]
    cells = np.column_stack([rows.columns(columns), np.ones(len(y))])
    table, models = np.zeros((cells.shape[1], n_classes)), []
    for penalty in pulls.max() * np.geomspace(0.9, 0.003, _STEPS):
        table = _lasso_step(rows, cells, table, penalty)
        sizes = np.abs(table[:-1])
        for length in lengths[len(models) :]:
            if np.count_nonzero(sizes) >= length * n_classes or penalty < 0.0031 * pulls.max():
                entries = np.zeros((X.shape[1], n_classes), bool)
                least = np.sort(sizes, axis=None)[-min(length * n_classes, sizes.size)]
                entries[columns] = (sizes >= least) & (sizes > 0)
                models.append(rows.fit(entries))
        if len(models) == len(lengths):
            break
    return models


def _lasso_step(rows, cells, table, penalty):
    """The weights at the next penalty. Only columns that are in use, or nearly so, may move."""

    def gradient(part, weights):
        return part.T @ (rows.weights * (softmax(part @ weights, axis=1) - rows.truth))

    is_active = table.any(axis=1) | (np.abs(gradient(cells, table)).max(axis=1) > 0.9 * penalty)
    is_active[-1] = True
    part, weights = cells[:, is_active], table[is_active]
    step = 2 / np.linalg.eigvalsh(part.T @ (rows.weights * part))[-1]
    limits = np.append(np.full(part.shape[1] - 1, step * penalty), 0)[:, None]
    ahead = weights
    for count in range(150):
        moved = ahead - step * gradient(part, ahead)
        moved -= moved.clip(-limits, limits)
        ahead, weights = moved + count / (count + 3) * (moved - weights), moved
    table[is_active] = weights
    return table


def tree(X, y, lengths):
    """CART, with as many splits as the others have entries."""
    n_classes = len(np.unique(y))
    trees = (
        DecisionTreeClassifier(
            max_leaf_nodes=length * n_classes + 1, class_weight="balanced", random_state=0
        )
        for length in lengths
    )
    return [each.fit(X, y).predict_proba for each in trees]


PEERS = {"marker_list": marker_list, "by_turns": by_turns, "lasso": lasso, "tree": tree}
