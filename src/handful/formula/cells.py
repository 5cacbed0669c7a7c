"""A column's raw cells as numbers or as categories, by the same rules in training and after."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.formula.operators import LIMIT
from handful.formula.spellings import TRUTHS

CODE = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)")  # a category that is written as a number


def as_numbers(cells: NDArray[Any], name: str) -> NDArray[np.float64]:
    """A float64 copy, with NaN for missing cells."""
    if cells.dtype.kind in "cmM":
        kind = "Complex data" if cells.dtype.kind == "c" else "Dates and durations"
        raise HandfulError(f"{kind} not supported: convert column {name!r} to real numbers.")
    try:
        numbers = cells.astype(np.float64)
    except (TypeError, ValueError):
        row = next(row for row, cell in enumerate(cells) if not is_number(cell))
        raise HandfulError(
            f"Column {name!r} should hold numbers, but row {row + 1} has {cells[row]!r}. "
            "Correct that cell, or leave it empty."
        ) from None
    if (beyond := np.flatnonzero(np.abs(numbers) > LIMIT)).size:
        raise out_of_range(name, beyond[0], numbers[beyond[0]])
    return numbers


def as_days(cells: NDArray[Any], name: str) -> NDArray[np.float64]:
    """Dates, or their ISO text, as days since 1970-01-01, with NaN for missing cells."""
    if cells.dtype.kind != "M":
        import pandas as pd  # slow to import, and most models read no dates

        texts = as_levels(cells)
        dates = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)
        if (odd := np.flatnonzero(pd.isna(dates) & pd.notna(texts))).size:
            raise HandfulError(
                f"Column {name!r} should hold dates, but row {odd[0] + 1} has {texts[odd[0]]!r}. "
                "Write it as 2024-12-31, or leave it empty."
            )
        cells = dates.tz_localize(None).to_numpy()
    return (cells.astype("datetime64[s]") - np.datetime64(0, "s")) / np.timedelta64(1, "D")


def as_levels(cells: NDArray[Any]) -> NDArray[np.object_]:
    """Each cell as text, with None for missing ones."""
    return np.array([_level(cell) for cell in cells.tolist()], dtype=object)


def code_value(level: str | None) -> float | str | None:
    """What a category is compared by, where codes match by value."""
    if level and level.lower() in TRUTHS:
        return level.lower()
    return float(level) if level and CODE.fullmatch(level) else level


def can_match_by_value(levels: Iterable[str | None]) -> bool:
    """Whether some are numbers or truths, and no two are the same one, as 1.1 and 1.10 are."""
    values = [code_value(level) for level in set(levels)]
    has_codes = any(isinstance(it, float) or it in TRUTHS for it in values)
    return has_codes and len(set(values)) == len(values)


def is_number(cell: Any) -> bool:
    """Whether a cell reads as a number, or is missing."""
    try:
        float(0 if cell is None else cell)
    except (TypeError, ValueError):
        return False
    return True


def out_of_range(name: str, row: int, value: float) -> HandfulError:
    found = "infinity" if np.isinf(value) else f"{value:g}, which is beyond ±{LIMIT:g},"
    return HandfulError(
        f"Column {name!r} has {found} in row {row + 1}. Replace it, or mark it as missing."
    )


def _level(cell: Any) -> str | None:
    if cell is None or cell != cell:
        return None
    # One missing cell turns a frame's category 3 into 3.0.
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
