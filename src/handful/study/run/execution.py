"""Carrying a study or trials out: which runs they need, which are kept from before, and Ctrl-C."""

import math
import pickle
import shutil
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
from sklearn.base import clone

from handful.engine.choice import Choice
from handful.engine.run import Cuts, clock, plain_interrupts, progress_bar
from handful.errors import HandfulError
from handful.estimators.base import (
    FormulaEstimator,
    cuts_of,
    decisive_parameters,
    draw_seed,
    supervise,
    thread_count,
)
from handful.io.annotated import by_row, training_table
from handful.model.front import LIMITS
from handful.study.rows import Labelled, Plan, Rows, Split
from handful.study.run.checkpoints import SignedCheckpoints, open_checkpoints
from handful.study.run.executor import DaskExecutor, Executor, Run, on_interrupt, save_result
from handful.study.task import FoldResult, Prediction, TaskStudy, task_study

_FINAL = "final"
_SEARCHING = 0.8  # the share of a time limit that is left after splitting and scoring

_CURVE_ROWS = 20_000  # the most held-out rows of a split on which a whole front is scored
_SCORING = 0.25  # the time for that, as a share of the search's own limit


class Trial(NamedTuple):
    model: Any
    seed: int
    history: pd.DataFrame


@dataclass
class Results:
    estimator: Any = None  # fitted on all the rows
    runs: dict[str, Any] = field(default_factory=dict)
    interrupted: bool = False
    refused: bool = False  # by the model, of the test set. The runs are kept for --as-is

    def of(self, prefix: str, numbers: Iterable[int]) -> dict[int, Any]:
        """The results of these runs by number, or none unless all have finished."""
        found = {number: self.runs.get(f"{prefix}-{number}") for number in numbers}
        return {} if any(run is None for run in found.values()) else found


def prepared(
    estimator: Any, X: Any, y: Any, groups: Any, test: Any, plan: Plan
) -> tuple[Any, Rows, Any, Any, Any]:
    """A seeded copy of the estimator, the rows, and the user's own `y`, `groups` and `test`."""
    if not isinstance(estimator, FormulaEstimator):
        raise HandfulError(
            f"Cannot study {estimator!r}. Give a TeamClassifier or another of Handful's estimators."
        )
    require = estimator.require
    X, y, groups = _by_row(require, X, y, groups)
    if test is not None:
        if not isinstance(test, tuple | list) or len(test) not in (2, 3):
            raise HandfulError("Give test as (X, y), or as (X, y, groups).")
        test = _by_row(require, *test)
    estimator, n_folds = _seeded(estimator, plan), plan.folds(test is not None)
    rows = Rows.of(X, y, groups, test, n_folds, estimator.random_state, estimator.target)
    rows = replace(rows, choice=Choice.of(rows.data.table, estimator.only, require))
    return estimator, rows, y, groups, test


def _by_row(require: Any, X: Any, y: Any, groups: Any = None) -> tuple[Any, Any, Any]:
    """Of an AnnData, `y`, `groups` and the required columns may be names in its `obs`."""
    return training_table(X, require), by_row(X, y), by_row(X, groups)


def _seeded(estimator: Any, plan: Plan) -> Any:
    if isinstance(estimator.random_state, Integral):
        seed = int(estimator.random_state)
    elif plan.folder is not None:
        raise HandfulError("A study can be resumed only if seeded. Give an integer random_state.")
    else:
        seed = draw_seed(estimator.random_state)
    return clone(estimator).set_params(random_state=seed, warm_start=False)


def execute_trials(estimator: Any, rows: Rows, plan: Plan, runs: dict[str, Run]) -> dict[str, Any]:
    """The results of those that finish. Their folder stays, so that more can be added."""
    results = Results(estimator)
    with (
        _checkpoints(estimator, rows, plan, "trials") as checkpoints,
        _catching_interrupts(results, "the finished trials"),
        _executor(estimator, rows, plan, checkpoints) as executor,
    ):
        results.runs = _kept(checkpoints, runs)
        executor.begin(_left(runs, results), are_settled=True)
        _fan_out(runs, executor, results, progress_bar(estimator.verbose, "Trials"))
    if not results.runs:
        raise KeyboardInterrupt
    return results.runs


@contextmanager
def execute(
    estimator: Any, rows: Rows, y: Any, plan: Plan, on_model: Any, with_baselines: bool
) -> Iterator[Results]:
    """The results. Once there is a model, Ctrl-C ends the study but does not raise.

    `y` is as the user gave it, so that the model of all the rows can take its name.
    """
    results = Results()
    baselines = with_baselines and (f"aligned at {rows.mix}" if plan.align else "plain")
    with _checkpoints(estimator, rows, plan, baselines) as checkpoints:
        with (
            _catching_interrupts(results),
            _executor(estimator, rows, plan, checkpoints) as executor,
        ):
            limited = _time_limited(estimator, rows, plan, executor.size)
            _run_all(limited, rows, y, plan, with_baselines, executor, on_model, results)
        with _catching_interrupts(results):
            yield results
        if checkpoints and not (results.interrupted or results.refused):
            shutil.rmtree(checkpoints.folder, ignore_errors=True)


