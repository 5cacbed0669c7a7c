"""The one parser of a table's cells: pandas'."""

import io
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from handful.io.rows import Dialect, Rows
from handful.io.spelling import GAPS

Converters = Mapping[int, Callable[[str], float]]

_READS_EVERY_DIGIT = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
_AS_ZEROS = {it: bytes.maketrans(f"{it}123456789E".encode(), b"0" * 10 + b"e") for it in ".,"}
_FAR_EXPONENT = re.compile(rb"e(?<=[0-9.,]e)[-+]?0*(?:[89]|[1-9][0-9])")


@dataclass
class Parser:
    dialect: Dialect
    decimal: str | None
    width: int
    columns: Sequence[int]  # those to read
    expects_gaps: bool  # looking for them takes a sixth of the time

    def numbers(self, rows: Rows, converters: Converters) -> tuple[Any, set[int]]:
        """The cells as a matrix; or else the columns that hold text and have no converter."""
        frame = self._frame(rows.data, converters)
        if (matrix := frame.to_numpy()).dtype.kind in "iuf":
            return np.require(matrix, float, "W"), set()
        if not self.expects_gaps:
            self.expects_gaps = True
            return self.numbers(rows, converters)
        kinds = zip(self.columns, frame.dtypes, strict=True)
        return None, {at for at, dtype in kinds if dtype.kind not in "iuf"}

    def _frame(self, data: bytes, converters: Converters) -> Any:
        mark = "," if self.decimal == "comma" else "."
        return pd.read_csv(
            io.BytesIO(data),
            engine="c",
            header=None,
            names=range(self.width),
            usecols=self.columns if len(self.columns) < self.width else None,
            converters=converters,
            decimal=mark,
            na_filter=self.expects_gaps,
            na_values=list(GAPS),
            keep_default_na=False,
            skip_blank_lines=False,
            low_memory=False,
            delimiter=self.dialect.separator,
            quoting=self.dialect.quoting,
            skipinitialspace=b" " in data,  # which slows pandas even where there is none
            **_precision(data, mark),
        )


def _precision(data: bytes, mark: str) -> dict[str, str]:
    """Before 3.1, pandas misreads the last digits of long numbers, unless it takes a slower way.

    Up to 15 digits and an exponent of 7, both digits and power of ten are exact in a float.
    """
    if _READS_EVERY_DIGIT:
        return {}
    shapes = data.translate(_AS_ZEROS[mark])
    is_long = b"0" * 17 in shapes
    is_far = not is_long and b"e" in shapes and _FAR_EXPONENT.search(data.lower())
    return {"float_precision": "round_trip"} if is_long or is_far else {}
