"""The frozen projection."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.formula.formula import Formula
from handful.formula.printing import to_lines
from handful.model.base import Model, counted
from handful.model.layout import table_lines

_FORMULA_WIDTH = 80


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Projection(Model):
    """Two or three formulas that place each row in a picture of the classes.

    Its `score` is its classifiability: the lowest, highest or mean of `judges`.
    """

    axes: tuple[Formula, ...]
    separation: float  # the index on the training rows; lower is better
    judges: Mapping[str, float]  # each classifier's cross-validated score on the training rows

    @property
    def formulas(self) -> list[Formula]:
        return list(self.axes)

    @property
    def axis_names(self) -> list[str]:
        return [f"axis{number + 1}" for number in range(len(self.axes))]

    def transform(self, X: Any) -> NDArray[np.float64]:
        """Where each row lies: shape (rows, axes)."""
        return np.ascontiguousarray(self._values(X).T)

    def save(self, path: str | PathLike[str]) -> None:
        if len(self.axes) < 2:
            raise HandfulError("A model file holds 2 or 3 axes. Fit with n_components=2 or 3.")
        super().save(path)

    def _merit(self) -> tuple[float, ...]:
        return self.score, -self.size, -self.separation

    def __str__(self) -> str:
        rows = [
            [name, "\n".join(to_lines(axis, _FORMULA_WIDTH))]
            for name, axis in zip(self.axis_names, self.axes, strict=True)
        ]
        title = f"A projection of {counted(len(self.columns), 'column')}, size {self.size}."
        table = table_lines(["axis", "formula"], rows, "<<")
        return "\n".join([title, "", *table, "", *self._notes()]).rstrip()
