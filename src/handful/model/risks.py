"""From bids to risks: the chance of each class, where the classes have a stated mix.

A search weighs the classes, usually so that each counts alike, and that decides the labels. By
Bayes' rule, weighing each class's probability by its share turns it into a risk at that mix.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError, did_you_mean
from handful.formula.sentences import NUMBER, PERCENT, TEXT, Sentence, Slot, listed, paired

_MARKS = {
    +1: "1 1.0 true t yes y + +ve pos positive case disease diseased event",
    -1: "0 0.0 -1 -1.0 false f no n - -ve neg negative control healthy normal none",
}
_SHARES = listed(paired(TEXT, PERCENT))
_FACTORS = listed(paired(TEXT, NUMBER))

THRESHOLD = Sentence("That is {label} if the risk is above {risk}", label=TEXT, risk=PERCENT)
HIGHEST_RATIO = Sentence("That is the class whose risk is the highest multiple of its weight")
PREVALENCE = Sentence("Risks assume that {share} of rows are {label}", share=PERCENT, label=TEXT)
MIX = Sentence("Risks assume this mix of classes: {shares}", shares=_SHARES)
WEIGHTED_SOFTMAX = Sentence(
    "Risks are the softmax of each class's highest bid / {temperature}, weighted by its share of "
    "the rows{corrections}",
    temperature=NUMBER,
    corrections=Slot(
        pattern=f"(?: and by {_FACTORS.pattern})?",
        write=lambda pairs: f" and by {_FACTORS.write(pairs)}" if pairs else "",
        read=lambda text: _FACTORS.read(text.removeprefix(" and by ")),
    ),
)
SILENT = Sentence("For its risk, a class with no bid counts as tying with the highest")
# Version 1 has no mix of classes.
SOFTMAX = Sentence(
    "Probabilities are the softmax of each class's highest bid / {temperature}", temperature=NUMBER
)
EQUAL_MIX = Sentence(
    "They assume equally common classes, unless class_weight was changed, so they overstate a "
    "rare one"
)
SENTENCES = THRESHOLD, HIGHEST_RATIO, PREVALENCE, MIX, WEIGHTED_SOFTMAX, SILENT, SOFTMAX, EQUAL_MIX


@dataclass(frozen=True)
class Risks:
    mix: tuple[float, ...]  # each class's share of the rows
    corrections: tuple[float, ...]  # more weights, where the bids do not stand for an equal mix
    positive: int | None = None  # of two classes, the one that "the risk" is of

    @classmethod
    def of(cls, shares: Sequence[float], corrections: Sequence[float], names: list[str]) -> Self:
        """With figures short enough to print. Of two classes, the marked or rarer is positive."""
        mix = [short_share(it) for it in shares]
        factors = tuple(float(f"{it:.3g}") for it in corrections)
        if len(names) > 2:
            return cls(tuple(mix), factors)
        marked = marked_class(names)
        positive = int(mix[1] <= mix[0]) if marked is None else marked
        return cls(_pair(mix[positive], positive), factors, positive)

    @classmethod
    def equal(cls, names: list[str]) -> Self:
        """What the probabilities of a version 1 model assume. It cannot tell the rarer class."""
        positive = marked_class(names) if len(names) == 2 else None
        return cls((1 / len(names),) * len(names), (1.0,) * len(names), positive)

    @property
    def offsets(self) -> NDArray[np.float64]:
        """What the softmax adds for each class."""
        return np.log(self.mix) + np.log(self.corrections)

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
            return replace(self, mix=tuple(mix))
        positive = int(mix[1] <= mix[0]) if self.positive is None else self.positive
        return replace(self, mix=_pair(mix[positive], positive), positive=positive)

    def rule(self, names: Sequence[str]) -> str:
        """How the label follows from the risks."""
        if self.positive is None:
            return HIGHEST_RATIO.write()
        weights = np.exp(self.offsets - self.offsets.max())
        threshold = short_share(weights[self.positive] / weights.sum())
        return THRESHOLD.write(label=names[self.positive], risk=threshold)

    def notes(self, names: Sequence[str], temperature: float) -> list[str]:
        if self.positive is None:
            mix = MIX.write(shares=zip(names, self.mix, strict=True))
        else:
            mix = PREVALENCE.write(share=self.mix[self.positive], label=names[self.positive])
        factors = [pair for pair in zip(names, self.corrections, strict=True) if pair[1] != 1]
        return [mix, WEIGHTED_SOFTMAX.write(temperature=temperature, corrections=factors)]

    @classmethod
    def from_printed(cls, said: Mapping[Sentence, Any], names: list[str]) -> Self | None:
        """None if the text states no mix of classes, as in version 1."""
        if not said.keys() & {PREVALENCE, MIX, WEIGHTED_SOFTMAX, THRESHOLD}:
            return None
        positive: int | None
        if PREVALENCE in said and len(names) == 2:
            positive = _place(said[PREVALENCE]["label"], names)
            mix = _pair(said[PREVALENCE]["share"], positive)
        else:
            shares = dict(said[MIX]["shares"] if MIX in said else ())
            mix = tuple(shares.get(name, 0.0) for name in names)
            positive = 1 if len(names) == 2 else None
        if min(mix) <= 0:
            raise HandfulError('a line "Risks assume ..." must give every class a share above 0%')
        corrections = [1.0] * len(names)
        for name, factor in said.get(WEIGHTED_SOFTMAX, {}).get("corrections", ()):
            corrections[_place(name, names)] = factor
        if min(corrections) <= 0:
            raise HandfulError("the weights of the risks must be above 0")
        risks = cls(mix, tuple(corrections), positive)
        if THRESHOLD in said and THRESHOLD.write(**said[THRESHOLD]) != risks.rule(names):
            raise HandfulError(
                f"its other lines give this rule: {risks.rule(names)} Delete the line that says "
                "otherwise. To change the labels, add a constant to a bid"
            )
        return risks


def marked_class(names: Sequence[str]) -> int | None:
    """Of two classes, the one whose label plainly marks it as the event: 1, yes, case."""
    first, second = (
        sum(sign for sign, marks in _MARKS.items() if name.casefold() in marks.split())
        for name in names
    )
    return None if first == second else int(second > first)


def short_share(share: float) -> float:
    """To three digits of itself or of the rest, so that it is never 0 or 1."""
    share = min(max(float(share), 1e-100), 1 - 1e-12)
    return round(share, 2 - math.floor(math.log10(min(share, 1 - share))))


def _pair(share: float, positive: int) -> tuple[float, ...]:
    return (1 - share, share) if positive else (share, 1 - share)


def _given_shares(prevalence: Any, classes: NDArray[Any], positive: int | None) -> dict[int, float]:
    """By the place of each class."""
    names = [str(it) for it in classes]
    if hasattr(prevalence, "items"):
        places = {label: at for at, label in enumerate(classes.tolist())}
        given = {
            places[label] if label in places else _place(str(label), names): share
            for label, share in prevalence.items()
        }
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


def _place(name: str, names: list[str]) -> int:
    if name not in names:
        hint = did_you_mean(name, names) or f" Name one such as {names[-1]!r}."
        raise HandfulError(f"{name!r} is not one of the model's classes.{hint}")
    return names.index(name)
