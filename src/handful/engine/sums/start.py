"""Setting a guided search up on some of the training rows."""

from dataclasses import dataclass

import numpy as np

from handful.engine.arrays import Floats, Ints
from handful.engine.problem import Problem
from handful.engine.sampling import stratified_sample
from handful.engine.settings import require_count, require_positive
from handful.engine.sums.basis import Basis
from handful.engine.sums.evolution import Budget
from handful.engine.sums.prices import Prices
from handful.engine.sums.workshop import Workshop

_WORK = 2e10
UNLIMITED_COLUMNS = 100  # where a guided search stops if it is given no limit


@dataclass(frozen=True, kw_only=True)
class GuidedSettings:
    """The settings that both guided searches have."""

    effort: float = 1.0  # scales how long the search may run
    shrinkage: float = 1.0  # scales the pull of weights towards zero
    parsimony: float = 1.0  # scales what a term must earn
    points: int = 8192  # the most rows that a generation works on
    brood: int = 60  # moves in a generation

    def __post_init__(self) -> None:
        for name in ("effort", "shrinkage", "parsimony"):
            require_positive(name, getattr(self, name))
        require_count("points", self.points, 16)
        require_count("brood", self.brood)

    def budget(self, max_columns: int | None, share: float = 1.0) -> Budget:
        patience = max(2, round(5 * (self.effort * share) ** 0.5))
        work = _WORK * self.effort * share
        return Budget(max_columns or UNLIMITED_COLUMNS, self.brood, patience, work)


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
