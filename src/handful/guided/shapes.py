"""Which terms suit a column."""

import random
from typing import NamedTuple

import numpy as np

from handful.engine.arrays import Floats
from handful.guided.basis import Basis, standardise
from handful.guided.outliers import tame
from handful.guided.terms import Shape, Term, rounded

_KNOTS = 16


class _Profile(NamedTuple):
    simple: list[Term]  # the forms with no constant to choose
    knots: list[float]  # short numbers between the column's values
    centre: float
    positive: bool


class Shapes:
    """Makes terms. Their constants come from each column's own values, so units do not matter."""

    def __init__(self, basis: Basis, generator: random.Random, smooth: bool) -> None:
        self.basis, self.generator = basis, generator
        self.smooth = smooth  # no terms that jump, which would pile a picture's points on lines
        self._profiles: dict[int, _Profile] = {}

    def first(self, column: int) -> Term:
        """The form in which a column is proposed."""
        rare = self.basis.problem.store.places[column] < 0
        if rare and column not in self.basis.problem.encoding.levels:
            return self.simple(column)[-1] if self.smooth else Term(Shape.HAS, column)
        return Term(Shape.PLAIN, column)

    def tamed(self, column: int) -> list[Term]:
        """If a few wild cells swamp a dense column, the form that holds them to its usual range."""
        if self.basis.problem.store.places[column] < 0:
            return []
        cells, term = self.basis.column(column), np.empty(len(self.basis.rows), np.float32)
        low, high = cells.min(), cells.max()
        standardise(cells, self.basis.shares, term)
        if not tame(cells, self.basis.shares, term):
            return []
        is_cap = high - cells.max() > cells.min() - low
        edge = rounded(cells.max() if is_cap else cells.min(), float(np.ptp(cells)) / 20)
        return [Term(Shape.CAP if is_cap else Shape.FLOOR, column, a=edge)]

    def sibling(self, column: int) -> Term:
        """The first form of this column or, for a category, of any level of the same input."""
        encoding = self.basis.problem.encoding
        if column in encoding.levels:
            levels = np.flatnonzero(encoding.sources == encoding.sources[column])
            column = self.generator.choice(levels.tolist())
        return self.first(column)

    def simple(self, column: int) -> list[Term]:
        terms = self._profile(column).simple
        return [term for term in terms if not (self.smooth and term.shape is Shape.HAS)]

    def knotted(self, column: int) -> Term:
        """A random threshold on a column."""
        if not (knots := self._profile(column).knots):
            return self.first(column)
        shapes = (Shape.STEP, Shape.FLOOR, Shape.CAP)[self.smooth :]
        terms = [Term(shape, column, a=self.generator.choice(knots)) for shape in shapes]
        return self.generator.choice(terms)

    def product(self, x: int, y: int) -> Term:
        x, y = sorted((x, y))
        return Term(Shape.PRODUCT, x, y, self._profile(x).centre, self._profile(y).centre)

    def paired(self, x: int, y: int) -> Term:
        """A product or, where both are always positive, perhaps a ratio."""
        positive = x != y and self._profile(x).positive and self._profile(y).positive
        return self.generator.choice([self.product(x, y), *[Term(Shape.RATIO, x, y)] * positive])

    def _profile(self, column: int) -> _Profile:
        if column not in self._profiles:
            self._profiles[column] = self._describe(column)
        return self._profiles[column]

    def _describe(self, column: int) -> _Profile:
        cells = self.basis.column(column)
        order = np.argsort(cells)
        cells, shares = cells[order], self.basis.shares[order]
        gaps = np.flatnonzero(cells[1:] > cells[:-1])
        plain = Term(Shape.PLAIN, column)
        if len(gaps) < 2:
            return _Profile(
                [plain], [], 0.0 if 0 in (cells[0], cells[-1]) else float(cells[0]), False
            )
        # Evenly by weight, so that rare classes get their share of thresholds.
        below = np.cumsum(shares)[gaps]
        wanted = np.searchsorted(below, (np.arange(_KNOTS) + self.generator.random()) / _KNOTS)
        chosen = np.unique(gaps[np.minimum(wanted, len(gaps) - 1)])
        lows, highs = cells[chosen].tolist(), cells[chosen + 1].tolist()
        knots = [rounded((a + b) / 2, (b - a) / 4) for a, b in zip(lows, highs, strict=True)]
        mean = float(cells @ shares)
        spread = float(np.abs(cells - mean) @ shares)
        simple = [plain, *_counted(column, cells)]
        return _Profile(simple, knots, rounded(mean, spread / 4), bool(cells[0] > 0))


def _counted(column: int, ascending: Floats) -> list[Term]:
    """The forms for counts and amounts, which start at zero and have a long tail."""
    terms = [Term(Shape.HAS, column)] if np.mean(ascending == 0) > 0.1 else []
    positive = ascending[ascending > 0]
    if ascending[0] >= 0 and positive[-1] > 2.5 * (unit := positive[len(positive) // 10]) > 1e-140:
        terms.append(Term(Shape.LOG, column, a=rounded(1 / unit, 0.4 / unit)))
    return terms
