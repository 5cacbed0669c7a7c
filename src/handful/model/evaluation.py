"""How a model does on rows whose outcome is known.

The measures are imported late, since they load pandas and predicting does not need it.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.wording import counted, table_lines

if TYPE_CHECKING:
    import pandas as pd

    from handful.measures.intervals import Design


@dataclass(frozen=True, eq=False)
class Evaluation(ABC):
    """What a model's `evaluate` gives. Print it for a summary."""

    model: Any
    outcomes: NDArray[Any] = field(repr=False)
    predicted: NDArray[Any] = field(repr=False)
    groups: Any = field(default=None, repr=False)

    def __post_init__(self) -> None:
        n_rows = len(self.predicted)
        if len(self.outcomes) != n_rows or not n_rows:
            raise HandfulError(
                f"There are {counted(n_rows, 'row')}, and "
                f"{counted(len(self.outcomes), 'outcome')}. Give some rows, and one for each."
            )
        if self.groups is not None and np.shape(self.groups) != (n_rows,):
            raise HandfulError(f"Give one group for each of the {counted(n_rows, 'row')}.")

    @property
    def score(self) -> float:
        """The measure that the model's `score_name` names. NaN if these rows cannot give it."""
        return float(self.measures["score"].iloc[0])

    @cached_property
    def measures(self) -> "pd.DataFrame":
        """By measure: its score, the low and high of its 95% interval, and its meaning."""
        return self._measured.measures()

    def with_model(self) -> str:
        """What `handful score` prints."""
        return f"{self.model}\n\n{self}"

    def __str__(self) -> str:
        head = f"On {counted(len(self.outcomes), 'row')}: {self._score_text()}."
        return "\n\n".join(map("\n".join, [[head], *self._tables()]))

    @abstractmethod
    def _measure(self, design: "Design") -> Any:
        """These rows as an object of `handful.measures`, which has `measures()`."""

    @cached_property
    def _measured(self) -> Any:
        import pandas as pd

        from handful.measures.intervals import Design

        codes = None if self.groups is None else pd.factorize(np.asarray(self.groups))[0]
        return self._measure(Design.of(self.outcomes, codes, in_folds=False))

    def _score_text(self) -> str:
        score = "cannot be measured" if np.isnan(self.score) else f"{self.score:z.3f}"
        return f"{self.model.score_name} {score}"

    def _tables(self) -> list[list[str]]:
        """The lines of each table that is printed under the score."""
        return [measure_lines(self.measures)] if len(self.measures.dropna()) else []


def measure_lines(measures: "pd.DataFrame") -> list[str]:
    """A table of those measures that could be had."""
    from handful.measures.intervals import Estimate, printed

    rows = []
    for measure in measures.dropna(subset="score").itertuples():
        score, low, high = printed(Estimate(measure.score, measure.low, measure.high))
        interval = "too few rows" if np.isnan(measure.low) else f"{low} to {high}"
        rows.append([measure.Index, score, interval, measure.meaning])
    return table_lines(["measure", "score", "95% interval", "meaning"], rows, "<>><")
