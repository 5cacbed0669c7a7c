"""Numbers, survival and text in a browser, and studies that went less well."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from export.models import regression, survival, team
from report.browsing import (
    assert_fits_a_phone_and_paper,
    downloaded_svg,
    numbers,
)
from study.cases import quick

from handful import FormulaRegressor, FormulaSurvival, compare, read, report, validate
from handful.schema.schema import Input
from handful.tasks.regression.model import Interval, Subgroup

NAME = "<b>%{x}</b> $y$"
QUICK = {"max_columns": 2, "max_generations": 1, "random_state": 0}
RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(120, 3)).round(2), columns=["c0", "c1", "c2"])
AMOUNTS = np.exp(X["c0"] + 0.3 * RANDOM.normal(size=120))
OUTCOMES = pd.DataFrame(
    {
        "died": RANDOM.random(120) < 0.8,
        "days": (10 * np.exp(-X["c0"]) * RANDOM.random(120)).round(1),
    }
)
KINDS = {
    "number": (FormulaRegressor(**QUICK), AMOUNTS),
    "survival": (FormulaSurvival(**QUICK), OUTCOMES),
    "classes": (quick(max_columns=2), X["c0"] > 0),
}
SUM = "0.8*c0 - 0.5*(c1 > 0) + 0.25*c1*c2 + 0.1"


def with_test_set(kind, sign=1):
    estimator, y = KINDS[kind]
    return validate(estimator, X[:70], y[:70], test=(sign * X[70:], y[70:]))


@pytest.fixture(scope="module")
def studies():
    return {it: with_test_set(it) for it in ("number", "survival")}


@pytest.fixture(scope="module")
def number(opened, studies):
    interval = Interval(0.5, 2.5, True, (Subgroup("c0 > 0.12", 0.2, 4),), (("c1", 0.9),))
    model = regression(f"exp(min({SUM}, 9))", interval).named(NAME)
    studies["number"].estimator.model_ = model
    return opened(studies["number"]), studies["number"]


@pytest.fixture(scope="module")
def risk(opened, studies):
    studies["survival"].estimator.model_ = survival(SUM).named(NAME, "<i>died")
    return opened(studies["survival"]), studies["survival"]


def test_the_points_are_the_held_out_rows(number):
    page, study = number
    assert {f"True {NAME}", "90% interval"} <= set(downloaded_svg(page, "predictions").itertext())
    rows = study.validation.predictions.query("outcome < low or outcome > high")
    (outside,) = report.plot_predictions(study).select_traces({"name": "Outside"})
    np.testing.assert_allclose(np.c_[outside.x, outside.y], rows[["prediction", "outcome"]], 1e-3)
    (outside,) = report.plot_residuals(study).select_traces({"name": "Outside"})
    np.testing.assert_allclose(outside.y, rows["outcome"] / rows["prediction"], 1e-3)


def test_each_columns_hazard_ratio_is_shown(risk):
    page, model = risk[0], risk[1].model
    assert numbers(page, "#formulas .figures td:nth-child(3)") == pytest.approx(
        model.effects["effect"].tolist(), abs=0.01
    )
    assert "The effect of each column" in page.locator("#formulas").inner_text()
    assert model.outcome_names[1] in page.locator("h1").text_content()


def test_survival_curves_count_the_rows_at_risk(risk):
    page, study = risk
    assert {NAME, "Number at risk", "High risk"} <= set(downloaded_svg(page, "survival").itertext())
    rows, figure = study.validation.predictions, report.plot_survival(study)
    for group, counts in zip(
        study.validation.risk_groups.index, figure.select_traces({"mode": "text"}), strict=True
    ):
        own = rows[rows["risk_group"] == group].sort_values("time")
        assert [*map(int, counts.text)] == [sum(own["time"] >= it) for it in counts.x]
        events = own.groupby("time")["event"].sum()
        left = np.prod([1 - n / sum(own["time"] >= time) for time, n in events.items()])
        (curve,) = figure.select_traces({"name": f"{group.capitalize()} risk"})
        assert curve.y[-1] == pytest.approx(left)


def test_a_hidden_risk_group_takes_its_band_and_its_marks_with_it(risk):
    page = risk[0]
    page.locator("#survival .legendtoggle").first.click()
    page.wait_for_function("() => byId('survival').data[0].visible === 'legendonly'")
    hidden = page.evaluate("byId('survival').data.filter((it) => it.visible === 'legendonly')")
    assert [it["mode"] for it in hidden] == ["none", "lines", "markers"]


def test_chances_are_judged_at_each_time(risk):
    page, study = risk
    found = study.validation
    assert f"{found.time_measures['score'].iloc[-1]:.3f}" in page.locator("#times").inner_text()
    for time, curve in found.calibration.groupby("time"):
        (points,) = report.plot_calibration(study).select_traces({"name": f"At {time:g}"})
        assert points.y == pytest.approx(list(curve["observed"]))
        assert f"At {time:g}" in page.locator("#decision").text_content()


@pytest.mark.parametrize("kind", ["number", "risk"])
def test_a_page_made_with_a_test_set_says_so_and_fits(request, kind):
    page, study = request.getfixturevalue(kind)
    answers = page.locator(".answer").all_inner_texts()
    assert f"{study.validation.score:.3f}" in answers[1]
    assert "50 rows of the test set" in answers[1]
    assert_fits_a_phone_and_paper(page)


@pytest.mark.parametrize("kind", ["number", "survival"])
def test_an_interrupted_page_claims_nothing(opened, studies, kind):
    study = replace(studies[kind], interrupted=True, validation=None, stability=None)
    assert_claims_nothing(opened(study))


def assert_claims_nothing(page):
    assert page.locator(".answer .short:visible").all_inner_texts()[1:] == [
        "Not measured",
        "Not tested",
    ]
    assert "was interrupted" in page.locator("header .alert").first.inner_text()
    assert page.locator("#roc, #confusion, #predictions, #survival").count() == 0
    assert page.locator("#scores .ytitle").text_content().endswith("training rows")
    page.select_option("#typical", index=1)
    assert page.locator("#reasons tbody").count()


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_that_fails_its_test_is_called_no_better_than_chance(opened, kind):
    study = with_test_set(kind, sign=-1)
    if kind == "survival":  # as noise often gives: no column, though other searches chose some
        shares = pd.DataFrame({"chosen": [1.0], "or_substitute": [1.0]}, ["c1"])
        study = replace(study, stability=replace(study.stability, n_searches=1, columns=shares))
        study.estimator.model_ = survival("0")
    page = opened(study)
    assert page.locator(".answer.bad .short:visible").inner_text() == "It is no better than chance"
    assert page.locator("main .alert").first.is_visible()


def test_a_comparison_of_long_names_explains_each_method_and_fits(opened):
    y = "a_class_whose_long_name_has_no_space_" + pd.qcut(X["c0"], 3, labels=False).astype(str)
    study = compare(quick(max_columns=2), X[:70], y[:70], test=(X[70:], y[70:]))
    page = opened(study)
    _, *others = page.locator("#comparison td:first-child").all_text_contents()
    lines = page.locator("#comparison dd").all_text_contents()
    assert lines == [study.comparison.explained[it] for it in others]
    assert_fits_a_phone_and_paper(page)


def test_the_deciding_words_are_marked(opened):
    texts = ["win a prize", "see you", "中奖了", "ok then"] * 6
    data = read(pd.DataFrame({"note": texts, "y": ["spam", "ham"] * 12}), target="y", text="note")
    study = validate(quick(), data.X, data.y, cv=0)
    words = [Input(it, 0, "word", text="note", word=it) for it in ("win", "you", "中奖")]
    bids = [("ham", "has(you)"), ("spam", "2*win + 3*has(`中奖`) - 1")]
    study.estimator.model_ = team(bids, words)
    page = opened(replace(study, interrupted=True))
    assert_claims_nothing(page)
    assert "A word by itself" in page.locator("#formulas").inner_text()
    page.get_by_label("note").fill(text := "<b>WIN</b>, winner! You 你中奖了 中")
    assert page.locator(".marked").text_content() == text
    marks = page.locator("mark").evaluate_all("(all) => all.map((it) => it.textContent + it.title)")
    spam, ham = "Towards “spam”", "Towards “ham”"
    assert marks == [f"WIN{spam}", f"You{ham}", f"中{spam}", f"奖{spam}"]
