"""The features of single-cell data, which may be genes, antibodies, sample tags and more."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from handful.errors import HandfulError
from handful.io.naming import name_columns
from handful.io.raw import Raw, Request, find, listed

_GENES = "Gene Expression"
_ALL = "all"
_BETWEEN = "; "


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
        columns = np.flatnonzero([it in chosen for it in types]).tolist()
        raw = replace(raw, matrix=raw.matrix[:, columns])
        namings = [[names[at] for at in columns] for names in namings]
        others = [f"{it} ({count:,})" for it, count in counts.items() if it not in chosen]
        raw.notes.append(f"Left out {', '.join(others)}; --feature-type can choose those, or all.")
    if counts and list(counts) != [_GENES]:
        raw.reading["feature_type"] = _BETWEEN.join(chosen)
    name_columns(raw, namings, request)
    return raw


def _chosen(types: list[str], request: Request) -> list[str]:
    if given := request.options.feature_type:
        found = [find(it, [*types, _ALL], "--feature-type", "type of feature") for it in given]
        return [it for it in types if it in found or _ALL in found]
    if remembered := request.remembered.get("feature_type"):
        wanted = remembered.split(_BETWEEN)
        if not set(wanted) & set(types):
            raise HandfulError(
                f"The model was fitted on {listed(wanted)}, but the data has only {listed(types)}. "
                "If one of those holds the same, choose it with --feature-type."
            )
        return [it for it in types if it in wanted]
    return [_GENES] if _GENES in types and not request.is_for_version_1 else types
