"""One way to reach the columns of an array, a sparse matrix or a data frame."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError

Normalize = Literal["log1p", "cpm"]

_MOST_DENSE_CELLS = 2**28  # 2 GB
_FEW_CELLS = 1_000  # so many are copied sooner than pandas finds one column


@dataclass(frozen=True)
class Rules:
    """How a model is to read a table, where its cells cannot say. Columns go by position."""

    text: tuple[int, ...] = ()  # free text, read as word counts
    counts: tuple[int, ...] = ()  # raw counts, read through `normalize`
    normalize: Normalize | None = None
    first_index: int | None = None  # of the svmlight file that the table came from
    reading: tuple[tuple[str, str], ...] = ()  # options to read new files with: ("layer", "raw")
    # If the rows are a sample: for each label, how many rows of the file one of them stands for.
    stands_for: tuple[tuple[Any, float], ...] = ()
    is_sample: bool = False  # as they may be with no labels to weigh

    def weights(self, labels: NDArray[Any]) -> NDArray[np.float64]:
        """How many rows of the file each row with these labels stands for."""
        weights = np.ones(len(labels))
        for label, weight in self.stands_for:
            weights[labels == label] = weight
        return weights


class Table:
    """Rows by columns, left in the caller's own container, with column names if there are any.

    A matrix holds categories, text or dates as codes: `lookups` gives, by the column's position,
    the cell that each code stands for. NaN is a missing cell there too.
    """

    def __init__(
        self,
        data: Any,
        names: Sequence[Any] | None = None,
        lookups: Mapping[int, NDArray[Any]] | None = None,
        rules: Rules | None = None,
    ) -> None:
        self.lookups, self.rules = lookups or {}, rules or Rules()
        self.is_sparse = hasattr(data, "tocsc")
        self.is_frame = all(
            hasattr(type(data), member) for member in ("shape", "columns", "dtypes")
        )
        self.data: Any = data if self.is_sparse or self.is_frame else _array(data)
        if len(self.data.shape) != 2:
            raise HandfulError(
                f"Expected a 2D table of rows by columns, but its shape is {self.data.shape}. "
                "Reshape your data: X.reshape(1, -1) for one row, X.reshape(-1, 1) for one column."
            )
        self.n_rows, self.n_columns = self.shape = self.data.shape
        # Columns 0, 1, 2, ... are pandas' way to have no names. Other numbers may be genes' IDs.
        if names is None and self.is_frame and list(data.columns) != list(range(self.n_columns)):
            names = list(data.columns)
        self.names = None if names is None else [str(name) for name in names]
        if self.names is not None and len(self.names) != self.n_columns:
            raise HandfulError(
                f"There are {len(self.names)} names for {self.n_columns} columns. "
                "Give one for each."
            )

    @classmethod
    def of(cls, data: Any, names: Sequence[Any] | None = None) -> "Table":
        if not isinstance(data, Table):
            return cls(data, names)
        return data if names is None else cls(data.data, names, data.lookups, data.rules)

    def name(self, position: int) -> str:
        return f"x{position}" if self.names is None else self.names[position]

    def columns(self, positions: Sequence[int]) -> Iterator[NDArray[Any]]:
        """The cells of these columns, one column at a time. Missing ones are None or NaN."""
        for at, cells in zip(positions, self._stored(positions), strict=True):
            yield decoded(cells, self.lookups[at]) if at in self.lookups else cells

    def _stored(self, positions: Sequence[int]) -> Iterator[NDArray[Any]]:
        if self.is_sparse:
            part = widened(self.compressed()[:, list(positions)]).tocsc()
            ends = map(slice, part.indptr, part.indptr[1:])
            return (_summed(part.indices[at], part.data[at], self.n_rows) for at in ends)
        if not self.is_frame:
            return (_array_cells(self.data[:, at]) for at in positions)
        if not hasattr(self.data, "iloc"):
            return (self.data.to_series(at).to_numpy() for at in positions)
        if self.n_rows * self.n_columns <= _FEW_CELLS and set(self.data.dtypes) == {
            np.dtype(float)
        }:
            return iter(self.data.to_numpy().T[list(positions)])
        return (_pandas_cells(self.data.iloc[:, at]) for at in positions)

    def rows(self, rows: NDArray[np.intp]) -> "Table":
        whole = self.compressed() if self.is_sparse else getattr(self.data, "iloc", self.data)
        return Table(whole[rows], self.names, self.lookups, self.rules)

    def __getitem__(self, rows: Any) -> "Table":
        """Some rows. scikit-learn's splitters ask for them as `X[rows, ...]`."""
        return self.rows(np.arange(self.n_rows)[rows].reshape(-1))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        """The cells, for other libraries: floats, or objects if some are categories or text."""
        if self.is_sparse and self.n_rows * self.n_columns > _MOST_DENSE_CELLS:
            raise HandfulError(
                f"{self!r} is sparse, and too large to make dense. Its `data` is the SciPy matrix."
            )
        if self.is_sparse or self.is_frame:
            cells = widened(self.data).toarray() if self.is_sparse else self.data.to_numpy()
        else:
            cells = self.data
        if self.lookups:
            cells, positions = cells.astype(object), list(self.lookups)
            for at, column in zip(positions, self.columns(positions), strict=True):
                cells[:, at] = list(column)
        return np.array(cells, dtype=dtype, copy=copy)

    def __len__(self) -> int:
        return self.n_rows

    def __repr__(self) -> str:
        return f"<Table of {self.n_rows:,} rows by {self.n_columns:,} columns>"

    def compressed(self) -> Any:
        return self.data if self.data.format in ("csr", "csc") else widened(self.data).tocsr()


