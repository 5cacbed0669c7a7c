"""A column's raw cells as numbers, counts, categories or words, alike in training and after."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.formula.operators import LIMIT, most
from handful.schema.spellings import MISSING, TRUTHS
from handful.schema.table import Normalize, Table, widened

CODE = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)")  # a category that is written as a number

# "runs" is the rule of models of format version 1. New models get "pairs".
WordRule = Literal["runs", "pairs"]

# Ranges of code points, which mean the same in the regular expressions of every export.
UNSPACED = (
    "\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ece"  # Thai and Lao
    "\u1000-\u103f\u1780-\u17d3"  # Burmese and Khmer
    "\u3005-\u3007\u3041-\u309f\u30a1-\u30fa\u30fc-\u30ff\uff66-\uff9f"  # Japanese kana
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"  # Chinese characters
)
MARKS = (
    "\u0300-\u0306\u0308-\u036f"  # accents, but for the dot that only some lower cases of İ have
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u064b-\u065f\u0670"  # Hebrew and Arabic vowels
    "\u0900-\u0963\u0966-\u0df3\u0f71-\u0fbc"  # Indic scripts less their full stops, and Tibetan
)
WORD = re.compile(r"[^\W_]+")
MARKED_WORD = re.compile(rf"[^\W_](?:[^\W_]|[{MARKS}])*")
STRETCH = re.compile(f"[{UNSPACED}]+")

RULES: dict[WordRule, str] = {
    "runs": "A word is a run of letters and digits, in lower case.",
    "pairs": "A word is a run of letters and digits, in lower case; in a script without spaces, "
    "a character or a pair of them.",
}


def as_numbers(cells: NDArray[Any], name: str) -> NDArray[np.float64]:
    """As float64, with NaN for missing cells. It may be the same array."""
    if cells.dtype.kind in "cmM":
        what = "Complex data" if cells.dtype.kind == "c" else "Dates and durations"
        raise HandfulError(f"{what} not supported: convert column {name!r} to real numbers.")
    try:
        numbers = np.ascontiguousarray(cells, np.float64)
    except (TypeError, ValueError):
        row = next(row for row, cell in enumerate(cells) if not is_number(cell))
        raise HandfulError(
            f"Column {name!r} should hold numbers, but row {row + 1} has {cells[row]!r}. "
            "Correct that cell, or leave it empty."
        ) from None
    if not most(numbers) < LIMIT / 2 and (beyond := np.flatnonzero(abs(numbers) > LIMIT)).size:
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


def _level(cell: Any) -> str | None:
    if cell is None or cell != cell:
        return None
    # One missing cell turns a frame's category 3 into 3.0.
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def is_gap(levels: Sequence[str | None]) -> NDArray[np.bool_]:
    """Which cells of a category `missing(x)` holds for: no level, or a mark such as NA."""
    marks = {level for level in set(levels) if (level or "").strip().lower() in MISSING}
    return np.array([level in marks for level in levels], bool)


def code_value(level: str | None) -> float | str | None:
    """What a category is compared by, where codes match by value."""
    if level and level.lower() in TRUTHS:
        return level.lower()
    return float(level) if level and CODE.fullmatch(level) else level


def can_match_by_value(levels: Iterable[str | None]) -> bool:
    """Whether some are numbers or truths, and no two are the same one, as 1.1 and 1.10 are."""
    values = [code_value(level) for level in set(levels)]
    has_codes = any(isinstance(value, float) or value in TRUTHS for value in values)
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


def normalized(counts: NDArray[Any], rule: Normalize, totals: Any) -> NDArray[np.float64]:
    """Both rules keep 0 as 0, so sparse data stays sparse."""
    if rule == "log1p":
        return np.log1p(counts)
    return 1e6 * counts / np.where(totals > 0, totals, 1.0)


def row_totals(table: Table, positions: Sequence[int]) -> NDArray[np.float64]:
    """Each row's sum over these columns, less missing cells. Refuses what cannot be a count."""
    if table.is_sparse and not table.lookups.keys() & set(positions):
        part = widened(table.compressed()[:, list(positions)]).tocoo()
        if (odd := np.flatnonzero((part.data < 0) | (part.data > LIMIT))).size:
            at = odd[0]
            raise _not_a_count(table.name(positions[part.col[at]]), part.row[at], part.data[at])
        return np.bincount(part.row, np.nan_to_num(part.data), table.n_rows).astype(float)
    totals = np.zeros(table.n_rows)
    for position, cells in zip(positions, table.columns(positions), strict=True):
        counts = as_numbers(cells, table.name(position))
        if (odd := np.flatnonzero(counts < 0)).size:
            raise _not_a_count(table.name(position), odd[0], counts[odd[0]])
        np.add(totals, counts, out=totals, where=counts > 0)
    return totals


def _not_a_count(name: str, row: int, value: float) -> HandfulError:
    return HandfulError(
        f"Column {name!r} has {value:g} in row {row + 1}, which cannot be a raw count. "
        "Normalise only raw counts. To give another lab's logs to a model of counts, add --align "
        "and --mix (in Python, model.aligned_to(X, mix))."
    )


def words(text: str | None, rule: WordRule = "pairs") -> list[str]:
    text = (text or "").lower()
    if rule == "runs" or text.isascii():
        return WORD.findall(text)
    found = MARKED_WORD.findall(STRETCH.sub(" ", text))
    for stretch in STRETCH.findall(text):
        found += [*stretch, *(first + second for first, second in pairwise(stretch))]
    return found


def vocabulary(cells: NDArray[Any]) -> list[str]:
    """The words of two rows or more: a word of one row could only memorise it."""
    rows = Counter(word for text in as_levels(cells) for word in set(words(text)))
    return sorted(word for word, count in rows.items() if count > 1)


def count_words(cells: NDArray[Any], wanted: Sequence[str], rule: WordRule = "pairs") -> Any:
    """How often each wanted word occurs in each cell, as a sparse matrix of cells by words."""
    from scipy import sparse  # slow to import, and most models read no text

    places = {word: place for place, word in enumerate(wanted)}
    found = [
        [places[word] for word in words(text, rule) if word in places] for text in as_levels(cells)
    ]
    rows = np.repeat(np.arange(len(found)), [len(row) for row in found])
    columns = np.array([place for row in found for place in row], dtype=np.intp)
    return sparse.csc_array((np.ones(len(rows)), (rows, columns)), shape=(len(found), len(wanted)))
