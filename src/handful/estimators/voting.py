"""Classifiers that learn a picture's points, and vote on new ones."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from handful.engine.arrays import Floats, Ints
from handful.mog3p.axes import Scale
from handful.mog3p.classifiers import fit_classifier

_FAR = 1e30  # a new row is held within this many spreads, for classifiers that work in float32


class TrainedJudge(NamedTuple):
    scale: Scale
    classifier: Any

    @classmethod
    def of(cls, judge: Any, points: Floats, labels: Ints) -> "TrainedJudge":
        scale = Scale.of(points)
        return cls(scale, fit_classifier(judge, scale(points), labels))

    def predict(self, points: Floats) -> Ints:
        return self.classifier.predict(self.scale(points).clip(-_FAR, _FAR))


def majority(by_voter: Iterable[Ints]) -> Ints:
    """Each row's class with most votes. Of tied ones, that of the earliest voter."""
    votes = np.array(list(by_voter))
    support = np.array([(votes == vote).sum(axis=0) for vote in votes])
    return votes[support.argmax(axis=0), np.arange(votes.shape[1])]
