"""Two classes as one rule."""

import re

import numpy as np
import pandas as pd
import pytest
from model.fitting import frozen

from handful import HandfulError, load
from handful.formula.additive import negated, plus
from handful.formula.nodes import Column, evaluate
from handful.formula.parsing import parse
from handful.formula.printing import to_text
from handful.targets.classes import marked_class

random = np.random.default_rng(0)
ILL = np.arange(400) % 4 == 0
X = pd.DataFrame({"x": random.normal(size=400) + ILL, "n": random.poisson(0.2 + ILL)})
Y = np.where(ILL, "relapse", "well")


@pytest.fixture
def loaded(tmp_path):
    def loaded(text):
        (tmp_path / "model.txt").write_text(text, encoding="utf-8")
        return load(tmp_path / "model.txt")

    return loaded


def test_a_disease_that_sorts_first_has_the_score_and_the_printed_risk_is_the_model_s():
    team = frozen(X, Y, "0", "-2*x - 0.5*n + 0.3", temperature=1.7)
    title, _, score, _, risk, *_ = str(team).splitlines()
    assert title.endswith('"relapse" if score > 0, otherwise "well".')
    assert score == "score = 2*x + 0.5*n - 0.3"
    assert risk.endswith("where p = 25% is its share of the rows.")
    scores = 2 * X.x + 0.5 * X.n - 0.3
    risks = eval(
        re.search("is (1/.*), where", risk)[1], {"exp": np.exp, "score": scores, "p": 0.25}
    )
    np.testing.assert_allclose(team.predict_proba(X)[:, 0], risks)
    np.testing.assert_allclose(team.scores(X), scores)
    assert not re.search("team|bid|softmax", team.to_text())


@pytest.mark.parametrize("positive", ["relapse", "well"])
@pytest.mark.parametrize(
    "bids", [("0", "-n"), ("n", "1"), ("n", "n*n"), ("r1 = x + n; r1*r1 + r1", "0.5")]
)
def test_the_rule_keeps_every_label_and_tie_and_loads_again(bids, positive, loaded, tmp_path):
    team = frozen(X, Y, *bids, positive=positive)
    values = evaluate(list(map(parse, bids)), {Column(it): X[it].to_numpy(float) for it in X}, 400)
    labels = team.classes[values.argmax(axis=0)]
    team.save(tmp_path / "model.json")
    for again in (team, loaded(team.to_text()), load(tmp_path / "model.json")):
        assert (again.positive, again.formulas) == (positive, team.formulas)
        np.testing.assert_array_equal(again.predict(X), labels)
        np.testing.assert_array_equal(again.scores(X) > 0, labels == positive)
        np.testing.assert_array_equal(again.decision_function(X) > 0, labels == "well")
        np.testing.assert_array_equal(again.predict_proba(X), team.predict_proba(X))


@pytest.mark.parametrize("bids", [("x - 0.5", "0"), ("x", "0.5*n")])
def test_editing_the_0_moves_the_labels_and_no_risk(bids, loaded):
    team = frozen(X, Y, *bids, temperature=1.7)
    edited = loaded(str(loaded(str(team).replace("score > 0", "score > -0.75"))))
    np.testing.assert_array_equal(edited.predict(X) == "relapse", team.scores(X) > -0.75)
    np.testing.assert_allclose(edited.predict_proba(X), team.predict_proba(X), rtol=1e-12)


def test_a_rule_is_written_by_hand(loaded):
    model = loaded('"high" if score > 2, otherwise "low"\nscore = x\n + n\n')
    np.testing.assert_array_equal(model.predict(X) == "high", X.x + X.n > 2)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("if score > 0", "if score < 0", "needs a line such as"),
        ('"relapse" if', '"ill" if', "must name 'ill'"),
        ('otherwise "well"', 'otherwise "relapse"', "two classes"),
        ("score = x", "score = x +* ", "line 3"),
    ],
)
def test_a_bad_edit_of_a_rule_is_named(old, new, message, loaded):
    with pytest.raises(HandfulError, match=message):
        loaded(str(frozen(X, Y, "x - 0.5", "0")).replace(old, new))


def test_required_columns_are_kept_and_not_counted(loaded, tmp_path):
    team = frozen(X, Y, "x + n", "0", require=["n"])
    team.save(tmp_path / "model.json")
    for again in (loaded(str(team)), load(tmp_path / "model.json")):
        assert (again.required, again.front.at_most(1)) == (["n"], again)


@pytest.mark.parametrize(
    "labels",
    [
        *("1|0", "1.0|-1.0", "2|0", "True|False", "Y|N", "yes|no", "case|control", "AD|Ctrl"),
        *("Primary Tumor|Solid Tissue Normal", "ER+|ER-", "HPV-positive|HPV-negative"),
        *("responder|non-responder", "smoker|nonsmoker", "stroke|no_stroke", "Dead|Alive"),
        *("disease|disease free", "spam|ham", "malignant|benign", "+ve|-ve"),
    ],
)
def test_labels_that_mark_the_positive_class(labels):
    names = labels.split("|")
    assert (marked_class(names), marked_class(names[::-1])) == (0, 1)


@pytest.mark.parametrize(
    "labels", ["1|2", "F|M", "B|T", "stage 1|stage 2", "lung cancer|colon cancer"]
)
def test_labels_that_mark_none(labels):
    assert marked_class(labels.split("|")) is None


def test_positive_is_a_label_or_its_text_and_needs_two_classes():
    assert frozen(X, ILL.astype(int), "0", "x", positive="0").positive == 0
    with pytest.raises(HandfulError, match="Did you mean 'relapse'"):
        frozen(X, Y, "0", "x", positive="Relapse")
    with pytest.raises(HandfulError, match="for two classes"):
        frozen(X, np.arange(400) % 3, "0", "x", "n", positive=1)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2*a/b - c + 0.1", "-2*a/b + c + 0.2"),
        ("-a + 0.3", "a"),
        ("max(a, 1)", "-max(a, 1) + 0.3"),
        ("0.1", "0.2"),
    ],
)
def test_a_turned_and_moved_formula_stays_a_plain_sum(text, expected):
    assert to_text(plus(negated(parse(text)), 0.3)) == expected


@pytest.mark.parametrize(("positive", "constant"), [("well", "- 0.35"), ("relapse", "+ 0.35")])
def test_rows_that_tie_but_for_rounding_are_moved_clear_of_0(positive, constant):
    team = frozen(X, Y, "0", "0.1*n - 0.3", positive=positive)  # 0.1*3 is not quite 0.3
    assert to_text(team.formulas[1]).endswith(constant)


@pytest.mark.parametrize("bids", [("0", "-1"), ("x*x + 1", "0")])
def test_a_model_that_gives_one_label_says_so_and_still_loads(bids, loaded):
    team = frozen(X, Y, *bids)
    assert 'It gave "relapse" to every row' in str(team).splitlines()[1]
    assert set(loaded(str(team)).predict(X)) == {"relapse"}
    assert "every row" not in str(frozen(X, Y, "x - 0.5", "0"))
