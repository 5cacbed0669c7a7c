"""The calculator, as it is used at a bedside. Names would do harm if they were not kept as text."""

import re
import zlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from export.models import projection, regression, survival, team
from report.browsing import IS_FIREFOX, leave_and_come_back, numbers
from study.cases import quick

from handful import Card, FormulaRegressor, FormulaSurvival, Front, read, validate
from handful.schema.schema import Input
from handful.tasks.classification.risks import Risks
from handful.tasks.regression.model import Interval, Subgroup

CLASSES = ["$x^2$ %{x}", "</script><!--", "<b>bold</b>&lt;"]
IMAGE, LEVEL = "<img src=x onerror=f()>", '"</script>'
RANDOM, AT = np.random.default_rng(0), np.arange(60)
NUMBERS = pd.DataFrame(RANDOM.normal(size=(60, 3)).round(2), columns=["c0", "c1", "c2"])
NUMBERS["nodes"] = AT % 12
PATIENTS = pd.DataFrame(
    {
        "age": 30.0 + AT,
        "fever": AT % 2,
        "smoker": np.array(["no", "no", "yes"])[AT % 3],
        "ward": [*np.array(["medical", "medical", "icu", "surgical"])[AT[1:] % 4], "of one row"],
        "falls": AT % 5,
    }
)
MIXED = NUMBERS.rename(columns={"c0": IMAGE}).assign(
    kind=np.array([LEVEL, "plain", None, "other"])[AT % 4],
    day=pd.Timestamp("2024-01-01") + pd.to_timedelta(AT * 7 % 60, "D"),
    note=np.array(["FREE, free!", "freed", "no", "", "no"])[AT % 5],
)
MIXED.loc[::7, IMAGE] = np.nan
QUICK = {"max_columns": 1, "max_generations": 1, "random_state": 0}
SUM = "0.8*c0 - 0.5*(c1 > 0) + 0.25*c1*c2 + 0.2*log1p(nodes) + 0.1"


def study_of(model, estimator, X, y):
    """Marked as interrupted, which spares the fits of its baselines."""
    study = validate(estimator, X, y, cv=0)
    study.estimator.model_ = model
    return replace(study, interrupted=True)


def _card():
    score = '3*(age > 65) + 2*has(fever) + 1*(smoker == "yes") + 2*(ward == "icu") - has(falls)'
    bids = [("lived", "0"), ("died", f"{score} - 3.5")]
    plain = team(bids, [Input("age", 0, fill=70.0)], ["died", "lived"])
    fields = {name: getattr(plain, name) for name in ("schema", "classes", "bids", "score")}
    model = Card(**fields, temperature=1.6, risks=Risks((0.1, 0.9), (0.2, 0.0), 0))
    y = np.where(PATIENTS["age"] > 65, "died", "lived")
    return study_of(model, quick(**QUICK), PATIENTS, y)


def _classes():
    data = read(MIXED.assign(y=np.array(CLASSES)[AT % 3]), target="y", text="note", keep="day")
    inputs = [Input(IMAGE, 0, fill=2.5), Input("day", 4, "date")]
    inputs.append(Input("free", 5, "word", text="note", word="free"))
    bids = [f"`{IMAGE}` + 2*has(free)", 'c1 + 3*(kind == "\\"</script>")', "(day - 19723)/40 + c2"]
    model = team(list(zip(CLASSES, bids, strict=True)), inputs)
    small = team(list(zip(CLASSES, [f"`{IMAGE}`", "1", "c2"], strict=True)))
    Front([replace(small, schema=model.schema, classes=model.classes), model])
    return study_of(model, quick(**QUICK), data.X, data.y)


def _number():
    interval = Interval(0.5, 2.5, True, (Subgroup("c0 > 0.12", 0.2, 4),), (("c1", 0.9),))
    model = replace(regression(f"exp(min({SUM}, 9))", interval), outcome_range=(0.1, 5.0))
    return study_of(model.named(IMAGE), FormulaRegressor(**QUICK), NUMBERS, np.exp(NUMBERS["c0"]))


def _risk():
    outcomes = pd.DataFrame({"died": AT % 5 > 0, "days": np.exp(-NUMBERS["c0"]).round(2)})
    return study_of(
        survival(SUM).named("days", "died"), FormulaSurvival(**QUICK), NUMBERS, outcomes
    )


def _picture():
    """Of so many columns that its sheet must shrink."""
    wide = pd.DataFrame(RANDOM.normal(size=(60, 30)).round(2)).add_prefix("c")
    model = projection([" + ".join(wide.columns[:15]), " - ".join(wide.columns[15:])])
    return study_of(model, quick("picture", max_columns=2, max_generations=1), wide, AT % 2)


