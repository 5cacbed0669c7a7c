"""How long a user waits for each kind of work, beside an earlier revision or a peer.

Every figure comes from a new process. Times are of CPU, any workers' included, unless a line says
"clock". Those lines need a quiet machine.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
import timeit
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import datasets
import numpy as np
import pandas as pd
from classic_speed import ROOT, checkout_of


class Timed(NamedTuple):
    cpu: float
    clock: float
    output: str


@dataclass
class Bench:
    """One checkout of Handful, and a folder that all the checkouts share."""

    checkout: Path
    folder: Path
    data: Path
    cells: int

    def python(self, *words, cold=False):
        """With an empty compile cache if `cold`. Otherwise a run that compiles is done again."""
        paths = os.pathsep.join(map(str, [self.checkout / "src", ROOT / "benchmarks"]))
        environment = os.environ | {"PYTHONPATH": paths, "OPENBLAS_NUM_THREADS": "1"}
        for name in ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED"):  # as for a user
            environment.pop(name, None)
        if cold:
            environment["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(dir=self.folder)
        command, start, before = [sys.executable, *map(str, words)], time.perf_counter(), _cpu()
        done = subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True
        )
        if done.returncode:
            sys.exit(done.stderr)
        if "Compiling" in done.stderr and not cold:
            return self.python(*words)
        return Timed(_cpu() - before, time.perf_counter() - start, done.stdout)

    def handful(self, *words, cold=False):
        return self.python("-m", "handful", *words, cold=cold)

    def study(self, command, table, *options, jobs=1, target="class", cold=False):
        words = "--target", target, "--out", "out", "--overwrite", "--jobs", jobs
        return self.handful(command, table, *words, *options, cold=cold)

    def call(self, function, *arguments):
        """What a function of this file returns, under this checkout."""
        call = f"waits.{function.__name__}(*{[str(self.data), *arguments]})"
        return json.loads(
            self.python("-c", f"import json, waits; print(json.dumps({call}))").output
        )

    def table(self, name, n_rows=None, n_columns=None):
        """A set as a CSV file. Past its own rows come copies, each moved a little."""
        path = self.folder / f"{name}-{n_rows}-{n_columns}.csv"
        if not path.exists():
            _frame(self.data, name, n_rows, n_columns).to_csv(path, index=False, float_format="%g")
        return path


def _cpu():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _frame(data, name, n_rows=None, n_columns=None):
    X, y, names, _ = datasets.load(data, name)
    generator = np.random.default_rng(0)
    rows = np.resize(generator.permutation(len(y)), n_rows or len(y))
    cells = X[rows, :n_columns]
    cells[len(y) :] *= generator.normal(1, 0.02, cells[len(y) :].shape)
    labels = np.char.add("class ", y[rows].astype(str))
    return pd.DataFrame(cells, columns=names[:n_columns]).assign(**{"class": labels})


def narrow(bench):
    for name, shape in (("tab_magic", (3_800, 5)), ("tab_churn", ())):
        yield f"handful fit on {name}", bench.study("fit", bench.table(name, *shape)).cpu


def classes(bench):
    for name in ("orl", "coil20"):
        yield f"handful fit on {name}", bench.study("fit", bench.table(name)).cpu


def project(bench):
    yield "The first handful project", bench.study("project", bench.table("crabs"), cold=True).cpu


def classic(bench):
    options = "--search", "classic", "--generations", 100, "--cv", 0
    yield "The first SBB fit", bench.study("fit", bench.table("wbc"), *options, cold=True).cpu


def demo(bench):
    folder = tempfile.mkdtemp(dir=bench.folder)
    yield "The first handful demo", bench.handful("demo", "--out", folder, cold=True).cpu
    options = "--max-columns", 4, "--terms", "linear"
    timed = bench.study("fit", Path(folder, "train.csv"), *options, target="diagnosis", cold=True)
    yield "  its first fit, of up to 4 linear terms", timed.cpu


def compare(bench):
    yield "handful compare on prostate", bench.study("compare", bench.table("prostate")).cpu


def twenty(bench):
    for half, (ours, ridge) in bench.call(_beside_ridge).items():
        yield f"Default fits on the {half} half", ours
        yield "  times ridge elimination", ours / ridge


def _beside_ridge(data):
    import teams

    found = {}
    for half, names in teams.HALVES.items():
        runs = [(data, name, *datasets.splits(data, name)[0]) for name in names]
        ours = sum(teams.run_ours(*run, 0)[-1] for run in runs)
        found[half] = ours, sum(teams.run_peer(*run, "ridge")[-1] for run in runs)
    return found


def jobs(bench):
    for name in ("tab_magic", "coil20"):
        one, two = (bench.study("fit", bench.table(name), jobs=n).clock for n in (1, 2))
        yield f"handful fit on {name} with two jobs, clock", two
        yield "  times as fast as one job", one / two


def predict(bench):
    for case, (ours, theirs) in bench.call(_beside_logistic).items():
        yield f"predict of {case}, ms", 1000 * ours
        yield "  times logistic regression", ours / theirs


def _beside_logistic(data):
    """Both get a frame of just the model's columns, and Handful checks the rows."""
    from sklearn.linear_model import LogisticRegression

    from handful import TeamClassifier

    found = {}
    for name in ("tab_magic", "vehicle"):
        X = _frame(data, name)[:2_000]
        y = X.pop("class")
        ours = TeamClassifier(random_state=0).fit(X, y)
        X = X[ours.model_.columns]
        theirs = LogisticRegression(solver="newton-cholesky").fit(X, y)
        for n_rows, calls in ((1, 200), (1_000_000, 1)):
            rows = pd.DataFrame(np.resize(X, (n_rows, X.shape[1])), columns=X.columns).copy()
            rounds = [[_each(it, rows, calls) for it in (ours, theirs)] for _ in range(5)]
            found[f"{n_rows:,} of {name}"] = np.min(rounds, axis=0).tolist()
    return found


