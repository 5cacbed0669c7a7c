"""Column names that repeat, as gene symbols do, and how a model tells them apart."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any
from zlib import crc32

from handful.errors import HandfulError
from handful.io.identifiers import are_row_numbers
from handful.io.raw import Raw, Request, clean, distinct, folded, listed

ORDER = "column_order"  # what a model remembers, if only their order told its columns apart


def column_names(given: Iterable[Any], request: Request) -> list[str]:
    """Repeats become `A`, `A.1`. A model reads those only in the order of its training file."""
    names = [clean(str(it)) for it in given]
    numbered = distinct(names)
    if numbered == names or request.schema is None or request.is_for_version_1:
        return numbered
    if order_of(names)[ORDER] == request.remembered.get(ORDER):
        return numbered
    counts, wanted = Counter(names), set(map(folded, request.kinds))
    for name, column in zip(names, numbered, strict=True):
        if name and counts[name] > 1 and folded(column) in wanted:
            choices = [it for old, it in zip(names, numbered, strict=True) if old == name]
            raise HandfulError(
                f"The model reads {column!r}, but the data has {counts[name]} named {name!r}, and "
                f"nothing shows which is which. Rename them {listed(choices)}, as they were in "
                "training, or remove those that the model was not fitted on."
            )
    return numbered


def order_of(given: Iterable[Any]) -> dict[str, str]:
    """For `Raw.reading`: a checksum of the names in their order, if any is blank or repeats."""
    names = [clean(str(it)) for it in given]
    if all(names) and len(set(names)) == len(names):
        return {}
    text = "\n".join(names)
    return {ORDER: f"{crc32(text.encode(errors='replace')):08x}"}


def name_columns(raw: Raw, namings: Sequence[Iterable[Any]], request: Request) -> None:
    """Name the columns, which a file may do in several ways: by symbol and by probe, say.

    The first naming counts. Where a name repeats, one that differs for every column is added to
    it, as in `GA_p2`.
    """
    spelled = [["" if it is None else clean(str(it)) for it in names] for names in namings]
    if request.schema is None:
        names = _told_apart(spelled)
    else:
        names = _as_the_model_names(spelled, request)
    raw.names = column_names(names, request)
    raw.reading |= order_of(names)
    if request.is_for_version_1:
        counts = Counter(names)
        repeats = [new for old, new in zip(names, raw.names, strict=True) if counts[old] > 1]
        if used := [it for it in repeats if it in request.kinds]:
            raw.notes.append(
                f"Warning: this model finds {listed(used)} by their order among repeated names. "
                "Keep the order of its training file, or fit it again."
            )


def _told_apart(namings: Sequence[Sequence[str]]) -> list[str]:
    names, *others = namings
    counts = Counter(names)
    unique = (it for it in others if all(it) and len(set(it)) == len(it))
    probes = next((it for it in unique if not are_row_numbers(it)), None)
    if probes is None:
        return list(names)
    return [
        name if name and counts[name] == 1 else _joined(name, probe)
        for name, probe in zip(names, probes, strict=True)
    ]


def _as_the_model_names(namings: Sequence[Sequence[str]], request: Request) -> list[str]:
    """A new file may order its namings otherwise, or hold only one of a gene's probes."""
    wanted = set(map(folded, request.kinds))
    names = list(max(namings, key=lambda it: len(wanted.intersection(map(folded, it)))))
    absent = wanted.difference(map(folded, names))
    for first in namings if absent else ():
        for probes in (it for it in namings if it is not first):
            for at, name in enumerate(map(_joined, first, probes)):
                if folded(name) in absent:
                    names[at] = name
    return names


def _joined(name: str, probe: str) -> str:
    return f"{name}_{probe}" if name else probe
