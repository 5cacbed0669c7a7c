"""What a fitted estimator says of its columns: their importance, and whether new ones are alike."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from handful.arrays import Floats
from handful.engine.encoding import column_inputs
from handful.engine.problem import Problem
from handful.formula.nodes import evaluate
from handful.model.base import Model, Read
from handful.sampling import stratified_sample
from handful.schema.check import Check
from handful.schema.schema import Schema
from handful.schema.table import Table

_MOST_COLUMNS = 500  # a change of scale in a wider table shows in any so many
_MOST_ROWS = 20_000

_SHUFFLED_ROWS = 300
_LEAST_IMPORTANCE = 1e-6  # so that a column which the model reads is never 0, as the others are


def warn_if_unlike_training(models: Iterable[Model], table: Table | Read) -> None:
    """An estimator cannot refuse: scikit-learn's own tools probe it with altered rows."""
    for model in models:
        check = model.check(table)
        if warning := check.problem or " ".join(check.doubtful):
            warnings.warn(warning, stacklevel=4)
            return


def check_table(test: Table, training: Table, strata: Any) -> Check:
    """The verdict on `test` of a model that read every column of `training`.

    `strata` names each training row's stratum, such as its class.
    """
    codes, names = pd.factorize(np.asarray(strata), sort=True)
    shared = np.arange(training.n_columns)
    if test.names is not None and training.names is not None:
        present = set(test.names)
        shared = np.flatnonzero([name in present for name in training.names])
    inputs = column_inputs(training, _spread(shared, _MOST_COLUMNS).tolist())
    schema = Schema.of(inputs, training).summarised(training, codes, names)
    if test.n_rows > _MOST_ROWS:
        test = test.rows(_spread(np.arange(test.n_rows), _MOST_ROWS))
    return Check(schema.inputs).add(schema.cells(test, schema.inputs), test.n_rows)


def _spread(places: Any, most: int) -> Any:
    """At most so many, evenly spaced."""
    if len(places) <= most:
        return places
    return places[np.linspace(0, len(places) - 1, most).astype(int)]


def importances(problem: Problem, model: Model, results: Callable[[Floats], Floats]) -> Floats:
    """For each of the table's columns, how far shuffling it moves the results. Sums to 1.

    `results` makes (rows, results) of the formulas' values, which are (formulas, rows).
    """
    rows, weights = stratified_sample(problem.strata, problem.weights, _SHUFFLED_ROWS, seed=0)
    cells = problem.cells(model.formulas, rows)
    order = np.random.default_rng(0).permutation(len(rows))
    positions = sorted({model.schema[name].position for name in model.columns})
    # One long table: the rows as they are, then with each column shuffled in turn.
    columns = {
        leaf: np.concatenate(
            [
                values[order] if model.schema[leaf.name].position == shuffled else values
                for shuffled in [None, *positions]
            ]
        )
        for leaf, values in cells.items()
    }
    outputs = results(evaluate(model.formulas, columns, len(rows) * (1 + len(positions))))
    outputs = outputs.reshape(1 + len(positions), len(rows), -1)
    moves = np.abs(outputs[1:] - outputs[0]).sum(axis=2) @ (weights / weights.sum())
    found = np.zeros(problem.encoding.n_table_columns)
    found[positions] = np.maximum(moves / (moves.sum() or 1), _LEAST_IMPORTANCE)
    return found / (found.sum() or 1)
