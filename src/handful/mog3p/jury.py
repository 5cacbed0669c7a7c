"""Judging individuals, whatever their genome, from the values of their axes."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from typing import NamedTuple, TypeVar

import numpy as np

from handful.engine.arrays import Floats, Ints
from handful.engine.folds import fold_numbers
from handful.engine.problem import Problem
from handful.engine.run import Control
from handful.engine.sampling import stratified_sample
from handful.errors import HandfulError
from handful.mog3p.axes import standardised
from handful.mog3p.classifiers import FITNESSES, MixedPanel, named
from handful.mog3p.indices import index_of
from handful.mog3p.settings import ProjectionSettings

G = TypeVar("G")

_REMEMBERED = 200_000  # verdicts


class Verdict(NamedTuple):
    classifiability: float
    separation: float


class Jury:
    """The rows, folds, panel and index of one run. Points are (len(rows), axes), in any units.

    A projection with a constant axis or collinear axes scores 0, and gets the worst index.
    """

    def __init__(
        self,
        problem: Problem,
        settings: ProjectionSettings,
        seed: int,
        control: Control | None = None,
        threads: int = 1,
    ) -> None:
        self.problem, self.settings = problem, settings
        self.control, self.threads = control or Control(), threads
        size = settings.max_rows or len(problem.labels)
        self.rows, self.weights = stratified_sample(problem.labels, problem.weights, size, seed)
        self.labels = problem.labels[self.rows]
        groups = None if problem.groups is None else problem.groups[self.rows]
        self.folds = _folds(self.labels, groups, settings.folds, seed)
        self._panel = MixedPanel(self.labels, self.folds, self.weights, settings.judges)
        self._index = index_of(settings.index)
        self._verdicts: dict[bytes, Verdict] = {}

    def verdict(self, points: Floats) -> Verdict:
        """Many genomes draw the same picture, which is judged only once."""
        if (scaled := standardised(points)) is None:
            return Verdict(0.0, self._index.worst)
        key = sha256(scaled.T.tobytes()).digest()
        if (verdict := self._verdicts.get(key)) is None:
            if len(self._verdicts) >= _REMEMBERED:
                self._verdicts.clear()
            verdict = self._verdicts[key] = Verdict(
                self._panel.classifiability(scaled, self.settings.fitness),
                self._index(scaled, self.labels, self.weights),
            )
        return verdict

    def verdicts(self, genomes: Sequence[G], points: Callable[[G], Floats]) -> list[Verdict]:
        """In order, over threads. If the run is stopped, those of the first few genomes only."""

        def judge(genome: G) -> Verdict | None:
            return None if self.control.should_stop() else self.verdict(points(genome))

        verdicts: list[Verdict] = []
        # A stopped run needs one real picture. And Ctrl-C reaches a compiler only on this thread.
        while not self._verdicts and len(verdicts) < len(genomes):
            verdicts.append(self.verdict(points(genomes[len(verdicts)])))
        self.control.has_result = True
        with ThreadPoolExecutor(self.threads) as pool:
            for verdict in (pool.map if self.threads > 1 else map)(judge, genomes[len(verdicts) :]):
                if verdict is None:
                    break
                verdicts.append(verdict)
        return verdicts

    def full_verdict(self, points: Floats) -> tuple[Verdict, dict[str, float]]:
        """With each judge's score."""
        if (scaled := standardised(points)) is None:
            return self.verdict(points), dict.fromkeys(named(self.settings.judges), 0.0)
        scores = self._panel.scores(scaled)
        classifiability = float(FITNESSES[self.settings.fitness](list(scores.values())))
        return Verdict(classifiability, self._index(scaled, self.labels, self.weights)), scores


def _folds(labels: Ints, groups: Ints | None, n_folds: int, seed: int) -> Ints:
    """No more folds than the smallest class has rows, but two at least."""
    folds = fold_numbers(labels, groups, max(2, min(n_folds, np.bincount(labels).min())), seed)
    if not folds.any():
        raise HandfulError("All rows are in one group, so none can be held out. Give two or more.")
    return folds
