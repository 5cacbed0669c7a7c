"""From the one formula to a risk group and survival."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from handful.export.expression import Expr, apply, cases, step
from handful.export.guards import Arithmetic
from handful.export.kinds import Result
from handful.formula.printing import number_text

GROUPS = "low", "middle", "high"
# Past these logarithms of a cumulative hazard, survival is 1 to the last digit, or below 1e-300.
_LN_NONE, _LN_CERTAIN = -40.0, math.log(700)


class SurvivalRule(NamedTuple):
    cutoffs: tuple[float, float]
    times: Sequence[float]
    hazards: Sequence[float]  # the baseline's, at each time
    notes: Sequence[str]

    def results(self, outputs: Sequence[Expr], arithmetic: Arithmetic) -> list[Result]:
        (risk,) = outputs
        low, middle, high = (Expr("text", value=it) for it in GROUPS)
        group = cases([(risk < self.cutoffs[0], low), (risk > self.cutoffs[1], high)], middle)
        names = [survival_column(it) for it in self.times]
        chances = [
            step(_survival(risk, hazard), name=name)
            for name, hazard in zip(names, self.hazards, strict=True)
        ]
        times = [int(it) if it % 1 == 0 and it < 1e15 else it for it in self.times]
        about = f"chance of no event by each time: {', '.join(map(number_text, times))}"
        return [
            Result("predict", "risk", ["risk"], [risk]),
            Result("risk_group", "risk group", ["risk_group"], [group], is_text=True),
            Result("survival", about, names, chances, keys=times),
        ]


def survival_column(time: float) -> str:
    return f"survival_{number_text(time)}"


def _survival(risk: Expr, hazard: float) -> Expr:
    if not hazard:
        return 0 * risk + 1  # not a bare 1, so that R gives one for each row
    least, most = (round(it - math.log(hazard), 2) for it in (_LN_NONE, _LN_CERTAIN))
    chance = apply("exp", -hazard * apply("exp", risk))
    return cases([(risk < least, 1), (risk > most, 0)], chance)
