"""Whether a column of text cells holds numbers, booleans, dates or categories."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.io.raw import Raw, Request, dropping, folded
from handful.io.text import parsing
from handful.io.text.rows import advice
from handful.schema.schema import MISSING_IN
from handful.schema.spellings import MISSING, MISSING_CODES, REGISTRY_MARKS, TRUTHS, missing_codes
from handful.schema.table import decoded
from handful.wording import listed

_FEW_LEVELS = 5  # so few doses, such as "10 mg", are categories as they stand
_FEW_ROWS = 20  # that an error advises to skip
_FAULTS_SHOWN = 5
_LIMIT_RULE = (
    "Cells beyond a limit of detection are read as numbers: "
    "<0.5 as half of 0.5, <LOD as 0, and >90 as 90."
)


class _UnreadableCells(HandfulError):
    """A column's fault, in parts, so that those of all columns can be told at once."""

    def __init__(self, column: str, cause: str, remedy: str, stray_rows: str = "") -> None:
        super().__init__(f"{cause} {remedy}")
        self.column, self.cause, self.stray_rows = column, cause, stray_rows


def settle_for_fitting(raw: Raw, types: Mapping[int, str | None], request: Request) -> None:
    """Give these columns their types, or for None the type that they show, and find their gaps."""
    _settle_all(raw, types, request, {})
    if request.options.normalize or not isinstance(raw.matrix, np.ndarray):
        return  # counts have no such codes
    ends = [extreme.reduce(raw.matrix, initial=np.nan) for extreme in (np.fmin, np.fmax)]
    # A sample sheet's column needs --keep to be an input at all.
    kept = set(map(folded, request.options.keep)) - set(map(folded, raw.extras))
    # In a table that has -8 and -10, -9 is a number like those. So is 99 among genes' counts, but
    # elsewhere one column's 98 and 100 say nothing of another's 99.
    has_neighbours = cache(lambda code: all((raw.matrix == code + step).any() for step in (-1, 1)))
    found = {}
    for at in np.flatnonzero(np.isin(ends, MISSING_CODES).any(axis=0)).tolist():
        if at not in types or at in raw.lookups or folded(raw.name(at)) in kept:
            continue
        far = missing_codes(raw.matrix[:, at])
        ordinary = [code for code in far if (code < 0 or raw.is_measured) and has_neighbours(code)]
        if codes := [code for code in far if code not in ordinary]:
            found[at] = codes
            raw.reading[MISSING_IN + raw.name(at)] = ", ".join(map(str, codes))
    _empty_codes(raw, found, ", as it is far from the other values")
    if any(raw.name(at) not in raw.extras for at in found):
        raw.notes.append("If such a value is real, --keep the column.")


def settle_for_model(
    raw: Raw, positions: Mapping[str, int], request: Request, named: Mapping[str, list[Any]]
) -> None:
    """Read the model's columns as in training. `named` has the levels that its formulas name."""
    assert request.schema is not None
    places = {name: positions[name] for name in request.column_types if name in positions}
    places = {name: at for name, at in places.items() if at < raw.matrix.shape[1]}
    types = {at: request.column_types[name] for name, at in places.items()}
    _settle_all(raw, types, request, {at: named.get(name, []) for name, at in places.items()})
    for name, at in places.items():
        if types[at] == "category" and at in raw.lookups:
            raw.notes += near_twins(name, [*named.get(name, ()), *raw.lookups[at]])
    if isinstance(raw.matrix, np.ndarray):
        codes = {at: request.schema.missing_codes(name) for name, at in places.items()}
        _empty_codes(raw, codes, ", as in training")


def _settle_all(
    raw: Raw, types: Mapping[int, str | None], request: Request, named: Mapping[int, list[Any]]
) -> None:
    faults = []
    for at in [at for at in types if at in raw.lookups and types[at] != "word"]:
        try:
            settle(raw, at, types[at], request)
        except _UnreadableCells as fault:
            faults.append(fault)
        if at in raw.lookups and raw.lookups[at].dtype.kind == "O":
            marks = set(REGISTRY_MARKS).difference(named.get(at, ()))
            levels = [None if level in marks else level for level in raw.lookups[at]]
            raw.lookups[at] = np.array(levels, dtype=object)
    if len(faults) > 1:
        raise _all_at_once(faults, is_fitting=request.schema is None)
    if faults:
        raise HandfulError(str(faults[0]))


