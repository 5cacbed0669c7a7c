import signal
import time
from itertools import count, permutations

import numpy as np
import pandas as pd
import pytest
from mog3p.problems import blobs, projector, small
from scipy import sparse
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_set_output_transform_pandas,
    check_transformer_get_feature_names_out,
    check_transformer_get_feature_names_out_pandas,
    parametrize_with_checks,
)

from handful import FormulaProjector, HandfulError, load
from handful.model.file import to_bytes
from handful.papers.judges.panel import Panel
from handful.papers.mog3p.classifiers import standardised
from handful.schema.table import Rules, Table

X, y = blobs()
TINY = projector(max_generations=2, settings=small(population=8, judges=["naive_bayes"]))
_WEIGHTS = "Weights change the scores, and repeated rows would change the folds too."


def fitted_bytes(X=X, y=y, fit=None, **parameters):
    return to_bytes(projector(**parameters).fit(X, y, **fit or {}).model_)


def held_out_score(estimator, train, test):
    return (
        make_pipeline(estimator, StandardScaler(), KNeighborsClassifier()).fit(*train).score(*test)
    )


@pytest.mark.filterwarnings("ignore:Every projection scored 0")
@parametrize_with_checks(
    [TINY],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": _WEIGHTS,
        "check_sample_weight_equivalence_on_sparse_data": _WEIGHTS,
    },
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        check_set_output_transform_pandas,
        check_transformer_get_feature_names_out,
        check_transformer_get_feature_names_out_pandas,
    ],
)
def test_output_names(check):
    check("FormulaProjector", TINY)


def test_it_finds_the_planted_columns():
    estimator = projector(max_generations=10, max_columns=3)
    assert held_out_score(estimator, blobs(120, 10), blobs(600, 10, seed=1)) > 0.85
    assert {"x0", "x1"} <= set(estimator.model_.columns)


def test_shuffled_labels_give_chance_on_held_out_rows():
    table, labels = blobs(1040, 200, n_classes=2)
    labels = np.random.default_rng(0).permutation(labels)
    estimator = projector(max_generations=10)
    score = held_out_score(estimator, (table[:40], labels[:40]), (table[40:], labels[40:]))
    assert estimator.model_.score > 0.6
    assert score == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("n_components", [2, 3])
def test_the_saved_front_is_non_dominated_and_rescores_the_same(n_components, tmp_path):
    # With a group a fold, the folds are known here.
    estimator, groups = projector(n_components=n_components, max_generations=6), np.arange(60) // 20
    estimator.fit(X, y, groups=groups).model_.save(tmp_path / "model.json")
    model = load(tmp_path / "model.json")
    assert (model.transform(X) == estimator.transform(X)).all()
    assert estimator.get_feature_names_out().tolist() == ["axis1", "axis2", "axis3"][:n_components]
    assert model.score == max(it.score for it in model.front)
    assert [len(it.columns) for it in model.front] == sorted(len(it.columns) for it in model.front)
    for it in model.front:
        points = standardised(it.transform(X))
        assert list(it.judges.values()) == Panel(y, groups).scores(points).tolist()
        assert it.score == min(it.judges.values())
        within = sum(np.cov(points[y == label].T, bias=True) for label in range(3)) / 3
        assert it.separation == pytest.approx(
            np.linalg.det(within) / np.linalg.det(np.corrcoef(points.T))
        )
    for a, b in permutations(model.front, 2):
        assert a.score < b.score or a.separation > b.separation or a.size > b.size


@pytest.mark.parametrize("max_columns", [1, 2, 5])
def test_max_columns_holds_on_the_whole_front(max_columns):
    front = projector(max_columns=max_columns).fit(*blobs(60, 40)).front_
    assert max(len(it.columns) for it in front) <= max_columns


def test_a_seed_gives_the_same_bytes_for_any_threads_or_container():
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    expected = fitted_bytes()
    assert fitted_bytes(n_jobs=2) == fitted_bytes(n_jobs=8) == expected
    assert fitted_bytes(sparse.coo_array(X)) == expected
    assert fitted_bytes(random_state=1) != expected
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002


def test_weights_change_the_scores_and_classic_counts_rows_alike_by_default():
    labels = y // 2
    plain = fitted_bytes(y=labels)
    assert fitted_bytes(y=labels, class_weight=None) == plain
    balanced = fitted_bytes(y=labels, class_weight="balanced")
    assert balanced != plain
    assert fitted_bytes(y=labels, fit={"sample_weight": 1.0 + labels}) != plain


def test_a_hundred_thousand_sparse_columns():
    table = sparse.random_array((300, 100_000), density=0.02, format="csr", rng=0)
    estimator = projector().fit(table, np.arange(300) % 2)
    assert estimator.transform(table).std(axis=0).all()
    assert len(estimator.model_.columns) <= 12


def test_gaps_categories_and_text():
    frame = pd.DataFrame(
        {
            "size": np.where(np.arange(60) % 7, X[:, 2], np.nan),
            "island": np.where(y == 0, "Dream", "Biscoe"),
            "note": np.where(y == 1, "loud bird", "bird"),
        },
        index=np.arange(60) + 100,
    )
    estimator = projector(max_generations=6).fit(Table(frame, rules=Rules(text=(2,))), y)
    assert estimator.model_.score == 1
    assert {"island", "loud"} <= set(estimator.model_.columns)
    points = estimator.set_output(transform="pandas").transform(frame.iloc[:, ::-1])
    assert points.index.equals(frame.index)
    assert np.isfinite(points[["axis1", "axis2"]]).all(axis=None)


def test_a_table_that_allows_no_picture_says_so(tmp_path):
    estimator = projector(settings=small(index="davies_bouldin"))
    with pytest.warns(UserWarning, match="constant axis"):
        estimator.fit(np.ones((60, 2)), y).model_.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").score == 0


def test_budgets():
    assert projector(max_generations=2).fit(X, y).n_generations_ == 2
    assert projector(max_generations=None, settings=TINY.settings).fit(X, y).n_generations_ == 100


def test_max_time_ends_a_generation_early_on_tall_data():
    projector().fit(X, y)  # compiled
    tall, start = blobs(100_000), time.monotonic()
    estimator = FormulaProjector(search="classic", max_time=0.2, random_state=0).fit(*tall)
    assert time.monotonic() - start < 2
    assert estimator.n_generations_ == 1
    assert estimator.model_.score > 0


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_keeps_the_best_so_far_even_in_the_first_generation(n_jobs):
    calls = count()

    def index(points, labels):
        if next(calls) == 20:
            signal.raise_signal(signal.SIGINT)
        return 0.0

    estimator = projector(n_jobs=n_jobs, settings=small(population=2000, index=index))
    with pytest.warns(UserWarning, match="Interrupted"):
        estimator.fit(X, y)
    assert estimator.interrupted_
    assert estimator.model_.score > 0.4
    assert next(calls) < 200


def test_verbose_shows_progress(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    for verbose in (False, True):
        projector(verbose=verbose).fit(X, y)
        assert ("Searching" in capsys.readouterr().err) == verbose


@pytest.mark.parametrize(
    "bad",
    [
        {"n_components": 4},
        {"max_columns": 0},
        {"search": "other"},
        {"settings": {}},
        {"class_weight": "even"},
        {"n_jobs": 0},
    ],
)
def test_a_bad_parameter_is_named(bad):
    with pytest.raises(HandfulError, match=next(iter(bad))):
        projector(**bad).fit(X, y)
