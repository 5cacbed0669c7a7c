"""From bids to risks: the chance of each class, where the classes have a stated mix.

A search weighs the classes, usually so that each counts alike, and that decides the labels. By
Bayes' rule, weighing each class's probability by its share turns it into a risk at that mix.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Annotated, Any, Literal, Self

import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.formula.additive import added
from handful.formula.nodes import Formula
from handful.formula.operators import LIMIT
from handful.rounding import short_share
from handful.schema.summary import Number, Share
from handful.targets.classes import class_place, marked_class, positive_class


@dataclass(frozen=True)
class Bid:
    action: int  # the class, as its place in Team.classes
    formula: Formula
    share: float  # of the training rows, those that it won; NaN if read from printed text
    precision: float  # of the rows that it won, those of its class


class Aim(Struct, frozen=True, forbid_unknown_fields=True):
    """What a threshold was set for."""

    measure: Literal["sensitivity", "specificity"]
    share: Share


class Risks(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    mix: tuple[Annotated[float, Meta(gt=0, le=1)], ...]  # each class's share of the rows
    shifts: tuple[Number, ...]  # added to each class's bids, so that they stand for an equal mix
    positive: Annotated[int, Meta(ge=0, le=1)] | None = None  # the class that "the risk" is of

    @classmethod
    def of(
        cls,
        shares: Sequence[float],
        shifts: Sequence[float],
        names: list[str],
        positive: int | None = None,
    ) -> Self:
        """With shares short enough to print."""
        mix = [short_share(share) for share in shares]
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
        shifts = list(self.shifts)
        shifts[place] = added(shifts[place], amount)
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
            short = (share if at in given else short_share(share) for at, share in enumerate(mix))
            return replace(self, mix=tuple(short))
        positive = int(mix[1] <= mix[0]) if self.positive is None else self.positive
        return replace(self, mix=pair(mix[positive], positive), positive=positive)


def pair(share: float, positive: int) -> tuple[float, ...]:
    return (1 - share, share) if positive else (share, 1 - share)


def _given_shares(prevalence: Any, classes: NDArray[Any], positive: int | None) -> dict[int, float]:
    """By the place of each class."""
    if hasattr(prevalence, "items"):
        given = {class_place(label, classes): share for label, share in prevalence.items()}
    elif positive is not None:
        given = {positive: prevalence}
    else:
        raise HandfulError(
            f"Say which class has that share: --prevalence {classes[-1]!s}=0.01, or in Python "
            f"{{{classes.tolist()[-1]!r}: 0.01}}."
        )
    for share in given.values():
        if not isinstance(share, Real) or not 0 < float(share) < 1:
            raise HandfulError(
                f"The prevalence is {share!r}. Give a share between 0 and 1, such as 0.01 for 1%."
            )
    return {at: float(share) for at, share in given.items()}


def first_highest(bids: NDArray[Any]) -> NDArray[np.intp]:
    """`bids.argmax(axis=0)`, which is slow, as it transposes them."""
    places, highest = np.zeros(bids.shape[1], np.min_scalar_type(len(bids))), bids.max(axis=0)
    is_later = np.ones(len(places), bool)
    for bid in bids[:-1]:
        is_later &= bid < highest
        places += is_later
    return places.astype(np.intp)


def class_bids(bids: NDArray[Any], actions: Any, n_classes: int) -> NDArray[np.float64]:
    """Each class's highest bid, shape (classes, rows); -inf for a class that makes none."""
    highest = np.full((n_classes, bids.shape[1]), -np.inf)
    for action, bid in zip(actions, bids, strict=True):
        np.maximum(highest[action], bid, out=highest[action])
    return highest


def softmax(highest: NDArray[Any], temperature: float) -> NDArray[np.float64]:
    """The softmax of each class's highest bid: shape (rows, classes)."""
    shares = np.exp((highest - highest.max(axis=0)) / max(temperature, 1 / LIMIT)).T
    shares /= shares.sum(axis=1, keepdims=True)
    # Rounding can level two bids that differ, and the larger share must name the winner.
    winners = first_highest(highest)
    levelled = np.flatnonzero(first_highest(shares.T) != winners)
    shares[levelled, winners[levelled]] = np.nextafter(shares[levelled].max(axis=1), 1)
    return shares


def class_risks(highest: NDArray[Any], temperature: float, offsets: Any) -> NDArray[np.float64]:
    """That softmax with an offset for each class. One with no bid ties with the highest."""
    highest = np.where(np.isinf(highest), highest.max(axis=0), highest)
    behind = (highest - highest.max(axis=0)) / max(temperature, 1 / LIMIT)
    return softmax(behind + (offsets - offsets.max())[:, None], 1.0)
