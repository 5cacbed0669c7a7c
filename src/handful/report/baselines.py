"""What a model is shown beside: the study's comparison, or else the cheapest part of one."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from handful.study.baselines import WIDTHS, Entry, encode
from handful.study.comparison import HANDFUL
from handful.study.rows import TEST, Split
from handful.study.study import Study
from handful.study.task import TaskStudy
from handful.tasks.projection.study import (
    Picture,
    ProjectionComparison,
    compare_projections,
    judge,
    judged_sample,
    judges_of,
    mda,
    pca,
)

TRAINING_ROWS = 6_000  # the most that the baseline learns from
BESIDE = {"PCA": pca, "MDA": mda}


class Rivals(NamedTuple):
    points: pd.DataFrame  # as in ProjectionComparison
    table: pd.DataFrame | None  # of held-out scores, by judge (down) and method


def curves(study: Study) -> pd.DataFrame:
    """The other methods' rows of a comparison's `curves`. There may be none."""
    found, own = study.comparison, study.validation
    if found is None and own and not study.interrupted:
        with _optional("the simple method that it shows beside the model"):
            entries = {it: _cheapest(study, own.kind, it) for it in study.rows.splits}
            found = own.kind.compare(study.rows, own, entries)
    if found is None:
        return pd.DataFrame(columns=["method", "columns", "score"])
    return found.curves[found.curves["method"] != HANDFUL]


def pictures(study: Study) -> Rivals:
    """A projection's own points and scores, with those of PCA and MDA if they can be had."""
    found, rows, own = study.comparison, study.rows, study.validation
    if own is None:
        return Rivals(_unvalidated(study), None)
    if not isinstance(found, ProjectionComparison):
        drawn = {it: _drawn(study, rows.split(it), is_judged=True) for it in rows.splits}
        found = compare_projections(rows, own, drawn)
    return Rivals(found.points, found.table)


def _cheapest(study: Study, kind: TaskStudy, number: int) -> list[Entry]:
    split = study.rows.split(number)
    if len(split.train.labels) > TRAINING_ROWS:
        train = split.train[kind.target.sample(split.train.labels, TRAINING_ROWS)]
        split = split._replace(train=train)
    entries = kind.rivals[0](encode(split, study.rows.classes))
    del split  # a copy of the table, which the method does not need
    widest = max(model.width for model in study.model.front)
    return list(islice(entries, int(np.searchsorted(WIDTHS, widest)) + 1))


def _drawn(study: Study, split: Split, is_judged: bool) -> dict[str, Picture]:
    if study.interrupted:  # the user is waiting
        return {}
    some, found = judged_sample(split.train.labels), {}
    train, judges = split.train[some], judges_of(study.estimator)
    encoded = cache(partial(encode, split._replace(train=train)))
    for name, method in BESIDE.items():
        with _optional(name):
            data = encoded()
            if (points := method(data, len(study.model.axes))) is not None:
                votes = judge(points[0], data.labels, points[1], judges) if is_judged else {}
                found[name] = Picture(split.train_rows[some], *points, votes)
    return found


def _unvalidated(study: Study) -> pd.DataFrame:
    data, first = study.rows.data, np.arange(1)
    # The methods need some held-out row, so one stands in, and is then dropped.
    split = Split(data, data[first], np.arange(len(data.labels)), first, study.rows.choice)
    some = judged_sample(data.labels)
    points = study.model.transform(data.table.rows(some), as_is=True)
    drawn = {HANDFUL: Picture(some, points, points[first], {})} | _drawn(study, split, False)
    labels = study.rows.classes[data.labels]
    frames = [
        it.points(first, labels[first], labels)[:-1].assign(method=method, fold=TEST)
        for method, it in drawn.items()
    ]
    return pd.concat(frames, ignore_index=True)


@contextmanager
def _optional(method: str) -> Iterator[None]:
    """Rows that another method cannot take cost only that method's place on the page."""
    try:
        # One order of summing, so the same seed gives the same page.
        with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
            yield
    except (ValueError, RuntimeError, MemoryError) as error:
        warnings.warn(f"The report leaves out {method}, which failed: {error!r}", stacklevel=1)
