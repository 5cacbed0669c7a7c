"""Q-values. The models are written by hand, or picked as a search would, so nothing is searched."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from study.cases import planted, quick

import handful
from handful.engine.choice import Choice
from handful.formula.parsing import parse
from handful.measures.association import p_value
from handful.schema.schema import Input, Schema
from handful.study.findings import findings
from handful.study.rows import Rows
from handful.study.stability import find_substitutes
from handful.targets.classes import CLASSES
from handful.targets.numbers import NUMBERS
from handful.targets.times import Times
from handful.tasks.regression.model import Regression


def judged(text, X, y, target=NUMBERS, groups=None, required=(), n_choices=2000):
    rows, formula = Rows.of(X, y, groups, None, 0, 0, target), parse(text)
    rows = Rows(rows.data, None, target, 0, 0, choice=Choice(None, tuple(required)))
    levels = {leaf.name: leaf.level for leaf in formula.leaves}
    inputs = [
        Input(name, at, "category" if levels.get(name) else "number", required=name in required)
        for at, name in enumerate(X.columns)
    ]
    schema = Schema.of(inputs, rows.data.table)
    schema = schema.summarised(rows.data.table, rows.strata.codes, rows.strata.names)
    model = Regression(formula=formula, schema=schema, score=0.0)
    pairs = find_substitutes(model.columns, rows.data.table)
    return findings(model, rows, n_choices, pairs).set_index("column")


def named(frame):
    return set(frame.index[frame["q_value"] <= 0.1])


def normal(n_rows, names="abcd", seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame({name: random.normal(size=n_rows) for name in names}), random


def test_a_partial_correlation_has_the_p_value_of_least_squares():
    X, random = normal(40)
    X, y = np.r_[X, -X].T, random.normal(size=80)
    y = y + 0.3 * X[0] + X[1]  # the columns are mirrored, and so have no skew
    design = np.c_[np.ones(80), X.T]
    weights, (squares,), *_ = np.linalg.lstsq(design, y, rcond=None)
    t = weights[1] / np.sqrt(squares / 75 * np.linalg.inv(design.T @ design)[1, 1])
    assert p_value(X[:1], y[None], X[1:], None) == pytest.approx(2 * stats.t.sf(abs(t), 75))


def test_a_rare_word_in_a_rare_class_is_no_surer_than_by_fishers_test():
    y, word = np.zeros((2, 1, 1000))
    y[0, :10], word[0, [0, 1, 500]] = 1, 1
    exact = stats.fisher_exact([[2, 1], [8, 989]]).pvalue
    assert exact <= p_value(word, y, np.empty((0, 1000)), None) < 10 * exact


@pytest.mark.parametrize("case", ["classes", "number", "survival", "patients", "studies", "words"])
def test_the_luckiest_of_many_columns_are_seldom_named(case):
    n_named = 0
    for seed in range(20):
        random, groups = np.random.default_rng(seed), None
        X, y, target = random.normal(size=(120, 300)), random.normal(size=120), NUMBERS
        if case in ("patients", "studies"):
            groups = np.arange(120) // (4 if case == "patients" else 40)
            X = X / 2 + random.normal(size=X.shape)[groups]
            y = y / 2 + random.normal(size=120)[groups]
        if case in ("classes", "words"):
            y, target = y > (1.3 if case == "words" else 0), CLASSES
            X = 1.0 * (X > 1.8) if case == "words" else X
        slopes = (y - y.mean()) @ X / (X.std(axis=0) + 1e-9)
        best = np.argsort(-np.abs(slopes))[:4]
        text = " + ".join(f"{np.sign(slopes[at])}*x{at}" for at in best)
        if case == "survival":
            y = pd.DataFrame({"event": random.random(120) < 0.8, "time": np.exp(y)})
            target = Times()
        frame = pd.DataFrame(X[:, best], columns=[f"x{at}" for at in best])
        n_named += bool(named(judged(text, frame, y, target, groups, n_choices=300)))
    assert n_named <= 4  # of 20, where 2 are expected at most


def test_a_decoy_is_not_carried_by_a_true_partner():
    X, random = normal(3000)
    X, y = np.exp(X / 3), X["a"] + random.normal(size=3000) / 3
    for text in "a/b", "a > b", "min(a, b)", "a - 0.01*b":
        assert named(judged(text, X, y)) == {"a"}, text


@pytest.mark.parametrize(
    ("text", "truth", "expected"),
    [
        ("a^2 + 0.1*c", lambda X: X.a**2, "a"),
        ("a*b + 0.1*c", lambda X: X.a * X.b, "ab"),
        ("a*b*d + 0.1*c", lambda X: X.a * X.b * X.d, "abd"),
        ("100*a + b + 0.1*c", lambda X: 100 * X.a + X.b, "ab"),
    ],
)
def test_curves_pairs_and_small_factors_are_found(text, truth, expected):
    X, random = normal(600)
    found = judged(text, X, truth(X) + random.normal(size=600) / 2)
    assert named(found) == set(found.index[found["needed"]]) == set(expected)


def test_a_category_is_one_column():
    X, random = normal(300)
    X["site"] = random.choice(list("xyz"), 300)
    y = (X["site"] == "y") + random.normal(size=300)
    assert named(judged('(site == "y") + 0.1*a', X, y)) == {"site"}


def test_columns_are_judged_beyond_the_required_which_pay_for_no_choice():
    X, random = normal(400)
    X["b"] += X["a"]
    y = X["a"] + 0.15 * X["c"] + random.normal(size=400)
    assert named(judged("b + c", X, y)) == {"b"}
    assert named(judged("a + b + c", X, y, required="ac")) == {"a", "c"}


def test_a_finding_with_a_twin_is_not_needed():
    X, random = normal(300)
    X["d"] = X["a"] + random.normal(size=300) / 50
    found = judged("a + b", X, X["a"] + X["b"] + random.normal(size=300))
    assert named(found) == {"a", "b"}
    assert found["needed"].to_dict() == {"a": False, "b": True}
    assert found["substitutes"].to_dict() == {"a": "d", "b": ""}


@pytest.mark.parametrize("kind", ["team", "picture"])
def test_a_study_states_its_findings_and_its_missing_cells(kind):
    X, y = planted()
    X.loc[:2, "c0"] = np.nan
    study = handful.validate(quick(kind), X, y, cv=0)
    assert sorted(study.findings["column"]) == sorted(study.model.columns)
    assert named(study.findings.set_index("column")) == {"c0", "c1"}
    assert "Related to the outcome" in study.summary
    assert ("may be luck" in study.summary) == (len(study.model.columns) > 2)
    assert ("effects" in study.tables()) == (kind == "team")
    for words in "missing in c0 (3 rows)", "median", "8 candidate columns", "Hochberg Y":
        assert words in study.methods
