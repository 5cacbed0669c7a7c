from itertools import product

import numpy as np
import pytest
from plain import EDGES, apply
from scipy import sparse

from handful.engine.evaluator import COLUMN, new_block, run
from handful.engine.store import gather, new_store
from handful.formula.operators import Op
from handful.sampling import fold_numbers, stratified_sample


def operands():
    generator = np.random.default_rng(0)
    signs = generator.choice([-1, 1], (3000, 2))
    wild = signs * 10 ** generator.uniform([-320, -20], [150, 20], (3000, 2))
    ordinary = signs * 10 ** generator.uniform(-3, 13, (3000, 2))
    near_zeros = np.pi * (generator.integers(-(10**6), 10**6, (500, 2)) + 0.5)
    whole = generator.integers(-20, 20, (500, 2))
    return np.vstack([list(product(EDGES, EDGES)), wild, ordinary, near_zeros, whole])


@pytest.mark.parametrize("op", list(Op))
def test_the_kernel_agrees_with_the_c_library(op):
    X = operands()
    code = np.array([[COLUMN, 0, 0, 0], [COLUMN, 1, 0, 0], [op, 0, 1, 0]], np.int32)
    rows, found = np.arange(len(X), dtype=np.int32), np.empty(len(X))
    run(code, new_store([X]), rows, new_block(3, len(X)), found)
    rounded = dict.fromkeys([Op.COS, Op.EXP, Op.LOG, Op.LOG1P, Op.SIN, Op.TANH], 1e-14)
    tolerance = (rounded | {Op.POW: 1e-12}).get(op, 0)
    expected = [apply(op, a, b) for a, b in X.tolist()]
    np.testing.assert_allclose(found, expected, tolerance, 1e-320 * bool(tolerance))


@pytest.mark.parametrize("rows", [range(700), range(3, 700), [0, 2, 1, 3], range(699, 0, -2), [5]])
def test_rows_in_any_order_and_number_get_their_own_values(rows):
    X = np.random.default_rng(0).normal(size=(700, 2))
    X[np.arange(700) % 3 > 0, 1] = 0
    code = np.array([[COLUMN, 0, 0, 0], [COLUMN, 1, 0, 0], [Op.SUB, 0, 1, 0]], np.int32)
    rows, found = np.array(rows, np.int32), np.full(len(rows) + 1, 7.0)
    run(code, new_store([X]), rows, new_block(3, len(rows)), found)
    assert found.tolist() == [*(X[rows, 0] - X[rows, 1]), 7.0]


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array, sparse.coo_matrix])
def test_gather_reads_any_container_as_its_dense_form(container):
    generator = np.random.default_rng(0)
    X = generator.normal(size=(70, 21)) * (generator.random((70, 21)) < np.linspace(0, 1, 21))
    store, rows = new_store([container(X)]), generator.integers(0, 70, 200).astype(np.int32)
    assert 0 < len(store.whole) < 21
    for column in range(21):
        gather(store, column, rows, found := np.empty(200))
        np.testing.assert_array_equal(found, X[rows, column])


def test_a_sample_keeps_rare_classes_whole_and_every_class_s_weight():
    labels = np.repeat([0, 1, 2], [5000, 900, 7])
    weights = np.random.default_rng(0).random(len(labels))
    rows, kept = stratified_sample(labels, weights, 207, 0)
    assert np.bincount(labels[rows]).tolist() == [100, 100, 7]
    np.testing.assert_allclose(np.bincount(labels[rows], kept), np.bincount(labels, weights))


@pytest.mark.parametrize("groups", [None, np.arange(120) // 3])
def test_folds_share_classes_evenly_and_keep_groups_whole(groups):
    labels = np.repeat([0, 1], [90, 30])
    folds = fold_numbers(labels, groups, 5, 0)
    assert [np.bincount(labels[folds == it]).tolist() for it in range(5)] == [[18, 6]] * 5
    assert groups is None or (np.ptp(folds.reshape(-1, 3), axis=1) == 0).all()
