"""The measures and curves of one class against the rest."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

from handful.measures.intervals import UNKNOWN, Array, Design, Estimate, Mean, least_ratio

MEANINGS = {  # about the class, {0}, whose prevalence is {1}
    "AUC": "how often {0} rows outrank the others",
    "sensitivity": "{0} rows that are found",
    "specificity": "other rows that are not called {0}",
    "PPV": "rows called {0} that truly are",
    "NPV": "rows not called {0} that truly are not",
    "PPV at prevalence": "PPV where {1} of rows are {0}",
    "NPV at prevalence": "NPV where {1} of rows are {0}",
    "Brier score": "squared error of the risks; lower is better",
    "calibration slope": "1 is ideal; less means risks too extreme",
    "calibration intercept": "0 is ideal; less means risks too high",
}

_SUREST = 30.0  # log-odds beyond which a risk counts as no surer
_NEWTON_STEPS = 50

_ROC_POINTS = 200
_ROWS_A_BIN, _FEWEST_BINS, _MOST_BINS = 20, 3, 10


@dataclass(frozen=True, eq=False)
class Binary:
    """Held-out rows, each of the class or not."""

    truth: Array
    called: Array  # whether the model gave it that class
    log_odds: Array  # of its risk, which keep their order where risks round to 1
    folds: Array
    design: Design
    counts: Array  # how many rows each stands for: 1, unless they are a sample by class
    weights: Array  # the same, or what brings the rows to a prevalence that was given

    @property
    def risks(self) -> Array:
        return expit(self.log_odds)

    @property
    def prevalence(self) -> float:
        return Mean.of(self.truth, self.weights).value

    def share(self, hits: Array, among: Array) -> Estimate:
        return self.design.share(Mean.of(hits, among))

    def measures(self, at_prevalence: bool) -> dict[str, Estimate]:
        truth, called, counts = self.truth, self.called, self.counts
        found = {
            "AUC": self.design.share(auc(truth, self.log_odds, self.folds)),
            "sensitivity": self.share(called, truth),
            "specificity": self.share(~called, ~truth * counts),
            "PPV": self.share(truth, called * counts),
            "NPV": self.share(~truth, ~called * counts),
        }
        if at_prevalence:
            found["PPV at prevalence"] = predictive_value(truth, called, self)
            found["NPV at prevalence"] = predictive_value(~truth, ~called, self)
        return found | {
            "Brier score": brier(np.square(self.risks - truth), self.weights, self.design),
            "calibration slope": calibration_slope(self),
            "calibration intercept": calibration_intercept(self),
        }


def fold_weights(truth: Array, folds: Array) -> Iterator[tuple[Array, Array, float]]:
    """Each fold's positive rows, negative rows and weight in an AUC (van Elteren's).

    Each fold's model has a scale of its own, so rows are ranked only within a fold. Only if no
    fold has both classes are they pooled.
    """
    both = np.intersect1d(folds[truth], folds[~truth])
    for inside in [folds == fold for fold in both] or [np.ones(len(folds), bool)]:
        positive, negative = np.flatnonzero(inside & truth), np.flatnonzero(inside & ~truth)
        if len(positive) and len(negative):
            yield positive, negative, 1 / (1 / len(positive) + 1 / len(negative))


def auc(truth: Array, scores: Array, folds: Array, counts: Array | None = None) -> Mean:
    """The mean of DeLong's placements: the share of the other class that a row is right about."""
    counts = np.ones(len(truth)) if counts is None else counts
    placements, weights = np.zeros(len(truth)), np.zeros(len(truth))
    for positive, negative, weight in fold_weights(truth, folds):
        for own, others, sign in ((positive, negative, 1), (negative, positive, -1)):
            signed = sign * scores[own], sign * scores[others]
            placements[own] = _share_below(*signed, counts[others])
            weights[own] = weight * counts[own] / counts[own].sum()
    mean = Mean.of(placements, weights)
    return mean._replace(influences=2 * mean.influences)  # either class alone gives the whole AUC


def _share_below(scores: Array, others: Array, counts: Array) -> Array:
    """A tie counts half."""
    order = np.argsort(others)
    others, below = others[order], np.r_[0, counts[order].cumsum()]
    left, right = others.searchsorted(scores, "left"), others.searchsorted(scores, "right")
    return (below[left] + below[right]) / (2 * below[-1])


