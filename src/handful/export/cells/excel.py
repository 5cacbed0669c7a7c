"""Reading cells in a workbook, as templates."""

from handful.formula.spellings import MISSING

IS_MISSING = f'OR(ISNA({{0}}),ISNUMBER(FIND("|"&LOWER(TRIM({{0}}))&"|","|{"|".join(MISSING)}|")))'
TRIMMED = 'TRIM(CLEAN(SUBSTITUTE({0},"\u00a0"," ")))'
# NUMBERVALUE reads text alike in every locale. No number has a | to mark its thousands.
FROM_TEXT = '_xlfn.NUMBERVALUE(TRIM({0}),"{mark}","|")'
_IS_COMMA_LOCALE = 'MID(0.5&"",2,1)=","'


def number_template(mark: str, otherwise: str) -> str:
    from_text = FROM_TEXT.replace("{mark}", mark)
    return f"IF({IS_MISSING},{{1}},IF(ISTEXT({{0}}),{from_text},{otherwise}))"


def date_template(is_usable: str) -> str:
    days = "ROUND(({0}-DATE(1970,1,1))*86400,0)/86400"
    return (
        f'IF({IS_MISSING},{{1}},IF(IF(ISTEXT({{0}}),MID({{0}},5,1)="-",{is_usable}),{days},NA()))'
    )


# Where the point is the decimal mark, 1,234 has been read as thousands.
NUMBER_WITH_COMMA = number_template(
    ",", f"IF(OR(ISLOGICAL({{0}}),{_IS_COMMA_LOCALE}),{{0}}+0,NA())"
)
DATE_AS_TEXT = date_template("FALSE")
