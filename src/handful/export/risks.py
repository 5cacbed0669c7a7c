"""From the bids to the score and the risks, as `predict_proba` finds them."""

from collections.abc import Sequence
from functools import reduce
from operator import add

from handful.export.expression import Expr, apply, cases, step
from handful.export.guards import Arithmetic
from handful.export.subject import RiskRule, Subject
from handful.formula.operators import Op

ABOUT = {
    "score": "score, which is above 0 for the positive class",
    "risk": "risk of the positive class",
    "points": "total points",
    "risks": "risk of each class",
}
_FAR = 700.0  # exp overflows soon after this, and underflows soon after its negative


def functions(subject: Subject, bids: list[Expr], arithmetic: Arithmetic) -> dict[str, list[Expr]]:
    """The values of each function of the bids, in the order of `subject.figures`."""
    if (rule := subject.risks) is None:
        return {}
    own = [
        [bid for bid, action in zip(bids, rule.actions, strict=True) if action == at]
        for at in range(len(rule.classes))
    ]
    highest = [_highest(it or bids, arithmetic) for it in own]  # no bid ties with the highest
    if rule.positive is None:
        return {"risks": _softmax(rule, highest, _highest(highest, arithmetic))}
    score = step(highest[rule.positive] - highest[1 - rule.positive], name="score")
    odds = step(_log_odds(score, rule.temperature, rule.intercept), name="log_odds")
    risk = apply("/", 1, apply("+", 1, apply("exp", apply("neg", odds))))
    risk = step(cases([(odds < -_FAR, 0), (odds > _FAR, 1)], risk), name="risk")
    found = {"score": [score], "risk": [risk]}
    if subject.points:
        found["points"] = [step(_plus(score, -subject.points.constant), name="points")]
    return found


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
    return _plus(score / temperature, offset)


def _plus(value: Expr, number: float) -> Expr:
    return value - -number if number < 0 else value + number
