"""Making terms of the allowed types for a column."""

from random import Random

import numpy as np

from handful.rounding import rounded
from handful.search.basis import Basis, standardise, winsorise
from handful.search.conditions import Thresholds
from handful.search.screening import Screen, best_places
from handful.search.settings import TUNED
from handful.search.solver import Derivatives
from handful.search.terms import (
    Cap,
    Family,
    Floor,
    Has,
    Log,
    Plain,
    Product,
    Profile,
    Step,
    Term,
    TermSet,
)


class Vocabulary:
    """A subclass can bring its own terms and its own screen, as pairs and cards do."""

    def __init__(self, basis: Basis, generator: Random, term_set: TermSet) -> None:
        self.basis, self.term_set, self.generator = basis, term_set, generator
        self.screen = Screen(basis.problem, basis.sample.rows, basis.shares)
        self.thresholds = Thresholds(basis, Step in term_set.types)
        self._profiles: dict[int, Profile] = {}
        self._transforms: dict[int, list[Term]] = {}

    def promising(self, derivatives: Derivatives, ridge: float) -> list[list[Term]]:
        """Screen every column. Of each list in the result, only the best term is worth keeping."""
        by_sum = self.screen.gains(derivatives, ridge)
        total = by_sum.sum(axis=0)
        columns = best_places(np.where(total > 0, total, -np.inf), TUNED.fresh)
        if len(by_sum) > 1:  # each sum also gets its own best, lest a small class be passed over
            count = max(2, TUNED.fresh // len(by_sum))
            for row in by_sum:
                columns += best_places(np.where(row > 0, row, -np.inf), count)
        return [self.transforms(column) for column in dict.fromkeys(columns)]

    def terms(self, family: Family, column: int, other: int | None = None) -> list[Term]:
        """A term of each type in this family that suits the column, or the pair."""
        x, y = self._profile(column), self._profile(column if other is None else other)
        types = (term_type for term_type in self.term_set.types if term_type.family is family)
        proposed = (term_type.propose(x, y, self.generator) for term_type in types)
        return [term for term in proposed if term is not None]

    def any(self, family: Family, column: int, other: int | None = None) -> Term:
        terms = self.terms(family, column, other)
        return self.generator.choice(terms) if terms else self.first(column)

    def first(self, column: int) -> Term:
        """A column's plainest term: its presence, if it is mostly 0."""
        problem = self.basis.problem
        if problem.store.places[column] >= 0 or column in problem.encoding.levels:
            return Plain(column)
        return Has(column) if Has in self.term_set.types else self.terms(Family.SIMPLE, column)[-1]

    def transforms(self, column: int) -> list[Term]:
        """The candidate transforms of a screened column. The list is shared: do not change it."""
        if column not in self._transforms:
            terms = [*self.terms(Family.SIMPLE, column), *self._winsorised(column)]
            if (level := self._profile(column).high_level) is not None:
                terms.append(Step(column, level))
            self._transforms[column] = [term for term in terms if type(term) in self.term_set.types]
        return self._transforms[column]

    def graded(self, terms: list[Term]) -> list[Term]:
        """Of a column's transforms, those that keep its level, if it is an amount with a long tail.

        A yes or no often fits better by itself, but leaves a sum of many columns less to work with.
        """
        logs = [term for term in terms if isinstance(term, Log)]
        if not logs or self._profile(logs[0].column).mostly_once:
            return terms
        return [term for term in terms if not term.jumps]

    def required(self, column: int) -> Term:
        """The term in which a required column starts."""
        return Plain(column)

    def sibling(self, column: int) -> Term:
        """The first term of this column or, for a category, of any level of the same feature."""
        encoding = self.basis.problem.encoding
        if column in encoding.levels:
            levels = np.flatnonzero(encoding.features == encoding.features[column])
            column = self.generator.choice(levels.tolist())
        return self.first(column)

    def product(self, column: int, other: int) -> Term:
        return Product.propose(self._profile(column), self._profile(other), self.generator)

    def _winsorised(self, column: int) -> list[Term]:
        """If a few outliers swamp a dense column, the term that holds them to its usual range."""
        if self.basis.problem.store.places[column] < 0:
            return []
        cells, scaled = self.basis.column(column), np.empty(len(self.basis.sample.rows), np.float32)
        low, high = cells.min(), cells.max()
        standardise(cells, self.basis.shares, scaled)
        if not winsorise(cells, self.basis.shares, scaled):
            return []
        # `winsorise` has clipped the cells in place.
        is_cap = high - cells.max() > cells.min() - low
        knot = rounded(cells.max() if is_cap else cells.min(), float(np.ptp(cells)) / 20)
        return [Cap(column, knot) if is_cap else Floor(column, knot)]

    def _profile(self, column: int) -> Profile:
        if column not in self._profiles:
            self._profiles[column] = Profile(column, self.basis.column, self.basis.shares)
        return self._profiles[column]