def _all_at_once(faults: list[_UnreadableCells], is_fitting: bool) -> HandfulError:
    columns = [fault.column for fault in faults]
    remedy = "Correct such cells, or leave them empty."
    if faults[0].stray_rows and len({fault.stray_rows for fault in faults}) == 1:
        remedy += faults[0].stray_rows
    elif is_fitting:
        remedy += f" To fit without these columns, add {dropping(columns)}"
    else:
        remedy += f" They are in {listed(columns, len(columns))}."
    causes = "".join(f"\n  {fault.cause}" for fault in faults[:_FAULTS_SHOWN])
    return HandfulError(
        f"{len(faults):,} columns have cells that cannot be read:{causes}\n{remedy}"
    )


def _empty_codes(raw: Raw, codes: Mapping[int, Sequence[float]], why: str) -> None:
    columns = defaultdict(list)
    for at in filter(codes.get, codes):
        for code in np.intersect1d(raw.matrix[:, at], codes[at]):
            columns[code].append(at)
    if columns:
        raw.matrix = raw.matrix.copy()  # it may be the caller's own
    for code, places in columns.items():
        cells = raw.matrix[:, places]
        raw.matrix[:, places] = np.where(cells == code, np.nan, cells)
        names = listed([raw.name(at) for at in places])
        raw.notes.append(f"In {names}, {code:.0f} is read as a missing cell{why}.")


def settle(
    raw: Raw, at: int, column_type: str | None, request: Request, is_input: bool = True
) -> None:
    """Convert a column that was read as text to this type, or else to the type that it shows."""
    if column_type in ("category", "word"):
        return
    cells: list[str] = [
        cell if cell and cell.lower() not in MISSING else "" for cell in raw.lookups[at]
    ]
    codes = raw.stored(at)
    counts = np.bincount(codes[~np.isnan(codes)].astype(np.intp), minlength=len(cells))
    known = [cell for cell, count in zip(cells, counts, strict=True) if count and cell]
    counts[[not cell for cell in cells]] = 0
    if column_type != "date" and known and all(cell.lower() in TRUTHS for cell in known):
        _store(raw, at, np.array([TRUTHS.get(cell.lower(), np.nan) for cell in cells]))
        return
    if column_type is None and (raw.name(at) in raw.declared or parsing.is_padded(known)):
        return
    numbers = [parsing.number(cell, raw.decimal) for cell in cells]
    words = [code for code, value in enumerate(numbers) if value is None and counts[code]]
    limits = {code: parsing.beyond_limit(cells[code], raw.decimal) for code in words}
    beyond = [code for code in words if limits[code] is not None]
    column_type = column_type or _shown_type(cells, numbers, counts, beyond)
    if column_type == "category":
        _refuse_units(raw, at, known)
    elif column_type == "date":
        year_last = list(filter(None, map(parsing.YEAR_LAST.fullmatch, cells)))
        order = request.options.date_order or _date_order(raw, at, year_last, request)
        dates = [parsing.read_date(cell, order) for cell in cells]
        strays = [code for code, date in enumerate(dates) if date is None and counts[code]]
        _refuse_strays(raw, at, strays, "dates", request, is_input)
        raw.lookups[at] = np.array(dates, dtype="datetime64[s]")
        if order and any(len(date["year"]) == 2 for date in year_last):
            raw.reading["date_order"] = order  # other programs take 01/02/03 year first
    else:
        strays = [code for code in words if limits[code] is None]
        _refuse_strays(raw, at, strays, "numbers", request, is_input)
        if beyond:
            _refuse_high_zero(raw, at, known, numbers, request)
            raw.notes.append(_LIMIT_RULE)
        values = [limits.get(code, value) for code, value in enumerate(numbers)]
        _store(raw, at, np.array(values, dtype=float))


def near_twins(name: str, levels: Iterable[Any]) -> list[str]:
    """A warning, if one level may have been typed in two ways. AA and Aa may well differ."""
    spellings = defaultdict(list)
    for level in dict.fromkeys(level for level in levels if isinstance(level, str)):
        spellings[normalize("NFKC", level).casefold().rstrip(".")].append(level)
    twins = next((alike for alike in spellings.values() if len(alike) > 1), None)
    if twins is None:
        return []
    return [
        f"Warning: {name!r} has {listed(twins)}, which count as different. "
        "If they are the same, spell them alike."
    ]


