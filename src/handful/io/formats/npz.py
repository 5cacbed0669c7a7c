"""SciPy's sparse .npz, and NumPy's with X (or CSR parts), y and feature_names."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib import format as npy
from scipy import sparse

from handful.errors import HandfulError
from handful.formula.cells import as_levels
from handful.io import limits
from handful.io.formats.matrices import as_matrix
from handful.io.naming import name_columns
from handful.io.raw import Raw, Request, distinct, listed, texts
from handful.io.sidecars import check_count
from handful.io.source import Source

_PARTS = {"X", "data", "indices", "indptr", "shape", "format", "row", "col", "coords", "offsets"}


def read(source: Source, request: Request) -> Iterator[Raw]:
    limits.check_archive(source.path)
    with source.path.open("rb") as stream, np.load(stream, allow_pickle=False) as file:
        if request.names_only and "feature_names" in file:
            yield Raw(np.empty((0, 0)), distinct(file["feature_names"].astype(str)))
            return
        matrix = _matrix(file, source)
        raw = Raw(as_matrix(matrix.T if request.options.transpose else matrix), None)
        if "feature_names" in file:
            names = file["feature_names"].astype(str)
            check_count(names, raw.matrix.shape[1], "feature_names", "columns")
            name_columns(raw, [names], request)
        for key in sorted(file.keys() - _PARTS - {"feature_names", "_is_array"}):
            if (cells := file[key]).shape == raw.matrix.shape[:1]:
                raw.extras[key] = texts(
                    as_levels(cells.astype(str) if cells.dtype.kind == "S" else cells)
                )
    raw.label = "y" if "y" in raw.extras else None
    yield raw


def _check_claim(file: Any) -> None:
    """NumPy allocates whatever an array's header claims, before it reads the array."""
    with file.zip.open("X.npy") as member:
        is_short = npy.read_magic(member) == (1, 0)
        shape = (npy.read_array_header_1_0 if is_short else npy.read_array_header_2_0)(member)[0]
    if len(shape) == 2:
        limits.check_shape(*shape)


def _matrix(file: Any, source: Source) -> Any:
    if "X" in file:
        _check_claim(file)
        return file["X"]
    if not {"data", "shape"} <= file.keys():
        raise HandfulError(
            f"{source.name} holds {listed(list(file))}, but no matrix. "
            "Save one with scipy.sparse.save_npz, or with numpy.savez under the name X."
        )
    rows, columns = file["shape"].tolist()
    limits.check_shape(rows, columns, 0)
    if "format" in file:
        return sparse.load_npz(source.path)
    return sparse.csr_array((file["data"], file["indices"], file["indptr"]), shape=(rows, columns))
