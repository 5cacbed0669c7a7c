"""Judging individuals, whatever their genome, from the values of their axes."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from hashlib import sha256
from typing import Any, NamedTuple, TypeVar

import numpy as np

from handful.engine.arrays import Floats, Ints
from handful.engine.folds import fold_numbers
from handful.engine.problem import Problem
from handful.engine.run import Control
from handful.engine.sampling import stratified_sample
from handful.errors import HandfulError
from handful.mog3p.axes import standardised
from handful.mog3p.classifiers import FITNESSES, MixedPanel, Pause, go_on, named
from handful.mog3p.indices import index_of
from handful.mog3p.settings import ProjectionSettings

G = TypeVar("G")

_REMEMBERED = 100_000  # verdicts


class Verdict(NamedTuple):
    classifiability: float
    separation: float
    judges: dict[str, float]  # each one's score; may be empty unless asked for in full


class _Stopped(Exception):
    pass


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

    def verdict(self, points: Floats, in_full: bool = False, pause: Pause = go_on) -> Verdict:
        """Many genomes draw the same picture, which is judged only once."""
        if (scaled := standardised(points)) is None:
            return Verdict(0.0, self._index.worst, dict.fromkeys(named(self.settings.judges), 0.0))
        key = sha256(scaled.T.tobytes()).digest()
        verdict = self._verdicts.get(key)
        if verdict is None or (in_full and not verdict.judges):
            if len(self._verdicts) >= _REMEMBERED:
                self._verdicts.clear()
            verdict = self._verdicts[key] = self._judge(scaled, in_full, pause)
        return verdict

    def verdicts(
        self, genomes: Sequence[G], points: Callable[[G], Floats], in_full: bool = False
    ) -> list[Verdict]:
        """In order, over threads. If the run is stopped, those of the first few genomes only."""

        def judge(genome: G) -> Verdict:
            self._heed_stop()
            return self.verdict(points(genome), in_full, self._heed_stop)

        verdicts: list[Verdict] = []
        # A stopped run needs one real picture. And Ctrl-C reaches a compiler only on this thread.
        while not self._verdicts and len(verdicts) < len(genomes):
            verdicts.append(self.verdict(points(genomes[len(verdicts)]), in_full))
        self.control.note_result()
        with ThreadPoolExecutor(self.threads) as pool, suppress(_Stopped):
            spread: Any = pool.map if self.threads > 1 else map
            for verdict in spread(judge, genomes[len(verdicts) :]):
                verdicts.append(verdict)
        return verdicts

    def _judge(self, scaled: Floats, in_full: bool, pause: Pause) -> Verdict:
        fitness, scores = self.settings.fitness, {}
        classifiability = None if in_full else self._panel.shortcut(scaled, fitness)
        if classifiability is None:
            scores = self._panel.scores(scaled, pause)
            classifiability = float(FITNESSES[fitness](list(scores.values())))
        return Verdict(classifiability, self._index(scaled, self.labels, self.weights), scores)

    def _heed_stop(self) -> None:
        if self.control.should_stop():
            raise _Stopped


def _folds(labels: Ints, groups: Ints | None, n_folds: int, seed: int) -> Ints:
    """No more folds than the smallest class has rows, but two at least."""
    folds = fold_numbers(labels, groups, max(2, min(n_folds, np.bincount(labels).min())), seed)
    if not folds.any():
        raise HandfulError("All rows are in one group, so none can be held out. Give two or more.")
    return folds
