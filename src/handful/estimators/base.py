"""What the estimators share: checking the input, and minding a run."""

import math
import re
import warnings
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from typing import Any, ClassVar, Self, get_args

import joblib
import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, column_or_1d
from threadpoolctl import ThreadpoolController

from handful.arrays import Ints
from handful.engine.choice import Choice
from handful.engine.encoding import as_measured, comparable, encode_columns
from handful.engine.problem import ClassProblem, Encoding, Problem
from handful.engine.run import (
    Checkpoint,
    Checkpoints,
    Control,
    Cuts,
    Job,
    Terms,
    clock,
    progress_bar,
)
from handful.engine.store import Store
from handful.errors import HandfulError, require_count, require_positive
from handful.estimators.checking import warn_if_unlike_training
from handful.io.annotated import by_row, table_for, training_table
from handful.sampling import stratified_sample
from handful.schema.table import Table
from handful.targets.base import check_sample_weights, encode_groups
from handful.targets.classes import check_labels, encode_labels, positive_place, weigh_classes

CHECKPOINT_SECONDS = 5.0
# What each second of max_time pays for, at a small part of that second.
_ROWS_A_SECOND, _CELLS_A_SECOND = 20_000, 2_000_000
_LEAST_ROWS = 10_000

_libraries = cache(ThreadpoolController)

_HARMLESS = ("n_jobs", "verbose", "warm_start")  # parameters that never change a result
_BUDGETS = ("max_generations", "max_time")
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")  # in the repr of a user's own function


def _affordable_rows(table: Table, seconds: float | None) -> int | None:
    """How many rows can be copied, screened and scored well within a time limit."""
    if seconds is None:
        return None
    cells_a_row = table.data.nnz / max(table.n_rows, 1) if table.is_sparse else table.width
    rate = min(_ROWS_A_SECOND, _CELLS_A_SECOND / max(cells_a_row, 1))
    return max(_LEAST_ROWS, int(seconds * rate))


@dataclass(frozen=True)
class Paused:
    data: str  # a checksum
    parameters: dict[str, str]
    seed: int
    max_rows: int | None
    states: dict[str, bytes]  # of its searches, by checkpoint

    @classmethod
    def of(cls, estimator: Any, problem: Problem, seed: int, max_rows: int | None) -> "Paused":
        """The pause of this fit. It starts with the states of the last, which must match it."""
        names, last = problem.encoding.names, estimator._paused
        rows = (
            problem.stratum_names,
            problem.strata,
            problem.weights,
            problem.groups,
            problem.outcomes,
        )
        data = joblib.hash((tuple(problem.store), rows, repr(names)))
        parameters = decisive_parameters(estimator)
        parameters = {name: it for name, it in parameters.items() if name not in _BUDGETS}
        if last is None or not last.states:
            return cls(data, parameters, seed, max_rows, {})
        changed = [name for name, it in parameters.items() if it != last.parameters[name]]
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
        return cls(data, parameters, seed, max_rows, dict(last.states))


