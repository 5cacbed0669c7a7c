"""Setting a guided search up on some of the training rows."""

import numpy as np

from handful.engine.arrays import Floats, Ints
from handful.engine.problem import Problem
from handful.engine.sampling import stratified_sample
from handful.guided.basis import Basis
from handful.guided.prices import Prices
from handful.guided.settings import GuidedSettings
from handful.guided.workshop import Workshop


def new_workshop(problem: Problem, rows: Ints, settings: GuidedSettings, seed: int) -> Workshop:
    part, weights = stratified_sample(
        problem.labels[rows], problem.weights[rows], settings.points, seed
    )
    weights = as_evidence(weights)
    prices = Prices(problem, weights.sum(), settings.shrinkage, settings.parsimony)
    return Workshop(Basis(problem, rows[part], weights), prices)


def as_evidence(weights: Floats) -> Floats:
    """Weights that add up to what their rows are worth. Uneven ones are worth less."""
    weights = weights / weights.mean()
    return weights / np.mean(weights**2) ** 0.6
