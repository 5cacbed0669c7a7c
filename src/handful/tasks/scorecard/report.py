"""A report on a score card: a classifier's, with conditions and totals in place of a score."""

from typing import Any

from markupsafe import Markup

from handful.formula.additive import Term
from handful.formula.nodes import Constant, Formula
from handful.report.text import as_factor, inert, typeset_leaf
from handful.tasks.classification.report import TeamReport
from handful.tasks.scorecard.conditions import OPPOSITES, Condition
from handful.tasks.scorecard.model import Card
from handful.wording import Listing


class CardReport(TeamReport):
    template = f"{__package__}/sections.html"
    made_of = "A score card"

    def positive_if(self, model: Card) -> str:
        return f"the total is {model.points.cutoff} or more"

    def conditions(self, card: Card) -> Listing:
        """As they are printed, but typeset."""
        header, rows, align = card.tables[0]
        names = map(as_condition, card.points.by_condition)
        named = [[name, *row[1:]] for name, row in zip(names, rows, strict=True)]
        return Listing(header, named, align)

    def terms(self, model: Card) -> list[Term]:
        """A card adds up to its total, which has no constant."""
        return [term for term in model.terms if term.formula.leaves]

    def term_html(self, term: Formula) -> Markup:
        condition = Condition.at(term, len(term.nodes) - 1)
        if condition and condition.sign in OPPOSITES:  # the others print as in any formula
            return Markup("({})").format(as_condition(condition))
        return super().term_html(term)

    @classmethod
    def layout(cls, model: Card) -> dict[str, Any]:
        return super().layout(model) | {"sumName": "Total", "totalAtZero": -model.points.constant}


def as_condition(condition: Condition) -> Markup:
    """Without brackets."""
    if condition.sign not in OPPOSITES:
        text = as_factor(condition.formula)
        return text[1:-1] if condition.sign == "==" else text
    sign = {">=": "≥", "<=": "≤"}.get(condition.sign) or inert(condition.sign)
    name, limit = typeset_leaf(condition.leaf), typeset_leaf(Constant(condition.threshold))
    return Markup(f"{name} {sign} {limit}")
