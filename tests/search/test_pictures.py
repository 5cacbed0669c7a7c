import numpy as np
import pytest
from mog3p.problems import blobs
from scipy import sparse
from search.parts import normal
from sklearn.neighbors import KNeighborsClassifier

from handful import FormulaProjector, GuidedProjectionSettings, load
from handful.model.file import to_bytes
from handful.papers.judges.panel import Panel
from handful.papers.mog3p.classifiers import standardised
from handful.papers.mog3p.indices import wilks_lambda


def fit(X, y, n_components=2, max_columns=6, **parameters):
    settings = GuidedProjectionSettings(judges=["naive_bayes", "nearest_neighbour"])
    estimator = FormulaProjector(n_components, max_columns, settings=settings, random_state=0)
    return estimator.set_params(**parameters).fit(X, y).model_


def held_out(X, y, **options):
    model = fit(X[::2], y[::2], **options)
    points = model.transform(X)
    return model, KNeighborsClassifier().fit(points[::2], y[::2]).score(points[1::2], y[1::2])


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-6, 0), (1e6, 1e9)])
def test_it_finds_the_plane_in_which_four_classes_part(scale, shift):
    X = normal(600, 300)
    y = 2 * (X[:, 5] + X[:, 6] > 0) + (X[:, 200] > 0)
    model, score = held_out(X * scale + shift, y)
    assert {"x5", "x6", "x200"} <= set(model.columns)
    assert score > 0.85


def test_with_two_classes_the_second_axis_is_neither_flat_nor_a_copy():
    y = np.arange(300) % 2
    X = normal(300, 8) + 3 * y[:, None]
    points = fit(X, y).transform(X)
    assert abs(np.corrcoef(points.T)[0, 1]) < 0.4
    assert min(len(set(axis)) for axis in points.T) == 300


def test_every_model_in_the_saved_file_has_its_stored_figures(tmp_path):
    # With a group a fold, the folds are known here.
    X, y, groups = *blobs(), np.arange(60) // 20
    estimator = FormulaProjector(max_generations=2, random_state=0)
    estimator.fit(X, y, groups=groups).model_.save(tmp_path / "model.json")
    for it in load(tmp_path / "model.json").front:
        points = standardised(it.transform(X))
        scores = Panel(y, groups, judges=list(it.judges)).scores(points)
        assert list(it.judges.values()) == scores.tolist()
        assert it.score == pytest.approx(scores.mean())
        assert it.separation == pytest.approx(wilks_lambda(points, y, np.ones(60)))


def test_a_long_tail_does_not_flatten_the_picture():
    y = np.arange(400) % 3
    X = np.exp(1.5 * (normal(400, 4) + 3 * np.eye(4)[y]))
    points = fit(X, y).transform(X)
    lower, upper = np.quantile(points, [0.1, 0.9], axis=0)
    assert (np.ptp(points, axis=0) < 5 * (upper - lower)).all()


@pytest.mark.parametrize(("n_components", "max_columns"), [(2, 1), (2, 2), (3, 3)])
def test_the_limit_on_columns_holds_and_every_axis_varies(n_components, max_columns):
    X = normal(200, 6)
    model = fit(X, X[:, :3].argmax(axis=1), n_components, max_columns)
    assert max(len(it.columns) for it in model.front) <= max_columns
    assert np.linalg.matrix_rank(np.cov(model.transform(X).T)) == n_components


def test_shuffled_labels_give_chance_on_held_out_rows():
    assert held_out(normal(400, 1000), np.arange(400) // 2 % 2)[1] == pytest.approx(0.5, abs=0.1)


def test_wide_sparse_input_gives_one_model_on_any_number_of_threads():
    X = sparse.random_array((300, 100_000), density=0.002, format="lil", rng=0)
    y = np.arange(300) % 3
    for label in range(3):
        X[y == label, 99_990 + label] = 2 + normal(100) ** 2
    one, two = (fit(X.tocsr(), y, n_jobs=it, max_generations=3) for it in (1, 2))
    assert to_bytes(one) == to_bytes(two)
    assert one.score > 0.95


def test_noise_columns_do_not_fill_the_picture():
    X, y = np.random.default_rng(0).normal(size=(300, 5000)), np.arange(300) % 3
    X[:, 7] += 2.5 * (y == 1)
    X[:, 70] += 2.5 * (y == 2)
    settings = GuidedProjectionSettings(judges=["naive_bayes"])
    columns = FormulaProjector(settings=settings, random_state=0).fit(X, y).model_.columns
    assert {"x7", "x70"} <= set(columns)
    assert len(columns) <= 4
