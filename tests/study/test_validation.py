from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.neighbors import KNeighborsClassifier
from study.cases import JUDGES, contents, noise, planted, quick

from handful import HandfulError, compare, validate
from handful.model.file import to_bytes
from handful.schema.table import Rules, Table
from handful.study.run import execution as runs
from handful.study.run import executor
from handful.study.stability import find_substitutes, stability

X, y = planted()


@pytest.fixture(scope="module")
def study():
    return validate(quick(), X, y, restarts=2)


def test_the_model_is_that_of_a_plain_fit(study):
    assert to_bytes(study.model) == to_bytes(quick().fit(X, y).model_)
    assert (study.estimator.predict(X) == study.model.predict(X)).all()


def test_the_scores_by_length_are_those_of_each_folds_best_of_that_length(study):
    found, predicted = study.validation, y.copy()
    assert list(found.lengths.index[:3]) == [0, 1, 2]
    for length, score in study.tables()["validation.lengths"]["score"].items():
        for fold, model in found.models.items():
            rows = (found.predictions["fold"] == fold).to_numpy()
            predicted[rows] = model.front.at_most(length=length).predict(X[rows])
        assert score == pytest.approx(metrics.balanced_accuracy_score(y, predicted))
    assert list(found.folds["length"]) == [model.length for model in found.models.values()]


def test_the_tables_agree_with_scikit_learn_on_the_folds_own_models(study):
    found, predicted, narrow = study.validation, y.copy(), y.copy()
    for fold, model in found.models.items():
        rows = (found.predictions["fold"] == fold).to_numpy()
        predicted[rows], narrow[rows] = (
            it.predict(X[rows]) for it in (model, model.front.at_most(1))
        )
        assert found.predictions[rows].iloc[:, 3:].to_numpy() == pytest.approx(
            model.predict_proba(X[rows])
        )
        assert sorted(np.unique(y[rows], return_counts=True)[1]) == [6, 6, 6]
    assert (found.predictions["prediction"] == predicted).all()
    assert found.score == pytest.approx(metrics.balanced_accuracy_score(y, predicted))
    assert found.sizes["score"][1] == pytest.approx(metrics.balanced_accuracy_score(y, narrow))
    assert (found.confusion.to_numpy() == metrics.confusion_matrix(y, predicted)).all()
    assert list(found.recall["recall"]) == list(metrics.recall_score(y, predicted, average=None))
    assert found.chance < found.low < found.score < found.high
    assert found.better_than_chance is True
    assert "no better" not in str(study)


def test_stability_counts_folds_and_restarts(study):
    columns, models = study.stability.columns, study.validation.models.values()
    assert study.stability.n_searches == 7
    assert (columns.loc[["c0", "c1"], ["chosen", "folds", "restarts"]] == 1).all(axis=None)
    assert set(columns.index[columns["in_model"]]) == set(study.model.columns)
    for name, share in columns["folds"].items():
        assert share == np.mean([name in it.columns for it in models])


def test_a_twin_column_is_named_as_a_substitute():
    twins = X.assign(twin=-X["c0"] + np.random.default_rng(1).normal(0, 0.02, len(X)))
    read = (["c0", "c1"], ["c0"], ["twin"], ["twin", "c5"], ["c1"])
    model, *others = (SimpleNamespace(columns=it) for it in read)
    found = stability(model, Table(twins), others[:3], others[3:])
    ((column, substitute, correlation),) = found.substitutes.to_numpy()
    assert (column, substitute) == ("c0", "twin")
    assert correlation == pytest.approx(twins["c0"].corr(twins["twin"]))
    assert found.columns.loc["c0"].tolist() == [True, 1 / 4, 1 / 3, 0, 3 / 4]
    assert list(found.columns.index) == ["c0", "c1", "twin", "c5"]


def test_a_substitute_that_a_search_chose_counts_however_many_are_closer():
    blur = np.random.default_rng(1).normal(0, 0.1, len(X))
    twins = X.assign(**{f"twin{at}": X["c0"] + at * blur for at in range(1, 9)})
    model, other = (SimpleNamespace(columns=it) for it in (["c0"], ["twin8"]))
    found = stability(model, Table(twins), [other], [])
    assert list(found.substitutes["substitute"]) == [f"twin{at}" for at in (1, 2, 3, 4, 5, 8)]
    assert found.columns["or_substitute"].dropna().to_dict() == {"c0": 1}


def test_substitutes_among_sparse_columns_and_none_by_luck():
    cells = np.random.default_rng(0).poisson(0.2, (200, 4)).astype(float)
    cells[:, 2], cells[:, 3] = cells[:, 0] + (np.arange(200) < 5), cells[:, 0] + 1e9
    found = find_substitutes(["x0"], Table(sparse.csr_array(cells)))
    assert list(found["substitute"]) == ["x3", "x2"]
    assert list(found["correlation"]) == pytest.approx(np.corrcoef(cells.T)[0, [3, 2]])
    assert find_substitutes(["x0"], Table(noise(12)[0])).empty


def test_a_test_set_takes_the_place_of_the_folds():
    new, truth = planted(60, seed=1)
    study = validate(quick(), X, y, test=(new.iloc[:, ::-1], truth), permutations=99)
    expected = metrics.balanced_accuracy_score(truth, study.model.predict(new))
    assert study.validation.score == pytest.approx(expected)
    assert (study.validation.n_folds, study.validation.p_value) == (0, 0.01)


