"""A score card as printed text, as a file and as a workbook."""

import io

import numpy as np
import pytest
from export import models, runners
from scipy.special import expit, logit

import handful
from handful import Card, HandfulError

CARD, ROWS = models.card()


def totals(rows):
    age, systolic = rows["age"].fillna(70), rows["=systolic"].fillna(120)
    points = 3 * (age >= 65) + 2 * (age > 80) + 2 * (systolic < 90) + (rows["ward"] == "a, b")
    return (points - rows["vaccinated"]).to_numpy()


def risk(total):
    return expit((total - 3.5 + 0.2) / 1.6 + logit(0.1))


@pytest.fixture
def loaded(tmp_path):
    def load(text):
        (tmp_path / "card.txt").write_text(text, encoding="utf-8")
        return handful.load(tmp_path / "card.txt")

    return load


def test_a_card_prints_its_conditions_and_the_risk_of_each_total():
    lines = [" ".join(line.split()) for line in str(CARD).splitlines()]
    assert lines[0].endswith('5 conditions: "died" if the total is 4 or more, otherwise "lived".')
    assert {"age >= 65 +3 yes", "age > 80 +2 no", "has(vaccinated) -1 no"} <= set(lines)
    at = next(at for at, line in enumerate(lines) if line.startswith("total"))
    assert dict(zip(lines[at].split(), lines[at + 1].split(), strict=True))["4"] == f"{risk(4):.1%}"
    assert CARD.risk_by_total == pytest.approx({total: risk(total) for total in totals(ROWS)})
    assert (CARD.width, len(CARD.columns)) == (5, 4)


def test_only_totals_that_can_happen_are_listed(loaded):
    rows = 'age > 60  +1\nage > 80  +4\nsex == "f"  +10\nsex == "m"  +20'
    card = loaded(f'"b" if the total is 2 or more, otherwise "a"\n\ncondition  points\n{rows}\n')
    assert list(card.risk_by_total) == [0, 1, 5, 10, 11, 15, 20, 21, 25]


def test_a_card_comes_back_from_its_file_and_its_text(loaded, tmp_path):
    CARD.save(tmp_path / "model.json")
    for card in (handful.load(tmp_path / "model.json"), loaded(CARD.to_text())):
        assert isinstance(card, Card)
        assert card.tables == CARD.tables
        assert card.predict(ROWS).tolist() == np.where(totals(ROWS) >= 4, "died", "lived").tolist()
        np.testing.assert_allclose(card.predict_proba(ROWS)[:, 0], risk(totals(ROWS)))


def test_another_cutoff_changes_the_labels_and_no_risk(loaded):
    for card in (loaded(CARD.to_text().replace("is 4 or", "is 2 or")), CARD.cut_at(-2.2)):
        assert card.points.constant == -1.5
        assert (card.predict(ROWS) == "died").tolist() == (totals(ROWS) >= 2).tolist()
        assert card.risk_by_total == pytest.approx(CARD.risk_by_total)


def test_a_missing_number_can_be_given_another_meaning(loaded):
    text = CARD.to_text().replace("+3  yes", "+3  no").replace("age = 70", "age = 50")
    assert (loaded(text).scores(ROWS) - CARD.scores(ROWS) == -3 * ROWS["age"].isna()).all()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("+3", "+2.5", "line 5: expected a condition and its whole points"),
        ("age > 80", "age*2 > 80", "line 6: expected a condition"),
        ("age > 80", "age >= 65", "on the card already"),
        ("age >= 65", "age >= 75", "where age is missing, age >= 75 counts as no"),
        ("or more", "and up", "a card needs a line such as"),
    ],
)
def test_a_wrong_edit_is_named(loaded, old, new, message):
    with pytest.raises(HandfulError, match=message):
        loaded(CARD.to_text().replace(old, new))


def test_the_workbook_is_a_form_for_one_patient(tmp_path):
    load_workbook = runners.module("openpyxl").load_workbook
    patients = [
        ({"age": 81, "=systolic": 90, "vaccinated": "yes", "ward": "a, b"}, 5),
        ({"=systolic": 85, "vaccinated": "No", "age": 64.5}, 2),
        ({}, 3),
        ({"age": "old"}, None),
    ]
    paths = [tmp_path / f"{at}.xlsx" for at in range(len(patients))]
    for path, (patient, _) in zip(paths, patients, strict=True):
        book = load_workbook(io.BytesIO(CARD.export("excel")))
        for name, value in book.active.iter_rows(max_col=2):
            if name.value in patient:
                value.value = patient[name.value]
        del book["data"]
        book.save(path)
    runners.recalculate(paths, tmp_path)
    for path, (_, total) in zip(paths, patients, strict=True):
        rows = list(load_workbook(tmp_path / "out" / path.name, data_only=True)["card"].values)
        shown = {row[0]: row[4] for row in rows}
        found = [shown[title] for title in ("total", "risk of died", "prediction")]
        if total is None:
            assert all(cell.startswith("#") for cell in found)
        else:
            assert found == [total, pytest.approx(risk(total)), "died" if total >= 4 else "lived"]
        assert {row[6]: row[7] for row in rows[3:] if row[7]} == pytest.approx(CARD.risk_by_total)
