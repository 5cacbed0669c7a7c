"""The one parser of a table's cells: pandas'."""

import io
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd

from handful.io.rows import Dialect, Rows
from handful.io.spelling import GAPS

_READS_EVERY_DIGIT = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
_AS_ZEROS = {it: bytes.maketrans(f"{it}123456789".encode(), b"0" * 10) for it in ".,"}
_FAR_EXPONENT = re.compile(rb"e(?<=[0-9.,]e)[-+]?0*(?:[89]|[1-9][0-9])")


def parse(
    rows: Rows,
    dialect: Dialect,
    decimal: str | None,
    width: int,
    columns: Sequence[int],
    converters: Mapping[int, Callable[[str], float]],
) -> Any:
    """A frame of these columns. One without a converter has numbers, if all its cells are."""
    mark = "," if decimal == "comma" else "."
    return pd.read_csv(
        io.BytesIO(rows.data),
        engine="c",
        header=None,
        names=range(width),
        usecols=columns if len(columns) < width else None,
        converters=converters,
        decimal=mark,
        na_values=list(GAPS),
        keep_default_na=False,
        skip_blank_lines=False,
        low_memory=False,
        delimiter=dialect.separator,
        quoting=dialect.quoting,
        skipinitialspace=b" " in rows.data,  # which slows pandas even where there is none
        **_precision(rows.data, mark),
    )


def _precision(data: bytes, mark: str) -> dict[str, str]:
    """Before 3.1, pandas misreads the last digits of long numbers, unless it takes a slower way.

    Up to 15 digits and an exponent of 7, both digits and power of ten are exact in a float.
    """
    if _READS_EVERY_DIGIT:
        return {}
    is_long = b"0" * 17 in data.translate(_AS_ZEROS[mark])
    is_far = _FAR_EXPONENT.search(data.lower())
    return {"float_precision": "round_trip"} if is_long or is_far else {}
