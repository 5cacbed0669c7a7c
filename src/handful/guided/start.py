"""Setting a search up on some of the training rows."""

import numpy as np

from handful.engine.arrays import Floats, Ints
from handful.engine.problem import Problem
from handful.engine.sampling import stratified_sample
from handful.guided.basis import Basis
from handful.guided.constants import TUNED
from handful.guided.fitter import Fitter
from handful.guided.losses.base import Loss
from handful.guided.penalties import Penalties
from handful.guided.proposals import open_part
from handful.guided.screens import screen_columns
from handful.guided.settings import GuidedSettings
from handful.guided.sums import Sums


def new_fitter(
    problem: Problem, rows: Ints, loss: Loss, settings: GuidedSettings, seed: int
) -> Fitter:
    """A fitter on a sample of these rows, with each column priced by how it does alone."""
    part, weights = stratified_sample(
        problem.labels[rows], problem.weights[rows], settings.points, seed
    )
    weights, sources = _as_evidence(weights), problem.encoding.sources
    basis = Basis(problem, rows[part], weights)
    penalties = Penalties.blind(sources, weights.sum(), settings.shrinkage, settings.parsimony)
    blind = Fitter(basis, loss, penalties)
    residuals = blind.residuals(blind.fit(Sums.constants(loss.n_roles)))
    gains = screen_columns(basis, open_part(loss, residuals.derivatives), residuals.ridge)
    return Fitter(basis, loss, penalties.ranked(sources, gains))


def _as_evidence(weights: Floats) -> Floats:
    """Weights that add up to what their rows are worth."""
    weights = weights / weights.mean()
    return weights / np.mean(weights**2) ** TUNED.uneven_weights
