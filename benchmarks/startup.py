"""How long a new user waits: for help, and for the demo with an empty and a full compile cache."""

import os
import subprocess
import sys
import time
from tempfile import TemporaryDirectory


def seconds(command, folder):
    start, environment = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": f"{folder}/cache"}
    words = [sys.executable, "-m", "handful", *command.split()]
    subprocess.run(words, cwd=folder, env=environment, check=True, capture_output=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        print(f"{'handful demo, compiling':52}{seconds('demo', folder):6.2f} s")
        for command in ("demo", "--help", "predict handful-demo handful-demo/test.csv"):
            least = min(seconds(command, folder) for _ in range(3))
            print(f"{'handful ' + command:52}{least:6.2f} s")
