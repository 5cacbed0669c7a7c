"""Frozen models of a number and of survival. Expected values are worked out by hand."""

import json
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from export import models
from scipy.stats import somersd
from sklearn.metrics import mean_absolute_error, r2_score

from handful import Front, HandfulError, load
from handful.schema.schema import Input
from handful.schema.summary import Summary
from handful.schema.table import Table
from handful.tasks.regression.model import Interval, Subgroup

AGE = Input("age", 0, fill=60.0, summary=Summary(rows=99, quantiles=(30, 40, 50, 60, 70, 80, 90)))
TOTAL = '0.05*age + 0.7*(stage == "III") - 3'
NUMBER = models.regression(TOTAL, Interval(-1, 2), [AGE]).named("blood pressure")
SURVIVAL = models.survival(TOTAL, [AGE]).named("months", "died")
ROWS = pd.DataFrame({"age": [35, 60, 70, np.nan], "stage": ["I", "III", "I", None]})
VALUES = np.array([-1.25, 0.7, 0.5, 0])


@pytest.fixture
def loaded(tmp_path):
    def loaded(text):
        (tmp_path / "model.txt").write_text(text, encoding="utf-8")
        return load(tmp_path / "model.txt")

    return loaded


def outputs(model):
    return {it.name: it.values.tolist() for it in model.outputs(ROWS, False, False, False)}


def test_an_interval_is_added_or_multiplies():
    np.testing.assert_allclose(NUMBER.predict_interval(ROWS), np.c_[VALUES - 1, VALUES + 2])
    skewed = models.regression(f"exp({TOTAL})", Interval(0.5, 3, relative=True), [AGE])
    np.testing.assert_allclose(skewed.predict_interval(ROWS), np.outer(np.exp(VALUES), [0.5, 3]))
    assert list(outputs(NUMBER)) == ["prediction", "low", "high"]
    assert "predicted `blood pressure` = 0.05*age" in str(NUMBER)


def test_survival_steps_at_each_time_of_the_baseline():
    expected = np.exp(-np.outer(np.exp(VALUES), [1.5, 0, 0.01, 0.01, 0.2]))
    np.testing.assert_allclose(SURVIVAL.predict_survival(ROWS, [12, 0.9, 1, 2.4, 2.5]), expected)
    assert SURVIVAL.risk_groups(ROWS).tolist() == ["low", "high", "middle", "middle"]


def test_other_times_hold_for_the_whole_front():
    front = Front([replace(SURVIVAL, score=0.1), replace(SURVIVAL, score=0.2)])
    moved = front[1].at_times(np.array([7, 1]))
    assert (moved.score, moved.front[0].times, front[1].times) == (0.2, (1, 7), SURVIVAL.times)
    assert list(outputs(moved)) == ["risk", "risk_group", "survival_1", "survival_7"]


def test_hazard_ratios_are_per_unit_and_over_the_middle_half():
    table = models.survival(f'{TOTAL} - log(age)*2 + new + age*(stage == "I")', [AGE]).hazard_ratios
    assert table.loc["age"].tolist()[:5] == pytest.approx([0.05, math.exp(0.05), 50, 70, math.e])
    assert table.loc['stage == "III"', "over_range"] == pytest.approx(math.exp(0.7))
    assert table.loc["log(age)", "over_range"] == pytest.approx((70 / 50) ** -2)
    assert table.loc['age*(stage == "I")', "compares"] == 'age 70 with 50, at (stage == "I") 1'
    assert np.isnan(table.loc["new", "over_range"])
    assert "age 70 with 50 2.72" in " ".join(str(SURVIVAL).split())


def test_a_hazard_ratio_compares_dates_as_dates():
    table = models.survival("0.01*age", [replace(AGE, kind="date")]).hazard_ratios
    assert table.loc["age", "compares"] == "age 1970-03-12 with 1970-02-20"


def test_small_errors_keep_their_digits():
    model = models.regression("1e-6*age", None, [AGE])
    found = model.evaluate(ROWS, model.predict(ROWS) + np.array([2, -4, 2, -4]) * 1e-6)
    assert "mean absolute error 3e-06 " in " ".join(str(found).split())


def test_a_term_of_two_columns_moves_one_of_them():
    """The two may rise together, so that no row has one low and the other high."""
    twin = replace(AGE, name="bone_age", position=1)
    formula = "3*age/bone_age + 0.01*(age - 60)*(bone_age - 60)"
    table = models.survival(formula, [AGE, twin]).hazard_ratios
    assert table["over_range"].tolist() == pytest.approx(np.exp([3 * 20 / 70, 0.01 * 20 * 10]))
    assert set(table["compares"]) == {"age 70 with 50, at bone_age 70"}


