"""A workbook's first sheet, if the model is a score card: a form for one patient."""

from dataclasses import replace
from typing import Any

from openpyxl.formatting.rule import FormulaRule
from openpyxl.styles import Alignment, Font
from openpyxl.worksheet.datavalidation import DataValidation

from handful.export.excel import INPUT, RESULT, Excel, cell_format, formula, put
from handful.export.expression import Label
from handful.export.spec import ExportSpec
from handful.tasks.classification.export import RiskRule
from handful.tasks.scorecard.conditions import Scorecard

_COLUMN_SIZES = {"A": 34, "B": 16, "C": 11, "D": 11, "E": 11, "F": 3, "G": 8, "H": 9}
_BOLD = Font("Calibri", 11, bold=True)
_FIRST = 4  # the row of the first input, and of the first total


def add_form(book: Any, spec: ExportSpec, points: Scorecard, rule: RiskRule) -> None:
    """A hidden sheet reads the cells just as the sheet of rows does, and answers the conditions."""
    conditions = [condition.formula for condition in points.by_condition]
    program = Excel(replace(spec, formulas=conditions, labels=(), rule=None))
    card, working = book.create_sheet("card", 0), book.create_sheet("working")
    book.active, working.sheet_state = card, "hidden"
    put(card, 1, 1, spec.naming.summary).font = _BOLD
    put(card, 2, 1, "Fill in the yellow cells. One left empty counts as missing.")
    _inputs(card, working, program, points)
    for at, step in enumerate(program.all_steps, start=program.first_step + 1):
        working.cell(2, at, formula(step.code, 2))
    total = _conditions(card, program, points, _FIRST + len(program.reading.cells) + 2)

    def risk(cell: str) -> str:
        numbers = map(program.number, (points.constant, rule.temperature, rule.intercept))
        return "=1/(1+EXP(MIN(700,-(({}+{})/{}+{}))))".format(cell, *numbers)

    negative, positive = (program.string(str(label)) for label in spec.labels)
    results = {
        "total": f"=SUM(E{total - len(conditions)}:E{total - 1})",
        f"risk of {spec.labels[1]}": risk(f"E{total}"),
        "prediction": f"=IF(E{total}>={points.cutoff},{positive},{negative})",
    }
    for row, (name, code) in enumerate(results.items(), start=total):
        put(card, row, 1, name).font = _BOLD
        cell = card.cell(row, 5, code)
        cell.font, cell.fill, cell.alignment = _BOLD, RESULT, Alignment("right")
    card.cell(total + 1, 5).number_format = "0.0%"
    for row, note in enumerate(
        [*rule.notes, *program.reading.notes], start=total + len(results) + 1
    ):
        put(card, row, 1, note).alignment = Alignment(wrap_text=True, vertical="top")
        card.merge_cells(f"A{row}:E{row}")
        card.row_dimensions[row].height = 15 * (1 + len(note) // 80)
    _header(card, _FIRST - 1, ["total", "risk"], first=7)
    for row, possible in enumerate(points.totals(), start=_FIRST):
        card.cell(row, 7, possible)
        card.cell(row, 8, risk(f"G{row}")).number_format = "0.0%"
    is_own = FormulaRule([f"$G{_FIRST}=$E${total}"], font=Font(bold=True, color="C00000"))
    card.conditional_formatting.add(f"G{_FIRST}:H{row}", is_own)
    card.sheet_properties.pageSetUpPr.fitToPage = True
    for letter, size in _COLUMN_SIZES.items():
        card.column_dimensions[letter].width = size


def _inputs(card: Any, working: Any, program: Excel, points: Scorecard) -> None:
    _header(card, _FIRST - 1, ["column", "value"])
    for at, name in enumerate(program.reading.cells):
        put(card, _FIRST + at, 1, name)
        cell = card.cell(_FIRST + at, 2)
        cell.fill, cell.number_format = INPUT, cell_format(program, name)
        own = [test for test in points.by_condition if test.leaf.name == name]
        choices = [test.leaf.level for test in own if test.leaf.level is not None]
        typed = f"card!{cell.coordinate}"
        value = f'IF(ISBLANK({typed}),"",{typed})'
        if choices and (summary := program.spec.schema[name].summary):
            choices = sorted({*choices, *summary.levels})
        elif own and all(test.sign == "has" for test in own):
            choices, value = ["yes", "no"], f'IF({typed}="yes","1",IF({typed}="no","0",{value}))'
        letter = working.cell(2, at + 1, "=" + value).column_letter
        for row, choice in enumerate(choices, start=3):
            put(working, row, at + 1, choice)
        if choices:
            source = f"working!${letter}$3:${letter}${len(choices) + 2}"
            listed = DataValidation("list", source, showErrorMessage=True, errorStyle="warning")
            listed.add(cell)
            card.add_data_validation(listed)


def _conditions(card: Any, program: Excel, points: Scorecard, first: int) -> int:
    """Returns the row after the last."""
    _header(card, first - 1, ["condition", "points", "if missing", "holds", "scored"])
    rows = zip(points.by_condition.items(), program.output_cells, strict=True)
    for row, ((condition, whole), answer) in enumerate(rows, start=first):
        fixed: list[Label] = [str(condition), whole, condition.if_missing(program.spec.schema)]
        for at, value in enumerate(fixed, start=1):
            put(card, row, at, value)
        holds = f'IF(working!{answer}=1,"yes","no")'
        if program.unusable:
            holds = f"IF(working!{program.unusable}>0,NA(),{holds})"
        card.cell(row, 4, formula(holds, 2))
        card.cell(row, 5, f'=IF(D{row}="yes",B{row},0)')
        for at in (3, 4):
            card.cell(row, at).alignment = Alignment("right")
    return first + len(points.by_condition)


def _header(card: Any, row: int, names: list[str], first: int = 1) -> None:
    for at, name in enumerate(names, start=first):
        cell = put(card, row, at, name)
        cell.font, cell.alignment = _BOLD, Alignment("left" if at == 1 else "right")
