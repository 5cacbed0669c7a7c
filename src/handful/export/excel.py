"""A workbook whose formulas are live."""

import io
import re
from typing import Any

from handful.errors import HandfulError, missing_library
from handful.export.expression import Arithmetic, Expr, Label
from handful.export.program import BREAK, Program
from handful.export.spec import ExportSpec
from handful.formula.operators import LIMIT, Binding
from handful.formula.printing import number_text, to_text
from handful.schema.spellings import MISSING
from handful.wording import printable

try:
    from openpyxl import Workbook
    from openpyxl.styles import Font, PatternFill
    from openpyxl.utils import get_column_letter
except ImportError:
    raise missing_library("Writing a workbook", "openpyxl") from None

ROWS = 100  # that come with formulas
ROW, NEXT_ROW = "\x01", "\x02"  # for rows' numbers. Users' control characters become CHAR()
INPUT = PatternFill("solid", fgColor="FFF2CC")  # yellow
RESULT = PatternFill("solid", fgColor="DDEBF7")  # blue
_MOST_COLUMNS, _LAST_ROW, _LONGEST_FORMULA = 16_384, 1_048_576, 8_192  # Excel's limits
_TOO_LARGE = (
    "This model is too large for a sheet. Export a smaller one with --columns, or to another "
    "target."
)
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")

_IS_MISSING = f'OR(ISNA({{0}}),ISNUMBER(FIND("|"&LOWER(TRIM({{0}}))&"|","|{"|".join(MISSING)}|")))'
_TRIMMED = 'TRIM(CLEAN(SUBSTITUTE({0},"\u00a0"," ")))'
# NUMBERVALUE reads text alike in every locale. No number has a | to mark its thousands.
_FROM_TEXT = '_xlfn.NUMBERVALUE(TRIM({0}),"{mark}","|")'
# Where the point is the decimal mark, 1,234 has been read as thousands.
_IF_COMMA_LOCALE = 'IF(OR(ISLOGICAL({0}),MID(0.5&"",2,1)=","),{0}+0,NA())'


def _number_template(mark: str, otherwise: str) -> str:
    from_text = _FROM_TEXT.replace("{mark}", mark)
    return f"IF({_IS_MISSING},{{1}},IF(ISTEXT({{0}}),{from_text},{otherwise}))"


def _date_template(is_usable: str) -> str:
    days = "ROUND(({0}-DATE(1970,1,1))*86400,0)/86400"
    is_date = f'IF(ISTEXT({{0}}),MID({{0}},5,1)="-",{is_usable})'
    return f"IF({_IS_MISSING},{{1}},IF({is_date},{days},NA()))"


# No fmod: MOD takes the sign of the divisor, and fails for large quotients.
_SPELLINGS = {
    **{name: f"{name.upper()}({{}})" for name in ("abs", "cos", "exp", "ln", "sign")},
    **{name: f"{name.upper()}({{}})" for name in ("sin", "sqrt", "tanh")},
    **dict.fromkeys(["number", "count"], _number_template(".", "{0}+0")),
    "min": "MIN({},{})",
    "max": "MAX({},{})",
    "pow": "POWER({},{})",
    "floor": "INT({})",
    "held": f"MAX(-{LIMIT:G},MIN({{}},{LIMIT:G}))",
    "flag": "IF({},1,0)",
    "missing": _IS_MISSING,
    # If 19/05/2021 was left as text, then 03/04/2021 was taken the wrong way round.
    "date": _date_template('COUNTIF({2},"*/*/*")=0'),
    "level": f'IF(ISLOGICAL({{0}}),IF({{0}},"true","false"),{_TRIMMED})',
    "only_text": f"IF(OR(ISTEXT({{0}}),ISBLANK({{0}})),{_TRIMMED},NA())",
    "is": "EXACT({},{})",
    "both": "AND({},{})",
    "either": "OR({},{})",
    "code": f'IF({{0}}="","",IFERROR({_FROM_TEXT.replace("{mark}", ".")},""))',
    "is_code": "{}={}",
    "garbled": 'OR(EXACT({0},{1}),ISNUMBER(FIND("\ufffd",{0})))',
    "==": "=",
    "!=": "<>",
    "or": "+",
}


class Excel(Program):
    """The sheet has the user's columns, the results, the steps, the bids or axes, and so on."""

    spellings = _SPELLINGS
    arithmetic = Arithmetic(_SPELLINGS, "error")
    conditional, cases_binding = "IF({test},{value},{otherwise})", Binding.ATOM

    @property
    def first_step(self) -> int:
        return len(self.reading.cells) + len(self.spec.results)

    @property
    def output_cells(self) -> list[str]:
        first = self.first_step + len(self.steps)
        return [_address(first + at) for at in range(len(self.outputs))]

    def number(self, value: float) -> str:
        return number_text(value).upper()

    def string(self, text: str) -> str:
        # A literal holds 255 UTF-16 units, and no control character.
        pieces = re.findall(r"[\x00-\x1f]|[^\x00-\x1f]{1,120}", text) or [""]
        return "&".join(
            f"CHAR({ord(piece)})" if "" < piece < " " else '"' + piece.replace('"', '""') + '"'
            for piece in pieces
        )

    def cell(self, name: str) -> str:
        return _address(list(self.reading.cells).index(name))

    def reference(self, name: str) -> str:
        return _address(self.first_step + len(self.all_steps))

    def function(self, expr: Expr, args: list[str]) -> str:
        if expr.kind == "or":  # OR takes 255 tests at most
            return _SPELLINGS["or"].join(f"({arg})" for arg in args)
        if expr.kind in ("number", "count") and self.reading.has_decimal_comma:
            return _number_template(",", _IF_COMMA_LOCALE).format(*args)
        if expr.kind == "date" and expr.args[0].value in self.reading.as_text:
            return _date_template("FALSE").format(*args)
        if expr.kind == "date":
            column = args[0].removesuffix(ROW)
            args = [*args, f"{column}$2:{column}${_LAST_ROW}"]
        if expr.kind == "is" and re.search(r"\s", expr.args[1].value):  # TRIM joins inner spaces
            cell, level = self.cell(expr.args[0].args[0].value), args[1]
            return f"AND(EXACT({args[0]},{_TRIMMED.format(level)}),ISNUMBER(FIND({level},{cell})))"
        return super().function(expr, args)


