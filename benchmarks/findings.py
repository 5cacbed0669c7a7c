"""Whether q-values name true columns and no decoys, whether intervals hold, and their cost."""

import time
from collections import Counter
from itertools import cycle
from pathlib import Path
from unittest.mock import patch

import joblib
import numpy as np
import pandas as pd
from datasets import load, parser
from scipy import special, stats

from handful import FormulaRegressor, FormulaSurvival, TeamClassifier, validate
from handful.estimators import base

SETS = "prostate", "gravier", "surv_dbcd"
N_ROWS, N_COLUMNS = 220, 1000  # the most that are taken of a set
N_TRUE, LEVEL, NOISE_RUNS = 5, 0.1, 20
ESTIMATORS = {"classes": TeamClassifier, "number": FormulaRegressor, "survival": FormulaSurvival}
WEIGHTS = {"classes": 1.5, "number": 0.6, "survival": 0.7}  # of a standard deviation


def outcome(task, scores, random):
    """The scores are log odds, means or log hazards."""
    if task == "classes":
        return (random.random(len(scores)) < special.expit(scores)).astype(int)
    if task == "number":
        return scores + random.normal(size=len(scores))
    times, ends = random.exponential(np.exp(-scores)), random.exponential(3, len(scores))
    return pd.DataFrame({"event": times <= ends, "time": np.minimum(times, ends)})


def planted(X, task, weight, is_grouped, seed):
    """An outcome of five real columns. The decoys are the same columns, with the rows shuffled."""
    random = np.random.default_rng(seed)
    X = X[:N_ROWS, X.std(axis=0) > 0]
    X = stats.zscore(X[:, random.choice(X.shape[1], N_COLUMNS, replace=False)])
    true = random.choice(X.shape[1], N_TRUE, replace=False)
    y = outcome(task, weight * X[:, true].sum(axis=1), random)
    names = [f"{'true' if at in true else 'real'}{at}" for at in range(X.shape[1])]
    names += [f"decoy{at}" for at in range(X.shape[1])]
    X, groups = np.hstack([X, random.permutation(X)]), None
    if is_grouped:  # each patient is measured three times, with noise
        groups = np.repeat(np.arange(len(X)), 3)
        X, y = X[groups] + random.normal(0, 0.3, (len(groups), len(names))), y.take(groups, axis=0)
    return pd.DataFrame(X, columns=names), y, groups


def by_ipss(X, y):
    from ipss import ipss

    q_values = ipss(X, y, selector="l1")["q_values"]
    return [at for at, q in q_values.items() if q <= LEVEL]


def by_rank_tests(X, y):
    return stats.false_discovery_control(stats.ranksums(X[y == 0], X[y == 1]).pvalue) <= LEVEL


def tally(label, runs):
    kinds = Counter(name.rstrip("0123456789") for names in runs for name in names)
    print(
        f"{label:44} {kinds['true'] / len(runs):.2f} true of {kinds.total() / len(runs):.2f}, "
        f"{kinds['decoy']} decoys in {kinds.total()}, "
        f"none in {sum(not names for names in runs)} of {len(runs)} runs",
        flush=True,
    )


def findings(given, task, weight, is_grouped, n_runs, peer=None):
    chosen, named, by_ranks, by_peer = [], [], [], []
    for seed, name in zip(range(given.seed, given.seed + n_runs), cycle(SETS)):
        X, y, groups = planted(load(given.data, name)[0], task, weight, is_grouped, seed)
        study = validate(ESTIMATORS[task](random_state=seed), X, y, groups=groups, cv=0, as_is=True)
        chosen.append(study.model.columns)
        named.append(study.findings.query(f"q_value <= {LEVEL}")["column"].tolist())
        if peer:
            by_ranks.append(X.columns[by_rank_tests(X.to_numpy(), y)].tolist())
            by_peer.append(X.columns[peer(X.to_numpy(), y)].tolist())
    label = f"{task}{', grouped' if is_grouped else ''}{'' if weight else ', no signal'}"
    tally(f"{label}: the model", chosen)
    tally(f"{label}: q <= {LEVEL}", named)
    if peer:
        tally(f"{label}: rank tests of every column", by_ranks)
        tally(f"{label}: IPSS", by_peer)


def signal(given):
    peer = joblib.Memory(given.cache, verbose=0).cache(by_ipss)
    findings(given, "classes", WEIGHTS["classes"], False, 2 * given.runs, peer)
    for task, is_grouped in ("number", False), ("survival", False), ("classes", True):
        findings(given, task, WEIGHTS[task], is_grouped, given.runs)


def noise(given):
    for task, is_grouped in [*((task, False) for task in ESTIMATORS), ("classes", True)]:
        findings(given, task, 0, is_grouped, NOISE_RUNS)


def judged(task, n_columns, seed):
    """Of 200 rows, in which five columns have weights from strong to faint: each interval."""
    random, weights = np.random.default_rng(seed), np.zeros(n_columns)
    weights[:N_TRUE] = WEIGHTS[task] * np.array([1, -0.8, 0.6, -0.4, 0.2])
    X = random.normal(size=(200, n_columns))
    model = ESTIMATORS[task](random_state=seed).fit(X, outcome(task, X @ weights, random)).model_
    effects = model.effects
    apart = (effects["value"] - effects["reference"]).to_numpy(float)
    truth = weights[effects["column"].str[1:].astype(int)] * apart
    low, high = (
        np.log(ends) if task != "number" else ends for ends in effects[["low", "high"]].T.values
    )
    holds = (low <= truth) & (truth <= high)
    return pd.DataFrame({"true": truth != 0, "holds": holds, "clear": low * high > 0})


def coverage(given):
    for task in ESTIMATORS:
        for n_columns in 10, 2000:
            seeds = range(given.seed, given.seed + 2 * given.runs)
            every = pd.concat(judged(task, n_columns, seed) for seed in seeds)
            true, others = every[every["true"]], every[~every["true"]]
            print(
                f"{task}, {n_columns} columns: {every['holds'].mean():.1%} of {len(every)} hold: "
                f"{true['holds'].mean():.1%} of the true columns', and {others['holds'].sum()} of "
                f"{len(others)} others'. {true['clear'].mean():.0%} of the first exclude no effect",
                flush=True,
            )


def cost(given):
    """The CPU time of a default study with findings and effects, over that of the rest of it."""
    spent, with_intervals = [], base.with_intervals

    def timed(call, *arguments):
        start, result = time.process_time(), call(*arguments)
        spent.append(time.process_time() - start)
        return result

    for name in "wine", "wbc", "prostate", "tab_magic":  # the first warms up
        X, y = load(given.data, name)[:2]
        spent.clear()
        with patch.object(base, "with_intervals", lambda *rest: timed(with_intervals, *rest)):
            start, study = time.process_time(), validate(TeamClassifier(random_state=0), X, y)
        timed(getattr, study, "findings")
        for model in study.model.front:  # the report shows them all
            timed(getattr, model, "effects")
        print(f"{name}: {sum(spent) / (time.process_time() - start - sum(spent)):.1%} more")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (signal, noise, coverage, cost)}
    options = parser(__doc__)
    options.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    options.add_argument("--runs", type=int, default=12)
    options.add_argument("--seed", type=int, default=1000, help="the first")
    options.add_argument("--cache", type=Path, help="a folder for IPSS's results")
    arguments = options.parse_args()
    for part in arguments.parts:
        parts[part](arguments)
