"""Fitting the weights of sums by L-BFGS, steered by the Hessian of each sum."""

from typing import NamedTuple

import numpy as np

from handful.arrays import Floats, Ints
from handful.engine.compile import kernel, lean_kernel
from handful.engine.maths import add_scaled, dot
from handful.search.basis import Basis
from handful.search.candidate import Packed, Sums, chain, dots, pack, write_scores
from handful.search.loss import Loss

_MEMORY = 8  # steps
_MAX_MOVE = 4.0  # of any weight in one step, since the Hessian vanishes where rows are not in doubt
_ARMIJO = 1e-4  # the share of the promised fall that a step must achieve
_BACKTRACK, _MAX_BACKTRACKS = 0.3, 6
_LEAST_CURVATURE = 1e-3  # a step that shows less would make the estimate of the Hessian singular

_JITTER = 1e-5  # above the rounding error of float32 sums, so that factors exist


class Derivatives(NamedTuple):
    """Of the loss, by each score: float32 of shape (sums, rows)."""

    gradients: Floats
    hessians: Floats


class Objective:
    """Owns a copy of the weights. Each `evaluate` overwrites `scores` and `derivatives`."""

    def __init__(self, basis: Basis, loss: Loss, sums: Sums, ridge: float) -> None:
        self._basis, self._loss, self._outputs = basis, loss, sums.outputs
        self.packed = Packed(*pack(*sums, ridge * basis.facts["shrunk"][sums.slots]))
        room = np.empty((3, len(sums.outputs), len(basis.sample.rows)), np.float32)
        self.scores, self.derivatives = room[0], Derivatives(room[1], room[2])
        self.evaluations = 0

    def evaluate(self) -> tuple[float, Floats]:
        """The value at `packed.weights`, and its gradient by them: (entries,)."""
        self.evaluations += 1
        basis, gradient = self._basis, np.empty(len(self.packed.weights))
        write_scores(basis.values, self.packed, self.scores)
        loss = self._loss.evaluate(basis.sample, self._outputs, self.scores, *self.derivatives)
        value = chain(basis.values, self.packed, loss, self.derivatives.gradients, gradient)
        return value, gradient

    def factorise(self) -> Floats:
        """The Cholesky factors of the Hessian, where it was last evaluated."""
        return factorise(self._basis.values, self.packed, self.derivatives.hessians)


def minimise(objective: Objective, max_steps: int, tolerance: float) -> tuple[float, Floats]:
    """Improve the objective's weights in place. Returns its value, and the starting factors."""
    value, gradient = objective.evaluate()
    factors, (starts, _, weights, _) = objective.factorise(), objective.packed
    # The last steps, in a ring: how the weights moved, and how the gradient changed.
    (moves, changes), known = np.empty((2, _MEMORY, len(gradient))), 0
    for _ in range(max_steps):
        step, promised, length = _direction(starts, factors, gradient, moves, changes, known)
        if not promised > 2 * tolerance:
            break
        before = weights.copy()
        for _ in range(_MAX_BACKTRACKS):
            weights -= length * step
            new_value, new_gradient = objective.evaluate()
            if new_value <= value - _ARMIJO * length * promised:
                break
            weights[:], length = before, length * _BACKTRACK
        else:
            return objective.evaluate()[0], factors
        if promised - step @ new_gradient > _LEAST_CURVATURE * promised * length:
            moves[known % _MEMORY] = weights - before
            changes[known % _MEMORY] = new_gradient - gradient
            known += 1
        value, gradient = new_value, new_gradient
    return value, factors


@kernel
def _direction(
    starts: Ints, factors: Floats, gradient: Floats, moves: Floats, changes: Floats, known: int
) -> tuple[Floats, float, float]:
    """By the two-loop recursion: a step to move against, its slope, and a safe share of it."""
    step, shares, oldest = gradient.copy(), np.empty(_MEMORY), max(0, known - _MEMORY)
    for age in range(known - 1, oldest - 1, -1):
        k = age % _MEMORY
        shares[k] = dot(moves[k], step) / dot(moves[k], changes[k])
        add_scaled(step, -shares[k], changes[k])
    _solve(starts, factors, step)
    for age in range(oldest, known):
        k = age % _MEMORY
        add_scaled(step, shares[k] - dot(changes[k], step) / dot(moves[k], changes[k]), moves[k])
    longest = _MAX_MOVE
    for move in step:
        longest = max(longest, abs(move))
    return step, dot(step, gradient), _MAX_MOVE / longest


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
    dots(values, slots, weighted, out)
    _solve_lower(factor, out[: len(slots)])
    return dot(out[: len(slots)], out[: len(slots)])


@lean_kernel
def _multiply(a: Floats, b: Floats, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = a[i] * b[i]


@lean_kernel
def _solve_lower(factor: Floats, x: Floats) -> None:
    for i in range(len(x)):
        x[i] = (x[i] - dot(factor[i, :i], x[:i])) / factor[i, i]


@lean_kernel
def _solve(starts: Ints, factors: Floats, vector: Floats) -> None:
    """Divide a vector of entries by the Hessian, in place."""
    for s in range(len(starts) - 1):
        factor, x = factors[starts[s] :], vector[starts[s] : starts[s + 1]]
        _solve_lower(factor, x)
        for i in range(len(x) - 1, -1, -1):
            x[i] /= factor[i, i]
            add_scaled(x[:i], -x[i], factor[i])


@kernel
def saliencies(sums: Packed, factors: Floats) -> Floats:
    """How much the loss would rise without each entry, once its sum was fitted again."""
    result, unit = np.empty(len(sums.slots)), np.empty(factors.shape[1])
    for s in range(len(sums.starts) - 1):
        start, end = sums.starts[s], sums.starts[s + 1]
        for entry in range(start, end):
            x, place = unit[: end - entry], entry - start  # before its place, the solution is 0
            for i in range(len(x)):
                row = factors[entry + i, place:]
                x[i] = ((i == 0) - dot(x[:i], row)) / row[i]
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
