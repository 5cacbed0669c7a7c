"""What each part of the guided search adds, on fresh splits of the tuning sets."""

from functools import partial
from unittest import mock

import datasets
import numpy as np
import teams
from scipy.special import softmax
from sklearn.metrics import balanced_accuracy_score

from handful import GuidedTeamSettings, TeamClassifier
from handful.search import folds
from handful.search.search import Search

# For each variant: the estimator's parameters, and those of its searches.
VARIANTS = {
    "all parts": ({}, {}),
    "no cautious path": ({}, {"grow": lambda *_: {}}),
    "no evolution": ({"max_generations": 1}, {}),
    "no split formulas": ({"settings": GuidedTeamSettings(extra_bids=0)}, {}),
}


def run(folder, name, train, test, variant):
    X, y, _, _ = datasets.load(folder, name)
    parameters, replaced = VARIANTS[variant]
    with mock.patch.object(folds, "Search", partial(Search, **replaced)):
        front = TeamClassifier(random_state=0, **parameters).fit(X[train], y[train]).front_
    models = map(front.at_most, teams.BUDGETS)
    return [
        balanced_accuracy_score(y[test], model.predict(X[test], as_is=True)) for model in models
    ]


def two_rules(folder, train, test, seed):
    """On madelon, by the highest formula; and by the class's summed shares, as in training."""
    X, y, _, _ = datasets.load(folder, "madelon")
    team = TeamClassifier(random_state=seed).fit(X[train], y[train]).model_
    values = team.explain(X[test]).iloc[:, 2 : 2 + len(team.bids)]  # after the label and the winner
    shares = softmax(values.to_numpy(), axis=1)
    pooled = shares @ np.eye(len(team.classes))[[bid.action for bid in team.bids]]
    rules = team.predict(X[test]), team.classes[pooled.argmax(axis=1)]
    return [balanced_accuracy_score(y[test], labels) for labels in rules]


if __name__ == "__main__":
    parser = datasets.parser(__doc__)
    parser.add_argument("--sets", nargs="+", default=teams.HALVES["tuning"])
    parser.add_argument("--variants", nargs="+", default=list(VARIANTS), choices=list(VARIANTS))
    parser.add_argument("--shuffle", type=int, default=11, help="the seed of the splits")
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    print(f"{'':28}", *(f"{heading:>8}" for heading in (*teams.BUDGETS, "mean")))
    for variant in args.variants:
        found = teams.spread(args, run, [variant])
        means = np.mean([scores.mean(axis=0) for scores in found.values()], axis=0)
        teams.row(variant, [*means, means.mean()])
    ((train, test),) = datasets.splits(args.data, "madelon", args.shuffle)
    scores = [two_rules(args.data, train, test, seed) for seed in range(3)]
    teams.row("highest formula, and pooled", np.mean(scores, axis=0))
