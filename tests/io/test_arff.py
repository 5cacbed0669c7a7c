"""ARFF, as WEKA reads it."""

from datetime import datetime

import pytest

from handful import HandfulError, read

HEADER = "@relation r\n@attribute x numeric % cm\n@attribute class{a,b}\n@data\n"


def test_comments_tabs_and_weights(write, cells):
    data = read(
        write(HEADER + "1.5,a % first\n2.5\tb\n%\n3.1, 'a', {5}\n", "a.arff"), target="class"
    )
    assert (cells(data), data.y.tolist()) == ({"x": [1.5, 2.5, 3.1]}, ["a", "b", "a"])
    assert "weights are not used" in str(data)


@pytest.mark.parametrize(
    ("declared", "written", "values"),
    [
        ('date "yyyyMMdd"', ["20241231", "?"], [datetime(2024, 12, 31), None]),
        ("DATE", ["2024-02-01T10:30:00"], [datetime(2024, 2, 1, 10, 30)]),
        ("date 'dd/MM/yy HH:mm Z'", ["'01/02/24 12:00 +0200'"], [datetime(2024, 2, 1, 10)]),
        ("{10, 20, 30}", ["30", "10", "?"], ["30", "10", None]),
        ("{'?', 'a, b', '5%'}", ["'?'", "?", '"a, b"', "'5%'"], ["?", None, "a, b", "5%"]),
        ("string", [r"'it\'s\n{so}'", "no"], ["it's\n{so}", "no"]),
        ("integer [0,9]", ["1.5"], [1.5]),
    ],
)
def test_a_column_has_its_declared_type(write, cells, declared, written, values):
    text = f"@relation r\n@attribute v {declared}\n@data\n" + "\n".join(written)
    assert cells(read(write(text, "a.arff"), keep="v")) == {"v": values}


def test_a_sparse_row_omits_the_first_level(write, cells):
    header = (
        "@RELATION r\n@ATTRIBUTE\t'a b'\tINTEGER\n@attribute hue {red,blue}\n"
        "@attribute grade {3,4}\n@attribute class {no,yes}\n@data\n"
    )
    rows = "{0 1.5}\n{1 blue, 2 4, 3 yes}, {2}\n{0 ?, 1 ?}\n"
    data = read(write(header + rows, "a.arff"), target="class")
    assert data.X.is_sparse
    assert cells(data) == {
        "a b": [1.5, 0, None],
        "hue": ["red", "blue", None],
        "grade": ["3", "4", "3"],
    }
    assert data.y.tolist() == ["no", "yes", "no"]


def test_a_model_that_took_nominal_numbers_for_quantities_still_does(write, cells, team_of):
    path = write("@relation r\n@attribute v {10,20}\n@data\n20\n10\n", "a.arff")
    assert cells(read(path, model=team_of("v", v="number"))) == {"v": [20, 10]}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1,c", "'c' is not among the values of 'class'"),
        ("1", "1 values for 2 attributes"),
        ("one,a", "'one'"),
        ("1,'a", "a quote does not close"),
        ("{2 1}", "an index is not between 0 and 1"),
    ],
)
def test_a_faulty_line_is_named(write, row, cause):
    with pytest.raises(HandfulError, match=f"Line 5 .*{cause}"):
        read(write(HEADER + row, "a.arff"))
