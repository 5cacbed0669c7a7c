"""The rows of one search, and the values of its terms on them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from handful.arrays import Floats, Ints
from handful.engine.compile import kernel, lean_kernel, summing_kernel
from handful.engine.problem import Problem
from handful.engine.store import Store, gather
from handful.search.heterogeneity import Studies
from handful.search.settings import TUNED
from handful.search.terms import Family, Intercept, Term, on_arrays

INTERCEPT = 0  # its slot
_INTERCEPT_SHARE = 1e-4  # only enough to settle intercepts that could all shift together
_REQUIRED_SHARE = 0.01  # or else a column that merely tracks a required one would seem to add

# What is known of each slot, laid out so that many can be priced at once.
_FACTS = np.dtype(
    [
        ("centre", float),
        ("scale", float),  # 0 for a term that does not vary
        ("variance", float),  # once scaled, which is under 1 for a rare term
        ("shrunk", float),  # the share of the ridge that it bears
        ("mentions", float),  # how often it names a column
        ("size", float),
        ("surcharge", float),
        ("heterogeneity", float),  # nats, for how far the training studies disagree about it
        ("is_pair", float),
    ]
)

_FAR = 1e6  # deviations; a new row further out would overflow float32 when squared
_OUTLYING = 3.0  # deviations
_SWAMPED = 0.05  # the share of the variance that the other cells are left with
_ROUNDS = 4  # the furthest outliers hide the nearer ones


class Sample(NamedTuple):
    """The rows that a search works on. Each array is (rows,)."""

    rows: Ints
    strata: Ints  # for classes, the labels
    weights: Floats  # float32, adding up to the number of rows that they are worth


class Basis:
    """Each term in use has a slot, which holds its values: centred, scaled, then made float32.

    A term's centre and scale are fixed when it enters, so weights keep their meaning on other rows.
    `slot` may replace `values` and `facts`, and reuses the slots that `keep_only` frees: so hold
    neither array across a call.
    """

    def __init__(self, problem: Problem, rows: Ints, weights: Floats) -> None:
        self.problem, self.required = problem, problem.required
        self.terms: list[Term] = []
        self.features: list[frozenset[int]] = []  # by slot, without the required
        self.facts = np.zeros(0, _FACTS)
        self._slots: dict[Term, int] = {}
        self._free: list[int] = []
        self.move_to(rows, weights)
        self.slot(Intercept(-1))
        self.facts["centre"][INTERCEPT], self.facts["scale"][INTERCEPT] = 0.0, 1.0
        self.values[INTERCEPT] = 1.0

    def move_to(self, rows: Ints, weights: Floats) -> None:
        """Take these rows as the sample."""
        strata = self.problem.strata[rows]
        self.sample = Sample(rows.astype(np.int32), strata, weights.astype(np.float32))
        self._places = np.full(self.problem.n_rows, -1, np.int32)  # each row's, in the sample
        self._places[rows] = np.arange(len(rows))
        self.shares, self.studies = weights / weights.sum(), Studies(self.problem, rows)
        self._compute_values()

    def __getstate__(self) -> dict[str, Any]:
        """A checkpoint leaves out the values, which for a narrow table are all its data."""
        return {name: value for name, value in vars(self).items() if name != "values"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._compute_values()

    def slot(self, term: Term) -> int:
        """The term's slot. A new term is computed first."""
        if (slot := self._slots.get(term)) is not None:
            return slot
        if not self._free:
            self._grow()
        slot = self._slots[term] = self._free.pop()
        features = term.features(self.problem.encoding.features) - self.required
        self.terms[slot], self.features[slot] = term, features
        shrunk = 1.0
        if not features:
            shrunk = _REQUIRED_SHARE if term.columns else _INTERCEPT_SHARE
        centre, scale, variance = standardise(self._raw(term), self.shares, self.values[slot])
        if term.spread and scale:
            self.values[slot] *= scale / term.spread
            scale, variance = term.spread, variance * (scale / term.spread) ** 2
        is_pair = term.family is Family.PAIR
        surcharge = term.surcharge + TUNED.gap_price * any(
            map(self.problem.marks_gaps, term.columns)
        )
        prices = term.size, surcharge, self.studies.price(self.values[slot]), is_pair
        self.facts[slot] = centre, scale, variance, shrunk, term.mentions, *prices
        return slot

    @property
    def slots(self) -> list[int]:
        """Those in use."""
        return list(self._slots.values())

    def features_of(self, slots: Ints) -> frozenset[int]:
        return frozenset().union(*[self.features[slot] for slot in slots.tolist()])

    def columns_of(self, slots: Ints) -> list[int]:
        """The stored columns that these terms read."""
        return sorted({column for slot in slots.tolist() for column in self.terms[slot].columns})

    def reads_required(self, slots: Ints) -> bool:
        features = self.problem.encoding.features
        return not self.required or self.required <= set(features[self.columns_of(slots)].tolist())

    def keep_only(self, slots: Iterable[int]) -> None:
        kept = {INTERCEPT, *slots}
        self._free += [slot for slot in self._slots.values() if slot not in kept]
        self._slots = {term: slot for term, slot in self._slots.items() if slot in kept}

    def column(self, column: int) -> Floats:
        """A stored column's cells: (rows,)."""
        store = self.problem.store
        if store.places[column] >= 0:
            return store.whole[store.places[column]].take(self.sample.rows)
        entries = slice(store.starts[column], store.starts[column + 1])
        cells = np.zeros(len(self.sample.rows) + 1)  # the last takes the rows outside the sample
        cells[self._places.take(store.rows[entries])] = store.values[entries]
        return cells[:-1]

    def _compute_values(self) -> None:
        shape = len(self.facts), len(self.sample.rows)
        self.values: Floats = np.empty(shape, np.float32)  # (slots, rows)
        centres, scales = self.facts["centre"], self.facts["scale"]
        for term, slot in self._slots.items():
            rescale(self._raw(term), centres[slot], scales[slot], self.values[slot])

    def _raw(self, term: Term) -> Floats:
        if not term.columns:
            return np.ones(len(self.sample.rows))
        return term.express(on_arrays(self.column))

    def _grow(self) -> None:
        old, more = len(self.terms), max(256, len(self.terms) // 2)
        self.terms += [Intercept(-1)] * more
        self.features += [frozenset()] * more
        self.facts = np.concatenate([self.facts, np.zeros(more, _FACTS)])
        values = np.empty((old + more, len(self.sample.rows)), np.float32)
        values[:old] = self.values
        self.values = values
        self._free = list(range(old + more - 1, old - 1, -1))


@lean_kernel
def standardise(cells: Floats, shares: Floats, out: Floats) -> tuple[float, float, float]:
    """Write the cells centred and scaled. Returns the centre, the scale and their new variance.

    The scale is the deviation that the cells would have if at most half were zero. By its own
    tiny deviation, a rare word's weight would escape all shrinkage.
    """
    centre, variance, zeros = _moments(cells, shares)
    scale = np.sqrt(variance / (4 * zeros * (1 - zeros)) if 0.5 < zeros < 1 else variance)
    if not 1e-140 + 1e-14 * abs(centre) < scale < np.inf:
        scale = 0.0
    rescale(cells, centre, scale, out)
    return centre, scale, variance / scale**2 if scale else 0.0


@lean_kernel
def rescale(cells: Floats, centre: float, scale: float, out: Floats) -> None:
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


@lean_kernel
def winsorise(cells: Floats, shares: Floats, term: Floats) -> bool:
    """Pull in any outliers, such as -9999 for "unknown", in `cells` and their scaled `term`."""
    has_clipped = False
    for _ in range(_ROUNDS):
        if _usual_variance(term, shares) > _SWAMPED:
            break
        low, high = np.inf, -np.inf
        for i in range(len(cells)):
            if abs(term[i]) <= _OUTLYING:
                low, high = min(low, cells[i]), max(high, cells[i])
        if not low < high:
            break
        for i in range(len(cells)):
            cells[i] = min(max(cells[i], low), high)
        standardise(cells, shares, term)
        has_clipped = True
    return has_clipped


@summing_kernel
def _usual_variance(term: Floats, shares: Floats) -> float:
    mass = total = squares = 0.0
    for i in range(len(term)):
        share = shares[i] * (abs(term[i]) <= _OUTLYING)
        mass += share
        total += share * term[i]
        squares += share * term[i] * term[i]
    return squares - total * total / mass


@kernel
def scaled_columns(store: Store, columns: Ints, rows: Ints, shares: Floats) -> Floats:
    """These columns, scaled and winsorised: float32 of shape (columns, rows)."""
    cells, terms = np.empty(len(rows)), np.empty((len(columns), len(rows)), np.float32)
    for at in range(len(columns)):
        gather(store, columns[at], rows, cells)
        standardise(cells, shares, terms[at])
        winsorise(cells, shares, terms[at])
    return terms
