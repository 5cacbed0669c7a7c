"""AnnData, in memory or in an .h5ad file, and 10x Genomics' .h5. Matrices stay on disk for now."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from handful.errors import HandfulError
from handful.io.formats.frames import factorized
from handful.io.formats.matrices import as_matrix
from handful.io.naming import with_features
from handful.io.raw import Raw, Request, Texts, distinct, find, folded, texts
from handful.io.source import Source, extra
from handful.io.stored import Stored
from handful.schema.table import Table, decoded
from handful.wording import listed

_RAW = "raw/X"
_NAMINGS = ("gene_ids", "gene_id", "gene_symbols", "feature_name")  # usual columns of `var`


def read(source: Source, request: Request) -> Iterator[Raw]:
    extra("anndata.io", "anndata")
    with extra("h5py", "anndata").File(source.path, "r") as file:
        if "obs" in file:
            matrices = {"X": file.get("X"), _RAW: file.get(_RAW, file.get("raw.X"))}
            matrices |= {f"layers/{name}": it for name, it in file.get("layers", {}).items()}
            yield _cells(matrices, lambda path: _frames(file, path), source.name, request)
            return
        runs = [it for it in file.values() if hasattr(it, "keys") and "barcodes" in it]
        if len(runs) != 1:
            raise HandfulError(
                f"{source.name} is an HDF5 file, but neither AnnData nor a single 10x matrix: it "
                f"holds {listed(list(file))}. Open it in Python, and save it with write_h5ad."
            )
        yield _tenx(runs[0], request)


def from_anndata(cells: Any, name: str, request: Request) -> Raw:
    matrices = {"X": cells.X, _RAW: None if cells.raw is None else cells.raw.X}
    matrices |= {f"layers/{layer}": it for layer, it in cells.layers.items() if layer}
    return _cells(matrices, lambda path: _frames_of(cells, path), name, request)


def _cells(
    matrices: dict[str, Any], frames: Callable[[str], Any], name: str, request: Request
) -> Raw:
    """`matrices` are by their paths in an .h5ad file, and `frames` gives a path's obs and var."""
    paths = _by_layer([path for path, it in matrices.items() if _shape(it)])
    if not paths:
        raise HandfulError(f"{name} holds no AnnData matrix. Save it with write_h5ad.")
    layer = _layer(paths, name, request)
    matrix = _matrix(matrices[paths[layer]])
    obs, var = frames(paths[layer])
    if matrix.shape != (len(obs), len(var)):
        raise ValueError(f"the matrix {layer} does not match its obs and var")
    others = [it for it in paths if it != layer]
    raw = Raw(
        matrix,
        None,
        ids=texts(map(str, obs.index)),
        extras={it: _column(obs, at, it, request) for at, it in enumerate(distinct(obs))},
        declared={str(it) for it in obs if str(obs[it].dtype) == "category"},
        reading={} if layer == "X" else {"layer": layer},
        notes=[f"Read matrix {layer!r}{f'; --layer can choose {listed(others)}' * bool(others)}."],
    )
    namings = [var.index, *(var[it] for it in _NAMINGS if it in var)]
    types = list(map(str, var["feature_types"])) if "feature_types" in var else None
    return with_features(raw, [list(map(str, it)) for it in namings], types, request)


def _column(obs: Any, at: int, name: str, request: Request) -> Texts:
    """As text, an atlas's obs takes gigabytes, so a column that nothing asks for is left empty."""
    if not request.wants(name) and folded(name) not in request.kept:
        return np.broadcast_to(np.array(None), len(obs))
    return decoded(*factorized(next(Table(obs).columns([at]))))


def _by_layer(paths: list[str]) -> dict[str, str]:
    """Each matrix's path, by its name for --layer. Where two would share a name, by its path."""
    names = ["raw" if it == _RAW else it.removeprefix("layers/") for it in paths]
    return {
        it if names.count(it) == 1 else path: path for it, path in zip(names, paths, strict=True)
    }


def _layer(paths: dict[str, str], name: str, request: Request) -> str:
    given, remembered = request.options.layer, request.remembered.get("layer")
    wanted = given or remembered or "X"
    if wanted == "raw" and {_RAW, "layers/raw"} <= paths.keys():
        raise HandfulError(
            f"{name} has both .raw and a layer named raw. Choose one: "
            f"--layer {_RAW} or --layer layers/raw."
        )
    by_path = {path: it for it, path in paths.items()}
    if wanted in paths or wanted in by_path:
        return wanted if wanted in paths else by_path[wanted]
    if given:
        return find(given, list(paths), "--layer", "matrix")
    whose = ", which the model was fitted on" * bool(request.schema)
    raise HandfulError(
        f"{name} has no matrix {wanted!r}{whose}. Add it, or name with --layer the one of "
        f"{listed(list(paths))} that holds such values."
    )


def _frames(file: Any, path: str) -> tuple[Any, Any]:
    anndata = extra("anndata", "anndata")
    if "encoding-type" in file.attrs:
        var = file["raw/var" if path == _RAW else "var"]
        return anndata.io.read_elem(file["obs"]), anndata.io.read_elem(var)
    with warnings.catch_warnings(action="ignore"):  # about the layouts before AnnData 0.8
        cells = anndata.read_h5ad(file.filename, backed="r")
    cells.file.close()
    return _frames_of(cells, path)


def _frames_of(cells: Any, path: str) -> tuple[Any, Any]:
    return cells.obs, (cells.raw if path == _RAW else cells).var


def _matrix(matrix: Any) -> Any:
    node = getattr(matrix, "group", matrix)  # of an AnnData that is backed by its file
    if not hasattr(node, "attrs"):
        return as_matrix(matrix.copy())  # which sorts the entries in place
    layout = node.attrs.get("encoding-type", node.attrs.get("h5sparse_format"))
    return Stored.of(node, _shape(node), by_rows="csc" not in str(layout))


def _shape(matrix: Any) -> tuple[int, ...]:
    if matrix is None or hasattr(matrix, "shape"):
        return tuple(getattr(matrix, "shape", None) or ())
    return tuple(matrix.attrs.get("shape", matrix.attrs.get("h5sparse_shape", ())))


def _tenx(run: Any, request: Request) -> Raw:
    """Cell Ranger stores genes by cells as CSC, which is cells by genes as CSR."""

    def strings(path: str) -> list[str]:
        return run[path].asstr("utf-8")[:].tolist()

    raw = Raw(Stored.of(run, run["shape"][:][::-1]), None, ids=texts(strings("barcodes")))
    raw.notes.append("Read as 10x data: cells by genes.")
    if "features" not in run:  # before Cell Ranger 3
        return with_features(raw, [strings("gene_names"), strings("genes")], None, request)
    namings = [strings("features/name"), strings("features/id")]
    return with_features(raw, namings, strings("features/feature_type"), request)
