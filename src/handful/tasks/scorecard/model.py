"""A score card: a rule for two classes whose score adds up whole points for conditions."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, takewhile
from typing import Any, ClassVar, Self, cast

import numpy as np

from handful.errors import HandfulError
from handful.export.spec import ExportSpec
from handful.formula.additive import plus
from handful.formula.nodes import Formula
from handful.formula.printing import name_text, to_text
from handful.model.file import require
from handful.model.printed import Page, Printed, read_printed
from handful.model.story import notebook_html
from handful.schema.schema import Schema
from handful.schema.sentences import SIGNED, TEXT, Said, Sentence, Slot
from handful.tasks.classification.export import RiskRule
from handful.tasks.classification.model import Team
from handful.tasks.classification.text import LEAD_IN, RULE, START
from handful.tasks.scorecard.conditions import Condition, Scorecard
from handful.tasks.scorecard.export import CardRule
from handful.wording import Listing, counted, risk_percent

TITLE = Sentence(
    "{title}{positive} if the total is {cutoff} or more, otherwise {negative}",
    title=LEAD_IN,
    positive=TEXT,
    cutoff=Slot("-?[0-9]{1,6}", str, int),
    negative=TEXT,
)
SCORE = Sentence("The score is the total {constant}", constant=SIGNED)

_HEADER = "condition", "points", "if missing"

_ROW = re.compile(r"\s*(.*\S)\s+([-+]?[0-9]{1,3})(?:\s+(yes|no))?\s*")
_NO_ROW = re.compile(r"[-\s]+|\s*#.*")
_RISK_ROW = re.compile(r"\s*(?:total[-0-9to\s]+|risk[<>0-9.%\s]+)")
_TOTALS_A_LINE = 11


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Card(Team):
    """The `Team` that `terms="points"` gives. It prints as a card, with a table of risks.

    A row's total is its score less `points.constant`, and is positive from `points.cutoff` up.

    Attributes
    ----------
    points : Scorecard
        Its points `by_condition`, and their `cutoff`.
    risk_by_total : dict
        The risk of the positive class at each total.
    classes, bids, score, temperature, risks, aim, abstention, outcome_names, schema
        As in `Team`.
    front, rank, fitted_effects
        The same.

    Examples
    --------
    >>> print(card)
    >>> card.risk_by_total
    """

    task: ClassVar = "card"
    width_unit: ClassVar = "condition"
    sentences: ClassVar = (*Team.sentences, TITLE, SCORE)

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.has_one_score and self.points, "a card has no single score")

    @cached_property
    def points(self) -> Scorecard:
        """Each condition's points, and the constant that makes a total into a score."""
        return Scorecard.of(self.formulas[-1])

    @property
    def width(self) -> int:
        """How many conditions count against `max_columns`: all but those on required columns."""
        return sum(
            condition.leaf.name not in self.required for condition in self.points.by_condition
        )

    @property
    def risk_by_total(self) -> dict[int, float]:
        """The risk of the positive class, for each total that a row can have."""
        totals = self.points.totals()
        bids = np.array([np.zeros(len(totals)), np.add(totals, self.points.constant)])
        risks = self._probabilities(bids)[:, self._positive]
        return dict(zip(totals, risks.tolist(), strict=True))

    @cached_property
    def tables(self) -> tuple[Listing, Listing]:
        """The conditions and the risks, as they are printed."""
        return _condition_table(self.points, self.schema), _risk_table(self.risk_by_total)

    @property
    def subject(self) -> ExportSpec:
        team = super().subject.with_summary(self._title())
        return replace(
            team, rule=CardRule(cast(RiskRule | None, team.rule), self.points, self.tables)
        )

    def cut_at(self, cut: float) -> Self:
        """The card that is positive where this one's score is above `cut`.

        Parameters
        ----------
        cut : float
            A score. Below 0 finds more positive rows, and above 0 raises fewer false alarms.

        Returns
        -------
        Card
            With the same points and risks, and another total from which a row is positive.

        Examples
        --------
        >>> card.cut_at(-2).points.cutoff
        """
        cutoff = replace(self.points, constant=self.points.constant - cut).cutoff
        return super().cut_at(self.points.constant + cutoff - 0.5)  # between two totals

    def page(self, full: bool = False) -> Page:
        conditions, risks = self.tables
        return super().page(full)._replace(tables=[conditions, *_across(risks)])

    def _repr_html_(self) -> str:
        return self.page()._replace(tables=self.tables).html() + notebook_html(self)

    @classmethod
    def opening(cls) -> str:
        return r"condition[ \t]+points\b"

    @classmethod
    def read_text(cls, content: str, start: int) -> Printed:
        """As a team's text, with the score that the total and the sentences make."""
        printed = _read_total(content, start, cls.sentences)
        rule, constant = _read_rule(printed.said)
        (row,) = printed.rows
        rows = [row._replace(formula=plus(row.formula, constant))]
        return printed._replace(rows=rows, in_order=[*printed.in_order, (RULE, rule)])

    @property
    def risk_notes(self) -> list[str]:
        return [SCORE.write(constant=self.points.constant), *super().risk_notes]

    def _term_texts(self) -> dict[Formula, str]:
        return {condition.formula: str(condition) for condition in self.points.by_condition}

    def _title(self) -> str:
        title = f"A score card of {counted(len(self.points.by_condition), 'condition')}: "
        return TITLE.write(title=title, cutoff=self.points.cutoff, **self.sides)


