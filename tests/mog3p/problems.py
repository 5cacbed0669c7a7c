"""Small generated problems."""

import numpy as np

from handful import ClassicProjectionSettings, FormulaProjector
from handful.schema.table import Table


def blobs(n_rows=60, n_columns=6, n_classes=3, seed=0):
    """Only the first two columns say anything about the class."""
    y = np.arange(n_rows) % n_classes
    X = np.random.default_rng(seed).normal(size=(n_rows, n_columns))
    angles = 2 * np.pi * y / n_classes + 0.5
    X[:, :2] += 2 * np.column_stack([np.cos(angles), np.sin(angles)])
    return X, y


def problem_of(X, y, groups=None, sample_weight=None, class_weight=None):
    estimator = FormulaProjector(class_weight=class_weight)
    return estimator._problem(Table(X), y, sample_weight, groups)


def small(**settings):
    return ClassicProjectionSettings(**{"population": 30, "archive": 10, "folds": 3} | settings)


def projector(**parameters):
    defaults = {"search": "classic", "max_generations": 3, "settings": small(), "random_state": 0}
    return FormulaProjector(**defaults | parameters)
