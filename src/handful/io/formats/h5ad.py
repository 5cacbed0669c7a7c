"""AnnData's .h5ad, of which only the chosen matrix is loaded, and 10x Genomics' .h5."""

import warnings
from collections.abc import Iterator
from typing import Any

from scipy import sparse

from handful.errors import HandfulError
from handful.formula.cells import as_levels
from handful.formula.table import Table
from handful.io import limits
from handful.io.formats.features import with_features
from handful.io.formats.matrices import as_matrix
from handful.io.raw import Raw, Request, distinct, find, listed, texts
from handful.io.source import Source, extra

_RAW = "raw/X"
_NAMINGS = ("gene_ids", "gene_id", "gene_symbols", "feature_name")  # usual columns of `var`


def read(source: Source, request: Request) -> Iterator[Raw]:
    extra("anndata.io", "anndata")
    with extra("h5py", "anndata").File(source.path, "r") as file:
        if "obs" in file:
            yield _anndata(file, source, request)
            return
        runs = [it for it in file.values() if hasattr(it, "keys") and "barcodes" in it]
        if len(runs) != 1:
            raise HandfulError(
                f"{source.name} is an HDF5 file, but neither AnnData nor a single 10x matrix: it "
                f"holds {listed(list(file))}. Open it in Python, and save it with write_h5ad."
            )
        yield _tenx(runs[0], request)


def _anndata(file: Any, source: Source, request: Request) -> Raw:
    paths = _matrices(file)
    if not paths:
        raise HandfulError(f"{source.name} holds no AnnData matrix. Save it with write_h5ad.")
    layer = _layer(paths, source, request)
    matrix, obs, var = _parts(file, paths[layer], source)
    if matrix.shape != (len(obs), len(var)):
        raise ValueError(f"the matrix {layer} does not match its obs and var")
    columns = Table(obs).columns(range(obs.shape[1]))
    others = [it for it in paths if it != layer]
    raw = Raw(
        as_matrix(matrix),
        None,
        ids=texts(map(str, obs.index)),
        extras={
            name: texts(as_levels(it)) for name, it in zip(distinct(obs), columns, strict=True)
        },
        declared={str(name) for name in obs if str(obs[name].dtype) == "category"},
        reading={} if layer == "X" else {"layer": layer},
        notes=[f"Read matrix {layer!r}{f'; --layer can choose {listed(others)}' * bool(others)}."],
    )
    namings = [var.index, *(var[it] for it in _NAMINGS if it in var)]
    types = list(map(str, var["feature_types"])) if "feature_types" in var else None
    return with_features(raw, [list(map(str, it)) for it in namings], types, request)


def _matrices(file: Any) -> dict[str, str]:
    """Each matrix's path, by its name for --layer. Where two would share a name, by its path."""
    named = [("X", "X"), ("raw", _RAW), *((it, f"layers/{it}") for it in file.get("layers", ()))]
    named = [(name, path) for name, path in named if _shape(_stored(file, path))]
    names = [name for name, _ in named]
    return {name if names.count(name) == 1 else path: path for name, path in named}


def _layer(paths: dict[str, str], source: Source, request: Request) -> str:
    given, remembered = request.options.layer, request.remembered.get("layer")
    wanted = given or remembered or "X"
    if wanted == "raw" and {_RAW, "layers/raw"} <= paths.keys():
        raise HandfulError(
            f"{source.name} has both .raw and a layer named raw. Choose one: "
            f"--layer {_RAW} or --layer layers/raw."
        )
    by_path = {path: name for name, path in paths.items()}
    if wanted in paths or wanted in by_path:
        return wanted if wanted in paths else by_path[wanted]
    if given:
        return find(given, list(paths), "--layer", "matrix")
    whose = ", which the model was fitted on" * bool(request.schema)
    raise HandfulError(
        f"{source.name} has no matrix {wanted!r}{whose}. Add it, or name with --layer the one of "
        f"{listed(list(paths))} that holds such values."
    )


def _parts(file: Any, path: str, source: Source) -> tuple[Any, Any, Any]:
    """The matrix at this path, with its obs and var."""
    anndata, stored = extra("anndata", "anndata"), _stored(file, path)
    rows, width = _shape(stored)
    limits.check_shape(rows, width, None if hasattr(stored, "shape") else len(stored["data"]))
    if "encoding-type" in file.attrs:
        parts = stored, file["obs"], file["raw/var" if path == _RAW else "var"]
        matrix, obs, var = map(anndata.io.read_elem, parts)
        return matrix, obs, var
    with warnings.catch_warnings(action="ignore"):  # about the layouts before AnnData 0.8
        whole = anndata.read_h5ad(source.path)
    part = whole.raw if path == _RAW else whole
    matrix = whole.layers[path.partition("/")[2]] if path.startswith("layers/") else part.X
    return matrix, whole.obs, part.var


def _stored(file: Any, path: str) -> Any:
    return file.get(path, file.get("raw.X") if path == _RAW else None)


def _shape(stored: Any) -> tuple[int, ...]:
    if stored is None or hasattr(stored, "shape"):
        return tuple(getattr(stored, "shape", None) or ())
    return tuple(map(int, stored.attrs.get("shape", stored.attrs.get("h5sparse_shape", ()))))


def _tenx(run: Any, request: Request) -> Raw:
    """Cell Ranger stores genes by cells as CSC, which is cells by genes as CSR."""

    def strings(path: str) -> list[str]:
        return run[path].asstr("utf-8")[:].tolist()

    width, rows = map(int, run["shape"][:])
    limits.check_shape(rows, width, len(run["data"]))
    matrix = sparse.csr_array((run["data"][:], run["indices"][:], run["indptr"][:]), (rows, width))
    raw = Raw(as_matrix(matrix), None, ids=texts(strings("barcodes")))
    raw.notes.append("Read as 10x data: cells by genes.")
    if "features" not in run:  # before Cell Ranger 3
        return with_features(raw, [strings("gene_names"), strings("genes")], None, request)
    namings = [strings("features/name"), strings("features/id")]
    return with_features(raw, namings, strings("features/feature_type"), request)