def _condition_table(points: Scorecard, schema: Schema) -> Listing:
    rows = [
        [str(condition), f"{whole:+}", condition.if_missing(schema)]
        for condition, whole in points.by_condition.items()
    ]
    return Listing(_HEADER, rows, "<><")


def _risk_table(risk_by_total: Mapping[int, float]) -> Listing:
    """Totals whose risks read the same share a row."""
    rows = []
    for risk, group in groupby(risk_by_total, key=lambda total: risk_percent(risk_by_total[total])):
        first, *rest = group
        rows.append([f"{first} to {rest[-1]}" if rest else str(first), risk])
    return Listing(("total", "risk"), rows, ">>")


def _across(risks: Listing) -> list[Listing]:
    """The table of risks on its side, and in parts, since a card may have dozens of totals."""
    parts = []
    for start in range(0, len(risks.rows), _TOTALS_A_LINE):
        columns = [risks.header, *risks.rows[start : start + _TOTALS_A_LINE]]
        parts.append(Listing((), list(zip(*columns, strict=True)), "<".ljust(len(columns), ">")))
    return parts


def _read_total(text: str, start: int, sentences: Sequence[Sentence]) -> Printed:
    """With the total as its score. The table of risks only shows what the sentences say."""
    lines, first = text[start:].split("\n"), text.count("\n", 0, start) + 1
    table = list(takewhile(str.strip, lines))
    by_condition, answers = _read_table(table, first)
    score = f"score = {to_text(Scorecard(by_condition, 0).formula)}"
    notes = ["" if _RISK_ROW.fullmatch(line) else line for line in lines[len(table) :]]
    blanks = [""] * (len(table) - 1)  # so that the notes keep their line numbers
    found = read_printed(
        text[:start] + "\n".join([score, *blanks, *notes]), start, sentences, START
    )
    for condition, answer in answers.items():
        if answer != (actual := condition.if_missing(found.schema)):
            name = name_text(condition.leaf.name)
            raise HandfulError(
                f"where {name} is missing, {condition} counts as {actual}. Write that, or for a "
                f"number state another value in the line: A missing cell counts as {name} = ..."
            )
    return found


def _read_table(table: list[str], first: int) -> tuple[dict[Condition, int], dict[Condition, str]]:
    """Each condition's points, and what it counts as if missing, where that is stated."""
    by_condition, answers = {}, {}
    for number, line in enumerate(table[1:], first + 1):
        if _NO_ROW.fullmatch(line):
            continue
        row = _ROW.fullmatch(line)
        condition = Condition.read(row[1]) if row else None
        if row is None or condition is None:
            raise HandfulError(
                f"line {number}: expected a condition and its whole points, such as: age >= 65  +2,"
                ' has(fever)  +1, or sex == "male"  -1'
            )
        if condition in by_condition:
            raise HandfulError(f"line {number}: {condition} is on the card already. Keep one")
        by_condition[condition] = int(row[2])
        if row[3]:
            answers[condition] = row[3]
    return by_condition, answers


def _read_rule(said: Said) -> tuple[dict[str, Any], float]:
    """The title as a rule on the score, and the constant that makes a total into that score."""
    if (title := said.get(TITLE)) is None:
        raise HandfulError(
            'a card needs a line such as: "yes" if the total is 3 or more, otherwise "no"'
        )
    between = title["cutoff"] - 0.5
    constant = said[SCORE]["constant"] if SCORE in said else -between
    return title | {"cut": between + constant}, constant
