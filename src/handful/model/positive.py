"""Which of two classes is the positive one: the event that the score and the risk are of."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

from numpy.typing import NDArray

from handful.errors import HandfulError, did_you_mean
from handful.measures.events import EVENT_WORD, NO_EVENT_WORD

# Any one of these words marks a label. A negative word wins: "no tumour", "disease free".
_POSITIVE = re.compile(
    rf"{EVENT_WORD.pattern}|true|yes|pos|positive|\+ve|present|detected|cases?|patients?|diseased?"
    "|sick|ill|affected|infected|abnormal|cancer|tumou?r|malignant|spam|fraud"
)
_NEGATIVE = re.compile(
    f"{NO_EVENT_WORD.pattern}|false|no|not|non|none|never|without|free|neg|negative|-ve|absent"
    "|undetected|controls?|ctrl|healthy|normal|unaffected|uninfected|benign|other"
)
# These mark labels only against each other, since 1 and 2, or B and T, say nothing.
_OPPOSITES = {("1", "0"), ("1", "-1"), ("+", "-"), ("y", "n"), ("t", "f"), ("t", "n"), ("p", "n")}
_WORD = re.compile(r"[-+]ve\b|^-?[0-9.]+$|[^\W_]+|[-+]$")


def positive_class(names: Sequence[str], shares: Sequence[float]) -> int:
    """The place of the class that the labels mark, or else of the rarer."""
    marked = marked_class(names)
    return int(shares[1] <= shares[0]) if marked is None else marked


def marked_class(names: Sequence[str]) -> int | None:
    """The place of the one whose label plainly marks it: 1, yes, case against control."""
    first, second = _mark(names[0], names[1]), _mark(names[1], names[0])
    return None if first == second else int(second > first)


def class_place(label: Any, classes: NDArray[Any]) -> int:
    """Where a class is, given its label or the text of that."""
    labels, names = classes.tolist(), [str(it) for it in classes]
    if str(label) in names:
        return names.index(str(label))
    if isinstance(label, Hashable) and label in set(labels):
        return labels.index(label)
    hint = did_you_mean(str(label), names) or f" Name one such as {names[-1]!r}."
    raise HandfulError(f"{str(label)!r} is not one of the model's classes.{hint}")


def _mark(name: str, other: str) -> int:
    """1 for positive, -1 for negative or 0, by the words in which the two labels differ."""
    own, others = _words(name) - _words(other), _words(other) - _words(name)
    is_negation = re.fullmatch(f"(?:non?|not|un){re.escape(other)}", name, re.IGNORECASE)
    if is_negation or _words(name) == {"0"} or any(map(_NEGATIVE.fullmatch, own)):
        return -1
    is_opposite = (" ".join(own), " ".join(others)) in _OPPOSITES
    return int(is_opposite or any(map(_POSITIVE.fullmatch, own)))


def _words(name: str) -> set[str]:
    return {it.removesuffix(".0") for it in _WORD.findall(name.strip().casefold())}
