"""Newton directions for multinomial logistic regression with a ridge.

Shapes: `design` is (terms, rows) and its last term is the intercept, `shares` holds the
(classes, rows) probabilities, and weights are flat, class by class, for all but the last class.
"""

import math

import numpy as np

from handful.engine.arrays import Floats
from handful.engine.compile import kernel, lean_kernel, summing_kernel
from handful.engine.vectors import add_scaled, dot, fill
from handful.judges.presort import Indices

RIDGE = 1e-8
_FEW_CLASSES = 4


@summing_kernel
def set_scores(scores: Floats, design: Floats, weights: Floats) -> None:
    """The (classes, rows) linear scores. Those of a class without weights are zero."""
    for label in range(len(scores)):
        fill(scores[label], 0.0)
    for i in range(len(weights)):
        add_scaled(scores[i // len(design)], weights[i], design[i % len(design)])


@kernel
def newton_direction(design: Floats, shares: Floats, descent: Floats) -> Floats:
    """Solve Hessian @ direction = descent."""
    n_terms, n_rows = design.shape
    hessian = np.empty((len(descent), len(descent)))
    curvature, weighted = np.empty(n_rows), np.empty(n_rows)
    contested, rows = np.empty((n_terms, n_rows)), np.empty(n_rows, np.uint32)
    for a in range(len(shares) - 1):
        for b in range(a + 1):
            same = 1.0 if a == b else 0.0
            for i in range(n_rows):
                curvature[i] = shares[a, i] * (same - shares[b, i])
            terms, n = design, n_rows
            if len(shares) > _FEW_CLASSES:
                terms, n = contested, _keep_contested(design, curvature, rows, contested)
            for j in range(n_terms):
                for i in range(n):
                    weighted[i] = curvature[i] * terms[j, i]
                for k in range(j + 1):
                    entry = dot(weighted[:n], terms[k])
                    hessian[a * n_terms + j, b * n_terms + k] = entry
                    hessian[a * n_terms + k, b * n_terms + j] = entry
    direction = np.empty(len(descent))
    _solve(hessian, descent, direction)
    return direction


@lean_kernel
def _keep_contested(design: Floats, curvature: Floats, rows: Indices, contested: Floats) -> int:
    """Pack and count the rows whose curvature tells. Of many classes, most pairs share few."""
    n = 0
    for i in range(len(curvature)):
        rows[n], curvature[n] = i, curvature[i]
        n += abs(curvature[n]) > RIDGE / 100
    for term in range(len(design)):
        for i in range(n):
            contested[term, i] = design[term, rows[i]]
    return n


@summing_kernel
def _solve(matrix: Floats, target: Floats, solution: Floats) -> None:
    """Add the ridge and solve by Cholesky's method, in the lower triangle of `matrix`.

    The ridge on an intercept only damps its step, and so does the floor under each pivot.
    """
    for i in range(len(target)):
        row = matrix[i]
        for j in range(i):
            row[j] = (row[j] - dot(row[:j], matrix[j])) / matrix[j, j]
        row[i] = math.sqrt(max(row[i] - dot(row[:i], row), 1e-13 * row[i]) + 2 * RIDGE)
        solution[i] = (target[i] - dot(row[:i], solution)) / row[i]
    for i in range(len(target) - 1, -1, -1):
        solution[i] /= matrix[i, i]
        add_scaled(solution[:i], -solution[i], matrix[i])
