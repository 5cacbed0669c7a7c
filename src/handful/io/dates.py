"""Dates, as people write them."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

from handful.errors import HandfulError

_TIME = r"(?:[ T](?P<time>\d{1,2}:\d\d\S*(?: ?[AaPp][Mm])?))?"
_YEAR_FIRST = re.compile(r"(?P<year>\d{4})([-/.])(?P<a>\d\d?)\2(?P<b>\d\d?)" + _TIME)
_YEAR_LAST = re.compile(r"(?P<a>\d\d?)([-/.])(?P<b>\d\d?)\2(?P<year>\d{4}|(?<=/)\d\d)" + _TIME)
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*\.?"
_WORDED = re.compile(rf"(?:\d\d?[- ]{_MONTH}[- ]|{_MONTH} \d\d?, )\d{{4}}" + _TIME)


def looks_like_date(cell: str) -> bool:
    return any(it.fullmatch(cell) for it in (_YEAR_FIRST, _YEAR_LAST, _WORDED))


def read_dates(cells: Sequence[str], name: str, order: str | None) -> list[datetime | None]:
    """Each cell's moment in UTC, or None if it is not a date."""
    order = order or _order(cells, name)
    return [_date(cell, order) for cell in cells]


def _order(cells: Sequence[str], name: str) -> str | None:
    matches = [it for it in map(_YEAR_LAST.fullmatch, cells) if it and int(it["a"]) != int(it["b"])]
    for match in matches:
        if max(int(match["a"]), int(match["b"])) > 12:
            return "dmy" if int(match["a"]) > 12 else "mdy"
    if matches:
        raise HandfulError(
            f"Column {name!r} has dates such as {matches[0][0]!r}, where either the day or the "
            "month may come first. Give --date-order dmy or --date-order mdy."
        )
    return None


def _date(cell: str, order: str | None) -> datetime | None:
    from dateutil.parser import parse

    text = cell
    if match := _YEAR_FIRST.fullmatch(cell) or _YEAR_LAST.fullmatch(cell):
        # Rewritten year first, because dateutil swaps a day and a month that do not fit.
        month, day = match.group("a", "b")[
            :: -1 if match.re is _YEAR_LAST and order == "dmy" else 1
        ]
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
