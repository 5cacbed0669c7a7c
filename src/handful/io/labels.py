"""Turning a column's text into classes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.formula.spellings import TRUTHS
from handful.io.raw import Texts
from handful.io.spelling import is_padded, number


def read_labels(
    cells: Texts, name: str, decimal: str | None, classes: NDArray[Any] | None
) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The labels, and the rows that have one. They take the type of a model's `classes`."""
    import pandas as pd  # slow to import, and predicting may not need it

    codes, distinct = pd.factorize(cells)  # a missing cell gets -1
    spelled = distinct.tolist()
    values: dict[Any, Any] = {it: it for it in spelled}
    kind = None if classes is None else classes.dtype.kind
    numbers = {it: number(it, decimal) for it in spelled}
    if kind == "b" and all(it.lower() in TRUTHS for it in spelled):
        values = {it: it.lower() == "true" for it in spelled}
    elif kind in (None, "i", "u", "f") and None not in numbers.values() and not is_padded(spelled):
        known = {it: value for it, value in numbers.items() if value is not None and value == value}
        if all(value.is_integer() and abs(value) < 2**53 for value in known.values()):
            values = {it: int(value) for it, value in known.items()}
        elif len(set(known.values())) == len(known):  # 1.1 and 1.10 may be different classes
            values = known
    is_label = np.array([*(it in values for it in spelled), False])
    rows = np.flatnonzero(is_label[codes])
    if not len(rows):
        raise HandfulError(f"No row has a label in {name!r}. Give --target the column to predict.")
    found = np.array([values[it] for it in spelled if it in values])
    return found[(np.cumsum(is_label) - 1)[codes[rows]]], rows
