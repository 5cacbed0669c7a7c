"""Classes as an outcome: checking, encoding and weighing labels, and which is positive."""

import re
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handful.arrays import Floats, Ints
from handful.errors import HandfulError, did_you_mean
from handful.sampling import sample_rows
from handful.targets.base import (
    Strata,
    Target,
    as_floats,
    as_given,
    check_length,
    is_all_text,
    require_y,
)
from handful.targets.events import EVENT_WORD, NO_EVENT_WORD
from handful.wording import first_few, printable

MAX_CLASSES = 200
MANY = 20
_DESCRIBED, _IN_BRIEF = 12, 12  # the most classes that are named
_FEWEST_ROWS = 5  # of an average class: one for each fold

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


class Classes(Target):
    stratum = "class"
    too_little = "fewer than two classes"
    enough = "two classes at least two {} each"

    def check(self, y: Any, n_rows: int) -> NDArray[Any]:
        return check_labels(y, n_rows)

    def check_enough(self, y: NDArray[Any]) -> None:
        encode_labels(y)

    def stratify(self, y: NDArray[Any]) -> Strata:
        """The sorted classes."""
        import pandas as pd  # slow to import, and predicting does not need it

        if y.dtype.kind == "O":  # sorting a million Python strings takes seconds
            codes, classes = pd.factorize(y, sort=True)
        else:
            classes = np.unique(y)
            codes = np.searchsorted(classes, y)
        return Strata(classes, codes.astype(np.int32))

    def like_training(self, y: NDArray[Any], training: NDArray[Any]) -> NDArray[Any]:
        known, (found, codes) = self.stratify(training).names, self.stratify(y)
        places = {label: place for place, label in enumerate(known.tolist())}
        if unknown := [label for label in found.tolist() if label not in places]:
            raise HandfulError(
                f"The test set has the label {unknown[0]!r}, which no training row has. "
                "Correct it, or drop those rows."
            )
        return known[[places[label] for label in found.tolist()]][codes]

    def sample(self, y: NDArray[Any], size: int) -> Ints:
        return sample_rows(self.stratify(y).codes, size)

    def can_learn(self, trainings: list[NDArray[Any]], is_grouped: bool) -> bool:
        """A class that is all in one group is held out just when it cannot be learned."""
        if is_grouped and len(set.intersection(*(set(y.tolist()) for y in trainings))) < 2:
            return False
        return super().can_learn(trainings, is_grouped)

    def derivatives(
        self, y: NDArray[Any], weights: Floats, scores: Floats, features: Floats, outputs: Ints
    ) -> tuple[Floats, Floats]:
        """Of multinomial logistic regression."""
        risks = np.exp(scores - np.logaddexp.reduce(scores, axis=0))[outputs]
        errors, expected = (self.stratify(y).codes == outputs[:, None]) - risks, features * risks
        own = (outputs == outputs[:, None]) * (expected * weights @ features.T)
        return features * errors * weights, own - expected * weights @ expected.T

    def describe(self, y: NDArray[Any], column: str | None) -> str:
        classes, codes = self.stratify(y)
        counts = zip(classes, np.bincount(codes), strict=True)
        phrases = [f"{label} ({count:,})" for label, count in counts]
        return f"Classes in {column!r}: {first_few(phrases, _DESCRIBED)}."

    def in_brief(self, y: NDArray[Any]) -> str:
        classes, codes = self.stratify(y)
        if len(classes) > _IN_BRIEF:
            return f"in {len(classes):,} classes"
        counts = zip(classes, np.bincount(codes), strict=True)
        return printable(", ".join(f"{count:,} {label}" for label, count in counts))


CLASSES = Classes()


def check_labels(y: Any, n_rows: int) -> NDArray[Any]:
    import pandas as pd  # slow to import, and predicting does not need it

    labels = as_given(require_y(y))
    if labels.dtype.kind == "c":
        raise HandfulError("Complex data not supported: give each row a class as its label.")
    if labels.dtype.names or labels.shape[1:] == (2,):
        raise HandfulError(
            "y has more than one value a row. Give each row one class or, for events and their "
            "times, use FormulaSurvival."
        )
    if labels.shape[1:] == (1,):
        labels = labels[:, 0]
    check_length("y", labels, n_rows)
    if (missing := np.flatnonzero(pd.isna(labels))).size:
        raise HandfulError(f"Row {missing[0] + 1} has no label (NaN). Drop the unlabelled rows.")
    if labels.dtype.kind == "O" and not is_all_text(labels):
        labels = pd.Series(labels).infer_objects().to_numpy()
    if labels.dtype.kind == "S":
        raise HandfulError("Unknown label type: bytes. Decode the labels to text.")
    if labels.dtype.kind == "O" and not is_all_text(labels):
        raise HandfulError("Unknown label type: make the labels all text or all numbers.")
    if labels.dtype.kind == "f" and np.isinf(labels).any():
        raise HandfulError("The labels include infinity. Give each row a class.")
    return labels


