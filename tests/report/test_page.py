"""The page in a browser, on names that would do harm if they were read as anything but text."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from export.models import projection
from export.models import team as written_team
from report.browsing import (
    assert_fits_a_phone_and_paper,
    downloaded,
    downloaded_svg,
    tool,
    with_model,
)
from study.cases import planted, quick

from handful import Front, HandfulError, read, validate
from handful.schema.schema import Input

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
    study = with_model(study, model)
    command = "handful fit '</code><script>f()</script>'"
    about = {"command": command, "predict_arguments": ["run_1/model.json", "birds.csv"]}
    page = opened(study, data=replace(data, source="birds.csv"), **about)
    return SimpleNamespace(page=page, model=model)


@pytest.fixture(scope="module")
def picture(opened):
    frame = labelled().assign(id=[f"<i>%{{x}}{at}</i>" for at in range(60)])
    data = read(frame, target="y", id="id")
    study = validate(quick("picture"), data.X, data.y, cv=2)
    first, second = (f"`{it}`" for it in COLUMNS)
    study.estimator.model_ = pictures([first, f"{first}*{first}"], [f"50 + {first}", second])
    return SimpleNamespace(page=opened(study, data=data), study=study, data=data)


def pictures(small, saved):
    model = projection(saved)
    return Front([replace(projection(small), schema=model.schema, score=0.4), model])[1]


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
    typeset = page.locator("[data-model]:visible .math i").all_text_contents()
    assert {f"“{it}”" for it in COLUMNS} <= set(typeset)
    for plot in ("confusion", "columns"):
        assert page.locator(f"#{plot} .xtick").all_text_contents() == CLASSES
    for names in ("#columns .ytick", "#stability .ytick", "#story li span[class^=c]"):
        assert set(COLUMNS) <= set(page.locator(names).all_text_contents())
    assert LEVEL in page.locator("#story").inner_text()
    assert page.locator("#command").text_content().endswith("</script>'")
    assert page.locator("img, main script, main a[href], svg a").count() == 0


def test_a_click_shows_another_team(team):
    page = team.page
    page.mouse.click(*point(page, "scores", -1, -2))
    page.wait_for_selector('[data-model="1"]')
    assert "--columns 2" in page.locator("#usage [data-model]:visible").inner_text()
    assert page.locator("#fields .field").count() == 2
    silent = page.locator("section:not(:has([data-model], .of-saved:visible)) h2")
    assert silent.all_text_contents() == ["Try it on a row", "Data and settings"]
    page.select_option("#model", index=0)
    assert "sensitive to rounding" in page.locator("#outcome").text_content()
    with pytest.raises(HandfulError) as refusal:
        team.model.front.at_most(1).export("sql")
    assert str(refusal.value) in page.locator("#usage [data-model]:visible").text_content()
    page.select_option("#model", index=2)


def test_the_model_on_show_downloads_as_code(team):
    team.page.select_option("#model", index=1)
    name, text = downloaded(team.page, team.page.locator("#usage button:visible", has_text="SQL"))
    assert name == "birds_run_1_2_columns.sql"
    assert text == team.model.front.at_most(2).export("sql")
    team.page.select_option("#model", index=2)


def test_a_figure_downloads_as_svg(team):
    name, _ = downloaded(team.page, tool(team.page, "confusion", "download"))
    assert name == "birds-run_1-confusion.svg"
    assert set(CLASSES) <= set(downloaded_svg(team.page, "confusion").itertext())


def test_a_point_names_its_row_and_the_axes_are_formulas(picture):
    page = picture.page
    point(page, "picture", 0, 0)
    assert page.locator("#picture .hovertext").text_content() == "<i>%{x}0</i>" + CLASSES[0]
    assert page.locator("#picture .legendtext").all_text_contents() == CLASSES
    titles = "".join(page.locator("#picture :is(.xtitle, .ytitle)").all_text_contents())
    assert all(it in titles for it in picture.study.model.columns)
    assert page.locator("#picture .modebar-btn").count() == 0  # Plotly has one that uploads


def test_the_menu_shows_the_picture_that_the_columns_option_gives(picture):
    page = picture.page
    page.select_option("#model", index=0)
    page.wait_for_selector('[data-model="0"]')
    width = int(page.locator("#model option").first.text_content().split()[0])
    other = picture.study.model.front.at_most(width)
    assert other is not picture.study.model
    expected = np.sort(other.transform(picture.data.X)[:, 0])
    assert sorted(drawn(page, "picture", "x")) == pytest.approx(
        expected,
        abs=np.ptp(expected) / 50,  # rows at one place are spread out
    )


def test_reset_returns_to_the_view_of_the_picture_on_show(picture):
    page = picture.page
    for menu, plot in (("model", "picture"), ("fold", "held-out-1")):
        view = f"document.getElementById('{plot}').layout.xaxis.range"
        page.select_option(f"#{menu}", index=0)
        first = page.evaluate(view)
        page.select_option(f"#{menu}", index=1)
        second = page.evaluate(view)
        page.evaluate(f"Plotly.relayout('{plot}', {{'xaxis.range': [0, 1e-3]}}).then(() => 0)")
        tool(page, plot, "reset").click()
        assert page.evaluate(view) == second != first


def test_each_fold_marks_the_rows_that_it_held_out(picture):
    page, folds = picture.page, picture.study.validation.predictions["fold"]
    script = """(plots) => plots.flatMap((it) => it.data)
        .filter((it) => it.hovertemplate?.includes("held out")).flatMap((it) => it.text)"""
    for fold in (1, 2):
        page.select_option("#fold", index=fold - 1)
        texts = page.locator("#held-out .js-plotly-plot").evaluate_all(script)
        rows = [int(it.partition("{x}")[2].partition("&")[0]) for it in texts]
        assert sorted(rows) == sorted([*folds.index[folds == fold]] * 3)
    headings = page.locator("#held-out .annotation-text").all_text_contents()
    assert [it.split(":")[0] for it in headings] == ["Handful", "PCA", "MDA"]
    assert set(CLASSES) <= set(downloaded_svg(page, "held-out-2").itertext())  # its own legend


def test_only_a_held_out_point_answers_where_there_are_training_rows_beneath(picture):
    script = "byId('held-out-1').data.filter((it) => !it.name)"
    pale = [it for it in picture.page.evaluate(script) if it["marker"]["opacity"] < 1]
    assert {it["hoverinfo"] for it in pale} == {"skip"}
    point(picture.page, "held-out-1", len(pale), 0)
    assert picture.page.locator("#held-out-1 .hovertext").text_content().endswith("held out")


def test_a_class_that_the_legend_hides_stays_hidden_in_a_narrower_window(picture):
    picture.page.locator("#picture .legendtoggle").first.click()
    picture.page.wait_for_function("() => document.querySelectorAll('#picture .point').length < 60")
    picture.page.set_viewport_size({"width": 500, "height": 800})
    picture.page.evaluate("redrawResized()")
    assert picture.page.evaluate("byId('picture').layout.width") < 500
    assert picture.page.locator("#picture .point").count() == 40


@pytest.mark.parametrize("kind", ["team", "picture"])
def test_the_page_fits_a_phone_and_a_sheet_of_paper(request, kind):
    assert_fits_a_phone_and_paper(request.getfixturevalue(kind).page)


LONG_NAMES = [f"a class with a name that is too long for a legend, number {it}" for it in range(20)]


@pytest.fixture(scope="module")
def scene(opened):
    X = planted(60, 4)[0]
    study = validate(quick("picture"), *planted(60, 4), cv=0)
    study = replace(study, rows=study.rows.of(X, LONG_NAMES * 3, None, None, 0, 0))
    study.estimator.model_ = pictures(["c0", "c1", "c0*c1"], ["c0", "c1", "c2"])
    page = opened(study)
    page.select_option("#model", index=0)
    return page


def point_at_scene(page):
    page.locator("#picture .nsewdrag").scroll_into_view_if_needed()
    box = page.locator("#picture .nsewdrag").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    return x, y


def test_three_axes_are_drawn_as_a_turned_cube(scene):
    """The places on the page are a linear map of the true ones, with square axes and no mirror."""
    figure = scene.evaluate("picture(0)")
    true = {
        name: place
        for it in figure["data"]
        for name, *place in zip(it.get("text", []), it["x"], it["y"], it["z"], strict=False)
    }
    widths = [np.ptp(figure["layout"]["scene"][f"{it}axis"]["range"]) / 2 for it in "xyz"]
    shown = scene.evaluate("byId('picture').data.find((it) => it.text?.length)")
    places = np.c_[[true[it] for it in shown["text"]] / np.array(widths), np.ones(len(shown["x"]))]
    view, misfit = np.linalg.lstsq(places, np.c_[shown["x"], shown["y"]], rcond=None)[:2]
    assert misfit.max() < 1e-12
    np.testing.assert_allclose(view[:3].T @ view[:3], np.eye(2), atol=1e-9)
    assert np.all(np.diff(places[:, :3] @ np.cross(*view[:3].T)) > 0)  # the nearest are on top


def test_three_axes_download_as_they_were_turned_and_reset(scene):
    def places():
        marks = downloaded_svg(scene, "picture").findall(".//{*}path[@class='point']")
        return [it.get("transform") for it in marks]

    unturned, (x, y) = places(), point_at_scene(scene)
    scene.mouse.down()
    scene.mouse.move(x + 120, y, steps=2)
    scene.mouse.up()
    turned = places()
    assert len(turned) == len(unturned) > 50
    assert turned != unturned
    tool(scene, "picture", "reset").click()
    assert places() == unturned


@pytest.mark.parametrize("plot", ["picture", "held-out-1"])
def test_a_download_has_every_class_in_full_and_every_axis(scene, plot):
    svg = downloaded_svg(scene, plot)
    assert {*LONG_NAMES, "Axis 1", "Axis 2", "Axis 3"} <= set(svg.itertext())
    assert svg.find(".//{*}rect[@class='scrollbar']").get("height") == "0"


def test_a_click_on_the_legend_hides_a_class_of_three_axes(scene):
    before = scene.locator("#picture .point").count()
    scene.locator("#picture .legendtoggle").first.click()
    left = "(n) => document.querySelectorAll('#picture .point').length === n"
    scene.wait_for_function(left, arg=before - 3)


def test_three_axes_zoom_in_and_out(scene):
    spans = []
    for button in ("reset", "further", "closer"):
        tool(scene, "picture", button).click()
        spans.append(np.ptp(scene.evaluate("byId('picture').layout.yaxis.range")))
    assert spans[1] > spans[0] == pytest.approx(spans[2])


def test_the_wheel_scrolls_past_three_axes(scene):
    point_at_scene(scene)
    before = scene.evaluate("scrollY")
    scene.mouse.wheel(0, 200)
    scene.wait_for_function(f"() => scrollY > {before}")


def test_three_axes_print_as_vectors(scene):
    full = scene.pdf()
    assert b"/Subtype /Image" not in full
    scene.evaluate("document.querySelectorAll('.scene .point').forEach((it) => it.remove())")
    assert len(scene.pdf()) < len(full) - 1_000
