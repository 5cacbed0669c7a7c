"""What a study asks of a task, and how its answers for each split become a `Validation`."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from typing import Any, ClassVar, NamedTuple, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from handful import registry
from handful.arrays import Floats, Ints
from handful.engine.run import clock
from handful.errors import HandfulError
from handful.measures.intervals import UNKNOWN, Design
from handful.measures.scores import Score
from handful.model.aligning import stated_shares
from handful.model.evaluation import measure_lines
from handful.model.front import LIMITS
from handful.search.heterogeneity import MOST_STUDIES, ROWS_A_STUDY
from handful.study.baselines import TRAINING_ROWS, WIDTHS, Entry, Matrices, Method, encode, unasked
from handful.study.comparison import (
    CURVE_COLUMNS,
    HANDFUL,
    CurveComparison,
    curve_table,
    matched_leads,
)
from handful.study.rows import Rows, Split
from handful.study.validation import HeldOut, Validation, group_columns, leads

_UNASKED_TIME = 0.1  # of a search's time limit, for the baseline that is shown beside it
_TERMS = {
    "linear": " with linear terms",
    "markers": " of columns that are raised in each class",
    "pairs": " whose terms each compare two columns",
    "points": " with whole points for yes/no conditions",
}


class Prediction(NamedTuple):
    predicted: NDArray[Any]  # what is scored, such as each row's class
    details: Any = None  # whatever else the task puts in its tables


class FoldResult(NamedTuple):
    model: Any
    predicted: NDArray[Any]
    details: Any
    curve_rows: Ints  # some of the held-out rows
    curves: dict[str, dict[int, NDArray[Any]]]  # those, by the best model within each of LIMITS
    required: Prediction | None  # by the required columns alone, if there are any


class TaskStudy(ABC):
    """The measures, baselines and wording of a task. It must give only `score` and `measured`.

    It goes to the workers with every run, so it keeps none of the rows.
    """

    score: Score
    baselines: ClassVar[tuple[Method, ...]] = ()  # the cheapest first, which is shown unasked
    explained: ClassVar[Mapping[str, str]] = {}  # each baseline, by the name of its entries
    ceilings: ClassVar[tuple[str, ...]] = ()  # as in `Comparison`

    def __init__(self, estimator: Any, rows: Rows, has_prevalence: bool = False) -> None:
        self.estimator = estimator  # fitted to all the rows, by the time that anything is measured
        self.has_prevalence = has_prevalence  # whether the user gave one

    # Before the search

    def check_prevalence(self, prevalence: Any, rows: Rows) -> None:
        """Refuse what the model's `with_prevalence` would."""
        raise HandfulError("This model has no mix of classes for --prevalence. Leave it out.")

    def aligned(self, rows: Rows, mix: Any) -> Rows:
        """With models aligned to the test set. A `mix` that they would refuse is refused now."""
        stated_shares(mix, np.array([]), None)
        return replace(rows, align=True)

    def for_folds(self, rows: Rows) -> Any:
        """The estimator, with any default settled that must not vary from fold to fold."""
        return self.estimator

    # Measuring

    def predict(self, model: Any, split: Split) -> Prediction:
        """What a model of the split's training rows says of its held-out rows, taken as is."""
        return Prediction(split.aligned(model).predict(split.held_out.table, as_is=True))

    def required_alone(self, model: Any, split: Split) -> Any:
        """The model that a gain is measured over."""
        return model.front.at_most(0)

    @abstractmethod
    def measured(self, y: Any, predicted: Any, design: Design, folds: Ints) -> HeldOut:
        """Rows with these outcomes, held out in these folds."""

    def score_of(self, y: Any, predicted: Any, folds: Ints) -> float:
        """Their score alone."""
        held_out = self.measured(y, predicted, Design.of(y, None, in_folds=False), folds)
        return next(iter(held_out.means.values())).value

    def plain(self, rows: Rows, said: Mapping[int, Any], field: str = "predicted") -> Any:
        """The scored rows, measured by no more than what each split's model predicted."""
        models = [fold.model for fold in said.values() if isinstance(fold, FoldResult)]
        design = _of_models(rows.design(), models)
        return self.measured(rows.scored.y, rows.pooled(said, field), design, rows.folds())

    def held_out(self, rows: Rows, said: Mapping[int, Prediction | FoldResult]) -> HeldOut:
        """The same, with the `details` too."""
        return self.plain(rows, said)

    def chance(self, rows: Rows) -> float:
        return self.score.chance

    def only_drifts(self, held_out: Any, groups: NDArray[Any]) -> bool:
        """Whether the score comes only of a trend that these groups, such as periods, share."""
        return False

    def tables(self, rows: Rows, results: dict[int, FoldResult], held_out: Any) -> dict[str, Any]:
        """The fields of a Validation that depend on the task, `predictions` among them."""
        predicted = rows.pooled(results, "predicted")
        return {"predictions": rows.by_row(outcome=rows.scored.y, prediction=predicted)}

    # Baselines

    def matrices(self, split: Split) -> Matrices:
        return encode(split)

    def run_baselines(self, rows: Rows, checkpoints: Any, number: int) -> Any:
        """Their results on one split."""
        if not self.baselines:
            raise HandfulError("This task has no other methods to compare with. Use validate.")
        data = self.matrices(rows.split(number))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return [entry for method in self.baselines for entry in method(data)]

    def baseline_held_out(self, rows: Rows, entries: Mapping[int, Entry]) -> HeldOut:
        """The scored rows, with all that a baseline's models said of them."""
        return self.plain(rows, entries)

    def compare(self, rows: Rows, own: Validation, results: dict[int, Any]) -> Any:
        """The study's `comparison`, given each split's result of `run_baselines`."""
        held_out = partial(self.baseline_held_out, rows)
        return CurveComparison(
            curve_table(own, results, partial(self.plain, rows)),
            leads=matched_leads(own, results, self.explained, held_out),
            measure=own.measures.index[0],
            explained=self.explained,
            ceilings=self.ceilings,
        )

    def beside(self, rows: Rows, own: Validation | None, comparison: Any, hurry: bool) -> Any:
        """`Study.baselines`: the others' rows of a comparison's `curves`. There may be none.

        Without a comparison the cheapest baseline is fitted, unless the user is in a `hurry`.
        """
        curves = comparison.curves if comparison else pd.DataFrame(columns=CURVE_COLUMNS)
        if own and self.baselines and not (comparison or hurry):
            widest = max(model.width for model in self.estimator.model_.front)
            count, entries = int(np.searchsorted(WIDTHS, widest)) + 1, dict[int, list[Entry]]()
            deadline = clock() + (self.estimator.max_time or np.inf) * _UNASKED_TIME
            with unasked("the simple method that it shows beside the model"):
                for number in rows.splits:
                    found = entries[number] = []
                    for entry in islice(self._cheapest(rows, number), count):
                        found.append(entry)
                        if number == rows.splits[0] and clock() > deadline:
                            count = len(found)  # the other folds go as far as the first
                            break
                curves = curve_table(own, entries, partial(self.plain, rows))
        return curves[curves["method"] != HANDFUL]

    def _cheapest(self, rows: Rows, number: int) -> Iterator[Entry]:
        split = rows.split(number)
        if len(split.train.y) > TRAINING_ROWS:
            some = rows.target.sample(split.train.y, TRAINING_ROWS)
            split = split._replace(train=split.train[some])
        return self.baselines[0](self.matrices(split))

    # Wording

    def in_brief(self, validation: Validation) -> str:
        """A sentence on what the held-out score means in practice."""
        return f"{self.score.title} is {self.score.meaning}."

    def describe(self, validation: Validation) -> list[str]:
        """The same in full, as lines."""
        others = validation.measures[1:]
        return measure_lines(others) if len(others) else []

    def other_evidence(self, validation: Validation) -> str | None:
        """Where the score's interval reaches chance, a sentence on anything else that beats it."""
        return None

    def search(self) -> str:
        """For the methods paragraph: the search, to follow "using"."""
        terms = _TERMS.get(self.estimator.terms, "")
        return f"an evolutionary search over sparse, penalised additive models{terms}"

    def decisions(self) -> list[str]:
        """For the same: sentences on how the model is read."""
        return []

    def intervals(self, validation: Validation, allowing: str, in_folds: bool) -> list[str]:
        """For the same: sentences on the measures. `allowing` may end the one on intervals."""
        return []


