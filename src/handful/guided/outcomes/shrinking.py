"""How hard to shrink a formula's weights, which the inner folds decide for each path and width.

Spectra need next to no shrinkage, and a weak signal in many genes needs as much as all the rows.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from handful.engine.arrays import Floats, Ints
from handful.guided.basis import Points
from handful.guided.constants import TUNED
from handful.guided.fitter import Fitted, Fitter
from handful.guided.folds import Fold, move_to_score
from handful.guided.losses.base import OutcomeLoss
from handful.guided.paths import paths_of, within
from handful.guided.search import Search
from handful.guided.sums import Sums
from handful.guided.width import Validation

EFFORT = 10  # two shrinkages can differ by less than the search would notice


class Outputs(NamedTuple):
    """What a fold's formulas say of its held-out rows."""

    rows: Ints
    weights: Floats  # (rows,)
    values: Floats  # (paths, widths, shrinkages, rows)


def shrunk(fitter: Fitter, sums: Sums, share: float) -> Fitter:
    """A fitter that holds these sums as firmly as this share of the rows would."""
    old = fitter.penalties
    factor = share * old.n_rows * old.row / old.ridge(len(fitter.basis.sources_of(sums.slots)))
    penalties = replace(old, firmness=old.firmness * factor)
    return Fitter(fitter.basis, fitter.loss.for_shrinkage(), penalties)


def held_out_outputs(search: Search, fold: Fold, widths: Sequence[int]) -> Outputs:
    fitter = search.fitter
    models = [[within(path, width) for width in widths] for path in paths_of(search)]
    refits = {it: _refits(fitter, it) for it in {it for path in models for it in path}}
    rows, weights = move_to_score(fitter, fold.held_out, [it.sums for it in refits])
    outputs = {it: [fitter.outputs(sums)[0] for sums in refits[it]] for it in refits}
    return Outputs(rows, weights, np.array([[outputs[it] for it in path] for path in models]))


def _refits(fitter: Fitter, fitted: Fitted) -> list[Sums]:
    """The same terms under each shrinkage, from firm to slack.

    Each starts afresh: coming from a firmer one, it would stop short where the noise is small.
    """
    fitters = (shrunk(fitter, fitted.sums, share) for share in TUNED.shrinkages)
    return [firm.fit(fitted.sums, EFFORT).sums for firm in fitters]


class OutcomeValidation(Validation):
    """Formulas are compared by their loss, each at the shrinkage that suits it."""

    def __init__(self, widths: Sequence[int], folds: Sequence[Outputs], loss: OutcomeLoss) -> None:
        rows, weights, values = (np.concatenate(it, axis=-1) for it in zip(*folds, strict=True))
        problem = loss.problem
        self.points = Points(rows, problem.labels[rows], weights.astype(np.float32))
        losses = loss.by_row(self.points, values.reshape(-1, len(rows))).reshape(values.shape)
        # The firmest within a nat of the best, as a slack one can fail badly on other rows.
        totals = losses @ weights
        least = totals.min(axis=2, keepdims=True)
        is_close = totals <= least + np.abs(least) * 2 / len(rows)  # Cox's may be negative
        self._best, self._values = is_close.argmax(axis=2), values
        best = np.take_along_axis(losses, self._best[..., None, None], axis=2)[:, :, 0]
        groups = rows if problem.groups is None else problem.groups[rows]
        super().__init__(widths, best, weights, groups)

    def shrinkage(self, width: int) -> float:
        return TUNED.shrinkages[self._best[self.place(width)]]

    def outputs(self, width: int) -> Floats:
        """On the held-out `points`, of the folds' formulas of this width."""
        place = self.place(width)
        return self._values[place][self._best[place]]
