"""A number as an outcome."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from handful.arrays import Floats, Ints
from handful.errors import HandfulError
from handful.targets.base import Strata, Target, check_length, require_y, told_apart

DATES_AS_TIMES = (
    "holds dates, but a time is how long a row was followed. Subtract the date on which "
    "follow-up began, and give that number of days."
)


class Numbers(Target):
    too_little = "only one value of the outcome"
    enough = "more {} with other values"

    def check(self, y: Any, n_rows: int) -> NDArray[Any]:
        numbers = numbers_of(y)
        check_length("y", numbers, n_rows)
        return numbers

    def stratify(self, y: NDArray[Any]) -> Strata:
        low, high = np.quantile(y, [1 / 3, 2 / 3])
        return Strata.of_bands(["low", "middle", "high"], np.select([y > high, y >= low], [2, 1]))

    def quantities(self, y: NDArray[Any]) -> dict[str, NDArray[Any]]:
        return {"outcome": y}

    def residuals(self, y: NDArray[Any]) -> Floats:
        return y[None]

    def derivatives(
        self, y: NDArray[Any], weights: Floats, scores: Floats, features: Floats, outputs: Ints
    ) -> tuple[Floats, Floats]:
        """Of least squares."""
        errors = y - scores[0]
        error = weights @ (errors**2 + np.square(1e-12 * y))  # an exact law leaves none
        weights = weights * (len(y) - len(features)) / error
        return features * errors * weights, features * weights @ features.T

    def describe(self, y: NDArray[Any], column: str | None) -> str:
        low, median, high = told_apart(*np.quantile(y, [0, 0.5, 1]))
        return (
            f"The outcome is a number: {column!r}, from {low} to {high}, with a median of {median}."
        )

    def in_brief(self, y: NDArray[Any]) -> str:
        low, median, high = np.quantile(y, [0, 0.5, 1])
        return f"outcome from {low:.4g} to {high:.4g}, median {median:.4g}"


NUMBERS = Numbers()


def numbers_of(y: Any, what: str = "outcome") -> NDArray[np.float64]:
    """One finite number for each row. scikit-learn's checks look for these errors' words."""
    import pandas as pd  # slow to import, and predicting may not need it

    values = np.asarray(require_y(y))
    if values.shape[1:] == (1,):
        values = values[:, 0]
    if values.dtype.names:
        raise HandfulError("y has events and times, not one number a row. Use FormulaSurvival.")
    if values.ndim != 1:
        raise HandfulError(
            f"y should be a 1d array, not {values.shape}. Give one {what} a row or, for events and "
            "their times, use FormulaSurvival."
        )
    inferred = pd.api.types.infer_dtype(values)
    if inferred == "complex":
        raise HandfulError(f"Complex data not supported: give a real number as each {what}.")
    if inferred.startswith("date"):
        raise HandfulError(f"The {what} {DATES_AS_TIMES}")
    if inferred.startswith("timedelta"):
        raise HandfulError(f"The {what} is a duration. Give it as a number, as with .dt.days.")
    try:
        numbers = np.where(pd.isna(values), np.nan, values) if values.dtype == object else values
        numbers = numbers.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise HandfulError(f"Unknown label type: each {what} must be a number ({error}).") from None
    if (unknown := np.flatnonzero(~np.isfinite(numbers))).size:
        raise HandfulError(f"Row {unknown[0] + 1} has no {what} (NaN or infinity). Drop such rows.")
    return numbers
