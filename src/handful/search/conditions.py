"""Terms of thresholds, alone or joined by "and", and the scan that finds the best threshold.

As in FIGS and MARS, a term grows by one side at a time, chosen from the loss's derivatives.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from functools import reduce
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from handful.arrays import Floats, Ints
from handful.engine.compile import kernel, summing_kernel
from handful.formula.operators import Op
from handful.rounding import rounded, roundest
from handful.search.basis import Basis
from handful.search.fitter import Fitted, Fitter
from handful.search.settings import TUNED
from handful.search.terms import Algebra, Cap, Floor, Has, Plain, Step, Term, Threshold, on_arrays

_MOST_KNOTS = 200
_PASSES = 30  # multiply-adds that take as long as putting a row in its bin
_LANES = 8  # floats that one instruction adds. A row of any other width takes twice as long
_JITTER = 1e-4  # above the rounding error of float32 sums, so that a term in use gains nothing


class Form(IntEnum):
    LEVEL = auto()  # x == "level", or x != "level"
    HAS = auto()  # has(x), or x < knot, where the lowest value is 0
    STEP = auto()  # x > knot, or x < knot
    RAMP = auto()  # max(x - knot, 0), or max(knot - x, 0)


class Side(NamedTuple):
    """What is 0 but on one side of a threshold."""

    column: int
    is_above: bool
    knot: float
    form: Form

    def express(self, algebra: Algebra) -> Any:
        column, knot = algebra.column(self.column), algebra.number(self.knot)
        if self.form is Form.LEVEL:
            return column if self.is_above else algebra.call(Op.SUB, algebra.number(1.0), column)
        if self.form is Form.HAS and self.is_above:
            return algebra.call(Op.HAS, column)
        operands = (column, knot) if self.is_above else (knot, column)
        if self.form is Form.RAMP:
            return algebra.call(Op.MAX, algebra.call(Op.SUB, *operands), algebra.number(0.0))
        return algebra.call(Op.ABOVE, *operands)


@dataclass(frozen=True)
class Joint(Term):
    """x > 3 and y < 160; or with a ramp, max(x - 3, 0)*(y < 160)"""

    jumps = True
    sides: tuple[Side, ...]

    @property
    def columns(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(side.column for side in self.sides))

    @property
    def mentions(self) -> int:
        return len(self.sides)

    @property
    def size(self) -> int:
        return 1 + sum(4 if side.form is Form.RAMP else 2 for side in self.sides)

    @property
    def surcharge(self) -> float:
        n_knots = sum(side.form in (Form.STEP, Form.RAMP) for side in self.sides)
        return TUNED.knot_price * n_knots + TUNED.join_price * (len(self.sides) - 1)

    def express(self, algebra: Algebra) -> Any:
        factors = [side.express(algebra) for side in self.sides if side.form is Form.RAMP]
        conditions = [side.express(algebra) for side in self.sides if side.form is not Form.RAMP]
        if conditions:
            factors.append(reduce(lambda a, b: algebra.call(Op.AND, a, b), conditions))
        return reduce(lambda a, b: algebra.call(Op.MUL, a, b), factors)


class Bins(NamedTuple):
    """A column, cut at a few round numbers."""

    places: Ints  # (rows,) how many knots each row is above
    means: Floats  # (knots + 1,) of each bin, as a share of the column's range
    cuts: Floats  # (knots,) on that scale
    digits: Ints  # (knots,) beyond the first
    knots: list[float]
    tops: list[float]  # for the lower sides. Where cells lie on 3, the opposite of x > 3 is x < 4
    first: Form  # of the sides of the first knot. The others are steps

    def side(self, column: int, is_above: bool, at: int) -> Side:
        knot = self.knots[at] if is_above else self.tops[at]
        return Side(column, is_above, knot, Form.STEP if at else self.first)


class Thresholds:
    """The thresholds that each column offers, and the terms that are made of them."""

    def __init__(self, basis: Basis, may_jump: bool) -> None:
        self.basis, self.may_jump = basis, may_jump
        self._bins: dict[int, Bins] = {}

    def __getstate__(self) -> dict[str, Any]:
        """A checkpoint leaves out the copy of the data."""
        return vars(self) | {"_bins": {}}

    def bins(self, column: int) -> Bins:
        """Cut by weight, so that rare classes get their share, and more finely in the tails."""
        if column in self._bins:
            return self._bins[column]
        cells = self.basis.column(column)
        values, places = np.unique(cells, return_inverse=True)
        ends, count = values, min(round(2 * len(cells) ** 0.5), _MOST_KNOTS)
        if len(values) > count:
            below = np.bincount(places, self.basis.shares).cumsum()
            at = np.searchsorted(below[:-1], np.sin(np.linspace(0, np.pi / 2, count)) ** 2)
            ends = values[np.unique(np.append(at, [int(values[0] == 0), len(values) - 1]))]
        highs = np.nextafter(ends[1:] - np.diff(ends) / 100, ends[:-1])  # x > 3 is better than 3.5
        knots = list(map(roundest, ends.tolist(), highs.tolist()))
        above = np.searchsorted(values, knots, "right")
        neighbours = zip(knots, values[above - 1].tolist(), values[above].tolist(), strict=True)
        tops = [roundest((k + high) / 2, high) if k == low else k for k, low, high in neighbours]
        form = Form.HAS if knots and knots[0] == values[0] == 0 else Form.STEP
        form = Form.LEVEL if column in self.basis.problem.encoding.levels else form
        places, low, span = np.searchsorted(knots, values)[places], values[0], np.ptp(values) or 1.0
        means = np.bincount(places, (cells - low) / span) / np.bincount(places).clip(1)
        digits = np.array([len(f"{knot:g}".replace(".", "").strip("-0")[1:]) for knot in knots])
        cuts = (np.array(knots) - low) / span
        bins = Bins(places.astype(np.uint8), means, cuts, digits, knots, tops, form)
        return self._bins.setdefault(column, bins)

    def sides(self, term: Term) -> list[Side]:
        """Those that a term is made of, if any."""
        if isinstance(term, Joint):
            return list(term.sides)
        if isinstance(term, Threshold):
            form = Form.STEP if term.jumps else Form.RAMP
            return [Side(term.column, not isinstance(term, Cap), term.knot, form)]
        if isinstance(term, Plain) and len((bins := self.bins(term.column)).knots) == 1:
            return [bins.side(term.column, True, 0)]
        return [Side(term.column, True, 0.0, Form.HAS)] if isinstance(term, Has) else []

    def term(self, sides: Sequence[Side]) -> Term:
        """One side alone is written as it would be by hand, since its opposite says the same."""
        if len(sides) > 1:
            return Joint(min(sides).column, tuple(sorted(sides)))
        column, is_above, knot, form = sides[0]
        if form is Form.RAMP:
            return Floor(column, knot) if is_above else Cap(column, knot)
        if len((bins := self.bins(column)).knots) == 1:
            return Plain(column)
        if not is_above and knot in bins.tops:
            knot = bins.knots[bins.tops.index(knot)]
        return Has(column) if form is Form.HAS else Step(column, knot)


class Scan:
    """What any threshold would save in one sum, with its other weights fitted again."""

    def __init__(
        self, fitter: Fitter, thresholds: Thresholds, fitted: Fitted, row: int, replaced: int = -1
    ) -> None:
        """The new term would take the place of the one whose slot is `replaced`, if any."""
        self._fitter, self._thresholds = fitter, thresholds
        self._paid = fitted.features | fitter.basis.required
        (gradients, hessians), packed, factors, self._ridge = fitter.residuals(fitted)
        entries = slice(packed.starts[row], packed.starts[row + 1])
        slots, self._hessians = packed.slots[entries], hessians[row]
        inverse, count = np.linalg.inv(factors[entries, : len(slots)]), 1 + len(slots)
        # The table of `side_gains` is a mix of the gradient, and of the Hessian times each term.
        mix = np.eye(count, count + -count % _LANES)
        mix[1:, 1:count] = inverse.T
        for at in np.flatnonzero(slots == replaced):
            own = inverse[:, at]  # the part of it that the other terms cannot stand in for
            part = mix[:, 1:count] @ own / (own @ own)
            mix[:, :count] -= np.outer(part, [packed.weights[entries][at], *own])
        parts = np.vstack([gradients[row], fitter.basis.values[slots] * self._hessians])
        self._table, self._count = parts.T @ mix.astype(np.float32), count
        self._values: dict[Side, Floats] = {}

    def grown(
        self, sides: list[Side], first: Sequence[int], columns: Sequence[int]
    ) -> Iterator[list[Side]]:
        """With one more side each time, while that pays. The first is of the `first` columns."""
        before = -np.inf
        while True:
            bases = [self._within(sides)]
            if len(sides) == 1 and sides[0].form is not Form.RAMP:  # alone, its opposite is as good
                bases.append(1 - bases[0])
            profit, added = max(self._best(base, sides, first) for base in bases)
            if not added:
                return
            sides, first = sides + added, columns
            for _ in sides[1:]:  # each older side is retuned in turn, and goes to the end
                old, *others = sides
                profit, retuned = self._best(self._within(others), others, [old.column])
                sides = others + (retuned or [old])
            yield sides
            if profit <= before:
                return
            before = profit

    def _best(
        self, base: Floats, others: list[Side], columns: Sequence[int]
    ) -> tuple[float, list[Side]]:
        """The best side, if any, to join the others, whose product is `base`; and its profit."""
        rows, offers = np.flatnonzero(base != 0), []
        for column in columns:
            bins = self._thresholds.bins(column)
            gains = side_gains(*bins[:3], rows, base, self._table, self._hessians, self._ridge)
            for side in others:
                if side.column == column:
                    gains[:, int(side.is_above)] = 0
            net = (gains - self._fitter.penalties.symbol * bins.digits).reshape(2, -1)
            allowed = self._thresholds.may_jump, len(bins.knots) > 1
            for is_ramp, place in enumerate(net.argmax(axis=1).tolist() if bins.knots else ()):
                if allowed[is_ramp] and (gain := net.item(is_ramp, place)) > 0:
                    offers.append((gain, column, is_ramp, place, gains))
        self._fitter.count_work(len(columns) * (_PASSES + self._count) * len(rows) / len(base))
        return self._most_profitable(offers, others)

    def _most_profitable(self, offers: list[Any], others: list[Side]) -> tuple[float, list[Side]]:
        """Pricing takes longer than scanning, so it stops once no lower gain could win."""
        found: tuple[float, list[Side]] = -np.inf, []
        least = self._price(others) if others else 0.0
        for gain, column, is_ramp, place, gains in sorted(offers, key=itemgetter(0), reverse=True):
            if gain - least < found[0]:
                break
            bins = self._thresholds.bins(column)
            is_above, at = divmod(place, len(bins.knots))
            side = bins.side(column, bool(is_above), at)
            if is_ramp:
                side = side._replace(knot=_peak(bins.knots, gains[1, is_above], at), form=Form.RAMP)
            found = max(found, (gain - self._price([*others, side]), [side]))
        return found

    def _within(self, sides: Sequence[Side]) -> Floats:
        """(rows,) the product of these sides, scaled to about 1 where it is not 0."""
        product = np.ones(len(self._hessians))
        for side in sides:
            if side not in self._values:
                self._values[side] = side.express(on_arrays(self._fitter.basis.column))
            product *= self._values[side]
            if side.form is Form.RAMP:
                product *= np.count_nonzero(product != 0) / (product.sum() or 1)
        return product

    def _price(self, sides: list[Side]) -> float:
        penalties, term = self._fitter.penalties, Joint(sides[0].column, tuple(sides))
        new = term.features(self._fitter.basis.problem.encoding.features) - self._paid
        price = penalties.nat * term.surcharge + penalties.symbol * term.size
        return price + penalties.column * len(new)


def _peak(knots: list[float], gains: Floats, at: int) -> float:
    """A ramp's best knot, by a parabola through this one and its neighbours, to within a few nats.

    Held to the knots on offer, a close fit would need a second ramp to mend the first.
    """
    knot = knots[at]
    if not 0 < at < len(knots) - 1:
        return knot
    left, right = knot - knots[at - 1], knots[at + 1] - knot
    rise, fall = (gains[at] - gains[at - 1]) / left, (gains[at] - gains[at + 1]) / right
    if not (bend := (rise + fall) / (left + right)) > 0:
        return knot
    move = min(max(rise / bend - left, -left), right) / 2
    leeway = (TUNED.threshold_price / bend) ** 0.5
    return knot if abs(move) <= leeway else rounded(knot + move, leeway)


@kernel
def side_gains(
    places: Ints,
    means: Floats,
    cuts: Floats,
    rows: Ints,
    base: Floats,
    table: Floats,
    hessians: Floats,
    ridge: float,
) -> Floats:
    """The gain of `base` times each side of a column: (step or ramp, below or above, knots).

    `table` is (rows, 1 + terms): the gradient, then the Hessian times each of the sum's terms, made
    orthonormal. One pass adds it up by bin, and running totals then serve every knot.
    """
    totals, masses = np.zeros((len(means), table.shape[1]), np.float32), np.zeros(len(means))
    for at in range(len(rows)):
        i = np.uint64(rows[at])  # unsigned, or the loop would not vectorise
        place, factor = places[i], np.float32(base[i])
        for j in range(table.shape[1]):
            totals[place, j] += factor * table[i, j]
        masses[place] += hessians[i] * base[i] ** 2
    gains = np.zeros((2, 2, len(cuts)))
    for is_above in range(2):
        steps, moments = np.zeros(table.shape[1]), np.zeros(table.shape[1])
        mass = first = second = 0.0
        for count in range(len(cuts)):
            at = len(cuts) - 1 - count if is_above else count
            mean, added, cut = means[at + is_above], masses[at + is_above], cuts[at]
            mass, first, second = mass + added, first + added * mean, second + added * mean**2
            squares = _add_bin(totals[at + is_above], mean, cut, steps, moments)
            for is_ramp in range(2):
                own = second - 2 * cut * first + cut**2 * mass if is_ramp else mass
                slope = moments[0] - cut * steps[0] if is_ramp else steps[0]
                novel = own - (squares[is_ramp] - slope**2)
                if own > 0:  # once scaled, a term is about 2 where it is not 0
                    held = own * (_JITTER + ridge / (4 * mass))
                    gains[is_ramp, is_above, at] = slope**2 / (2 * (max(novel, 0.0) + held))
    return gains


@summing_kernel
def _add_bin(
    totals: Floats, mean: float, cut: float, steps: Floats, moments: Floats
) -> tuple[float, float]:
    """Add to the running totals. Returns the sum of their squares, for a step and for a ramp."""
    of_step = of_ramp = 0.0
    for j in range(len(totals)):
        steps[j] += totals[j]
        moments[j] += mean * totals[j]
        of_step += steps[j] ** 2
        of_ramp += (moments[j] - cut * steps[j]) ** 2
    return of_step, of_ramp