@pytest.fixture(scope="module")
def pages(opened):
    made = {}

    def page_of(make):
        if make in made:
            made[make][0].click("#clear")
        else:
            study = make()
            made[make] = opened(study), study.model
        return made[make]

    return page_of


def field(page, name):
    caption = page.get_by_text(name, exact=True)
    return page.locator("#fields .field").filter(has=caption)


def type_in(page, row):
    for name, cell in row.items():
        box = field(page, name)
        if box.locator("select").count():
            box.locator("select").select_option(label="(missing)" if pd.isna(cell) else cell)
        elif box.locator(".yes-no").count():
            box.get_by_label({0: "No", 1: "Yes"}.get(cell, cell), exact=True).check()
        else:
            box.locator("input, textarea").fill("NA" if pd.isna(cell) else str(cell))


def text(page, selector):
    return page.locator(selector).text_content()


def added(page):
    """What the first sum's terms add, less any that are 0, in order of size; and their total."""
    *terms, total = numbers(page, "#reasons tbody:nth-of-type(1) td:nth-child(2)")
    return sorted(filter(None, terms)), total


def explained(model, row, place=0):
    found = model.explain(pd.DataFrame([row]), as_is=True).iloc[0]
    return sorted(filter(None, (found[it.name] for it in model.terms if it.place == place)))


def n_pages(pdf):
    packed = re.findall(rb"/ObjStm.*?stream\r?\n(.*?)endstream", pdf, re.S)  # as Firefox writes
    return len(re.findall(rb"/Type\s*/Page\b", b"".join([pdf, *map(zlib.decompress, packed)])))


def press_print(page):
    page.evaluate("() => { window.print = () => dispatchEvent(new Event('beforeprint')) }")
    page.click("#print-row")


def on_paper(page):
    page.emulate_media(media="print")
    words = page.locator("body").inner_text()
    page.emulate_media(media="null")
    return " ".join(words.split())


PATIENT = {"age": 72, "fever": 1, "smoker": "no", "ward": "icu", "falls": 2}
not_in_firefox = pytest.mark.skipif(IS_FIREFOX, reason="it prints, but cannot pretend to")


def test_a_card_opens_empty_and_reads_in_words(pages):
    page, _ = pages(_card)
    assert page.locator("#fields :checked:not(option)").count() == 0
    assert field(page, "age").locator("input").input_value() == ""
    assert field(page, "ward").locator("select").input_value() == ""
    assert "%" not in text(page, "#result [role=status]")
    levels = field(page, "ward").locator("option").all_text_contents()
    assert levels == ["", "icu", "medical", "surgical", "(another value)", "(missing)"]
    assert field(page, "fever").locator("label").all_text_contents() == ["Yes", "No", "Unknown"]
    assert field(page, "smoker").locator("label").all_text_contents() == ["yes", "no", "Unknown"]
    words = ["age > 65", "fever is 1 (yes)", "smoker is “yes”", "ward is “icu”", "falls is not 0"]
    assert page.locator("#reasons .math").all_text_contents() == words
    assert "of one row" not in page.content()


def test_a_card_gives_the_total_and_the_risk_of_predict(pages):
    page, model = pages(_card)
    rows = PATIENTS.iloc[[0, 41, 58]]
    risks = model.predict_proba(rows, as_is=True)[:, list(model.classes).index("died")]
    for (_, row), risk, label, total in zip(
        rows.iterrows(), risks, model.predict(rows, as_is=True), [0, 7, 2], strict=True
    ):
        type_in(page, row)
        assert text(page, "#outcome") == f"Total {total}: {risk:.1%} risk of “died”"
        assert text(page, "#values td").startswith(f"Labelled “{label}”")
        assert text(page, "#risks .own") == f"{total}{risk:.1%}"
        *scored, shown = numbers(page, "#reasons td:last-child")
        assert sum(scored) == shown == total
        assert text(page, "#standing") == "Result"


def test_a_row_with_gaps_gets_no_result_until_they_are_counted_as_missing(pages):
    page, _ = pages(_card)
    type_in(page, {"fever": 1, "smoker": "no", "falls": 0})
    assert text(page, "#outcome") == "No result yet. Still empty: age, ward."
    page.check("#allow-gaps")
    assert text(page, "#outcome").startswith("Total 5:")
    assert text(page, "#standing") == "Result, with 2 of 5 values missing"
    assert text(page, "#remarks") == "Missing: age counts as 70; ward counts as none of its levels."
    type_in(page, {"fever": "Unknown"})
    assert text(page, "#standing") == "Doubtful result, with 3 of 5 values missing"
    type_in(page, {"smoker": "Unknown", "falls": None})
    assert text(page, "#outcome") == "Fill in the boxes to get a result."


