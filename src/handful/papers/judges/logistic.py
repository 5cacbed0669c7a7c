"""Logistic regression, by Newton's method or, with many weights, by L-BFGS."""

import math

import numpy as np

from handful.arrays import Floats, Ints
from handful.engine.compile import kernel, lean_kernel, summing_kernel
from handful.engine.maths import add_scaled, copy_into, dot, exponentiate, fill, log, padded, total
from handful.papers.judges.split import Indices, winners

RIDGE = 1e-8
_SUFFICIENT_FALL = 1e-4  # Armijo's share of the fall that the gradient promises
_CONSTANT = 1e-12  # a deviation that is only rounding, in values of about unit size

# A Newton step costs the square of the weights, and more weights also take more steps.
MOST_NEWTON_WEIGHTS = 64
_MOST_NEWTON_STEPS = 200
_NEWTON_TOLERANCE = 1e-6
_FEW_CLASSES = 4

_WORK = 2e8  # rows * weights * steps of L-BFGS: some tens of milliseconds
_LEAST_LBFGS_STEPS, _MOST_LBFGS_STEPS = 10, 100
_LBFGS_TOLERANCE = 1e-8  # in the mean loss, about the rounding of float32
_MEMORY = 5  # steps whose curvature is remembered


@kernel
def logistic(train: Floats, edges: Ints, repeats: Ints, test: Floats, warm: Floats) -> Ints:
    """The class of each test row. Both tables are (columns, rows), and are overwritten.

    Training rows edges[c] to edges[c + 1] have class c, and `repeats` is as in `JudgeSplit`. `warm`
    carries the weights from one fold to the next: it saves steps, and leaves the optimum alone.
    """
    classes, starts = _present_classes(edges)
    standardise(train, test)
    design, queries = _with_intercept(train), _with_intercept(test)
    scores = np.empty((len(classes), test.shape[1]))
    if (len(classes) - 1) * len(design) <= MOST_NEWTON_WEIGHTS:
        _set_scores(scores, queries, _newton_weights(design, starts, repeats, warm))
    else:
        _set_scores(scores, queries, _lbfgs_weights(design, starts))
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


@summing_kernel
def standardise(train: Floats, test: Floats) -> None:
    """Give each training column mean 0 and sample deviation 1, and move the test rows alike."""
    for column in range(len(train)):
        values, others = train[column], test[column]
        mean = total(values) / len(values)
        for i in range(len(values)):
            values[i] -= mean
        deviation = math.sqrt(dot(values, values) / max(len(values) - 1, 1))
        scale = 1 / deviation if deviation > _CONSTANT else 0.0
        for i in range(len(values)):
            values[i] *= scale
        for i in range(len(others)):
            others[i] = (others[i] - mean) * scale


@kernel
def _with_intercept(columns: Floats) -> Floats:
    design = np.empty((len(columns) + 1, columns.shape[1]))
    for column in range(len(columns)):
        copy_into(design[column], columns[column])
    fill(design[len(columns)], 1.0)
    return design


