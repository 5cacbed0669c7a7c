"""Tests of a held-out score against shuffles, and of the difference between two over folds."""

import numpy as np
from scipy import stats

from handful.engine.arrays import Floats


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
