"""A module that needs only Python's standard library."""

import keyword
import textwrap

from handful.export.guards import Arithmetic
from handful.export.program import BREAK, LOOSE, Program, comments, wrapped
from handful.export.reading import CELL_LIMIT
from handful.export.subject import Subject
from handful.formula.operators import LIMIT
from handful.formula.printing import number_text
from handful.formula.words import WORD

_SPELLINGS = {
    **{it: f"math.{it}({{}})" for it in ("cos", "exp", "log1p")},
    **{it: f"math.{it}({{}}, {{}})" for it in ("fmod", "pow")},
    "ln": "math.log({})",
    "abs": "abs({})",
    "min": "min({}, {})",
    "max": "max({}, {})",
    "held": "held({})",
    "flag": "float({})",
    "number": "number(row, {}, {})",
    "count": "count(row, {})",
    "missing": "missing(row[{}])",
    "date": "days(row[{}], {})",
    "is": "level(row[{}]) == {}",
    "words": "words(row[{}])",
    "times": "float({}.count({}))",
    "total": "sum(count(row, name) for name in TOTAL)",
}
# Each with the kinds of expression that need it.
_HELPERS = {
    "number count date missing": """
def missing(cell):
    marks = ("", "NA", "N/A", "#N/A", "<NA>", "NAN", "NAT", "NULL", "?", ".")
    return cell is None or str(cell).strip().upper() in marks
""",
    "number count": f"""
def number(row, name, fill):
    if missing(row[name]):
        return fill
    try:
        value = float({{"true": 1, "false": 0}}.get(str(row[name]).strip().lower(), row[name]))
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
def days(cell, fill):
    if missing(cell):
        return fill
    moment = datetime.datetime.fromisoformat(str(cell).strip())
    moment = moment.replace(tzinfo=moment.tzinfo or datetime.timezone.utc, microsecond=0)
    return moment.timestamp() / 86400
""",
    "is words": """
def level(cell):
    if cell is None or (not isinstance(cell, str) and str(cell) in ("nan", "<NA>")):
        return None
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
""",
    "words": f"""
def words(cell):
    return re.findall(r"{WORD.pattern}", (level(cell) or "").lower())
""",
    "held": f"""
def held(value):
    return max(-{number_text(LIMIT)}, min(value, {number_text(LIMIT)}))
""",
}
_PREDICT = '''
def predict(row):
    """The label of a row, which maps column names to cells."""
    return max(bids(row), key=lambda bid: bid[1])[0]
'''
_MAIN = """
if __name__ == "__main__":  # python model.py < data.csv
    sys.stdin.reconfigure(encoding="utf-8-sig", newline="")
    sys.stdout.reconfigure(encoding="utf-8")
    writer = csv.writer(sys.stdout, lineterminator="\\n")
    writer.writerow({header})
    for row in csv.DictReader(sys.stdin):
        writer.writerow({cells})
"""


class _Python(Program):
    spellings = _SPELLINGS
    arithmetic = Arithmetic(_SPELLINGS)
    cases_binding = LOOSE
    reserved = (
        *keyword.kwlist,
        *("math", "abs", "min", "max", "sum", "float", "row", "total"),
        *("held", "number", "count", "missing", "days", "level", "words"),
    )

    def string(self, text: str) -> str:
        return repr(text)

    def cases(self, branches: list[tuple[str, str]], otherwise: str) -> str:
        return "".join(f"{value} if {test} else " for test, value in branches) + otherwise


def write(subject: Subject) -> str:
    program = _Python(subject)
    modules = ["csv", *["datetime"] * ("date" in program.kinds), "math"]
    modules += [*["re"] * ("words" in program.kinds), "sys"]
    parts = [
        # Two fixed lines, since Python would obey a "coding:" in either.
        "# Exported by Handful.\n#\n" + comments("#", program.notes("raises ValueError")),
        "\n".join(f"import {it}" for it in modules),
        _formulas(program),
        *[_PREDICT] * bool(subject.labels),
        *(code for kinds, code in _HELPERS.items() if program.kinds & set(kinds.split())),
    ]
    if "total" in program.kinds:
        names = "".join(f"{it!r},{BREAK}" for it in subject.schema.total)
        parts.append(f"TOTAL = [\n    {wrapped(names, '').rstrip()}\n]")
    cells = "[predict(row)]" if subject.labels else f"{subject.kind.function}(row)"
    parts.append(_MAIN.format(header=subject.results, cells=cells))
    return "\n\n\n".join(it.strip() for it in parts) + "\n"


def _formulas(program: Program) -> str:
    subject, names = program.subject, program.subject.outputs
    about = f"The {subject.kind.outputs} of a row, which maps column names to cells"
    result = f"return [{', '.join(names)}]"
    if subject.labels:
        pairs = (f"    ({it!r}, {name})," for it, name in zip(subject.labels, names, strict=True))
        about, result = f"{about}, as (class, value)", "\n".join(["return [", *pairs, "]"])
    head = f'def {subject.kind.function}(row):\n    """{about}."""\n'
    lines = [f"{it.name} = {wrapped(it.code, '', True)}" for it in program.steps + program.outputs]
    return head + textwrap.indent("\n".join([*lines, result]), "    ")
