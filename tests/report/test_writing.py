"""What the page says and holds, for each kind of study."""

import re
from dataclasses import replace

import numpy as np
import plotly.graph_objects as go
import pytest
from export.models import projection, team
from report.browsing import with_model
from study.cases import noise, planted, quick

from handful import Front, HandfulError, compare, read, report, validate
from handful.report.evidence import Evidence
from handful.report.text import shortened

X, y = planted(45, 4)
TEST = planted(30, 4, seed=1)
PLOTS = [getattr(report, it) for it in report.__all__ if it.startswith("plot_")]
OF_OTHERS = [report.plot_roc, report.plot_calibration, report.plot_decision]
OF_OTHERS += [report.plot_predictions, report.plot_residuals, report.plot_survival]
OF_OTHERS += [report.plot_trials]


@pytest.fixture
def page(tmp_path):
    def page(study, **about):
        """Less Plotly's script."""
        report.write(study, tmp_path / "report.html", **about)
        text = (tmp_path / "report.html").read_text("utf-8")
        return text[: text.index("<script>")] + text[text.index("const REPORT") :]

    return page


@pytest.mark.parametrize("kind", ["team", "picture"])
def test_noise_is_called_noise(page, kind):
    text = page(validate(quick(kind), *noise(40, 500), cv=2))
    assert "no better than chance" in text
    assert "Nothing was found" in text


@pytest.mark.parametrize(
    ("study", "said"),
    [
        (lambda: validate(quick(), X, y, cv=0, restarts=1), ["Not tested", "another search"]),
        (lambda: validate(quick("picture"), X, y, cv=0), ["Not measured", "Discriminant 1"]),
        (lambda: validate(quick(), X, y, test=TEST, permutations=19), ["p = 0.05", "Logistic"]),
        (
            lambda: validate(quick("picture", "classic"), X, y, test=TEST),
            ["are test rows", "Its lead over MDA is"],
        ),
        (lambda: compare(quick(search="classic"), X, y, cv=2), ["C4.5", "Boosted trees"]),
        (lambda: compare(quick("picture"), X, y == "ant", cv=2), ["MDS", "Verdict: "]),
    ],
)
def test_each_kind_of_study(page, study, said):
    text = page(study())
    assert [it for it in said if it not in text] == []


@pytest.mark.parametrize("kind", ["team", "picture"])
def test_an_interrupted_study_waits_for_no_baseline(page, kind, monkeypatch):
    study = replace(validate(quick(kind), X, y, cv=2), interrupted=True)
    monkeypatch.setattr("handful.study.task.encode", pytest.fail)
    monkeypatch.setattr("handful.tasks.projection.study.encode", pytest.fail)
    assert "was interrupted" in page(study)
    assert "stopped before" in page(replace(study, validation=None, stability=None))


def test_a_team_that_reads_nothing_and_leaves_a_class_out(page):
    study = validate(quick(), X, y, cv=2)
    study.estimator.model_ = team([("bee", "1")], classes=["ant", "bee", "cat"])
    assert "never predicted" in page(study)


def test_every_class_that_is_never_found_is_named(page):
    study = validate(quick(), X, y, cv=2)
    recall = study.validation.recall.assign(recall=[0.0, 0.25, 0.0])
    text = page(replace(study, validation=replace(study.validation, recall=recall, low=0.9)))
    assert "never finds “ant” or “cat”. It finds only 25.0% of “bee”." in text


def test_the_checks_of_a_study_stand_at_the_top(page):
    study = validate(quick(), X, y, cv=0)
    assert "Check before" not in page(study)
    study = replace(study, checks=replace(study.checks, remarks=["<gaps> is missing in cat only."]))
    assert "&lt;gaps&gt; is missing in cat only." in page(study).partition("</header>")[0]
    refused = page(replace(study, checks=replace(study.checks, problem="c0 is on another scale")))
    assert "was not scored" in refused
    assert "--cv 5" not in refused


