"""Finding, without labels, how each column of a new cohort maps to the training scale."""

from collections.abc import Container, Mapping

import numpy as np

from handful.errors import HandfulError
from handful.formula.mixture import Classes, class_labels
from handful.formula.scales import Move, Scale, choose_scales, is_amount
from handful.formula.summary import FEWEST_ROWS, MOST_ROWS, PERCENTILES, Floats, Summary

FEWEST_COHORT_ROWS = 8  # the mean of fewer is off by over a third of a standard deviation
_MOST_CELLS = 2_000_000  # rows x columns x classes, in a step of fitting the mix
_NOISE = 0.1  # of a column's variance: no other lab shows the classes as sharply as training
_CHANCE = 3.0  # standard errors
_WILD = 9  # the kurtosis of an exponential column
_FAIRLY_EVEN = 2 / 3  # the largest class's share
_FAINT = 1 / 3  # of the contrast between classes that training showed

_REMEDY = "Align to a larger cohort with every class in it, or fit with --terms pairs"


def find_moves(
    cohort: Mapping[str, Floats], summaries: Mapping[str, Summary], refused: Container[str]
) -> dict[str, Move]:
    """For the columns that the check `refused`, and any others that are off the training scale."""
    names, olds = list(cohort), [summaries[name] for name in cohort]
    columns = [_clipped(name, cohort[name], summaries[name]) for name in names]
    known = [it[~np.isnan(it)] for it in columns]
    labels = class_labels(olds)
    classes = Classes.of(olds, labels)
    scales = choose_scales(known, olds)
    values = np.transpose([new.of(it) for (new, _), it in zip(scales, columns, strict=True)])
    moments = [
        old.moments(classes.centres[:, at], classes.spreads[:, at])
        for at, (_, old) in enumerate(scales)
    ]
    classes = Classes(*np.transpose(moments, (1, 2, 0)))
    means, deviations = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
    mix = _mix(
        _sample((values - means) / np.where(deviations > 0, deviations, 1), classes), classes
    )
    targets = zip(classes.mean(mix), classes.deviation(mix), strict=True)
    return {
        name: _move(known[at], olds[at], *scales[at], *target)
        for at, (name, target) in enumerate(zip(names, targets, strict=True))
        if name in refused or _has_shifted(known[at], olds[at], labels, mix)
    }


def _has_shifted(values: Floats, summary: Summary, labels: list[str], mix: Floats) -> bool:
    """Whether a mean and a spread of its own fit a column better than training's, by the BIC."""
    trained = np.array([max(summary.rows, 2 * FEWEST_ROWS)])
    misses = _misses(Classes.of([summary], labels), mix, values[:, None], trained)
    return bool(np.sum(misses**2) > 2 * np.log(len(values)))


def _clipped(name: str, values: Floats, summary: Summary) -> Floats:
    """With as large a share of its ends held in as the summary had."""
    if (count := np.count_nonzero(~np.isnan(values))) < FEWEST_COHORT_ROWS:
        raise HandfulError(
            f"Too few rows to align: {name!r} has a value in {count}, and needs "
            f"{FEWEST_COHORT_ROWS} or more. {_REMEDY}."
        )
    share = (FEWEST_ROWS - 1) / max(summary.rows, 2 * FEWEST_ROWS)
    return values.clip(*np.nanquantile(values, [share, 1 - share]))


def _sample(rows: Floats, classes: Classes) -> Floats:
    most = min(max(_MOST_CELLS // classes.centres.size, 1000), MOST_ROWS)
    return rows if len(rows) <= most else np.random.default_rng(0).choice(rows, most, replace=False)


def is_as_in_training(cohort: Mapping[str, Floats], summaries: Mapping[str, Summary]) -> bool:
    """Whether some mix of the classes explains each column's mean and spread, but for chance."""
    classes = Classes.of([summaries[name] for name in cohort])
    columns = [_clipped(name, cohort[name], summaries[name]) for name in cohort]
    values = _sample(np.transpose(columns), classes)
    trained = np.array([max(summaries[name].rows, 2 * FEWEST_ROWS) for name in cohort])
    # Long tails lead the likeliest mix astray, so an even one is tried too.
    mixes = classes.mix_as_measured(values), classes.even
    return any(_explains(classes, mix, values, trained) for mix in mixes)


def _explains(classes: Classes, mix: Floats, values: Floats, trained: Floats) -> bool:
    misses = _misses(classes, mix, values, trained).max(axis=0)
    return bool(np.mean(misses**2) < _CHANCE + 4 / len(misses) and misses.max() < 2 * _CHANCE)


def _misses(classes: Classes, mix: Floats, values: Floats, trained: Floats) -> Floats:
    """How many standard errors each column's mean and spread lie from the mix's: (2, columns).

    `trained` has the number of training rows behind each column.
    """
    deviations = np.maximum(classes.deviation(mix), classes.deviation(classes.even) / 4)
    scores = (values - classes.mean(mix)) / deviations
    means, spreads = np.nanmean(scores, axis=0), np.nanstd(scores, axis=0)
    error = np.sqrt(1 / len(values) + np.sum(mix**2) * len(mix) / trained)
    shifts = means / np.maximum(spreads, 1)
    # A spread is less sure than a mean, and the more so the longer the column's tail.
    kurtosis = np.nanmean(((scores - means) / (spreads + 1e-9)) ** 4, axis=0)
    stretches = np.log((spreads + 0.25) / 1.25) / np.maximum(np.sqrt(kurtosis) / 2, 1.5)
    if (is_wild := kurtosis > _WILD).any():  # a few rows decide each, so they count only together
        shifts[is_wild], stretches[is_wild] = (np.median(it[is_wild]) for it in (shifts, stretches))
    return np.abs([shifts, stretches]) / error


def _mix(scores: Floats, classes: Classes) -> Floats:
    classes = classes.blurred(_NOISE)
    mix = classes.mix_on_any_scale(scores)
    contrast, error = classes.contrast(scores)
    evidence = classes.evidence(scores, mix)
    if _CHANCE * error < 1:
        # A long tail looks like a rare class, so only a fairly even mix can vouch for itself.
        is_vouched = evidence > _CHANCE and mix.max() < _FAIRLY_EVEN
        is_one_sided = contrast < min(_FAINT, 1 - _CHANCE * error) and not is_vouched
    else:  # too few columns mark the same classes, so only their shapes can tell
        is_one_sided = contrast < _FAINT and evidence < -_CHANCE
    if is_one_sided:
        raise HandfulError(
            "Cannot align: the cohort looks like one class alone, or the model's columns do not "
            f"tell its classes apart, so a shift cannot be told from a class. {_REMEDY}."
        )
    return mix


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
