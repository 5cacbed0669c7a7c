"""From the bids to the score and the risks, as `predict_proba` finds them."""

from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import NamedTuple

from handful.export.expression import Arithmetic, Expr, Label, Result, apply, cases, plus, step
from handful.formula.operators import Op

_FAR = 700.0  # exp overflows soon after this, and underflows soon after its negative


class RiskRule(NamedTuple):
    """The risks are the softmax of each class's highest bid / temperature + its offset."""

    classes: Sequence[Label]
    actions: Sequence[int]  # each bid's place in `classes`
    temperature: float
    offsets: Sequence[float]
    positive: int | None  # of two classes, the one that the score and the risk are of
    notes: Sequence[str]  # how the risks are found, and what they assume
    base: float | None = None  # of a card, the score of a row with no points

    @property
    def intercept(self) -> float:
        """Of two classes, the log odds of the positive one where the score is 0."""
        return self.offsets[self.positive == 1] - self.offsets[self.positive != 1]

    def results(self, outputs: Sequence[Expr], arithmetic: Arithmetic) -> list[Result]:
        own = [
            [bid for bid, action in zip(outputs, self.actions, strict=True) if action == at]
            for at in range(len(self.classes))
        ]
        highest = [_highest(it or outputs, arithmetic) for it in own]  # no bid ties with the top
        if self.positive is None:
            risks = _softmax(self, highest, _highest(highest, arithmetic))
            columns = [f"p_{it}" for it in self.classes]
            return [Result("risks", "risk of each class", columns, risks, keys=self.classes)]
        score = step(highest[self.positive] - highest[1 - self.positive], name="score")
        odds = step(_log_odds(score, self.temperature, self.intercept), name="log_odds")
        risk = apply("/", 1, apply("+", 1, apply("exp", apply("neg", odds))))
        risk = step(cases([(odds < -_FAR, 0), (odds > _FAR, 1)], risk), name="risk")
        results = [
            Result("score", "score, which is above 0 for the positive class", ["score"], [score]),
            Result("risk", "risk of the positive class", ["risk"], [risk]),
        ]
        if self.base is not None:
            points = step(plus(score, -self.base), name="points")
            results.append(Result("points", "total points", ["points"], [points]))
        return results


def _highest(values: Sequence[Expr], arithmetic: Arithmetic) -> Expr:
    """By halves, so that SQL needs few tables."""
    if len(values) == 1:
        return values[0]
    halves = values[: len(values) // 2], values[len(values) // 2 :]
    return arithmetic.call(Op.MAX, *(_highest(it, arithmetic) for it in halves))


def _softmax(rule: RiskRule, highest: list[Expr], top: Expr) -> list[Expr]:
    weights = []
    for bid, offset in zip(highest, rule.offsets, strict=True):
        odds = step(_log_odds(bid - top, rule.temperature, offset - max(rule.offsets)))
        weights.append(step(cases([(odds < -_FAR, 0)], apply("exp", odds))))
    total = step(reduce(add, weights))
    return [step(it / total, name=f"risk{at}") for at, it in enumerate(weights, start=1)]


def _log_odds(score: Expr, temperature: float, offset: float) -> Expr:
    return plus(score if temperature == 1 else score / temperature, offset)
