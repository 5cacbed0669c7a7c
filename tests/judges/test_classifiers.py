"""Each judge against an independent version of it."""

import pickle

import numpy as np
import pytest
from judges import references
from judges.samples import blobs
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from handful.errors import HandfulError
from handful.papers.judges.panel import JUDGES, fit_judge
from handful.papers.judges.rbf import rbf_memberships
from handful.papers.judges.split import new_stream, presort, shuffled


@pytest.mark.parametrize("name", ["naive_bayes", "nearest_neighbour", "cart", "c45"])
@pytest.mark.parametrize("coarse", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_equals_the_plain_reference(name, coarse, seed):
    train, labels, test = blobs(seed, 90, 1 + seed, 2 + seed % 3, coarse=coarse)
    expected = getattr(references, name)(train, labels, test)
    assert fit_judge(name, train, labels).predict(test).tolist() == expected.tolist()


@pytest.mark.parametrize("confidence", [0.5, 0.25, 0.01, 1e-12])
@pytest.mark.parametrize("seed", range(3))
def test_c45_prunes_as_the_reference_does(confidence, seed):
    train, labels, test = blobs(seed, 400, 4, 4, spread=1.0, coarse=True)
    predicted = fit_judge("c45", train, labels, confidence).predict(test)
    assert predicted.tolist() == references.c45(train, labels, test, confidence).tolist()


@pytest.mark.parametrize(
    ("n_rows", "n_columns", "n_classes", "spread"),
    [(200, 2, 2, 1.5), (200, 3, 5, 1.5), (3000, 50, 10, 0.15)],  # the last is fitted by L-BFGS
)
def test_logistic_equals_scikit_learn(n_rows, n_columns, n_classes, spread):
    train, labels, test = blobs(0, n_rows, n_columns, n_classes, spread)
    oracle = make_pipeline(StandardScaler(), LogisticRegression(C=5e7, tol=1e-9, max_iter=1000))
    expected = oracle.fit(train, labels).predict(test)
    assert np.mean(fit_judge("logistic", train, labels).predict(test) == expected) > 0.998


def test_logistic_settles_midway_between_separable_classes():
    judge = fit_judge("logistic", [[-9.0], [-1.0], [1.0], [2.0], [3.0]], [0, 0, 1, 1, 1])
    assert judge.predict([[-0.01], [0.01]]).tolist() == [0, 1]


@pytest.mark.parametrize("seed", range(4))
def test_svm_agrees_with_libsvm(seed):
    train, labels, test = blobs(seed, 300, 3 + seed, 2 + seed, spread=2.5)
    expected = make_pipeline(MinMaxScaler(), SVC(kernel="linear")).fit(train, labels).predict(test)
    assert np.mean(fit_judge("svm", train, labels).predict(test) == expected) > 0.98


@pytest.mark.parametrize("seed", range(3))
def test_rbf_is_logistic_on_the_reference_memberships(seed):
    train, labels, _ = blobs(seed, 301, 2 + seed, spread=1.0)
    train, labels = train[np.argsort(labels, kind="stable")], np.sort(labels)
    expected = references.rbf_memberships(train, labels)
    edges = np.searchsorted(labels, np.arange(4))
    found, _ = rbf_memberships(train.T.copy(), edges, train.T.copy())
    np.testing.assert_allclose(np.sort(found, axis=0), np.sort(expected, axis=0), atol=1e-9)
    second_layer = fit_judge("logistic", expected.T, labels).predict(expected.T)
    assert fit_judge("rbf", train, labels).predict(train).tolist() == second_layer.tolist()


@pytest.mark.parametrize(("name", "n_classes"), [("logistic", 30), ("rbf", 7)])
def test_a_fit_within_the_budget_is_close_to_the_optimum(name, n_classes):
    train, labels, _ = blobs(0, 1200, 2, n_classes, spread=2.0)
    inputs = references.rbf_memberships(train, labels).T if name == "rbf" else train
    optimum = LogisticRegression(C=5e7, solver="newton-cholesky", tol=1e-6, max_iter=1000)
    expected = make_pipeline(StandardScaler(), optimum).fit(inputs, labels).predict(inputs)
    assert np.mean(fit_judge(name, train, labels).predict(train) == expected) > 0.95


def test_the_shuffle_is_javas():
    # Collections.shuffle of 0..9 with new Random(1).
    assert shuffled(10, new_stream()).tolist() == [6, 9, 7, 8, 4, 2, 0, 3, 1, 5]


def test_presort_sorts_the_distinct_rows_and_finds_each_twin():
    points, labels, _ = blobs(0, 333, coarse=True)
    order, twin = presort(points.T.copy(), labels.astype(np.uint32))
    rows = np.column_stack([points, labels])
    assert np.array_equal(rows[twin], rows)
    assert len(set(twin)) == len(np.unique(rows, axis=0))
    for values, ascending in zip(points.T, order, strict=True):
        assert sorted(ascending) == sorted(set(twin))
        assert (np.diff(values[ascending]) >= 0).all()


@pytest.mark.parametrize("name", JUDGES)
def test_a_pickled_judge_predicts_each_row_on_its_own(name):
    train, labels, test = blobs(1, 40)
    test[0] = 1e150
    judge = fit_judge(name, train, labels)
    restored = pickle.loads(pickle.dumps(judge))
    assert [restored.predict([row])[0] for row in test] == judge.predict(test).tolist()
    assert judge.predict(test[:0]).shape == (0,)


@pytest.mark.parametrize("name", JUDGES)
@pytest.mark.parametrize("labels", [[2], [2, 2, 2], [1, 3, 3, 1, 3, 1]])
def test_a_class_without_training_rows_is_never_predicted(name, labels):
    rng = np.random.default_rng(0)
    judge = fit_judge(name, rng.normal(size=(len(labels), 2)), labels)
    assert set(judge.predict(rng.normal(0, 100, (50, 2)))) <= set(labels)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: fit_judge("forest", [[1.0]], [0]), "no judge 'forest'"),
        (lambda: fit_judge("svm", [[np.nan]], [0]), "finite"),
        (lambda: fit_judge("svm", [1.0], [0]), "table of rows"),
        (lambda: fit_judge("svm", [[1.0]], [0, 1]), "2 labels but 1 rows"),
        (lambda: fit_judge("svm", [[1.0]], [-1]), "class codes"),
        (lambda: fit_judge("c45", [[1.0]], [0], confidence=0.6), "confidence"),
        (lambda: fit_judge("svm", [[1.0]], [0]).predict([[1.0, 2.0]]), "1 columns, not 2"),
    ],
)
def test_bad_input_is_refused(attempt, message):
    with pytest.raises(HandfulError, match=message):
        attempt()