def write(spec: ExportSpec) -> bytes:
    program, book = Excel(spec), Workbook()
    _data_sheet(book.active, program)
    _model_sheet(book.create_sheet("model"), program)
    if spec.rule:
        spec.rule.add_sheets(book, spec)
    book.save(content := io.BytesIO())
    return content.getvalue()


def _results(program: Excel) -> list[str]:
    values = program.output_cells
    if program.spec.labels:
        bids = f"{values[0]}:{values[-1]}"
        values = [f"INDEX(model!$A$2:$A${len(values) + 1},MATCH(MAX({bids}),{bids},0))"]
        values += program.figures
    elif program.figures:
        values = program.figures
    faults = [program.unusable] if program.unusable else []
    if program.reading.cells:  # pasted headers show whether the columns came in the right order
        last, row = get_column_letter(len(program.reading.cells)), len(program.outputs) + 3
        headers, names = f"$A$1:${last}$1", f"model!$A${row}:${last}${row}"
        faults.append(f"SUMPRODUCT(1-EXACT(TRIM({headers}),TRIM({names})))")
    return [f"IF({'+'.join(faults)}>0,NA(),{value})" if faults else value for value in values]


def _data_sheet(sheet: Any, program: Excel) -> None:
    sheet.title, cells = "data", program.reading.cells
    steps = program.all_steps
    codes = [*_results(program), *(step.code for step in steps)]
    working = [f"({step.name})" for step in steps]
    if cells:  # an empty row above a filled one is a row of missing cells
        in_use = _address(len(cells) + len(codes))
        filled = f"COUNTA({_address(0)}:{_address(len(cells) - 1)})"
        codes = [f'IF({in_use}="","",{code})' for code in codes]
        codes.append(f'IF({filled}+COUNT({in_use.replace(ROW, NEXT_ROW)})>0,1,"")')
        working.append("(row in use)")
    for at, name in enumerate([*cells, *program.spec.results, *working], start=1):
        header = put(sheet, 1, at, name)
        header.font = Font(bold=True)
        if at <= len(cells) + len(program.spec.results):
            header.fill = INPUT if at <= len(cells) else RESULT
        sheet.column_dimensions[header.column_letter].width = min(max(len(name) + 2, 12), 40)
    for row in range(2, ROWS + 2):
        for at, name in enumerate(cells, start=1):
            sheet.cell(row, at).number_format = cell_format(program, name)
        for at, code in enumerate(codes, start=len(cells) + 1):
            sheet.cell(row, at, formula(code, row))
    sheet.freeze_panes = "A2"


def _model_sheet(sheet: Any, program: Excel) -> None:
    spec = program.spec
    rows: list[list[Label]] = [["class" if spec.labels else spec.naming.output, "formula"]]
    names = spec.labels or spec.outputs
    rows += [[name, to_text(shown)] for name, shown in zip(names, spec.formulas, strict=True)]
    usage = (
        f"Type or paste these columns under the yellow headers of the sheet 'data'. {ROWS} rows "
        "have formulas: fill them down for more. The formulas above are only for reading."
    )
    notes = program.notes("gives an error, such as #N/A")
    notes += program.spelling_notes("To keep cells as they are written, paste them as text.")
    rows += [[], list(program.reading.cells)]
    rows += [[note] for note in (usage, *notes)]
    for row, values in enumerate(rows, start=1):
        for column, value in enumerate(values, start=1):
            put(sheet, row, column, value).font = Font(bold=row == 1)
    sheet.column_dimensions["A"].width = 20


def _address(column: int) -> str:
    if column >= _MOST_COLUMNS:
        raise HandfulError(_TOO_LARGE)
    return get_column_letter(column + 1) + ROW


def cell_format(program: Excel, name: str) -> str:
    """What is typed or pasted as text into a cell of the format @ stays as it was written."""
    reading, column_type = program.reading, program.reading.cells[name]
    if column_type == "date" and name not in reading.as_text:
        return "yyyy-mm-dd"
    return "@" if column_type in ("category", "date") or reading.has_decimal_comma else "General"


def put(sheet: Any, row: int, column: int, value: Label) -> Any:
    """Text stays text, even if it starts with `=`. What XML cannot hold is written as escapes."""
    if not isinstance(value, str):
        return sheet.cell(row, column, value)
    cell = sheet.cell(row, column, _NOT_IN_XML.sub(lambda found: printable(found[0]), value))
    cell.data_type = "s"
    return cell


def formula(code: str, row: int) -> str:
    """What a cell of this row holds, to work out the code."""
    text = "=" + code.replace(BREAK, " ").replace(ROW, str(row)).replace(NEXT_ROW, str(row + 1))
    if len(text) > _LONGEST_FORMULA:
        raise HandfulError(_TOO_LARGE)
    return text