def task_study(estimator: Any, rows: Rows, has_prevalence: bool = False) -> TaskStudy:
    return registry.find(estimator.task, "study")(estimator, rows, has_prevalence)


def summarise(
    task: TaskStudy, rows: Rows, results: dict[int, FoldResult], shuffled_scores: Floats, named: Any
) -> Validation:
    """`named` are the user's own groups of the data, or of the test set."""
    groups, held_out = rows.scored.groups, task.held_out(rows, results)
    required = {number: fold.required for number, fold in results.items() if fold.required}
    if named is not None:
        named = np.asarray(named)[rows.scored_rows]
    return Validation(
        task=task,
        held_out=held_out,
        **held_out.estimate()._asdict(),
        chance=task.chance(rows),
        n_folds=rows.n_folds,
        n_groups=None if groups is None else len(np.unique(groups)),
        required=rows.choice.required,
        is_aligned=rows.align,
        shuffled_scores=shuffled_scores,
        measures=held_out.measures(),
        sizes=_curve(task, rows, results, "columns"),
        lengths=_curve(task, rows, results, "length"),
        folds=_folds(task, rows, results),
        models={number: fold.model for number, fold in results.items()},
        gain=leads(held_out, task.held_out(rows, required)) if required else None,
        groups=None if named is None else _groups(held_out, named),
        only_drifts=named is not None and task.only_drifts(held_out, named),
        **task.tables(rows, results, held_out),
    )


