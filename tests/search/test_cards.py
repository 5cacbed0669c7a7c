"""The search for score cards, and its rounding."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from handful import HandfulError, TeamClassifier
from handful.rounding import roundest
from handful.search.basis import Sample
from handful.tasks.scorecard.search import better_ranking


@pytest.fixture(scope="module")
def patients():
    """Both ends of the temperature are a risk, so that its mean says nothing."""
    random, n = np.random.default_rng(0), 4000
    X = pd.DataFrame(
        {
            "age": random.uniform(20, 95, n).round(1),
            "temperature": random.normal(37, 1.3, n),
            "confused": random.integers(0, 2, n),
            "ward": random.choice(["a", "b", "c"], n),
            "noise": random.normal(size=n),
        }
    )
    total = 2 * (X.age > 60) + 2 * (abs(X.temperature - 37) > 1) + X.confused - (X.ward == "b")
    risks = expit(1.2 * total - 4)
    return X, np.where(random.random(n) < risks, "died", "lived"), risks


def fit(X, y, **parameters):
    return TeamClassifier(terms="points", random_state=0, max_generations=3, **parameters).fit(X, y)


def test_a_planted_card_is_found_with_its_risks(patients):
    X, y, risks = patients
    front = fit(X, y, max_columns=5).front_
    card = front.at_most(5)
    found = {
        str(it).replace("<=", "<").replace(">=", ">"): n
        for it, n in card.points.by_condition.items()
    }
    assert found == {
        "age > 60": 2,
        "temperature > 38": 2,
        "temperature < 36": 2,
        "has(confused)": 1,
        'ward == "b"': -1,
    }
    assert np.abs(card.predict_proba(X)[:, 0] - risks).mean() < 0.02
    assert [len(it.points.by_condition) for it in front] == [it.width for it in front]
    assert len(front.at_most(4).points.by_condition) == 4


def test_a_required_column_is_on_the_card_beside_the_budget(patients):
    X, y, _ = patients
    card = fit(X[:500], y[:500], max_columns=1, require=["noise"], positive="lived").model_
    assert (card.width, card.required, card.positive) == (1, ["noise"], "lived")
    assert roc_auc_score(y == "lived", card.scores(X)) > 0.6


def test_a_card_aligned_to_other_units_is_still_a_card():
    y = np.arange(300) % 2
    X = np.random.default_rng(0).normal(10, 1, (300, 4)) + np.outer(y, [3, -3, 2, -2])
    card = fit(X, y, max_columns=4).front_[-1]
    aligned = card.aligned_to(18 * X + 5, mix="same")
    assert [*aligned.points.by_condition.values()] == [*card.points.by_condition.values()]
    assert np.mean(aligned.predict(18 * X + 5) == card.predict(X)) > 0.97


def test_a_card_never_asks_the_same_thing_twice():
    random = np.random.default_rng(0)
    smokes, is_male = random.integers(0, 2, (2, 200))
    sex = pd.Series(np.where(is_male, "m", "f")).mask(np.arange(200) < 5)
    X = pd.DataFrame({"smokes": smokes, "never": 1 - smokes, "sex": sex, "void": 1.0})
    front = fit(X, random.random(200) < expit(2 * smokes + 2 * is_male - 2)).front_
    assert [it.width for it in front] == [0, 1, 2]


def test_more_than_two_classes_are_refused():
    with pytest.raises(HandfulError, match="two classes apart, and there are 3"):
        fit(np.arange(30.0)[:, None], np.arange(30) % 3)


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [(62, 68, 65), (93, 118, 100), (-0.3, 2, 0), (0.27, 0.33, 0.3), (-1.9e-7, -1.2e-7, -1.5e-7)],
)
def test_a_threshold_is_the_roundest_number_in_reach(low, high, expected):
    assert roundest(low, high) == expected


def test_no_one_change_to_a_reranked_card_adds_much_to_its_auc():
    random = np.random.default_rng(1)
    answers = 1.0 * (random.random((4, 900)) < 0.4)
    labels = 1 * (random.random(900) < expit([0, 2, -1, 0.5] @ answers))
    rows = Sample(np.arange(900), labels, np.ones(900))
    card = better_ranking(rows, answers, np.ones(4, bool), {0: 3, 3: 1}, np.zeros(4))
    assert set(card) == {1, 2}
    best = max(roc_auc_score(labels, it @ answers[1:3]) for it in product([1, 2, 3], [-1, -2]))
    assert roc_auc_score(labels, [*card.values()] @ answers[[*card]]) == pytest.approx(best)
