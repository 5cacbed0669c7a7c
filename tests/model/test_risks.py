import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from model.fitting import frozen
from scipy.special import expit

from handful import HandfulError, load

RELEASED = Path(__file__).parent / "released" / "0.1.0"
random = np.random.default_rng(0)
# Two normal classes one unit apart: at an equal mix, the log odds are exactly x - 0.5.
SICK = np.arange(4000) % 25 == 0
X = pd.DataFrame({"x": random.normal(size=4000) + SICK})
Y = np.where(SICK, "stroke", "well")
THREE = random.choice(3, 4000, p=[0.8, 0.15, 0.05])
X3 = pd.DataFrame(random.normal(size=(4000, 3)) + np.eye(3)[THREE], columns=list("abc"))


def reloaded(model, tmp_path, edit=lambda text: text):
    (tmp_path / "model.txt").write_text(edit(str(model)), encoding="utf-8")
    return load(tmp_path / "model.txt")


def test_risks_are_those_of_bayes_rule_and_the_printed_rule_gives_the_labels():
    team = frozen(X, Y, "x - 0.5", "0")
    risks = team.predict_proba(X)[:, 0]
    np.testing.assert_allclose(risks, expit(X.x - 0.5 + np.log(0.04 / 0.96)), rtol=1e-9)
    assert 'The label is "stroke" if the risk is above 4%.' in str(team)
    np.testing.assert_array_equal(team.predict(X) == "stroke", risks > 0.04)


@pytest.mark.parametrize(
    ("bids", "options"),
    [
        (("x", "0"), {}),
        (("x - 0.5", "0"), {"temperature": 3.0}),
        (("x - 3.7", "0"), {"class_weight": None}),
        (("x - 2.1", "0"), {"class_weight": {"stroke": 5}}),
        (("exp(exp(x))", "20"), {"temperature": 30.0}),
        ((None, "0"), {"class_weight": None}),
        (("0", None), {}),
    ],
)
def test_the_mean_risk_is_the_rate_however_the_bids_came_about(bids, options, tmp_path):
    team = frozen(X, Y, *bids, **options)
    assert team.predict_proba(X)[:, 0].mean() == pytest.approx(0.04, rel=0.06)
    team.save(tmp_path / "model.json")
    for again in (reloaded(team, tmp_path), load(tmp_path / "model.json")):
        np.testing.assert_array_equal(again.predict_proba(X), team.predict_proba(X))


def test_a_row_s_weight_counts_as_so_many_rows():
    weights = np.where(SICK, 6.0, 1.0)
    team = frozen(X, Y, "x", "0", sample_weight=weights)
    assert team.prevalence == pytest.approx({"stroke": 0.2, "well": 0.8})
    risks = team.predict_proba(X)[:, 0]
    assert np.average(risks, weights=weights) == pytest.approx(0.2, rel=0.05)


def test_many_classes(tmp_path):
    team = frozen(X3, THREE, "a + 1", "b", "c")
    risks = team.predict_proba(X3)
    np.testing.assert_allclose(risks.mean(axis=0), np.bincount(THREE) / 4000, rtol=0.05)
    np.testing.assert_array_equal((risks / np.exp(team.offsets)).argmax(axis=1), team.predict(X3))
    moved = team.with_prevalence({2: 0.5})
    assert moved.prevalence[0] / moved.prevalence[1] == pytest.approx(0.8 / 0.15, rel=0.1)
    expected = risks * [moved.prevalence[it] / team.prevalence[it] for it in range(3)]
    expected /= expected.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(reloaded(moved, tmp_path).predict_proba(X3), expected)


@pytest.mark.parametrize("prevalence", [0.7, {"stroke": 0.7}, {"well": 0.3, "stroke": 0.7}])
def test_another_prevalence_moves_the_odds_and_no_label(prevalence, tmp_path):
    team = frozen(X, Y, "x - 0.5", "0")
    moved = reloaded(team.with_prevalence(prevalence), tmp_path)
    np.testing.assert_allclose(moved.predict_proba(X)[:, 0], expit(X.x - 0.5 + np.log(7 / 3)))
    np.testing.assert_array_equal(moved.predict(X), team.predict(X))
    assert moved.with_prevalence(0.04).rule == team.rule
    assert team.front[0] is team


@pytest.mark.parametrize(
    ("labels", "positive"),
    [((1, 0), 1), ((0, 1), 1), (("control", "case"), "case"), (("zebra", "ant"), "zebra")],
)
def test_the_risk_is_of_the_marked_class_or_else_of_the_rarer(labels, positive):
    team = frozen(X, np.where(SICK, *labels), "x", "0")
    assert team.with_prevalence(0.01).prevalence[positive] == 0.01


@pytest.mark.parametrize(
    ("prevalence", "message"),
    [
        (0.1, "Say which class"),
        ({0: 5}, "between 0 and 1"),
        ({0: float("nan")}, "between 0 and 1"),
        ({7: 0.1}, "not one of the model's classes"),
        ({0: 0.6, 1: 0.6}, "add up to 1.2"),
        ({0: 0.1, 1: 0.1, 2: 0.1}, "add up to 0.3"),
    ],
)
def test_a_bad_prevalence_is_named(prevalence, message):
    with pytest.raises(HandfulError, match=message):
        frozen(X3, THREE, "a", "b", "c").with_prevalence(prevalence)


def test_editing_the_rule_alone_is_refused_as_it_would_change_no_label(tmp_path):
    team = frozen(X, Y, "x - 0.5", "0")
    with pytest.raises(HandfulError, match="Delete the line"):
        reloaded(team, tmp_path, lambda text: text.replace("above 4%", "above 10%"))
    edited = reloaded(
        team, tmp_path, lambda text: re.sub("The label.*", "", text).replace("= 4%", "= 1%")
    )
    assert edited.prevalence["stroke"] == 0.01


def test_a_version_1_model_says_what_it_assumes_and_can_be_moved():
    team, rows = load(RELEASED / "log1p.json"), pd.read_csv(RELEASED / "log1p.csv")
    assert "They assume equally common classes" in str(team)
    with pytest.warns(UserWarning, match="weighed them equally"):
        moved = team.with_prevalence(0.2)
    old, new = team.predict_proba(rows), moved.predict_proba(rows)
    np.testing.assert_allclose(new[:, 0] / new[:, 1], old[:, 0] / old[:, 1] / 4)
