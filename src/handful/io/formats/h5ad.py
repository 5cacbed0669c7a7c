"""AnnData, in memory or in an .h5ad file, and 10x Genomics' .h5. Matrices stay on disk for now."""

import warnings
from collections.abc import Callable, Collection, Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from handful.errors import HandfulError
from handful.io.formats.frames import factorized
from handful.io.formats.matrices import as_matrix
from handful.io.formats.stored import Stored
from handful.io.naming import with_features
from handful.io.options import ReadOptions
from handful.io.raw import Raw, Request, Texts, distinct, find, folded, texts
from handful.io.source import Source, extra
from handful.schema.table import Rules, Table, decoded
from handful.wording import listed

_RAW = "raw/X"
_NAMINGS = ("gene_ids", "gene_id", "gene_symbols", "feature_name")  # usual columns of `var`


def read(source: Source, request: Request) -> Iterator[Raw]:
    extra("anndata.io", "anndata")
    with extra("h5py", "anndata").File(source.path, "r") as file:
        if "obs" in file:
            matrices = {"X": file.get("X"), _RAW: file.get(_RAW, file.get("raw.X"))}
            matrices |= {f"layers/{name}": node for name, node in file.get("layers", {}).items()}
            yield _cells(matrices, lambda path: _frames(file, path), source.name, request)
            return
        runs = [node for node in file.values() if hasattr(node, "keys") and "barcodes" in node]
        if len(runs) != 1:
            raise HandfulError(
                f"{source.name} is an HDF5 file, but neither AnnData nor a single 10x matrix: it "
                f"holds {listed(list(file))}. Open it in Python, and save it with write_h5ad."
            )
        yield _tenx(runs[0], request)


def from_anndata(cells: Any, request: Request) -> Raw:
    matrices = {"X": cells.X, _RAW: None if cells.raw is None else cells.raw.X}
    matrices |= {f"layers/{layer}": matrix for layer, matrix in cells.layers.items() if layer}
    return _cells(matrices, lambda path: _frames_of(cells, path), "The AnnData", request)


def whole_table(cells: Any, require: Any) -> Table:
    """All of an AnnData's `X`, and then the columns of its `obs` that an estimator requires."""
    options = ReadOptions(feature_type=["all"] if "feature_types" in cells.var else [])
    raw = from_anndata(cells, Request(options))
    matrix = raw.matrix.load() if isinstance(raw.matrix, Stored) else raw.matrix
    names, lookups = list(raw.all_names), {}
    if isinstance(require, str) or not isinstance(require, Collection):
        require = [require]
    for name in cells.obs.columns.difference(names).intersection(list(require)):
        if cells.obs[name].dtype.kind in "biuf":
            column = cells.obs[name].to_numpy(float, na_value=np.nan)
        else:
            codes, levels = pd.factorize(cells.obs[name])
            column = np.where(codes < 0, np.nan, codes)
            lookups[len(names)] = np.asarray(levels, object)
        parts = [matrix, column[:, None]]
        matrix = sparse.hstack(parts, format="csr") if sparse.issparse(matrix) else np.hstack(parts)
        names.append(name)
    return Table(matrix, names, lookups, Rules(reading=tuple(raw.reading.items())))


def _cells(
    matrices: dict[str, Any], frames: Callable[[str], Any], name: str, request: Request
) -> Raw:
    """`matrices` are by their paths in an .h5ad file, and `frames` gives a path's obs and var."""
    paths = _by_layer([path for path, matrix in matrices.items() if _shape(matrix)])
    if not paths:
        raise HandfulError(f"{name} holds no AnnData matrix. Save it with write_h5ad.")
    layer = _layer(paths, name, request)
    matrix = _matrix(matrices[paths[layer]])
    obs, var = frames(paths[layer])
    if matrix.shape != (len(obs), len(var)):
        raise ValueError(f"the matrix {layer} does not match its obs and var")
    others = [other for other in paths if other != layer]
    hint = f"; --layer can choose {listed(others)}" if others else ""
    raw = Raw(
        matrix,
        None,
        ids=texts(map(str, obs.index)),
        extras={key: _column(obs, at, key, request) for at, key in enumerate(distinct(obs))},
        declared={str(key) for key in obs if str(obs[key].dtype) == "category"},
        reading={} if layer == "X" else {"layer": layer},
        notes=[f"Read matrix {layer!r}{hint}."],
    )
    namings = [var.index, *(var[key] for key in _NAMINGS if key in var)]
    types = list(map(str, var["feature_types"])) if "feature_types" in var else None
    return with_features(raw, [list(map(str, naming)) for naming in namings], types, request)


def _column(obs: Any, at: int, name: str, request: Request) -> Texts:
    """As text, an atlas's obs takes gigabytes, so a column that nothing asks for is left empty."""
    if not request.wants(name) and folded(name) not in request.kept:
        return np.broadcast_to(np.array(None), len(obs))
    return decoded(*factorized(next(Table(obs).columns([at]))))


def _by_layer(paths: list[str]) -> dict[str, str]:
    """Each matrix's path, by its name for --layer. Where two would share a name, by its path."""
    names = ["raw" if path == _RAW else path.removeprefix("layers/") for path in paths]
    named = zip(names, paths, strict=True)
    return {name if names.count(name) == 1 else path: path for name, path in named}


def _layer(paths: dict[str, str], name: str, request: Request) -> str:
    wanted = request.options.layer or request.remembered.get("layer") or "X"
    if wanted == "raw" and {_RAW, "layers/raw"} <= paths.keys():
        raise HandfulError(
            f"{name} has both .raw and a layer named raw. Choose one: "
            f"--layer {_RAW} or --layer layers/raw."
        )
    if wanted in paths:
        return wanted
    for layer, path in paths.items():
        if wanted == path:
            return layer
    if request.options.layer:
        return find(wanted, list(paths), "--layer", "matrix")
    whose = ", which the model was fitted on" if request.schema else ""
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
