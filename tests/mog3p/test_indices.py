from itertools import combinations

import numpy as np
import pytest
from mog3p.problems import blobs
from sklearn.metrics import calinski_harabasz_score, davies_bouldin_score
from sklearn.neighbors import NearestCentroid
from sklearn.preprocessing import scale

from handful import HandfulError
from handful.papers.mog3p.classifiers import standardised
from handful.papers.mog3p.indices import INDICES, index_of


def wilks(points, labels):
    """The product of 1 - r^2 over the canonical correlations of axes and classes."""
    bases = [np.linalg.qr(scale(it))[0] for it in (points, np.eye(3)[labels][:, 1:])]
    return np.prod(1 - np.linalg.svd(bases[0].T @ bases[1])[1] ** 2)


def trace(points, labels):
    return 1 / (1 + calinski_harabasz_score(points, labels) * 2 / (len(labels) - 3))


def within_and_between(points, labels):
    within, between = [], []
    for i, j in combinations(range(len(labels)), 2):
        (within if labels[i] == labels[j] else between).append(
            np.linalg.norm(points[i] - points[j])
        )
    return within, between


def c_index(points, labels):
    within, between = within_and_between(points, labels)
    ascending = sorted(within + between)
    least, most = sum(ascending[: len(within)]), sum(ascending[-len(within) :])
    return (sum(within) - least) / (most - least)


def dunn(points, labels):
    within, between = within_and_between(points, labels)
    return -min(between) / max(within)


ORACLES = {
    "wilks": wilks,
    "trace": trace,
    "davies_bouldin": davies_bouldin_score,
    "c_index": c_index,
    "dunn": dunn,
    "inconsistency": lambda X, y: 1 - NearestCentroid().fit(X, y).score(X, y),
}


@pytest.mark.parametrize("name", INDICES)
@pytest.mark.parametrize("n_axes", [2, 3])
def test_an_index_agrees_with_its_oracle(name, n_axes):
    X, y = blobs(50, n_axes)
    value = INDICES[name](standardised(X), y, np.ones(50))
    assert value == pytest.approx(ORACLES[name](scale(X), y))
    assert value < INDICES[name].worst


@pytest.mark.parametrize("name", ["wilks", "trace", "davies_bouldin", "inconsistency"])
def test_a_weight_counts_as_repeating_the_row(name):
    X, y = blobs(30, 2)
    copies = 1 + np.arange(30) % 4
    repeated = ORACLES[name](X.repeat(copies, axis=0), y.repeat(copies))
    assert INDICES[name](X, y, 1.0 * copies) == pytest.approx(repeated)


@pytest.mark.parametrize("name", INDICES)
def test_classes_of_one_point_or_on_one_spot_give_no_nan(name):
    corners = np.array([[1.0, 1], [-1, -1], [1, -1], [-1, 1]])
    for labels in ([0, 1, 2, 3], [0, 0, 1, 1]):
        assert not np.isnan(INDICES[name](corners, np.array(labels), np.ones(4)))


@pytest.mark.parametrize(("factor", "shift"), [(1e-200, 0), (1e149, 0), (1, 1e9)])
def test_standardising_ignores_units(factor, shift):
    X = blobs(50, 2)[0]
    assert standardised(factor * X + shift) == pytest.approx(scale(X), abs=1e-5)


def test_an_own_index_that_is_not_finite_is_the_worst():
    X, y = blobs()
    for value in (np.nan, np.inf, -np.inf):
        assert index_of(lambda *_, value=value: value)(X, y, np.ones(60)) == np.inf
    with pytest.raises(HandfulError, match="Return one number"):
        index_of(lambda *_: None)(X, y, np.ones(60))
