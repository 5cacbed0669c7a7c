"""Folds for validation."""

import numpy as np

from handful.engine.arrays import Ints


def fold_numbers(labels: Ints, groups: Ints | None, n_folds: int, seed: int) -> Ints:
    """Each row's fold, from 0 up, with classes spread evenly and every group kept whole.

    There are fewer folds only if there are fewer rows or groups. A class with fewer rows than
    folds is missing from some.
    """
    generator = np.random.default_rng(seed)
    if groups is None:
        rows = generator.permutation(len(labels))
        folds = np.empty(len(labels), np.int64)
        folds[rows[np.argsort(labels[rows], kind="stable")]] = np.arange(len(labels)) % n_folds
        return folds
    groups = np.unique(groups, return_inverse=True)[1]
    shares = np.zeros((groups.max() + 1, labels.max() + 1))
    np.add.at(shares, (groups, labels), 1 / np.bincount(labels)[labels])
    filled = np.zeros((min(n_folds, len(shares)), shares.shape[1]))
    fold_of = np.empty(len(shares), np.int64)
    shuffled = generator.permutation(len(shares))
    # The weightiest group first, to the fold that has least of its classes, or else least of all.
    for group in shuffled[np.argsort(-shares.max(axis=1)[shuffled], kind="stable")]:
        fold_of[group] = np.argmin(filled @ (shares[group] + 1e-6 * shares[group].max()))
        filled[fold_of[group]] += shares[group]
    return fold_of[groups]
