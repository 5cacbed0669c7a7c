"""Whether a threshold that was set for 90% sensitivity, or specificity, gives that on new rows.

Each figure is a mean over fresh samples of training rows. "Best" is the other measure at the
threshold that gives just 90% on the new rows, which no method can know. "From training" is what
a threshold set on the model's own training scores would give.
"""

import datasets
import numpy as np
from sklearn.model_selection import train_test_split

from handful import TeamClassifier

TARGET = 0.9
# Columns, the share of positive rows, and how far each real column moves in those.
GENERATED = {
    "narrow": (10, 0.5, [1.2, 0.8, 0.5]),
    "wide": (1000, 0.5, [1.2] * 6),
    "rare": (50, 0.2, [1.5, 1.0, 1.0]),
}
SETS = [*GENERATED, "risk_spambase", "risk_mammo"]
NEW_ROWS = 3000


def sample(folder, name, n_rows, seed):
    if name in GENERATED:
        width, share, effects = GENERATED[name]
        y = np.arange(n_rows + NEW_ROWS) < share * (n_rows + NEW_ROWS)
        X = np.random.default_rng([n_rows, seed, 1]).normal(size=(len(y), width))
        X[:, : len(effects)] += np.outer(y, effects)
    else:
        X, y, *_ = datasets.load(folder, name)
    return train_test_split(X, y, train_size=n_rows, stratify=y, random_state=seed)


def measure(rows, aim, **parameters):
    X, new_X, y, new_y = rows
    classifier = TeamClassifier(10, **parameters, **{aim: TARGET})
    model = classifier.fit(X, y).model_
    sign, is_positive = (1, True) if aim == "sensitivity" else (-1, False)
    own = sign * model.scores(X, as_is=True)[(y == model.positive) == is_positive]
    scores = sign * model.scores(new_X, as_is=True)
    is_wanted = (new_y == model.positive) == is_positive
    wanted, others = scores[is_wanted], scores[~is_wanted]
    best, naive = (np.quantile(it, 1 - TARGET, method="lower") for it in (wanted, own))
    return (
        np.mean(wanted > 0),
        np.mean(others <= 0),
        np.mean(others < best),
        np.mean(wanted >= naive),
    )


def main():
    parser = datasets.parser(__doc__)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--aim", default="sensitivity", choices=["sensitivity", "specificity"])
    parser.add_argument("--terms", default="any")
    parser.add_argument(
        "--repeats", type=int, default=30, help="of 60 rows; a third as many of 600"
    )
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--generations", type=int)
    args = parser.parse_args()
    options = {"terms": args.terms, "max_generations": args.generations}
    print(f"| Set | Rows | {args.aim.title()} | Its SD | The other | Best | From training |")
    print("|---|---|---|---|---|---|---|")
    for n_rows, repeats in ((60, args.repeats), (600, args.repeats // 3)):
        for name in args.sets:
            samples = (
                sample(args.data, name, n_rows, seed)
                for seed in range(args.seed, args.seed + repeats)
            )
            found = np.array(
                [measure(it, args.aim, random_state=n, **options) for n, it in enumerate(samples)]
            )
            reached, *rest = found.mean(axis=0)
            figures = " | ".join(f"{it:.3f}" for it in (reached, found[:, 0].std(), *rest))
            print(f"| {name} | {n_rows} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
