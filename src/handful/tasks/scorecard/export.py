"""A score card in the exports: its total, its tables in LaTeX, and its form in a workbook."""

from collections.abc import Sequence
from typing import Any

from handful.export import latex
from handful.export.expression import Arithmetic, Expr, Label, Result, plus, step
from handful.export.spec import ExportSpec, Rule
from handful.tasks.classification.export import RiskRule
from handful.tasks.scorecard.conditions import Scorecard
from handful.wording import Listing


class CardRule(Rule):
    """`risks` is the rule of the card as a team, and `tables` are as printed."""

    def __init__(self, risks: RiskRule | None, points: Scorecard, tables: Sequence[Listing]):
        self.risks, self.points, self.tables = risks, points, tables
        self.notes = risks.notes if risks else ()

    def every_class(self) -> Sequence[Label]:
        return self.risks.classes if self.risks else ()

    def results(self, outputs: Sequence[Expr], arithmetic: Arithmetic) -> list[Result]:
        if self.risks is None:
            return []
        score, risk = self.risks.results(outputs, arithmetic)
        total = step(plus(score.values[0], -self.points.constant), name="points")
        return [score, risk, Result("points", "total points", ["points"], [total])]

    def latex(self, spec: ExportSpec) -> str:
        decision = self.risks.decision(spec) if self.risks else latex.TIE_RULE
        return latex.side_by_side(self.tables) + latex.notes(spec, decision, has_brackets=False)

    def add_sheets(self, book: Any, spec: ExportSpec) -> None:
        from handful.tasks.scorecard.workbook import add_form  # which needs openpyxl

        if self.risks and self.points.by_condition:
            add_form(book, spec, self.points, self.risks)
