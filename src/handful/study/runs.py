"""The unit of parallel work: one whole search on one split, and its held-out predictions."""

import math
import warnings
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from handful.engine.checkpoint import Checkpoints
from handful.engine.run import Cuts, clock
from handful.errors import HandfulError
from handful.study.kinds.base import Kind
from handful.study.predictions import Outcome
from handful.study.rows import Labelled, Rows, Split

_CURVE_ROWS = 20_000  # the most held-out rows of a split on which a whole front is scored
_SCORING = 0.25  # the time for that, as a share of the search's own limit


def run_fold(
    rows: Rows, checkpoints: Checkpoints | None, kind: Kind, cuts: Cuts, number: int
) -> Outcome:
    deadline = _deadline(kind, 1 + _SCORING)
    split = rows.folded.split(number)
    model = _search(kind.for_folds(rows), rows, split.train, checkpoints, (number, 0, 0), cuts)
    return outcome(kind, model, split, rows.classes, deadline)


def run_shuffled(
    rows: Rows, checkpoints: Checkpoints | None, kind: Kind, cuts: Cuts, number: int, shuffle: int
) -> NDArray[Any]:
    """What is predicted for each held-out row."""
    split = rows.folded.split(number, shuffle)
    model = _search(
        kind.for_folds(rows), rows, split.train, checkpoints, (number, shuffle, 0), cuts
    )
    return kind.predict(model, split, rows.classes).predicted


def run_restart(
    rows: Rows, checkpoints: Checkpoints | None, kind: Kind, cuts: Cuts, restart: int
) -> Any:
    return _search(kind.estimator, rows, rows.data, checkpoints, (0, 0, restart), cuts)


def outcome(
    kind: Kind, model: Any, split: Split, classes: NDArray[Any], deadline: float | None = None
) -> Outcome:
    """Under a time limit, the front's other models are scored only while there is time."""
    start, deadline = clock(), deadline or _deadline(kind, _SCORING)
    prediction = kind.predict(model, split, classes)
    seconds_each = clock() - start
    some = kind.target.sample(split.held_out.labels, _CURVE_ROWS)
    smaller = split._replace(held_out=split.held_out[some])
    by_model, by_width = {model: prediction.predicted[some]}, {}
    for width in sorted({it.width for it in model.front}):
        with suppress(HandfulError):  # a narrow model may have too little to be aligned by
            if (best := model.front.at_most(width)) not in by_model:
                if clock() + seconds_each > deadline:
                    break
                by_model[best] = kind.predict(best, smaller, classes).predicted
            by_width[width] = by_model[best]
    by_width = by_width or {model.width: by_model[model]}
    required = None
    if split.choice.required:
        required = kind.predict(kind.required_alone(model, split, classes), split, classes)
    return Outcome(model, *prediction, split.held_out_rows[some], by_width, required)


def _deadline(kind: Kind, share: float) -> float:
    return clock() + (kind.estimator.max_time or math.inf) * share


def _search(
    estimator: Any,
    rows: Rows,
    train: Labelled,
    checkpoints: Checkpoints | None,
    run: tuple[int, ...],
    cuts: Cuts,
) -> Any:
    """The seed follows from the run's numbers alone, so where and when it runs cannot matter."""
    seed = int(np.random.SeedSequence(rows.seed, spawn_key=run).generate_state(1)[0])
    estimator = clone(estimator).set_params(random_state=seed, n_jobs=1, verbose=False)
    estimator._checkpoints, estimator._held_to = checkpoints, cuts
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return estimator.fit(train.table, rows.classes[train.labels], groups=train.groups).model_
