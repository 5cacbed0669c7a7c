"""Multinomial logistic regression by L-BFGS, within a budget, for too many weights for Newton.

Every class has weights, which suits this method far better than a reference class does. So few
steps never take the weights far enough for the ridge to tell, and it is left out.
"""

import numpy as np

from handful.engine.arrays import Floats, Ints
from handful.engine.compile import kernel
from handful.engine.vectors import add_scaled, copy_into, dot
from handful.judges.scaling import softmax

_WORK = 2e8  # rows * weights * steps: some tens of milliseconds
_LEAST_STEPS, _MOST_STEPS = 10, 100
_MEMORY = 5  # steps whose curvature is remembered
_SUFFICIENT_FALL = 1e-4  # Armijo's share of the fall that the gradient promises
_TOLERANCE = 1e-8  # in the mean loss, about the rounding of float32


@kernel
def budgeted_weights(design: Floats, starts: Ints) -> Floats:
    """The (classes, terms) weights, flat, for a (terms, rows) design.

    Rows starts[c] to starts[c + 1] have class c.
    """
    n_weights = (len(starts) - 1) * len(design)
    n_steps = min(max(int(_WORK / (n_weights * design.shape[1])), _LEAST_STEPS), _MOST_STEPS)
    single = np.empty(design.shape, np.float32)
    copy_into(single.reshape(-1), design.reshape(-1))
    weights = np.zeros(n_weights, np.float32)
    moves = np.zeros((_MEMORY, n_weights), np.float32)  # of the weights, in a ring
    changes = np.zeros((_MEMORY, n_weights), np.float32)  # of the gradient, in those moves
    loss, gradient = _loss_and_gradient(single, starts, weights)
    for step in range(n_steps):
        move = _direction(gradient, moves, changes, step)
        promise, before, old_gradient = -dot(gradient, move), loss, gradient
        add_scaled(weights, 1.0, move)
        loss, gradient = _loss_and_gradient(single, starts, weights)
        while promise > _TOLERANCE and not loss <= before - _SUFFICIENT_FALL * promise:
            add_scaled(weights, -0.75, move)
            _scale(move, 0.25)
            promise /= 4
            loss, gradient = _loss_and_gradient(single, starts, weights)
        change = changes[step % _MEMORY]
        copy_into(moves[step % _MEMORY], move)
        copy_into(change, gradient)
        add_scaled(change, -1.0, old_gradient)
        if not (promise > _TOLERANCE and dot(move, change) > 0):
            break
    return weights


@kernel
def _direction(gradient: Floats, moves: Floats, changes: Floats, step: int) -> Floats:
    """Nocedal's two loops: minus the gradient, divided by the curvature of the last few steps."""
    direction, parts = np.zeros(len(gradient), np.float32), np.empty(_MEMORY)
    add_scaled(direction, -1.0, gradient)
    oldest = max(step - _MEMORY, 0)
    for past in range(step - 1, oldest - 1, -1):
        at = past % _MEMORY
        parts[at] = dot(moves[at], direction) / dot(moves[at], changes[at])
        add_scaled(direction, -parts[at], changes[at])
    if step > 0:
        at = (step - 1) % _MEMORY
        _scale(direction, dot(moves[at], changes[at]) / dot(changes[at], changes[at]))
    for past in range(oldest, step):
        at = past % _MEMORY
        undone = dot(changes[at], direction) / dot(moves[at], changes[at])
        add_scaled(direction, parts[at] - undone, moves[at])
    return direction


@kernel
def _loss_and_gradient(design: Floats, starts: Ints, weights: Floats) -> tuple[float, Floats]:
    """Of the mean log-loss."""
    n_classes, n_rows = len(starts) - 1, design.shape[1]
    scores = np.dot(weights.reshape(n_classes, len(design)), design)
    loss = 0.0
    for label in range(n_classes):
        for row in range(starts[label], starts[label + 1]):
            loss -= scores[label, row]
    loss += softmax(scores)
    for label in range(n_classes):
        for row in range(starts[label], starts[label + 1]):
            scores[label, row] -= 1
    gradient = np.dot(scores, design.T).reshape(-1)
    _scale(gradient, 1 / n_rows)
    return loss / n_rows, gradient


@kernel
def _scale(vector: Floats, factor: float) -> None:
    for i in range(len(vector)):
        vector[i] *= np.float32(factor)
