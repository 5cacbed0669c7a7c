"""A panel's classifiers, compiled or the user's own, behind one face."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.dummy import DummyClassifier

from handful.engine.arrays import Floats, Ints
from handful.errors import HandfulError
from handful.judges.classify import fit_judge, judge_number
from handful.judges.panel import Fitness, Panel

FITNESSES: dict[str, Any] = {"minimum": np.min, "maximum": np.max, "mean": np.mean}
Pause = Callable[[], None]

# From here one individual can take from a fiftieth of a second to several seconds.
_MANY_CLASSES, _MANY_ROWS = 5, 5_000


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
    """A `Panel` in which scikit-learn classifiers may sit too."""

    def __init__(self, labels: Ints, folds: Ints, weights: Floats, judges: Sequence[Any]) -> None:
        self._labels, self._folds, self._weights = labels, folds, weights
        self._judges = named(judges)
        self._own = {name: it for name, it in self._judges.items() if not isinstance(it, str)}
        compiled = [name for name in self._judges if name not in self._own]
        self._compiled = Panel(labels, folds, weights, compiled) if compiled else None
        self.is_slow = (
            bool(self._own) or labels.max() + 1 >= _MANY_CLASSES or len(labels) > _MANY_ROWS
        )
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
            right = self._cross_validate(judge, points, pause) == self._labels
        except ValueError:  # such as a singular covariance, which must not end the search
            return 0.0
        return float((self._weights * right).sum() / self._weights.sum())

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
