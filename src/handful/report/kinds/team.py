"""A report on formulas that label rows."""

from typing import Any

from handful.formula.printing import printable
from handful.model.card import Card
from handful.model.layout import counted
from handful.report.figures import risks, scores, stability
from handful.report.figures.style import Figure
from handful.report.kinds.classes import ClassKind
from handful.report.text import percent, series
from handful.study.validation import Validation


class TeamKind(ClassKind):
    template = "team.html"
    rows_held = "It holds no rows, though the summary of a very small class is close to its rows."
    method = "predict"
    outcome = "label"

    @property
    def title(self) -> str:
        if self.evidence.model._has_one_score:
            return f"A score for “{printable(str(self.evidence.model.positive))}”"
        return f"Formulas that tell {len(self.evidence.classes)} classes apart"

    @property
    def made_of(self) -> str:
        if isinstance(self.evidence.model, Card):
            return "A score card"
        return "One score" if self.evidence.model._has_one_score else super().made_of

    @property
    def how_it_works(self) -> str:
        if self.evidence.model._has_one_score:
            return self.rule_of(self.evidence.model)
        return "Each formula stands for one class, and the highest labels the row."

    def rule_of(self, model: Any) -> str:
        test = (
            f"the total is {model.points.cutoff} or more"
            if isinstance(model, Card)
            else "score > 0"
        )
        sides = model._sides
        return printable(f"“{sides['positive']}” if {test}, otherwise “{sides['negative']}”.")

    def score_figure(self) -> Figure:
        return scores.against_columns(self.evidence, self.measure, self.evidence.curves)

    def figures(self) -> dict[str, Figure | None]:
        curves = risks.figures(self.evidence.study.validation)
        return super().figures() | curves | {"stability": stability.stability(self.evidence)}

    def rivals(self, found: Validation) -> list[str]:
        curve = self.evidence.curves.query("method == 'ANOVA + logistic'").sort_values("columns")
        if curve.empty or self.evidence.model.aim:  # its threshold is not a balanced one
            return []
        enough = curve[curve["columns"] >= len(self.evidence.model.columns)]
        rival = enough.iloc[0] if len(enough) else curve.iloc[-1]
        columns = counted(round(rival["columns"]), "top-ranked column")
        verdict = ", which is clearly better" * bool(rival["low"] > found.high)
        return [f"Logistic regression on {columns} gets {percent(rival['score'])}{verdict}."]

    def rules(self, model: Any) -> dict[str, Any]:
        return label_rules(model)


def label_rules(model: Any) -> dict[str, Any]:
    return {
        "actions": [it.action for it in model.bids],
        "scored": model.bids[-1].action if model._has_one_score else None,
        "totalAtZero": -model.points.constant if isinstance(model, Card) else None,
        "temperature": model.temperature,
        "offsets": model.offsets.tolist(),
        "givesRisks": model.prevalence is not None,
        "note": _risk_note(model),
    }


def _risk_note(model: Any) -> str:
    if model.prevalence is None:
        return "The probabilities assume that the classes are equally common."
    mix = [f"{percent(it)} {printable(str(label))}" for label, it in model.prevalence.items()]
    rule = model.rule or "The highest formula gives the label. It need not be the likeliest class."
    return (
        f"The probabilities are risks among rows that are {series(mix, 'and')}. {printable(rule)}"
    )
