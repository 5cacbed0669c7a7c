"""What every sort of outcome offers, and the weights and groups that go with `y`."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from handful.arrays import Floats, Ints
from handful.errors import HandfulError
from handful.sampling import sample_rows


class Strata(NamedTuple):
    """A few sets of rows with like outcomes, which folds and samples keep in proportion."""

    names: NDArray[Any]
    codes: Ints  # each row's place among the names

    @classmethod
    def of_bands(cls, names: list[str], bands: NDArray[Any]) -> "Strata":
        """Only the bands that have rows."""
        present, codes = np.unique(bands, return_inverse=True)
        return cls(np.array(names)[present], codes.astype(np.int32))


class Target(ABC):
    """A sort of outcome. Every method but `check` takes outcomes that `check` returned."""

    stratum: ClassVar[str] = "outcome"  # what one of its strata is called
    too_little: ClassVar[str]  # what rows have when they do not `vary`
    enough: ClassVar[str]  # what folds need, in rows or groups

    @abstractmethod
    def check(self, y: Any, n_rows: int) -> NDArray[Any]:
        """Each row's outcome, from `y` as the user gave it."""

    def check_enough(self, y: NDArray[Any]) -> None:
        """Refuse outcomes that no model can be fitted to, once rows of no weight are left out."""
        if len(y) < 2:
            raise HandfulError("A formula cannot be fitted to 1 sample. Give more rows.")

    def like_training(self, y: NDArray[Any], training: NDArray[Any]) -> NDArray[Any]:
        """A test set's outcomes, held as those of the training rows are."""
        return y

    @abstractmethod
    def stratify(self, y: NDArray[Any]) -> Strata: ...

    def sample(self, y: NDArray[Any], size: int) -> Ints:
        """Some of the rows, on which a model scores as it would on all."""
        return sample_rows(np.zeros(len(y), np.int64), size)

    def vary(self, y: NDArray[Any]) -> bool:
        """Whether a model could learn from these rows, or be scored on them."""
        return bool((y != y[:1]).any())

    def can_learn(self, trainings: list[NDArray[Any]], is_grouped: bool) -> bool:
        """Whether folds with these training outcomes make a fair test."""
        return all(map(self.vary, trainings))

    def quantities(self, y: NDArray[Any]) -> dict[str, NDArray[Any]]:
        """By name, the parts of the outcome that a column might repeat in other units."""
        return {}

    def residuals(self, y: NDArray[Any]) -> Floats:
        """What a column is correlated with, to test it: shape (parts, rows)."""
        names, codes = self.stratify(y)
        return 1.0 * (codes == np.arange(1 if len(names) == 2 else len(names))[:, None])

    def derivatives(
        self, y: NDArray[Any], weights: Floats, scores: Floats, features: Floats, outputs: Ints
    ) -> tuple[Floats, Floats] | None:
        """Each row's part in the slope of the log-likelihood, and the information matrix.

        They are by the weights of `features` (features, rows), each of which adds to one of the
        `scores` (outputs, rows). Without them, effects have no intervals.
        """
        return None

    @abstractmethod
    def describe(self, y: NDArray[Any], column: str | None) -> str:
        """A sentence on the outcomes that were read from this column: for survival, of times."""

    @abstractmethod
    def in_brief(self, y: NDArray[Any]) -> str:
        """A few words on them, to follow the number of rows in a methods paragraph."""


def told_apart(*values: float) -> list[str]:
    """To six digits, or to as many as it takes to tell them apart."""
    spellings = ([f"{value:.{digits}g}" for value in values] for digits in (6, 12, 17))
    return next(texts for texts in spellings if len(set(texts)) == len(set(values)))


def as_given(values: Any) -> NDArray[Any]:
    """NumPy alone would turn a NaN or a number in a list of words into a word."""
    array = np.asarray(values)
    if array.dtype.kind != "U" or isinstance(values, np.ndarray):
        return array
    objects = np.asarray(values, dtype=object)
    return array if is_all_text(objects.ravel()) else objects


def is_all_text(labels: NDArray[Any]) -> bool:
    import pandas as pd  # slow to import, and predicting does not need it

    return pd.api.types.infer_dtype(labels, skipna=False) in ("string", "empty")


def check_sample_weights(sample_weight: Any, n_rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = as_floats("sample_weight", sample_weight)
    check_length("sample_weight", weights, n_rows)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise HandfulError("sample_weight has a negative or missing value. Give 0 or more.")
    if not weights.any():
        raise HandfulError("Every sample weight is zero. Give some rows a weight above zero.")
    return weights / weights.max()


def encode_groups(groups: Any, n_rows: int) -> Ints | None:
    import pandas as pd  # slow to import, and predicting does not need it

    if groups is None:
        return None
    values = as_given(groups)
    check_length("groups", values, n_rows)
    codes = pd.factorize(values)[0]
    if (missing := np.flatnonzero(codes < 0)).size:
        raise HandfulError(f"Row {missing[0] + 1} has no group. Give every row one.")
    return codes


def as_floats(name: str, values: Any) -> Floats:
    try:
        return np.asarray(values).astype(np.float64)
    except (TypeError, ValueError):
        raise HandfulError(f"{name} has something other than numbers. Give only those.") from None


def check_length(name: str, values: NDArray[Any], n_rows: int) -> None:
    if values.shape != (n_rows,):
        raise HandfulError(
            f"{name} has shape {values.shape}, but X has {n_rows:,} rows. Give one value a row."
        )


def require_y(y: Any) -> Any:
    if y is None:
        raise HandfulError("Fitting requires y to be passed, but the target y is None.")
    return y
