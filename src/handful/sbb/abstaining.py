"""Giving frozen teams the limits past which they call a row unknown."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from handful.engine.problem import Problem
from handful.engine.sampling import stratified_sample
from handful.formula.summary import Floats
from handful.model.abstention import Abstention, margins
from handful.model.front import Front
from handful.model.team import Team
from handful.sbb.threshold import Fold

_ROWS = 1500  # enough to place a limit that one row in twenty passes


def with_abstention(
    team: Team, problem: Problem, folds_at: Callable[[int], Sequence[Fold]] | None = None
) -> Team:
    """The team and its front. `folds_at` gives what the inner folds' models of a width said."""
    rows, _ = stratified_sample(problem.labels, problem.sample_weights, _ROWS, seed=0)
    table = problem.table if len(rows) == len(problem.labels) else problem.table.rows(rows)
    cells = team.schema.cells(table, team.schema.inputs)
    teams = []
    for it in team.front:
        held_out = np.concatenate([*map(_margins, folds_at(it.width))]) if folds_at else None
        found = Abstention.fit(it.signs(cells, len(rows)), problem.n_classes, held_out)
        teams.append(replace(it, abstention=found))
    return Front(teams)[team.front.index(team)]


def _margins(fold: Fold) -> Floats:
    """Each fold has a scale of its own, so they are in spreads from its mean in training."""
    held_out, training = (margins(it.highest.astype(float)) for it in fold)
    return (held_out - training.mean()) / (training.std() or np.inf)
