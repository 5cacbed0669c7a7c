"""The check of new data for the estimators, and for a test set before there is any model."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from handful.estimators.columns import column_inputs
from handful.estimators.targets import check_labels, encode_labels
from handful.formula.checking import Check
from handful.formula.schema import Schema
from handful.formula.table import Table
from handful.model.base import Model

_MOST_COLUMNS = 500  # a change of scale in a wider table shows in any so many
_MOST_ROWS = 20_000


def warn_if_unlike_training(models: Iterable[Model], table: Table) -> None:
    """An estimator cannot refuse: scikit-learn's own tools probe it with altered rows."""
    for model in models:
        if problem := model.check(table).problem:
            warnings.warn(problem, stacklevel=4)
            return


def check_table(test: Table, training: Table, y: Any) -> Check:
    """The verdict on `test` of a model that read every column of `training`, whose labels are y."""
    classes, labels = encode_labels(check_labels(y, training.n_rows))
    shared = np.arange(training.width)
    if test.names is not None and training.names is not None:
        present = set(test.names)
        shared = np.flatnonzero([name in present for name in training.names])
    inputs = column_inputs(training, _spread(shared, _MOST_COLUMNS).tolist())
    schema = Schema.of(inputs, training).summarised(training, labels, classes)
    if test.n_rows > _MOST_ROWS:
        test = test.rows(_spread(np.arange(test.n_rows), _MOST_ROWS))
    return Check(schema.inputs).add(schema.cells(test, schema.inputs), test.n_rows)


def _spread(places: Any, most: int) -> Any:
    """At most so many, evenly spaced."""
    if len(places) <= most:
        return places
    return places[np.linspace(0, len(places) - 1, most).astype(int)]
