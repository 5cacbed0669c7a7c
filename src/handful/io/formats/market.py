"""Matrix Market files, plain or in a 10x Genomics folder."""

from collections.abc import Iterator
from pathlib import Path

from scipy.io import mminfo, mmread
from scipy.sparse import coo_array

from handful.errors import HandfulError
from handful.io import limits
from handful.io.formats.features import with_features
from handful.io.formats.matrices import as_matrix, beside
from handful.io.raw import Raw, Request, texts
from handful.io.sidecars import check_count, read_lines, read_names
from handful.io.source import Source


def read(source: Source, request: Request) -> Iterator[Raw]:
    path = _matrix_in(source) if source.path.is_dir() else source.path
    prefix, is_10x, _ = path.name.rpartition("matrix.mtx")
    features = beside(path, f"{prefix}features.tsv", f"{prefix}genes.tsv") if is_10x else None
    barcodes = beside(path, f"{prefix}barcodes.tsv") if features else None
    rows, columns, entries, layout, *_ = mminfo(path)
    turned = bool(features) or request.options.transpose
    shape = (columns, rows) if turned else (rows, columns)
    if request.names_only:
        limits.check_shape(*shape, 0)
        matrix = coo_array((rows, columns))
    else:
        limits.check_shape(*shape, entries if layout == "coordinate" else None)
        limits.check_shape(1, 1, Source(path, source.name).n_lines)
        matrix = mmread(path)
    raw = Raw(as_matrix(matrix.T if turned else matrix), None)
    if barcodes:
        raw.ids = texts(read_names(barcodes, request))
        check_count(raw.ids, shape[0], barcodes.name, "cells")
    if features:
        lines = [it.split("\t") for it in read_lines(features, request)]
        check_count(lines, shape[1], features.name, "genes")
        raw.notes.append(f"Read as 10x data: cells by the genes of {features.name}.")
        ids, symbols = [it[0] for it in lines], [it[:2][-1] for it in lines]
        types = [it[2] for it in lines] if all(len(it) > 2 for it in lines) else None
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
