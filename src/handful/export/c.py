"""One C99 file that needs only the maths library."""

from functools import cached_property

from handful.export.expression import Arithmetic, Expr, Label
from handful.export.program import BREAK, Function, Program, Step, comments, with_commas, wrapped
from handful.export.reading import writable
from handful.export.spec import ExportSpec
from handful.formula.operators import LIMIT
from handful.formula.printing import name_text, number_text

_SPELLINGS = {
    **{name: f"{name}({{}})" for name in ("cos", "exp", "held", "log1p", "sin", "sqrt", "tanh")},
    **{name: f"{name}({{}}, {{}})" for name in ("fmod", "pow")},
    **dict.fromkeys(["number", "count", "date"], "isnan({0}) ? {1} : {0}"),
    "ln": "log({})",
    "abs": "fabs({})",
    "min": "fmin({}, {})",
    "max": "fmax({}, {})",
    "flag": "(double)({})",
    "missing": "isnan({}) != 0",
    "is": "is_level({}, {})",
    "both": "{} && {}",
    "either": "{} || {}",
    "code": "code({})",
    "is_code": "{} == {}",
    "or": f"{BREAK}|| ",
}
_KEYWORDS = """auto break case char const continue default do double else enum extern float for goto
if inline int long register restrict return short signed sizeof static struct switch typedef union
unsigned void volatile while asm bool true false typeof typeof_unqual alignas alignof constexpr
nullptr static_assert thread_local linux unix i386 errno stdin stdout stderr math_errhandling"""
_LIMIT = number_text(LIMIT)
_HELD = f"static double held(double value) {{ return fmax(-{_LIMIT}, fmin(value, {_LIMIT})); }}"
_IS_LEVEL = """\
static int is_level(const char *cell, const char *level) {
    if (!cell) return 0;
    cell += strspn(cell, " \\t\\r\\n");
    if (strncmp(cell, level, strlen(level)) != 0) return 0;
    cell += strlen(level);
    return cell[strspn(cell, " \\t\\r\\n")] == 0;
}"""
_CODE = """\
static double code(const char *cell) {
    char *end;
    if (!cell || cell[strspn(cell, " +-.0123456789")] != 0) return NAN;
    const double value = strtod(cell, &end);
    return end > cell && end[strspn(end, " ")] == 0 ? value : NAN;
}"""
_HELPERS = {"held": _HELD, "is": _IS_LEVEL, "code": _CODE}
_PREDICT = """\
const char *const handful_classes[{n_classes}] = {{{classes}}};

// The row's label, as its place in handful_classes; or -1.
int handful_predict(const struct handful_row *row) {{
    static const int class_of[{n}] = {{{actions}}};
    double bids[{n}];
    int best = 0;
    if (handful_bids(row, bids) != 0) return -1;
    for (int at = 1; at < {n}; at++)
        if (bids[at] > bids[best]) best = at;
    return class_of[best];
}}"""


class _C(Program):
    spellings = _SPELLINGS
    arithmetic = Arithmetic(_SPELLINGS)
    reserved = f"""{_KEYWORDS} row out held cos exp log log1p fmod pow fabs fmin fmax sin sqrt tanh
    strspn isnan is_level code bids handful_bids"""

    @cached_property
    def members(self) -> dict[str, str]:
        """The member of the row's struct for each column."""
        taken = set(_KEYWORDS.split())
        return {name: self.identifier(name, taken) for name in self.reading.cells}

    def identifier(self, wanted: str, taken: set[str] | None = None) -> str:
        return super().identifier(wanted, taken).lower()  # names in capitals may be macros

    def string(self, text: str) -> str:
        plain = set(range(32, 127)) - set(b'"\\?')  # a question mark may start a trigraph
        data = writable(text).encode()
        return '"' + "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in data) + '"'

    def cell(self, name: str) -> str:
        return f"row->{self.members[name]}"

    def function(self, expr: Expr, args: list[str]) -> str:
        if expr.kind == "missing" and self.reading.cells[expr.args[0].value] == "category":
            return f'!{args[0]} || !{args[0]}[strspn({args[0]}, " \\t\\r\\n")]'
        if expr.kind == "is":  # is_level trims the cell
            args = [args[0], self.string(expr.args[1].value.strip())]
        return _SPELLINGS["or"].join(args) if expr.kind == "or" else super().function(expr, args)


