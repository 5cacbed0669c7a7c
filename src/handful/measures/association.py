"""Tests of whether a column goes with the outcome, which hold far out in their tails."""

import numpy as np
from scipy import linalg, sparse, special, stats

from handful.arrays import Floats, Ints

_NOTHING_LEFT = 1e-12  # a mean square, of values whose own is 1


def normal_scores(values: Floats) -> Floats:
    """The ranks along each row, spaced as a normal sample would be."""
    return special.ndtri(stats.rankdata(values, axis=1) / (values.shape[1] + 1))


def p_value(
    features: Floats, outcomes: Floats, given: Floats, groups: Ints | None, is_robust: bool = False
) -> float:
    """That no feature is correlated with any outcome, beyond the `given`. All are (some, rows).

    `is_robust` is for features whose spread varies from row to row, as a product's does.
    """
    given, x, n_rows = _standardised(given), _standardised(features), features.shape[1]
    both = np.vstack([x, _standardised(outcomes, keep=True)])
    gram, products = given @ given.T, given @ both.T
    weights, _, rank, _ = linalg.lstsq(gram, products, 1e-10, lapack_driver="gelsy")  # the quickest
    both -= weights.T @ given
    left = np.einsum("ij,ij->i", both, both)[:, None] / n_rows
    both /= np.where(left < _NOTHING_LEFT, np.inf, np.sqrt(left))
    x, y = np.split(both, [len(x)])
    x, sizes = x[x.any(axis=1)], np.ones(n_rows) if groups is None else np.bincount(groups)
    worth = n_rows**2 / (sizes @ sizes)  # Kish's effective number of groups
    if (freedom := worth - rank - 2) < 1 or not len(x):
        return 1.0
    correlations, inflation = x @ y.T / n_rows, np.ones((len(x), len(y)))
    if is_robust or groups is not None:
        places = np.arange(n_rows)
        members = sparse.csr_array(
            (np.ones(n_rows), (places, places if groups is None else groups))
        )
        for at, feature in enumerate(x):
            parts = feature * y - correlations[at, :, None]
            assumed = n_rows if is_robust else np.square(parts).sum(axis=1) + _NOTHING_LEFT
            inflation[at] = np.maximum(np.square(parts @ members).sum(axis=1) / assumed, 1)
    squares = np.minimum(correlations**2, 1 - 1 / n_rows)  # a few ranks may match by luck
    t = np.sqrt(squares / (1 - squares) * freedom / worth * n_rows / inflation)
    z = -special.ndtri(special.stdtr(freedom, -t).clip(1e-300))
    # A rare word meets a rare class by chance far more often than a normal tail would say.
    skew = np.outer(np.mean(x * x * x, axis=1), np.mean(y * y * y, axis=1)) / np.sqrt(freedom)
    tails = stats.pearson3.sf(z, np.maximum(skew * np.sign(correlations), 0))
    return float(np.clip(2 * tails.size * tails.min(), 1e-300, 1))


def _standardised(values: Floats, keep: bool = False) -> Floats:
    """A row that is constant is left out or, with `keep`, becomes zeros."""
    extents = np.ptp(values, axis=1)
    rows = (extents > 0) | keep
    values = values[rows] - values[rows, :1]
    values /= extents[rows, None].clip(1e-300)
    values -= values.mean(axis=1, keepdims=True)
    squares = np.einsum("ij,ij->i", values, values)[:, None] / values.shape[1]
    return np.divide(values, np.sqrt(squares).clip(1e-300), out=values)
