import numpy as np
import pytest
from model.fitting import frozen

from handful import GuidedTeamSettings, HandfulError, TeamClassifier, load
from handful.schema.table import Table
from handful.tasks.classification.risks import Aim
from handful.tasks.classification.thresholds import Scored, ScoredFold, with_threshold

QUICK = {"max_generations": 2, "random_state": 0}


def rows(n, seed):
    y = np.arange(n) % 3 == 0
    return np.random.default_rng(seed).normal(size=(n, 4)) + np.outer(y, [1, 0.7, 0, 0]), y


def scored(scores, y):
    return Scored(y.astype(int), np.ones(len(y)), np.array([0 * scores, scores]))


def thresholded(X, y, aim, folds):
    problem = TeamClassifier()._problem(Table(X), y, None, None)
    problem.leaf(0)
    return with_threshold(problem, frozen(X, y, "0", "x0").front, aim, [folds])[0]


@pytest.mark.parametrize("measure", ["sensitivity", "specificity"])
def test_every_model_of_the_front_meets_the_aim_with_the_same_risks(measure, tmp_path):
    (X, y), (new, truth) = rows(900, 0), rows(6000, 1)
    plain = TeamClassifier(2, **QUICK).fit(X, y)
    aimed = TeamClassifier(2, **QUICK, **{measure: 0.9}).fit(X, y)
    wanted = truth == (measure == "sensitivity")
    for old, model in zip(plain.front_[1:], aimed.front_[1:], strict=True):
        assert np.mean((model.predict(new) == truth)[wanted]) == pytest.approx(0.9, abs=0.04)
        np.testing.assert_allclose(model.predict_proba(new), old.predict_proba(new), rtol=1e-12)
        assert model.score == pytest.approx(model.evaluate(X, y).score)
    model = aimed.model_
    assert f"{measure} of 90%" in model.export("sql").replace("\n-- ", " ")
    model.save(tmp_path / "model.json")
    (tmp_path / "model.txt").write_text(model.to_text(), encoding="utf-8")
    for again in map(load, tmp_path.iterdir()):
        assert (again.aim, again.formulas) == (Aim(measure, 0.9), model.formulas)


def test_the_cut_is_at_the_kth_lowest_held_out_row_whatever_the_folds_scales():
    x = np.arange(1.0, 101)
    y = x % 2 == 1
    held_out = np.arange(20.5, 96, 4)  # of 19, the second lowest leaves out 2/20 of new rows
    folds = [
        ScoredFold(scored(scale(part), np.ones(len(part))), scored(scale(x), y))
        for part, scale in [(held_out[::2], np.exp), (held_out[1::2], lambda it: it / 9 - 50)]
    ]
    model = thresholded(x[:, None], y, Aim("sensitivity", 0.9), folds)
    assert str(model).splitlines()[2] == "score = x0 - 24.5"


def test_rows_of_one_score_all_stay_on_the_safe_side():
    x = np.repeat([0.0, 1, 1, 2], [40, 10, 10, 40])
    y = np.arange(100) >= 50  # a cut above 1 would find only 80%
    model = thresholded(
        x[:, None], y, Aim("sensitivity", 0.9), [ScoredFold(scored(x, y), scored(x, y))]
    )
    assert model.predict([[0], [1], [2]]).tolist() == [False, True, True]


def test_too_few_rows_for_the_aim_bring_a_warning():
    with pytest.warns(UserWarning, match="takes 99 rows of 'True'|every training row") as caught:
        TeamClassifier(2, sensitivity=0.99, **QUICK).fit(*rows(60, 0))
    assert "there are 20" in str(caught[0].message)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"sensitivity": 90}, "between 0 and 1"),
        ({"sensitivity": 0.9, "specificity": 0.9}, "Give one"),
        ({"specificity": 0.9, "search": "classic"}, "classic search cannot follow specificity"),
        ({"sensitivity": 0.9, "settings": GuidedTeamSettings(inner_folds=0)}, "inner_folds"),
    ],
)
def test_an_aim_that_cannot_be_followed_is_refused(parameters, message):
    with pytest.raises(HandfulError, match=message):
        TeamClassifier(1, **parameters, **QUICK).fit(*rows(60, 0))


def test_an_aim_needs_two_classes():
    with pytest.raises(HandfulError, match="sensitivity is for two classes"):
        TeamClassifier(sensitivity=0.9).fit(rows(60, 0)[0], np.arange(60) % 3)
