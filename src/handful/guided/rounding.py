"""Sums as formulas in the user's own units, with as few digits as keep their loss."""

import numpy as np

from handful.engine.arrays import Floats
from handful.formula.formula import Call, Formula
from handful.formula.operators import Op
from handful.formula.simplify import Simplifier
from handful.guided.basis import INTERCEPT, Basis
from handful.guided.constants import TUNED
from handful.guided.fitter import Fitter
from handful.guided.profiles import rounded
from handful.guided.sums import Sums
from handful.guided.terms import Algebra

_TOLERANCES = 0.1, 0.03, 0.01, 3e-3, 1e-3, 1e-4, 1e-5, 1e-6  # how far one term may move a sum
FINE, FINEST = _TOLERANCES[2], _TOLERANCES[-1]
_SLACK = 0.05  # nats, for a loss so near 0 that any rounding is a large share of it


def to_formulas(fitter: Fitter, sums: Sums, most: float = _TOLERANCES[0]) -> list[Formula]:
    """A formula for each sum, its weightiest term first. No term moves by over `most`."""
    # In a study matched on a required column, that column's weight is 0. It is still to be read.
    is_required = [it != INTERCEPT and not fitter.basis.sources[it] for it in sums.slots]
    unread = sums.used & is_required & ~sums.weights.any(axis=0)
    sums = sums._replace(weights=np.where(unread, FINEST, sums.weights))
    exact = fitter.plain_loss(sums)
    allowed = exact + fitter.loss.stake(fitter.basis.points, exact) * TUNED.rounding_slack + _SLACK
    for tolerance in _TOLERANCES[_TOLERANCES.index(most) :]:
        raw, short = _rounded(fitter, sums, tolerance)
        if fitter.plain_loss(short) <= allowed:
            break
    orders = np.argsort(-np.abs(sums.weights[:, 1:]), axis=1, kind="stable") + 1
    return [
        _formula(fitter.basis, sums.slots[order].tolist(), weights[order].tolist(), weights[0])
        for weights, order in zip(raw, orders, strict=True)
    ]


def _rounded(fitter: Fitter, sums: Sums, tolerance: float) -> tuple[Floats, Sums]:
    """Short weights for the raw terms (sums, terms), and the sums that those amount to."""
    scales, centres = (fitter.basis.facts[it][sums.slots] for it in ("scale", "centre"))
    raw, centre, unit = np.zeros_like(sums.weights), fitter.loss.centre, fitter.loss.unit
    scales = scales / unit
    # An axis keeps its first term even if that never varies, and then has no raw weight.
    for row, place in zip(*np.nonzero(sums.weights[:, 1:] * (scales[1:] > 0)), strict=True):
        weight, scale = sums.weights[row, place + 1], scales[place + 1]
        leeway = min(tolerance, abs(weight) / 8)  # so that no small weight is rounded away
        raw[row, place + 1] = rounded(weight / scale, leeway / scale)
    # The constants come last, and absorb what rounding did to each term's mean.
    offsets = raw @ centres - centre
    constants = sums.weights[:, 0] * unit - offsets
    shift = fitter.loss.idle_shift(sums, constants)
    raw[:, 0] = [rounded(constant, tolerance * unit) for constant in constants - shift]
    weights = raw * scales
    weights[:, 0] += (offsets + shift) / unit
    return raw, sums._replace(weights=weights)


def _formula(basis: Basis, slots: list[int], weights: list[float], constant: float) -> Formula:
    builder, total = Simplifier(), None
    nodes = Algebra(lambda it: builder.add(basis.problem.leaf(it)), builder.constant, builder.call)
    for slot, weight in zip(slots, weights, strict=True):
        if not weight:
            continue
        term = basis.terms[slot].express(nodes)
        if total is None:
            total = _times(builder, weight, term)
        else:
            sign = Op.ADD if weight > 0 else Op.SUB
            total = builder.call(sign, total, _times(builder, abs(weight), term))
    last = builder.constant(constant)
    return builder.formula(last if total is None else builder.call(Op.ADD, total, last))


def _times(builder: Simplifier, weight: float, term: int) -> int:
    """As 2*x/y, which needs no brackets, and not 2*(x/y)."""
    match builder.nodes[term]:
        case Call(Op.MUL | Op.DIV as op, (left, right)):
            return builder.call(op, _times(builder, weight, left), right)
    return builder.call(Op.MUL, builder.constant(weight), term)
