"""How people write numbers and gaps in a cell."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError

_GAPS = ["", "?", ".", "NA", "N/A", "#N/A", "<NA>", "NaN", "NULL"]
GAPS = {spelled: "nan" for gap in _GAPS for spelled in (gap, gap.lower())}

_SPACES = "[ \u00a0\u202f'\u2019]"
_GROUPED = {
    decimal: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:(?:{marks})\d{{3}})+(?:{point}\d*)?")
    for decimal, marks, point in [
        ("point", f",|{_SPACES}", r"\."),
        ("comma", rf"\.|{_SPACES}", ","),
        (None, _SPACES, r"\."),
    ]
}
_EITHER = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"  # 1,234 and 1.234 could each be about one or a thousand
_FRACTIONS = {
    decimal: re.compile(
        rf"^ *(?!{_EITHER} *$)[-+]?(?:\d*|\d{{1,3}}(?:(?:{other}|{_SPACES})\d{{3}})+)"
        rf"{mark}\d+(?:[eE][-+]?\d+)? *$|^ *[-+]?[1-9]\d{{0,2}}(?:{other}\d{{3}}){{2,}} *$",
        re.MULTILINE,
    )
    for decimal, mark, other in [("point", r"\.", ","), ("comma", ",", r"\.")]
}


def number(cell: str, decimal: str | None) -> float | None:
    """A stripped cell's number: NaN for a gap, and None if it is neither."""
    cell = GAPS.get(cell, cell).replace("\u2212", "-")
    if _GROUPED[decimal].fullmatch(cell):
        cell = re.sub(rf"[{'.' if decimal == 'comma' else ','}]|{_SPACES}", "", cell)
    if "_" in cell or (decimal == "comma" and "." in cell):  # Python reads 1_2 as 12
        return None
    try:
        return float(cell.replace(",", ".") if decimal == "comma" else cell)
    except ValueError:
        return None


def plain_numbers(cells: Sequence[str], decimal: str | None) -> NDArray[np.float64] | None:
    """As `number` gives, but quickly and only if all are gaps or numbers with no grouping."""
    joined = "".join(cells)
    if "_" in joined or (decimal == "comma" and "." in joined):
        return None
    if decimal == "comma":
        cells = [cell.replace(",", ".") for cell in cells]
    try:
        return np.fromiter(map(float, map(GAPS.get, cells, cells)), np.float64, len(cells))
    except ValueError:
        return None


def has_padding(cells: Sequence[str]) -> bool:
    return bool(re.search(r"\n0[0-9]", "\n" + "\n".join(cells)))


def is_padded(cells: Sequence[str]) -> bool:
    """Whether these are codes such as 001 and 012, which are not quantities."""
    return (
        has_padding(cells)
        and len({len(cell) for cell in cells if cell}) == 1
        and "".join(cells).isdigit()
    )


def decimal_mark(cells: Sequence[str], point_is_usual: bool) -> str | None:
    """The decimal mark that these cells show, if they show one."""
    text = "\n".join(cell for cell in cells if "\n" not in cell)
    if "," not in text and point_is_usual:
        return "point" if _FRACTIONS["point"].search(text) else None
    votes = {decimal: len(pattern.findall(text)) for decimal, pattern in _FRACTIONS.items()}
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    for cell in re.findall(rf"^ *({_EITHER}) *$", text, re.MULTILINE):
        if "," in cell or not point_is_usual:
            raise HandfulError(
                f"{cell!r} could be a fraction or thousands, and no other cell shows which. "
                "Give --decimal point or --decimal comma."
            )
    return None