def _run_all(
    estimator: Any,
    rows: Rows,
    y: Any,
    plan: Plan,
    with_baselines: bool,
    executor: Executor,
    on_model: Any,
    results: Results,
) -> None:
    """This process fits the model of all the rows first."""
    runs = _runs(estimator, rows, y, plan, with_baselines, {})
    results.runs = _kept(executor.checkpoints, [_FINAL, *runs])
    # Under a time limit the other searches are held to the work that this one gets done. So they
    # wait for it, and it has one thread, as each of them will.
    n_workers = executor.begin(_left(runs, results), are_settled=not estimator.max_time)
    threads = 1 if estimator.max_time and runs else thread_count(estimator.n_jobs) - n_workers
    fitted, final = clone(estimator), results.runs.pop(_FINAL, None)
    vars(fitted).update(final or _fit_final(estimator, rows, y, executor.checkpoints, threads))
    if plan.prevalence is not None:
        fitted.model_ = fitted.model_.with_prevalence(plan.prevalence)
        fitted.front_ = fitted.model_.front
    results.estimator, results.interrupted = fitted, fitted.interrupted_
    if on_model:
        with on_interrupt(lambda *_: setattr(results, "interrupted", True)):
            on_model(fitted.model_)
    runs = _runs(estimator, rows, y, plan, with_baselines, cuts_of(fitted))
    _fan_out(runs, executor, results, progress_bar(estimator.verbose, "Validating"))


def _executor(estimator: Any, rows: Rows, plan: Plan, checkpoints: Any) -> Executor:
    if plan.scheduler is not None:
        return DaskExecutor(rows, checkpoints, plan.scheduler)
    with joblib.parallel_config("loky"):  # a user's own backend may count a whole cluster's cores
        local = thread_count(estimator.n_jobs)
    return Executor(rows, checkpoints, min(local, thread_count(estimator.n_jobs)), plan.max_time)


def _kept(checkpoints: SignedCheckpoints | None, names: Iterable[str]) -> dict[str, Any]:
    """The results of those that finished before."""
    kept = {name: checkpoints.get(name) for name in names} if checkpoints else {}
    return {name: pickle.loads(saved) for name, saved in kept.items() if saved}


def _left(runs: dict[str, Run], results: Results) -> dict[str, Run]:
    return {name: run for name, run in runs.items() if name not in results.runs}


def _fan_out(runs: dict[str, Run], executor: Executor, results: Results, bar: Any) -> None:
    left = _left(runs, results)
    if results.interrupted or not left:
        return
    # With a handler of our own, a search in this process raises, and gives no half-made result.
    with on_interrupt(_raise), bar as report:
        for name, result in executor.results(left):
            results.runs[name] = result
            save_result(executor.checkpoints, name, result)
            if report:
                report(len(results.runs) / len(runs))


def _fit_final(
    estimator: Any, rows: Rows, y: Any, checkpoints: SignedCheckpoints | None, threads: int
) -> Any:
    """The attributes of the estimator once it is fitted to all the rows."""
    estimator, data = clone(estimator).set_params(n_jobs=threads), rows.data
    supervise(estimator, checkpoints and checkpoints.within(_FINAL))
    estimator.fit(data.table, y, groups=data.groups)
    learned = {name: value for name, value in vars(estimator).items() if name.endswith("_")}
    if not estimator.interrupted_:
        save_result(checkpoints, _FINAL, learned)
    return learned


def _runs(
    estimator: Any, rows: Rows, y: Any, plan: Plan, with_baselines: bool, cuts: Cuts
) -> dict[str, Run]:
    """Every run but the one on all the rows, the most needed first."""
    task = task_study(estimator, rows)
    search = partial(partial, task=task, cuts=cuts)
    folds = range(1, rows.folded.n_folds + 1)
    runs: dict[str, Run] = {f"fold-{fold}": search(run_fold, number=fold) for fold in folds}
    if with_baselines:
        runs |= {f"baselines-{n}": partial(task.run_baselines, number=n) for n in rows.splits}
    for restart in range(1, plan.restarts + 1):
        runs[f"restart-{restart}"] = search(run_trial, number=restart, y=y)
    for shuffle in range(1, plan.permutations + 1):
        for fold in folds:
            runs[f"shuffle-{shuffle}-{fold}"] = search(run_shuffled, number=fold, shuffle=shuffle)
    return runs


