"""What a study of two classes reports: its measures, each study left out, and its methods."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from study.cases import quick

from handful import GuidedTeamSettings, HandfulError, __version__, compare, read, report, validate

STUDIES = np.array(["Lima", "Oslo", "Pune"])[np.arange(150) // 50]


def patients(seed=0, n_rows=150):
    """Age and `marker` drive the outcome. `echo` only tracks age."""
    generator = np.random.default_rng(seed)
    age, marker, noise = generator.normal(size=(3, n_rows))
    X = pd.DataFrame({"age": 60 + 10 * age, "marker": marker, "echo": age + 0.4 * noise})
    return X.round(2), np.where(generator.logistic(2 * age + 2 * marker - 1) > 0, "ill", "well")


X, y = patients()
NEW, NEW_Y = patients(1)


@pytest.fixture(scope="module")
def study():
    return validate(quick(), X, y, groups=STUDIES, test=(NEW, NEW_Y), cv=3, prevalence=0.1)


def test_a_test_set_with_folds_gives_what_each_gives_alone(study):
    alone = validate(quick(), X, y, groups=STUDIES, cv=3, prevalence=0.1).validation
    assert study.cross_validation.measures.equals(alone.measures)
    assert study.validation.measures.equals(
        quick().fit(X, y, groups=STUDIES).model_.evaluate(NEW, NEW_Y, prevalence=0.1).measures
    )


def test_each_study_left_out_has_its_scores(study):
    found = study.cross_validation
    by_study = found.predictions.groupby(STUDIES)
    for name, rows in by_study:
        expected = (
            metrics.balanced_accuracy_score(rows["label"], rows["prediction"]),
            metrics.roc_auc_score(rows["label"] == "ill", rows["p_ill"]),
        )
        assert tuple(found.groups.loc[name, ["balanced accuracy", "AUC"]]) == pytest.approx(
            expected
        )
        assert f"{expected[1]:.3f}" in next(it for it in str(study).splitlines() if name in it)
    assert study.validation.groups is None
    worst = found.groups.sort_values("balanced accuracy", kind="stable").iloc[0]
    assert f"{worst.iloc[1]:.3f} in group {worst.name} ({worst['rows']:.0f} rows) to" in found.brief


def test_trial_models_have_the_prevalence_too():
    (model,) = validate(quick(), X, y, cv=0, restarts=1, prevalence=0.1).trials.models
    assert model.prevalence["ill"] == 0.1


def test_the_folds_risks_are_judged_at_the_prevalence(study):
    found, share = study.cross_validation, np.mean(y == "ill")
    odds = found.predictions.eval("p_ill / p_well") * (1 - share) / share / 9
    weights = np.where(y == "ill", 0.1 / share, 0.9 / (1 - share))
    expected = metrics.brier_score_loss(y == "ill", odds / (1 + odds), sample_weight=weights)
    assert found.measures.loc["Brier score", "score"] == pytest.approx(expected)


def test_the_methods_have_this_runs_figures(study):
    text, references = study.methods.split("\n\n")
    for found in (study.validation, study.cross_validation):
        assert "AUC {:.3f} ({:.3f} to {:.3f})".format(*found.measures.loc["AUC"]) in text
    assert all(it in text for it in (f"Handful {__version__}", "3-fold", "3 groups", "10% ill"))
    assert [it.split()[0] for it in references.splitlines()] == [
        "Benjamini",
        "DeLong",
        "Vickers",
        "Wilson",
    ]


def test_the_figures_draw_the_tables(study):
    found = study.validation
    for plot, at, values in (
        (report.plot_roc, 0, [0, *found.roc["sensitivity"]]),
        (report.plot_calibration, 0, found.calibration["observed"]),
        (report.plot_decision, 1, found.decision["net_benefit"]),
    ):
        assert plot(study).data[at].y == pytest.approx(list(values), abs=1e-5)


def test_a_gene_that_only_tracks_age_adds_nothing_and_a_marker_does():
    X, y = patients(2, 400)
    estimator = quick(require=["age"], settings=GuidedTeamSettings(brood=3))
    echo, marker = (validate(estimator, it, y, cv=2) for it in (X.drop(columns="marker"), X))
    assert echo.model.columns == ["age"]
    assert "No gain is shown over age alone" in str(echo)
    assert "The other columns add to age" in str(marker)
    by_fold = X.groupby(marker.validation.predictions["fold"])
    alone = [metrics.roc_auc_score(y[it.index] == "ill", it["age"]) for _, it in by_fold]
    assert marker.validation.gain.loc["AUC", "other"] == pytest.approx(np.mean(alone), abs=0.005)


def test_a_card_is_held_to_the_required_column_itself_and_a_set_threshold_to_auc(tmp_path):
    asked = {"terms": "points", "require": ["age"], "sensitivity": 0.9}
    estimator = quick(**asked, settings=GuidedTeamSettings(brood=3))
    study = compare(estimator, X, y, test=(NEW, NEW_Y))
    by_age = metrics.roc_auc_score(NEW_Y == "ill", NEW["age"])
    assert study.validation.gain.loc["AUC", "other"] == pytest.approx(by_age, abs=0.005)
    assert study.comparison.sentence.startswith("In AUC")
    report.write(study, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert all(it in page for it in ("if the total is", "If missing", 'id="gain"', "L1 penalty"))


def test_a_test_set_on_another_scale_is_scored_by_the_aligned_model():
    far = 1_000 + 50 * NEW
    study = validate(quick(), X, y, test=(far, NEW_Y), align=True, mix="same")
    assert (
        study.validation.score
        == study.model.aligned_to(far, "same").evaluate(far, NEW_Y).score
        > 0.7
    )
    assert "aligned to it" in str(study)
    with pytest.warns(UserWarning, match="Too few rows to align"):
        assert not validate(
            quick(), X, y, test=(far[:6], NEW_Y[:6]), align=True, mix="same"
        ).validation


def test_a_study_asks_for_the_mix_before_it_searches_and_aligns_at_it():
    test = 1_000 + 50 * NEW, NEW_Y
    with pytest.raises(HandfulError, match="Add --mix same"):
        validate(quick(), X, y, test=test, align=True, on_model=pytest.fail)
    for asked in {"mix": 0.2}, {"prevalence": 0.2}:
        study = validate(quick(), X, y, test=test, align=True, **asked)
        assert study.validation.score == study.model.aligned_to(test[0], 0.2).evaluate(*test).score
        assert re.search("assuming a mix of .*20%", study.methods)


@pytest.mark.parametrize(("terms", "align"), [("linear", True), ("pairs", False)])
def test_log_ratios_can_test_a_model_of_counts(terms, align):
    ill = np.arange(80) % 2 == 0
    ratios = np.random.default_rng(0).normal(np.outer(ill - 0.5, [3, -3, 0]), 1)
    ratios = pd.DataFrame(ratios, columns=list("abc"))
    counts = (200 * 2**ratios).round()
    asked = {"X": read(counts[:40], normalize="log1p").X, "y": ill[:40]}
    asked["test"] = ratios[40:], ill[40:]
    study = validate(quick(terms=terms), **asked, align=align, mix="same" if align else None)
    at_home = study.model.evaluate(counts[40:], ill[40:]).score
    assert study.validation.score == pytest.approx(at_home, abs=0.051)
    assert at_home > 0.85
    with pytest.raises(HandfulError, match=r"cannot be a raw count.*--align"):
        validate(quick(), **asked, as_is=True)


def test_a_small_test_set_on_another_scale_is_not_taken_for_copies_of_one_row():
    ill = np.arange(54) % 2 == 0
    counts = np.random.default_rng(0).poisson(200 + 60 * np.outer(ill, np.arange(12) < 3))
    test = np.log2(counts[30:]), ill[30:]
    assert "(24 rows, test set" in str(
        validate(quick(terms="pairs"), counts[:30], ill[:30], test=test)
    )


@pytest.mark.filterwarnings("error:The model reaches")
def test_the_required_columns_alone_raise_no_warning_about_the_card():
    asked = {"terms": "points", "require": ["flag"], "sensitivity": 0.8}
    estimator = quick(**asked, settings=GuidedTeamSettings(brood=3))
    train, new = (it.assign(flag=np.arange(150) % 2) for it in (X, NEW))
    found = validate(estimator, train, y, test=(new, NEW_Y)).validation
    assert found.gain.loc["balanced accuracy", "other"] == 0.5  # it gave every row one label
