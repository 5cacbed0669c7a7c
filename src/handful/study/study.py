"""`handful.validate` and `handful.compare`, and what they return."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from handful.arrays import Floats
from handful.engine.choice import Choice
from handful.errors import HandfulError
from handful.io.annotated import by_row, training_table
from handful.schema.check import AS_IS
from handful.study.leaks.checks import Checks, check_model, check_rows
from handful.study.methods import methods
from handful.study.rows import TEST, Plan, Rows
from handful.study.run.execution import Results, execute, outcome
from handful.study.stability import Stability, stability
from handful.study.task import TaskStudy, kind_of, pooled
from handful.study.validation import Validation, summarise

PARTS = ("validation", "cross_validation", "stability", "checks", "comparison")


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """A model of all the rows, and the evidence on it, from `validate` or `compare`.

    A part that did not run, or that Ctrl-C cut short, is None. Printing a study shows all its
    main tables, and `summary` is the short form.

    Attributes
    ----------
    estimator : estimator
        A copy of the one that was given, fitted to all the rows.
    validation : Validation
        The held-out results: on the test set if there is one, and otherwise in folds.
    cross_validation : Validation
        The results in folds, where there is a test set too.
    stability : Stability
        How often other searches chose the same columns.
    checks : Checks
        What could make the score flatter, such as copies of rows.
    comparison : Comparison
        From `compare`: the other methods' scores, and a verdict.
    interrupted : bool
        Whether Ctrl-C stopped it.
    rows, plan : object
        The data (not a copy) with its splits, and the options. They may change between releases.

    Examples
    --------
    >>> print(study.model, study.summary, sep="\\n")
    >>> study.validation.score
    """

    estimator: Any
    rows: Rows
    plan: Plan
    checks: Checks
    validation: Validation | None = None
    cross_validation: Validation | None = None
    stability: Stability | None = None
    comparison: Any = None
    interrupted: bool = False

    @property
    def model(self) -> Any:
        """The model of all the rows: the one to use."""
        return self.estimator.model_

    @property
    def summary(self) -> str:
        """The held-out score and the main findings, in a few lines."""
        found = self.validation and self.validation.brief, self.stability and self.stability.summary
        folds = self.cross_validation and "\n".join(self.cross_validation.headline)
        parts = "\n".join(str(it) for it in found if it), folds, self.checks, self.comparison
        return "\n\n".join(filter(None, (str(it) for it in parts if it)))

    @property
    def methods(self) -> str:
        """A paragraph on this study, and its references, to adapt for a paper."""
        return methods(self)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every data frame of the study.

        Returns
        -------
        dict of data frames
            By names such as "validation.measures".

        Examples
        --------
        >>> for name, table in study.tables().items():
        ...     table.to_csv(f"{name}.csv")
        """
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
    cv: int | None = None,
    permutations: int = 0,
    restarts: int = 0,
    as_is: bool = False,
    align: bool = False,
    mix: Any = None,
    prevalence: Any = None,
    max_time: float | None = None,
    scheduler: str | None = None,
    folder: str | PathLike[str] | None = None,
    resume: bool = False,
    on_model: Callable[[Any], None] | None = None,
) -> Study:
    """Fit a model to all the rows, and find out how well it will do on new ones.

    The whole search is repeated in folds, and each fold's model is scored on rows that it never
    saw. Copies and near copies of a row stay in one fold.

    Parameters
    ----------
    estimator : TeamClassifier, FormulaRegressor, FormulaSurvival or FormulaProjector
        It is copied, not changed. Its `random_state` fixes the folds and every search, and its
        `n_jobs` says how many run at once.
    X, y
        The rows and their outcomes, as for the estimator's `fit`.
    groups : array, optional
        A value for each row, such as its patient. Rows that share one are never parted.
    test : (X, y) or (X, y, groups), optional
        New rows, on which the model is scored in place of the folds.
    cv : int, optional
        The number of folds, or 0 for none. By default 5, or none beside a test set.
    permutations : int
        How often to repeat it all on shuffled outcomes, for a p-value. It takes 19 to decide.
    restarts : int
        More searches on all the rows, from other seeds, to see which columns recur.
    as_is : bool
        Score a test set even if it is plainly unlike the training rows.
    align : bool
        Move the model's constants to the test set's scale before it is scored.
    mix : "same", float or dict, optional
        The test set's mix, as in the model's `aligned_to`. `align` needs it, or `prevalence`.
    prevalence : float or dict, optional
        For a classifier, the mix of classes that its risks are to assume.
    max_time : float, optional
        Seconds, shared among all the searches.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then run the searches.
    folder : path, optional
        Where finished searches and checkpoints are kept until the study ends.
    resume : bool
        Go on from what `folder` holds.
    on_model : function, optional
        It is given the model of all the rows as soon as there is one.

    Returns
    -------
    Study
        The model, and the evidence on it.

    Examples
    --------
    >>> study = validate(TeamClassifier(random_state=0), X, y, cv=2)
    >>> print(study.summary)
    """
    return _study(**locals(), with_rivals=False)


