"""The basis of WEKA's RBFNetwork: two Gaussians a class, whose memberships feed `logistic`."""

import math
from typing import NamedTuple

import numpy as np

from handful.arrays import Floats, Ints
from handful.engine.compile import kernel, summing_kernel
from handful.engine.maths import add_scaled, copy_into, dot, fill, total
from handful.papers.judges.logistic import softmax, standardise
from handful.papers.judges.split import new_stream, shuffled

_LEAST_DEVIATION = 0.1
_MOST_ROUNDS = 500


class _Gaussians(NamedTuple):
    means: Floats  # (clusters, columns)
    deviations: Floats  # (clusters, columns)
    priors: Floats  # (clusters,), not normalised; 0 for a cluster without rows


@kernel
def rbf_memberships(train: Floats, edges: Ints, test: Floats) -> tuple[Floats, Floats]:
    """The (clusters, rows) memberships of both tables. The arguments are those of `logistic`."""
    standardise(train, test)
    shape = (2 * (len(edges) - 1), len(train))
    gaussians = _Gaussians(np.zeros(shape), np.zeros(shape), np.zeros(shape[0]))
    for label in range(len(edges) - 1):
        start, n_rows = edges[label], edges[label + 1] - edges[label]
        if n_rows == 0:
            continue
        points = np.empty((len(train), n_rows))
        for column in range(len(train)):
            copy_into(points[column], train[column][start : start + n_rows])
        member = _two_means(points)
        for cluster in range(2 * label, 2 * label + 2):
            _fit_gaussian(points, member, gaussians, cluster)
            for i in range(n_rows):
                member[i] = 1 - member[i]
    return _memberships(train, gaussians), _memberships(test, gaussians)


@kernel
def _two_means(points: Floats) -> Floats:
    """1 for the rows of one cluster and 0 for the others, by distance in units of the range."""
    n_columns, n_rows = points.shape
    member, along = np.zeros(n_rows), np.empty(n_rows)
    centres, metric = _first_centres(points), np.empty(n_columns)
    for column in range(n_columns):
        low = high = points[column, 0]
        for value in points[column]:
            low, high = min(low, value), max(high, value)
        metric[column] = 1 / (high - low) ** 2 if high - low > 1e-100 else 0.0
    for _ in range(_MOST_ROUNDS):
        n_moved = _assign(points, centres, metric, along, member)
        size = total(member)
        if n_moved == 0 or size == 0 or size == n_rows:
            break
        for column in range(n_columns):
            inside = dot(member, points[column])
            centres[0, column] = (total(points[column]) - inside) / (n_rows - size)
            centres[1, column] = inside / size
    # The larger cluster goes first, so that the last fold's weights still fit as a warm start.
    if 2 * total(member) < n_rows:
        for i in range(n_rows):
            member[i] = 1 - member[i]
    return member


@kernel
def _first_centres(points: Floats) -> Floats:
    """Two random rows, which differ if any do."""
    draws = shuffled(points.shape[1], new_stream())
    centres = np.empty((2, len(points)))
    for i in range(len(draws) - 1, -1, -1):
        differ = False
        for column in range(len(points)):
            centres[0, column] = points[column, draws[-1]]
            centres[1, column] = points[column, draws[i]]
            differ |= centres[0, column] != centres[1, column]
        if differ:
            break
    return centres


@summing_kernel
def _assign(
    points: Floats, centres: Floats, metric: Floats, along: Floats, member: Floats
) -> float:
    """Flag the rows that are nearer the second centre. Returns how many flags changed."""
    fill(along, 0.0)
    boundary = 0.0
    for column in range(len(points)):
        normal = (centres[1, column] - centres[0, column]) * metric[column]
        boundary += normal * (centres[0, column] + centres[1, column]) / 2
        add_scaled(along, normal, points[column])
    n_moved = 0.0
    for i in range(len(along)):
        flag = 1.0 if along[i] > boundary else 0.0
        n_moved += abs(flag - member[i])
        member[i] = flag
    return n_moved


@summing_kernel
def _fit_gaussian(points: Floats, member: Floats, gaussians: _Gaussians, cluster: int) -> None:
    size, n_rows = total(member), len(member)
    if size == 0:
        return
    n_clusters = 1 if size == n_rows else 2
    gaussians.priors[cluster] = n_rows * (size + 1) / (n_rows + n_clusters)
    for column in range(len(points)):
        values = points[column]
        mean, class_mean = dot(member, values) / size, total(values) / n_rows
        squares = class_squares = 0.0
        for i in range(n_rows):
            squares += member[i] * (values[i] - mean) ** 2
            class_squares += (values[i] - class_mean) ** 2
        deviation = math.sqrt(squares / size)
        if deviation <= _LEAST_DEVIATION:
            deviation = max(math.sqrt(class_squares / max(n_rows - 1, 1)), _LEAST_DEVIATION)
        gaussians.means[cluster, column], gaussians.deviations[cluster, column] = mean, deviation


@kernel
def _memberships(points: Floats, gaussians: _Gaussians) -> Floats:
    joint = np.empty((len(gaussians.priors), points.shape[1]))
    for cluster in range(len(joint)):
        if gaussians.priors[cluster] == 0:
            fill(joint[cluster], -np.inf)
            continue
        fill(joint[cluster], math.log(gaussians.priors[cluster]))
        for column in range(len(points)):
            mean, scale = (
                gaussians.means[cluster, column],
                1 / gaussians.deviations[cluster, column],
            )
            log_scale = math.log(scale)
            for i in range(points.shape[1]):
                joint[cluster, i] += log_scale - ((points[column, i] - mean) * scale) ** 2 / 2
    softmax(joint)
    return joint
