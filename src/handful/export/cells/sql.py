"""Reading cells in the SQL that SQLite, DuckDB and PostgreSQL share, as templates."""

from handful.formula.spellings import MISSING

REAL = "CAST({} AS DOUBLE PRECISION)"
_MARKS = ",\0".join("'" + mark.replace("'", "''") + "'" for mark in MISSING)
IS_MISSING = f"{{0}} IN ({_MARKS})"
_DIGITS = "0123456789"
SPACES = " \t\u00a0\u3000"
# SQLite would read the start of any other text as a number, and the others would stop.
IS_CODE = (
    f"ltrim(ltrim({{0}}, '+-'), '.{_DIGITS}') = ''\0AND {{0}} NOT LIKE '%.%.%'"
    f"\0AND rtrim({{0}}, '+-.') <> ''"
)
_IS_NUMBER = (
    f"ltrim(rtrim(ltrim({{2}}, '+-'), '{_DIGITS}'), '.{_DIGITS}') IN ('', 'e', 'e+', 'e-')"
    "\0AND {2} NOT LIKE '%.%.%'\0AND trim({2}, '+-.e') <> ''"
)
_IS_DATE = (
    "({0} LIKE '____-__-__' OR {0} LIKE '____-__-_____:__%')"
    f"\0AND trim({{0}}, '{_DIGITS}-+:. tz') = ''"
)


def number_template(source: str) -> str:
    """NULL for a cell that is no number. Its operands are the cell, its fill and its text."""
    return (
        f"CASE WHEN {IS_MISSING.format('{2}')} THEN {{1}}"
        "\0WHEN {2} = 'true' THEN 1 WHEN {2} = 'false' THEN 0"
        f"\0WHEN {_IS_NUMBER}\0THEN {REAL.format(source)} END"
    )


def date_template() -> str:
    """Days since 1970 from a date's ISO text, since the three share no date function."""
    text = "{0}"

    def part(start: int | str, length: int = 2) -> str:
        return REAL.format(f"'0' || substr({text}, {start}, {length})")

    def zone(back: int, seconds: str) -> str:
        sign = f"substr({text}, length({text}) - {back}, 1)"
        has_zone = f"length({text}) > {16 + back} AND {sign} IN ('+', '-')"
        return f"WHEN {has_zone}\0THEN CAST({sign} || '1' AS INTEGER)*({seconds})"

    # Years that start in March put the leap day last.
    early = f"CAST({part(6)} < 3 AS INTEGER)"
    year, month = f"({part(1, 4)}\0- {early})", f"({part(6)}\0+ 12*{early} - 3)"
    days = (
        f"floor(365.25*{year})\0- floor({year}/100)\0+ floor({year}/400)"
        f"\0+ floor((153*{month} + 2)/5)\0+ {part(9)} - 719469"
    )
    second = f"CASE WHEN substr({text}, 17, 1) = ':' THEN {part(18)} ELSE 0 END"
    last, before = part(f"length({text}) - 1"), part(f"length({text}) - 4")
    offset = f"CASE {zone(2, f'3600*{last}')}\0{zone(5, f'3600*{before} + 60*{last}')} ELSE 0 END"
    seconds = f"86400*({days})\0+ 3600*{part(12)}\0+ 60*{part(15)}\0+ {second}\0- {offset}"
    return f"CASE WHEN {IS_MISSING} THEN {{1}}\0WHEN {_IS_DATE}\0THEN ({seconds})/86400 END"
