import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from mog3p.problems import projector, small
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.naive_bayes import GaussianNB

from handful import HandfulError, ProjectionEnsemble, mine

X, NEW, y, NEW_LABELS = train_test_split(*load_wine(return_X_y=True), test_size=0.5, random_state=0)


@pytest.fixture(scope="module")
def front():
    front = projector(max_generations=8, settings=small(archive=20)).fit(X, y).front_
    assert len(front) >= 4
    return front


def test_the_tables_describe_the_front(front):
    models, columns, judges = mine(front)
    assert models["size"].tolist() == [it.size for it in front]
    assert models["score"].equals(models[judges.index].min(axis=1))
    text = models["axis1"] + " " + models["axis2"]
    for name, row in columns.iterrows():
        assert (
            row["models"]
            == text.str.contains(rf"{name}\b").sum()
            == round(row["share"] * len(front))
        )
    assert columns["models"].is_monotonic_decreasing
    assert judges.index[0] == models[list(front[0].judges)].mean().idxmax()
    for name, row in judges.iterrows():
        assert row["best"] == max(it.judges[name] for it in front)
        assert row["wins"] == sum(it.judges[name] == max(it.judges.values()) for it in front)
    with pytest.raises(HandfulError, match="front_"):
        mine(front[0])


def test_a_saved_front_is_mined_without_numba(front, tmp_path):
    front[0].save(tmp_path / "model.json")
    code = (
        "import sys, handful; print(handful.mine(handful.load(sys.argv[1]).front).models.to_csv());"
        "assert 'numba' not in sys.modules"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", code, tmp_path / "model.json"], text=True
    )
    assert printed.split() == mine(front).models.to_csv().split()


@pytest.mark.parametrize("count", [1, 2, 4])
def test_the_ensemble_takes_the_majority_and_the_best_breaks_ties(front, count):
    names = np.array(["b", "c", "a"])
    ensemble = ProjectionEnsemble(front, count, GaussianNB()).fit(X, names[y])
    best = sorted(front, key=lambda it: (-it.score, it.size, it.separation))[:count]
    votes = [GaussianNB().fit(it.transform(X), names[y]).predict(it.transform(NEW)) for it in best]
    expected = [Counter(row).most_common(1)[0][0] for row in zip(*votes, strict=True)]
    assert ensemble.predict(NEW).tolist() == expected


def test_each_projection_votes_through_its_best_judge(front):
    ensemble = clone(ProjectionEnsemble(front)).fit(X, y)
    for projection, judge, *_ in ensemble.voters_:
        assert projection.judges[judge] == max(projection.judges.values())
    assert ensemble.score(NEW, NEW_LABELS) > 0.8


def test_an_ensemble_repeats_the_search_in_each_fold_with_the_users_judges():
    search = projector(settings=small(judges=[GaussianNB()], population=15))
    assert cross_val_score(ProjectionEnsemble(search), X, y, cv=2).mean() > 0.6
    assert not hasattr(search, "front_")
    with pytest.raises(HandfulError, match="Give the classifier as judge"):
        ProjectionEnsemble(search.fit(X, y).front_).fit(X, y)
