"""How many jobs a study gets when the user does not say."""

import joblib

from handful.formula.table import Table
from handful.io import limits

MOST = 8  # enough for the six searches of a default study, and modest on a shared server
_PROCESS_BYTES = 700 * 2**20  # of a worker that compiles, before any data


def default_jobs(table: Table) -> int:
    """The cores that this process may use, as far as half of the memory allows."""
    cells = table.data.nnz if table.is_sparse else table.n_rows * table.width
    each = _PROCESS_BYTES + cells * limits.BYTES_A_CELL
    return max(1, min(joblib.cpu_count(), MOST, limits.memory() // 2 // each))
