"""The guided classifier beside six readable peers, for the same number of columns."""

import time
import warnings

import datasets
import numpy as np
import peers
from joblib import Memory, Parallel, delayed
from sklearn.metrics import balanced_accuracy_score
from threadpoolctl import threadpool_limits

from handful import TeamClassifier

# The defaults were chosen on other splits of the first half.
HALVES = {
    "tuning": [
        *("madelon", "arcene", "prostate", "pbmc", "reuters8"),
        *("basehock", "lymphoma", "gravier", "orl", "sc_pbmc_facs"),
    ],
    "checking": [
        *("mfeat", "golub", "srbct", "sms_spam", "imdb_bigrams"),
        *("glioma", "shipp", "nakayama", "coil20", "sc_zeisel"),
    ],
}
SETS = [name for half in HALVES.values() for name in half]
BUDGETS = 5, 10, 20, 50
TOO_LARGE = {("abess", "sc_zeisel")}  # it runs out of memory, and scores as the ANOVA peer there


def run_ours(folder, name, train, test, seed):
    """The score at each budget and of `model_`, its columns, the size at 10, and the CPU time."""
    X, y, names, _ = datasets.load(folder, name)
    TeamClassifier(max_generations=2).fit(np.eye(8), np.arange(8) % 2)  # loads the kernels
    cells, start = X[train], time.process_time()
    fitted = TeamClassifier(random_state=seed).fit(cells, y[train], feature_names=names)
    seconds = time.process_time() - start
    teams = [*map(fitted.front_.at_most, BUDGETS), fitted.model_]
    scores = [balanced_accuracy_score(y[test], it.predict(X[test], as_is=True)) for it in teams]
    return [*scores, len(teams[-1].columns), teams[1].size, seconds]


def run_peer(folder, name, train, test, peer):
    """The score at each budget, and the CPU time."""
    X, y, _, _ = datasets.load(folder, name)
    method = peers.anova if (peer, name) in TOO_LARGE else peers.PEERS[peer]
    cells, start = X[train], time.process_time()
    models = method(cells, y[train], BUDGETS)
    seconds, classes = time.process_time() - start, np.unique(y[train])
    predictions = (classes[model(X[test]).argmax(axis=1)] for model in models)
    return [*(balanced_accuracy_score(y[test], it) for it in predictions), seconds]


def _alone(function, *arguments):
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        return function(*arguments)


def spread(args, function, variants):
    """The function on every split, once for each variant: {set: (splits x variants, figures)}."""
    found = {}
    for name in args.sets:
        calls = [
            delayed(_alone)(function, args.data, name, *split, variant)
            for split in datasets.splits(args.data, name, args.shuffle)
            for variant in variants
        ]
        found[name] = np.array(Parallel(args.jobs)(calls))
    return found


def row(title, values):
    print(f"{title:28}", *(f"{value:8.3f}" for value in values), flush=True)


def parts(names):
    """Each half of these sets, and all of them."""
    halves = {half: [it for it in own if it in names] for half, own in HALVES.items()}
    return {half: own for half, own in halves.items() if own} | {"all": names}


def report_ours(args):
    """Returns the seconds of one fit on each set."""
    print(f"{'':28}", *(f"{it:>8}" for it in (*BUDGETS, "model_", "columns", "size@10", "seconds")))
    figures = {}
    for name, runs in spread(args, run_ours, range(args.seeds)).items():
        figures[name] = [*runs[:, :5].mean(axis=0), *np.median(runs[:, 5:], axis=0)]
        row(name, figures[name])
    print("\nMean scores, median columns and size, and the seconds of one fit on each set")
    for part, names in parts(args.sets).items():
        table = np.array([figures[it] for it in names])
        row(
            part, [*table[:, :5].mean(axis=0), *np.median(table[:, 5:7], axis=0), table[:, 7].sum()]
        )
    return {name: values[-1] for name, values in figures.items()}


def report_peers(args, seconds):
    function, means = Memory(args.cache, verbose=0).cache(run_peer), {}
    for peer in args.peers:
        means[peer] = {name: it.mean(axis=0) for name, it in spread(args, function, [peer]).items()}
        for part, names in parts(args.sets).items():
            table = np.array([means[peer][it] for it in names])
            row(f"{peer}, {part}", [*table[:, :4].mean(axis=0), table[:, 4].sum()])
    if seconds and (ridge := means.get("ridge")):
        print("\nHandful's time, in times that of ridge elimination")
        for part, names in parts(args.sets).items():
            row(part, [sum(seconds[it] for it in names) / sum(ridge[it][-1] for it in names)])
    print("\nThe best peer, with hindsight")
    best = {name: np.max([it[name][:4] for it in means.values()], axis=0) for name in args.sets}
    for name, scores in best.items():
        row(name, scores)
    for part, names in parts(args.sets).items():
        row(part, np.mean([best[it] for it in names], axis=0))


if __name__ == "__main__":
    parser = datasets.parser(__doc__)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--seeds", type=int, default=3, help="0 leaves Handful out")
    parser.add_argument("--peers", nargs="*", default=list(peers.PEERS), choices=list(peers.PEERS))
    parser.add_argument("--shuffle", type=int, default=0, help="draw fresh splits with this seed")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--cache", help="a folder that keeps the peers' results between runs")
    arguments = parser.parse_args()
    ours = report_ours(arguments) if arguments.seeds else {}
    if arguments.peers:
        report_peers(arguments, ours)
