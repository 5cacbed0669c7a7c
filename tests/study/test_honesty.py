import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import silhouette_score
from study.cases import noise, quick

from handful import GuidedTeamSettings, read, validate
from handful.estimators import base
from handful.papers.mog3p import jury
from handful.search import folds as guided_folds
from handful.study.rows import shuffled


def patients(n_patients=30, n_each=6):
    """Some columns give the patient away, though no rows are copies. The label is the patient's."""
    generator = np.random.default_rng(0)
    groups = np.repeat(np.arange(n_patients), n_each)
    X = generator.normal(size=(len(groups), 600))
    X[:, :100] = generator.normal(size=(n_patients, 100))[groups] + 0.05 * X[:, :100]
    return X, groups % 2, groups


def test_noise_scores_at_chance_and_is_called_so():
    study = validate(quick(max_columns=10), *noise())
    assert study.model.front.at_most(10).score > 0.85  # so a leak would show
    assert (study.validation.sizes["low"] < 0.5).all()
    assert abs(study.validation.score - 0.5) < 0.13
    assert "no better than chance" in str(study)
    assert "nothing was found" in str(study)


def test_patients_labelled_at_random_score_at_chance_only_if_kept_whole():
    X, y, groups = patients()
    assert validate(quick(max_columns=10), X, y).validation.better_than_chance
    grouped = validate(quick(max_columns=10), X, y, groups=groups).validation
    assert not grouped.better_than_chance
    assert grouped.low < 0.5 < grouped.high
    assert (grouped.predictions["fold"].groupby(groups).nunique() == 1).all()


@pytest.mark.parametrize(("kind", "module"), [("team", guided_folds), ("picture", jury)])
def test_inner_splits_keep_groups_whole(kind, module, monkeypatch):
    X, y, groups = patients(12, 3)
    fold_numbers, seen = module.fold_numbers, []

    def spy(labels, groups, *more):
        folds = fold_numbers(labels, groups, *more)
        seen.append(pd.Series(folds).groupby(groups).agg(["size", "nunique"]))
        return folds

    monkeypatch.setattr(module, "fold_numbers", spy)
    changes = {"settings": GuidedTeamSettings(brood=2, inner_folds=2)} if kind == "team" else {}
    validate(quick(kind, **changes), X, y, groups=groups, cv=2)
    assert len(seen) == 3
    assert (pd.concat(seen) == [3, 1]).all(axis=None)


def test_a_row_number_in_a_file_sorted_by_class_is_left_out_unless_kept():
    X, y = noise(60, 3)
    frame = pd.DataFrame(X, columns=list("abc")).assign(n=range(1, 61), y=np.sort(y))
    data, kept = read(frame, target="y"), read(frame, target="y", keep="n")
    assert "Left out 'n'" in str(data)
    assert not validate(quick(), data.X, data.y).validation.better_than_chance
    assert validate(quick(), kept.X, kept.y).validation.score > 0.9


def test_a_picture_of_noise_parts_its_training_points_but_not_its_held_out_ones():
    found = validate(quick("picture", max_columns=8), *noise(60, 20_000), cv=3).validation
    parted = found.points.groupby(["held_out", "fold"])[["axis1", "axis2", "label"]].apply(
        lambda it: silhouette_score(it.iloc[:, :2] / it.iloc[:, :2].std(), it["label"])
    )
    assert parted[False].mean() > 0.2
    assert parted[True].mean() < 0.05
    assert sorted(found.points.query("held_out")["row"]) == list(range(60))
    assert not found.better_than_chance


def test_fills_and_words_are_learned_from_a_folds_own_rows(monkeypatch):
    y = np.arange(40) % 2
    frame = pd.DataFrame({"x": np.arange(40.0) ** 2 + 1_000 * y, "y": y})
    encode_columns, heights = base.encode_columns, []
    monkeypatch.setattr(
        base,
        "encode_columns",
        lambda it, *rest: heights.append(it.n_rows) or encode_columns(it, *rest),
    )
    found = validate(quick(), frame[["x"]], y, cv=4).validation
    assert heights == [40, 30, 30, 30, 30]
    for fold, model in found.models.items():
        inside = frame["x"][found.predictions["fold"] != fold]
        assert model.schema["x"].fill == inside.quantile(0.5, "lower")


def test_a_shuffle_respects_groups():
    labels = np.array([0, 0, 1, 1, 1, 0, 0, 1, 2, 2, 0])
    groups = np.array([0, 0, 1, 1, 1, 2, 3, 3, 3, 4, 3])
    generator = np.random.default_rng(0)
    found = np.array([shuffled(labels, groups, generator) for _ in range(50)])
    assert (found[:, 0] == found[:, 1]).all()
    assert (found[:, 2] == found[:, 4]).all()
    assert (np.sort(found[:, [0, 2, 5, 9]]) == [0, 0, 1, 2]).all()
    assert (np.sort(found[:, groups == 3]) == [0, 0, 1, 2]).all()
    assert all(len(set(it)) == 3 for it in found.T)
