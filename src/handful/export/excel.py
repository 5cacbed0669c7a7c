"""A workbook whose formulas are live."""

import io
from typing import Any

from handful.export.expression import Label
from handful.export.sheets import (
    INPUT,
    NEXT_ROW,
    RESULT,
    ROW,
    Excel,
    Font,
    Workbook,
    address,
    cell_format,
    formula,
    get_column_letter,
    put,
)
from handful.export.spec import ExportSpec
from handful.formula.printing import to_text

ROWS = 100  # that come with formulas


def write(subject: ExportSpec) -> bytes:
    program, book = Excel(subject), Workbook()
    _data_sheet(book.active, program)
    _model_sheet(book.create_sheet("model"), program)
    if subject.risks and subject.points and subject.points.by_condition:
        from handful.tasks.scorecard.export import add_card  # once openpyxl is known to be there

        add_card(book, subject, subject.points, subject.risks)
    book.save(content := io.BytesIO())
    return content.getvalue()


def _results(program: Excel) -> list[str]:
    values = program.output_cells
    if program.subject.labels:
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
    return [f"IF({'+'.join(faults)}>0,NA(),{it})" if faults else it for it in values]


def _data_sheet(sheet: Any, program: Excel) -> None:
    sheet.title, cells = "data", program.reading.cells
    steps = program.all_steps
    codes = [*_results(program), *(it.code for it in steps)]
    working = [f"({it.name})" for it in steps]
    if cells:  # an empty row above a filled one is a row of missing cells
        in_use = address(len(cells) + len(codes))
        filled = f"COUNTA({address(0)}:{address(len(cells) - 1)})"
        codes = [f'IF({in_use}="","",{it})' for it in codes]
        codes.append(f'IF({filled}+COUNT({in_use.replace(ROW, NEXT_ROW)})>0,1,"")')
        working.append("(row in use)")
    for at, name in enumerate([*cells, *program.subject.results, *working], start=1):
        header = put(sheet, 1, at, name)
        header.font = Font(bold=True)
        if at <= len(cells) + len(program.subject.results):
            header.fill = INPUT if at <= len(cells) else RESULT
        sheet.column_dimensions[header.column_letter].width = min(max(len(name) + 2, 12), 40)
    for row in range(2, ROWS + 2):
        for at, name in enumerate(cells, start=1):
            sheet.cell(row, at).number_format = cell_format(program, name)
        for at, code in enumerate(codes, start=len(cells) + 1):
            sheet.cell(row, at, formula(code, row))
    sheet.freeze_panes = "A2"


def _model_sheet(sheet: Any, program: Excel) -> None:
    subject = program.subject
    rows: list[list[Label]] = [["class" if subject.labels else subject.kind.output, "formula"]]
    names = subject.labels or subject.outputs
    rows += [[name, to_text(it)] for name, it in zip(names, subject.formulas, strict=True)]
    usage = (
        f"Type or paste these columns under the yellow headers of the sheet 'data'. {ROWS} rows "
        "have formulas: fill them down for more. The formulas above are only for reading."
    )
    notes = program.notes("gives an error, such as #N/A")
    notes += program.spelling_notes("To keep cells as they are written, paste them as text.")
    rows += [[], list(program.reading.cells)]
    rows += [[it] for it in (usage, *notes)]
    for row, values in enumerate(rows, start=1):
        for column, value in enumerate(values, start=1):
            put(sheet, row, column, value).font = Font(bold=row == 1)
    sheet.column_dimensions["A"].width = 20
