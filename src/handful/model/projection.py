"""The frozen projection."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handful.formula.formula import Formula
from handful.formula.printing import to_lines
from handful.model.base import Model, counted
from handful.model.layout import Listing

_FORMULA_WIDTH = 80


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Projection(Model):
    """Up to three formulas that place each row in a picture of the classes.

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
        return self.subject.outputs

    def transform(self, X: Any) -> NDArray[np.float64]:
        """Where each row lies: shape (rows, axes)."""
        return np.ascontiguousarray(self._values(X).T)

    @property
    def merit(self) -> tuple[float, ...]:
        return self.score, -self.size, -self.separation

    def _title(self) -> str:
        return f"A projection of {counted(len(self.columns), 'column')}, size {self.size}."

    def _listing(self) -> Listing:
        rows = [
            [name, "\n".join(to_lines(axis, _FORMULA_WIDTH))]
            for name, axis in zip(self.axis_names, self.axes, strict=True)
        ]
        return Listing(["axis", "formula"], rows, "<<")
