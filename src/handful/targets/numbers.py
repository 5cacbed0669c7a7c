"""A number as an outcome."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from handful.arrays import Ints
from handful.errors import HandfulError
from handful.sampling import sample_rows
from handful.targets.base import Coded, Strata, Target, check_length, require_y, strata_of

DATES_AS_TIMES = (
    "holds dates, but a time is how long a row was followed. Subtract the date on which "
    "follow-up began, and give that number of days."
)


class Numbers(Target):
    stratum = "outcome"
    too_little = "only one value of the outcome"
    enough = "more {} with other values"

    def check(self, y: Any, n_rows: int) -> NDArray[Any]:
        numbers = numbers_of(y)
        check_length("y", numbers, n_rows)
        return numbers

    def stratify(self, y: NDArray[Any]) -> Strata:
        low, high = np.quantile(y, [1 / 3, 2 / 3])
        return Strata.of_bands(["low", "middle", "high"], np.select([y > high, y >= low], [2, 1]))

    def encode(self, y: Any, n_rows: int, known: NDArray[Any] | None = None) -> Coded:
        import pandas as pd  # slow to import, and predicting does not need it

        outcomes = self._read(y)
        if len(outcomes) != n_rows:
            raise HandfulError(
                f"y has {len(outcomes):,} outcomes, but X has {n_rows:,} rows. Give one a row."
            )
        every = outcomes if known is None else np.concatenate([known, outcomes])
        codes = pd.factorize(self._keys(every))[0].astype(np.int32)
        return every[np.unique(codes, return_index=True)[1]], codes[len(every) - n_rows :]

    def strata(self, distinct: NDArray[Any], labels: Ints) -> Coded:
        return strata_of(distinct[labels])

    def sample(self, labels: Ints, size: int) -> Ints:
        return sample_rows(np.zeros(len(labels), np.int64), size)

    def quantities(self, outcomes: NDArray[Any]) -> dict[str, NDArray[Any]]:
        return {"outcome": outcomes}

    def _read(self, y: Any) -> NDArray[Any]:
        return numbers_of(y)

    def _keys(self, outcomes: NDArray[Any]) -> NDArray[Any]:
        return outcomes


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
    kind = pd.api.types.infer_dtype(values)
    if kind == "complex":
        raise HandfulError(f"Complex data not supported: give a real number as each {what}.")
    if kind.startswith("date"):
        raise HandfulError(f"The {what} {DATES_AS_TIMES}")
    if kind.startswith("timedelta"):
        raise HandfulError(f"The {what} is a duration. Give it as a number, as with .dt.days.")
    try:
        numbers = np.where(pd.isna(values), np.nan, values) if values.dtype == object else values
        numbers = numbers.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise HandfulError(f"Unknown label type: each {what} must be a number ({error}).") from None
    if (unknown := np.flatnonzero(~np.isfinite(numbers))).size:
        raise HandfulError(f"Row {unknown[0] + 1} has no {what} (NaN or infinity). Drop such rows.")
    return numbers