def test_an_example_is_never_taken_for_the_users_own_row(pages):
    page, _ = pages(_card)
    page.select_option("#typical", label="died")
    assert text(page, "#standing") == "Result for an example"
    assert field(page, "age").locator("input").input_value() == "77"
    assert field(page, "ward").locator("select").input_value() == "medical"
    type_in(page, {"age": 50, "ward": "(another value)"})
    field(page, "smoker").locator(":checked").click()
    assert text(page, "#standing") == "Result for an edited example"
    assert page.locator("#remarks p").all_text_contents() == [
        "ward has a value that training saw seldom or never.",
        "Still the example's values: fever, falls.",
    ]


def test_a_card_is_filled_in_and_cleared_by_keyboard_on_a_phone(pages):
    page, _ = pages(_card)
    page.set_viewport_size({"width": 390, "height": 800})
    page.focus("#who input")
    for key in ["A", "Tab", "7", "2", "Tab", "Space", "Tab", "Space", "ArrowRight", "Tab", "i"]:
        page.keyboard.press(key)
    for key in ["Tab", "Tab", "Space"]:  # past an empty box, to count it as missing
        page.keyboard.press(key)
    assert text(page, "#outcome").startswith("Total 7:")
    assert page.evaluate("byId('trial').scrollWidth") <= 390
    page.set_viewport_size({"width": 1280, "height": 720})
    page.press("#clear", "Enter")
    leave_and_come_back(page)
    assert page.locator("#trial :checked:not(option)").count() == 0
    assert page.locator("#trial .printed").all_text_contents() == [""] * 7


@not_in_firefox
def test_a_filled_card_prints_on_one_page(pages):
    page, model = pages(_card)
    page.fill("#who input", "<b>Bed 4")
    type_in(page, PATIENT)
    press_print(page)
    sheet = on_paper(page)
    for part in ("<b>Bed 4", "age 72", "fever Yes", "smoker no", "ward icu", "age > 65 +3 yes +3"):
        assert part in sheet
    assert f"Total 6: {model.risk_by_total[6]:.1%} risk of “died”" in sheet
    assert "Data and settings" not in sheet
    assert n_pages(page.pdf(format="A4")) == 1
    assert page.locator("#clear").is_visible()


@not_in_firefox
def test_the_whole_report_prints_with_a_row_only_if_one_is_typed(pages):
    page, _ = pages(_card)
    assert "Name or ID" not in on_paper(page)
    type_in(page, PATIENT)
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    whole = on_paper(page)
    assert all(part in whole for part in ("age 72", "Total 6:", "Data and settings"))
    assert n_pages(page.pdf()) > 1


def test_a_row_of_many_columns_prints_on_one_page(pages):
    page, _ = pages(_picture)
    page.select_option("#typical", index=1)
    unit = "in" if IS_FIREFOX else "cm"  # Playwright gives Firefox inches, which it takes for cm
    for width, height in ((21, 29.7), (21.59, 27.94)):  # A4 and US Letter
        press_print(page)
        assert n_pages(page.pdf(width=f"{width}{unit}", height=f"{height}{unit}")) == 1


def test_a_label_equals_predict_and_its_reasons_add_up_for_the_winner(pages):
    page, model = pages(_classes)
    rows, starts = MIXED[[IMAGE, "c1", "c2", "kind", "day", "note"]][:6], []
    assert len(set(model.predict(rows))) > 1
    for (_, row), label, shares in zip(
        rows.iterrows(), model.predict(rows), model.predict_proba(rows), strict=True
    ):
        type_in(page, row)
        if not row["note"]:
            page.check("#allow-gaps")
        assert text(page, "#outcome") == label
        expected = (100 * shares).clip(0.1, 99.9)
        assert numbers(page, "#values td:last-child") == pytest.approx(expected, abs=0.051)
        terms = explained(model, row, CLASSES.index(label))
        assert added(page)[0] == pytest.approx(terms, rel=1e-3)
        start, *pushes, lead = numbers(page, "#reasons td:last-child")
        second, first = sorted(model.explain(pd.DataFrame([row])).iloc[0, 2:5])[1:]
        assert [start + sum(pushes), lead] == pytest.approx([first - second] * 2, abs=0.02)
        assert (f"for “{label}”" in text(page, "#reasons .start")) == (start > 0)
        starts.append(start)
        sides = page.locator("#reasons tr:has(.bar)").evaluate_all(
            """(rows) => rows.filter((it) => it.lastChild.textContent).map((it) => [
                it.lastChild.textContent[0] === "+",
                it.querySelector(".bar").style.marginLeft === "50%",
            ])"""
        )
        assert all(is_more == points_right for is_more, points_right in sides)
    assert min(starts) < 0 < max(starts)
    assert page.locator("#trial :is(img, script, a)").count() == 0


