"""The labelled rows of a study, and their splits. A run is told only the number of its split."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import joblib
import numpy as np
from numpy.typing import NDArray

from handful.engine.arrays import Ints
from handful.engine.folds import fold_numbers
from handful.errors import HandfulError
from handful.estimators import targets
from handful.formula.table import Table

TEST = 0  # the split of all the rows against the test set. Folds count from 1


@dataclass(frozen=True, eq=False)
class Labelled:
    table: Table
    labels: Ints  # places in the study's classes
    groups: Ints | None

    def __getitem__(self, rows: Ints) -> "Labelled":
        groups = None if self.groups is None else self.groups[rows]
        return Labelled(self.table.rows(rows), self.labels[rows], groups)

    def checksum(self) -> str:
        table = self.table
        if table.is_sparse:
            matrix = table.compressed()
            cells: Any = matrix.data, matrix.indices, matrix.indptr
        else:
            cells = list(table.columns(range(table.width))) if table.is_frame else table.data
        meaning = repr((table.names, table.rules)), table.lookups
        return joblib.hash((cells, meaning, self.labels, self.groups))


class Split(NamedTuple):
    train: Labelled
    held_out: Labelled
    train_rows: Ints
    held_out_rows: Ints  # of the test set, if there is one


@dataclass(frozen=True, eq=False)
class Rows:
    data: Labelled
    test: Labelled | None
    classes: NDArray[Any]
    n_folds: int
    seed: int

    @classmethod
    def of(cls, X: Any, y: Any, groups: Any, test: Any, n_folds: int, seed: int) -> "Rows":
        table = Table.of(X)
        classes, labels = targets.encode_labels(targets.check_labels(y, table.n_rows))
        data = Labelled(table, labels, targets.encode_groups(groups, table.n_rows))
        n_units = table.n_rows if data.groups is None else int(data.groups.max()) + 1
        given = None if test is None else _test_set(test, classes, groups)
        rows = cls(data, given, classes, min(n_folds, n_units), seed)
        if n_folds:
            rows._check_folds()
        return rows

    @property
    def splits(self) -> list[int]:
        return [TEST] if self.test else list(range(1, self.n_folds + 1))

    @property
    def scored(self) -> Labelled:
        """The rows that are held out, at one time or another."""
        return self.test or self.data

    def labels(self, shuffle: int = 0) -> Ints:
        """Those of the scored rows: the true ones, or their nth shuffle."""
        if not shuffle:
            return self.scored.labels
        generator = np.random.default_rng([self.seed, shuffle])
        return shuffled(self.scored.labels, self.scored.groups, generator)

    def folds(self, shuffle: int = 0) -> Ints:
        """The split in which each scored row is held out."""
        if self.test:
            return np.full(len(self.test.labels), TEST)
        return self._draw_folds(self.labels(shuffle)) if shuffle else self._true_folds

    def split(self, number: int, shuffle: int = 0) -> Split:
        if self.test:
            counts = len(self.data.labels), len(self.test.labels)
            return Split(self.data, self.test, *map(np.arange, counts))
        data = Labelled(self.data.table, self.labels(shuffle), self.data.groups)
        is_held_out = self.folds(shuffle) == number
        inside, outside = np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)
        return Split(data[inside], data[outside], inside, outside)

    def checksum(self) -> str:
        parts = [it.checksum() for it in (self.data, self.test) if it]
        return joblib.hash((parts, repr(self.classes.tolist())))

    @cached_property
    def _true_folds(self) -> Ints:
        return self._draw_folds(self.data.labels)

    def _draw_folds(self, labels: Ints) -> Ints:
        return 1 + fold_numbers(labels, self.data.groups, self.n_folds, self.seed)

    def _check_folds(self) -> None:
        folds, unit = self.folds(), "row" if self.data.groups is None else "group"
        if any(len(np.unique(self.data.labels[folds != it])) < 2 for it in self.splits):
            raise HandfulError(
                f"Holding out a fold leaves fewer than two classes to learn from. Give two "
                f"classes at least two {unit}s each, or skip validation with --cv 0."
            )


def shuffled(labels: Ints, groups: Ints | None, generator: np.random.Generator) -> Ints:
    """Groups of one class trade their labels whole. Any other group shuffles its own."""
    if groups is None:
        return generator.permutation(labels)
    result = np.empty_like(labels)
    by_group = np.argsort(groups, kind="stable")
    result[by_group] = labels[np.lexsort((generator.random(len(labels)), groups))]
    is_pure = pure_groups(labels, groups)
    label_of = np.zeros(len(is_pure), labels.dtype)
    label_of[groups] = labels
    label_of[is_pure] = generator.permutation(label_of[is_pure])
    return np.where(is_pure[groups], label_of[groups], result)


def pure_groups(labels: Ints, groups: Ints) -> NDArray[np.bool_]:
    """For each group number, whether it has rows, and all of one class."""
    sizes = np.bincount(groups)
    any_label = np.zeros(len(sizes), labels.dtype)
    any_label[groups] = labels
    return (sizes > 0) & (np.bincount(groups, labels != any_label[groups]) == 0)


def _test_set(test: Any, classes: NDArray[Any], training_groups: Any) -> Labelled:
    if not isinstance(test, tuple | list) or len(test) not in (2, 3):
        raise HandfulError("Give test as (X, y), or as (X, y, groups).")
    X, y, groups = (*test, None)[:3]
    table = Table.of(X)
    found, places_found = np.unique(targets.check_labels(y, table.n_rows), return_inverse=True)
    places = {label: place for place, label in enumerate(classes.tolist())}
    if unknown := [label for label in found.tolist() if label not in places]:
        raise HandfulError(
            f"The test set has the label {unknown[0]!r}, which no training row has. "
            "Correct it, or drop those rows."
        )
    if len(found) < 2:
        raise HandfulError("The test set has fewer than two classes. Give rows of two or more.")
    labels = np.array([places[label] for label in found.tolist()], np.int32)[places_found]
    codes = targets.encode_groups(groups, table.n_rows)
    if groups is not None and training_groups is not None:
        _check_apart(training_groups, groups)
    return Labelled(table, labels, codes)


def _check_apart(*groups: Any) -> None:
    ours, theirs = (set(np.asarray(it).tolist()) for it in groups)
    if shared := ours & theirs:
        raise HandfulError(
            f"Group {min(shared, key=str)!r} has both training and test rows, so the test set is "
            "not new to the model. Move each group to one side, or give no groups."
        )
