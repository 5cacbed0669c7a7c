"""Reading numbers, dates and gaps from the text of a cell."""

import re
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from itertools import zip_longest

from handful.errors import HandfulError
from handful.schema.spellings import GAP_MARKS, REGISTRY_MARKS
from handful.wording import listed

NO_LABEL = frozenset(GAP_MARKS + REGISTRY_MARKS)  # in lower case, they are words
GAPS = {spelled: "nan" for gap in NO_LABEL for spelled in (gap, gap.lower())}

_AS_ASCII = str.maketrans("\u2212\uff0d\uff0e", "--.")  # a minus sign, and full-width signs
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
_LIMIT = re.compile(r"([<>≤≥])=? *(.+)")
BELOW_LIMIT = re.compile(  # where the limit is not stated
    r"(?i)(?:<=?|≤|below) *(?:l?lo[dq]|m?[dqr]l|min)|bl?lo[dq]|b[dq]l|blq|oor *<"
)
_WITH_UNIT = re.compile(
    r"(?P<sign>[-+\u2212]?)(?P<before>[$€£¥]?) ?(?P<number>[<>≤≥= ]*[-+\u2212]?[\d.,' ]*\d"
    r"(?:[eE][-+]?\d+)?)\s?(?P<after>[x\u00d7] ?10\^?\d+/\w+"
    r"|(?:[^\W\d_]|[%‰°$€£¥])[^\s\d]*[23]?(?: ?[^\s\d]+)?)?"
)
_FRACTIONS = {
    decimal: re.compile(
        rf"^[ <>]*(?!{_EITHER} *$)[-+]?(?:\d*|\d{{1,3}}(?:(?:{other}|{_SPACES})\d{{3}})+)"
        rf"{mark}\d+(?:[eE][-+]?\d+)? *$|^ *[-+]?[1-9]\d{{0,2}}(?:{other}\d{{3}}){{2,}} *$",
        re.MULTILINE,
    )
    for decimal, mark, other in [("point", r"\.", ","), ("comma", ",", r"\.")]
}

_TIME = r"(?:[ T](?P<time>\d{1,2}:\d\d\S*(?: ?[AaPp][Mm])?))?"
_YEAR_FIRST = re.compile(r"(?P<year>\d{4})([-/.])(?P<a>\d\d?)\2(?P<b>\d\d?)" + _TIME)
YEAR_LAST = re.compile(r"(?P<a>\d\d?)([-/.])(?P<b>\d\d?)\2(?P<year>\d{4}|(?<=/)\d\d)" + _TIME)
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*\.?"
_WORDED = re.compile(rf"(?:\d\d?[- ]{_MONTH}[- ]|{_MONTH} \d\d?, )\d{{4}}" + _TIME)
# What Excel makes of MARCH1, SEPT2, OCT4 and their like.
_GENE_MONTH = "(?i:feb|mar|mrz|apr|sep|oct|okt|nov|dec|dez)"
_WAS_GENE = re.compile(
    rf"\d\d?[-. ]+{_GENE_MONTH}t?(-\d+)?|{_GENE_MONTH}t?[- ]\d\d"
    r"|\d{4}-(0[2349]|1[012])-[01]\d( 00:00:00)?|\d\d?[/.]\d\d?[/.]\d{4}"
)


def number(cell: str, decimal: str | None) -> float | None:
    """A stripped cell's number: NaN for a gap, and None if it is neither."""
    if cell.isdecimal():  # as counts are, and a wide table has many
        return float(cell)
    cell = GAPS.get(cell, cell).translate(_AS_ASCII)
    if _GROUPED[decimal].fullmatch(cell):
        cell = re.sub(rf"[{'.' if decimal == 'comma' else ','}]|{_SPACES}", "", cell)
    if "_" in cell or (decimal == "comma" and "." in cell):  # Python reads 1_2 as 12
        return None
    try:
        return float(cell.replace(",", ".") if decimal == "comma" else cell)
    except ValueError:
        return None


def number_and_unit(cell: str) -> tuple[str, str]:
    """A cell's number and its unit, which is the same in 1 month and 2 Months."""
    if not (match := _WITH_UNIT.fullmatch(cell)):
        return cell, ""
    unit = re.sub(r"(?<=[a-z]{2})s$", "", (match["after"] or "").lower())
    return match["sign"] + match["number"], match["before"] + unit


def beyond_limit(cell: str, decimal: str | None) -> float | None:
    """What stands for a value that an assay cannot measure, or None for any other cell.

    It depends on the cell alone, so that it is the same in every file.
    """
    if BELOW_LIMIT.fullmatch(cell):
        return 0.0
    match = _LIMIT.fullmatch(cell)
    if not match or match[2] in GAPS or (limit := number(match[2], decimal)) is None:
        return None
    return limit - abs(limit) / 2 if match[1] in "<≤" else limit


def has_padding(cells: Sequence[str]) -> bool:
    return bool(re.search(r"\n0[0-9]", "\n" + "\n".join(cells)))


def is_padded(cells: Sequence[str]) -> bool:
    """Whether these are codes such as 001 and 012, which are not quantities."""
    return (
        has_padding(cells)
        and len({len(cell) for cell in cells if cell}) == 1
        and "".join(cells).isdigit()
    )


def decimal_mark(rows: list[list[str]], point_is_usual: bool, in_doubt: str | None) -> str | None:
    """The decimal mark that these cells show, if any; `in_doubt` if it could be either."""
    text = "\n".join(map("\n".join, rows))
    if "," not in text and ("." not in text or _FRACTIONS["point"].search(text)):
        return "point" if "." in text else None
    votes = {decimal: len(pattern.findall(text)) for decimal, pattern in _FRACTIONS.items()}
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    for column in zip_longest(*rows, fillvalue=""):
        # 1.234 beside 950 may well be a count, wherever the file is from.
        has_hundreds = any(re.fullmatch(r" *\d{3} *", cell) for cell in column)
        for cell in filter(re.compile(_EITHER).fullmatch, map(str.strip, column)):
            if "," in cell or has_hundreds or not point_is_usual:
                if in_doubt:
                    return in_doubt
                raise HandfulError(
                    f"{cell!r} could be a fraction or thousands, and no other cell shows which. "
                    "Give --decimal point or --decimal comma."
                )
    return None


def genes_as_dates(names: Collection[str]) -> list[str]:
    """A warning, if a few of these names are dates."""
    dates = list(filter(_WAS_GENE.fullmatch, names))
    if not dates or 2 * len(dates) > len(names):
        return []
    return [
        f"Warning: names that look like dates: {listed(dates, 30)}. Excel does this to genes such "
        "as MARCH1 and SEPT2. Write their names again, so that they match in other files."
    ]


def looks_like_date(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in (_YEAR_FIRST, YEAR_LAST, _WORDED))


def read_date(cell: str, order: str | None) -> datetime | None:
    """Its moment in UTC, or None if it is not a date."""
    from dateutil.parser import parse

    text = cell
    if match := _YEAR_FIRST.fullmatch(cell) or YEAR_LAST.fullmatch(cell):
        # Rewritten year first, because dateutil swaps a day and a month that do not fit.
        is_day_first = match.re is YEAR_LAST and order == "dmy"
        month, day = match.group("b", "a") if is_day_first else match.group("a", "b")
        year = match["year"]
        if len(year) == 2:
            year = str(datetime.strptime(year, "%y").year)
        if int(month) > 12:
            return None
        text = f"{year}-{month}-{day} {match['time'] or ''}"
    elif not _WORDED.fullmatch(cell):
        return None
    try:
        moment = parse(text)
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        return None
