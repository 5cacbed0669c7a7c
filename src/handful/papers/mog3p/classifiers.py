"""The classifiers that judge a picture, compiled or the user's own, and the scale they read."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.dummy import DummyClassifier

from handful.arrays import Floats, Ints
from handful.errors import HandfulError
from handful.formula.operators import LIMIT
from handful.papers.judges.panel import Fitness, Panel, fit_judge, judge_number

FITNESSES: dict[str, Any] = {"minimum": np.min, "maximum": np.max, "mean": np.mean}
Pause = Callable[[], None]

# From here one individual can take from a fiftieth of a second to several seconds.
_MANY_CLASSES, _MANY_ROWS = 5, 5_000

_ROUNDING = 1e-13  # a spread this small beside the values is rounding error
_COLLINEAR = 1e-8  # the least variance of standardised points in any direction
_GRID = 2.0**30  # steps to a standard deviation

_FAR = 1e30  # a new row is held within this many spreads, for classifiers that work in float32


def go_on() -> None:
    """The pause that never raises."""


def named(judges: Sequence[Any]) -> dict[str, Any]:
    """The judges by name. The user's go by their types: SVC, SVC_2 and so on."""
    by_name: dict[str, Any] = {}
    seen: Counter[str] = Counter()
    for judge in judges:
        if isinstance(judge, str):
            judge_number(judge)
        elif not (isinstance(judge, BaseEstimator) and is_classifier(judge)):
            raise HandfulError(
                f"{judge!r} cannot judge. Give a judge's name, or a scikit-learn classifier "
                "such as GaussianNB()."
            )
        name = judge if isinstance(judge, str) else type(judge).__name__
        seen[name] += 1
        if seen[name] > 1 and not isinstance(judge, str):
            name = f"{name}_{seen[name]}"
        by_name[name] = judge
    return by_name


def fit_classifier(judge: Any, points: Floats, labels: Ints) -> Any:
    """Something that predicts class codes from points."""
    if isinstance(judge, str):
        return fit_judge(judge, points, labels)
    if labels.min() == labels.max():
        return DummyClassifier().fit(points, labels)
    # Seeded, or the same points would not always get the same score.
    unseeded = [
        name
        for name, value in judge.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    return clone(judge).set_params(**dict.fromkeys(unseeded, 0)).fit(points, labels)


class MixedPanel:
    """A `Panel` in which scikit-learn classifiers may sit too.

    One that is `seldom` asked goes fit by fit, as a slow one does, and so compiles no other judge.
    """

    def __init__(
        self,
        labels: Ints,
        folds: Ints,
        weights: Floats,
        judges: Sequence[Any],
        seldom: bool = False,
    ) -> None:
        self._labels, self._folds, self._weights = labels, folds, weights
        self._judges = named(judges)
        self._own = {
            name: judge for name, judge in self._judges.items() if not isinstance(judge, str)
        }
        compiled = [name for name in self._judges if name not in self._own]
        self._compiled = Panel(labels, folds, weights, compiled) if compiled else None
        is_large = labels.max() + 1 >= _MANY_CLASSES or len(labels) > _MANY_ROWS
        self.is_slow = seldom or is_large or bool(self._own)
        self._try_own_judges()

    def scores(self, points: Floats, pause: Pause, is_late: Callable[[], bool]) -> dict[str, float]:
        """A slow panel calls `pause`, which may raise, before each fit.

        If `is_late`, its compiled judges settle for the folds that they have done, one at least.
        """
        scores = {name: self._score(judge, points, pause) for name, judge in self._own.items()}
        if panel := self._compiled:
            steps = panel.running_scores(points, pause) if self.is_slow else [panel.scores(points)]
            for found in steps:
                scores.update(zip(panel.judges, found.tolist(), strict=True))
                if is_late():
                    break
        return {name: scores[name] for name in self._judges}

    def shortcut(self, points: Floats, fitness: Fitness) -> float | None:
        """The classifiability alone, by early exits.

        None from a slow panel: a stopped run has no time to find its scores later.
        """
        if self._compiled is None or self.is_slow:
            return None
        return self._compiled.classifiability(points, fitness)

    def _score(self, judge: Any, points: Floats, pause: Pause) -> float:
        try:
            is_correct = self._cross_validate(judge, points, pause) == self._labels
        except ValueError:  # such as a singular covariance, which must not end the search
            return 0.0
        return float((self._weights * is_correct).sum() / self._weights.sum())

    def _cross_validate(self, judge: Any, points: Floats, pause: Pause) -> Ints:
        predicted = np.empty_like(self._labels)
        for fold in np.unique(self._folds):
            pause()
            test = self._folds == fold
            fitted = fit_classifier(judge, points[~test], self._labels[~test])
            predicted[test] = fitted.predict(points[test])
        return predicted

    def _try_own_judges(self) -> None:
        """One that fails on harmless points would silently score 0 on all."""
        points = np.random.default_rng(0).normal(size=(len(self._labels), 2))
        for name, judge in self._own.items():
            try:
                self._cross_validate(judge, points, go_on)
            except ValueError as error:
                raise HandfulError(
                    f"{name} cannot judge these rows: {str(error).rstrip('.')}. "
                    "Change its parameters, or leave it out of judges."
                ) from error


class AxisScale(NamedTuple):
    """What standardises each axis. Called on points, it standardises them."""

    centre: Floats
    spread: Floats  # infinite for a constant axis, which then becomes 0

    @classmethod
    def of(cls, points: Floats) -> "AxisScale":
        # One layout gives one order of summing, and so the same bits for the same values.
        axes = np.ascontiguousarray(points.T)
        largest = np.maximum(np.abs(axes).max(axis=1), np.finfo(float).tiny)
        unit = axes / largest[:, None]  # whose squares neither overflow nor vanish
        centre = unit.sum(axis=1) / len(points)
        unit -= centre[:, None]
        spread = np.sqrt((unit * unit).sum(axis=1) / len(points))
        return cls(centre * largest, np.where(spread > _ROUNDING, spread * largest, np.inf))

    def __call__(self, points: Floats) -> Floats:
        with np.errstate(over="ignore"):  # a new row can lie any number of spreads away
            return ((np.asfortranarray(points) - self.centre) / self.spread).clip(-LIMIT, LIMIT)


def standardised(points: Floats) -> Floats | None:
    """Or None if an axis is constant, or is a linear function of the others.

    Rounded, so that one picture gets one verdict in any units, and however it was computed.
    """
    scaled = np.rint(AxisScale.of(points)(points) * _GRID) / _GRID + 0.0  # no -0.0
    return scaled if np.linalg.eigvalsh(scaled.T @ scaled)[0] > _COLLINEAR * len(points) else None


class TrainedJudge(NamedTuple):
    scale: AxisScale
    classifier: Any

    @classmethod
    def of(cls, judge: Any, points: Floats, labels: Ints) -> "TrainedJudge":
        scale = AxisScale.of(points)
        return cls(scale, fit_classifier(judge, scale(points), labels))

    def predict(self, points: Floats) -> Ints:
        return self.classifier.predict(self.scale(points).clip(-_FAR, _FAR))


def majority(by_voter: Iterable[Ints]) -> Ints:
    """Each row's class with most votes. Of tied ones, that of the earliest voter."""
    votes = np.array(list(by_voter))
    support = np.array([(votes == vote).sum(axis=0) for vote in votes])
    return votes[support.argmax(axis=0), np.arange(votes.shape[1])]
