"""Measure validation's honesty on shuffled labels, the gain from two jobs, and time limits."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from pathlib import Path

import datasets
import numpy as np

from handful import FormulaProjector, TeamClassifier, validate

SEARCHES = [
    (kind, it) for kind in (TeamClassifier, FormulaProjector) for it in ("guided", "classic")
]


def shuffles(options):
    """Over 20 shuffles, the mean must be within 0.05 of chance, and at most 3 may pass."""
    X, y = datasets.load(options.data, options.set or "golub")[:2]
    found = []
    for seed in range(20):
        labels = np.random.default_rng(seed).permutation(y)
        study = validate(TeamClassifier(random_state=seed, n_jobs=options.jobs), X, labels)
        found.append(study.validation)
        print(f"shuffle {seed}: training {study.model.score:.3f}, {found[-1]!r}", flush=True)
    mean, passed = np.mean([it.score for it in found]), sum(it.better_than_chance for it in found)
    print(f"mean {mean:.3f}, chance {found[0].chance:.3f}; {passed} called better than chance")
    return abs(mean - found[0].chance) <= 0.05 and passed <= 3


def jobs(options):
    """`handful fit`, start to end, must be 1.7 times as fast with two jobs, and give the same."""
    data, seconds, results = options.data / f"{options.set or 'mfeat'}.npz", [], []
    for more in (["--generations", "1", "--cv", "0"], ["--jobs", "1"], ["--jobs", "2"]):  # warm up
        with tempfile.TemporaryDirectory() as out:
            command = [sys.executable, "-m", "handful", "fit", data, "--out", out, *more]
            start = time.perf_counter()
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            seconds.append(time.perf_counter() - start)
            results.append({it.name: it.read_bytes() for it in Path(out).rglob("*.*")})
    (_, one, two), same = seconds, results[1] == results[2]
    print(f"one job {one:.1f} s, two {two:.1f} s: {one / two:.2f} times; same bytes: {same}")
    return same and one / two >= 1.7


def limits(_):
    """max_time=2 on a million rows must take 2.5 s at most, and Ctrl-C a second."""
    X = np.random.default_rng(0).standard_normal((1_000_000, 100), np.float32)
    y, met = np.where(X[:, 3] + X[:, 70] > 0.5, "high", "low").astype(object), True
    for kind, search in SEARCHES:
        kind(search=search, max_time=1).fit(X[:20_000], y[:20_000])  # loads the kernels
        start = time.perf_counter()
        model = kind(search=search, max_time=2, random_state=0).fit(X, y).model_
        took = time.perf_counter() - start
        delay = after_ctrl_c(kind(search=search, max_generations=10**9), X[:50_000], y[:50_000])
        print(
            f"{kind.__name__}, {search}: max_time=2 took {took:.2f} s, for a score of "
            f"{model.score:.3f}; on 50,000 rows, back {delay:.2f} s after Ctrl-C"
        )
        met &= took <= 2.5 and delay <= 1
    return met


def after_ctrl_c(estimator, X, y, seconds=3):
    threading.Timer(seconds, os.kill, (os.getpid(), signal.SIGINT)).start()
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        estimator.fit(X, y)
    return time.perf_counter() - start - seconds


def main():
    checks = {it.__name__: it for it in (shuffles, jobs, limits)}
    parser = datasets.parser(__doc__)
    parser.add_argument("check", choices=checks)
    parser.add_argument("--set", metavar="NAME", help="golub for shuffles, and mfeat for jobs")
    parser.add_argument("--jobs", type=int, default=1, help="for shuffles")
    options = parser.parse_args()
    sys.exit(0 if checks[options.check](options) else "The target was missed.")


if __name__ == "__main__":
    main()
