"""`handful.validate` and `handful.compare`, and what they return."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from handful.arrays import Floats
from handful.errors import HandfulError
from handful.model.effects import effect_table
from handful.schema.check import AS_IS
from handful.study.findings import findings, listing, summary
from handful.study.leaks.checks import Checks, check_model, check_rows
from handful.study.methods import methods
from handful.study.rows import TEST, Plan, Rows
from handful.study.run.execution import Results, execute, prepared, score_split
from handful.study.stability import Stability, find_substitutes, stability
from handful.study.task import TaskStudy, summarise, task_study
from handful.study.trials import Trials, gathered
from handful.study.validation import Validation
from handful.wording import table_lines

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
    trials : Trials
        The models of the `restarts`, scored on any test set.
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
    trials: Trials | None = None
    comparison: Any = None
    interrupted: bool = False

    @property
    def model(self) -> Any:
        """The model of all the rows: the one to use."""
        return self.estimator.model_

    @cached_property
    def findings(self) -> pd.DataFrame:
        """For each `column` of the model, the `q_value` of its being related to the outcome.

        Of the columns with 0.1 or less, about a tenth at most are luck. A finding is `needed` if it
        adds to the other findings and to its `substitutes`, which are closely correlated with it.
        """
        if self.stability:
            pairs = self.stability.substitutes
        else:
            pairs = find_substitutes(self.model.columns, self.rows.data.table, (), self.rows.choice)
        return findings(self.model, self.rows, self.estimator._n_choices_, pairs)

    @property
    def summary(self) -> str:
        """The held-out score and the main findings, in a few lines."""
        brief = self.validation and self.validation.brief
        found = _joined("\n", brief, *summary(self.findings))
        folds = self.cross_validation and "\n".join(self.cross_validation.headline)
        runs = self.trials and f"{self.trials}\nThe better {self.trials.better_half()}"
        return _joined("\n\n", found, folds, runs, self.checks, self.comparison)

    @property
    def methods(self) -> str:
        """A paragraph on this study, and its references, to adapt for a paper."""
        found = [part for part in (self.cross_validation, self.validation) if part]
        return methods(self.task, self.rows, found if self.validation else [], self.comparison)

    @cached_property
    def task(self) -> TaskStudy:
        """How its models are measured and described. It may change between releases."""
        return task_study(self.estimator, self.rows, self.plan.prevalence is not None)

    @cached_property
    def baselines(self) -> Any:
        """The simple methods that a report shows beside the model. It may change between releases.

        They are those of the comparison, or else a cheap one is fitted when first asked for.
        """
        return self.task.beside(self.rows, self.validation, self.comparison, self.interrupted)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every data frame of the study.

        Returns
        -------
        dict of data frames
            By names such as "findings", "effects" and "validation.measures".

        Examples
        --------
        >>> for name, table in study.tables().items():
        ...     table.to_csv(f"{name}.csv")
        """
        own = {"findings": self.findings, "effects": self.model.effects}
        if self.estimator.search == "classic":  # no time, so that the bytes are always the same
            own["history"] = self.estimator.history_.drop(columns="seconds")
        if self.trials:
            own["trials"] = self.trials.table
        return {name: table for name, table in own.items() if len(table)} | {
            f"{part}.{name}": table
            for part in PARTS
            for name, table in getattr(getattr(self, part), "__dict__", {}).items()
            if isinstance(table, pd.DataFrame) and (part != "checks" or len(table))
        }

    def __str__(self) -> str:
        folds = self.cross_validation and self.cross_validation.summary
        tables = listing(self.findings), effect_table(self.model)
        columns = ("\n".join(table_lines(*table)) for table in tables if table.rows)
        return _joined("\n\n", self.validation, folds, *columns, self.checks, self.comparison)

    def __repr__(self) -> str:
        return f"<Study of {self.model!r}: {self.validation!r}>"


def _joined(separator: str, *parts: Any) -> str:
    """The text of each part that exists, and has any."""
    return separator.join(text for part in parts if part and (text := str(part)))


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
        More searches on all the rows, from other seeds, to see which columns recur. The study's
        `trials` keeps their models.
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
    return _study(**locals(), with_baselines=False)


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
    return _study(**locals(), with_baselines=True)


def _study(
    estimator: Any,
    X: Any,
    y: Any,
    groups: Any,
    test: Any,
    on_model: Any,
    with_baselines: bool,
    **options: Any,
) -> Study:
    plan = Plan(**options)
    estimator, rows, y, groups, test = prepared(estimator, X, y, groups, test, plan)
    task = task_study(estimator, rows)
    if plan.align:
        rows = task.aligned(rows, plan.test_mix)
    if with_baselines and not rows.splits:
        raise HandfulError("A comparison needs held-out rows. Give --cv 2 or more, or --test.")
    if plan.prevalence is not None:
        task.check_prevalence(plan.prevalence, rows)
    any_scale = plan.align or estimator.terms == "pairs"
    rows, checks = check_rows(rows, plan.as_is, plan.max_time or estimator.max_time, any_scale)
    rows.folded.check_folds()
    with execute(estimator, rows, y, plan, on_model, with_baselines) as results:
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


def _gathered(study: Study, results: Results, groups: Any, test_groups: Any) -> Study:
    """With whatever evidence the finished runs give."""
    model, rows, plan, task = study.model, study.rows, study.plan, study.task
    in_folds = tested = comparison = found = None
    if folds := results.of("fold", rows.folded.splits):
        shuffled = _shuffled_folds(task, rows.folded, results, plan.permutations)
        in_folds = summarise(task, rows.folded, folds, shuffled, groups)
    if rows.test and not study.interrupted:
        said = score_split(task, model, rows.split(TEST))
        # The model never saw these outcomes, so shuffling them needs no new search.
        shuffles = map(rows.outcomes, range(1, plan.permutations + 1))
        shuffled = np.array([task.score_of(y, said.predicted, rows.folds()) for y in shuffles])
        tested = summarise(task, rows, {TEST: said}, shuffled, test_groups)
    validation, beside = (tested, in_folds) if rows.test else (in_folds, None)
    restarts = results.of("restart", range(1, plan.restarts + 1))
    if plan.prevalence is not None:
        for number, trial in restarts.items():
            restarts[number] = trial._replace(model=trial.model.with_prevalence(plan.prevalence))
    runs = gathered(task, replace(rows, asked_folds=0), restarts) if restarts else None
    if validation or (plan.restarts and not study.interrupted):
        others = [fold.model for fold in folds.values()]
        found = stability(model, rows.data.table, others, runs.models if runs else [], rows.choice)
    if validation and (baselines := results.of("baselines", rows.splits)):
        comparison = task.compare(rows, validation, baselines)
    return replace(
        study,
        validation=validation,
        cross_validation=beside,
        stability=found,
        trials=runs,
        comparison=comparison,
    )


def _shuffled_folds(task: TaskStudy, rows: Rows, results: Results, permutations: int) -> Floats:
    scores = []
    for shuffle in range(1, permutations + 1):
        if said := results.of(f"shuffle-{shuffle}", rows.splits):
            predicted = rows.pooled(said, "predicted", shuffle)
            scores.append(task.score_of(rows.outcomes(shuffle), predicted, rows.folds(shuffle)))
    return np.array(scores)
