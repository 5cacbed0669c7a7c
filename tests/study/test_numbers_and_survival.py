"""The one study, of outcomes that are not classes."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn import metrics
from study.cases import contents

from handful import (
    FormulaRegressor,
    FormulaSurvival,
    GuidedFormulaSettings,
    HandfulError,
    compare,
    read,
    validate,
)
from handful.measures.survival import concordance
from handful.study.rows import shuffled
from handful.study.run import execution as runs
from handful.targets.times import survival_of

BOTH = pytest.mark.parametrize("kind", [FormulaRegressor, FormulaSurvival])


def quick(kind, inner_folds=0, **changes):
    settings = GuidedFormulaSettings(brood=2, inner_folds=inner_folds)
    return kind(3, max_generations=1, settings=settings, random_state=0, **changes)


def drawn(kind, n_rows=120, signal=2.5):
    """The outcome follows column a, and b a little."""
    generator = np.random.default_rng(0)
    X = pd.DataFrame(generator.normal(size=(n_rows, 8)), columns=list("abcdefgh"))
    value = signal * (X["a"] + X["b"] / 2)
    if kind is FormulaRegressor:
        return X, (value + generator.normal(size=n_rows)).rename("pressure")
    times = generator.exponential(np.exp(-value))
    return X, pd.DataFrame({"died": generator.random(n_rows) < 0.7, "years": times})


@cache
def studied(kind):
    estimator = quick(kind, inner_folds=2, require=["b"])
    return compare(estimator, *drawn(kind), cv=2, groups=np.arange(120) % 10)


@BOTH
def test_a_study_has_all_that_one_of_classes_has(kind):
    study = studied(kind)
    found = study.validation
    assert found.chance < found.low < found.score < found.high <= 1
    assert found.predictions.groupby(np.arange(120) % 10)["fold"].nunique().eq(1).all()
    assert found.groups["rows"].tolist() == [12] * 10
    assert "it runs from" not in found.brief  # such small groups mean little
    assert found.gain_finding == "The other columns add to b"
    assert found.sizes.loc[1, "score"] > found.sizes.loc[0, "score"] + 0.1
    assert study.stability.columns.loc["a", "chosen"] == 1
    assert set(study.comparison.leads["method"]) == {"Handful", *study.comparison.explained}
    assert (study.comparison.leads["score"] > found.chance + 0.15).all()
    assert f"{found.score:.3f}" in study.methods
    assert len(found.brief.splitlines()) <= 8


@BOTH
def test_the_scores_by_columns_reach_the_models_own_width(kind):
    study = studied(kind)
    width, found = study.model.width, study.validation
    assert f"{found.sizes.loc[width, 'score']:.3f} with {width}" in found.brief


@BOTH
def test_the_scores_by_length_start_at_the_required_column(kind):
    study = studied(kind)
    length, found = study.model.length, study.validation
    assert found.lengths.index[0] == 1
    assert found.lengths.loc[1, "score"] == found.sizes.loc[0, "score"]
    assert length == len(study.model.columns)
    assert "By length" not in found.brief  # it would repeat the line on columns


def test_the_measures_of_a_number_are_those_of_its_held_out_predictions():
    (X, y), study = drawn(FormulaRegressor), studied(FormulaRegressor)
    found, scores = study.validation.predictions, study.validation.measures["score"]
    for fold, own in found.groupby("fold"):
        model, rows = study.validation.models[fold], X.iloc[own.index]
        assert (own["prediction"] == model.predict(rows)).all()
        assert (own[["low", "high"]] == model.predict_interval(rows)).all(axis=None)
    ranks = [
        stats.somersd(*it[["outcome", "prediction"]].T.values) for _, it in found.groupby("fold")
    ]
    assert scores.tolist() == pytest.approx(
        [
            metrics.r2_score(y, found["prediction"]),
            metrics.mean_absolute_error(y, found["prediction"]),
            y.between(found["low"], found["high"]).mean(),
            np.mean([it.statistic for it in ranks]),
        ]
    )
    assert study.model.outcome_names == ("pressure",)


def test_risk_groups_are_cut_by_each_folds_own_model():
    (X, y), found = drawn(FormulaSurvival), studied(FormulaSurvival).validation
    rows = found.predictions
    for fold, own in rows.groupby("fold"):
        assert (own["risk_group"] == found.models[fold].risk_groups(X.iloc[own.index])).all()
    expected = concordance(survival_of(y), rows["risk"].values, folds=rows["fold"].values)
    assert found.score == pytest.approx(expected)
    assert (
        found.risk_groups["events"].to_dict()
        == y["died"].groupby(rows["risk_group"]).sum().to_dict()
    )
    assert found.risk_groups["median"].is_monotonic_decreasing
    assert found.log_rank_p < 0.001


def test_a_few_wild_rows_do_not_hide_a_finding():
    X, y = drawn(FormulaRegressor)
    y[:2] = 1e4, -1e4
    study = validate(quick(FormulaRegressor), X, y, cv=2)
    assert study.validation.low < 0
    assert study.validation.better_than_chance
    assert "in order better than chance" in study.summary


@BOTH
def test_copies_of_noise_stay_in_one_fold_and_nothing_is_found(kind):
    X, y = drawn(kind, 60, signal=0)
    twice = np.arange(120) // 2
    study = validate(quick(kind), X.iloc[twice], y.iloc[twice], cv=2, permutations=1)
    assert study.validation.n_groups == 60
    assert "nothing was found" in study.summary


@BOTH
def test_a_test_set_must_be_new_and_scorable(kind):
    X, y = drawn(kind)
    X = sparse.csr_array(X.values)
    study = validate(quick(kind), X[:80], y[:80], test=(X[80:], y[80:]), permutations=19)
    assert study.validation.score == pytest.approx(study.estimator.score(X[80:], y[80:]))
    assert study.validation.p_value == 0.05
    with pytest.raises(HandfulError, match="not new to the model"):
        validate(quick(kind), X, y, test=(X[80:], y[80:]))
    with pytest.raises(HandfulError, match="cannot be scored"):
        validate(quick(kind), X[:80], y[:80], test=(X[80:], y.iloc[[80] * 40]))


def test_folds_need_events():
    X, y = drawn(FormulaSurvival)
    y["died"] = y["years"] == y["years"].min()
    with pytest.raises(HandfulError, match="Give more rows with an event"):
        validate(quick(FormulaSurvival), X, y)


def test_folds_take_the_users_event_and_any_time_of_follow_up():
    X, y = drawn(FormulaSurvival)
    estimator = quick(FormulaSurvival, positive=1, times=[y["years"].max()])
    study = validate(estimator, X, y.assign(died=2 - y["died"]), cv=2)
    assert (study.validation.predictions["event"] == y["died"]).all()
    assert study.model.times == (y["years"].max(),)
    assert study.validation.time_measures is None
    assert "cannot be judged" in str(study)


def test_each_rows_chance_comes_from_the_model_that_never_saw_it():
    (X, _), study = drawn(FormulaSurvival), studied(FormulaSurvival)
    found, times = study.validation, study.model.times
    for fold, own in found.predictions.groupby("fold"):
        expected = found.models[fold].predict_survival(X.iloc[own.index], times)
        assert own.filter(like="survival_").to_numpy() == pytest.approx(expected)
    risks = found.time_measures.query("measure == 'expected risk'")["score"]
    assert list(risks) == pytest.approx(list(1 - found.predictions.filter(like="survival_").mean()))


def test_a_test_set_is_judged_at_each_time_as_evaluate_judges_it():
    X, y = drawn(FormulaSurvival)
    study = validate(quick(FormulaSurvival, times=[0.5, 2]), X[:60], y[:60], test=(X[60:], y[60:]))
    scored = study.model.evaluate(X[60:], y[60:])
    for name in ("time_measures", "calibration", "decision"):
        pd.testing.assert_frame_equal(study.tables()[f"validation.{name}"], getattr(scored, name))
        assert set(getattr(scored, name)["time"]) == {0.5, 2}
    assert all("Brier score" in text and "Uno's C" in text for text in map(str, (study, scored)))


def test_other_events_that_count_as_censored_get_a_warning(tmp_path):
    X, y = drawn(FormulaSurvival)
    y["died"] = np.where(y["died"], 2, np.arange(120) % 2)
    with pytest.warns(UserWarning, match="rows with '1' in 'died' count as censored"):
        quick(FormulaSurvival, positive=2).fit(X, y)
    X.join(y).to_csv(tmp_path / "d.csv", index=False)
    for positive, is_warned in (("2", True), ("1,2", False)):
        data = read(tmp_path / "d.csv", time="years", event="died", positive=positive)
        assert ("competing event" in str(data)) == is_warned


@pytest.mark.parametrize(
    ("kind", "echo", "name"),
    [
        (FormulaRegressor, lambda y: np.exp(y / 5).round(3), "outcome"),
        (FormulaSurvival, lambda y: np.log(365 * y["years"]), "follow-up time"),
        (FormulaSurvival, lambda y: np.where(y["died"], "dead", "alive"), "event"),
    ],
)
def test_a_column_that_is_the_outcome_again_is_named(kind, echo, name):
    X, y = drawn(kind)
    (remark,) = validate(quick(kind), X.assign(z=echo(y)), y, cv=0).checks.remarks
    assert remark.startswith(f"'z' may be the {name} again")
    assert not studied(kind).checks.remarks


def test_patients_with_several_rows_trade_their_outcomes_in_a_shuffle():
    groups, generator = np.array([0, 1, 0, 1, 2, 2, 2]), np.random.default_rng(0)
    found = np.array([shuffled(np.arange(7), groups, generator) for _ in range(20)])
    assert {frozenset(it) for it in found[:, [0, 2]]} == {frozenset([0, 2]), frozenset([1, 3])}
    assert (np.sort(found[:, 4:]) == [4, 5, 6]).all()


@BOTH
def test_an_interrupted_study_resumes_to_the_same_result(kind, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    data, options = (quick(kind), *drawn(kind, 60)), {"cv": 2, "folder": tmp_path / "run"}

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(runs, "_search", interrupt)
        with pytest.warns(UserWarning, match="Interrupted"):
            assert validate(*data, **options).interrupted
    assert contents(validate(*data, **options, resume=True)) == contents(validate(*data, cv=2))
