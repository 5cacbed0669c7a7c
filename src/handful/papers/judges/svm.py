"""A linear support vector machine, trained by SMO."""

from typing import NamedTuple

import numpy as np

from handful.arrays import Floats, Ints
from handful.engine.compile import kernel, lean_kernel
from handful.engine.maths import add_scaled
from handful.papers.judges.split import new_stream, shuffled, winners

_C = 1.0
_GAP = 2 * 0.001  # the tolerance, on either side of the threshold
_EPSILON = 1e-12
_MOST_SWEEPS = 10_000


class _Dual(NamedTuple):
    points: Floats  # (rows, columns)
    signs: Floats  # -1 or 1
    alphas: Floats
    errors: Floats  # weights . point - sign; kept current for the free rows only
    weights: Floats
    free: Ints  # the rows with 0 < alpha < C, newest first, and then -1


class _Bounds(NamedTuple):
    """The least error of a row whose sign * alpha can rise, and the most of one that can fall."""

    up: float
    up_row: int
    low: float
    low_row: int


@kernel
def svm(train: Floats, edges: Ints, test: Floats) -> Ints:
    """The class of each test row. Training rows edges[c] to edges[c + 1] have class c."""
    n_classes = len(edges) - 1
    votes = np.zeros((n_classes, test.shape[1]))
    stream = new_stream()
    for a in range(n_classes):
        for b in range(a + 1, n_classes):
            n_a, n_b = edges[a + 1] - edges[a], edges[b + 1] - edges[b]
            draws = shuffled(n_a + n_b, stream)
            if n_a == 0 or n_b == 0:
                continue
            points, signs = np.empty((len(draws), len(train))), np.empty(len(draws))
            for i in range(len(draws)):
                signs[i] = -1.0 if draws[i] < n_a else 1.0
                source = edges[a] + draws[i] if draws[i] < n_a else edges[b] + draws[i] - n_a
                for column in range(len(train)):
                    points[i, column] = train[column, source]
            weights, threshold = _smo(points, signs)
            output = np.zeros(test.shape[1])
            for column in range(len(train)):
                add_scaled(output, weights[column], test[column])
            for i in range(len(output)):
                votes[b if output[i] > threshold else a, i] += 1
        # Unopposed wins change no ranking, but a lone class needs a vote.
        for i in range(test.shape[1]):
            votes[a, i] += edges[a + 1] > edges[a]
    return winners(votes)


@kernel
def _smo(points: Floats, signs: Floats) -> tuple[Floats, float]:
    """The weights and threshold for (rows, columns) points of both signs."""
    n_rows, n_columns = points.shape
    free = np.empty(n_rows + 1, np.int64)
    free[0] = -1
    dual = _Dual(points, signs, np.zeros(n_rows), np.empty(n_rows), np.zeros(n_columns), free)
    return dual.weights, _optimise(dual)


@lean_kernel
def _optimise(dual: _Dual) -> float:
    """Sweep all the rows, then the free ones until they settle, and so on. Gives the threshold."""
    points, signs, alphas, errors, weights, free = dual
    up_row = low_row = 0
    for row in range(len(signs)):
        errors[row] = -signs[row]
        up_row, low_row = (row, low_row) if signs[row] > 0 else (up_row, row)
    bounds, sweep_all = _Bounds(-1.0, up_row, 1.0, low_row), True
    for _ in range(_MOST_SWEEPS):
        changed, row = False, 0
        while (row := row if sweep_all else _next_free(free, row - 1)) < len(signs):
            if not _is_free(alphas[row]):
                errors[row] = _output(points, row, weights) - signs[row]
                if _is_beyond(bounds, errors[row], signs[row], alphas[row]):
                    row += 1
                    continue
                bounds = _widened(bounds, row, errors[row], signs[row], alphas[row])
            partner = _partner(bounds, errors[row], signs[row], alphas[row])
            if partner >= 0 and partner != row:
                alpha = _best_alpha(dual, partner, row)
                if abs(alpha - alphas[row]) >= _EPSILON * (alpha + alphas[row] + _EPSILON):
                    bounds, changed = _step(dual, partner, row, alpha), True
            if not sweep_all and bounds.up > bounds.low - _GAP:
                changed = False
                break
            row += 1
        if sweep_all and not changed:
            break
        sweep_all = not sweep_all and not changed
    return (bounds.low + bounds.up) / 2


