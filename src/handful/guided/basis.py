"""The values of terms on the points of one search."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from handful.engine.arrays import Floats, Ints
from handful.engine.problem import Problem
from handful.engine.store import gather
from handful.formula.operators import OPERATORS, Op
from handful.guided.scaling import rescale, standardise
from handful.guided.terms import Algebra, Intercept, Term

INTERCEPT = 0  # its slot


class Points(NamedTuple):
    """The rows that a search works on. Each array is (points,)."""

    rows: Ints
    labels: Ints
    weights: Floats  # float32, adding up to the number of rows that they are worth


class Basis:
    """Each term in use has a slot, which holds its values: centred, scaled, then made float32.

    A term's centre and scale are fixed when it enters, so weights keep their meaning on other rows.
    """

    def __init__(self, problem: Problem, rows: Ints, weights: Floats) -> None:
        self.problem = problem
        self.terms: list[Term] = []
        self.sources: list[frozenset[int]] = []  # the input columns that each reads
        self.source_pairs: Ints = np.zeros((0, 2), np.int64)  # the same, padded with -1
        self.centres: Floats = np.zeros(0)
        self.scales: Floats = np.zeros(0)  # 0 for a term that does not vary
        self._slots: dict[Term, int] = {}
        self._free: list[int] = []
        self.move_to(rows, weights)
        self.slot(Intercept(-1))
        self.centres[INTERCEPT], self.scales[INTERCEPT], self.values[INTERCEPT] = 0.0, 1.0, 1.0

    def move_to(self, rows: Ints, weights: Floats) -> None:
        """Take these rows as the points."""
        labels = self.problem.labels[rows]
        self.points = Points(rows.astype(np.int32), labels, weights.astype(np.float32))
        self.shares = weights / weights.sum()
        self.values: Floats = np.empty((len(self.scales), len(rows)), np.float32)  # (slots, points)
        for term, slot in self._slots.items():
            rescale(self._raw(term), self.centres[slot], self.scales[slot], self.values[slot])

    def slot(self, term: Term) -> int:
        if (slot := self._slots.get(term)) is not None:
            return slot
        if not self._free:
            self._grow()
        slot = self._slots[term] = self._free.pop()
        sources = frozenset(int(self.problem.encoding.sources[it]) for it in term.columns)
        self.terms[slot], self.sources[slot] = term, sources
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
        kept = {INTERCEPT, *slots}
        self._free += [slot for slot in self._slots.values() if slot not in kept]
        self._slots = {term: slot for term, slot in self._slots.items() if slot in kept}

    def column(self, column: int) -> Floats:
        cells = np.empty(len(self.points.rows))
        gather(self.problem.store, column, self.points.rows, cells)
        return cells

    def _raw(self, term: Term) -> Floats:
        if not term.columns:
            return np.ones(len(self.points.rows))
        return term.express(Algebra(self.column, float, _call))

    def _grow(self) -> None:
        old, more = len(self.terms), max(256, len(self.terms) // 2)
        self.terms += [Intercept(-1)] * more
        self.sources += [frozenset()] * more
        self.centres, self.scales = np.pad(self.centres, (0, more)), np.pad(self.scales, (0, more))
        self.source_pairs = np.pad(self.source_pairs, ((0, more), (0, 0)))
        values = np.empty((old + more, len(self.points.rows)), np.float32)
        values[:old] = self.values
        self.values = values
        self._free = list(range(old + more - 1, old - 1, -1))


def _call(op: Op, *operands: Floats) -> Floats:
    return OPERATORS[op](*operands)
