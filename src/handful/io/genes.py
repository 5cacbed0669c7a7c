"""Tables with a gene in each row and a sample in each column."""

import csv
from collections.abc import Iterable

import numpy as np

from handful.errors import HandfulError
from handful.formula.cells import as_levels
from handful.formula.table import Table
from handful.io import kinds
from handful.io.layout import Row
from handful.io.raw import Raw, Request, Texts, distinct, folded, listed, texts

GEO_START = ("!Series_", "!Sample_", "!series_matrix")

_FEATURE_COUNTS = ["Geneid", "Chr", "Start", "End", "Strand", "Length"]
_STAR_TALLIES = {"N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"}


def is_feature_counts(head: list[Row]) -> bool:
    return any(cells[: len(_FEATURE_COUNTS)] == _FEATURE_COUNTS for _, cells in head[:5])


def transposed(raw: Raw, request: Request) -> Raw:
    """Samples by genes, without the columns that describe genes or the rows that tally reads."""
    names, whole = raw.all_names, Table(raw.matrix, None, dict(raw.lookups))
    first = int(raw.ids is None and 0 in raw.lookups)  # the column of gene names, if it has a name
    given = raw.texts(0) if first else raw.ids
    genes = None if given is None else distinct(it or "" for it in given)
    roles: dict[str, int] = {}
    if genes is not None:
        genes, roles = _keep_gene_rows(raw, genes, request)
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
        genes,
        ids=None if raw.names is None else texts(names[at] for at in samples),
        extras={
            name: texts(as_levels(cells)[0] for cells in whole[[row]].columns(samples))
            for name, row in roles.items()
        },
        decimal=raw.decimal,
        notes=[*raw.notes, "Transposed: each of its columns is a row."],
    )


def _keep_gene_rows(
    raw: Raw, genes: list[str], request: Request
) -> tuple[list[str], dict[str, int]]:
    """Returns the genes that are left, and the places of any rows of labels, groups or IDs."""
    wanted = set(map(folded, request.roles))
    roles = {name: row for row, name in enumerate(genes) if folded(name) in wanted}
    if tallies := [it for it in genes if it.startswith("__") or it in _STAR_TALLIES]:
        raw.notes.append(f"Left out {listed(tallies)}: tallies of reads, not genes.")
    gone = {*tallies, *roles}
    if request.schema and not request.expected.isdisjoint(map(folded, genes)):
        # Words in a row that the model does not read, such as one of labels, are no fault.
        gone.update(name for name in genes if folded(name) not in request.expected)
    rows = np.array([name not in gone for name in genes])
    raw.matrix = raw.matrix[rows]
    raw.lines = None if raw.lines is None else raw.lines[rows]
    return [name for name in genes if name not in gone], roles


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
