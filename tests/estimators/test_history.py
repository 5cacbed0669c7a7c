import itertools
import pickle
import threading

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score
from study.cases import SETTINGS, planted, quick

from handful import FormulaRegressor, FormulaSurvival, GuidedTeamSettings, HandfulError, validate
from handful.engine.run import Control, run
from handful.model.file import to_bytes
from handful.papers.sbb.search import ClassicSearch
from handful.papers.sbb.settings import ClassicTeamSettings
from handful.schema.table import Table

X, y = planted(45)
EVERY_SEARCH = pytest.mark.parametrize(("kind", "search"), SETTINGS)


def untimed(estimator):
    return estimator.history_.drop(columns="seconds").to_csv()


def at_second_row(history):
    return len(history) == 2


@EVERY_SEARCH
def test_a_callback_ends_the_search_as_max_generations_would(kind, search, monkeypatch):
    monkeypatch.setattr("handful.search.folds._THREADED_CELLS", 0)
    changes, seen = {"n_jobs": 2}, []
    if (kind, search) == ("team", "guided"):
        changes["settings"] = GuidedTeamSettings(brood=2, inner_folds=2)

    def watch(history):
        seen.append((history, threading.current_thread()))
        return at_second_row(history)

    stopped = clone(quick(kind, search, max_generations=10**6, callback=watch, **changes)).fit(X, y)
    straight = quick(kind, search, max_generations=stopped.n_generations_, **changes).fit(X, y)
    assert to_bytes(stopped.model_) == to_bytes(straight.model_)
    assert untimed(stopped) == untimed(straight)
    assert [(len(frame), thread) for frame, thread in seen] == [
        (n_rows, threading.current_thread()) for n_rows in (1, 2)
    ]
    assert seen[-1][0].equals(stopped.history_)
    assert stopped.history_["generation"].iloc[-1] == stopped.n_generations_
    assert not stopped.interrupted_


def test_numbers_and_survival_are_watched_too():
    times = np.rec.fromarrays([np.arange(45) % 4 > 0, np.exp(X["c0"] + X["c2"])])
    for estimator, outcomes in (
        (FormulaRegressor, X["c0"] + X["c2"] ** 3),
        (FormulaSurvival, times),
    ):
        fitted = estimator(1, max_generations=50, callback=at_second_row).fit(X, outcomes)
        assert fitted.history_["generation"].tolist() == [1, 2]
        assert fitted.history_["cost"].is_monotonic_decreasing


def test_the_last_row_of_sbb_describes_the_surviving_teams():
    problem = quick(search="classic")._problem(Table.of(X), y, None, None)
    search = ClassicSearch(problem, ClassicTeamSettings(), 8, seed=0)
    run(search, 230, Control())
    assert [row["generation"] for row in search.history] == [20, 40, 60, 80, 100, 200, 230]
    scores, columns = [], []
    for team in search.survivors():
        actions, formulas, _ = zip(*sorted(team, key=lambda member: member.action), strict=True)
        winners = problem.evaluate(formulas, np.arange(45)).argmax(axis=0)
        scores.append(balanced_accuracy_score(problem.labels, np.take(actions, winners)))
        columns.append({leaf.name for formula in formulas for leaf in formula.leaves})
    last = search.history[-1]
    assert (last["score"], last["mean_score"]) == pytest.approx((max(scores), np.mean(scores)))
    assert last["mean_learners"] == pytest.approx(np.mean([*map(len, search.survivors())]))
    assert np.mean([*map(len, columns)]) <= last["mean_columns"] <= 8  # simplifying may drop some


def test_diversity_is_how_often_another_member_lacks_a_column():
    class Still:
        generation, stride, history = 0, 1, []

        def advance(self, generations):
            self.generation += generations

        def census(self):
            return [{"columns": columns} for columns in members]

    members = [{1, 2}, {1}, {3, 4, 1}, {2}]
    run(search := Still(), 1, Control())
    pairs = itertools.permutations(members, 2)
    lacks = [column not in other for one, other in pairs for column in one]
    assert search.history[0]["diversity"] == pytest.approx(np.mean(lacks))


def test_the_last_row_of_mog3p_is_its_model():
    projector = quick("picture", "classic", max_generations=3).fit(X, y)
    assert projector.history_["score"].iloc[-1] == pytest.approx(projector.model_.score)


def test_a_warm_start_goes_on_with_the_history_under_another_callback():
    warm = quick(max_generations=4, warm_start=True, callback=at_second_row).fit(X, y)
    warm = pickle.loads(pickle.dumps(warm)).set_params(callback=None).fit(X, y)
    assert untimed(warm) == untimed(quick(max_generations=4).fit(X, y))
    assert warm.history_["seconds"].is_monotonic_increasing


def test_a_stopping_rule_holds_in_every_fold():
    stopped = validate(quick(max_generations=10**6, callback=at_second_row), X, y, cv=2)
    straight = validate(quick(max_generations=2), X, y, cv=2)
    assert stopped.validation.predictions.equals(straight.validation.predictions)
    assert untimed(stopped.estimator) == untimed(straight.estimator)


def test_only_true_stops_and_mistakes_are_named():
    assert quick(max_generations=3, callback=len).fit(X, y).n_generations_ == 3
    with pytest.raises(HandfulError, match="Give a function"):
        quick(callback=[print]).fit(X, y)
    with pytest.raises(HandfulError, match="iloc"):
        quick(callback=lambda history: history["cost"] < 1).fit(X, y)
