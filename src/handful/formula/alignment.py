"""How each column of a new cohort maps to the training scale, given its mix of classes."""

from collections.abc import Container, Mapping, Sequence
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np

from handful.errors import HandfulError
from handful.formula.scales import Move, Scale, choose_scales, is_amount
from handful.formula.summary import FEWEST_ROWS, PERCENTILES, Floats, Summary

FEWEST_COHORT_ROWS = 8  # the mean of fewer is off by over a third of a standard deviation
_WIDTH_IN_SPREADS = 3.3  # of a normal column, from the 5th to the 95th percentile
_RIDGE = 0.01  # settles the training mix where the columns cannot tell classes apart


class Classes(NamedTuple):
    """One column's mean and standard deviation in each training class."""

    centres: Floats
    spreads: Floats

    @classmethod
    def of(cls, summary: Summary, labels: Sequence[str]) -> Self:
        """A class with too few rows is taken to be like the whole column."""
        _, low, _, median, _, high, _ = summary.quantiles
        whole = median, (high - low) / _WIDTH_IN_SPREADS
        known = {label: (centre, spread) for label, centre, spread in summary.classes}
        return cls(*np.transpose([known.get(label, whole) for label in labels]))

    def mixed(self, shares: Floats) -> tuple[float, float]:
        """The mean and standard deviation of a cohort with these shares of the classes."""
        mean = shares @ self.centres
        deviation = np.sqrt(shares @ (self.spreads**2 + (self.centres - mean) ** 2))
        # A column may be constant in one class, but a slope of 0 could not be undone.
        return float(mean), max(float(deviation), float(np.ptp(self.centres)) / 100, 1e-150)


def training_shares(summaries: Sequence[Summary], labels: Sequence[str]) -> Floats:
    """Of the classes. A model does not keep them, but they give each column its training mean."""
    even = np.full(len(labels), 1 / len(labels))
    offsets, misses = np.zeros((len(labels), len(summaries))), np.zeros(len(summaries))
    for at, summary in enumerate(summaries):
        classes = Classes.of(summary, labels)
        mean, deviation = classes.mixed(even)
        offsets[:, at] = (classes.centres - mean) / deviation
        misses[at] = (_mean(summary) - mean) / deviation
    change = np.linalg.solve(offsets @ offsets.T + _RIDGE * np.eye(len(labels)), offsets @ misses)
    shares = np.maximum(even + change, 0.01 * even)
    return shares / shares.sum()


def _mean(summary: Summary) -> float:
    """From the quantiles, joined by straight lines on a normal probability plot."""
    end = min(_clipped_share(summary), 0.04)
    scores = np.vectorize(NormalDist().inv_cdf)
    knots = scores(np.clip(np.divide(PERCENTILES, 100), end, 1 - end))
    return float(np.interp(scores(np.arange(0.001, 1, 0.002)), knots, summary.quantiles).mean())


def find_moves(
    cohort: Mapping[str, Floats],
    summaries: Mapping[str, Summary],
    refused: Container[str],
    mix: Mapping[str, float],
) -> dict[str, Move]:
    """For the columns that the check `refused`, and any others that are off the training scale."""
    if not cohort:
        return {}
    shares = np.array(list(mix.values()))
    columns = [_clipped(name, cohort[name], summaries[name]) for name in cohort]
    scales = choose_scales(columns, [summaries[name] for name in cohort])
    moves = {}
    for name, values, (new, old) in zip(cohort, columns, scales, strict=True):
        summary = summaries[name]
        classes = Classes.of(summary, list(mix))
        if name in refused or _has_shifted(values, summary, classes, shares):
            target = Classes(*old.moments(*classes)).mixed(shares)
            moves[name] = _move(values, summary, new, old, *target)
    return moves


def _has_shifted(values: Floats, summary: Summary, classes: Classes, shares: Floats) -> bool:
    """Whether a mean and a spread of its own fit a column better than training's, by the BIC."""
    mean, deviation = classes.mixed(shares)
    scores = (values - mean) / deviation
    spread = scores.std()
    error = np.sqrt(1 / len(values) + np.sum(shares**2) * len(shares) / max(summary.rows, 1))
    shift = scores.mean() / max(spread, 1)
    # A spread is less sure than a mean, and the more so the longer the column's tail.
    kurtosis = np.mean(((scores - scores.mean()) / (spread + 1e-9)) ** 4)
    stretch = np.log((spread + 0.25) / 1.25) / max(np.sqrt(kurtosis) / 2, 1.5)
    return bool((shift**2 + stretch**2) / error**2 > 2 * np.log(len(values)))


def _clipped_share(summary: Summary) -> float:
    return (FEWEST_ROWS - 1) / max(summary.rows, 2 * FEWEST_ROWS)


def _clipped(name: str, values: Floats, summary: Summary) -> Floats:
    """The known values, with as large a share of the ends held in as the summary had."""
    values, share = values[~np.isnan(values)], _clipped_share(summary)
    if len(values) < FEWEST_COHORT_ROWS:
        raise HandfulError(
            f"Too few rows to align: {name!r} has a value in {len(values)}, and needs "
            f"{FEWEST_COHORT_ROWS} or more. Align to a larger cohort, or fit with --terms pairs."
        )
    return values.clip(*np.quantile(values, [share, 1 - share]))


def _move(
    values: Floats, summary: Summary, new: Scale, old: Scale, mean: float, deviation: float
) -> Move:
    """The line that gives the cohort's values this mean and standard deviation."""
    scaled, trained = new.of(values), np.array(summary.quantiles)
    quantiles = np.percentile(values, PERCENTILES)
    has_zeros = quantiles[0] == trained[0] == 0
    keeps_zero = is_amount(quantiles) and is_amount(trained) and (has_zeros or new == old)
    if not scaled.any():  # never detected, which says nothing of its scale
        return Move(new, old, 1.0, 0.0 if trained[0] == 0 else mean)
    if keeps_zero:  # by the root mean square, which the background near 0 hardly moves
        return Move(new, old, np.hypot(mean, deviation) / np.hypot(scaled.mean(), scaled.std()), 0)
    slope = deviation / scaled.std() if np.ptp(scaled) else 1.0
    offset = mean - slope * scaled.mean()
    return Move(new, old, slope, offset, None if has_zeros else float(new.back(scaled.mean())))
