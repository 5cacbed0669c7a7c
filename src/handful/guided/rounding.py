"""Sums as formulas in the user's own units, with as few digits as keep their loss."""

import numpy as np

from handful.engine.arrays import Floats
from handful.formula.formula import Formula
from handful.formula.operators import Op
from handful.formula.simplify import Simplifier
from handful.guided.basis import Basis
from handful.guided.sums import Sums
from handful.guided.terms import rounded
from handful.guided.workshop import Tuned, Workshop

_TOLERANCES = 0.1, 0.03, 0.01, 3e-3, 1e-3, 1e-4, 1e-6  # how far one term may move a sum
_SLACK = 0.003  # the share by which the loss may rise


def to_formulas(workshop: Workshop, tuned: Tuned) -> list[Formula]:
    """A formula for each sum, its weightiest term first."""
    sums, basis = tuned.sums, workshop.basis
    allowed = workshop.loss(sums) * (1 + _SLACK) + 0.05
    for tolerance in _TOLERANCES:
        raw, short = _rounded(basis, sums, tolerance)
        if workshop.loss(short) <= allowed:
            break
    orders = np.argsort(-np.abs(sums.weights[:, 1:]), axis=1, kind="stable") + 1
    return [
        _formula(basis, sums.slots[order].tolist(), weights[order].tolist(), weights[0])
        for weights, order in zip(raw, orders, strict=True)
    ]


def _rounded(basis: Basis, sums: Sums, tolerance: float) -> tuple[Floats, Sums]:
    """Short weights for the raw terms, and the sums that those amount to."""
    scales, centres = basis.scales[sums.slots], basis.centres[sums.slots]
    weights = sums.weights.copy()
    raw = np.zeros_like(weights)
    # An axis keeps its first term even if that never varies, and then has no raw weight.
    for row, place in zip(*np.nonzero(weights[:, 1:] * (scales[1:] > 0)), strict=True):
        weight, scale = weights[row, place + 1], scales[place + 1]
        raw[row, place + 1] = rounded(weight / scale, min(tolerance, abs(weight) / 8) / scale)
    # The constants come last, and absorb what rounding did to each term's mean.
    offsets = raw @ centres
    constants = weights[:, 0] - offsets
    # Only the differences between bids matter, so the shortest bid's constant becomes 0.
    shift = constants[sums.used.sum(axis=1).argmin()] if sums.bidding else 0.0
    raw[:, 0] = [rounded(constant - shift, tolerance) for constant in constants]
    weights = raw * scales
    weights[:, 0] += offsets + shift
    if not sums.bidding:  # a picture is the same wherever its origin lies
        raw[:, 0] = 0.0
    return raw, sums._replace(weights=weights)


def _formula(basis: Basis, slots: list[int], weights: list[float], constant: float) -> Formula:
    builder = Simplifier()
    total = None

    def column(stored: int) -> int:
        return builder.add(basis.problem.leaf(stored))

    for slot, weight in zip(slots, weights, strict=True):
        if weight:
            factor = builder.constant(weight if total is None else abs(weight))
            term = basis.terms[slot].express(column, builder.constant, builder.call, factor)
            total = (
                term
                if total is None
                else builder.call(Op.ADD if weight > 0 else Op.SUB, total, term)
            )
    last = builder.constant(constant)
    return builder.formula(last if total is None else builder.call(Op.ADD, total, last))
