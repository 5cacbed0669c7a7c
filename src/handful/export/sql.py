"""One query, in the SQL that SQLite, DuckDB and PostgreSQL share."""

import re
from collections import Counter
from itertools import groupby
from operator import attrgetter

from handful.errors import HandfulError
from handful.export.expression import Arithmetic, Expr, Label
from handful.export.program import BREAK, Program, Step, comments, wrapped
from handful.export.reading import writable
from handful.export.spec import ExportSpec
from handful.formula.operators import Binding
from handful.formula.printing import number_text
from handful.schema.spellings import MISSING

_MOST_COLUMNS = 1600  # of a PostgreSQL table; SQLite allows 2,000
_ROW, _CELLS = "handful_row", "numbered AS data"
_NUMBERED = f"numbered AS MATERIALIZED (\n  SELECT row_number() OVER () AS {_ROW}, * FROM data\n)"
_LOADING = (
    "It reads the table `data`. Columns of text are safest: SQLite's .import makes them, and so "
    "does DuckDB's read_csv with all_varchar = true."
)

_REAL = "CAST({} AS DOUBLE PRECISION)"
# In these templates, \0 is BREAK.
_MARKS = ",\0".join("'" + mark.replace("'", "''") + "'" for mark in MISSING)
_IS_MISSING = f"{{0}} IN ({_MARKS})"
_SPACES = " \t\u00a0\u3000"
_DIGITS = "0123456789"
# SQLite would read the start of any other text as a number, and the others would stop.
_IS_CODE = (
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


def _number_template(source: str) -> str:
    """NULL for a cell that is no number. Its operands are the cell, its fill and its text."""
    return (
        f"CASE WHEN {_IS_MISSING.format('{2}')} THEN {{1}}"
        "\0WHEN {2} = 'true' THEN 1 WHEN {2} = 'false' THEN 0"
        f"\0WHEN {_IS_NUMBER}\0THEN {_REAL.format(source)} END"
    )


def _date_template() -> str:
    """Days since 1970 from a date's ISO text, since the three share no date function."""
    text = "{0}"

    def part(start: int | str, length: int = 2) -> str:
        return _REAL.format(f"'0' || substr({text}, {start}, {length})")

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
    return f"CASE WHEN {_IS_MISSING} THEN {{1}}\0WHEN {_IS_DATE}\0THEN ({seconds})/86400 END"


# They share no min, max, log1p or remainder of reals, and `log` means ln in none.
_SPELLINGS = {
    **{name: f"{name}({{}})" for name in ("abs", "cos", "exp", "floor", "ln", "sign")},
    **{name: f"{name}({{}})" for name in ("sin", "sqrt", "tanh")},
    **dict.fromkeys(["number", "count"], _number_template("{0}")),
    "copy": "{}",  # SQLite's text of a number has only 15 digits
    "spelling": "lower(trim(COALESCE(CAST({} AS TEXT), '')))",
    # With no CAST, DuckDB and PostgreSQL refuse a column of any other type.
    "only_spelling": "lower(COALESCE(trim({}), ''))",
    "unread": "{} IS NULL",
    "pow": "power({}, {})",
    "flag": _REAL.format("CASE WHEN {} THEN 1 ELSE 0 END"),
    "missing": _IS_MISSING,
    "date": _date_template(),
    "level": f"trim(CAST({{}} AS TEXT), '{_SPACES}')",
    "only_text": f"trim({{}}, '{_SPACES}')",
    "is": "{} = {}",
    "both": "{} AND {}",
    "either": "{} OR {}",
    "code": f"CASE WHEN {_IS_CODE}\0THEN {_REAL.format('{0}')} END",
    "is_code": "{} = {}",
    "garbled": "{} LIKE '%\ufffd%'",  # which SQLite sees in bytes that are not UTF-8
    "==": "=",
    "!=": "<>",
    "or": "\0OR ",
}


class _Sql(Program):
    spellings = _SPELLINGS
    reserved = _ROW
    cases_binding = Binding.ATOM
    arithmetic = Arithmetic(_SPELLINGS, "error", underflow_is_error=True)

    def number(self, value: float) -> str:
        # DuckDB reads digits without an exponent as a decimal, and rounds a long one twice.
        text = number_text(value)
        return f"{text}e0" if len(text) > 15 and "e" not in text else text

    def string(self, text: str) -> str:
        return "'" + writable(text).replace("'", "''") + "'"

    def cell(self, name: str) -> str:
        # Without its table, SQLite would take the name of an absent column for a string.
        return "data." + _quoted(name)

    def reference(self, name: str) -> str:
        return f'"{name}"'

    def function(self, expr: Expr, args: list[str]) -> str:
        if expr.kind == "or":
            return _any(args)
        text = super().function(expr, args)
        if self.reading.has_decimal_comma and expr.kind in ("number", "count"):
            return _number_template("{2}").format(*args)
        if self.reading.has_decimal_comma and expr.kind == "spelling":
            return self._pointed(expr.args[0].value, args[0])
        values = [*expr.args[1::2], expr.args[-1]]
        is_decimal = expr.kind == "cases" and all(value.kind == "constant" for value in values)
        return _REAL.format(text) if is_decimal else text

    def _pointed(self, name: str, cell: str) -> str:
        """A cell's text, with a point for its decimal comma."""
        text = _SPELLINGS["spelling"].format(cell)
        if name in self.reading.thousands:  # refuse a point, and a type that makes 3.75 of 3.750
            text = f"replace({_SPELLINGS['only_spelling'].format(cell)}, '.', '?')"
        return text if self.reading.cells[name] == "date" else f"replace({text}, ',', '.')"

    def cases(self, branches: list[tuple[str, str]], otherwise: str) -> str:
        whens = BREAK.join(f"WHEN {test} THEN {value}" for test, value in branches)
        return f"CASE {whens}{BREAK}ELSE {otherwise} END"


def write(spec: ExportSpec) -> str:
    program = _Sql(spec)
    _check(program)
    notes = [
        *program.notes("gives NULL"),
        *program.spelling_notes(_LOADING),
        "For SQLite 3.35, DuckDB and PostgreSQL 12, or later.",
        f"Each row's results are followed by its number, {_ROW}, and by its own columns, so any "
        "key stays beside them. Match rows by that key: a database may store them in any order.",
    ]
    layer_of = attrgetter("layer")
    steps = sorted(program.all_steps, key=layer_of)
    layers = [list(group) for _, group in groupby(steps, key=layer_of)]
    names = [f"steps{at}" if at else "inputs" for at in range(len(layers))]
    names[program.outputs[0].layer] = spec.naming.outputs
    # Unless it is materialized, a step is worked out again wherever it is read.
    tables = [
        f"{name} AS MATERIALIZED (\n{_select(layer, source)}\n)"
        for name, layer, source in zip(names, layers, [_CELLS, *names], strict=False)
    ]
    if spec.labels:
        columns = [_winner(program), *_values(program, program.figures, spec.figures)]
    else:
        columns = _values(program, program.figures or spec.outputs, spec.results)
    results = ",\n  ".join([_ROW, *columns])
    tables = [_NUMBERED, *tables, f"answers AS (\nSELECT\n  {results}\nFROM {names[-1]}\n)"]
    shown = ", ".join(f"answers.{_quoted(name)}" for name in spec.results)
    return (
        f"{comments('--', notes)}\nWITH {', '.join(tables)}\nSELECT {shown}, numbered.*\n"
        f"FROM numbered JOIN answers USING ({_ROW})\nORDER BY numbered.{_ROW}\n"
    )


def _check(program: _Sql) -> None:
    # SQLite and DuckDB ignore ASCII letter case, and PostgreSQL all past 63 bytes.
    keys = {name: name.encode().lower()[:63] for name in program.reading.cells}
    counts = Counter(keys.values())
    if clash := [name for name, key in keys.items() if not name or counts[key] > 1]:
        raise HandfulError(
            f"SQL cannot name, or tell apart, the columns {', '.join(map(repr, clash))}. "
            "Rename them in the printed model and in the table, and export that."
        )
    columns = (feature for feature in program.spec.inputs if feature.kind != "word")
    if twins := [column.name for column in columns if column.has_twin]:
        raise HandfulError(
            f"SQL ignores letter case, so it cannot tell {', '.join(map(repr, twins))} from "
            "another column of the training table. Rename one and fit again, or export to "
            "another target."
        )
    if (n_steps := len(program.all_steps) + 1) > _MOST_COLUMNS:
        raise HandfulError(
            f"This model takes {n_steps:,} steps, and a query can hold {_MOST_COLUMNS:,}. "
            "Export a smaller one with --columns, or to another target."
        )


def _any(tests: list[str]) -> str:
    """In groups, since SQLite limits the depth of an expression."""
    groups = [_SPELLINGS["or"].join(tests[at : at + 100]) for at in range(0, len(tests), 100)]
    return groups[0] if len(groups) == 1 else _any([f"({group})" for group in groups])


def _select(layer: list[Step], source: str) -> str:
    columns = ",\n    ".join([_ROW if source == _CELLS else "*", *map(_column, layer)])
    return f"  SELECT\n    {columns}\n  FROM {source}"


def _column(step: Step) -> str:
    is_constant = re.fullmatch(r"[-0-9.e]+", step.code)
    code = _REAL.format(step.code) if is_constant else wrapped(step.code, "    ")
    return f'{code} AS "{step.name}"'


def _values(program: _Sql, values: list[str], names: list[str]) -> list[str]:
    if program.unusable:
        values = [f"CASE WHEN {program.unusable} = 0 THEN {value} END" for value in values]
    pairs = zip(values, names, strict=True)
    return [f"{wrapped(value, '  ')} AS {_quoted(name)}" for value, name in pairs]


def _quoted(name: str) -> str:
    return '"' + writable(name).replace('"', '""') + '"'


def _winner(program: _Sql) -> str:
    """The first bid that no later bid of another class beats."""
    labels = program.spec.labels
    if len(set(map(type, labels))) > 1:  # a result has one type
        labels = [str(label) for label in labels]
    bids = list(zip(program.spec.outputs, labels, strict=True))
    lines = [f"WHEN {program.unusable} = 1 THEN NULL"] if program.unusable else []
    for at, (name, label) in enumerate(bids):
        tests = [f"{name} >= {later}" for later, other in bids[at:] if other != label]
        if not tests:
            break
        wins = wrapped(f"{BREAK}AND ".join(tests), "  ")
        lines.append(f"WHEN {wins} THEN {_label(program, label)}")
    last = _label(program, labels[-1])
    result = "\n    ".join(["CASE", *lines, f"ELSE {last}\n  END"]) if lines else last
    return f"{result} AS prediction"


def _label(program: _Sql, label: Label) -> str:
    if isinstance(label, str):
        return program.string(label)
    return _REAL.format(program.number(label)) if isinstance(label, float) else str(label).upper()
