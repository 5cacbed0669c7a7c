"""The questions that the page asks of a task."""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import pandas as pd
from markupsafe import Markup

from handful import registry
from handful.formula.additive import Term
from handful.formula.nodes import Formula
from handful.report import baselines
from handful.report.evidence import Bands, Evidence, class_bands
from handful.report.figures import scores
from handful.report.figures.columns import stability
from handful.report.figures.scores import Measure
from handful.report.figures.style import Figure, colour
from handful.report.text import as_factor, sentence
from handful.study.study import Study
from handful.study.validation import Validation
from handful.wording import counted, printable

LEVEL_COLOURS = {"low": colour(0), "middle": colour(1), "high": "#b2182b"}


class TaskReport(ABC):
    template: ClassVar[str]  # of its own sections, in assets/
    rows_held: ClassVar[str]  # what the file reveals of single rows
    method: ClassVar[str] = "predict"  # of the model, which applies it to rows
    baseline: ClassVar[str]  # the plain method that it is shown beside
    outcome: ClassVar[str]  # the function of assets/outcomes.js that shows a typed row's result

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = replace(evidence, banding=self.bands)

    @staticmethod
    def bands(study: Study) -> Bands:
        return class_bands(study)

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

    @cached_property
    def curves(self) -> pd.DataFrame:
        """Other methods' scores by number of columns."""
        return baselines.curves(self.evidence.study)

    def score_figure(self) -> Figure:
        """The score against the number of columns."""
        return scores.against_columns(self.evidence, self.measure, self.curves)

    def figures(self) -> dict[str, Figure | None]:
        """Its other figures, by their names in the templates."""
        return {"stability": stability(self.evidence)}

    def in_practice(self, found: Validation) -> list[str]:
        """Sentences on what the held-out score amounts to."""
        return []

    def weaknesses(self, found: Validation) -> list[str]:
        """Sentences on where it fails, though it is better than chance."""
        return []

    def rivals(self, found: Validation) -> list[str]:
        """Sentences on how other methods do, where the study has no comparison."""
        if (curve := self.curves.sort_values("columns")).empty:
            return []
        enough = curve[curve["columns"] >= len(self.evidence.model.columns)]
        rival = enough.iloc[0] if len(enough) else curve.iloc[-1]
        columns = counted(round(rival["columns"]), "top-ranked column")
        verdict = ", which is clearly better" * bool(rival["low"] > found.high)
        score = self.measure.written(rival["score"])
        return [f"{sentence(self.baseline)} on {columns} gets {score}{verdict}."]

    def terms(self, model: Any) -> list[Term]:
        """Those that explain a row's result."""
        return model.terms

    def counts_words(self, model: Any) -> bool:
        return any(model.schema[it].kind == "word" for it in model.columns)

    def term_html(self, term: Formula) -> Markup:
        return as_factor(term)

    def payload(self) -> dict[str, Any]:
        """What else the page's scripts need."""
        return {}

    def rules(self, model: Any) -> dict[str, Any]:
        """What `outcome` needs of one model, besides the values of its formulas."""
        return {}


class FormulaReport(TaskReport):
    made_of = "One formula"

    def name_of(self, place: int, column: str, otherwise: str) -> str:
        """One of the model's `outcome_names`, or else that `column` of the Dataset."""
        names, data = self.evidence.model.outcome_names, self.evidence.data
        return printable(names[place] if names else getattr(data, column, None) or otherwise)

    def in_practice(self, found: Validation) -> list[str]:
        return [found.kind.in_brief(found)]


def kind_of(evidence: Evidence) -> TaskReport:
    return registry.find(evidence.model.task, "report")(evidence)
