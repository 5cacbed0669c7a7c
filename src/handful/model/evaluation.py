"""How a model does on rows whose outcome is known."""

from abc import abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.measures.intervals import Design
from handful.measures.numbers import Regressed
from handful.measures.survival import Ranked
from handful.wording import counted, table_lines


def check_groups(groups: Any, n_rows: int) -> None:
    if groups is not None and np.shape(groups) != (n_rows,):
        raise HandfulError(f"Give one group for each of the {counted(n_rows, 'row')}.")


def group_codes(groups: Any) -> NDArray[np.intp] | None:
    import pandas as pd

    return None if groups is None else pd.factorize(np.asarray(groups))[0]


def measure_lines(measures: "pd.DataFrame") -> list[str]:
    """A table of those measures that could be had."""
    from handful.measures.intervals import Estimate, printed

    rows = []
    for it in measures.dropna(subset="score").itertuples():
        score, low, high = printed(Estimate(it.score, it.low, it.high))
        interval = "too few rows" if np.isnan(it.low) else f"{low} to {high}"
        rows.append([it.Index, score, interval, it.meaning])
    return table_lines(["measure", "score", "95% interval", "meaning"], rows, "<>><")


@dataclass(frozen=True, eq=False)
class OutcomeEvaluation:
    model: Any
    outcomes: NDArray[Any] = field(repr=False)
    predicted: NDArray[np.float64] = field(repr=False)
    groups: Any = field(repr=False)

    def __post_init__(self) -> None:
        if len(self.outcomes) != len(self.predicted) or not len(self.outcomes):
            raise HandfulError(
                f"There are {counted(len(self.predicted), 'row')}, and "
                f"{counted(len(self.outcomes), 'outcome')}. Give some rows, and one for each."
            )
        check_groups(self.groups, len(self.outcomes))

    @property
    def score(self) -> float:
        """R² for a number, or the C-index for survival. NaN if these rows cannot give it."""
        return float(self.measures["score"].iloc[0])

    @cached_property
    def measures(self) -> pd.DataFrame:
        """By measure: its score, the low and high of its 95% interval, and its meaning."""
        design = Design.of(self.outcomes, group_codes(self.groups), in_folds=False)
        return self._measured(design).measures()

    def with_model(self) -> str:
        """What `handful score` prints."""
        return f"{self.model}\n\n{self}"

    def __str__(self) -> str:
        score = "cannot be measured" if np.isnan(self.score) else f"{self.score:z.3f}"
        head = f"On {counted(len(self.outcomes), 'row')}: {self.model.score_name} {score}."
        parts = [[head], *[measure_lines(self.measures)] * bool(len(self.measures.dropna()))]
        return "\n\n".join(map("\n".join, [*parts, *self._tables()]))

    @abstractmethod
    def _measured(self, design: Design) -> Regressed | Ranked: ...

    def _tables(self) -> list[list[str]]:
        return []
