"""Cells such as <LOD and <0.5."""

import pytest

from handful import HandfulError, read
from handful.io import reading
from handful.io.options import ReadOptions

VALUES = {"<LOD": 0, "< lloq": 0, "BLQ": 0, "<0.5": 0.25, "≤ 3": 1.5, "<-2": -3, ">90": 90}


def table(column):
    return "a,b\n" + "".join(f"{cell},1\n" for cell in column)


@pytest.mark.parametrize(("cell", "value"), VALUES.items())
@pytest.mark.parametrize(("beyond", "measured"), [(1, 9), (9, 1), (3, 0)])
def test_the_value_is_the_same_in_any_company(
    write, cells, team_of, monkeypatch, cell, value, beyond, measured
):
    path = write(table([cell] * beyond + [4.5] * measured))
    expected = [value] * beyond + [4.5] * measured
    assert cells(read(path))["a"] == expected
    monkeypatch.setattr(reading, "BLOCK_CELLS", 4)
    blocks = reading.read_blocks(path, team_of("a", a="number"), ReadOptions())
    assert [it for block in blocks for it in cells(block)["a"]] == expected


def test_the_summary_states_the_rule(write):
    assert "<LOD as 0" in str(read(write(table(["<LOD", 2]))))


def test_decimal_commas_and_genes_in_rows(write, cells):
    data = read(write("gene;s1;s2\nA;<0,5;<LOD\nB;2;<LOD\n"), transpose=True)
    assert cells(data) == {"A": [0.25, 0], "B": [2, 0]}


@pytest.mark.parametrize("levels", [["<18", "18-65", ">65"], ["<50", ">=50"], [">7", ">8", "Norm"]])
def test_ranges_stay_categories(write, cells, levels):
    assert cells(read(write(table(levels * 2))))["a"] == levels * 2


def test_a_stray_word_is_blamed_and_not_a_good_cell(write):
    with pytest.raises(HandfulError, match="row 7 has 'clotted'"):
        read(write(table(["<LOD", "<LOD", "<LOD", 1, 2, "clotted"])))


def test_zero_is_not_taken_for_low_among_negative_values(write, cells):
    with pytest.raises(HandfulError, match=r"as in <-1\.5"):
        read(write(table(["<LOD", -0.5, -1.5, 2])))
    assert cells(read(write(table(["<-1.5", -0.5, -1.5, 2]))))["a"] == [-2.25, -0.5, -1.5, 2]
