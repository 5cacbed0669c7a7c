"""What a model may be. The fitter repairs sums to fit, and a search keeps no others.

A sign is 1 for "never below 0", -1 for "never above", and NaN where neither can be said. So it
is 0 for the slope of what is flat, and a weight times its sign is 0 or more just if it is allowed.
"""

import math
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from handful.arrays import Flags, Floats, Ints
from handful.engine.run import Job
from handful.engine.store import Store
from handful.formula.operators import Op
from handful.search.basis import Basis
from handful.search.terms import Algebra, Term


@dataclass(frozen=True, eq=False)
class Constraints:
    max_columns: float = math.inf  # besides the required
    max_length: float = math.inf
    # (outputs, columns) 1 where that output's sums may only rise with the column, -1 where they may
    # only fall, 0 where they are free, and NaN where they may not read it.
    directions: Floats | None = None
    _by_term: dict[Term, Floats] = field(default_factory=dict, init=False)

    def signs(self, basis: Basis, slots: Ints, outputs: Ints) -> Floats:
        """(sums, terms) the sign that each weight needs: 0 for any, and NaN if none will do."""
        signs = np.zeros((len(outputs), len(slots)))
        if self.directions is None:
            return signs
        for place, slot in enumerate(slots.tolist()):
            if (term := basis.terms[slot]) not in self._by_term:
                self._by_term[term] = _term_signs(term, self.directions, basis.problem.store)
            signs[:, place] = self._by_term[term][outputs]
        return signs

    def excess(self, mentions: Floats, readers: Ints, saliency: Floats) -> Flags:
        """(sums, terms) the entries to drop next from sums that are too long, if any are.

        `mentions` is how often each entry names a column. `readers` (sums,) is the same for sums
        whose lengths add up. An entry of infinite `saliency` stays.
        """
        dropped = np.zeros(mentions.shape, bool)
        over = np.bincount(readers, mentions.sum(axis=1)) - self.max_length
        for reader in np.flatnonzero(over > 0):
            is_own = (readers == reader)[:, None] & (mentions > 0) & np.isfinite(saliency)
            places = np.flatnonzero(is_own)
            weakest = places[np.argsort(saliency.flat[places], kind="stable")]
            # Half at a time, as the others then take their place.
            dropped.flat[weakest[: math.ceil(over[reader] / 2)]] = True
        return dropped


UNCONSTRAINED = Constraints()


def constraints_of(job: Job) -> Constraints:
    """Its directions are those of one output, which rises with the outcome."""
    max_columns, directions = None if job.is_auto else job.max_columns, None
    if job.signs:
        features = job.problem.encoding.features.tolist()
        directions = np.array([[job.signs.get(feature, 0) for feature in features]], np.float32)
    return Constraints(max_columns or math.inf, job.max_length or math.inf, directions)


def _term_signs(term: Term, directions: Floats, store: Store) -> Floats:
    """(outputs,) the sign of a weight with which the term goes the right way in every column."""
    needs = (
        np.where(wanted == 0, 0, wanted * slope_of(term, column, store))
        for column in term.columns
        if (wanted := directions[:, column]).any()
    )
    return reduce(sign_of_sum, needs, np.zeros(len(directions)))


class _Trend(NamedTuple):
    """The signs of a value, and of its slope in one column, whatever the cells are."""

    sign: float
    slope: float = 0.0


def slope_of(term: Term, column: int, store: Store) -> float:
    """The sign of its slope. A column with no negative cell is taken never to have one."""

    def cell(other: int) -> _Trend:
        return _Trend(1.0 if store.column(other).min() >= 0 else math.nan, float(other == column))

    return term.express(Algebra(cell, lambda number: _Trend(np.sign(number)), _trend)).slope


def _trend(op: Op, *operands: _Trend) -> _Trend:
    """Nothing is known of an operator that has no rule here, which is always safe."""
    a, b = operands[0], operands[-1]
    match op:
        case Op.NEG:
            return _Trend(-a.sign, -a.slope)
        case Op.ADD:
            return _Trend(sign_of_sum(a.sign, b.sign), sign_of_sum(a.slope, b.slope))
        case Op.SUB:
            return _trend(Op.ADD, a, _trend(Op.NEG, b))
        case Op.MUL:
            slope = sign_of_sum(a.slope and a.slope * b.sign, b.slope and b.slope * a.sign)
            return _Trend(a.sign * b.sign, slope)
        case Op.DIV if not b.slope:  # or else it would jump where the divisor is 0
            return _trend(Op.MUL, a, b)
        case Op.MAX:
            total = _trend(Op.ADD, a, b)
            return total._replace(sign=1.0) if a.sign >= 0 or b.sign >= 0 else total
        case Op.MIN:
            return _trend(Op.ADD, a, b)
        case Op.ABOVE:
            return _Trend(1.0, _trend(Op.SUB, a, b).slope)
        case Op.EXP:
            return _Trend(1.0, a.slope)
        case Op.TANH:
            return a
        case Op.AND:
            return _trend(Op.MUL, _trend(Op.HAS, a), _trend(Op.HAS, b))
        case Op.LOG1P | Op.HAS | Op.SQRT | Op.ABS:  # these rise with the size of `a`
            return _Trend(1.0, a.slope and a.slope * a.sign)
        case Op.POW if not b.slope and (b.sign >= 0 or not a.slope):
            return _trend(Op.LOG1P, a)
    return _Trend(math.nan, math.nan if any(operand.slope for operand in operands) else 0.0)


def sign_of_sum(one: Any, other: Any) -> Any:
    """Of two signs, or of arrays of them. It is also the sign that satisfies both."""
    return np.where(one * other >= 0, np.sign(one + other), np.nan)
