"""Fitted sums as short formulas: fewer weights, and few digits in the user's own units."""

import math
from functools import partial, reduce

import numpy as np

from handful.arrays import Floats
from handful.formula.algebra import tidied
from handful.formula.nodes import Builder, Formula
from handful.formula.operators import Op
from handful.rounding import rounded
from handful.search.basis import INTERCEPT, Basis
from handful.search.candidate import Sums
from handful.search.fitter import Fitted, Fitter
from handful.search.settings import TUNED
from handful.search.terms import Algebra, Log, Plain

_STRAIGHT = 0.9  # a log's correlation with its column. Below it, the log guards against outliers

_TOLERANCES = 0.1, 0.03, 0.01, 3e-3, 1e-3, 1e-4, 1e-5, 1e-6  # how far one term may move a sum
FINE, FINEST = _TOLERANCES[2], _TOLERANCES[-1]
_SLACK = 0.05  # nats, for a loss so near 0 that any rounding is a large share of it


def thinned(fitter: Fitter, fitted: Fitted) -> Fitted:
    """With fewer logs and fewer weights, but the same columns."""
    scale = fitter.loss.loss_scale(fitter.basis.sample, fitted.loss)
    allowed = fitted.loss + scale * TUNED.thinning_slack * fitter.penalties.parsimony
    # The ridge is held, as it falls with the length and would pay for dropping anything.
    fitter = fitter.but(fixed_ridge=fitter.penalties.ridge(min(fitted.sizes)))
    return _without_minor_entries(fitter, _straightened(fitter, fitted, allowed), allowed)


def _straightened(fitter: Fitter, fitted: Fitted, allowed: float) -> Fitted:
    """With plain columns for as many as may be of the logs that are nearly straight."""
    basis, swaps = fitter.basis, []
    for place, slot in enumerate(fitted.sums.slots.tolist()):
        if isinstance(term := basis.terms[slot], Log):
            plain = basis.slot(Plain(term.column))
            if plain not in fitted.sums.slots and basis.facts["scale"][[slot, plain]].all():
                correlation = np.corrcoef(basis.values[[slot, plain]]).min()
                if correlation > _STRAIGHT:
                    swaps.append((correlation, place, plain))
    swaps.sort(reverse=True)
    while swaps:
        slots = fitted.sums.slots.copy()
        for _, place, plain in swaps:
            slots[place] = plain
        plainer = fitter.fit(fitted.sums._replace(slots=slots))
        if plainer.loss <= allowed:
            return plainer
        swaps = swaps[: len(swaps) // 2]
    return fitted


def _without_minor_entries(fitter: Fitter, fitted: Fitted, allowed: float) -> Fitted:
    """Every sum can weigh every column, but few of those weights matter."""
    share = 1 / 2  # of the entries, and of the loss to spare: the others then take their place
    while share > 0.1 and (spare := fitted.spare).any():
        saliency = np.where(spare, fitted.saliency, np.inf)
        weakest = np.argsort(saliency, axis=None, kind="stable")[: math.ceil(share * spare.sum())]
        count = np.searchsorted(
            saliency.flat[weakest].cumsum(), 2 * share * (allowed - fitted.loss)
        )
        dropped = np.zeros_like(spare)
        dropped.flat[weakest[: max(count, 1)]] = True
        if (thinner := fitter.fit(fitted.sums.without(dropped))).loss <= allowed:
            fitted = thinner
        else:
            share /= 2
        if count <= spare.sum() / 24 and (count or fitted is not thinner):
            break
    return fitted


def to_formulas(fitter: Fitter, sums: Sums, most: float = _TOLERANCES[0]) -> list[Formula]:
    """A formula for each sum, its weightiest term first. No term moves by over `most`."""
    # In a study matched on a required column, that column's weight is 0. It is still to be read.
    is_required = [slot != INTERCEPT and not fitter.basis.features[slot] for slot in sums.slots]
    unread = sums.used & is_required & ~sums.weights.any(axis=0)
    least = np.where(fitter.signs(sums.slots, sums.outputs) < 0, -FINEST, FINEST)
    sums = sums._replace(weights=np.where(unread, least, sums.weights))
    exact = fitter.plain_loss(sums)
    allowed = (
        exact + fitter.loss.loss_scale(fitter.basis.sample, exact) * TUNED.rounding_slack + _SLACK
    )
    for tolerance in _TOLERANCES[_TOLERANCES.index(most) :]:
        raw, short = _rounded(fitter, sums, tolerance)
        if fitter.plain_loss(short) <= allowed:
            break
    formulas = []
    for weights, scaled in zip(raw, sums.weights, strict=True):
        places = np.flatnonzero(weights[1:]) + 1
        places = places[np.argsort(-np.abs(scaled[places]), kind="stable")]
        terms = zip(sums.slots[places].tolist(), weights[places].tolist(), strict=True)
        formulas.append(_formula(fitter.basis, dict(terms), weights[0]))
    return formulas


def _rounded(fitter: Fitter, sums: Sums, tolerance: float) -> tuple[Floats, Sums]:
    """Short weights for the raw terms (sums, terms), and the sums that those amount to."""
    scales, centres = (fitter.basis.facts[name][sums.slots] for name in ("scale", "centre"))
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


def _formula(basis: Basis, weights: dict[int, float], constant: float) -> Formula:
    builder = Builder()
    nodes = Algebra(
        lambda column: builder.add(basis.problem.leaf(column)), builder.constant, builder.call
    )
    terms = (
        builder.call(Op.MUL, builder.constant(weight), basis.terms[slot].express(nodes))
        for slot, weight in weights.items()
    )
    total = reduce(partial(builder.call, Op.ADD), [*terms, builder.constant(constant)])
    return tidied(builder.formula(total))
