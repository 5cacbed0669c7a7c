"""A smooth form of the auction."""

import numpy as np

from handful.engine.arrays import Floats, Ints
from handful.engine.compile import inline_kernel, summing_kernel
from handful.engine.intrinsics import bits_of, float_of
from handful.engine.maths import log
from handful.guided.state import Target

_F = np.float32
_DOUBT = _F(1e-3)  # the chance that a label is wrong, which bounds what one row can cost


@summing_kernel
def auction_loss(
    bids: Floats, actions: Ints, target: Target, slopes: Floats, curvatures: Floats, scratch: Floats
) -> float:
    """The log-loss of a softmax over all bids, in which a class has the shares of its own."""
    labels, weights, shares = target.labels, target.weights, curvatures
    total, right, pull = scratch[1], scratch[2], scratch[3]
    _exponentiate(bids, scratch[0], shares)
    for i in range(len(labels)):
        total[i] = right[i] = 0
    for b in range(len(bids)):
        action = np.int32(actions[b])
        for i in range(len(labels)):
            total[i] += shares[b, i]
            right[i] += shares[b, i] * _F(labels[i] == action)
    loss = 0.0
    for i in range(len(labels)):
        chance = right[i] / total[i]
        loss -= weights[i] * log(np.float64((chance + _DOUBT) / (_F(1) + _DOUBT)))
        pull[i] = weights[i] * chance / (chance + _DOUBT)
    for b in range(len(bids)):
        action = np.int32(actions[b])
        for i in range(len(labels)):
            due = shares[b, i] / right[i] * _F(labels[i] == action)
            slopes[b, i] = pull[i] * (shares[b, i] / total[i] - due)
        for i in range(len(labels)):
            share = shares[b, i] / total[i]
            curvatures[b, i] = weights[i] * share * (_F(1) - share)
    return loss


@summing_kernel
def _exponentiate(bids: Floats, top: Floats, out: Floats) -> None:
    """exp of how far each bid lies below the point's highest."""
    for i in range(len(top)):
        top[i] = bids[0, i]
    for b in range(1, len(bids)):
        for i in range(len(top)):
            top[i] = bids[b, i] if bids[b, i] > top[i] else top[i]
    for b in range(len(bids)):
        for i in range(len(top)):
            out[b, i] = _quick_exp(bids[b, i] - top[i])


@inline_kernel
def _quick_exp(x: np.float32) -> np.float32:
    """exp to six digits, for x up to 0. It stops at exp(-30), well clear of slow subnormals."""
    power = (x if x > _F(-30) else _F(-30)) * _F(1.442695041)
    whole = np.rint(power)
    r = (power - whole) * _F(0.6931471806)
    series = _F(1 / 6) + r * (_F(1 / 24) + r * (_F(1 / 120) + r * _F(1 / 720)))
    value = _F(1) + r * (_F(1) + r * (_F(0.5) + r * series))
    return float_of(np.int32(bits_of(value) + (np.int32(whole) << 23)))
