"""Compare the sparse C4.5 of `handful compare` with WEKA's J48 on whole tables. Needs a JDK."""

import sys
from pathlib import Path

import datasets
import numpy as np
from projections import N_FOLDS, load, stratified_folds
from weka_agreement import weka_predictions

from handful.papers.judges.sparse_c45 import sweep

MOST_GAP = 1.0  # points of accuracy


def main():
    parser = datasets.parser(__doc__)
    parser.add_argument("--weka", type=Path, required=True, metavar="JAR")
    parser.add_argument("--sets", nargs="+", default=("mfeat", "vehicle", "wbc"), metavar="NAME")
    options, gaps = parser.parse_args(), []
    for name in options.sets:
        table, labels = load(options.data, name)
        folds, ours = stratified_folds(labels), np.empty_like(labels)
        for test in folds == np.arange(N_FOLDS)[:, None]:
            ours[test] = next(sweep(table[~test], labels[~test], table[test], [0.25])).predicted
        (theirs,) = weka_predictions(options.weka, table, labels, folds, ["c45"])
        mine, weka, same = (
            100 * np.mean(it) for it in (ours == labels, theirs == labels, ours == theirs)
        )
        print(f"{name}: ours {mine:.2f}%, J48 {weka:.2f}%, the same on {same:.2f}% of rows")
        gaps.append(abs(mine - weka))
    sys.exit(0 if max(gaps) <= MOST_GAP else "The target was missed.")


if __name__ == "__main__":
    main()
