"""Whether probabilities are risks: the mean held-out risk of the rarer class beside its rate.

Run it with an earlier release on the path to compare balanced accuracy.
"""

import datasets
import numpy as np
from scipy.special import expit
from sklearn.metrics import balanced_accuracy_score, brier_score_loss

from handful import TeamClassifier

SETS = ["risk_adult", "risk_mammo", "sms_spam", "generated"]


def generated(n_train=10_000, n_test=50_000):
    """An outcome of 2%, from three columns of 20."""
    random = np.random.default_rng(0)
    X = random.normal(size=(n_train + n_test, 20))
    y = random.random(len(X)) < expit(X[:, 0] - 0.8 * X[:, 1] + 0.6 * (X[:, 2] > 1) - 4.75)
    return X, y, np.arange(len(X)) >= n_train


def measure(folder, name, **parameters):
    if name == "generated":
        X, y, is_test = generated()
    else:
        X, y, _, is_test = datasets.load(folder, name)
    fitted = TeamClassifier(random_state=0, **parameters).fit(X[~is_test], y[~is_test])
    rare = np.unique(y, return_counts=True)[1].argmin()
    risks, events = fitted.predict_proba(X[is_test])[:, rare], y[is_test] == fitted.classes_[rare]
    score = balanced_accuracy_score(y[is_test], fitted.predict(X[is_test]))
    return events.mean(), risks.mean(), brier_score_loss(events, risks), score


def main():
    parser = datasets.parser(__doc__)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--search", default="guided", choices=["guided", "classic"])
    parser.add_argument("--generations", type=int)
    args = parser.parse_args()
    print("| Set | Rate | Mean risk | Ratio | Brier score | Balanced accuracy |")
    print("|---|---|---|---|---|---|")
    for name in args.sets:
        rate, risk, brier, score = measure(
            args.data, name, search=args.search, max_generations=args.generations
        )
        figures = f"{rate:.2%} | {risk:.2%} | {risk / rate:.2f} | {brier:.4f} | {score:.4f}"
        print(f"| {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
