"""WEKA's ARFF, dense and sparse."""

import csv
import re
from array import array
from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any

import arff
import numpy as np
from scipy import sparse

from handful.errors import HandfulError
from handful.io import limits
from handful.io.raw import Raw, Request, coded, distinct, folded
from handful.io.source import Source
from handful.io.spelling import is_padded, plain_numbers

_TYPE = re.compile(r"""(?i)^(@attribute (?:'[^']*'|"[^"]*"|\S+)) +(integer|date)\b.*""")
# liac-arff has no dates, and cuts the fraction off an "integer", which to WEKA is any number.
_READ_AS = {"integer": "numeric", "date": "string"}


def read(source: Source, request: Request) -> Iterator[Raw]:
    first_row = next((it for it in _lines(source) if it[:1] not in "%@"), "")
    is_sparse = first_row.startswith("{")
    kind = arff.LOD_GEN if is_sparse else arff.DENSE_GEN
    numbers = count(1)  # keeps pace with the lines that the library has taken
    lines = (line for line, _ in zip(_lines(source), numbers, strict=False))
    try:
        content = arff.load(lines, return_type=kind)
        limits.check_shape(source.n_lines, len(content["attributes"]), 0 if is_sparse else None)
        raw = _table(content["attributes"], content["data"], request)
    except HandfulError:
        raise
    except (arff.ArffException, ValueError, TypeError, IndexError, csv.Error) as error:
        # The library's own text fails on a % in the data, and has no line for a data row.
        fault = type(error).__name__ if isinstance(error, arff.ArffException) else "BadLayout"
        problem = re.sub(r"(?<=.)(?=[A-Z])", " ", fault).lower()
        raise HandfulError(
            f"Line {next(numbers) - 1} of {source.name} is not valid ARFF: {problem}. "
            "Correct that line, or save the file again from WEKA."
        ) from None
    if not is_sparse:
        raw.matrix = raw.matrix.toarray()
    yield raw


def _lines(source: Source) -> Iterator[str]:
    for line in map(str.strip, source.lines()):
        if line.startswith("@"):
            line = _TYPE.sub(lambda m: f"{m[1]} {_READ_AS[m[2].lower()]}", line.replace("\t", " "))
        yield line


def _table(attributes: list[Any], rows: Iterable[Any], request: Request) -> Raw:
    names = distinct(name for name, _ in attributes)
    codes: dict[int, dict[str, int]] = {}
    absent: dict[int, Any] = {}  # where a sparse row's omitted cell, the first level, is not 0
    for at, (_, kind) in enumerate(attributes):
        if kind == "STRING":
            codes[at] = {"": 0}
        elif isinstance(kind, list):
            levels = [str(level) for level in kind]
            numbers = None if is_padded(levels) else plain_numbers(levels, None)
            if numbers is None or folded(names[at]) in request.textual:
                coded(levels, codes.setdefault(at, {}))
            elif numbers[0]:
                absent[at] = numbers[0]
    starts, indices, values = [0], array("q"), array("d")
    for row in rows:
        for at, cell in (absent | row).items() if isinstance(row, dict) else enumerate(row):
            indices.append(at)
            if at in codes:
                values.extend(coded([cell], codes[at]))
            else:
                values.append(np.nan if cell is None else float(cell))
        starts.append(len(indices))
    matrix = sparse.csr_array((values, indices, starts), shape=(len(starts) - 1, len(names)))
    matrix.sort_indices()
    lookups = {at: np.array([it or None for it in codes[at]], dtype=object) for at in codes}
    nominal = {names[at] for at in codes if attributes[at][1] != "STRING"}
    return Raw(matrix, names, lookups, declared=nominal)
