import json
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score, r2_score
from study.cases import planted, quick

import handful
from handful import FormulaRegressor, HandfulError, ProjectionEnsemble, mine, trials
from handful.cli.app import main
from handful.model.file import to_bytes
from handful.report import plot_trials
from handful.study.run import execution

X, y = planted(45)
TEST = planted(30, seed=1)


def sbb(**changes):
    return quick(search="classic", max_generations=40, **changes)


def contents(runs):
    history = runs.history.drop(columns="seconds")
    return [*map(to_bytes, runs.models), runs.table.to_csv(), history.to_csv()]


@pytest.fixture(scope="module")
def runs():
    return trials(sbb(), X, y, n=5, test=TEST)


def test_each_trial_is_the_fit_of_its_seed_and_is_scored_on_the_test_rows(runs):
    assert runs.table["seed"].nunique() == len(runs.models) == 5
    for (trial, row), model in zip(runs.table.iterrows(), runs.models, strict=True):
        alone = sbb(random_state=int(row["seed"])).fit(X, y)
        assert to_bytes(alone.model_) == to_bytes(model)
        assert runs.history.loc[trial, "score"].tolist() == alone.history_["score"].tolist()
        assert (row["columns"], row["size"]) == (alone.get_support().sum(), model.size)
        expected = balanced_accuracy_score(TEST[1], alone.predict(TEST[0]))
        assert row["test_score"] == pytest.approx(expected)


def test_the_better_half_is_chosen_on_the_training_rows(runs):
    half = runs.better_half()
    assert sorted(half.table["score"]) == sorted(runs.table["score"])[2:]
    assert half.models == [runs.models[trial - 1] for trial in half.table.index]
    assert set(half.history.index) == set(half.formulas.index) == set(half.table.index)
    assert half.table.index.equals(trials(sbb(), X, y, n=5).better_half().table.index)


def test_workers_give_the_same_bytes_under_a_callback(runs):
    stopping = sbb(n_jobs=2, callback=lambda history: history["generation"].iloc[-1] == 40)
    stopping.set_params(max_generations=None)
    assert contents(trials(stopping, X, y, n=5, test=TEST)) == contents(runs)


def test_ctrl_c_keeps_the_finished_and_resuming_runs_only_the_rest(runs, tmp_path, monkeypatch):
    search, begun = execution._search, []

    def pressing(*arguments):
        begun.append(arguments[-2][-1])
        if begun == [1, 2, 3]:
            raise KeyboardInterrupt
        return search(*arguments)

    monkeypatch.setattr(execution, "_search", pressing)
    options = {"test": TEST, "folder": tmp_path, "resume": True}
    with pytest.warns(UserWarning, match="keeping the finished trials"):
        assert len(trials(sbb(), X, y, n=4, **options).models) == 2
    trials(sbb(), X, y, n=4, **options)
    assert contents(trials(sbb(), X, y, n=5, **options)) == contents(runs)
    assert begun == [1, 2, 3, 3, 4, 5]
    with pytest.raises(HandfulError, match="other settings"):
        trials(sbb(max_columns=2), X, y, n=5, **options)


def test_each_repeat_holds_out_every_row_once_in_other_folds(monkeypatch):
    search, unseen, amounts = execution._search, [], X["c0"] + X["c2"] ** 3

    def noting(estimator, train, *rest):
        unseen.append(np.flatnonzero(~amounts.isin(train.y)))
        return search(estimator, train, *rest)

    monkeypatch.setattr(execution, "_search", noting)
    found = trials(FormulaRegressor(1, max_generations=1, random_state=0), X, amounts, n=2, cv=2)
    assert sorted(np.r_[*unseen[:2]]) == sorted(np.r_[*unseen[2:]]) == list(range(45))
    assert len({tuple(rows) for rows in unseen}) == 4
    for model, rows, score in zip(found.models, unseen, found.table["test_score"], strict=True):
        predicted = model.predict(X.iloc[rows], as_is=True)
        assert score == pytest.approx(r2_score(amounts[rows], predicted))


def test_the_figures_show_the_trials(runs):
    (dots,) = plot_trials(runs).data
    assert [*dots.x, *dots.y] == [*runs.table["columns"], *runs.table["test_score"]]
    assert list(plot_trials(runs, "complexity").data[0].y) == [len(m.bids) for m in runs.models]
    assert min(plot_trials(runs, "errors").data[0].y) == 1 - runs.table["score"].max()


def test_teams_are_mined_across_trials(runs):
    models, columns, judges = mine(runs)
    assert judges.empty
    assert models.groupby("run").size().tolist() == [len(model.front) for model in runs.models]
    for name, count in columns["runs"].items():
        fronts = (model.front for model in runs.models)
        assert count == sum(any(name in team.columns for team in front) for front in fronts)
    champions = Counter(name for model in runs.models for name in model.columns)
    assert mine(runs.models).columns["models"].to_dict() == champions
    assert mine([model.front for model in runs.models]).models.equals(models)


def test_the_best_team_of_each_trial_votes(runs):
    votes = [team.predict(TEST[0]) for team in sorted(runs.models, key=lambda team: -team.score)]
    expected = [Counter(row).most_common(1)[0][0] for row in zip(*votes, strict=True)]
    assert clone(ProjectionEnsemble(runs)).fit(X, y).predict(TEST[0]).tolist() == expected
    with pytest.raises(HandfulError, match="cannot vote"):
        ProjectionEnsemble(runs).fit(X, np.arange(45) % 3)


def test_pictures_are_mined_and_vote_across_trials():
    found = trials(quick("picture", "classic"), X, y, n=2, test=TEST)
    assert mine(found).judges["wins"].sum() >= sum(len(model.front) for model in found.models)
    voters = ProjectionEnsemble(found, 2).fit(X, y).voters_
    assert {voter.projection for voter in voters} == set(found.models)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: trials(sbb(), X, y, n=0), "n is 0"),
        (lambda: trials(sbb(), X, y, cv=2, test=TEST), "test or cv"),
        (lambda: trials("sbb", X, y), "Give a TeamClassifier"),
        (lambda: mine([]), "Give an estimator's front_"),
        (lambda: plot_trials([]), "handful.trials returned"),
    ],
)
def test_mistakes_are_named(call, words):
    with pytest.raises(HandfulError, match=words):
        call()


def test_the_command_keeps_every_model_and_draws_the_run(runs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.assign(kind=y).to_csv("train.csv", index=False)
    TEST[0].assign(kind=TEST[1]).to_csv("test.csv", index=False)
    command = "fit train.csv --target kind --test test.csv --search classic --generations 40 "
    command += "--max-columns 4 --jobs 1 --out o --overwrite --trials"
    for count in (3, 2):
        with pytest.raises(SystemExit, match=r"^0$"):
            main([*command.split(), str(count)])
    assert sorted(path.name for path in Path("o/trials").iterdir()) == [
        "trial-1.json",
        "trial-2.json",
    ]
    assert handful.load("o/trials/trial-2.json").formulas == runs.models[1].formulas
    pd.testing.assert_frame_equal(pd.read_csv("o/tables/trials.csv", index_col=0), runs.table[:2])
    page = Path("o/report.html").read_text("utf-8")
    figures = json.loads(page.split("const REPORT = ")[1].split(";\n")[0])["figures"]
    history = pd.read_csv("o/tables/history.csv")
    assert figures["run-history"]["data"][1]["y"] == pytest.approx(history["score"].tolist())
    assert figures["trials-scores"]["data"][0]["x"] == runs.table["columns"][:2].tolist()
