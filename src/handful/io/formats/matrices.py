"""What the readers of bare matrices share."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from handful.errors import HandfulError
from handful.formula.table import widened
from handful.io import limits


def as_matrix(data: Any) -> Any:
    """As float64: CSR if it is sparse."""
    if data.ndim != 2 or data.dtype.kind not in "biuf":
        raise HandfulError(
            f"The data is {data.dtype} of shape {data.shape}. Give a matrix of real numbers."
        )
    rows, columns = data.shape
    limits.check_shape(rows, columns, data.nnz if sparse.issparse(data) else None)
    if not sparse.issparse(data):
        return np.asarray(data, dtype=np.float64)
    if data.format in ("csr", "csc", "bsr"):
        data.check_format(full_check=True)  # SciPy would follow a wild index out of its arrays
    matrix = sparse.csr_array(widened(data))
    matrix.sum_duplicates()
    return matrix


def beside(path: Path, *names: str) -> Path | None:
    """The first of these files, or of their gzipped forms, that lies in the same folder."""
    paths = (path.with_name(name + suffix) for name in names for suffix in ("", ".gz"))
    return next((it for it in paths if it.is_file()), None)
