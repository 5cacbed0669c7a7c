"""A report on formulas that label rows."""

from typing import Any

from handful.formula.printing import printable
from handful.model.layout import counted
from handful.report.figures import scores, stability
from handful.report.figures.style import Figure
from handful.report.kinds.classes import ClassKind
from handful.report.text import percent, series
from handful.study.validation import Validation


class TeamKind(ClassKind):
    template = "team.html"
    how_it_works = "Each formula stands for one class, and the highest labels the row."
    rows_held = "It holds no rows, though the summary of a very small class is close to its rows."
    method = "predict"
    outcome = "label"

    @property
    def title(self) -> str:
        return f"Formulas that tell {len(self.evidence.classes)} classes apart"

    def score_figure(self) -> Figure:
        return scores.against_columns(self.evidence, self.measure, self.evidence.curves)

    def figures(self) -> dict[str, Figure | None]:
        return super().figures() | {"stability": stability.stability(self.evidence)}

    def rivals(self, found: Validation) -> list[str]:
        curve = self.evidence.curves.query("method == 'ANOVA + logistic'").sort_values("columns")
        if curve.empty:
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
        "temperature": model.temperature,
        "offsets": model.offsets.tolist(),
        "givesRisks": model.prevalence is not None,
        "note": _risk_note(model),
    }


def _risk_note(model: Any) -> str:
    if model.prevalence is None:
        return "The probabilities assume that the classes are equally common."
    mix = [f"{percent(it)} {printable(str(label))}" for label, it in model.prevalence.items()]
    rule = model.rule if len(model.classes) == 2 else None
    return (
        f"The probabilities are risks among rows that are {series(mix, 'and')}. The highest "
        f"formula gives the label. {printable(rule or 'It need not be the likeliest class.')}"
    )