def encode_labels(labels: NDArray[Any]) -> tuple[NDArray[Any], Ints]:
    """The sorted classes, and each row's place among them."""
    classes, codes = CLASSES.stratify(labels)
    if len(classes) < 2:
        found = f"only one class, {classes.tolist()[0]!r}" if len(classes) else "no rows"
        raise HandfulError(f"The data has {found}. Give rows of at least two classes.")
    check_classes(classes, len(labels), "y")
    return classes, codes


def positive_place(positive: Any, classes: NDArray[Any], sizes: Any) -> int | None:
    """Of two classes, the one that the user names, that the labels mark, or that is rarer."""
    if len(classes) > 2:
        if positive is not None:
            raise needs_two_classes("positive", classes)
        return None
    if positive is None:
        return positive_class([str(label) for label in classes], sizes)
    return class_place(positive, classes)


def needs_two_classes(parameter: str, classes: NDArray[Any]) -> HandfulError:
    return HandfulError(
        f"{parameter} is for two classes, and there are {len(classes):,}. Leave it out, or label "
        "the rows as one class against the rest."
    )


def weigh_classes(
    class_weight: Any, classes: NDArray[Any], labels: Ints, weights: Floats
) -> Floats:
    """Row weights times class weights, scaled to a mean of 1."""
    if isinstance(class_weight, Mapping):
        factors = as_floats(
            "class_weight", [class_weight.get(label, 1.0) for label in classes.tolist()]
        )
        unknown = set(class_weight) - set(classes.tolist())
        if unknown and not set(classes.tolist()) <= set(class_weight):
            raise HandfulError(f"class_weight names {unknown.pop()!r}. Name only classes of y.")
        if not (np.isfinite(factors) & (factors > 0)).all():
            raise HandfulError(f"class_weight is {class_weight!r}. Give weights above 0.")
    elif class_weight is None:
        factors = np.ones(len(classes))
    elif isinstance(class_weight, str) and class_weight == "balanced":
        factors = 1 / np.bincount(labels, weights)
    else:
        raise HandfulError(f"class_weight is {class_weight!r}. Give 'balanced', None or a dict.")
    weights = weights * factors[labels]
    return weights / weights.mean()


def check_classes(classes: NDArray[Any], n_rows: int, name: str) -> None:
    """Refuse what no search should be given. `classes` are the different labels, sorted."""
    if are_fractions(classes, n_rows):
        raise HandfulError(  # scikit-learn's estimator checks look for its first words
            f"Unknown label type: {name} looks continuous, with {len(classes):,} different numbers "
            f"from {classes[0]:g} to {classes[-1]:g}. To predict a number, use FormulaRegressor; "
            "or, if these are codes, write them as words such as c1."
        )
    if len(classes) > MAX_CLASSES:
        raise HandfulError(
            f"{name} has {len(classes):,} different labels, and the limit is {MAX_CLASSES} "
            "classes. Check that this is the label column, or merge some classes."
        )


def are_fractions(values: NDArray[Any], n_rows: int) -> bool:
    """Whether these are many numbers, not all whole. Doses such as 0.5 and 1.5 are classes."""
    has_fractions = values.dtype.kind == "f" and bool((values != values.round()).any())
    return has_fractions and len(values) > min(MANY, n_rows / 2)


def are_classes(values: NDArray[Any], counts: NDArray[Any]) -> bool:
    """Stricter, for a file: scikit-learn takes any words or integers for classes, so `fit` must."""
    n_rows = int(counts.sum())
    if are_fractions(values, n_rows) or len(values) > MAX_CLASSES:
        return False
    if len(values) <= MANY:
        return True
    if values.dtype.kind == "i":  # codes count up from about 0
        return bool(values[0] <= 1 and np.ptp(values) < 2 * len(values)) and _are_codes(counts)
    return len(values) <= n_rows / 2  # words, or numbers too large to have fractions


def _are_codes(counts: NDArray[Any]) -> bool:
    """Whether whole numbers with these many rows each look like names, and not like a quantity."""
    if counts.min() > 1 and np.all(np.diff(counts) <= 0):
        return True  # equal by design, or numbered by size as clusters are
    # A quantity is spread thin, or its histogram has a shape: neighbours are about as common.
    # Between codes, that correlation is 0, with a standard error of 1/sqrt(codes).
    deviations = np.sqrt(counts) - np.sqrt(counts).mean()
    has_shape = deviations[1:] @ deviations[:-1] > 3 * deviations @ deviations / len(counts) ** 0.5
    return bool(counts.mean() >= _FEWEST_ROWS and not has_shape)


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
    labels, names = classes.tolist(), list(map(str, classes))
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
    return {word.removesuffix(".0") for word in _WORD.findall(name.strip().casefold())}
