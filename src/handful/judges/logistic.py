"""Multinomial logistic regression on standardised columns, with a tiny ridge (WEKA's Logistic)."""

import math

import numpy as np

from handful.engine.arrays import Floats, Ints
from handful.engine.compile import kernel
from handful.engine.vectors import add_scaled, copy_into, dot, fill, total
from handful.judges.lbfgs import budgeted_weights
from handful.judges.newton import RIDGE, newton_direction, set_scores
from handful.judges.scaling import softmax, standardise
from handful.judges.split import winners

# A Newton step costs the square of the weights, and more weights also take more steps.
MOST_NEWTON_WEIGHTS = 64
_MOST_STEPS = 200
_TOLERANCE = 1e-6


@kernel
def logistic(train: Floats, edges: Ints, test: Floats, warm: Floats) -> Ints:
    """The class of each test row. Both tables are (columns, rows), and are overwritten.

    Training rows edges[c] to edges[c + 1] have class c. `warm` carries the weights from one
    fold to the next: it saves steps, and the optimum does not depend on it.
    """
    classes, starts = _present_classes(edges)
    standardise(train, test)
    design, queries = _with_intercept(train), _with_intercept(test)
    scores = np.empty((len(classes), test.shape[1]))
    if (len(classes) - 1) * len(design) <= MOST_NEWTON_WEIGHTS:
        set_scores(scores, queries, _optimal_weights(design, starts, warm))
    else:
        set_scores(scores, queries, budgeted_weights(design, starts))
    predicted = winners(scores)
    for i in range(len(predicted)):
        predicted[i] = classes[predicted[i]]
    return predicted


@kernel
def _present_classes(edges: Ints) -> tuple[Ints, Ints]:
    """The classes that have rows, and the edges of those alone."""
    classes, starts, n = np.empty(len(edges), np.int64), np.zeros(len(edges), np.int64), 0
    for label in range(len(edges) - 1):
        if edges[label + 1] > edges[label]:
            classes[n], starts[n + 1] = label, edges[label + 1]
            n += 1
    return classes[:n], starts[: n + 1]


@kernel
def _optimal_weights(design: Floats, starts: Ints, warm: Floats) -> Floats:
    """Flat, class by class, for all but the last class."""
    # The loss needs the labels only through each class's sum of each term.
    observed = np.empty((len(starts) - 2) * len(design))
    for i in range(len(observed)):
        label = i // len(design)
        observed[i] = total(design[i % len(design)][starts[label] : starts[label + 1]])
    weights = warm[: len(observed)]
    if not _minimise(design, observed, weights):
        fill(weights, 0.0)  # an unfinished warm start would remember the test rows
        _minimise(design, observed, weights)
    return weights


@kernel
def _with_intercept(columns: Floats) -> Floats:
    design = np.empty((len(columns) + 1, columns.shape[1]))
    for column in range(len(columns)):
        copy_into(design[column], columns[column])
    fill(design[len(columns)], 1.0)
    return design


@kernel
def _minimise(design: Floats, observed: Floats, weights: Floats) -> bool:
    """Newton's method, in place. Returns False if the weights must be zeroed and fitted again."""
    n_terms, n_rows = design.shape
    shares = np.empty((len(weights) // n_terms + 1, n_rows))
    descent = np.empty(len(weights))
    is_cold = dot(weights, weights) == 0
    loss = _loss(design, observed, weights, shares)
    if not is_cold and loss > n_rows * math.log(len(shares)):
        return False
    for _ in range(_MOST_STEPS):
        for i in range(len(weights)):
            descent[i] = observed[i] - dot(shares[i // n_terms], design[i % n_terms])
            if i % n_terms < n_terms - 1:
                descent[i] -= 2 * RIDGE * weights[i]
        direction = newton_direction(design, shares, descent)
        # Separable classes have a loss near zero long before the boundary has settled.
        promise, enough = dot(descent, direction), _TOLERANCE * min(max(loss, 1e-3), 1.0)
        if promise < enough:
            return True
        add_scaled(weights, 1.0, direction)
        before, loss, length = loss, _loss(design, observed, weights, shares), 1.0
        while not loss <= before - 1e-4 * length * promise:
            add_scaled(weights, -0.75 * length, direction)
            loss, length = _loss(design, observed, weights, shares), length / 4
            if not length * promise > enough / 100:  # lost in rounding
                return is_cold
    return is_cold


@kernel
def _loss(design: Floats, observed: Floats, weights: Floats, shares: Floats) -> float:
    """Summed log-loss plus the ridge. Leaves the probabilities in `shares`."""
    set_scores(shares, design, weights)
    loss = softmax(shares) - dot(weights, observed)
    for i in range(len(weights)):
        if i % len(design) < len(design) - 1:
            loss += RIDGE * weights[i] ** 2
    return loss
