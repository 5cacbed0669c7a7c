"""How a regression, or a survival model, does on rows whose outcome is known."""

from abc import abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.export.outcomes import GROUPS
from handful.formula.printing import number_text
from handful.measures.intervals import Design
from handful.measures.numbers import Regressed
from handful.measures.survival import Ranked, kaplan_meier
from handful.model.evaluation import check_groups, group_codes, measure_lines
from handful.model.layout import counted, table_lines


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


@dataclass(frozen=True, eq=False)
class RegressionEvaluation(OutcomeEvaluation):
    """What `Regression.evaluate` gives. Print it for a summary.

    Attributes
    ----------
    score : float
        R².
    measures : data frame
        R², the mean absolute error, how many rows the 90% interval held, and the rank
        correlation, each with its 95% interval.
    outcomes, predicted : array
        Each row's true value, and its prediction.
    bounds : array or None
        Each row's 90% interval.
    """

    bounds: NDArray[np.float64] | None = field(default=None, repr=False)

    def _measured(self, design: Design) -> Regressed:
        return Regressed(self.outcomes, self.predicted, design, self.bounds)


class SurvivalEvaluation(OutcomeEvaluation):
    """What `Survival.evaluate` gives. Print it for a summary.

    Attributes
    ----------
    score : float
        Harrell's C-index.
    measures : data frame
        The C-index, with its 95% interval.
    curves : dict of data frames
        The Kaplan-Meier curve of each risk group.
    risk_groups : data frame
        Each group's observed survival, beside what the model expected.
    outcomes, predicted : array
        Each row's event and time, and its risk.
    """

    @cached_property
    def curves(self) -> dict[str, pd.DataFrame]:
        """For each risk group that has rows: time, at_risk, survival, low and high."""
        return {name: kaplan_meier(self.outcomes[rows]) for name, rows in self._members.items()}

    @cached_property
    def risk_groups(self) -> pd.DataFrame:
        """By group and time: rows, events, and the observed and the expected survival."""
        found, times = [], self.model.times
        for name, rows in self._members.items():
            outcomes = self.outcomes[rows]
            hazards = self.model.baseline.cumulative_hazard(self.predicted[rows], times)
            for time, expected in zip(times, np.exp(-hazards).mean(axis=0), strict=True):
                counts = len(outcomes), int(outcomes["event"].sum())
                found.append((name, time, *counts, _observed(self.curves[name], time), expected))
        columns = ["group", "time", "rows", "events", "observed", "expected"]
        return pd.DataFrame(found, columns=columns).set_index(["group", "time"])

    @cached_property
    def _members(self) -> dict[str, NDArray[np.bool_]]:
        codes = self.model.group_codes(self.predicted)
        return {GROUPS[code]: codes == code for code in np.unique(codes)}

    def _measured(self, design: Design) -> Ranked:
        return Ranked(self.outcomes, self.predicted, design)

    def _tables(self) -> list[list[str]]:
        rows = []
        for name in self._members:
            group = list(self.risk_groups.loc[name].itertuples())
            cells = (f"{it.observed:.0%} ({it.expected:.0%})".replace("nan%", "?") for it in group)
            rows.append([name, f"{group[0].rows:,}", f"{group[0].events:,}", *cells])
        times = [f"survival at {number_text(it)}" for it in self.model.times]
        header = ["risk group", "rows", "events", *times]
        note = "Survival is as observed (Kaplan-Meier), with what the model expected in brackets."
        return [table_lines(header, rows, "<" + ">" * (len(header) - 1)), [note]]


def _observed(curve: pd.DataFrame, time: float) -> float:
    """Kaplan-Meier's estimate, or NaN if survivors were not followed for that long."""
    survival = float(curve["survival"][curve["time"] <= time].iloc[-1])
    return np.nan if survival and curve["time"].max() < time else survival
