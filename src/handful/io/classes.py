"""Telling class labels from measurements or IDs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.io.limits import MAX_CLASSES

_MANY = 20


def check_classes(classes: NDArray[Any], n_rows: int, name: str) -> None:
    """Refuse what no search should be given. `classes` are the different labels, sorted."""
    fractions = classes.dtype.kind == "f" and (classes != classes.round()).any()
    if fractions and len(classes) > min(_MANY, n_rows / 2):
        raise _continuous(classes, name)
    if len(classes) > MAX_CLASSES:
        raise HandfulError(
            f"{name} has {len(classes):,} different labels, and the limit is {MAX_CLASSES} "
            "classes. Check that this is the label column, or merge some classes."
        )


def check_column(classes: NDArray[Any], n_rows: int, name: str) -> None:
    """Stricter, for a file: scikit-learn takes any words or integers for classes, so `fit` must."""
    if len(classes) > _MANY:
        if classes.dtype.kind == "U" and len(classes) > n_rows / 2:
            raise HandfulError(
                f"{name} has {len(classes):,} different values in {n_rows:,} rows, so it "
                "does not name classes. Give --target the column that does."
            )
        if classes.dtype.kind == "i" and (classes[0] > 1 or np.ptp(classes) >= 2 * len(classes)):
            raise _continuous(classes, name)
    check_classes(classes, n_rows, name)


def _continuous(classes: NDArray[Any], name: str) -> HandfulError:
    return HandfulError(  # scikit-learn's estimator checks look for its first words
        f"Unknown label type: {name} looks continuous, with {len(classes):,} different numbers "
        f"from {classes[0]:g} to {classes[-1]:g}. Handful predicts classes, so group the values "
        "into a few; or, if they are codes, write them as words such as c1."
    )
