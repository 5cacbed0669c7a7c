"""`handful.validate` and `handful.compare`, and what they return."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier

from handful.errors import HandfulError, check_options
from handful.estimators.base import FormulaEstimator
from handful.model.auction import detection
from handful.study.comparison import (
    ProjectionComparison,
    TeamComparison,
    compare_projections,
    compare_teams,
)
from handful.study.conduct import Results, conduct
from handful.study.plan import Plan
from handful.study.rows import TEST, Rows
from handful.study.runs import judges_of, outcome, shuffled_score
from handful.study.stability import Stability, stability
from handful.study.validation import Validation, summarise

_KEYWORDS = ("groups", "test", "on_model", *Plan.__annotations__)


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """A model of all the rows, and the evidence on it. What did not run, or finish, is None."""

    estimator: Any  # fitted on all the rows
    rows: Rows  # the caller's data, not a copy, and its splits
    plan: Plan
    validation: Validation | None = None
    stability: Stability | None = None
    comparison: TeamComparison | ProjectionComparison | None = None
    interrupted: bool = False

    @property
    def model(self) -> Any:
        return self.estimator.model_

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every data frame, by names such as "validation.recall"."""
        return {
            f"{part}.{name}": it
            for part in ("validation", "stability", "comparison")
            for name, it in getattr(getattr(self, part), "__dict__", {}).items()
            if isinstance(it, pd.DataFrame)
        }

    def __str__(self) -> str:
        return "\n\n".join(
            str(it) for it in (self.validation, self.stability, self.comparison) if it
        )

    def __repr__(self) -> str:
        return f"<Study of {self.model!r}: {self.validation!r}>"


def validate(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    test: Any = None,
    on_model: Callable[[Any], None] | None = None,
    **options: Any,
) -> Study:
    """Fit a copy of a TeamClassifier or FormulaProjector, and repeat its search inside folds.

    Rows that share a value of `groups` are never parted. `test` is (X, y) or (X, y, groups), and
    takes the place of the folds. `on_model` is given the model of all the rows as soon as there
    is one. `options` are `cv`, `permutations`, `restarts`, `max_time`, `scheduler`, `folder` and
    `resume`. The estimator's `random_state` fixes every run, and its `n_jobs` spreads them.
    """
    check_options("validate", options, _KEYWORDS)
    return _study(estimator, (X, y, groups, test), Plan(**options), on_model, with_rivals=False)


def compare(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    test: Any = None,
    on_model: Callable[[Any], None] | None = None,
    **options: Any,
) -> Study:
    """`validate`, with the papers' comparators and today's on the same splits."""
    check_options("compare", options, _KEYWORDS)
    return _study(estimator, (X, y, groups, test), Plan(**options), on_model, with_rivals=True)


def _study(estimator: Any, data: Any, plan: Plan, on_model: Any, with_rivals: bool) -> Study:
    if not isinstance(estimator, FormulaEstimator):
        raise HandfulError(
            f"Cannot study {estimator!r}. Give a TeamClassifier or FormulaProjector."
        )
    estimator, (X, y, groups, test) = _seeded(estimator, plan), data
    rows = Rows.of(X, y, groups, test, plan.folds(test is not None), estimator.random_state)
    if with_rivals and not rows.splits:
        raise HandfulError("A comparison needs held-out rows. Give --cv 2 or more, or --test.")
    with conduct(estimator, rows, plan, on_model, with_rivals) as results:
        return _gathered(results, rows, plan, with_rivals)
    # Ctrl-C came while it was gathered.
    return Study(results.estimator, rows, plan, interrupted=True)


def _seeded(estimator: Any, plan: Plan) -> Any:
    if isinstance(estimator.random_state, Integral):
        seed = int(estimator.random_state)
    elif plan.folder is not None:
        raise HandfulError("A study can be resumed only if seeded. Give an integer random_state.")
    else:
        seed = estimator._seed()
    return clone(estimator).set_params(random_state=seed, warm_start=False)


def _gathered(results: Results, rows: Rows, plan: Plan, with_rivals: bool) -> Study:
    estimator, model = results.estimator, results.estimator.model_
    outcomes = results.of("fold", rows.splits)
    if rows.test and not results.interrupted:
        outcomes = {TEST: outcome(model, rows.split(TEST), rows.classes, judges_of(estimator))}
    if results.interrupted and not outcomes:
        return Study(estimator, rows, plan, interrupted=True)
    validation = comparison = found = None
    if outcomes:
        validation = summarise(rows, outcomes, _shuffled_scores(results, rows, plan, outcomes))
    if outcomes or plan.restarts:
        folds = [it.model for number, it in outcomes.items() if number != TEST]
        restarts = list(results.of("restart", range(1, plan.restarts + 1)).values())
        found = stability(model, rows.data.table, folds, restarts)
    if validation and with_rivals and (rivals := results.of("rivals", rows.splits)):
        compared: Any = compare_teams if is_classifier(estimator) else compare_projections
        comparison = compared(rows, validation, rivals)
    return Study(estimator, rows, plan, validation, found, comparison, results.interrupted)


def _shuffled_scores(results: Results, rows: Rows, plan: Plan, outcomes: Any) -> Any:
    shuffles = range(1, plan.permutations + 1)
    if rows.test:  # the model never saw these labels, so shuffling them needs no new search
        return np.array([detection(rows.labels(it), outcomes[TEST].predicted) for it in shuffles])
    found = {it: results.of(f"shuffle-{it}", rows.splits) for it in shuffles}
    return np.array([shuffled_score(rows, *it) for it in found.items() if it[1]])
