"""`handful.trials`: independent runs of one search, of which every model is kept."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from os import PathLike
from typing import Any

import pandas as pd

from handful.errors import HandfulError, require_count
from handful.estimators.checking import warn_if_unlike_training
from handful.formula.nodes import Call
from handful.study.rows import TEST, Plan, Rows
from handful.study.run.execution import Trial, execute_trials, prepared, run_trial
from handful.study.task import TaskStudy, task_study
from handful.wording import counted


@dataclass(frozen=True, eq=False, repr=False)
class Trials:
    """What `trials` returns. Printing it gives the medians and ranges.

    Attributes
    ----------
    models : list
        Each trial's model, with its front, in the order of `table`.
    table : data frame
        By trial, from 1: its `seed`, `generations`, its model's `columns`, `length`, `size`,
        number of `formulas` and training `score`, and any `test_score`.
    history : data frame
        Every trial's `history_`, by trial.

    Examples
    --------
    >>> runs = trials(TeamClassifier(3, random_state=0), X, y, n=2)
    >>> runs.better_half().table
    """

    models: list[Any]
    table: pd.DataFrame
    history: pd.DataFrame

    @property
    def formulas(self) -> pd.DataFrame:
        """By trial, the `columns` and `operations` of each formula that reads a column."""
        rows = [
            (trial, len(formula.leaves), sum(isinstance(node, Call) for node in formula.nodes))
            for trial, model in zip(self.table.index, self.models, strict=True)
            for formula in model.formulas
            if formula.leaves
        ]
        return pd.DataFrame(rows, columns=["trial", "columns", "operations"]).set_index("trial")

    def better_half(self) -> "Trials":
        """The half with the better training scores, as in the SBB paper. Ties go to the smaller."""
        ranked = self.table.sort_values(["score", "columns", "size"], ascending=[False, True, True])
        kept = ranked.index[: math.ceil(len(ranked) / 2)].sort_values()
        models = [self.models[self.table.index.get_loc(trial)] for trial in kept]
        return Trials(models, self.table.loc[kept], self.history.loc[kept])

    def __str__(self) -> str:
        def spread(name: str, form: str) -> str:
            low, median, high = self.table[name].quantile([0, 0.5, 1])
            return f"{median:{form}} ({low:{form}} to {high:{form}})"

        tested = f", test score {spread('test_score', '.3f')}" if "test_score" in self.table else ""
        return (
            f"{counted(len(self.models), 'trial')}, as median (range): columns "
            f"{spread('columns', 'g')}, training score {spread('score', '.3f')}{tested}."
        )

    def __repr__(self) -> str:
        return f"<Trials of {counted(len(self.models), 'model')}>"


def trials(
    estimator: Any,
    X: Any,
    y: Any,
    n: int = 40,
    *,
    groups: Any = None,
    test: Any = None,
    cv: int = 0,
    scheduler: str | None = None,
    folder: str | PathLike[str] | None = None,
    resume: bool = False,
) -> Trials:
    """Run a search many times, from other seeds, and keep every model.

    The rows are taken as they are: unlike `validate`, it does not look for copies among them.

    Parameters
    ----------
    estimator, X, y, groups, scheduler
        As in `validate`.
    n : int
        How many trials. With `cv`, how many repeats of the folds.
    test : (X, y), optional
        New rows, on which each model gets the score that `validate` would give it.
    cv : int
        In place of `test`: each trial holds out one of so many folds, drawn anew in each repeat.
    folder : path, optional
        Where the trials are kept, even once all have finished.
    resume : bool
        Go on from what `folder` holds, to the same `n` or to a greater.

    Returns
    -------
    Trials
        After Ctrl-C, those that had finished.

    Examples
    --------
    >>> print(trials(TeamClassifier(search="classic", max_generations=50), X, y, n=2, cv=2))
    """
    require_count("n", n)
    if cv and test is not None:
        raise HandfulError("Trials are scored on a test set or in folds. Give test or cv.")
    plan = Plan(cv=cv, scheduler=scheduler, folder=folder, resume=resume)
    estimator, rows, y, _, _ = prepared(estimator, X, y, groups, test, plan)
    rows.check_folds()
    task, numbers = task_study(estimator, rows), range(1, n * max(1, rows.n_folds) + 1)
    run = partial(partial, run_trial, task=task, cuts={}, y=None if cv else y)
    done = execute_trials(estimator, rows, plan, {f"trial-{k}": run(number=k) for k in numbers})
    found = gathered(task, rows, {k: done[name] for k in numbers if (name := f"trial-{k}") in done})
    if rows.test:
        warn_if_unlike_training(found.models, rows.test.table)
    return found


def gathered(task: TaskStudy, rows: Rows, finished: Mapping[int, Trial]) -> Trials:
    """Each is scored on its fold, or on the test set, if `rows` has either."""
    records = []
    for number, (model, seed, history) in finished.items():
        record = {"trial": number, "seed": seed, "generations": history["generation"].iloc[-1]}
        record |= {"columns": len(model.columns), "length": model.length, "size": model.size}
        record |= {"formulas": len(model.formulas), "score": model.score}
        if rows.splits:
            repeat, fold = (rows, TEST) if rows.test else rows.repeated(number)
            split, folds = repeat.split(fold), repeat.folds()
            with suppress(HandfulError):  # a model may have too little to be aligned by
                said = task.predict(model, split).predicted
                record["test_score"] = task.score_of(split.held_out.y, said, folds[folds == fold])
        records.append(record)
    histories = (trial.history.assign(trial=number) for number, trial in finished.items())
    return Trials(
        [trial.model for trial in finished.values()],
        pd.DataFrame(records).set_index("trial"),
        pd.concat(histories).set_index("trial"),
    )
