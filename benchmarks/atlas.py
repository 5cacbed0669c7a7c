"""Time and memory of `handful fit`, `predict` and `score` on a generated cell atlas."""

import argparse
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np
import pandas as pd
import psutil
from anndata.io import write_elem

import handful

GENES, ENTRIES, TYPES, MARKERS = 20_000, 1_000, 50, 2
SHOWN = 0.8  # the chance that a cell shows each marker of its type
BLOCK = 5_000


def write_atlas(path, n_cells):
    """Returns each cell's type, and each type's markers.

    Genes lie in bands of different widths, and a cell has one gene of each band. So some genes are
    in every cell and most are rare. The commonest type has 500 times the cells of the rarest.
    """
    rng = np.random.default_rng(0)
    widths = 1 + rng.multinomial(GENES - ENTRIES, rng.dirichlet(np.ones(ENTRIES)))
    firsts = np.cumsum(widths) - widths
    bands = rng.choice(np.flatnonzero(widths >= 10), (TYPES, MARKERS), replace=False)
    shares = np.geomspace(500, 1, TYPES)
    types = rng.choice(TYPES, n_cells, p=shares / shares.sum())
    labels = pd.Categorical([f"type{it:02}" for it in types])
    with h5py.File(path, "w") as file:
        file.attrs.update({"encoding-type": "anndata", "encoding-version": "0.1.0"})
        cells = [f"cell{at}" for at in range(n_cells)]
        write_elem(file, "obs", pd.DataFrame({"cell_type": labels}, cells))
        write_elem(file, "var", pd.DataFrame(index=[f"g{at}" for at in range(GENES)]))
        X = file.create_group("X")
        X.attrs.update({"encoding-type": "csr_matrix", "encoding-version": "0.1.0"})
        X.attrs["shape"], X["indptr"] = (n_cells, GENES), np.arange(n_cells + 1) * ENTRIES
        data = X.create_dataset("data", n_cells * ENTRIES, np.float32)
        indices = X.create_dataset("indices", n_cells * ENTRIES, np.int32)
        for start in range(0, n_cells, BLOCK):
            own = bands[types[start : start + BLOCK]]
            shape = len(own), ENTRIES
            genes = firsts + (rng.random(shape) * widths).astype(np.int32)
            counts = 1 + np.floor(rng.standard_exponential(shape, np.float32))
            rows, which = np.nonzero(rng.random(own.shape) < SHOWN)
            genes[rows, own[rows, which]] = firsts[own[rows, which]]
            counts[rows, own[rows, which]] = 1 + rng.poisson(4, len(rows))
            part = slice(start * ENTRIES, (start + len(own)) * ENTRIES)
            data[part], indices[part] = counts.ravel(), genes.ravel()
    return np.asarray(labels), [{f"g{at}" for at in it} for it in firsts[bands]]


def measure(words, output):
    """Run a command. Its memory is the most that its processes were seen to hold together."""
    start, peak, cpu = time.perf_counter(), 0, {}
    with output.open("w") as file:
        command = [Path(sys.executable).with_name("handful"), *map(str, words)]
        process = psutil.Popen(command, stdout=file)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(it.memory_info().rss for it in family))
                cpu |= {it.pid: sum(it.cpu_times()[:2]) for it in family}
            time.sleep(0.1)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    seconds, cpu_seconds = time.perf_counter() - start, sum(cpu.values())
    print(
        f"{words[0]:8}{seconds:5.0f} s{cpu_seconds:6.0f} s of CPU{peak / 1e9:6.2f} GB", flush=True
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `fit`.")
    parser.add_argument("--cells", type=int, default=500_000)
    parser.add_argument("--scratch", help="A folder with room for 8 kB a cell.")
    given, fitting = parser.parse_known_args()
    print(f"{given.cells:,} cells by {GENES:,} genes, on {os.cpu_count()} cores", flush=True)
    with TemporaryDirectory(dir=given.scratch) as folder:
        path, out, text = (Path(folder, it) for it in ("atlas.h5ad", "model", "output.txt"))
        labels, markers = write_atlas(path, given.cells)
        target = ["--target", "cell_type"]
        measure(["fit", path, *target, "--max-columns", 100, "--out", out, *fitting], text)
        model = handful.load(out / "model.json")
        found = [len(it.intersection(model.columns)) for it in markers]
        print(f"Of its {len(model.columns)} genes, {sum(found)} are planted markers.")
        print(f"{np.count_nonzero(found)} of {TYPES} types have one or more.")
        measure(["score", out, path, *target], text)
        measure(["predict", out, path, "--probabilities"], text)
        answers = pd.read_csv(text)
    recall = (answers.prediction == labels).groupby(labels).mean()
    print(f"Balanced accuracy on all the cells: {recall.mean():.3f}")
    shares = pd.Series(labels).value_counts(normalize=True)
    ratios = [answers[f"p_{label}"].mean() / share for label, share in shares.items()]
    print(f"Each type's mean risk is {min(ratios):.2f} to {max(ratios):.2f} times its share.")


if __name__ == "__main__":
    main()
