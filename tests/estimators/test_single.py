"""FormulaRegressor and FormulaSurvival as scikit-learn estimators."""

import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from search.parts import normal
from search.test_outcomes import followed
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from handful import (
    FormulaRegressor,
    FormulaSurvival,
    GuidedFormulaSettings,
    HandfulError,
    TeamClassifier,
    read,
)
from handful.model.file import to_bytes

X = np.random.default_rng(0).poisson([4, 4, 0.5, 3, 0.3, 2], (120, 6)).astype(float)
SIGNAL = (X[:, 0] - X[:, 1]) / 2 + X[:, 2]
OUTCOMES = {FormulaRegressor: SIGNAL + normal(120) / 2, FormulaSurvival: followed(SIGNAL)}
TWO_FOLDS = GuidedFormulaSettings(inner_folds=2)
_WEIGHTS = "Repeating a row changes the random draws and the inner folds."


@pytest.fixture(params=OUTCOMES)
def kind(request):
    return request.param


def fitted(kind, X=X, y=None, **changed):
    defaults = {"max_generations": 2, "random_state": 0, "settings": TWO_FOLDS}
    return kind(**defaults | changed).fit(X, OUTCOMES[kind] if y is None else y)


@parametrize_with_checks(
    [FormulaRegressor(3, max_generations=1, settings=TWO_FOLDS)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": _WEIGHTS,
        "check_sample_weight_equivalence_on_sparse_data": _WEIGHTS,
    },
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_storage_threads_and_pickling_change_nothing(kind):
    expected = to_bytes(fitted(kind).model_)
    other = fitted(kind, sparse.csr_array(X), n_jobs=2)
    assert to_bytes(pickle.loads(pickle.dumps(other)).model_) == expected


def test_a_warm_start_gives_the_model_of_one_straight_run(kind):
    estimator = fitted(kind, warm_start=True).set_params(max_generations=4)
    straight = fitted(kind, max_generations=4)
    assert to_bytes(estimator.fit(X, OUTCOMES[kind]).model_) == to_bytes(straight.model_)


def test_a_warm_start_refuses_the_search_of_another_release(monkeypatch):
    estimator = fitted(FormulaRegressor, warm_start=True)
    monkeypatch.setattr("handful.estimators.base.version", lambda _: "99.0")
    with pytest.raises(HandfulError, match=r"99\.0 cannot go on.*warm_start=False"):
        estimator.fit(X, np.arange(len(X)))


def test_a_warm_start_notices_other_outcomes_in_the_same_order():
    estimator = fitted(FormulaRegressor, warm_start=True)
    with pytest.raises(HandfulError, match="the data has changed"):
        estimator.fit(X, 2 * OUTCOMES[FormulaRegressor])


def test_require_and_only_decide_the_columns(kind):
    estimator = fitted(kind, max_columns=1, require=[5], only=[1, 3])
    assert estimator.get_support(indices=True).tolist() == [1, 5]
    assert estimator.front_.at_most(0).columns == ["x5"]
    assert np.flatnonzero(estimator.feature_importances_).tolist() == [1, 5]
    assert estimator.feature_importances_.argmax() == 1


def test_pairs_give_the_same_result_on_another_scale(kind):
    cells = X + normal(120, 6) / 9
    model = fitted(kind, cells, terms="pairs", max_columns=2).model_
    assert model.columns == ["x0", "x1"]
    assert np.array_equal(model.predict(np.exp(cells)), model.predict(cells))


def test_categories_and_gaps_are_read(kind):
    frame = pd.DataFrame({"ward": np.where(SIGNAL > 0.5, "east", "west"), "gaps": X[:, 0]})
    frame.loc[::7, "gaps"] = np.nan
    estimator = fitted(kind, frame)
    assert estimator.feature_importances_[0] > 0.5


def test_a_grid_search_prefers_enough_columns(kind):
    pipeline = make_pipeline(StandardScaler(), kind(max_generations=1, settings=TWO_FOLDS))
    name = f"{kind.__name__.lower()}__max_columns"
    search = GridSearchCV(pipeline, {name: [1, 3]}, cv=2, error_score="raise")
    assert search.fit(X, OUTCOMES[kind]).best_params_ == {name: 3}


def test_points_are_refused(kind):
    with pytest.raises(HandfulError, match="score card of points is for two classes"):
        fitted(kind, terms="points")


@pytest.mark.parametrize("unit", [1e-9, 1e12])
def test_the_outcomes_unit_does_not_matter(unit):
    plain = fitted(FormulaRegressor)
    scaled = fitted(FormulaRegressor, y=unit * OUTCOMES[FormulaRegressor])
    assert scaled.predict(X) / unit == pytest.approx(plain.predict(X), abs=0.15)


def test_an_outcome_that_never_varies_is_predicted():
    assert fitted(FormulaRegressor, y=np.full(120, 7.5)).predict(X[:2]).tolist() == [7.5, 7.5]


@pytest.mark.parametrize("n_events", [1, 2, 120])
def test_any_number_of_events_gives_survival_that_falls(n_events):
    y = OUTCOMES[FormulaSurvival].copy()
    y["event"] = np.arange(120) < n_events
    chances = fitted(FormulaSurvival, y=y).predict_survival(X, [0, 5, 10, y["time"].max()])
    assert (np.diff(chances) <= 0).all()
    assert chances[:, -1].mean() < 1


def test_curves_agree_with_survival_at_chosen_times():
    estimator = fitted(FormulaSurvival, times=[2, 7.5])
    chances = estimator.predict_survival(X[:3])
    assert [it([2, 7.5]) for it in estimator.predict_survival_function(X[:3])] == pytest.approx(
        chances
    )
    hazards = estimator.predict_cumulative_hazard_function(X[:3], return_array=True)
    assert hazards[:, estimator.unique_times_ == 7.5].ravel() == pytest.approx(
        -np.log(chances[:, 1])
    )


def test_times_past_follow_up_are_refused_before_the_search():
    with pytest.raises(HandfulError, match="Follow-up ended at"):
        fitted(FormulaSurvival, times=[365], max_generations=10**9)


def test_events_coded_1_and_2_need_positive():
    y = OUTCOMES[FormulaSurvival]
    coded = pd.DataFrame({"time": y["time"], "event": 1 + y["event"]})
    with pytest.raises(HandfulError, match="positive"):
        fitted(FormulaSurvival, y=coded)
    estimator = fitted(FormulaSurvival, y=coded, positive=2)
    assert estimator.score(X, coded) == fitted(FormulaSurvival).score(X, y)


def test_the_model_remembers_what_marks_the_event():
    y = OUTCOMES[FormulaSurvival]
    table = pd.DataFrame(X, columns=list("abcdef")).assign(days=y["time"], status=1 - y["event"])
    coded = table[["status", "days"]]
    model = fitted(FormulaSurvival, table.iloc[:, :6], coded, positive=0).model_
    assert read(table, model=model, time="days", event="status").y.tolist() == y.tolist()
    assert model.evaluate(table, coded).score == model.evaluate(table, y).score > 0.5


def test_events_and_times_are_sent_to_the_right_estimator():
    y = OUTCOMES[FormulaSurvival]
    for other, outcomes in product((TeamClassifier, FormulaRegressor), (y, pd.DataFrame(y))):
        with pytest.raises(HandfulError, match="FormulaSurvival"):
            other().fit(X, outcomes)
