"""The unit of parallel work: one whole search on one split, and its held-out predictions."""

import warnings
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from handful.engine.arrays import Floats, Ints
from handful.engine.checkpoint import Checkpoints
from handful.engine.sampling import sample_rows
from handful.judges.classify import JUDGES
from handful.model.auction import detection
from handful.model.projection import Projection
from handful.model.team import Team
from handful.study.pictures import Picture, judge, judged_sample
from handful.study.rows import Labelled, Rows, Split

_CURVE_ROWS = 20_000  # the most held-out rows of a split on which a whole front is scored


class Outcome(NamedTuple):
    model: Any
    predicted: Ints  # each held-out row's class
    probabilities: Floats | None  # of a team: (held-out rows, the study's classes)
    picture: Picture | None  # of a projection
    curve_rows: Ints  # some of the held-out rows
    by_width: dict[int, Ints]  # their classes by the best model of that many columns or fewer


def run_fold(rows: Rows, checkpoints: Checkpoints | None, estimator: Any, number: int) -> Outcome:
    split = rows.split(number)
    model = _search(estimator, rows, split.train, checkpoints, (number, 0, 0))
    return outcome(model, split, rows.classes, judges_of(estimator))


def run_shuffled(
    rows: Rows, checkpoints: Checkpoints | None, estimator: Any, number: int, shuffle: int
) -> Ints:
    """Each held-out row's class."""
    split = rows.split(number, shuffle)
    model = _search(estimator, rows, split.train, checkpoints, (number, shuffle, 0))
    return _predict(model, split, rows.classes, judges_of(estimator))


def run_restart(rows: Rows, checkpoints: Checkpoints | None, estimator: Any, restart: int) -> Any:
    return _search(estimator, rows, rows.data, checkpoints, (0, 0, restart))


def judges_of(estimator: Any) -> Any:
    return getattr(estimator.settings, "judges", JUDGES)


def outcome(model: Team | Projection, split: Split, classes: Any, judges: Any) -> Outcome:
    probabilities = picture = None
    if isinstance(model, Team):
        probabilities = np.zeros((len(split.held_out_rows), len(classes)))
        places = np.searchsorted(classes, model.classes)  # a fold may lack a class
        probabilities[:, places] = model.predict_proba(split.held_out.table)
        predicted = probabilities.argmax(axis=1)
    else:
        picture = draw(model, split, judges)
        predicted = picture.majority
    some = sample_rows(split.held_out.labels, _CURVE_ROWS)
    smaller = split._replace(held_out=split.held_out[some])
    predict = cache(lambda it: _predict(it, smaller, classes, judges))
    widths = sorted({len(it.columns) for it in model.front})
    by_width = {width: predict(model.front.at_most(width)) for width in widths}
    return Outcome(model, predicted, probabilities, picture, split.held_out_rows[some], by_width)


def draw(model: Projection, split: Split, judges: Any) -> Picture:
    some = judged_sample(split.train.labels)
    train = model.transform(split.train.table.rows(some))
    held_out = model.transform(split.held_out.table)
    votes = judge(train, split.train.labels[some], held_out, judges)
    return Picture(split.train_rows[some], train, held_out, votes)


def shuffled_score(rows: Rows, shuffle: int, predictions: dict[int, Ints]) -> float:
    """Given each split's predictions."""
    return detection(rows.labels(shuffle), pooled(rows.folds(shuffle), predictions))


def pooled(folds: Ints, by_split: dict[int, Any]) -> Any:
    """What each split says of its held-out rows, in the order of the rows."""
    joined = np.concatenate([by_split[number] for number in sorted(by_split)])
    result = np.empty_like(joined)
    result[np.argsort(folds, kind="stable")] = joined
    return result


def _predict(model: Any, split: Split, classes: Any, judges: Any) -> Ints:
    if isinstance(model, Team):
        return np.searchsorted(classes, model.predict(split.held_out.table)).astype(np.int16)
    return draw(model, split, judges).majority


def _search(
    estimator: Any,
    rows: Rows,
    train: Labelled,
    checkpoints: Checkpoints | None,
    run: tuple[int, ...],
) -> Any:
    """The seed follows from the run's numbers alone, so where and when it runs cannot matter."""
    seed = int(np.random.SeedSequence(rows.seed, spawn_key=run).generate_state(1)[0])
    estimator = clone(estimator).set_params(random_state=seed, n_jobs=1, verbose=False)
    estimator._checkpoints = checkpoints
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return estimator.fit(train.table, rows.classes[train.labels], groups=train.groups).model_