def test_a_row_follows_the_model_on_show_and_survives_going_back(pages):
    page, _ = pages(_classes)
    page.select_option("#model", index=0)
    type_in(page, {IMAGE: 0.5, "c2": 1.25})
    leave_and_come_back(page)
    assert field(page, "c2").locator("input").input_value() == "1.25"
    assert text(page, "#outcome") == CLASSES[2]
    page.select_option("#model", index=1)
    assert set(re.split(r": |, |\.$", text(page, "#outcome"))) > {"c1", "kind", "day", "note"}


def test_a_number_its_interval_and_its_reasons_equal_predict(pages):
    page, model = pages(_number)
    rows = NUMBERS[:3].assign(c1=[0.4, -0.3, np.nan])  # a gap widens the interval
    usual = model.explain(pd.DataFrame([NUMBERS.quantile(0.5, interpolation="lower")])).iloc[0]
    for at, row in rows.iterrows():
        type_in(page, row)
        name, _, value = text(page, "#outcome").rpartition(": ")
        assert name == f"Predicted {IMAGE}"
        assert float(value) == pytest.approx(model.predict(rows)[at], rel=1e-3)
        ends = text(page, "#values td:last-child").split(" to ")
        assert [*map(float, ends)] == pytest.approx(model.predict_interval(rows)[at], rel=1e-3)
        terms, total = added(page)
        assert terms == pytest.approx(explained(model, row), rel=1e-3)
        assert total == pytest.approx(np.log(float(value)), abs=2e-3)
        start, *pushes, _ = numbers(page, "#reasons td:last-child")
        assert start == pytest.approx(usual.iloc[1:].sum(), rel=1e-3)
        changes = (model.explain(rows).iloc[at] - usual).iloc[1:]
        assert sorted(filter(None, pushes)) == pytest.approx(sorted(filter(None, changes)), 1e-2)


@pytest.mark.parametrize(
    ("cells", "standing", "remark"),
    [
        ({}, "Result", ""),
        ({"nodes": 13}, "Result", "nodes is outside the training rows (about 0 to 11)"),
        ({"c2": 3000, "c1": 0}, "Doubtful result", "c2 is far outside the training rows"),
        ({"nodes": -2}, "Doubtful result", "nodes is negative"),
        (
            {"c0": 1.3, "c1": -1.7, "c2": -1.7, "nodes": 11},
            "Doubtful result",
            "The prediction is far",
        ),
        ({"c2": "#N/A"}, "Result, with 1 of 4 values missing", "Missing: c2 counts as 0."),
    ],
)
def test_a_row_or_a_result_out_of_range_gets_a_remark(pages, cells, standing, remark):
    page, _ = pages(_number)
    type_in(page, dict.fromkeys(NUMBERS, 1) | cells)
    assert text(page, "#standing") == standing
    assert [it[: len(remark)] for it in page.locator("#remarks p").all_text_contents()] == (
        [remark] if remark else []
    )


def test_a_bad_cell_is_named_before_the_rest_are_filled_in(pages):
    page, _ = pages(_number)
    type_in(page, {"c2": "1,5"})
    assert "c2 needs a number" in text(page, "#outcome")


def test_survival_equals_predict_at_any_time(pages):
    page, model = pages(_risk)
    groups = model.risk_groups(NUMBERS)
    for at, time in zip(np.unique(groups, return_index=True)[1], [0, 6.9, 12], strict=True):
        type_in(page, NUMBERS.iloc[at])
        page.get_by_label("Another time (days)").fill(str(time))
        assert text(page, "#outcome").lower() == f"{groups[at]} risk group"
        expected = 100 * model.predict_survival(NUMBERS, [*model.times, time])[at]
        shown = numbers(page, "#values td:last-child")
        assert shown == pytest.approx(expected.clip(0.1, 99.9), abs=0.051)
        assert added(page)[0] == pytest.approx(explained(model, NUMBERS.iloc[at]), rel=1e-3)
        curve = page.evaluate("byId('typed-row').data[0]")
        np.testing.assert_allclose(curve["y"], model.predict_survival(NUMBERS, curve["x"])[at])
    page.get_by_label("Another time (days)").fill("12.5")
    assert "known from 0 to 12," in text(page, "#remarks")
    assert len(numbers(page, "#values td:last-child")) == len(model.times)


def test_a_row_is_drawn_in_the_picture_however_far_out(pages):
    page, model = pages(_picture)
    row = {"c0": -400.0, "c15": 2.5}
    type_in(page, row)
    page.check("#allow-gaps")
    place = model.transform(pd.DataFrame([row], columns=model.columns), as_is=True)[0]
    star = page.evaluate("byId('typed-row').data.at(-1)")
    assert [*star["x"], *star["y"]] == pytest.approx(place)
    assert page.evaluate("byId('typed-row').layout.xaxis.range[0]") < place[0]
    assert "Axis 1 is far outside the picture" in text(page, "#remarks")