def limited(whole: Validation, rows: Rows, limits: Sequence[Any]) -> list[Validation | None]:
    """As if the search had been held to each of these limits of `at_most`, where it can be."""
    task = cast(TaskStudy, whole.task)
    said: list[dict[int, FoldResult]] = [{} for _ in limits]
    for number, model in whole.models.items():
        predict = cache(partial(task.predict, split=rows.split(number)))
        for results, limit in zip(said, limits, strict=True):
            with suppress(HandfulError):  # no model may be so small, or it cannot be aligned
                best = model.front.at_most(**limit)
                results[number] = FoldResult(best, *predict(best), np.arange(0), {}, None)

    def measured(results: dict[int, FoldResult]) -> Validation:
        held_out = task.held_out(rows, results)
        own = held_out.estimate()._asdict() | task.tables(rows, results, held_out)
        own |= {"held_out": held_out, "measures": held_out.measures()}
        return replace(whole, shuffled_scores=np.empty(0), gain=None, groups=None, **own)

    return [measured(results) if len(results) == len(whole.models) else None for results in said]


def _of_models(design: Design, models: list[Any]) -> Design:
    """Their scores on their own training rows show how much of what they learned is luck."""
    return replace(design, trained=np.mean([model.score for model in models])) if models else design


def _groups(held_out: HeldOut, named: Any) -> pd.DataFrame | None:
    codes, names = pd.factorize(named)
    if not 1 < len(names) <= min(MOST_STUDIES, len(named) / ROWS_A_STUDY):
        return None
    records = []
    for inside in (codes == code for code in range(len(names))):
        own, record = held_out.within(inside), {"rows": inside.sum()}
        for name in held_out.means:
            found = own.estimate(name) if name in own.means else UNKNOWN
            record |= dict(zip(group_columns(name), found, strict=True))
        records.append(record)
    return pd.DataFrame(records, pd.Index(names, name="group"))


def _curve(task: TaskStudy, rows: Rows, results: dict[int, FoldResult], limit: str) -> pd.DataFrame:
    """From the least limit at which every fold has a model, to the greatest of any model."""
    cost, curves = LIMITS[limit], [fold.curves[limit] for fold in results.values()]
    cut_short = [
        max(curve)
        for curve, fold in zip(curves, results.values(), strict=True)
        if max(map(cost, fold.model.front)) > max(curve)
    ]
    least = max(map(min, curves))
    greatest = max(cost(task.estimator.model_), *map(max, curves))
    limits = pd.RangeIndex(least, max(least, min(cut_short, default=greatest)) + 1, name=limit)
    some = np.concatenate([fold.curve_rows for fold in results.values()])
    y, design, folds = rows.scored.y[some], rows.design(some), rows.folds()[some]
    steps, estimates = [most for most in limits if any(most in curve for curve in curves)], []
    for most in steps:
        predicted = [curve[max(size for size in curve if size <= most)] for curve in curves]
        best = [fold.model.front.at_most(**{limit: most}) for fold in results.values()]
        own = _of_models(design, best)
        estimates.append(task.measured(y, np.concatenate(predicted), own, folds).estimate())
    return pd.DataFrame(estimates, steps).reindex(limits, method="ffill")


def _folds(task: TaskStudy, rows: Rows, results: dict[int, FoldResult]) -> pd.DataFrame:
    folds, records = rows.folds(), []
    for number, fold in results.items():
        inside = folds == number
        score = task.score_of(rows.scored.y[inside], fold.predicted, folds[inside])
        costs = len(fold.model.columns), fold.model.length, fold.model.size
        records.append((number, inside.sum(), *costs, score))
    columns = ["fold", "rows", "columns", "length", "size", "score"]
    return pd.DataFrame(records, columns=columns).set_index("fold")