def write(spec: ExportSpec) -> str:
    program = _C(spec)
    notes = [
        *program.notes("gives -1, NAN or NULL, as each function says"),
        "A missing number is NAN, and a missing category NULL. Text is UTF-8.",
        "Compile with -std=c99 -lm, and never with -ffast-math.",
    ]
    parts = [
        comments("//", notes),
        "#include <math.h>\n#include <stdlib.h>\n#include <string.h>",
        _row(program),
        *program.needed(_HELPERS),
        _formulas(program),
    ]
    if spec.labels:
        classes = _classes(spec)
        names = with_commas(program.string(str(label)) for label in classes)
        actions = with_commas((str(classes.index(label)) for label in spec.labels), "    ")
        sizes = {"n": len(spec.labels), "n_classes": len(classes)}
        parts.append(_PREDICT.format(classes=names, actions=actions, **sizes))
    parts += [_function(spec, function) for function in program.functions]
    return "\n\n".join(parts) + "\n"


def _classes(spec: ExportSpec) -> list[Label]:
    """Those that make no bid come last."""
    others = spec.rule.every_class() if spec.rule else ()
    return list(dict.fromkeys([*spec.labels, *others]))


def _function(spec: ExportSpec, function: Function) -> str:
    result, steps, values = function
    returns, failure = ("const char *", "NULL") if result.is_text else ("double ", "NAN")
    filling, out, last = "", "", [f"return {wrapped(values[0], '    ')};"]
    if result.keys:
        returns, failure, out = "int ", "-1", f", double out[{len(values)}]"
        order = "the order of handful_classes" if spec.labels else "that order"
        filling = f" It fills `out` in {order}, and returns 0."
        places = map((_classes(spec) or list(result.keys)).index, result.keys)
        last = [f"out[{at}] = {value};" for at, value in zip(places, values, strict=True)]
        last.append("return 0;")
    outputs = spec.naming.outputs
    lines = [
        f"double {outputs}[{len(spec.outputs)}];",
        f"if (handful_{spec.naming.function}(row, {outputs}) != 0) return {failure};",
        *(f"const double {name} = {outputs}[{at}];" for at, name in enumerate(spec.outputs)),
        *map(_declaration, steps),
        *last,
    ]
    about = comments("//", [f"The row's {result.about}; or {failure}.{filling}"])
    head = f"{returns}handful_{result.name}(const struct handful_row *row{out})"
    return f"{about}\n{head} {{\n    " + "\n    ".join(lines) + "\n}"


def _declaration(step: Step) -> str:
    return f"const double {step.name} = {wrapped(step.code, '    ')};"


def _row(program: _C) -> str:
    lines = []
    for name, column_type in program.reading.cells.items():
        member = program.members[name]
        declared = f"const char *{member};" if column_type == "category" else f"double {member};"
        remark = "  " + comments("//", [name_text(name)]) if member != name else ""
        lines.append(f"    {declared}{remark}")
    return "\n".join(["struct handful_row {", *(lines or ["    char unused;"]), "};"])


def _formulas(program: _C) -> str:
    name = f"handful_{program.spec.naming.function}"
    lines = list(map(_declaration, program.steps))
    if program.unusable:
        lines.append(f"if ({program.unusable} > 0) return -1;")
    for at, output in enumerate(program.outputs):
        lines.append(f"out[{at}] = {wrapped(output.code, '    ')};")
    return (
        "// Fills `out` and returns 0; or returns -1.\n"
        f"int {name}(const struct handful_row *row, double out[{len(program.outputs)}]) {{\n    "
        + "\n    ".join([*lines, "return 0;"])
        + "\n}"
    )
