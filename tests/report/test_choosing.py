"""The story at the top of the page, and all that follows the model on show."""

from dataclasses import replace
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from export.models import team
from report.browsing import downloaded, numbers, with_model
from report.test_page import point
from sklearn.metrics import balanced_accuracy_score, confusion_matrix
from study.cases import planted, quick

from handful import Front, report, validate
from handful.report import evidence
from handful.report.evidence import Evidence

X, y = planted(90, 4)
X["twin"] = X["c0"] + np.random.default_rng(1).normal(0, 0.2, 90)
MARKS = """(names) => Object.fromEntries(names.map((it) =>
    [it.textContent, getComputedStyle(it, "::after").content.replace(/none|"/g, "")]))"""


@pytest.fixture(scope="module")
def classes(opened):
    """Its saved model reads a column of noise, and only a smaller one reads `twin`."""
    study = validate(quick(), X, y, cv=2)
    texts = ("twin", "0"), ("c0", "c1"), ("c0 + c3/9", "c1 - c0/3")
    inputs = team([("ant", " + ".join(X.columns))], classes=["ant", "bee"]).schema.inputs
    schema = replace(study.model.schema, inputs=inputs).summarised(
        study.rows.data.table, study.rows.strata.codes, study.model.classes
    )
    models = (team([("ant", ant), ("bee", bee), ("cat", "1.5")]) for ant, bee in texts)
    study = with_model(study, Front(replace(it, schema=schema) for it in models)[-1])
    return SimpleNamespace(page=opened(study), study=study)


def show(page, place):
    page.evaluate("(at) => ((byId('model').selectedIndex = at), showModel())", place)


def test_a_line_says_what_marks_each_class(classes):
    show(classes.page, 2)
    assert classes.page.locator("#story li:visible").all_inner_texts() == [
        "ant: high c0 and c3",
        "bee: high c1; low c0",
        "cat: none of the others' signs",
    ]


def test_a_column_that_may_be_luck_is_marked_wherever_it_appears(classes):
    page = classes.page
    show(page, 2)
    for part in ("header", "#story", "#formulas .math", "#findings"):
        marks = page.locator(f"{part} :is(i, span)[class^=c]:visible").evaluate_all(MARKS)
        assert marks == {"c0": "", "c1": "", "c3": "†"}
    assert page.locator("#columns .ytick").all_text_contents() == ["c0", "c3†", "c1"]
    show(page, 0)
    assert page.locator("#columns .ytick").all_text_contents() == ["twin‡"]
    assert "Not tested for luck" in page.locator("#story").inner_text()


def test_a_click_on_a_length_shows_that_models_score_confusions_and_commands(classes):
    page, found = classes.page, classes.study.validation
    show(page, 2)
    page.mouse.click(*point(page, "lengths", -1, 0))
    assert page.locator("#model").input_value() == "2 columns, length 1"
    said = pd.Series("", X.index)
    for fold, model in found.models.items():
        is_held_out = found.predictions["fold"] == fold
        said[is_held_out] = model.front.at_most(2).predict(X[is_held_out])
    show(page, 1)
    answer = page.locator(".answer:visible").nth(1).inner_text()
    assert f"{balanced_accuracy_score(y, said):.1%}" in answer
    assert f"{found.sizes.loc[2, 'low']:.1%} to {found.sizes.loc[2, 'high']:.1%}" in answer
    assert "held to 2 columns: this is the score of their models" in answer
    counts = confusion_matrix(y, said).ravel()
    assert numbers(page, "#confusion .bartext") == [it for it in counts if it]
    assert "--columns 2" in page.locator("#usage").inner_text()


def test_a_smaller_model_has_its_own_confusions_and_substitutes(classes):
    page, counts = classes.page, []
    for place in (1, 0):
        show(page, place)
        counts.append(numbers(page, "#confusion .bartext"))
    assert counts[0] != counts[1]
    cells = page.locator("#findings td:visible").all_inner_texts()
    assert cells == ["twin", "", "not tested", f"c0\xa0({X['c0'].corr(X['twin']):.2f})"]


def test_a_phone_shows_the_share_of_each_class_that_was_found(classes):
    page = classes.page
    page.set_viewport_size({"width": 390, "height": 800})
    show(page, 2)
    ticks = page.locator("#confusion .ytick")
    shares = [float(it.partition(": ")[2].strip("%")) for it in ticks.all_text_contents()]
    assert shares == pytest.approx(list(100 * classes.study.validation.recall["recall"]), abs=0.06)
    assert all(0 <= it.bounding_box()["x"] < 200 for it in ticks.all())


def test_copying_a_command_gives_a_sign(classes):
    classes.page.locator(".copy:visible").first.click()
    classes.page.wait_for_selector(".copy:text-matches('Copied|Selected')")


def test_past_the_limit_on_work_a_model_keeps_its_score_and_claims_no_more(
    classes, monkeypatch, tmp_path
):
    monkeypatch.setattr(evidence, "_WORK", 0)
    report.write(classes.study, tmp_path / "report.html")
    top = (tmp_path / "report.html").read_text("utf-8").partition("</header>")[0]
    assert top.count("Not judged at this size") == 2
    assert f"Balanced accuracy {classes.study.validation.sizes.loc[1, 'score']:.1%}" in top


def test_a_model_past_where_time_cut_the_scores_does_not_take_a_smaller_ones(classes):
    whole = classes.study.validation
    cut = Evidence(replace(classes.study, validation=replace(whole, sizes=whole.sizes.loc[:1])))
    one, two = (evidence.Shown(None, {"columns": most}, None, None) for most in (1, 2))
    assert cut.estimate(one).score == whole.sizes.loc[1, "score"]
    assert cut.estimate(two) is None


def test_with_a_test_set_each_model_of_a_rule_is_itself_scored_and_drawn(opened):
    NEW, new_y = planted(60, 4, seed=1)
    study = validate(quick(), X[NEW.columns], y == "cat", test=(NEW, new_y == "cat"))
    page = opened(study)
    show(page, 0)
    model = study.model.front.at_most(1)
    assert model is Evidence(study).models[0] is not study.model
    measures = model.evaluate(NEW, new_y == "cat").measures["score"]
    answer = page.locator(".answer:visible").nth(1).inner_text()
    assert f"{measures.iloc[0]:.1%}" in answer
    assert "their models" not in answer
    assert f"AUC {measures['AUC']:.3f}" in page.locator("#roc").text_content()
    name, svg = downloaded(page, page.locator(".download-effects:visible"))
    assert name == "handful-1-columns-effects.svg"
    assert {*model.columns} == {*X.columns} & {*ElementTree.fromstring(svg).itertext()}
