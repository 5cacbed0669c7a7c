"""What a study asks of a task, and what a task says of held-out rows."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from handful import registry
from handful.arrays import Floats, Ints
from handful.errors import HandfulError
from handful.estimators.base import FormulaEstimator
from handful.measures.intervals import Design, Estimate, Mean
from handful.model.evaluation import measure_lines
from handful.study.baselines import Entry, Method, encode, run_methods
from handful.study.rows import Rows, Split
from handful.targets.base import Target

if TYPE_CHECKING:
    from handful.study.validation import Validation

_TERMS = {
    "linear": " with linear terms",
    "pairs": " whose terms each compare two columns",
    "points": " with whole points for yes/no conditions",
}

AHEAD, BEHIND, UNCLEAR = "ahead", "behind", "cannot tell"


class HeldOut(Protocol):
    """Held-out rows with what a model said of them, such as `measures.classes.Classified`."""

    @property
    def design(self) -> Design: ...

    @property
    def means(self) -> dict[str, Mean]:
        """The measures by which two models are compared. The score comes first."""

    def estimate(self, measure: str = ...) -> Estimate:
        """Of one of those, by default the score."""

    def measures(self) -> pd.DataFrame:
        """By measure: score, low, high, meaning."""

    def within(self, rows: NDArray[Any]) -> Self:
        """The rows of one group, taken as a test set."""


class Prediction(NamedTuple):
    predicted: NDArray[Any]  # what is scored, such as each row's class
    details: Any  # whatever else the kind of model puts in its tables


class FoldResult(NamedTuple):
    model: Any
    predicted: NDArray[Any]
    details: Any
    curve_rows: Ints  # some of the held-out rows
    by_width: dict[int, NDArray[Any]]  # those, by the best model of that many columns or fewer
    required: Prediction | None  # by the required columns alone, if there are any


Said = Prediction | FoldResult


@dataclass(frozen=True)
class TaskStudy(ABC):
    """The measures, held-out outputs, rivals and wording of one estimator's models."""

    estimator: Any  # fitted to all the rows, by the time that anything is measured
    has_prevalence: bool = False  # whether the user gave one

    score_name: ClassVar[str]  # of the held-out score, to begin a sentence
    rivals: ClassVar[tuple[Method, ...]]  # the cheapest first, which a report shows unasked
    comparison_class: ClassVar[Any]

    @property
    @abstractmethod
    def target(self) -> Target:
        """How its outcomes are held."""

    @abstractmethod
    def predict(self, model: Any, split: Split, classes: NDArray[Any]) -> Prediction:
        """What a model of the split's training rows says of its held-out rows, taken as is."""

    @abstractmethod
    def score(self, rows: Rows, labels: Ints, predicted: NDArray[Any], folds: Ints) -> float:
        """Of rows with these labels, held out in these folds. Higher is better."""

    @abstractmethod
    def plain(self, rows: Rows, predicted: NDArray[Any], some: Any = slice(None)) -> HeldOut:
        """Some of the scored rows, with no more than what is scored."""

    def held_out(self, rows: Rows, said: Mapping[int, Said]) -> HeldOut:
        """All the scored rows, with all that each split's model said of them."""
        return self.plain(rows, pooled_field(rows.folds(), said, "predicted"))

    @abstractmethod
    def chance(self, rows: Rows) -> float:
        """The score of a model that has learned nothing."""

    def other_evidence(self, validation: "Validation") -> str | None:
        """Where the score's interval reaches chance, a sentence on anything else that beats it."""
        return None

    @abstractmethod
    def tables(self, rows: Rows, outcomes: dict[int, FoldResult], held_out: Any) -> dict[str, Any]:
        """The fields of a Validation that depend on the kind, `predictions` among them."""

    @abstractmethod
    def in_brief(self, validation: "Validation") -> str:
        """A sentence on what the held-out score means in practice."""

    def describe(self, validation: "Validation") -> list[str]:
        """The same in full, as lines."""
        others = validation.measures[1:]
        return measure_lines(others) if len(others) else []

    def run_rivals(self, rows: Rows, checkpoints: Any, number: int) -> Any:
        """Other methods' results on one split."""
        return run_methods(self.rivals, encode(rows.split(number), rows.classes))

    def rival_held_out(self, rows: Rows, entries: Mapping[int, Entry]) -> HeldOut:
        """All the scored rows, with all that another method's models said of them."""
        return self.plain(rows, pooled_field(rows.folds(), entries, "predicted"))

    def compare(self, rows: Rows, own: "Validation", rivals: dict[int, Any]) -> Any:
        """The study's `comparison`, given each split's result of `run_rivals`."""
        return self.comparison_class.of(rows, own, rivals)

    @abstractmethod
    def outcomes(self, rows: Rows) -> str:
        """For the methods paragraph: what the rows' outcomes are."""

    def search(self) -> str:
        """For the same: the search, to follow "using"."""
        terms = _TERMS.get(self.estimator.terms, "")
        return f"an evolutionary search over sparse, penalised additive models{terms}"

    @abstractmethod
    def intervals(self, validation: "Validation", allowing: str, in_folds: bool) -> list[str]:
        """For the same: sentences on the measures. `allowing` may end the one on intervals."""

    def decisions(self) -> list[str]:
        """For the same: sentences on how the model is read."""
        return []

    def for_folds(self, rows: Rows) -> Any:
        """The estimator, with any default settled that must not vary from fold to fold."""
        return self.estimator

    def required_alone(self, model: Any, split: Split, classes: NDArray[Any]) -> Any:
        """The model that a gain is measured over."""
        return model.front.at_most(0)

    def check_prevalence(self, prevalence: Any, rows: Rows) -> None:
        """Refuse, before the search, what the model's `with_prevalence` would."""
        raise HandfulError("This model has no mix of classes for --prevalence. Leave it out.")


