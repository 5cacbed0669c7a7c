import numpy as np
import pytest
from scipy.special import softmax
from search.parts import TERMS, fitter_for, noisy_classes, normal, random_sums, two_bids
from sklearn.linear_model import LogisticRegression

from handful.rounding import rounded
from handful.search.fitter import Penalties
from handful.search.screening import Screen
from handful.search.shortening import to_formulas
from handful.search.solver import gains


def test_fitting_two_bids_is_ridge_logistic_regression():
    X, y = noisy_classes(2)
    fitter = fitter_for(X, y)
    fitted = fitter.fit(two_bids(fitter, *range(4)), effort=50)
    scaled = (X[:, :4] - X[:, :4].mean(axis=0)) / X[:, :4].std(axis=0)
    oracle = LogisticRegression(C=1 / fitter.ridge(fitted.sums, 4), tol=1e-8).fit(scaled, y)
    np.testing.assert_allclose(fitted.sums.weights[1, 1:], oracle.coef_[0], atol=0.01)


def test_gains_and_saliencies_foretell_what_fitting_again_finds(monkeypatch):
    monkeypatch.setattr(Penalties, "ridge", lambda *_: 1.0)
    fitter = fitter_for(*noisy_classes(2))
    without = fitter.fit(two_bids(fitter, 0, 2), effort=50)
    grown = fitter.fit(fitter.fit(two_bids(fitter, 0, 2, 1), effort=50).sums)
    derivatives, packed, factors, ridge = fitter.residuals(without)
    new = grown.sums.slots[-1:]
    foretold = gains(fitter.basis.values, packed, *derivatives, factors, new, ridge)[1, 0]
    assert foretold == pytest.approx(without.loss - grown.loss, rel=0.1)
    assert grown.saliency[1, -1] == pytest.approx(without.loss - grown.loss, rel=0.1)


def test_the_screen_is_a_score_test_of_each_column():
    X, y = noisy_classes(2)
    fitter = fitter_for(X, y)
    derivatives = fitter.residuals(fitter.fit(two_bids(fitter), effort=50)).derivatives
    X[:, 4] = X[:, 4] != 0  # a sparse column's presence, whose level here says nothing
    expected = [len(y) * np.corrcoef(column, y)[0, 1] ** 2 / 2 for column in X.T]
    basis = fitter.basis
    found = Screen(basis.problem, basis.sample.rows, basis.shares).gains(derivatives, 0.0)[1]
    np.testing.assert_allclose(found, expected, 0.02, 0.01)


def test_the_sample_stands_for_every_row():
    X = normal(6000, 4)
    y = np.digitize(X[:, 0] + 0.5 * normal(6000, seed=1), [0, 3])
    fitter = fitter_for(X, y, class_weight="balanced", points=900)
    basis, sample = fitter.basis, fitter.basis.sample
    assert len(set(sample.rows)) == len(sample.rows) <= 900
    np.testing.assert_allclose(np.bincount(sample.strata, basis.shares), 1 / 3, rtol=1e-4)
    sums = fitter.fit(random_sums(fitter, TERMS[:1], [0, 1, 2]), effort=5).sums
    on_sample = fitter.plain_loss(sums) / sample.weights.sum()
    basis.move_to(np.arange(6000), basis.problem.weights)
    assert on_sample == pytest.approx(fitter.plain_loss(sums) / 6000, rel=0.15)


@pytest.mark.parametrize(("terms", "offset"), [(TERMS, 0.0), (TERMS[:1], 1e9)])
def test_formulas_bid_as_their_sums_did(terms, offset):
    X, y = noisy_classes(3)
    fitter = fitter_for(X + offset, y)
    sums = fitter.fit(random_sums(fitter, terms, [0, 1, 2]), effort=5).sums
    frozen = fitter.basis.problem.evaluate(to_formulas(fitter, sums))
    gaps = softmax(frozen, axis=0) - softmax(fitter.scores(sums), axis=0)
    assert np.abs(gaps).mean() < 0.02


@pytest.mark.parametrize(
    ("value", "tolerance", "short"),
    [(0.1234, 0.03, 0.1), (0.1234, 0.005, 0.12), (987.6, 20, 1000), (1e9 + 3.14, 0.5, 1e9 + 3)],
)
def test_rounding_keeps_the_fewest_digits(value, tolerance, short):
    assert rounded(value, tolerance) == short
