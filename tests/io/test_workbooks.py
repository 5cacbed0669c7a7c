"""Excel and OpenDocument sheets."""

from datetime import datetime
from zipfile import ZipFile

import pytest

from handful import HandfulError, read

openpyxl = pytest.importorskip("openpyxl")
pytest.importorskip("python_calamine")


@pytest.fixture
def workbook(tmp_path):
    def workbook(rows, *merged, name="sheet.xlsx"):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for cells in merged:
            book.active.merge_cells(cells)
        book.save(tmp_path / name)
        return tmp_path / name

    return workbook


def test_a_workbook(tmp_path, cells):
    book = openpyxl.Workbook()
    book.active.append(["See the next sheet"])
    sheet = book.create_sheet("Birds")
    for row in [["Birds"], [], ["seen", "ringed", "mass", "class"]]:
        sheet.append(row)
    sheet.append([datetime(2024, 2, 1), True, 3.125, 1])
    sheet.append([datetime(2024, 3, 1), False, "4", 2])
    other = book.create_sheet("Other")
    other.append(["z", "class"])
    other.append([5, 1])
    book.save(path := tmp_path / "book.xlsx")
    data = read(path, target="class")
    dates = [datetime(2024, 2, 1), datetime(2024, 3, 1)]
    assert cells(data) == {"seen": dates, "ringed": [1, 0], "mass": [3.125, 4]}
    assert data.y.tolist() == [1, 2]
    assert "Read sheet 'Birds'" in str(data)
    assert cells(read(path, target="class", sheet="other")) == {"z": [5]}
    with pytest.raises(HandfulError, match="Did you mean 'Birds'"):
        read(path, sheet="Bird")


def test_merged_cells_all_have_the_value(workbook, cells):
    rows = [
        ["A title over the whole table"],
        ["site", "size", None, "class"],
        [None, "length", "width"],
        ["north", 1.5, None, "a"],
        [None, 2.5, 3],
        ["south", 3.5, 4, "b"],
    ]
    merged = ["A1:D1", "A2:A3", "B2:C2", "D2:D3", "A4:A5", "B4:C4", "D4:D5"]
    data = read(workbook(rows, *merged), target="class")
    assert cells(data) == {
        "site": ["north", "north", "south"],
        "length": [1.5, 2.5, 3.5],
        "width": [1.5, 3, 4],
    }
    assert data.y.tolist() == ["a", "a", "b"]


def test_merged_cells_of_an_open_document(tmp_path, cells):
    def cell(text, more=""):
        start = f'<table:table-cell office:value-type="string" {more}>'
        return f"{start}<text:p>{text}</text:p></table:table-cell>"

    rows = [
        cell("a") + cell("class"),
        cell(1) + cell("x", 'table:number-rows-spanned="2"'),
        cell(2) + "<table:covered-table-cell/>",
        cell(3) + cell("y"),
    ]
    spaces = " ".join(
        f'xmlns:{it}="urn:oasis:names:tc:opendocument:xmlns:{it}:1.0"'
        for it in ("office", "table", "text")
    )
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with ZipFile(path := tmp_path / "sheet.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="S">{table}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    data = read(path, target="class")
    assert (cells(data), data.y.tolist()) == ({"a": [1, 2, 3]}, ["x", "x", "y"])


@pytest.mark.parametrize(
    "rows",
    [
        [["name", "x"], ["First", -1], [], ["Total", 5]],
        [["x"], [-1], [], [5]],
    ],
)
def test_every_row_is_predicted(workbook, cells, team_of, rows):
    assert cells(read(workbook(rows), model=team_of("x", x="number")))["x"] == [-1, None, 5]


def test_text_cells_keep_their_text(workbook, cells):
    ids = ["0003", "1e5", "1.10"]
    sheet = [["key", "class"], ["1.10", 'c,"3"'], ["1.1", "d"], ["1e5", "b\nb"], ["0003", "a"]]
    path = workbook([["gene", *ids], ["A", 1, 2, 3]])
    data = read(path, transpose=True, labels=workbook(sheet, name="labels.xlsx"), target="class")
    assert (data.ids.tolist(), data.y.tolist()) == (ids, ["a", "b\nb", 'c,"3"'])


def test_rows_are_skipped_by_the_sheets_own_numbers(workbook, cells):
    path = workbook([[], [None, "a", "b"], [None, 1, 2], [None, "lost", 3], [None, 4, 5]])
    with pytest.raises(HandfulError, match="--skip-rows 4 "):
        read(path)
    assert cells(read(path, skip_rows="4")) == {"a": [1, 4], "b": [2, 5]}


def test_a_gene_that_became_a_date_is_named(workbook):
    rows = [["gene", "s1"], ["TP53", 1], [datetime(2024, 3, 1), 2], ["MYC", 3]]
    assert "look like dates: '2024-03-01'" in str(read(workbook(rows), transpose=True))
