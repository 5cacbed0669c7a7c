"""Validating a survival model, and the Cox models that it is compared with."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from sklearn.base import clone

from handful.arrays import Floats, Ints
from handful.measures.forecasts import AtTime, Forecast, time_paragraphs
from handful.measures.intervals import Design
from handful.measures.scores import C_INDEX
from handful.measures.survival import Ranked, RiskGroups, group_listing, log_rank, p_text
from handful.study.baselines import (
    POOL,
    Dense,
    Entry,
    Matrices,
    first_penalty,
    lasso_path,
    linear_by_width,
    widths,
)
from handful.study.comparison import stacked
from handful.study.rows import Rows, Split
from handful.study.task import FoldResult, Prediction, TaskStudy
from handful.study.validation import Validation
from handful.tasks.survival.baseline_hazard import GROUPS, survival_chances, survival_column
from handful.wording import table_lines

_LOWEST = -200.0  # a score further below the highest counts as no lower, lest a sum reach 0

CEILING = "Ridge Cox"
_EXPLAINED = {
    "Lasso Cox": "A Cox model with an L1 penalty, which picks columns as it shrinks them.",
    "Ranked Cox": "A Cox model of the columns that are best one at a time.",
    CEILING: f"A Cox model that shrinks up to {POOL:,} columns and drops none. It is too long to "
    "read, so it takes no part in the verdict.",
}


class Cox:
    """Minus the log of the partial likelihood, as a function of each row's score."""

    def __init__(self, outcomes: NDArray[np.void]) -> None:
        self._events = outcomes["event"]
        self._places = np.unique(outcomes["time"], return_inverse=True)[1]
        self._n_events = np.bincount(self._places, self._events)

    def loss(self, scores: Floats) -> tuple[float, Floats]:
        """With the number of events that each row is then expected to have."""
        scores = (scores - scores.max()).clip(_LOWEST)
        rates = np.exp(scores)
        at_risk = np.bincount(self._places, rates)[::-1].cumsum()[::-1]
        expected = rates * np.cumsum(self._n_events / at_risk)[self._places]
        return float(self._n_events @ np.log(at_risk) - scores @ self._events), expected

    def derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        """The second is an upper bound, which keeps Newton's steps short."""
        expected = self.loss(scores)[1]
        return expected - self._events, expected


def ranked_cox(data: Matrices) -> Iterator[Entry]:
    data = data.logged()
    ranking = data.ranking_by(_residuals(data))
    for width in widths(data):
        part = data.standardised(data.best(ranking, width))
        yield Entry("Ranked Cox", width, data.count(part.columns), _ridge_risks(part))


def lasso_cox(data: Matrices) -> Iterator[Entry]:
    part = data.logged().pool(POOL, _residuals(data))
    cox = Cox(part.y).derivatives
    path = lasso_path(part.train, cox, first_penalty(part.train, cox))
    # The partial likelihood has no intercept.
    return linear_by_width("Lasso Cox", ((weights, 0.0) for weights, _ in path), part, data)


def ridge_cox(data: Matrices) -> Iterator[Entry]:
    part = data.logged().pool(POOL, _residuals(data))
    yield Entry(CEILING, POOL, data.count(part.columns), _ridge_risks(part))


def ridge_weights(cells: Floats, outcomes: NDArray[np.void], penalty: float) -> Floats:
    cox = Cox(outcomes)

    def cost(weights: Floats) -> tuple[float, Floats]:
        loss, expected = cox.loss(cells @ weights)
        gradient = (expected - outcomes["event"]) @ cells + penalty * weights
        return loss + penalty * float(weights @ weights) / 2, gradient

    return minimize(cost, np.zeros(cells.shape[1]), jac=True, method="L-BFGS-B").x


def _ridge_risks(part: Dense) -> Floats:
    """The penalty says that the log hazard ratio has a variance of about 1, in any width."""
    return part.held_out @ ridge_weights(part.train, part.y, penalty=len(part.columns))


def _residuals(data: Matrices) -> Floats:
    """Of the model with no columns. A column's correlation with them is near its score test."""
    return Cox(data.y).derivatives(np.zeros(len(data.y)))[0]