class FormulaEstimator(BaseEstimator, ABC):
    task: ClassVar[str]  # its tag in `registry.TASKS`
    _settings_classes: ClassVar[dict[str, type]]  # by the name of their search
    max_columns: int | None
    search: str
    only: Any
    require: Any = None
    terms: Terms = "any"
    positive: Any = None
    max_generations: int | None
    max_time: float | None
    class_weight: Any
    settings: Any
    n_jobs: int | None
    random_state: Any
    verbose: bool
    warm_start: bool
    _checkpoints: Checkpoints | None = None  # where a study has this fit write its checkpoints
    _held_to: Cuts | None = None  # where time ran out for the fit that this one is to test
    _paused: Paused | None = None  # what a warm start goes on from

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        feature_names: Sequence[str] | None = None,
    ) -> Self:
        """Search for models of every size, and choose one.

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

        Returns
        -------
        self
            With `model_` and `front_`.

        Examples
        --------
        >>> TeamClassifier(3).fit(X, y)
        >>> FormulaRegressor(3).fit(X, amounts)
        """
        self._check_parameters()
        table = Table.of(training_table(X, self.require), feature_names)
        y, sample_weight, groups = (by_row(X, it) for it in (y, sample_weight, groups))
        with self._minding() as control:
            job = self._job(table, y, sample_weight, groups, control)
            model, generations = self._search(job)
        self._remember(job.problem, self._named(model, y), generations)
        return self

    def get_support(self, indices: bool = False) -> NDArray[Any]:
        """Which of the training columns `model_` reads. A word counts as its text column.

        Parameters
        ----------
        indices : bool
            Whether to give their positions, in place of a mask.

        Returns
        -------
        array
            True or false for each training column, or the positions of the true ones.

        Examples
        --------
        >>> X.loc[:, classifier.get_support()]
        """
        check_is_fitted(self, "model_")
        mask = np.zeros(self.n_features_in_, bool)
        mask[[self.model_.schema[name].position for name in self.model_.columns]] = True
        return np.flatnonzero(mask) if indices else mask

    @abstractmethod
    def _search(self, job: Job) -> tuple[Any, int]:
        """The recommended model, and how many generations ran."""

    def _problem(
        self, table: Table, y: Any, sample_weight: Any, groups: Any, max_rows: int | None = None
    ) -> Problem:
        labels = self._outcomes(y, table.n_rows)
        weights = check_sample_weights(sample_weight, table.n_rows)
        weights *= table.rules.weights(labels)  # a sample stands for its whole file
        groups = encode_groups(groups, table.n_rows)
        if not weights.all():
            rows = np.flatnonzero(weights)
            table, labels, weights = table.rows(rows), labels[rows], weights[rows]
            groups = None if groups is None else groups[rows]
        classes, codes = self._classes(labels)
        if max_rows is not None and max_rows < table.n_rows:
            rows, weights = stratified_sample(codes, weights, max_rows, seed=0)
            table, codes, labels = table.rows(rows), codes[rows], labels[rows]
            groups = None if groups is None else groups[rows]
        choice = Choice.of(table, self.only, self.require)
        table = choice.narrowed(table)
        store, encoding, table = self._encoded(table, choice)
        choice.check_only(encoding)
        required = choice.required_sources(encoding)
        weighed = weigh_classes(self._class_weight(), classes, codes, weights)
        problem = Problem(
            store, encoding, labels, codes, classes, weights, weighed, groups, table, required
        )
        return self._with_outcomes(problem)

    def _outcomes(self, y: Any, n_rows: int) -> NDArray[Any]:
        labels = check_labels(y, n_rows)
        if np.asarray(y).ndim == 2:
            column_or_1d(labels[:, None], warn=True)  # scikit-learn's checks expect its warning
        return labels

    def _classes(self, outcomes: NDArray[Any]) -> tuple[NDArray[Any], Ints]:
        """What folds and samples keep in proportion, and each row's place among them."""
        return encode_labels(outcomes)

    def _with_outcomes(self, problem: Problem) -> Problem:
        sizes = np.bincount(problem.strata, problem.sample_weights)
        place = positive_place(self.positive, problem.stratum_names, sizes)
        return ClassProblem(**vars(problem), positive=place)

    def _encoded(self, table: Table, choice: Choice) -> tuple[Store, Encoding, Table]:
        if self.terms != "pairs":
            return *encode_columns(table, choice.allowed), table
        compared, table = comparable(table, choice), as_measured(table)
        return *encode_columns(table, compared.union(choice.required), compared), table

    def _class_weight(self) -> Any:
        return self.class_weight

    def _job(self, table: Table, y: Any, sample_weight: Any, groups: Any, control: Control) -> Job:
        threads, paused = self._threads(), self._paused if self.warm_start else None
        max_rows = paused.max_rows if paused else _affordable_rows(table, self.max_time)
        problem = self._problem(table, y, sample_weight, groups, max_rows)
        seed = paused.seed if paused else self._seed()
        self._paused = Paused.of(self, problem, seed, max_rows) if self.warm_start else None
        if self._paused:
            control.checkpoint = Checkpoint(self._paused.states, problem, None)
        elif self._checkpoints is not None and not self._held_to:  # resuming would add steps
            control.checkpoint = Checkpoint(self._checkpoints, problem, CHECKPOINT_SECONDS)
        return Job(
            problem, self.max_columns, self.max_generations, seed, control, threads, self.terms
        )

    def _named(self, model: Any, y: Any) -> Any:
        """The model, with what `y` says of the outcome's name."""
        return model

    def _remember(self, problem: Problem, model: Any, generations: int) -> None:
        self.model_, self.front_, self.n_generations_ = model, model.front, generations
        if isinstance(problem, ClassProblem):
            self.classes_ = problem.classes
        self.n_features_in_ = problem.encoding.width
        if problem.encoding.names is None:
            self.__dict__.pop("feature_names_in_", None)
        else:
            self.feature_names_in_ = np.array(problem.encoding.names, dtype=object)

    def _settings(self) -> Any:
        return self.settings or self._settings_classes[self.search]()

    def _check_parameters(self) -> None:
        kinds = self._settings_classes
        if not isinstance(self.search, str) or self.search not in kinds:
            raise HandfulError(f"search is {self.search!r}. Give {' or '.join(map(repr, kinds))}.")
        for name in ("max_columns", "max_generations"):
            if getattr(self, name) is not None:
                require_count(name, getattr(self, name))
        if self.max_time is not None:
            require_positive("max_time", self.max_time)
        if not isinstance(self.terms, str) or self.terms not in get_args(Terms):
            known = ", ".join(map(repr, get_args(Terms)))
            raise HandfulError(f"terms is {self.terms!r}. Give one of {known}.")
        if self.terms == "pairs" and self.max_columns == 1:
            raise HandfulError("A pair reads two columns. Allow 2 or more with max_columns.")
        if self.search == "classic" and (asked := self._guided_only()):
            raise HandfulError(
                f"The classic search cannot follow {asked[0]}. Leave that out, or use the guided "
                "search."
            )
        kind = kinds[self.search]
        if self.settings is not None and not isinstance(self.settings, kind):
            raise HandfulError(f"For the {self.search} search, give settings as a {kind.__name__}.")

    def _guided_only(self) -> list[str]:
        """The parameters in use that only the guided search can follow."""
        in_use = {
            "terms": self.terms != "any",
            "require": self.require is not None and np.size(self.require),
        }
        return [name for name, is_used in in_use.items() if is_used]

    def _threads(self) -> int:
        if self.n_jobs is not None and (not isinstance(self.n_jobs, Integral) or not self.n_jobs):
            raise HandfulError(f"n_jobs is {self.n_jobs!r}. Give 1 or more, or -1 for all cores.")
        return effective_n_jobs(self.n_jobs)

    def _seed(self) -> int:
        if self.random_state is None:  # fresh entropy, leaving NumPy's global state alone
            return int(np.random.default_rng().integers(2**31))
        if isinstance(self.random_state, np.random.Generator):
            return int(self.random_state.integers(2**31))
        if not isinstance(self.random_state, np.random.RandomState):
            require_count("random_state", self.random_state, 0, 2**32 - 1)
        return int(check_random_state(self.random_state).randint(2**31, dtype=np.int64))

    @contextmanager
    def _minding(self) -> Iterator[Control]:
        """The time limit, progress bar and Ctrl-C handling of one fit."""
        control = Control(clock() + (self.max_time or math.inf), held_to=self._held_to or {})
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

    def _table(self, X: Any) -> Table:
        """The rows to predict."""
        check_is_fitted(self, "model_")
        table = table_for(X, self.model_)
        if table.names is None and table.width != self.n_features_in_:
            raise HandfulError(
                f"X has {table.width} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input. Give the training columns in order."
            )
        if table.names is None and self.model_.schema.total:  # which lists its columns by name
            table = Table.of(table, getattr(self, "feature_names_in_", None))
        warn_if_unlike_training([self.model_], table)
        return table

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.target_tags.required = True
        return tags


def decisive_parameters(estimator: Any) -> dict[str, str]:
    """As text, which is the same in any process."""
    parameters = estimator.get_params(deep=False)
    seed = parameters["random_state"]  # a generator is drawn from only once
    parameters["random_state"] = int(seed) if isinstance(seed, Integral) else None
    for name in parameters.keys() & {"only", "require"}:  # the repr of a long array is cut short
        if isinstance(columns := parameters[name], Collection) and not isinstance(columns, str):
            parameters[name] = (sorted if isinstance(columns, Set) else list)(map(str, columns))
    texts = {name: repr(it) for name, it in parameters.items() if name not in _HARMLESS}
    return {name: _ADDRESS.sub("", it) for name, it in texts.items()}
