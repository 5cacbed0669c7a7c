"""Tables with a gene in each row and a sample in each column."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.io import identifiers
from handful.io.column_types import settle
from handful.io.exclusions import is_id, is_worded
from handful.io.naming import name_columns
from handful.io.raw import Raw, Request, Texts, folded, texts
from handful.io.text.layout import Row
from handful.wording import listed

GEO_START = ("!Series_", "!Sample_", "!series_matrix")

_FEATURE_COUNTS = ["Geneid", "Chr", "Start", "End", "Strand", "Length"]
_STAR_TALLIES = {"N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"}
_FLAGS = {"reverse", "contaminant", "potential contaminant", "only identified by site"}  # MaxQuant
_DECOYS = ("REV__", "CON__")
# Columns that are never samples, though they may hold numbers.
_NAMING = re.compile(
    r"(?i)((entrez|ncbi|hgnc|gene|probe([\W_]?set)?|protein|transcript|feature)[\W_]?)+"
    r"(ids?|name|symbol)?"
)
_DESCRIBING = re.compile(
    r"(?i)id|description|chr(om(osome)?)?|(start|end|stop)([\W_]?pos\w*)?|pos(ition)?|strand"
    r"|width|((gene|transcript|exon|eff(ective)?)[\W_]?)?length|(ncbi[\W_]?)?tax[\W_]?id"
)
_NAMINGS_TRIED = 5
_ROWS_SAMPLED = 1000


def is_feature_counts(head: list[Row]) -> bool:
    return any(cells[: len(_FEATURE_COUNTS)] == _FEATURE_COUNTS for _, cells in head[:5])


def oriented(raw: Raw, request: Request) -> Raw:
    return _transposed(raw, request) if request.options.transpose else raw


def _transposed(raw: Raw, request: Request) -> Raw:
    """Samples by genes, without the columns that describe genes or the rows that are not genes."""
    options, names = request.options, raw.all_names
    given = set(map(folded, [*options.drop, *options.category])) | _FLAGS
    first = {0} if _first_names_genes(raw) else set()
    about = first | {
        at
        for at, name in enumerate(names)
        if folded(name) in given or _NAMING.fullmatch(name) or _DESCRIBING.fullmatch(name)
    }
    worded = _worded(raw, raw.lookups.keys() - about, request)
    samples = [at for at in range(len(names)) if at not in about | worded]
    if not samples:
        raise HandfulError("No column holds numbers. With --transpose, each is to be a sample.")
    result = Raw(np.empty((len(samples), 0)), None, decimal=raw.decimal, notes=raw.notes)
    result.is_measured = result.is_transposed = True
    result.ids = None if raw.names is None else texts(names[at] for at in samples)
    result.about = [names[at] for at in sorted((about | worded) - first)]
    if result.about:
        result.notes.append(f"Left out {listed(result.about)}: about the genes, not samples.")
    naming = first | worded | {at for at in about if _NAMING.fullmatch(names[at])}
    cells = raw.with_columns(samples)
    if namings := _namings(raw, sorted(naming)):
        name_columns(result, namings, request)
        cells = cells.with_rows(_gene_rows(result, cells, _flagged(raw), request))
    _settle_samples(cells, result.faults, request)
    result.matrix = cells.matrix.T.copy()
    result.notes.append("Transposed: each of its columns is a row.")
    return result


def check_samples(raw: Raw) -> None:
    """Only a sample sheet can show that a column with a stray word in it is not a sample."""
    for name in raw.faults if raw.ids is None else raw.ids:
        if name in raw.faults:
            raise HandfulError(raw.faults[name])


def _first_names_genes(raw: Raw) -> bool:
    """In a frame, gene IDs may be whole numbers like the counts beside them."""
    if raw.ids is not None or 0 in raw.lookups:
        return raw.ids is None
    cells, shapes = raw.stored(0), [re.sub(r"\d+", "", name) for name in raw.all_names]
    is_distinct = len(np.unique(cells)) == len(cells) and not (cells % 1).any()
    return is_distinct and shapes[0] not in shapes[1:]


def _worded(raw: Raw, columns: set[int], request: Request) -> set[int]:
    """Those that hold words, apart from any rows of labels or patients."""
    if columns:
        names = raw.texts(0) if raw.ids is None else raw.ids
        is_gene = [not _may_be_role(name or "", request) for name in names]
        raw = raw.with_rows(np.flatnonzero(is_gene)[:_ROWS_SAMPLED])
    return {at for at in columns if is_worded(raw, at)}


def _may_be_role(name: str, request: Request) -> bool:
    return folded(name) in request.roles or identifiers.is_subject(name)


def _namings(raw: Raw, columns: list[int]) -> list[Texts]:
    """The row names and these columns. Row numbers name the genes only if nothing else does."""
    namings = [] if raw.ids is None else [raw.ids]
    namings += [raw.texts(at) for at in columns[:_NAMINGS_TRIED]]
    return sorted(namings, key=identifiers.are_row_numbers)


def _flagged(raw: Raw) -> NDArray[np.bool_]:
    flags = [at for at, name in enumerate(raw.all_names) if folded(name) in _FLAGS]
    return np.any([np.zeros(len(raw.matrix), bool), *(raw.texts(at) == "+" for at in flags)], 0)


def _gene_rows(result: Raw, cells: Raw, flagged: Any, request: Request) -> NDArray[np.intp]:
    """The rows that are genes. Any of labels, groups or IDs go to the result's extras."""
    names = result.all_names
    for row, name in enumerate(names):
        if _may_be_role(name, request):
            one = cells.with_rows(np.array([row]))
            found = texts(one.texts(at)[0] for at in range(one.matrix.shape[1]))
            is_input = folded(name) in request.kept or name.upper() == "PID"  # which is a gene too
            if folded(name) in request.roles or (not is_input and is_id(name, found)):
                result.extras[name] = found
    unwanted = set(map(folded, request.options.drop))
    dropped = [name for name in names if folded(name) in unwanted]
    result.about += dropped
    tallies = [name for name in names if name.startswith("__") or name in _STAR_TALLIES]
    decoys = [name for row, name in enumerate(names) if flagged[row] or name.startswith(_DECOYS)]
    gone = {*result.extras, *dropped}
    for reason, suspects in (("tallies of reads", tallies), ("decoys or contaminants", decoys)):
        if others := [name for name in suspects if folded(name) not in request.kept]:
            result.notes.append(f"Left out {listed(others)}: {reason}, not genes.")
            gone.update(others)
    if request.schema and not request.expected.isdisjoint(map(folded, names)):
        # Words in a row that the model does not read, such as one of labels, are no fault.
        gone.update(name for name in names if folded(name) not in request.expected)
    result.names = [name for name in names if name not in gone]
    return np.flatnonzero([name not in gone for name in names])


