"""`handful.validate` and `handful.compare`, and what they return."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from handful.engine.arrays import Floats
from handful.errors import HandfulError, check_options
from handful.estimators.annotated import training_table
from handful.estimators.choice import Choice
from handful.formula.checking import AS_IS
from handful.model.annotated import by_row
from handful.study.checks import Checks, check_model, check_rows
from handful.study.execution import Results, execute
from handful.study.kinds.base import Kind
from handful.study.kinds.registry import kind_of
from handful.study.methods import methods
from handful.study.outcomes import pooled
from handful.study.plan import Plan
from handful.study.rows import TEST, Rows
from handful.study.runs import outcome
from handful.study.stability import Stability, stability
from handful.study.summary import summarise
from handful.study.validation import Validation

PARTS = ("validation", "cross_validation", "stability", "checks", "comparison")
_KEYWORDS = ("groups", "test", "on_model", *Plan.__annotations__)


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """A model of all the rows, and the evidence on it. What did not run, or finish, is None."""

    estimator: Any  # fitted on all the rows
    rows: Rows  # the caller's data, not a copy, and its splits
    plan: Plan
    checks: Checks
    validation: Validation | None = None  # on the test set, or else in folds
    cross_validation: Validation | None = None  # in folds, beside a test set
    stability: Stability | None = None
    comparison: Any = None  # of the kind's own class, such as TeamComparison
    interrupted: bool = False

    @property
    def model(self) -> Any:
        return self.estimator.model_

    @property
    def methods(self) -> str:
        """A paragraph on this study, and its references, to adapt for a paper."""
        return methods(self)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every data frame, by names such as "validation.recall"."""
        return {
            f"{part}.{name}": it
            for part in PARTS
            for name, it in getattr(getattr(self, part), "__dict__", {}).items()
            if isinstance(it, pd.DataFrame) and (part != "checks" or len(it))
        }

    def __str__(self) -> str:
        folds = self.cross_validation and self.cross_validation.summary
        recurrence = self.stability and self.stability.summary
        parts = self.validation, folds, recurrence, self.checks, self.comparison
        return "\n\n".join(filter(None, (str(it) for it in parts if it)))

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

    Rows that share a value of `groups` are never parted, nor are copies and near copies. `test`
    is (X, y) or (X, y, groups), must be new rows, and takes the place of the folds unless `cv` is
    given too. `on_model` is given the model of all the rows as soon as there is one. `options` are
    `cv`, `permutations`, `restarts`, `as_is`, `align`, `prevalence`, `max_time`, `scheduler`,
    `folder` and `resume`. The estimator's `random_state` fixes every run, and its `n_jobs`
    spreads them.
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
    kind, require = kind_of(estimator), getattr(estimator, "require", None)
    (X, y, groups), test = _by_row(require, *data[:3]), data[3]
    if test is not None:
        if not isinstance(test, tuple | list) or len(test) not in (2, 3):
            raise HandfulError("Give test as (X, y), or as (X, y, groups).")
        test = _by_row(require, *test)
    estimator, n_folds = _seeded(estimator, plan), plan.folds(test is not None)
    rows = Rows.of(X, y, groups, test, n_folds, estimator.random_state, kind.encode)
    choice = Choice.of(rows.data.table, estimator.only, require)
    rows = replace(rows, choice=choice, align=plan.align)
    if with_rivals and not rows.splits:
        raise HandfulError("A comparison needs held-out rows. Give --cv 2 or more, or --test.")
    if plan.prevalence is not None:
        kind.check_prevalence(plan.prevalence, rows)
    any_scale = plan.align or getattr(estimator, "terms", None) == "pairs"
    rows, checks = check_rows(rows, plan.as_is, plan.max_time or estimator.max_time, any_scale)
    rows.folded.check_folds()
    with execute(estimator, rows, plan, on_model, with_rivals) as results:
        checks = check_model(checks, results.estimator.model_, rows, groups, plan.as_is)
        study = Study(results.estimator, rows, plan, checks, interrupted=results.interrupted)
        if checks.problem:
            results.refused = True
            remedy = checks.problem if plan.align else AS_IS
            warnings.warn(
                f"The model refused the test set, so has no score. {remedy}", stacklevel=3
            )
            return study
        return _gathered(study, results, groups, test and test[2])
    # Ctrl-C came while it was gathered.
    return Study(results.estimator, rows, plan, checks, interrupted=True)


def _by_row(require: Any, X: Any, y: Any, groups: Any = None) -> tuple[Any, Any, Any]:
    """Of an AnnData, `y`, `groups` and the required columns may be names in its `obs`."""
    return training_table(X, require), by_row(X, y), by_row(X, groups)


def _seeded(estimator: Any, plan: Plan) -> Any:
    if isinstance(estimator.random_state, Integral):
        seed = int(estimator.random_state)
    elif plan.folder is not None:
        raise HandfulError("A study can be resumed only if seeded. Give an integer random_state.")
    else:
        seed = estimator._seed()
    return clone(estimator).set_params(random_state=seed, warm_start=False)


def _gathered(study: Study, results: Results, groups: Any, test_groups: Any) -> Study:
    """With whatever evidence the finished runs give."""
    model, rows, plan = study.model, study.rows, study.plan
    kind = kind_of(study.estimator, plan.prevalence is not None)
    in_folds = tested = comparison = found = None
    if folds := results.of("fold", rows.folded.splits):
        shuffled = _shuffled_folds(kind, rows.folded, results, plan.permutations)
        in_folds = summarise(kind, rows.folded, folds, shuffled, groups)
    if rows.test and not study.interrupted:
        said = outcome(kind, model, rows.split(TEST), rows.classes)
        # The model never saw these labels, so shuffling them needs no new search.
        shuffles = (rows.labels(it + 1) for it in range(plan.permutations))
        shuffled = np.array([kind.score(it, said.predicted) for it in shuffles])
        tested = summarise(kind, rows, {TEST: said}, shuffled, test_groups)
    validation, beside = (tested, in_folds) if rows.test else (in_folds, None)
    if validation or (plan.restarts and not study.interrupted):
        restarts = list(results.of("restart", range(1, plan.restarts + 1)).values())
        others = [it.model for it in folds.values()]
        found = stability(model, rows.data.table, others, restarts, rows.choice)
    if validation and (rivals := results.of("rivals", rows.splits)):
        comparison = kind.compare(rows, validation, rivals)
    return replace(
        study,
        validation=validation,
        cross_validation=beside,
        stability=found,
        comparison=comparison,
    )


def _shuffled_folds(kind: Kind, rows: Rows, results: Results, permutations: int) -> Floats:
    found = {it: results.of(f"shuffle-{it}", rows.splits) for it in range(1, permutations + 1)}
    scores = [
        kind.score(rows.labels(shuffle), pooled(rows.folds(shuffle), by_split))
        for shuffle, by_split in found.items()
        if by_split
    ]
    return np.array(scores)
