"""Rows that belong together, and test sets that are not new."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_iris, make_blobs
from sklearn.metrics import adjusted_rand_score, balanced_accuracy_score
from sklearn.neighbors import NearestNeighbors
from study.cases import planted, quick

from handful import HandfulError, read, validate
from handful.estimators.base import FormulaEstimator
from handful.study.leaks import copies as points
from handful.study.leaks.checks import check_rows
from handful.study.rows import Rows


def checked(X, y=None, groups=None, test=None):
    y = np.arange(X.shape[0]) % 2 if y is None else y
    return check_rows(Rows.of(X, y, groups, test, 0, 0))


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def codes(levels, *shape, seed=0):
    return np.random.default_rng(seed).integers(levels, size=shape)


def sentences(count, seed=0):
    return [" ".join(f"w{it}" for it in row) for row in codes(200, count, 12, seed=seed)]


def mixed(count):
    frame = pd.DataFrame(normal(count, 6) * 10.0 ** np.arange(6), columns=list("abcdef"))
    frame = frame.mask(codes(8, count, 6) == 0)
    return frame.assign(site=np.array(list("xyz"))[codes(3, count)])


@pytest.mark.parametrize(
    ("shape", "times", "noise"),
    [
        ((24, 30), 3, 0),
        ((24, 30), 3, 0.2),
        ((30, 12), 2, 0.02),
        ((20, 3_000), 2, 0.7),
        ((10, 50), 20, 0.05),
        ((40, 3), 50, 0),
    ],
)
def test_copies_and_replicates_are_grouped(shape, times, noise):
    origin = np.random.default_rng(0).permutation(np.repeat(np.arange(shape[0]), times))
    X = normal(*shape)[origin] + noise * normal(len(origin), shape[1], seed=1)
    assert adjusted_rand_score(origin, checked(X, origin % 2)[0].data.groups) == 1


@pytest.mark.parametrize(
    "make",
    [
        lambda rows: mixed(60).iloc[rows],
        lambda rows: codes(2, 60, 60)[rows],
        lambda rows: sparse.random_array((60, 10**5), density=2e-4, rng=0).tocsr()[rows],
        lambda rows: read(pd.DataFrame({"t": np.array(sentences(60))[rows]}), text="t").X,
    ],
)
def test_a_few_copies_are_found_in_any_kind_of_table(make):
    origin = np.array([*range(60), 3, 3, 41])
    rows, checks = checked(make(origin))
    assert adjusted_rand_score(origin, rows.data.groups) == 1
    assert checks.copies["set"].to_dict() == {3: 1, 41: 2, 60: 1, 61: 1, 62: 2}
    assert "5 rows are copies or near copies of each other, such as rows 4 and 61" in str(checks)


def test_a_text_with_one_word_added_is_a_near_copy():
    texts = sentences(100)
    data = read(pd.DataFrame({"t": [*texts, texts[7] + " w1"]}), text="t")
    assert list(checked(data.X)[1].copies.index) == [7, 100]


def lacking_the_same_cells():
    X = normal(100, 200)
    X[:3, 10:] = np.nan
    return X, None


@pytest.mark.parametrize(
    "make",
    [
        lambda: (codes(2, 500, 8), None),
        lambda: (codes(5, 300, 4), None),
        lambda: (normal(1_500, 1).round(2), None),
        lambda: (normal(3_000, 2).round(2), None),
        lambda: (codes(9, 24, 2), None),
        lambda: (normal(300, 2).round(1), None),
        lambda: (np.exp(2 * normal(200, 10)), None),
        lambda: (normal(100, 2) @ normal(2, 300), None),
        lambda: (sparse.random_array((300, 100), density=0.01, rng=0).ceil(), None),
        lambda: (make_blobs(200, 50, centers=8, random_state=0)[0], None),
        lambda: make_blobs(40, 50, centers=10, random_state=0),
        lambda: load_iris(return_X_y=True),
        lambda: (np.ones((10, 3)), None),
        *(lambda n=n: (normal(n, 3), None) for n in range(2, 8)),
        lacking_the_same_cells,
    ],
)
def test_chance_repeats_classes_and_clusters_are_not_copies(make):
    rows, checks = checked(*make())
    assert (rows.data.groups, checks.remarks) == (None, [])


def test_a_tall_table_searched_in_blocks_gives_its_true_neighbours(monkeypatch):
    monkeypatch.setattr(points, "_PAIRS", 0)
    X = normal(2_000, 3).astype(np.float32)
    found = points.neighbours(X, 8)[0]
    assert np.mean(found[:, 0] == NearestNeighbors().fit(X).kneighbors()[1][:, 0]) > 0.97
    assert all(len({row, *others}) == 9 for row, others in enumerate(found.tolist()))


def test_copies_join_the_given_groups():
    X, groups = normal(40, 30), np.arange(40) // 2
    X[1] = X[0]
    assert not checked(X, groups=groups)[1].remarks  # they were together already
    X[5] = X[0]
    merged = checked(X, groups=groups)[0].data.groups
    assert adjusted_rand_score(np.where(groups == 2, 0, groups), merged) == 1


def test_copied_noise_scores_at_chance_and_every_search_is_told_the_groups(monkeypatch):
    origin, fit, told = np.repeat(np.arange(24), 3), FormulaEstimator.fit, []

    def spy(self, X, y, groups):
        told.append(set(np.unique(groups, return_counts=True)[1]))
        return fit(self, X, y, groups=groups)

    monkeypatch.setattr(FormulaEstimator, "fit", spy)
    study = validate(quick(max_columns=10), normal(24, 30)[origin], origin % 2, cv=3)
    assert not study.validation.better_than_chance
    assert (study.validation.predictions["fold"].groupby(origin).nunique() == 1).all()
    assert told == [{3}] * 4
    assert "72 rows are copies" in str(study)
    assert "checks.copies" in study.tables()


def test_a_time_limit_skips_the_search_for_copies_only_where_nothing_is_scored():
    X, y = normal(20, 30).repeat(2, axis=0), np.arange(40) // 2 % 2
    for n_folds, expected in ((0, 0), (2, 40)):
        checks = check_rows(Rows.of(X, y, None, None, n_folds, 0), seconds=1e-3)[1]
        assert len(checks.copies) == expected


def test_classes_that_are_one_group_each_cannot_be_validated():
    X, y = planted(30)
    with pytest.raises(HandfulError, match="two groups each"):
        validate(quick(), X, y, groups=y, on_model=pytest.fail)


WIDE, NARROW, SATURATED = normal(300, 30), codes(4, 600, 5), codes(2, 600, 3)


@pytest.mark.parametrize(
    ("X", "taken", "noise"),
    [
        (WIDE, slice(200), 0),
        (WIDE, slice(20), 0),
        (WIDE, slice(200), 0.1),
        (WIDE, slice(180, 260), 0),
        (NARROW, slice(200), 0),
        (NARROW, slice(30), 0),
        (NARROW, slice(140, 260), 0),
        (SATURATED, slice(200), 0),
    ],
)
def test_a_test_set_that_overlaps_the_training_rows_is_refused(X, taken, noise):
    y = codes(2, len(X), seed=1)
    test = X[taken] + noise * normal(*X[taken].shape, seed=2), y[taken]
    with pytest.raises(HandfulError, match="not new to the model"):
        validate(quick(), X[:200], y[:200], test=test, on_model=pytest.fail)
    rows, checks = checked(X[:200], y[:200], test=(X[200:], y[200:]))  # the remedy
    assert (len(rows.scored_rows), checks.remarks) == (len(X) - 200, [])


def test_data_frames_may_share_row_numbers_but_not_sample_names():
    (X, y), (new, truth) = planted(30), planted(30, seed=1)
    X.index, new.index = ([f"S{first + it}" for it in range(30)] for first in (0, 29))
    with pytest.raises(HandfulError, match="both have 'S29'"):
        checked(X, y, test=(new, truth))
    assert len(checked(X, y, test=(new.reset_index(drop=True), truth))[0].scored_rows) == 30


def test_a_few_copies_in_a_test_set_are_left_out_of_its_score():
    (X, y), (new, truth) = planted(), planted(90, seed=1)
    new.iloc[[0, 30]] = X.iloc[[3, 6]].to_numpy()
    study = validate(quick(), X, y, test=(new, truth))
    kept = np.setdiff1d(range(90), [0, 30])
    assert list(study.validation.predictions.index) == list(kept)
    expected = balanced_accuracy_score(truth[kept], study.model.predict(new.iloc[kept]))
    assert study.validation.score == pytest.approx(expected)
    assert "Left out of the score: 2 test rows" in str(study)


def test_a_source_that_repeats_itself_may_be_split_at_random():
    origin = np.random.default_rng(0).permutation([*range(400), *range(60)])
    X, y = normal(400, 30)[origin], origin % 2
    rows = checked(X[:300], y[:300], test=(X[300:], y[300:]))[0]
    assert list(rows.scored_rows) == list(np.flatnonzero(~np.isin(origin[300:], origin[:300])))
