"""A study, with what several parts of its report ask of it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from handful.arrays import Ints
from handful.errors import HandfulError
from handful.formula.nodes import Column
from handful.io.dataset import Dataset
from handful.model.effects import effect_table
from handful.sampling import sample_rows
from handful.schema.schema import Schema
from handful.study.findings import listing
from handful.study.rows import TEST, Labelled
from handful.study.study import Study
from handful.wording import Listing

_SUMMARISED_ROWS = 20_000


class Bands(NamedTuple):
    """The sets of training rows that the page summarises: the classes, or a few like them."""

    noun: str
    names: list[str]
    colours: list[Any]
    codes: NDArray[Any]  # each row's place among them

    @property
    def counts(self) -> list[int]:
        return np.bincount(self.codes).tolist()


@dataclass(frozen=True, eq=False)
class Evidence:
    study: Study
    data: Dataset | None = None  # what the rows were read from, for its summary and IDs
    test: Dataset | None = None
    banding: Callable[[Study], Bands] | None = None  # which the task's report gives

    def __post_init__(self) -> None:
        if not isinstance(self.study, Study):
            raise HandfulError(
                f"Cannot report on {self.study!r}. Give what handful.validate or handful.compare "
                "returned."
            )
        for name, rows in (("data", self.study.rows.data), ("test", self.study.rows.test)):
            given = getattr(self, name)
            fits = isinstance(given, Dataset) and rows and given.X.n_rows == rows.table.n_rows
            if given is not None and not fits:
                raise HandfulError(
                    f"{name} is not of the study's rows. Give the Dataset from handful.read that "
                    "was studied, or leave it out."
                )

    @property
    def model(self) -> Any:
        return self.study.model

    @cached_property
    def bands(self) -> Bands:
        assert self.banding is not None
        return self.banding(self.study)

    @property
    def classes(self) -> list[str]:
        return self.bands.names

    @property
    def folds(self) -> list[int]:
        """The splits that were scored. Without any, TEST stands for all the rows."""
        return self.study.rows.splits if self.study.validation else [TEST]

    @cached_property
    def models(self) -> list[Any]:
        """The saved model, and each that reads a column and can be picked by its limits."""
        others = (model for model in self.model.front if model.columns and self.limits(model))
        return sorted(dict.fromkeys([self.model, *others]), key=attrgetter("width", "length"))

    effects = staticmethod(effect_table)

    @property
    def findings(self) -> Listing:
        return listing(self.study.findings)

    def limits(self, model: Any) -> dict[str, int]:
        """The fewest arguments with which `at_most` picks this model, or none if it never does."""
        columns, length = {"columns": model.width}, {"length": model.length}
        tried = columns, length, columns | length
        return next((limits for limits in tried if model.front.at_most(**limits) is model), {})

    def held_out_score(self, columns: int | None = None, length: int | None = None) -> float | None:
        """What the search achieves on unseen rows under one limit. Both at once are not tested."""
        if (found := self.study.validation) is None or (columns is None) == (length is None):
            return None
        within = found.sizes.loc[:columns] if length is None else found.lengths.loc[:length]
        return float(within["score"].iloc[-1]) if len(within) else None

    @cached_property
    def summarised(self) -> Labelled:
        """Enough training rows of each band to give its quantiles, with the bands as their `y`."""
        rows = replace(self.study.rows.data, y=self.bands.codes)
        return rows[sample_rows(rows.y, _SUMMARISED_ROWS)]

    def cells(self, leaves: list[Column], raw: bool = False) -> dict[Column, NDArray[np.float64]]:
        """Of the summarised rows, with NaN where missing. `raw` leaves counts as they were."""
        schema: Schema = self.model.schema
        schema = replace(
            schema, inputs=tuple(replace(column, fill=np.nan) for column in schema.inputs)
        )
        schema = replace(schema, normalize=None, total=()) if raw else schema
        return schema.read(self.summarised.table, leaves)

    def ids(self, rows: Ints, in_test: bool) -> NDArray[np.object_]:
        """The user's names for these rows, or else their numbers."""
        dataset, labelled = self.data, self.study.rows.data
        if in_test:
            dataset, labelled = self.test, self.study.rows.test or labelled
        index = getattr(labelled.table.data, "index", None)
        if dataset is not None and dataset.ids is not None:
            return dataset.ids[rows]
        if isinstance(index, pd.Index):
            return index[rows].to_numpy(object)
        noun = "test row" if in_test else "row"
        return np.array([f"{noun} {row + 1}" for row in rows], object)