def test_the_menu_has_every_model_and_no_empty_one():
    study = validate(quick(), X, y, cv=0)
    sums = [" + ".join(["0", *(f"g{it}" for it in range(width))]) for width in range(70)]
    widest = team([("ant", sums[-1]), ("bee", "0")])
    front = Front(team([("ant", it), ("bee", "0")], widest.schema.inputs) for it in sums)
    study.estimator.model_ = front[50]
    assert [model.width for model in Evidence(study).models] == list(range(1, 70))


def test_models_of_one_width_have_their_own_entries_commands_and_files(page):
    study = validate(quick(), X, y, cv=2)
    from_worst = ("a", "0"), ("a", "b"), ("a + a*b", "0"), ("a + b", "c"), ("a*a*b*c", "a*d")
    inputs = team([("ant", "c0 + c1 + c2 + c3"), ("bee", "0")]).schema.inputs
    columns = str.maketrans({"a": "c0", "b": "c1", "c": "c2", "d": "c3"})
    models = [
        team(
            [("ant", ant.translate(columns)), ("bee", bee.translate(columns)), ("cat", "1")], inputs
        )
        for ant, bee in from_worst
    ]
    front = Front(replace(model, rank=rank) for rank, model in enumerate(models))
    study = with_model(study, front.at_most())
    text = page(study)
    assert re.findall("<option.*?>(.*?)<", text)[:5] == [
        *("1 column", "2 columns, length 1", "2 columns, length 3"),
        *("3 columns, length 2", "4 columns (saved)"),
    ]
    picks = ["--columns 1", "--length 1", "--columns 2", "--columns 3"]
    assert re.findall("handful show model.json (.*?)<", text) == picks
    assert len(set(re.findall(r"model\S*\.xlsx", text))) == 5
    score = f"{study.validation.lengths.loc[1, 'score']:.1%}"
    assert re.search(f"Balanced accuracy {score}<[^=]*held to a length of 1:", text)


def test_rows_at_one_place_are_drawn_apart_but_near_it():
    study = validate(quick("picture"), X, y, cv=0)
    study.estimator.model_ = projection(["c0 > 1", "c1 > 1"])
    figure = report.plot_picture(study)
    points = np.vstack([np.c_[it.x, it.y] for it in figure.data if not it.name])
    assert len(np.unique(points, axis=0)) == len(X)
    assert np.abs(points - points.round()).max() < 0.05
    assert "spread out" in figure.layout.annotations[0].text


def test_a_team_holds_no_rows_and_no_unused_column(page):
    frame = X.assign(private=777.125 + np.arange(45) % 2, id=[f"patient-{it}" for it in range(45)])
    data = read(frame.assign(y=y), target="y", id="id")
    study = validate(quick(max_columns=2), data.X, data.y, cv=2)
    text = page(study, data=data)
    assert not [it for it in ("private", "777.125", "patient-") if it in text]
    assert "only from the columns that the models use" in text


def test_counts_are_tried_raw_with_their_total(page):
    data = read((X.abs() * 10).round().assign(y=y), target="y", normalize="cpm")
    assert '"type":"total"' in page(validate(quick(), data.X, data.y, cv=0), data=data)


