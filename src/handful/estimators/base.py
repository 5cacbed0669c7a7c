"""What every estimator shares: checking its input, running one fit, and going on from the last."""

import math
import re
import warnings
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from numbers import Integral
from typing import Any, ClassVar, Self, get_args

import joblib
import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, column_or_1d
from threadpoolctl import ThreadpoolController

from handful.engine.choice import Choice, monotonic_signs
from handful.engine.encoding import as_measured, comparable, encode_columns, with_gap_flags
from handful.engine.problem import Problem
from handful.engine.run import (
    Callback,
    Checkpoint,
    Checkpoints,
    Control,
    Cuts,
    Job,
    Terms,
    Watch,
    clock,
    progress_bar,
)
from handful.errors import HandfulError, require_count, require_positive
from handful.estimators.checking import warn_if_unlike_training
from handful.estimators.effects import with_intervals
from handful.io.annotated import by_row, table_for, training_table
from handful.model.base import KEEPING_NAMES, Read
from handful.sampling import stratified_sample
from handful.schema.table import Table
from handful.targets.base import Target, check_sample_weights, encode_groups

CHECKPOINT_SECONDS = 5.0
# What each second of max_time pays for, at a small part of that second.
_ROWS_A_SECOND, _CELLS_A_SECOND = 20_000, 2_000_000
_LEAST_ROWS = 10_000
_AUTO_COLUMNS = 50

_libraries = cache(ThreadpoolController)

_HARMLESS = ("n_jobs", "verbose", "warm_start")  # parameters that never change a result
_BUDGETS = ("max_generations", "max_time", "callback")
_PLACE = re.compile(r"x[0-9]+$")  # the name of a column that has none
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")  # in the repr of a user's own function


@dataclass(eq=False, repr=False, kw_only=True)
class _Parameters:
    """Those of every estimator. Each is a dataclass, which adds its own."""

    max_length: int | None = None
    only: Any = None
    max_generations: int | None = None
    max_time: float | None = None
    settings: Any = None
    n_jobs: int | None = None
    random_state: Any = None
    verbose: bool = False
    warm_start: bool = False
    callback: Callback | None = None


