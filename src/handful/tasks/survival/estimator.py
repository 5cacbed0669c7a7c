"""The estimator of the time to an event, and the curves that it gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from handful.arrays import Floats
from handful.engine.run import Job
from handful.estimators.single import SingleFormulaEstimator
from handful.io.annotated import by_row
from handful.measures.survival import concordance
from handful.schema.table import Table
from handful.targets.base import check_length, check_sample_weights
from handful.targets.times import (
    Times,
    event_reading,
    survival_names,
    survival_of,
    warn_of_competing,
)
from handful.tasks.survival.baseline_hazard import as_times, check_followed, survival_chances
from handful.tasks.survival.model import Survival
from handful.tasks.survival.search import fit_survival


@dataclass(eq=False, repr=False, kw_only=True)
class FormulaSurvival(SingleFormulaEstimator):
    """One short formula for the risk of an event, from a handful of columns: a Cox model.

    Its `y` is a frame or a structured array of two columns: whether each row had the event, and
    how long it was followed.

    Parameters
    ----------
    positive : a value, a list of values, or None
        What marks an event. It is needed only where that is unclear, as with 1 and 2.
    times : list of float or None
        When survival is printed, predicted and exported. None takes three round times.
    monotonic_cst : dict, array or None
        As in `FormulaRegressor`, but of the risk.
    max_columns, max_length, terms, settings
        As in `FormulaRegressor`.
    require, only, max_generations, max_time, n_jobs, random_state, verbose, warm_start, callback
        As in `TeamClassifier`.

    Attributes
    ----------
    model_ : Survival
        The recommended model, chosen on the training rows alone.
    front_ : Front
        The best models by number of columns and by length.
    feature_importances_ : array
        For each training column, how far shuffling it moves the risks. They sum to 1.
    unique_times_ : array
        The times of the baseline's steps.
    n_features_in_, feature_names_in_, n_generations_, history_, interrupted_
        As in `TeamClassifier`.

    Examples
    --------
    >>> estimator = FormulaSurvival(5).fit(X, outcomes)
    >>> print(estimator.model_)
    >>> estimator.predict(new_rows), estimator.predict_survival(new_rows)
    """

    task = "survival"

    positive: Any = None
    times: Sequence[float] | None = None

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Each row's risk: the log of its hazard ratio against an average training row.

        A higher risk means an earlier event.

        Parameters
        ----------
        X : array, sparse matrix, data frame or AnnData
            Rows with the columns that `model_` reads.
        """
        table = self._table(X)
        return self.model_.predict(table, as_is=True)

    def predict_survival(self, X: Any, times: Any = None) -> NDArray[np.float64]:
        """Each row's chance of having had no event by each time, with the shape (rows, times).

        Parameters
        ----------
        X
            As in `predict`.
        times : list of float or None
            In the units of the training times. None takes `model_.times`.
        """
        table = self._table(X)
        return self.model_.predict_survival(table, times, as_is=True)

    def predict_survival_function(self, X: Any, return_array: bool = False) -> NDArray[Any]:
        """Each row's whole curve of survival, as scikit-survival's scorers take it.

        Parameters
        ----------
        X
            As in `predict`.
        return_array : bool
            Whether to give the values at `unique_times_`, in place of a function for each row.
        """
        return self._curves(X, survival_chances, return_array)

    def predict_cumulative_hazard_function(
        self, X: Any, return_array: bool = False
    ) -> NDArray[Any]:
        """Each row's whole curve of cumulative hazard.

        Parameters
        ----------
        X, return_array
            As in `predict_survival_function`.
        """
        return self._curves(X, np.positive, return_array)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Harrell's C: how often, of two rows, the one of higher risk has its event first.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.
        """
        risks = self.predict(X)
        outcomes = survival_of(by_row(X, y), self.positive, needs_events=False)
        check_length("y", outcomes, len(risks))
        weights = check_sample_weights(by_row(X, sample_weight), len(risks))
        return concordance(outcomes, risks, weights)

    @property
    def target(self) -> Times:  # type: ignore[override]
        """How `y` is read: as times, and the events that `positive` marks."""
        return Times(self.positive)

    @property
    def unique_times_(self) -> NDArray[np.float64]:
        """The times of the baseline's steps."""
        check_is_fitted(self, "model_")
        return np.array(self.model_.baseline.times)

    def _curves(self, X: Any, of: Callable[[Any], Any], as_array: bool) -> NDArray[Any]:
        risks, times = self.predict(X), self.unique_times_
        values = of(self.model_.baseline.cumulative_hazard(risks, times))
        return values if as_array else np.array([Curve(times, row, of(0.0)) for row in values])

    def _job(self, table: Table, y: Any, *others: Any) -> Job:
        """The model remembers `positive`, or its `evaluate` could read 0 and 1 the other way."""
        warn_of_competing(y, self.positive)
        reading = dict(table.rules.reading) | event_reading(y, self.positive)
        rules = replace(table.rules, reading=tuple(reading.items()))
        return super()._job(Table(table.data, table.names, table.lookups, rules), y, *others)

    def _named(self, model: Survival, y: Any) -> Survival:
        names = survival_names(y)
        return model.named(*names) if names else model

    def _search(self, job: Job) -> tuple[Survival, int]:
        if self.times is None:
            return fit_survival(job, self._settings(), None)
        outcomes: Any = job.problem.outcomes
        times = as_times(self.times)
        check_followed(times, outcomes["time"].max())
        return fit_survival(job, self._settings(), times.tolist())


@dataclass(frozen=True, eq=False)
class Curve:
    """One row's steps over time, which can be called with times, like scikit-survival's."""

    x: Floats
    y: Floats
    start: float  # its value before the first time

    @property
    def domain(self) -> tuple[float, float]:
        """The times at which it is known: from 0 to the end of follow-up."""
        return 0.0, float(self.x[-1])

    def __call__(self, times: Any) -> Any:
        check_followed(as_times(np.ravel(times)), self.domain[1])
        return np.r_[self.start, self.y][np.searchsorted(self.x, times, side="right")]
