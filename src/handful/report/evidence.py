"""A study, with what several parts of its report ask of it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from handful.arrays import Floats, Ints
from handful.errors import HandfulError
from handful.formula.nodes import Column
from handful.io.dataset import Dataset
from handful.measures.intervals import Estimate
from handful.model.front import LIMITS
from handful.model.story import standardised
from handful.sampling import sample_rows
from handful.schema.schema import Input, Schema
from handful.study.findings import FINDING
from handful.study.rows import TEST, Labelled
from handful.study.stability import Stability, find_substitutes, recurrence
from handful.study.study import Study
from handful.study.task import limited
from handful.study.validation import Validation

_SUMMARISED_ROWS = 20_000
# For the held-out figures of all the other models, and what one takes besides its rows. Both are
# in rows times bands, of which a million take about a second.
_WORK, _OVERHEAD = 1_500_000, 5_000
_WORK_A_SECOND = 30_000  # of any time limit


class Bands(NamedTuple):
    """The sets of training rows that the page summarises: the classes, or a few like them."""

    noun: str
    names: list[str]
    colours: list[Any]
    codes: NDArray[Any]  # each row's place among them


class Shown(NamedTuple):
    """A model of the page's menu, and the evidence on the search when held to its size."""

    model: Any
    limits: dict[str, int]  # with which `at_most` picks it. The saved model needs none
    validation: Validation | None
    stability: Stability | None

    @property
    def suffix(self) -> str:
        """What tells its files from the saved model's."""
        length = f"-length-{self.model.length}" if "length" in self.limits else ""
        return f"-{self.model.width}-columns{length}" if self.limits else ""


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

    @property
    def saved(self) -> Shown:
        return Shown(self.model, {}, self.study.validation, self.study.stability)

    @cached_property
    def shown(self) -> list[Shown]:
        """One for each of `models`. The smallest are validated first, while the work is little."""
        study, rows = self.study, self.study.rows
        limits = {model: self.limits(model) for model in self.models if model is not self.model}
        validated = {}
        if study.validation and not study.interrupted:
            seconds = study.plan.max_time or study.estimator.max_time or np.inf
            each = len(self.bands.names) * (len(rows.scored.y) + _OVERHEAD)
            most = int(min(_WORK, seconds * _WORK_A_SECOND) // each)
            found = limited(study.validation, rows, [*limits.values()][:most])
            validated = dict(zip(limits, found, strict=False))
        return [
            Shown(model, limits[model], validated.get(model), self._stability(model, limits[model]))
            if model in limits
            else self.saved
            for model in self.models
        ]

    def _stability(self, model: Any, limits: dict[str, int]) -> Stability | None:
        """Beside what the other searches found within the same limits."""
        study, others = self.study, []
        if study.stability is None:
            return None
        found = study.cross_validation or study.validation
        folds = found.models.values() if found and found.n_folds else ()
        for other in (*folds, *(study.trials.models if study.trials else ())):
            with suppress(HandfulError):  # it has no model so small
                others.append(other.front.at_most(**limits))
        is_own = self._substitutes[["column", "substitute"]].isin(model.columns).to_numpy()
        return recurrence(model, self._substitutes[is_own[:, 0] & ~is_own[:, 1]], others, [])

    @cached_property
    def _substitutes(self) -> pd.DataFrame:
        names = [*dict.fromkeys(name for model in self.models for name in model.columns)]
        rows = self.study.rows
        return find_substitutes(names, rows.data.table, names, rows.choice, are_one_model=False)

    @cached_property
    def doubts(self) -> dict[str, str]:
        """† for each column that may be luck, and ‡ for each that only other models read."""
        tested = dict(self.study.findings[["column", "q_value"]].to_numpy())
        untested = {name for model in self.models for name in model.columns} - set(tested)
        lucky = [name for name, q_value in tested.items() if q_value > FINDING]
        return dict.fromkeys(lucky, "†") | dict.fromkeys(sorted(untested), "‡")

    def marked(self, model: Any, mark: str) -> list[str]:
        return [name for name in model.columns if self.doubts.get(name) == mark]

    def limits(self, model: Any) -> dict[str, int]:
        """The fewest arguments with which `at_most` picks this model, or none if it never does."""
        columns, length = {"columns": model.width}, {"length": model.length}
        tried = columns, length, columns | length
        return next((limits for limits in tried if model.front.at_most(**limits) is model), {})

    def curve(self, limit: str) -> Any:
        """The held-out score and its interval, at each value of one of the limits of `at_most`."""
        found = self.study.validation
        return found and (found.sizes if limit == "columns" else found.lengths)

    def estimate(self, shown: Shown) -> Estimate | None:
        if found := shown.validation:
            return Estimate(found.score, found.low, found.high)
        if len(shown.limits) != 1 or not self.study.validation:
            return None
        ((limit, most),) = shown.limits.items()
        within = self.curve(limit).loc[:most]
        fronts = (model.front for model in self.study.validation.models.values())
        costs = (LIMITS[limit](model) for front in fronts for model in front)
        if within.empty or any(within.index[-1] < cost <= most for cost in costs):
            return None  # time ran out before the folds' models of this size were scored
        return Estimate(*within.iloc[-1])

    @cached_property
    def summarised(self) -> Labelled:
        """Enough training rows of each band to summarise it, with the bands as their `y`."""
        rows = replace(self.study.rows.data, y=self.bands.codes)
        return rows[sample_rows(rows.y, _SUMMARISED_ROWS)]

    def cells(self, leaves: list[Column], raw: bool = False) -> dict[Column, NDArray[np.float64]]:
        """Of the summarised rows, with NaN where missing. `raw` leaves counts as they were."""
        schema: Schema = self.model.schema
        unfilled = tuple(replace(column, fill=np.nan) for column in schema.inputs)
        schema = replace(schema, inputs=unfilled)
        schema = replace(schema, normalize=None, total=()) if raw else schema
        return schema.read(self.summarised.table, leaves)

    @cached_property
    def profiles(self) -> dict[Column, Floats]:
        """By band, each leaf's mean, that mean standardised, and its share of rows above 0."""
        leaves = [*dict.fromkeys(leaf for model in self.models for leaf in model.subject.leaves)]
        cells, bands = pd.DataFrame([*self.cells(leaves).values()]).T, self.summarised.y
        means, spreads = cells.groupby(bands).mean(), cells.groupby(bands).std(ddof=0)
        shares = (cells > 0).groupby(bands).sum() / cells.groupby(bands).count()
        return {
            leaf: np.array([means[at], standardised(means[at], spreads[at]), shares[at]])
            for at, leaf in enumerate(leaves)
        }

    @cached_property
    def are_counts(self) -> bool:
        """Whether most of the saved model's columns are words or counts, even if logged."""
        return 2 * sum(map(_is_count, self.model.inputs)) > len(self.model.inputs)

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


def _is_count(column: Input) -> bool:
    """A column that is 0 in a quarter of the rows, and never below, passes for one."""
    quantiles = column.summary.quantiles if column.summary else ()
    return column.kind in ("count", "word") or (quantiles[:3] == (0, 0, 0) and quantiles[-1] != 1)
