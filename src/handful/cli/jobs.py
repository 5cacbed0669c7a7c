"""How many jobs a study gets when the user does not say."""

import tempfile

import joblib
import psutil

from handful.formula.table import Table
from handful.io import limits

MOST = 8  # enough for the six searches of a default study, and modest on a shared server
_PROCESS_BYTES = 700 * 2**20  # of a worker that compiles, before any data


def default_jobs(table: Table) -> int:
    """The idle cores, as far as half of the memory allows."""
    try:
        tempfile.gettempdir()
    except OSError:  # joblib's workers need one
        return 1
    cells = table.data.nnz if table.is_sparse else table.n_rows * table.width
    each = _PROCESS_BYTES + cells * limits.BYTES_A_CELL
    most = 1 if table.rules.stands_for else MOST  # a sampled file is meant to need little memory
    return max(1, min(_idle_cores(), most, limits.memory() // 2 // each))


def _idle_cores() -> int:
    """Starting a worker takes seconds of CPU, which on a busy core slows a small study down."""
    idle = sum(1 - busy / 100 for busy in psutil.cpu_percent(interval=0.1, percpu=True))
    return min(round(idle), joblib.cpu_count())  # which knows a container's limit
