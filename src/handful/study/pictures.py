"""Scoring a picture on held-out rows: the judges learn the training points and label the rest."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from handful.engine.arrays import Floats, Ints
from handful.engine.sampling import sample_rows
from handful.estimators.voting import TrainedJudge, majority
from handful.model.auction import detection
from handful.mog3p.classifiers import named

JUDGED_ROWS = 2_000  # the most that a judge learns from


class Picture(NamedTuple):
    """One split's points, and what the judges made of them."""

    train_rows: Ints
    train_points: Floats
    held_out_points: Floats
    votes: dict[str, Ints]  # each judge's class for each held-out row

    @property
    def majority(self) -> Ints:
        return majority(self.votes.values())

    def scores(self, labels: Ints) -> pd.DataFrame:
        """Of each judge, given the held-out labels."""
        scores = [
            (judge, detection(labels, vote), float(np.mean(labels == vote)))
            for judge, vote in self.votes.items()
        ]
        return pd.DataFrame(scores, columns=["judge", "detection", "accuracy"])

    def points(
        self, held_out_rows: Ints, labels: NDArray[Any], known: NDArray[Any]
    ) -> pd.DataFrame:
        """`labels` are those of the held-out rows, and `known` those of all the study's rows."""
        axes = np.vstack([self.train_points, self.held_out_points]).T
        return pd.DataFrame(
            {
                "row": np.concatenate([self.train_rows, held_out_rows]),
                "held_out": np.arange(axes.shape[1]) >= len(self.train_rows),
                "label": np.concatenate([known[self.train_rows], labels]),
            }
            | {f"axis{number}": axis for number, axis in enumerate(axes, start=1)}
        )


def judged_sample(labels: Ints) -> Ints:
    """The places of the training rows that the judges learn from."""
    return sample_rows(labels, JUDGED_ROWS)


def judge(train: Floats, labels: Ints, held_out: Floats, judges: Sequence[Any]) -> dict[str, Ints]:
    """Each judge's class for each held-out point."""
    votes = {}
    for name, it in named(judges).items():
        try:
            votes[name] = TrainedJudge.of(it, train, labels).predict(held_out).astype(np.int16)
        except ValueError:  # as in the search, a classifier that fails is wrong on every row
            votes[name] = np.full(len(held_out), -1, np.int16)
    return votes