class SurvivalStudy(TaskStudy):
    score = C_INDEX
    baselines = ranked_cox, lasso_cox, ridge_cox
    explained = _EXPLAINED
    ceilings = (CEILING,)

    def for_folds(self, rows: Rows) -> Any:
        """A fold's follow-up may end before the times that were asked for."""
        return clone(self.estimator).set_params(times=None)

    def predict(self, model: Any, split: Split) -> Prediction:
        model = split.aligned(model)
        risks = model.predict(split.held_out.table, as_is=True)
        return Prediction(risks, model.group_codes(risks))

    def measured(self, y: Any, predicted: Floats, design: Design, folds: Ints) -> Ranked:
        return Ranked(y, predicted, design, folds)

    def tables(self, rows: Rows, results: dict[int, FoldResult], held_out: Any) -> dict[str, Any]:
        followed, codes = held_out.outcomes, rows.pooled(results, "details")
        groups = RiskGroups(followed, codes, GROUPS)
        times = self.estimator.model_.times
        hazards = {time: _hazards(rows, results, time) for time in times}
        forecast = Forecast(held_out, {time: -np.expm1(-hazards[time]) for time in times})
        return {
            "predictions": rows.by_row(
                time=followed["time"],
                event=followed["event"],
                risk=held_out.predicted,
                risk_group=np.array(GROUPS)[codes],
                **{survival_column(time): survival_chances(hazards[time]) for time in times},
            ),
            "kaplan_meier": stacked(groups.curves, "risk_group"),
            "risk_groups": groups.table,
            "log_rank_p": log_rank(followed, codes, held_out.inflation),
            "time_measures": forecast.table(AtTime.measures),
            "calibration": forecast.table(AtTime.calibration),
            "decision": forecast.table(AtTime.decision),
            "proportional_p": forecast.trend[0],
            "forecast": forecast,
        }

    def in_brief(self, validation: Validation) -> str:
        listing = group_listing(validation.risk_groups)
        found = ", ".join(f"{name} {median}" for name, *_, median in listing.rows)
        groups = f"Median time to the event by risk group: {found}{_log_rank(validation)}."
        return f"{groups}\n{validation.forecast.warning}".strip()

    def describe(self, validation: Validation) -> list[str]:
        table = table_lines(*group_listing(validation.risk_groups))
        lines = [*super().describe(validation), ""]
        lines += [f"Risk groups of the held-out rows{_log_rank(validation)}:", "", *table]
        for paragraph in time_paragraphs(validation.time_measures, validation.forecast.remarks):
            lines += ["", *paragraph]
        return lines

    def decisions(self) -> list[str]:
        return [
            "It is a proportional hazards model (Cox 1972), with Efron's treatment of ties.",
            "Any competing events were counted as censored.",
        ]

    def intervals(self, validation: Validation, allowing: str, in_folds: bool) -> list[str]:
        pairing = (
            ["In cross-validation, rows were compared only within a fold."] if in_folds else []
        )
        return [
            "The C-index was Harrell's (Harrell et al. 1982), and its variance came from the "
            f"infinitesimal jackknife{allowing}.",
            *pairing,
            "Held-out rows were put in risk groups by the thirds of the training rows' risks"
            f"{_log_rank(validation)}.",
            "Uno's C, and at each time the AUC, the Brier score and net benefit (Vickers and Elkin "
            "2006), were weighted by the inverse of Kaplan-Meier's chance of not being censored. "
            "The calibration slope was that of a Cox model of the risk, with follow-up cut there.",
            *_proportional(validation),
        ]


def _hazards(rows: Rows, results: dict[int, FoldResult], time: float) -> Floats:
    """Each row's, cumulative by then. It is NaN where its model's follow-up ended sooner."""
    hazards, folds = np.full(len(rows.scored.y), np.nan), rows.folds()
    for number, fold in results.items():
        if time <= (baseline := fold.model.baseline).times[-1]:
            hazards[folds == number] = baseline.cumulative_hazard(fold.predicted, time)[:, 0]
    return hazards


def _proportional(validation: Validation) -> list[str]:
    if np.isnan(p := validation.proportional_p):
        return []
    test = f"Schoenfeld residuals of the held-out risks tested proportional hazards ({p_text(p)})."
    return [f"{test} {validation.forecast.warning}".strip()]


def _log_rank(validation: Validation) -> str:
    return "" if np.isnan(p := validation.log_rank_p) else f" (log-rank {p_text(p)})"
