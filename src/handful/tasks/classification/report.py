"""A report on formulas that label rows."""

from typing import Any

from markupsafe import Markup

from handful.formula.additive import Term
from handful.formula.nodes import Formula
from handful.formula.printing import quoted
from handful.report.classes import ClassReport
from handful.report.figures import style
from handful.report.figures.style import Figure, Trace, axis, figure, guide, hover, line
from handful.report.text import as_condition, percent, series
from handful.study.validation import Validation
from handful.tasks.scorecard.conditions import OPPOSITES, Condition
from handful.tasks.scorecard.model import Card
from handful.wording import Listing, printable

_HEIGHT = 330
_SHARES = {"tickformat": ".1~%"}


class TeamReport(ClassReport):
    template = "team.html"
    rows_held = "It holds no rows, though the summary of a very small class is close to its rows."
    baseline = "logistic regression"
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

    def conditions(self, card: Card) -> Listing:
        """As they are printed, but typeset."""
        header, rows, align = card.tables[0]
        names = map(as_condition, card.points.by_condition)
        return Listing(header, [[it, *row[1:]] for it, row in zip(names, rows, strict=True)], align)

    def risk_note(self, model: Any) -> str:
        if model.prevalence is None:
            return "The probabilities assume that the classes are equally common."
        mix = [f"{percent(it)} “{label}”" for label, it in model.prevalence.items()]
        highest = "The highest formula gives the label. It need not be the likeliest class."
        assumed = f"Its risks hold among rows that are {series(mix, 'and')}."
        return printable(f"{self.threshold_of(model) or highest} {assumed}")

    def threshold_of(self, model: Any) -> str:
        """Of two classes, in the page's own quotation marks."""
        if not model.rule:
            return ""
        label = model._sides["positive"]
        return model.rule.replace(quoted(label, '"'), f"“{label}”")

    def figures(self) -> dict[str, Figure | None]:
        return super().figures() | risk_figures(self.evidence.study.validation)

    def in_practice(self, found: Validation) -> list[str]:
        return [] if found.roc is None else [f"Its AUC is {found.measures['score']['AUC']:.3f}."]

    def rivals(self, found: Validation) -> list[str]:
        """The baseline's threshold is a balanced one, so no match for one that has an aim."""
        return [] if self.evidence.model.aim else super().rivals(found)

    def rules(self, model: Any) -> dict[str, Any]:
        return label_rules(model) | {"note": self.risk_note(model)}

    def terms(self, model: Any) -> list[Term]:
        """A card adds up to its total, which has no constant."""
        return [it for it in model.terms if it.formula.leaves or not isinstance(model, Card)]

    def term_html(self, term: Formula) -> Markup:
        is_card = isinstance(self.evidence.model, Card)
        condition = is_card and Condition.at(term, len(term.nodes) - 1)
        if condition and condition.sign in OPPOSITES:  # the others print as in any formula
            return Markup("({})").format(as_condition(condition))
        return super().term_html(term)


def label_rules(model: Any) -> dict[str, Any]:
    return {
        "actions": [it.action for it in model.bids],
        "scored": model.bids[-1].action if model._has_one_score else None,
        "totalAtZero": -model.points.constant if isinstance(model, Card) else 0,
        "isCard": isinstance(model, Card),
        "temperature": model.temperature,
        "offsets": model.offsets.tolist(),
        "givesRisks": model.prevalence is not None,
    }


def risk_figures(found: Validation | None) -> dict[str, Figure | None]:
    """Only two classes have them."""
    makers = {"roc": _roc, "calibration": _calibration, "decision": _decision}
    return {
        name: make(found) if found and found.roc is not None else None
        for name, make in makers.items()
    }


def _roc(found: Validation) -> Figure:
    curve, scores = found.roc, found.measures["score"]
    false_rates = [0, *(1 - curve["specificity"])]
    own = {
        "showlegend": False,
        "x": [1 - scores["specificity"]],
        "y": [scores["sensitivity"]],
        "mode": "markers",
        "marker": {"color": style.INK, "size": 10},
        **hover(
            [", ".join(f"{it} {percent(scores[it])}" for it in ("sensitivity", "specificity"))]
        ),
    }
    return _figure(
        [line(f"AUC {scores['AUC']:.3f}", false_rates, [0, *curve["sensitivity"]]), own],
        guide("Chance", [0, 1], [0, 1]),
        axis("1 − specificity", range=[-0.02, 1.02], **_SHARES),  # noqa: RUF001
        axis("Sensitivity", range=[-0.02, 1.02], **_SHARES),
    )


def _calibration(found: Validation) -> Figure:
    curve = found.calibration
    top = min(1, 1.1 * max(curve["risk"].max(), curve["high"].max()))
    bars = {
        "array": (curve["high"] - curve["observed"]).tolist(),
        "arrayminus": (curve["observed"] - curve["low"]).tolist(),
        "color": style.PALE,
        "width": 0,
    }
    texts = (
        f"{it.rows:,} rows: risk {percent(it.risk)}, observed {percent(it.observed)}"
        for it in curve.itertuples()
    )
    points = line("Handful", curve["risk"], curve["observed"])
    ends = {"range": [-0.02 * top, 1.02 * top], **_SHARES}
    return _figure(
        [points | {"mode": "lines+markers", "error_y": bars, **hover(texts)}],
        guide("Ideal", [0, top], [0, top]),
        axis("Risk that it gave", **ends),
        axis("Share observed", **ends),
    )


def _decision(found: Validation) -> Figure:
    curve = found.decision
    thresholds, top = curve["threshold"], max(curve["high"][0], curve["treat_all"][0])
    everyone = line("All", thresholds, curve["treat_all"], style.colour(1))
    return _figure(
        [
            style.band(thresholds, curve["low"], curve["high"]),
            line("Handful", thresholds, curve["net_benefit"]),
            everyone,
        ],
        guide("None", [0, thresholds.max()], [0, 0]),
        axis("Risk at which you would act", **_SHARES),
        axis("Net benefit", range=[-0.2 * top, 1.05 * top]),
    )


def _figure(traces: list[Trace], dotted: Trace, x: Any, y: Any) -> Figure:
    margin = {"l": 10, "r": 24, "t": 24, "b": 10}  # room for the last tick
    return figure(
        [*traces, dotted], _HEIGHT, xaxis=x, yaxis=y, margin=margin, **style.legend_above()
    )
