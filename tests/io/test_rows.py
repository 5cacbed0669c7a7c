"""Which rows of a table are data."""

import pytest

from handful import HandfulError, read
from handful.io import reading
from handful.io.options import ReadOptions

HEADER, ROWS = "a,b,class\n", "1.5,7,ill\n2.5,8,well\n3.5,9,ill\n"
COLUMNS = {"a": [1.5, 2.5, 3.5], "b": [7, 8, 9]}
NOT_DATA = {
    "units": HEADER + "mg/L,mm,\n" + ROWS,
    "one unit": HEADER + "mg/L,mg/L,\n" + ROWS,
    "units and types": HEADER + "mg/L,%,-\nfloat,int,text\n,,\n" + ROWS,
    "Orange": HEADER + "continuous,continuous,discrete\n,,class\n" + ROWS,
    "footnote": HEADER + ROWS + "\nSource: the registry\n",
    "padded footnotes": HEADER + ROWS + ",,\nSource: the registry,,\nn = 3,,\n",
    "totals and a footnote": HEADER + ROWS + "Total,24,\n\n* estimated\n",
}
OLINK = (
    "study;one;;;\nNPX data;;;;\nPanel;Kit;Kit;Kit;Kit\nAssay;PA;PB;Plate ID;QC Warning\n"
    "Uniprot ID;Q01;Q02;;\nOlinkID;OID1;OID2;;\n;;;;\n"
    + "".join(f"S{n};{n}.5;2.25;one;Pass\n" for n in range(6))
    + ";;;;\nLOD;1.1;0.9;;\nMissing Data freq.;0%;4%;;\n"
)


@pytest.mark.parametrize("content", NOT_DATA.values(), ids=NOT_DATA)
def test_rows_that_are_not_data_are_skipped_and_named(write, cells, content):
    data = read(write(content), target="class")
    assert (cells(data), data.y.tolist()) == (COLUMNS, ["ill", "well", "ill"])
    assert "Skipped row" in str(data)


def test_oranges_types_over_words_are_not_classes(write, cells):
    text = "hue\tsize\tkind\nd\td\td\n\t\tclass\nred\tbig\tx\nred\tbig\ty\n"
    data = read(write(text, "a.tab"), target="kind")
    assert (cells(data)["hue"], data.y.tolist()) == (["red", "red"], ["x", "y"])


def test_an_olink_export(write, cells, team_of):
    sheet = write("sample,status\n" + "".join(f"S{n},{n % 2}\n" for n in range(6)), "sheet.csv")
    values = [n + 0.5 for n in range(6)]
    data = read(write(OLINK), labels=sheet, target="status")
    assert (cells(data)["PA"], data.y.tolist()) == (values, [0, 1] * 3)
    assert cells(read(write(OLINK), model=team_of("PA", PA="number")))["PA"] == values


@pytest.mark.parametrize(
    ("content", "options", "advised"),
    [
        (HEADER + "failed,failed,ill\n" + ROWS, {}, ["2"]),
        (HEADER + "mg,10,x\n" + ROWS + "mean,8,x\n", {}, ["2,6"]),
        (HEADER + ROWS + '"see\nabove"\nmean,8,x\n', {}, ["5-6", "5-7"]),
        (
            "gene,s,t,u\na,1.5,2.5,3.5\nsex,F,M,F\nb,7,8,9\n",
            {"transpose": True, "target": None},
            ["3"],
        ),
        ("Birds\n" + ROWS, {"header": False, "target": "x2"}, ["1"]),
    ],
)
def test_the_advice_to_skip_rows_works(write, cells, content, options, advised):
    path, options = write(content), {"target": "class"} | options
    for rows in advised:
        with pytest.raises(HandfulError, match=f"--skip-rows {rows}( |$)"):
            read(path, **options)
        options["skip_rows"] = rows
    assert list(cells(read(path, **options)).values()) == list(COLUMNS.values())


def test_skipped_rows_may_hold_anything(write, cells):
    path = write('"open; quote\nx,y,z\n' + HEADER + "0,0,ill\n" + ROWS)
    assert cells(read(path, target="class", skip_rows="1-2, 4")) == COLUMNS


@pytest.mark.parametrize("rows", ["0", "4-2", "first", "2,", "-1"])
def test_rows_to_skip_are_checked(write, rows):
    with pytest.raises(HandfulError, match="such as 3 or 2-4,9"):
        read(write(HEADER + ROWS), skip_rows=rows)


