"""The check of new data: it must pass held-out rows, and refuse rows on another scale.

Every model on the front of a quick fit judges the stored test rows: whole, each class alone, and
one at a time. So does the check that comes before a search. Then the rows are given in other units.
"""

import datasets
import numpy as np
from scipy import sparse

from handful import GuidedTeamSettings, TeamClassifier
from handful.estimators.checking import check_table
from handful.schema.table import Table

SINGLE_ROWS = 200
CHANGES = {
    "x 1000": lambda X: X * 1000,
    "/ 1000": lambda X: X / 1000,
    "z-scores": lambda X: (X - np.nanmean(X, axis=0)) / (np.nanstd(X, axis=0) + 1e-12),
    "log2": lambda X: np.log2(1 + np.abs(X)),
    "empty": lambda X: X * np.nan,
}


def quick_front(X, y, names):
    settings = GuidedTeamSettings(inner_folds=0)
    quick = TeamClassifier(max_generations=2, settings=settings, random_state=0)
    return quick.fit(X, y, feature_names=names).front_


def refused(checks):
    verdicts = [it.problem is not None for it in checks]
    return f"{sum(verdicts):,} of {len(verdicts):,}"


def measure(folder, name, fit=quick_front):
    X, y, names, is_test = datasets.load(folder, name)
    training, test, labels = Table(X[~is_test], names), Table(X[is_test], names), y[is_test]
    front = fit(training.data, y[~is_test], names)
    models = [it for it in front if it.columns]
    before = [check_table(test, training, y[~is_test])]
    # Only the columns of the front from here on, so that sparse rows can be made dense.
    used = sorted({names.index(column) for it in models for column in it.columns})
    cells = test.data[:, used].toarray() if sparse.issparse(X) else test.data[:, used]
    test = Table(cells, [names[at] for at in used])
    classes = [test[labels == label] for label in np.unique(labels)]
    singles = [test[[row]] for row in range(min(len(test), SINGLE_ROWS))]
    some = {front.at_most(max(k, len(models[0].columns))) for k in (1, 5, 50)}
    return [
        refused(before),
        refused(it.check(test) for it in models),
        refused(it.check(rows) for it in models for rows in classes),
        refused(it.check(row) for it in some for row in singles),
        *(
            refused(it.check(Table(change(cells), test.names)) for it in models)
            for change in CHANGES.values()
        ),
    ]


def main(fit=quick_front):
    parser = datasets.parser(__doc__)
    parser.add_argument("--sets", nargs="+")
    args = parser.parse_args()
    every = sorted(it.stem for it in args.data.glob("*.npz"))
    header = ["Refused", "Before the search", "Whole", "One class", "One row", *CHANGES]
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for name in args.sets or [it for it in every if not it.startswith(("law_", "reg_", "surv_"))]:
        print(f"| {name} | {' | '.join(measure(args.data, name, fit))} |", flush=True)


if __name__ == "__main__":
    main()
