"""L-BFGS, started from each sum's own Hessian. Vectors are (entries,)."""

from typing import NamedTuple

import numpy as np

from handful.engine.arrays import Floats, Ints
from handful.engine.compile import kernel, lean_kernel
from handful.engine.vectors import add_scaled, dot
from handful.guided.hessians import solve
from handful.guided.objective import Objective

_MEMORY = 8  # steps
_MAX_MOVE = 4.0  # of any weight in one step, since the Hessian vanishes where rows are not in doubt
_ARMIJO = 1e-4  # the share of the promised fall that a step must achieve
_BACKTRACK, _MAX_BACKTRACKS = 0.3, 6
_LEAST_CURVATURE = 1e-3  # a step that shows less would make the estimate of the Hessian singular


class _History(NamedTuple):
    """The last steps, in a ring: (_MEMORY, entries)."""

    moves: Floats  # of the weights
    changes: Floats  # of the gradient


def minimise(objective: Objective, max_steps: int, tolerance: float) -> tuple[float, Floats]:
    """Improve the objective's weights in place. Returns its value, and the starting factors."""
    value, gradient = objective.evaluate()
    factors, starts = objective.factorise(), objective.packed.starts
    history, known = _History(*np.empty((2, _MEMORY, len(gradient)))), 0
    for _ in range(max_steps):
        step = _direction(starts, factors, gradient, history, known)
        promised = dot(step, gradient)
        if not promised > 2 * tolerance:
            break
        length, value, new_gradient = _line_search(objective, step, value, promised)
        if not length:
            break
        known += _remember(history, known, step, length, gradient, new_gradient)
        gradient = new_gradient
    return value, factors


def _line_search(
    objective: Objective, step: Floats, value: float, promised: float
) -> tuple[float, float, Floats]:
    """Step, and back off until the value falls. Returns the length, the value and the gradient."""
    weights = objective.packed.weights
    length, taken = _safe_length(step), 0.0
    for _ in range(_MAX_BACKTRACKS):
        add_scaled(weights, taken - length, step)
        new_value, gradient = objective.evaluate()
        if new_value <= value - _ARMIJO * length * promised:
            return length, new_value, gradient
        length, taken = length * _BACKTRACK, length
    add_scaled(weights, taken, step)
    return 0.0, *objective.evaluate()


@lean_kernel
def _safe_length(step: Floats) -> float:
    length = 1.0
    for move in step:
        length = min(length, _MAX_MOVE / abs(move))
    return length


@kernel
def _direction(
    starts: Ints, factors: Floats, gradient: Floats, history: _History, known: int
) -> Floats:
    """The two-loop recursion. The weights should move against the result."""
    moves, changes = history
    step, shares, oldest = gradient.copy(), np.empty(_MEMORY), max(0, known - _MEMORY)
    for age in range(known - 1, oldest - 1, -1):
        k = age % _MEMORY
        shares[k] = dot(moves[k], step) / dot(moves[k], changes[k])
        add_scaled(step, -shares[k], changes[k])
    solve(starts, factors, step)
    for age in range(oldest, known):
        k = age % _MEMORY
        add_scaled(step, shares[k] - dot(changes[k], step) / dot(moves[k], changes[k]), moves[k])
    return step


@lean_kernel
def _remember(
    history: _History, known: int, step: Floats, length: float, before: Floats, after: Floats
) -> bool:
    """Add a step to the history, given the gradients around it, if it showed any curvature."""
    promised = dot(step, before)
    if not promised - dot(step, after) > _LEAST_CURVATURE * promised * length:
        return False
    for i in range(len(step)):
        history.moves[known % _MEMORY, i] = -length * step[i]
        history.changes[known % _MEMORY, i] = after[i] - before[i]
    return True
