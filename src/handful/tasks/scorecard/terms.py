"""A card's terms: yes/no questions about one column, and the screen for promising ones."""

from dataclasses import dataclass
from hashlib import sha256
from random import Random
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

from handful.arrays import Floats, Ints
from handful.formula.operators import Op
from handful.rounding import roundest
from handful.search.basis import Basis
from handful.search.screening import best_places
from handful.search.settings import TUNED
from handful.search.solver import Derivatives
from handful.search.terms import Algebra, Term, TermSet
from handful.search.vocabulary import Vocabulary
from handful.tasks.scorecard.conditions import Sign

# In the log odds of the share of rows below: a quarter of the middle rows, and a twelfth.
_COARSE, _FINE = 1.0, 0.33


@dataclass(frozen=True)
class Question(Term):
    """Whether a column has a value, or is a category. Its subclasses compare it with a number."""

    sign: Sign  # for the higher cells: "has", "==", ">" or ">="
    threshold: float
    asks_lower: bool  # it is 1 for the rarer answer, so that all are shrunk alike
    feature: int  # what it counts as against the limit

    def features(self, by_column: Ints) -> frozenset[int]:
        return frozenset([self.feature])

    def express(self, algebra: Algebra) -> Any:
        column, threshold = algebra.column(self.column), algebra.number(self.threshold)
        is_lower = self.sign == ">="
        answer = algebra.call(Op.ABOVE, *((threshold, column) if is_lower else (column, threshold)))
        if is_lower == self.asks_lower:
            return answer
        return algebra.call(Op.SUB, algebra.number(1.0), answer)


class RoundCut(Question):
    """At one of a column's few roundest thresholds."""

    surcharge = 1.0


class FineCut(Question):
    """At one between those."""

    surcharge = 2.0


class _Questions(NamedTuple):
    terms: list[Question]  # by rising threshold
    edges: Floats  # (terms,) the lowest value that is past each threshold