class FormulaEstimator(_Parameters, BaseEstimator, ABC):
    """A subclass names its task and its target, and says how a job is searched."""

    task: str  # its tag in `registry.TASKS`
    target: Target  # which checks and stratifies `y`
    _settings_classes: ClassVar[dict[str, type]]  # by the name of their search
    max_columns: Any
    monotonic_cst: Any = None
    search: str = "guided"
    require: Any = None
    terms: Terms = "any"
    _checkpoints: Checkpoints | None = None  # this and the next two are set by `supervise`
    _held_to: Cuts | None = None
    _is_fold = False  # whose model is only scored, and so needs no intervals or importances
    _paused: "Paused | None" = None  # what a warm start goes on from

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        feature_names: Sequence[str] | None = None,
    ) -> Self:
        """Search for `front_`, the models of every size, and choose `model_`. Returns self.

        Parameters
        ----------
        X : array, sparse matrix, pandas or polars frame, AnnData, or the X of `handful.read`
            The training rows. Of an AnnData, its `X` is read, under its `var_names`, and `y`,
            `sample_weight` and `groups` may each name a column of its `obs`.
        y : array
            Each row's class or number. For survival, a frame or structured array of (event, time).
        sample_weight : array or None
            How many rows each row counts as.
        groups : array or None
            Rows that share a value, such as a patient's, stay together in every inner split.
        feature_names : list of str or None
            Names for the columns of a matrix.

        Examples
        --------
        >>> TeamClassifier(3).fit(X, y)
        >>> FormulaRegressor(3).fit(X, amounts)
        """
        self._check_parameters()
        table = Table.of(training_table(X, self.require), feature_names)
        self._check_names(table)
        y, sample_weight, groups = by_row(X, y), by_row(X, sample_weight), by_row(X, groups)
        with self._run_context() as control:
            job = self._job(table, y, sample_weight, groups, control)
            model, generations = self._search(job)
            if self.search == "guided" and not self._is_fold:  # a paper's has no likelihood
                model = with_intervals(model, job.problem, self.target)
        self.model_, self.n_generations_ = self._named(model, y), generations
        self.history_ = pd.DataFrame(control.watch.history)
        if not self._is_fold:
            self._remember(job.problem)
        return self

    def get_support(self, indices: bool = False) -> NDArray[Any]:
        """Which of the training columns `model_` reads. A word counts as its text column.

        Parameters
        ----------
        indices : bool
            Whether to give their positions, in place of true or false for each.

        Examples
        --------
        >>> X.loc[:, classifier.get_support()]
        """
        check_is_fitted(self, "model_")
        mask = np.zeros(self.n_features_in_, bool)
        mask[[self.model_.schema[name].position for name in self.model_.columns]] = True
        return np.flatnonzero(mask) if indices else mask

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """In a notebook, the fitted model follows scikit-learn's diagram."""
        shown = super()._repr_mimebundle_(**options)
        if "text/html" in shown and hasattr(self, "model_"):
            shown["text/html"] += self.model_._repr_html_()
            if not self.model_.schema.named:
                shown["text/html"] += f"<p>{KEEPING_NAMES}</p>"
        return shown

    @abstractmethod
    def _search(self, job: Job) -> tuple[Any, int]:
        """The recommended model, and how many generations ran."""

    def _check_parameters(self) -> None:
        if self.max_columns is not None and not self._is_auto:
            require_count("max_columns", self.max_columns)
        for name in ("max_length", "max_generations"):
            if getattr(self, name) is not None:
                require_count(name, getattr(self, name))
        if self.max_time is not None:
            require_positive("max_time", self.max_time)
        if self.callback is not None and not callable(self.callback):
            raise HandfulError(f"callback is {self.callback!r}. Give a function of the history.")
        if not isinstance(self.terms, str) or self.terms not in get_args(Terms):
            known = ", ".join(map(repr, get_args(Terms)))
            raise HandfulError(f"terms is {self.terms!r}. Give one of {known}.")
        if self.terms == "pairs" and self.max_columns == 1:
            raise HandfulError("A pair reads two columns. Allow 2 or more with max_columns.")
        if self.terms == "pairs" and self.max_length == 1:
            raise HandfulError("A pair names two columns. Allow 2 or more with max_length.")
        if self.terms == "pairs" and self.monotonic_cst is not None:
            raise HandfulError(
                "A pair rises with one column and falls with another, so pairs cannot follow a "
                "column's direction. Leave out monotonic_cst, or choose other terms."
            )
        wanted = self._settings_classes[self.search]
        if self.settings is not None and not isinstance(self.settings, wanted):
            raise HandfulError(
                f"For the {self.search} search, give settings as a {wanted.__name__}."
            )

    def _check_names(self, table: Table) -> None:
        if table.names is not None or table.rules.text:
            return
        for parameter in ("only", "require", "monotonic_cst"):
            given = getattr(self, parameter)
            items = (
                [given] if isinstance(given, str) or not isinstance(given, Collection) else given
            )
            if len(items) and all(
                isinstance(item, str) and not _PLACE.match(item) for item in items
            ):
                raise HandfulError(
                    f"{parameter} names columns, and X has no names. {KEEPING_NAMES}"
                )

    @property
    def _is_auto(self) -> bool:
        """Whether the search chooses the limit on columns."""
        return False

    def _settings(self) -> Any:
        return self.settings or self._settings_classes[self.search]()

    @contextmanager
    def _run_context(self) -> Iterator[Control]:
        """The time limit, progress bar and Ctrl-C handling of one fit."""
        deadline = clock() + (self.max_time or math.inf)
        control = Control(deadline, held_to=self._held_to or {}, watch=Watch(self.callback))
        # One BLAS thread sums in one order, whatever the machine.
        one_thread = _libraries().limit(limits=1, user_api="blas")
        with (
            one_thread,
            progress_bar(self.verbose) as control.report,
            control.catching_interrupts(),
        ):
            yield control
        self.interrupted_, self._cuts_ = control.interrupted, control.cuts
        if control.interrupted:
            warnings.warn("Interrupted: keeping the best model so far.", stacklevel=4)
        elif control.cuts:
            warnings.warn(
                "The time limit cut the search short. More time may find a better model.",
                stacklevel=4,
            )

    def _job(self, table: Table, y: Any, sample_weight: Any, groups: Any, control: Control) -> Job:
        threads, paused = thread_count(self.n_jobs), self._paused if self.warm_start else None
        max_rows = paused.max_rows if paused else affordable_rows(table, self.max_time)
        problem = self._problem(table, y, sample_weight, groups, max_rows)
        needed = np.isin(problem.encoding.features, [*problem.required]).sum()
        if self.max_length is not None and self.max_length < needed:
            raise HandfulError(
                f"The required columns take a length of {needed}: one for each number, and each "
                f"level of a category. Allow {needed} or more with max_length, or require fewer."
            )
        signs = self._signs(problem)
        if self.search == "guided" and self.terms in ("any", "points"):
            # A flag is of its column's feature, and would be required or signed with it.
            problem = with_gap_flags(problem, problem.required.union(signs))
        seed = paused.seed if paused else draw_seed(self.random_state)
        self._paused = Paused.of(self, problem, seed, max_rows) if self.warm_start else None
        if self._paused:
            control.checkpoint = Checkpoint(self._paused.states, problem, None)
        elif self._checkpoints is not None and not self._held_to:  # resuming would add steps
            control.checkpoint = Checkpoint(self._checkpoints, problem, CHECKPOINT_SECONDS)
        return Job(
            problem,
            _AUTO_COLUMNS if self._is_auto else self.max_columns,
            self.max_generations,
            seed,
            control,
            threads,
            self.terms,
            self.max_length,
            self._is_auto,
            signs,
        )

    def _signs(self, problem: Problem) -> dict[int, int]:
        return monotonic_signs(self.monotonic_cst, problem.table, problem.encoding)

    def _problem(
        self, table: Table, y: Any, sample_weight: Any, groups: Any, max_rows: int | None = None
    ) -> Problem:
        outcomes = self.target.check(y, table.n_rows)
        if np.asarray(y).shape[1:] == (1,):
            column_or_1d(outcomes[:, None], warn=True)  # scikit-learn's checks expect its warning
        weights = check_sample_weights(sample_weight, table.n_rows)
        weights *= table.rules.weights(outcomes)  # a sample stands for its whole file
        groups = encode_groups(groups, table.n_rows)
        if not weights.all():
            rows = np.flatnonzero(weights)
            table, outcomes, weights = table.rows(rows), outcomes[rows], weights[rows]
            groups = None if groups is None else groups[rows]
        self.target.check_enough(outcomes)
        names, strata = self.target.stratify(outcomes)
        if max_rows is not None and max_rows < table.n_rows:
            rows, weights = stratified_sample(strata, weights, max_rows, seed=0)
            table, strata, outcomes = table.rows(rows), strata[rows], outcomes[rows]
            groups = None if groups is None else groups[rows]
        choice = Choice.of(table, self.only, self.require)
        table = choice.narrowed(table)
        if self.terms == "pairs":
            compared, table = comparable(table, choice), as_measured(table)
            store, encoding = encode_columns(table, compared.union(choice.required), compared)
        else:
            store, encoding = encode_columns(table, choice.allowed)
        choice.check_only(encoding)
        required, scaled = choice.required_features(encoding), weights / weights.mean()
        return self._completed(
            Problem(
                store, encoding, outcomes, strata, names, weights, scaled, groups, table, required
            )
        )

    def _completed(self, problem: Problem) -> Problem:
        """The problem, with whatever more this estimator's search must know."""
        return problem

    def _named(self, model: Any, y: Any) -> Any:
        """The model, with what `y` says of the outcome's name."""
        return model

    def _remember(self, problem: Problem) -> None:
        """Set the fitted attributes that follow from `model_` and its problem."""
        self.front_, self.n_features_in_ = self.model_.front, problem.encoding.n_table_columns
        self._n_choices_ = problem.n_choices
        if problem.encoding.names is None:
            self.__dict__.pop("feature_names_in_", None)
        else:
            self.feature_names_in_ = np.array(problem.encoding.names, dtype=object)

    def _table(self, X: Any) -> Read:
        """The rows to predict, read and checked."""
        if not hasattr(self, "model_"):
            check_is_fitted(self, "model_")  # which is slow, and raises scikit-learn's own error
        table = table_for(X, self.model_)
        if table.names is None and table.n_columns != self.n_features_in_:
            raise HandfulError(
                f"X has {table.n_columns} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input. Give the training columns in order."
            )
        if table.names is None and self.model_.schema.total:  # which lists its columns by name
            table = Table.of(table, getattr(self, "feature_names_in_", None))
        warn_if_unlike_training([self.model_], read := self.model_._read(table))
        return read

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.target_tags.required = True
        return tags


