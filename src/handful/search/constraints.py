"""What a model may be. The fitter repairs sums to fit, and a search keeps no others."""

import math
from dataclasses import dataclass

import numpy as np

from handful.arrays import Flags, Floats, Ints
from handful.engine.run import Job


@dataclass(frozen=True)
class Constraints:
    max_columns: float = math.inf  # besides the required
    max_length: float = math.inf

    def excess(self, mentions: Floats, readers: Ints, saliency: Floats) -> Flags:
        """(sums, terms) the entries to drop next from sums that are too long, if any are.

        `mentions` is how often each entry names a column. `readers` (sums,) is the same for sums
        whose lengths add up. An entry of infinite `saliency` stays.
        """
        dropped = np.zeros(mentions.shape, bool)
        over = np.bincount(readers, mentions.sum(axis=1)) - self.max_length
        for reader in np.flatnonzero(over > 0):
            is_own = (readers == reader)[:, None] & (mentions > 0) & np.isfinite(saliency)
            places = np.flatnonzero(is_own)
            weakest = places[np.argsort(saliency.flat[places], kind="stable")]
            # Half at a time, as the others then take their place.
            dropped.flat[weakest[: math.ceil(over[reader] / 2)]] = True
        return dropped


UNCONSTRAINED = Constraints()


def constraints_of(job: Job) -> Constraints:
    max_columns = None if job.is_auto else job.max_columns
    return Constraints(max_columns or math.inf, job.max_length or math.inf)
