"""Which column groups the rows by default, and which never does."""

import numpy as np
import pandas as pd
import pytest

from handful import HandfulError, read

PATIENTS = np.repeat(np.random.default_rng(0).permutation(20), 3)
CODES = [f"P{it:02}" for it in PATIENTS]


def visits(**columns):
    status = np.where(PATIENTS % 2, "case", "control")
    return pd.DataFrame({"m": np.arange(60) % 7 + 0.5, **columns, "status": status})


def is_by_patient(groups):
    return pd.factorize(groups)[0].tolist() == pd.factorize(PATIENTS)[0].tolist()


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("record_id", PATIENTS + 1001),
        ("subject", PATIENTS + 1),
        ("Patient No.", PATIENTS),
        ("mouse", CODES),
        ("ID", PATIENTS + 1),
        ("USUBJID", CODES),
        ("cow_id", PATIENTS + 1),
        ("who", CODES),
        ("patient_id", [str(10**18 + int(it)) for it in PATIENTS]),
        ("patient_id", [str(it) if it else "7b" for it in PATIENTS]),
    ],
)
def test_a_repeated_id_groups_the_rows_and_is_no_input(write, name, cells):
    data = read(write(visits(**{name: cells}).to_csv(index=False)), target="status")
    assert data.X.names == ["m"]
    assert is_by_patient(data.groups)
    assert f"Grouped by {name!r}: 20 groups" in str(data)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("donor", ["living", "deceased"]),
        ("donor", [0, 1]),
        ("subject", ["Maths", "Biology", "Art"]),
        ("sample", ["blood", "tumour", "normal"]),
        ("sample", [0.5, 1.5, 2.25]),
        ("patient", [0, 0, 0, 0, 1, 2, 5]),
        ("pid", [0, 0, 0, 1, 2]),
        ("patient_age", range(40, 53)),
        ("ward", [f"W{n}" for n in range(13)]),
    ],
)
def test_a_category_or_a_measurement_stays_an_input(name, values):
    data = read(visits(**{name: np.resize(values, 60)}), target="status")
    assert (data.X.names, data.groups) == (["m", name], None)


def test_a_patient_comes_before_a_sample_and_options_before_both():
    frame = visits(sample=np.arange(60) % 3 + 1, patient=CODES, site=np.arange(60) // 15)
    for options in ({}, {"drop": "patient"}, {"id": "patient"}):
        assert is_by_patient(read(frame, target="status", **options).groups)
    chosen = read(frame, target="status", group="site")
    assert (chosen.group_name, chosen.X.names) == ("site", ["m"])
    assert read(frame, target="status", group="none").groups is None
    assert read(frame.drop(columns="sample"), target="status", category="patient").groups is None
    assert read(frame.assign(patient=range(60)), target="status").groups is None


def test_patients_are_found_in_a_sheet_in_a_row_and_in_row_names(write):
    frame = visits(donor=CODES).set_axis([f"c{n}" for n in range(60)])
    sheet = write(frame[["donor", "status"]].iloc[::-1].to_csv(), "sheet.csv")
    for source, options in [
        (frame[["m"]].T, {"transpose": True, "labels": sheet}),
        (write(frame.T.to_csv()), {"transpose": True}),
        (visits().set_axis(CODES), {}),
    ]:
        data = read(source, target="status", **options)
        assert data.X.names == ["m"]
        assert is_by_patient(data.groups)


def test_the_row_numbers_of_stacked_tables_are_not_groups():
    assert read(pd.concat([visits(), visits()]), target="status").groups is None


def test_a_row_without_a_patient_is_a_group_of_its_own():
    data = read(visits(patient=[None, "NA", *CODES[2:]]), target="status")
    assert len(set(data.groups)) == 22


def test_two_donors_are_groups_and_a_class_of_one_donor_is_named():
    crossed = read(visits(donor=np.resize(["D1", "D2"], 60)), target="status")
    assert set(crossed.groups) == {"D1", "D2"}
    assert "Warning" not in str(crossed)
    frame = visits(donor=np.where(PATIENTS % 2, "D1", np.resize(["D2", "D3"], 60)))
    assert "the rows of 'case' come from one group" in str(read(frame, target="status"))
    frame = visits(donor=np.where(PATIENTS % 2, "D1", "D2"))
    assert set(read(frame, target="status").groups) == {"D1", "D2"}


def test_numbers_too_close_not_to_repeat_are_row_numbers_under_any_name():
    generator = np.random.default_rng(0)
    frame = visits(
        tube=1000 + generator.permutation(70)[:60], mass=generator.permutation(9000)[:60]
    )
    assert read(frame, target="status").left_out == {"tube": "a row number"}


@pytest.mark.parametrize("name", ["patient", "who"])
def test_a_test_set_takes_its_patients_from_the_same_column(write, name):
    frame = visits(**{name: CODES})
    train = read(frame[:45], target="status")
    test = read(write(frame[45:].to_csv(index=False)), target="status", model=train)
    assert test.groups.tolist() == test.ids.tolist() == CODES[45:]
    test.check_apart(train)
    overlapping = read(write(frame[44::3].to_csv(index=False)), target="status", model=train)
    with pytest.raises(HandfulError, match=f"'{CODES[44]}' in '{name}'.*--group none"):
        overlapping.check_apart(train)
    read(frame, target="status", model=train, group="none").check_apart(train)


def test_patients_of_one_row_each_are_kept_apart_but_counters_are_not():
    train = read(visits(patient=range(60)), target="status")
    with pytest.raises(HandfulError, match="not new to the model"):
        read(visits(patient=range(59, 119)), target="status", model=train).check_apart(train)
    numbered = visits(sample=[f"s{n}" for n in range(60)], id=range(60))
    assert read(numbered, target="status").subjects is None


VISITS = "patient,study,dose,class\n" + "".join(
    f"p{n // 2},s{n % 3},{n % 4},{'uv'[n % 2]}\n" for n in range(8)
)


def test_rows_to_score_are_grouped_too(write, team_of):
    data = read(write(VISITS), model=team_of("dose", dose="number"), target="class")
    assert data.groups.tolist() == [f"p{n // 2}" for n in range(8)]


def test_a_test_set_need_not_have_the_group_column(write):
    options = {"target": "class", "group": "study"}
    train = read(write(VISITS), **options)
    test = read(write("dose,class\n1,u\n2,v\n", "test.csv"), model=train, **options)
    assert test.groups is None
    assert "It has no 'study'" in str(test)


def test_what_is_required_is_kept_if_it_is_a_column(write):
    data = read(write(VISITS), target="class", require=["patient", "some word"])
    assert data.X.names == ["patient", "study", "dose"]
