"""A module that needs only Python's standard library."""

import keyword
import textwrap

from handful.export.expression import Arithmetic
from handful.export.program import BREAK, Function, Program, Step, comments, with_commas, wrapped
from handful.export.reading import CELL_LIMIT
from handful.export.spec import ExportSpec
from handful.formula.operators import LIMIT
from handful.formula.printing import number_text
from handful.schema.cells import CODE, MARKS, UNSPACED, WORD
from handful.schema.spellings import MISSING

_SPELLINGS = {
    **{name: f"math.{name}({{}})" for name in ("cos", "exp", "log1p", "sin", "sqrt", "tanh")},
    **{name: f"math.{name}({{}}, {{}})" for name in ("fmod", "pow")},
    "ln": "math.log({})",
    "abs": "abs({})",
    "min": "min({}, {})",
    "max": "max({}, {})",
    "held": "held({})",
    "flag": "float({})",
    "number": "number(row, {}, {})",
    "count": "count(row, {})",
    "missing": "missing(row[{}])",
    "date": "days(row, {}, {})",
    "level": "level(row[{}])",
    "only_text": "text(row, {})",
    "is": "{} == {}",
    "both": "{} and {}",
    "either": "{} or {}",
    "code": "code({})",
    "is_code": "{} == {}",
    "words": "words(row[{}])",
    "times": "float({}.count({}))",
    "total": "sum(count(row, name) for name in TOTAL)",
}
_PREDICT = '''
def predict(row):
    """The label of a row, which maps column names to cells."""
    return max(bids(row), key=lambda bid: bid[1])[0]
'''
_MAIN = """
def read_rows(file):
    header = file.readline()
    options = {{"delimiter": max(",;\\t|", key=header.count), "skipinitialspace": True}}
    lines = csv.reader(itertools.chain([header], file), **options)
    names = [name.strip() for name in next(lines)]
    for cells in lines:
        if cells or len(names) == 1:
            if cells and len(cells) != len(names):
                raise ValueError(f"Line {{lines.line_num}} needs one cell for each column.")
            yield dict(reversed(list(zip(names, cells or [""]))))  # a name's first column wins


if __name__ == "__main__":  # python model.py < data.csv
    sys.stdin.reconfigure(encoding="utf-8-sig", newline="")
    sys.stdout.reconfigure(encoding="utf-8")
    writer = csv.writer(sys.stdout, lineterminator="\\n")
    writer.writerow({header})
    try:
        for row in read_rows(sys.stdin):
            writer.writerow({cells})
    except KeyError as error:
        sys.exit(f"The data lacks the column {{error}}.")
    except ValueError as error:
        sys.exit(str(error))
"""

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


class _Python(Program):
    spellings = _SPELLINGS
    arithmetic = Arithmetic(_SPELLINGS)
    conditional = "{value} if {test} else {otherwise}"
    reserved = f"""{" ".join(keyword.kwlist)} math abs min max sum float row total bids held number
    count missing days level text code words"""


def write(spec: ExportSpec) -> str:
    program = _Python(spec)
    optional = program.needed({"date": "datetime", "words code": "re"})
    modules = sorted(["csv", "itertools", "math", "sys", *optional])
    notes = program.notes("raises ValueError")
    notes += program.spelling_notes("Run it as: python model.py < data.csv")
    if spec.labels and spec.figures:
        notes.append("Add --risks for more than the label.")
    parts = [
        # Two fixed lines, since Python would obey a "coding:" in either.
        "# Exported by Handful.\n#\n" + comments("#", notes),
        "\n".join(f"import {module}" for module in modules),
        _formulas(program),
        *([_PREDICT] if spec.labels else []),
        *(_function(spec, function) for function in program.functions),
        *_helpers(program),
    ]
    if "total" in program.kinds:
        names = "".join(f"{name!r},{BREAK}" for name in spec.schema.total)
        parts.append(f"TOTAL = [\n    {wrapped(names, '').rstrip()}\n]")
    return "\n\n\n".join(part.strip() for part in [*parts, _main(program)]) + "\n"


def _main(program: Program) -> str:
    spec = program.spec
    calls = ", ".join(
        f"*{result.name}(row).values()" if result.keys else f"{result.name}(row)"
        for result, _, _ in program.functions
    )
    header, cells = str(spec.results), f"[{calls}]" if calls else f"{spec.naming.function}(row)"
    if spec.labels and spec.figures:
        header = f'["prediction"] + ({spec.figures} if "--risks" in sys.argv else [])'
        cells = f'[predict(row)] + ({cells} if "--risks" in sys.argv else [])'
    elif spec.labels:
        cells = "[predict(row)]"
    return _MAIN.format(header=header, cells=cells)


def _function(spec: ExportSpec, function: Function) -> str:
    result, steps, values = function
    returned = values[0]
    if result.keys:
        pairs = zip(result.keys, values, strict=True)
        returned = "{" + f",{BREAK}".join(f"{key!r}: {value}" for key, value in pairs) + "}"
    outputs = "(bid for _, bid in bids(row))" if spec.labels else f"{spec.naming.function}(row)"
    first = f"[{with_commas(spec.outputs)}] = {outputs}"
    lines = [first, *map(_assignment, steps), f"return {wrapped(returned, '')}"]
    return _definition(result.name, f"A row's {result.about}", lines)


def _formulas(program: Program) -> str:
    spec, lines = program.spec, list(map(_assignment, program.steps + program.outputs))
    about = f"The {spec.naming.outputs} of a row, which maps column names to cells"
    if spec.labels:
        about += ", as (class, value)"
        pairs = zip(spec.labels, spec.outputs, strict=True)
        lines += ["return [", *(f"    ({label!r}, {name})," for label, name in pairs), "]"]
    else:
        lines.append(f"return [{', '.join(spec.outputs)}]")
    return _definition(spec.naming.function, about, lines)


def _definition(name: str, about: str, lines: list[str]) -> str:
    return f"def {name}(row):\n" + textwrap.indent("\n".join([f'"""{about}."""', *lines]), "    ")


def _assignment(step: Step) -> str:
    return f"{step.name} = {wrapped(step.code, '', brackets=True)}"


def _helpers(program: Program) -> list[str]:
    digits = _DIGITS.format(_DECIMALS[program.reading.has_decimal_comma])
    words = _WORDS[program.spec.schema.word_rule]
    return program.needed(_HELPERS | {"count number": digits, "words": words})