@summing_kernel
def _set_scores(scores: Floats, design: Floats, weights: Floats) -> None:
    """The (classes, rows) linear scores. Those of a class without weights are zero."""
    for label in range(len(scores)):
        fill(scores[label], 0.0)
    for i in range(len(weights)):
        add_scaled(scores[i // len(design)], weights[i], design[i % len(design)])


@kernel
def softmax(scores: Floats) -> Floats:
    """Turn (classes, rows) scores into probabilities. Returns each row's log normaliser."""
    highest, sums = np.empty(scores.shape[1], scores.dtype), np.zeros(scores.shape[1], scores.dtype)
    exponentiate(scores, highest, scores)
    for label in range(len(scores)):
        add_scaled(sums, 1.0, scores[label])
    normalisers = np.empty(len(sums))
    for i in range(len(sums)):
        normalisers[i] = highest[i] + log(np.float64(sums[i]))
    for i in range(len(sums)):
        sums[i] = 1 / sums[i]
    for label in range(len(scores)):
        for i in range(len(sums)):
            scores[label, i] *= sums[i]
    return normalisers


@kernel
def _newton_weights(design: Floats, starts: Ints, repeats: Ints, warm: Floats) -> Floats:
    """Flat, class by class, for all but the last class."""
    # The loss needs the labels only through each class's sum of each term.
    observed = np.empty((len(starts) - 2) * len(design))
    for i in range(len(observed)):
        label = i // len(design)
        observed[i] = total(design[i % len(design)][starts[label] : starts[label + 1]])
    weights = warm[: len(observed)]
    design, copies = _without_twins(design, repeats)
    if not _minimise(design, copies, observed, weights):
        fill(weights, 0.0)  # an unfinished warm start would remember the test rows
        _minimise(design, copies, observed, weights)
    return weights


@kernel
def _without_twins(design: Floats, repeats: Ints) -> tuple[Floats, Floats]:
    """The distinct rows and how many each stands for, padded with rows that stand for none."""
    rows, n = np.empty(len(repeats), np.uint32), 0
    for i in range(len(repeats)):
        rows[n] = i
        n += repeats[i] > 0
    distinct, copies = np.zeros((len(design), padded(n))), np.zeros(padded(n))
    for i in range(n):
        copies[i] = repeats[rows[i]]
        for term in range(len(design)):
            distinct[term, i] = design[term, rows[i]]
    return distinct, copies


@kernel
def _minimise(design: Floats, copies: Floats, observed: Floats, weights: Floats) -> bool:
    """Newton's method, in place. Returns False if the weights must be zeroed and fitted again."""
    n_terms, n_rows = design.shape
    shares = np.empty((len(weights) // n_terms + 1, n_rows))
    descent, expected = np.empty(len(weights)), np.empty(n_rows)
    is_cold = dot(weights, weights) == 0
    loss = _loss(design, copies, observed, weights, shares)
    if not is_cold and loss > total(copies) * math.log(len(shares)):
        return False
    for _ in range(_MOST_NEWTON_STEPS):
        for i in range(len(weights)):
            if i % n_terms == 0:
                _multiply(shares[i // n_terms], copies, expected)
            descent[i] = observed[i] - dot(expected, design[i % n_terms])
            if i % n_terms < n_terms - 1:
                descent[i] -= 2 * RIDGE * weights[i]
        direction = _newton_direction(design, copies, shares, descent)
        # Separable classes have a loss near zero long before the boundary has settled.
        promise, enough = dot(descent, direction), _NEWTON_TOLERANCE * min(max(loss, 1e-3), 1.0)
        if promise < enough:
            return True
        add_scaled(weights, 1.0, direction)
        before, loss, length = loss, _loss(design, copies, observed, weights, shares), 1.0
        while not loss <= before - _SUFFICIENT_FALL * length * promise:
            add_scaled(weights, -0.75 * length, direction)
            loss, length = _loss(design, copies, observed, weights, shares), length / 4
            if not length * promise > enough / 100:  # lost in rounding
                return is_cold
    return is_cold


@kernel
def _loss(
    design: Floats, copies: Floats, observed: Floats, weights: Floats, shares: Floats
) -> float:
    """Summed log-loss plus the ridge. Leaves the probabilities in `shares`."""
    _set_scores(shares, design, weights)
    loss = dot(copies, softmax(shares)) - dot(weights, observed)
    for i in range(len(weights)):
        if i % len(design) < len(design) - 1:
            loss += RIDGE * weights[i] ** 2
    return loss


@kernel
def _newton_direction(design: Floats, copies: Floats, shares: Floats, descent: Floats) -> Floats:
    """Solve Hessian @ direction = descent."""
    n_terms, n_rows = design.shape
    hessian = np.empty((len(descent), len(descent)))
    curvature, weighted = np.empty(n_rows), np.empty(n_rows)
    contested, rows = np.empty((n_terms, n_rows)), np.empty(n_rows, np.uint32)
    for a in range(len(shares) - 1):
        for b in range(a + 1):
            same = 1.0 if a == b else 0.0
            for i in range(n_rows):
                curvature[i] = copies[i] * shares[a, i] * (same - shares[b, i])
            terms, n = design, n_rows
            if len(shares) > _FEW_CLASSES:
                terms, n = contested, _keep_contested(design, curvature, rows, contested)
            for j in range(n_terms):
                _multiply(curvature[:n], terms[j], weighted)
                for k in range(j + 1):
                    entry = dot(weighted[:n], terms[k])
                    hessian[a * n_terms + j, b * n_terms + k] = entry
                    hessian[a * n_terms + k, b * n_terms + j] = entry
    direction = np.empty(len(descent))
    _solve(hessian, descent, direction)
    return direction


@lean_kernel
def _multiply(a: Floats, b: Floats, out: Floats) -> None:
    for i in range(len(a)):
        out[i] = a[i] * b[i]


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


@kernel
def _lbfgs_weights(design: Floats, starts: Ints) -> Floats:
    """The (classes, terms) weights, flat, for a (terms, rows) design.

    Rows starts[c] to starts[c + 1] have class c.
    """
    n_weights = (len(starts) - 1) * len(design)
    n_steps = min(
        max(int(_WORK / (n_weights * design.shape[1])), _LEAST_LBFGS_STEPS), _MOST_LBFGS_STEPS
    )
    single = np.empty(design.shape, np.float32)
    copy_into(single.reshape(-1), design.reshape(-1))
    weights = np.zeros(n_weights, np.float32)
    moves = np.zeros((_MEMORY, n_weights), np.float32)  # of the weights, in a ring
    changes = np.zeros((_MEMORY, n_weights), np.float32)  # of the gradient, in those moves
    loss, gradient = _loss_and_gradient(single, starts, weights)
    for step in range(n_steps):
        move = _lbfgs_direction(gradient, moves, changes, step)
        promise, before, old_gradient = -dot(gradient, move), loss, gradient
        add_scaled(weights, 1.0, move)
        loss, gradient = _loss_and_gradient(single, starts, weights)
        while promise > _LBFGS_TOLERANCE and not loss <= before - _SUFFICIENT_FALL * promise:
            add_scaled(weights, -0.75, move)
            _scale(move, 0.25)
            promise /= 4
            loss, gradient = _loss_and_gradient(single, starts, weights)
        change = changes[step % _MEMORY]
        copy_into(moves[step % _MEMORY], move)
        copy_into(change, gradient)
        add_scaled(change, -1.0, old_gradient)
        if not (promise > _LBFGS_TOLERANCE and dot(move, change) > 0):
            break
    return weights


@kernel
def _lbfgs_direction(gradient: Floats, moves: Floats, changes: Floats, step: int) -> Floats:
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
    loss += total(softmax(scores))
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
