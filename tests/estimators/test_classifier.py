import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from plain import ODD_NAMES
from sklearn.metrics import balanced_accuracy_score, recall_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from handful import GuidedTeamSettings, HandfulError, TeamClassifier, load
from handful.formula.parsing import parse
from handful.formula.printing import to_text
from handful.model.file import to_bytes

generator = np.random.default_rng(0)
X = generator.poisson([4, 4, 0.5, 3, 0.3, 2], (150, 6)).astype(float)
y = (X[:, 0] - X[:, 1] + 3 * X[:, 2] > 1).astype(int)
FRAME = pd.DataFrame(X, columns=list("abcdef"))
GENERATIONS = {"guided": 2, "classic": 300}
_WEIGHTS = "Repeating a row changes the random draws and the inner folds."


@pytest.fixture(params=["guided", "classic"])
def new(request):
    search = request.param
    defaults = {"search": search, "max_generations": GENERATIONS[search], "random_state": 0}
    return lambda **changed: TeamClassifier(**defaults | changed)


@parametrize_with_checks(
    [
        TeamClassifier(3, max_generations=1, settings=GuidedTeamSettings(inner_folds=2)),
        TeamClassifier(search="classic", max_generations=200),
    ],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": _WEIGHTS,
        "check_sample_weight_equivalence_on_sparse_data": _WEIGHTS,
    },
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_it_works_in_a_pipeline_a_grid_search_and_a_pickle(new):
    grid = {"teamclassifier__max_columns": [1, 3]}
    tuned = GridSearchCV(make_pipeline(StandardScaler(), new()), grid, cv=2).fit(X, y)
    assert tuned.best_params_ == {"teamclassifier__max_columns": 3}
    copy = pickle.loads(pickle.dumps(tuned.best_estimator_))
    np.testing.assert_array_equal(copy.predict_proba(X), tuned.predict_proba(X))
    assert copy[-1].model_.front is copy[-1].front_


def test_every_model_in_the_saved_file_has_its_stored_figures(new, tmp_path):
    new(max_columns=4).fit(FRAME, y).model_.save(tmp_path / "m.json")
    front = load(tmp_path / "m.json").front
    widths = [len(team.columns) for team in front]
    assert widths == sorted(set(widths))
    assert 2 <= widths[-1] <= 4
    for team in front:
        predicted = team.predict(FRAME)
        assert team.score == pytest.approx(balanced_accuracy_score(y, predicted))
        assert sum(it.share * it.precision for it in team.bids) == pytest.approx(
            np.mean(predicted == y)
        )
        if team.rule:
            risks = team.predict_proba(FRAME)[:, 1]
            threshold = float(team.rule.split()[-1].removesuffix("%.")) / 100
            clear = np.abs(risks - threshold) > 1e-3  # it is printed to three digits
            np.testing.assert_array_equal((risks > threshold)[clear], predicted[clear])


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["tumour", "normal"]),
        np.array(["0", "1"], dtype=object),
        np.array([42, 7], dtype=np.uint8),
        np.array([0.5, 2.0]),
        np.array([True, False]),
        np.array(["2020-01-01", "2021-06-30"], dtype="datetime64[D]"),
    ],
    ids=str,
)
def test_labels_come_back_with_their_type(labels, tmp_path):
    fitted = TeamClassifier(max_generations=1).fit(X, labels[y])
    fitted.model_.save(tmp_path / "m.json")
    for predicted in fitted.predict(X), load(tmp_path / "m.json").predict(X):
        assert predicted.dtype == labels.dtype
        assert np.mean(predicted == labels[y]) > 0.95


def test_odd_names_stay_names(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(1).normal(size=(400, 10)), columns=ODD_NAMES)
    model = TeamClassifier(max_generations=1).fit(frame, frame.sum(axis=1) > 0).model_
    model.save(tmp_path / "m.json")
    assert load(tmp_path / "m.json").columns == ODD_NAMES
    assert [parse(to_text(it)) for it in model.formulas] == model.formulas


def test_pandas_and_polars_give_the_same_model_with_categories_and_gaps():
    island = np.array(["Dream", "Biscoe", "None", None], dtype=object)[np.arange(150) % 4]
    labels = (island == "Dream") | (X[:, 0] > 6)
    columns = {"island": island.tolist(), "a": [None, *X[1:, 0]], "flag": (X[:, 4] > 0).tolist()}
    frames = pd.DataFrame(columns), pd.DataFrame(columns).convert_dtypes(), pl.DataFrame(columns)
    frames += (frames[0].astype({"island": "category"}),)
    models = [TeamClassifier(2, random_state=0).fit(it, labels).model_ for it in frames]
    assert len(set(map(to_bytes, models))) == 1
    assert 'island == "Dream"' in str(models[0])
    assert all((models[0].predict(it) == labels).all() for it in frames)
    assert models[0].predict(pd.DataFrame({"island": ["Mars"], "a": [0]})).tolist() == [False]


def test_a_rare_class_is_predicted_and_class_weight_decides_how_readily(new):
    values = np.random.default_rng(0).normal(size=(2000, 2))
    labels = np.arange(2000) < 20
    values[labels, 0] += 2.5
    balanced, plain = (
        new(class_weight=it).fit(values, labels).predict(values) for it in ("balanced", None)
    )
    assert recall_score(labels, balanced) >= 0.75 > recall_score(labels, plain)


def test_a_class_of_two_rows_and_fifty_classes():
    labels = np.arange(400) % 50
    centres = np.random.default_rng(0).normal(size=(50, 4))
    values = centres[labels] + np.random.default_rng(1).normal(0, 0.05, (400, 4))
    train = (labels > 0) | (np.arange(400) < 100)
    fitted = TeamClassifier(max_generations=1).fit(values[train], labels[train])
    assert fitted.score(values, labels) > 0.95
    assert (fitted.predict(values[~train]) == 0).all()


def test_sample_weights_choose_between_two_stories(new):
    labels = np.where(np.arange(150) < 75, X[:, 0] > X[:, 1], X[:, 0] < X[:, 1])
    for half in slice(0, 75), slice(75, 150):
        weights = np.full(150, 0.01)
        weights[half] = 1
        assert new().fit(X, labels, sample_weight=weights).score(X[half], labels[half]) > 0.85


def test_columns_that_never_vary_give_a_constant_model(new):
    assert new().fit(np.ones((20, 3)), np.arange(20) % 2).model_.score == 0.5


@pytest.mark.parametrize(
    ("parameters", "labels", "cause"),
    [
        ({}, np.zeros(150), "only one class"),
        ({}, np.linspace(0, 1, 150), "continuous"),
        ({}, ["a", "b", None] * 50, "Row 3 has no label"),
        ({}, y[:5], "150 rows"),
        ({"search": "best"}, y, "'guided' or 'classic'"),
        ({"max_columns": 0}, y, "max_columns"),
        ({"class_weight": {7: 1}}, y, "names 7"),
        ({"search": "classic", "settings": GuidedTeamSettings()}, y, "ClassicTeamSettings"),
    ],
)
def test_bad_input_names_its_cause(parameters, labels, cause):
    with pytest.raises(HandfulError, match=cause):
        TeamClassifier(**parameters).fit(X, labels)
