"""How far the training studies disagree about a term, which may then not hold in the next."""

import numpy as np

from handful.arrays import Floats, Ints
from handful.engine.problem import Problem

MOST_STUDIES, ROWS_A_STUDY = 30, 10  # more or smaller groups are patients, and not studies
_PRICE = 0.25  # nats for each unit of chi-square: half of what an effect of that size would earn
_DISTRUST = 3  # a slope that one of two studies lacks counts for half


class Studies:
    """The studies that some rows come from. Without such groups, the rows are one study."""

    def __init__(self, problem: Problem, rows: Ints) -> None:
        groups = np.zeros(len(rows)) if problem.groups is None else problem.groups[rows]
        names, self.places = np.unique(groups, return_inverse=True)
        self.count = len(names)
        if self.count > min(MOST_STUDIES, len(rows) / ROWS_A_STUDY):
            self.count, self.places = 1, np.zeros_like(self.places)
        # A cell is a stratum in a study.
        n_strata = len(problem.stratum_names)
        cells, self._cells, self._sizes = np.unique(
            self.places * n_strata + problem.strata[rows],
            return_inverse=True,
            return_counts=True,
        )
        study, stratum = np.divmod(cells, n_strata)
        effects = np.hstack([np.eye(self.count)[study], np.eye(n_strata)[stratum]])
        vectors, lengths, _ = np.linalg.svd(effects * np.sqrt(self._sizes)[:, None], False)
        self._explained = vectors[:, lengths > 1e-9]

    def price(self, values: Floats) -> float:
        """How much more than by chance a term's differences between strata vary by study.

        That is Cochran's Q: the part of the cells' means that study and stratum do not explain.
        """
        freedom = len(self._sizes) - self._explained.shape[1]
        if not freedom or not (variance := values.var()):
            return 0.0
        means = np.bincount(self._cells, values) / np.sqrt(self._sizes)
        unexplained = means @ means - np.sum((means @ self._explained) ** 2)
        return _PRICE * max(0.0, float(unexplained / variance) - freedom)

    def split(self, gradients: Floats) -> Floats:
        """Each study's part (studies, sums, rows), centred so that its level earns nothing."""
        inside = np.eye(self.count, dtype=np.float32)[self.places].T[:, None]
        means = (gradients * inside).sum(axis=2, keepdims=True) / inside.sum(axis=2, keepdims=True)
        return (gradients - means) * inside

    def agreed(self, slopes: Floats) -> Floats:
        """The total of each study's slopes (studies, ...), less what the studies differ by."""
        shares = (np.bincount(self.places) / len(self.places)).reshape(-1, *[1] * (slopes.ndim - 1))
        total = slopes.sum(axis=0)
        spread = np.sum((slopes - shares * total) ** 2 / shares, axis=0)
        return np.sign(total) * total**2 / (np.sqrt(total**2 + _DISTRUST * spread) + 1e-30)