def _shown_type(
    cells: list[str], numbers: list[float | None], counts: NDArray[Any], beyond: list[int]
) -> str:
    """By most of its cells. Those such as <5 have no vote, as they may be names of ranges."""
    counts = counts.copy()
    counts[beyond] = 0
    if not counts.any():
        return "category" if {"<", ">"} <= {cells[code][0] for code in beyond} else "number"
    if 2 * counts[[value is not None for value in numbers]].sum() > counts.sum():
        return "number"
    n_dates = counts[list(map(parsing.looks_like_date, cells))].sum()
    return "date" if 2 * n_dates > counts.sum() else "category"


def _date_order(raw: Raw, at: int, dates: list[re.Match[str]], request: Request) -> str | None:
    """Whether the day or the month is first: as a number over 12 shows, or else as in training."""
    for date in dates:
        if max(int(date["a"]), int(date["b"])) > 12:
            return "dmy" if int(date["a"]) > 12 else "mdy"
    if not (doubtful := next((d[0] for d in dates if int(d["a"]) != int(d["b"])), None)):
        return None
    if order := request.remembered.get("date_order"):
        raw.notes.append(f"{raw.name(at)!r} is read with --date-order {order}, as in training.")
        return order
    raise HandfulError(
        f"Column {raw.name(at)!r} has dates such as {doubtful!r}, where either the day or the "
        "month may come first. Give --date-order dmy or --date-order mdy."
    )


def _store(raw: Raw, at: int, numbers: NDArray[np.float64]) -> None:
    if isinstance(raw.matrix, np.ndarray):
        raw.matrix[:, at] = decoded(raw.matrix[:, at], numbers)
        del raw.lookups[at]
    else:
        raw.lookups[at] = numbers


def _refuse_strays(
    raw: Raw, at: int, strays: list[int], what: str, request: Request, is_input: bool
) -> None:
    """Refuse the cells with these codes, which do not hold `what` the others do."""
    if not strays:
        return
    rows = np.flatnonzero(np.isin(raw.stored(at), strays)).tolist()
    cell = raw.texts(at)[rows[0]]
    remedies = "Correct that cell, or leave it empty."
    if what == "numbers" and (owed := re.fullmatch(r"\(([\d.,]+)\)|([\d.,]+)-", cell)):
        remedies += f" If it is negative, write -{owed[1] or owed[2]}."
    if what == "numbers" and re.fullmatch(r"[-+]?[\d.,]+", cell):
        remedies += " If it is a number, give --decimal."
    stray_rows = ""
    if raw.can_skip and raw.lines is not None and len(rows) <= _FEW_ROWS:
        spans = [(int(raw.lines[row]),) * 2 for row in rows]
        stray_rows = f" {advice(spans, request.options.skip_rows)} leaves out such rows."
    remedies += stray_rows
    name = raw.name(at)
    cause = f"Column {name!r} should hold {what}, but {raw.row_name(rows[0])} has {cell[:60]!r}."
    if not is_input:
        raise HandfulError(f"{cause} {remedies}")
    remedies += " When fitting, --category or --drop can name the column instead."
    raise _UnreadableCells(name, cause, remedies, stray_rows)


def _refuse_high_zero(
    raw: Raw, at: int, known: list[str], numbers: list[float | None], request: Request
) -> None:
    """Among logarithms, 0 is not low."""
    in_training = request.lowest(None if request.options.transpose else raw.name(at))
    lowest = min([in_training, *(value for value in numbers if value)])
    if lowest < 0 and (cell := next(filter(parsing.BELOW_LIMIT.fullmatch, known), None)):
        limit = f"{lowest:g}".replace(".", "," if raw.decimal == "comma" else ".")
        raise HandfulError(
            f"Column {raw.name(at)!r} has {cell!r}, which would count as 0, but its values go as "
            f"low as {limit}. Write the limit in its place, as in <{limit}."
        )


def _refuse_units(raw: Raw, at: int, known: list[str]) -> None:
    units = {}
    for cell in known:
        digits, unit = parsing.number_and_unit(cell)
        if any(parsing.number(digits, mark) is not None for mark in ("point", "comma")):
            units[cell] = unit
    if len(units) > max(_FEW_LEVELS, len(known) / 2) and len(set(units.values())) < 3:
        raise _UnreadableCells(
            raw.name(at),
            f"Column {raw.name(at)!r} has cells such as {next(iter(units))!r}: numbers with a "
            "unit, or with another decimal mark than the file's.",
            "Leave only the number in each cell, or name the column in --category or --drop.",
        )