def supervise(
    estimator: FormulaEstimator,
    checkpoints: Checkpoints | None,
    held_to: Cuts | None = None,
    is_fold: bool = False,
) -> None:
    """Have the next fit write checkpoints, and go no further than the one that it is to test."""
    estimator._checkpoints, estimator._held_to, estimator._is_fold = checkpoints, held_to, is_fold


def cuts_of(fitted: FormulaEstimator) -> Cuts:
    """Where time ran out for a fit. Empty if it did not."""
    return fitted._cuts_


def thread_count(n_jobs: Any) -> int:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or not n_jobs):
        raise HandfulError(f"n_jobs is {n_jobs!r}. Give 1 or more, or -1 for all cores.")
    return effective_n_jobs(n_jobs)


def draw_seed(random_state: Any) -> int:
    if random_state is None:  # fresh entropy, leaving NumPy's global state alone
        return int(np.random.default_rng().integers(2**31))
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    if not isinstance(random_state, np.random.RandomState):
        require_count("random_state", random_state, 0, 2**32 - 1)
    return int(check_random_state(random_state).randint(2**31, dtype=np.int64))


def affordable_rows(table: Table, seconds: float | None) -> int | None:
    """How many rows can be copied, screened and scored well within a time limit."""
    if seconds is None:
        return None
    cells_a_row = table.data.nnz / max(table.n_rows, 1) if table.is_sparse else table.n_columns
    rate = min(_ROWS_A_SECOND, _CELLS_A_SECOND / max(cells_a_row, 1))
    return max(_LEAST_ROWS, int(seconds * rate))


