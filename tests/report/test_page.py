"""The page in a browser, on names that would do harm if they were read as anything but text."""

from dataclasses import replace
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from export.models import team as written_team
from study.cases import planted, quick

from handful import Front, read, validate
from handful.formula.schema import Input

CLASSES = ["$x^2$ %{x}", "</script><!--", "<b>bold</b>&lt;"]
COLUMNS = ["<img src=x onerror=f()>", "<a href=x>%{y}</a>"]
LEVEL = '"</script>'
BIDS = [
    f"`{COLUMNS[0]}` + 2*has(free)",
    f'`{COLUMNS[1]}` + 3*(kind == "\\"</script>")',
    "r1 = (day - 19723)/40 + c2*c2/9; min(r1*r1, 3 - r1)",
]


def labelled():
    X, y = planted(60, 3)
    X = X.rename(columns=dict(zip(["c0", "c1"], COLUMNS, strict=True)))
    return X.assign(y=np.array(CLASSES)[np.unique(y, return_inverse=True)[1]])


def mixed():
    rows = np.arange(60)
    frame = labelled().assign(
        kind=np.array([LEVEL, "plain", None, "other"])[rows % 4],
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(rows * 7 % 60, "D"),
        note=np.array(["FREE, free!", "freed", "no", "", "no"])[rows % 5],
    )
    frame.loc[::7, COLUMNS[0]] = np.nan
    return frame


@pytest.fixture(scope="module")
def team(opened):
    data = read(mixed(), target="y", text="note", keep="day")
    study = validate(quick(), data.X, data.y, cv=2)
    inputs = [Input(COLUMNS[0], 0, fill=2.5), Input("day", 4, "date")]
    inputs.append(Input("free", 5, "word", text="note", word="free"))
    model = written_team(list(zip(CLASSES, BIDS, strict=True)), inputs)
    small = written_team(list(zip(CLASSES, [f"`{COLUMNS[0]}`", "1", "c2"], strict=True)))
    chaotic = written_team([(CLASSES[0], "cos(1e11*cos(1e11*cos(c2)))"), (CLASSES[1], "0")])
    others = (replace(it, schema=model.schema, classes=model.classes) for it in (chaotic, small))
    Front([*others, model])
    study.estimator.model_ = model
    page = opened(study, data=data, command="handful fit '</code><script>f()</script>'")
    return SimpleNamespace(page=page, model=model)


@pytest.fixture(scope="module")
def picture(opened):
    frame = labelled().assign(id=[f"<i>%{{x}}{at}</i>" for at in range(60)])
    data = read(frame, target="y", id="id")
    study = validate(quick("picture"), data.X, data.y, cv=2)
    return SimpleNamespace(page=opened(study, data=data), study=study, data=data)


def point(page, plot, trace, at):
    """Move the mouse to a point of a trace."""
    mark = page.locator(f"#{plot} .scatterlayer .trace").nth(trace).locator(".point").nth(at)
    mark.evaluate("(it) => it.scrollIntoView({block: 'center'})")
    box = mark.bounding_box()
    place = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(*place)
    page.wait_for_selector(f"#{plot} .hovertext")
    return place


def drawn(page, plot, attribute):
    script = "([id, key]) => document.getElementById(id).data.flatMap((it) => it[key] ?? [])"
    return [it for it in page.evaluate(script, [plot, attribute]) if it is not None]


def test_hostile_names_stay_text(team):
    page = team.page
    assert page.locator("[data-model]:visible tbody th").all_text_contents() == CLASSES
    assert set(COLUMNS) <= set(page.locator("[data-model]:visible .math i").all_text_contents())
    for plot in ("confusion", "columns-1"):
        assert sorted(page.locator(f"#{plot} .ytick").all_text_contents()) == CLASSES
    assert COLUMNS[1] in page.locator("#columns-1 .annotation-text").all_text_contents()
    assert set(COLUMNS) <= set(page.locator("#stability .xtick").all_text_contents())
    assert page.locator("#command").text_content().endswith("</script>'")
    assert page.locator("img, main script, main a[href], svg a").count() == 0


