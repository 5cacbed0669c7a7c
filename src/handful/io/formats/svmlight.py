"""svmlight and libsvm files. scikit-learn's reader is not used, as predicting never imports it."""

import re
from array import array
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from handful.errors import HandfulError
from handful.io.naming import read_names
from handful.io.raw import Raw, Request, texts
from handful.io.source import Source, check_shape

_LANDMARK = "common_index"
_LINE = re.compile(
    r"(?:([^\s:,]++)(?:\s++|$))?(?:qid:\S++\s*+)?((?:[0-9]{1,18}+:[^\s:_]++(?:\s++|$))*+)"
)


def read(source: Source, request: Request) -> Iterator[Raw]:
    """Columns are named by the file's own indices, so no name depends on which of them occur."""
    labels, starts, indices, values = [], [0], array("q"), array("d")
    for number, line in enumerate(source.lines(), start=1):
        if text := line.partition("#")[0].strip():
            try:
                labels.append(_parse(text, indices, values))
            except ValueError:
                raise HandfulError(
                    f"Line {number} of {source.name} begins {text[:40]!r}, and is not one label "
                    "followed by index:value pairs, each index once. Correct or remove it."
                ) from None
            starts.append(len(indices))
    columns = np.array(indices)
    _check_first_index(columns, request, source)
    first, n_columns = _span(columns, request)
    check_shape(len(labels), n_columns, len(columns))
    rows = np.repeat(np.arange(len(labels)), np.diff(starts))
    known = (columns >= first) & (columns < first + n_columns)
    entries = np.array(values)[known], (rows[known], columns[known] - first)
    is_named = request.schema is None or request.schema.first_index is not None
    yield Raw(
        sparse.csr_array(entries, shape=(len(labels), n_columns)),
        [f"x{first + at}" for at in range(n_columns)] if is_named else None,
        extras={"label": texts(labels)},
        label="label",
        first_index=first,
        reading={} if request.schema else _landmark(columns),
        notes=[f"Its first column has index {first}."],
    )


def _parse(text: str, indices: "array[int]", values: "array[float]") -> str | None:
    """Add a line's entries, and return its label."""
    if not (match := _LINE.fullmatch(text)):
        raise ValueError
    fields = match[2].replace(":", " ").split()
    found = list(map(int, fields[::2]))
    if len(set(found)) < len(found):
        raise ValueError
    indices.extend(found)
    values.extend(map(float, fields[1::2]))
    return match[1]


def _span(columns: np.ndarray, request: Request) -> tuple[int, int]:
    """The index of the first column, and how many there are."""
    schema, has_zero = request.schema, bool((columns == 0).any())
    first = 0 if has_zero else 1
    if schema is not None and schema.first_index is not None:
        first = schema.first_index
    last = int(columns.max(initial=0))
    if request.options.names:
        n_columns = len(read_names(request.options.names, request))
        if schema is None and last >= first + n_columns:
            raise HandfulError(
                f"The data has index {last:,}, but --names has {n_columns:,} names. "
                "Give one for each column."
            )
        return first, n_columns
    if schema is None:
        return first, last + 1 - first
    if schema.first_index is None:
        if not has_zero and last != schema.width:
            raise HandfulError(
                "The model was not fitted on an svmlight file, and this one does not show whether "
                "its indices start at 0 or at 1. Add the entry 0:0 to a line if they start at 0, "
                f"or {schema.width}:0 if at 1."
            )
        return first, schema.width
    # Columns left out in training make the model's width less than the file's.
    named = [int(name[1:]) for name in request.column_types if re.fullmatch(r"x[0-9]+", name)]
    return first, max(schema.width, max(named, default=0) + 1 - first)


def _landmark(columns: np.ndarray) -> dict[str, str]:
    """For a model to remember: the commonest index whose neighbours are far rarer."""
    indices, counts = np.unique(columns, return_counts=True)
    count_of = dict(zip(indices.tolist(), counts.tolist(), strict=True))
    for index in sorted(count_of, key=count_of.__getitem__, reverse=True):
        if all(_is_far_more(count_of[index], count_of.get(index + step, 0)) for step in (-1, 1)):
            return {_LANDMARK: str(index)}
    return {}


def _is_far_more(count: int, other: int) -> bool:
    """Twice as many, and by three standard errors."""
    return count > 2 * other and (count - other) ** 2 > 9 * (count + other)


def _check_first_index(columns: np.ndarray, request: Request, source: Source) -> None:
    """Refuse a file that counts from 0 where the training file counted from 1, or the reverse."""
    if request.schema is None or (first := request.schema.first_index) is None:
        return
    has_zero = bool((columns == 0).any())
    if has_zero and first == 0:
        return
    is_shifted = has_zero or (first == 0 and columns.max(initial=0) == _span(columns, request)[1])
    if (landmark := request.remembered.get(_LANDMARK, "")).isdecimal():
        moved, kept = (
            int(np.sum(columns == int(landmark) + shift)) for shift in (1 - 2 * first, 0)
        )
        is_shifted = _is_far_more(moved, kept) or (is_shifted and not _is_far_more(kept, moved))
    if is_shifted:
        remedy = "remove its entries for index 0" if has_zero else "add the entry 0:0 to a line"
        hint = f" If it is numbered as in training, {remedy}." if has_zero or first == 0 else ""
        raise HandfulError(
            f"The model's indices start at {first}, but those of {source.name} seem to start at "
            f"{1 - first}, so every column would be off by one. Save it again with "
            f"zero_based={first == 0}.{hint}"
        )
