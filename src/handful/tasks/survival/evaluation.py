"""How a survival model does on rows whose outcome is known."""

from functools import cached_property

import numpy as np
import pandas as pd

from handful.formula.printing import number_text
from handful.measures.forecasts import AtTime, Forecast, time_paragraphs
from handful.measures.intervals import Design
from handful.measures.survival import Ranked, RiskGroups
from handful.model.evaluation import Evaluation
from handful.tasks.survival.baseline_hazard import GROUPS, survival_chances
from handful.wording import table_lines


class SurvivalEvaluation(Evaluation):
    """What `Survival.evaluate` gives. Print it for a summary.

    Attributes
    ----------
    score : float
        Harrell's C-index.
    measures : data frame
        Harrell's and Uno's C, with 95% intervals.
    time_measures, calibration, decision : data frame, or None
        As in a `Validation`, at each of the model's `times` that these rows can judge.
    proportional_p : float
        The p of the test that hazards are proportional.
    curves : dict of data frames
        The Kaplan-Meier curve of each risk group.
    risk_groups : data frame
        Each group's observed survival, beside what the model expected.
    outcomes, predicted : array
        Each row's event and time, and its risk.
    """

    @property
    def curves(self) -> dict[str, pd.DataFrame]:
        """For each risk group that has rows: time, at_risk, survival, low and high."""
        return self._by_risk.curves

    @cached_property
    def risk_groups(self) -> pd.DataFrame:
        """By group and time: rows, events, and the observed and the expected survival."""
        found, times = [], self.model.times
        for name, rows in self._by_risk.members.items():
            outcomes = self.outcomes[rows]
            hazards = self.model.baseline.cumulative_hazard(self.predicted[rows], times)
            for time, expected in zip(times, survival_chances(hazards).mean(axis=0), strict=True):
                counts = len(outcomes), int(outcomes["event"].sum())
                found.append((name, time, *counts, _observed(self.curves[name], time), expected))
        columns = ["group", "time", "rows", "events", "observed", "expected"]
        return pd.DataFrame(found, columns=columns).set_index(["group", "time"])

    @cached_property
    def time_measures(self) -> pd.DataFrame | None:
        return self._forecast.table(AtTime.measures)

    @cached_property
    def calibration(self) -> pd.DataFrame | None:
        return self._forecast.table(AtTime.calibration)

    @cached_property
    def decision(self) -> pd.DataFrame | None:
        return self._forecast.table(AtTime.decision)

    @property
    def proportional_p(self) -> float:
        return self._forecast.trend[0]

    @cached_property
    def _forecast(self) -> Forecast:
        times = self.model.times
        chances = -np.expm1(-self.model.baseline.cumulative_hazard(self.predicted, times))
        return Forecast(self._measured, dict(zip(times, chances.T, strict=True)))

    @cached_property
    def _by_risk(self) -> RiskGroups:
        return RiskGroups(self.outcomes, self.model.group_codes(self.predicted), GROUPS)

    def _measure(self, design: Design) -> Ranked:
        return Ranked(self.outcomes, self.predicted, design)

    def _tables(self) -> list[list[str]]:
        rows = []
        for name in self._by_risk.members:
            group = list(self.risk_groups.loc[name].itertuples())
            cells = (
                f"{row.observed:.0%} ({row.expected:.0%})".replace("nan%", "?") for row in group
            )
            rows.append([name, f"{group[0].rows:,}", f"{group[0].events:,}", *cells])
        times = [f"survival at {number_text(time)}" for time in self.model.times]
        header = ["risk group", "rows", "events", *times]
        note = "Survival is as observed (Kaplan-Meier), with what the model expected in brackets."
        return [
            *super()._tables(),
            table_lines(header, rows, "<" + ">" * (len(header) - 1)),
            [note],
            *time_paragraphs(self.time_measures, self._forecast.remarks),
        ]


def _observed(curve: pd.DataFrame, time: float) -> float:
    """Kaplan-Meier's estimate, or NaN if survivors were not followed for that long."""
    survival = float(curve["survival"][curve["time"] <= time].iloc[-1])
    return np.nan if survival and curve["time"].max() < time else survival
