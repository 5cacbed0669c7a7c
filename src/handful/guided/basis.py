"""The values of terms on the points of one search."""

from collections.abc import Iterable

import numpy as np

from handful.engine.arrays import Floats, Ints
from handful.engine.compile import lean_kernel, summing_kernel
from handful.engine.problem import Problem
from handful.engine.store import gather
from handful.formula.operators import OPERATORS, Op
from handful.guided.terms import Shape, Term

ONE = 0  # the slot of the constant term
_FAR = 1e6  # deviations; a new point further out would overflow float32 when squared


class Basis:
    """Each term in use has a slot, which holds its values: centred, scaled, then made float32.

    A term's centre and scale are fixed when it enters, so weights keep their meaning when the
    points change.
    """

    def __init__(self, problem: Problem, rows: Ints, weights: Floats) -> None:
        self.problem = problem
        self.terms: list[Term] = []
        self.sources: list[frozenset[int]] = []  # the input columns that each reads
        self.source_pairs: Ints = np.zeros((0, 2), np.int64)  # the same, padded with -1
        self.shapes: Ints = np.zeros(0, np.int64)
        self.centres: Floats = np.zeros(0)
        self.scales: Floats = np.zeros(0)  # 0 for a term that does not vary
        self._slots: dict[Term, int] = {}
        self._free: list[int] = []
        self.move_to(rows, weights)
        self.slot(Term(Shape.ONE))
        self.centres[ONE], self.scales[ONE], self.values[ONE] = 0.0, 1.0, 1.0

    def move_to(self, rows: Ints, weights: Floats) -> None:
        """Take these rows as the points."""
        self.rows, self.labels = rows.astype(np.int32), self.problem.labels[rows]
        self.weights, self.shares = weights.astype(np.float32), weights / weights.sum()
        self.values: Floats = np.empty((len(self.scales), len(rows)), np.float32)
        for term, slot in self._slots.items():
            _rescale(self._raw(term), self.centres[slot], self.scales[slot], self.values[slot])

    def slot(self, term: Term) -> int:
        if (slot := self._slots.get(term)) is not None:
            return slot
        if not self._free:
            self._grow()
        slot = self._slots[term] = self._free.pop()
        sources = frozenset(int(self.problem.encoding.sources[it]) for it in term.columns)
        self.terms[slot], self.shapes[slot], self.sources[slot] = term, term.shape, sources
        self.source_pairs[slot] = [*sources, -1, -1][:2]
        raw = self._raw(term)
        self.centres[slot], self.scales[slot] = standardise(raw, self.shares, self.values[slot])
        return slot

    def sources_of(self, slots: Ints) -> frozenset[int]:
        return frozenset(self.source_pairs[slots].ravel().tolist()) - {-1}

    def columns_of(self, slots: Ints) -> list[int]:
        """The stored columns that these terms read."""
        return sorted({column for slot in slots.tolist() for column in self.terms[slot].columns})

    def keep_only(self, slots: Iterable[int]) -> None:
        kept = {ONE, *slots}
        self._free += [slot for slot in self._slots.values() if slot not in kept]
        self._slots = {term: slot for term, slot in self._slots.items() if slot in kept}

    def column(self, column: int) -> Floats:
        cells = np.empty(len(self.rows))
        gather(self.problem.store, column, self.rows, cells)
        return cells

    def _raw(self, term: Term) -> Floats:
        return term.express(self.column, float, _call) if term.columns else np.ones(len(self.rows))

    def _grow(self) -> None:
        old, more = len(self.terms), max(256, len(self.terms) // 2)
        self.terms += [Term(Shape.ONE)] * more
        self.sources += [frozenset()] * more
        self.centres, self.scales = np.pad(self.centres, (0, more)), np.pad(self.scales, (0, more))
        self.shapes = np.pad(self.shapes, (0, more))
        self.source_pairs = np.pad(self.source_pairs, ((0, more), (0, 0)))
        values = np.empty((old + more, len(self.rows)), np.float32)
        values[:old] = self.values
        self.values = values
        self._free = list(range(old + more - 1, old - 1, -1))


def _call(op: Op, *operands: Floats) -> Floats:
    return OPERATORS[op](*operands)


@lean_kernel
def standardise(cells: Floats, shares: Floats, out: Floats) -> tuple[float, float]:
    """Write the cells centred and scaled, and return the centre and the scale.

    The scale is the deviation that the cells would have if at most half were zero. By its own
    tiny deviation, a rare word's weight would escape all shrinkage.
    """
    centre, variance, zeros = _moments(cells, shares)
    scale = np.sqrt(variance / (4 * zeros * (1 - zeros)) if 0.5 < zeros < 1 else variance)
    if not 1e-140 + 1e-14 * abs(centre) < scale < np.inf:
        scale = 0.0
    _rescale(cells, centre, scale, out)
    return centre, scale


@lean_kernel
def _rescale(cells: Floats, centre: float, scale: float, out: Floats) -> None:
    factor = 1 / scale if scale else 0.0
    for i in range(len(cells)):
        value = (cells[i] - centre) * factor
        value = value if value < _FAR else _FAR
        out[i] = value if value > -_FAR else -_FAR


@summing_kernel
def _moments(cells: Floats, shares: Floats) -> tuple[float, float, float]:
    """The mean, the variance and the share of zeros."""
    total = zeros = variance = drift = 0.0
    for i in range(len(cells)):
        total += shares[i] * cells[i]
        zeros += shares[i] * (cells[i] == 0)
    for i in range(len(cells)):
        drift += shares[i] * (cells[i] - total)
        variance += shares[i] * (cells[i] - total) ** 2
    return total, max(variance - drift**2, 0.0), zeros