def _time_limited(estimator: Any, rows: Rows, plan: Plan, at_once: int) -> Any:
    """Every search gets the same time. That of all the rows runs first, and alone."""
    if plan.max_time is None:
        return estimator
    others = plan.restarts + rows.folded.n_folds * (1 + plan.permutations)
    share = _SEARCHING / (1 + math.ceil(others / at_once)) if others else 1
    seconds = min(plan.max_time * share, estimator.max_time or math.inf)
    return clone(estimator).set_params(max_time=seconds)


def _checkpoints(estimator: Any, rows: Rows, plan: Plan, purpose: object) -> Any:
    if plan.folder is None:
        return nullcontext()
    asked = rows.folded.n_folds, plan.permutations, plan.restarts, plan.max_time, purpose
    settings = type(estimator).__name__, decisive_parameters(estimator), asked
    return open_checkpoints(
        Path(plan.folder), rows.checksum(), joblib.hash(repr(settings)), plan.resume
    )


@contextmanager
def _catching_interrupts(
    results: Results, kept: str = "the model, and the finished runs"
) -> Iterator[None]:
    try:
        with plain_interrupts():
            yield
    except KeyboardInterrupt:
        if results.estimator is None:
            raise
        results.interrupted = True
        warnings.warn(f"Interrupted: keeping {kept}.", stacklevel=1)


def _raise(*_: object) -> None:
    raise KeyboardInterrupt


def run_fold(rows: Rows, checkpoints: Any, task: TaskStudy, cuts: Cuts, number: int) -> FoldResult:
    deadline = _deadline(task, 1 + _SCORING)
    split = rows.folded.split(number)
    model = _search(task.for_folds(rows), split.train, checkpoints, (number, 0, 0), cuts).model_
    return score_split(task, model, split, deadline)


def run_shuffled(
    rows: Rows, checkpoints: Any, task: TaskStudy, cuts: Cuts, number: int, shuffle: int
) -> Prediction:
    split = rows.folded.split(number, shuffle)
    model = _search(
        task.for_folds(rows), split.train, checkpoints, (number, shuffle, 0), cuts
    ).model_
    return Prediction(task.predict(model, split).predicted)  # the details are large, and unused


def run_trial(
    rows: Rows, checkpoints: Any, task: TaskStudy, cuts: Cuts, number: int, y: Any
) -> Trial:
    """Of all the rows, with the user's own `y`. With None for that, of the nth repeated fold."""
    estimator, train = task.estimator, replace(rows.data, y=y)
    if y is None:
        repeat, fold = rows.repeated(number)
        estimator, train = task.for_folds(rows), repeat.split(fold).train
    fitted = _search(estimator, train, checkpoints, (0, 0, number), cuts)
    return Trial(fitted.model_, fitted.random_state, fitted.history_)


def score_split(
    task: TaskStudy, model: Any, split: Split, deadline: float | None = None
) -> FoldResult:
    """Under a time limit, the front's other models are scored only while there is time."""
    start, deadline = clock(), deadline or _deadline(task, _SCORING)
    prediction = task.predict(model, split)
    seconds_each = clock() - start
    some = task.estimator.target.sample(split.held_out.y, _CURVE_ROWS)
    smaller = split._replace(held_out=split.held_out[some])
    by_model, curves = {model: prediction.predicted[some]}, {}
    for limit, cost in LIMITS.items():
        curve = {}
        for most in sorted(set(map(cost, model.front))):
            with suppress(HandfulError):  # a narrow model may have too little to be aligned by
                if (best := model.front.at_most(**{limit: most})) not in by_model:
                    if clock() + seconds_each > deadline:
                        break
                    by_model[best] = task.predict(best, smaller).predicted
                curve[most] = by_model[best]
        curves[limit] = curve or {cost(model): by_model[model]}
    required = None
    if split.choice.required:
        required = task.predict(task.required_alone(model, split), split)
    return FoldResult(model, *prediction, split.held_out_rows[some], curves, required)


def _deadline(task: TaskStudy, share: float) -> float:
    return clock() + (task.estimator.max_time or math.inf) * share


def _search(
    estimator: Any, train: Labelled, checkpoints: Any, run: tuple[int, ...], cuts: Cuts
) -> Any:
    """The seed follows from the run's numbers alone, so where and when it runs cannot matter."""
    seed = int(np.random.SeedSequence(estimator.random_state, spawn_key=run).generate_state(1)[0])
    estimator = clone(estimator).set_params(random_state=seed, n_jobs=1, verbose=False)
    supervise(estimator, checkpoints, cuts, is_fold=run[0] > 0)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return estimator.fit(train.table, train.y, groups=train.groups)