class CardVocabulary(Vocabulary):
    def __init__(self, basis: Basis, generator: Random) -> None:
        super().__init__(basis, generator, TermSet(()))
        self._questions: dict[int, _Questions] = {}
        self._flags: dict[bytes, _Questions] = {}  # by a hash of their answers, either way round
        self._binned: dict[int, Ints] = {}  # by column
        self._next_feature = int(basis.problem.encoding.features.max()) + 1

    def __getstate__(self) -> dict[str, Any]:
        """A checkpoint leaves out the copy of the data."""
        return vars(self) | {"_binned": {}}

    def promising(self, derivatives: Derivatives, ridge: float) -> list[list[Term]]:
        """The best questions of the columns that pass the screen.

        That would miss a column whose two ends are both a risk, so a few hundred all pass.
        """
        gains = self.screen.gains(derivatives, ridge)[0]
        columns = best_places(gains, None if len(gains) <= TUNED.pool else TUNED.fresh)
        found: dict[Term, float] = {}
        for column in columns:
            found.update(self._best(column, derivatives, ridge))
        ranked = sorted(found, key=found.__getitem__, reverse=True)
        return [[term] for term in ranked[: TUNED.pool // 2]]

    def first(self, column: int) -> Term:
        return self.generator.choice(self._of(column).terms)

    def required(self, column: int) -> Term:
        terms = self._of(column).terms
        return terms[len(terms) // 2]

    def _best(
        self, column: int, derivatives: Derivatives, ridge: float
    ) -> list[tuple[Term, float]]:
        """Its two best questions by the score test, each with its gain."""
        asked = self._of(column)
        terms, bins = asked.terms, self._bins(asked)
        gradients, hessians = (
            np.bincount(bins, derivative[0], len(terms) + 1).cumsum() for derivative in derivatives
        )
        spread = hessians[:-1] * (1 - hessians[:-1] / (hessians[-1] + 1e-9))
        gains = gradients[:-1] ** 2 / (2 * spread + ridge / 2)  # as scaled, a question is 0 or 2
        gains -= [term.surcharge for term in terms]
        return [(terms[at], gains[at]) for at in np.argsort(-gains, kind="stable")[:2]]

    def _of(self, column: int) -> _Questions:
        """Columns that say the same share their questions, or shrinkage would favour both."""
        if column not in self._questions:
            chosen = self._rarer_of_two(column)
            asked = self._ask(column) if chosen == column else self._of(chosen)
            if len(asked.terms) == 1 and asked.terms[0].feature not in self.basis.required:
                bins = self._bins(asked)
                asked = self._flags.setdefault(sha256((bins ^ bins[0]).tobytes()).digest(), asked)
            self._questions[column] = asked
        return self._questions[column]

    def _bins(self, asked: _Questions) -> Ints:
        """(rows,) how many of the thresholds each row is past."""
        column = asked.terms[0].column
        if column not in self._binned:
            bins = np.searchsorted(asked.edges, self.basis.column(column), "right")
            self._binned[column] = bins.astype(np.uint8)
        return self._binned[column]

    def _rarer_of_two(self, column: int) -> int:
        """Of two categories one is asked for, so a missing cell goes with the commoner."""
        encoding = self.basis.problem.encoding
        if encoding.levels.get(column) is None:
            return column
        levels = np.flatnonzero(encoding.features == encoding.features[column]).tolist()
        if len(levels) != 2:
            return column
        return min(levels, key=lambda level: self.basis.column(level).sum())

    def _ask(self, column: int) -> _Questions:
        values, places = np.unique(self.basis.column(column), return_inverse=True)
        below = np.bincount(places, self.basis.shares).cumsum()
        by_split = self._splits(column, values, below[:-1])
        splits = sorted(by_split)
        terms = []
        for split in splits:
            term_type, sign, threshold = by_split[split]
            asks_lower = bool(split and below[split - 1] < 0.5)
            terms.append(term_type(column, sign, threshold, asks_lower, self._feature(column)))
        return _Questions(terms, np.append(values, np.inf)[splits])

    def _splits(
        self, column: int, values: Floats, below: Floats
    ) -> dict[int, tuple[type[Question], Sign, float]]:
        """A question for each way to split the distinct values, by how many it leaves below."""
        encoding = self.basis.problem.encoding
        feature = encoding.derived.get(int(encoding.features[column]))
        if set(values[:3]) <= {0, 1} or (feature and feature.kind == "word") or len(values) < 2:
            sign: Sign = "==" if column in encoding.levels else "has"
            return {int(values[0] == 0): (Question, sign, 0.0)}
        found: dict[int, tuple[type[Question], Sign, float]] = {}
        for term_type, step in ((RoundCut, _COARSE), (FineCut, _FINE)):
            for threshold, goes_above in round_thresholds(values, below, step):
                split = int(np.searchsorted(values, threshold, "left" if goes_above else "right"))
                found.setdefault(split, (term_type, ">=" if goes_above else ">", threshold))
        return found

    def _feature(self, column: int) -> int:
        """Each question counts as a column of its own, unless its column is required."""
        if (feature := int(self.basis.problem.encoding.features[column])) in self.basis.required:
            return feature
        self._next_feature += 1
        return self._next_feature


def round_thresholds(values: Floats, below: Floats, step: float) -> list[tuple[float, bool]]:
    """The roundest number in each stretch of a column, and whether it goes with the cells above.

    `values` are distinct and ascending, and `below` is the share of rows up to each but the last.
    A stretch is `step` wide in the log odds of that share, so the tails, where the sick are, get
    finer ones.
    """
    stretches = np.round(logit(np.clip(below, 1e-3, 1 - 1e-3)) / step)
    ends = values[[0, *(np.flatnonzero(np.diff(stretches)) + 1), -1]].tolist()
    numbers = map(roundest, ends, ends[1:])
    return [(number, number == high) for number, high in zip(numbers, ends[1:], strict=True)]