@pytest.mark.parametrize("block_cells", [2, 1000])
@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("x,w\n-1,1\n,\n5,2\n", [-1, None, 5]),
        ("x,w\n,\n-1,1\n,\n", [None, -1, None]),
        ("x\tw\n-1\t1\n\t\n5\t2\n", [-1, None, 5]),
        ("x,w\n-1,1\n\n5,2\n\n", [-1, 5]),
        ("name,x\nFirst,-1\nSecond,1\nTotal,5\n", [-1, 1, 5]),
        ("x\n-1\n\n5\n", [-1, None, 5]),
        ('x\n\n-1\n""\n\n', [None, -1, None]),
        ("x\n1\n" + "\n" * 30 + "2\n" * 30, [1] + [None] * 30 + [2] * 30),
    ],
)
def test_every_row_is_predicted(write, cells, team_of, monkeypatch, block_cells, content, values):
    monkeypatch.setattr(reading, "BLOCK_CELLS", block_cells)
    blocks = reading.read_blocks(write(content), team_of("x", x="number"), ReadOptions())
    assert [value for it in blocks for value in cells(it)["x"]] == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("name,x,w\ns1,low,clotted\ns2,1,2\ns3,2,3\n", "row 2 has 'low'"),
        ("x,w\nlow,\n1,2\n2,3\n", "row 2 has 'low'"),
        ("x,w\n1,2\n2,3\n\n4\n", "Row 5 has 1 cell"),
    ],
)
def test_a_faulty_row_to_predict_is_not_taken_for_a_note(write, team_of, content, message):
    with pytest.raises(HandfulError, match=message):
        read(write(content), model=team_of("x", x="number"))


def test_a_model_fitted_without_a_header_loses_no_first_row(write, cells, team_of):
    team = team_of("x0", x0="number", x1="category")
    for text in ("1,u\n2,v\n", "x0,x1\n1,u\n2,v\n"):
        assert cells(read(write(text), model=team))["x0"] == [1, 2]


@pytest.mark.parametrize("gene", ["G1", "ENSG00000141510", "Actb", "gene1", "ID2"])
def test_counts_without_a_header_keep_their_first_gene(write, cells, gene):
    path = write(f"{gene}\t116\t369\nMYC\t856\t183\n__no_feature\t629\t439\n", "counts.tsv")
    data = read(path, transpose=True, labels=write("ill\nwell\n", "labels.txt"))
    assert cells(data) == {gene: [116, 369], "MYC": [856, 183]}


def test_rows_about_samples_under_a_header_of_samples(write, cells):
    text = "gene,s1,s2,s3\nsex,F,M,F\npatient,003,003,1e5\nclass,x,x,y\nA,1,2,3\n"
    data = read(write(text), transpose=True, target="class", group="patient")
    assert (cells(data), data.groups.tolist()) == ({"A": [1, 2, 3]}, ["003", "003", "1e5"])


def test_a_sheet_of_one_column_is_not_split_at_spaces(write):
    sheet = write("class\nvery ill\nquite well\n", "sheet.csv")
    data = read(write("a\n1.5\n2.5\n"), labels=sheet, target="class")
    assert data.y.tolist() == ["very ill", "quite well"]


@pytest.mark.parametrize("corner", ["", "gene", "Gene Symbol", "ID_REF", "#OTU ID", "miRNA"])
def test_samples_may_be_named_by_numbers(write, cells, corner):
    data = read(write(f"{corner}\t116\t369\nMYC\t856\t183\n"), transpose=True)
    assert (cells(data), data.ids.tolist()) == ({"MYC": [856, 183]}, ["116", "369"])


def test_oranges_marks_are_applied(write, cells):
    header = "size\tsite\tnote\tstage\tkind\nc\td\ts\tc\td\n\t\tmeta\tignore\tclass\n"
    path = write(header + "1.5\t1\t7\t1\tx\n2.5\t2\t7\t3\ty\n4\t1\tlate\t3\ty\n", "a.tab")
    data = read(path, target="kind")
    assert cells(data) == {"size": [1.5, 2.5, 4], "site": ["1", "2", "1"]}
    assert list(data.left_out) == ["note", "stage"]
    assert cells(read(path, target="kind", keep="stage"))["stage"] == [1, 3, 3]


def test_oranges_row_of_roles_may_be_blank(write, cells):
    path = write("size\tkind\ncontinuous\td\n\t\n1.5\tx\n2.5\ty\n", "a.tab")
    assert cells(read(path, target="kind")) == {"size": [1.5, 2.5]}
