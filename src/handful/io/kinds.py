"""Whether a column of text cells holds numbers, booleans, dates or categories."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.formula.table import decoded
from handful.io.dates import looks_like_date, read_dates
from handful.io.options import ReadOptions
from handful.io.raw import Raw, listed
from handful.io.spelling import GAPS, is_padded, number

_TRUTHS = {"true": 1.0, "false": 0.0}
_WITH_UNIT = re.compile(r"([$€£¥]?) ?[-+]?\d[\d.,]*\s?([^\d\s.,-][^\d]{0,11})?")
_FEW_LEVELS = 5  # so few doses, such as "10 mg", are categories as they stand


def settle(raw: Raw, at: int, kind: str | None, options: ReadOptions) -> None:
    """Convert a column that was read as text to this kind, or else to the kind that it shows."""
    if kind in ("category", "word"):
        return
    cells: list[str] = [it or "" for it in raw.lookups[at]]
    codes = raw.stored(at)
    counts = np.bincount(codes[~np.isnan(codes)].astype(np.intp), minlength=len(cells))
    known = [it for it, count in zip(cells, counts, strict=True) if count and it not in GAPS]
    counts[[it in GAPS for it in cells]] = 0
    if kind != "date" and known and all(it.lower() in _TRUTHS for it in known):
        _store(raw, at, np.array([_TRUTHS.get(it.lower(), np.nan) for it in cells]))
        return
    if kind is None and (raw.name(at) in raw.declared or is_padded(known)):
        return
    numbers = [number(it, raw.decimal) for it in cells]
    if kind is None:
        kind = _shown_kind(cells, numbers, counts)
    if kind == "category":
        _refuse_units(raw, at, known)
    elif kind == "date":
        dates = read_dates(cells, raw.name(at), options.date_order)
        _refuse_strays(raw, at, dates, counts, "dates")
        raw.lookups[at] = np.array(dates, dtype="datetime64[s]")
    else:
        _refuse_strays(raw, at, numbers, counts, "numbers")
        _store(raw, at, np.array(numbers, dtype=float))


def near_twins(name: str, levels: Iterable[Any]) -> list[str]:
    """A warning, if one level may have been typed in two ways. AA and Aa may well differ."""
    spellings = defaultdict(list)
    for level in dict.fromkeys(it for it in levels if isinstance(it, str)):
        spellings[normalize("NFKC", level).casefold().rstrip(".")].append(level)
    twins = next((it for it in spellings.values() if len(it) > 1), None)
    if twins is None:
        return []
    return [
        f"Warning: {name!r} has {listed(twins)}, which count as different. "
        "If they are the same, spell them alike."
    ]


def _shown_kind(cells: list[str], numbers: list[float | None], counts: NDArray[Any]) -> str:
    if 2 * counts[[it is not None for it in numbers]].sum() > counts.sum() or not counts.any():
        return "number"
    return (
        "date" if 2 * counts[list(map(looks_like_date, cells))].sum() > counts.sum() else "category"
    )


def _store(raw: Raw, at: int, numbers: NDArray[np.float64]) -> None:
    if isinstance(raw.matrix, np.ndarray):
        raw.matrix[:, at] = decoded(raw.matrix[:, at], numbers)
        del raw.lookups[at]
    else:
        raw.lookups[at] = numbers


def _refuse_strays(raw: Raw, at: int, read: Sequence[Any], counts: NDArray[Any], what: str) -> None:
    if strays := [code for code, it in enumerate(read) if it is None and counts[code]]:
        row = int(np.flatnonzero(np.isin(raw.stored(at), strays))[0])
        cell = raw.texts(at)[row]
        is_digits = what == "numbers" and re.fullmatch(r"[-+\d.,]+", cell)
        mark = " If it is a number, give --decimal." if is_digits else ""
        raise HandfulError(
            f"Column {raw.name(at)!r} should hold {what}, but {raw.row_name(row)} has "
            f"{cell[:60]!r}. Correct that cell, or leave it empty.{mark} "
            "When fitting, --category or --drop can name the column instead."
        )


def _refuse_units(raw: Raw, at: int, known: list[str]) -> None:
    matches = [it for it in map(_WITH_UNIT.fullmatch, known) if it]
    if len(matches) > max(_FEW_LEVELS, len(known) / 2) and len({it.groups() for it in matches}) < 3:
        raise HandfulError(
            f"Column {raw.name(at)!r} has cells such as {matches[0][0]!r}: numbers with a unit, or "
            "with another decimal mark than the file's. Leave only the number in each cell, "
            "or name the column in --category or --drop."
        )
