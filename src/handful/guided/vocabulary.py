"""Making terms of the allowed kinds for a column."""

from random import Random

import numpy as np

from handful.guided.basis import Basis
from handful.guided.profiles import Profile, profile, rounded
from handful.guided.scaling import standardise, tame
from handful.guided.terms import Cap, Family, Floor, Has, Kinds, Plain, Product, Term


class Vocabulary:
    def __init__(self, basis: Basis, kinds: Kinds, generator: Random) -> None:
        self.basis, self.kinds, self.generator = basis, kinds, generator
        self._profiles: dict[int, Profile] = {}

    def terms(self, family: Family, column: int, other: int | None = None) -> list[Term]:
        """A term of each kind in this family that suits the column, or the pair."""
        x, y = self._profile(column), self._profile(column if other is None else other)
        proposed = (it.propose(x, y, self.generator) for it in self.kinds if it.family is family)
        return [term for term in proposed if term is not None]

    def any(self, family: Family, column: int, other: int | None = None) -> Term:
        terms = self.terms(family, column, other)
        return self.generator.choice(terms) if terms else self.first(column)

    def first(self, column: int) -> Term:
        """The term in which a screened column is offered: by its presence, if it is mostly 0."""
        problem = self.basis.problem
        if problem.store.places[column] >= 0 or column in problem.encoding.levels:
            return Plain(column)
        return Has(column) if Has in self.kinds else self.terms(Family.SIMPLE, column)[-1]

    def sibling(self, column: int) -> Term:
        """The first term of this column or, for a category, of any level of the same input."""
        encoding = self.basis.problem.encoding
        if column in encoding.levels:
            levels = np.flatnonzero(encoding.sources == encoding.sources[column])
            column = self.generator.choice(levels.tolist())
        return self.first(column)

    def product(self, column: int, other: int) -> Term:
        column, other = sorted((column, other))
        return Product.propose(self._profile(column), self._profile(other), self.generator)

    def tamed(self, column: int) -> list[Term]:
        """If a few wild cells swamp a dense column, the term that holds them to its usual range."""
        if self.basis.problem.store.places[column] < 0:
            return []
        cells, scaled = self.basis.column(column), np.empty(len(self.basis.points.rows), np.float32)
        low, high = cells.min(), cells.max()
        standardise(cells, self.basis.shares, scaled)
        if not tame(cells, self.basis.shares, scaled):
            return []
        is_cap = high - cells.max() > cells.min() - low
        knot = rounded(cells.max() if is_cap else cells.min(), float(np.ptp(cells)) / 20)
        return [Cap(column, knot) if is_cap else Floor(column, knot)]

    def _profile(self, column: int) -> Profile:
        if column not in self._profiles:
            cells = self.basis.column(column)
            self._profiles[column] = profile(column, cells, self.basis.shares, self.generator)
        return self._profiles[column]
