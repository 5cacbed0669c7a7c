"""A panel's classifiers, compiled or the user's own, behind one face."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.dummy import DummyClassifier

from handful.engine.arrays import Floats, Ints
from handful.errors import HandfulError
from handful.judges.classify import fit_judge, judge_number
from handful.judges.panel import Fitness, Panel

FITNESSES: dict[str, Any] = {"minimum": np.min, "maximum": np.max, "mean": np.mean}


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
        by_name[name if isinstance(judge, str) or seen[name] == 1 else f"{name}_{seen[name]}"] = (
            judge
        )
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
        self._try_own_judges()

    def scores(self, points: Floats) -> dict[str, float]:
        scores = {name: self._score(judge, points) for name, judge in self._own.items()}
        if self._compiled:
            compiled = self._compiled.scores(points).tolist()
            scores.update(zip(self._compiled.judges, compiled, strict=True))
        return {name: scores[name] for name in self._judges}

    def classifiability(self, points: Floats, fitness: Fitness) -> float:
        if self._compiled and not self._own:
            return self._compiled.classifiability(points, fitness)
        return float(FITNESSES[fitness](list(self.scores(points).values())))

    def _score(self, judge: Any, points: Floats) -> float:
        try:
            right = self._cross_validate(judge, points) == self._labels
        except ValueError:  # such as a singular covariance, which must not end the search
            return 0.0
        return float((self._weights * right).sum() / self._weights.sum())

    def _cross_validate(self, judge: Any, points: Floats) -> Ints:
        predicted = np.empty_like(self._labels)
        for fold in np.unique(self._folds):
            test = self._folds == fold
            fitted = fit_classifier(judge, points[~test], self._labels[~test])
            predicted[test] = fitted.predict(points[test])
        return predicted

    def _try_own_judges(self) -> None:
        """One that fails on harmless points would silently score 0 on all."""
        points = np.random.default_rng(0).normal(size=(len(self._labels), 2))
        for name, judge in self._own.items():
            try:
                self._cross_validate(judge, points)
            except ValueError as error:
                raise HandfulError(
                    f"{name} cannot judge these rows: {str(error).rstrip('.')}. "
                    "Change its parameters, or leave it out of judges."
                ) from error