def test_a_test_set_on_another_scale_is_refused_before_the_search_unless_taken_as_is():
    new, truth = planted(60, seed=1)
    test = new * 1_000, truth
    with pytest.raises(HandfulError, match=r"(?s)'c0' runs from.*as_is=True"):
        validate(quick(), X, y, test=test, on_model=pytest.fail)
    study = validate(quick(), X, y, test=test, as_is=True)
    expected = metrics.balanced_accuracy_score(truth, study.model.predict(test[0], as_is=True))
    assert study.validation.score == pytest.approx(expected)
    assert "'c0' runs from" in str(study)


def test_a_fold_is_never_refused_for_its_scale():
    sites = np.arange(90) // 30
    found = validate(quick(), X.mul(np.where(sites, 1, 1e4), axis=0), y, groups=sites).validation
    assert len(found.predictions) == 90


def test_a_rare_class_gets_balanced_labels_and_risks_at_the_asked_prevalence():
    is_rare = (y == "ant") & (np.arange(90) < 30)
    blurred = X + noise(90, 8, seed=1)[0]
    study = validate(quick(), blurred, is_rare, cv=2, prevalence=0.01)
    assert study.model.prevalence[True] == 0.01
    for fold, rows in study.validation.predictions.groupby("fold"):
        model = study.validation.models[fold]
        assert (rows["prediction"] == model.predict(blurred.iloc[rows.index], as_is=True)).all()
    assert (study.validation.predictions.query("prediction")["p_True"] < 0.5).any()


def test_permutations_repeat_the_search_and_decide_once_there_are_enough():
    found = validate(quick(max_generations=1), X, y, cv=2, permutations=19).validation
    assert found.p_value == 0.05
    assert found.better_than_chance
    assert found.shuffled_scores.mean() == pytest.approx(1 / 3, abs=0.04)
    found.shuffled_scores[0] = 1
    assert not found.better_than_chance
    too_few = replace(found, shuffled_scores=found.shuffled_scores[:18])
    assert too_few.better_than_chance
    assert "it takes 19 to decide" in too_few.verdict


def test_a_projection_is_scored_by_its_judges():
    found = validate(quick("picture"), X, y, cv=3).validation
    assert found.score > 0.8
    assert tuple(found.judges["judge"][:3]) == JUDGES
    points = found.points.query("fold == 2")
    inside, outside = points[~points["held_out"]], points[points["held_out"]]
    axes = ["axis1", "axis2"]
    assert points[axes].to_numpy() == pytest.approx(found.models[2].transform(X)[points["row"]])
    span = inside[axes].max() - inside[axes].min()
    nearest = KNeighborsClassifier(1).fit(inside[axes] / span, inside["label"])
    ours = found.judges.query("fold == 2 and judge == 'nearest_neighbour'")["accuracy"].item()
    assert ours == pytest.approx(nearest.score(outside[axes] / span, outside["label"]))


def test_a_class_of_one_row_is_missed_and_breaks_nothing():
    labels = np.where(np.arange(90) == 4, "aardvark", y)
    studies = (validate(quick().set_params(random_state=seed), X, labels) for seed in range(4))
    mean = sum(study.validation.recall for study in studies) / 4  # one seed varies by 0.07
    assert mean.loc["aardvark"].tolist() == [1, 0]
    assert mean["recall"][1:].min() > 0.6


def test_a_seed_fixes_all_and_leaves_the_global_state_alone(study):
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    assert contents(validate(quick(), X, y, restarts=2)) == contents(study)
    other = validate(quick(random_state=None), X, y, cv=2)
    assert contents(validate(other.estimator, X, y, cv=2)) == contents(other)
    assert (np.random.get_state()[1] == before).all()  # noqa: NPY002


def test_the_methods_say_when_the_rows_are_a_sample(study):
    assert study.methods.startswith("The data had")
    sample = Table(X, rules=Rules(is_sample=True))
    assert validate(quick(), sample, y, cv=0).methods.startswith("A random sample of the data")


def test_a_time_limit_is_shared_among_the_searches(monkeypatch):
    search, limits = runs._search, []
    monkeypatch.setattr(
        runs, "_search", lambda it, *more: limits.append(it.max_time) or search(it, *more)
    )
    study = validate(quick(), X, y, cv=2, restarts=1, max_time=100)
    assert [study.estimator.max_time, *limits] == [20] * 4


@pytest.mark.parametrize(("max_time", "at_once", "each"), [(6, 1, 1.2), (60, 2, 16)])
def test_a_time_limit_counts_only_on_the_jobs_that_it_gets(max_time, at_once, each, monkeypatch):
    workers = []
    monkeypatch.setattr(executor.Executor, "_feed", lambda it: workers.append(it))
    study = validate(quick(n_jobs=2), X, y, cv=3, max_time=max_time)
    assert (1 + len(workers), study.estimator.max_time) == (at_once, pytest.approx(each))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": 1}, "cv is 1"),
        ({"align": True}, "Give one with --test"),
        ({"cv": 0, "permutations": 5}, "need held-out rows"),
        ({"test": X}, r"as \(X, y\)"),
        ({"test": (X, np.where(y == "ant", "emu", y))}, "'emu'"),
        ({"groups": np.zeros(90)}, "two groups each"),
        ({"groups": np.arange(90), "test": (X, y, np.arange(89, 179))}, "Group 89 has both"),
        ({"prevalence": 0.1}, "which class"),
        ({"prevalence": {"ant": 2}}, "between 0 and 1"),
        ({"resume": True}, "nothing to resume"),
    ],
)
def test_bad_options_are_refused_before_any_search(options, message):
    with pytest.raises(HandfulError, match=message):
        validate(quick(), X, y, on_model=pytest.fail, **options)


@pytest.mark.parametrize("function", [validate, compare])
def test_a_mistyped_option_is_named(function):
    with pytest.raises(TypeError, match=rf"{function.__name__}\(\) .* argument 'group'"):
        function(quick(), *planted(20, 2), group=None)
