"""Files that a release wrote, which every later version must open. Never rewrite them.

The expected values here are worked out from the text of the files, not by Handful. Each folder
holds models that its release saved, made-up rows, and what it predicted for them. 0.1.0 wrote
format version 1, 0.2.0 version 2, and 0.3.0 version 3.
"""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from handful import load, read
from handful.model.file import VERSION

RELEASED = Path(__file__).parent / "released"
FITTED = sorted([*RELEASED.glob("*/*.json"), *RELEASED.glob("*/*.txt")])
# Columns named `and` or `sqrt` now print in backquotes, so that file is not saved as it was.
VERSION_2 = sorted(path for path in RELEASED.glob("0.2.0/*.json") if path.stem != "reserved-names")
VERSION_3 = sorted(RELEASED.glob("0.3.0/*.json"))
PATIENTS = pd.DataFrame(
    {
        "HLA-DRB1": [100, None, 50, 0],  # per million: 100,000, the fill, 50,000 and 0
        "ACTB": [700, 500, None, 0],
        "β2M": [200, 300, 950, 0],
        "site": ["north", 'St "Mary"', "moon", None],
        "seen": ["2024-01-01", None, "2023-01-01 12:00", "2024-01-01"],  # 19,723 and 19,358.5
        "note": ["Fever!", None, "feverish", "fever, fever"],
    }
)
# For each team of the front: its temperature, and the bids of the three classes for each patient.
TEAMS = [
    (1.1, [[0, 0, 0]] * 4),
    (1.1, [[0, -1, 0], [0, -0.160165, -0.31105], [0, -2.35, 0.5], [0, -3.7, 1]]),
    (1.0, [[3, 0.2, 1.3], [0, 1.13315, 1.082265], [0, -1.3, 1.65], [3, -2.8, 2]]),
    (1.0, [[7.745, 4, 3.954], [1.415, 5.2442, 5.198], [-3.7225, 2, 5.883], [7.745, 0, 3.954]]),
    (0.96, [[4.237, -3.5, 0], [-4.381, 4.17735, 0], [-10.8885, -7, 0], [4.237, -10.5, 0]]),
]
ROWS = [[2, 4, 6, 8], [0, 0, 1, 5], [np.nan, -2, 1, -4]]
PICTURES = [
    [[2, 4], [0, 0], [8.59, -2]],
    [[4, 3], [0, 0], [-2, 1 / 8.59]],
    [[3, 0.2], [0, 0], [1 / 8.59, -2]],
    [[3, -0.25], [0, 0], [1 / 8.59, 2 / 9.59 - 1 / 8.59]],
    [[3, 0.125], [0, 0], [1 / 8.59, 5 / 12]],
]


def test_a_team_of_version_1():
    team = load(RELEASED / "team-1.json")
    assert team.columns == ["HLA-DRB1", "seen", "fever"]
    assert team.predict(PATIENTS).tolist() == ["acute", "chronic", "healthy", "acute"]
    assert (team.score, team.bids[0].share, team.bids[0].precision) == pytest.approx(
        (0.78996152, 250 / 900, 0.78)
    )
    for model, (temperature, bids) in zip(team.front, TEAMS, strict=True):
        expected = softmax(np.array(bids) / temperature, axis=1)
        np.testing.assert_allclose(model.predict_proba(PATIENTS), expected, rtol=1e-9)
    assert team.front[0].predict(PATIENTS).tolist() == ["acute"] * 4  # the earlier bid wins a tie


def test_a_projection_of_version_1():
    projection = load(RELEASED / "projection-1.json")
    assert projection is projection.front[4]
    np.testing.assert_array_equal(projection.classes, np.array([3, 7, 42], np.int64), strict=True)
    assert projection.judges == {"naive_bayes": 1, "nearest_neighbour": 1}
    assert (projection.score, projection.separation) == pytest.approx((1, 0.06284791))
    for model, points in zip(projection.front, PICTURES, strict=True):
        np.testing.assert_allclose(model.transform(ROWS), points, rtol=1e-12)


def predicted(model, X, method, expected):
    if method == "abstain":
        return model.predict(X, abstain=True)
    if method == "survival_at":
        return model.predict_survival(X, expected["times"])
    return getattr(model, method)(X)


@pytest.mark.parametrize("path", FITTED, ids=lambda it: f"{it.parent.name}/{it.name}")
def test_a_released_model_predicts_as_it_did_also_after_saving(path, tmp_path):
    expected = json.loads(path.with_suffix(".expected").read_bytes())
    rows = path.with_suffix(".svm" if path.stem == "svmlight" else ".csv")
    model = load(path)
    model.save(tmp_path / "again.json")
    (tmp_path / "again.txt").write_text(model.to_text(), encoding="utf-8")
    for again in (model, load(tmp_path / "again.json"), load(tmp_path / "again.txt")):
        X = read(rows, model=again).X
        for method, values in expected.items():
            found = predicted(again, X, method, values)
            values = values["values"] if method == "survival_at" else values
            if found.dtype.kind == "f":
                np.testing.assert_allclose(found, values, rtol=1e-12)
            else:
                assert found.tolist() == values


@pytest.mark.parametrize(
    "path", VERSION_2 + VERSION_3, ids=lambda it: f"{it.parent.name}/{it.stem}"
)
def test_the_text_holds_all_that_the_file_does(path):
    saved, printed = load(path), load(path.with_suffix(".txt"))
    assert type(printed) is type(saved)
    assert (printed.formulas, printed.outcome_names) == (saved.formulas, saved.outcome_names)
    for part in ("aim", "abstention", "interval", "baseline", "cutoffs", "times", "prevalence"):
        assert getattr(printed, part, None) == getattr(saved, part, None)
    for part in ("normalize", "total", "reading"):
        assert getattr(printed.schema, part) == getattr(saved.schema, part)
    for name in saved.columns:
        assert replace(printed.schema[name], position=0) == replace(saved.schema[name], position=0)


@pytest.mark.parametrize(
    "written", [*sorted(RELEASED.glob("*-2.json")), *VERSION_2], ids=lambda it: it.stem
)
def test_saving_a_file_of_version_2_again_keeps_all_that_it_held(written, tmp_path):
    load(written).save(tmp_path / "again.json")
    expected = json.loads(written.read_bytes()) | {"version": VERSION}
    for record in expected["front"]:
        if "interval" in record:
            record["interval"] |= {"subgroups": [], "gaps": []}
    assert json.loads((tmp_path / "again.json").read_bytes()) == expected


@pytest.mark.parametrize("written", VERSION_3, ids=lambda it: it.stem)
def test_saving_a_file_of_version_3_again_keeps_all_that_it_held(written, tmp_path):
    load(written).save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_bytes()) == json.loads(written.read_bytes())


def test_the_operators_that_came_with_version_3():
    model = load(RELEASED / "0.3.0" / "operators.json")
    rows = pd.read_csv(RELEASED / "0.3.0" / "operators.csv")
    age, crp, gene, dose = rows.drop(columns="site").fillna(0).to_numpy().T
    expected = np.sqrt(age) + abs(crp - 3) + np.sin(dose) + np.tanh(gene - 5)
    expected += 2 * rows["crp"].isna() + ((age >= 50) & (dose <= 4)) - 3 * (rows["site"] != "north")
    np.testing.assert_allclose(model.predict(rows), expected, rtol=1e-12)
