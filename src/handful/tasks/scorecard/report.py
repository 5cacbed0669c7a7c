"""A report on a score card: a classifier's, with conditions and totals in place of a score."""

from typing import Any

from markupsafe import Markup

from handful.export.spec import ExportSpec
from handful.formula.additive import Term
from handful.formula.nodes import Column, Constant, Formula
from handful.report.calculator import is_yes_no
from handful.report.text import as_factor, inert, typeset_leaf
from handful.tasks.classification.report import TeamReport
from handful.tasks.scorecard.conditions import Condition
from handful.tasks.scorecard.model import Card
from handful.wording import Listing, counted


class CardReport(TeamReport):
    template = f"{__package__}/sections.html"
    scripts = (f"{__package__}/outcome.js",)

    def made_of(self, model: Card) -> str:
        return f"A card of {counted(len(model.points.by_condition), 'condition')}"

    def positive_if(self, model: Card) -> str:
        return f"the total is {model.points.cutoff} or more"

    def conditions(self, card: Card) -> Listing:
        """As they are printed, but typeset."""
        header, rows, align = card.tables[0]
        names = (self.term_html(condition.formula) for condition in card.points.by_condition)
        named = [[name, *row[1:]] for name, row in zip(names, rows, strict=True)]
        return Listing(header, named, align)

    def terms(self, model: Card) -> list[Term]:
        """A card adds up to its total, which has no constant."""
        return [term for term in model.terms if term.formula.leaves]

    def term_html(self, term: Formula) -> Markup:
        """A condition, in words."""
        condition = Condition.at(term, len(term.nodes) - 1)
        assert condition is not None
        if condition.sign == "==":
            return as_factor(term)[1:-1]  # less its brackets
        name, column = typeset_leaf(condition.leaf), self.evidence.model.schema[condition.leaf.name]
        if condition.sign != "has":
            sign = {">=": "≥", "<=": "≤"}.get(condition.sign) or inert(condition.sign)
            return Markup(f"{name} {sign} {typeset_leaf(Constant(condition.threshold))}")
        if column.kind == "word":
            return Markup(f"{typeset_leaf(Column(column.source))} has “{inert(column.word)}”")
        cells = self.evidence.model.schema.cells(self.evidence.summarised.table, [column])
        answer = "1 (yes)" if is_yes_no(column, cells[column.name].raw) else "not 0"
        return Markup(f"{name} is {answer}")

    @staticmethod
    def spec(model: Card) -> ExportSpec:
        return model.subject

    def details(self, model: Card) -> dict[str, Any]:
        card = {"cutoff": model.points.cutoff, "totals": model.tables[1].rows}
        return super().details(model) | card
