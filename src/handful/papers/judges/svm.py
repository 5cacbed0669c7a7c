"""A linear support vector machine, trained by SMO."""

from typing import NamedTuple

import numpy as np

from handful.arrays import Floats, Ints
from handful.engine.compile import inline_kernel, kernel
from handful.engine.maths import add_scaled, choose
from handful.papers.judges.split import Indices, new_stream, shuffled, winners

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
    free: Indices  # the rows with 0 < alpha < C, oldest first
    n_columns: int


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
    free = np.empty(n_rows + 1, np.uint32)
    alphas, errors, weights = np.zeros(n_rows), np.empty(n_rows), np.zeros(n_columns)
    if n_columns == 2:  # as in most pictures. With a constant, the compiler unrolls every product
        return weights, _optimise(_Dual(points, signs, alphas, errors, weights, free, 2))
    return weights, _optimise(_Dual(points, signs, alphas, errors, weights, free, n_columns))


@inline_kernel
def _optimise(dual: _Dual) -> float:
    """Sweep all the rows, then the free ones until they settle, and so on. Gives the threshold."""
    _, signs, alphas, errors, _, free, _ = dual
    up_row = low_row = 0
    for row in range(len(signs)):
        errors[row] = -signs[row]
        up_row, low_row = (row, low_row) if signs[row] > 0 else (up_row, row)
    bounds, sweep_all, n_free = _Bounds(-1.0, up_row, 1.0, low_row), True, 0
    for _ in range(_MOST_SWEEPS):
        changed, row = False, 0
        while (row := row if sweep_all else _next_free(free, n_free, row - 1)) < len(signs):
            if not _is_free(alphas[row]):
                errors[row] = _output(dual, row) - signs[row]
                if _is_beyond(bounds, errors[row], signs[row], alphas[row]):
                    row += 1
                    continue
                bounds = _widened(bounds, row, errors[row], signs[row], alphas[row])
            partner = _partner(bounds, errors[row], signs[row], alphas[row])
            if partner >= 0 and partner != row:
                alpha = _best_alpha(dual, partner, row)
                if abs(alpha - alphas[row]) >= _EPSILON * (alpha + alphas[row] + _EPSILON):
                    bounds, n_free = _step(dual, n_free, partner, row, alpha)
                    changed = True
            if not sweep_all and bounds.up > bounds.low - _GAP:
                changed = False
                break
            row += 1
        if sweep_all and not changed:
            break
        sweep_all = not sweep_all and not changed
    return (bounds.low + bounds.up) / 2


@inline_kernel
def _next_free(free: Indices, n_free: int, after: int) -> int:
    """The first free row past this one, or a number beyond the last row."""
    first = len(free)
    for row in free[:n_free]:
        first = row if after < row < first else first
    return first


@inline_kernel
def _is_free(alpha: float) -> bool:
    return (alpha > 0) & (alpha < _C)


@inline_kernel
def _is_beyond(bounds: _Bounds, error: float, sign: float, alpha: float) -> bool:
    """Whether a row at 0 or C is safely past both bounds, as most are."""
    side = sign * (_C - 2 * alpha)
    return side * error >= max(side * bounds.up, side * bounds.low)


@inline_kernel
def _widened(bounds: _Bounds, row: int, error: float, sign: float, alpha: float) -> _Bounds:
    up, up_row, low, low_row = bounds
    rises = (sign > 0) == (alpha == 0)
    if (error < up) & (rises | _is_free(alpha)):
        up, up_row = error, row
    if (error > low) & ((not rises) | _is_free(alpha)):
        low, low_row = error, row
    return _Bounds(up, up_row, low, low_row)


@inline_kernel
def _partner(bounds: _Bounds, error: float, sign: float, alpha: float) -> int:
    """The row with which this one violates optimality most, or -1."""
    below, above = bounds.low - error, error - bounds.up
    rises = below > above if _is_free(alpha) else (sign > 0) == (alpha == 0)
    violation, partner = (below, bounds.low_row) if rises else (above, bounds.up_row)
    return partner if violation > _GAP else -1


@inline_kernel
def _output(dual: _Dual, row: int) -> float:
    result = 0.0
    for column in range(dual.n_columns):
        result += dual.weights[column] * dual.points[row, column]
    return result


@inline_kernel
def _product(dual: _Dual, i: int, j: int) -> float:
    result = 0.0
    for column in range(dual.n_columns):
        result += dual.points[i, column] * dual.points[j, column]
    return result


@inline_kernel
def _best_alpha(dual: _Dual, i: int, j: int) -> float:
    """The best multiplier for row j, when row i makes up for its change."""
    signs, alphas, errors = dual.signs, dual.alphas, dual.errors
    if signs[i] == signs[j]:
        least, most = max(0.0, alphas[i] + alphas[j] - _C), min(_C, alphas[i] + alphas[j])
    else:
        least, most = max(0.0, alphas[j] - alphas[i]), min(_C, _C + alphas[j] - alphas[i])
    if least >= most:
        return alphas[j]
    slope = signs[j] * (errors[i] - errors[j])
    curvature = 2 * _product(dual, i, j) - _product(dual, i, i) - _product(dual, j, j)
    if curvature < 0:
        return min(max(alphas[j] - slope / curvature, least), most)
    if abs(slope) * (most - least) > _EPSILON:  # the two points coincide
        return most if slope > 0 else least
    return alphas[j]


@inline_kernel
def _step(dual: _Dual, n_free: int, i: int, j: int, alpha_j: float) -> tuple[_Bounds, int]:
    """Move both multipliers. Gives the bounds over these two and the free rows, and their count."""
    points, signs, alphas, errors, weights, free, n_columns = dual
    alpha_i = min(max(alphas[i] + signs[i] * signs[j] * (alphas[j] - alpha_j), 0.0), _C)
    move_i, move_j = signs[i] * (alpha_i - alphas[i]), signs[j] * (alpha_j - alphas[j])
    for column in range(n_columns):
        weights[column] += move_i * points[i, column]
        weights[column] += move_j * points[j, column]
    n_free = _set_alpha(dual, _set_alpha(dual, n_free, i, alpha_i), j, alpha_j)
    up, up_row, low, low_row = np.inf, i, -np.inf, j
    for row in free[:n_free]:  # the newest wins a tie
        error = errors[row] + (move_i * _product(dual, i, row) + move_j * _product(dual, j, row))
        up_row, low_row = choose(error <= up, row, up_row), choose(error >= low, row, low_row)
        errors[row], up, low = error, error if error < up else up, error if error > low else low
    bounds = _Bounds(up, up_row, low, low_row)
    for row in (i, j):
        if not _is_free(alphas[row]):
            errors[row] += move_i * _product(dual, i, row) + move_j * _product(dual, j, row)
            bounds = _widened(bounds, row, errors[row], signs[row], alphas[row])
    return bounds, n_free


@inline_kernel
def _set_alpha(dual: _Dual, n_free: int, row: int, alpha: float) -> int:
    """Keep the list of free rows up to date, and return its length."""
    was_free, dual.alphas[row] = _is_free(dual.alphas[row]), alpha
    if not was_free:
        dual.free[n_free] = row
        return n_free + _is_free(alpha)
    if _is_free(alpha):
        return n_free
    kept = np.uint64(0)
    for other in dual.free[:n_free]:
        dual.free[kept] = other
        kept += np.uint64(other != row)
    return n_free - 1
