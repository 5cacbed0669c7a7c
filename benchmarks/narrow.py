"""The default team on tables of few columns, beside logistic regression and a 20-leaf tree."""

import datasets
import numpy as np
import peers
from sklearn.impute import SimpleImputer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from handful import TeamClassifier

if __name__ == "__main__":
    parser = datasets.parser(__doc__)
    parser.add_argument(
        "--sets", nargs="+", default=["vehicle", "sonar", "wine", "penguins", "shuttle"]
    )
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    tree = DecisionTreeClassifier(max_leaf_nodes=20, class_weight="balanced", random_state=0)
    models = [TeamClassifier(random_state=0)]
    models += [
        make_pipeline(SimpleImputer(strategy="median"), it) for it in (peers.logistic(), tree)
    ]
    print(f"{'':10} {'Handful':>8} {'logistic':>8} {'tree':>8} {'better':>8}")
    rows = []
    for name in args.sets:
        X, y, _, _ = datasets.load(args.data, name)
        folds = datasets.splits(args.data, name, folds_always=True)
        options = {"cv": folds, "scoring": "balanced_accuracy", "n_jobs": args.jobs}
        scores = [cross_val_score(model, X, y, **options).mean() for model in models]
        rows.append([*scores, max(scores[1:])])
        print(f"{name:10}", *(f"{it:8.3f}" for it in rows[-1]), flush=True)
    print(f"{'mean':10}", *(f"{it:8.3f}" for it in np.mean(rows, axis=0)))
