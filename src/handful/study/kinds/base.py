"""What a study asks of a kind of model."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.study.outcomes import Outcome, Prediction
from handful.study.rows import Rows, Split, Targets
from handful.study.statistics import Estimate

if TYPE_CHECKING:
    from handful.study.validation import Validation


@dataclass(frozen=True)
class Kind(ABC):
    """The measures, held-out outputs, rivals and wording of one estimator's models."""

    estimator: Any

    estimator_class: ClassVar[type]
    score_name: ClassVar[str]  # of the held-out score, to begin a sentence

    @abstractmethod
    def encode(self, y: Any, n_rows: int, known: NDArray[Any] | None = None) -> Targets:
        """The distinct targets in order, and each row's place among them.

        For a test set, `known` holds those of the training rows.
        """

    @abstractmethod
    def predict(self, model: Any, split: Split, classes: NDArray[Any]) -> Prediction:
        """What a model of the split's training rows says of its held-out rows, taken as is."""

    @abstractmethod
    def score(self, labels: NDArray[Any], predicted: NDArray[Any]) -> float:
        """Higher is better."""

    @abstractmethod
    def estimate(self, rows: Rows, some: NDArray[Any], predicted: NDArray[Any]) -> Estimate:
        """The score of some of the scored rows, with its interval."""

    @abstractmethod
    def chance(self, rows: Rows) -> float:
        """The score of a model that has learned nothing."""

    @abstractmethod
    def tables(self, rows: Rows, outcomes: dict[int, Outcome]) -> dict[str, Any]:
        """The fields of a Validation that depend on the kind, `predictions` among them."""

    @abstractmethod
    def describe(self, validation: "Validation") -> list[str]:
        """The lines that are printed under the held-out score."""

    @abstractmethod
    def run_rivals(self, rows: Rows, checkpoints: Any, number: int) -> Any:
        """Other methods' results on one split."""

    @abstractmethod
    def compare(self, rows: Rows, own: "Validation", rivals: dict[int, Any]) -> Any:
        """The study's `comparison`, given each split's result of `run_rivals`."""

    def check_prevalence(self, prevalence: Any, rows: Rows) -> None:
        """Refuse, before the search, what the model's `with_prevalence` would."""
        raise HandfulError("This model gives no risks for --prevalence to move. Leave it out.")
