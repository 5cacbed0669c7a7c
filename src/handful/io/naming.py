"""The names of a matrix's columns and rows: files that list them, and names that repeat."""

from collections import Counter
from collections.abc import Iterable, Sequence, Sized
from dataclasses import replace
from typing import Any
from zlib import crc32

import numpy as np

from handful.errors import HandfulError
from handful.io.identifiers import are_row_numbers
from handful.io.options import FilePath
from handful.io.raw import Raw, Request, clean, distinct, find, folded, texts
from handful.io.source import opened
from handful.wording import listed

ORDER = "column_order"  # what a model remembers, if only their order told its columns apart

_GENES = "Gene Expression"
_ALL = "all"
_BETWEEN = "; "


def column_names(given: Iterable[Any], request: Request) -> list[str]:
    """Repeats become `A`, `A.1`. A model reads those only in the order of its training file."""
    names = [clean(str(name)) for name in given]
    numbered = distinct(names)
    if numbered == names or request.schema is None or request.is_for_version_1:
        return numbered
    if order_of(names)[ORDER] == request.remembered.get(ORDER):
        return numbered
    counts, wanted = Counter(names), set(map(folded, request.column_types))
    for name, column in zip(names, numbered, strict=True):
        if name and counts[name] > 1 and folded(column) in wanted:
            choices = [new for old, new in zip(names, numbered, strict=True) if old == name]
            raise HandfulError(
                f"The model reads {column!r}, but the data has {counts[name]} named {name!r}, and "
                f"nothing shows which is which. Rename them {listed(choices)}, as they were in "
                "training, or remove those that the model was not fitted on."
            )
    return numbered


def order_of(given: Iterable[Any]) -> dict[str, str]:
    """For `Raw.reading`: a checksum of the names in their order, if any is blank or repeats."""
    names = [clean(str(name)) for name in given]
    if all(names) and len(set(names)) == len(names):
        return {}
    text = "\n".join(names)
    return {ORDER: f"{crc32(text.encode(errors='replace')):08x}"}


def name_columns(raw: Raw, namings: Sequence[Iterable[Any]], request: Request) -> None:
    """Name the columns, which a file may do in several ways: by symbol and by probe, say.

    The first naming counts. Where a name repeats, one that differs for every column is added to
    it, as in `GA_p2`.
    """
    spelled = [["" if name is None else clean(str(name)) for name in names] for names in namings]
    if request.schema is None:
        names = _told_apart(spelled)
    else:
        names = _as_the_model_names(spelled, request)
    raw.names = column_names(names, request)
    raw.reading |= order_of(names)
    if request.is_for_version_1:
        counts = Counter(names)
        repeats = [new for old, new in zip(names, raw.names, strict=True) if counts[old] > 1]
        if used := [name for name in repeats if name in request.column_types]:
            raw.notes.append(
                f"Warning: this model finds {listed(used)} by their order among repeated names. "
                "Keep the order of its training file, or fit it again."
            )


def _told_apart(namings: Sequence[Sequence[str]]) -> list[str]:
    names, *others = namings
    counts = Counter(names)
    unique = (naming for naming in others if all(naming) and len(set(naming)) == len(naming))
    probes = next((naming for naming in unique if not are_row_numbers(naming)), None)
    if probes is None:
        return list(names)
    return [
        name if name and counts[name] == 1 else _joined(name, probe)
        for name, probe in zip(names, probes, strict=True)
    ]


def _as_the_model_names(namings: Sequence[Sequence[str]], request: Request) -> list[str]:
    """A new file may order its namings otherwise, or hold only one of a gene's probes."""
    wanted = set(map(folded, request.column_types))
    names = list(max(namings, key=lambda naming: len(wanted.intersection(map(folded, naming)))))
    absent = wanted.difference(map(folded, names))
    for first in namings if absent else ():
        for probes in (naming for naming in namings if naming is not first):
            for at, name in enumerate(map(_joined, first, probes)):
                if folded(name) in absent:
                    names[at] = name
    return names


def _joined(name: str, probe: str) -> str:
    return f"{name}_{probe}" if name else probe


def read_lines(path: FilePath, request: Request) -> list[str]:
    with opened(path, request.options.encoding) as source:
        lines = [line.strip() for line in source.lines()]
    while lines and not lines[-1]:
        lines.pop()
    return lines


def read_names(path: FilePath, request: Request) -> list[str]:
    """Of lines with several tab-separated fields, the first."""
    return [line.partition("\t")[0] for line in read_lines(path, request)]


def apply_names(raw: Raw, request: Request) -> None:
    n_rows, n_columns = raw.matrix.shape
    if path := request.options.names:
        names = read_names(path, request)
        check_count(names, n_columns, str(path), "columns")
        name_columns(raw, [names], request)
    if path := request.options.row_names:
        raw.ids = texts(read_names(path, request))
        check_count(raw.ids, n_rows, str(path), "rows")


def check_count(entries: Sized, expected: int, where: str, what: str) -> None:
    if len(entries) != expected:
        raise HandfulError(
            f"{where} has {len(entries):,} entries, but the data has {expected:,} {what}. "
            "Give one for each, with no header; or --transpose if the matrix lies the other way."
        )


def with_features(
    raw: Raw, namings: Sequence[Sequence[str]], types: Sequence[str] | None, request: Request
) -> Raw:
    """With the columns of the types that are wanted, under their names."""
    raw.is_measured = True
    if types is None and request.options.feature_type and not request.schema:
        raise HandfulError("The data does not give its features' types. Leave out --feature-type.")
    counts = Counter(types or ())
    chosen = _chosen(list(counts), request) if counts else []
    if types is not None and len(chosen) < len(counts):
        columns = np.flatnonzero([feature_type in chosen for feature_type in types]).tolist()
        raw = replace(raw, matrix=raw.matrix[:, columns])
        namings = [[names[at] for at in columns] for names in namings]
        others = [f"{other} ({count:,})" for other, count in counts.items() if other not in chosen]
        raw.notes.append(f"Left out {', '.join(others)}; --feature-type can choose those, or all.")
    if counts and list(counts) != [_GENES]:
        raw.reading["feature_type"] = _BETWEEN.join(chosen)
    name_columns(raw, namings, request)
    return raw


def _chosen(types: list[str], request: Request) -> list[str]:
    if given := request.options.feature_type:
        found = [find(name, [*types, _ALL], "--feature-type", "type of feature") for name in given]
        return [feature_type for feature_type in types if feature_type in found or _ALL in found]
    if remembered := request.remembered.get("feature_type"):
        wanted = remembered.split(_BETWEEN)
        if not set(wanted) & set(types):
            raise HandfulError(
                f"The model was fitted on {listed(wanted)}, but the data has only {listed(types)}. "
                "If one of those holds the same, choose it with --feature-type."
            )
        return [feature_type for feature_type in types if feature_type in wanted]
    return [_GENES] if _GENES in types and not request.is_for_version_1 else types