def test_a_tall_table_of_twenty_long_names_stays_small(tmp_path):
    codes = np.arange(58_000) % 20
    cells = np.random.default_rng(0).normal(size=(58_000, 3)) + codes[:, None] * [1, -1, 0]
    labels = np.array([f"{'a very long name ' * 6}{it}" for it in range(20)])[codes]
    study = validate(quick("picture"), cells[:200], labels[:200], cv=0)
    tall = study.rows.of(cells, labels, None, None, 0, 0)
    report.write(replace(study, rows=tall), tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < 8e6
    key = [it for it in report.plot_picture(study).data if it.name]
    assert len({it.name for it in key}) == 20
    assert len({(it.marker.color, it.marker.symbol) for it in key}) == 20


def test_the_view_leaves_out_a_stray_point_but_no_class():
    cells, labels = planted(600, 2)
    cells.loc[0, "c0"], cells.loc[1:3], labels[1:4] = -1e4, 500, "odd"
    study = validate(quick("picture"), cells, labels, cv=0)
    study.estimator.model_ = projection(["c0", "c1"])
    layout = report.plot_picture(study).layout
    assert -100 < layout.xaxis.range[0] < 500 < layout.xaxis.range[1]
    assert layout.annotations[0].text == "1 beyond this view"


@pytest.mark.parametrize("axes", [2, 3])
def test_figures_are_plotly_objects(axes):
    study = validate(quick("picture", n_components=axes), X, y, cv=2)
    assert all(isinstance(plot(study), go.Figure) for plot in PLOTS if plot not in OF_OTHERS)
    with pytest.raises(HandfulError, match="no fold 3"):
        report.plot_held_out(study, 3)


def test_what_cannot_be_drawn_says_why(tmp_path):
    study = validate(quick(), X, y, cv=0)
    assert report.plot_scores(study).layout.yaxis.title.text == "Balanced accuracy, training rows"
    for call, message in [
        (lambda: report.plot_confusion(study), "needs held-out rows"),
        (lambda: report.plot_roc(study), "two classes"),
        (lambda: report.plot_survival(study), "FormulaSurvival"),
        (lambda: report.plot_stability(study), "needs other searches"),
        (lambda: report.plot_picture(study), "FormulaProjector"),
        (lambda: report.plot_scores(study.model), "handful.validate"),
        (lambda: report.write(study, tmp_path / "a", data=read(X[:9])), "not of the study's"),
        (lambda: report.write(study, tmp_path / "absent/a"), "Cannot write"),
    ]:
        with pytest.raises(HandfulError, match=message):
            call()


def test_a_required_column_counts_as_it_does_for_the_baseline():
    study = validate(quick(require=["c3"]), X, y, cv=2)
    band, *_, own = report.plot_scores(study).data
    assert own.x[own.selectedpoints[0]] == len(study.model.columns) == study.model.width + 1
    assert set(band.x) == set(own.x)


def test_a_heat_map_has_each_mean_and_a_dot_plot_the_share_above_zero():
    study = validate(quick(), X, y, cv=0)
    figure = report.plot_columns(study)
    means = X.groupby(y)[list(figure.layout.yaxis.ticktext)].mean()
    assert [*map(float, figure.data[0].text)] == pytest.approx(means.T.stack().tolist(), rel=5e-3)
    counts = (X - 1).clip(0).round()
    figure = report.plot_columns(validate(quick(), counts, y, cv=0))
    shares = (counts > 0).groupby(y)[list(figure.layout.yaxis.ticktext)].mean().T.stack()
    areas = np.square(figure.data[0].marker.size)
    assert areas / areas.max() == pytest.approx(list(shares / shares.max()), abs=0.02)


def test_long_names_are_never_shortened_to_the_same():
    names = [
        f"{'tumour of the ' * 3}{a} side, {b} grade{', untreated' * 3}" for a in "LR" for b in "12"
    ]
    short = shortened([*names, "brief"], 30)
    assert len(set(short)) == 5
    assert max(map(len, short)) <= 30
    assert short[-1] == "brief"


def test_a_wide_rival_does_not_stretch_the_axis_and_is_no_part_of_the_verdict():
    study = compare(quick(max_columns=2), *planted(45, 60), cv=2)
    figure = report.plot_scores(study)
    assert max(x for it in figure.data for x in it.x) <= 6
    assert "Boosted trees (60 columns)" in [it.name for it in figure.data]
    verdict, ceiling = study.comparison.sentence.split(" Apart from the verdict")
    assert ("Boosted" in verdict, "Boosted" in ceiling) == (False, True)


def test_a_thresholds_aim_is_at_the_top_and_names_have_no_backquotes(page):
    named = X.rename(columns={"c0": "c 0"})
    text = page(validate(quick(sensitivity=0.8, settings=None), named, y == "ant", cv=0))
    assert "aims at a sensitivity of 80%" in text.partition("</header>")[0]
    assert "`" not in text.partition("</main>")[0].partition("<body>")[2]


def test_the_baseline_is_the_one_that_compare_runs():
    found = (report.plot_scores(it(quick(), X, y, cv=2)) for it in (validate, compare))
    cheap, full = (next(it.select_traces({"name": "ANOVA + logistic"})).y for it in found)
    assert cheap == full[: len(cheap)]
