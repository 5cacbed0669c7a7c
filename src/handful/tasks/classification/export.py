"""A team in the exports: from its bids to the score and the risks, as `predict_proba` goes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

from handful.export import latex
from handful.export.expression import Arithmetic, Expr, Label, Result, apply, cases, plus, step
from handful.export.spec import ExportSpec, Naming, Rule
from handful.formula.additive import ZERO
from handful.formula.operators import Op

TEAM = Naming(
    "A Handful model. The highest formula labels the row, and the earlier one wins a tie.",
    output="bid",
    outputs="bids",
    function="bids",
)
_FAR = 700.0  # exp overflows soon after this, and underflows soon after its negative


@dataclass(frozen=True)
class RiskRule(Rule):
    """The risks are the softmax of each class's highest bid / temperature + its offset."""

    classes: Sequence[Label]
    actions: Sequence[int]  # each bid's place in `classes`
    temperature: float
    offsets: Sequence[float]
    positive: int | None  # of two classes, the one that the score and the risk are of
    notes: Sequence[str]  # how the risks are found, and what they assume

    @property
    def intercept(self) -> float:
        """Of two classes, the log odds of the positive one where the score is 0."""
        return self.offsets[self.positive == 1] - self.offsets[self.positive != 1]

    @property
    def is_threshold(self) -> bool:
        """Whether the label is the positive class just where the score is above 0."""
        return self.actions[0] != self.actions[-1] == self.positive

    def every_class(self) -> Sequence[Label]:
        return self.classes

    def results(self, outputs: Sequence[Expr], arithmetic: Arithmetic) -> list[Result]:
        own = [
            [bid for bid, action in zip(outputs, self.actions, strict=True) if action == at]
            for at in range(len(self.classes))
        ]
        # A class with no bid ties with the top.
        highest = [_highest(bids or outputs, arithmetic) for bids in own]
        if self.positive is None:
            risks = _softmax(self, highest, _highest(highest, arithmetic))
            columns = [f"p_{label}" for label in self.classes]
            return [Result("risks", "risk of each class", columns, risks, keys=self.classes)]
        score = step(highest[self.positive] - highest[1 - self.positive], name="score")
        odds = step(_log_odds(score, self.temperature, self.intercept), name="log_odds")
        risk = apply("/", 1, apply("+", 1, apply("exp", apply("neg", odds))))
        risk = step(cases([(odds < -_FAR, 0), (odds > _FAR, 1)], risk), name="risk")
        return [
            Result("score", "score, which is above 0 for the positive class", ["score"], [score]),
            Result("risk", "risk of the positive class", ["risk"], [risk]),
        ]

    def latex(self, spec: ExportSpec) -> str | None:
        if self.positive is None:
            return None
        score = r"\mathrm{score}"
        is_score = self.is_threshold and list(spec.formulas[:-1]) == [ZERO]
        lines = latex.equations(spec, [None, score] if is_score else ())
        if self.temperature != 1:
            score += f" / {latex.number(self.temperature)}"
        odds = f"{score} {'-' if self.intercept < 0 else '+'} {abs(self.intercept):.4f}"
        lines.append(rf"\mathrm{{risk}} &= \frac{{1}}{{1 + \exp\left(-\left({odds}\right)\right)}}")
        return latex.aligned(lines) + latex.notes(spec, self.decision(spec))

    def decision(self, spec: ExportSpec) -> str:
        """The sentence that says how a row gets its label."""
        return spec.naming.summary if self.is_threshold else latex.TIE_RULE


def _highest(values: Sequence[Expr], arithmetic: Arithmetic) -> Expr:
    """By halves, so that SQL needs few tables."""
    if len(values) == 1:
        return values[0]
    halves = values[: len(values) // 2], values[len(values) // 2 :]
    return arithmetic.call(Op.MAX, *(_highest(half, arithmetic) for half in halves))


def _softmax(rule: RiskRule, highest: list[Expr], top: Expr) -> list[Expr]:
    weights = []
    for bid, offset in zip(highest, rule.offsets, strict=True):
        odds = step(_log_odds(bid - top, rule.temperature, offset - max(rule.offsets)))
        weights.append(step(cases([(odds < -_FAR, 0)], apply("exp", odds))))
    total = step(reduce(add, weights))
    return [step(weight / total, name=f"risk{at}") for at, weight in enumerate(weights, start=1)]


def _log_odds(score: Expr, temperature: float, offset: float) -> Expr:
    return plus(score if temperature == 1 else score / temperature, offset)
