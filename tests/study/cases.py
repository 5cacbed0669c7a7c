"""Small problems and quick searches."""

import numpy as np
import pandas as pd

from handful import (
    ClassicProjectionSettings,
    FormulaProjector,
    GuidedProjectionSettings,
    GuidedTeamSettings,
    TeamClassifier,
)
from handful.model.file import to_bytes

JUDGES = ("naive_bayes", "logistic", "nearest_neighbour")
SETTINGS = {
    ("team", "guided"): GuidedTeamSettings(brood=3, inner_folds=0),
    ("team", "classic"): None,
    ("picture", "guided"): GuidedProjectionSettings(brood=3, judges=JUDGES),
    ("picture", "classic"): ClassicProjectionSettings(population=6, archive=4, judges=JUDGES),
}


def quick(kind="team", search="guided", **changes):
    parameters = {"max_columns": 4, "max_generations": 2, "random_state": 0}
    parameters |= {"search": search, "settings": SETTINGS[kind, search]} | changes
    return (TeamClassifier if kind == "team" else FormulaProjector)(**parameters)


def planted(n_rows=90, n_columns=8, seed=0):
    """Columns c0 and c1 tell three classes apart, though not perfectly."""
    generator = np.random.default_rng(seed)
    codes = np.arange(n_rows) % 3
    X = generator.normal(size=(n_rows, n_columns))
    X[:, :2] += 3 * np.eye(3)[codes, :2]
    frame = pd.DataFrame(X.round(3), columns=[f"c{at}" for at in range(n_columns)])
    return frame, np.array(["ant", "bee", "cat"])[codes]


def noise(n_rows=60, n_columns=5_000, seed=0):
    return np.random.default_rng(seed).normal(size=(n_rows, n_columns)), np.arange(n_rows) % 2


def contents(study):
    """All that a study found, as bytes and text."""
    models = [study.model, *study.validation.models.values()]
    tables = {name: it.to_csv() for name, it in study.tables().items()}
    return [*map(to_bytes, models), tables, str(study)]
