"""Bare matrices: .npz, Matrix Market and the UCI Bag of Words layout."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from scipy import sparse
from scipy.io import mminfo, mmread

from handful.errors import HandfulError
from handful.io.naming import check_count, name_columns, read_lines, read_names, with_features
from handful.io.raw import Raw, Request, distinct, texts
from handful.io.source import Source, check_archive, check_shape
from handful.schema.cells import as_levels
from handful.schema.table import widened
from handful.wording import listed

_PARTS = {"X", "data", "indices", "indptr", "shape", "format", "row", "col", "coords", "offsets"}


def as_matrix(data: Any) -> Any:
    """As float64: CSR if it is sparse."""
    if data.ndim != 2 or data.dtype.kind not in "biuf":
        raise HandfulError(
            f"The data is {data.dtype} of shape {data.shape}. Give a matrix of real numbers."
        )
    rows, columns = data.shape
    check_shape(rows, columns, data.nnz if sparse.issparse(data) else None)
    if not sparse.issparse(data):
        return np.asarray(data, dtype=np.float64)
    if data.format in ("csr", "csc", "bsr"):
        data.check_format(full_check=True)  # SciPy would follow a wild index out of its arrays
    matrix = sparse.csr_array(widened(data))
    matrix.sum_duplicates()
    return matrix


def _beside(path: Path, *names: str) -> Path | None:
    """The first of these files, or of their gzipped forms, that lies in the same folder."""
    paths = (path.with_name(name + suffix) for name in names for suffix in ("", ".gz"))
    return next((candidate for candidate in paths if candidate.is_file()), None)


def read_npz(source: Source, request: Request) -> Iterator[Raw]:
    check_archive(source.path)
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
                cells = cells.astype(str) if cells.dtype.kind == "S" else cells
                raw.extras[key] = texts(as_levels(cells))
    raw.label = "y" if "y" in raw.extras else None
    yield raw


def _matrix(file: Any, source: Source) -> Any:
    if "X" in file:
        # NumPy allocates whatever an array's header claims, before it reads the array.
        with file.zip.open("X.npy") as member:
            is_short = npy.read_magic(member) == (1, 0)
            read_header = npy.read_array_header_1_0 if is_short else npy.read_array_header_2_0
            if len(shape := read_header(member)[0]) == 2:
                check_shape(*shape)
        return file["X"]
    if not {"data", "shape"} <= file.keys():
        raise HandfulError(
            f"{source.name} holds {listed(list(file))}, but no matrix. "
            "Save one with scipy.sparse.save_npz, or with numpy.savez under the name X."
        )
    rows, columns = file["shape"].tolist()
    check_shape(rows, columns, 0)
    if "format" in file:
        return sparse.load_npz(source.path)
    return sparse.csr_array((file["data"], file["indices"], file["indptr"]), shape=(rows, columns))


def read_market(source: Source, request: Request) -> Iterator[Raw]:
    path = _matrix_in(source) if source.path.is_dir() else source.path
    prefix, is_10x, _ = path.name.rpartition("matrix.mtx")
    features = _beside(path, f"{prefix}features.tsv", f"{prefix}genes.tsv") if is_10x else None
    barcodes = _beside(path, f"{prefix}barcodes.tsv") if features else None
    rows, columns, entries, layout, *_ = mminfo(path)
    turned = bool(features) or request.options.transpose
    shape = (columns, rows) if turned else (rows, columns)
    if request.names_only:
        check_shape(*shape, 0)
        matrix = sparse.coo_array((rows, columns))
    else:
        check_shape(*shape, entries if layout == "coordinate" else None)
        check_shape(1, 1, Source(path, source.name).n_lines)
        matrix = mmread(path)
    raw = Raw(as_matrix(matrix.T if turned else matrix), None)
    if barcodes:
        raw.ids = texts(read_names(barcodes, request))
        check_count(raw.ids, shape[0], barcodes.name, "cells")
    if features:
        lines = [line.split("\t") for line in read_lines(features, request)]
        check_count(lines, shape[1], features.name, "genes")
        raw.notes.append(f"Read as 10x data: cells by the genes of {features.name}.")
        ids, symbols = [fields[0] for fields in lines], [fields[:2][-1] for fields in lines]
        types = [fields[2] for fields in lines] if min(map(len, lines), default=0) > 2 else None
        raw = with_features(raw, [symbols, ids], types, request)
    yield raw


def _matrix_in(folder: Source) -> Path:
    found = sorted([*folder.path.glob("*matrix.mtx"), *folder.path.glob("*matrix.mtx.gz")])
    if len(found) != 1:
        raise HandfulError(
            f"{folder.name} is a folder with {len(found) or 'no'} matrix.mtx files. "
            "Give a data file, a 10x folder with one matrix, or a folder of .parquet files."
        )
    return found[0]


def read_docword(source: Source, request: Request) -> Iterator[Raw]:
    name = source.path.name.removesuffix(".gz")
    vocab = _beside(source.path, name.replace("docword", "vocab", 1)) if "docword" in name else None
    names = distinct(read_names(vocab, request)) if vocab else None
    if names and request.names_only:
        yield Raw(np.empty((0, 0)), names)
        return
    lines = (line for line in source.lines() if line.strip())
    try:
        documents, words, count = map(int, islice(lines, 3))
        check_shape(documents, words, max(count, source.n_lines))
        # The first line is added because NumPy warns of an empty input.
        entries = np.loadtxt(chain(["0 0 0"], lines), dtype=np.int64, ndmin=2, comments=None)[1:]
        rows, columns, counts = entries.T.reshape(3, count)
        matrix = sparse.coo_array((counts, (rows - 1, columns - 1)), (documents, words))
    except HandfulError:
        raise
    except (ValueError, OverflowError):
        raise HandfulError(
            f"{source.name} is not a whole docword file: three lines should count its documents, "
            "words and entries, and a line for each entry should follow, with its document, word "
            "and count. Get it again."
        ) from None
    if vocab:
        check_count(names or (), words, vocab.name, "words")
    yield Raw(as_matrix(matrix), names, is_measured=True)
