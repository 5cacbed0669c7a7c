"""Guided teams beside the readable peers, for the same number of columns."""

import resource
import time
import warnings
from collections import defaultdict

import datasets
import numpy as np
import peers
from joblib import Parallel, delayed
from scale import apart
from sklearn.metrics import balanced_accuracy_score, log_loss
from threadpoolctl import threadpool_limits

from handful import TeamClassifier

SETS = [
    "mfeat",
    "madelon",
    "arcene",
    "golub",
    "prostate",
    "srbct",
    "pbmc",
    "sms_spam",
    "reuters8",
    "imdb_bigrams",
]
BUDGETS = 5, 10, 20, 50


def scores(y, classes, chances):
    return balanced_accuracy_score(y, classes[chances.argmax(axis=1)]), log_loss(
        y, chances, labels=classes
    )


def run_ours(folder, name, train, test, seed):
    X, y, names, _ = datasets.load(folder, name)
    fitted = TeamClassifier(random_state=seed).fit(X[train], y[train], feature_names=names)
    teams = [*map(fitted.front_.at_most, BUDGETS), fitted.model_]
    return teams, [scores(y[test], team.classes, team.predict_proba(X[test])) for team in teams]


def run_peer(folder, name, train, test, peer):
    X, y, _, _ = datasets.load(folder, name)
    with warnings.catch_warnings(action="ignore"):
        models = peers.PEERS[peer](X[train], y[train], BUDGETS)
        return [scores(y[test], np.unique(y), model(X[test])) for model in models]


def spread(args, function, variants):
    """The function on every split, once for each variant: {(set, variant): results}."""
    keys, calls = [], []
    for name in args.sets:
        for split in datasets.splits(args.data, name, args.shuffle):
            keys += [(name, variant) for variant in variants]
            calls += [delayed(function)(args.data, name, *split, variant) for variant in variants]
    results = defaultdict(list)
    for key, result in zip(keys, Parallel(args.jobs)(calls), strict=True):
        results[key].append(result)
    return results


def row(title, values):
    print(f"{title:28}", *(f"{value:8.3f}" for value in values))


def report_ours(args):
    found = spread(args, run_ours, range(args.seeds))
    runs = {
        name: [it for seed in range(args.seeds) for it in found[name, seed]] for name in args.sets
    }
    means = np.array([np.mean([score for _, score in runs[name]], axis=0) for name in args.sets])
    sizes = [np.median([teams[1].size for teams, _ in runs[name]]) for name in args.sets]
    widths = [np.median([len(teams[-1].columns) for teams, _ in runs[name]]) for name in args.sets]
    print(f"{'Handful':28}", *(f"{it:>8}" for it in (*BUDGETS, "model_", "columns", "size@10")))
    for name, mean, width, size in zip(args.sets, means, widths, sizes, strict=True):
        row(name, [*mean[:, 0], width, size])
    row("mean; medians", [*means[:, :, 0].mean(axis=0), np.median(widths), np.median(sizes)])
    row("log-loss", means[:, :, 1].mean(axis=0))
    for name in args.sets if args.show else ():
        print(f"\n{name}: {runs[name][0][0][-1]}")
    return means[:, :-1, 0]


def report_peers(args, ours):
    found = spread(args, run_peer, list(peers.PEERS))
    means = np.array(
        [[np.mean(found[name, it], axis=0) for it in peers.PEERS] for name in args.sets]
    )
    best = means[..., 0].max(axis=1)
    print("\nThe best peer, with hindsight; then Handful less that")
    for name, theirs, own in zip(args.sets, best, ours, strict=True):
        row(name, [*theirs, *(own - theirs)])
    row("mean", [*best.mean(axis=0), *(ours - best).mean(axis=0)])
    print("\nEach peer's mean score, then its log-loss")
    for peer, mean in zip(peers.PEERS, means.mean(axis=0), strict=True):
        row(peer, mean.T.ravel())


def peak_memory(folder, name):
    """In GB, of a process that loads a set and fits it once."""
    run_ours(folder, name, *datasets.splits(folder, name)[0], seed=0)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def report_time(args):
    """One split of each set, by turns, so that both meet the same load."""
    TeamClassifier().fit(np.eye(8), np.arange(8) % 2)  # compiles, or loads the kernels
    seconds = []
    for name in args.sets:
        X, y, _, _ = datasets.load(args.data, name)
        train = datasets.splits(args.data, name)[0][0]
        X, y, start = X[train], y[train], time.perf_counter()
        TeamClassifier(random_state=0).fit(X, y)
        middle = time.perf_counter()
        with warnings.catch_warnings(action="ignore"), threadpool_limits(2):
            peers.best_subset(X, y, BUDGETS)
        seconds.append((middle - start, time.perf_counter() - middle))
        row(name, seconds[-1])
    row("seconds: Handful, abess", np.sum(seconds, axis=0))


if __name__ == "__main__":
    parser = datasets.parser(__doc__)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--shuffle", type=int, default=0, help="draw fresh splits with this seed")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--show", action="store_true", help="print each set's model_")
    parser.add_argument("--only", choices=["ours", "scores", "time"])
    arguments = parser.parse_args()
    if arguments.only in (None, "time"):  # first, since a process inherits its parent's peak
        widest = arguments.sets[-1]
        row(f"peak GB, {widest}", [apart(peak_memory, arguments.data, widest)])
    if arguments.only != "time":
        own_scores = report_ours(arguments)
        if arguments.only != "ours":
            report_peers(arguments, own_scores)
    if arguments.only in (None, "time"):
        report_time(arguments)
