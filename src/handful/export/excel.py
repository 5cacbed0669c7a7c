"""A workbook whose formulas are live."""

import io
import re
from typing import Any

from handful.errors import HandfulError, missing_library
from handful.export.expression import Expr
from handful.export.guards import Arithmetic
from handful.export.program import BREAK, Program
from handful.export.subject import Label, Subject
from handful.formula.operators import LIMIT
from handful.formula.printing import number_text, printable, to_text

try:
    from openpyxl import Workbook
    from openpyxl.styles import Font, PatternFill
    from openpyxl.utils import get_column_letter
except ImportError:
    raise missing_library("Writing a workbook", "openpyxl") from None

ROWS = 100  # that come with formulas
_ROW = "\x01"  # stands for the row's number. Users' control characters become CHAR()
_MOST_COLUMNS, _LONGEST_FORMULA = 16_384, 8_192  # Excel's limits
_MISSING = 'OR({0}="",{0}="NA")'

# No fmod: MOD takes the sign of the divisor, and fails for large quotients.
_SPELLINGS = {
    **{it: f"{it.upper()}({{}})" for it in ("abs", "cos", "exp", "ln", "sign")},
    **dict.fromkeys(["number", "count"], f"IF({_MISSING},{{1}},{{0}}+0)"),
    "min": "MIN({},{})",
    "max": "MAX({},{})",
    "pow": "POWER({},{})",
    "floor": "INT({})",
    "held": f"MAX(-{LIMIT:G},MIN({{}},{LIMIT:G}))",
    "flag": "IF({},1,0)",
    "missing": _MISSING,
    "date": f"IF({_MISSING},{{1}},ROUND(({{0}}-DATE(1970,1,1))*86400,0)/86400)",
    "is": "EXACT({},{})",
    "==": "=",
    "!=": "<>",
    "or": "+",
}


class _Excel(Program):
    """The sheet has the user's columns, the results, the steps and then the bids or axes."""

    spellings = _SPELLINGS
    arithmetic = Arithmetic(_SPELLINGS, "error")

    @property
    def width(self) -> int:
        return len(self.reading.cells) + len(self.subject.results) + len(self.steps)

    def number(self, value: float) -> str:
        return number_text(value).upper()

    def string(self, text: str) -> str:
        # A literal holds 255 UTF-16 units, and no control character.
        pieces = re.findall(r"[\x00-\x1f]|[^\x00-\x1f]{1,120}", text) or [""]
        return "&".join(
            f"CHAR({ord(it)})" if "" < it < " " else '"' + it.replace('"', '""') + '"'
            for it in pieces
        )

    def cell(self, name: str) -> str:
        return _address(list(self.reading.cells).index(name))

    def reference(self, name: str) -> str:
        return _address(self.width)

    def function(self, expr: Expr, args: list[str]) -> str:
        if expr.kind == "or":  # OR takes 255 tests at most
            return _SPELLINGS["or"].join(f"({it})" for it in args).replace(" ", "")
        return super().function(expr, args)

    def cases(self, branches: list[tuple[str, str]], otherwise: str) -> str:
        opened = "".join(f"IF({test},{value}," for test, value in branches)
        return opened + otherwise + ")" * len(branches)


def write(subject: Subject) -> bytes:
    program, book = _Excel(subject), Workbook()
    _data_sheet(book.active, program)
    _model_sheet(book.create_sheet("model"), program)
    book.save(content := io.BytesIO())
    return content.getvalue()


def _address(column: int) -> str:
    if column >= _MOST_COLUMNS:
        raise _too_large()
    return get_column_letter(column + 1) + _ROW


def _too_large() -> HandfulError:
    return HandfulError(
        "This model is too large for a sheet. Export a smaller one with --columns, or to "
        "another target."
    )


def _results(program: _Excel) -> list[str]:
    values = [_address(program.width + at) for at in range(len(program.outputs))]
    if program.subject.labels:
        bids = f"{values[0]}:{values[-1]}"
        values = [f"INDEX(model!$A$2:$A${len(values) + 1},MATCH(MAX({bids}),{bids},0))"]
    if program.unusable:
        values = [f"IF({program.unusable}>0,NA(),{it})" for it in values]
    return values


def _data_sheet(sheet: Any, program: _Excel) -> None:
    sheet.title, cells = "data", program.reading.cells
    steps = program.steps + program.outputs
    codes = [*_results(program), *(it.code for it in steps)]
    if cells:
        codes = [f'IF(COUNTA({_address(0)}:{_address(len(cells) - 1)})=0,"",{it})' for it in codes]
    working = [f"({it.name})" for it in steps]
    for at, name in enumerate([*cells, *program.subject.results, *working], start=1):
        header = _put(sheet, 1, at, name)
        header.font = Font(bold=True)
        if at <= len(cells) + len(program.subject.results):
            header.fill = PatternFill("solid", fgColor="FFF2CC" if at <= len(cells) else "DDEBF7")
        sheet.column_dimensions[header.column_letter].width = min(max(len(name) + 2, 12), 40)
    for row in range(2, ROWS + 2):
        for at, kind in enumerate(cells.values(), start=1):
            style = {"category": "@", "date": "yyyy-mm-dd"}.get(kind, "General")
            sheet.cell(row, at).number_format = style
        for at, code in enumerate(codes, start=len(cells) + 1):
            formula = "=" + code.replace(BREAK, " ").replace(_ROW, str(row))
            if len(formula) > _LONGEST_FORMULA:
                raise _too_large()
            sheet.cell(row, at, formula)
    sheet.freeze_panes = "A2"


def _model_sheet(sheet: Any, program: _Excel) -> None:
    subject = program.subject
    rows: list[list[Label]] = [["class" if subject.labels else subject.kind.output, "formula"]]
    names = subject.labels or subject.outputs
    rows += [[name, to_text(it)] for name, it in zip(names, subject.formulas, strict=True)]
    usage = (
        f"Type or paste under the yellow headers of the sheet 'data'. {ROWS} rows have formulas: "
        "fill them down for more. The formulas above are only for reading."
    )
    rows += [[it] for it in ("", usage, *program.notes("gives #N/A"))]
    for row, values in enumerate(rows, start=1):
        for column, value in enumerate(values, start=1):
            _put(sheet, row, column, value).font = Font(bold=row == 1)
    sheet.column_dimensions["A"].width = 20


def _put(sheet: Any, row: int, column: int, value: Label) -> Any:
    """Text stays text, even if it starts with `=`. What XML cannot hold is written as escapes."""
    if not isinstance(value, str):
        return sheet.cell(row, column, value)
    text = re.sub(
        r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]", lambda m: printable(m[0]), value
    )
    cell = sheet.cell(row, column, text)
    cell.data_type = "s"
    return cell
