"""Short formulas beside trees of as many splits, and columns that act only together."""

import time
from pathlib import Path

import datasets
import numpy as np
from joblib import Memory
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import balanced_accuracy_score, r2_score
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.class_weight import compute_sample_weight

from handful import FormulaRegressor, TeamClassifier

# The defaults were chosen on other splits of the first two in each.
CLASSES = ["tab_magic", "tab_churn", "tab_tictactoe", "tab_compas"]
NUMBERS = ["reg_airfoil", "reg_concrete", "reg_yacht", "reg_california"]
GENES = ["snp_pair_1000", "snp_pair_10000", "snp_two_pairs_1000", "snp_triple_100"]
LENGTHS = 5, 10, 20


def split(folder, name, shuffle):
    """The stored split or, given a seed, a fresh one of its training rows."""
    X, y, _, _ = datasets.load(folder, name)
    train, test = datasets.stored_split(folder, name)
    if shuffle:
        train, test = train_test_split(train, random_state=shuffle)
    return X[train], y[train], X[test], y[test]


def ours(folder, name, shuffle, seed):
    """The score at each length and of `model_`, its length, and the CPU time."""
    X, y, new, truth = split(folder, name, shuffle)
    estimator = FormulaRegressor if name in NUMBERS else TeamClassifier
    score = r2_score if name in NUMBERS else balanced_accuracy_score
    start = time.process_time()
    fitted = estimator(random_state=seed).fit(X, y)
    seconds = time.process_time() - start
    models = [*(fitted.front_.at_most(length=length) for length in LENGTHS), fitted.model_]
    scores = [score(truth, model.predict(new, as_is=True)) for model in models]
    return [*scores, fitted.model_.length, seconds]


def trees(folder, name, shuffle):
    """CART at each number of splits, and then FIGS."""
    from imodels import FIGSRegressor

    X, y, new, truth = split(folder, name, shuffle)
    if name in NUMBERS:
        peers = [DecisionTreeRegressor(max_leaf_nodes=n + 1, random_state=0) for n in LENGTHS]
        peers += [FIGSRegressor(max_rules=n, random_state=0) for n in LENGTHS]
        return [r2_score(truth, peer.fit(X, y).predict(new)) for peer in peers]
    # FIGS fits classes by least squares too.
    weights, y, truth = compute_sample_weight("balanced", y), 1.0 * (y == y[0]), truth == y[0]
    peers = [DecisionTreeClassifier(max_leaf_nodes=n + 1, random_state=0) for n in LENGTHS]
    peers += [FIGSRegressor(max_rules=n, random_state=0) for n in LENGTHS]
    said = (peer.fit(X, y, sample_weight=weights).predict(new) > 0.5 for peer in peers)
    return [balanced_accuracy_score(truth, labels) for labels in said]


def forest(folder, name, shuffle):
    """On the causal columns alone."""
    X, y, new, truth = split(folder, name, shuffle)
    with np.load(Path(folder) / f"{name}.npz") as file:
        causal = file["is_causal"]
    fitted = RandomForestClassifier(random_state=0).fit(X[:, causal], y)
    return [balanced_accuracy_score(truth, fitted.predict(new[:, causal]))]


if __name__ == "__main__":
    parser = datasets.parser(__doc__)
    parser.add_argument("--sets", nargs="+", default=CLASSES + NUMBERS + GENES)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--shuffle", type=int, default=0, help="draw fresh splits with this seed")
    parser.add_argument("--cache", help="a folder that keeps the peers' results between runs")
    args = parser.parse_args()
    cells = np.random.default_rng(0).normal(size=(300, 3))
    TeamClassifier(max_generations=2).fit(cells, cells[:, 0] > 0)  # loads the kernels
    print(f"Lengths {LENGTHS}; model_, its length, seconds; then CART and FIGS, or the forest")
    for sets, peer in (CLASSES, trees), (NUMBERS, trees), (GENES, forest):
        table = []
        for name in [name for name in sets if name in args.sets]:
            runs = [ours(args.data, name, args.shuffle, seed) for seed in range(args.seeds)]
            others = Memory(args.cache, verbose=0).cache(peer)(args.data, name, args.shuffle)
            table.append([*np.mean(runs, axis=0), *others])
            print(f"{name:18}", *(f"{figure:7.3f}" for figure in table[-1]), flush=True)
        if table:
            print(f"{'mean':18}", *(f"{figure:7.3f}" for figure in np.mean(table, axis=0)))