@dataclass(frozen=True)
class Paused:
    """Where the searches of a fit ended, and what a warm start from there must leave alone."""

    release: str
    data: str  # a checksum
    parameters: dict[str, str]
    seed: int
    max_rows: int | None
    states: dict[str, bytes]  # of its searches, by checkpoint

    @classmethod
    def of(cls, estimator: Any, problem: Problem, seed: int, max_rows: int | None) -> "Paused":
        """The pause of this fit. It starts with the states of the last, which must match it."""
        last, names = estimator._paused, repr(problem.encoding.names)
        strata = problem.stratum_names, problem.strata
        rows = problem.outcomes, problem.weights, problem.groups
        data = joblib.hash((tuple(problem.store), strata, rows, names))
        parameters = decisive_parameters(estimator)
        parameters = {name: text for name, text in parameters.items() if name not in _BUDGETS}
        release = version("handful")
        if last is None or not last.states:
            return cls(release, data, parameters, seed, max_rows, {})
        if last.release != release:
            raise HandfulError(
                f"Handful {last.release} began this search, and {release} cannot go on with it. "
                "Use that release, or set warm_start=False."
            )
        changed = [name for name, text in parameters.items() if text != last.parameters[name]]
        if changed or data != last.data:
            raise HandfulError(
                f"A warm start goes on with the same search, but {[*changed, 'the data'][0]} has "
                "changed. Change it back, or set warm_start=False."
            )
        done = getattr(estimator, "n_generations_", 0)
        if (estimator.max_generations or done) < done:
            raise HandfulError(
                f"max_generations is the total, and {done:,} have run. Give {done:,} or more, "
                "or set warm_start=False."
            )
        return cls(release, data, parameters, seed, max_rows, dict(last.states))


def decisive_parameters(estimator: Any) -> dict[str, str]:
    """The parameters that can change a result, as text, which is the same in any process."""
    parameters = estimator.get_params(deep=False)
    seed = parameters["random_state"]  # a generator is drawn from only once
    parameters["random_state"] = int(seed) if isinstance(seed, Integral) else None
    for name in parameters.keys() & {"only", "require"}:  # the repr of a long array is cut short
        if isinstance(columns := parameters[name], Collection) and not isinstance(columns, str):
            parameters[name] = (sorted if isinstance(columns, Set) else list)(map(str, columns))
    if isinstance(signs := parameters.get("monotonic_cst"), Mapping):
        parameters["monotonic_cst"] = {key: signs[key] for key in sorted(signs, key=str)}
    elif signs is not None:
        parameters["monotonic_cst"] = np.asarray(signs).tolist()
    texts = {name: repr(value) for name, value in parameters.items() if name not in _HARMLESS}
    return {name: _ADDRESS.sub("", text) for name, text in texts.items()}
