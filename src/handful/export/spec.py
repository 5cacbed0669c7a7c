"""What is exported: formulas, their schema, and the rule that reads them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

from handful.export.expression import Arithmetic, Expr, Label, Rule
from handful.formula.nodes import Call, Column, Constant, Formula
from handful.formula.simplify import Simplifier
from handful.schema.schema import Input, Schema
from handful.tasks.classification.export import RiskRule
from handful.tasks.scorecard.conditions import Scorecard

Table = tuple[Sequence[str], Sequence[Sequence[str]], str]  # header, rows, and < or > for each
T = TypeVar("T")

TIE_RULE = "The highest formula labels the row, and the upper one wins a tie."


class Naming(NamedTuple):
    summary: str  # the first sentence of an export
    output: str  # what one formula gives: the stem of its name
    outputs: str  # what they give together
    function: str  # the name of the function that returns them


TEAM = Naming(
    "A Handful model. The highest formula labels the row, and the earlier one wins a tie.",
    output="bid",
    outputs="bids",
    function="bids",
)

PROJECTION = Naming("A Handful projection.", output="axis", outputs="axes", function="transform")

REGRESSION = Naming(
    "A Handful model that predicts a number.", output="value", outputs="results", function="values"
)

SURVIVAL = REGRESSION._replace(
    summary="A Handful survival model. A higher risk means an earlier event."
)


@dataclass(frozen=True)
class ExportSpec:
    formulas: Sequence[Formula]
    schema: Schema
    labels: Sequence[Label]  # each formula's class, if the highest of them labels a row
    kind: Naming
    rule: Rule | None = None
    points: Scorecard | None = None  # the score, if it is a card's
    tables: Sequence[Table] = ()  # a card's conditions and risks, as printed

    @cached_property
    def leaves(self) -> list[Column]:
        """In the training table's order."""
        leaves = dict.fromkeys(leaf for formula in self.formulas for leaf in formula.leaves)
        return sorted(leaves, key=lambda leaf: (self.schema[leaf.name].position, leaf.name))

    @property
    def inputs(self) -> list[Input]:
        return [self.schema[name] for name in dict.fromkeys(leaf.name for leaf in self.leaves)]

    @property
    def outputs(self) -> list[str]:
        return [f"{self.kind.output}{number + 1}" for number in range(len(self.formulas))]

    @property
    def risks(self) -> RiskRule | None:
        return self.rule if isinstance(self.rule, RiskRule) else None

    @property
    def notes(self) -> Sequence[str]:
        return self.rule.notes if self.rule else ()

    @property
    def is_rule(self) -> bool:
        """Whether the label is the positive class just where the score is above 0."""
        rule = self.risks
        return rule is not None and rule.actions[0] != rule.actions[-1] == rule.positive

    @property
    def figures(self) -> list[str]:
        """The columns that follow from the formulas, beside any label."""
        outputs = [Expr("output") for _ in self.formulas]
        results = self.rule.results(outputs, Arithmetic(())) if self.rule else []
        return [name for it in results for name in it.columns]

    @property
    def results(self) -> list[str]:
        """The columns that running the model gives."""
        return ["prediction", *self.figures] if self.labels else self.figures or self.outputs

    def fold(
        self, column: Callable[[Column], T], constant: Callable[[float], T], call: Callable[..., T]
    ) -> list[T]:
        """Each formula's result. `call(op, *operands)` sees a step once, however many share it."""
        graph = Simplifier()
        roots = [graph.include(formula) for formula in self.formulas]
        results: list[T] = []
        for node in graph.nodes:
            if isinstance(node, Call):
                results.append(call(node.op, *(results[at] for at in node.operands)))
            else:
                results.append(constant(node.value) if isinstance(node, Constant) else column(node))
        return [results[root] for root in roots]
