"""From bids to risks: the chance of each class, where the classes have a stated mix.

A search weighs the classes, usually so that each counts alike, and that decides the labels. By
Bayes' rule, weighing each class's probability by its share turns it into a risk at that mix.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.formula.operators import LIMIT
from handful.model.positive import class_place, marked_class, positive_class
from handful.model.sums import added


@dataclass(frozen=True)
class Aim:
    """What a threshold was set for."""

    measure: Literal["sensitivity", "specificity"]
    share: float


@dataclass(frozen=True)
class Risks:
    mix: tuple[float, ...]  # each class's share of the rows
    shifts: tuple[float, ...]  # added to each class's bids, so that they stand for an equal mix
    positive: int | None = None  # of two classes, the one that "the risk" is of

    @classmethod
    def of(
        cls,
        shares: Sequence[float],
        shifts: Sequence[float],
        names: list[str],
        positive: int | None = None,
    ) -> Self:
        """With shares short enough to print."""
        mix = [short_share(it) for it in shares]
        if len(names) > 2:
            return cls(tuple(mix), tuple(shifts))
        positive = positive_class(names, mix) if positive is None else positive
        return cls(pair(mix[positive], positive), tuple(shifts), positive)

    @classmethod
    def equal(cls, names: list[str]) -> Self:
        """What the probabilities of a version 1 model assume. It cannot tell the rarer class."""
        positive = marked_class(names) if len(names) == 2 else None
        return cls((1 / len(names),) * len(names), (0.0,) * len(names), positive)

    def offsets(self, temperature: float) -> NDArray[np.float64]:
        """What the softmax adds for each class."""
        return np.log(self.mix) + np.array(self.shifts) / max(temperature, 1 / LIMIT)

    def shifted(self, place: int, amount: float) -> Self:
        shifts = (added(it, amount) if at == place else it for at, it in enumerate(self.shifts))
        return replace(self, shifts=tuple(shifts))

    def at(self, prevalence: Any, classes: NDArray[Any]) -> Self:
        """At another mix. Classes that it leaves out share the rest as they did."""
        given = _given_shares(prevalence, classes, self.positive)
        rest = 1 - sum(given.values())
        others = sum(share for at, share in enumerate(self.mix) if at not in given)
        if (rest <= 0) if others else (abs(rest) > 0.011):  # three thirds may be 0.33 each
            raise HandfulError(
                f"The shares of the classes add up to {1 - rest:g}. Make them add up to 1, or to "
                "less if some classes are left out."
            )
        mix = [
            given[at] if at in given else float(f"{rest * share / others:.12g}")
            for at, share in enumerate(self.mix)
        ]
        if len(mix) > 2:
            short = (it if at in given else short_share(it) for at, it in enumerate(mix))
            return replace(self, mix=tuple(short))
        positive = int(mix[1] <= mix[0]) if self.positive is None else self.positive
        return replace(self, mix=pair(mix[positive], positive), positive=positive)


def short_share(share: float) -> float:
    """To three digits of itself or of the rest, so that it is never 0 or 1."""
    share = min(max(float(share), 1e-100), 1 - 1e-12)
    return round(share, 2 - math.floor(math.log10(min(share, 1 - share))))


def pair(share: float, positive: int) -> tuple[float, ...]:
    return (1 - share, share) if positive else (share, 1 - share)


def _given_shares(prevalence: Any, classes: NDArray[Any], positive: int | None) -> dict[int, float]:
    """By the place of each class."""
    names = [str(it) for it in classes]
    if hasattr(prevalence, "items"):
        given = {class_place(label, classes): share for label, share in prevalence.items()}
    elif positive is not None:
        given = {positive: prevalence}
    else:
        raise HandfulError(
            f"Say which class has that share: --prevalence {names[-1]}=0.01, or in Python "
            f"{{{classes.tolist()[-1]!r}: 0.01}}."
        )
    for share in given.values():
        if not isinstance(share, Real) or not 0 < float(share) < 1:
            raise HandfulError(
                f"The prevalence is {share!r}. Give a share between 0 and 1, such as 0.01 for 1%."
            )
    return {at: float(share) for at, share in given.items()}
