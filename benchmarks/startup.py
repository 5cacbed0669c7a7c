"""How long a user waits: for help, for the demo with an empty and a full compile cache, and for
a whole `handful fit` of a small table, which must take at most 3 times the import of its libraries.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

TARGET = 3
IMPORT = ["-c", "import sklearn, pandas"]


def seconds(words, folder, **variables):
    """On the clock and of CPU, any workers' included."""
    start, before = time.perf_counter(), os.times()
    environment, command = os.environ | variables, [sys.executable, *words]
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    spent = os.times_result(np.subtract(os.times(), before))
    return time.perf_counter() - start, spent.children_user + spent.children_system


def handful(command):
    return ["-m", "handful", *command.split()]


def show(name, times, more=""):
    print(f"{name:52}{times[0]:6.2f} s, CPU {times[1]:6.2f} s{more}", flush=True)


def first_use(folder):
    cache = {"NUMBA_CACHE_DIR": f"{folder}/cache"}
    show("handful demo, compiling", seconds(handful("demo"), folder, **cache))
    for command in ("demo", "--help", "predict handful-demo handful-demo/test.csv"):
        runs = [seconds(handful(command), folder, **cache) for _ in range(3)]
        show(f"handful {command}", np.min(runs, axis=0))


def small_fit(penguins, folder):
    """The commands take turns, so that a change in the machine's load falls on all alike."""
    fit = [*handful("fit --target species --out out --overwrite"), str(penguins.absolute())]
    commands = {
        IMPORT[1]: IMPORT,
        "handful fit": fit,
        "handful fit --jobs 2": [*fit, "--jobs", "2"],
    }
    seconds(fit, folder)  # compiles
    rounds = [[seconds(it, folder) for it in commands.values()] for _ in range(3)]
    least = np.min(rounds, axis=0)
    ratios = least / least[0]
    for name, times, (clock, cpu) in zip(commands, least, ratios, strict=True):
        show(name, times, f"; {clock:.1f} and {cpu:.1f} times the import")
    return ratios[:, 1].max() <= TARGET


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--penguins", type=Path, metavar="CSV", help="time a fit of this instead")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        if options.penguins is None:
            first_use(folder)
        elif not small_fit(options.penguins, folder):
            sys.exit("The target was missed.")


if __name__ == "__main__":
    main()
