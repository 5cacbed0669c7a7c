"""AnnData's .h5ad. Only the chosen matrix is loaded."""

from collections.abc import Iterator
from typing import Any

from handful.errors import HandfulError
from handful.formula.cells import as_levels
from handful.formula.table import Table
from handful.io import limits
from handful.io.formats.matrices import as_matrix
from handful.io.raw import Raw, Request, distinct, find, listed, texts
from handful.io.source import Source, extra


def read(source: Source, request: Request) -> Iterator[Raw]:
    read_elem = extra("anndata.io", "anndata").read_elem
    with extra("h5py", "anndata").File(source.path, "r") as file:
        paths = {"X": "X", "raw": "raw/X"} | {it: f"layers/{it}" for it in file.get("layers", ())}
        layers = [name for name, path in paths.items() if path in file and _shape(file[path])]
        if not layers or "obs" not in file:
            raise HandfulError(f"{source.name} holds no AnnData matrix. Save it with write_h5ad.")
        layer = find(request.options.layer or "X", layers, "--layer", "matrix")
        stored = file[paths[layer]]
        rows, width = _shape(stored)
        limits.check_shape(rows, width, None if hasattr(stored, "shape") else len(stored["data"]))
        matrix, obs = as_matrix(read_elem(stored)), read_elem(file["obs"])
        genes = read_elem(file["raw/var" if paths[layer] == "raw/X" else "var"]).index
    if matrix.shape != (len(obs), len(genes)):
        raise ValueError(f"the matrix {layer} does not match its obs and var")
    columns = Table(obs).columns(range(obs.shape[1]))
    others = [it for it in layers if it != layer]
    yield Raw(
        matrix,
        distinct(genes),
        ids=texts(map(str, obs.index)),
        extras={
            name: texts(as_levels(it)) for name, it in zip(distinct(obs), columns, strict=True)
        },
        declared={str(name) for name in obs if str(obs[name].dtype) == "category"},
        notes=[f"Read matrix {layer!r}{f'; --layer can choose {listed(others)}' * bool(others)}."],
    )


def _shape(stored: Any) -> Any:
    shape = stored.shape if hasattr(stored, "shape") else stored.attrs["shape"].tolist()
    return tuple(shape or ())
