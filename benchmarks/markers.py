"""`terms="markers"` beside a list of marker genes, and what each loses in shallower sequencing."""

import datasets
import numpy as np
from length_peers import marker_list
from sklearn.metrics import balanced_accuracy_score
from teams import row, spread

from handful import TeamClassifier

LENGTH = 2
KEPT = 0.3  # of each count
DRAWS = 5
# The rule for markers was chosen on other splits of the first two.
SETS = ["sc_pbmc_facs", "pbmc", "omics_pbmc3k", "xc_pancreas", "srbct"]
COUNTS, NORMALISED = {"sc_pbmc_facs"}, {"pbmc", "omics_pbmc3k"}


def thinned(X, name, seed):
    """As if fewer molecules had been read, and stored as the set is.

    A normalised cell is log1p of its count times its row's unit, which the row's least cell gives.
    """
    X, generator = X.copy(), np.random.default_rng(seed)
    if name in COUNTS:
        X.data[:] = generator.binomial(X.data.astype(int), KEPT)
    else:
        amounts = np.expm1(X.data)
        units = np.repeat(np.minimum.reduceat(amounts, X.indptr[:-1]), np.diff(X.indptr))
        counts = generator.binomial(np.round(amounts / units).astype(int), KEPT)
        X.data[:] = np.log1p(counts * units / KEPT)
    X.eliminate_zeros()
    return X


def scores(predict, X, y, name):
    """On the test rows as they are, then thinned, and the difference."""
    whole, thin = balanced_accuracy_score(y, predict(X)), np.nan
    if name in COUNTS | NORMALISED:
        tables = (thinned(X, name, seed) for seed in range(DRAWS))
        thin = np.mean([balanced_accuracy_score(y, predict(table)) for table in tables])
    return [whole, thin, whole - thin]


def run_ours(folder, name, train, test, seed):
    X, y, names, _ = datasets.load(folder, name)
    classifier = TeamClassifier(terms="markers", random_state=seed)
    classifier.fit(X[train], y[train], feature_names=names)
    short, best = classifier.front_.at_most(length=LENGTH), classifier.model_
    if not seed and len(y) >= 1000:  # which has a single split
        print(short)
    found = scores(lambda X: short.predict(X, as_is=True), X[test], y[test], name)
    return [
        *found,
        balanced_accuracy_score(y[test], best.predict(X[test], as_is=True)),
        best.length,
    ]


def run_peer(folder, name, train, test, _):
    X, y, _, _ = datasets.load(folder, name)
    (model,), classes = marker_list(X[train], y[train], [LENGTH]), np.unique(y[train])
    return scores(lambda X: classes[model(X).argmax(axis=1)], X[test], y[test], name)


if __name__ == "__main__":
    parser = datasets.parser(__doc__)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--shuffle", type=int, default=0, help="draw fresh splits with this seed")
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    ours, peer = spread(args, run_ours, range(args.seeds)), spread(args, run_peer, [None])
    print(f"At a length of {LENGTH}: as it is, thinned, and the loss; then model_ and its length")
    for name in args.sets:
        row(name, ours[name].mean(axis=0))
        row("  marker list", peer[name].mean(axis=0))
