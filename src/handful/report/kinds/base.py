"""The questions that the page asks of a kind of model."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from handful.model.layout import counted
from handful.report.evidence import Evidence
from handful.report.figures.scores import Measure
from handful.report.figures.style import Figure
from handful.study.validation import Validation


class Kind(ABC):
    template: ClassVar[str]  # of its own sections, in assets/
    rows_held: ClassVar[str]  # what the file reveals of single rows
    method: ClassVar[str]  # of the model, which applies it to rows
    outcome: ClassVar[str]  # the function of assets/outcomes.js that shows a typed row's result

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence

    @property
    @abstractmethod
    def title(self) -> str: ...

    @property
    def made_of(self) -> str:
        return counted(len(self.evidence.model.formulas), "formula")

    @property
    @abstractmethod
    def how_it_works(self) -> str: ...

    @property
    @abstractmethod
    def measure(self) -> Measure:
        """What a score is."""

    @abstractmethod
    def score_figure(self) -> Figure:
        """The score against the number of columns."""

    @abstractmethod
    def figures(self) -> dict[str, Figure | None]:
        """Its other figures, by their names in the templates."""

    def weaknesses(self, found: Validation) -> list[str]:
        """Sentences on where it fails, though it is better than chance."""
        return []

    def rivals(self, found: Validation) -> list[str]:
        """Sentences on how other methods do."""
        return []

    def payload(self) -> dict[str, Any]:
        """What else the page's scripts need."""
        return {}

    def rules(self, model: Any) -> dict[str, Any]:
        """What `outcome` needs of one model, besides the values of its formulas."""
        return {}
