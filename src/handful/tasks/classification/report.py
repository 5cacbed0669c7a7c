"""A report on formulas that label rows."""

from dataclasses import replace
from typing import Any

from handful.export.spec import ExportSpec
from handful.formula.operators import LIMIT
from handful.formula.printing import quoted
from handful.report.figures import risks, style
from handful.report.figures.style import Figure, axis, guide, hover, line
from handful.report.task import ClassReport
from handful.study.comparison import HANDFUL
from handful.study.validation import Validation
from handful.tasks.classification.export import RiskRule
from handful.wording import fine_percent, percent, printable, series


class TeamReport(ClassReport):
    template = f"{__package__}/sections.html"
    scripts = (f"{__package__}/outcome.js",)
    held_out = ("confusion", "roc", "calibration", "decision")
    rows_held = "It holds no rows, though the summary of a very small class is close to its rows."
    baseline = "logistic regression"

    @property
    def title(self) -> str:
        if self.evidence.model.has_one_score:
            return f"A score for “{printable(str(self.evidence.model.positive))}”"
        return f"Formulas that tell {len(self.evidence.classes)} classes apart"

    def made_of(self, model: Any) -> str:
        return "One score" if model.has_one_score else super().made_of(model)

    def how_it_works(self, model: Any) -> str:
        aim = (
            model.aim
            and f" Its threshold aims at a {model.aim.measure} of {percent(model.aim.share)}."
        )
        highest = "Each formula stands for one class, and the highest labels the row."
        return (self.rule_of(model) if model.has_one_score else highest) + (aim or "")

    def positive_if(self, model: Any) -> str:
        return "score > 0"

    def rule_of(self, model: Any) -> str:
        test, sides = self.positive_if(model), model.sides
        return printable(f"“{sides['positive']}” if {test}, otherwise “{sides['negative']}”.")

    def risk_note(self, model: Any) -> str:
        if model.prevalence is None:
            return "The probabilities assume that the classes are equally common."
        mix = [f"{fine_percent(share)} “{label}”" for label, share in model.prevalence.items()]
        highest = "The highest formula gives the label. It need not be the likeliest class."
        assumed = f"Its risks hold among rows that are {series(mix, 'and')}."
        return printable(f"{self.threshold_of(model) or highest} {assumed}")

    def threshold_of(self, model: Any) -> str:
        """Of two classes, in the page's own quotation marks."""
        if not model.rule:
            return ""
        label = model.sides["positive"]
        return model.rule.replace(quoted(label, '"'), f"“{label}”")

    def draw_roc(self, found: Validation) -> Figure | None:
        return None if found.roc is None else _roc(found)

    def draw_calibration(self, found: Validation) -> Figure | None:
        return None if found.roc is None else risks.calibration({HANDFUL: found.calibration})

    def draw_decision(self, found: Validation) -> Figure | None:
        return None if found.roc is None else risks.decision({HANDFUL: found.decision})

    def in_practice(self, found: Validation) -> str:
        return "" if found.roc is None else f"Its AUC is {found.measures['score']['AUC']:.3f}."

    def against_baselines(self, model: Any, found: Validation) -> str:
        """The baseline's threshold is a balanced one, so no match for one that has an aim."""
        return "" if model.aim else super().against_baselines(model, found)

    @staticmethod
    def spec(model: Any) -> ExportSpec:
        """With a probability for every class, which an export gives only of some models."""
        actions, offsets = [bid.action for bid in model.bids], model.offsets.tolist()
        if model.prevalence is None:  # a class with no formula then has no chance
            offsets = [0.0 if place in actions else -LIMIT for place in range(len(offsets))]
        temperature = max(model.temperature, 1 / LIMIT)
        rule = RiskRule(range(len(offsets)), actions, temperature, offsets, positive=None, notes=())
        return replace(model.subject, rule=rule)

    def details(self, model: Any) -> dict[str, Any]:
        return {
            "actions": [bid.action for bid in model.bids],
            "scored": model.bids[-1].action if model.has_one_score else None,
            "note": self.risk_note(model),
        }


def _roc(found: Validation) -> Figure:
    curve, scores = found.roc, found.measures["score"]
    false_rates = [0, *(1 - curve["specificity"])]
    rates = (f"{name} {fine_percent(scores[name])}" for name in ("sensitivity", "specificity"))
    own = {
        "showlegend": False,
        "x": [1 - scores["specificity"]],
        "y": [scores["sensitivity"]],
        "mode": "markers",
        "marker": {"color": style.INK, "size": 10},
        **hover([", ".join(rates)]),
    }
    return risks.panel(
        [line(f"AUC {scores['AUC']:.3f}", false_rates, [0, *curve["sensitivity"]]), own],
        guide("Chance", [0, 1], [0, 1]),
        axis("1 − specificity", range=[-0.02, 1.02], **risks.SHARES),  # noqa: RUF001
        axis("Sensitivity", range=[-0.02, 1.02], **risks.SHARES),
    )
