"""The guided classifier beside four peers, for the same length, with three classes or more."""

import time

import datasets
import numpy as np
from joblib import Memory
from length_peers import PEERS
from sklearn.metrics import balanced_accuracy_score
from teams import row, spread

from handful import TeamClassifier

# The defaults were chosen on other splits of the first half.
HALVES = {
    "tuning": [
        *("pbmc", "reuters8", "lymphoma", "orl", "sc_pbmc_facs"),
        *("omics_colorectal_cms", "tab_dermatology", "tab_pendigits"),
    ],
    "checking": [
        *("mfeat", "srbct", "glioma", "nakayama", "coil20"),
        *("sc_zeisel", "omics_pbmc3k", "tab_waveform"),
    ],
}
SETS = [name for half in HALVES.values() for name in half]
LENGTHS = 1, 2, 3, 4


def run_ours(folder, name, train, test, seed):
    """The score at each length and of `model_`, its length and width, and the CPU time."""
    X, y, names, _ = datasets.load(folder, name)
    TeamClassifier(max_generations=2).fit(np.eye(9), np.arange(9) % 3)  # loads the kernels
    cells, start = X[train], time.process_time()
    fitted = TeamClassifier(random_state=seed).fit(cells, y[train], feature_names=names)
    seconds, model = time.process_time() - start, fitted.model_
    models = [*(fitted.front_.at_most(length=length) for length in LENGTHS), model]
    scores = [balanced_accuracy_score(y[test], m.predict(X[test], as_is=True)) for m in models]
    return [*scores, model.length, model.width, seconds]


def run_peer(folder, name, train, test, peer):
    X, y, _, _ = datasets.load(folder, name)
    models, classes = PEERS[peer](X[train], y[train], LENGTHS), np.unique(y[train])
    return [balanced_accuracy_score(y[test], classes[m(X[test]).argmax(axis=1)]) for m in models]


def report(title, figures, summary):
    print(f"\n{title}")
    for name, values in figures.items():
        row(name, values)
    for part, names in (HALVES | {"all": SETS}).items():
        if table := [figures[name] for name in names if name in figures]:
            row(part, summary(np.array(table)))


def summarised(table):
    """Mean scores, and the median of the rest."""
    return [*table[:, :5].mean(axis=0), *np.median(table[:, 5:], axis=0)]


if __name__ == "__main__":
    parser = datasets.parser(__doc__)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--seeds", type=int, default=3, help="0 leaves Handful out")
    parser.add_argument("--peers", nargs="*", default=list(PEERS), choices=list(PEERS))
    parser.add_argument("--shuffle", type=int, default=0, help="draw fresh splits with this seed")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--cache", help="a folder that keeps the peers' results between runs")
    args = parser.parse_args()
    if args.seeds:
        runs = spread(args, run_ours, range(args.seeds))
        title = f"Handful at lengths {LENGTHS}; model_, its length and width; seconds"
        report(title, {name: summarised(table) for name, table in runs.items()}, summarised)
    scores = []
    for peer in args.peers:
        runs = spread(args, Memory(args.cache, verbose=0).cache(run_peer), [peer])
        scores.append({name: table.mean(axis=0) for name, table in runs.items()})
        report(peer, scores[-1], lambda table: table.mean(axis=0))
    if scores:
        best = {name: np.max([each[name] for each in scores], axis=0) for name in args.sets}
        report("The best peer, with hindsight", best, lambda table: table.mean(axis=0))
