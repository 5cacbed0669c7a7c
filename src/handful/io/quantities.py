"""A column that is to be predicted, as numbers. Unlike an input, it may have a unit."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.formula.cells import as_numbers
from handful.formula.spellings import MISSING, missing_codes
from handful.io import kinds
from handful.io.dates import looks_like_date
from handful.io.layout import is_value
from handful.io.raw import Raw, Request, Texts, coded
from handful.io.spelling import decimal_mark, is_padded, number_and_unit
from handful.measures.outcomes import DATES_AS_TIMES

_OUTLIVED = re.compile(r"^[>≥]=? *|(?<=\d) ?\+(?!\d)")  # >60, or 60+
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d")
_CELLS_SAMPLED = 1000


def are_known(cells: Texts) -> NDArray[np.bool_]:
    unknown = {it for it in set(cells.tolist()) if _is_unknown(it)}
    return np.array([it not in unknown for it in cells.tolist()], dtype=bool)


def are_quantities(cells: Texts) -> bool:
    """Whether most are numbers, with or without one unit. Codes such as 001 or 12B are not."""
    sample = [it for it in cells[:: 1 + len(cells) // _CELLS_SAMPLED] if not _is_unknown(it)]
    numbers, units = zip(*map(number_and_unit, sample), strict=True) if sample else ((), ())
    is_numeric = 2 * sum(map(is_value, numbers)) > len(sample)
    return is_numeric and len(set(units) - {""}) <= 3 and not is_padded(sample)


def without_open_ends(times: Texts) -> tuple[Texts, NDArray[np.bool_]]:
    """With >60 and 60+ as 60; and which rows those are, that outlived their time."""
    plain = {it: it and _OUTLIVED.sub("", it) for it in set(times.tolist())}
    ended = np.array([plain[it] for it in times.tolist()], dtype=object)
    return ended, ended != times


def missing_code(numbers: NDArray[np.float64]) -> float | None:
    """A value such as -9 or 999, if it lies apart from all the others."""
    return next(iter(missing_codes(numbers)), None)


def read_quantities(
    given: Texts, name: str, raw: Raw, request: Request
) -> tuple[NDArray[np.float64], list[str]]:
    """A column's numbers, with NaN for missing cells, and what the summary is to say of them."""
    codes, levels = coded(given)
    cells = ["" if _is_unknown(it) else it for it in levels]
    if not any(cells):
        raise HandfulError(f"No row has a value in {name!r}. Name a column that holds numbers.")
    known = list(filter(None, cells))
    if looks_like_date(known[0]) or (len(known) > 2 and all(map(_COMPACT_DATE.fullmatch, known))):
        raise HandfulError(f"{name!r} {DATES_AS_TIMES}")
    numbers, units = zip(*map(number_and_unit, cells), strict=True)
    unit = _one_unit(name, cells, numbers, units)
    # It may come from a sample sheet, or be the file's only column of fractions.
    sample = [[it] for it in numbers[:_CELLS_SAMPLED]]
    decimal = request.options.decimal or decimal_mark(sample, raw.decimal != "comma", raw.decimal)
    column = Raw(codes[:, None], [name], {0: np.array(numbers, dtype=object)}, lines=raw.lines)
    column.decimal, column.can_skip = decimal or raw.decimal, raw.can_skip
    kinds.settle(column, 0, "number", Request(request.options), is_input=False)
    notes = [f"{name!r} is read without its unit, {unit!r}."] * bool(unit)
    return as_numbers(column.matrix[:, 0], name), notes + column.notes


def _is_unknown(cell: str | None) -> bool:
    return cell is None or cell.lower() in MISSING or not cell.strip("'-")


def _one_unit(name: str, cells: list[str], numbers: Any, units: Any) -> str | None:
    """The unit of every number but 0, if they have one."""
    if not any(units):
        return None
    examples = {
        unit: cell
        for cell, number, unit in zip(cells, numbers, units, strict=True)
        if re.search("[1-9]", number)
    }
    if len(examples) > 1:
        first, second = list(examples.values())[:2]
        raise HandfulError(
            f"{name!r} has {first!r} and {second!r}, which may be in different units. Write "
            "every cell as a number in one unit, or leave it empty."
        )
    return next(iter(examples), None)
