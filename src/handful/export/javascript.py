"""A model's formulas and its rule as JavaScript functions, for the report's calculator."""

from collections.abc import Mapping

from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from handful.export.expression import Arithmetic, Expr
from handful.export.program import BREAK, Program, Step
from handful.export.spec import ExportSpec

# Those that are not Math's are in the report's cells.js.
_SPELLINGS = {
    **{
        name: f"Math.{name}({{}})" for name in ("abs", "cos", "exp", "log1p", "sin", "sqrt", "tanh")
    },
    **{name: f"Math.{name}({{}}, {{}})" for name in ("min", "max", "pow")},
    **{name: f"Cells.{name}({{}})" for name in ("held", "count", "missing", "code")},
    **{name: f"Cells.{name}({{}}, {{}})" for name in ("fmod", "number", "date", "times")},
    "is": "{}.value === {}",
    "is_code": "{} === {}",
    "both": "{} && {}",
    "either": "{} || {}",
    "words": "Cells.words({})",
    "ln": "Math.log({})",
    "flag": "Number({})",
    "total": "Cells.total(row)",
}


class _JavaScript(Program):
    spellings = _SPELLINGS
    arithmetic = Arithmetic(_SPELLINGS)

    def __init__(self, spec: ExportSpec, places: Mapping[str, int]) -> None:
        self._places = places
        super().__init__(spec)

    def identifier(self, wanted: str, taken: set[str] | None = None) -> str:
        return super().identifier("step", taken)

    def string(self, text: str) -> str:
        return str(htmlsafe_json_dumps(text))

    def function(self, expr: Expr, args: list[str]) -> str:
        if expr.kind == "words" and self.spec.schema.word_rule == "pairs":
            return f"Cells.pairs({args[0]})"
        return super().function(expr, args)

    def cell(self, name: str) -> str:
        return f"row[{self._places[name]}]"


def as_function(spec: ExportSpec, places: Mapping[str, int]) -> Markup:
    """From a row of fields, each at its column's place, to each formula's value."""
    program = _JavaScript(spec, places)
    outputs = ",\n".join(output.code for output in program.outputs)
    return _arrow("row", program.steps, f"[{outputs}]")


def as_rule(spec: ExportSpec, places: Mapping[str, int]) -> Markup:
    """From a row and its formulas' values to an object of all that the rule gives.

    Each result goes by its name, and is an array if it has keys. If the formulas label a row,
    `winner` is the place of the highest, the earlier winning a tie.
    """
    program = _JavaScript(spec, places)
    outputs, members = ", ".join(spec.outputs), []
    if spec.labels:
        members.append(f"winner: [{outputs}].indexOf(Math.max({outputs}))")
    for result, _, values in program.functions:
        value = f"[{', '.join(values)}]" if result.keys else values[0]
        members.append(f"{result.name}: {value}")
    return _arrow(f"row, [{outputs}]", program.later_steps, f"{{{', '.join(members)}}}")


def _arrow(parameters: str, steps: list[Step], returned: str) -> Markup:
    body = "".join(f"const {step.name} = {step.code};\n" for step in steps)
    return Markup(f"({parameters}) => {{\n{body}return {returned};\n}}".replace(BREAK, " "))
