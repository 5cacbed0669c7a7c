"""Dates, as people write them."""

import re
from collections.abc import Collection, Sequence
from datetime import UTC, datetime

from handful.io.raw import listed

_TIME = r"(?:[ T](?P<time>\d{1,2}:\d\d\S*(?: ?[AaPp][Mm])?))?"
_YEAR_FIRST = re.compile(r"(?P<year>\d{4})([-/.])(?P<a>\d\d?)\2(?P<b>\d\d?)" + _TIME)
_YEAR_LAST = re.compile(r"(?P<a>\d\d?)([-/.])(?P<b>\d\d?)\2(?P<year>\d{4}|(?<=/)\d\d)" + _TIME)
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*\.?"
_WORDED = re.compile(rf"(?:\d\d?[- ]{_MONTH}[- ]|{_MONTH} \d\d?, )\d{{4}}" + _TIME)
# What Excel makes of MARCH1, SEPT2, OCT4 and their like.
_GENE_MONTH = "(?i:feb|mar|mrz|apr|sep|oct|okt|nov|dec|dez)"
_WAS_GENE = re.compile(
    rf"\d\d?[-. ]+{_GENE_MONTH}t?(-\d+)?|{_GENE_MONTH}t?[- ]\d\d"
    r"|\d{4}-(0[2349]|1[012])-[01]\d( 00:00:00)?|\d\d?[/.]\d\d?[/.]\d{4}"
)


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
    return any(it.fullmatch(cell) for it in (_YEAR_FIRST, _YEAR_LAST, _WORDED))


def has_short_years(cells: Sequence[str]) -> bool:
    return any(it and len(it["year"]) == 2 for it in map(_YEAR_LAST.fullmatch, cells))


def shown_order(cells: Sequence[str]) -> str | None:
    """Whether the day or the month comes first, if a number over 12 shows it."""
    for match in filter(None, map(_YEAR_LAST.fullmatch, cells)):
        if max(int(match["a"]), int(match["b"])) > 12:
            return "dmy" if int(match["a"]) > 12 else "mdy"
    return None


def first_in_doubt(cells: Sequence[str]) -> str | None:
    """A date that would change if its day and month were swapped."""
    matches = filter(None, map(_YEAR_LAST.fullmatch, cells))
    return next((it[0] for it in matches if int(it["a"]) != int(it["b"])), None)


def read_date(cell: str, order: str | None) -> datetime | None:
    """Its moment in UTC, or None if it is not a date."""
    from dateutil.parser import parse

    text = cell
    if match := _YEAR_FIRST.fullmatch(cell) or _YEAR_LAST.fullmatch(cell):
        # Rewritten year first, because dateutil swaps a day and a month that do not fit.
        is_day_first = match.re is _YEAR_LAST and order == "dmy"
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
