"""Data sets, folds and random-formula projections for the benchmarks of the judges."""

from pathlib import Path

import datasets
import numpy as np
from sklearn.model_selection import StratifiedKFold

from handful.arrays import Floats, Ints

N_FOLDS = 10
_OPERATORS = (
    np.add,
    np.subtract,
    np.multiply,
    np.divide,
    np.minimum,
    np.maximum,
    lambda a, b: np.abs(a) ** b,
    lambda a, _: np.log(np.abs(a)),
)


def load(folder: Path, name: str) -> tuple[Floats, Ints]:
    """The dense table `X` of NAME.npz and the class codes of its `y`."""
    table, labels = datasets.load(folder, name)[:2]
    return table, np.unique(labels, return_inverse=True)[1]


def stratified_folds(labels: Ints) -> Ints:
    folds = np.empty(len(labels), np.int64)
    splitter = StratifiedKFold(N_FOLDS, shuffle=True, random_state=0)
    for fold, (_, test) in enumerate(splitter.split(labels, labels)):
        folds[test] = fold
    return folds


def random_projection(table: Floats, rng: np.random.Generator) -> Floats:
    """Two random formulas over MOG3P's operators, two to four levels deep."""
    return np.column_stack([_formula(table, rng.integers(2, 5), rng) for _ in range(2)])


def offspring(parent: Floats, table: Floats, rng: np.random.Generator) -> Floats:
    """A copy of a projection in which one axis is combined with a small random formula."""
    child, axis = parent.copy(), rng.integers(parent.shape[1])
    child[:, axis] = _combine([parent[:, axis], _formula(table, rng.integers(2), rng)], rng)
    return child


def _formula(table: Floats, depth: int, rng: np.random.Generator) -> Floats:
    if depth == 0:
        return table[:, rng.integers(table.shape[1])]
    operands = [_formula(table, depth - 1 if rng.random() < 0.7 else 0, rng) for _ in range(2)]
    return _combine(operands, rng)


def _combine(operands: list[Floats], rng: np.random.Generator) -> Floats:
    with np.errstate(all="ignore"):
        values = _OPERATORS[rng.integers(len(_OPERATORS))](*operands)
    return np.clip(np.where(np.isfinite(values), values, 0), -1e100, 1e100)
