"""Telling class labels from measurements or IDs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.io.limits import MAX_CLASSES

MANY = 20
_FEWEST_ROWS = 5  # of an average class: one for each fold


def check_classes(classes: NDArray[Any], n_rows: int, name: str) -> None:
    """Refuse what no search should be given. `classes` are the different labels, sorted."""
    if are_fractions(classes, n_rows):
        raise HandfulError(  # scikit-learn's estimator checks look for its first words
            f"Unknown label type: {name} looks continuous, with {len(classes):,} different numbers "
            f"from {classes[0]:g} to {classes[-1]:g}. To predict a number, use FormulaRegressor; "
            "or, if these are codes, write them as words such as c1."
        )
    if len(classes) > MAX_CLASSES:
        raise HandfulError(
            f"{name} has {len(classes):,} different labels, and the limit is {MAX_CLASSES} "
            "classes. Check that this is the label column, or merge some classes."
        )


def are_fractions(values: NDArray[Any], n_rows: int) -> bool:
    """Whether these are many numbers, not all whole. Doses such as 0.5 and 1.5 are classes."""
    has_fractions = values.dtype.kind == "f" and bool((values != values.round()).any())
    return has_fractions and len(values) > min(MANY, n_rows / 2)


def are_classes(values: NDArray[Any], counts: NDArray[Any]) -> bool:
    """Stricter, for a file: scikit-learn takes any words or integers for classes, so `fit` must."""
    n_rows = int(counts.sum())
    if are_fractions(values, n_rows) or len(values) > MAX_CLASSES:
        return False
    if len(values) <= MANY:
        return True
    if values.dtype.kind == "i":  # codes count up from about 0
        return bool(values[0] <= 1 and np.ptp(values) < 2 * len(values)) and _are_codes(counts)
    return len(values) <= n_rows / 2  # words, or numbers too large to have fractions


def _are_codes(counts: NDArray[Any]) -> bool:
    """Whether whole numbers with these many rows each look like names, and not like a quantity."""
    if counts.min() > 1 and np.all(np.diff(counts) <= 0):
        return True  # equal by design, or numbered by size as clusters are
    # A quantity is spread thin, or its histogram has a shape: neighbours are about as common.
    # Between codes, that correlation is 0, with a standard error of 1/sqrt(codes).
    deviations = np.sqrt(counts) - np.sqrt(counts).mean()
    has_shape = deviations[1:] @ deviations[:-1] > 3 * deviations @ deviations / len(counts) ** 0.5
    return bool(counts.mean() >= _FEWEST_ROWS and not has_shape)
