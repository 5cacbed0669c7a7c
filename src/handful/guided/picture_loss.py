"""A smooth score for a picture: points near their own class's centre, and axes fit to look at."""

import numpy as np

from handful.engine.arrays import Floats
from handful.engine.compile import kernel, summing_kernel
from handful.guided.auction_loss import auction_loss
from handful.guided.curvature import dot
from handful.guided.state import PictureTarget, State

_F = np.float32
_ROUNDNESS = 0.05  # how much it matters, for each point, that classes have unit spread on each axis
_STREAK = 0.1  # that axes are uncorrelated, within classes and over all
_OUTLIER = 0.1  # that no point strays more than _REACH deviations from its class's centre
_REACH = 3.0


@kernel
def picture_loss(target: PictureTarget, state: State) -> float:
    axes, slopes, curvatures = state.outputs, state.slopes, state.curvatures
    masses, centres = _centres(axes, target)
    pulls = np.zeros(centres.shape)  # the slope by each centre
    loss = _nearest_centre(target, state, masses, centres, pulls)
    apart = np.empty(axes.shape, np.float32)
    for a in range(len(axes)):
        for i in range(axes.shape[1]):
            apart[a, i] = axes[a, i] - centres[target.labels[i], a]
    loss += _spread(apart, target.weights, _ROUNDNESS, slopes, state.scratch[0])
    for a in range(len(axes)):
        mean = dot(axes[a], target.weights) / masses.sum()
        for i in range(axes.shape[1]):
            label, weight = target.labels[i], target.weights[i]
            beyond = abs(apart[a, i]) - _REACH
            if beyond > 0:
                loss += _OUTLIER * weight * beyond**2 / 2
                slope = _OUTLIER * weight * np.copysign(beyond, apart[a, i])
                slopes[a, i] += slope
                pulls[label, a] -= slope
            apart[a, i] = axes[a, i] - mean
        # A centre is a mean, so its slope is shared among its class.
        for i in range(axes.shape[1]):
            label, weight = target.labels[i], target.weights[i]
            slopes[a, i] += weight * pulls[label, a] / masses[label]
            curvatures[a, i] += weight * _ROUNDNESS
    return loss + _spread(apart, target.weights, 0.0, slopes, state.scratch[0])


@kernel
def _centres(axes: Floats, target: PictureTarget) -> tuple[Floats, Floats]:
    masses, centres = np.full(target.n_classes, 1e-30), np.zeros((target.n_classes, len(axes)))
    for i in range(axes.shape[1]):
        masses[target.labels[i]] += target.weights[i]
        for a in range(len(axes)):
            centres[target.labels[i], a] += target.weights[i] * axes[a, i]
    for label in range(target.n_classes):
        for a in range(len(axes)):
            centres[label, a] /= masses[label]
    return masses, centres


@kernel
def _nearest_centre(
    target: PictureTarget, state: State, masses: Floats, centres: Floats, pulls: Floats
) -> float:
    """The loss of an auction in which each class bids by how near its centre is."""
    axes, slopes, curvatures, scratch = state
    room = np.empty((3, len(centres), axes.shape[1]), np.float32)
    bids, by_bid, bends = room[0], room[1], room[2]
    for label in range(len(centres)):
        _fill(bids[label], np.log(masses[label]) - dot(centres[label], centres[label]) / 2)
        for a in range(len(axes)):
            _add(bids[label], centres[label, a], axes[a])
    loss = auction_loss(bids, np.arange(len(centres)), target, by_bid, bends, scratch)
    for a in range(len(axes)):
        _fill(slopes[a], 0.0)
        _fill(curvatures[a], 0.0)
        for label in range(len(centres)):
            centre = centres[label, a]
            _add(slopes[a], centre, by_bid[label])
            pulls[label, a] = _lean(by_bid[label], bends[label], axes[a], centre, curvatures[a])
    return loss


@summing_kernel
def _lean(by_bid: Floats, bends: Floats, axis: Floats, centre: float, curvatures: Floats) -> float:
    """The slope by one centre. Also adds its part of the curvature."""
    pull = _F(0)
    for i in range(len(axis)):
        offset = axis[i] - _F(centre)
        pull += by_bid[i] * offset
        curvatures[i] += bends[i] * min(offset * offset, _F(16))
    return float(pull)


@kernel
def _spread(
    apart: Floats, weights: Floats, roundness: float, slopes: Floats, room: Floats
) -> float:
    """The penalty on centred axes for correlation, and for a variance other than 1."""
    mass, loss = float(weights.sum()), 0.0
    moments = np.empty((len(apart), len(apart)))
    for a in range(len(apart)):
        for i in range(len(room)):
            room[i] = weights[i] * apart[a, i]
        for b in range(len(apart)):
            moments[a, b] = dot(room, apart[b]) / mass + 1e-4 * (a == b)
    for a in range(len(apart)):
        variance = moments[a, a]
        loss += roundness * (variance - np.log(variance) - 1) / 2
        _fill(room, 0.0)
        _add(room, roundness * (1 - 1 / variance), apart[a])
        for b in range(len(apart)):
            if b != a:
                on_b = moments[a, b] / moments[b, b]
                unshared = max(1 - on_b * moments[a, b] / variance, 1e-6)
                loss -= _STREAK * np.log(unshared) / 4  # each pair comes by twice
                pull = _STREAK * on_b / (variance * unshared)
                _add(room, pull, apart[b])
                _add(room, -pull * moments[a, b] / variance, apart[a])
        for i in range(len(room)):
            slopes[a, i] += weights[i] * room[i]
    return mass * loss


@summing_kernel
def _fill(row: Floats, value: float) -> None:
    for i in range(len(row)):
        row[i] = value


@summing_kernel
def _add(total: Floats, times: float, row: Floats) -> None:
    for i in range(len(total)):
        total[i] += _F(times) * row[i]