def pooled(folds: Ints, by_split: dict[int, Any]) -> Any:
    """What each split says of its held-out rows, in the order of the rows."""
    joined = np.concatenate([by_split[number] for number in sorted(by_split)])
    result = np.empty_like(joined)
    result[np.argsort(folds, kind="stable")] = joined
    return result


def pooled_field(folds: Ints, by_split: Mapping[int, Any], field: str) -> Any:
    """The same, of one field of what each split says."""
    return pooled(folds, {number: getattr(it, field) for number, it in by_split.items()})


def stacked(frames: dict[Any, pd.DataFrame], key: str) -> pd.DataFrame:
    """One frame, whose first column says which each row came from."""
    return pd.concat(frames, names=[key]).reset_index(level=0).reset_index(drop=True)


def leads(own: HeldOut, other: HeldOut) -> pd.DataFrame:
    """By measure: the other's score, the `lead` over it with its interval, and a verdict."""
    records = {}
    for name, mean in other.means.items():
        lead = own.design.difference(own.means[name], mean)
        records[name] = (mean.value, *lead, verdict(lead))
    columns = ["other", "lead", "low", "high", "verdict"]
    return pd.DataFrame(records.values(), pd.Index(records, name="measure"), columns)


def verdict(lead: Estimate) -> str:
    return AHEAD if lead.low > 0 else BEHIND if lead.high < 0 else UNCLEAR


def permutation_p(score: float, shuffled_scores: Floats) -> float:
    return float((1 + np.sum(shuffled_scores >= score - 1e-12)) / (1 + len(shuffled_scores)))


def paired_p(differences: Floats, n_folds: int) -> tuple[float, float]:
    """The two-sided p of a paired t-test over folds: plain, and corrected for their overlap.

    There may be several repeats of the `n_folds` folds.
    """
    count, mean = len(differences), abs(differences.mean())
    if count < 2:
        return np.nan, np.nan
    if (variance := differences.var(ddof=1)) < 1e-24:
        return (1.0, 1.0) if mean < 1e-12 else (np.nan, np.nan)
    shares = np.array([1 / count, 1 / count + 1 / (n_folds - 1)])
    plain, corrected = 2 * stats.t.sf(mean / np.sqrt(variance * shares), count - 1)
    return float(plain), float(corrected)


def kind_of(estimator: Any, has_prevalence: bool = False) -> TaskStudy:
    if not isinstance(estimator, FormulaEstimator):
        raise HandfulError(
            f"Cannot study {estimator!r}. Give a TeamClassifier or another of Handful's estimators."
        )
    return registry.find(estimator.task, "study")(estimator, has_prevalence)
