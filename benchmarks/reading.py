"""How long files take to read, beside pandas."""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import handful


def best_times(jobs, repeats):
    """Each job's least processor time. They take turns, so that a busy machine slows all alike."""
    times = np.empty((repeats, len(jobs)))
    for repeat, at in np.ndindex(times.shape):
        start = time.process_time()
        jobs[at]()
        times[repeat, at] = time.process_time() - start
    return times.min(axis=0)


def write_table(path, rows, columns, spelling, missing, quote=""):
    rng = np.random.default_rng(0)
    with path.open("w") as file:
        print(*(f"g{at}" for at in range(columns)), "class", sep=",", file=file)
        for row in range(rows):
            cells = [spelling % value for value in rng.lognormal(3, 1, columns).tolist()]
            for at in np.flatnonzero(rng.random(columns) < missing):
                cells[at] = "NA"
            print(",".join(cells), quote + "ab"[row % 2] + quote, sep=",", file=file)


def time_table(path, repeats):
    jobs = [lambda: handful.read(path, target="class"), lambda: pd.read_csv(path, low_memory=False)]
    ours, theirs = best_times(jobs, repeats)
    return f"handful {ours:5.2f} s   pandas {theirs:5.2f} s   ratio {ours / theirs:.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    cases = {
        "200 x 50,000, counts": (200, 50_000, "%d", 0),
        "200 x 50,000, 6 digits": (200, 50_000, "%.6g", 0),
        "200 x 50,000, 6 digits, 1% NA": (200, 50_000, "%.6g", 0.01),
        "200 x 50,000, 17 digits": (200, 50_000, "%r", 0),
        "200,000 x 20, 6 digits": (200_000, 20, "%.6g", 0),
        "200,000 x 20, quoted labels": (200_000, 20, "%.6g", 0, '"'),
    }
    print(f"pandas {pd.__version__}")
    with TemporaryDirectory() as folder:
        for name, case in cases.items():
            write_table(path := Path(folder, "table.csv"), *case)
            print(f"{name:32}{time_table(path, repeats)}", flush=True)


if __name__ == "__main__":
    main()
