"""Default fits on large generated tables with planted columns: time, memory and what is found.

Each fit has a process of its own, which loads a finished table, so that its peak is the fit's.
"""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import joblib
import numpy as np
from scipy import sparse

from handful import FormulaProjector, TeamClassifier

N_PLANTED, ENTRIES_A_ROW = 5, 100
# Rows and columns: at a tenth of the size, and then in full.
SHAPES = {
    "sparse": [(7_000, 100_000), (70_000, 1_000_000)],
    "tall": [(100_000, 100), (1_000_000, 100)],
    "wide": [(200, 50_000), (200, 500_000)],
}


def generate(kind, n_rows, n_columns, path):
    """Two classes that differ only in the planted columns."""
    generator = np.random.default_rng(0)
    y, planted = np.arange(n_rows) % 2, generator.choice(n_columns, N_PLANTED, replace=False)
    signs = np.outer(2 * y - 1, (-1) ** np.arange(N_PLANTED))
    if kind == "sparse":
        words = (n_columns ** generator.random((n_rows, ENTRIES_A_ROW)) ** 0.5).astype(np.int32)
        rows, which = np.nonzero(generator.random(signs.shape) < 0.22 + 0.18 * signs)
        words[rows, which] = planted[which]
        starts = np.arange(0, words.size + 1, ENTRIES_A_ROW)
        X = sparse.csr_array((np.ones(words.size), words.ravel(), starts), (n_rows, n_columns))
        X.sum_duplicates()
    else:
        X = generator.standard_normal((n_rows, n_columns))
        X[:, planted] += 0.5 * signs
    joblib.dump((X, y, planted), path)


def fit(estimator, path):
    estimator(max_generations=2).fit(np.eye(40), np.arange(40) % 2)  # loads the kernels
    X, y, planted = joblib.load(path)
    size = X.data.nbytes + X.indices.nbytes if sparse.issparse(X) else X.nbytes
    start = time.perf_counter()
    model = estimator(random_state=0).fit(X, y).model_
    models = model, model.front.at_most(N_PLANTED)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    found = (len({f"x{it}" for it in planted} & set(it.columns)) for it in models)
    return seconds, size / 1e9, peak / 1e9, 3 * size / 1e9 + 0.7, len(model.columns), *found


def predict(n_rows=1_000_000):
    """The seconds that a team of 20 columns needs, by the table that holds them."""
    generator = np.random.default_rng(0)
    X = generator.standard_normal((4_000, 100))
    y = (X[:, :20] @ generator.choice([-1, 1], (20, 3))).argmax(axis=1)
    tables = {"dense, 100 columns": generator.standard_normal((n_rows, 100))}
    for width in (100, 1_000_000):
        entries = generator.integers(width, size=20 * n_rows, dtype=np.int32)
        layout = np.ones(len(entries)), entries, np.arange(0, len(entries) + 1, 20)
        tables[f"sparse, {width:,} columns"] = sparse.csr_array(layout, (n_rows, width))
    for title, table in tables.items():
        padded = sparse.hstack([X, sparse.csr_array((len(X), table.shape[1] - 100))])
        front = TeamClassifier(20, max_generations=1, random_state=0).fit(padded, y).front_
        team = max(front, key=lambda model: model.width)
        start = time.perf_counter()
        team.predict(table, as_is=True)
        seconds = time.perf_counter() - start
        print(f"predict {n_rows:,} rows by {team!r}, {title}: {seconds:.2f} s", flush=True)


def apart(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", nargs="*", default=list(SHAPES), choices=list(SHAPES))
    parser.add_argument("--project", action="store_true", help="fit projections, not teams")
    args = parser.parse_args()
    headings = "seconds", "input GB", "peak GB", "allowed", "columns", "planted", "in best 5"
    print(f"{'':28}", *(f"{it:>10}" for it in headings))
    with tempfile.TemporaryDirectory() as folder:
        for kind, shape in [(it, shape) for it in args.kinds for shape in SHAPES[it]]:
            apart(generate, kind, *shape, path := Path(folder) / "table")
            figures = apart(fit, FormulaProjector if args.project else TeamClassifier, path)
            title = "{} {:,} x {:,}".format(kind, *shape)
            print(f"{title:28}", *(f"{it:10.3g}" for it in figures), flush=True)
    if not args.project:
        apart(predict)
