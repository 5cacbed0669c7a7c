"""What is exported: formulas, their schema, and the rule that reads them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from handful.export.expression import (
    FLAG,
    Arithmetic,
    Expr,
    Label,
    Result,
    Span,
    meets_guard,
    span_of,
)
from handful.formula.nodes import Call, Column, Comparison, Constant, Formula, comparison_at
from handful.formula.operators import OPERATORS
from handful.formula.simplify import Simplifier
from handful.schema.schema import Input, Schema

T = TypeVar("T")

_REACH = 10  # how much further from 0 than in training a new cell is thought to lie


class Naming(NamedTuple):
    """What a task's exports call things."""

    summary: str  # the first sentence of an export
    output: str = "value"  # what one formula gives: the stem of its name
    outputs: str = "results"  # what they give together
    function: str = "values"  # the name of the function that returns them


class Rule:
    """How a task reads its formulas. A subclass gives `notes` and `results`, and may add more."""

    notes: Sequence[str]  # sentences for the top of an export

    def results(self, outputs: Sequence[Expr], arithmetic: Arithmetic) -> list[Result]:
        """What follows from the formulas' values, beside any label."""
        raise NotImplementedError

    def every_class(self) -> Sequence[Label]:
        """If the formulas label a row: the classes, including any that has no formula."""
        return ()

    def latex(self, spec: "ExportSpec") -> str | None:
        """The model typeset, if an equation for each formula will not do."""
        return None

    def add_sheets(self, book: Any, spec: "ExportSpec") -> None:
        """Add to the openpyxl workbook that has the rows and the formulas."""


@dataclass(frozen=True)
class ExportSpec:
    """All that a language needs of a model."""

    formulas: Sequence[Formula]
    schema: Schema
    labels: Sequence[Label]  # each formula's class, if the highest of them labels a row
    naming: Naming
    rule: Rule | None = None

    def with_summary(self, summary: str) -> "ExportSpec":
        return replace(self, naming=self.naming._replace(summary=summary))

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
        return [f"{self.naming.output}{number + 1}" for number in range(len(self.formulas))]

    @property
    def notes(self) -> Sequence[str]:
        return self.rule.notes if self.rule else ()

    @property
    def figures(self) -> list[str]:
        """The columns that follow from the formulas, beside any label."""
        outputs = [Expr("output") for _ in self.formulas]
        results = self.rule.results(outputs, Arithmetic(())) if self.rule else []
        return [name for result in results for name in result.columns]

    @property
    def results(self) -> list[str]:
        """The columns that running the model gives."""
        return ["prediction", *self.figures] if self.labels else self.figures or self.outputs

    def fold(
        self,
        column: Callable[[Column], T],
        constant: Callable[[float], T],
        call: Callable[..., T],
        comparison: Callable[[Comparison], T] | None = None,
    ) -> list[T]:
        """Each formula's result. `call(op, *operands)` sees a step once, however many share it."""
        graph = Simplifier()
        roots = [graph.include(formula) for formula in self.formulas]
        results: list[T] = []
        for place, node in enumerate(graph.nodes):
            if comparison and (found := comparison_at(graph.nodes, place)):
                results.append(comparison(found))
            elif isinstance(node, Call):
                results.append(call(node.op, *(results[at] for at in node.operands)))
            else:
                results.append(constant(node.value) if isinstance(node, Constant) else column(node))
        return [results[root] for root in roots]


def guard_notes(formulas: Sequence[Formula], schema: Schema) -> list[str]:
    """What a reader must know of the operators: the guards that a likely row could meet."""
    met = set()
    for formula in formulas:
        spans: list[Span] = []
        for node in formula.nodes:
            if not isinstance(node, Call):
                spans.append(_likely_span(node, schema).held())
                continue
            operands = [spans[at] for at in node.operands]
            is_flag = comparison_at(formula.nodes, len(spans))  # as 1 - (x > 3) is
            spans.append(FLAG if is_flag else span_of(node.op, *operands).held())
            if meets_guard(node.op, *operands):
                met.add(node.op)
    return [OPERATORS[op].guard for op in sorted(met)]


def _likely_span(leaf: Column | Constant, schema: Schema) -> Span:
    """Any column may be 0, but one that was never negative is taken to stay so."""
    if isinstance(leaf, Constant):
        return Span(leaf.value, leaf.value)
    if leaf.is_flag:
        return FLAG
    feature = schema[leaf.name]
    if not feature.summary or not feature.summary.quantiles:
        return Span()
    seen = 0.0, feature.fill, *feature.summary.quantiles
    return Span(_REACH * min(seen), _REACH * max(seen))
