"""How far to trust a held-out score, and the difference between two."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from handful.engine.arrays import Floats, Ints
from handful.study.rows import pure_groups

LEVEL = 0.05


class Estimate(NamedTuple):
    score: float
    low: float
    high: float


def overlap_factor(n_folds: int) -> float:
    """Nadeau and Bengio's factor on the variance of a mean over folds that share training rows."""
    return 1 + n_folds / (n_folds - 1) if n_folds > 1 else 1.0


def estimate(labels: Ints, predicted: Ints, groups: Ints | None, n_folds: int) -> Estimate:
    """Balanced accuracy, with Wilson's interval on the number of rows that these are worth."""
    counts, right = np.bincount(labels), predicted == labels
    weights = 1 / (counts[labels] * np.count_nonzero(counts))
    recalls = np.bincount(labels, right) / counts.clip(1)
    score = float(recalls[counts > 0].mean())
    own = np.arange(len(labels))
    groups = own if groups is None else np.unique(groups, return_inverse=True)[1]
    n_groups = int(groups.max()) + 1
    # A group of one class is one piece of evidence, however many rows it has.
    units = np.where(pure_groups(labels, groups)[groups], groups, n_groups + own)
    worth = 1 / np.square(np.bincount(units, weights)).sum()
    # And errors that come in clusters are worth less than scattered ones.
    residuals = np.bincount(groups, weights * (right - recalls[labels]))
    freedom = max(n_groups - 1, 1)
    if variance := np.square(residuals).sum() * n_groups / freedom:
        worth = min(worth, score * (1 - score) / variance)
    z = stats.t.isf(LEVEL / 2, freedom)
    return Estimate(score, *_wilson(score, worth / overlap_factor(n_folds), z))


def _wilson(share: float, n: float, z: float) -> tuple[float, float]:
    centre, scale = share + z * z / (2 * n), 1 + z * z / n
    reach = z * np.sqrt(share * (1 - share) / n + z * z / (4 * n * n))
    low, high = (centre - reach) / scale, (centre + reach) / scale
    return float(np.clip(low, 0, share)), float(np.clip(high, share, 1))


def permutation_p(score: float, shuffled_scores: Floats) -> float:
    return float((1 + np.sum(shuffled_scores >= score - 1e-12)) / (1 + len(shuffled_scores)))


def paired_p(differences: Floats, n_folds: int) -> tuple[float, float]:
    """The two-sided p of a paired t-test over folds: plain, and corrected for their overlap.

    There may be several repeats of the `n_folds` folds.
    """
    count, mean = len(differences), abs(differences.mean())
    if count < 2:
        return np.nan, np.nan
    if (variance := differences.var(ddof=1)) < 1e-24:
        return (1.0, 1.0) if mean < 1e-12 else (np.nan, np.nan)
    shares = np.array([1 / count, 1 / count + 1 / (n_folds - 1)])
    plain, corrected = 2 * stats.t.sf(mean / np.sqrt(variance * shares), count - 1)
    return float(plain), float(corrected)
