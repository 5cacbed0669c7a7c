"""The Hessian in the weights of each sum, taken one sum at a time.

It steers fitting, and foretells what adding or dropping a term would do. `values` is the Basis's
(slots, points), `gradients` and `hessians` are (sums, points), and `factors` is (entries, the
most entries of a sum).
"""

import numpy as np

from handful.engine.arrays import Floats, Ints
from handful.engine.compile import kernel, lean_kernel, summing_kernel
from handful.engine.vectors import dot
from handful.guided.packed import Packed

_JITTER = 1e-5  # above the rounding error of float32 sums, so that factors exist


@kernel
def factorise(values: Floats, sums: Packed, hessians: Floats) -> Floats:
    """Each sum's Cholesky factor, a row for each entry."""
    widest = 1
    for s in range(len(sums.starts) - 1):
        widest = max(widest, sums.starts[s + 1] - sums.starts[s])
    factors, weighted = np.zeros((len(sums.slots), widest)), np.empty_like(hessians[0])
    for s in range(len(sums.starts) - 1):
        start = sums.starts[s]
        for entry in range(start, sums.starts[s + 1]):
            term, row = values[sums.slots[entry]], factors[entry]
            _multiply(term, hessians[s], weighted)
            own = dot(weighted, term) * (1 + _JITTER) + sums.ridges[entry]
            rest = own - _project(values, sums.slots[start:entry], factors[start:], weighted, row)
            row[entry - start] = np.sqrt(max(rest, _JITTER * own))
    return factors


@lean_kernel
def _project(values: Floats, slots: Ints, factor: Floats, weighted: Floats, out: Floats) -> float:
    """How much of a term's Hessian these other terms account for."""
    j = 0
    while j + 4 <= len(slots):
        _four_dots(values, slots[j:], weighted, out[j:])
        j += 4
    for rest in range(j, len(slots)):
        out[rest] = dot(weighted, values[slots[rest]])
    _solve_lower(factor, out[: len(slots)])
    return dot(out[: len(slots)], out[: len(slots)])


@summing_kernel
def _four_dots(values: Floats, slots: Ints, other: Floats, out: Floats) -> None:
    """Four at once read `other` once."""
    a, b, c, d = values[slots[0]], values[slots[1]], values[slots[2]], values[slots[3]]
    with_a = with_b = with_c = with_d = np.float32(0)
    for i in range(len(other)):
        with_a += a[i] * other[i]
        with_b += b[i] * other[i]
        with_c += c[i] * other[i]
        with_d += d[i] * other[i]
    out[0], out[1], out[2], out[3] = with_a, with_b, with_c, with_d


@lean_kernel
def _multiply(a: Floats, b: Floats, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = a[i] * b[i]


@lean_kernel
def _solve_lower(factor: Floats, x: Floats) -> None:
    for i in range(len(x)):
        x[i] = (x[i] - dot(factor[i, :i], x[:i])) / factor[i, i]


@lean_kernel
def solve(starts: Ints, factors: Floats, vector: Floats) -> None:
    """Divide a vector of entries by the Hessian, in place."""
    for s in range(len(starts) - 1):
        factor, x = factors[starts[s] :], vector[starts[s] : starts[s + 1]]
        _solve_lower(factor, x)
        for i in range(len(x) - 1, -1, -1):
            x[i] /= factor[i, i]
            for j in range(i):
                x[j] -= factor[i, j] * x[i]


@kernel
def saliencies(sums: Packed, factors: Floats) -> Floats:
    """How much the loss would rise without each entry, once its sum was fitted again."""
    result, unit = np.empty(len(sums.slots)), np.empty(factors.shape[1])
    for s in range(len(sums.starts) - 1):
        start, end = sums.starts[s], sums.starts[s + 1]
        for entry in range(start, end):
            x = unit[: end - start]
            for j in range(len(x)):
                x[j] = j == entry - start
            _solve_lower(factors[start:], x)
            result[entry] = sums.weights[entry] ** 2 / (2 * dot(x, x))
    return result


@kernel
def gains(
    values: Floats,
    sums: Packed,
    gradients: Floats,
    hessians: Floats,
    factors: Floats,
    slots: Ints,
    ridge: float,
) -> Floats:
    """How much the loss would fall if each of these terms joined each sum: (sums, terms)."""
    result = np.zeros((len(sums.starts) - 1, len(slots)))
    weighted, room = np.empty_like(hessians[0]), np.empty(factors.shape[1])
    for at in range(len(slots)):
        term = values[slots[at]]
        for s in range(len(result)):
            start, end = sums.starts[s], sums.starts[s + 1]
            _multiply(term, hessians[s], weighted)
            known = _project(values, sums.slots[start:end], factors[start:], weighted, room)
            novel = max(dot(weighted, term) * (1 + _JITTER) - known, 0.0)
            result[s, at] = dot(term, gradients[s]) ** 2 / (2 * (novel + ridge))
    return result
