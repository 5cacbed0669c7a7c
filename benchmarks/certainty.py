"""Whether risks are too sure: how many confident labels are wrong, on small and easy tables.

With --data, the log-loss on the twenty sets of teams.py. Run it with an earlier release on the
path to compare.
"""

import argparse
import warnings
from itertools import product

import datasets
import numpy as np
from sklearn.metrics import balanced_accuracy_score, log_loss
from teams import SETS

from handful import TeamClassifier

LEVELS = 0.999, 0.99
PATHS = {
    "guided": {},
    "points": {"terms": "points"},
    "pairs": {"terms": "pairs"},
    "threshold": {"sensitivity": 0.9},
    "classic": {"search": "classic", "max_generations": 300},
}
TWO_CLASSES_ONLY = "points", "threshold"


def easy_table(n_rows, n_classes, gap, seed):
    """Ten columns of noise. Each class is raised in a column of its own."""
    random = np.random.default_rng([n_rows, n_classes, gap, seed])
    y = np.arange(n_rows + 3000) % n_classes
    X = random.normal(size=(len(y), 10))
    X[np.arange(len(y)), y] += gap
    return X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]


def report_easy(paths, seeds):
    print("| Search | Classes | Rows |", *(f"At {level} | Wrong |" for level in LEVELS))
    print("|---" * 7 + "|")
    for path, n_classes, n_rows in product(paths, (2, 7), (30, 50, 100, 200)):
        if n_classes > 2 and path in TWO_CLASSES_ONLY:
            continue
        sureness, is_wrong = [], []
        for gap, seed in product((2, 3, 4, 5), range(seeds)):
            X, y, new, truth = easy_table(n_rows, n_classes, gap, seed)
            risks = TeamClassifier(random_state=seed, **PATHS[path]).fit(X, y).predict_proba(new)
            sureness.extend(risks.max(axis=1))
            is_wrong.extend(risks.argmax(axis=1) != truth)
        sure = [np.array(is_wrong)[np.array(sureness) >= level] for level in LEVELS]
        cells = (f"{len(rows):,} | {rows.sum() / max(len(rows), 1):.2%} |" for rows in sure)
        print(f"| {path} | {n_classes} | {n_rows} |", *cells, flush=True)


def report_sets(folder, n_splits):
    print("| Set | Log-loss | Balanced accuracy |\n|---|---|---|")
    means = []
    for name in SETS:
        X, y, _, _ = datasets.load(folder, name)
        figures = []
        for train, test in datasets.splits(folder, name)[:n_splits]:
            fitted = TeamClassifier(random_state=0).fit(X[train], y[train])
            loss = log_loss(y[test], fitted.predict_proba(X[test]), labels=fitted.classes_)
            figures.append((loss, balanced_accuracy_score(y[test], fitted.predict(X[test]))))
        means.append(np.mean(figures, axis=0))
        print(f"| {name} | {means[-1][0]:.4f} | {means[-1][1]:.4f} |", flush=True)
        datasets.load.cache_clear()
    print("| mean | {:.4f} | {:.4f} |".format(*np.mean(means, axis=0)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="the folder of .npz files")
    parser.add_argument("--splits", type=int, default=5, help="the most for each set")
    parser.add_argument("--paths", nargs="+", default=list(PATHS), choices=list(PATHS))
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    if arguments.data:
        report_sets(arguments.data, arguments.splits)
    else:
        report_easy(arguments.paths, arguments.seeds)
