"""Inner validation: how wide a team the rows can support, and how sure it should be.

Rescoring finished teams would leak the choice of columns, so each fold runs a search of its own.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from handful.engine.arrays import Floats, Ints
from handful.engine.sampling import stratified_sample
from handful.guided.constants import TUNED
from handful.guided.search import Search
from handful.guided.teams.path import path_of
from handful.model.auction import class_bids, probabilities
from handful.sbb.freezing import fit_temperature

_HELD_OUT = 4000  # the most rows of a fold that are scored
_CALIBRATED = 1500  # the most rows that set a temperature


class HeldOut(NamedTuple):
    labels: Ints
    weights: Floats
    groups: Ints
    bids: Floats  # (widths, classes, rows) each class's highest


def checked_widths(max_columns: int) -> list[int]:
    """0, 1, 2, ..., and then in steps of about a quarter."""
    widths = [0]
    while widths[-1] < max_columns:
        widths.append(min(max_columns, widths[-1] + max(1, round(widths[-1] / 4))))
    return widths


def held_out(search: Search, rows: Ints, widths: Sequence[int]) -> HeldOut:
    """What a fold's best team at each width bids on rows that its search never saw."""
    problem, fitter, path = search.fitter.basis.problem, search.fitter, path_of(search).teams
    part, weights = stratified_sample(problem.labels[rows], problem.weights[rows], _HELD_OUT, 0)
    rows = rows[part]
    fitter.basis.keep_only(slot for team in path for slot in team.sums.slots.tolist())
    fitter.basis.move_to(rows, weights)
    bids = []
    for width in widths:
        sums = [team for team in path if team.width <= width][-1].sums
        bids.append(class_bids(fitter.outputs(sums).astype(float), sums.roles, problem.n_classes))
    groups = rows if problem.groups is None else problem.groups[rows]
    return HeldOut(problem.labels[rows], weights, groups, np.array(bids))


class Validation:
    """The folds' held-out rows together, compared width by width."""

    def __init__(self, widths: Sequence[int], folds: Sequence[HeldOut]) -> None:
        joined = (np.concatenate(it, axis=-1) for it in zip(*folds, strict=True))
        labels, weights, groups, bids = joined
        self._widths = np.array(widths)
        self._weights, self._groups = (
            weights / weights.sum(),
            np.unique(groups, return_inverse=True)[1],
        )
        rows, row_weights = stratified_sample(labels, weights, _CALIBRATED, 0)
        self._temperatures = [
            fit_temperature(it[:, rows], labels[rows], row_weights) for it in bids
        ]
        chances = [
            probabilities(highest, temperature)[np.arange(len(labels)), labels]
            for highest, temperature in zip(bids, self._temperatures, strict=True)
        ]
        self._log_losses = -np.log(np.array(chances) + 1e-3)
        self._errors = 1.0 * (bids.argmax(axis=1) != labels)

    def narrowest(self) -> int:
        """The fewest columns that cannot be told from the best, by the keener measure."""
        return int(self._like_the_best(self._log_losses).min())

    def widest(self) -> int:
        """The most columns that are not clearly worse than the best."""
        return int(self._like_the_best(self._errors).max())

    def temperature(self, width: int) -> float:
        return float(f"{np.interp(width, self._widths[1:], self._temperatures[1:]):.2g}")

    def _like_the_best(self, losses: Floats) -> Ints:
        """The widths within two standard errors of the best, compared on the same rows."""
        excess = losses - losses[np.argmin(losses @ self._weights)]
        means = excess @ self._weights
        shares = (excess - means[:, None]) * self._weights
        errors = np.array([np.linalg.norm(np.bincount(self._groups, it)) for it in shares])
        return self._widths[means <= np.maximum(2 * errors, TUNED.negligible)]
