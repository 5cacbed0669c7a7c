"""One way to reach the columns of an array, a sparse matrix or a data frame."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError


class Table:
    """Rows by columns, left in the caller's own container, with column names if there are any."""

    def __init__(self, data: Any, names: Sequence[Any] | None = None) -> None:
        self.is_sparse = hasattr(data, "tocsc")
        self.is_frame = hasattr(data, "columns") and hasattr(data, "dtypes")
        self.data: Any = data if self.is_sparse or self.is_frame else _array(data)
        if len(self.data.shape) != 2:
            raise HandfulError(
                f"Expected a 2D table of rows by columns, but its shape is {self.data.shape}. "
                "Reshape your data: X.reshape(1, -1) for one row, X.reshape(-1, 1) for one column."
            )
        self.n_rows, self.width = self.data.shape
        # As in scikit-learn, a frame whose columns are merely numbered has no names.
        if names is None and self.is_frame and any(isinstance(it, str) for it in data.columns):
            names = list(data.columns)
        self.names = None if names is None else [str(name) for name in names]
        if self.names is not None and len(self.names) != self.width:
            raise HandfulError(
                f"There are {len(self.names)} names for {self.width} columns. Give one for each."
            )

    @classmethod
    def of(cls, data: Any) -> "Table":
        return data if isinstance(data, Table) else cls(data)

    def name(self, position: int) -> str:
        return f"x{position}" if self.names is None else self.names[position]

    def columns(self, positions: Sequence[int]) -> Iterator[NDArray[Any]]:
        """The cells of these columns, one column at a time. Missing ones are None or NaN."""
        if self.is_sparse:
            part = widened(self._compressed()[:, list(positions)]).tocsc()
            return (part[:, [at]].toarray().ravel() for at in range(len(positions)))
        if not self.is_frame:
            return (self.data[:, at] for at in positions)
        if hasattr(self.data, "iloc"):
            return (_pandas_cells(self.data.iloc[:, at]) for at in positions)
        return (self.data.to_series(at).to_numpy() for at in positions)

    def rows(self, rows: NDArray[np.intp]) -> "Table":
        if hasattr(self.data, "iloc"):
            return Table(self.data.iloc[rows], self.names)
        return Table((self._compressed() if self.is_sparse else self.data)[rows], self.names)

    def _compressed(self) -> Any:
        return self.data if self.data.format in ("csr", "csc") else widened(self.data).tocsr()


def widened(matrix: Any) -> Any:
    """A sparse matrix as float64, sharing its indices.

    SciPy's `astype` would first sum repeated entries in the narrow type, where they overflow.
    """
    if matrix.format not in ("csr", "csc"):
        matrix = matrix.tocoo()
    data = matrix.data.astype(np.result_type(matrix.dtype, float), copy=False)
    layout = (matrix.coords,) if matrix.format == "coo" else (matrix.indices, matrix.indptr)
    return type(matrix)((data, *layout), shape=matrix.shape)


def _array(data: Any) -> NDArray[Any]:
    if np.ma.isMaskedArray(data):
        return np.ma.filled(data.astype(float), np.nan)
    try:
        array = np.asarray(data)
    except ValueError:
        raise HandfulError("The rows differ in length. Give every row the same columns.") from None
    # NumPy turns a list that mixes words and numbers into words alone.
    return np.asarray(data, dtype=object) if array.dtype.kind == "U" else array


def _pandas_cells(series: Any) -> NDArray[Any]:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind != "O":
        return series.to_numpy()
    if series.dtype.kind in "biuf":
        return series.to_numpy(dtype=float, na_value=np.nan)
    return series.astype(object).to_numpy(dtype=object, na_value=None)
