"""The curves of one class against the rest, as data frames."""

import numpy as np
import pandas as pd

from handful.measures.binary import Binary, fold_weights
from handful.measures.intervals import Mean

_ROC_POINTS = 200
_ROWS_A_BIN, _FEWEST_BINS, _MOST_BINS = 20, 3, 10


def roc_curve(rows: Binary) -> pd.DataFrame:
    """The best sensitivity at each specificity, averaged over the folds as the AUC is."""
    false_rates = np.arange(_ROC_POINTS + 1) / _ROC_POINTS
    curves, weights = [], []
    for positive, negative, weight in fold_weights(rows.truth, rows.folds):
        cuts = np.r_[np.unique(rows.log_odds[np.r_[positive, negative]])[::-1], -np.inf]
        found, false = (
            (len(it) - np.sort(rows.log_odds[it]).searchsorted(cuts, "right")) / len(it)
            for it in (positive, negative)
        )
        curves.append(np.interp(false_rates + 1e-12, false, found))  # the top of each step
        weights.append(weight)
    sensitivity = np.average(curves, axis=0, weights=weights)
    return pd.DataFrame({"specificity": (1 - false_rates).round(3), "sensitivity": sensitivity})


def calibration_curve(rows: Binary) -> pd.DataFrame:
    """The share that are of the class, in bins of about as many rows each, by rising risk."""
    risks = rows.risks
    n_bins = int(np.clip(len(risks) // _ROWS_A_BIN, _FEWEST_BINS, _MOST_BINS))
    bins = np.quantile(risks, np.arange(1, n_bins) / n_bins).searchsorted(risks)
    records = []
    for inside in (bins == it for it in np.unique(bins)):
        weights = inside * rows.weights
        records.append(
            (inside.sum(), Mean.of(risks, weights).value, *rows.share(rows.truth, weights))
        )
    return pd.DataFrame(records, columns=["rows", "risk", "observed", "low", "high"])


def decision_curve(rows: Binary) -> pd.DataFrame:
    """The net benefit of acting on the rows whose risk reaches a threshold, and on all rows."""
    prevalence, risks = rows.prevalence, rows.risks
    digits = max(2, int(np.ceil(-np.log10(prevalence / 5))))  # finer for a rare class
    records = []
    for threshold in np.arange(1, 100) / 10**digits:
        worth = np.where(rows.truth, 1, -threshold / (1 - threshold))
        benefit = rows.design.normal(Mean.of(worth * (risks >= threshold), rows.weights))
        records.append((threshold, *benefit, Mean.of(worth, rows.weights).value))
    return pd.DataFrame(records, columns=["threshold", "net_benefit", "low", "high", "treat_all"])


CURVES = {"roc": roc_curve, "calibration": calibration_curve, "decision": decision_curve}
