"""The loss of a picture: points near their own class's centre, and axes fit to look at."""

import numpy as np

from handful.arrays import Floats, Ints
from handful.engine.compile import kernel, summing_kernel
from handful.engine.maths import add_scaled, dot, fill
from handful.search.basis import Sample
from handful.search.candidate import Sums
from handful.search.loss import Loss, softmax_loss
from handful.search.settings import TUNED

_F = np.float32


class PictureLoss(Loss):
    def __init__(self, n_axes: int, n_classes: int) -> None:
        self.n_outputs, self.n_classes = n_axes, n_classes

    def evaluate(
        self, sample: Sample, outputs: Ints, scores: Floats, gradients: Floats, hessians: Floats
    ) -> float:
        return _picture_loss(sample, self.n_classes, scores, gradients, hessians)

    def nonsmooth_penalty(self, sample: Sample, outputs: Ints, scores: Floats) -> float:
        """Points that share their place on an axis lie on a line, or on one spot."""
        ordered = np.sort(scores, axis=1)
        return TUNED.pile * float(sample.weights.sum() * np.mean(ordered[:, 1:] == ordered[:, :-1]))

    def idle_shift(self, sums: Sums, constants: Floats) -> Floats:
        return constants  # a picture is the same wherever its origin lies


@kernel
def _picture_loss(
    sample: Sample, n_classes: int, axes: Floats, gradients: Floats, hessians: Floats
) -> float:
    labels, weights = sample.strata, sample.weights
    masses, centres = _centres(sample, n_classes, axes)
    pulls = np.zeros(centres.shape)  # (classes, axes) the gradient by each centre
    loss = _nearest_centre(sample, axes, masses, centres, gradients, hessians, pulls)
    apart = np.empty(axes.shape, np.float32)
    for a in range(len(axes)):
        for i in range(len(labels)):
            apart[a, i] = axes[a, i] - centres[labels[i], a]
    loss += _spread(apart, weights, TUNED.roundness, gradients)
    for a in range(len(axes)):
        mean = dot(axes[a], weights) / masses.sum()
        for i in range(len(labels)):
            beyond = abs(apart[a, i]) - TUNED.reach
            if beyond > 0:
                loss += TUNED.outlier * weights[i] * beyond**2 / 2
                gradient = TUNED.outlier * weights[i] * np.copysign(beyond, apart[a, i])
                gradients[a, i] += gradient
                pulls[labels[i], a] -= gradient
            apart[a, i] = axes[a, i] - mean
        # A centre is a mean, so its gradient is shared among its class.
        for i in range(len(labels)):
            gradients[a, i] += weights[i] * pulls[labels[i], a] / masses[labels[i]]
            hessians[a, i] += weights[i] * TUNED.roundness
    return loss + _spread(apart, weights, 0.0, gradients)


@kernel
def _centres(sample: Sample, n_classes: int, axes: Floats) -> tuple[Floats, Floats]:
    """Each class's weight (classes,) and its centre (classes, axes)."""
    masses, centres = np.full(n_classes, 1e-30), np.zeros((n_classes, len(axes)))
    for i in range(axes.shape[1]):
        masses[sample.strata[i]] += sample.weights[i]
        for a in range(len(axes)):
            centres[sample.strata[i], a] += sample.weights[i] * axes[a, i]
    for label in range(n_classes):
        for a in range(len(axes)):
            centres[label, a] /= masses[label]
    return masses, centres


@kernel
def _nearest_centre(
    sample: Sample,
    axes: Floats,
    masses: Floats,
    centres: Floats,
    gradients: Floats,
    hessians: Floats,
    pulls: Floats,
) -> float:
    """The loss of a softmax in which each class bids by how near its centre is."""
    room = np.empty((3, len(centres), axes.shape[1]), np.float32)
    bids, bid_gradients, bid_hessians = room[0], room[1], room[2]
    for label in range(len(centres)):
        fill(bids[label], np.log(masses[label]) - dot(centres[label], centres[label]) / 2)
        for a in range(len(axes)):
            add_scaled(bids[label], centres[label, a], axes[a])
    loss = softmax_loss(sample, np.arange(len(centres)), bids, bid_gradients, bid_hessians)
    for a in range(len(axes)):
        fill(gradients[a], 0.0)
        fill(hessians[a], 0.0)
        for label in range(len(centres)):
            centre = centres[label, a]
            add_scaled(gradients[a], centre, bid_gradients[label])
            pulls[label, a] = _pull(
                bid_gradients[label], bid_hessians[label], axes[a], centre, hessians[a]
            )
    return loss


@summing_kernel
def _pull(
    bid_gradients: Floats, bid_hessians: Floats, axis: Floats, centre: float, hessians: Floats
) -> float:
    """The gradient by one centre. Also adds its part of the Hessians. Arrays are (points,)."""
    pull = _F(0)
    for i in range(len(axis)):
        offset = axis[i] - _F(centre)
        pull += bid_gradients[i] * offset
        hessians[i] += bid_hessians[i] * min(offset * offset, _F(16))
    return float(pull)


@kernel
def _spread(apart: Floats, weights: Floats, roundness: float, gradients: Floats) -> float:
    """The penalty on centred axes (axes, points) for correlation, and a variance other than 1."""
    mass, loss = float(weights.sum()), 0.0
    moments, room = np.empty((len(apart), len(apart))), np.empty_like(weights)
    for a in range(len(apart)):
        for i in range(len(room)):
            room[i] = weights[i] * apart[a, i]
        for b in range(len(apart)):
            moments[a, b] = dot(room, apart[b]) / mass + 1e-4 * (a == b)
    for a in range(len(apart)):
        variance = moments[a, a]
        loss += roundness * (variance - np.log(variance) - 1) / 2
        fill(room, 0.0)
        add_scaled(room, roundness * (1 - 1 / variance), apart[a])
        for b in range(len(apart)):
            if b != a:
                on_b = moments[a, b] / moments[b, b]
                unshared = max(1 - on_b * moments[a, b] / variance, 1e-6)
                loss -= TUNED.streak * np.log(unshared) / 4  # each pair comes by twice
                pull = TUNED.streak * on_b / (variance * unshared)
                add_scaled(room, pull, apart[b])
                add_scaled(room, -pull * moments[a, b] / variance, apart[a])
        for i in range(len(room)):
            gradients[a, i] += weights[i] * room[i]
    return mass * loss
