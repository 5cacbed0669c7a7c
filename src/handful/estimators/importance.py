"""How much a classifier leans on each column."""

import numpy as np

from handful.engine.arrays import Floats
from handful.engine.problem import Problem
from handful.engine.sampling import stratified_sample
from handful.formula.evaluate import evaluate
from handful.model.auction import class_bids, probabilities
from handful.model.team import Team

_ROWS = 1000
_LEAST = 1e-6  # so that a column which the model reads is never 0, as the others are


def importances(problem: Problem, team: Team) -> Floats:
    """For each of the table's columns, how far shuffling it moves the probabilities. Sums to 1."""
    rows, weights = stratified_sample(problem.labels, problem.weights, _ROWS, seed=0)
    cells = problem.cells(team.formulas, rows)
    order = np.random.default_rng(0).permutation(len(rows))
    actions = [bid.action for bid in team.bids]

    def chances(shuffled: int | None) -> Floats:
        columns = {
            leaf: values[order] if team.schema[leaf.name].position == shuffled else values
            for leaf, values in cells.items()
        }
        bids = evaluate(team.formulas, columns, len(rows))
        return probabilities(class_bids(bids, actions, problem.n_classes), team.temperature)

    found, usual = np.zeros(problem.encoding.width), chances(None)
    for position in {team.schema[name].position for name in team.columns}:
        moves = np.abs(chances(position) - usual).sum(axis=1)
        found[position] = max(np.average(moves, weights=weights), _LEAST)
    return found / (found.sum() or 1)
