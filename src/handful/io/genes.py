"""Tables with a gene in each row and a sample in each column."""

import csv
from collections.abc import Iterable

import numpy as np

from handful.errors import HandfulError
from handful.io import kinds
from handful.io.layout import Row
from handful.io.raw import Raw, Request, Texts, distinct, listed, texts

GEO_START = ("!Series_", "!Sample_", "!series_matrix")

_FEATURE_COUNTS = ["Geneid", "Chr", "Start", "End", "Strand", "Length"]
_STAR_TALLIES = {"N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"}


def is_feature_counts(head: list[Row]) -> bool:
    return any(cells[: len(_FEATURE_COUNTS)] == _FEATURE_COUNTS for _, cells in head[:5])


def transposed(raw: Raw, request: Request) -> Raw:
    """Samples by genes, without the columns that describe genes or the rows that tally reads."""
    names = raw.all_names
    first = int(raw.ids is None and 0 in raw.lookups)  # the column of gene names, if it has a name
    genes = raw.texts(0) if first else raw.ids
    if genes is not None and (tallies := [it for it in genes if _is_tally(it)]):
        rows = np.array([not _is_tally(it) for it in genes])
        genes, raw.matrix = genes[rows], raw.matrix[rows]
        raw.lines = None if raw.lines is None else raw.lines[rows]
        raw.notes.append(f"Left out {listed(tallies)}: tallies of reads, not genes.")
    start = len(_FEATURE_COUNTS) if names[: len(_FEATURE_COUNTS)] == _FEATURE_COUNTS else first
    for at in [it for it in raw.lookups if it >= start]:
        kinds.settle(raw, at, None, request.options)
    samples = [at for at in range(start, len(names)) if at not in raw.lookups]
    if about := [names[at] for at in sorted(set(range(first, len(names))) - set(samples))]:
        raw.notes.append(f"Left out {listed(about)}: about the genes, not samples.")
    if not samples:
        raise HandfulError("No column holds numbers. With --transpose, each is to be a sample.")
    return Raw(
        raw.matrix[:, samples].T.copy(),
        None if genes is None else distinct(it or "" for it in genes),
        ids=None if raw.names is None else texts(names[at] for at in samples),
        decimal=raw.decimal,
        notes=[*raw.notes, "Transposed: each of its columns is a row."],
    )


def geo_annotations(lines: Iterable[str], n_samples: int) -> dict[str, Texts]:
    """What a series matrix says of its samples: titles, sources and "key: value" traits."""
    found: dict[str, list[str | None]] = {}
    for field, *cells in csv.reader((it for it in lines if it.startswith("!Sample_")), "excel-tab"):
        for sample, cell in enumerate(cells[:n_samples]):
            name, value = field.removeprefix("!Sample_"), cell
            if name.startswith("characteristics") and ": " in cell:
                name, value = cell.split(": ", 1)
            found.setdefault(name, [None] * n_samples)[sample] = value
    return {name: texts(cells) for name, cells in found.items()}


def _is_tally(name: str | None) -> bool:
    return name is not None and (name.startswith("__") or name in _STAR_TALLIES)