def brier(squared_errors: Array, weights: Array, design: Design) -> Estimate:
    found = design.positive(Mean.of(squared_errors, weights))
    return found._replace(high=min(found.high, max(1.0, float(squared_errors.max()))))


def calibration_slope(rows: Binary) -> Estimate:
    """Of a logistic regression on the log-odds. There is none if they part the classes wholly."""
    x = rows.log_odds.clip(-_SUREST, _SUREST)
    positive, negative = x[rows.truth], x[~rows.truth]
    has_both = len(positive) and len(negative)
    if not (has_both and positive.min() < negative.max() and negative.min() < positive.max()):
        return UNKNOWN
    inputs, fitted = np.column_stack([np.ones(len(x)), x - x.mean()]), np.zeros(2)
    for _ in range(_NEWTON_STEPS):
        risks = expit(inputs @ fitted)
        information = inputs.T @ (inputs * (risks * (1 - risks))[:, None])
        influences = (inputs * (rows.truth - risks)[:, None]) @ np.linalg.pinv(information)
        fitted += (step := influences.sum(axis=0))
        if np.abs(step).max() < 1e-9:
            return rows.design.normal(Mean(float(fitted[1]), np.ones(len(x)), influences[:, 1]))
    return UNKNOWN


def calibration_intercept(rows: Binary) -> Estimate:
    """What must be added to the log-odds to make the mean risk right. Their slope is held at 1."""
    if not 0 < rows.prevalence < 1:
        return UNKNOWN
    x, weights = rows.log_odds.clip(-_SUREST, _SUREST), rows.weights / rows.weights.sum()
    shift = brentq(lambda by: weights @ (rows.truth - expit(x + by)), -3 * _SUREST, 3 * _SUREST)
    risks = expit(x + shift)
    influences = weights * (rows.truth - risks) / (weights @ (risks * expit(-x - shift)))
    return rows.design.normal(Mean(shift, weights, influences))


def predictive_value(truth: Array, called: Array, rows: Binary) -> Estimate:
    """The share of the `called` that are true at the mix of the weights, by Bayes' rule."""
    found, false = (rows.share(called, side * rows.weights) for side in (truth, ~truth))
    if not found.score + false.score > 0:
        return UNKNOWN
    prior = Mean.of(truth, rows.weights).value
    odds = prior / (1 - prior)
    low, high = odds * least_ratio(found, false), odds / (odds + least_ratio(false, found))
    value = odds * found.score / (odds * found.score + false.score)
    return Estimate(value, low / (1 + low), high)


def roc_curve(rows: Binary) -> pd.DataFrame:
    """The best sensitivity at each specificity, averaged over the folds as the AUC is."""
    false_rates = np.arange(_ROC_POINTS + 1) / _ROC_POINTS
    curves, weights = [], []
    for positive, negative, weight in fold_weights(rows.truth, rows.folds):
        cuts = np.r_[np.unique(rows.log_odds[np.r_[positive, negative]])[::-1], -np.inf]
        found, false = (
            (len(side) - np.sort(rows.log_odds[side]).searchsorted(cuts, "right")) / len(side)
            for side in (positive, negative)
        )
        curves.append(np.interp(false_rates + 1e-12, false, found))  # the top of each step
        weights.append(weight)
    sensitivity = np.average(curves, axis=0, weights=weights)
    return pd.DataFrame({"specificity": (1 - false_rates).round(3), "sensitivity": sensitivity})


def calibration_curve(rows: Binary) -> pd.DataFrame:
    def observed(inside: Array) -> Estimate:
        return rows.share(rows.truth, inside * rows.weights)

    return binned(rows.risks, rows.weights, observed, len(rows.truth))


def binned(
    risks: Array, weights: Array, observed: Callable[[Array], Estimate], n_telling: int
) -> pd.DataFrame:
    """What was observed in bins of about as many rows each, by rising risk.

    The more rows that tell, such as those with an event, the more bins.
    """
    n_bins = int(np.clip(n_telling // _ROWS_A_BIN, _FEWEST_BINS, _MOST_BINS))
    bins = np.quantile(risks, np.arange(1, n_bins) / n_bins).searchsorted(risks)
    records = [
        (inside.sum(), Mean.of(risks, inside * weights).value, *observed(inside))
        for inside in (bins == number for number in np.unique(bins))
    ]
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
