"""How much a classifier leans on each column."""

import numpy as np

from handful.engine.arrays import Floats
from handful.engine.problem import Problem
from handful.engine.sampling import stratified_sample
from handful.formula.evaluate import evaluate
from handful.model.auction import class_bids, probabilities
from handful.model.team import Team

_ROWS = 300
_LEAST = 1e-6  # so that a column which the model reads is never 0, as the others are


def importances(problem: Problem, team: Team) -> Floats:
    """For each of the table's columns, how far shuffling it moves the probabilities. Sums to 1."""
    rows, weights = stratified_sample(problem.labels, problem.weights, _ROWS, seed=0)
    cells = problem.cells(team.formulas, rows)
    order = np.random.default_rng(0).permutation(len(rows))
    positions = sorted({team.schema[name].position for name in team.columns})
    # One long table: the rows as they are, then with each column shuffled in turn.
    columns = {
        leaf: np.concatenate(
            [
                values[order] if team.schema[leaf.name].position == it else values
                for it in [None, *positions]
            ]
        )
        for leaf, values in cells.items()
    }
    bids = evaluate(team.formulas, columns, len(rows) * (1 + len(positions)))
    highest = class_bids(bids, [bid.action for bid in team.bids], problem.n_classes)
    chances = probabilities(highest, team.temperature).reshape(-1, len(rows), problem.n_classes)
    moves = np.abs(chances[1:] - chances[0]).sum(axis=2) @ (weights / weights.sum())
    found = np.zeros(problem.encoding.width)
    found[positions] = np.maximum(moves, _LEAST)
    return found / (found.sum() or 1)
