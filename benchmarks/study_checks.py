"""Measure validation's honesty on shuffled labels, its copies, two jobs, and time limits."""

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
import outcomes
from scipy import sparse

from handful import (
    FormulaProjector,
    FormulaRegressor,
    FormulaSurvival,
    HandfulError,
    TeamClassifier,
    validate,
)
from handful.study.leaks.checks import check_rows
from handful.study.rows import Rows

SEARCHES = [
    (kind, it) for kind in (TeamClassifier, FormulaProjector) for it in ("guided", "classic")
]


def shuffles(options):
    """Over 20 shuffles, the mean must be within 0.05 of chance, and at most 3 may pass.

    The set's name says whether its outcome is a number (reg_) or survival (surv_). R² may fall
    further: whatever is fitted to noise does worse than the mean.
    """
    name = options.set or "golub"
    X, y = outcomes.load(options.data, name)
    kind = {"reg": FormulaRegressor, "surv": FormulaSurvival}.get(
        name.split("_")[0], TeamClassifier
    )
    found = []
    for seed in range(20):
        labels = np.random.default_rng(seed).permutation(y)
        study = validate(kind(random_state=seed, n_jobs=options.jobs), X, labels)
        found.append(study.validation)
        print(f"shuffle {seed}: training {study.model.score:.3f}, {found[-1]!r}", flush=True)
    mean, passed = np.mean([it.score for it in found]), sum(it.better_than_chance for it in found)
    print(f"mean {mean:.3f}, chance {found[0].chance:.3f}; {passed} called better than chance")
    lead = mean - found[0].chance
    return (lead if kind is FormulaRegressor else abs(lead)) <= 0.05 and passed <= 3


def copies(options):
    """What is grouped in each classification set, with no search. No stored split may be refused.

    The least correlation within a set of copies shows whether they really are copies.
    """
    names = [options.set] if options.set else sorted(it.stem for it in options.data.glob("*.npz"))
    met = True
    for name in (it for it in names if not it.startswith(("reg_", "surv_"))):
        X, y, _, is_test = datasets.load(options.data, name)
        found, seconds = timed_copies(X, y)
        alike = [correlation(X[it[:2].to_numpy()]) for it in found.groupby("set").groups.values()]
        line = (
            f"{name:22}{len(found):6,} of {len(y):6,} rows in {len(alike):3} sets, {seconds:.1f} s"
        )
        line += f"; correlation {min(alike):.2f}, median {np.median(alike):.2f}" if alike else ""
        split = Rows.of(X[~is_test], y[~is_test], None, (X[is_test], y[is_test]), 0, 0)
        try:
            n_scored = len(check_rows(split, as_is=True)[0].scored_rows)
            line += f"; {is_test.sum() - n_scored} of {is_test.sum():,} test rows left out"
        except HandfulError as error:
            line, met = f"{line}; REFUSED: {error}", False
        print(line, flush=True)
        datasets.load.cache_clear()
    return met


def copies_at_scale(_):
    """Of 100 near copies planted in a very tall or very wide table, 95 must be found."""
    generator, met = np.random.default_rng(0), True
    for shape, density in [((10**6, 20), 1), ((400, 100_000), 1), ((100_000, 10**6), 5e-5)]:
        if density == 1:
            X = generator.standard_normal(shape, np.float32)
            X[-100:] = X[:100] + 0.02 * generator.standard_normal((100, shape[1]))
        else:
            X = sparse.random_array(shape, density=density, rng=generator, format="csr")
            X = sparse.vstack([X[:-100], 1.02 * X[:100]])
        found, seconds = timed_copies(X, np.arange(shape[0]) % 2)
        planted = np.count_nonzero(found.index < 100)
        print(
            f"{shape}: {planted} found, {len(found) - 2 * planted} others, {seconds:.1f} s of CPU"
        )
        met &= planted >= 95
    return met


def timed_copies(X, y):
    rows, start = Rows.of(X, y, None, None, 0, 0), time.process_time()
    return check_rows(rows)[1].copies, time.process_time() - start


def correlation(pair):
    return np.corrcoef(np.nan_to_num(pair.toarray() if sparse.issparse(pair) else pair))[0, 1]


def jobs(options):
    """`handful fit`, start to end, must be 1.7 times as fast with two jobs, and give the same.

    The target is for 20 searches. The default 6 show the cost of starting, which no job shares.
    """
    data = options.data / f"{options.set or 'mfeat'}.npz"
    timed_fit(data, "--generations 2 --cv 2")  # compiles
    for more in ("--cv 5", "--cv 10 --restarts 9"):
        (one, cpu_one, first), (two, cpu_two, second) = (
            timed_fit(data, f"{more} --jobs {it}") for it in (1, 2)
        )
        print(
            f"{more}: one job {one:.1f} s (CPU {cpu_one:.1f}), two {two:.1f} s (CPU {cpu_two:.1f}),"
            f" {one / two:.2f} times as fast; same bytes: {first == second}",
            flush=True,
        )
    return first == second and one / two >= 1.7


def timed_fit(data, more):
    """Its seconds on the clock and of CPU, and the model and tables that it wrote."""
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "handful", "fit", data, "--out", out, *more.split()]
        start = os.times()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        spent = os.times_result(np.subtract(os.times(), start))
        files = Path(out, "model.json"), *Path(out, "tables").iterdir()
        written = {it.name: it.read_bytes() for it in files}
    return spent.elapsed, spent.children_user + spent.children_system, written


def limits(_):
    """max_time=2 on a million rows must take 2.5 s at most, and Ctrl-C a second."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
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
    for n_jobs in (1, 2):
        delay = after_ctrl_c_in_validation(n_jobs, X[:5_000], y[:5_000])
        print(f"validate, n_jobs={n_jobs}: back {delay:.2f} s after Ctrl-C in the folds")
        met &= delay <= 1
    return met


class CtrlC(threading.Timer):
    def __init__(self, seconds):
        super().__init__(seconds, os.kill, (os.getpid(), signal.SIGINT))

    def start(self):
        self.due = time.perf_counter() + self.interval
        super().start()


def after_ctrl_c(estimator, X, y):
    (press := CtrlC(3)).start()
    with warnings.catch_warnings(action="ignore"):
        estimator.fit(X, y)
    return time.perf_counter() - press.due


def after_ctrl_c_in_validation(n_jobs, X, y):
    estimator, press = TeamClassifier(n_jobs=n_jobs, random_state=0), CtrlC(6)
    with warnings.catch_warnings(action="ignore"):
        validate(estimator, X, y, permutations=99, on_model=lambda _: press.start())
    return time.perf_counter() - press.due


def main():
    checks = {it.__name__: it for it in (shuffles, copies, copies_at_scale, jobs, limits)}
    parser = datasets.parser(__doc__)
    parser.add_argument("check", choices=checks)
    parser.add_argument("--set", metavar="NAME", help="golub for shuffles, and mfeat for jobs")
    parser.add_argument("--jobs", type=int, default=1, help="for shuffles")
    options = parser.parse_args()
    sys.exit(0 if checks[options.check](options) else "The target was missed.")


if __name__ == "__main__":
    main()
