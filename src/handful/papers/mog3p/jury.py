"""Judging individuals, whatever their genome, from the values of their axes."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from hashlib import sha256
from typing import Any, NamedTuple, TypeVar

import numpy as np

from handful.arrays import Floats, Ints
from handful.engine.problem import ClassProblem
from handful.engine.run import Control, clock
from handful.errors import HandfulError
from handful.formula.nodes import Formula
from handful.papers.mog3p.classifiers import (
    FITNESSES,
    MixedPanel,
    Pause,
    go_on,
    named,
    standardised,
)
from handful.papers.mog3p.indices import index_of, own_number
from handful.papers.mog3p.settings import (
    OBJECTIVES,
    ClassicProjectionSettings,
    Objective,
    ProjectionSettings,
)
from handful.sampling import fold_numbers, stratified_sample

G = TypeVar("G")

_REMEMBERED = 100_000  # verdicts
_GRACE_SECONDS = 0.4  # how long the finalists may be judged once the run is stopped


class Verdict(NamedTuple):
    classifiability: float
    separation: float
    judges: dict[str, float]  # each one's score; may be empty unless asked for in full
    own: tuple[float, ...] = ()  # the values of the user's objectives


class Picture(NamedTuple):
    """What an objective of the user's own is given."""

    points: Floats  # (rows, axes), standardised
    labels: Ints
    formulas: Sequence[Formula]
    columns: list[str]
    length: int


class _Stopped(Exception):
    pass


class Jury:
    """The rows, folds, panel and index of one run. Points are (len(rows), axes), in any units.

    A projection with a constant axis or collinear axes scores 0, and is worst on the index and
    on the user's objectives.
    """

    def __init__(
        self,
        problem: ClassProblem,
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
        seldom = not isinstance(settings, ClassicProjectionSettings)  # only finalists are judged
        self._panel = MixedPanel(self.labels, self.folds, self.weights, settings.judges, seldom)
        self._index = index_of(settings.index)
        self.objectives: Sequence[Objective] = getattr(settings, "objectives", OBJECTIVES)
        self._own = [objective for objective in self.objectives if callable(objective)]
        self._verdicts: dict[bytes, Verdict] = {}
        self._give_up_at = math.inf

    def verdict(self, points: Floats, in_full: bool = False) -> Verdict:
        """Always given: if the run is overdue, then from the folds done by then."""
        return self._verdict(points, in_full, go_on, self._is_overdue)

    def verdicts(
        self,
        genomes: Sequence[G],
        points: Callable[[G], Floats],
        in_full: bool = False,
        formulas: Callable[[Any], Sequence[Formula]] = tuple,
    ) -> list[Verdict]:
        """In order, over threads. If the run is stopped, those of the first few genomes only.

        Verdicts in full are for the finalists, of which the first is always judged, and the others
        until the run is overdue.
        """
        must_stop = self._is_overdue if in_full else self.control.should_stop

        def pause() -> None:
            if must_stop():
                raise _Stopped

        def judge(genome: G, is_needed: bool = False) -> Verdict:
            if is_needed:
                verdict = self.verdict(found := points(genome), in_full)
            else:
                pause()
                verdict = self._verdict(found := points(genome), in_full, pause, lambda: False)
            return self._with_own(verdict, found, formulas(genome)) if self._own else verdict

        verdicts: list[Verdict] = []
        # A stopped run needs one real picture. And Ctrl-C reaches a compiler only on this thread.
        for genome in genomes:
            if self._verdicts and (verdicts or not in_full):
                break
            verdicts.append(judge(genome, is_needed=True))
        self.control.note_result()
        with ThreadPoolExecutor(self.threads) as pool, suppress(_Stopped):
            spread: Any = pool.map if self.threads > 1 else map
            for verdict in spread(judge, genomes[len(verdicts) :]):
                verdicts.append(verdict)
        return verdicts

    def to_minimise(self, verdict: Verdict, size: int) -> tuple[float, ...]:
        """The value of each objective."""
        values = -verdict.classifiability, verdict.separation, size
        usual, own = dict(zip(OBJECTIVES, values, strict=True)), iter(verdict.own)
        return tuple(next(own) if callable(name) else usual[name] for name in self.objectives)

    def _with_own(self, verdict: Verdict, points: Floats, axes: Sequence[Formula]) -> Verdict:
        if (scaled := standardised(points)) is None:
            return verdict._replace(own=(math.inf,) * len(self._own))
        scaled.flags.writeable = False  # every objective sees the same points
        columns = sorted({leaf.name for axis in axes for leaf in axis.leaves})
        picture = Picture(scaled, self.labels.copy(), axes, columns, max(a.length for a in axes))
        return verdict._replace(own=tuple(own_number(own, picture) for own in self._own))

    def _verdict(
        self, points: Floats, in_full: bool, pause: Pause, is_late: Callable[[], bool]
    ) -> Verdict:
        """Many genomes draw the same picture, which is judged only once."""
        if (scaled := standardised(points)) is None:
            return Verdict(0.0, self._index.worst, dict.fromkeys(named(self.settings.judges), 0.0))
        key = sha256(scaled.T.tobytes()).digest()
        known = self._verdicts.get(key)
        if known is not None and (known.judges or not in_full):
            return known
        fitness, scores, classifiability = self.settings.fitness, {}, None
        if not in_full and "classifiability" not in self.objectives:
            classifiability = math.nan
        elif not in_full and not callable(fitness):
            classifiability = self._panel.shortcut(scaled, fitness)
        if classifiability is None:
            scores = self._panel.scores(scaled, pause, is_late)
            classifiability = self._combined(scores)
        verdict = Verdict(classifiability, self._index(scaled, self.labels, self.weights), scores)
        if len(self._verdicts) >= _REMEMBERED:
            self._verdicts.clear()
        self._verdicts[key] = verdict
        return verdict

    def _combined(self, scores: dict[str, float]) -> float:
        if not callable(fitness := self.settings.fitness):
            return float(FITNESSES[fitness](list(scores.values())))
        if not 0 <= round(share := own_number(fitness, dict(scores)), 9) <= 1:
            raise HandfulError(f"fitness gave {share}. Return 0 to 1, higher for better.")
        return min(max(share, 0.0), 1.0)

    def _is_overdue(self) -> bool:
        """Whether the grace has run out that began when the run was first seen to be stopped."""
        if self.control.should_stop():
            self._give_up_at = min(self._give_up_at, clock() + _GRACE_SECONDS)
        return clock() > self._give_up_at


def _folds(labels: Ints, groups: Ints | None, n_folds: int, seed: int) -> Ints:
    """No more folds than the smallest class has rows, but two at least."""
    folds = fold_numbers(labels, groups, max(2, min(n_folds, np.bincount(labels).min())), seed)
    if not folds.any():
        raise HandfulError("All rows are in one group, so none can be held out. Give two or more.")
    return folds