def compare(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    test: Any = None,
    cv: int | None = None,
    permutations: int = 0,
    restarts: int = 0,
    as_is: bool = False,
    align: bool = False,
    mix: Any = None,
    prevalence: Any = None,
    max_time: float | None = None,
    scheduler: str | None = None,
    folder: str | PathLike[str] | None = None,
    resume: bool = False,
    on_model: Callable[[Any], None] | None = None,
) -> Study:
    """Do all that `validate` does, and score other methods, such as the lasso, on the same rows.

    Parameters
    ----------
    estimator, X, y, groups, test, cv, permutations, restarts, as_is, align, mix
        As in `validate`.
    prevalence, max_time, scheduler, folder, resume, on_model
        As in `validate`.

    Returns
    -------
    Study
        Its `comparison` has each method's score, and a verdict.

    Examples
    --------
    >>> study = compare(TeamClassifier(random_state=0), X, y, cv=2)
    >>> print(study.comparison)
    """
    return _study(**locals(), with_rivals=True)


def _study(
    estimator: Any,
    X: Any,
    y: Any,
    groups: Any,
    test: Any,
    on_model: Any,
    with_rivals: bool,
    **options: Any,
) -> Study:
    plan, kind, require = Plan(**options), kind_of(estimator), getattr(estimator, "require", None)
    X, y, groups = _by_row(require, X, y, groups)
    if test is not None:
        if not isinstance(test, tuple | list) or len(test) not in (2, 3):
            raise HandfulError("Give test as (X, y), or as (X, y, groups).")
        test = _by_row(require, *test)
    estimator, n_folds = _seeded(estimator, plan), plan.folds(test is not None)
    rows = Rows.of(X, y, groups, test, n_folds, estimator.random_state, kind.target)
    choice = Choice.of(rows.data.table, estimator.only, require)
    rows = replace(rows, choice=choice)
    if plan.align:
        rows = rows.aligned(plan.test_mix, getattr(estimator, "positive", None))
    if with_rivals and not rows.splits:
        raise HandfulError("A comparison needs held-out rows. Give --cv 2 or more, or --test.")
    if plan.prevalence is not None:
        kind.check_prevalence(plan.prevalence, rows)
    any_scale = plan.align or getattr(estimator, "terms", None) == "pairs"
    rows, checks = check_rows(rows, plan.as_is, plan.max_time or estimator.max_time, any_scale)
    rows.folded.check_folds()
    with execute(estimator, rows, y, plan, on_model, with_rivals) as results:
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
        shuffled = np.array([kind.score(rows, it, said.predicted, rows.folds()) for it in shuffles])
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


def _shuffled_folds(kind: TaskStudy, rows: Rows, results: Results, permutations: int) -> Floats:
    found = {it: results.of(f"shuffle-{it}", rows.splits) for it in range(1, permutations + 1)}
    scores = []
    for shuffle in (it for it in found if found[it]):
        folds = rows.folds(shuffle)
        scores.append(kind.score(rows, rows.labels(shuffle), pooled(folds, found[shuffle]), folds))
    return np.array(scores)
