"""The Python export's functions for reading cells."""

from handful.export.program import BREAK, Program, wrapped
from handful.export.reading import CELL_LIMIT
from handful.formula.cells import CODE
from handful.formula.operators import LIMIT
from handful.formula.printing import number_text
from handful.formula.spellings import MISSING
from handful.formula.words import MARKS, UNSPACED, WORD

_MARKS = wrapped(f",{BREAK}".join(map(repr, MISSING)).join("()"), "    ")
# Each with the kinds of expression that need it.
_HELPERS = {
    "number count date missing": f"""
def missing(cell):
    marks = {_MARKS}
    return cell is None or str(cell).strip().lower() in marks
""",
    "number count": f"""
def number(row, name, fill):
    if missing(row[name]):
        return fill
    try:
        value = float(digits(row[name]) if isinstance(row[name], str) else row[name])
    except (TypeError, ValueError):
        value = math.inf
    if not abs(value) <= {number_text(CELL_LIMIT)}:
        raise ValueError(f"Column {{name!r}} has {{row[name]!r}}, which is not a usable number.")
    return value
""",
    "count": """
def count(row, name):
    value = number(row, name, 0.0)
    if value < 0:
        raise ValueError(f"Column {name!r} has {value}, which cannot be a count.")
    return value
""",
    "date": """
def days(row, name, fill):
    if missing(row[name]):
        return fill
    try:
        moment = datetime.datetime.fromisoformat(str(row[name]).strip())
    except ValueError:
        raise ValueError(f"Column {name!r} has {row[name]!r}: write it as 2024-12-31.") from None
    moment = moment.replace(tzinfo=moment.tzinfo or datetime.timezone.utc, microsecond=0)
    return moment.timestamp() / 86400
""",
    "level only_text words": """
def level(cell):
    if isinstance(cell, str):
        return cell.strip()
    if cell is None or str(cell) in ("nan", "<NA>"):
        return ""
    if str(cell) in ("True", "False"):
        return str(cell).lower()
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
""",
    "only_text": """
def text(row, name):
    if level(row[name]) and not isinstance(row[name], str):
        raise ValueError(f"Column {name!r} has {row[name]!r}. Load it as text.")
    return level(row[name])
""",
    "code": f"""
def code(text):
    return float(text) if re.fullmatch(r"{CODE.pattern}", text) else None
""",
    "held": f"""
def held(value):
    return max(-{number_text(LIMIT)}, min(value, {number_text(LIMIT)}))
""",
}
_DIGITS = """
def digits(cell):
    return {{"true": "1", "false": "0"}}.get(cell.strip().lower(), {})
"""
# With a decimal comma, a point marks thousands. It becomes a comma, which `float` refuses.
_DECIMALS = {False: "cell", True: 'cell.translate(str.maketrans(",.", ".,"))'}
_WORDS = {
    "runs": f"""
def words(cell):
    return re.findall(r"{WORD.pattern}", level(cell).lower())
""",
    "pairs": f"""
def words(cell):
    unspaced = {f"[{UNSPACED}]+"!a}
    marks = {f"[{MARKS}]"!a}
    lower = level(cell).lower()
    found = re.findall(rf"[^\\W_](?:[^\\W_]|{{marks}})*", re.sub(unspaced, " ", lower))
    for stretch in re.findall(unspaced, lower):
        found += [*stretch, *(a + b for a, b in zip(stretch, stretch[1:]))]
    return found
""",
}


def helpers(program: Program) -> list[str]:
    """The functions that this model's steps call."""
    digits = _DIGITS.format(_DECIMALS[program.reading.has_decimal_comma])
    found = _HELPERS | {"count number": digits, "words": _WORDS[program.subject.schema.word_rule]}
    return [code for kinds, code in found.items() if program.kinds & set(kinds.split())]
