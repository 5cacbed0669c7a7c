"""Marks and codes for a missing cell, and cells that cannot be read."""

import shlex

import numpy as np
import pandas as pd
import pytest

import handful
from handful import read
from handful.errors import HandfulError
from handful.schema.spellings import missing_codes


def patients(n_rows=100):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"age": random.integers(30, 80, n_rows)})
    frame["bmi"] = random.normal(27, 4, n_rows).round(1)
    return frame.assign(y=(frame.bmi + random.normal(0, 0.5, n_rows)).round(2))


def with_cells(frame, column, rows, cell):
    return frame.assign(**{column: frame[column].astype(object).mask(frame.index.isin(rows), cell)})


@pytest.mark.parametrize(
    ("others", "added", "expected"),
    [
        ((18, 40), [-999], [-999]),
        ((18, 40), [999] * 200, [999]),
        ((18, 40), [-99999, -99999, 999999, 999999], [-99999, 999999]),
        ((0, 500), [-9, -9], [-9]),
        ((-3, 3), [-99, -99], [-99]),
        ((30, 98), [99, 99, 999, 999], [999]),
        ((18, 40), [999], []),
        ((20, 400), [999] * 3, []),
        ((-2000, 2000), [-999, -999, 999, 999], []),
        ((-8, 20), [-9, -9], []),
        ((1, 1), [99, 99], []),
    ],
)
def test_nines_are_a_code_only_far_from_the_other_values(others, added, expected):
    assert missing_codes(np.r_[np.linspace(*others, 50), added, np.nan]) == expected


def test_a_code_is_missing_in_fitting_and_ever_after(write, cells, tmp_path):
    frame = patients()
    coded = frame.assign(bmi=frame.bmi.mask(frame.index < 10, -999))
    empty = frame.assign(bmi=frame.bmi.mask(frame.index < 10))
    path = write(coded.to_csv(index=False))
    data = read(path, target="y")
    assert cells(data) == cells(read(empty, target="y"))
    assert "In 'bmi', -999 is read as a missing cell" in str(data)
    assert cells(read(path, target="y", keep="bmi"))["bmi"][0] == -999
    assert cells(read(coded[:1], target="y", model=data))["bmi"] == [None]

    model = handful.FormulaRegressor(max_columns=1, random_state=0).fit(data.X, data.y).model_
    model.save(tmp_path / "model.json")
    expected = model.predict(empty)
    assert np.abs(expected - frame.bmi)[10:].max() < 1
    for saved in (tmp_path / "model.json", write(model.to_text(), "model.txt")):
        loaded = handful.load(saved)
        assert np.array_equal(loaded.predict(coded), expected)
        assert np.array_equal(loaded.predict(read(path, model=loaded).X), expected)


def test_minus_9_is_a_value_in_a_table_that_has_its_neighbours(cells):
    frame = patients().assign(probe=np.r_[-9, -9, np.arange(98) ** 2 % 150])
    assert cells(read(frame, target="y"))["probe"][0] is None
    frame["other"] = np.arange(100) % 40 - 20
    assert cells(read(frame, target="y"))["probe"][0] == -9


def test_a_real_price_of_999_is_an_outcome_and_an_input(cells):
    frame = patients().assign(
        price=np.r_[[999] * 3, np.random.default_rng(1).integers(20, 400, 97)]
    )
    assert read(frame, target="price").y.tolist() == frame.price.tolist()
    assert cells(read(frame, target="y"))["price"] == frame.price.tolist()


@pytest.mark.parametrize("mark", ["'--", "[Not Available]", "[Not Applicable]", "Not Reported"])
@pytest.mark.parametrize("n_gaps", [20, 70])
def test_a_registrys_mark_is_a_missing_number(write, cells, mark, n_gaps):
    frame = patients()
    path = write(with_cells(frame, "bmi", range(n_gaps), mark).to_csv(index=False, sep="\t"))
    assert cells(read(path, target="y"))["bmi"] == [None] * n_gaps + frame.bmi[n_gaps:].tolist()


def test_a_registrys_mark_is_no_category_or_class(write, cells, team_of):
    stages = ["I", "II", "[Not Available]", "'--", "Unknown"] * 20
    path = write(patients().assign(stage=stages).to_csv(index=False))
    assert cells(read(path, target="y"))["stage"][:5] == ["I", "II", None, None, "Unknown"]
    assert set(read(path, target="stage").y) == {"I", "II", "Unknown"}
    older = team_of('(stage == "[Not Available]") - 0.5', stage="category")
    assert older.predict(read(path, model=older).X)[:4].tolist() == ["no", "no", "yes", "no"]


def test_dotted_codes_are_categories(cells):
    batches = [f"{85 + row % 10}.{50 + row % 10}.0" for row in range(100)]
    assert cells(read(patients().assign(batch=batches), target="y"))["batch"] == batches


def test_every_unreadable_column_is_named_with_a_remedy_that_works(write):
    frame, names = patients(), [f"ring {at}" for at in range(8)]
    for at, name in enumerate(names):
        frame = with_cells(frame.assign(**{name: frame.age + at}), name, [at + 5, 50], "no atom")
    path = write(frame.assign(dose=[f"{age} mg" for age in frame.age]).to_csv(index=False))
    with pytest.raises(HandfulError, match="9 columns have cells that cannot be read") as error:
        read(path, target="y")
    dropped = shlex.split(str(error.value).rpartition(" add ")[2])[1::2]
    assert dropped == [*names, "dose"]
    assert read(path, target="y", drop=dropped).X.names == ["age", "bmi"]
