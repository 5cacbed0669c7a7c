"""What becomes of a category's cells on their way to an export.

DuckDB, R and spreadsheets give a column a type as they load it: yes becomes true, 1.50 becomes
1.5, and 1-2 becomes a date. Where the level can still be told, an export accepts the retyped cell.
Where it cannot, the export accepts only text.
"""

import re
from collections import Counter
from collections.abc import Collection

from handful.errors import HandfulError
from handful.export.subject import Subject
from handful.formula.cells import code_value
from handful.formula.schema import Input
from handful.formula.spellings import LOOSE_TRUTHS, TRUTHS

_WHOLE = re.compile(r"0|-?[1-9]\d{0,14}")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# Numbers, dates, times, percentages and prices, in any spelling.
_RETYPED = re.compile(
    rf"(?i)(?=.*\d)(?:{_MONTH}|[-+$€£(.])*[-\s\d](?:{_MONTH}|[-+\d\s.,:/%)$€£etz]|[ap]m)*(?<!\+)"
    r"|[-+]?(?:nan|inf|infinity)|0x[\da-f]+"
)


def spellings(source: Input, level: str, is_retyped: bool) -> list[str]:
    """The texts that are this level; `is_retyped` adds what a loader's type makes of it."""
    found = [level]
    if source.by_value and level.lower() in TRUTHS:
        found += [level.lower(), level.title(), level.upper()]
    if is_retyped and _WHOLE.fullmatch(level):
        found.append(f"{level}.0")
    if is_retyped and level.lower() in LOOSE_TRUTHS:
        found.append(LOOSE_TRUTHS[level.lower()])
    return list(dict.fromkeys(found))


def check_spaces(subject: Subject) -> None:
    """Exports ignore the spaces around a cell, but a model of a data frame may not have."""
    for leaf in (it for it in subject.leaves if it.level is not None):
        summary, level = subject.schema[leaf.name].summary, str(leaf.level)
        for other in summary.levels if summary else ():
            if other != level and other.strip() == level.strip():
                raise HandfulError(
                    f"Column {leaf.name!r} had both {level!r} and {other!r}, which an export "
                    "cannot tell apart. Remove the spaces around its cells, and fit again."
                )


def needs_text(source: Input, named: Collection[str]) -> bool:
    """Whether retyping would lose one of the levels that the formulas name."""
    known = source.summary.levels if source.summary else ()
    values = Counter(_typed_value(it) for it in {source.key(it.strip()) for it in (*named, *known)})
    return any(values[_typed_value(it)] > 1 or _is_lost(source, it) for it in named)


def _typed_value(level: float | str | None) -> float | str | None:
    if not isinstance(level, str):
        return level
    return LOOSE_TRUTHS.get(level.lower()) or code_value(level)


def _is_lost(source: Input, level: str) -> bool:
    if isinstance(source.key(level), float):
        return False
    # Codes match as text if two were the same number; or in version 1, which has no summary.
    is_old_code = source.summary is None and _WHOLE.fullmatch(level)
    return not is_old_code and bool(_RETYPED.fullmatch(level))
