"""A few rows that stand for many, and folds that share rows out evenly."""

import numpy as np

from handful.arrays import Floats, Ints

_PLACED_SINGLY = 2_000  # groups; a loop over a million would take ten seconds


def stratified_sample(labels: Ints, weights: Floats, size: int, seed: int) -> tuple[Ints, Floats]:
    """About `size` ascending rows, rare classes whole, weighted to keep each class's total."""
    if len(labels) <= size:
        return np.arange(len(labels)), weights.copy()
    counts = np.bincount(labels)
    ascending = np.sort(counts)
    left_over = size - np.concatenate([[0], np.cumsum(ascending)[:-1]])
    quota = max(2, int(np.max(left_over / np.arange(len(counts), 0, -1))))
    generator = np.random.default_rng(seed)
    drawn = [
        generator.choice(np.flatnonzero(labels == label), min(count, quota), replace=False)
        for label, count in enumerate(counts)
    ]
    rows = np.sort(np.concatenate(drawn))
    kept = np.bincount(labels[rows], weights[rows], len(counts))
    return rows, weights[rows] * np.bincount(labels, weights)[labels[rows]] / kept[labels[rows]]


def sample_rows(labels: Ints, size: int) -> Ints:
    """The rows of a `stratified_sample`, the same each time, for uses that need no weights."""
    return stratified_sample(labels, np.ones(len(labels)), size, seed=0)[0]


def fold_numbers(labels: Ints, groups: Ints | None, n_folds: int, seed: int) -> Ints:
    """Each row's fold, from 0 up, with classes spread evenly and every group kept whole.

    There are fewer folds only if there are fewer rows or groups. A class with fewer rows than
    folds is missing from some.
    """
    from scipy import sparse  # slow to import, and predicting does not need it

    generator = np.random.default_rng(seed)
    if groups is None:
        rows = generator.permutation(len(labels))
        folds = np.empty(len(labels), np.int64)
        folds[rows[np.argsort(labels[rows], kind="stable")]] = np.arange(len(labels)) % n_folds
        return folds
    groups = np.unique(groups, return_inverse=True)[1]
    # shares[group, class] is the share of that class's rows that are in that group.
    shares = sparse.csr_array((1 / np.bincount(labels)[labels], (groups, labels)))
    n_groups = shares.shape[0]
    shuffled = generator.permutation(n_groups)
    by_weight = shuffled[np.argsort(-shares.max(axis=1).toarray()[shuffled], kind="stable")]
    heavy, light = by_weight[:_PLACED_SINGLY], by_weight[_PLACED_SINGLY:]
    fold_of = np.empty(n_groups, np.int64)
    filled = np.zeros((min(n_folds, n_groups), shares.shape[1]))
    # The weightiest group first, to the fold that has least of its classes, or else least of all.
    for group, share in zip(heavy, shares[heavy].toarray(), strict=True):
        fold_of[group] = np.argmin(filled @ (share + 1e-6 * share.max()))
        filled[fold_of[group]] += share
    # The rest fill the room that is left, each in the class of one of its rows.
    class_of, sizes = np.empty(n_groups, np.int64), np.bincount(groups)
    class_of[groups] = labels
    for label in np.unique(class_of[light]):
        some = generator.permutation(light[class_of[light] == label])
        fold_of[some] = _poured(sizes[some], room=np.maximum(1 / n_folds - filled[:, label], 0))
    return fold_of[groups]


def _poured(sizes: Ints, room: Floats) -> Ints:
    """The fold of each group, when they are taken in turn to fill the folds in proportion."""
    middles = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
    return np.searchsorted(np.cumsum(room), middles * room.sum())