def test_the_try_it_panel_equals_predict(team):
    page, rows = team.page, mixed()[:8]
    assert len(set(team.model.predict(rows))) > 1
    for (_, row), label, shares in zip(
        rows.iterrows(), team.model.predict(rows), team.model.predict_proba(rows), strict=True
    ):
        page.locator("#fields select").select_option(LEVEL if row["kind"] == LEVEL else "")
        for name in (*COLUMNS, "c2", "day", "note"):
            box = page.locator("#fields label", has_text=name).locator("input, textarea")
            box.fill("" if pd.isna(row[name]) else str(row[name]))
        assert page.locator("#outcome").text_content() == label
        shown = page.locator("#values td:last-child").all_text_contents()
        assert [float(it[:-1]) for it in shown] == pytest.approx(100 * shares, abs=0.051)
    page.locator("#fields label", has_text="c2").locator("input").fill("abc")
    assert "c2 needs a number" in page.locator("#outcome").text_content()
    page.select_option("#typical", index=1)
    assert page.locator("#outcome").text_content() == CLASSES[1]


def test_a_click_shows_another_team(team):
    page = team.page
    page.mouse.click(*point(page, "scores", -1, -2))
    page.wait_for_selector('[data-model="1"]')
    assert "--columns 2" in page.locator("[data-model]:visible").inner_text()
    assert page.locator("#fields label").count() == 2
    page.select_option("#model", index=0)
    assert "sensitive to rounding" in page.locator("#outcome").text_content()
    page.select_option("#model", index=2)


def test_a_figure_downloads_as_svg(team):
    with team.page.expect_download() as download:
        team.page.locator("#confusion > button").click()
    assert download.value.suggested_filename == "confusion.svg"
    assert set(CLASSES) <= set(ElementTree.parse(download.value.path()).getroot().itertext())


def test_a_point_names_its_row_and_the_axes_are_formulas(picture):
    page = picture.page
    point(page, "picture", 0, 0)
    assert page.locator("#picture .hovertext").text_content() == "<i>%{x}0</i>" + CLASSES[0]
    assert page.locator("#picture .legendtext").all_text_contents() == CLASSES
    titles = "".join(page.locator("#picture :is(.xtitle, .ytitle)").all_text_contents())
    assert all(it in titles for it in picture.study.model.columns)
    assert page.locator("#picture .modebar-btn").count() == 1  # and so none that uploads


def test_a_click_on_the_front_switches_the_picture(picture):
    page, model = picture.page, picture.study.model
    other = next(at for at, it in enumerate(model.front) if it is not model)
    page.mouse.click(*point(page, "front", 0, other))
    page.wait_for_selector(f'[data-model="{other}"]')
    expected = np.sort(model.front[other].transform(picture.data.X)[:, 0])
    assert sorted(drawn(page, "picture", "x")) == pytest.approx(
        expected, abs=np.ptp(expected) / 1e3
    )


def test_each_fold_marks_the_rows_that_it_held_out(picture):
    page, folds = picture.page, picture.study.validation.predictions["fold"]
    script = """() => document.getElementById("held-out").data
        .filter((it) => it.hovertemplate?.includes("held out")).flatMap((it) => it.text)"""
    for fold in (1, 2):
        page.select_option("#fold", index=fold - 1)
        rows = [int(it.partition("{x}")[2].partition("&")[0]) for it in page.evaluate(script)]
        assert sorted(rows) == sorted([*folds.index[folds == fold]] * 3)
    headings = page.locator("#held-out .annotation-text").all_text_contents()
    assert [it.split()[0] for it in headings] == ["Handful", "PCA", "MDA"]


def test_a_click_on_the_legend_hides_a_class(picture):
    picture.page.locator("#picture .legendtoggle").first.click()
    picture.page.wait_for_function("() => document.querySelectorAll('#picture .point').length < 60")


def test_three_axes_rotate(opened):
    study = validate(quick("picture", n_components=3), *planted(30, 4), cv=0)
    page = opened(replace(study, interrupted=True))  # no PCA or MDA: scenes are slow without a GPU
    eye = "document.getElementById('picture').layout.scene.camera.eye.x"
    before, box = page.evaluate(eye), page.locator("#picture").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 120, y, steps=2)
    page.mouse.up()
    page.wait_for_function(f"() => {eye} !== {before}")
