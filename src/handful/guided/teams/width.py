"""Inner validation: which path to trust at each width, how wide to go, and how sure to be.

Rescoring finished teams would leak the choice of columns, so each fold runs a search of its own.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from handful.engine.arrays import Flags, Floats, Ints
from handful.engine.sampling import stratified_sample
from handful.guided.constants import TUNED
from handful.guided.fitter import Fitter
from handful.guided.paths import EVOLVED, STEADY, Paths, within
from handful.model.auction import class_bids, probabilities
from handful.sbb.freezing import fit_temperature

_SCORED = 4000  # the most rows of a fold
_CALIBRATED = 10_000  # the most bids that set a temperature
_DOUBT = 1e-3  # bounds what one row can cost


class Bids(NamedTuple):
    """What a fold's teams say of some rows."""

    labels: Ints  # (rows,)
    weights: Floats  # (rows,)
    groups: Ints  # (rows,)
    highest: Floats  # (paths, widths, classes, rows) each class's highest bid


def checked_widths(max_columns: int, n_sources: int) -> list[int]:
    """0, 1, 2, ..., and then in steps of about a quarter, until one is as wide as any model."""
    usual = 0, 1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 50, 60, 80
    widest = min(max_columns, n_sources)
    widths = [*usual, *range(100, widest + 100, 50)]
    last = next(it for it in widths if it >= widest)
    return [*(it for it in widths if it < widest), min(last, max_columns)]


def bids_on(rows: Ints, fitter: Fitter, paths: Paths, widths: Sequence[int]) -> Bids:
    """Of each path's team at each width. This moves the fitter to a sample of those rows."""
    basis, problem = fitter.basis, fitter.basis.problem
    part, weights = stratified_sample(problem.labels[rows], problem.weights[rows], _SCORED, 0)
    rows = rows[part]
    teams = [[within(path, width).sums for width in widths] for path in paths]
    basis.keep_only(slot for path in teams for sums in path for slot in sums.slots.tolist())
    basis.move_to(rows, weights)
    highest = [
        [class_bids(fitter.outputs(it), it.roles, problem.n_classes) for it in path]
        for path in teams
    ]
    groups = rows if problem.groups is None else problem.groups[rows]
    return Bids(problem.labels[rows], weights, groups, np.array(highest))


class Validation:
    """The folds' held-out rows together, compared by log-loss on the same rows."""

    def __init__(self, widths: Sequence[int], folds: Sequence[Bids]) -> None:
        joined = (np.concatenate(it, axis=-1) for it in zip(*folds, strict=True))
        labels, weights, groups, highest = joined
        # A class of a row or two is all but missing from its fold's training rows: discount it.
        weights = weights * (1 - 1 / (np.bincount(labels)[labels] + 0.1)) ** 2
        self._widths, self._weights = np.array(widths), weights / weights.sum()
        self._groups = np.unique(groups, return_inverse=True)[1]
        some, shares = stratified_sample(labels, weights, _CALIBRATED // highest.shape[2], 0)
        self._temperatures = np.empty(highest.shape[:2])
        losses = np.empty((*highest.shape[:2], len(labels)))
        for at in np.ndindex(highest.shape[:2]):
            self._temperatures[at] = fit_temperature(
                highest[at][:, some], labels[some], shares, 1.0
            )
            chances = probabilities(highest[at], float(self._temperatures[at]))
            losses[at] = -np.log(chances[np.arange(len(labels)), labels] + _DOUBT)
        # Few rows cannot tell the paths apart, and with few rows the steady one is the safer.
        margin = int(1 / (self._weights @ self._weights) < TUNED.steady_rows)
        self._paths = np.where(
            self._exceeds(losses[STEADY] - losses[EVOLVED], margin), EVOLVED, STEADY
        )
        self._losses = losses[self._paths, np.arange(len(widths))]  # (widths, rows)
        self._worth = TUNED.column_worth * (self._losses[0] @ self._weights)  # of one column

    def place(self, width: int) -> tuple[int, int]:
        """The path to trust at this width, and the place of the nearest checked width."""
        at = min(int(np.searchsorted(self._widths, width)), len(self._widths) - 1)
        return int(self._paths[at]), at

    def temperature(self, width: int) -> float:
        return float(self._temperatures[self.place(max(width, 1))])

    def harms(self, width: int) -> bool:
        """Whether this width is clearly worse than the best of fewer columns."""
        at = self.place(width)[1]
        if at <= 1:
            return False
        best = 1 + np.argmin(self._losses[1:at] @ self._weights)
        return bool(self._exceeds(self._losses[at] - self._losses[best] - self._worth, errors=2))

    def best_width(self, proven: int) -> int:
        """That of least loss, once each column is charged for; or 0 if it may be only luck.

        Among widths that the rows cannot tell apart, the steady path takes the nearest to a usual
        one. The evolved path takes the narrowest, or else `proven`, its width of least cost.
        """
        costs = self._losses + self._worth * self._widths[:, None]
        best = int(np.argmin(costs @ self._weights))
        if not self._exceeds(self._losses[0] - self._losses[best], TUNED.sure):
            return 0
        alike = ~self._exceeds(costs - costs[best], errors=1) & (self._widths > 0)
        widths = self._widths[alike]
        if self._paths[best] == EVOLVED:
            # The folds search less than the main run, which may have found what they could not.
            return int(widths[0]) if self.harms(proven) else max(proven, int(widths[0]))
        if EVOLVED in self._paths[alike]:  # a few columns may be all that there is
            return int(self._widths[best])
        return int(widths[np.abs(np.log(widths / TUNED.usual_width)).argmin()])

    def _exceeds(self, differences: Floats, errors: float) -> Flags:
        """Whether the mean of (..., rows) is above 0 by so many standard errors."""
        means = differences @ self._weights
        shares = (differences - means[..., None]) * self._weights
        by_group = np.apply_along_axis(lambda it: np.bincount(self._groups, it), -1, shares)
        return means > errors * np.linalg.norm(by_group, axis=-1)
