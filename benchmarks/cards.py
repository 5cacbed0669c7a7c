"""Score cards beside FasterRisk's: test AUC with at most 3, 5 and 10 conditions, and CPU time.

Needs `pip install fasterrisk "numpy<2.3"`. FasterRisk is offered each column at its deciles, and
runs once for each size. One fit of Handful gives all three.
"""

import time

import datasets
import numpy as np
from sklearn.metrics import roc_auc_score

from handful import TeamClassifier

SETS = ["risk_heart", "risk_mammo", "risk_spambase", "risk_adult"]
WIDE_SETS = ["prostate", "sms_spam"]  # Handful alone
SIZES = (3, 5, 10)


def handful_risks(X, y, X_test, seed=0):
    fitted = TeamClassifier(terms="points", max_columns=max(SIZES), random_state=seed, n_jobs=1)
    front = fitted.fit(X, y).front_
    return [front.at_most(size).predict_proba(X_test)[:, 1] for size in SIZES]


def fasterrisk_risks(X, y, X_test):
    from fasterrisk.fasterrisk import RiskScoreOptimizer

    cuts = [(at, cut) for at, column in enumerate(X.T) for cut in deciles(column)]
    train, test = (np.array([it[:, at] > cut for at, cut in cuts], float).T for it in (X, X_test))
    scores = []
    for size in SIZES:
        optimizer = RiskScoreOptimizer(train, np.where(y, 1, -1), k=size, lb=-5, ub=5)
        optimizer.optimize()
        multiplier, intercept, points = optimizer.get_models(0)
        scores.append((test @ points + intercept) / multiplier)
    return scores


def deciles(column):
    values = np.unique(column)
    cuts = np.unique(np.quantile(column, np.arange(1, 10) / 10)) if len(values) > 2 else values
    return cuts[cuts < values[-1]]


def measure(method, folder, name, shuffle=0):
    """The AUC at each size and the CPU seconds, each a mean over the set's splits."""
    X, labels = datasets.load(folder, name)[:2]
    y, rows = labels == np.unique(labels)[1], []
    for train, test in datasets.splits(folder, name, shuffle):
        start = time.process_time()
        scores = method(X[train], y[train], X[test])
        seconds = time.process_time() - start
        rows.append([*(roc_auc_score(y[test], it) for it in scores), seconds])
    return np.mean(rows, axis=0)


def show(name, method, figures):
    aucs = " | ".join(f"{it:.4f}" for it in figures[:-1])
    print(f"| {name} | {method} | {aucs} | {figures[-1]:.1f} |", flush=True)


def main():
    parser = datasets.parser(__doc__)
    parser.add_argument("--shuffle", type=int, default=0, help="other splits, to tune on")
    args = parser.parse_args()
    measure(handful_risks, args.data, "risk_heart")  # so that compiling is not timed
    print(f"| Set | Method | {' | '.join(f'{it} conditions' for it in SIZES)} | CPU seconds |")
    print("|---" * (len(SIZES) + 3) + "|")
    for title, method in (("Handful", handful_risks), ("FasterRisk", fasterrisk_risks)):
        results = []
        for name in SETS:
            results.append(measure(method, args.data, name, args.shuffle))
            show(name, title, results[-1])
        show("Mean", title, np.mean(results, axis=0))
    for name in WIDE_SETS:
        show(name, "Handful", measure(handful_risks, args.data, name, args.shuffle))


if __name__ == "__main__":
    main()
