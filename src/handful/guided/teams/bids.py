"""What the inner folds' teams bid, and what that says of each path and width."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from handful.engine.arrays import Floats, Ints
from handful.engine.sampling import stratified_sample
from handful.guided.constants import TUNED
from handful.guided.fitter import Fitter
from handful.guided.folds import move_to_score
from handful.guided.paths import Paths, within
from handful.guided.width import Validation
from handful.model.auction import class_bids, probabilities
from handful.sbb.freezing import CALIBRATED_BIDS, fit_temperature

_DOUBT = 1e-3  # bounds what one row can cost


class Bids(NamedTuple):
    """What a fold's teams say of some rows."""

    labels: Ints  # (rows,)
    weights: Floats  # (rows,)
    groups: Ints  # (rows,)
    highest: Floats  # (paths, widths, classes, rows) each class's highest bid


def bids_on(rows: Ints, fitter: Fitter, paths: Paths, widths: Sequence[int]) -> Bids:
    """Of each path's team at each width. This moves the fitter to a sample of those rows."""
    problem = fitter.basis.problem
    teams = [[within(path, width).sums for width in widths] for path in paths]
    rows, weights = move_to_score(fitter, rows, [it for path in teams for it in path])
    highest = [
        [class_bids(fitter.outputs(it), it.roles, problem.n_classes) for it in path]
        for path in teams
    ]
    groups = rows if problem.groups is None else problem.groups[rows]
    return Bids(problem.labels[rows], weights, groups, np.array(highest))


class TeamValidation(Validation):
    """Teams are compared by log-loss, each at its best temperature, and by wrong labels."""

    def __init__(
        self,
        widths: Sequence[int],
        folds: Sequence[Bids],
        error_price: float = 0.0,
        backed: range = range(0),
    ) -> None:
        joined = (np.concatenate(it, axis=-1) for it in zip(*folds, strict=True))
        labels, weights, groups, highest = joined
        # A class of a row or two is all but missing from its fold's training rows: discount it.
        weights = weights * (1 - 1 / (np.bincount(labels)[labels] + 0.1)) ** 2
        some, shares = stratified_sample(labels, weights, CALIBRATED_BIDS // highest.shape[2], 0)
        self._temperatures = np.empty(highest.shape[:2])
        losses = np.empty((*highest.shape[:2], len(labels)))
        for at in np.ndindex(highest.shape[:2]):
            self._temperatures[at] = fit_temperature(
                highest[at][:, some], labels[some], shares, 1.0
            )
            chances = probabilities(highest[at], float(self._temperatures[at]))
            losses[at] = -np.log(chances[np.arange(len(labels)), labels] + _DOUBT)
        is_short = np.array(widths)[:, None] <= TUNED.usual_width
        flaws = error_price * is_short * (highest.argmax(axis=2) != labels)
        super().__init__(widths, losses, weights, groups, highest.shape[2], flaws, backed)

    def temperature(self, width: int) -> float:
        return float(self._temperatures[self.place(max(width, 1))])