def _settle_samples(cells: Raw, faults: dict[str, str], request: Request) -> None:
    for at in list(cells.lookups):
        try:
            settle(cells, at, "number", request, is_input=False)
        except HandfulError as error:
            faults[cells.name(at)] = (
                f"{error} If the column is not a sample, leave it out with --drop, or name the "
                "samples in a sheet given to --labels."
            )


def geo_annotations(lines: Iterable[str], n_samples: int) -> dict[str, Texts]:
    """What a series matrix says of its samples: titles, sources and "key: value" traits.

    A name that a sample has already becomes `name_ch2` in the second channel, and else `name.1`.
    """
    found: dict[str, list[str | None]] = defaultdict(lambda: [None] * n_samples)
    rows = csv.reader((line for line in lines if line.startswith("!Sample_")), "excel-tab")
    entries = sorted(rows, key=lambda entry: entry[0].endswith("_ch2"))
    in_first_channel: set[str] = set()
    for field, *cells in entries:
        for sample, cell in enumerate(cells[:n_samples]):
            name, value = field.removeprefix("!Sample_"), cell
            if name.startswith("characteristics") and ": " in cell:
                name, value = cell.split(": ", 1)
            if not field.endswith("_ch2"):
                in_first_channel.add(name)
            elif name in in_first_channel:
                name += "_ch2"
            for choice in chain([name], (f"{name}.{repeat}" for repeat in count(1))):
                if found[choice][sample] is None:
                    found[choice][sample] = value
                    break
    return {name: texts(cells) for name, cells in found.items()}