@lean_kernel
def _next_free(free: Ints, after: int) -> int:
    """The first free row past this one, or a number beyond the last row."""
    first = len(free)
    for row in free:
        if row < 0:
            break
        first = row if after < row < first else first
    return first


@lean_kernel
def _is_free(alpha: float) -> bool:
    return (alpha > 0) & (alpha < _C)


@lean_kernel
def _is_beyond(bounds: _Bounds, error: float, sign: float, alpha: float) -> bool:
    """Whether a row at 0 or C is safely past both bounds, as most are."""
    side = sign * (_C - 2 * alpha)
    return side * error >= max(side * bounds.up, side * bounds.low)


@lean_kernel
def _widened(bounds: _Bounds, row: int, error: float, sign: float, alpha: float) -> _Bounds:
    up, up_row, low, low_row = bounds
    rises = (sign > 0) == (alpha == 0)
    if (error < up) & (rises | _is_free(alpha)):
        up, up_row = error, row
    if (error > low) & ((not rises) | _is_free(alpha)):
        low, low_row = error, row
    return _Bounds(up, up_row, low, low_row)


@lean_kernel
def _partner(bounds: _Bounds, error: float, sign: float, alpha: float) -> int:
    """The row with which this one violates optimality most, or -1."""
    below, above = bounds.low - error, error - bounds.up
    rises = below > above if _is_free(alpha) else (sign > 0) == (alpha == 0)
    violation, partner = (below, bounds.low_row) if rises else (above, bounds.up_row)
    return partner if violation > _GAP else -1


@lean_kernel
def _output(points: Floats, row: int, weights: Floats) -> float:
    result = 0.0
    for column in range(len(weights)):
        result += weights[column] * points[row, column]
    return result


@lean_kernel
def _product(points: Floats, i: int, j: int) -> float:
    result = 0.0
    for column in range(points.shape[1]):
        result += points[i, column] * points[j, column]
    return result


@lean_kernel
def _best_alpha(dual: _Dual, i: int, j: int) -> float:
    """The best multiplier for row j, when row i makes up for its change."""
    points, signs, alphas, errors, _, _ = dual
    if signs[i] == signs[j]:
        least, most = max(0.0, alphas[i] + alphas[j] - _C), min(_C, alphas[i] + alphas[j])
    else:
        least, most = max(0.0, alphas[j] - alphas[i]), min(_C, _C + alphas[j] - alphas[i])
    if least >= most:
        return alphas[j]
    slope = signs[j] * (errors[i] - errors[j])
    curvature = 2 * _product(points, i, j) - _product(points, i, i) - _product(points, j, j)
    if curvature < 0:
        return min(max(alphas[j] - slope / curvature, least), most)
    if abs(slope) * (most - least) > _EPSILON:  # the two points coincide
        return most if slope > 0 else least
    return alphas[j]


@lean_kernel
def _step(dual: _Dual, i: int, j: int, alpha_j: float) -> _Bounds:
    """Move both multipliers, and return the bounds over their rows and the free ones."""
    points, signs, alphas, errors, weights, free = dual
    alpha_i = min(max(alphas[i] + signs[i] * signs[j] * (alphas[j] - alpha_j), 0.0), _C)
    move_i, move_j = signs[i] * (alpha_i - alphas[i]), signs[j] * (alpha_j - alphas[j])
    for column in range(len(weights)):
        weights[column] += move_i * points[i, column]
        weights[column] += move_j * points[j, column]
    for row, alpha in ((i, alpha_i), (j, alpha_j)):
        if _is_free(alpha) != _is_free(alphas[row]):
            _toggle(free, row, _is_free(alpha))
        alphas[row] = alpha
    bounds = _Bounds(np.inf, i, -np.inf, j)
    for row in free:
        if row < 0:
            break
        errors[row] += move_i * _product(points, i, row) + move_j * _product(points, j, row)
        bounds = _widened(bounds, row, errors[row], signs[row], alphas[row])
    for row in (i, j):
        if not _is_free(alphas[row]):
            errors[row] += move_i * _product(points, i, row) + move_j * _product(points, j, row)
            bounds = _widened(bounds, row, errors[row], signs[row], alphas[row])
    return bounds


@lean_kernel
def _toggle(free: Ints, row: int, is_free: bool) -> None:
    """Put a row at the front of the list, or take it out."""
    k = 0
    if is_free:
        while row >= 0:
            free[k], row, k = row, free[k], k + 1
        free[k] = -1
    else:
        while free[k] != row:
            k += 1
        while free[k] >= 0:
            free[k], k = free[k + 1], k + 1