def decoded(codes: NDArray[Any], lookup: NDArray[Any]) -> NDArray[Any]:
    """The cells that the codes stand for."""
    missing = np.array([None]).astype(lookup.dtype)  # None, NaN or NaT
    return np.append(lookup, missing)[np.where(np.isnan(codes), -1, codes).astype(np.intp)]


def widened(matrix: Any) -> Any:
    """A sparse matrix as float64, sharing its indices.

    SciPy's `astype` would first sum repeated entries in the narrow type, where they overflow.
    """
    if matrix.format not in ("csr", "csc"):
        matrix = matrix.tocoo()
    data = matrix.data.astype(np.result_type(matrix.dtype, float), copy=False)
    layout = (matrix.coords,) if matrix.format == "coo" else (matrix.indices, matrix.indptr)
    return type(matrix)((data, *layout), shape=matrix.shape)


def _summed(rows: NDArray[Any], entries: NDArray[Any], n_rows: int) -> NDArray[Any]:
    cells = np.zeros(n_rows, entries.dtype)
    np.add.at(cells, rows, entries)
    return cells


def _array(data: Any) -> NDArray[Any]:
    if np.ma.isMaskedArray(data):
        return np.ma.filled(data.astype(float), np.nan)
    try:
        array = np.asarray(data)
    except ValueError:
        raise HandfulError("The rows differ in length. Give every row the same columns.") from None
    if not array.ndim:
        raise HandfulError(
            f"Cannot use a {type(data).__name__} as a table. Give an array, a sparse matrix, "
            "a data frame in memory, or the X of what handful.read returns."
        )
    # NumPy turns a list that mixes words and numbers into words alone.
    return np.asarray(data, dtype=object) if array.dtype.kind == "U" else array


def _array_cells(cells: NDArray[Any]) -> NDArray[Any]:
    if cells.dtype.kind != "O":
        return cells
    import pandas as pd  # slow to import, and only it knows its own marks for a missing cell

    return _pandas_cells(pd.Series(cells, dtype=object))


def _pandas_cells(series: Any) -> NDArray[Any]:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind != "O":
        return series.to_numpy()
    if series.dtype.kind in "biuf":
        return series.to_numpy(dtype=float, na_value=np.nan)
    return series.astype(object).to_numpy(dtype=object, na_value=None)