@pytest.mark.parametrize("model", [NUMBER, SURVIVAL], ids=repr)
def test_the_full_text_says_what_an_edit_leaves_stale(model):
    assert "\n# If you change the formula" in model.to_text()
    assert "#" not in str(model)


@pytest.mark.parametrize("model", [NUMBER, SURVIVAL], ids=repr)
def test_the_file_and_the_text_hold_everything(model, loaded, tmp_path):
    model.save(tmp_path / "model.json")
    for again in (load(tmp_path / "model.json"), loaded(model.to_text())):
        assert type(again) is type(model)
        assert (again.outcome_names, again.to_text()) == (model.outcome_names, model.to_text())


def test_other_kinds_keep_their_targets_name(loaded):
    for model in (models.card()[0], models.projection(["age"])):
        assert loaded(str(model.named("the fate"))).outcome_names == ("the fate",)


def test_a_short_text_knows_survival_only_at_its_times(loaded, tmp_path):
    loaded(str(SURVIVAL)).save(tmp_path / "short.json")
    short = load(tmp_path / "short.json")
    assert outputs(short) == outputs(SURVIVAL)
    with pytest.raises(HandfulError, match=r"only at 0\.5, 2\.5, 12.*--full"):
        short.predict_survival(ROWS, [2])


def test_models_are_written_by_hand(loaded):
    number = loaded("r1 = age/10;\npredicted score = r1*r1\n   + 1\n")
    assert (number.predict(ROWS[:2]).tolist(), number.outcome_names) == ([13.25, 37], ("score",))
    text = str(SURVIVAL).replace("- 3\n", "- 2\n").replace("1.5 at time 12", "3 at time 60")
    assert outputs(loaded(text))["survival_60"] == pytest.approx(np.exp(-3 * np.exp(VALUES + 1)))


@pytest.mark.parametrize(
    ("model", "old", "new", "message"),
    [
        (NUMBER, "prediction - 1", "prediction + 5", "from low to high"),
        (NUMBER, "prediction - 1", "prediction less 1", "line 6: .* not a sentence"),
        (SURVIVAL, "risk < -1", "risk < 1", "must not be above"),
        (SURVIVAL, "The risk group", "# ", "needs a line such as: The risk group"),
        (SURVIVAL, "Survival, the", "# ", "needs a line such as: Survival"),
        (SURVIVAL, "0 at time 0.5", "0 at time 1.5", r"H is 0\.01 at time 1\.5"),
        (SURVIVAL, "0.2 at time 7", "0.1 at time 7", "never fall"),
        (SURVIVAL, "A missing cell", "A lost cell", "line 16: "),
    ],
)
def test_a_bad_edit_is_named(model, old, new, message, loaded):
    with pytest.raises(HandfulError, match=message):
        loaded(model.to_text().replace(old, new))


@pytest.mark.parametrize(
    ("model", "changes"),
    [
        (NUMBER, {"interval": {"low": 2, "high": 1}}),
        (NUMBER, {"interval": {"low": -1, "high": 1, "relative": True}}),
        (NUMBER, {"formula": "weight"}),
        (SURVIVAL, {"times": []}),
        (SURVIVAL, {"times": [13]}),
        (SURVIVAL, {"cutoffs": [1]}),
        (SURVIVAL, {"baseline": {"times": [1, 12], "hazards": [1]}}),
        (SURVIVAL, {"baseline": {"times": [12, 12], "hazards": [1, 2]}}),
    ],
)
def test_a_damaged_file_is_refused(model, changes, loaded, tmp_path):
    model.save(tmp_path / "model.json")
    saved = json.loads((tmp_path / "model.json").read_bytes())
    saved["front"][0] |= changes
    with pytest.raises(HandfulError, match="is damaged"):
        loaded(json.dumps(saved))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: SURVIVAL.at_times([12.5]), "Follow-up ended at 12"),
        (lambda: SURVIVAL.predict_survival(ROWS, [np.nan]), "list of numbers"),
        (lambda: SURVIVAL.named("months"), "the time and of the event"),
        (lambda: SURVIVAL.outputs(ROWS, True, False, True), "--probabilities and --abstain"),
        (lambda: NUMBER.evaluate(ROWS, VALUES, prevalence=0.1), "Leave out the prevalence"),
        (lambda: NUMBER.evaluate(ROWS, [1, 2]), "4 rows, and 2 outcomes"),
        (lambda: NUMBER.predict(pd.concat([ROWS] * 9).assign(age=np.arange(36) + 2e4)), "age"),
        (lambda: models.regression("age").predict_interval(ROWS), "no interval"),
    ],
)
def test_what_does_not_apply_is_refused(call, message):
    with pytest.raises(HandfulError, match=message):
        call()


