"""An R script that defines functions of a data frame, with no packages."""

import textwrap

from handful.export.cells.r import helpers
from handful.export.expression import Expr
from handful.export.guards import Arithmetic
from handful.export.kinds import Label
from handful.export.program import BREAK, Function, Program, comments, wrapped, writable
from handful.export.subject import Subject
from handful.formula.printing import number_text

# No fmod: R's %% takes the sign of the divisor, and is inexact for large quotients.
_SPELLINGS = {
    **{it: f"{it}({{}})" for it in ("abs", "cos", "exp", "floor", "held", "log1p", "sign")},
    "ln": "log({})",
    "min": "pmin({}, {})",
    "max": "pmax({}, {})",
    "pow": "`^`({}, {})",
    "flag": "as.numeric({})",
    "number": "number({}, {})",
    "count": "count({})",
    "missing": "absent(cells({}))",
    "date": "days({}, {})",
    "level": "level({})",
    "only_text": "text({})",
    "is": "{} %in% {}",
    "either": "{} | {}",
    "code": "code({})",
    "is_code": "{} %in% {}",
    "words": "words({})",
    "times": "times({}, {})",
    "total": "Reduce(`+`, lapply(total_columns, count))",
}
_PREDICT = """
# The label of each row of the data.
handful_predict <- function(data) {{
  classes <- c({classes})
  classes[max.col(handful_bids(data), ties.method = "first")]
}}
"""


class _R(Program):
    spellings = _SPELLINGS
    arithmetic = Arithmetic(_SPELLINGS)
    reserved = (
        *("if", "else", "repeat", "while", "function", "for", "in", "next", "break", "TRUE"),
        *("FALSE", "NULL", "Inf", "NaN", "NA", "NA_integer_", "NA_real_", "NA_character_"),
        *("data", "cells", "absent", "number", "count", "days", "level", "words", "times"),
        *("held", "total_columns", "text", "code", "thousands", "is_na_word", "bids"),
    )

    def number(self, value: float) -> str:
        return number_text(value)

    def string(self, text: str) -> str:
        """In ASCII, so that the script reads the same in any locale."""
        escaped = writable(text).replace("\\", "\\\\").replace('"', '\\"')
        return '"' + "".join(c if " " <= c <= "~" else f"\\U{{{ord(c):x}}}" for c in escaped) + '"'

    def cases(self, branches: list[tuple[str, str]], otherwise: str) -> str:
        opened = "".join(f"ifelse({test}, {value}, " for test, value in branches)
        return opened + otherwise + ")" * len(branches)

    def function(self, expr: Expr, args: list[str]) -> str:
        if expr.kind == "is" and expr.args[1].value == "NA":
            return f"is_na_word({args[0]})"
        return super().function(expr, args)

    def label(self, label: Label) -> str:
        return self.string(label) if isinstance(label, str) else repr(label).upper()


def write(subject: Subject) -> str:
    program = _R(subject)
    body = [helpers(program)]
    if "total" in program.kinds:
        names = f",{BREAK}".join(map(program.string, subject.schema.total))
        body.append(f"\ntotal_columns <- c({wrapped(names, '')})")
    body.append("\n")
    body += [f"\n{it.name} <- {wrapped(it.code, '', True)}" for it in program.steps]
    body += [f"\n{it.name} <- {wrapped(it.code, '', True)}" for it in program.outputs]
    columns = f",{BREAK}".join(f"{it} = rep_len({it}, nrow(data))" for it in subject.outputs)
    body.append(f"\ncbind({wrapped(columns, '')})")
    name = f"handful_{subject.kind.function}"
    notes = program.notes("is an error")
    notes += program.spelling_notes("Give a data frame, or the path of a CSV file.")
    text = (
        f"{comments('#', notes)}\n\n"
        f"# A matrix with a row for each row of the data.\n{name} <- function(data) {{\n"
        f"{textwrap.indent(''.join(body).strip(), '  ')}\n}}\n"
    )
    if subject.labels:
        classes = wrapped(f",{BREAK}".join(map(program.label, subject.labels)), "  ")
        text += _PREDICT.format(classes=classes)
    return text + "".join(_function(program, it) for it in program.functions)


def _function(program: _R, function: Function) -> str:
    subject, (result, steps, values) = program.subject, function
    returned, outputs = values[0], subject.kind.outputs
    if result.keys:
        names = f",{BREAK}".join(program.string(str(it)) for it in result.keys)
        returned = f"`colnames<-`(cbind({f',{BREAK}'.join(values)}),{BREAK}c({names}))"
    lines = [
        f"{outputs} <- unname(handful_{subject.kind.function}(data))",
        *(f"{it} <- {outputs}[, {at}]" for at, it in enumerate(subject.outputs, start=1)),
        *(f"{it.name} <- {wrapped(it.code, '', True)}" for it in steps),
        wrapped(returned, ""),
    ]
    # The helpers are local to each function, to keep the user's names free.
    if any("cells(" in line or "held(" in line for line in lines):
        lines.insert(0, helpers(program).strip())
    body = textwrap.indent("\n".join(lines), "  ")
    return (
        f"\n# Each row's {result.about}.\nhandful_{result.name} <- function(data) {{\n{body}\n}}\n"
    )
