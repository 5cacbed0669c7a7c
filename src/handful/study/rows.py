"""The rows of a study, their splits, and its plan. A run is told only its split's number."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from handful.arrays import Floats, Ints
from handful.engine.choice import Choice
from handful.errors import HandfulError, require_count, require_positive
from handful.measures.intervals import Design, pure_groups
from handful.model.aligning import SAME
from handful.sampling import fold_numbers
from handful.schema.table import Table
from handful.targets.base import Strata, Target, encode_groups
from handful.targets.classes import CLASSES

TEST = 0  # the split of all the rows against the test set. Folds count from 1
ANY_COLUMN = Choice()

_UNGROUPED = "If the rows are independent, give no groups (--group none)."

DEFAULT_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Labelled:
    table: Table
    y: NDArray[Any]  # each row's outcome, as its target holds it
    groups: Ints | None

    def __getitem__(self, rows: Ints) -> "Labelled":
        groups = None if self.groups is None else self.groups[rows]
        return Labelled(self.table.rows(rows), self.y[rows], groups)

    def checksum(self) -> str:
        y = pd.util.hash_pandas_object(pd.DataFrame(self.y))  # joblib is slow on many strings
        return joblib.hash((table_checksum(self.table), y.to_numpy(), self.groups))


def table_checksum(table: Table) -> str:
    if table.is_sparse:
        matrix = table.compressed()
        cells: Any = matrix.data, matrix.indices, matrix.indptr
    else:
        cells = list(table.columns(range(table.n_columns))) if table.is_frame else table.data
    return joblib.hash((cells, repr((table.names, table.rules)), table.lookups))


class Split(NamedTuple):
    train: Labelled
    held_out: Labelled
    train_rows: Ints
    held_out_rows: Ints  # places among the scored rows
    choice: Choice = ANY_COLUMN  # the columns that any method may read
    cohort: Table | None = None  # the whole test set, if models are aligned to it
    mix: Any = SAME  # that of the cohort
    weights: Floats | None = None  # which give the training rows that mix

    def aligned(self, model: Any) -> Any:
        """The model as it is applied to the held-out rows."""
        return model if self.cohort is None else model.aligned_to(self.cohort, self.mix)


@dataclass(frozen=True, eq=False)
class Rows:
    """With a test set, the one split is that. Any folds beside it are those of `folded`."""

    data: Labelled
    test: Labelled | None
    target: Target
    asked_folds: int
    seed: int
    new_rows: Ints | None = None  # the test rows to score, where some copy training rows
    choice: Choice = ANY_COLUMN
    align: bool = False
    mix: Any = SAME  # of the test set, if models are aligned to it
    weights: Floats | None = None  # which give the training rows that mix

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        groups: Any,
        test: Any,
        n_folds: int,
        seed: int,
        target: Target = CLASSES,
    ) -> "Rows":
        table, held_out = Table.of(X), None
        y = target.check(y, table.n_rows)
        target.check_enough(y)
        data = Labelled(table, y, encode_groups(groups, table.n_rows))
        if test is not None:
            table, y, test_groups = Table.of(test[0]), *(*test, None)[1:3]
            y = target.like_training(target.check(y, table.n_rows), data.y)
            if not target.vary(y):
                raise HandfulError(
                    f"The test set has {target.too_little}, so cannot be scored. Give more rows."
                )
            held_out = Labelled(table, y, encode_groups(test_groups, table.n_rows))
            _check_apart(groups, test_groups)
        return cls(data, held_out, target, n_folds, seed)

    @cached_property
    def strata(self) -> Strata:
        """Of the training rows: their classes, or else a few bands of like outcomes."""
        return self.target.stratify(self.data.y)

    @property
    def assumption(self) -> str:
        """What aligning took for granted."""
        if self.mix == SAME:
            return "assuming that the outcomes are spread as in training"
        shares = (f"{100 * share:.3g}% {label}" for label, share in self.mix.items())
        return f"assuming a mix of {', '.join(shares)}"

    @cached_property
    def folded(self) -> "Rows":
        """Without any test set."""
        return replace(self, test=None, new_rows=None, align=False) if self.test else self

    @cached_property
    def n_folds(self) -> int:
        groups = self.data.groups
        n_units = len(self.data.y) if groups is None else int(groups.max()) + 1
        return 0 if self.test else min(self.asked_folds, n_units)

    @property
    def splits(self) -> list[int]:
        return [TEST] if self.test else list(range(1, self.n_folds + 1))

    @cached_property
    def scored(self) -> Labelled:
        """The rows that are held out, at one time or another."""
        every = self.test or self.data
        return every if self.new_rows is None else every[self.new_rows]

    @property
    def scored_rows(self) -> Ints:
        """Their places in the test set, or else in the data."""
        return np.arange(len(self.scored.y)) if self.new_rows is None else self.new_rows

    def outcomes(self, shuffle: int = 0) -> NDArray[Any]:
        """Those of the scored rows: the true ones, or their nth shuffle."""
        if not shuffle:
            return self.scored.y
        generator = np.random.default_rng([self.seed, shuffle])
        return shuffled(self.scored.y, self.scored.groups, generator)

    def design(self, some: Any = slice(None)) -> Design:
        """How some of the scored rows depend on each other."""
        y, groups = self.scored.y[some], self.scored.groups
        return Design.of(y, None if groups is None else groups[some], bool(self.n_folds))

    def pooled(self, by_split: Mapping[int, Any], field: str, shuffle: int = 0) -> NDArray[Any]:
        """One field of what each split says of its held-out rows, in the order of the rows."""
        joined = np.concatenate([getattr(by_split[number], field) for number in sorted(by_split)])
        ordered = np.empty_like(joined)
        ordered[np.argsort(self.folds(shuffle), kind="stable")] = joined
        return ordered

    def by_row(self, **columns: Any) -> pd.DataFrame:
        """A table of the scored rows, which begins with the fold of each."""
        frame = pd.DataFrame({"fold": self.folds()} | columns)
        return frame.set_axis(pd.Index(self.scored_rows, name="row"))

    def folds(self, shuffle: int = 0) -> Ints:
        """The split in which each scored row is held out."""
        if self.test:
            return np.full(len(self.scored.y), TEST)
        if shuffle:
            return self._draw_folds(self.target.stratify(self.outcomes(shuffle)))
        return self._true_folds

    def split(self, number: int, shuffle: int = 0) -> Split:
        if self.test:
            inside, outside = np.arange(len(self.data.y)), np.arange(len(self.scored.y))
            cohort = self.test.table if self.align else None
            aligning = cohort, self.mix, self.weights
            return Split(self.data, self.scored, inside, outside, self.choice, *aligning)
        data = replace(self.data, y=self.outcomes(shuffle))
        is_held_out = self.folds(shuffle) == number
        inside, outside = np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)
        return Split(data[inside], data[outside], inside, outside, self.choice)

    def repeated(self, number: int) -> tuple["Rows", int]:
        """The rows and the fold at this count, from 1, through repeats of the folds."""
        repeat, fold = divmod(number - 1, self.n_folds)
        return replace(self, seed=self.seed + repeat), fold + 1

    def checksum(self) -> str:
        return joblib.hash([part.checksum() for part in (self.data, self.test) if part])

    def check_folds(self) -> None:
        if not self.n_folds:
            return
        folds, is_grouped = self.folds(), self.data.groups is not None
        trainings = [self.data.y[folds != number] for number in self.splits]
        if not self.target.can_learn(trainings, is_grouped):
            enough = self.target.enough.format("groups" if is_grouped else "rows")
            grouping = f" Copies of a row count as one group. {_UNGROUPED}" if is_grouped else ""
            raise HandfulError(
                f"Holding out a fold leaves {self.target.too_little} to learn from. Give {enough}, "
                f"or skip validation with --cv 0.{grouping}"
            )

    @cached_property
    def _true_folds(self) -> Ints:
        return self._draw_folds(self.strata)

    def _draw_folds(self, strata: Strata) -> Ints:
        return 1 + fold_numbers(strata.codes, self.data.groups, self.n_folds, self.seed)


def shuffled(y: NDArray[Any], groups: Ints | None, generator: np.random.Generator) -> NDArray[Any]:
    """Groups of one outcome trade it whole. Others shuffle their own, and trade with their size."""
    if groups is None:
        return generator.permutation(y)
    is_pure = pure_groups(y, groups)
    mixed, of_group = np.flatnonzero(~is_pure[groups]), np.zeros(len(is_pure), y.dtype)
    own, sizes = groups[mixed], np.bincount(groups)[groups[mixed]]
    drawn = generator.random(len(mixed)), generator.permutation(len(is_pure))[own], sizes
    of_group[groups] = y
    of_group[is_pure] = generator.permutation(of_group[is_pure])
    result = of_group[groups]
    result[mixed[np.lexsort((own, sizes))]] = y[mixed[np.lexsort(drawn)]]
    return result


def _check_apart(training: Any, test: Any) -> None:
    if training is None or test is None:
        return
    if shared := set(np.asarray(training).tolist()) & set(np.asarray(test).tolist()):
        raise HandfulError(
            f"Group {min(shared, key=str)!r} has both training and test rows, so the test set is "
            f"not new to the model. Move each group to one side. {_UNGROUPED}"
        )


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The keyword arguments of `handful.validate` and `handful.compare`, which explain them."""

    cv: int | None = None
    permutations: int = 0
    restarts: int = 0
    as_is: bool = False
    align: bool = False
    mix: Any = None
    prevalence: Any = None
    max_time: float | None = None
    scheduler: str | None = None
    folder: str | PathLike[str] | None = None
    resume: bool = False

    def __post_init__(self) -> None:
        if self.cv not in (None, 0):
            require_count("cv", self.cv, 2)
        require_count("permutations", self.permutations, 0)
        require_count("restarts", self.restarts, 0)
        if self.max_time is not None:
            require_positive("max_time", self.max_time)
        if self.mix is not None and not self.align:
            raise HandfulError("mix describes a test set to align to. Add align=True.")
        if self.resume and self.folder is None:
            raise HandfulError("There is nothing to resume from. Give the folder of the first run.")

    @property
    def test_mix(self) -> Any:
        return self.prevalence if self.mix is None else self.mix

    def folds(self, has_test: bool) -> int:
        if self.align and not has_test:
            raise HandfulError("--align moves the model to a test set. Give one with --test.")
        if self.cv == 0 and self.permutations and not has_test:
            raise HandfulError("Permutations need held-out rows. Give --cv 2 or more, or --test.")
        if self.cv is None:
            return 0 if has_test else DEFAULT_FOLDS
        return self.cv
