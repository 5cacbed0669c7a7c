"""The benchmark sets: a folder of NAME.npz files, and how each is split."""

import argparse
from functools import cache
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.model_selection import StratifiedKFold, train_test_split


def parser(description):
    result = argparse.ArgumentParser(description=description)
    result.add_argument("--data", type=Path, required=True, help="the folder of .npz files")
    return result


@cache
def load(folder, name):
    """X, y, column names and which rows are the stored test set."""
    with np.load(Path(folder) / f"{name}.npz", allow_pickle=False) as file:
        if "X" in file:
            X = file["X"].astype(float)
        else:
            parts = file["data"].astype(float), file["indices"], file["indptr"]
            X = sparse.csr_array(parts, shape=tuple(file["shape"]))
        return X, file["y"], file["feature_names"].tolist(), file["is_test"]


def stored_split(folder, name):
    is_test = load(folder, name)[3]
    return np.flatnonzero(~is_test), np.flatnonzero(is_test)


def splits(folder, name, shuffle=0, folds_always=False):
    """The stored split for 1,000 rows or more, and otherwise five stratified folds.

    A `shuffle` other than 0 draws fresh splits. For the large sets these come from the stored
    training rows alone, so that work on the search never sees their test rows.
    """
    y = load(folder, name)[1]
    train, test = stored_split(folder, name)
    if len(y) < 1000 or folds_always:
        rows = np.concatenate([train, test])
        folds = StratifiedKFold(5, shuffle=True, random_state=shuffle).split(rows, y[rows])
        return [(rows[inside], rows[outside]) for inside, outside in folds]
    if shuffle:
        train, test = train_test_split(train, stratify=y[train], random_state=shuffle)
    return [(train, test)]
