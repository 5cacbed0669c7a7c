"""Tuning the weights of sums: L-BFGS, started from each sum's own curvature."""

from typing import cast

import numpy as np

from handful.engine.arrays import Floats
from handful.engine.compile import kernel, lean_kernel, summing_kernel
from handful.engine.vectors import add_scaled
from handful.guided.curvature import Packed, dot, factorise, solve
from handful.guided.losses import loss_of
from handful.guided.state import State, Target

_MEMORY = 8
_NONE = cast(int, np.int64(0))  # a literal 0 would compile `_direction` twice
_MAX_MOVE = 4.0  # of any weight in one step, since curvature vanishes where rows are far from doubt


@kernel
def tune(
    values: Floats, sums: Packed, target: Target, state: State, max_steps: int, tolerance: float
) -> tuple[float, Floats, int]:
    """Improve the weights in place. Returns the loss, the factors used, and the passes made."""
    n = len(sums.weights)
    slope, before, step = np.empty(n), np.empty(n), np.empty(n)
    moves, changes, shares = np.empty((_MEMORY, n)), np.empty((_MEMORY, n)), np.empty(_MEMORY)
    loss = loss_and_slope(values, sums, target, state, slope)
    factors = factorise(values, sums, state)
    known, passes = _NONE, 1
    for _ in range(max_steps):
        _direction(sums, factors, slope, moves, changes, known, shares, step)
        promised = dot(step, slope)
        if not promised > 2 * tolerance:
            break
        for i in range(n):
            before[i] = slope[i]
        loss, length, tries = _line_search(values, sums, target, state, step, slope, loss, promised)
        passes += tries
        if length == 0:
            break
        move, change = moves[known % _MEMORY], changes[known % _MEMORY]
        if dot(step, before) - dot(step, slope) > 1e-3 * promised * length:
            for i in range(n):
                move[i], change[i] = -length * step[i], slope[i] - before[i]
            known += 1
    return loss, factors, passes


@lean_kernel
def _direction(
    sums: Packed,
    factors: Floats,
    slope: Floats,
    moves: Floats,
    changes: Floats,
    known: int,
    shares: Floats,
    step: Floats,
) -> None:
    """The two-loop recursion. The weights should move against `step`."""
    for i in range(len(step)):
        step[i] = slope[i]
    oldest = max(0, known - _MEMORY)
    for age in range(known - 1, oldest - 1, -1):
        k = age % _MEMORY
        shares[k] = dot(moves[k], step) / dot(moves[k], changes[k])
        add_scaled(step, -shares[k], changes[k])
    solve(sums.starts, factors, step)
    for age in range(oldest, known):
        k = age % _MEMORY
        add_scaled(step, shares[k] - dot(changes[k], step) / dot(moves[k], changes[k]), moves[k])


@kernel
def _line_search(
    values: Floats,
    sums: Packed,
    target: Target,
    state: State,
    step: Floats,
    slope: Floats,
    loss: float,
    promised: float,
) -> tuple[float, float, int]:
    """Step, and back off until the loss falls. Returns it, the step's length and the tries."""
    length, taken = 1.0, 0.0
    for move in step:
        length = min(length, _MAX_MOVE / abs(move))
    for tries in range(1, 8):
        length = length if tries < 7 else 0.0
        add_scaled(sums.weights, taken - length, step)
        new, taken = loss_and_slope(values, sums, target, state, slope), length
        if new <= loss - 1e-4 * length * promised:
            break
        length *= 0.3
    return new, taken, tries


@kernel
def loss_and_slope(
    values: Floats, sums: Packed, target: Target, state: State, slope: Floats
) -> float:
    evaluate_sums(values, sums, state.outputs)
    loss = loss_of(target, state)
    for s in range(len(sums.starts) - 1):
        for entry in range(sums.starts[s], sums.starts[s + 1]):
            shrinkage = sums.ridges[entry] * sums.weights[entry]
            slope[entry] = dot(values[sums.slots[entry]], state.slopes[s]) + shrinkage
            loss += 0.5 * shrinkage * sums.weights[entry]
    return loss


@summing_kernel
def evaluate_sums(values: Floats, sums: Packed, outputs: Floats) -> None:
    for s in range(len(outputs)):
        output = outputs[s]
        for i in range(len(output)):
            output[i] = 0
        for entry in range(sums.starts[s], sums.starts[s + 1]):
            weight, term = np.float32(sums.weights[entry]), values[sums.slots[entry]]
            for i in range(len(output)):
                output[i] += weight * term[i]