def test_a_regression_is_evaluated():
    y = np.array([-1, 3, 0, 0.5])
    result = NUMBER.evaluate(ROWS, y)
    expected = [r2_score(y, VALUES), mean_absolute_error(y, VALUES), 0.75]
    expected.append(somersd(y, VALUES).statistic)
    assert result.measures["score"].tolist() == pytest.approx(expected)
    assert f"On 4 rows: R² {expected[0]:.3f}." in result.with_model()


def test_survival_is_evaluated(loaded):
    y = pd.DataFrame({"died": [False, True, True, True], "months": [9, 1, 5, 2]})
    result = SURVIVAL.evaluate(ROWS, y)
    assert result.score == pytest.approx(5 / 6)
    assert result.curves["middle"]["survival"].tolist() == [1, 0.5, 0]
    expected = np.exp(-0.2 * np.exp([0.5, 0])).mean()
    assert result.risk_groups.loc["middle", 2.5].tolist() == pytest.approx([2, 2, 0.5, expected])
    assert np.isnan(result.risk_groups.loc[("low", 12), "observed"])
    assert outputs(loaded(result.with_model())) == outputs(SURVIVAL)
    assert "cannot be measured" in str(SURVIVAL.evaluate(ROWS, y.assign(died=False)))


def test_terms_add_up_to_each_formula():
    table = SURVIVAL.explain(ROWS)
    assert list(table) == ["risk", "0.05*age", '0.7*(stage == "III")', "constant"]
    assert table.iloc[1].tolist() == pytest.approx([0.7, 3, 0.7, -3])
    skewed = models.regression(f"exp(min({TOTAL}, 9))", inputs=[AGE]).explain(ROWS)
    np.testing.assert_allclose(skewed.iloc[:, 1:].sum(axis=1), VALUES, atol=1e-12)
    card, rows = models.card()
    assert card.explain(rows)["3*(age >= 65)"].tolist() == (3 * ~(rows["age"] < 65)).tolist()
    tangled, rows = models.written()["shared steps"]
    table = tangled.explain(rows)
    for place, axis in enumerate(tangled.axis_names):
        parts = table[[it.name for it in tangled.terms if it.place == place]]
        np.testing.assert_allclose(parts.sum(axis=1), table[axis], atol=1e-9)


@pytest.mark.parametrize("model", [NUMBER, SURVIVAL], ids=repr)
def test_aligning_moves_the_formula_and_nothing_else(model):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"age": random.normal(60, 9, 300), "stage": ["I", "III"] * 150})
    bands = np.digitize(rows["age"] + random.normal(0, 9, 300), [55, 65])
    schema = model.schema.summarised(Table.of(rows), bands, np.array(["a", "b", "c"]))
    model, months = replace(model, schema=schema), rows.assign(age=rows["age"] * 12)
    aligned = model.aligned_to(months, mix="same")
    np.testing.assert_allclose(aligned.predict(months), model.predict(rows), atol=0.15)
    assert aligned.subject.notes == model.subject.notes


UNEVEN = Interval(
    -3,
    3,
    subgroups=(Subgroup("age > 50", -6, 6), Subgroup('stage == "III"', -20, 30)),
    gaps=(("age", 3), ("stage", 1)),
)


def test_subgroups_and_missing_cells_widen_the_interval(loaded, tmp_path):
    model = models.regression(TOTAL, UNEVEN, [AGE])
    model.save(tmp_path / "model.json")
    # The last row is filled in as 60, and lacks both cells: hypot(3, 3 + 1) is 2 more than 3.
    expected = VALUES[:, None] + [[-3, 3], [-20, 30], [-6, 6], [-8, 8]]
    for again in model, loaded(str(model)), load(tmp_path / "model.json"):
        assert again.predict_interval(ROWS) == pytest.approx(expected)
    assert model.evaluate(ROWS, VALUES + 7).measures.loc["interval coverage", "score"] == 0.5


def test_a_subgroup_must_be_a_test_of_the_formulas_columns(loaded):
    text = str(models.regression(TOTAL, UNEVEN, [AGE]))
    for wrong in "weight > 50", "age + 50":
        with pytest.raises(HandfulError, match="no test of the formula's columns"):
            loaded(text.replace("age > 50", wrong))


def test_aligning_moves_a_subgroups_threshold():
    ages = pd.DataFrame({"age": np.random.default_rng(0).normal(60, 12, 300)})
    source = models.regression("age", Interval(-1, 1, subgroups=(Subgroup("age > 70", -9, 9),)))
    schema = source.schema.summarised(Table.of(ages), np.zeros(300, int), np.array(["all"]))
    moved = replace(source, schema=schema).aligned_to(12 * ages, mix="same")
    is_wide = np.ptp(moved.predict_interval(12 * ages), axis=1) > 3
    assert np.mean(is_wide == (ages["age"] > 70)) > 0.97