def _each(estimator, rows, calls):
    return (
        timeit.timeit(lambda: estimator.predict(rows), timer=time.process_time, number=calls)
        / calls
    )


def file(bench):
    bench.study("fit", bench.table("tab_magic", 2_000), "--cv", 0)
    path = bench.table("tab_magic", 500_000)
    ours = bench.handful("predict", "out", path, "--probabilities").cpu
    yield "handful predict --probabilities on 500,000 rows", ours
    yield "  pandas reads them", bench.python("-c", f"import pandas; pandas.read_csv('{path}')").cpu


def limit(bench):
    for name, shape in (("orl", ()), ("coil20", ()), ("tab_pendigits", (300_000,))):
        timed = bench.study("fit", bench.table(name, *shape), "--max-time", 10)
        yield f"--max-time 10 on {name}", timed.cpu
        yield "  clock", timed.clock


def atlas(bench):
    from atlas import write_atlas

    if not (path := bench.folder / "atlas.h5ad").exists():
        write_atlas(path, bench.cells)
    fitted = bench.study("fit", path, "--max-columns", 100, target="cell_type")
    yield f"handful fit on an atlas of {bench.cells:,} cells", fitted.cpu
    yield "  handful predict", bench.handful("predict", "out", path, "--probabilities").cpu


def small(bench):
    """The least of three runs."""
    table = bench.table("penguins")
    commands = {
        "Importing scikit-learn and pandas": lambda: bench.python("-c", "import sklearn, pandas"),
        "handful --help": lambda: bench.handful("--help"),
        "handful demo": lambda: bench.handful("demo"),
        "handful fit on penguins": lambda: bench.study("fit", table),
        "  handful predict": lambda: bench.handful("predict", "out", table),
        "  handful score": lambda: bench.handful("score", "out", table, "--target", "class"),
        "  handful show": lambda: bench.handful("show", "out"),
        "  handful export": lambda: bench.handful("export", "out", "--to", "sql"),
    }
    for name, run in commands.items():
        yield name, min(run().cpu for _ in range(3))


ROWS = [narrow, classes, project, classic, demo, compare, twenty, jobs, predict, file, limit, atlas]
ROWS = {row.__name__: row for row in [*ROWS, small]}


def main(args, folder):
    checkouts = [checkout_of(args.against, folder), ROOT] if args.against else [ROOT]
    benches = [Bench(it, Path(folder), args.data.resolve(), args.cells) for it in checkouts]
    print(f"{'':52}" + (f"{'theirs':>9}{'ours':>9}{'ratio':>9}" if args.against else ""))
    for name in args.rows:
        for lines in zip(*(list(ROWS[name](bench)) for bench in benches), strict=True):
            figures = [figure for _, figure in lines]
            figures += [figures[0] / figures[1]] if args.against else []
            print(f"{lines[0][0]:52}" + "".join(f"{it:9.2f}" for it in figures), flush=True)


if __name__ == "__main__":
    parser = datasets.parser(__doc__)
    parser.add_argument("--against", help="another checkout, or a git revision")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS)
    parser.add_argument(
        "--cells", type=int, default=500_000, help="of the atlas; 8 kB of disk each"
    )
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args(), scratch)
